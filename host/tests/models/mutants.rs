//! Runs the models, and shows that they can fail: each ordering of the library's is relaxed in turn.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::env;
use std::panic::Location;
use std::process::Command;
use std::sync::atomic::Ordering;

/// Names the one place to relax, in the process that runs a mutant.
const RELAXED: &str = "TASKFRONT_RELAXED";

thread_local! {
    /// Where the library has asked for an ordering. loom runs all of a model's threads on the test's own.
    static SEEN: RefCell<BTreeSet<&'static Location<'static>>> = RefCell::default();
    static MUTANT: Option<String> = env::var(RELAXED).ok();
}

#[track_caller]
pub fn ordering(asked: Ordering) -> Ordering {
    if asked == Ordering::Relaxed {
        return asked;
    }
    let place = Location::caller();
    SEEN.with_borrow_mut(|seen| seen.insert(place));
    if MUTANT.with(|mutant| mutant.as_ref().is_some_and(|mutant| *mutant == place.to_string())) {
        Ordering::Relaxed
    } else {
        asked
    }
}

/// Passes if each of `models` holds, and one fails without any one of the orderings in `files`.
pub fn check(files: &[&str], models: &[fn()]) {
    let mut explorer = loom::model::Builder::new();
    explorer.preemption_bound = Some(3);
    models.iter().for_each(|&model| explorer.check(model));
    if MUTANT.with(Option::is_some) {
        return;
    }
    let test = std::thread::current().name().unwrap().to_owned();
    // A failing model may abort its process.
    let survives = |place: &String| {
        let mut mutant = Command::new(env::current_exe().unwrap());
        mutant.args(["--exact", &test]).env(RELAXED, place).output().unwrap().status.success()
    };
    assert!(survives(&"nowhere".into()));
    for file in files {
        let mut places: Vec<_> = SEEN.with_borrow(|seen| seen.iter().map(ToString::to_string).collect());
        places.retain(|place| place.contains(file));
        assert!(!places.is_empty(), "no model orders anything in {file}");
        places.retain(survives);
        assert!(places.is_empty(), "no model needs the orderings at {places:#?}");
    }
}
