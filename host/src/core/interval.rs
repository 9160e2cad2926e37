//! One rank's part in an *interval*: the stretch of a run from one snapshot to the next.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use web_time::Instant;

use super::bounds::Bounds;
use super::cluster::thief::LocalQueue;
use super::cluster::{Fault, Link, RankResult, Trouble};
use super::device::{Reply, Request, Setup};
use super::driver::Driver;
use super::memory::Share;
use super::panics::guarded;
use super::pending::Pending;
use super::pool::{Held, Member, Pool};
use super::report::Rank;
use super::results::{Buffers, Results};
use super::run_loop::{Role, RunLoop};
use super::sharing::queues::Queues;
use super::signals;
use super::signals::Signals;
use super::snapshot::Snapshot;
use super::trace::Track;
use crate::{Error, Result, RunOptions};

/// How often the limits are checked while devices work.
const TICK: Duration = Duration::from_millis(2);
/// A device that fails more often than this, with no snapshot in between, is given up.
const MOST_REOPENINGS: u32 = 2;

/// An interval that is under way.
struct Interval<'s> {
    from: &'s Snapshot,
    pool: Pool<'s>,
    /// For each device that takes part, and by binding: what it owns of each buffer that has owners.
    shares: Vec<Vec<Option<Share>>>,
    /// What the devices have run and found.
    part: Snapshot,
    /// Why the run must stop, though nothing is lost.
    interruption: Option<Error>,
    /// The first failure, with the number of the device that had it.
    failure: Option<(usize, Error)>,
}

impl<'a, D: Driver> RunLoop<'a, D> {
    /// Runs `tasks` until none is left, a limit is reached, or it is time for a snapshot. They are this rank's part of
    /// what is pending in `from`. Unless the run is shared, the writable `buffers` are as they were then.
    pub(super) async fn interval(
        &mut self,
        from: &Snapshot,
        tasks: Pending,
        buffers: Buffers,
    ) -> Result<RankResult> {
        let signals = Arc::new(Signals::new(
            Bounds::new(&from.results, self.options)?,
            self.rank().0,
            self.driver.waker(),
        ));
        let (active, owners) = (self.active().count(), self.owners());
        let shares = (0..active)
            .map(|device| owners.iter().map(|owners| Some(owners.as_ref()?.share(device))).collect())
            .collect();
        let mut members = Vec::from_iter(self.devices.iter().map(|_| Member::default()));
        self.active().enumerate().for_each(|(place, device)| members[device].place = place);
        let pool = Pool {
            held: match &self.shared {
                Some(shared) => Held::Shared(
                    Queues::new(shared.program, signals.lender.clone(), active, owners, tasks).into(),
                ),
                None => Held::Alone(tasks),
            },
            members,
            signals,
            has_peers: self.link.is_some(),
            is_asked: false,
            is_throttled: false,
            takes_turns: !D::IS_CONCURRENT,
            quiet: Duration::ZERO,
            quiet_until: None,
            migrated_tasks: 0,
        };
        let part = Snapshot { results: from.results.blank(), ..Snapshot::default() };
        let mut interval = Interval { from, pool, shares, part, interruption: None, failure: None };

        self.start_devices(&mut interval, buffers).await?;
        self.work_started = Instant::now();
        while !self.is_over(&mut interval) {
            self.take_turn(&mut interval).await;
        }
        self.work_ended = Instant::now();
        self.stop_devices(&mut interval).await;
        let tasks = self.finish_devices(&mut interval).await?;

        let Interval { pool, mut part, interruption, failure, .. } = interval;
        if let Some((device, mut error)) = failure {
            if let Error::InTask(failure) = &mut error {
                failure.results = Results { buffers: Vec::new(), ..from.results.clone() };
                _ = failure.results.merge(part.results);
                // Only rank 0 has the snapshot's buffers, and so the earlier records.
                if let Some(shared) = self.shared.as_mut().filter(|_| !from.results.buffers.is_empty()) {
                    let written = vec![shared.home.written(false)];
                    failure.results.buffers = from.results.buffers.clone();
                    shared.home.advance(&mut failure.results, written, shared.terms.devices.iter().sum());
                    failure
                        .results
                        .buffers
                        .drain(..from.results.buffers.len() - shared.program.indexed.len());
                }
            }
            return self.replace(device, error).await.map(|remedy| Trouble::RolledBack(remedy).into());
        }
        part.results.was_stopped |= pool.signals.has(signals::STOP);
        let migrated_tasks = pool.migrated_tasks;
        part.pending = pool.into_pending();
        let trouble = interruption.map(|error| Trouble::Interrupted(Fault(error)));
        Ok(RankResult { part, tasks, migrated_tasks, trouble, ..RankResult::default() })
    }

    async fn start_devices(&mut self, interval: &mut Interval<'_>, mut buffers: Buffers) -> Result<()> {
        let (from, count, limit) = (interval.from, self.active().count(), self.options.memory_limit);
        let memory = limit.checked_sub(from.results.bytes()).ok_or(Error::MemoryLimit { limit })?;
        for (place, device) in Vec::from_iter(self.active().enumerate()) {
            let mut options = RunOptions {
                memory_limit: memory / count as u64,
                device_number: device as u32,
                earlier_tasks: from.tasks,
                printed: self.printed.clone(),
                trace: self.trace.clone(),
                ..self
                    .watch
                    .as_ref()
                    .map_or_else(|| self.options.clone(), |watch| watch.remaining())
                    .for_one_part()
            };
            if D::IS_CONCURRENT {
                // The loop keeps the limits, and the device only says how far it is.
                let live =
                    interval.pool.members[device].live_tasks.insert(Arc::new(AtomicU64::new(0))).clone();
                options = RunOptions { timeout: None, cancel: None, earlier_tasks: 0, ..options }
                    .progress(move |tasks| live.store(tasks, Relaxed));
            }
            let (shares, rank) = (interval.shares[place].clone(), self.rank().0);
            let (buffers, replica) = match &mut self.shared {
                Some(shared) => shared.home.equip(device, &shares, shared.terms.turn(rank, device)),
                None => (std::mem::take(&mut buffers), None),
            };
            let results = Results { buffers, ..from.results.blank() };
            let (signals, is_alone) = (interval.pool.signals.clone(), self.shared.is_none());
            self.driver.submit(
                device,
                Request::Start(Box::new(Setup { options, signals, results, is_alone, shares, replica })),
            );
        }
        for _ in 0..count {
            let (device, reply) = self.next_reply().await;
            interval.hear(device, reply);
        }
        Ok(())
    }

    /// Sees to all that is due between two events. Returns whether the interval must end.
    fn is_over(&mut self, interval: &mut Interval) -> bool {
        let pool = &mut interval.pool;
        self.hear_warnings(&pool.signals);
        pool.quiet = self
            .shared
            .as_ref()
            .filter(|_| D::IS_CONCURRENT)
            .map_or(Duration::ZERO, |shared| shared.home.quiet_time());
        pool.collect_offers();
        let has_drained = match &mut self.link {
            Some(link) => link.visit(pool),
            None if pool.is_idle() => {
                pool.next_bucket().inspect(|&bucket| pool.open_bucket(bucket)).is_none()
            }
            None => false,
        };
        if has_drained || pool.signals.is_ending() {
            return true;
        } else if pool.is_draining() || (pool.has_calls() && self.checked.elapsed() < TICK) {
            return false;
        }
        interval.interruption = guarded(|| self.check_limits(interval.from, pool), || None).flatten().err();
        let is_full = self
            .shared
            .as_ref()
            .is_some_and(|shared| shared.home.is_log_full() || pool.signals.lender.is_running_out());
        interval.interruption.is_some() || is_full || (pool.tasks_run() > 0 && self.is_snapshot_due())
    }

    fn check_limits(&mut self, from: &Snapshot, pool: &mut Pool) -> Result<()> {
        let last = std::mem::replace(&mut self.checked, Instant::now());
        let tasks = pool.tasks_run();
        if let Some(trace) = self.trace.as_ref().filter(|_| D::IS_CONCURRENT) {
            trace.reading(Track::Cpu(0), "tasks in the host store", pool.tasks());
        }
        // Set-up does not count, so the clock starts here.
        let watch = self.watch.get_or_insert_with(|| self.options.watch());
        // The tasks that an interval starts with are counted by the devices that take them.
        watch.check_memory(from.results.bytes() + if tasks > 0 { pool.bytes() } else { 0 })?;
        watch.check(from.tasks + self.link.as_mut().map_or(tasks, |link| link.progress(tasks)))?;
        let passed = self.checked - last.max(self.work_started);
        pool.is_throttled = self.throttle.advance(passed, pool.has_submission())?;
        Ok(())
    }

    /// Makes the calls that the pool asks for, and waits for the next event.
    async fn take_turn(&mut self, interval: &mut Interval<'_>) {
        let mut requests = Vec::from_iter(std::iter::from_fn(|| interval.pool.next_request()));
        // A device must find the signals true as it starts.
        interval.pool.update_signals();
        requests.drain(..).for_each(|(device, request)| self.driver.submit(device, request));
        let patience =
            self.link.as_ref().map_or(TICK, Link::patience).min(TICK).min(interval.pool.patience());
        if let Some((device, reply)) = self.reply_within(patience).await {
            interval.hear(device, reply);
        }
    }

    /// Brings every call to its end, and every task that a snapshot needs into the pool.
    async fn stop_devices(&mut self, interval: &mut Interval<'_>) {
        interval.pool.signals.set(signals::RETURN, true);
        loop {
            let is_abandoned = interval.interruption.is_some() && !self.saves_state();
            interval.pool.unload(!is_abandoned && !interval.pool.signals.has(signals::STOP));
            if !(interval.pool.has_calls() || interval.pool.is_draining()) {
                return interval.pool.collect_offers();
            }
            self.take_turn(interval).await;
        }
    }

    /// Gathers the devices' results, and returns how many tasks each has run.
    async fn finish_devices(&mut self, interval: &mut Interval<'_>) -> Result<Rank> {
        let mut reports = Vec::new();
        for device in Vec::from_iter(self.active().filter(|_| interval.has_results())) {
            self.driver.submit(device, Request::Finish);
            match self.next_reply().await {
                (_, Ok(Reply::Finished(report))) => reports.push((device, report)),
                (_, other) => interval.hear(device, other),
            }
        }
        let mut tasks = Rank { tasks_by_gpu: vec![0; self.gpus], ..Rank::default() };
        reports.retain(|_| interval.has_results());
        for (device, mut report) in reports {
            interval.part.tasks += report.tasks;
            if let Some(shared) = &mut self.shared {
                let shares = &interval.shares[interval.pool.members[device].place];
                shared.home.collect(device, shares, std::mem::take(&mut report.buffers));
            }
            interval.part.results.merge(std::mem::take(&mut report.results))?;
            self.devices[device].report.add(&report);
            match tasks.tasks_by_gpu.get_mut(device) {
                Some(count) => *count = report.tasks,
                None => tasks.tasks_by_thread = report.tasks_by_thread,
            }
        }
        Ok(tasks)
    }

    /// Replaces a `device` that has failed, and says how. Fails with its `error` if that is not the device's fault, or
    /// if nothing is left to go on with.
    async fn replace(&mut self, device: usize, mut error: Error) -> Result<String> {
        // Each device had only a part of the limit.
        let cause = match &mut error {
            Error::InTask(failure) => &mut failure.cause,
            other => other,
        };
        if let Error::MemoryLimit { limit } = cause {
            *limit = self.options.memory_limit;
        }
        match error {
            Error::Device(_) | Error::SelfCheck(_) if self.can_roll_back => {}
            _ => return Err(error),
        }
        self.devices[device].failures += 1;
        let is_reopened = self.devices[device].failures <= MOST_REOPENINGS && {
            self.driver.submit(device, Request::Reopen);
            self.next_reply().await.1.is_ok()
        };
        self.devices[device].role = if is_reopened { Role::Active } else { Role::Lost };
        let remedy = if is_reopened {
            "on a new device"
        } else if self.active().next().is_some() {
            "without it"
        } else {
            let Some(cpu) = self.devices.iter_mut().find(|cpu| cpu.role == Role::Standby) else {
                return Err(error);
            };
            cpu.role = Role::Active;
            "on the CPU"
        };
        Ok(format!("{}: {error}; going on from the last snapshot {remedy}", self.devices[device].name))
    }
}

impl Interval<'_> {
    /// Whether the devices are fit to be finished. They are after a task has failed, whose error has the records so far.
    fn has_results(&self) -> bool {
        self.failure.as_ref().is_none_or(|(_, error)| matches!(error, Error::InTask(_)))
    }

    fn hear(&mut self, device: usize, reply: Result<Reply>) {
        match reply {
            Ok(Reply::Started(info)) => self.pool.members[device].admit(info),
            Ok(Reply::Worked(progress)) => self.pool.worked(device, progress),
            Ok(Reply::GaveUp(tasks)) => self.pool.gave_up(device, tasks),
            Ok(Reply::Finished(_) | Reply::Reopened) => {}
            Err(error) => {
                self.pool.remove(device);
                self.pool.signals.stop();
                match error {
                    // The device has kept the timeout itself. Its tasks are lost, and its results are not.
                    Error::TimedOut(_) | Error::Cancelled
                        if self.pool.members[device].live_tasks.is_none() =>
                    {
                        self.interruption = Some(error);
                    }
                    _ => _ = self.failure.get_or_insert((device, error)),
                }
            }
        }
    }
}
