//! An arc: a bounded queue of tokens from one codelet to another, with their type erased.

use std::alloc::Layout;
use std::cell::Cell;
use std::ptr::NonNull;

use bumpalo::Bump;

use super::level::{Change, Level};
use crate::core::panics::drop_quietly;

/// No codelet, or no arc.
pub(super) const NONE: u32 = u32::MAX;

pub(super) struct TokenArc {
    /// `NONE` until a forward is connected.
    pub producer: u32,
    pub consumer: u32,
    /// The producer's next older arc.
    pub sibling: u32,
    /// The next slot to read. The consumer's alone.
    head: Cell<u16>,
    /// The next slot to write. The producer's alone.
    tail: Cell<u16>,
    pub level: Level,
    slots: NonNull<u8>,
    pub token: &'static Token,
}

/// What an arc knows of its tokens' type, and how it came to them.
pub(super) struct Token {
    /// Whether they come from the second of two outputs, such as a split's false side.
    pub is_second: bool,
    layout: Layout,
    drop: unsafe fn(NonNull<u8>),
    /// For an arc made from a borrowed wire: clones the first token into the second place.
    clone: Option<unsafe fn(NonNull<u8>, NonNull<u8>)>,
}

impl Token {
    pub fn moved<T>(is_second: bool) -> &'static Self {
        if is_second { const { &Self::new::<T>(true, None) } } else { const { &Self::new::<T>(false, None) } }
    }

    pub fn cloned<T: Clone>(is_second: bool) -> &'static Self {
        unsafe fn clone<T: Clone>(from: NonNull<u8>, to: NonNull<u8>) {
            // SAFETY: `TokenArc::put_clone` passes a `T` and a free slot for one.
            unsafe { to.cast().write(from.cast::<T>().as_ref().clone()) }
        }
        match is_second {
            true => const { &Self::new::<T>(true, Some(clone::<T>)) },
            false => const { &Self::new::<T>(false, Some(clone::<T>)) },
        }
    }

    const fn new<T>(is_second: bool, clone: Option<unsafe fn(NonNull<u8>, NonNull<u8>)>) -> Self {
        unsafe fn drop<T>(slot: NonNull<u8>) {
            // SAFETY: `TokenArc::clear` passes a slot that holds a `T`.
            unsafe { slot.cast::<T>().drop_in_place() }
        }
        Self { is_second, layout: Layout::new::<T>(), drop: drop::<T>, clone }
    }

    pub fn is_cloned(&self) -> bool {
        self.clone.is_some()
    }
}

/// For each unsafe method, `T` must be the type that the arc was made for, and the caller must be the active
/// codelet at that end. There must be a token to read, or room to write.
impl TokenArc {
    /// `memory` must outlive the arc.
    #[inline]
    pub fn new(consumer: u32, token: &'static Token, level: Level, memory: &Bump) -> Self {
        let bytes = token.layout.size().saturating_mul(level.capacity().into());
        let layout =
            Layout::from_size_align(bytes, token.layout.align()).expect("an arc's tokens fit in memory");
        let slots = memory.alloc_layout(layout);
        Self {
            producer: NONE,
            consumer,
            sibling: NONE,
            head: Cell::new(0),
            tail: Cell::new(0),
            level,
            slots,
            token,
        }
    }

    #[inline]
    fn slot(&self, place: &Cell<u16>, size: usize) -> NonNull<u8> {
        // SAFETY: `advance` keeps a place below the capacity.
        unsafe { self.slots.add(usize::from(place.get()) * size) }
    }

    #[inline]
    fn advance(&self, place: &Cell<u16>) {
        if self.level.capacity() > 1 {
            place.set(if place.get() + 1 == self.level.capacity() { 0 } else { place.get() + 1 });
        }
    }

    #[inline]
    pub unsafe fn put<T>(&self, token: T) -> Change {
        // SAFETY: the slot at `tail` is free and has the layout of a `T`, and only the producer writes to it.
        unsafe { self.slot(&self.tail, size_of::<T>()).cast().write(token) };
        self.advance(&self.tail);
        self.level.put()
    }

    #[inline]
    pub unsafe fn put_clone<T>(&self, token: &T) -> Change {
        let clone = self.token.clone.expect("a wire is moved into one arc at most");
        // SAFETY: the slot at `tail` is free and has the layout of a `T`, and only the producer writes to it.
        unsafe { clone(NonNull::from(token).cast(), self.slot(&self.tail, size_of::<T>())) };
        self.advance(&self.tail);
        self.level.put()
    }

    #[inline]
    pub unsafe fn peek<T: Copy>(&self) -> T {
        // SAFETY: the slot at `head` holds a `T`, and only the consumer reads it.
        unsafe { self.slot(&self.head, size_of::<T>()).cast().read() }
    }

    #[inline]
    pub unsafe fn take<T>(&self) -> (T, Change) {
        // SAFETY: the slot at `head` holds a `T`, which `advance` then gives up.
        let token = unsafe { self.slot(&self.head, size_of::<T>()).cast().read() };
        self.advance(&self.head);
        (token, self.level.take())
    }

    /// Drops the tokens.
    pub fn clear(&mut self) {
        for _ in 0..self.level.tokens() {
            let slot = self.slot(&self.head, self.token.layout.size());
            self.advance(&self.head);
            // SAFETY: the level counts the slots from `head` on that hold tokens.
            drop_quietly(|| unsafe { (self.token.drop)(slot) });
        }
        self.level = Level::new(self.level.capacity(), self.level.is_chosen());
    }
}
