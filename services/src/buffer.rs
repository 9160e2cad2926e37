//! A buffer in a region.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::endpoint::Open;
use crate::{Error, Result};

/// Bytes that both processes can write. They are copied in and out, and never borrowed, so what you have checked cannot
/// change afterwards. Pass their length through a [`Variable`](crate::Variable), which also orders the write before the read.
///
/// Clones are the same buffer, and keep its region open.
#[derive(Clone)]
pub struct Buffer {
    pub(crate) region: Arc<Open>,
    pub(crate) number: u32,
}

impl Buffer {
    /// The words that hold so many `bytes` at its start.
    fn words(&self, bytes: usize) -> Result<&[AtomicU64]> {
        let memory = &self.region.endpoint.memory;
        match memory.layout.buffer_bytes {
            most if bytes > most as usize => {
                Err(Error::Invalid(format!("{bytes} bytes do not fit in a buffer of {most}")))
            }
            _ => Ok(&memory.buffer(self.number)[..bytes.div_ceil(8)]),
        }
    }

    /// Copies `bytes` to its start, and returns their length.
    pub fn write(&self, bytes: &[u8]) -> Result<u32> {
        let (whole, rest) = bytes.as_chunks();
        let last = std::array::from_fn(|place| rest.get(place).copied().unwrap_or(0));
        for (word, &chunk) in self.words(bytes.len())?.iter().zip(whole.iter().chain([&last])) {
            word.store(u64::from_ne_bytes(chunk), Relaxed);
        }
        Ok(bytes.len() as u32)
    }

    /// A copy of its first bytes. It fails if the buffer has fewer than `length`. **They may be anything that the other process chooses.**
    pub fn read(&self, length: u32) -> Result<Vec<u8>> {
        let words = self.words(length as usize)?.iter().map(|word| word.load(Relaxed).to_ne_bytes());
        let mut bytes = Vec::from_iter(words).into_flattened();
        bytes.truncate(length as usize);
        Ok(bytes)
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Buffer").field(&self.number).finish()
    }
}
