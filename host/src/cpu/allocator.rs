//! A worker's memory for jobs and continuations, and its share of the run's count of bytes in use.
//!
//! A small value takes a *cell* of one or two whole cache lines, so that no two threads write to one line. Each
//! cell is an allocation of its own, and may be freed anywhere. A worker keeps a few spare.
//!
//! The slow paths are `extern "C"` because that cannot unwind. Otherwise each value would go by way of the stack,
//! to be dropped from there, and reading it back stalls the processor for longer than all the rest of a join.

use std::alloc;
use std::alloc::Layout;
use std::ptr::NonNull;

use super::registry::Registry;
use super::sync::Arc;

const LINE: usize = 64;
/// Of each size.
const MOST_SPARE: usize = 128;
/// A worker's share of the bytes in use may be out by this much.
const UNSETTLED_BYTES: i64 = 16 << 10;

pub(crate) struct Allocator {
    /// Cells of one line, and of two.
    spare: [Spare; 2],
    /// Bytes that the registry has not been told of.
    unsettled: i64,
    registry: Arc<Registry>,
}

/// A list, in which each cell starts with a pointer to the next.
#[derive(Default)]
struct Spare {
    first: Option<NonNull<u8>>,
    count: usize,
}

/// The list for a `T`'s cell, if it is small enough for one.
const fn list_for<T>() -> Option<usize> {
    if size_of::<T>() <= 2 * LINE && align_of::<T>() <= LINE {
        Some((size_of::<T>() > LINE) as usize)
    } else {
        None
    }
}

const fn layout_for<T>() -> Layout {
    match list_for::<T>() {
        Some(list) => cell(list),
        None => Layout::new::<T>(),
    }
}

const fn cell(list: usize) -> Layout {
    // SAFETY: the alignment is a power of two, and the size is small.
    unsafe { Layout::from_size_align_unchecked((list + 1) * LINE, LINE) }
}

impl Allocator {
    pub fn new(registry: Arc<Registry>) -> Self {
        Self { spare: Default::default(), unsettled: 0, registry }
    }

    /// Moves `value` to the heap, from where [`take`] must move it again.
    #[inline]
    pub fn place<T>(&mut self, value: T) -> NonNull<T> {
        const { assert!(size_of::<T>() > 0) };
        let spare = list_for::<T>().and_then(|list| self.spare[list].pop());
        let place = spare.unwrap_or_else(|| self.allocate(const { &layout_for::<T>() })).cast();
        // SAFETY: it has the layout for a `T`, and is not in use.
        unsafe { place.write(value) };
        place
    }

    #[cold]
    extern "C" fn allocate(&mut self, &layout: &Layout) -> NonNull<u8> {
        self.charge(layout.size());
        // SAFETY: `place` has checked that the size is not 0.
        NonNull::new(unsafe { alloc::alloc(layout) }).unwrap_or_else(|| alloc::handle_alloc_error(layout))
    }

    /// Counts memory for pending work against the run's limit.
    #[inline]
    pub fn charge(&mut self, bytes: usize) {
        self.unsettled += bytes as i64;
        if self.unsettled > UNSETTLED_BYTES {
            self.settle();
        }
    }

    #[inline]
    pub fn refund(&mut self, bytes: usize) {
        self.unsettled -= bytes as i64;
        if self.unsettled < -UNSETTLED_BYTES {
            self.settle();
        }
    }

    pub fn settle(&mut self) {
        if self.unsettled != 0 {
            self.registry.settle(std::mem::take(&mut self.unsettled));
        }
    }
}

/// Moves a value off the heap. With no allocator its bytes stay counted, which suits only a run that has stopped.
///
/// # Safety
///
/// `place` is from [`Allocator::place`], and is not used again.
#[inline]
pub(super) unsafe fn take<T>(place: NonNull<T>, allocator: Option<&mut Allocator>) -> T {
    // SAFETY: `place` holds a `T` that nothing else will read, in an allocation of `layout_for::<T>()`.
    unsafe {
        let value = place.read();
        match (allocator, list_for::<T>()) {
            (Some(allocator), Some(list)) if allocator.spare[list].count < MOST_SPARE => {
                allocator.spare[list].push(place.cast())
            }
            (allocator, _) => free(place.cast(), const { &layout_for::<T>() }, allocator),
        }
        value
    }
}

/// # Safety
///
/// `place` is from `Allocator::allocate` with this `layout`, and is not used again.
#[cold]
unsafe extern "C" fn free(place: NonNull<u8>, &layout: &Layout, allocator: Option<&mut Allocator>) {
    // SAFETY: `place` was allocated with `layout`, and is not used again.
    unsafe { alloc::dealloc(place.as_ptr(), layout) };
    if let Some(allocator) = allocator {
        allocator.refund(layout.size());
    }
}

impl Spare {
    #[inline]
    fn pop(&mut self) -> Option<NonNull<u8>> {
        let cell = self.first?;
        // SAFETY: `push` wrote the pointer.
        self.first = unsafe { cell.cast().read() };
        self.count -= 1;
        Some(cell)
    }

    /// # Safety
    ///
    /// `cell` is of this list's size, and is not in use.
    #[inline]
    unsafe fn push(&mut self, cell: NonNull<u8>) {
        // SAFETY: a cell that is not in use has the size and the alignment for a pointer.
        unsafe { cell.cast().write(self.first.replace(cell)) };
        self.count += 1;
    }
}

impl Drop for Allocator {
    fn drop(&mut self) {
        for list in 0..self.spare.len() {
            while let Some(spare) = self.spare[list].pop() {
                // SAFETY: `pop` gave the cell up, and each cell of this list has this layout.
                unsafe { free(spare, &cell(list), Some(self)) };
            }
        }
        self.settle();
    }
}
