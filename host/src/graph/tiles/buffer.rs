//! Buffers, their tiles, and the host's copy of their bytes.

use std::cell::UnsafeCell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::Pod;
use bytesize::ByteSize;

use super::access::{Mode, Use};
use super::partition::Owners;
use super::{Machine, Partition, Place, gpu_thread};
use crate::{Error, Result};

/// An array of `T` that moves between the host and a GPU by itself, or a [tile](Self::tile) of one.
///
/// Codelets declare that they [read](Self::read), [write](Self::write) or [update](Self::update) it. Clones and tiles
/// share its data.
pub struct Buffer<T> {
    pub(super) storage: Arc<Storage>,
    pub(super) bytes: Range<usize>,
    /// If there are any, they cover all of `bytes`.
    owners: Option<Owners>,
    element: PhantomData<fn(T) -> T>,
}

/// The widest vector, and a cache line.
#[repr(align(64))]
struct CacheLine(#[expect(dead_code, reason = "it is reached as bytes")] UnsafeCell<[u8; 64]>);

pub struct Storage {
    pub(super) id: u64,
    pub(super) name: String,
    pub(super) machine: Machine,
    lines: Box<[CacheLine]>,
}

// SAFETY: the bytes are reached only through `Storage::bytes`, whose callers keep writers apart.
unsafe impl Sync for Storage {}

impl Storage {
    /// Using these is sound for whoever has the machine between runs, and in a run for a job whose hazards have
    /// cleared and for the transfers that are made for it. `range` lies within a [`Buffer`] of this.
    pub(super) fn bytes(&self, range: &Range<usize>) -> *mut [u8] {
        let first = self.lines.as_ptr().cast::<u8>().cast_mut();
        std::ptr::slice_from_raw_parts_mut(first.wrapping_add(range.start), range.len())
    }
}

impl Machine {
    /// A buffer holding `contents`. Its name is for errors.
    pub fn buffer<T: Pod>(&self, name: impl Into<String>, contents: &[T]) -> Result<Buffer<T>> {
        let buffer = self.zeroed_buffer(name, contents.len())?;
        // SAFETY: nobody else has it yet.
        unsafe { &mut *buffer.storage.bytes(&buffer.bytes) }.copy_from_slice(bytemuck::cast_slice(contents));
        Ok(buffer)
    }

    /// A buffer of `len` zeroes.
    pub fn zeroed_buffer<T: Pod>(&self, name: impl Into<String>, len: usize) -> Result<Buffer<T>> {
        const { assert!(size_of::<T>() > 0 && size_of::<T>().is_multiple_of(4), "a GPU moves whole words") };
        const { assert!(align_of::<T>() <= align_of::<CacheLine>()) };
        static BUFFERS: AtomicU64 = AtomicU64::new(0);
        let (name, bytes, mut lines) = (name.into(), len.saturating_mul(size_of::<T>()), Vec::new());
        let count = bytes.div_ceil(size_of::<CacheLine>());
        if lines.try_reserve_exact(count).is_err() {
            let size = ByteSize(bytes as u64);
            return Err(Error::Unsupported(format!(
                "the host has no memory for the {size} of buffer {name:?}"
            )));
        }
        crate::core::pages::prefer_huge_pages(&mut lines);
        lines.resize_with(count, || CacheLine([0; 64].into()));
        let id = BUFFERS.fetch_add(1, Ordering::Relaxed);
        let storage = Arc::new(Storage { id, name, machine: self.clone(), lines: lines.into() });
        Ok(Buffer { storage, bytes: 0..bytes, owners: None, element: PhantomData })
    }
}

impl<T: Pod> Buffer<T> {
    /// The number of elements in the buffer.
    pub fn len(&self) -> usize {
        self.bytes.len() / size_of::<T>()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Some of its elements. Tiles may overlap, and start anywhere.
    ///
    /// # Panics
    ///
    /// If `elements` are not all within it.
    #[must_use]
    #[track_caller]
    pub fn tile(&self, elements: impl RangeBounds<usize>) -> Self {
        let bounds: (Bound<_>, Bound<_>) = (elements.start_bound().cloned(), elements.end_bound().cloned());
        // Slicing nothing gives the standard checks and messages.
        let units = vec![(); self.len()];
        let (len, end) = (units[bounds].len(), units[(Bound::Unbounded, bounds.1)].len());
        let at = |element: usize| self.bytes.start + element * size_of::<T>();
        Self { bytes: at(end - len)..at(end), ..self.clone() }
    }

    /// Gives each element an owner among the machine's places, which a codelet can [prefer](super::TileCodelet::prefer).
    ///
    /// The buffer that this returns has the owners, and so do the tiles and clones that are made of it. No data moves.
    /// On a machine with no GPU, the CPU owns everything. It fails for `Partition::Cyclic(0)`.
    pub fn partition(self, partition: Partition) -> Result<Self> {
        if partition == Partition::Cyclic(0) {
            return Err(Error::Invalid(format!(
                "a cyclic partition of {self:?} must give each owner at least one element in a turn"
            )));
        }
        let has_gpu = self.storage.machine.gpu().is_some();
        Ok(Self { owners: Some(Owners::new::<T>(partition, self.bytes.start, self.len(), has_gpu)), ..self })
    }

    /// The place that owns the tile's first element, or `None` if the tile is empty or has no [partition](Self::partition).
    pub fn owner(&self) -> Option<Place> {
        self.owners.filter(|_| !self.is_empty()).map(|owners| owners.of(self.bytes.start))
    }

    /// The buffer's contents, which are fetched from the GPU where that has written them. It fails during a run.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.on_host(Mode::Read, |bytes| bytemuck::cast_slice(bytes).to_vec())
    }

    /// Replaces its contents. It fails during a run, or if `contents` has another length.
    pub fn copy_from_slice(&self, contents: &[T]) -> Result<()> {
        if contents.len() != self.len() {
            let (length, given) = (self.len(), contents.len());
            return Err(Error::Invalid(format!("{self:?} has {length} elements, but was given {given}")));
        }
        self.on_host(Mode::Write, |bytes| bytes.copy_from_slice(bytemuck::cast_slice(contents)))
    }

    fn on_host<R>(&self, mode: Mode, work: impl FnOnce(&mut [u8]) -> R) -> Result<R> {
        let (machine, uses) = (&self.storage.machine, [self.used(mode)]);
        machine.between_runs(|kept| {
            kept.memory.acquire_on_host(&uses)?;
            gpu_thread::flush(machine, kept)?;
            // SAFETY: this thread has the machine.
            let result = work(unsafe { &mut *self.storage.bytes(&self.bytes) });
            kept.memory.publish_from_host(&uses);
            gpu_thread::flush(machine, kept).map(|()| result)
        })
    }

    pub(super) fn used(&self, mode: Mode) -> Use {
        Use { storage: self.storage.clone(), bytes: self.bytes.clone(), mode }
    }
}

impl<T> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        Self {
            storage: self.storage.clone(),
            bytes: self.bytes.clone(),
            owners: self.owners,
            element: PhantomData,
        }
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Range { start, end } = self.bytes;
        write!(f, "buffer {:?}[{}..{}]", self.storage.name, start / size_of::<T>(), end / size_of::<T>())
    }
}
