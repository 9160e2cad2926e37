//! What the run loop needs of a device.

use std::pin::Pin;
use std::sync::Arc;

use super::memory::{Replica, Share};
use super::pending::Pending;
use super::results::Results;
use super::signals::Signals;
use crate::{Error, Report, Result, RunOptions};

/// Something that runs a program's tasks: a GPU, the CPU, or a device of your own.
///
/// A run is a series of *intervals*, with a snapshot between each and the next. In each one the run loop calls
/// [`start`](Self::start); then [`take`](Self::take), [`work`](Self::work) and [`give_up`](Self::give_up), any number of
/// times; and then [`finish`](Self::finish). After an error it may leave the rest out. It makes one call at a time, and
/// a call may block: if anything else must happen meanwhile, the device has a thread of its own.
#[expect(async_fn_in_trait, reason = "a device's futures stay on one thread, so they need not be `Send`")]
pub trait Device {
    /// What warnings call the device.
    fn name(&self) -> String;

    /// Prepares for an interval, and drops whatever is left of an earlier one.
    async fn start(&mut self, setup: Setup) -> Result<DeviceInfo>;

    /// Accepts `tasks`. The device holds no others at this point.
    async fn take(&mut self, tasks: Pending) -> Result<()>;

    /// Runs tasks for a while. Spawned tasks stay with the device, unless it [offers](Signals::offer) them.
    ///
    /// Either it returns within some tens of milliseconds, or it goes on until it has no ready task, and meanwhile
    /// heeds the [`Signals`] and calls [`Watch::check`](crate::run::Watch::check) on its options.
    async fn work(&mut self) -> Result<Progress>;

    /// Hands back all the work that the device holds, with any joins and values that it was given.
    async fn give_up(&mut self) -> Result<Pending>;

    /// Ends the interval. Returns what the device's tasks have found, with its own statistics.
    async fn finish(&mut self) -> Result<Report>;

    /// Replaces a device that has failed with [`Error::Device`] or [`Error::SelfCheck`]. If that cannot be done, the run
    /// goes on without it.
    async fn reopen(&mut self) -> Result<()> {
        Err(Error::Unsupported("the device cannot be opened again".into()))
    }
}

/// What a [`Device`] is given as an interval starts.
#[derive(Debug)]
#[non_exhaustive]
pub struct Setup {
    /// The run's options, with this device's part of the memory limit.
    pub options: RunOptions,
    /// How the run loop and the device reach each other during [`Device::work`].
    pub signals: Arc<Signals>,
    /// The results of no tasks, to add to. They hold what the writable buffers start with.
    pub results: Results,
    /// Whether no other device or rank takes part in the run.
    pub is_alone: bool,
    /// By binding: what the device owns of each buffer that has owners.
    pub(crate) shares: Vec<Option<Share>>,
    /// Its twins, if it shares buffers that are merged.
    pub(crate) replica: Option<Replica>,
}

/// What the run loop must know of a [`Device`] to share tasks well. The default suits a simple device.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// How many tasks it takes to fill the device. While it has fewer, they may be moved to the CPU.
    pub lanes: u64,
    /// The threads of the CPU's executor, or 0 for any other device.
    pub threads: u32,
    /// Whether it runs on the CPU's cores, as a software adapter does. It then takes turns with the executor.
    pub uses_cpu_cores: bool,
    /// Whether it goes from bucket to bucket by itself when it is alone. Otherwise it is given only ready tasks.
    pub orders_buckets: bool,
}

/// Where a [`Device`] stands after some work.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The tasks that it has run in this interval.
    pub tasks: u64,
    /// The tasks that it could go on with. At 0 it is asked to give up anything else that it holds.
    pub pending: u64,
}

impl Progress {
    /// The progress of a device that has run so many `tasks`, and has so many `pending`.
    pub fn new(tasks: u64, pending: u64) -> Self {
        Self { tasks, pending }
    }
}

/// A call of a device, as the run loop asks for it.
pub(crate) enum Request {
    Start(Box<Setup>),
    /// Takes the tasks, if there are any, and works.
    Work(Option<Pending>),
    GiveUp,
    Finish,
    Reopen,
}

/// What that call has returned.
pub(crate) enum Reply {
    Started(DeviceInfo),
    Worked(Progress),
    GaveUp(Pending),
    Finished(Box<Report>),
    Reopened,
}

/// A [`Device`] of any type.
pub(crate) trait AnyDevice {
    fn label(&self) -> String;
    fn serve(&mut self, request: Request) -> Pin<Box<dyn Future<Output = Result<Reply>> + '_>>;
}

impl<D: Device> AnyDevice for D {
    fn label(&self) -> String {
        self.name()
    }

    fn serve(&mut self, request: Request) -> Pin<Box<dyn Future<Output = Result<Reply>> + '_>> {
        Box::pin(async move {
            Ok(match request {
                Request::Start(setup) => Reply::Started(self.start(*setup).await?),
                Request::Work(tasks) => {
                    if let Some(tasks) = tasks {
                        self.take(tasks).await?;
                    }
                    Reply::Worked(self.work().await?)
                }
                Request::GiveUp => Reply::GaveUp(self.give_up().await?),
                Request::Finish => Reply::Finished(self.finish().await?.into()),
                Request::Reopen => self.reopen().await.map(|()| Reply::Reopened)?,
            })
        })
    }
}
