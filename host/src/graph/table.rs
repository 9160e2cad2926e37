//! Growing a graph's tables. Page faults would be most of the time that a large graph takes to build.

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
    #[cfg(target_os = "linux")]
    if let bytes @ 0x40_0000.. = table.capacity() * size_of::<T>() {
        // SAFETY: neither call reads or changes the program's memory, and a refusal does no harm.
        unsafe {
            let lead = table.as_ptr().addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(
                table.as_mut_ptr().wrapping_byte_sub(lead).cast(),
                lead + bytes,
                libc::MADV_HUGEPAGE,
            );
        }
    }
}
