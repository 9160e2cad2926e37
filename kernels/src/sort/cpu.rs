//! The tasks of `sort.wgsl` on the CPU, with longer leaves and pieces.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use taskfront::cpu::{Spawner, TaskTree};

const LEAF: usize = 1 << 16;
const PIECE: usize = 1 << 16;

/// The two halves. Joins order every access, so relaxed atomics serve as ordinary words.
pub(super) struct Halves(pub Vec<AtomicU32>);

/// The keys from `first` that are to end up sorted in the half that starts at `half`.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub first: usize,
    pub count: usize,
    pub half: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Sort,
    Merge,
    Piece,
}

impl Halves {
    fn other(&self, half: usize) -> usize {
        self.0.len() / 2 - half
    }

    fn run(&self, Span { first, count, half }: Span) -> &[AtomicU32] {
        &self.0[half + first..][..count]
    }

    fn parts(&self, Span { first, count, half }: Span) -> [Span; 2] {
        let (left, half) = (count / 2, self.other(half));
        [Span { first, count: left, half }, Span { first: first + left, count: count - left, half }]
    }

    fn piece(&self, span: Span, start: usize) -> usize {
        let [a, b] = self.parts(span).map(|part| self.run(part));
        let (mut low, mut high) = (start.saturating_sub(b.len()), start.min(a.len()));
        while low < high {
            let middle = low.midpoint(high);
            if a[middle].load(Relaxed) <= b[start - middle - 1].load(Relaxed) {
                low = middle + 1
            } else {
                high = middle
            }
        }
        let piece = &self.run(span)[start..span.count.min(start + PIECE)];
        let key = |run: &[AtomicU32], at: usize| run.get(at).map_or(u64::MAX, |key| key.load(Relaxed).into());
        for (place, cell) in (start..).zip(piece) {
            let (from_a, from_b) = (key(a, low), key(b, place - low));
            cell.store(from_a.min(from_b) as u32, Relaxed);
            low += usize::from(from_a <= from_b);
        }
        piece.len()
    }
}

impl TaskTree for Halves {
    type Arguments = (Kind, Span);
    type Value = usize;

    fn task(&self, (kind, span): (Kind, Span), index: u32, spawner: &mut Spawner<Self>) {
        match kind {
            Kind::Sort if span.count > LEAF => {
                spawner.join((Kind::Merge, span), &self.parts(span).map(|part| (Kind::Sort, part)))
            }
            Kind::Sort => {
                let mut keys: Vec<_> =
                    self.run(Span { half: 0, ..span }).iter().map(|key| key.load(Relaxed)).collect();
                keys.sort_unstable();
                self.run(span).iter().zip(keys).for_each(|(cell, key)| cell.store(key, Relaxed));
                spawner.finish(span.count);
            }
            Kind::Merge | Kind::Piece => spawner.finish(self.piece(span, index as usize * PIECE)),
        }
    }

    fn resume(&self, (kind, span): (Kind, Span), values: &[usize], spawner: &mut Spawner<Self>) {
        match kind {
            Kind::Merge => spawner.join_range(
                (Kind::Piece, span),
                (Kind::Piece, span),
                span.count.div_ceil(PIECE) as u32,
            ),
            Kind::Sort | Kind::Piece => spawner.finish(values[0]),
        }
    }

    fn combine(&self, left: usize, right: usize) -> usize {
        left + right
    }
}
