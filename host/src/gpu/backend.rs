//! What the epoch loop needs of a device.

use std::ops::Range;
use std::time::Duration;

use taskfront_shaders::layout::Params;

use crate::Result;

/// The scheduler's three buffers, which [`taskfront_shaders::layout`] describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// Atomic words.
    Control,
    /// Queues and device slots.
    Entries,
    /// Results, and waiting continuations.
    Frames,
}

/// What a submission gives back.
#[derive(Debug)]
pub struct Dispatched {
    /// All of it.
    pub control: Vec<u32>,
    /// The time by which the host paces the next one.
    pub took: Duration,
    /// By timestamps, if the device has them.
    pub device_time: Option<Duration>,
}

/// Something that runs the composed shader. Offsets and ranges are in words, and calls take effect in order.
pub trait Backend {
    /// Sets the words from `offset` on.
    fn write(&mut self, memory: Memory, offset: usize, words: &[u32]) -> Result<()>;

    /// Runs an epoch for each of `epochs`, then the audit.
    fn dispatch(&mut self, epochs: &[Params]) -> Result<Dispatched>;

    /// These ranges, one after another.
    fn read(&mut self, memory: Memory, ranges: &[Range<usize>]) -> Result<Vec<u32>>;

    /// Makes `frames` this long, keeping what it holds.
    fn grow_frames(&mut self, words: usize) -> Result<()>;

    /// The most bytes that it could have.
    fn largest_buffer(&self) -> u64;
}
