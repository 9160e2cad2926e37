//! The reference program's flags for a UTS tree.

use clap::{Args, value_parser};
use taskfront_kernels::uts::{Kind, Published, Shape, Tree};

use crate::failure::Failure;

const KINDS: [Kind; 4] = [Kind::Binomial, Kind::Geometric, Kind::Hybrid, Kind::Balanced];
const SHAPES: [Shape; 4] = [Shape::Linear, Shape::Exponential, Shape::Cyclic, Shape::Fixed];

#[derive(Args)]
#[command(next_help_heading = "Tree (the reference program's flags, which override a named tree's)")]
pub struct TreeFlags {
    /// 0 binomial, 1 geometric, 2 hybrid, 3 balanced [default: 1]
    #[arg(short = 't', value_name = "TYPE", allow_negative_numbers = true, value_parser = value_parser!(u8).range(0..=3))]
    kind: Option<u8>,

    /// The root's branching factor [default: 4]
    #[arg(short = 'b', allow_hyphen_values = true)]
    branching: Option<f64>,

    /// The root's seed [default: 0]
    #[arg(short = 'r', allow_negative_numbers = true, value_parser = value_parser!(i64).range(-(1 << 31)..1 << 32))]
    seed: Option<i64>,

    /// Geometric: 0 linear, 1 exponential, 2 cyclic, 3 fixed [default: 0]
    #[arg(short = 'a', allow_negative_numbers = true, value_parser = value_parser!(u8).range(0..=3))]
    shape: Option<u8>,

    /// Geometric and balanced: the depth parameter [default: 6]
    #[arg(short = 'd', allow_negative_numbers = true, value_parser = value_parser!(u32).range(0..1 << 31))]
    depth: Option<u32>,

    /// Binomial: the chance that a node has children [default: 0.234375]
    #[arg(short = 'q', allow_hyphen_values = true)]
    chance: Option<f64>,

    /// Binomial: how many it then has [default: 4]
    #[arg(short = 'm', allow_negative_numbers = true, value_parser = value_parser!(u32).range(0..1 << 31))]
    children: Option<u32>,

    /// Hybrid: the fraction of the depth at which it turns binomial [default: 0.5]
    #[arg(short = 'f', value_name = "FRACTION", allow_hyphen_values = true)]
    shift: Option<f64>,

    /// How many times to compute each hash [default: 1]
    #[arg(short = 'g', allow_negative_numbers = true)]
    granularity: Option<i32>,
}

impl TreeFlags {
    /// The published tree `name`, or else the default one, with these flags applied.
    pub fn tree(&self, name: Option<&str>) -> Result<Tree, Failure> {
        let base =
            name.map(Published::named).transpose()?.map_or_else(Tree::default, |published| published.tree);
        let tree = Tree {
            kind: self.kind.map_or(base.kind, |number| KINDS[usize::from(number)]),
            branching: self.branching.unwrap_or(base.branching),
            // From 2^31 up a seed wraps, as in the reference.
            seed: self.seed.map_or(base.seed, |seed| seed as i32),
            shape: self.shape.map_or(base.shape, |number| SHAPES[usize::from(number)]),
            depth: self.depth.unwrap_or(base.depth),
            chance: self.chance.unwrap_or(base.chance),
            children: self.children.unwrap_or(base.children),
            shift: self.shift.unwrap_or(base.shift),
            granularity: self.granularity.map_or(base.granularity, |repeats| repeats.max(1) as u32),
        };
        tree.validate()?;
        Ok(tree)
    }
}
