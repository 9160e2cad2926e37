//! How full an arc is, and which changes of that meet a condition of the codelets at its ends.
//!
//! An empty arc is an unmet condition of its consumer, and a full one of its producer. The end that makes it so
//! counts that condition when it re-arms, and the other end signals when it undoes it. One atomic change tells
//! both, so each signal matches one counted condition, whichever of the two comes first.
//!
//! A merge needs only the data arc that its control token picks. Such an arc is *chosen*: it is a condition only
//! from when the merge asks for it until the merge takes its token.

use super::super::cpu::sync::{AtomicU32, Ordering};

/// In `word`, above the count of tokens: the consumer wants a signal.
const ASKED: u32 = 1 << 16;

pub(crate) struct Level {
    word: AtomicU32,
    capacity: u16,
    is_chosen: bool,
}

/// What a put or a take has done.
pub(crate) struct Change {
    /// The other end's condition has been met.
    pub signals: bool,
    /// This end's is now unmet.
    pub blocks: bool,
}

impl Level {
    pub fn new(capacity: u16, is_chosen: bool) -> Self {
        Self { word: AtomicU32::new(if is_chosen { 0 } else { ASKED }), capacity, is_chosen }
    }

    #[inline]
    pub fn capacity(&self) -> u16 {
        self.capacity
    }

    pub fn is_chosen(&self) -> bool {
        self.is_chosen
    }

    /// Follows the writing of a token.
    #[inline]
    pub fn put(&self) -> Change {
        let before = self.add(1, ASKED);
        Change { signals: before == ASKED, blocks: before as u16 + 1 == self.capacity }
    }

    /// Follows the reading of a token.
    #[inline]
    pub fn take(&self) -> Change {
        let asked = if self.is_chosen { ASKED } else { 0 };
        let before = self.add((1 + asked).wrapping_neg(), ASKED + 1) as u16;
        Change { signals: before == self.capacity, blocks: before == 1 && !self.is_chosen }
    }

    /// For a chosen arc. Returns whether a token is there. If not, the next put signals.
    pub fn ask(&self) -> bool {
        self.word.fetch_or(ASKED, Ordering::Acquire) as u16 > 0
    }

    /// Returns the word before the change.
    #[inline]
    fn add(&self, change: u32, before_if_taking_turns: u32) -> u32 {
        if self.capacity == 1 && !self.is_chosen {
            // Every change signals, so the two ends take turns and their counters order them.
            self.word.store(before_if_taking_turns.wrapping_add(change), Ordering::Relaxed);
            return before_if_taking_turns;
        }
        // Releases a written token or a read slot to the other end's next change, and acquires that end's.
        self.word.fetch_add(change, Ordering::AcqRel)
    }

    /// For a run that has ended: the tokens on the arc.
    pub fn tokens(&self) -> u16 {
        self.word.load(Ordering::Relaxed) as u16
    }

    /// For a run that has ended: whether the consumer waits for this arc.
    pub fn is_awaited(&self) -> bool {
        self.word.load(Ordering::Relaxed) == ASKED
    }
}
