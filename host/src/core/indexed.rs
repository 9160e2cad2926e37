//! The buffers of the outputs that return an index. Each has the next index, the step to the one after, and then the records' words. Between intervals it
//! is one of the run's writable buffers, and at the end it becomes an output like the others.

use serde::{Deserialize, Serialize};
use taskfront_shaders::{IndexedOutput, Program};

use super::results::{Output, Results};
use crate::{Error, Result};

/// The words before the records.
pub(crate) const HEADER: usize = 2;

/// What such a buffer starts as: no records, a step of 1, and room for the largest.
pub const EMPTY: [u32; HEADER + 32] = {
    let mut words = [0; HEADER + 32];
    words[1] = 1;
    words
};

/// Indices of an output that a device had its turn at and did not use: one at each `step` from the `first`, up to the `end`. Checkpoints
/// store this type as it is.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Gap {
    /// The output's place among those that return an index.
    pub output: usize,
    pub first: u32,
    pub step: u32,
    pub end: u32,
}

/// Ends an interval in which so many devices have taken `turns` at the indices of an `output` with these `words`, given the `next` index
/// of each that has finished it. Returns the indices that are left unused.
pub(crate) fn close_turns(
    (number, output): (usize, &IndexedOutput),
    words: &mut Vec<u32>,
    next: impl Iterator<Item = u32>,
    turns: u32,
) -> Vec<Gap> {
    let start = words[0];
    let mut unused = Vec::from_iter(start..start + turns);
    next.for_each(|next| unused[((next - start) % turns) as usize] = next);
    let end = unused.iter().fold(start, |end, next| end.max((next + 1).saturating_sub(turns)));
    words[0] = end;
    words.resize(words_for(output, end.into()) as usize, 0);
    unused
        .into_iter()
        .filter(|&first| first < end)
        .map(|first| Gap { output: number, first, step: turns, end })
        .collect()
}

/// The words that the buffer of `output` needs for this `count` of records. None is shorter than it starts.
pub(crate) fn words_for(output: &IndexedOutput, count: u64) -> u64 {
    (HEADER as u64 + count * output.record.words() as u64).max(EMPTY.len() as u64)
}

/// The length to which a buffer of this `length` and header must grow, if it has no room for `more` records. It may take the `spare` bytes of a `limit`.
pub(crate) fn longer(
    output: &IndexedOutput,
    (length, [count, step]): (usize, [u32; HEADER]),
    more: u64,
    [spare, limit]: [u64; 2],
) -> Result<Option<usize>> {
    let [needed, ample] =
        [1, 2].map(|times| words_for(output, times * (u64::from(count) + more * u64::from(step))));
    let allowed = length as u64 + spare / 4;
    match needed {
        _ if needed <= length as u64 => Ok(None),
        _ if needed > allowed => Err(Error::MemoryLimit { limit }),
        (1_073_741_824..) => Err(Error::Unsupported(format!(
            "the records of `{}` outgrew the largest buffer, of 4 GiB",
            output.name
        ))),
        // Half of the room is left for the rest of the run.
        _ => Ok(Some(ample.min((needed + allowed) / 2).min((1 << 30) - 1) as usize)),
    }
}

impl Results {
    /// The buffers of the indexed outputs of `program`, which are the last.
    pub(crate) fn indexed<'a>(
        &'a mut self,
        program: &'a Program,
    ) -> impl Iterator<Item = (&'a IndexedOutput, &'a mut Vec<u32>)> {
        let first = self.buffers.len().saturating_sub(program.indexed.len());
        program.indexed.iter().zip(self.buffers[first..].iter_mut().map(|(_, words)| words))
    }

    /// The indices at which the output of this name has no record, in order. [`Self::output`] has zeros there.
    ///
    /// Devices that share a run take turns at the indices of an output that returns them, so one that makes fewer records leaves some
    /// unused. There are none on one device.
    pub fn unused_indices(&self, name: &str) -> Result<Vec<u32>> {
        Ok(self.find_output(name)?.unused_indices())
    }

    /// Makes outputs of them.
    pub(crate) fn collect_indexed(&mut self, program: &Program) {
        let gaps = std::mem::take(&mut self.gaps);
        let collected =
            self.indexed(program).enumerate().map(|(number, (IndexedOutput { name, record, .. }, words))| {
                Output {
                    gaps: gaps.iter().filter(|gap| gap.output == number).copied().collect(),
                    shape: Some(record.shape()),
                    bytes: record.unpack_all(
                        &words[HEADER..words.len().min(HEADER + words[0] as usize * record.words())],
                    ),
                    ..Output::new(name.clone().into(), record.bytes as usize, None)
                }
            });
        let collected = Vec::from_iter(collected);
        self.buffers.truncate(self.buffers.len() - collected.len());
        self.outputs.extend(collected);
    }
}

impl Output {
    pub(super) fn unused_indices(&self) -> Vec<u32> {
        let mut indices =
            Vec::from_iter(self.gaps.iter().flat_map(|gap| (gap.first..gap.end).step_by(gap.step as usize)));
        indices.sort_unstable();
        indices
    }
}
