//! The first of two passes over a graph's file, which learns all about the graph but its arcs.

use std::collections::HashMap;
use std::io::Read;

use foldhash::fast::RandomState;

use super::adjacency::check_vertices;
use super::interner::Interner;
use super::weights::is_whole;
use super::{Ids, MOST_ENTRIES, Reader, Sink, scan};
use crate::{Error, Result};

/// Arcs go to rows all over memory. Taking this many in one loop lets their cache misses overlap.
pub(super) const BATCH: usize = 1 << 10;
/// A sample has from half this many weights to this many, if the file has enough.
const SAMPLED_WEIGHTS: usize = 1 << 13;

/// What every reader of a file knows of its graph, whichever rows it keeps.
#[derive(Debug)]
pub struct Survey {
    /// The ids of the vertices, which are numbered from 0 in that order.
    pub ids: Ids,
    /// Where each vertex's row starts, and then where the last one ends. A row has an entry for each of the file's arcs
    /// that is no self-loop, since parallel arcs cannot be told until they are side by side. If there are none, the last row has
    /// one entry, since a buffer cannot be empty.
    pub offsets: Vec<u32>,
    /// Weights from all through the file, in rising order. There are none if the file has none, or they were not wanted.
    pub sampled_weights: Vec<f64>,
    /// What was guessed, and what may not be as the file's author meant.
    pub notes: Vec<String>,
    /// Whether some weight is not whole.
    pub(super) has_fraction: bool,
    /// Whether each arc has its mirror too.
    pub(super) is_undirected: bool,
}

impl Survey {
    pub(super) fn read(reader: Reader, input: &mut dyn Read, is_undirected: bool) -> Result<Self> {
        let mut surveyor = Surveyor { is_undirected, ..Surveyor::default() };
        scan(reader, input, &mut surveyor)?;
        surveyor.count_batch();
        let Surveyor { declared, interner, rows, entries, mut sample, mut notes, has_fraction, .. } =
            surveyor;
        let (mut vertices, lengths): (Vec<_>, Vec<_>) = rows.into_lengths().unzip();
        let ids = reader.number_vertices(declared, interner, &mut vertices, &mut notes);
        check_vertices(ids.count())?;
        if entries > u64::from(2 * MOST_ENTRIES) {
            return Err(Error(format!(
                "{} has {entries} arcs with their mirrors, and a graph has at most {}",
                reader.name,
                2 * MOST_ENTRIES
            )));
        }
        let mut offsets = vec![0; ids.count() as usize + 1];
        vertices.into_iter().zip(lengths).for_each(|(vertex, length)| offsets[vertex as usize] = length);
        offsets.iter_mut().fold(0, |start, offset| start + std::mem::replace(offset, start));
        offsets[ids.count() as usize] = entries.max(1) as u32;
        sample.weights.sort_unstable_by(f64::total_cmp);
        Ok(Self { ids, offsets, sampled_weights: sample.weights, notes, has_fraction, is_undirected })
    }

    /// Whether the arcs have weights of their own.
    pub fn is_weighted(&self) -> bool {
        !self.sampled_weights.is_empty()
    }
}

#[derive(Default)]
struct Surveyor {
    is_undirected: bool,
    declared: Option<u32>,
    interner: Interner,
    /// The tokens of the arcs that have yet to be counted.
    batch: Vec<[u32; 2]>,
    rows: RowLengths,
    /// The sum of the rows' lengths.
    entries: u64,
    sample: Sample,
    has_fraction: bool,
    notes: Vec<String>,
}

impl Surveyor {
    fn count_batch(&mut self) {
        for [source, target] in self.batch.drain(..) {
            let (forward, backward) = (source != target, source != target && self.is_undirected);
            self.rows.add(source, forward);
            // Where a header has declared the vertices, none needs to be seen.
            if backward || self.declared.is_none() {
                self.rows.add(target, backward);
            }
            self.entries += u64::from(forward) + u64::from(backward);
        }
    }
}

impl Sink for Surveyor {
    fn declare(&mut self, vertices: u32) {
        self.declared = Some(vertices);
    }

    fn name(&mut self, name: &str) -> u64 {
        self.interner.name(name)
    }

    fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    #[inline(always)]
    fn add(&mut self, _: u64, ends: [u64; 2], weight: Option<f64>) {
        self.batch.push(self.interner.tokens(ends, self.declared.is_some()));
        if self.batch.len() == BATCH {
            self.count_batch();
        }
        if let Some(weight) = weight {
            self.has_fraction |= !is_whole(weight);
            self.sample.add(weight);
        }
    }
}

/// The length of the row of each token that has been seen. Each is kept as one more than it is, so that 0 is unseen.
///
/// Tokens may be few and far apart, so the table grows only when enough have been seen beyond it.
#[derive(Default)]
struct RowLengths {
    table: Vec<u32>,
    beyond: HashMap<u32, u32, RandomState>,
}

impl RowLengths {
    /// The most slots that the table takes for each token that it takes in as it grows.
    const SLOTS_PER_TOKEN: usize = 8;

    /// A length can wrap only in a file that is refused for its count of arcs.
    #[inline(always)]
    fn add(&mut self, token: u32, has_entry: bool) {
        let length = match self.table.get_mut(token as usize) {
            Some(length) => length,
            None => self.outside_table(token),
        };
        *length = (*length).max(1).wrapping_add(has_entry.into());
    }

    #[inline(never)]
    fn outside_table(&mut self, token: u32) -> &mut u32 {
        let slots = (token as usize + 1).next_power_of_two();
        if slots > Self::SLOTS_PER_TOKEN * self.beyond.len() {
            return self.beyond.entry(token).or_default();
        }
        self.table.resize(slots, 0);
        for (token, length) in self.beyond.extract_if(|&token, _| (token as usize) < slots) {
            self.table[token as usize] = length;
        }
        self.beyond.shrink_to_fit();
        &mut self.table[token as usize]
    }

    /// Each token that has been seen, with the length of its row.
    fn into_lengths(self) -> impl Iterator<Item = (u32, u32)> {
        let all = self.table.into_iter().zip(0..).map(|(length, token)| (token, length)).chain(self.beyond);
        all.filter_map(|(token, length)| Some((token, length.checked_sub(1)?)))
    }
}

/// One weight in every 2 to the power of `halvings`.
#[derive(Default)]
struct Sample {
    weights: Vec<f64>,
    seen: u64,
    halvings: u32,
}

impl Sample {
    #[inline(always)]
    fn add(&mut self, weight: f64) {
        if self.seen.trailing_zeros() >= self.halvings {
            if self.weights.len() == SAMPLED_WEIGHTS {
                self.weights = self.weights.iter().copied().step_by(2).collect();
                self.halvings += 1;
            }
            self.weights.push(weight);
        }
        self.seen += 1;
    }
}
