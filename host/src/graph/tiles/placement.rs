//! Earliest finish first. Times are in seconds from now.
//!
//! The jobs that could go to either place are tried in order of priority on a forecast of both. Only those that would
//! start soon are placed, so that every choice is made as late, and with as many measurements, as it can be.
//!
//! A job that prefers an *owner* waits for room there. The other place is the *thief*, and steals it only if that pays.

use super::Place;
use super::estimates::History;

/// A kind is measured this often at each place before it is trusted, so that one outlier cannot shut a place out.
const TRIALS: usize = 2;
/// A place that keeps losing is tried again, for at most one part in this many of the time.
pub(super) const RETRY: f64 = 50.0;
/// The GPU is given this much work ahead, which hides the trips to it.
const GPU_LEAD: f64 = 2e-3;
/// Or the time of this many trips, if that is more.
const LEAD_TRIPS: f64 = 20.0;
/// A steal pays if it has the job's results back at the owner this many times as soon. Estimates are noisy, and a steal
/// for a small gain moves a tile twice.
const STEAL_GAIN: f64 = 2.0;

/// What a job would cost, by place.
pub(super) struct Offer<'a> {
    pub histories: &'a [History; 2],
    pub transfers: [f64; 2],
    /// Whether all that it waits for has finished. If not, the rest is in the GPU's stream.
    pub is_clear: bool,
    pub claim: Option<Claim>,
}

/// The hold that an owner has on a job that prefers it.
#[derive(Clone, Copy)]
pub(super) struct Claim {
    pub owner: Place,
    /// The time to send what the job writes back to the owner, if it is stolen.
    pub return_trip: f64,
    /// The time of moving data that the thief has already paid for by being idle.
    pub credit: f64,
    /// Whether earlier steals have left the job's data at the thief.
    pub has_strayed: bool,
}

impl Offer<'_> {
    /// The job's typical time at `place`, or 0 if that has not been measured.
    fn seconds_at(&self, place: Place) -> f64 {
        self.histories[place as usize].samples.typical().unwrap_or(0.0)
    }
}

/// When each place would be free.
pub(super) struct Forecast {
    /// By thread.
    pub cpu: Vec<f64>,
    pub gpu: f64,
    /// The jobs that each has been given, and has not ended.
    pub given: [usize; 2],
    /// The work that waits for each as its owner, and that it has not been given yet.
    pub owned: [f64; 2],
    pub latency: f64,
    /// Whether time on the GPU is time taken from every thread.
    pub shares_cores: bool,
    /// If so, a trial there is not free, and this says whether the last has been paid for.
    pub can_try_gpu: bool,
}

impl Forecast {
    /// Puts a job on the thread that is free first.
    pub fn add_on_cpu(&mut self, seconds: f64) {
        *self.cpu.iter_mut().min_by(|a, b| a.total_cmp(b)).expect("there is a thread") += seconds;
    }

    pub fn has_room(&self, place: Place) -> bool {
        match place {
            Place::Cpu => self.shares_cores || self.given[0] <= self.cpu.len(),
            Place::Gpu => self.given[1] < 2 || self.gpu < GPU_LEAD.max(LEAD_TRIPS * self.latency),
        }
    }

    /// Enters a job where it would finish first. Returns that place, if the job should go there now.
    pub fn enter(&mut self, offer: &Offer) -> Option<Place> {
        let place = match offer.claim {
            Some(Claim { owner, .. }) => self.owner_unless_outpaced(offer, owner),
            None => self.trial(offer).or_else(|| self.earliest(offer)),
        }?;
        let History { samples, under_way, .. } = &offer.histories[place as usize];
        let seconds = samples.typical();
        // A job in the GPU's stream cannot be stolen, so few go there until their length is known.
        let is_due =
            self.has_room(place) && (place == Place::Cpu || seconds.is_some() || *under_way < TRIALS);
        match place {
            Place::Cpu if !offer.is_clear => return None,
            Place::Cpu => self.add_on_cpu(seconds.unwrap_or(0.0)),
            Place::Gpu => self.gpu += offer.transfers[1] + seconds.unwrap_or(GPU_LEAD),
        }
        if let Some(Claim { owner, .. }) = offer.claim {
            self.owned[owner as usize] = (self.owned[owner as usize] - offer.seconds_at(owner)).max(0.0);
        }
        self.given[place as usize] += usize::from(is_due);
        is_due.then_some(place)
    }

    /// Whether `thief` is about to have nothing to do.
    pub fn is_running_dry(&self, thief: Place) -> bool {
        match thief {
            Place::Cpu => self.shares_cores || self.given[0] < self.cpu.len(),
            Place::Gpu => self.has_room(Place::Gpu),
        }
    }

    /// Whether `thief` should take a job from its owner's queue. Whichever job it takes, the owner is spared the last.
    pub fn should_steal(&self, offer: &Offer, thief: Place) -> bool {
        let owner = thief.other();
        let ahead = (self.owned[owner as usize] - offer.seconds_at(owner)).max(0.0);
        let is_trial = !self.has_room(owner) && self.needs_trial(offer, thief);
        (thief == Place::Gpu || offer.is_clear) && (is_trial || self.stealing_pays(offer, thief, ahead))
    }

    /// An owner leaves alone a job that would be worth stealing even if it started now. A thief that has work will choose
    /// what to steal when that ends. One that has none is given this job, since nothing else would wake the schedule.
    fn owner_unless_outpaced(&self, offer: &Offer, owner: Place) -> Option<Place> {
        let thief = owner.other();
        if self.needs_trial(offer, owner) || !self.stealing_pays(offer, thief, 0.0) {
            return Some(owner);
        }
        (self.given[thief as usize] == 0).then_some(thief)
    }

    /// The job would wait for `ahead` at its owner, and at `thief` for all that prefers the thief.
    fn stealing_pays(&self, offer: &Offer, thief: Place, ahead: f64) -> bool {
        let [Some(on_cpu), Some(on_gpu)] =
            offer.histories.each_ref().map(|history| history.samples.typical())
        else {
            return false;
        };
        let (owner, mut waits) = (thief.other() as usize, self.owned);
        waits[owner] = ahead;
        let finishes = self.finishes(offer, [on_cpu, on_gpu], waits);
        let Some(Claim { return_trip, credit, has_strayed: false, .. }) = offer.claim else {
            // The move has been paid for, so the job goes home only if it would finish there first.
            return finishes[thief as usize] < finishes[owner];
        };
        let settled = Offer { transfers: [0.0; 2], is_clear: true, ..*offer };
        let working = self.finishes(&settled, [on_cpu, on_gpu], waits)[thief as usize];
        let moving = finishes[thief as usize] - working + return_trip;
        // The CPU gains nothing on a stream that the job has to wait for in any case.
        let unavoidable =
            if thief == Place::Cpu && !offer.is_clear && !self.shares_cores { self.gpu } else { 0.0 };
        STEAL_GAIN * (working + (moving - credit).max(0.0)) < finishes[owner] - unavoidable
    }

    fn trial(&self, offer: &Offer) -> Option<Place> {
        [Place::Cpu, Place::Gpu].into_iter().find(|&place| self.needs_trial(offer, place))
    }

    /// Whether `place` is idle, and its time for this kind is not known well enough.
    fn needs_trial(&self, offer: &Offer, place: Place) -> bool {
        let History { samples, under_way, passed_over } = &offer.histories[place as usize];
        let room = if place == Place::Cpu { self.cpu.len() } else { self.can_try_gpu.into() };
        let is_stale =
            samples.typical().is_some_and(|seconds| *passed_over > RETRY * self.cost(place, seconds));
        self.given[place as usize] < room && (samples.count() + under_way < TRIALS || is_stale)
    }

    fn cost(&self, place: Place, seconds: f64) -> f64 {
        if place == Place::Gpu && self.shares_cores { seconds * self.cpu.len() as f64 } else { seconds }
    }

    fn earliest(&self, offer: &Offer) -> Option<Place> {
        let finishes = match offer.histories.each_ref().map(|history| history.samples.typical()) {
            [Some(on_cpu), Some(on_gpu)] => self.finishes(offer, [on_cpu, on_gpu], [0.0; 2]),
            [None, Some(_)] if !self.shares_cores => return Some(Place::Gpu),
            // Nothing is queued behind a job whose length is not known.
            _ => return (self.shares_cores || self.given[0] < self.cpu.len()).then_some(Place::Cpu),
        };
        Some(if finishes[0] <= finishes[1] { Place::Cpu } else { Place::Gpu })
    }

    /// By place: when a job of these `seconds` would finish, if it came after work of `waits` that has yet to be entered.
    fn finishes(&self, offer: &Offer, seconds: [f64; 2], waits: [f64; 2]) -> [f64; 2] {
        let Offer { transfers, is_clear, .. } = offer;
        let [on_cpu, on_gpu] = [seconds[0] + transfers[0], seconds[1] + transfers[1]];
        if self.shares_cores {
            return [on_cpu, self.cost(Place::Gpu, on_gpu)];
        }
        // Its data comes through the stream, behind what is there.
        let arrival = if *is_clear && transfers[0] == 0.0 { 0.0 } else { self.gpu + self.latency };
        let thread =
            self.cpu.iter().copied().fold(f64::INFINITY, f64::min) + waits[0] / self.cpu.len() as f64;
        [thread.max(arrival) + on_cpu, (self.gpu + waits[1]).max(self.latency) + on_gpu]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The time that two threads and a GPU take over 600 like jobs, and the GPU's share of them. `seconds` is the length
    /// of the nth job at a place.
    fn simulate(seconds: impl Fn(Place, usize) -> f64) -> (f64, usize) {
        let mut histories = <[History; 2]>::default();
        // The ends of the jobs that have been placed, and when each thread and the GPU is really free.
        let (mut ends, mut free) = (Vec::<(f64, Place, f64)>::new(), [0.0_f64; 3]);
        let (mut now, mut left, mut started) = (0.0, 600, [0; 2]);
        while left > 0 || !ends.is_empty() {
            let given = histories.each_ref().map(|history| history.under_way);
            let [first, second, gpu] = free.map(|free| (free - now).max(0.0));
            let mut forecast = Forecast {
                cpu: vec![first, second],
                gpu,
                given,
                owned: [0.0; 2],
                latency: 0.0,
                shares_cores: false,
                can_try_gpu: true,
            };
            for _ in 0..left.min(64) {
                let offer = Offer { histories: &histories, transfers: [0.0; 2], is_clear: true, claim: None };
                let Some(place) = forecast.enter(&offer) else { continue };
                let unit = if place == Place::Gpu { 2 } else { usize::from(free[1] < free[0]) };
                let took = seconds(place, started[place as usize]);
                free[unit] = free[unit].max(now) + took;
                ends.push((free[unit], place, took));
                histories[place as usize].under_way += 1;
                (left, started[place as usize]) = (left - 1, started[place as usize] + 1);
            }
            ends.sort_by(|a, b| b.0.total_cmp(&a.0));
            let (end, place, took) = ends.pop().expect("some job was placed");
            histories[place as usize].under_way -= 1;
            histories[place as usize].samples.add(took);
            now = end;
        }
        (now, started[1])
    }

    #[test]
    fn like_jobs_finish_within_a_tenth_of_the_best_schedule() {
        for on_gpu in [0.05, 0.5, 1.0, 3.0, 40.0] {
            let (took, _) = simulate(|place, _| if place == Place::Gpu { on_gpu } else { 1.0 });
            let best = 600.0 / (2.0 + 1.0 / on_gpu);
            assert!(took >= best && took < 1.1 * best, "{took} against {best}");
        }
    }

    #[test]
    fn one_outlier_costs_only_its_own_time() {
        for outlier in [0, 1, 20] {
            let on_gpu = |nth| if nth == outlier { 25.0 } else { 0.05 };
            let (took, share) = simulate(|place, nth| if place == Place::Gpu { on_gpu(nth) } else { 1.0 });
            let best = (599.0 + 500.0) / 22.0;
            assert!(took < 1.1 * best && share > 480, "{took} against {best}, with {share} on the GPU");
        }
    }

    /// Two threads and a GPU that have nothing to do, and `owned` seconds of jobs that prefer each.
    fn idle(owned: [f64; 2]) -> Forecast {
        let (cpu, given) = (vec![0.0; 2], [0; 2]);
        Forecast { cpu, gpu: 0.0, given, owned, latency: 0.0, shares_cores: false, can_try_gpu: true }
    }

    fn measured(seconds: [f64; 2]) -> [History; 2] {
        seconds.map(|seconds| {
            let mut history = History::default();
            (0..TRIALS).for_each(|_| history.samples.add(seconds));
            history
        })
    }

    /// A job whose data is at its `owner`, and takes `trip` to move each way.
    fn hinted(histories: &[History; 2], owner: Place, trip: f64) -> Offer<'_> {
        let mut transfers = [trip; 2];
        transfers[owner as usize] = 0.0;
        let claim = Claim { owner, return_trip: trip, credit: 0.0, has_strayed: false };
        Offer { histories, transfers, is_clear: true, claim: Some(claim) }
    }

    #[test]
    fn an_owner_keeps_a_job_unless_the_thief_would_be_more_than_twice_as_quick() {
        let enter = |on_gpu, mut forecast: Forecast| {
            forecast.enter(&hinted(&measured([1.0, on_gpu]), Place::Cpu, 0.1))
        };
        assert_eq!(enter(0.4, idle([1.0, 0.0])), Some(Place::Cpu));
        assert_eq!(enter(0.2, idle([1.0, 0.0])), Some(Place::Gpu));
        assert_eq!(enter(0.2, idle([1.0, 0.4])), Some(Place::Cpu));
        assert_eq!(enter(0.2, Forecast { gpu: 0.01, given: [0, 1], ..idle([1.0, 0.0]) }), None);
    }

    #[test]
    fn a_gpu_with_slow_trips_is_given_few_of_its_jobs_until_one_has_been_timed() {
        let enter = |mut histories: [History; 2]| {
            histories[Place::Gpu as usize].under_way = TRIALS;
            Forecast { latency: 1.0, given: [0, TRIALS], ..idle([0.0; 2]) }.enter(&hinted(
                &histories,
                Place::Gpu,
                0.0,
            ))
        };
        assert_eq!([enter(Default::default()), enter(measured([9.0, 1.0]))], [None, Some(Place::Gpu)]);
    }

    #[test]
    fn a_steal_needs_a_queue_that_outlasts_the_job_and_both_of_its_trips() {
        let histories = measured([1.0; 2]);
        for (thief, short, long) in
            [(Place::Cpu, [0.0, 3.0], [0.0, 5.0]), (Place::Gpu, [6.0, 0.0], [8.0, 0.0])]
        {
            let steals =
                |owned, trip| idle(owned).should_steal(&hinted(&histories, thief.other(), trip), thief);
            assert_eq!([steals(short, 0.0), steals(short, 0.5), steals(long, 0.5)], [true, false, true]);
        }
    }

    #[test]
    fn idleness_pays_for_a_move_but_not_for_a_slow_thief() {
        let steals = |on_gpu, credit| {
            let histories = measured([1.0, on_gpu]);
            let mut offer = hinted(&histories, Place::Cpu, 10.0);
            offer.claim.as_mut().unwrap().credit = credit;
            idle([8.0, 0.0]).should_steal(&offer, Place::Gpu)
        };
        assert_eq!([steals(1.0, 10.0), steals(1.0, 20.0), steals(3.0, 1e3)], [false, true, false]);
    }

    #[test]
    fn stolen_data_goes_home_only_when_its_job_would_finish_there_first() {
        let histories = measured([1.0; 2]);
        let enter = |has_strayed, gpu| {
            let mut offer = Offer { transfers: [0.5, 0.0], ..hinted(&histories, Place::Cpu, 0.5) };
            offer.claim.as_mut().unwrap().has_strayed = has_strayed;
            idle([1.0, gpu]).enter(&offer).unwrap()
        };
        assert_eq!(
            [enter(true, 0.0), enter(true, 1.0), enter(false, 0.0)],
            [Place::Gpu, Place::Cpu, Place::Cpu]
        );
    }

    #[test]
    fn a_chain_in_the_gpus_stream_is_held_for_the_cpu_only_if_that_is_quicker_at_each_link() {
        let enter = |on_cpu| {
            let histories = measured([on_cpu, 1.0]);
            let mut offer = Offer { is_clear: false, ..hinted(&histories, Place::Gpu, 0.1) };
            offer.claim.as_mut().unwrap().credit = 1e3;
            Forecast { gpu: 10.0, given: [0, 1], ..idle([0.0, 1.0]) }.enter(&offer)
        };
        assert_eq!([enter(1.0), enter(0.4)], [Some(Place::Gpu), None]);
    }

    #[test]
    fn the_cpu_steals_nothing_that_waits_for_the_gpus_stream() {
        let histories = measured([1.0; 2]);
        let offer = Offer { is_clear: false, ..hinted(&histories, Place::Gpu, 0.0) };
        assert!(!idle([0.0, 50.0]).should_steal(&offer, Place::Cpu));
    }
}
