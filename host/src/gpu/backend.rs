//! What the epoch loop needs of a device.

use std::ops::Range;
use std::time::Duration;

use taskfront_shaders::EntryPoint;
use taskfront_shaders::layout::Params;

use crate::Result;

/// The scheduler's three buffers, which [`taskfront_shaders::layout`] describes, or one of the program's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// Atomic words.
    Control,
    /// Records, queues and flows.
    Entries,
    /// Results, and waiting continuations.
    Frames,
    /// The buffer that has this place among the program's bindings.
    Variable(usize),
}

/// Some words of one of those buffers.
pub type Words = (Memory, Range<usize>);

/// What a submission gives back.
#[derive(Debug)]
pub struct Completed {
    /// The words that it was to read, one range after another.
    pub words: Vec<u32>,
    /// The time by which the host paces the next one.
    pub took: Duration,
    /// By timestamps, if the device has them.
    pub device_time: Option<Duration>,
}

/// Something that runs the composed shader. Offsets and ranges are in words, and calls take effect in order. `control` and
/// the workers' records are 0 at first.
#[expect(async_fn_in_trait, reason = "a device's futures stay on one thread, so they need not be `Send`")]
pub trait Backend {
    /// Sets the words from `offset` on.
    fn write(&mut self, memory: Memory, offset: usize, words: &[u32]) -> Result<()>;

    /// Starts a submission, which makes the [`passes`] of these `dispatches` of `kernel`, and then these `reads`.
    fn submit(&mut self, kernel: EntryPoint, dispatches: &[Params], reads: &[Words]) -> Result<()>;

    /// Waits for the oldest submission that has not been waited for.
    async fn wait(&mut self) -> Result<Completed>;

    /// How long a buffer is. An earlier run may have grown `frames`.
    fn words(&self, memory: Memory) -> usize;

    /// Makes `frames` or a variable longer, keeping what it holds.
    fn grow(&mut self, memory: Memory, words: usize) -> Result<()>;

    /// The most bytes that it could have.
    fn largest_buffer(&self) -> u64;

    /// Reads these words, when no submission is on its way.
    async fn read(&mut self, reads: &[Words]) -> Result<Vec<u32>> {
        self.submit(EntryPoint::Pack, &[], reads)?;
        Ok(self.wait().await?.words)
    }
}

/// What a submission runs for this many `dispatches` of `kernel`, with the place of each one's uniforms. If there are
/// any, the audit and the summary follow them.
pub fn passes(kernel: EntryPoint, dispatches: usize) -> impl Iterator<Item = (EntryPoint, usize)> {
    let ending = |last| [(EntryPoint::Audit, last), (EntryPoint::Summarise, last)];
    (0..dispatches)
        .map(move |number| (kernel, number))
        .chain(dispatches.checked_sub(1).into_iter().flat_map(ending))
}
