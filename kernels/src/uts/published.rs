//! The sample trees of UTS 2.1, with the counts that its authors publish. Three values that they leave out
//! are from libfork's benchmark.

use super::Shape::{Cyclic, Fixed, Linear};
use super::{Counts, Kind, Shape, Tree};
use crate::{Error, Result};

/// A tree whose answer is known.
#[derive(Clone, Copy, Debug)]
pub struct Published {
    /// Such as `T1`.
    pub name: &'static str,
    /// The tree's parameters.
    pub tree: Tree,
    /// The tree's published answer.
    pub counts: Counts,
}

/// The 15 sample trees.
pub const PUBLISHED: &[Published] = &[
    published("T1", geometric(Fixed, 10, 4.0, 19), [4_130_071, 10, 3_305_118]),
    published("T2", geometric(Cyclic, 16, 6.0, 502), [4_117_769, 81, 2_342_762]),
    published("T3", binomial(0.124875, 8, 42), [4_112_897, 1_572, 3_599_034]),
    published(
        "T4",
        Tree { kind: Kind::Hybrid, ..geometric(Linear, 16, 6.0, 1) },
        [4_132_453, 134, 3_108_986],
    ),
    published("T5", geometric(Linear, 20, 4.0, 34), [4_147_582, 20, 2_181_318]),
    published("T1L", geometric(Fixed, 13, 4.0, 29), [102_181_082, 13, 81_746_377]),
    published("T2L", geometric(Cyclic, 23, 7.0, 220), [96_793_510, 67, 53_791_152]),
    published("T3L", binomial(0.200014, 5, 7), [111_345_631, 17_844, 89_076_904]),
    published("T1XL", geometric(Fixed, 15, 4.0, 29), [1_635_119_272, 15, 1_308_100_063]),
    published("T1XXL", geometric(Fixed, 15, 4.0, 19), [4_230_646_601, 15, 3_384_495_738]),
    published("T2XXL", binomial(0.499999995, 2, 0), [10_612_052_303, 216_370, 5_306_027_151]),
    published("T3XXL", binomial(0.499995, 2, 316), [2_793_220_501, 99_049, 1_396_611_250]),
    published("T1WL", geometric(Fixed, 18, 4.0, 19), [270_751_679_750, 18, 216_601_257_283]),
    published("T2WL", binomial(0.4999999995, 2, 559), [295_393_891_003, 1_021_239, 147_696_946_501]),
    published("T3WL", binomial(0.4999995, 2, 559), [157_063_495_159, 758_577, 78_531_748_579]),
];

const fn published(name: &'static str, tree: Tree, [nodes, depth, leaves]: [u64; 3]) -> Published {
    Published { name, tree, counts: Counts { nodes, depth, leaves } }
}

const fn geometric(shape: Shape, depth: u32, branching: f64, seed: i32) -> Tree {
    Tree { kind: Kind::Geometric, shape, depth, branching, seed, ..Tree::DEFAULT }
}

const fn binomial(chance: f64, children: u32, seed: i32) -> Tree {
    Tree { kind: Kind::Binomial, branching: 2000.0, chance, children, seed, ..Tree::DEFAULT }
}

impl Published {
    /// The tree of this name, in any letter case.
    pub fn named(name: &str) -> Result<&'static Self> {
        PUBLISHED.iter().find(|published| published.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let names: Vec<_> = PUBLISHED.iter().map(|published| published.name).collect();
            Error::Parameter(format!("unknown tree {name:?}; the published trees are {}", names.join(", ")))
        })
    }

    /// The published tree that `tree` is, at whatever granularity.
    pub fn matching(tree: &Tree) -> Option<&'static Self> {
        PUBLISHED.iter().find(|published| published.tree == Tree { granularity: 1, ..*tree })
    }
}

/// Passes `counts` on, unless `tree` is a published one with other counts.
pub(super) fn checked(tree: &Tree, counts: Counts) -> Result<Counts> {
    match Published::matching(tree) {
        Some(Published { name, counts: known, .. }) if *known != counts => {
            Err(Error::WrongAnswer(format!("found {counts}, but {name} has {known}")))
        }
        _ => Ok(counts),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_published_tree_must_give_its_counts_at_any_granularity() {
        let Published { tree, counts, .. } = *Published::named("t1").unwrap();
        let short = Counts { leaves: counts.leaves - 1, ..counts };
        assert!(checked(&tree, counts).is_ok());
        assert!(matches!(checked(&Tree { granularity: 3, ..tree }, short), Err(Error::WrongAnswer(_))));
        assert!(checked(&Tree { seed: 20, ..tree }, short).is_ok());
    }
}
