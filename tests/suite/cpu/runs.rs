//! Runs that share an executor, and runs that are stopped.

use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::Duration;

use taskfront::cpu::{End, Executor, Frame};
use taskfront::run::Cancel;
use taskfront::{Error, RunOptions};
use taskfront_kernels::Problem;
use taskfront_kernels::fib::Fib;

use crate::support::{executor, on_cpu, on_devices};

fn forever(frame: Frame<()>) -> End {
    frame.join(|frame| frame.finish(()), |frame| frame.finish(()), |frame, (), ()| forever(frame))
}

#[test]
fn cancelling_one_run_leaves_another_exact() {
    let (executor, cancel, (started, has_started)) = (executor(4), Cancel::default(), mpsc::channel());
    let options = RunOptions::default().cancel(&cancel).progress(move |tasks| _ = started.send(tasks));
    thread::scope(|scope| {
        let endless = scope.spawn(|| executor.invoke(forever).options(&options).wait());
        has_started.iter().find(|&tasks| tasks > 0);
        // The other run cancels it half way through its own work.
        let other = executor.invoke(|frame| {
            let part = |frame: Frame<u64>, part: u64| {
                if part == 5000 {
                    cancel.cancel();
                }
                frame.finish(part)
            };
            frame.join_all(1..=10_000, part, |frame, parts| frame.finish(parts.iter().sum::<u64>()))
        });
        assert_eq!(other.wait().unwrap().value, 50_005_000);
        assert!(matches!(endless.join().unwrap(), Err(Error::Cancelled)));
    });
}

#[test]
fn a_timeout_stops_an_endless_run() {
    let (executor, limit) = (executor(2), Duration::from_millis(20));
    let result = executor.invoke(forever).options(&RunOptions::default().timeout(limit)).wait();
    assert!(matches!(result, Err(Error::TimedOut(after)) if after == limit));
}

#[test]
fn every_thread_can_be_inside_a_run_that_a_codelet_started() {
    for threads in [1, 2, 8] {
        let (executor, all_inside) = (&executor(threads), &Barrier::new(threads as usize));
        let program = &on_devices(Fib::new(20).unwrap().source(), &[], Some(executor));
        let nested = move |frame: Frame<u64>, _| {
            // This also shows that each sleeping thread is woken for a job.
            all_inside.wait();
            frame.finish(Fib::new(20).unwrap().run(program, &RunOptions::default()).unwrap().value)
        };
        let run = executor.invoke(|frame| frame.join_all(0..threads, nested, |frame, all| frame.finish(all)));
        assert_eq!(run.wait().unwrap().value, vec![6765; threads as usize]);
    }
}

#[test]
fn many_short_runs_from_many_threads_are_exact() {
    let (program, options) = (on_cpu(Fib::new(15).unwrap().source(), 3), RunOptions::default());
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for (n, expected) in [(1, 1), (5, 5), (10, 55), (15, 610)].repeat(250) {
                    assert_eq!(Fib::new(n).unwrap().run(&program, &options).unwrap().value, expected);
                }
            });
        }
    });
}

#[test]
fn an_executor_needs_a_sensible_number_of_threads() {
    for threads in [0, Executor::MOST_THREADS + 1] {
        let error = Executor::builder().threads(threads).build().unwrap_err();
        assert_eq!(error.to_string(), format!("an executor has 1 to 4096 threads, not {threads}"));
    }
}

/// The innermost run would never end by itself.
#[test]
fn a_timeout_or_a_cancellation_reaches_nested_runs() {
    fn endless(frame: Frame<()>) -> End {
        frame.invoke(|frame| frame.finish(()), |frame, ()| endless(frame))
    }
    let (outer, inner) = (executor(2), executor(1));
    for is_timed in [true, false] {
        let (cancel, options) = (Cancel::default(), RunOptions::default());
        let options =
            if is_timed { options.timeout(Duration::from_millis(20)) } else { options.cancel(&cancel) };
        let run = outer.invoke(|frame| {
            let middle = outer.invoke(|frame| {
                cancel.cancel();
                frame.finish(inner.invoke(endless).wait().is_err())
            });
            // Neither ignoring the inner error nor panicking at it hides the cause.
            frame.finish(middle.wait().unwrap().value)
        });
        let error = run.options(&options).wait().unwrap_err();
        assert!(matches!(error, Error::TimedOut(_) | Error::Cancelled), "{error}");
    }
    assert!(
        outer
            .invoke(|frame| frame.finish(inner.invoke(|frame| frame.finish(1)).wait()))
            .wait()
            .unwrap()
            .value
            .is_ok()
    );
}
