//! The host's side of the `frames` buffer: the roots' results, and a pool of frames that grows when it runs out.

use bytesize::ByteSize;
use taskfront_shaders::layout::Params;
use taskfront_shaders::{Program, layout};

use super::backend::{Backend, Memory};
use super::control::Control;
use super::geometry::Geometry;
use crate::{Error, Result};

/// The pool starts with this many blocks for each worker, if they fit.
const FIRST_BLOCKS: u64 = 4;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Frames {
    result_words: u64,
    /// The word at which the pool starts.
    first: u64,
    /// The frames in the pool: a whole number of blocks.
    capacity: u64,
    /// The frames that a worker claims at once. 0 if the program has none.
    block: u64,
    frame_words: u64,
    workers: u64,
    /// The frames that count as claimed only because claims are of whole blocks.
    unclaimed: u64,
}

impl Frames {
    /// With no pool yet.
    pub fn new(program: &Program, geometry: &Geometry, popped_fronts: u32, result_words: u64) -> Self {
        let (workers, lanes) =
            (u64::from(geometry.workers()), u64::from(geometry.lanes) * u64::from(program.has_frames()));
        Self {
            result_words,
            first: 1 + result_words + workers * lanes,
            capacity: 0,
            block: u64::from(popped_fronts) * lanes,
            frame_words: program.frame_words().into(),
            workers,
            unclaimed: 0,
        }
    }

    /// With a pool that cannot grow, of about as many bytes as the queues.
    pub fn fixed(program: &Program, geometry: &Geometry, popped_fronts: u32) -> Self {
        let empty = Self::new(program, geometry, popped_fronts, 0);
        let blocks =
            geometry.bytes().saturating_sub(empty.bytes()).checked_div(4 * empty.block * empty.frame_words);
        Self { capacity: blocks.unwrap_or(0) * empty.block, ..empty }
    }

    /// Tells each of `epochs` where the pool is.
    pub fn describe(&self, epochs: &mut [Params]) {
        for params in epochs {
            (params.first_frame, params.frame_capacity) = (self.first as u32, self.capacity as u32);
        }
    }

    pub fn has_run_out(&self, control: &Control) -> bool {
        u64::from(control.word(layout::FRAMES_CLAIMED)) > self.capacity
    }

    pub fn bytes(&self) -> u64 {
        4 * (self.first + self.capacity * self.frame_words)
    }

    /// The frames whose continuations are waiting.
    pub fn in_use(&self, control: &Control) -> u64 {
        self.claimed(control).wrapping_sub(control.free_frames() + self.unclaimed)
    }

    fn claimed(&self, control: &Control) -> u64 {
        u64::from(control.word(layout::FRAMES_CLAIMED)).min(self.capacity)
    }

    /// The address of the first frame.
    pub fn first(&self) -> u32 {
        self.first as u32
    }

    /// The address of the frame which has this `word`.
    pub fn holding(&self, word: u32) -> u32 {
        word - word.saturating_sub(self.first()) % self.frame_words as u32
    }

    /// Makes a new pool whose first `count` frames are in use.
    pub fn adopt(
        &mut self,
        count: u64,
        backend: &mut dyn Backend,
        control: &mut Control,
        spare: u64,
        limit: u64,
    ) -> Result<()> {
        let claimed = count.next_multiple_of(self.block);
        (self.capacity, self.unclaimed) = (claimed, claimed - count);
        let spare = spare.checked_sub(4 * claimed * self.frame_words).ok_or(Error::MemoryLimit { limit })?;
        self.grow(backend, control, spare, limit)
    }

    /// Sets the roots' `results`, and the first `frames`.
    pub fn write(&self, backend: &mut dyn Backend, results: &[u32], frames: &[u32]) -> Result<()> {
        backend.write(Memory::Frames, 1, results)?;
        backend.write(Memory::Frames, self.first as usize, frames)
    }

    /// The buffer as far as it has been used, and how many words the roots' results have.
    pub fn read(&self, backend: &mut dyn Backend, control: &Control) -> Result<(Vec<u32>, usize)> {
        let used = 0..(self.first + self.claimed(control) * self.frame_words) as usize;
        Ok((backend.read(Memory::Frames, &[used])?, self.result_words as usize))
    }

    /// Doubles the pool if a worker has found it empty, or grows it as far as `spare` bytes of the memory `limit` allow.
    pub fn provide(
        &mut self,
        backend: &mut dyn Backend,
        control: &mut Control,
        spare: u64,
        limit: u64,
    ) -> Result<()> {
        if self.block == 0 || (self.capacity > 0 && !self.has_run_out(control)) {
            return Ok(());
        }
        self.grow(backend, control, spare, limit)
    }

    fn grow(
        &mut self,
        backend: &mut dyn Backend,
        control: &mut Control,
        spare: u64,
        limit: u64,
    ) -> Result<()> {
        // Frames are addressed by 32-bit words.
        let largest = backend.largest_buffer().min(u32::MAX.into());
        let room = (self.bytes() + spare).min(largest).saturating_sub(4 * self.first);
        let wanted = (2 * self.capacity).max(FIRST_BLOCKS * self.workers * self.block);
        let most = room / (4 * self.frame_words) / self.block * self.block;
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
        // Half of the room is left for tasks to spill into. The claims that failed are taken back.
        let half_way = (self.capacity + most).div_ceil(2).next_multiple_of(self.block);
        control.words[layout::FRAMES_CLAIMED as usize] = self.capacity as u32;
        self.capacity = wanted.min(half_way);
        backend.grow_frames((self.bytes() / 4) as usize)
    }

    /// The numbers of the roots' results.
    pub fn results(&self, backend: &mut dyn Backend) -> Result<Vec<u32>> {
        let words = 1..1 + self.result_words as usize;
        if words.is_empty() { Ok(Vec::new()) } else { backend.read(Memory::Frames, &[words]) }
    }
}
