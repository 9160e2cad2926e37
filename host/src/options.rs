//! The limits and settings of one run.

use std::{
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use taskfront_shaders::Goal;

use crate::{Cancel, Error, Result, Trace, Tuning, Watch, watch::Interruption};

/// The limits and settings of one run.
///
/// The memory limit, timeout, cancel handle, progress callback and trace hold for any run, and bounds and partial results
/// for a task tree on any device. The rest are a GPU's.
#[derive(Clone)]
#[must_use]
pub struct RunOptions {
    pub(crate) memory_limit: u64,
    pub(crate) timeout: Option<Duration>,
    /// The part of the timeout that earlier runs of the same job have used.
    pub(crate) spent: Duration,
    pub(crate) cancel: Option<Cancel>,
    /// Set when the run's future is dropped.
    pub(crate) abandoned: Option<Cancel>,
    pub(crate) progress: Option<Arc<dyn Fn(u64) + Send + Sync>>,
    pub(crate) trace: Option<Trace>,
    /// Which of a team's GPUs the run is on.
    pub(crate) gpu_number: u32,
    pub(crate) bounds: Vec<(String, f64)>,
    pub(crate) keeps_partial_results: bool,
    pub(crate) workgroups: Option<u32>,
    pub(crate) queue_memory: Option<u64>,
    pub(crate) fuel: u32,
    pub(crate) tuning: Option<Tuning>,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            memory_limit: Self::DEFAULT_MEMORY_LIMIT,
            timeout: None,
            spent: Duration::ZERO,
            cancel: None,
            abandoned: None,
            progress: None,
            trace: None,
            gpu_number: 0,
            bounds: Vec::new(),
            keeps_partial_results: false,
            workgroups: None,
            queue_memory: None,
            fuel: 1 << 17,
            tuning: None,
        }
    }
}

impl RunOptions {
    /// The default of [`Self::memory_limit`]: 1 GiB.
    pub const DEFAULT_MEMORY_LIMIT: u64 = 1 << 30;

    /// The most bytes for pending tasks, waiting joins and outputs, on the device and the host together.
    pub fn memory_limit(self, bytes: u64) -> Self {
        Self { memory_limit: bytes, ..self }
    }

    /// Stops the run once it has taken this long: at the end of an epoch, or of the codelets that are active. Any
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
        self.bounds.retain(|(own, _)| own != name);
        self.bounds.push((name.into(), value.into()));
        self
    }

    /// Makes a timeout or a cancellation end the run as `@stop` does, with the results so far, and not with an error.
    /// [`Results::interruption`](crate::Results::interruption) then says which it was.
    pub fn keep_partial_results(self) -> Self {
        Self { keeps_partial_results: true, ..self }
    }

    /// The launch size. The default is as many work-groups as the device runs at once.
    pub fn workgroups(self, workgroups: impl Into<Option<u32>>) -> Self {
        Self { workgroups: workgroups.into(), ..self }
    }

    /// The most bytes of device memory for queues. Tasks that do not fit spill to the host.
    pub fn queue_memory(self, bytes: impl Into<Option<u64>>) -> Self {
        Self { queue_memory: bytes.into(), ..self }
    }

    /// The most loop trips that one task may make, over all its loops. The default is 131,072.
    ///
    /// A task cannot be interrupted, so this is what bounds an epoch's overrun.
    pub fn fuel(self, trips: u32) -> Self {
        Self { fuel: trips.min(1 << 30), ..self }
    }

    /// Replaces the scheduler's parameters, which [`Program::tuning`](crate::Program::tuning) gives.
    #[doc(hidden)]
    pub fn tuning(self, tuning: Tuning) -> Self {
        Self { tuning: Some(tuning), ..self }
    }

    /// Starts the clock of a run, for an executor outside this crate to keep to the same limits.
    pub fn watch(&self) -> Watch<'_> {
        Watch::since(self, Instant::now(), Interruption::enclosing())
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
            let found = goals.clone().enumerate().find(|(_, (own, _))| own == name);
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

    /// For a part of a run whose clock is kept by another.
    pub(crate) fn unwatched(&self) -> Self {
        Self { timeout: None, cancel: None, progress: None, ..self.clone() }
    }

    /// Whether a timer has anything to do.
    pub(crate) fn needs_watching(&self) -> bool {
        self.can_be_interrupted() || self.progress.is_some() || self.trace.is_some()
    }

    /// Whether a run that starts on this thread could time out or be cancelled.
    pub(crate) fn can_be_interrupted(&self) -> bool {
        self.timeout.is_some() || self.cancel.is_some() || Interruption::enclosing().is_some()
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
            .field("tuning", &self.tuning)
            .finish_non_exhaustive()
    }
}
