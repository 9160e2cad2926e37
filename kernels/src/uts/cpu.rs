//! The search on the CPU's executor, as a task tree with the arguments of `task.wgsl`.

use std::cell::RefCell;
use std::hint::black_box;

use taskfront::RunOptions;
use taskfront::cpu::{Executor, Front, Reduction, Report, Spawner, TaskTree};

use super::hash::{LANES, ROOM, SPLAT, WithHash, Words};
use super::rules::{ROW, Uniform};
use super::tree::RANDOM_RANGE;
use super::{Counts, HashPath, Tree, hash, published, rules};
use crate::{Error, Result};

/// Below this many depths the geometric rule is evaluated at each node, as the serial search does.
const TABLE_ROWS: u32 = 256;
/// A front of fewer tasks costs less as single hashes than as one vector.
const FEWEST_LANES: usize = 3;

/// A parent's state, and its children's depth. At depth 0 the state is the root's own.
type Family = [u32; 6];

/// The search of one tree.
#[derive(Debug)]
pub struct CpuSearch {
    tree: Tree,
    path: HashPath,
    rules: Uniform,
    rows: Vec<Row>,
    /// By depth: a random number below this makes a leaf under the geometric rule. The last serves all deeper.
    leaf_below: [u32; TABLE_ROWS as usize + 1],
}

/// The geometric rule at one depth: a node has a child for each threshold that its random number reaches.
#[derive(Debug)]
struct Row {
    thresholds: [u32; ROW],
    /// By the random number's top eight bits: the thresholds that it is sure to reach.
    guide: [u8; 256],
}

impl Row {
    const SHIFT: u32 = RANDOM_RANGE.ilog2() - 8;

    fn new(&thresholds: &[u32; ROW]) -> Self {
        let reached = |top: usize| {
            thresholds.partition_point(|&threshold| threshold <= (top as u32) << Self::SHIFT) as u8
        };
        Self { thresholds, guide: std::array::from_fn(reached) }
    }

    #[inline(always)]
    fn children(&self, random: u32) -> u32 {
        let reaches = |child: usize| self.thresholds[child % ROW] <= random;
        let mut children = usize::from(self.guide[usize::from((random >> Self::SHIFT) as u8)]);
        // One step with no branch nearly always ends the search.
        children += usize::from(reaches(children));
        while reaches(children) {
            children += 1;
        }
        children as u32
    }
}

impl CpuSearch {
    /// Tabulates the tree's rules.
    pub fn new(tree: &Tree, path: HashPath) -> Result<Self> {
        tree.validate()?;
        let (rules, thresholds) = rules::tabulate(tree, TABLE_ROWS);
        let rows: Vec<_> = thresholds.as_chunks().0.iter().map(Row::new).collect();
        let leaf_below = std::array::from_fn(|depth| match depth as u32 >= rules.too_deep {
            true => 0,
            false => rows[depth.min(rules.last_row as usize)].thresholds[0],
        });
        Ok(Self { tree: *tree, path: path.checked()?, rules, rows, leaf_below })
    }

    /// Searches the tree. A published one is checked against its published counts.
    pub fn run(&self, executor: &Executor, options: &RunOptions) -> Result<(Counts, Report)> {
        let report = match executor.tree(self).run(rules::root(&self.tree)).options(options).wait() {
            Err(taskfront::Error::Task { .. }) => {
                return Err(Error::Limit("the tree's depth passes 32 bits".into()));
            }
            finished => finished?,
        };
        Ok((published::checked(&self.tree, Counts::of(report.tasks, &report))?, report))
    }

    /// The children of a node at `depth` whose random number is `random`, which is below 2³¹.
    #[inline(always)]
    pub fn children_of(&self, depth: u32, random: u32) -> u32 {
        let rules = &self.rules;
        if depth < rules.fixed_until {
            rules.fixed_children
        } else if depth >= rules.geometric_until {
            if random < rules.binomial_below { rules.binomial_children } else { 0 }
        } else if depth >= rules.too_deep {
            self.tree.children_of(depth, random)
        } else {
            self.rows[depth.min(rules.last_row) as usize].children(random)
        }
    }

    /// Spawns a node's children, and returns whether it has any.
    #[inline(always)]
    fn expand(&self, [a, b, c, d, e]: [u32; 5], depth: u32, spawner: &mut Spawner<Self>) -> bool {
        let children = self.children_of(depth, e % RANDOM_RANGE);
        spawner.spawn_range([a, b, c, d, e, depth.wrapping_add(1)], children);
        children > 0
    }

    #[inline(always)]
    fn tally(leaves: usize, deepest: u32, spawner: &mut Spawner<Self>) {
        spawner.reduce("leaves", leaves as u64);
        spawner.reduce("deepest", deepest.into());
        if deepest == u32::MAX {
            spawner.fail(deepest);
        }
    }
}

impl TaskTree for CpuSearch {
    type Arguments = Family;
    type Value = ();
    const REDUCTIONS: &[Reduction] = &[Reduction::Sum("leaves"), Reduction::Max("deepest")];

    #[inline]
    fn task(&self, [a, b, c, d, e, depth]: Family, index: u32, spawner: &mut Spawner<Self>) {
        for _ in 1..self.rules.repeats {
            black_box(hash::single(black_box([a, b, c, d, e, index])));
        }
        let state = if depth == 0 { [a, b, c, d, e] } else { hash::single([a, b, c, d, e, index]) };
        let is_parent = self.expand(state, depth, spawner);
        Self::tally(usize::from(!is_parent), depth, spawner);
    }

    fn width(&self) -> usize {
        match self.path {
            HashPath::Single => 1,
            // Costly nodes gain nothing from a wide front, and a narrow one is shared sooner.
            _ if self.rules.repeats > 8 => 16,
            _ => LANES,
        }
    }

    fn front(&self, front: &Front<Family>, spawner: &mut Spawner<Self>) {
        // This covers the root, which is always alone.
        if front.lanes() < FEWEST_LANES {
            return front.tasks().for_each(|(&family, index)| self.task(family, index, spawner));
        }
        LANE_WORDS.with_borrow_mut(|words| self.path.run(Visit { search: self, front, spawner, words }));
    }
}

thread_local! {
    /// Messages, states, and each lane's depth and `leaf_below`. Clearing them for each front would cost 3%.
    static LANE_WORDS: RefCell<(Words<6>, Words<5>, Words<2>)> =
        const { RefCell::new((Words([[0; _]; _]), Words([[0; _]; _]), Words([[0; _]; _]))) };
}

struct Visit<'a> {
    words: &'a mut (Words<6>, Words<5>, Words<2>),
    search: &'a CpuSearch,
    front: &'a Front<Family>,
    spawner: &'a mut Spawner<CpuSearch>,
}

impl WithHash for Visit<'_> {
    #[inline(always)]
    fn run(self, hash: impl Fn(&Words<6>, usize, &mut Words<5>)) {
        let Self { search, front, spawner, words: (messages, states, Words([depths, leaf_below])) } = self;
        let (lanes, mut start) = (front.lanes().min(LANES), 0);
        // A family is stored to a whole vector of lanes, and the next overwrites those that are not its own.
        for (&[a, b, c, d, e, depth], indices) in front.ranges() {
            let (end, below) = (start + indices.len(), search.leaf_below[depth.min(TABLE_ROWS) as usize]);
            let (mut lane, mut first) = (start, indices.start);
            loop {
                let put = |words: &mut [u32; ROOM], row: [u32; SPLAT]| {
                    words[lane % LANES..][..SPLAT].copy_from_slice(&row);
                };
                let [into_a, into_b, into_c, into_d, into_e, into_index] = &mut messages.0;
                put(into_a, [a; SPLAT]);
                put(into_b, [b; SPLAT]);
                put(into_c, [c; SPLAT]);
                put(into_d, [d; SPLAT]);
                put(into_e, [e; SPLAT]);
                put(into_index, std::array::from_fn(|next| first.wrapping_add(next as u32)));
                put(depths, [depth; SPLAT]);
                put(leaf_below, [below; SPLAT]);
                (lane, first) = (lane + SPLAT, first.wrapping_add(SPLAT as u32));
                if lane >= end {
                    break;
                }
            }
            start = end;
        }
        for _ in 0..search.rules.repeats.max(1) {
            hash(black_box(messages), lanes, black_box(states));
        }

        // Most nodes are leaves. Vector comparisons pick out the rest, so that a leaf costs no branch.
        let Uniform { fixed_until, geometric_until, binomial_below, .. } = search.rules;
        let mut may_be_parent = [0_u8; LANES];
        for lane in 0..LANES {
            let (depth, random) = (depths[lane], states.0[4][lane] % RANDOM_RANGE);
            let by_chance =
                if depth < geometric_until { random >= leaf_below[lane] } else { random < binomial_below };
            may_be_parent[lane] = u8::from((lane < lanes) & (by_chance | (depth < fixed_until)));
        }
        let mut parents = 0;
        for (word, flags) in may_be_parent.as_chunks().0.iter().enumerate() {
            let mut candidates = bits(flags);
            while candidates != 0 {
                let lane = 64 * word + candidates.trailing_zeros() as usize;
                candidates &= candidates - 1;
                let [a, b, c, d, e] = &states.0;
                let state = [a[lane], b[lane], c[lane], d[lane], e[lane]];
                parents += usize::from(search.expand(state, depths[lane], spawner));
            }
        }
        CpuSearch::tally(lanes - parents, depths[..lanes].iter().copied().fold(0, u32::max), spawner);
    }
}

/// Packs bytes that are 0 or 1. The product gathers each byte's bit in the top byte.
#[inline(always)]
fn bits(flags: &[u8; 64]) -> u64 {
    let eight =
        |bytes: &[u8; 8]| (u64::from_le_bytes(*bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    u64::from_le_bytes(std::array::from_fn(|byte| eight(&flags.as_chunks().0[byte])))
}
