//! What a seed stands for: the form and size of a run, and the order in which its waves take their turns.

use std::fmt;

use fastrand::Rng;
use taskfront::gpu::{Layer, Policy};
use taskfront::internals::Miniature;
use taskfront_shaders::{Program, Target, Worker};

/// Every 24 seeds in a row cover each order, width and layer together.
const ORDERS: [Order; 4] = [Order::Random, Order::OneAtATime, Order::Reversed, Order::OneSuspended];
const WIDTHS: [u32; 3] = [4, 32, 64];
const LAYERS: [Layer; 2] = [Layer::Scoped, Layer::Portable];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Order {
    Random,
    OneAtATime,
    Reversed,
    /// One work-group stops at some point of each dispatch, until all the others have left.
    OneSuspended,
}

/// What the caller has fixed, whatever the seed.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Fixed {
    pub policy: Policy,
    pub layer: Option<Layer>,
    pub lanes: Option<u32>,
    pub workgroups: Option<u32>,
}

#[derive(Clone, Debug)]
pub(super) struct Schedule {
    pub seed: u64,
    pub target: Target,
    pub run: Miniature,
    /// Whether the device has availability and visibility chains. It matters only in the scoped layer.
    pub has_chains: bool,
    order: Order,
    pub random: Rng,
}

impl Schedule {
    pub fn new(seed: u64, fixed: Fixed, program: &Program) -> Self {
        let mut random = Rng::with_seed(seed);
        let order = ORDERS[(seed % 4) as usize];
        let layer = fixed.layer.unwrap_or(LAYERS[(seed / 12 % 2) as usize]);
        // As on a real device: see `WorkerKind`.
        let has_subgroups = layer == Layer::Scoped || (!program.writes_storage() && random.u8(..4) > 0);
        let worker = if has_subgroups {
            Worker::Subgroup { per_group: [2, 4][random.usize(..2)] }
        } else {
            Worker::Workgroup
        };
        let lanes = fixed.lanes.unwrap_or(WIDTHS[(seed % 3) as usize]);
        let run = Miniature {
            workgroups: fixed.workgroups.unwrap_or(random.u32(2..=4)),
            all_resident: order == Order::Random || random.bool(),
            fronts_of_room: [2, 16, 64, 256][random.usize(..4)],
            most_bytes: 32 << 20,
            epoch_rounds: 1 << random.u32(4..9),
            patience: random.u32(8..64),
            shortest_step: random.u32(1..=2),
            longest_step: 1 << random.u32(1..5),
            popped_fronts: random.u32(1..=8),
            longest_pause: random.u32(..4),
            flow_rows: [1, 4, 64][random.usize(..3)],
            runs_ahead: random.u8(..4) > 0,
        };
        let (target, has_chains) = (Target { policy: fixed.policy, layer, worker, lanes }, seed / 4 % 2 == 1);
        Self { seed, target, run, has_chains, order, random }
    }

    /// The same form and size, for a device whose turns come from another `random` source.
    pub fn with_random(&self, random: Rng) -> Self {
        Self { random, ..self.clone() }
    }

    /// The order of one dispatch.
    pub fn turns(&mut self, waves_per_group: usize) -> Turns {
        let (mut random, waves) = (self.random.fork(), self.run.workgroups as usize * waves_per_group);
        Turns {
            order: self.order,
            waves_per_group,
            speeds: (0..waves).map(|_| 1 << random.u32(..3)).collect(),
            suspended: random.usize(..self.run.workgroups as usize),
            until_suspended: 1 << random.u32(..10) | random.u32(..32),
            random,
        }
    }
}

pub(super) struct Turns {
    order: Order,
    waves_per_group: usize,
    /// By wave.
    speeds: Vec<u32>,
    suspended: usize,
    until_suspended: u32,
    random: Rng,
}

impl Turns {
    /// Picks one of the waves that are `ready`, which is sorted and not empty.
    pub fn pick(&mut self, ready: &[usize]) -> usize {
        let group = |wave: usize| wave / self.waves_per_group;
        let others_remain = ready.iter().any(|&wave| group(wave) != self.suspended);
        let may_run = |wave: usize| match self.order {
            Order::OneAtATime => group(wave) == group(ready[0]),
            Order::Reversed => wave == ready[ready.len() - 1],
            Order::OneSuspended => {
                group(wave) != self.suspended || self.until_suspended > 0 || !others_remain
            }
            Order::Random => true,
        };
        let candidates = || ready.iter().copied().filter(|&wave| may_run(wave));
        let mut ticket = self.random.u32(..candidates().map(|wave| self.speeds[wave]).sum::<u32>());
        let has_ticket =
            |&wave: &usize| ticket.checked_sub(self.speeds[wave]).map(|rest| ticket = rest).is_none();
        let picked = candidates().find(has_ticket).expect("one holds it");
        self.until_suspended = self.until_suspended.saturating_sub((group(picked) == self.suspended).into());
        picked
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Target { layer, lanes, worker, .. } = self.target;
        let chains = if layer == Layer::Scoped && !self.has_chains { " without chains" } else { "" };
        write!(f, "{layer} layer{chains}, {} work-groups of ", self.run.workgroups)?;
        if let Worker::Subgroup { per_group } = worker {
            write!(f, "{per_group} sub-groups of ")?;
        }
        let order = match self.order {
            Order::Random => "in random order",
            Order::OneAtATime => "one at a time",
            Order::Reversed => "in reverse",
            Order::OneSuspended => "with one suspended",
        };
        write!(f, "{lanes} lanes, {order}")
    }
}
