//! Threaded procedures: results, borrowing, depth and failure.

use std::sync::atomic::{AtomicU64, Ordering};

use taskfront::cpu::{End, Frame};
use taskfront::{Error, RunOptions};

use crate::support::{Ledger, Token, executor, on_small_stacks};

const MILLION: u32 = 1_000_000;

#[test]
fn procedures_sort_the_callers_slice_in_place() {
    fn sort<'env>(frame: Frame<'_, 'env, ()>, items: &'env mut [u32]) -> End {
        if items.len() < 2 {
            return frame.finish(());
        }
        let (low, _, high) = items.select_nth_unstable(items.len() / 3);
        frame.join(|frame| sort(frame, low), |frame| sort(frame, high), |frame, (), ()| frame.finish(()))
    }
    for threads in [1, 2, 16] {
        let mut items: Vec<_> = (0..50_000).collect();
        fastrand::Rng::with_seed(threads.into()).shuffle(&mut items);
        executor(threads).invoke(|frame| sort(frame, &mut items)).wait().unwrap();
        assert!(items.into_iter().eq(0..50_000));
    }
}

#[test]
fn join_all_keeps_the_items_order() {
    let executor = executor(4);
    for count in [0, 1, 10_000] {
        let name = |frame: Frame<String>, item: u32| frame.finish(item.to_string());
        let run = executor.invoke(|frame| frame.join_all(0..count, name, |frame, all| frame.finish(all)));
        assert_eq!(run.wait().unwrap().value, (0..count).map(|item| item.to_string()).collect::<Vec<_>>());
    }
}

#[test]
fn a_run_outlasts_all_that_it_spawned() {
    let sum = &AtomicU64::new(0);
    let report = executor(4)
        .invoke(|mut frame| {
            for item in 1..=1000 {
                frame.spawn(move |frame| frame.finish(_ = sum.fetch_add(item, Ordering::Relaxed)));
            }
            frame.finish(())
        })
        .wait()
        .unwrap();
    assert_eq!((sum.load(Ordering::Relaxed), report.tasks, report.tasks_by_thread.len()), (500_500, 1001, 4));
}

#[test]
fn frames_and_results_of_any_size_and_alignment_survive() {
    #[derive(Clone, Copy)]
    #[repr(align(512))]
    struct Aligned(u8);

    fn pass<T: Copy + Send + 'static>(frame: Frame<T>, value: T, depth: u32) -> End {
        if depth == 0 {
            return frame.finish(value);
        }
        frame.join(
            move |f| pass(f, value, depth - 1),
            move |f| pass(f, value, depth - 1),
            |f, _, b| f.finish(b),
        )
    }
    fn bytes<const N: usize>() {
        let value: [u8; N] = std::array::from_fn(|place| place as u8);
        assert_eq!(executor(2).invoke(|frame| pass(frame, value, 10)).wait().unwrap().value, value);
    }
    [bytes::<0>, bytes::<36>, bytes::<37>, bytes::<100>, bytes::<101>, bytes::<5000>]
        .iter()
        .for_each(|test| test());
    assert_eq!(executor(2).invoke(|frame| pass(frame, Aligned(7), 10)).wait().unwrap().value.0, 7);
}

/// Each level's frame holds a token. The deepest does `bottom`.
fn descend<'env>(
    frame: Frame<'_, 'env, u32>,
    token: Token<'env>,
    depth: u32,
    bottom: fn(Frame<u32>) -> End,
) -> End {
    if depth == 0 {
        return bottom(frame);
    }
    let inner = token.clone();
    frame.invoke(
        move |frame| descend(frame, inner, depth - 1, bottom),
        move |frame, below| {
            drop(token);
            frame.finish(below + 1)
        },
    )
}

#[test]
fn a_chain_a_million_deep_runs_and_is_dropped_on_small_stacks() {
    on_small_stacks(|executor| {
        let ledger = Ledger::new(3 * MILLION as usize);
        let run = |bottom| executor.invoke(|frame| descend(frame, ledger.token(), MILLION, bottom)).wait();
        assert_eq!(run(|frame| frame.finish(0)).unwrap().value, MILLION);
        let error = run(|frame| frame.fail("no floor")).unwrap_err();
        assert_eq!(error.to_string(), "a codelet failed: no floor");
        assert_eq!(ledger.audit(), 2 * (MILLION + 1));
    });
}

#[test]
fn a_panic_among_a_million_procedures_is_one_prompt_error() {
    fn gather<'env>(frame: Frame<'_, 'env, Token<'env>>, token: Token<'env>, first: u32, count: u32) -> End {
        if count == 1 {
            assert!(first != 1000, "leaf {first}");
            return frame.finish(token);
        }
        let (other, half) = (token.clone(), count / 2);
        frame.join(
            move |frame| gather(frame, token, first, half),
            move |frame| gather(frame, other, first + half, count - half),
            |frame, token, _| frame.finish(token),
        )
    }
    for threads in [1, 4] {
        let (executor, ledger) = (executor(threads), Ledger::new(2 * MILLION as usize));
        let run =
            |first| executor.invoke(|frame| gather(frame, ledger.token(), first, MILLION)).wait().map(drop);
        assert_eq!(run(0).unwrap_err().to_string(), "a codelet panicked: leaf 1000");
        // On one thread the order is fixed, so it shows that nothing ran after the panic.
        let made = ledger.audit();
        assert!(threads > 1 || made < 1020, "{made}");
        run(1001).unwrap();
        assert_eq!(ledger.audit(), made + MILLION);
    }
}

#[test]
fn endless_procedures_meet_the_memory_limit() {
    fn recurse(frame: Frame<()>) -> End {
        frame.invoke(recurse, |frame, ()| frame.finish(()))
    }
    fn spread(mut frame: Frame<()>) -> End {
        frame.spawn(spread);
        frame.go_on(spread)
    }
    fn fan_out(frame: Frame<()>) -> End {
        frame.join_all(0_u64.., |frame, _| frame.finish(()), |frame, _| frame.finish(()))
    }
    let (executor, options) = (executor(2), RunOptions::default().memory_limit(1 << 20));
    for endless in [recurse, spread, fan_out] {
        let result = executor.invoke(endless).options(&options).wait();
        assert!(matches!(result, Err(Error::MemoryLimit { limit: 0x10_0000 })), "{result:?}");
    }
    // The limit is on what is pending, and not on all that ever was.
    fn fib(frame: Frame<u64>, n: u64) -> End {
        if n < 2 {
            frame.finish(n)
        } else {
            frame.join(move |f| fib(f, n - 1), move |f| fib(f, n - 2), |f, a, b| f.finish(a + b))
        }
    }
    assert_eq!(executor.invoke(|frame| fib(frame, 27)).options(&options).wait().unwrap().value, 196_418);
}
