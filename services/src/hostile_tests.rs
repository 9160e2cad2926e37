//! A peer that breaks the protocol. It is a thread with a mapping of its own, which is all that another process would have.

use std::os::unix::net::UnixListener;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::thread;
use std::time::{Duration, Instant};

use rustix::fs::{self, MemfdFlags};
use taskfront::RunOptions;
use taskfront::cpu::Executor;

use crate::handle::Handle;
use crate::layout::{Condition, Side};
use crate::memory::Memory;
use crate::system::{self, Link};
use crate::{Error, Layout, Listener, Region, Result};

const LAYOUT: Layout = Layout { variables: 8, buffers: 1, buffer_bytes: 100 };
/// Longer than any test takes. A wait that needs it has hung.
const LONG: Duration = Duration::from_secs(120);

/// A client with no daemon.
struct Attacker {
    memory: Memory,
    link: Link,
    tail: u64,
}

fn pair() -> (Region, Attacker) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("socket");
    let listener = Listener::bind(&path, LAYOUT).unwrap();
    let connecting = thread::spawn(move || system::connect(&path, LONG).unwrap());
    let (region, (mapping, link, layout)) = (listener.accept(LONG).unwrap(), connecting.join().unwrap());
    (region, Attacker { memory: Memory { mapping, layout, side: Side::Client }, link, tail: 0 })
}

impl Attacker {
    /// Takes the handle of the service's waiter at a `variable`, once there is one.
    fn steal(&self, variable: u32) -> Handle {
        let started = Instant::now();
        loop {
            if let Some(handle) = self.memory.unpost(Condition { variable, is_taking: true }) {
                return handle;
            }
            assert!(started.elapsed() < LONG, "nothing waits at variable {variable}");
            thread::yield_now();
        }
    }

    fn send(&mut self, handle: Handle) {
        self.memory.enqueue(&mut self.tail, handle);
        self.link.wake_other_daemon();
    }

    /// Fills a `variable`, and wakes nobody.
    fn fill(&self, variable: u32, value: u32) {
        self.memory.attempt(Condition { variable, is_taking: false }, value).unwrap();
    }

    /// Waits until the daemon has dealt with all that has been sent. The handle at variable 7 is then posted anew.
    fn synchronise(&mut self, probe: &mut Handle) {
        self.send(*probe);
        *probe = self.steal(7);
    }
}

#[test]
fn forged_repeated_and_swapped_handles_wake_nothing_twice() {
    let (region, mut attacker) = pair();
    let ended = Mutex::new(Vec::new());
    let taken = || Vec::from_iter(ended.lock().unwrap().iter().map(|&(variable, _)| variable));
    let (region, ended) = (&region, &ended);
    thread::scope(|scope| {
        scope.spawn(move || {
            let executor = Executor::new().unwrap();
            let run = executor.invoke(|mut frame| {
                for number in [0, 1, 1, 7] {
                    frame.spawn(move |frame| {
                        region.variable(number).unwrap().take(frame, LONG, move |frame, taken| {
                            ended.lock().unwrap().push((number, taken.ok()));
                            frame.finish(())
                        })
                    });
                }
                frame.finish(())
            });
            run.wait().unwrap();
        });
        let (first, second, mut probe) = (attacker.steal(0), attacker.steal(1), attacker.steal(7));
        let is_full = |attacker: &Attacker, variable| {
            attacker.memory.mapping.words()[LAYOUT.variable(variable)].load(Relaxed) != 0
        };

        // The variable is full, so any handle that passed for the real one would be served.
        attacker.fill(0, 10);
        for bit in 0..256 {
            let mut forged = first;
            forged[bit / 64] ^= 1 << (bit % 64);
            attacker.send(forged);
            attacker.synchronise(&mut probe);
        }
        // Another waiter's handle wakes only that waiter, which finds nothing and posts a new one.
        attacker.send(second);
        let renewed = attacker.steal(1);
        assert!(is_full(&attacker, 0) && renewed != second && taken().is_empty());

        attacker.fill(1, 11);
        attacker.send(second);
        attacker.synchronise(&mut probe);
        assert!(is_full(&attacker, 1), "a handle that was used has been taken again");
        for handle in [first, first, renewed, renewed, first] {
            attacker.send(handle);
        }
        attacker.synchronise(&mut probe);
        assert!(!is_full(&attacker, 0) && !is_full(&attacker, 1));
        drop(attacker);
    });
    let mut ended = ended.lock().unwrap().clone();
    ended.sort();
    assert_eq!(ended, [(0, Some(10)), (1, None), (1, Some(11)), (7, None)]);
}

#[test]
fn random_bytes_over_the_whole_region_end_each_wait_once() {
    const WAITS: usize = 400;
    for seed in 0..6 {
        let ((region, attacker), is_over) = (pair(), AtomicBool::new(false));
        let endings = Vec::from_iter((0..WAITS).map(|_| AtomicU32::new(0)));
        let (region, endings) = (&region, &endings);
        thread::scope(|scope| {
            scope.spawn(|| {
                let (words, mut random) = (attacker.memory.mapping.words(), fastrand::Rng::with_seed(seed));
                while !is_over.load(Relaxed) {
                    // Zeros empty variables, and copies make handles that are real but misplaced.
                    let word = [random.u64(..), 0, words[random.usize(..words.len())].load(Relaxed)]
                        [random.usize(..=seed as usize % 3)];
                    words[random.usize(..words.len())].store(word, Relaxed);
                    if seed >= 3 {
                        attacker.link.wake_other_daemon();
                    }
                }
            });
            let executor = Executor::new().unwrap();
            let run = executor.invoke(|mut frame| {
                for (number, ending) in (0..).zip(endings) {
                    let (variable, limit) =
                        (region.variable(number % 8).unwrap(), Duration::from_micros(u64::from(number) * 50));
                    // It says whether the wait has ended in one of the ways that it may.
                    let end = move |result: Result<u32>| {
                        ending.fetch_add(1, Relaxed);
                        match result.and_then(|length| region.buffer(0)?.read(length)) {
                            Err(Error::TimedOut(waited)) => waited == limit,
                            other => matches!(other, Ok(_) | Err(Error::Invalid(_))),
                        }
                    };
                    frame.spawn(move |frame| match number % 3 {
                        0 => variable.put(frame, 5, limit, move |frame, put| {
                            assert!(end(put.map(|()| 0)));
                            frame.finish(())
                        }),
                        _ => variable.take(frame, limit, move |frame, taken| {
                            assert!(end(taken));
                            frame.finish(())
                        }),
                    });
                }
                frame.finish(())
            });
            let ended = run.options(&RunOptions::default().timeout(LONG)).wait();
            is_over.store(true, Relaxed);
            ended.unwrap();
        });
        assert!(endings.iter().all(|ending| ending.load(Relaxed) == 1), "seed {seed}");
    }
}

#[test]
fn a_peer_that_keeps_a_handle_and_floods_the_queue_cannot_hold_a_wait_past_its_limit() {
    let ((region, mut attacker), limit) = (pair(), Duration::from_millis(50));
    let waiting = thread::spawn(move || region.variable(0).unwrap().take_blocking(limit));
    let started = Instant::now();
    while !waiting.is_finished() {
        attacker.memory.unpost(Condition { variable: 0, is_taking: true });
        attacker.send([1, 2, 3, 4]);
        assert!(started.elapsed() < LONG);
    }
    assert!(matches!(waiting.join().unwrap(), Err(Error::TimedOut(waited)) if waited == limit));
}

#[test]
fn a_handle_that_is_overwritten_in_the_queue_loses_no_wake() {
    let (region, mut attacker) = pair();
    let waiting = thread::spawn(move || region.variable(0).unwrap().take_blocking(LONG));
    attacker.steal(0);
    attacker.fill(0, 9);
    attacker.tail += LAYOUT.queue_capacity() as u64;
    attacker.send([0; 4]);
    assert_eq!(waiting.join().unwrap().unwrap(), 9);
}

#[test]
fn a_client_cannot_resize_the_region() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("socket");
    let listener = Listener::bind(&path, LAYOUT).unwrap();
    let receiving = thread::spawn(move || system::receive(&path, LONG).unwrap().2.unwrap());
    let (_region, file) = (listener.accept(LONG).unwrap(), receiving.join().unwrap());
    for bytes in [0, 1 << 30] {
        assert_eq!(fs::ftruncate(&file, bytes), Err(rustix::io::Errno::PERM));
    }
}

#[test]
fn a_client_refuses_a_region_that_could_make_it_fault() {
    let unsealed = fs::memfd_create("test", MemfdFlags::CLOEXEC).unwrap();
    fs::ftruncate(&unsealed, LAYOUT.bytes() as u64).unwrap();
    let sealed = |bytes| system::sealed_file(bytes).unwrap();
    let huge = Layout { buffers: u32::MAX, buffer_bytes: u32::MAX, ..LAYOUT };
    for (message, file, problem) in [
        (LAYOUT.to_message(), unsealed, "whose size is sealed"),
        (LAYOUT.to_message(), sealed(64), "its size is not"),
        (huge.to_message(), sealed(64), "past the limit"),
        (b"HTTP/1.1 200 OK\r\n".to_vec(), sealed(LAYOUT.bytes()), "this version"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("socket");
        let listener = UnixListener::bind(&path).unwrap();
        let connecting = thread::spawn(move || Region::connect(path, LONG));
        system::offer(&listener.accept().unwrap().0, &message, &file).unwrap();
        let error = connecting.join().unwrap().unwrap_err();
        assert!(matches!(&error, Error::BadRegion(said) if said.contains(problem)), "{error}");
    }
}
