//! What has changed in one buffer.

use std::ops::Range;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Diff {
    /// The buffer's length in words. Only that of an indexed output changes.
    length: u32,
    /// The runs of words that have changed, and then all their words.
    runs: Vec<Range<u32>>,
    #[serde(with = "as_bytes")]
    words: Vec<u32>,
    /// The place and the bits of each `f16` whose neighbour in the same word has not changed.
    halves: Vec<(u32, u16)>,
}

impl Diff {
    /// Makes `twin` equal to `now`, from the word `first` on and as far as `now` goes, and returns what that has changed. If the buffer `has_halves`,
    /// another device may be writing to the other half of a word.
    pub fn between(
        twin: &mut Vec<u32>,
        now: impl ExactSizeIterator<Item = u32>,
        first: usize,
        has_halves: bool,
    ) -> Self {
        twin.resize(twin.len().max(now.len()), 0);
        let mut diff = Self { length: twin.len() as u32, ..Self::default() };
        for ((place, old), new) in (0..).zip(twin).zip(now).skip(first) {
            let changed = *old ^ new;
            if changed == 0 {
                continue;
            }
            *old = new;
            if has_halves && (changed >> 16 == 0 || changed << 16 == 0) {
                let half = u32::from(changed << 16 == 0);
                diff.halves.push((2 * place + half, (new >> (16 * half)) as u16));
                continue;
            }
            match diff.runs.last_mut() {
                Some(run) if run.end == place => run.end += 1,
                _ => diff.runs.push(place..place + 1),
            }
            diff.words.push(new);
        }
        diff
    }

    /// Whether it would leave a buffer of this `length` as it is.
    pub fn changes_nothing(&self, length: usize) -> bool {
        self.runs.is_empty() && self.halves.is_empty() && self.length as usize <= length
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.runs) + size_of_val(&*self.words) + size_of_val(&*self.halves)
    }

    /// The words from the first that it changes to the last.
    pub fn extent(&self) -> Option<Range<usize>> {
        let halves = self
            .halves
            .first()
            .into_iter()
            .chain(self.halves.last())
            .map(|&(place, _)| place / 2..place / 2 + 1);
        let ends = self.runs.first().into_iter().chain(self.runs.last()).cloned().chain(halves);
        ends.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
            .map(|words| words.start as usize..words.end as usize)
    }

    pub fn apply(&self, buffer: &mut Vec<u32>) {
        buffer.resize(buffer.len().max(self.length as usize), 0);
        let mut words = &self.words[..];
        for run in &self.runs {
            let new = words.split_off(..run.len()).expect("each run has its words");
            buffer[run.start as usize..run.end as usize].copy_from_slice(new);
        }
        for &(place, bits) in &self.halves {
            let (word, shift) = (&mut buffer[place as usize / 2], 16 * (place % 2));
            *word = *word & !(0xffff << shift) | u32::from(bits) << shift;
        }
    }
}

/// Sends words by one copy, where postcard would make a varint of each. Every rank is the same build, so it has the same byte order.
mod as_bytes {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(words: &[u32], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytemuck::cast_slice(words))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u32>, D::Error> {
        <&[u8]>::deserialize(deserializer).map(bytemuck::pod_collect_to_vec)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_writers_of_different_halves_merge_in_either_order() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let first = Vec::from_iter((0..2 * random.usize(..20)).map(|_| random.u16(..3)));
            let (mut copies, mut expected) = ([first.clone(), first.clone()], first.clone());
            for (place, half) in expected.iter_mut().enumerate() {
                if let Some(copy) = copies.get_mut(random.usize(..3)) {
                    *half = random.u16(..3);
                    copy[place] = *half;
                }
            }
            let words = |halves: &[u16]| bytemuck::pod_collect_to_vec::<_, u32>(halves);
            let mut diffs =
                copies.map(|copy| Diff::between(&mut words(&first), words(&copy).into_iter(), 0, true));
            random.shuffle(&mut diffs);
            let mut merged = words(&first);
            diffs.iter().for_each(|diff| diff.apply(&mut merged));
            assert_eq!(merged, words(&expected));
        }
    }
}
