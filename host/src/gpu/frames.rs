//! The host's side of the `frames` buffer: the roots' results, and a pool of frames that grows before it runs out.

use bytesize::ByteSize;
use taskfront_shaders::layout::Params;
use taskfront_shaders::{Program, layout};

use super::backend::{Backend, Memory, Words};
use super::geometry::Geometry;
use super::summary::Summary;
use crate::{Error, Result};

/// The pool starts with this many claims for each worker, if they fit.
const FIRST_CLAIMS: u64 = 4;
/// It takes up to this part of the memory limit before it must: what an earlier run has left, or what it will soon need.
pub const LIMIT_OVER_AMPLE_POOL: u64 = 8;
/// Results of up to this many words are read with each summary, which saves a short run a trip to the device.
const FEW_RESULT_WORDS: u64 = 64;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Frames {
    result_words: u64,
    /// The word at which the pool starts.
    first: u64,
    /// The frames in the pool: a whole number of claims.
    capacity: u64,
    /// The frames that a worker claims at once. 0 if the program has none.
    claim: u64,
    frame_words: u64,
    workers: u64,
    /// The frames that count as claimed only because claims are whole, or that are blocks which the host has made.
    unclaimed: u64,
}

impl Frames {
    /// With no pool yet.
    pub fn new(program: &Program, geometry: &Geometry, popped_fronts: u32, result_words: u64) -> Self {
        let (workers, lanes) =
            (u64::from(geometry.workers()), u64::from(geometry.lanes) * u64::from(program.has_frames()));
        Self {
            result_words,
            // A frame then lies in as few of a cache's 32-byte sectors as it can.
            first: (1 + result_words + workers * lanes * (1 + u64::from(program.has_blocks())))
                .next_multiple_of(8),
            capacity: 0,
            claim: u64::from(popped_fronts * program.block_frames()) * lanes,
            frame_words: program.frame_words().into(),
            workers,
            unclaimed: 0,
        }
    }

    /// With a pool that cannot grow, of about as many bytes as the queues.
    pub fn fixed(program: &Program, geometry: &Geometry, popped_fronts: u32) -> Self {
        let empty = Self::new(program, geometry, popped_fronts, 0);
        let claims = geometry
            .queue_bytes()
            .saturating_sub(empty.bytes())
            .checked_div(4 * empty.claim * empty.frame_words);
        Self { capacity: claims.unwrap_or(0) * empty.claim, ..empty }
    }

    /// Tells each of `epochs` where the pool is.
    pub fn describe(&self, epochs: &mut [Params]) {
        for params in epochs {
            (params.first_frame, params.frame_capacity) = (self.first as u32, self.capacity as u32);
        }
    }

    pub fn has_run_out(&self, summary: &Summary) -> bool {
        summary.audited(layout::AUDIT_OUT_OF_FRAMES) > 0 && claimed(summary) >= self.capacity
    }

    pub fn bytes(&self) -> u64 {
        4 * (self.first + self.capacity * self.frame_words)
    }

    /// The frames whose continuations are waiting.
    pub fn in_use(&self, summary: &Summary) -> u64 {
        claimed(summary).wrapping_sub(u64::from(summary.audited(layout::AUDIT_FREE_FRAMES)) + self.unclaimed)
    }

    /// The address of the first frame.
    pub fn first(&self) -> u32 {
        self.first as u32
    }

    /// The address of the frame whose stamp a message names by this `word`. `None` if the message returns a block.
    pub fn stamped_by(&self, word: u32) -> Option<u32> {
        let slot = word.saturating_sub(self.first()) % self.frame_words as u32;
        (u64::from(slot) + 1 < self.frame_words).then_some(word - slot)
    }

    /// Makes a new pool whose first `count` frames are in use, and whose next are in `blocks`.
    pub fn adopt(
        &mut self,
        [count, blocks]: [u64; 2],
        backend: &mut impl Backend,
        spare: u64,
        limit: u64,
    ) -> Result<()> {
        let claimed = (count + blocks).next_multiple_of(self.claim);
        (self.capacity, self.unclaimed) = (claimed, claimed - count);
        let spare = spare.checked_sub(4 * claimed * self.frame_words).ok_or(Error::MemoryLimit { limit })?;
        self.grow(backend, spare, limit)?;
        if claimed > 0 {
            backend.write(Memory::Control, layout::FRAMES_CLAIMED as usize, &[claimed as u32])
        } else {
            Ok(())
        }
    }

    /// Sets the roots' `results`, and the first `frames`.
    pub fn write(&self, backend: &mut impl Backend, results: &[u32], frames: &[u32]) -> Result<()> {
        let mut parts =
            [(1, results), (self.first as usize, frames)].into_iter().filter(|(_, words)| !words.is_empty());
        parts.try_for_each(|(offset, words)| backend.write(Memory::Frames, offset, words))
    }

    /// The buffer, as far as it has been used.
    pub fn used(&self, summary: &Summary) -> Words {
        (Memory::Frames, 0..(self.first + claimed(summary) * self.frame_words) as usize)
    }

    /// The numbers of the roots' results.
    pub fn results(&self) -> Words {
        (Memory::Frames, 1..1 + self.result_words as usize)
    }

    /// The same, if there are some, and few enough to read with each summary.
    pub fn few_results(&self) -> Option<Words> {
        (1..=FEW_RESULT_WORDS).contains(&self.result_words).then(|| self.results())
    }

    /// Doubles the pool if a worker has found it empty, or grows it as far as `spare` bytes of the memory `limit` allow. A
    /// pool that is still small doubles as soon as half is claimed, so that the device need not stop for it.
    pub fn provide(
        &mut self,
        backend: &mut impl Backend,
        summary: &Summary,
        spare: u64,
        limit: u64,
    ) -> Result<()> {
        let is_small =
            2 * self.bytes() <= (limit / LIMIT_OVER_AMPLE_POOL).min(spare).min(backend.largest_buffer());
        let is_due = self.has_run_out(summary) || (is_small && 2 * claimed(summary) > self.capacity);
        if is_due { self.grow(backend, spare, limit) } else { Ok(()) }
    }

    fn grow(&mut self, backend: &mut impl Backend, spare: u64, limit: u64) -> Result<()> {
        // Frames are addressed by 32-bit words.
        let largest = backend.largest_buffer().min(u32::MAX.into());
        let fitting =
            |bytes: u64| (bytes / 4).saturating_sub(self.first) / self.frame_words / self.claim * self.claim;
        let most = fitting((self.bytes() + spare).min(largest));
        if most <= self.capacity {
            let refusal = format!(
                "results and waiting joins outgrew this adapter's largest buffer, of {}",
                ByteSize(largest)
            );
            return Err(if self.bytes() + spare <= largest {
                Error::MemoryLimit { limit }
            } else {
                Error::Unsupported(refusal)
            });
        }
        let left_over = fitting(4 * backend.words(Memory::Frames) as u64);
        let wanted = (2 * self.capacity).max(FIRST_CLAIMS * self.workers * self.claim).max(left_over);
        // Half of the room is left for tasks to spill into.
        self.capacity = wanted.min((self.capacity + most).div_ceil(2).next_multiple_of(self.claim));
        let words = (self.bytes() / 4) as usize;
        if words > backend.words(Memory::Frames) { backend.grow(Memory::Frames, words) } else { Ok(()) }
    }
}

fn claimed(summary: &Summary) -> u64 {
    summary.word(layout::FRAMES_CLAIMED).into()
}
