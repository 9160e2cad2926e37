//! Threads that nobody joins, since the other process may be able to block them.

use crate::{Error, Result};

pub fn start(name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    std::thread::Builder::new()
        .name(name.into())
        .spawn(work)
        .map(drop)
        .map_err(Error::system("start a thread"))
}
