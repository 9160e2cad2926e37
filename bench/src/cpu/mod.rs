//! The CPU executor beside its rivals.

pub mod fib;
pub mod footprint;
pub mod programs;
pub mod uts;
pub mod wavefront;

use std::time::Instant;

use taskfront_kernels::{Error, Result};
use taskfront_measure::Timing;

/// Times `run`, whose answer must be `expected`.
fn timed<T: PartialEq + std::fmt::Debug>(
    work: u64,
    expected: T,
    run: impl FnOnce() -> Result<T>,
) -> Result<Timing> {
    let started = Instant::now();
    let (found, elapsed) = (run()?, started.elapsed());
    let wrong = || Error::WrongAnswer(format!("found {found:?}, not {expected:?}"));
    (found == expected).then_some(Timing { work, elapsed, device_time: None }).ok_or_else(wrong)
}
