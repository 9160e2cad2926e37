//! The merge sort of `sort.wgsl` as a task tree in Rust, whose leaves are long and call the standard library's sort.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use taskfront::cpu::{Spawner, TaskTree};

const LEAF: u32 = 1 << 16;
/// The keys that one task of a merge places.
const PIECE: u32 = 1 << 16;

/// Joins order every access, so relaxed atomics serve as ordinary words.
pub(super) struct Halves<'a> {
    pub keys: &'a [AtomicU32],
}

#[derive(Clone, Copy)]
pub(super) enum Call {
    Sort([u32; 3]),
    Merge([u32; 4]),
    Piece([u32; 4]),
    Add,
}

impl Halves<'_> {
    fn other(&self, half: u32) -> u32 {
        self.keys.len() as u32 / 2 - half
    }

    fn run(&self, start: u32, count: u32) -> &[AtomicU32] {
        &self.keys[start as usize..][..count as usize]
    }

    fn piece(&self, [first, half, left, right]: [u32; 4], number: u32) -> u32 {
        let (a, b) = self.run(self.other(half) + first, left + right).split_at(left as usize);
        let start = number * PIECE;
        let piece = self.run(half + first + start, PIECE.min(left + right - start));
        let start = start as usize;
        let (mut low, mut high) = (start.saturating_sub(b.len()), start.min(a.len()));
        while low < high {
            let middle = low.midpoint(high);
            if a[middle].load(Relaxed) <= b[start - middle - 1].load(Relaxed) {
                low = middle + 1
            } else {
                high = middle
            }
        }
        let key = |run: &[AtomicU32], at: usize| run.get(at).map_or(u64::MAX, |key| key.load(Relaxed).into());
        for (place, cell) in (start..).zip(piece) {
            let (from_a, from_b) = (key(a, low), key(b, place - low));
            cell.store(from_a.min(from_b) as u32, Relaxed);
            low += usize::from(from_a <= from_b);
        }
        piece.len() as u32
    }
}

impl TaskTree for Halves<'_> {
    type Arguments = Call;
    type Value = u32;

    fn task(&self, call: Call, index: u32, spawner: &mut Spawner<Self>) {
        match call {
            Call::Sort([first, count, half]) if count > LEAF => {
                let (left, source) = (count / 2, self.other(half));
                let parts = [[first, left, source], [first + left, count - left, source]];
                spawner.join(Call::Merge([first, half, 0, 0]), &parts.map(Call::Sort));
            }
            Call::Sort([first, count, half]) => {
                let mut keys: Vec<_> = self.run(first, count).iter().map(|key| key.load(Relaxed)).collect();
                keys.sort_unstable();
                self.run(half + first, count)
                    .iter()
                    .zip(keys)
                    .for_each(|(cell, key)| cell.store(key, Relaxed));
                spawner.finish(count);
            }
            Call::Merge(runs @ [.., left, right]) => {
                spawner.join_range(Call::Add, Call::Piece(runs), (left + right).div_ceil(PIECE));
            }
            Call::Piece(runs) => spawner.finish(self.piece(runs, index)),
            Call::Add => unreachable!("it only ever continues a join"),
        }
    }

    fn resume(&self, call: Call, values: &[u32], spawner: &mut Spawner<Self>) {
        match call {
            Call::Merge([first, half, ..]) => {
                self.task(Call::Merge([first, half, values[0], values[1]]), 0, spawner)
            }
            _ => spawner.finish(values[0]),
        }
    }

    fn combine(&self, left: u32, right: u32) -> u32 {
        left + right
    }
}
