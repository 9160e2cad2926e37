//! What the epoch loop needs of a device.

use std::ops::Range;

use taskfront_shaders::layout::Params;

use crate::{Computed, Result};

/// The scheduler's two buffers, which [`taskfront_shaders::layout`] describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Memory {
    Control,
    Entries,
}

/// Something that runs the composed shader. Offsets and ranges are in words, and calls take effect in order.
pub(super) trait Backend {
    fn write(&mut self, memory: Memory, offset: usize, words: &[u32]) -> Result<()>;

    /// Runs an epoch for each of `epochs`, then the audit. Gives back all of `control`.
    fn dispatch(&mut self, epochs: &[Params]) -> Result<Computed>;

    /// These ranges of `entries`, one after another.
    fn read(&mut self, ranges: &[Range<usize>]) -> Result<Vec<u32>>;
}
