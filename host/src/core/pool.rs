//! The pool of tasks that a run's devices share, and the policy that says which device gets them.
//!
//! A task is always in the pool, among the offers in the signals, or with a device that is not idle. A device's offers
//! are made before its reply, and are collected before anything is decided. So when every device is idle, the pool has
//! every pending task.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use web_time::Instant;

use super::cluster::thief::LocalQueue;
use super::device::{DeviceInfo, Progress, Request};
use super::pending::Pending;
use super::sharing::queues::Queues;
use super::signals;
use super::signals::Signals;

/// A CPU thread gets through this many tasks in about the time that a GPU takes for one round.
const TASKS_IN_A_ROUND: u64 = 64;
/// A software adapter takes the CPU's own cores, and does less with them. So they take turns, and the CPU runs this
/// many tasks for each of the adapter's.
const SOFTWARE_RATIO: u64 = 18;
const SHORTEST_REST: Duration = Duration::from_micros(100);
const LONGEST_REST: Duration = Duration::from_millis(200);
/// A device that others wait for works for this long before it gives its work up, and this much longer for each task that it was given.
const SLICE: [Duration; 2] = [Duration::from_millis(1), Duration::from_micros(2)];
/// Work that ends sooner than this is not worth sending to another rank, or taking back from the pool.
const LEAST_WORK_BEFORE_A_STOCK: Duration = Duration::from_micros(500);
/// The CPU hands back all that it holds once it has set enough aside for other owners, so each thread is given only this many pinned tasks with results.
const PINNED_FOR_A_THREAD: usize = 2048;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Status {
    /// The device takes no part in this interval.
    #[default]
    Absent,
    /// The device holds no work.
    Idle,
    /// The device holds ready tasks, and has no call under way.
    Loaded,
    Working,
    /// The device is to give up what it holds.
    Unloading,
    GivingUp,
}

/// What the pool knows of one device.
#[derive(Default)]
pub(super) struct Member {
    status: Status,
    info: DeviceInfo,
    /// The tasks that it has run, as of its last reply and as its progress callback has said since.
    tasks: u64,
    pub live_tasks: Option<Arc<AtomicU64>>,
    /// The tasks that it held when its last work started, and when that was.
    held: u64,
    started: Option<Instant>,
    /// When it was told to give its work up, if it had a deadline.
    recalled: Option<Instant>,
    /// How long it last went without tasks because it had too few, and until when it does so now.
    rest: Duration,
    rests_until: Option<Instant>,
    /// If others wait for it, when it is to give its work up. Then how much longer it gets, since doing that is slow for it.
    deadline: Option<Instant>,
    grace: Duration,
    /// Its place among the devices that take part in the interval.
    pub place: usize,
}

impl Member {
    pub fn admit(&mut self, info: DeviceInfo) {
        (self.status, self.info) = (Status::Idle, info);
    }

    fn is_due(&self) -> bool {
        self.deadline.is_some_and(|deadline| deadline <= Instant::now())
    }

    pub fn tasks(&self) -> u64 {
        self.live_tasks.as_ref().map_or(0, |live| live.load(Relaxed)).max(self.tasks)
    }
}

/// The work that no device holds.
pub(super) enum Held<'a> {
    /// That of a run on one device.
    Alone(Pending),
    Shared(Box<Queues<'a>>),
}

pub(super) struct Pool<'a> {
    pub held: Held<'a>,
    pub members: Vec<Member>,
    pub signals: Arc<Signals>,
    /// Whether other ranks may steal from it.
    pub has_peers: bool,
    /// Whether a thief has found nothing since tasks last left the pool.
    pub is_asked: bool,
    /// Whether the governor holds the devices back.
    pub is_throttled: bool,
    /// Whether the devices take turns on the run loop's thread. Each call is then a slice, and no clock decides anything.
    pub takes_turns: bool,
    /// For how long no device is asked for tasks after one has been given or has offered some, and until when that is so now.
    pub quiet: Duration,
    pub quiet_until: Option<Instant>,
    pub migrated_tasks: u64,
}

impl Pool<'_> {
    /// The next call to make, if there is one. This is the policy, in order of preference.
    pub fn next_request(&mut self) -> Option<(usize, Request)> {
        if let Some(device) = self.find(Status::Unloading) {
            let member = &mut self.members[device];
            (member.status, member.recalled) = (Status::GivingUp, member.deadline.map(|_| Instant::now()));
            return Some((device, Request::GiveUp));
        } else if self.is_throttled || self.signals.is_ending() {
            return None;
        }
        let (device, tasks) = match self.find(Status::Loaded) {
            Some(device) => (device, None),
            None => self.next_share().map(|(device, tasks)| (device, Some(tasks)))?,
        };
        let member = &mut self.members[device];
        member.status = Status::Working;
        member.held = tasks.as_ref().map_or(member.held, Pending::tasks);
        member.started = (member.info.lanes > 0).then(Instant::now);
        if let (Held::Shared(queues), Some(tasks)) = (&self.held, &tasks) {
            let slice = SLICE[0] + SLICE[1] * (tasks.ready.len() + tasks.joins.len()) as u32 + member.grace;
            member.deadline = queues
                .is_awaited(member.place)
                .then(|| Instant::now() + slice * u32::from(!self.takes_turns));
        }
        if tasks.is_some() {
            self.is_asked = false;
            self.start_quiet(if self.has_peers {
                self.quiet.max(LEAST_WORK_BEFORE_A_STOCK)
            } else {
                self.quiet
            });
        }
        Some((device, Request::Work(tasks)))
    }

    /// An idle device, and tasks for it: those that are pinned to it, those that prefer it, or its part of the rest. The CPU is first for the
    /// rest, since it is quickest on a narrow tree.
    fn next_share(&mut self) -> Option<(usize, Pending)> {
        let (hungry, members) = (Vec::from_iter(self.hungry()), &self.members);
        let quickest = hungry.iter().copied().max_by_key(|&device| members[device].info.threads);
        let queues = match &mut self.held {
            Held::Shared(queues) => queues,
            Held::Alone(pending) => {
                let device = quickest.filter(|_| !pending.ready.is_empty())?;
                return Some((
                    device,
                    if members[device].info.orders_buckets {
                        std::mem::take(pending)
                    } else {
                        pending.take_part(1)
                    },
                ));
            }
        };
        let with_own = |queues: &Queues| {
            hungry.iter().copied().find(|&device| queues.has_own(members[device].place).contains(&true))
        };
        if quickest.is_some() && with_own(queues).is_none() {
            queues.cut_more();
        }
        let device = with_own(queues).or(quickest.filter(|_| queues.has_movable()))?;
        let Member { place, info, .. } = members[device];
        let most = if info.threads > 0 { PINNED_FOR_A_THREAD * info.threads as usize } else { usize::MAX };
        Some((device, queues.take(place, hungry.len(), most)))
    }

    /// Decides whether a `device` goes on with its tasks, now that it has made this `progress`.
    pub fn worked(&mut self, device: usize, Progress { tasks, pending }: Progress) {
        let fewest = self.fewest_tasks(device);
        let member = &mut self.members[device];
        let ran = tasks - std::mem::replace(&mut member.tasks, tasks);
        let is_thin = pending < fewest && (pending > 0 || ran < fewest * TASKS_IN_A_ROUND);
        // The longer the tree stays thin, the more rarely the device tries it again.
        let least = member.started.filter(|_| pending > 0).map_or(SHORTEST_REST, |since| 4 * since.elapsed());
        member.rest = if is_thin { (2 * member.rest).max(least).min(LONGEST_REST) } else { Duration::ZERO };
        member.rests_until = is_thin.then(|| Instant::now() + member.rest);
        member.held = pending;
        let is_due = member.is_due();
        // A slice that ends before any task has run was too short.
        member.grace = if is_due && ran == 0 { 2 * member.grace + SLICE[0] } else { Duration::ZERO };
        let goes_on = pending > 0 && !is_thin && !is_due && !self.has_had_its_turn(device);
        self.members[device].status = if goes_on { Status::Loaded } else { Status::Unloading };
    }

    pub fn gave_up(&mut self, device: usize, tasks: Pending) {
        self.count_migrants(&tasks);
        let member = &mut self.members[device];
        member.status = Status::Idle;
        member.grace += member.recalled.take().map_or(Duration::ZERO, |since| 8 * since.elapsed());
        // Its offers name slots that are about to be closed.
        self.collect_offers();
        match &mut self.held {
            Held::Alone(pending) => pending.append(tasks),
            Held::Shared(queues) => queues.gave_up(self.members[device].place, tasks),
        }
    }

    /// Takes a `device` that has failed out of the interval.
    pub fn remove(&mut self, device: usize) {
        self.members[device].status = Status::Absent;
    }

    pub fn collect_offers(&mut self) {
        for (device, tasks) in self.signals.take_offers() {
            self.count_migrants(&tasks);
            self.start_quiet(self.quiet);
            match &mut self.held {
                Held::Alone(pending) => pending.append(tasks),
                Held::Shared(queues) => {
                    queues.offered(device.map(|device| self.members[device].place), tasks)
                }
            }
        }
    }

    fn start_quiet(&mut self, time: Duration) {
        self.quiet_until = (!time.is_zero()).then(|| Instant::now() + time);
    }

    /// How long it is until the signals must change, though nothing has happened.
    pub fn patience(&self) -> Duration {
        let deadlines = self
            .members
            .iter()
            .filter(|member| member.status == Status::Working)
            .filter_map(|member| member.deadline);
        deadlines
            .chain(self.quiet_until)
            .filter_map(|end| end.checked_duration_since(Instant::now()))
            .min()
            .unwrap_or(Duration::MAX)
    }

    fn count_migrants(&mut self, tasks: &Pending) {
        self.migrated_tasks += if self.signals.is_ending() { 0 } else { tasks.tasks() };
    }

    /// About how many tasks it holds.
    pub fn tasks(&self) -> u64 {
        match &self.held {
            Held::Alone(pending) => pending.tasks(),
            Held::Shared(queues) => queues.tasks(),
        }
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> u64 {
        match &self.held {
            Held::Alone(pending) => pending.bytes(),
            Held::Shared(queues) => queues.bytes(),
        }
    }

    pub fn into_pending(self) -> Pending {
        match self.held {
            Held::Alone(pending) => pending,
            Held::Shared(queues) => queues.into_pending(),
        }
    }

    fn has_movable(&self) -> bool {
        match &self.held {
            Held::Alone(pending) => !pending.ready.is_empty(),
            Held::Shared(queues) => queues.has_movable(),
        }
    }

    /// Whether some tasks can run only with their owners. A device then never rests, and takes no turns.
    fn has_pinned_tasks(&self) -> bool {
        matches!(&self.held, Held::Shared(queues) if queues.program().has_pinned_tasks())
    }

    /// Whether to keep tasks ready for other ranks. A fork that is lent and taken back has parted from its join for nothing, so a program that
    /// joins waits until it is asked.
    fn wants_a_stock(&self) -> bool {
        self.has_peers
            && (self.is_asked || matches!(&self.held, Held::Shared(queues) if !queues.program().has_frames()))
    }

    /// Tells the working devices what the others need.
    pub fn update_signals(&self) {
        let has_tasks = self.has_movable() || self.quiet_until.is_some_and(|end| Instant::now() < end);
        let is_due =
            |member: &Member| member.status == Status::Working && member.info.threads > 0 && member.is_due();
        self.signals.set(signals::YIELD, self.members.iter().any(is_due));
        let takes_cores = |(device, member): (usize, &Member)| {
            member.status == Status::Working
                && member.info.uses_cpu_cores
                && member.held >= self.fewest_tasks(device)
        };
        self.signals.pool_has_tasks.store(has_tasks, Relaxed);
        self.signals
            .set(signals::SHARE, !has_tasks && (self.wants_a_stock() || self.hungry().next().is_some()));
        self.signals
            .set(signals::PAUSE, self.is_throttled || self.members.iter().enumerate().any(takes_cores));
    }

    /// Makes each device that has no call under way give up its tasks, or keep them if they are not `wanted`.
    pub fn unload(&mut self, wanted: bool) {
        let holders = self
            .members
            .iter_mut()
            .filter(|member| matches!(member.status, Status::Loaded | Status::Unloading));
        holders.for_each(|member| member.status = if wanted { Status::Unloading } else { Status::Idle });
    }

    /// Whether a device is to give up its tasks, and has yet to be asked.
    pub fn is_draining(&self) -> bool {
        self.find(Status::Unloading).is_some()
    }

    pub fn has_calls(&self) -> bool {
        self.find(Status::Working).or(self.find(Status::GivingUp)).is_some()
    }

    /// Whether a device that does not heed `PAUSE` is at work.
    pub fn has_submission(&self) -> bool {
        self.members.iter().any(|member| member.status == Status::Working && member.info.threads == 0)
    }

    pub fn tasks_run(&self) -> u64 {
        self.members.iter().map(Member::tasks).sum()
    }

    fn find(&self, status: Status) -> Option<usize> {
        self.members.iter().position(|member| member.status == status)
    }

    fn cpu(&self) -> Option<&Member> {
        self.members.iter().find(|member| member.info.threads > 0)
    }

    /// The devices that have no tasks, and want some.
    fn hungry(&self) -> impl Iterator<Item = usize> {
        (0..self.members.len()).filter(|&device| {
            let Member { status, rests_until, .. } = self.members[device];
            status == Status::Idle
                && rests_until.is_none_or(|end| end <= Instant::now())
                && !self.has_had_its_turn(device)
        })
    }

    /// With fewer tasks than this, the CPU is quicker than `device`.
    fn fewest_tasks(&self, device: usize) -> u64 {
        self.cpu()
            .filter(|_| !self.has_pinned_tasks())
            .map_or(0, |cpu| u64::from(cpu.info.threads) * TASKS_IN_A_ROUND)
            .min(self.members[device].info.lanes)
    }

    /// Whether `device` is a software adapter that has had its share of the tasks.
    fn has_had_its_turn(&self, device: usize) -> bool {
        let member = &self.members[device];
        member.info.uses_cpu_cores
            && !self.has_pinned_tasks()
            && self.cpu().is_some_and(|cpu| cpu.tasks() < SOFTWARE_RATIO * member.tasks)
    }

    fn is_any_busy(&self) -> bool {
        self.members.iter().any(|member| !matches!(member.status, Status::Absent | Status::Idle))
    }
}

impl LocalQueue for Pool<'_> {
    type Tasks = Pending;

    fn is_hungry(&self) -> bool {
        let has_own = |device: usize| matches!(&self.held, Held::Shared(queues) if queues.has_own(self.members[device].place)[0]);
        !self.has_movable() && self.hungry().any(|device| !has_own(device))
    }

    fn is_idle(&self) -> bool {
        !self.is_any_busy()
            && match &self.held {
                Held::Alone(pending) => pending.ready.is_empty(),
                Held::Shared(queues) => queues.is_idle(),
            }
    }

    /// This rank's devices come first, so stolen tasks are never passed on before some of them have run.
    fn spare(&mut self, thief: u32, thieves: usize) -> Option<Pending> {
        let can_spare = self.has_movable() && self.is_any_busy() && self.hungry().next().is_none();
        self.is_asked = !can_spare;
        let Held::Shared(queues) = &mut self.held else { return None };
        can_spare.then(|| queues.spare(thief, thieves))
    }

    fn put(&mut self, tasks: Pending, is_stolen: bool) {
        match &mut self.held {
            Held::Alone(pending) => pending.append(tasks),
            Held::Shared(queues) => queues.received(tasks, is_stolen),
        }
    }

    fn next_post(&mut self) -> Option<(u32, Pending)> {
        if let Held::Shared(queues) = &mut self.held { queues.next_post() } else { None }
    }

    fn next_bucket(&self) -> Option<u32> {
        match &self.held {
            Held::Alone(pending) => pending.next_bucket(),
            Held::Shared(queues) => queues.next_bucket(),
        }
    }

    fn open_bucket(&mut self, bucket: u32) {
        match &mut self.held {
            Held::Alone(pending) => pending.open_bucket(bucket),
            Held::Shared(queues) => queues.open_bucket(bucket),
        }
    }
}
