//! The buffers of the outputs that return an index. Each has a count, and then the words of that many records. Between intervals it
//! is one of the run's writable buffers, and at the end it becomes an output like the others.

use taskfront_shaders::{IndexedOutput, Program};

use super::results::{Output, Results};
use crate::{Error, Result};

/// What such a buffer starts as: no records, and room for the largest.
pub const EMPTY: [u32; 33] = [0; 33];

/// The words that the buffer of `output` needs for this `count` of records. None is shorter than it starts.
pub(crate) fn words_for(output: &IndexedOutput, count: u64) -> u64 {
    (1 + count * output.record.words() as u64).max(EMPTY.len() as u64)
}

/// The length to which a buffer of this `length` and `count` must grow, if it has no room for `more` records. It may take the `spare` bytes of a `limit`.
pub(crate) fn longer(
    output: &IndexedOutput,
    (length, count): (usize, u32),
    more: u64,
    [spare, limit]: [u64; 2],
) -> Result<Option<usize>> {
    let [needed, ample] = [1, 2].map(|times| words_for(output, times * (u64::from(count) + more)));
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

    /// Makes outputs of them.
    pub(crate) fn collect_indexed(&mut self, program: &Program) {
        let collected = self.indexed(program).map(|(IndexedOutput { name, record, .. }, words)| Output {
            shape: Some(record.shape()),
            bytes: record.unpack_all(&words[1..words.len().min(1 + words[0] as usize * record.words())]),
            ..Output::new(name.clone().into(), record.bytes as usize, None)
        });
        let collected = Vec::from_iter(collected);
        self.buffers.truncate(self.buffers.len() - collected.len());
        self.outputs.extend(collected);
    }
}
