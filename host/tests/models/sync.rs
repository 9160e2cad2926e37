//! loom's primitives under the library's names. Each ordering goes through `mutants`, which may weaken it.

pub use loom::hint::spin_loop;
pub use loom::sync::atomic::Ordering;
pub use loom::sync::{Arc, Condvar, Mutex, MutexGuard};

use crate::mutants::ordering;

pub const SPINS: u32 = 1;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap()
}

#[track_caller]
pub fn fence(order: Ordering) {
    if ordering(order) != Ordering::Relaxed {
        loom::sync::atomic::fence(order);
    }
}

macro_rules! atomic {
    ($name:ident, $word:ty, $($change:ident)+) => {
        #[derive(Default)]
        pub struct $name(loom::sync::atomic::$name);

        impl $name {
            pub fn new(word: $word) -> Self {
                Self(word.into())
            }

            #[track_caller]
            pub fn load(&self, order: Ordering) -> $word {
                self.0.load(ordering(order))
            }

            #[track_caller]
            pub fn store(&self, word: $word, order: Ordering) {
                self.0.store(word, ordering(order));
            }

            #[track_caller]
            pub fn compare_exchange(&self, old: $word, new: $word, set: Ordering, get: Ordering) -> Result<$word, $word> {
                self.0.compare_exchange(old, new, ordering(set), get)
            }

            #[track_caller]
            pub fn fetch_update(&self, set: Ordering, get: Ordering, change: impl FnMut($word) -> Option<$word>) -> Result<$word, $word> {
                self.0.fetch_update(ordering(set), get, change)
            }

            $(
                #[track_caller]
                pub fn $change(&self, word: $word, order: Ordering) -> $word {
                    self.0.$change(word, ordering(order))
                }
            )+
        }
    };
}

atomic!(AtomicI32, i32, fetch_add fetch_sub);
atomic!(AtomicU32, u32, fetch_add fetch_sub fetch_and fetch_or swap);

/// Ordinary memory, in which loom reports any race.
#[derive(Default)]
pub struct Plain(loom::cell::Cell<u32>);

// SAFETY: loom runs one thread at a time.
unsafe impl Sync for Plain {}

impl Plain {
    pub fn get(&self) -> u32 {
        self.0.get()
    }

    pub fn add(&self, more: u32) {
        self.0.set(self.0.get().wrapping_add(more));
    }
}

/// crossbeam's parker: a wake that comes early is kept. A timeout never passes.
#[derive(Default)]
pub struct Parker(Unparker);

#[derive(Clone, Default)]
pub struct Unparker(std::sync::Arc<(Mutex<bool>, Condvar)>);

impl Parker {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn unparker(&self) -> &Unparker {
        &self.0
    }

    pub fn park(&self) {
        let (is_woken, changed) = &*self.0.0;
        let mut is_woken = lock(is_woken);
        while !std::mem::take(&mut *is_woken) {
            is_woken = changed.wait(is_woken).unwrap();
        }
    }

    pub fn park_timeout(&self, _: std::time::Duration) {
        self.park();
    }
}

impl Unparker {
    pub fn unpark(&self) {
        *lock(&self.0.0) = true;
        self.0.1.notify_one();
    }
}
