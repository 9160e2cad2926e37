//! Which device owns which elements of a buffer. A buffer is split among the ranks first, and then each rank's part among its devices. So a
//! rank can read its part before it knows anything of the others.

use std::borrow::Cow;
use std::ops::Range;

use taskfront_shaders::{Binding, Scheme, Sharing};

use crate::{Error, Result};

/// A buffer that has owners: one that is partitioned, or that a task prefers to be near.
#[derive(Debug)]
pub(crate) struct Partition<'a> {
    /// Its place among the program's bindings.
    pub binding: usize,
    /// The elements of the whole buffer, and the words of each.
    pub length: u32,
    pub element_words: usize,
    /// Whether this rank has been given all of it.
    pub is_whole: bool,
    scheme: &'a Scheme,
    /// Those of its sparse matrix, if the scheme has one.
    offsets: Cow<'a, [u32]>,
}

/// Some of a buffer's elements: a run of `block` at each `stride` from the `first`, up to the `end`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    first: u32,
    block: u32,
    stride: u64,
    end: u32,
}

/// What one device owns of a buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Share {
    /// As elements of the whole buffer, and of its rank's part.
    pub of_whole: Part,
    pub of_rank: Part,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    /// The device that has this place among those of this rank that take part.
    Device(usize),
    /// One of the devices of another rank.
    Rank(u32),
}

/// The owners of a buffer's elements, as one rank sees them.
#[derive(Debug)]
pub struct Owners {
    rank: u32,
    length: u32,
    split: Split,
}

#[derive(Debug)]
enum Split {
    /// The first element of each rank, and then the end. Then the same for this rank's devices.
    Runs {
        ranks: Vec<u32>,
        devices: Vec<u32>,
    },
    Cyclic {
        block: u32,
        ranks: u32,
        devices: u32,
    },
}

/// The starts of so many `parts` of some `rows`, and then their end. They have about equal sums of rows and entries.
fn split_rows(offsets: &[u32], rows: Range<u32>, parts: u32) -> Vec<u32> {
    let weight = |row: u32| u64::from(row) + offsets.get(row as usize).map_or(0, |&offset| u64::from(offset));
    let start = |part: u32| {
        let before = u128::from(weight(rows.end) - weight(rows.start)) * u128::from(part) / u128::from(parts);
        let (wanted, mut range) = (weight(rows.start) + before as u64, rows.clone());
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end);
            range = if weight(middle) < wanted { middle + 1..range.end } else { range.start..middle };
        }
        range.start
    };
    (0..=parts).map(start).collect()
}

/// The rows that a `rank` owns of so many `rows`. Their `offsets` are empty if they are to be split in equal blocks.
pub(crate) fn rows_of(offsets: &[u32], rows: u32, rank: u32, ranks: u32) -> Range<u32> {
    let starts = split_rows(offsets, 0..rows, ranks);
    starts[rank as usize]..starts[rank as usize + 1]
}

impl<'a> Partition<'a> {
    /// The partition of a buffer of this `length`, at this `place` among the bindings. `offsets` gives the words of another by its name.
    pub fn new(
        (place, binding): (usize, &'a Binding),
        (length, is_whole): (u32, bool),
        offsets: impl FnOnce(&str) -> Result<Cow<'a, [u32]>>,
    ) -> Result<Self> {
        let scheme =
            if let Sharing::Partitioned(scheme) = &binding.sharing { scheme } else { &Scheme::Blocks };
        let (name, element_words) = (&binding.name, binding.stride().unwrap_or(4) as usize / 4);
        let mut partition =
            Self { binding: place, length, element_words, is_whole, scheme, offsets: Cow::default() };
        let (Scheme::Rows(other) | Scheme::Entries(other)) = scheme else { return Ok(partition) };
        partition.offsets = offsets(other)?;
        let (rows, entries) =
            (partition.offsets.len().saturating_sub(1), partition.offsets.last().copied().unwrap_or(0));
        let (needed, noun) =
            if let Scheme::Rows(_) = scheme { (rows, "rows") } else { (entries as usize, "entries") };
        if !partition.offsets.is_sorted() {
            Err(Error::Invalid(format!(
                "`{other}` has the offsets of the rows of `{name}`, so it must never fall"
            )))
        } else if (length as usize) < needed {
            Err(Error::Invalid(format!(
                "`{name}` has {length} elements, but `{other}` gives it {needed} {noun}"
            )))
        } else {
            Ok(partition)
        }
    }

    /// Its owners, for this `rank` and so many `devices` of it.
    pub fn owners(&self, rank: u32, ranks: u32, devices: u32) -> Owners {
        if let Scheme::Cyclic(block) = *self.scheme {
            return Owners { rank, length: self.length, split: Split::Cyclic { block, ranks, devices } };
        }
        let rows = if let Scheme::Blocks = self.scheme {
            self.length
        } else {
            self.offsets.len().saturating_sub(1) as u32
        };
        let of_ranks = split_rows(&self.offsets, 0..rows, ranks);
        let of_devices =
            split_rows(&self.offsets, of_ranks[rank as usize]..of_ranks[rank as usize + 1], devices);
        let element = |&row: &u32| {
            if let Scheme::Entries(_) = self.scheme {
                self.offsets.get(row as usize).copied().unwrap_or(0)
            } else {
                row
            }
        };
        let [mut of_ranks, mut of_devices] =
            [of_ranks, of_devices].map(|rows| Vec::from_iter(rows.iter().map(element)));
        // Elements that are in no row go to the nearest owner.
        (of_ranks[0], of_ranks[ranks as usize]) = (0, self.length);
        (of_devices[0], of_devices[devices as usize]) =
            (of_ranks[rank as usize], of_ranks[rank as usize + 1]);
        Owners { rank, length: self.length, split: Split::Runs { ranks: of_ranks, devices: of_devices } }
    }

    /// All that a `rank` owns.
    pub fn part_of(&self, rank: u32, ranks: u32) -> Part {
        self.owners(rank, ranks, 1).share(0).of_whole
    }

    /// A sum over the `words` of a `rank`'s part. That of all the ranks is the same however many there are.
    pub fn digest(&self, words: &[u32], rank: u32, ranks: u32) -> u64 {
        let (part, mut sum, mut rest) = (self.part_of(rank, ranks), 0_u64, words);
        for run in part.runs(self.element_words) {
            let own = if self.is_whole {
                &words[run.clone()]
            } else {
                rest.split_off(..run.len()).expect("the part is whole")
            };
            for (place, &word) in run.zip(own) {
                // The finaliser of SplitMix64.
                let mut mixed = ((place as u64) << 32 | u64::from(word))
                    .wrapping_add(0x9e37_79b9_7f4a_7c15_u64.wrapping_mul(self.binding as u64 + 1));
                mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
                mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
                sum = sum.wrapping_add(mixed ^ mixed >> 31);
            }
        }
        sum
    }
}

impl Owners {
    /// The owner of the element at this `index`, and how many it has from there on. An index past the end stands for the last.
    #[inline]
    pub(crate) fn of(&self, index: u32) -> (Owner, u32) {
        let element = index.min(self.length.saturating_sub(1));
        let (rank, device, end) = match &self.split {
            Split::Runs { ranks, devices } => {
                let find =
                    |starts: &[u32]| starts[1..starts.len() - 1].partition_point(|&start| start <= element);
                let (rank, device) = (find(ranks), find(devices));
                (
                    rank as u32,
                    device,
                    if rank as u32 == self.rank { devices[device + 1] } else { ranks[rank + 1] },
                )
            }
            Split::Cyclic { block, ranks, devices } => {
                let (number, is_alone) = (element / block, ranks * devices == 1);
                (
                    number % ranks,
                    (number / ranks % devices) as usize,
                    if is_alone { self.length } else { (number + 1).saturating_mul(*block) },
                )
            }
        };
        (
            if rank == self.rank { Owner::Device(device) } else { Owner::Rank(rank) },
            if end >= self.length { u32::MAX } else { end - element },
        )
    }

    pub(crate) fn share(&self, device: usize) -> Share {
        match self.split {
            Split::Runs { ref devices, .. } => {
                let (first, block) = (devices[device], devices[device + 1] - devices[device]);
                let of_whole = Part { first, block, stride: u32::MAX.into(), end: self.length };
                Share { of_whole, of_rank: Part { first: first - devices[0], ..of_whole } }
            }
            Split::Cyclic { block, ranks, devices } => {
                let dealt = |turn: u32, turns: u32, end: u32| Part {
                    first: turn.saturating_mul(block),
                    block,
                    stride: u64::from(turns) * u64::from(block),
                    end,
                };
                let in_rank = dealt(self.rank, ranks, self.length).count() as u32;
                Share {
                    of_whole: dealt(self.rank + ranks * device as u32, ranks * devices, self.length),
                    of_rank: dealt(device as u32, devices, in_rank),
                }
            }
        }
    }
}

impl Part {
    /// Its runs of words, in a buffer whose elements have so many `words`.
    fn runs(self, words: usize) -> impl Iterator<Item = Range<usize>> {
        let starts = (self.first..self.end).step_by(self.stride.try_into().unwrap_or(usize::MAX));
        starts.map(move |start| {
            start as usize * words..start.saturating_add(self.block).min(self.end) as usize * words
        })
    }

    /// How many elements it has.
    pub fn count(self) -> usize {
        let span = u64::from(self.end.saturating_sub(self.first));
        (span / self.stride * u64::from(self.block) + (span % self.stride).min(self.block.into())) as usize
    }

    /// Whether it has all of so many elements from this `index` on. An index past the end stands for the last.
    #[inline]
    pub fn contains(self, index: u32, count: u32) -> bool {
        let last = self.end.saturating_sub(1);
        let (index, count) = (index.min(last), count.min(1 + last - index.min(last)));
        index.checked_sub(self.first).is_some_and(|offset| {
            let offset = if u64::from(offset) < self.stride { offset } else { offset % self.stride as u32 };
            offset + count <= self.block
        })
    }

    /// The four words that a program is given for it.
    pub fn words(self) -> [u32; 4] {
        [self.first, self.block, self.stride.try_into().unwrap_or(u32::MAX), self.end]
    }

    /// Its elements of a `buffer`, whose elements have so many `words`.
    pub fn select(self, buffer: Cow<'_, [u32]>, words: usize) -> Cow<'_, [u32]> {
        let mut runs = self.runs(words);
        match (buffer, runs.next().unwrap_or_default(), runs.next()) {
            (Cow::Borrowed(buffer), only, None) => buffer[only].into(),
            (buffer, ..) => self.runs(words).flat_map(|run| &buffer[run]).copied().collect(),
        }
    }

    /// The reverse: writes its `elements` to their places in `buffer`.
    pub fn place(self, mut elements: &[u32], buffer: &mut [u32], words: usize) {
        for run in self.runs(words) {
            let own = elements.split_off(..run.len()).expect("the part is whole");
            buffer[run].copy_from_slice(own);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_element_has_one_owner_on_which_all_agree() {
        let mut random = fastrand::Rng::with_seed(1);
        for turn in 0..2000 {
            let mut offsets = Vec::from_iter((0..random.usize(1..12)).map(|_| random.u32(..30)));
            offsets.sort_unstable();
            let schemes = [
                Scheme::Blocks,
                Scheme::Cyclic(random.u32(1..5)),
                Scheme::Rows(String::new()),
                Scheme::Entries(String::new()),
            ];
            let length = [1, 1, offsets.len() as u32, offsets[offsets.len() - 1] + 1][turn % 4]
                + random.u32(..[40, 40, 2, 2][turn % 4]);
            let offsets = if turn % 4 < 2 { Vec::new() } else { offsets }.into();
            let partition = Partition {
                binding: 0,
                length,
                element_words: 1,
                is_whole: true,
                scheme: &schemes[turn % 4],
                offsets,
            };
            let (ranks, whole, mut all, mut digest) =
                (random.u32(1..6), Vec::from_iter(0..length), Vec::new(), 0_u64);
            for rank in 0..ranks {
                let (devices, of_rank) =
                    (random.u32(1..4), partition.part_of(rank, ranks).select((&whole).into(), 1));
                let (owners, other) =
                    (partition.owners(rank, ranks, devices), partition.owners((rank + 1) % ranks, ranks, 2));
                digest = digest.wrapping_add(partition.digest(&whole, rank, ranks));
                for device in 0..devices as usize {
                    let share = owners.share(device);
                    let own = share.of_whole.select((&whole).into(), 1);
                    assert_eq!(
                        (&own, own.len()),
                        (&share.of_rank.select((&*of_rank).into(), 1), share.of_whole.count())
                    );
                    for index in 0..length + 2 {
                        let (is_own, (owner, alike)) =
                            (own.contains(&index.min(length - 1)), owners.of(index));
                        assert_eq!(
                            [owner == Owner::Device(device), share.of_whole.contains(index, 1)],
                            [is_own; 2]
                        );
                        assert!(
                            alike > 0
                                && (index..length)
                                    .take(alike as usize)
                                    .all(|next| owners.of(next).0 == owner)
                        );
                        assert!(!is_own || ranks == 1 || other.of(index).0 == Owner::Rank(rank));
                    }
                    all.extend_from_slice(&own);
                }
            }
            all.sort_unstable();
            assert_eq!((&all, digest), (&whole, partition.digest(&whole, 0, 1)));
        }
    }
}
