//! A graph's tables in memory. Without these hints, page faults are most of the time that a large graph takes to
//! build, and cache misses half of the time that it takes to run.

use crate::core::pages::prefer_huge_pages;

/// Starts to load a row, which need not exist.
#[inline]
pub(super) fn prefetch<T>(table: &[T], row: u32) {
    let _place = table.as_ptr().wrapping_add(row as usize);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch accepts any address, and every x86-64 has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch(_place.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
}

#[inline]
pub(super) fn push<T>(table: &mut Vec<T>, row: T) {
    if table.len() == table.capacity() {
        grow(table);
    }
    table.push(row);
}

#[cold]
fn grow<T>(table: &mut Vec<T>) {
    table.reserve(1);
    prefer_huge_pages(table);
}
