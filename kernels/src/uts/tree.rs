//! A tree's parameters, and the definition of how many children a node has.

use std::fmt;

use sha1::{Digest, Sha1};

use crate::{Error, Result};

/// No random node has more children.
pub(super) const MOST_CHILDREN: u32 = 100;
/// Above this mean, the reference program's conversion of a child count to `int` is undefined.
pub(super) const LARGEST_MEAN: f64 = 9.9e7;
/// A task cannot be interrupted, and this many hashes in a row take a GPU about a tenth of a second.
const LARGEST_GRANULARITY: u32 = 100_000;
/// A node's random number is below this.
pub(super) const RANDOM_RANGE: u32 = 1 << 31;

/// A tree. Each field names the reference program's flag, and has that flag's default.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tree {
    /// `-t`
    pub kind: Kind,
    /// `-b`: the root's branching factor.
    pub branching: f64,
    /// `-r`
    pub seed: i32,
    /// `-a`: how a geometric tree's branching factor changes with depth.
    pub shape: Shape,
    /// `-d`: the depth that the shape is scaled to.
    pub depth: u32,
    /// `-q`: the chance that a binomial node has children.
    pub chance: f64,
    /// `-m`: how many it then has.
    pub children: u32,
    /// `-f`: the fraction of `depth` at which a hybrid tree turns binomial.
    pub shift: f64,
    /// `-g`: how many times each node's hash is computed, and at least once. The tree is the same.
    pub granularity: u32,
}

/// The rule for a node's children, numbered as for `-t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Some number of children or none, at any depth.
    Binomial = 0,
    /// Geometrically distributed, with a mean that depends on the depth.
    Geometric = 1,
    /// Geometric near the root, then binomial.
    Hybrid = 2,
    /// One number of children for every node above the leaves.
    Balanced = 3,
}

/// How a geometric tree's mean changes with depth, numbered as for `-a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// The mean falls to 0 at the tree's `depth`.
    Linear = 0,
    /// The mean falls to 1 at the tree's `depth`, and slowly on.
    Exponential = 1,
    /// The mean rises and falls five times.
    Cyclic = 2,
    /// The mean is constant down to the tree's `depth`.
    Fixed = 3,
}

/// The answer of a search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// All nodes, the root included.
    pub nodes: u64,
    /// The depth of the deepest node. The root's is 0.
    pub depth: u64,
    /// Nodes with no children.
    pub leaves: u64,
}

/// Its published name, or else the flags of UTS that give it.
impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Tree { kind, branching, seed, shape, depth, chance, children, shift, granularity } = *self;
        let (geometric, binomial) =
            (format!("-a {} -d {depth}", shape as u8), format!("-q {chance} -m {children}"));
        let rule = match kind {
            Kind::Binomial => binomial,
            Kind::Geometric => geometric,
            Kind::Hybrid => format!("{geometric} {binomial} -f {shift}"),
            Kind::Balanced => format!("-d {depth}"),
        };
        let flags = || format!("-t {} -b {branching} {rule} -r {seed}", kind as u8);
        let name = super::Published::matching(self).map_or_else(flags, |published| published.name.into());
        if granularity > 1 { write!(f, "{name} -g {granularity}") } else { f.pad(&name) }
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} nodes, depth {}, {} leaves", self.nodes, self.depth, self.leaves)
    }
}

impl Default for Tree {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl Tree {
    pub(super) const DEFAULT: Self = Self {
        kind: Kind::Geometric,
        branching: 4.0,
        seed: 0,
        shape: Shape::Linear,
        depth: 6,
        chance: 0.234375,
        children: 4,
        shift: 0.5,
        granularity: 1,
    };

    /// Fails, naming the flag, if a parameter is out of range.
    pub fn validate(&self) -> Result<()> {
        let is_mean = matches!(self.kind, Kind::Geometric | Kind::Hybrid);
        let most = if is_mean { LARGEST_MEAN } else { f64::from(i32::MAX) };
        let problem = if !(0.0..=most).contains(&self.branching) {
            format!("-b must be from 0 to {most} for this type of tree, not {}", self.branching)
        } else if !(0.0..=1.0).contains(&self.chance) {
            format!("-q must be from 0 to 1, not {}", self.chance)
        } else if !self.shift.is_finite() {
            format!("-f must be a finite number, not {}", self.shift)
        } else if self.granularity > LARGEST_GRANULARITY {
            format!("-g must be at most {LARGEST_GRANULARITY}, not {}", self.granularity)
        } else {
            return Ok(());
        };
        Err(Error::Parameter(problem))
    }

    /// The root's hash.
    pub fn root_state(&self) -> [u8; 20] {
        Sha1::new().chain_update([0; 16]).chain_update(self.seed.to_be_bytes()).finalize().into()
    }

    /// The children of a node at `depth` whose random number is `random`.
    pub(super) fn children_of(&self, depth: u32, random: u32) -> u32 {
        let is_geometric = f64::from(depth) < self.shift * f64::from(self.depth);
        match self.kind {
            Kind::Binomial if depth == 0 => count(self.branching),
            Kind::Balanced if depth < self.depth => count(self.branching),
            Kind::Balanced => 0,
            Kind::Geometric => geometric(self.mean(depth), random),
            Kind::Hybrid if is_geometric => geometric(self.mean(depth), random),
            Kind::Binomial | Kind::Hybrid if probability(random) < self.chance => {
                self.children.min(MOST_CHILDREN)
            }
            Kind::Binomial | Kind::Hybrid => 0,
        }
    }

    /// The geometric rule's mean at `depth`. The order of operations is the reference's, to the last bit.
    pub(super) fn mean(&self, depth: u32) -> f64 {
        let (b, h, d) = (self.branching, f64::from(depth), f64::from(self.depth));
        match self.shape {
            _ if depth == 0 => b,
            Shape::Linear => b * (1.0 - h / d),
            Shape::Exponential => b * h.powf(-b.ln() / d.ln()),
            Shape::Cyclic if h > 5.0 * d => 0.0,
            Shape::Cyclic => b.powf((std::f64::consts::TAU * h / d).sin()),
            Shape::Fixed if depth < self.depth => b,
            Shape::Fixed => 0.0,
        }
    }
}

fn probability(random: u32) -> f64 {
    f64::from(random) / f64::from(RANDOM_RANGE)
}

/// C's conversion to `int` on x86, where anything out of range makes a leaf.
pub(super) fn count(x: f64) -> u32 {
    if (1.0..f64::from(RANDOM_RANGE)).contains(&x) { x as u32 } else { 0 }
}

pub(super) fn geometric(mean: f64, random: u32) -> u32 {
    let p = 1.0 / (1.0 + mean);
    count((1.0 - probability(random)).ln() / (1.0 - p).ln()).min(MOST_CHILDREN)
}
