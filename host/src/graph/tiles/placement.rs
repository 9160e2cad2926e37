//! Earliest finish first. Times are in seconds from now.
//!
//! The jobs that could go to either place are tried in order of priority on a forecast of both. Only those that would
//! start soon are placed, so that every choice is made as late, and with as many measurements, as it can be.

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

/// What a job would cost, by place.
pub(super) struct Offer<'a> {
    pub histories: &'a [History; 2],
    pub transfers: [f64; 2],
    /// Whether all that it waits for has finished. If not, the rest is in the GPU's stream.
    pub is_clear: bool,
}

/// When each place would be free.
pub(super) struct Forecast {
    /// By thread.
    pub cpu: Vec<f64>,
    pub gpu: f64,
    /// The jobs that each has been given, and has not ended.
    pub given: [usize; 2],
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
        let place = self.trial(offer).or_else(|| self.earliest(offer))?;
        let seconds = offer.histories[place as usize].samples.typical();
        let is_due = self.has_room(place);
        match place {
            Place::Cpu if !offer.is_clear => return None,
            Place::Cpu => self.add_on_cpu(seconds.unwrap_or(0.0)),
            Place::Gpu => self.gpu += offer.transfers[1] + seconds.unwrap_or(GPU_LEAD),
        }
        self.given[place as usize] += usize::from(is_due);
        is_due.then_some(place)
    }

    /// A place that is idle, and whose time for this kind is not known well enough.
    fn trial(&self, offer: &Offer) -> Option<Place> {
        [Place::Cpu, Place::Gpu].into_iter().find(|&place| {
            let History { samples, under_way, passed_over } = &offer.histories[place as usize];
            let room = if place == Place::Cpu { self.cpu.len() } else { self.can_try_gpu.into() };
            let is_stale =
                samples.typical().is_some_and(|seconds| *passed_over > RETRY * self.cost(place, seconds));
            self.given[place as usize] < room && (samples.count() + under_way < TRIALS || is_stale)
        })
    }

    fn cost(&self, place: Place, seconds: f64) -> f64 {
        if place == Place::Gpu && self.shares_cores { seconds * self.cpu.len() as f64 } else { seconds }
    }

    fn earliest(&self, Offer { histories, transfers, is_clear }: &Offer) -> Option<Place> {
        let [on_cpu, on_gpu] = match histories.each_ref().map(|history| history.samples.typical()) {
            [Some(on_cpu), Some(on_gpu)] => [on_cpu + transfers[0], on_gpu + transfers[1]],
            [None, Some(_)] if !self.shares_cores => return Some(Place::Gpu),
            // Nothing is queued behind a job whose length is not known.
            _ => return (self.shares_cores || self.given[0] < self.cpu.len()).then_some(Place::Cpu),
        };
        let finishes = if self.shares_cores {
            [on_cpu, self.cost(Place::Gpu, on_gpu)]
        } else {
            // Its data comes through the stream, behind what is there.
            let arrival = if *is_clear && transfers[0] == 0.0 { 0.0 } else { self.gpu + self.latency };
            let thread = self.cpu.iter().copied().fold(f64::INFINITY, f64::min);
            [thread.max(arrival) + on_cpu, self.gpu.max(self.latency) + on_gpu]
        };
        Some(if finishes[0] <= finishes[1] { Place::Cpu } else { Place::Gpu })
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
                latency: 0.0,
                shares_cores: false,
                can_try_gpu: true,
            };
            for _ in 0..left.min(64) {
                let offer = Offer { histories: &histories, transfers: [0.0; 2], is_clear: true };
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
}
