//! Making a region, and closing it.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use crate::endpoint::Open;
use crate::layout::Side;
use crate::memory::Memory;
use crate::system::{self, Link, Mapping};
use crate::threads::start;
use crate::{Buffer, Error, Layout, Result, Variable};

/// A service's Unix socket. Each client that connects to it gets a region of its own, which no other client can reach.
#[derive(Debug)]
pub struct Listener {
    socket: system::Listener,
    layout: Layout,
}

impl Listener {
    /// Makes the socket at `path`, where there must be no file yet. The permissions of the file and its folder say who may
    /// connect. Dropping the listener removes the file, and leaves its regions open.
    pub fn bind(path: impl AsRef<Path>, layout: Layout) -> Result<Self> {
        Ok(Self { layout: layout.check()?, socket: system::Listener::bind(path.as_ref())? })
    }

    /// Waits up to `limit` for the next client, and gives it a new region, with empty variables and zeros in its buffers.
    pub fn accept(&self, limit: Duration) -> Result<Region> {
        let (mapping, link) = self.socket.accept(self.layout, limit)?;
        Region::new(mapping, link, self.layout, Side::Service)
    }
}

/// Memory that one client and one service share. Its size is sealed, so neither can make the other's accesses fault.
///
/// Each side has two threads for it, a daemon and a timer, which sleep while there is nothing to do. The region is closed once this, its
/// clones, its variables and its buffers have all been dropped. The other side's waits then end with [`Error::PeerGone`].
#[derive(Clone)]
pub struct Region(pub(crate) Arc<Open>);

impl Region {
    /// Connects to the [`Listener`] at `path`, and waits up to `limit` for a region.
    pub fn connect(path: impl AsRef<Path>, limit: Duration) -> Result<Self> {
        // Closing a file that the service has passed can block for as long as the service likes, so another thread does all of this.
        let (path, (sender, receiver)) = (path.as_ref().to_owned(), mpsc::channel());
        start("taskfront-connect", move || _ = sender.send(system::connect(&path, limit)))?;
        let (mapping, link, layout) = receiver.recv_timeout(limit).map_err(|_| Error::TimedOut(limit))??;
        Self::new(mapping, link, layout, Side::Client)
    }

    fn new(mapping: Mapping, link: Link, layout: Layout, side: Side) -> Result<Self> {
        Ok(Self(Arc::new(Open::new(Memory { mapping, layout, side }, link)?)))
    }

    /// What the service has put in it.
    pub fn layout(&self) -> Layout {
        self.0.endpoint.memory.layout
    }

    /// The variable of this `number`, counting from 0. It fails if the service has made too few.
    pub fn variable(&self, number: u32) -> Result<Variable> {
        check_number("variable", number, self.layout().variables)?;
        Ok(Variable { region: self.0.clone(), number })
    }

    /// The buffer of this `number`, counting from 0. It fails if the service has made too few.
    pub fn buffer(&self, number: u32) -> Result<Buffer> {
        check_number("buffer", number, self.layout().buffers)?;
        Ok(Buffer { region: self.0.clone(), number })
    }
}

fn check_number(what: &str, number: u32, count: u32) -> Result<()> {
    let missing = || Error::Invalid(format!("the region has no {what} {number}: it has {count}"));
    (number < count).then_some(()).ok_or_else(missing)
}

impl fmt::Debug for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Region").field(&self.layout()).finish()
    }
}
