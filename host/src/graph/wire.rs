//! Wires, which are a graph's types, and the ways to pass them to a codelet.

use std::fmt;
use std::marker::PhantomData;

use super::arc::Token;
use super::draft::Draft;
use super::firing::Firing;
use crate::cpu::worker::Worker;

/// A codelet's output, while its graph is being built.
///
/// Each codelet that is given the wire gets an arc of its own. Give it by value to move the tokens, and by
/// reference to clone them. The tokens of a wire that nothing is given are dropped.
pub struct Wire<T> {
    pub(super) place: Outlet,
    capacity: u16,
    pub(super) token: PhantomData<fn(T) -> T>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Outlet {
    /// Which builder made it.
    pub graph: u64,
    pub node: u32,
    pub is_second: bool,
}

impl<T> Wire<T> {
    pub(super) fn new(place: Outlet) -> Self {
        Self { place, capacity: 1, token: PhantomData }
    }

    /// The two outputs of the node at `place`.
    pub(super) fn both<U>(place: Outlet) -> (Self, Wire<U>) {
        (Self::new(place), Wire::new(Outlet { is_second: true, ..place }))
    }

    /// Gives the arcs made from now on room for this many tokens, and at least one. The default is one.
    ///
    /// Room lets a codelet run ahead of those that follow it. It never changes a result.
    #[must_use]
    pub fn buffered(self, tokens: u16) -> Self {
        Self { capacity: tokens.max(1), ..self }
    }
}

impl<T> fmt::Debug for Wire<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Wire(#{})", self.place.node)
    }
}

/// One input: a [`Wire`], or a reference to one whose tokens can be cloned.
pub trait Input: Inputs + sealed::One {}

/// A codelet's inputs: an [`Input`], a tuple of up to six `Inputs`, or an array or `Vec` of them. The codelet
/// is given its tokens in the same shape.
pub trait Inputs {
    /// What the codelet is given.
    type Tokens: Send;
    #[doc(hidden)]
    type Reader: Reader<Tokens = Self::Tokens>;
    /// Adds the arcs.
    #[doc(hidden)]
    fn attach(self, draft: &mut Draft) -> Self::Reader;
}

/// Takes the tokens of the arcs that its `Inputs` added.
pub trait Reader: Send + Sync {
    type Tokens;

    /// # Safety
    ///
    /// The arcs that `attach` added, when it made this reader, are the firing's next inputs.
    unsafe fn read(&self, firing: &mut Firing, worker: &mut Worker) -> Self::Tokens;
}

mod sealed {
    pub trait One {}
}

pub struct Single<T>(pub(super) PhantomData<fn() -> T>);

impl<T> Reader for Single<T> {
    type Tokens = T;

    #[inline]
    unsafe fn read(&self, firing: &mut Firing, worker: &mut Worker) -> T {
        // SAFETY: the next arc was made from a `Wire<T>`, and the node was enabled, so it has a token.
        unsafe { firing.take(worker) }
    }
}

impl<T: Send> Input for Wire<T> {}
impl<T: Send> sealed::One for Wire<T> {}
impl<T: Send> Inputs for Wire<T> {
    type Tokens = T;
    type Reader = Single<T>;

    #[inline]
    fn attach(self, draft: &mut Draft) -> Single<T> {
        draft.add_arc(self.place, Token::moved::<T>(self.place.is_second), self.capacity);
        Single(PhantomData)
    }
}

impl<T: Clone + Send> Input for &Wire<T> {}
impl<T: Clone + Send> sealed::One for &Wire<T> {}
impl<T: Clone + Send> Inputs for &Wire<T> {
    type Tokens = T;
    type Reader = Single<T>;

    #[inline]
    fn attach(self, draft: &mut Draft) -> Single<T> {
        draft.add_arc(self.place, Token::cloned::<T>(self.place.is_second), self.capacity);
        Single(PhantomData)
    }
}

impl<I: Inputs> Inputs for Vec<I> {
    type Tokens = Vec<I::Tokens>;
    type Reader = Vec<I::Reader>;

    fn attach(self, draft: &mut Draft) -> Self::Reader {
        self.into_iter().map(|inputs| inputs.attach(draft)).collect()
    }
}

impl<R: Reader> Reader for Vec<R> {
    type Tokens = Vec<R::Tokens>;

    unsafe fn read(&self, firing: &mut Firing, worker: &mut Worker) -> Self::Tokens {
        // SAFETY: the parts read in the order in which they were attached, so each one's arcs come next.
        self.iter().map(|reader| unsafe { reader.read(firing, worker) }).collect()
    }
}

impl<I: Inputs, const N: usize> Inputs for [I; N] {
    type Tokens = [I::Tokens; N];
    type Reader = [I::Reader; N];

    fn attach(self, draft: &mut Draft) -> Self::Reader {
        self.map(|inputs| inputs.attach(draft))
    }
}

impl<R: Reader, const N: usize> Reader for [R; N] {
    type Tokens = [R::Tokens; N];

    unsafe fn read(&self, firing: &mut Firing, worker: &mut Worker) -> Self::Tokens {
        // SAFETY: the parts read in the order in which they were attached, so each one's arcs come next.
        self.each_ref().map(|reader| unsafe { reader.read(firing, worker) })
    }
}

macro_rules! tuple {
    ($($part:ident $place:tt),+) => {
        impl<$($part: Inputs),+> Inputs for ($($part,)+) {
            type Tokens = ($($part::Tokens,)+);
            type Reader = ($($part::Reader,)+);

            #[inline]
            fn attach(self, draft: &mut Draft) -> Self::Reader {
                ($(self.$place.attach(draft),)+)
            }
        }

        impl<$($part: Reader),+> Reader for ($($part,)+) {
            type Tokens = ($($part::Tokens,)+);

            #[inline]
            unsafe fn read(&self, firing: &mut Firing, worker: &mut Worker) -> Self::Tokens {
                // SAFETY: the parts read in the order in which they were attached, so each one's arcs come next.
                unsafe { ($(self.$place.read(firing, worker),)+) }
            }
        }
    };
}

tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);
tuple!(A 0, B 1, C 2, D 3, E 4);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5);
