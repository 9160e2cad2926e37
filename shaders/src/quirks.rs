//! Every driver work-around, each with its reason.

use crate::Scope;

const LAVAPIPE_NESTING: u32 = 80;

/// What a driver gets wrong. The default is a driver that gets nothing wrong.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quirks {
    /// lavapipe runs the sub-groups of a work-group as coroutines, and loses some if they do not all yield
    /// equally often. A sub-group control barrier is a yield. Its lanes run in lockstep, so the barrier's
    /// memory half is enough.
    subgroup_barriers_yield: bool,
    /// Old lavapipe also yields at every ordering of Workgroup scope, but not of QueueFamily scope, which
    /// is wider and so no less safe.
    workgroup_orderings_yield: bool,
    /// Old lavapipe gives a sub-group 65,535 loop trips in a dispatch, over all its loops. After that every
    /// loop silently runs once.
    loops_are_limited: bool,
    /// lavapipe keeps the masks of 80 nested branches, and of as many loops (`LP_MAX_TGSI_NESTING`). Deeper than that it
    /// silently ignores the conditions, and runs both arms.
    nesting_is_limited: bool,
    /// lavapipe's ballot is a loop over the lanes by way of memory, while its shuffle is one instruction. It has at most 16 lanes.
    ballots_are_slow: bool,
}

impl Quirks {
    /// The quirks of the driver that Vulkan calls `name`, with the version text `info`.
    pub fn of_driver(name: &str, info: &str) -> Self {
        if name != "llvmpipe" {
            return Self::default();
        }
        // Measured on Mesa 22 and 26. Both of the old work-arounds are safe on any version, so every
        // version not known to be new gets them.
        let major = info.strip_prefix("Mesa ").and_then(|rest| rest.split('.').next()?.parse::<u32>().ok());
        let old = major.is_none_or(|major| major < 26);
        Self {
            subgroup_barriers_yield: true,
            workgroup_orderings_yield: old,
            loops_are_limited: old,
            nesting_is_limited: true,
            ballots_are_slow: !old,
        }
    }

    /// The most ticks that one dispatch may be given. Under a limit on loops, the rest of the limit is left
    /// for the last taskfront, which starts before the budget ends and cannot be stopped.
    pub fn longest_budget(self) -> u32 {
        if self.loops_are_limited { 40_000 } else { 1 << 30 }
    }

    /// What an exchange must cost on the clock of a worker of `lanes` and `rings`, for the budget to cover its loops too.
    pub fn least_exchange_ticks(self, lanes: u32, rings: u32) -> u32 {
        let over_rings = if rings > 1 { lanes + 16 * (rings + 1) } else { 0 };
        if self.loops_are_limited { 2 * lanes + 12 + over_rings } else { 0 }
    }

    /// The most trips that an idle work-group may pause for. Those ticks cover only a few.
    pub fn longest_pause(self) -> u32 {
        if self.loops_are_limited { 2 } else { 256 }
    }

    /// The most branches that may be inside each other. Metal's compiler takes 256 brackets, and SPIR-V 1,023 levels.
    pub(crate) fn deepest_branches(self) -> u32 {
        if self.nesting_is_limited { LAVAPIPE_NESTING } else { 200 }
    }

    /// The most loops that may be inside each other, if the driver does not itself refuse too many.
    pub(crate) fn deepest_loops(self) -> Option<u32> {
        self.nesting_is_limited.then_some(LAVAPIPE_NESTING)
    }

    /// The most trips of a loop that unrolling turns into nested branches, where that counts toward a limit.
    pub(crate) fn most_unrolled_trips(self) -> u32 {
        if self.nesting_is_limited { 32 } else { 0 }
    }

    pub(crate) fn has_slow_ballots(self) -> bool {
        self.ballots_are_slow
    }

    pub(crate) fn lanes_can_wait(self) -> bool {
        !self.subgroup_barriers_yield
    }

    pub(crate) fn safe_scope(self, scope: Scope) -> Scope {
        if self.workgroup_orderings_yield && scope == Scope::Workgroup { Scope::Device } else { scope }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lavapipe_has_quirks_and_unknown_versions_count_as_old() {
        assert_eq!(Quirks::of_driver("NVIDIA", "580.82.07"), Quirks::default());
        assert_eq!(Quirks::of_driver("radv", "Mesa 22.3.6"), Quirks::default());
        assert!(Quirks::of_driver("llvmpipe", "Mesa 22.3.6 (LLVM 15.0.6)").loops_are_limited);
        assert!(Quirks::of_driver("llvmpipe", "").loops_are_limited);
        let new = Quirks::of_driver("llvmpipe", "Mesa 26.2.3 (LLVM 23.1.3)");
        assert!(!new.loops_are_limited && !new.lanes_can_wait());
    }
}
