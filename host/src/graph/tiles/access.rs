//! What a codelet declares that it does to its tiles, and the slices that its CPU form gets for them.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;

use super::buffer::{Buffer, Storage};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    Read,
    Write,
    Update,
}

/// One declaration, whatever its type.
#[derive(Clone)]
pub struct Use {
    pub(super) storage: Arc<Storage>,
    pub(super) bytes: Range<usize>,
    pub(super) mode: Mode,
}

impl Use {
    pub(super) fn reads(&self) -> bool {
        self.mode != Mode::Write
    }

    pub(super) fn writes(&self) -> bool {
        self.mode != Mode::Read
    }

    /// Whether the two share a byte that either writes.
    pub(super) fn conflicts_with(&self, other: &Self) -> bool {
        self.storage.id == other.storage.id
            && (self.writes() || other.writes())
            && !overlap(&self.bytes, &other.bytes).is_empty()
    }
}

impl fmt::Display for Use {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "bytes {:?} of buffer {:?}", self.bytes, self.storage.name)
    }
}

pub(super) fn overlap(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.max(b.start)..a.end.min(b.end)
}

/// A tile that a codelet only reads. Its CPU form gets a `&[T]`.
#[derive(Debug)]
pub struct Read<T>(Buffer<T>);

/// A tile that a codelet writes or updates. Its CPU form gets a `&mut [T]`.
#[derive(Debug)]
pub struct Write<T>(Buffer<T>, Mode);

impl<T: Pod> Buffer<T> {
    /// Declares that a codelet reads this.
    pub fn read(&self) -> Read<T> {
        Read(self.clone())
    }

    /// Declares that it writes every element, and reads none first. Nothing is fetched, so what it finds there is
    /// arbitrary.
    pub fn write(&self) -> Write<T> {
        Write(self.clone(), Mode::Write)
    }

    /// Declares that it does both, or writes only some elements.
    pub fn update(&self) -> Write<T> {
        Write(self.clone(), Mode::Update)
    }
}

/// A codelet's tiles: a [`Read`], a [`Write`], `()`, or a tuple of up to six `Accesses` or a `Vec` of them. Its CPU
/// form gets its slices in the same shape.
pub trait Accesses: Send + Sync + 'static + sealed::Sealed {
    /// What the CPU form gets.
    type Slices<'a>;

    #[doc(hidden)]
    fn declare(&self, uses: &mut Vec<Use>);

    /// # Safety
    ///
    /// For `'a`, this is alive, and nothing else writes to any of the tiles, or reads one that is written here.
    #[doc(hidden)]
    unsafe fn slices<'a>(&self) -> Self::Slices<'a>;
}

mod sealed {
    pub trait Sealed {}
}

impl<T: Pod> sealed::Sealed for Read<T> {}
impl<T: Pod> Accesses for Read<T> {
    type Slices<'a> = &'a [T];

    fn declare(&self, uses: &mut Vec<Use>) {
        uses.push(self.0.used(Mode::Read));
    }

    unsafe fn slices<'a>(&self) -> Self::Slices<'a> {
        // SAFETY: the tile lies within its storage, and the caller keeps writers away from it for `'a`.
        bytemuck::cast_slice(unsafe { &*self.0.storage.bytes(&self.0.bytes) })
    }
}

impl<T: Pod> sealed::Sealed for Write<T> {}
impl<T: Pod> Accesses for Write<T> {
    type Slices<'a> = &'a mut [T];

    fn declare(&self, uses: &mut Vec<Use>) {
        uses.push(self.0.used(self.1));
    }

    unsafe fn slices<'a>(&self) -> Self::Slices<'a> {
        // SAFETY: the tile lies within its storage, and the caller keeps all others away from it for `'a`.
        bytemuck::cast_slice_mut(unsafe { &mut *self.0.storage.bytes(&self.0.bytes) })
    }
}

impl<A: Accesses> sealed::Sealed for Vec<A> {}
impl<A: Accesses> Accesses for Vec<A> {
    type Slices<'a> = Vec<A::Slices<'a>>;

    fn declare(&self, uses: &mut Vec<Use>) {
        self.iter().for_each(|part| part.declare(uses));
    }

    unsafe fn slices<'a>(&self) -> Self::Slices<'a> {
        // SAFETY: the caller keeps conflicting accesses away from every part, those of the other parts included.
        self.iter().map(|part| unsafe { part.slices() }).collect()
    }
}

macro_rules! tuple {
    ($($part:ident $place:tt),*) => {
        impl<$($part: Accesses),*> sealed::Sealed for ($($part,)*) {}
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit, reason = "for `()`")]
        impl<$($part: Accesses),*> Accesses for ($($part,)*) {
            type Slices<'a> = ($($part::Slices<'a>,)*);

            fn declare(&self, uses: &mut Vec<Use>) {
                $(self.$place.declare(uses);)*
            }

            unsafe fn slices<'a>(&self) -> Self::Slices<'a> {
                // SAFETY: the caller keeps conflicting accesses away from every part, those of the other parts included.
                unsafe { ($(self.$place.slices(),)*) }
            }
        }
    };
}

tuple!();
tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);
tuple!(A 0, B 1, C 2, D 3, E 4);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5);
