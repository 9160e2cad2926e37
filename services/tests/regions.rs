//! Regions between honest processes.

#![cfg(target_os = "linux")]

use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use taskfront::RunOptions;
use taskfront::cpu::{End, Executor, Frame};
use taskfront_services::{Error, Layout, Listener, Region, Variable};

const LAYOUT: Layout = Layout { variables: 2, buffers: 2, buffer_bytes: 21 };
/// Longer than any test takes. A wait that needs it has lost its wake.
const LONG: Duration = Duration::from_secs(120);
const SOCKET: &str = "TASKFRONT_TEST_SOCKET";

fn with_listener<T>(test: impl FnOnce(&Listener, &Path) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("socket");
    test(&Listener::bind(&path, LAYOUT).unwrap(), &path)
}

/// The service's region, and the client's.
fn pair() -> (Region, Region) {
    with_listener(|listener, path| {
        thread::scope(|scope| {
            let client = scope.spawn(|| Region::connect(path, LONG).unwrap());
            (listener.accept(LONG).unwrap(), client.join().unwrap())
        })
    })
}

#[test]
fn every_value_is_taken_once_among_many_waiters_on_both_sides() {
    const EACH: u32 = 1500;

    /// Takes `left` values, or puts as many from some `first`. Its pauses are around the length of a spin.
    fn go<'env>(
        frame: Frame<'_, 'env, ()>,
        variable: Variable,
        first: Option<u32>,
        left: u32,
        taken: &'env Mutex<Vec<u32>>,
    ) -> End {
        if left == 0 {
            return frame.finish(());
        } else if fastrand::Rng::with_seed((first.unwrap_or(7) ^ left).into()).u8(..8) == 0 {
            thread::sleep(Duration::from_micros(10));
        }
        let next = variable.clone();
        match first {
            Some(first) => variable.put(frame, first + left - 1, LONG, move |frame, put| {
                put.unwrap();
                go(frame, next, Some(first), left - 1, taken)
            }),
            None => variable.take(frame, LONG, move |frame, value| {
                taken.lock().unwrap().push(value.unwrap());
                go(frame, next, None, left - 1, taken)
            }),
        }
    }

    // Each side has these producers and consumers.
    for roles in [[(1, 0), (0, 1)], [(3, 1), (1, 3)], [(2, 2), (0, 0)]] {
        let ((service, client), taken) = (pair(), Mutex::new(Vec::new()));
        thread::scope(|scope| {
            for (side, (region, (producers, consumers))) in
                (0..).zip([&service, &client].into_iter().zip(roles))
            {
                let firsts = (0..producers).map(move |number| Some((side * roles[0].0 + number) * EACH));
                let (firsts, taken) = (firsts.chain((0..consumers).map(|_| None)), &taken);
                scope.spawn(move || {
                    let (executor, variable) = (Executor::new().unwrap(), &region.variable(0).unwrap());
                    let run = executor.invoke(|frame| {
                        frame.join_all(
                            firsts,
                            |frame, first| go(frame, variable.clone(), first, EACH, taken),
                            |frame, _| frame.finish(()),
                        )
                    });
                    run.wait().unwrap();
                });
            }
        });
        let mut taken = taken.into_inner().unwrap();
        taken.sort_unstable();
        assert!(taken.into_iter().eq(0..(roles[0].0 + roles[1].0) * EACH), "{roles:?}");
    }
}

#[test]
fn a_waiting_codelet_gives_up_the_only_thread_and_waiters_are_served_in_order() {
    let ((service, client), order) = (pair(), Mutex::new(Vec::new()));
    let (variable, order) = (&service.variable(0).unwrap(), &order);
    let executor = Executor::builder().threads(1).build().unwrap();
    let arrivals = &Mutex::new(0..3);
    let run = executor.invoke(|frame| {
        // The last procedure to start can run only if the others have left the thread.
        frame.join_all(
            0..4,
            |frame, _| match arrivals.lock().unwrap().next() {
                Some(arrival) => variable.take(frame, LONG, move |frame, value| {
                    order.lock().unwrap().push((arrival, value.unwrap()));
                    frame.finish(())
                }),
                None => {
                    (10..13).for_each(|value| client.variable(0).unwrap().put_blocking(value, LONG).unwrap());
                    frame.finish(())
                }
            },
            |frame, _| frame.finish(()),
        )
    });
    run.wait().unwrap();
    order.lock().unwrap().sort_unstable();
    assert_eq!(*order.lock().unwrap(), [(0, 10), (1, 11), (2, 12)]);
}

#[test]
fn a_wait_that_times_out_or_is_dropped_with_its_run_changes_nothing() {
    let (service, client) = pair();
    let (here, there, short) =
        (service.variable(1).unwrap(), client.variable(1).unwrap(), Duration::from_millis(5));
    assert!(matches!(here.take_blocking(short), Err(Error::TimedOut(limit)) if limit == short));
    let executor = Executor::new().unwrap();
    let run = executor.invoke(|frame| here.take(frame, Duration::MAX, |frame, _| frame.finish(())));
    assert!(matches!(
        run.options(&RunOptions::default().timeout(short)).wait(),
        Err(taskfront::Error::TimedOut(_))
    ));

    there.put_blocking(0, Duration::ZERO).unwrap();
    assert!(matches!(there.put_blocking(2, short), Err(Error::TimedOut(_))));
    assert_eq!(here.take_blocking(LONG).unwrap(), 0);
    assert!(matches!(here.take_blocking(Duration::ZERO), Err(Error::TimedOut(_))));
}

#[test]
fn buffers_hold_their_bytes_apart_and_refuse_a_length_past_their_end() {
    let (service, client) = pair();
    let texts: [&[u8]; 2] = [b"twenty-one bytes long", b"eight by"];
    let lengths = [0, 1].map(|number| client.buffer(number).unwrap().write(texts[number as usize]).unwrap());
    assert_eq!(
        [0, 1].map(|number| service.buffer(number).unwrap().read(lengths[number as usize]).unwrap()),
        texts
    );
    let buffer = service.buffer(1).unwrap();
    assert_eq!(buffer.read(22).unwrap_err().to_string(), "22 bytes do not fit in a buffer of 21");
    assert!(buffer.write(&[0; 22]).is_err() && client.buffer(2).is_err() && client.variable(2).is_err());
    assert_eq!(client.layout(), LAYOUT);
}

#[test]
fn listening_and_connecting_have_limits_and_say_why_they_fail() {
    let short = Duration::from_millis(5);
    let path = with_listener(|listener, path| {
        // A client that has gone is passed over.
        UnixStream::connect(path).unwrap().shutdown(Shutdown::Both).unwrap();
        assert!(matches!(listener.accept(short), Err(Error::TimedOut(_))));
        assert!(matches!(Region::connect(path, short), Err(Error::TimedOut(_))));
        assert!(
            Listener::bind(path, LAYOUT).unwrap_err().to_string().contains("cannot listen at")
                && path.exists()
        );
        path.to_owned()
    });
    assert!(Region::connect(&path, LONG).unwrap_err().to_string().contains("cannot connect to"));
    assert!(matches!(Listener::bind(&path, Layout { variables: 0, ..LAYOUT }), Err(Error::Invalid(_))));
}

#[test]
fn a_killed_peer_wakes_its_waiters_with_an_error() {
    if let Some(path) = std::env::var_os(SOCKET) {
        let region = Region::connect(path, LONG).unwrap();
        region.variable(1).unwrap().put_blocking(1, LONG).unwrap();
        region.variable(1).unwrap().put_blocking(2, LONG).unwrap();
        region.variable(1).unwrap().put_blocking(3, LONG).unwrap();
        return thread::sleep(LONG);
    }
    with_listener(|listener, path| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let mut peer = command.arg("a_killed_peer").env(SOCKET, path).stdout(Stdio::null()).spawn().unwrap();
        let region = listener.accept(LONG).unwrap();
        let (never, counted) = (region.variable(0).unwrap(), region.variable(1).unwrap());
        assert_eq!([(); 2].map(|()| counted.take_blocking(LONG).unwrap()), [1, 2]);

        let (executor, victim) = (Executor::builder().threads(1).build().unwrap(), &mut peer);
        let run = executor.invoke(|frame| {
            frame.join(
                |frame| never.take(frame, LONG, |frame, taken| frame.finish(taken)),
                |frame| frame.finish(victim.kill()),
                |frame, taken, _| frame.finish(taken),
            )
        });
        assert!(matches!(run.wait().unwrap().value, Err(Error::PeerGone)));
        assert!(!peer.wait().unwrap().success());
        assert!(matches!(never.put_blocking(1, LONG), Err(Error::PeerGone)));
    });
}

#[test]
fn what_a_peer_has_put_before_it_closed_can_still_be_taken() {
    let (service, client) = pair();
    client.variable(1).unwrap().put_blocking(7, LONG).unwrap();
    drop(client);
    assert!(matches!(service.variable(0).unwrap().take_blocking(LONG), Err(Error::PeerGone)));
    assert_eq!(service.variable(1).unwrap().take_blocking(LONG).unwrap(), 7);
}

#[test]
fn a_chain_that_never_has_to_wait_lets_other_waits_end() {
    fn churn<'env>(frame: Frame<'_, 'env, ()>, variable: &'env Variable, is_over: &'env Mutex<bool>) -> End {
        if *is_over.lock().unwrap() {
            return frame.finish(());
        }
        variable.put(frame, 1, LONG, move |frame, _| {
            variable.take(frame, LONG, move |frame, _| churn(frame, variable, is_over))
        })
    }

    let ((service, _client), is_over) = (pair(), &Mutex::new(false));
    let (never, busy) = (&service.variable(0).unwrap(), &service.variable(1).unwrap());
    let executor = Executor::builder().threads(1).build().unwrap();
    let run = executor.invoke(|mut frame| {
        frame.spawn(|frame| churn(frame, busy, is_over));
        never.take(frame, Duration::from_millis(5), |frame, taken| {
            *is_over.lock().unwrap() = true;
            frame.finish(taken)
        })
    });
    let taken = run.options(&RunOptions::default().timeout(LONG)).wait().unwrap().value;
    assert!(matches!(taken, Err(Error::TimedOut(_))));
}
