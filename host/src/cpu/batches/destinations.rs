//! Where the results of some tasks go. They go by position, so no task carries an address.

use std::ops::Range;

use taskfront_cpu::{Executable, Rows};

use super::copy;

/// A series of *places* in a stack's words, each with room for one result.
#[derive(Clone, Copy, Default)]
pub struct Places {
    /// The first word of the first place. It is 0 if nothing waits for the results.
    pub first: u32,
    /// From one place to the next, and from one word of a result to the next.
    pub step: u32,
    pub stride: u32,
}

/// The places of the tasks of a batch.
#[derive(Default)]
pub struct Destinations {
    pub places: Places,
    /// The nth task has the place of the nth bit that is set. With no words, it has the nth place.
    pub mask: Vec<u32>,
}

impl Places {
    /// Those from the one of this `number` on.
    #[inline]
    pub fn from(self, number: u32) -> Self {
        Self { first: if self.first == 0 { 0 } else { self.first + number * self.step }, ..self }
    }
}

/// The numbers of the bits that are set in `mask`.
fn ones(mask: &[u32]) -> impl Iterator<Item = u32> {
    (0..).zip(mask).flat_map(|(word, &bits)| {
        let rests = std::iter::successors(Some(bits), |bits| Some(bits & bits.wrapping_sub(1)));
        rests.take_while(|&bits| bits != 0).map(move |bits| 32 * word + bits.trailing_zeros())
    })
}

impl Destinations {
    /// Makes these the destinations of some `rows` of the `all` that have these `places` and this `mask`.
    #[inline]
    pub fn set(&mut self, places: Places, mask: &[u32], rows: Range<u32>, all: u32) {
        self.mask.clear();
        if mask.is_empty() {
            return self.places = places.from(rows.start);
        }
        self.places = places;
        self.mask.extend_from_slice(mask);
        if rows != (0..all) {
            retain(&mut self.mask, |row| rows.contains(&row));
        }
    }

    /// The places of the tasks that have their bits in `chosen`, of which there are `count`. Their mask is left in `mask`.
    #[inline]
    pub fn choose<'a>(&self, chosen: &'a [u32], count: usize, mask: &'a mut Vec<u32>) -> (Places, &'a [u32]) {
        if self.places.first == 0 {
            return (self.places, &[]);
        }
        let mut chosen = chosen;
        if !self.mask.is_empty() {
            mask.clone_from(&self.mask);
            retain(mask, |row| chosen[row as usize / 32] >> (row % 32) & 1 == 1);
            chosen = mask;
        }
        let [first, last] =
            [chosen.iter().position(|&bits| bits != 0), chosen.iter().rposition(|&bits| bits != 0)]
                .map(|word| word.expect("some are chosen"));
        let (start, end) = (
            32 * first as u32 + chosen[first].trailing_zeros(),
            32 * last as u32 + 32 - chosen[last].leading_zeros(),
        );
        match (end - start) as usize == count {
            true => (self.places.from(start), &[]),
            false => (self.places.from(32 * first as u32), &chosen[first..=last]),
        }
    }

    /// The places from that of the first task on.
    #[inline]
    pub fn of_first(&self) -> Places {
        self.places.from(ones(&self.mask).next().unwrap_or(0))
    }

    /// The first word of the place of each of so many `tasks`.
    pub fn addresses(&self, tasks: usize) -> impl Iterator<Item = u32> {
        let in_order = 0..if self.mask.is_empty() { tasks as u32 } else { 0 };
        in_order.chain(ones(&self.mask)).map(|place| self.places.from(place).first)
    }

    /// Stores each of the `results`, which have so many `words`, in its place on a `stack`.
    #[inline]
    pub fn deliver(&self, results: Rows, words: usize, stack: &mut [u32], executable: &Executable) {
        let Places { first, step, stride } = self.places;
        for word in 0..if first == 0 { 0 } else { words } {
            let stack = &mut stack[word * stride as usize..];
            match (step, &self.mask[..]) {
                (1, []) => copy(results.column(word), &mut stack[first as usize..]),
                (1, mask) => executable.spread(
                    &results.words[word * results.stride..],
                    mask,
                    &mut stack[first as usize..],
                ),
                _ => self
                    .addresses(results.count)
                    .zip(results.column(word))
                    .for_each(|(address, &value)| stack[address as usize] = value),
            }
        }
    }
}

/// Clears the nth of the bits that are set in `mask`, unless `keeps(n)`.
fn retain(mask: &mut [u32], keeps: impl Fn(u32) -> bool) {
    let mut number = 0;
    for bits in mask {
        let mut rest = std::mem::take(bits);
        while rest != 0 {
            *bits |= u32::from(keeps(number)) << rest.trailing_zeros();
            (number, rest) = (number + 1, rest & (rest - 1));
        }
    }
}
