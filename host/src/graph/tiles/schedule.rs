//! The state of a run's tile codelets, and what follows from each change to it. It runs nothing itself.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Bound;

use web_time::Instant;

use super::Place;
use super::estimates::Estimates;
use super::jobs::{JobId, JobOrder, TileJobs};
use super::memory::{Ticket, TileMemory};
use super::owner_queue::OwnerQueue;
use super::placement::{Claim, Forecast, Offer, RETRY};
use super::sequence::Walk;
use super::thefts::Thefts;
use crate::graph::firing::Paused;
use crate::graph::net::Net;
use crate::{Error, Result};

/// How far down the jobs that could go to either place a forecast looks.
const FORECAST_JOBS: usize = 64;
/// The stream takes no more jobs past either of these, which bounds how late a stop or an urgent job is served.
pub(super) const STREAM_JOBS: usize = 256;
const STREAM_SECONDS: f64 = 0.05;

/// What the executor is to do.
pub(super) enum CpuWork {
    Run {
        job: JobId,
        codelet: usize,
    },
    /// Ends a firing.
    Resume {
        codelet: usize,
        firing: Paused,
    },
}

pub(super) struct Schedule {
    pub memory: TileMemory,
    pub estimates: Estimates,
    pub jobs: TileJobs,
    pub walk: Walk,
    /// By codelet: its kind in the estimates, and the firing that waits for its jobs.
    pub kinds: Vec<usize>,
    pub paused: Vec<Option<Paused>>,
    /// The jobs that could start: those that are pinned to the GPU, those that may go anywhere, and by place those that
    /// prefer it.
    for_gpu: BTreeSet<JobOrder>,
    for_either: BTreeSet<JobOrder>,
    for_owner: [OwnerQueue; 2],
    /// By owner.
    thefts: [Thefts; 2],
    /// By place: the jobs that it has been given, and the time that they are expected to take.
    pub given: [usize; 2],
    backlog: [f64; 2],
    running_on_cpu: Vec<JobId>,
    /// When the GPU started on its backlog.
    gpu_since: Instant,
    /// The jobs of the CPU that wait for a transfer, and whether they have run.
    in_transit: BTreeSet<(Ticket, JobId, bool)>,
    threads: usize,
    shares_cores: bool,
    /// With their priorities.
    pub cpu_work: Vec<(i32, CpuWork)>,
}

impl Schedule {
    pub fn new(
        net: &Net,
        memory: TileMemory,
        mut estimates: Estimates,
        threads: usize,
        shares_cores: bool,
    ) -> Self {
        let plan = &net.tiles;
        estimates.histories.iter_mut().flatten().for_each(|history| history.under_way = 0);
        let kinds = plan.codelets.iter().map(|declared| {
            estimates
                .kind(declared.name.clone(), declared.uses.iter().map(|declared| declared.bytes.len()).sum())
        });
        Self {
            kinds: kinds.collect(),
            memory,
            estimates,
            jobs: TileJobs::new(plan),
            walk: Walk::new(&plan.sequence),
            paused: plan.codelets.iter().map(|_| None).collect(),
            for_gpu: BTreeSet::new(),
            for_either: BTreeSet::new(),
            for_owner: Default::default(),
            thefts: Default::default(),
            given: [0; 2],
            backlog: [0.0; 2],
            running_on_cpu: Vec::new(),
            gpu_since: Instant::now(),
            in_transit: BTreeSet::new(),
            threads,
            shares_cores,
            cpu_work: Vec::new(),
        }
    }

    /// Does all that can now be done.
    pub fn advance(&mut self, net: &Net) -> Result<()> {
        let plan = &net.tiles;
        while let Some(codelet) = self.walk.next(&plan.sequence, self.jobs.early_firings > 0) {
            self.jobs.issue(plan, codelet, net.resources.priority(plan.codelets[codelet].node));
        }
        while let Some(&(ticket, job, has_run)) = self.in_transit.first()
            && ticket <= self.memory.landed
        {
            self.in_transit.pop_first();
            self.after_transfers(0, job, has_run);
        }
        while self.sort_released(net)? | self.feed_gpu(net)? | self.place_the_rest(net)? || self.steal(net)? {
        }
        self.note_idle_thieves();
        for (id, number, bytes) in std::mem::take(&mut self.jobs.ready_feeds) {
            if let Some(job) = self.jobs.unfinished.get(&id).filter(|job| job.place.is_none()) {
                let declared = &plan.codelets[job.codelet];
                self.memory.prefetch(
                    &declared.uses[number],
                    &bytes,
                    declared.pin.expect("only a pinned job is fed"),
                );
            }
        }
        Ok(())
    }

    /// This and the next three return whether they did anything.
    fn sort_released(&mut self, net: &Net) -> Result<bool> {
        let released = std::mem::take(&mut self.jobs.released);
        for &id in &released {
            let job = self.jobs.get(id);
            let (declared, rank) = (&net.tiles.codelets[job.codelet], (Reverse(job.priority), id));
            match declared.pin {
                _ if job.place.is_some() => {}
                Some(Place::Cpu) if job.unmet == 0 => self.place(net, id, Place::Cpu)?,
                Some(Place::Cpu) => {}
                Some(Place::Gpu) => _ = self.for_gpu.insert(rank),
                None => match declared.owner() {
                    Some(owner) => self.for_owner[owner as usize]
                        .insert(rank, self.memory.bytes_to_move(&declared.uses, owner.other())),
                    None => _ = self.for_either.insert(rank),
                },
            }
        }
        Ok(!released.is_empty())
    }

    fn feed_gpu(&mut self, net: &Net) -> Result<bool> {
        let has_room = self.given[1] < 2 || (self.given[1] < STREAM_JOBS && self.backlog[1] < STREAM_SECONDS);
        let Some((_, job)) = has_room.then(|| self.for_gpu.pop_first()).flatten() else { return Ok(false) };
        self.place(net, job, Place::Gpu).map(|()| true)
    }

    fn place_the_rest(&mut self, net: &Net) -> Result<bool> {
        if self.for_either.is_empty() && self.waiting_for_owners() == 0 {
            return Ok(false);
        }
        let (mut forecast, mut after, mut has_placed) = (self.forecast(), Bound::Unbounded, false);
        for _ in 0..FORECAST_JOBS {
            let has_room = self.given[1] < STREAM_JOBS
                && [Place::Cpu, Place::Gpu].iter().any(|&place| forecast.has_room(place));
            let Some(rank @ (_, id)) = self.next_to_offer(&forecast, after).filter(|_| has_room) else {
                break;
            };
            if let Some(place) = forecast.enter(&self.offer(net, id)) {
                self.dequeue(net, rank, place);
                self.place(net, id, place)?;
                has_placed = true;
            }
            after = Bound::Excluded(rank);
        }
        Ok(has_placed)
    }

    /// Moves one job from its owner's queue to a place that has found nothing else to do.
    fn steal(&mut self, net: &Net) -> Result<bool> {
        if self.waiting_for_owners() == 0 || self.given[1] >= STREAM_JOBS {
            return Ok(false);
        }
        let forecast = self.forecast();
        for thief in [Place::Cpu, Place::Gpu].into_iter().filter(|&thief| forecast.is_running_dry(thief)) {
            let stolen = self.for_owner[thief.other() as usize]
                .in_thiefs_order()
                .take(FORECAST_JOBS)
                .find(|&(_, id)| forecast.should_steal(&self.offer(net, id), thief));
            if let Some(rank @ (_, id)) = stolen {
                self.dequeue(net, rank, thief);
                return self.place(net, id, thief).map(|()| true);
            }
        }
        Ok(false)
    }

    fn note_idle_thieves(&mut self) {
        let [on_cpu, on_gpu] = self.given;
        self.thefts[Place::Cpu as usize].set_idle(on_cpu > 0 && on_gpu == 0);
        self.thefts[Place::Gpu as usize].set_idle(on_gpu > 0 && on_cpu < self.threads);
    }

    /// The next job that is not pinned. The queue of an owner that has no room is passed over, so that it cannot hide the
    /// other's jobs.
    fn next_to_offer(&self, forecast: &Forecast, after: Bound<JobOrder>) -> Option<JobOrder> {
        let owners = [Place::Cpu, Place::Gpu].into_iter().filter(|&owner| forecast.has_room(owner));
        let hinted = owners.filter_map(|owner| self.for_owner[owner as usize].in_owners_order(after).next());
        hinted.chain(self.for_either.range((after, Bound::Unbounded)).next().copied()).min()
    }

    /// Takes a job that is not pinned from its queue, as it is about to go to `place`.
    fn dequeue(&mut self, net: &Net, rank @ (_, id): JobOrder, place: Place) {
        let declared = &net.tiles.codelets[self.jobs.unfinished[&id].codelet];
        let Some(Claim { owner, has_strayed, .. }) = declared.owner().and_then(|_| self.offer(net, id).claim)
        else {
            self.for_either.remove(&rank);
            return;
        };
        self.for_owner[owner as usize].remove(rank);
        let thefts = &mut self.thefts[owner as usize];
        thefts.record(&declared.uses, place != owner);
        if place != owner && !has_strayed {
            thefts.spend_credit();
        }
    }

    fn offer(&self, net: &Net, id: JobId) -> Offer<'_> {
        let job = &self.jobs.unfinished[&id];
        let declared = &net.tiles.codelets[job.codelet];
        let fetched = |place| self.memory.bytes_to_move(&declared.uses, place);
        let transfers = [Place::Cpu, Place::Gpu].map(|place| self.estimates.transfer(fetched(place)));
        let claim = declared.owner().map(|owner| {
            let (thefts, written) =
                (&self.thefts[owner as usize], declared.uses.iter().filter(|access| access.writes()));
            let is_nearer_thief = transfers[owner.other() as usize] < transfers[owner as usize];
            Claim {
                owner,
                return_trip: self.estimates.transfer(written.map(|access| access.bytes.len()).sum()),
                credit: thefts.credit(),
                has_strayed: is_nearer_thief && thefts.are_read_by(&declared.uses),
            }
        });
        let histories = &self.estimates.histories[self.kinds[job.codelet]];
        Offer { histories, transfers, is_clear: job.unmet == 0, claim }
    }

    /// The time that the jobs in an owner's queue would take there, as far down as a forecast looks.
    fn owned_seconds(&self, owner: Place) -> f64 {
        let jobs = self.for_owner[owner as usize].in_owners_order(Bound::Unbounded).take(FORECAST_JOBS);
        let kinds = jobs.map(|(_, id)| self.kinds[self.jobs.unfinished[&id].codelet]);
        kinds.filter_map(|kind| self.estimates.histories[kind][owner as usize].samples.typical()).sum()
    }

    fn forecast(&self) -> Forecast {
        // What is overdue is taken to need as long again.
        let left = |since: Instant, expected: f64| (expected - since.elapsed().as_secs_f64()).abs();
        let run = self.running_on_cpu.iter().map(|job| &self.jobs.unfinished[job]);
        let mut cpu: Vec<_> = run.clone().filter_map(|job| Some(left(job.started?, job.expected))).collect();
        let (queued, seconds) =
            (self.given[0] - cpu.len(), self.backlog[0] - run.map(|job| job.expected).sum::<f64>());
        cpu.resize(self.threads, 0.0);
        let gpu = if self.given[1] == 0 { 0.0 } else { left(self.gpu_since, self.backlog[1]) };
        // Those that wait for their data keep no thread busy, so a few of them do not count against the room.
        let fetching =
            self.in_transit.iter().filter(|&&(.., has_run)| !has_run).take(2 * self.threads).count();
        let (given, latency, shares_cores) =
            ([self.given[0] - fetching, self.given[1]], self.estimates.latency(), self.shares_cores);
        let can_try_gpu = !shares_cores || self.estimates.trial_debt <= 0.0;
        let owned = [Place::Cpu, Place::Gpu].map(|owner| self.owned_seconds(owner));
        let mut forecast = Forecast { cpu, gpu, given, owned, latency, shares_cores, can_try_gpu };
        let parts = queued.min(2 * self.threads);
        (0..parts).for_each(|_| forecast.add_on_cpu(seconds.max(0.0) / parts as f64));
        forecast
    }

    fn place(&mut self, net: &Net, id: JobId, place: Place) -> Result<()> {
        let job = self.jobs.get(id);
        let (declared, histories) =
            (&net.tiles.codelets[job.codelet], &mut self.estimates.histories[self.kinds[job.codelet]]);
        let history = &mut histories[place as usize];
        (job.place, job.expected) = (Some(place), history.samples.typical().unwrap_or(STREAM_SECONDS / 64.0));
        (history.under_way, history.passed_over) = (history.under_way + 1, 0.0);
        histories[1 - place as usize].passed_over += job.expected;
        if place == Place::Gpu && self.given[1] == 0 {
            self.gpu_since = Instant::now();
        }
        self.given[place as usize] += 1;
        self.backlog[place as usize] += job.expected;

        let blame = |error: Error| Error::Failed {
            codelet: Some(net.label(declared.node)),
            cause: std::sync::Arc::new(error),
        };
        match place {
            Place::Cpu => self
                .memory
                .acquire_on_host(&declared.uses)
                .map(|ticket| self.after_transfers(ticket, id, false)),
            Place::Gpu => self.memory.run_on_gpu(id, &declared.uses).map(|()| self.jobs.streamed(id)),
        }
        .map_err(blame)
    }

    fn after_transfers(&mut self, ticket: Ticket, id: JobId, has_run: bool) {
        if ticket > self.memory.landed {
            self.in_transit.insert((ticket, id, has_run));
        } else if has_run {
            self.finish(id);
        } else {
            let job = self.jobs.get(id);
            self.cpu_work.push((job.priority, CpuWork::Run { job: id, codelet: job.codelet }));
        }
    }

    pub fn start_on_cpu(&mut self, id: JobId) {
        self.jobs.get(id).started = Some(Instant::now());
        self.running_on_cpu.push(id);
    }

    /// A job has done its work, in this time if that is known.
    pub fn ran(&mut self, net: &Net, id: JobId, seconds: Option<f64>) {
        let job = self.jobs.get(id);
        let (place, codelet) = (job.place.expect("it was placed"), job.codelet);
        self.given[place as usize] -= 1;
        self.backlog[place as usize] -= job.expected;
        let history = self.estimates.history(self.kinds[codelet], place);
        history.under_way -= 1;
        seconds.into_iter().for_each(|seconds| history.samples.add(seconds));
        let declared = &net.tiles.codelets[codelet];
        let debt = match place {
            Place::Cpu => -1.0 / RETRY,
            Place::Gpu if declared.pin.or(declared.owner()) != Some(Place::Gpu) => self.threads as f64,
            Place::Gpu => 0.0,
        };
        self.estimates.trial_debt = (self.estimates.trial_debt + debt * seconds.unwrap_or(0.0)).max(0.0);
        if place == Place::Gpu {
            self.gpu_since = Instant::now();
            self.memory.traffic.gpu_codelets += 1;
            return self.finish(id);
        }
        self.running_on_cpu.retain(|&job| job != id);
        let ticket = self.memory.publish_from_host(&declared.uses);
        self.after_transfers(ticket, id, true);
    }

    fn finish(&mut self, id: JobId) {
        let codelet = self.jobs.finish(id);
        if self.jobs.backlog(codelet) == 0 {
            self.cpu_work.extend(
                self.paused[codelet].take().map(|firing| (i32::MAX, CpuWork::Resume { codelet, firing })),
            );
        }
    }

    /// The jobs that could start, and have no place yet.
    pub fn waiting(&self) -> usize {
        self.for_gpu.len() + self.for_either.len() + self.waiting_for_owners()
    }

    fn waiting_for_owners(&self) -> usize {
        self.for_owner.iter().map(OwnerQueue::len).sum()
    }
}
