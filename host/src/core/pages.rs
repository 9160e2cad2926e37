//! Huge pages for large arrays. They save most of an array's page faults, and most misses of the TLB when it is read at random.

/// A copy of `bytes`, as words. The last is filled up with zeros.
pub(crate) fn words_of(bytes: &[u8]) -> Vec<u32> {
    let mut words = vec![0; bytes.len().div_ceil(4)];
    prefer_huge_pages(&mut words);
    bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
    words
}

/// Asks for huge pages for a `table` that has yet to be filled, if it is large.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables, clippy::ptr_arg))]
pub(crate) fn prefer_huge_pages<T>(table: &mut Vec<T>) {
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
