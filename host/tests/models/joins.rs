//! Joins: the library's continuations and jobs, on a worker whose deque is one shared cell.

use loom::thread;

use self::worker::Worker;
use crate::cpu::continuation::Continuation;
use crate::cpu::counter::Counter;
use crate::mutants::check;
use crate::sync::{Arc, Plain, lock};

#[test]
fn a_continuation_runs_once_after_its_forks_or_is_dropped_once() {
    check(&["counter.rs"], &[|| fork_and_join(true), || fork_and_join(false), bucket]);
}

/// A worker runs one fork while the other may be stolen. Unless `is_run`, a thief drops what it steals, as when a
/// run fails. loom reports the `Arc` if the continuation is leaked or dropped twice.
fn fork_and_join(is_run: bool) {
    let (written, mut owner) = (Arc::new(<[Plain; 3]>::default()), Worker::default());
    let [for_join, for_second] = [(); 2].map(|()| written.clone());
    let add = move |_: &mut Worker, _, first: u32, second: u32| {
        assert_eq!([for_join[0].get(), for_join[1].get()], [first, second]);
        for_join[2].add(1);
    };
    // SAFETY: the codelet and the results borrow nothing.
    let (first, second) = unsafe { Continuation::<()>::nobody().after_two(&mut owner, add) };
    let fork = move |worker: &mut Worker, second: Continuation<u32>| {
        for_second[1].add(2);
        second.signal(2, worker);
    };
    // SAFETY: the fork and its result borrow nothing.
    *lock(&owner.deque.clone()) = Some(unsafe { second.job(&mut owner, fork) });

    let deque = owner.deque.clone();
    let thief = thread::spawn(move || {
        let stolen = lock(&deque).take();
        let has_dropped = stolen.is_some() && !is_run;
        Worker::default().run(stolen.filter(|_| is_run));
        has_dropped
    });
    written[0].add(1);
    first.signal(1, &mut owner);
    owner.run(None);
    let left = lock(&owner.deque).take();
    owner.run(left);
    let has_dropped = thief.join().unwrap();
    assert_eq!(written[2].get(), u32::from(!has_dropped));
}

/// A bucket's first job starts a second. Exactly one of them starts the next bucket, and sees what both wrote.
fn bucket() {
    let shared = Arc::new((Counter::new(1), <[Plain; 2]>::default()));
    let job = |number: usize| {
        let shared = shared.clone();
        move || {
            shared.1[number].add(1);
            shared.0.signal().then(|| shared.1.iter().map(Plain::get).sum::<u32>())
        }
    };
    shared.0.add_condition();
    let second = thread::spawn(job(1));
    assert_eq!(job(0)().xor(second.join().unwrap()), Some(2));
}

pub mod worker {
    use super::allocator::Allocator;
    use crate::cpu::job::Job;
    use crate::sync::{Mutex, lock};

    #[derive(Default)]
    pub struct Worker {
        pub allocator: Allocator,
        pub deque: std::sync::Arc<Mutex<Option<Job>>>,
        next: Option<Job>,
    }

    impl Worker {
        pub fn then(&mut self, job: Job) {
            assert!(self.next.replace(job).is_none());
        }

        /// The only job that is ever queued is a sibling.
        pub fn take_back(&mut self, _block: usize) -> bool {
            self.next = lock(&self.deque).take();
            self.next.is_some()
        }

        pub fn run(&mut self, mut first: Option<Job>) {
            while let Some(job) = first.take().or_else(|| self.next.take()) {
                job.run(self);
            }
        }
    }
}

pub mod allocator {
    use std::ptr::NonNull;

    #[derive(Default)]
    pub struct Allocator;

    impl Allocator {
        pub fn place<T>(&mut self, value: T) -> NonNull<T> {
            Box::leak(Box::new(value)).into()
        }

        pub fn charge(&mut self, _bytes: usize) {}

        pub fn refund(&mut self, _bytes: usize) {}
    }

    /// # Safety
    ///
    /// `place` is from [`Allocator::place`], and is not used again.
    pub unsafe fn take<T>(place: NonNull<T>, _: Option<&mut Allocator>) -> T {
        // SAFETY: `place` leaked this box, and the caller gives it up.
        *unsafe { Box::from_raw(place.as_ptr()) }
    }
}
