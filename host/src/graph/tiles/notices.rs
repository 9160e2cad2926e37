//! Lazy release consistency for one buffer.
//!
//! The buffer has *copies*: the host's, and a block on the GPU for each tile that has been used there. A release
//! gives a range a new version, and leaves a *write notice* that says which copy has it. It touches no other copy.
//! An acquire compares the notices with the versions that its own copy has seen, and fetches only what differs.
//!
//! Every acquire is ordered after the releases that it overlaps, so a notice that a later one covers can never be
//! asked for. It is collected at once, and so there are never more notices than there are ends of tiles.

use std::collections::BTreeMap;
use std::ops::Range;

use rangemap::{RangeMap, RangeSet};

use super::access::overlap;

/// The first byte of a block, and the one after its last.
pub(super) type Span = (usize, usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Holder {
    Host,
    Block(Span),
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Notice {
    version: u64,
    holder: Holder,
}

pub(super) struct Notices {
    newest: u64,
    notices: RangeMap<usize, Notice>,
    /// The versions that each copy has seen.
    host: RangeMap<usize, u64>,
    blocks: BTreeMap<Span, RangeMap<usize, u64>>,
    longest_block: usize,
    /// What only a GPU had, when that failed.
    lost: RangeSet<usize>,
}

impl Notices {
    /// The host has everything.
    pub fn new() -> Self {
        Self {
            newest: 0,
            notices: RangeMap::from([(0..usize::MAX, Notice { version: 0, holder: Holder::Host })]),
            host: RangeMap::from([(0..usize::MAX, 0)]),
            blocks: BTreeMap::new(),
            longest_block: 0,
            lost: RangeSet::new(),
        }
    }

    fn seen(&mut self, holder: Holder) -> &mut RangeMap<usize, u64> {
        let Holder::Block(span @ (start, end)) = holder else { return &mut self.host };
        self.longest_block = self.longest_block.max(end - start);
        self.blocks.entry(span).or_default()
    }

    pub fn release(&mut self, holder: Holder, range: &Range<usize>) {
        self.newest += 1;
        let version = self.newest;
        self.notices.insert(range.clone(), Notice { version, holder });
        self.seen(holder).insert(range.clone(), version);
        self.lost.remove(range.clone());
    }

    /// Brings a copy's `range` up to date. Returns what must move for that, and from where.
    pub fn acquire(&mut self, holder: Holder, range: &Range<usize>) -> Vec<(Range<usize>, Holder)> {
        let mut fetches = Vec::<(Range<usize>, Holder)>::new();
        for (part, version, from) in self.unseen(holder, range) {
            self.seen(holder).insert(part.clone(), version);
            match fetches.last_mut() {
                Some((last, same)) if last.end == part.start && *same == from => last.end = part.end,
                _ => fetches.push((part, from)),
            }
        }
        fetches
    }

    /// The bytes that such an acquire would move between the host and the GPU.
    pub fn bytes_to_move(&self, holder: Holder, range: &Range<usize>) -> usize {
        let crosses = |from: Holder| from == Holder::Host || holder == Holder::Host;
        self.unseen(holder, range).iter().filter(|part| crosses(part.2)).map(|part| part.0.len()).sum()
    }

    /// The parts of `range` whose newest versions a copy has not seen, with those and the nearest copy that has.
    fn unseen(&self, holder: Holder, range: &Range<usize>) -> Vec<(Range<usize>, u64, Holder)> {
        let of_block =
            if let Holder::Block(span) = holder { self.blocks.get(&span) } else { Some(&self.host) };
        let mut unseen = Vec::new();
        for (noticed, notice) in self.notices.overlapping(range) {
            let mut lacking = RangeSet::from([overlap(noticed, range)]);
            of_block.into_iter().for_each(|seen| _ = take_seen(&mut lacking, seen, notice.version));
            if holder != Holder::Host && notice.holder == Holder::Host && !lacking.is_empty() {
                for span in self.blocks_over(range) {
                    let found = take_seen(&mut lacking, &self.blocks[&span], notice.version);
                    unseen.extend(found.into_iter().map(|part| (part, notice.version, Holder::Block(span))));
                }
            }
            unseen.extend(lacking.into_iter().map(|part| (part, notice.version, notice.holder)));
        }
        unseen
    }

    pub fn blocks_over(&self, range: &Range<usize>) -> Vec<Span> {
        let near = self.blocks.range((range.start.saturating_sub(self.longest_block), 0)..(range.end, 0));
        near.map(|(&span, _)| span).filter(|&(_, end)| end > range.start).collect()
    }

    /// Forgets a block. Returns what must first go from it to the host.
    pub fn evict(&mut self, span @ (start, end): Span) -> Vec<Range<usize>> {
        let held =
            self.notices.overlapping(start..end).filter(|(_, notice)| notice.holder == Holder::Block(span));
        let held: Vec<_> = held.map(|(range, notice)| (range.clone(), notice.version)).collect();
        let mut written = Vec::new();
        for (range, version) in held {
            written.extend(self.acquire(Holder::Host, &range).into_iter().map(|(part, _)| part));
            self.notices.insert(range, Notice { version, holder: Holder::Host });
        }
        self.blocks.remove(&span);
        written
    }

    /// Forgets every block, and that the host has the ranges that were `on_the_way`.
    pub fn lose_gpu(&mut self, on_the_way: impl Iterator<Item = Range<usize>>) {
        let unseen = self.unseen(Holder::Host, &(0..usize::MAX)).into_iter().map(|(range, ..)| range);
        let lost = unseen.chain(on_the_way).chain(std::mem::take(&mut self.lost)).collect();
        *self = Self { lost, ..Self::new() };
    }

    pub fn has_lost(&self, range: &Range<usize>) -> bool {
        self.lost.overlaps(range)
    }
}

/// Takes from `lacking` what a copy has `seen` at this `version`.
fn take_seen(lacking: &mut RangeSet<usize>, seen: &RangeMap<usize, u64>, version: u64) -> Vec<Range<usize>> {
    let current = |part| {
        seen.overlapping(part).filter(|&(_, &held)| held == version).map(move |(held, _)| overlap(held, part))
    };
    let found: Vec<_> = lacking.iter().flat_map(current).collect();
    found.iter().for_each(|part| lacking.remove(part.clone()));
    found
}

#[cfg(test)]
mod tests {
    use super::Holder::*;
    use super::*;

    #[test]
    fn an_acquire_fetches_only_what_it_has_not_seen_and_from_the_nearest_copy() {
        let (mut notices, left, middle) = (Notices::new(), Block((0, 100)), Block((50, 150)));
        assert_eq!(notices.acquire(left, &(0..100)), [(0..100, Host)]);
        notices.release(Host, &(10..20));
        assert_eq!(notices.acquire(left, &(0..100)), [(10..20, Host)]);
        assert_eq!(notices.acquire(middle, &(50..150)), [(50..100, left), (100..150, Host)]);

        notices.release(left, &(0..100));
        assert_eq!(notices.acquire(Host, &(90..120)), [(90..100, left)]);
        assert_eq!(notices.bytes_to_move(middle, &(50..150)), 0);
        assert_eq!(notices.evict((0, 100)), [Range { start: 0, end: 90 }]);
        assert_eq!(notices.acquire(middle, &(50..150)), [(50..100, Host)]);
    }

    #[test]
    fn old_notices_are_collected() {
        let mut notices = Notices::new();
        for step in 0..1000 {
            notices.release(
                if step % 2 == 0 { Host } else { Block((0, 64)) },
                &(step % 8 * 4..step % 8 * 4 + 12),
            );
        }
        assert_eq!(notices.notices.len(), 9);
    }

    #[test]
    fn what_only_a_failed_gpu_had_is_lost_until_it_is_written_again() {
        let mut notices = Notices::new();
        notices.release(Block((0, 8)), &(0..8));
        notices.lose_gpu(std::iter::once(16..20));
        assert_eq!([0..4, 8..16, 12..24].map(|range| notices.has_lost(&range)), [true, false, true]);
        notices.release(Host, &(0..4));
        assert_eq!([0..4, 0..8].map(|range| notices.has_lost(&range)), [false, true]);
    }
}
