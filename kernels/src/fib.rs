//! Fibonacci numbers by the naive recursion, with no cut-off: nearly all of the time is the runtime's own.

use taskfront::{
    RunOptions,
    cpu::{End, Executor, Frame, Report},
};

use crate::{Error, Result};

/// The last `n` for which the count of codelets fits in 64 bits.
pub const LARGEST: u32 = 89;

/// F(`n`) by threaded procedures, checked against iteration.
pub fn on_cpu(n: u32, executor: &Executor, options: &RunOptions) -> Result<Report<u64>> {
    validate(n)?;
    let report = executor.invoke(|frame| fib(frame, n)).options(options).wait()?;
    checked(n, report.value).map(|_| report)
}

fn fib(frame: Frame<u64>, n: u32) -> End {
    if n < 2 {
        return frame.finish(n.into());
    }
    frame.join(move |f| fib(f, n - 1), move |f| fib(f, n - 2), |f, a, b| f.finish(a + b))
}

/// F(`n`) by the same recursion on this thread, and the count of its calls.
pub fn serially(n: u32, options: &RunOptions) -> Result<(u64, u64)> {
    validate(n)?;
    let (watch, mut calls) = (options.watch(), 0);
    let (mut pending, mut sum) = (vec![n], 0);
    while let Some(n) = pending.pop() {
        // Calls this small take under a millisecond.
        if n <= 25 {
            watch.check(calls)?;
            sum += recursive(n, &mut calls);
        } else {
            calls += 1;
            pending.extend([n - 2, n - 1]);
        }
    }
    Ok((checked(n, sum)?, calls))
}

fn recursive(n: u32, calls: &mut u64) -> u64 {
    *calls += 1;
    if n < 2 { n.into() } else { recursive(n - 1, calls) + recursive(n - 2, calls) }
}

fn validate(n: u32) -> Result<()> {
    if n > LARGEST { Err(Error::Parameter(format!("N must be at most {LARGEST}, not {n}"))) } else { Ok(()) }
}

fn checked(n: u32, found: u64) -> Result<u64> {
    let (expected, _) = (0..n).fold((0, 1), |(a, b), _| (b, a + b));
    (found == expected)
        .then_some(found)
        .ok_or_else(|| Error::WrongAnswer(format!("F({n}) is {expected}, not {found}")))
}
