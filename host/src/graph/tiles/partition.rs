//! Which of a machine's places owns each element of a buffer.

use super::Place;

/// How [`Buffer::partition`](super::Buffer::partition) deals a buffer's elements out to the CPU and the GPU, in that order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Partition {
    /// Each place owns one block of consecutive elements. The blocks are equal, but for an odd element.
    Blocks,
    /// The places take turns to own this many consecutive elements.
    Cyclic(usize),
}

/// A partition, applied to some bytes of a buffer.
#[derive(Clone, Copy)]
pub(super) struct Owners {
    first_byte: usize,
    /// The bytes that a place owns in one turn.
    block_bytes: usize,
    places: &'static [Place],
}

impl Owners {
    /// The owners of `len` elements of type `T`, which start at `first_byte`.
    pub fn new<T>(partition: Partition, first_byte: usize, len: usize, has_gpu: bool) -> Self {
        let places: &[Place] = if has_gpu { &[Place::Cpu, Place::Gpu] } else { &[Place::Cpu] };
        let elements = match partition {
            Partition::Blocks => len.div_ceil(places.len()),
            Partition::Cyclic(elements) => elements,
        };
        Self { first_byte, block_bytes: elements.saturating_mul(size_of::<T>()), places }
    }

    /// The owner of a byte of one of the elements.
    pub fn of(&self, byte: usize) -> Place {
        self.places[(byte - self.first_byte) / self.block_bytes % self.places.len()]
    }
}
