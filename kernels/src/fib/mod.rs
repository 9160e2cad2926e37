//! Fibonacci numbers by the naive recursion, with no cut-off: nearly all of the time is the runtime's own.

use std::fmt;

use taskfront::{Program, RunOptions, Source, include_wgsl};

use crate::{Error, Problem, Result, Solving};

/// The last `n` for which the count of tasks fits in 64 bits.
pub const LARGEST: u32 = 89;
/// The last for which F(`n`) fits in a `u32`.
const LARGEST_NARROW: u32 = 47;

/// F(n), checked against iteration.
#[derive(Clone, Copy, Debug)]
pub struct Fib(u32);

impl Fib {
    /// Fails past [`LARGEST`].
    pub fn new(n: u32) -> Result<Self> {
        if n > LARGEST {
            Err(Error::Parameter(format!("N must be at most {LARGEST}, not {n}")))
        } else {
            Ok(Self(n))
        }
    }

    /// The argument of the task `fib`, if its result is a `u32`.
    pub fn narrow_root(self) -> Result<u32> {
        let refusal = || Error::Parameter(format!("N must be at most {LARGEST_NARROW} here, not {}", self.0));
        (!self.is_wide()).then_some(self.0).ok_or_else(refusal)
    }

    fn is_wide(self) -> bool {
        self.0 > LARGEST_NARROW
    }

    /// `found`, if it is right.
    pub fn checked(self, found: u64) -> Result<u64> {
        let expected = iterated(self.0);
        (found == expected)
            .then_some(found)
            .ok_or_else(|| Error::WrongAnswer(format!("{self} is {expected}, not {found}")))
    }
}

impl Problem for Fib {
    fn source(&self) -> Source {
        if self.is_wide() { include_wgsl!("wide.wgsl") } else { include_wgsl!("fib.wgsl") }
    }

    fn run_async<'a>(&'a self, program: &'a Program, options: &'a RunOptions) -> Solving<'a, u64> {
        Box::pin(async move {
            let report = match self.is_wide() {
                true => {
                    program
                        .task::<u32, u64>("fib")?
                        .run(self.0)
                        .named(self)
                        .options(options)
                        .wait_async()
                        .await?
                }
                false => program
                    .task::<u32, u32>("fib")?
                    .run(self.0)
                    .named(self)
                    .options(options)
                    .wait_async()
                    .await?
                    .map(u64::from),
            };
            self.checked(report.value).map(|_| report)
        })
    }

    fn serially(&self, options: &RunOptions) -> Result<(u64, u64)> {
        let (watch, mut calls) = (options.watch(), 0);
        let (mut pending, mut sum) = (vec![self.0], 0);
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
        Ok((self.checked(sum)?, calls))
    }

    fn unit(&self) -> &'static str {
        "calls"
    }

    fn work(&self, _: u64) -> u64 {
        2 * iterated(self.0 + 1) - 1
    }
}

impl fmt::Display for Fib {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "fib({})", self.0)
    }
}

fn recursive(n: u32, calls: &mut u64) -> u64 {
    *calls += 1;
    if n < 2 { n.into() } else { recursive(n - 1, calls) + recursive(n - 2, calls) }
}

fn iterated(n: u32) -> u64 {
    (0..n).fold((0, 1), |(a, b), _| (b, a + b)).0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wide_program_carries() {
        let program = taskfront::Runtime::new().compile(Fib(48).source()).unwrap();
        assert_eq!(program.task::<u32, u64>("fib").unwrap().run(12).wait().unwrap().value, 144);
        let sum = program.task::<[u64; 2], u64>("add").unwrap().run([2_971_215_073, 1_836_311_903]).wait();
        assert_eq!(sum.unwrap().value, 4_807_526_976);
    }
}
