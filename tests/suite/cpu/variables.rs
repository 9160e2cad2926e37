//! Single-assignment and producer-consumer variables, between codelets, runs and outside threads.

use std::thread;
use std::time::Duration;

use taskfront::cpu::{End, Frame, ProducerConsumer, SingleAssignment};
use taskfront::{Error, RunOptions};

use crate::support::{Ledger, executor, on_small_stacks};

const AMPLE: Duration = Duration::from_secs(60);
const BRIEF: Duration = Duration::from_millis(5);

#[test]
fn a_long_chain_of_waiting_readers_holds_no_thread() {
    on_small_stacks(|executor| {
        let cells: Vec<_> = (0..=100_000).map(|_| SingleAssignment::<u32>::new()).collect();
        let run = executor.invoke(|mut frame| {
            frame.spawn(|mut frame| {
                frame.write(&cells[0], 0);
                frame.finish(())
            });
            for [before, after] in cells.array_windows() {
                frame.spawn(|frame| {
                    frame.read(before, |mut frame, value| {
                        frame.write(after, value + 1);
                        frame.finish(())
                    })
                });
            }
            frame.read(&cells[100_000], |frame, value| frame.finish(value))
        });
        assert_eq!(run.wait().unwrap().value, 100_000);
    });
}

#[test]
fn a_second_write_is_an_error_and_the_first_stands() {
    let mut answer = SingleAssignment::named("answer");
    let run = executor(2)
        .invoke(|mut frame| {
            frame.write(&answer, 1);
            frame.write(&answer, 2);
            frame.finish(())
        })
        .wait();
    for error in [run.unwrap_err(), answer.writer().write(3).unwrap_err()] {
        assert_eq!(error.to_string(), "variable \"answer\" was written twice");
    }
    assert_eq!(answer.get(), Some(&1));
}

#[test]
fn a_stalled_run_lists_who_waits_for_what_and_drops_them() {
    let (ledger, executor) = (Ledger::new(2), executor(2));
    let (never, full) = (SingleAssignment::<u8>::named("never"), ProducerConsumer::new(Some(ledger.token())));
    let run = executor.invoke(|frame| {
        frame.join(
            |frame| frame.read(&never, |frame, _| frame.finish(())),
            |frame| frame.put(&full, ledger.token(), |frame| frame.finish(())),
            |frame, (), ()| frame.finish(()),
        )
    });
    let Err(Error::Stalled(stall)) = run.wait() else { panic!("it did not stall") };
    let (text, place) = (stall.to_string(), format!("the codelet at {}:", file!()));
    assert!(stall.count == 2 && stall.waits.iter().all(|wait| wait.starts_with(&place)), "{text}");
    assert!(text.contains("waits to read variable \"never\""), "{text}");
    assert!(text.contains(&format!("waits to put into the variable made at {}:", file!())), "{text}");
    drop(full);
    assert_eq!(ledger.audit(), 2);
}

#[test]
fn a_run_waits_for_an_outside_writer_until_it_is_dropped() {
    for writes in [true, false] {
        let (mut question, asked) = (SingleAssignment::new(), SingleAssignment::new());
        let writer = question.writer();
        let result = thread::scope(|scope| {
            scope.spawn(|| {
                asked.wait(AMPLE).unwrap();
                thread::sleep(BRIEF);
                if writes { writer.write(21).unwrap() } else { drop(writer) }
            });
            executor(2)
                .invoke(|mut frame| {
                    frame.write(&asked, ());
                    frame.read(&question, |frame, value| frame.finish(2 * value))
                })
                .wait()
        });
        match result {
            Ok(report) => assert_eq!((writes, report.value), (true, 42)),
            Err(error) => assert!(!writes && matches!(error, Error::Stalled(_)), "{error}"),
        }
    }
}

#[test]
fn outside_waits_end_at_their_limits_and_lose_nothing() {
    assert!(matches!(SingleAssignment::<u8>::new().wait(BRIEF), Err(Error::TimedOut(BRIEF))));

    let mut slot = ProducerConsumer::new(None);
    let port = slot.port();
    let options = RunOptions::default().timeout(BRIEF);
    let run =
        executor(1).invoke(|frame| frame.take(&slot, |frame, v| frame.finish(v))).options(&options).wait();
    assert!(matches!((run, port.take(BRIEF)), (Err(Error::TimedOut(_)), Err(Error::TimedOut(_)))));
    assert_eq!([port.put(1, BRIEF), port.put(2, BRIEF)], [Ok(()), Err(2)]);
    assert_eq!(port.take(BRIEF).unwrap(), 1);
}

#[test]
fn values_pass_in_order_from_a_thread_through_codelets_to_a_thread() {
    fn relay<'env>(frame: Frame<'_, 'env, ()>, ends: &'env [ProducerConsumer<u32>; 2], left: u32) -> End {
        if left == 0 {
            return frame.finish(());
        }
        frame.take(&ends[0], move |frame, v| {
            frame.put(&ends[1], v + 1, move |frame| relay(frame, ends, left - 1))
        })
    }
    for threads in [1, 4] {
        let mut slots = [(); 6].map(|()| ProducerConsumer::new(None));
        let (first, last) = (slots[0].port(), slots[5].port());
        thread::scope(|scope| {
            scope.spawn(|| (0..2000).for_each(|value| first.put(value, AMPLE).unwrap()));
            scope.spawn(|| (0..2000).for_each(|value| assert_eq!(last.take(AMPLE).unwrap(), value + 5)));
            executor(threads)
                .invoke(|mut frame| {
                    slots.array_windows().for_each(|ends| frame.spawn(|frame| relay(frame, ends, 2000)));
                    frame.finish(())
                })
                .wait()
                .unwrap();
        });
    }
}

#[test]
fn a_full_empty_variable_is_a_lock_among_codelets() {
    let mut total = ProducerConsumer::new(Some(0_u64));
    let run = executor(8)
        .invoke(|mut frame| {
            for item in 1..=20_000 {
                let total = &total;
                frame.spawn(move |f| f.take(total, move |f, sum| f.put(total, sum + item, |f| f.finish(()))));
            }
            frame.finish(())
        })
        .wait();
    run.unwrap();
    assert_eq!(total.port().take(Duration::ZERO).unwrap(), 200_010_000);
}
