//! Stands in for `linux.rs` on other systems, where no region can be made.

use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use crate::{Error, Layout, Result};

/// A type that has no values.
#[derive(Debug)]
pub enum Absent {}

pub use Absent as Link;
pub use Absent as Listener;
pub use Absent as Mapping;

impl Absent {
    pub fn bind(_: &Path) -> Result<Self> {
        Err(Error::Unsupported)
    }

    pub fn accept(&self, _: Layout, _: Duration) -> Result<(Mapping, Link)> {
        match *self {}
    }

    pub fn words(&self) -> &[AtomicU64] {
        match *self {}
    }

    pub fn wake_other_daemon(&self) {}

    pub fn sleep(&self, _: bool) -> bool {
        match *self {}
    }

    pub fn shut_down(&self) {}
}

pub fn connect(_: &Path, _: Duration) -> Result<(Mapping, Link, Layout)> {
    Err(Error::Unsupported)
}
