//! The task of `knapsack.wgsl` on the CPU, as a task tree and on one thread.

use taskfront::RunOptions;
use taskfront::cpu::{Output, Spawner, TaskTree};

use super::Item;
use crate::Result;

/// A node is the words of the task's arguments: these, and then its flips.
pub(super) const GAIN: usize = 0;
pub(super) const SLACK: usize = 1;
pub(super) const INNER: usize = 2;
pub(super) const OUTER: usize = 3;
pub(super) const FLIPS: usize = 4;

/// A search of these items, whose nodes have `N` words.
pub(super) struct Search<'a, const N: usize>(pub &'a [Item]);

impl<const N: usize> Search<'_, N> {
    fn candidate(node: &[i32; N], number: u32) -> usize {
        (if node[SLACK] >= 0 { node[OUTER] + number as i32 } else { node[INNER] - 1 - number as i32 })
            as usize
    }

    fn is_promising(node: &[i32; N], item: &Item, bound: i32) -> bool {
        let lack = i64::from(bound) + 1 - i64::from(node[GAIN]);
        i64::from(node[SLACK]) * i64::from(item.profit) >= lack * i64::from(item.weight)
    }

    /// The node that this child leads to, unless it can be left out.
    fn flip(&self, before: &[i32; N], number: u32, bound: i32) -> Option<[i32; N]> {
        let (place, adds) = (Self::candidate(before, number), before[SLACK] >= 0);
        let (item, sign) = (&self.0[place], if adds { 1 } else { -1 });
        let is_twin = number > 0 && self.0[Self::candidate(before, number - 1)] == *item;
        (!is_twin && Self::is_promising(before, item, bound)).then(|| {
            let mut after = *before;
            after[FLIPS + place / 32] |= 1 << (place % 32);
            after[SLACK] -= sign * item.weight as i32;
            after[GAIN] += sign * item.profit as i32;
            after[if adds { OUTER } else { INNER }] = place as i32 + i32::from(adds);
            after
        })
    }

    fn children(&self, node: &[i32; N], bound: i32) -> u32 {
        let is_promising = |item: &Item| Self::is_promising(node, item, bound);
        let (earlier, later) = (&self.0[..node[INNER] as usize], &self.0[node[OUTER] as usize..]);
        match node[SLACK] >= 0 {
            true => later.partition_point(is_promising) as u32,
            false => (earlier.len() - earlier.partition_point(|item| !is_promising(item))) as u32,
        }
    }

    /// Depth first from `root`, keeping in `best` each node that beats `bound`. Returns the count of flips tried.
    pub fn serially(
        &self,
        root: [i32; N],
        mut bound: i32,
        best: &mut Option<[i32; N]>,
        options: &RunOptions,
    ) -> (u64, Result<()>) {
        let (watch, mut tried, mut path) =
            (options.watch(), 0_u64, vec![(root, 0..self.children(&root, bound))]);
        while let Some((node, numbers)) = path.last_mut() {
            let Some(number) = numbers.next() else {
                path.pop();
                continue;
            };
            if let Some(Err(error)) = tried.is_multiple_of(1 << 16).then(|| watch.check(tried)) {
                return (tried, Err(error.into()));
            }
            tried += 1;
            let Some(after) = self.flip(node, number, bound) else { continue };
            if after[SLACK] >= 0 && after[GAIN] > bound {
                (bound, *best) = (after[GAIN], Some(after));
            }
            path.push((after, 0..self.children(&after, bound)));
        }
        (tried, Ok(()))
    }
}

impl<const N: usize> TaskTree for Search<'_, N> {
    type Arguments = [i32; N];
    type Value = ();
    const OUTPUTS: &'static [Output] = &[Output::argmax::<i32, [i32; N]>("best")];

    fn task(&self, before: [i32; N], number: u32, spawner: &mut Spawner<Self>) {
        let Some(after) = self.flip(&before, number, spawner.bound("best")) else { return };
        if after[SLACK] >= 0 {
            spawner.emit("best", after);
        }
        let children = self.children(&after, spawner.bound("best"));
        spawner.spawn_range(after, children);
    }
}
