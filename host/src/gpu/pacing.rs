//! How long steps, epochs and submissions are.

use std::time::Duration;

use taskfront_shaders::layout::{MAX_DISPATCHES, Params};
use taskfront_shaders::{Layer, Quirks, Target};

use super::geometry::Geometry;
use crate::core::options::Tuning;

impl Tuning {
    /// A software adapter runs a work-group's sub-groups in turn, so an idle one costs nothing there, and an
    /// exchange costs several rounds.
    pub(crate) fn default_for(is_software: bool) -> Self {
        let (shortest_step, longest_step, popped_fronts, kept_fronts, longest_pause) =
            if is_software { (64, 256, 8, 4, 1) } else { (1, 64, 2, 1, 8) };
        let epoch = Duration::from_millis(25);
        Self { shortest_step, longest_step, popped_fronts, kept_fronts, longest_pause, epoch }
    }
}

/// At 32 lanes this is 65,536 light rounds or loop trips. It bounds an epoch whose tasks turn out far slower than
/// those that its budget was fitted to.
const LONGEST_BUDGET: u32 = 1 << 21;
/// A round or a loop trip is light if it has fewer than twice 2 to this power operations. A heavier one costs in proportion.
const LIGHT_BITS: u32 = 8;
/// Makes every one light.
const UNWEIGHTED: u32 = 31;

/// Sets each submission's budget and number of dispatches from what the last one did.
pub(crate) struct Pacer {
    template: Params,
    period: Duration,
    /// Whether the work-groups take turns, which makes each launch dear.
    take_turns: bool,
    shortest_budget: u32,
    longest_budget: u32,
    dispatches: u32,
}

impl Pacer {
    /// `all_resident` says whether the device runs all of the launch at once.
    pub fn new(
        geometry: &Geometry,
        target: &Target,
        tuning: Tuning,
        fuel: u32,
        quirks: Quirks,
        all_resident: bool,
    ) -> Self {
        // About what a round costs on the clock.
        let round = 2 * geometry.lanes;
        let longest_budget = quirks.longest_budget().min(LONGEST_BUDGET);
        let mut longest_step = tuning.longest_step.clamp(1, 4096);
        let mut shortest_step = tuning.shortest_step.clamp(1, longest_step);
        if target.runs_one_generation() {
            // An epoch is one step, and a search queues a step's spawns at each level.
            longest_step = (geometry.depth / 16).max(1);
            shortest_step = longest_step;
        }
        // Waiting pays only if work can arrive within the epoch, and no work-group is waiting for the room.
        let can_wait = target.layer == Layer::Scoped && all_resident;
        // Work-groups that take turns make each launch dear, so it must have work to show in proportion.
        let least_rounds = if all_resident { 64 } else { geometry.workgroups.max(1024) };
        let shortest_budget = (least_rounds * round).min(longest_budget);
        let template = Params {
            budget: (2048 * round).clamp(shortest_budget, longest_budget),
            // On a full GPU an exchange is much quicker than a round. If it cost as much, idle work-groups would
            // run the clock down.
            exchange_ticks: (geometry.lanes / 4)
                .max(quirks.least_exchange_ticks(geometry.lanes, geometry.rings())),
            // A budget that a limit on loops has cut is already far too short for any watchdog.
            light_bits: if longest_budget < LONGEST_BUDGET { UNWEIGHTED } else { LIGHT_BITS },
            shortest_step,
            longest_step,
            // A search queues a pop's spawns at each level, and a short queue would spill them.
            fronts: tuning.popped_fronts.min(geometry.depth / 32).clamp(1, geometry.most_fronts),
            keep: tuning.kept_fronts.clamp(1, 1024) * geometry.lanes,
            patience: if can_wait { 2048 } else { 3 },
            longest_pause: tuning.longest_pause.min(quirks.longest_pause()),
            quorum: geometry.workgroups.div_ceil(4),
            least_ticks: if all_resident { 4 * shortest_step * round } else { shortest_budget },
            fuel,
            ..geometry.params()
        };
        Self {
            template,
            period: tuning.epoch.min(Duration::from_millis(250)),
            take_turns: !all_resident,
            shortest_budget,
            longest_budget,
            dispatches: 1,
        }
    }

    /// Holds every budget to these unweighted `ticks`, and an idle work-group to this many `polls`.
    pub fn shorten(&mut self, ticks: u32, polls: u32) {
        self.template.light_bits = UNWEIGHTED;
        let Params { budget, least_ticks, patience, .. } = &mut self.template;
        (self.shortest_budget, self.longest_budget) = (ticks / 2, ticks);
        (*budget, *least_ticks, *patience) = (ticks, (ticks / 4).min(*least_ticks), polls.min(*patience));
    }

    /// Fits two submissions in the period, since a run that must stop waits for the one that is queued too. It does not
    /// where launches are dear.
    pub fn halve_period(&mut self) {
        self.period /= if self.take_turns { 1 } else { 2 };
    }

    pub fn popped_fronts(&self) -> u32 {
        self.template.fronts
    }

    /// The next submission's dispatches, after `done` earlier ones.
    pub fn submission(&self, done: u32) -> impl Iterator<Item = Params> {
        let params =
            move |n| Params { epoch_number: done.wrapping_add(n + 1), dispatch: n + 1, ..self.template };
        (0..self.dispatches).map(params)
    }

    /// This many `dispatches` of a recorded run. No work can be handed over after the last, so that never ends early.
    /// Nothing can follow it either, so a heavy kind has as many rounds as a light one.
    pub fn recording(self, dispatches: u32) -> Vec<Params> {
        let template = Params { light_bits: UNWEIGHTED, ..self.template };
        let mut all: Vec<_> = Self { dispatches, template, ..self }.submission(0).collect();
        all.last_mut().into_iter().for_each(|last| last.quorum = u32::MAX);
        all
    }

    /// A submission whose `last` dispatch had these uniforms `took` this long to use this many `ticks`, and `worked` of
    /// its dispatches ran tasks.
    pub fn observe(&mut self, last: &Params, took: Duration, ticks: u32, worked: u32) {
        let budget = last.budget;
        let is_late = took > self.period;
        if is_late || ticks >= budget / 2 {
            let on_time = f64::from(ticks) * self.period.as_secs_f64() / took.as_secs_f64().max(1e-9);
            // A submission that ended early and was late all the same was slow for some other reason.
            let floor =
                if ticks >= budget / 2 { self.shortest_budget } else { self.shortest_budget.max(budget / 2) };
            self.template.budget = (on_time as u32).clamp(floor, (4 * budget).min(self.longest_budget));
        }
        // Epochs that end early, to hand tasks over, share a submission and its read-back.
        self.dispatches = match (worked == last.dispatch, is_late) {
            (_, true) => worked.div_ceil(2),
            (true, _) if ticks < budget => 2 * worked,
            _ => worked,
        }
        .clamp(1, MAX_DISPATCHES);
    }
}
