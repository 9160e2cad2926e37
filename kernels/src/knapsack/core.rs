//! What is settled before the search: the greedy packing, and the items that no better packing can differ in.

use std::cmp::Reverse;

use super::Item;

/// The most items that a search decides: a bit for each fills a task's arguments.
pub const MOST_UNDECIDED: usize = 896;

/// Items are named by their places in the file.
#[derive(Clone, Debug)]
pub(super) struct Core {
    /// The items before the break.
    pub packed: Vec<usize>,
    /// The items after the break that a greedy packing adds.
    pub greedy: Vec<usize>,
    /// What those gain.
    pub greedy_gain: i32,
    /// The capacity left at the break.
    pub slack: i32,
    /// The items that the search decides, by falling profit for their weight, and how many of them start packed.
    pub searched: Vec<usize>,
    pub inner: usize,
    /// The most that could be gained by flipping any other.
    pub gain_outside: i64,
}

impl Core {
    pub fn new(items: &[Item], capacity: u64) -> Self {
        let weight = |place: usize| u64::from(items[place].weight);
        let mut order: Vec<_> =
            (0..items.len()).filter(|&item| items[item].profit > 0 && weight(item) <= capacity).collect();
        // Equal items end up together, and light ones late, where they can fill a gap.
        order.sort_by(|&a, &b| {
            let rank =
                |item: usize, other| Reverse((u64::from(items[item].profit) * weight(other), weight(item)));
            rank(a, b).cmp(&rank(b, a))
        });
        // Every packing's weight is a multiple of what divides them all.
        let capacity =
            capacity - capacity % order.iter().map(|&place| weight(place)).fold(0, common_divisor).max(1);
        let mut left = capacity;
        let mut fits = |&&place: &&usize| left.checked_sub(weight(place)).map(|less| left = less).is_some();
        let packed: Vec<_> = order.iter().take_while(&mut fits).copied().collect();
        let (split, slack) =
            (packed.len(), capacity - packed.iter().map(|&place| weight(place)).sum::<u64>());
        let greedy: Vec<_> = order[split..].iter().filter(fits).copied().collect();
        let greedy_gain = greedy.iter().map(|&place| items[place].profit as i32).sum();

        // Dembo and Hammer's bound: any slack is worth at most the rate of the item at the break, and a flip loses
        // the difference from that rate.
        let most_gain = |rank: usize| {
            let Some(&rate) = order.get(split).map(|&place| &items[place]) else { return 0 };
            let (item, [profit, weight]) = (items[order[rank]], [rate.profit, rate.weight].map(i64::from));
            let loss = (i64::from(item.profit) * weight - profit * i64::from(item.weight)).abs();
            (slack as i64 * profit - loss).div_euclid(weight)
        };
        let mut ranks: Vec<_> =
            (0..order.len()).filter(|&rank| most_gain(rank) > i64::from(greedy_gain)).collect();
        ranks.sort_by_cached_key(|&rank| (Reverse(most_gain(rank)), rank.abs_diff(split)));
        let gain_outside = ranks.get(MOST_UNDECIDED).map_or(0, |&rank| most_gain(rank));
        ranks.truncate(MOST_UNDECIDED);
        ranks.sort_unstable();
        Self {
            slack: if ranks.is_empty() { 0 } else { slack as i32 },
            inner: ranks.partition_point(|&rank| rank < split),
            searched: ranks.into_iter().map(|rank| order[rank]).collect(),
            packed,
            greedy,
            greedy_gain,
            gain_outside,
        }
    }
}

fn common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { common_divisor(b, a % b) }
}
