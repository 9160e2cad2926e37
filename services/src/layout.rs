//! What a region holds, and where. Each process keeps its own copy of this, and reads no offset or length from the region.

use std::ops::Range;

use crate::{Error, Result};

const MOST_VARIABLES: u32 = 1 << 16;
const MOST_BUFFER_BYTES: u64 = 1 << 32;
/// The words of 64 bits in a cache line. Each part of a region starts one.
const LINE: usize = 8;
pub(crate) const HANDLE_WORDS: usize = 4;
/// The words of a variable: its own line, and a line for each side's slot for each verb.
const VARIABLE_WORDS: usize = 5 * LINE;
/// Starts what a service sends with its region. The digit is the version of all that is in this file.
const MAGIC: [u8; 4] = *b"TFR1";

/// How many variables and buffers a region has. The service chooses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The number of variables, from 1 to 65,536.
    pub variables: u32,
    /// The number of buffers, which take at most 4 GiB in all.
    pub buffers: u32,
    /// The bytes that each buffer holds.
    pub buffer_bytes: u32,
}

/// One of the two processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Service,
    Client,
}

impl Side {
    pub fn other(self) -> Self {
        if self == Self::Service { Self::Client } else { Self::Service }
    }
}

/// What a waiter waits for: that a variable is full, so that it can take, or else empty. Each side has a queue of waiters and a slot for each of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Condition {
    pub variable: u32,
    pub is_taking: bool,
}

impl Condition {
    /// The condition whose waiters can go on once one for this condition has.
    pub fn opposite(self) -> Self {
        Self { is_taking: !self.is_taking, ..self }
    }
}

impl Layout {
    pub(crate) const MESSAGE_BYTES: usize = 16;

    pub(crate) fn check(self) -> Result<Self> {
        let Self { variables, buffers, buffer_bytes } = self;
        if !(1..=MOST_VARIABLES).contains(&variables) {
            Err(Error::Invalid(format!("a region has 1 to {MOST_VARIABLES} variables, not {variables}")))
        } else if u64::from(buffers) * u64::from(buffer_bytes).next_multiple_of(8 * LINE as u64)
            > MOST_BUFFER_BYTES
        {
            Err(Error::Invalid(format!(
                "{buffers} buffers of {buffer_bytes} bytes are past the limit of 4 GiB"
            )))
        } else {
            Ok(self)
        }
    }

    pub(crate) fn to_message(self) -> Vec<u8> {
        [MAGIC, self.variables.to_le_bytes(), self.buffers.to_le_bytes(), self.buffer_bytes.to_le_bytes()]
            .concat()
    }

    pub(crate) fn from_message(message: &[u8]) -> Result<Self> {
        let (&[MAGIC, variables, buffers, buffer_bytes], []) = message.as_chunks() else {
            return Err(Error::BadRegion("it is not of this version of Taskfront".into()));
        };
        let [variables, buffers, buffer_bytes] = [variables, buffers, buffer_bytes].map(u32::from_le_bytes);
        Self { variables, buffers, buffer_bytes }.check().map_err(|error| Error::BadRegion(error.to_string()))
    }

    /// How many handles an indirect queue holds: more than its owner has slots.
    pub(crate) fn queue_capacity(self) -> usize {
        2 * self.variables as usize + 2
    }

    /// The word that counts the handles which have been put on a side's indirect queue.
    pub(crate) fn tail(self, side: Side) -> usize {
        side as usize * (LINE + self.queue_capacity() * HANDLE_WORDS)
    }

    /// The word that is not 0 while a side's daemon sleeps.
    pub(crate) fn is_asleep(self, side: Side) -> usize {
        self.tail(side) + 1
    }

    /// The first word of the handle that has this `position` in a side's indirect queue.
    pub(crate) fn queued(self, side: Side, position: u64) -> usize {
        self.tail(side) + LINE + (position % self.queue_capacity() as u64) as usize * HANDLE_WORDS
    }

    /// The word that holds a `variable`.
    pub(crate) fn variable(self, variable: u32) -> usize {
        2 * self.tail(Side::Client) + variable as usize * VARIABLE_WORDS
    }

    /// The word that is not 0 while a side's slot for a `condition` has a handle. The handle follows it.
    pub(crate) fn slot(self, side: Side, condition: Condition) -> usize {
        self.variable(condition.variable) + LINE * (1 + 2 * side as usize + usize::from(condition.is_taking))
    }

    pub(crate) fn buffer(self, buffer: u32) -> Range<usize> {
        let words = (self.buffer_bytes as usize).div_ceil(8).next_multiple_of(LINE);
        let start = self.variable(self.variables) + buffer as usize * words;
        start..start + words
    }

    /// The size of the whole region.
    pub(crate) fn bytes(self) -> usize {
        8 * self.buffer(self.buffers).start
    }
}
