//! How a search that is part of a team's run hears from the team, and hands tasks to it.

use std::sync::{Arc, atomic::AtomicU32};

use super::{Bounds, Range};
use crate::{Result, cpu::crew::Crew};

/// The bits of the one word that a worker reads before each task. Nothing is published through it.
pub(crate) mod orders {
    /// A task has stopped the run.
    pub const STOP: u32 = 1;
    /// Hand over every task.
    pub const RECALL: u32 = 2;
    /// Hand over half, for a member that has none.
    pub const SHARE: u32 = 4;
    /// Leave the core to others.
    pub const WAIT: u32 = 8;
}

pub(crate) struct Outlet<'a, A> {
    pub orders: &'a AtomicU32,
    pub bounds: Bounds,
    /// Takes tasks of a bucket, oldest first. Deferred tasks all go this way.
    pub give: &'a (dyn Fn(u32, Vec<Range<A>>) -> Result<()> + Sync),
    pub started: &'a (dyn Fn(&Arc<Crew>) + Sync),
}
