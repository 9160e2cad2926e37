//! Sleep and wake. `Crew` here takes the steps of the library's, with one counter for all its queues.

use std::time::Duration;

use loom::{
    sync::atomic::{AtomicU32, Ordering},
    thread,
};

use crate::{
    cpu::{bell::Bell, lobby::Lobby, roster::Roster},
    mutants::check,
    sync::{Arc, Plain},
};

#[test]
fn a_ring_is_never_lost() {
    check(&["bell.rs"], &[ring]);
}

#[test]
fn no_job_lies_beside_a_resting_thread_and_a_run_ends_when_it_is_quiet() {
    check(&["roster.rs"], &[helper_rests, lead_sleeps, lead_reopens, whole_run]);
}

fn ring() {
    let shared = Arc::new((Bell::default(), Plain::default()));
    let ringer = shared.clone();
    thread::spawn(move || {
        ringer.1.add(1);
        ringer.0.ring();
    });
    // A wait that runs out keeps the ring for the next.
    assert!(shared.0.wait(Duration::ZERO) || shared.0.wait(Duration::MAX));
    assert_eq!(shared.1.get(), 1);
}

struct Crew {
    roster: Roster,
    lobby: Lobby<()>,
    queued: AtomicU32,
    seat: Plain,
    results: [Plain; 2],
}

impl Crew {
    fn new(resting: u32) -> Arc<Self> {
        let (roster, lobby) = (Roster::new(resting), Lobby::new());
        Arc::new(Self {
            roster,
            lobby,
            queued: 0.into(),
            seat: Plain::default(),
            results: Default::default(),
        })
    }

    #[must_use]
    fn push(&self) -> bool {
        self.roster.call(self.queued.fetch_add(1, Ordering::Relaxed) == 0)
    }

    fn has_jobs(&self) -> bool {
        self.queued.load(Ordering::Relaxed) > 0
    }

    fn run_jobs(&self, thread: usize) {
        let take = || self.queued.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |n| n.checked_sub(1));
        while take().is_ok() {
            self.results[thread].add(1);
        }
        self.roster.stop();
    }

    fn search(&self, thread: usize) {
        if self.has_jobs() && self.roster.start() {
            self.run_jobs(thread);
        }
    }
}

fn beside<T: 'static>(crew: &Arc<Crew>, work: fn(&Crew) -> T) -> thread::JoinHandle<T> {
    let crew = crew.clone();
    thread::spawn(move || work(&crew))
}

/// A helper leaves as a job is queued. Exactly one of the two summons a helper, which finds the seat given back.
fn helper_rests() {
    let crew = Crew::new(0);
    let helper = beside(&crew, |crew| {
        crew.seat.add(1);
        crew.roster.rest(|| crew.has_jobs())
    });
    let has_summoned = crew.push();
    assert!(!has_summoned || crew.seat.get() == 1);
    assert_ne!(has_summoned, helper.join().unwrap());
}

/// The lead goes to sleep as a busy helper queues a job. loom reports a deadlock if it is not woken.
fn lead_sleeps() {
    let crew = Crew::new(0);
    beside(&crew, |crew| assert!(!crew.push()));
    crew.roster.sleep(|| crew.has_jobs());
}

/// While the run is closed the lead has it to itself.
fn lead_reopens() {
    let crew = Crew::new(0);
    crew.roster.stop();
    assert!(crew.roster.close());
    let helper = beside(&crew, |crew| crew.roster.start().then(|| crew.seat.get()));
    crew.seat.add(1);
    crew.roster.reopen();
    assert_ne!(helper.join().unwrap(), Some(0));
}

fn whole_run() {
    let crew = Crew::new(1);
    let helper = beside(&crew, |crew| {
        if crew.lobby.answer().is_some() {
            crew.search(1);
            _ = crew.roster.rest(|| crew.has_jobs());
        }
    });
    if crew.push() {
        crew.lobby.summon(());
    }
    crew.run_jobs(0);
    while !crew.roster.close() {
        crew.roster.sleep(|| crew.has_jobs());
        crew.search(0);
        thread::yield_now();
    }
    assert_eq!(crew.results.iter().map(Plain::get).sum::<u32>(), 1);
    crew.lobby.close();
    helper.join().unwrap();
}
