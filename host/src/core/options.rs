//! The limits and settings of one run.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use taskfront_shaders::Goal;
use web_time::Instant;

use super::cluster::Cluster;
use super::governor::Governor;
use super::trace::Trace;
use super::watch::{Cancel, Watch};
use crate::{Error, Result};

type Listener = Arc<dyn Fn(&str) + Send + Sync>;

/// The limits and settings of one run.
///
/// | Options | Hold for |
/// |---|---|
/// | Memory limit, timeout, cancel handle, progress callback, trace | Any run |
/// | Bounds, partial results | Tasks on any device |
/// | Checkpoints, a governor, a cluster | A [`Run`](crate::Run) of a program. Any other run refuses them |
/// | Fuel | WGSL tasks on any device |
/// | Launch size, queue memory, counts by worker | A GPU. Other devices ignore them |
#[derive(Clone)]
#[must_use]
pub struct RunOptions {
    pub(crate) memory_limit: u64,
    pub(crate) timeout: Option<Duration>,
    /// The part of the timeout that earlier parts of the same job have used, and the tasks that they have run.
    pub(crate) earlier_time: Duration,
    pub(crate) earlier_tasks: u64,
    pub(crate) cancel: Option<Cancel>,
    pub(crate) progress: Option<Arc<dyn Fn(u64) + Send + Sync>>,
    pub(crate) trace: Option<Trace>,
    /// Which of a run's devices has been given these options.
    pub(crate) device_number: u32,
    pub(crate) bounds: Vec<(String, f64)>,
    pub(crate) keeps_partial_results: bool,
    pub(crate) workgroups: Option<u32>,
    pub(crate) queue_memory: Option<u64>,
    pub(crate) fuel: u32,
    pub(crate) counts_by_worker: bool,
    pub(crate) tuning: Option<Tuning>,
    /// The file, and whether a run with these options has written it.
    pub(crate) checkpoint: Option<(PathBuf, Arc<AtomicBool>)>,
    pub(crate) snapshot_period: Duration,
    pub(crate) resume: Option<PathBuf>,
    pub(crate) governor: Governor,
    /// Whether a governor holds back the run that these are a part of.
    pub(crate) is_governed: bool,
    pub(crate) cluster: Option<Cluster>,
    pub(crate) on_warning: Option<Listener>,
    pub(crate) on_print: Option<Listener>,
    /// How many lines the run has printed. The run loop gives its devices a count of their own.
    pub(crate) printed: Arc<AtomicU32>,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            memory_limit: Self::DEFAULT_MEMORY_LIMIT,
            timeout: None,
            earlier_time: Duration::ZERO,
            earlier_tasks: 0,
            cancel: None,
            progress: None,
            trace: None,
            device_number: 0,
            bounds: Vec::new(),
            keeps_partial_results: false,
            workgroups: None,
            queue_memory: None,
            fuel: 1 << 17,
            counts_by_worker: false,
            tuning: None,
            checkpoint: None,
            snapshot_period: Duration::from_secs(60),
            resume: None,
            governor: Governor::default(),
            is_governed: false,
            cluster: None,
            on_warning: None,
            on_print: None,
            printed: Arc::default(),
        }
    }
}

impl RunOptions {
    /// The default of [`Self::memory_limit`]: 1 GiB.
    pub const DEFAULT_MEMORY_LIMIT: u64 = 1 << 30;

    /// The most bytes for pending tasks, waiting joins and outputs, on the devices and the host together. A run's devices
    /// have equal parts of it.
    pub fn memory_limit(self, bytes: u64) -> Self {
        Self { memory_limit: bytes, ..self }
    }

    /// Stops the run once it has taken this long: at the end of an epoch, of a batch, or of the codelets that are active. Any
    /// run that one of those codelets is waiting for then stops too.
    pub fn timeout(self, timeout: impl Into<Option<Duration>>) -> Self {
        Self { timeout: timeout.into(), ..self }
    }

    /// Stops the run, in the same way, once `cancel` is set.
    pub fn cancel(self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.clone()), ..self }
    }

    /// Calls `progress` with the number of tasks run so far: between epochs, or from an executor's timer thread.
    pub fn progress(self, progress: impl Fn(u64) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(progress)), ..self }
    }

    /// Records what each device does in `trace`.
    pub fn trace<'a>(self, trace: impl Into<Option<&'a Trace>>) -> Self {
        Self { trace: trace.into().cloned(), ..self }
    }

    /// Seeds the bound of the `@argmin` or `@argmax` of this name, as if a task had given `value`. Only a record
    /// that beats it is kept.
    pub fn bound(mut self, name: &str, value: impl Into<f64>) -> Self {
        self.bounds.retain(|(other, _)| other != name);
        self.bounds.push((name.into(), value.into()));
        self
    }

    /// Makes a timeout or a cancellation end the run as `@stop` does, with the results so far, and not with an error.
    /// [`Results::interruption`](crate::run::Results::interruption) then says which it was.
    pub fn keep_partial_results(self) -> Self {
        Self { keeps_partial_results: true, ..self }
    }

    /// Keeps the run's state in this file: as it starts, at each snapshot, and as it ends, times out or is cancelled.
    ///
    /// The file is replaced atomically. A run refuses to start if that would lose anything but a finished run, or what a
    /// run with these same options has written. If a later write fails, the run goes on with a warning.
    pub fn checkpoint(self, path: impl Into<PathBuf>) -> Self {
        Self { checkpoint: Some((path.into(), Arc::default())), ..self }
    }

    /// The time between snapshots, and so between checkpoints. The default is a minute.
    pub fn checkpoint_every(self, period: Duration) -> Self {
        Self { snapshot_period: period, ..self }
    }

    /// Starts the run from this checkpoint. It must be of the same program, roots, buffers and bounds, on any devices.
    pub fn resume(self, path: impl Into<PathBuf>) -> Self {
        Self { resume: Some(path.into()), ..self }
    }

    /// Holds this process's devices to a share of their time, or under a temperature.
    pub fn governor(self, governor: Governor) -> Self {
        Self { governor, ..self }
    }

    /// Shares the run with the other ranks of `cluster`, each of which makes the same run on devices of its own.
    pub fn cluster(self, cluster: &Cluster) -> Self {
        Self { cluster: Some(cluster.clone()), ..self }
    }

    /// Calls `listener`, on rank 0, when the run goes on in spite of a lost GPU, a checkpoint that was not written, a launch
    /// that the memory limit has shrunk or a task that nears a watchdog.
    pub fn on_warning(self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { on_warning: Some(Arc::new(listener)), ..self }
    }

    /// Gives `listener` each line that a task prints, in place of standard error. It may be called from any thread.
    pub fn on_print(self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { on_print: Some(Arc::new(listener)), ..self }
    }

    /// A GPU's launch size. The default is as many work-groups as the device runs at once.
    pub fn workgroups(self, workgroups: impl Into<Option<u32>>) -> Self {
        Self { workgroups: workgroups.into(), ..self }
    }

    /// The most bytes of device memory for queues. Tasks that do not fit spill to the host, through buffers of up to as much again.
    pub fn queue_memory(self, bytes: impl Into<Option<u64>>) -> Self {
        Self { queue_memory: bytes.into(), ..self }
    }

    /// Makes each GPU report [the tasks of each of its workers](crate::Report::tasks_by_worker). That costs one more read-back.
    pub fn count_by_worker(self) -> Self {
        Self { counts_by_worker: true, ..self }
    }

    /// The most loop trips that one task may make, over all its loops. The default is 131,072.
    ///
    /// A task cannot be interrupted, so this is what bounds the overrun of an epoch or a batch.
    pub fn fuel(self, trips: u32) -> Self {
        Self { fuel: trips.min(1 << 30), ..self }
    }

    /// Replaces the scheduler's parameters, which `GpuProgram::tuning` gives.
    #[doc(hidden)]
    pub fn tuning(self, tuning: Tuning) -> Self {
        Self { tuning: Some(tuning), ..self }
    }

    /// Starts the clock of a run, for an executor outside this crate to keep to the same limits.
    pub fn watch(&self) -> Watch<'_> {
        Watch::since(self, Instant::now(), Cancel::enclosing())
    }

    /// Gives `error` back if a run is to keep its results in spite of it, and otherwise fails with it.
    pub(crate) fn tolerate(&self, error: Error) -> Result<Error> {
        match error {
            Error::TimedOut(_) | Error::Cancelled if self.keeps_partial_results => Ok(error),
            _ => Err(error),
        }
    }

    /// The key of the seed, if there is one, for each of a program's `goals`.
    pub(crate) fn seed_keys<'a>(
        &self,
        goals: impl Iterator<Item = (&'a str, Goal)> + Clone,
    ) -> Result<Vec<Option<u32>>> {
        let mut keys = vec![None; goals.clone().count()];
        for (name, value) in &self.bounds {
            let found = goals.clone().enumerate().find(|(_, (other, _))| other == name);
            let (place, (_, goal)) = found.ok_or_else(|| {
                Error::Invalid(format!("there is no argmin or argmax `{name}` to give a bound"))
            })?;
            let misfit = || {
                Error::Invalid(format!(
                    "the bound `{name}`, of type `{}`, cannot be {value}",
                    goal.number.name()
                ))
            };
            keys[place] = Some(goal.key_of_seed(*value).ok_or_else(misfit)?);
        }
        Ok(keys)
    }

    /// The cluster, if it has other ranks.
    pub(crate) fn peers(&self) -> Option<&Cluster> {
        self.cluster.as_ref().filter(|cluster| cluster.ranks() > 1)
    }

    /// The first option that is set, of those that need the run loop to be awake while devices work.
    pub(crate) fn long_run_option(&self) -> Option<&'static str> {
        let options = [
            (self.checkpoint.is_some() || self.resume.is_some(), "a checkpoint"),
            (!self.governor.is_unlimited(), "a governor"),
            (self.peers().is_some(), "a cluster"),
        ];
        options.into_iter().find_map(|(is_set, option)| is_set.then_some(option))
    }

    /// Fails if any of those is set, saying that this kind of `run` cannot have it.
    pub(crate) fn refuse_long_run(&self, run: &str) -> Result<()> {
        self.long_run_option()
            .map_or(Ok(()), |option| Err(Error::Invalid(format!("{run} cannot have {option}"))))
    }

    /// These options without any of those, for one device's part of the run.
    pub(crate) fn for_one_part(self) -> Self {
        let is_governed = !self.governor.is_unlimited();
        Self {
            checkpoint: None,
            resume: None,
            governor: Governor::default(),
            is_governed,
            cluster: None,
            ..self
        }
    }

    /// Whether a timer has anything to do.
    pub(crate) fn needs_watching(&self) -> bool {
        self.can_be_interrupted() || self.progress.is_some() || self.trace.is_some()
    }

    /// Whether a run that starts on this thread could time out or be cancelled.
    pub(crate) fn can_be_interrupted(&self) -> bool {
        self.timeout.is_some() || self.cancel.is_some() || Cancel::enclosing().is_some()
    }
}

impl fmt::Debug for RunOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunOptions")
            .field("memory_limit", &self.memory_limit)
            .field("timeout", &self.timeout)
            .field("bounds", &self.bounds)
            .field("workgroups", &self.workgroups)
            .field("queue_memory", &self.queue_memory)
            .field("fuel", &self.fuel)
            .field("checkpoint", &self.checkpoint.as_ref().map(|(path, _)| path))
            .field("cluster", &self.cluster)
            .finish_non_exhaustive()
    }
}

/// The parameters of a GPU's scheduler. They change a run's speed and never its results. They are for the benchmark and the tests.
///
/// Start from `GpuProgram::tuning`. A value out of range counts as the nearest in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Tuning {
    /// Rounds between a work-group's exchanges while tasks are changing hands. At least 1.
    pub shortest_step: u32,
    /// The rounds that this grows to while they are not. At most 4,096.
    pub longest_step: u32,
    /// Taskfronts that a worker pops at once: 1 to 8. More cost less each, but make its search wider.
    pub popped_fronts: u32,
    /// Taskfronts that a worker keeps before it donates: 1 to 1,024.
    pub kept_fronts: u32,
    /// The most loads for which an idle work-group pauses between two looks for work: 0 to 256.
    pub longest_pause: u32,
    /// The time that the submissions on their way take together, which bounds how soon a run can be stopped. At most 250 ms.
    pub epoch: Duration,
}
