//! The operations on a region's words.
//!
//! The other process may change any word at any time. So every access is atomic, every operation takes a bounded number
//! of steps, and any bits at all are a valid state: a variable is empty if its word is 0, and otherwise holds the word's low half.
//!
//! Between honest processes no wake is lost. Twice, one party writes a word and then reads another, while the other party
//! does the reverse. All four accesses are sequentially consistent, so at least one of the parties sees the other's write.
//!
//! | One party | The other |
//! |---|---|
//! | A waiter's side [posts](Memory::post) a handle, and then tries the variable again | The other side changes the variable, and then [looks for](Memory::unpost) a handle |
//! | A daemon says that it [is asleep](Memory::fall_asleep), and then reads its queue's tail | The other side [moves](Memory::enqueue) the tail, and then looks whether the daemon is asleep |
//!
//! A handle that is replaced while the other side copies it arrives torn, and is rejected. That loses nothing, since the
//! variable had changed before the copy began, and was tried again after the replacement.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};

use crate::Layout;
use crate::handle::Handle;
use crate::layout::{Condition, HANDLE_WORDS, Side};
use crate::system::Mapping;

/// Makes the word of a variable that holds 0 differ from that of an empty one.
const FULL: u64 = 1 << 32;

pub struct Memory {
    pub mapping: Mapping,
    pub layout: Layout,
    /// The side that this process is.
    pub side: Side,
}

impl Memory {
    fn word(&self, place: usize) -> &AtomicU64 {
        &self.mapping.words()[place]
    }

    pub fn load_handle(&self, first: usize) -> Handle {
        std::array::from_fn(|word| self.word(first + word).load(Relaxed))
    }

    fn store_handle(&self, first: usize, handle: Handle) {
        (0..HANDLE_WORDS).for_each(|word| self.word(first + word).store(handle[word], Relaxed));
    }

    /// Takes the variable's value, or puts the value `given` in it, unless that would have to wait. A put gives that value back.
    pub fn attempt(&self, condition: Condition, given: u32) -> Option<u32> {
        let word = self.word(self.layout.variable(condition.variable));
        // Either change also acquires and releases what the two sides have done with the buffers.
        match (word.load(SeqCst), condition.is_taking) {
            (1.., true) => Some(word.swap(0, SeqCst)).filter(|&taken| taken != 0).map(|taken| taken as u32),
            (0, false) => {
                word.compare_exchange(0, FULL | u64::from(given), SeqCst, SeqCst).ok().map(|_| given)
            }
            _ => None,
        }
    }

    /// Leaves a `handle` in this side's slot.
    pub fn post(&self, condition: Condition, handle: Handle) {
        let slot = self.layout.slot(self.side, condition);
        self.store_handle(slot + 1, handle);
        self.word(slot).store(1, SeqCst);
    }

    /// Says that this side has no waiter left for a `condition`.
    pub fn withdraw(&self, condition: Condition) {
        self.word(self.layout.slot(self.side, condition)).store(0, Relaxed);
    }

    /// Empties the other side's slot, and gives any handle that it had.
    pub fn unpost(&self, condition: Condition) -> Option<Handle> {
        let slot = self.layout.slot(self.side.other(), condition);
        (self.word(slot).load(SeqCst) != 0 && self.word(slot).swap(0, SeqCst) != 0)
            .then(|| self.load_handle(slot + 1))
    }

    /// Puts a `handle` on the other side's indirect queue, whose `tail` this side keeps. Returns whether that side's daemon is asleep.
    pub fn enqueue(&self, tail: &mut u64, handle: Handle) -> bool {
        let side = self.side.other();
        self.store_handle(self.layout.queued(side, *tail), handle);
        *tail += 1;
        self.word(self.layout.tail(side)).store(*tail, SeqCst);
        self.word(self.layout.is_asleep(side)).swap(0, SeqCst) != 0
    }

    /// Takes the handles from this side's indirect queue, whose `head` it keeps. It is `None` if some may have been overwritten.
    pub fn dequeue(&self, head: &mut u64) -> Option<Vec<Handle>> {
        let (tail, capacity) = (self.word(self.layout.tail(self.side)), self.layout.queue_capacity() as u64);
        let first = std::mem::replace(head, tail.load(Acquire));
        let positions = (0..head.wrapping_sub(first).min(capacity)).map(|offset| first.wrapping_add(offset));
        let handles =
            positions.map(|position| self.load_handle(self.layout.queued(self.side, position))).collect();
        let is_whole = [*head, tail.load(SeqCst)].iter().all(|tail| tail.wrapping_sub(first) < capacity);
        is_whole.then_some(handles)
    }

    /// Says that the daemon is about to sleep. Returns false if it must not, because its queue has grown past `head`.
    pub fn fall_asleep(&self, head: u64) -> bool {
        self.word(self.layout.is_asleep(self.side)).store(1, SeqCst);
        self.word(self.layout.tail(self.side)).load(SeqCst) == head
    }

    pub fn buffer(&self, buffer: u32) -> &[AtomicU64] {
        &self.mapping.words()[self.layout.buffer(buffer)]
    }
}
