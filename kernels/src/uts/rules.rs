//! A tree's rules as integers, so that one compiled program serves every tree, no device's floating point takes
//! part, and the CPU needs no logarithms.

use bytemuck::{Pod, Zeroable};
use taskfront::gpu::{Gpu, wgpu};

use super::sha1_wgsl::sha1_wgsl;
use super::tree::{LARGEST_MEAN, MOST_CHILDREN, RANDOM_RANGE};
use super::{Kind, Shape, Tree, tree};
use crate::Result;

/// Thresholds for each depth, padded so that a binary search needs no bounds.
pub(super) const ROW: usize = 128;

/// The WGSL that declares `Family`, `state_of` and `children_of`, and binds [`Rules`] in group 0.
pub fn node_wgsl() -> String {
    [include_str!("node.wgsl"), &sha1_wgsl()].join("\n")
}

/// `Rules` in `node.wgsl`, which explains each field.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub(super) struct Uniform {
    pub fixed_until: u32,
    pub fixed_children: u32,
    pub geometric_until: u32,
    pub last_row: u32,
    pub binomial_below: u32,
    pub binomial_children: u32,
    pub too_deep: u32,
    pub repeats: u32,
    zero: u32,
}

/// A tree's rules on a GPU, for [`node_wgsl`].
#[derive(Debug)]
pub struct Rules {
    /// Binding 0, `rules`.
    pub uniform: wgpu::Buffer,
    /// Binding 1, `thresholds`.
    pub thresholds: wgpu::Buffer,
    /// The `Family` of the root.
    pub root: [u32; 6],
}

/// A tree's rules and thresholds in the host's memory.
#[derive(Clone, Debug)]
pub struct Tables {
    /// The words of `rules`.
    pub rules: Vec<u32>,
    /// The words of `thresholds`.
    pub thresholds: Vec<u32>,
    /// The `Family` of the root.
    pub root: [u32; 6],
}

impl Tables {
    /// Tabulates the geometric rule for at most `most_rows` depths, and sets `rules.too_deep` to the first
    /// that it leaves out. The tree may well end before that.
    pub fn new(tree: &Tree, most_rows: u32) -> Result<Self> {
        tree.validate()?;
        let (uniform, thresholds) = tabulate(tree, most_rows);
        Ok(Self { rules: bytemuck::pod_collect_to_vec(&[uniform]), thresholds, root: root(tree) })
    }
}

impl Rules {
    /// As [`Tables::new`].
    pub fn new(gpu: &Gpu, tree: &Tree, most_rows: u32) -> Result<Self> {
        let Tables { rules, thresholds, root } = Tables::new(tree, most_rows)?;
        Ok(Self { uniform: gpu.buffer(&rules)?, thresholds: gpu.buffer(&thresholds)?, root })
    }
}

/// The arguments of the root's task: its state, and depth 0.
pub(super) fn root(tree: &Tree) -> [u32; 6] {
    let state = tree.root_state();
    std::array::from_fn(|i| state.as_chunks().0.get(i).map_or(0, |&word| u32::from_be_bytes(word)))
}

pub(super) fn tabulate(tree: &Tree, most_rows: u32) -> (Uniform, Vec<u32>) {
    let (fixed_until, binomial_from) = match tree.kind {
        Kind::Binomial => (1, Some(0)),
        Kind::Geometric => (0, None),
        Kind::Hybrid => (0, Some((tree.shift * f64::from(tree.depth)).ceil() as u32)),
        Kind::Balanced => (tree.depth, None),
    };
    // Under the geometric rule, every node at this depth is a leaf.
    let dies_at = match tree.shape {
        _ if tree.kind == Kind::Balanced => 0,
        Shape::Linear | Shape::Fixed => tree.depth.max(1),
        Shape::Cyclic => tree.depth.saturating_mul(5).saturating_add(1),
        Shape::Exponential => u32::MAX,
    };
    let binomial_from = binomial_from.filter(|&depth| depth <= dies_at);
    let geometric_until = binomial_from.unwrap_or(dies_at);

    let rows_needed = if tree.shape == Shape::Fixed { geometric_until.min(1) } else { geometric_until };
    let means = (0..rows_needed.min(most_rows)).map(|depth| tree.mean(depth));
    let rows: Vec<_> =
        means.take_while(|mean| !(mean.is_finite() && *mean > LARGEST_MEAN)).map(row).collect();
    let tabulated = rows.len() as u32;
    let uniform = Uniform {
        fixed_until,
        fixed_children: tree::count(tree.branching),
        geometric_until,
        last_row: tabulated.saturating_sub(1),
        binomial_below: binomial_from.map_or(0, |_| (tree.chance * f64::from(RANDOM_RANGE)).ceil() as u32),
        binomial_children: tree.children.min(MOST_CHILDREN),
        too_deep: if tabulated < rows_needed { tabulated } else { u32::MAX },
        repeats: tree.granularity,
        zero: 0,
    };
    (uniform, if rows.is_empty() { vec![RANDOM_RANGE; ROW] } else { rows.concat() })
}

/// For each k, the least random number that gives more than k children.
///
/// Up to [`LARGEST_MEAN`] the count never falls as the random number grows. The thresholds come from
/// bisecting the reference's own formula: its closed form rounds differently, and is only a first guess.
fn row(mean: f64) -> [u32; ROW] {
    let mut row = [RANDOM_RANGE; ROW];
    for k in 0..tree::geometric(mean, RANDOM_RANGE - 1) {
        let gives_more = |random: u32| random >= RANDOM_RANGE || tree::geometric(mean, random) > k;
        let guess = (f64::from(RANDOM_RANGE) * (1.0 - (mean / (1.0 + mean)).powi(k as i32 + 1))) as u32;
        let (mut low, mut high) = (guess.saturating_sub(2), guess.saturating_add(2));
        if gives_more(low) || !gives_more(high) {
            (low, high) = (0, RANDOM_RANGE);
        }
        while high - low > 1 {
            let middle = low.midpoint(high);
            if gives_more(middle) { high = middle } else { low = middle }
        }
        row[k as usize] = high;
    }
    row
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_uniform_has_the_same_layout_in_rust_and_wgsl() {
        macro_rules! offsets {
            ($($field:ident)+) => { [$((stringify!($field), std::mem::offset_of!(Uniform, $field))),+] };
        }
        let module = wgpu::naga::front::wgsl::parse_str(&node_wgsl()).unwrap();
        let (_, rules) = module.types.iter().find(|(_, ty)| ty.name.as_deref() == Some("Rules")).unwrap();
        let wgpu::naga::TypeInner::Struct { members, .. } = &rules.inner else { panic!("Rules is a struct") };
        let in_wgsl: Vec<_> =
            members.iter().map(|m| (m.name.as_deref().unwrap(), m.offset as usize)).collect();
        let in_rust = offsets!(
            fixed_until fixed_children geometric_until last_row binomial_below binomial_children too_deep repeats zero
        );
        assert_eq!(in_wgsl, in_rust);
    }

    #[test]
    fn each_threshold_is_where_the_formula_steps() {
        for mean in [0.0, 1e-9, 0.6, 1.0, 2.2, 3.0, 7.0, 60.0, 1e4, LARGEST_MEAN, f64::NAN, f64::NEG_INFINITY]
        {
            let row = row(mean);
            let near = row.iter().flat_map(|&t| [t - 1, t]).filter(|&random| random < RANDOM_RANGE);
            for random in near.chain((0..RANDOM_RANGE).step_by(9_999_991)) {
                let passed = row.iter().filter(|&&threshold| threshold <= random).count() as u32;
                assert_eq!(passed, tree::geometric(mean, random), "mean {mean}, random {random}");
            }
        }
        assert_eq!(row(4.0)[..4], [429_496_730, 773_094_114, 1_047_972_021, 1_267_874_346]);
    }

    #[test]
    fn the_binomial_threshold_keeps_what_f32_would_lose() {
        let below = |name| tabulate(&super::super::Published::named(name).unwrap().tree, 1).0.binomial_below;
        assert_eq!(["T3", "T2XXL", "T2WL"].map(below), [268_167_021, 1_073_741_814, 1_073_741_823]);
    }
}
