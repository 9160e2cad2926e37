//! Sleep and wake. `Registry` here takes the steps of the library's, with one counter for all its queues.

use loom::sync::atomic::{AtomicU32, Ordering};
use loom::thread;

use crate::cpu::idle::IdleWorkers;
use crate::cpu::sleep::Sleep;
use crate::mutants::check;
use crate::sync::{Arc, Parker, Plain};

#[test]
fn no_job_waits_while_a_thread_sleeps_and_a_run_ends_when_it_is_quiet() {
    check(&["cpu/sleep.rs"], &[helper_sleeps, lead_sleeps, lead_reopens, whole_run]);
}

struct Registry {
    sleep: Sleep,
    lead: Parker,
    idle: IdleWorkers<()>,
    queued: AtomicU32,
    slot: Plain,
    results: [Plain; 2],
}

impl Registry {
    fn new(sleeping: u32) -> Arc<Self> {
        let lead = Parker::new();
        let (sleep, idle) = (Sleep::new(sleeping, &lead), IdleWorkers::new());
        Arc::new(Self {
            sleep,
            lead,
            idle,
            queued: 0.into(),
            slot: Plain::default(),
            results: Default::default(),
        })
    }

    #[must_use]
    fn push(&self) -> bool {
        self.sleep.notify(self.queued.fetch_add(1, Ordering::Relaxed) == 0)
    }

    fn has_jobs(&self) -> bool {
        self.queued.load(Ordering::Relaxed) > 0
    }

    fn run_jobs(&self, thread: usize) {
        let take = || self.queued.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |n| n.checked_sub(1));
        while take().is_ok() {
            self.results[thread].add(1);
        }
        self.sleep.stop();
    }

    fn search(&self, thread: usize) {
        if self.has_jobs() && self.sleep.start() {
            self.run_jobs(thread);
        }
    }
}

fn beside<T: 'static>(registry: &Arc<Registry>, work: fn(&Registry) -> T) -> thread::JoinHandle<T> {
    let registry = registry.clone();
    thread::spawn(move || work(&registry))
}

/// A helper leaves as a job is queued. Exactly one of the two asks for a helper, which finds the worker slot given back.
fn helper_sleeps() {
    let registry = Registry::new(0);
    let helper = beside(&registry, |registry| {
        registry.slot.add(1);
        registry.sleep.helper_sleeps(|| registry.has_jobs())
    });
    let has_requested = registry.push();
    assert!(!has_requested || registry.slot.get() == 1);
    assert_ne!(has_requested, helper.join().unwrap());
}

/// The lead goes to sleep as a busy helper queues a job. loom reports a deadlock if it is not woken.
fn lead_sleeps() {
    let registry = Registry::new(0);
    beside(&registry, |registry| assert!(!registry.push()));
    registry.sleep.lead_sleeps(&registry.lead, || registry.has_jobs());
}

/// While the run is closed the lead has it to itself.
fn lead_reopens() {
    let registry = Registry::new(0);
    registry.sleep.stop();
    assert!(registry.sleep.close());
    let helper = beside(&registry, |registry| registry.sleep.start().then(|| registry.slot.get()));
    registry.slot.add(1);
    registry.sleep.reopen();
    assert_ne!(helper.join().unwrap(), Some(0));
}

fn whole_run() {
    let registry = Registry::new(1);
    let helper = beside(&registry, |registry| {
        if registry.idle.wait_for_request().is_some() {
            registry.search(1);
            _ = registry.sleep.helper_sleeps(|| registry.has_jobs());
        }
    });
    if registry.push() {
        registry.idle.request_helper(());
    }
    registry.run_jobs(0);
    while !registry.sleep.close() {
        registry.sleep.lead_sleeps(&registry.lead, || registry.has_jobs());
        registry.search(0);
        thread::yield_now();
    }
    assert_eq!(registry.results.iter().map(Plain::get).sum::<u32>(), 1);
    registry.idle.close();
    helper.join().unwrap();
}
