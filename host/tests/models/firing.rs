//! The firing counter, alone and at the two ends of an arc.

use loom::thread;

use crate::cpu::counter::Counter;
use crate::graph::level::Level;
use crate::mutants::check;
use crate::sync::{Arc, Plain};

#[test]
fn a_codelet_fires_once_for_each_set_of_tokens_and_sees_them() {
    check(
        &["counter.rs", "level.rs"],
        &[|| join(false), || join(true), || pipe(1, false), || pipe(2, false), || pipe(2, true)],
    );
}

/// Three callees signal one continuation. With `takes_back`, one thread runs the last two.
fn join(takes_back: bool) {
    let block = Arc::new((Counter::new(3), <[Plain; 3]>::default()));
    let callee = |slot: usize| {
        let block = block.clone();
        move || {
            block.1[slot].add(1 << slot);
            block
                .0
                .signal_once(|| takes_back && slot == 1)
                .then(|| block.1.iter().map(Plain::get).sum::<u32>())
        }
    };
    let first = thread::spawn(callee(0));
    let second = if takes_back { Ok(callee(1)()) } else { Err(thread::spawn(callee(1))) };
    let fired = [callee(2)(), first.join().unwrap(), second.unwrap_or_else(|thread| thread.join().unwrap())];
    assert!(fired.into_iter().flatten().eq([7]));
}

const TOKENS: u32 = 3;

/// A producer and a consumer, each run by whichever thread enables it, on a new thread if the other is active.
struct Pipe {
    level: Level,
    slots: [Plain; 2],
    producer: (Counter, Plain),
    consumer: (Counter, Plain),
}

fn pipe(capacity: u16, is_chosen: bool) {
    let pipe = Arc::new(Pipe {
        level: Level::new(capacity, is_chosen),
        slots: Default::default(),
        producer: (Counter::new(0), Plain::default()),
        // A merge starts with its control token, and then asks for the arc.
        consumer: (Counter::new((!is_chosen).into()), Plain::default()),
    });
    let merge = is_chosen.then(|| Pipe::start(&pipe, Pipe::consume));
    Pipe::produce(&pipe);
    merge.into_iter().for_each(|thread| thread.join().unwrap());
    assert_eq!([pipe.producer.1.get(), pipe.consumer.1.get()], [TOKENS; 2]);
}

impl Pipe {
    fn start(pipe: &Arc<Self>, end: fn(&Arc<Self>)) -> thread::JoinHandle<()> {
        let pipe = pipe.clone();
        thread::spawn(move || end(&pipe))
    }

    fn slot(&self, token: u32) -> &Plain {
        &self.slots[token as usize % usize::from(self.level.capacity())]
    }

    fn produce(pipe: &Arc<Self>) {
        let ((counter, made), mut started) = (&pipe.producer, Vec::new());
        while made.get() < TOKENS {
            assert_eq!(pipe.slot(made.get()).get(), 0, "the slot is free");
            pipe.slot(made.get()).add(1);
            made.add(1);
            let change = pipe.level.put();
            if change.signals && pipe.consumer.0.signal() {
                started.push(Self::start(pipe, Self::consume));
            }
            if !counter.rearm(change.blocks.into()) {
                break;
            }
        }
        started.into_iter().for_each(|thread| thread.join().unwrap());
    }

    fn consume(pipe: &Arc<Self>) {
        let ((counter, taken), mut has_room) = (&pipe.consumer, false);
        loop {
            let unmet = if pipe.level.is_chosen() && !pipe.level.ask() {
                true
            } else {
                assert_eq!(pipe.slot(taken.get()).get(), 1, "the slot has a token");
                pipe.slot(taken.get()).add(u32::MAX);
                taken.add(1);
                let change = pipe.level.take();
                has_room |= change.signals && pipe.producer.0.signal();
                change.blocks
            };
            if !counter.rearm(unmet.into()) {
                break;
            }
        }
        if has_room {
            Self::produce(pipe);
        }
    }
}
