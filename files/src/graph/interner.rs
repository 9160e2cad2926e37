//! Numbering an edge list's ids, which may be sparse and have 64 bits, or be names.

use std::collections::HashMap;

use foldhash::fast::RandomState;

use super::Ids;

/// An id below this is its own token, and is renumbered through a bitmap.
pub(super) const DENSE: u32 = 1 << 26;

/// Gives each id a 32-bit token while the file is read.
#[derive(Default)]
pub(super) struct Interner {
    /// One more than the greatest of the ids that are their own tokens.
    dense_end: u32,
    sparse: HashMap<u64, u32, RandomState>,
    /// Each name, with the id that stands for it.
    names: HashMap<Box<str>, u32, RandomState>,
}

impl Interner {
    /// The tokens of an arc's ends. If a header has declared the ids, each token is its vertex already.
    #[inline(always)]
    pub fn tokens(&mut self, [source, target]: [u64; 2], is_declared: bool) -> [u32; 2] {
        match is_declared {
            true => [source as u32 - 1, target as u32 - 1],
            false => [self.token(source), self.token(target)],
        }
    }

    #[inline(always)]
    fn token(&mut self, id: u64) -> u32 {
        if id < DENSE.into() {
            self.dense_end = self.dense_end.max(id as u32 + 1);
            return id as u32;
        }
        self.sparse_token(id)
    }

    #[inline(never)]
    fn sparse_token(&mut self, id: u64) -> u32 {
        // A file with that many ids is refused once it has been read.
        let next = DENSE.saturating_add(self.sparse.len() as u32);
        *self.sparse.entry(id).or_insert(next)
    }

    /// The id that stands for `name`. They count from 0, as the names are first seen.
    pub fn name(&mut self, name: &str) -> u64 {
        let next = self.names.len() as u32;
        self.names.get(name).copied().unwrap_or_else(|| *self.names.entry(name.into()).or_insert(next)).into()
    }

    /// Turns each of `tokens` into the rank of its id, or of its name.
    pub fn renumber(mut self, tokens: &mut [u32]) -> Ids {
        let mut names = Vec::from_iter(std::mem::take(&mut self.names));
        let ids = self.rank_ids(tokens);
        if names.is_empty() {
            return Ids::Listed(ids);
        }
        names.sort_unstable();
        let mut ranks = vec![0; names.len()];
        (0..).zip(&names).for_each(|(rank, (_, id))| ranks[*id as usize] = rank);
        tokens.iter_mut().for_each(|token| *token = ranks[*token as usize]);
        Ids::Named(names.into_iter().map(|(name, _)| name).collect())
    }

    /// Returns the ids in order.
    fn rank_ids(self, tokens: &mut [u32]) -> Vec<u64> {
        let dense = RankedBits::new(self.dense_end, tokens.iter().copied().filter(|&token| token < DENSE));
        let mut ids = Vec::from_iter(dense.members().map(u64::from));

        let mut sparse: Vec<_> = self.sparse.into_iter().collect();
        sparse.sort_unstable();
        let mut ranks = vec![0; sparse.len()];
        for (id, token) in sparse {
            ranks[(token - DENSE) as usize] = ids.len() as u32;
            ids.push(id);
        }
        for token in tokens {
            *token = dense.rank(*token).unwrap_or_else(|| ranks[(*token - DENSE) as usize]);
        }
        ids
    }
}

/// A set of numbers. Each word of its bits has the count of the members before it, so ranks stay in cache where a table would not.
pub(super) struct RankedBits(Vec<[u32; 2]>);

impl RankedBits {
    /// The `members` are below `end`, and may come more than once.
    pub fn new(end: u32, members: impl Iterator<Item = u32>) -> Self {
        let mut words = vec![[0_u32; 2]; end.div_ceil(32) as usize];
        members.for_each(|member| words[member as usize / 32][0] |= 1 << (member % 32));
        words.iter_mut().fold(0, |count, [bits, before]| {
            *before = count;
            count + bits.count_ones()
        });
        Self(words)
    }

    /// How many members are less than `number`, unless that is past the last word.
    #[inline(always)]
    pub fn rank(&self, number: u32) -> Option<u32> {
        let [bits, before] = self.0.get(number as usize / 32)?;
        Some(before + (bits & ((1 << (number % 32)) - 1)).count_ones())
    }

    fn members(&self) -> impl Iterator<Item = u32> {
        (0..).step_by(32).zip(&self.0).flat_map(|(first, &[bits, _])| {
            let sets = std::iter::successors(Some(bits), |bits| Some(bits & bits.wrapping_sub(1)));
            sets.take_while(|&bits| bits != 0).map(move |bits| first + bits.trailing_zeros())
        })
    }
}
