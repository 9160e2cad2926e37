//! The run loop: interval after interval, each from the snapshot that the last one left.
//!
//! It is an `async` state machine that never blocks by itself. It asks a [`Driver`] for calls of devices and for writes
//! of checkpoints, and is told when each is done. Rank 0 keeps the snapshot, and replaces it only after an interval
//! that every device has come through. So an interval that is lost is simply run again.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use taskfront_shaders::Program;
use web_time::Instant;

use super::blocking::{self, IS_IN_A_BROWSER};
use super::checkpoint;
use super::checkpoint::Identity;
use super::cluster::{Link, RankResult, Summary, Trouble};
use super::device::{AnyDevice, Reply};
use super::driver::{Completion, Driver, Inline, Threaded};
use super::governor::Throttle;
use super::memory::Partition;
use super::report::Rank;
use super::results::Results;
use super::roots::Roots;
use super::shared_run::Shared;
use super::signals::Signals;
use super::snapshot::Snapshot;
use super::trace::Trace;
use super::watch::Watch;
use crate::{Error, Report, Result, RunOptions};

const MOST_WARNINGS: usize = 100;

/// What a run starts from.
pub struct Plan<'a> {
    pub first: Snapshot,
    /// Whether the roots return values.
    pub has_values: bool,
    /// It is `None` for a task tree with no program.
    pub program: Option<&'a Program>,
    /// The buffers that have owners.
    pub(crate) partitions: &'a [Partition<'a>],
    /// What checkpoints and other ranks know the run by, if it has either, and the digest of this rank's parts of those buffers.
    pub identity: Option<(Identity, u64)>,
}

impl<'a> Plan<'a> {
    /// The plan for a run of `program` from these `roots`, with no writable buffers and no identity yet.
    pub fn new(program: &'a Program, roots: Roots, options: &RunOptions) -> Result<Self> {
        let has_values = program.tasks[roots.task].result.words() > 0;
        let first = Snapshot {
            tasks: 0,
            pending: roots.into_pending(program, options)?,
            results: Results::of(program),
        };
        Ok(Self { first, has_values, program: Some(program), partitions: &[], identity: None })
    }
}

/// The devices of a run.
pub struct Devices<'a, D: ?Sized> {
    /// The CPU is last, if it is among them.
    pub all: Vec<&'a mut D>,
    /// The CPU's role, if it is among them.
    pub cpu: Option<Role>,
    /// Whether the run goes back to its last snapshot when one of them fails.
    pub can_roll_back: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Active,
    /// The device becomes active once every other one is lost.
    Standby,
    Lost,
}

/// What lasts of a device from one interval to the next.
pub(super) struct DeviceState {
    pub name: String,
    pub role: Role,
    /// How often it has failed since the last snapshot.
    pub failures: u32,
    pub report: Report,
}

pub(super) struct RunLoop<'a, D> {
    pub driver: D,
    pub options: &'a RunOptions,
    pub devices: Vec<DeviceState>,
    /// How many of the devices are not the CPU.
    pub gpus: usize,
    pub can_roll_back: bool,
    pub link: Option<Link<'a>>,
    /// What it needs if several devices or ranks share it.
    pub shared: Option<Shared<'a>>,
    pub partitions: &'a [Partition<'a>],
    /// The trace that this rank's events go to.
    pub trace: Option<Trace>,
    pub watch: Option<Watch<'a>>,
    pub throttle: Throttle<'a>,
    /// How many lines its tasks have printed.
    pub printed: Arc<AtomicU32>,
    /// When the limits were last checked.
    pub checked: Instant,
    /// When the last interval's devices were all ready, and when they were told to return.
    pub work_started: Instant,
    pub work_ended: Instant,
    /// The time that the devices have worked since the last snapshot, up to the last interval.
    unsaved: Duration,
    is_writing: bool,
    /// The outcome of the last write of a checkpoint, until it is reported.
    written: Option<Result<()>>,
    /// The first hundred warnings.
    warnings: Vec<String>,
}

/// Carries a run out. Its value is the numbers of the roots' results. Outside a browser, it blocks until the run has ended.
///
/// A `plan` that is an error is still a run, since the other ranks must hear of it.
pub async fn run<'a>(
    plan: Result<Plan<'a>>,
    options: &'a RunOptions,
    devices: Devices<'_, dyn AnyDevice + Send + '_>,
) -> Result<Report<Vec<u32>>> {
    let active = devices.all.len() - usize::from(devices.cpu == Some(Role::Standby));
    if active <= 1 && options.long_run_option().is_none() {
        return RunLoop::new(options, devices, Inline::new).run(plan).await;
    } else if IS_IN_A_BROWSER {
        let wanted = options.long_run_option().unwrap_or("several devices");
        return Err(Error::Unsupported(format!("a run in a browser cannot have {wanted}")));
    }
    thread::scope(|scope| {
        blocking::wait_for(
            RunLoop::new(options, devices, |all| {
                Threaded::new(scope, all.into_iter().map(|device| device as _).collect())
            })
            .run(plan),
        )
    })
}

/// Ends a run that cannot start with its `error`, once the other ranks have heard of that.
pub fn abandon(error: Error, options: &RunOptions) -> Error {
    let devices = Devices { all: Vec::new(), cpu: None, can_roll_back: false };
    blocking::wait_for(run(Err(error.clone()), options, devices)).err().unwrap_or(error)
}

/// Runs the `roots` of `program` on one `device` that stays on this thread, with no snapshots. The value is the bytes of
/// the roots' results.
pub fn wait_alone(
    program: &Program,
    roots: Roots,
    options: &RunOptions,
    device: &mut dyn AnyDevice,
) -> Result<Report<Vec<u8>>> {
    wait_in_turns((program, roots.task), Plan::new(program, roots, options), options, vec![device])
}

/// The same for a `plan` whose roots are of this `task`, on devices that take turns.
pub fn wait_in_turns(
    (program, task): (&Program, usize),
    plan: Result<Plan>,
    options: &RunOptions,
    all: Vec<&mut dyn AnyDevice>,
) -> Result<Report<Vec<u8>>> {
    options.refuse_long_run("this run")?;
    let (result, devices) = (&program.tasks[task].result, Devices { all, cpu: None, can_roll_back: false });
    let mut report = blocking::wait_for(RunLoop::new(options, devices, Inline::new).run(plan))?;
    report.collect_indexed(program);
    Ok(report.map(|words| result.unpack_all(&words)))
}

impl<'a, D: Driver> RunLoop<'a, D> {
    fn new<'d, T: AnyDevice + ?Sized>(
        options: &'a RunOptions,
        devices: Devices<'d, T>,
        driver: impl FnOnce(Vec<&'d mut T>) -> D,
    ) -> Self {
        let (gpus, now) = (devices.all.len() - usize::from(devices.cpu.is_some()), Instant::now());
        let state = |(number, device): (usize, &&mut T)| DeviceState {
            name: if devices.can_roll_back { device.label() } else { String::new() },
            role: devices.cpu.filter(|_| number == gpus).unwrap_or(Role::Active),
            failures: 0,
            report: Report::default(),
        };
        Self {
            devices: devices.all.iter().enumerate().map(state).collect(),
            driver: driver(devices.all),
            options,
            gpus,
            can_roll_back: devices.can_roll_back,
            link: options.peers().map(Link::new),
            shared: None,
            partitions: &[],
            trace: options.trace.clone(),
            watch: None,
            throttle: Throttle::new(&options.governor),
            printed: Arc::default(),
            checked: now,
            work_started: now,
            work_ended: now,
            unsaved: Duration::ZERO,
            is_writing: false,
            written: None,
            warnings: Vec::new(),
        }
    }

    async fn run(mut self, mut plan: Result<Plan<'a>>) -> Result<Report<Vec<u32>>> {
        let (rank, has_values) = (self.rank().0, plan.as_ref().is_ok_and(|plan| plan.has_values));
        plan.iter_mut().for_each(|plan| self.prepare_to_share(plan));
        let summary = if rank > 0 {
            self.follow(plan).await
        } else {
            let summary = match self.greet(plan).await {
                Ok(plan) => self.lead(plan).await,
                Err(error) => Err(error),
            };
            self.dismiss(summary)
        };
        self.until(|link| link.is_flushed().then_some(())).await;
        let reports = self
            .devices
            .into_iter()
            .filter(|device| device.role != Role::Standby)
            .map(|device| device.report);
        Report::of_run(summary?, reports.collect(), rank, has_values, self.options)
    }

    /// The whole run on rank 0, or in the only process.
    async fn lead(&mut self, Plan { first, program, identity, .. }: Plan<'_>) -> Result<Summary> {
        let identity = identity.as_ref().map(|(identity, _)| identity);
        let mut snapshot = Arc::new(match self.options.resume.as_deref().zip(identity.zip(program)) {
            Some((path, (identity, program))) => {
                checkpoint::resume(path, identity, (program, self.partitions), &first)?
            }
            None => first,
        });
        let mut summary = Summary { resumed_tasks: snapshot.tasks, ..Summary::default() };
        // A path that will not do is found now, and not hours on.
        self.start_writing(identity, &snapshot);
        self.written().await.transpose()?;

        let (mut started, mut paused) = (None, None);
        while !snapshot.pending.is_empty() || started.is_none() {
            self.announce(&snapshot, started.is_none() && self.options.resume.is_some());
            let (tasks, buffers) = if self.shared.is_some() {
                (snapshot.pending.clone(), Vec::new())
            } else if self.can_roll_back || self.saves_state() {
                (snapshot.pending.clone(), snapshot.results.buffers.clone())
            } else {
                let Snapshot { pending, results, .. } = Arc::make_mut(&mut snapshot);
                (std::mem::take(pending), std::mem::take(&mut results.buffers))
            };
            let mut results = vec![self.take_part(&snapshot, tasks, buffers).await];
            self.link.iter_mut().for_each(Link::recall);
            self.until(|link| link.poll_results(&mut results)).await;
            let written = self.written().await;
            self.note_written(written, &mut summary);

            summary.elapsed = self.work_ended - *started.get_or_insert(self.work_started);
            let pause = paused.take().map_or(Duration::ZERO, |at| self.work_started - at);
            summary.longest_pause = summary.longest_pause.max(pause);
            let is_retry = !self.add_up(results, Arc::make_mut(&mut snapshot), &mut summary)?;
            self.unsaved =
                if is_retry { Duration::ZERO } else { self.unsaved + (self.work_ended - self.work_started) };
            if summary.interruption.is_some() {
                break;
            } else if !is_retry
                && !snapshot.pending.is_empty()
                && self.unsaved >= self.options.snapshot_period
            {
                (paused, self.unsaved) = (Some(self.work_ended), Duration::ZERO);
                self.start_writing(identity, &snapshot);
            }
        }

        self.start_writing(identity, &snapshot);
        match self.written().await {
            Some(Err(error)) if !snapshot.pending.is_empty() => return Err(error),
            written => self.note_written(written, &mut summary),
        }
        // The last tasks may have run while the devices were being stopped.
        summary.interruption.take_if(|_| self.saves_state() && snapshot.pending.is_empty());
        let Snapshot { tasks, pending, results } = Arc::unwrap_or_clone(snapshot);
        Ok(Summary {
            tasks,
            values: pending.values,
            results,
            warnings: std::mem::take(&mut self.warnings),
            ..summary
        })
    }

    /// Takes in each rank's result of an interval. Returns false if the interval must be run again.
    fn add_up(
        &mut self,
        mut results: Vec<RankResult>,
        snapshot: &mut Snapshot,
        summary: &mut Summary,
    ) -> Result<bool> {
        let mut is_lost = false;
        for (rank, result) in (0..).zip(&mut results) {
            self.trace
                .iter()
                .zip(result.trace.take())
                .for_each(|(trace, events)| trace.add_rank(rank, events));
            match result.trouble.take() {
                None => {}
                Some(Trouble::Failed(fault)) => return Err(fault.of_rank(rank).0),
                Some(Trouble::Interrupted(fault)) => {
                    _ = summary.interruption.get_or_insert(fault.of_rank(rank))
                }
                Some(Trouble::RolledBack(what)) => {
                    is_lost = true;
                    self.warn(if rank > 0 { format!("rank {rank}: {what}") } else { what });
                }
            }
        }
        summary.ranks.resize_with(results.len(), Rank::default);
        summary.rollbacks += u64::from(is_lost);
        self.shared.iter_mut().for_each(|shared| shared.is_lost = is_lost);
        if !is_lost {
            for (total, result) in summary.ranks.iter_mut().zip(&results) {
                total.add(&result.tasks);
                summary.migrated_tasks += result.migrated_tasks;
            }
            let (parts, written): (Vec<_>, _) =
                results.into_iter().map(|result| (result.part, result.written)).unzip();
            // The devices of a run that is abandoned keep their tasks.
            let is_whole = summary.interruption.is_none() || self.saves_state();
            snapshot.advance(
                parts.into_iter(),
                self.shared.as_ref().filter(|_| is_whole).map(|shared| shared.program),
            )?;
            if let Some(Shared { home, terms, .. }) = &self.shared {
                home.advance(&mut snapshot.results, written, terms.devices.iter().sum());
            }
            self.reset_retries();
        }
        Ok(!is_lost)
    }

    /// Clears each device's count of failures, once a snapshot has succeeded.
    pub(super) fn reset_retries(&mut self) {
        self.devices.iter_mut().for_each(|device| device.failures = 0);
    }

    /// This rank's number, and how many there are.
    pub(super) fn rank(&self) -> (u32, u32) {
        self.options.peers().map_or((0, 1), |cluster| (cluster.rank(), cluster.ranks()))
    }

    pub(super) fn active(&self) -> impl Iterator<Item = usize> {
        (0..self.devices.len()).filter(|&device| self.devices[device].role == Role::Active)
    }

    /// Whether even a run that is interrupted must end with a whole snapshot.
    pub(super) fn saves_state(&self) -> bool {
        self.options.checkpoint.is_some() || self.link.is_some()
    }

    /// Only rank 0 decides that, and not while it is still writing the last one.
    pub(super) fn is_snapshot_due(&self) -> bool {
        (self.can_roll_back || self.saves_state())
            && self.rank().0 == 0
            && !self.is_writing
            && self.unsaved + self.work_started.elapsed() >= self.options.snapshot_period
    }

    /// Starts to write `snapshot`, if the run has a checkpoint file. The devices go on meanwhile.
    fn start_writing(&mut self, identity: Option<&Identity>, snapshot: &Arc<Snapshot>) {
        let Some(((path, is_ours), identity)) = self.options.checkpoint.clone().zip(identity.cloned()) else {
            return;
        };
        let snapshot = snapshot.clone();
        self.is_writing = true;
        self.driver.write(move || {
            if !is_ours.load(Relaxed) {
                checkpoint::check_replaceable(&path, &identity, &snapshot)?;
            }
            checkpoint::write(&path, &identity, &snapshot).map(|()| is_ours.store(true, Relaxed))
        });
    }

    /// The outcome of the write that was last started, unless that has been reported.
    async fn written(&mut self) -> Option<Result<()>> {
        while self.is_writing {
            self.reply_within(Duration::MAX).await;
        }
        self.written.take()
    }

    fn note_written(&mut self, written: Option<Result<()>>, summary: &mut Summary) {
        match written {
            None => {}
            Some(Ok(())) => summary.checkpoints += 1,
            Some(Err(error)) => self.warn(error.to_string()),
        }
    }

    fn warn(&mut self, warning: String) {
        self.options.on_warning.iter().for_each(|listener| listener(&warning));
        self.warnings.extend((self.warnings.len() < MOST_WARNINGS).then_some(warning));
    }

    /// Passes on each warning of rank 0's devices, the first time that it is given.
    pub(super) fn hear_warnings(&mut self, signals: &Signals) {
        let is_first_rank = self.rank().0 == 0;
        for warning in signals.take_warnings() {
            if is_first_rank && !self.warnings.contains(&warning) && self.warnings.len() < MOST_WARNINGS {
                self.warn(warning);
            }
        }
    }

    /// Waits for the next event, and returns it if it is a device's reply.
    pub(super) async fn reply_within(&mut self, patience: Duration) -> Option<(usize, Result<Reply>)> {
        match self.driver.next(patience).await? {
            Completion::Reply(device, reply) => return Some((device, reply)),
            Completion::Written(outcome) => (self.is_writing, self.written) = (false, Some(outcome)),
        }
        None
    }

    pub(super) async fn next_reply(&mut self) -> (usize, Result<Reply>) {
        loop {
            if let Some(reply) = self.reply_within(Duration::MAX).await {
                return reply;
            }
        }
    }

    /// Polls the link to the other ranks until that gives something. It is `None` if there are no other ranks.
    pub(super) async fn until<T>(&mut self, mut poll: impl FnMut(&mut Link<'a>) -> Option<T>) -> Option<T> {
        loop {
            let link = self.link.as_mut()?;
            match (poll(link), link.patience()) {
                (None, patience) => _ = self.reply_within(patience).await,
                (found, _) => return found,
            }
        }
    }
}
