//! The ways to place N queens on an N × N board so that none attacks another, with a task for each queen placed.

use std::fmt;

use taskfront::run::{Results, Watch};
use taskfront::{Program, RunOptions, Source, include_wgsl};

use crate::{Error, Problem, Result, Solving, reduction};

/// The largest board. Its count would take an executor years.
pub const LARGEST: u32 = 27;

/// The counts from N = 1 on: sequence A000170 of the OEIS.
const PUBLISHED: [u64; 18] = [
    1,
    0,
    0,
    2,
    10,
    4,
    40,
    92,
    352,
    724,
    2680,
    14_200,
    73_712,
    365_596,
    2_279_184,
    14_772_512,
    95_815_104,
    666_090_624,
];

/// As the arguments of `nqueens.wgsl`.
type Attacked = [u32; 3];

/// The count for one board, checked up to N = 18.
#[derive(Clone, Copy, Debug)]
pub struct Queens(u32);

impl Queens {
    /// Fails unless `n` is from 1 to [`LARGEST`].
    pub fn new(n: u32) -> Result<Self> {
        if !(1..=LARGEST).contains(&n) {
            return Err(Error::Parameter(format!("N must be from 1 to {LARGEST}, not {n}")));
        }
        Ok(Self(n))
    }

    /// The arguments of the task `place`, and the size of its first range.
    pub fn roots(self) -> ([u32; 3], u32) {
        ([u32::MAX << self.0, 0, 0], self.0)
    }

    /// What a run has counted, unless that is known to be wrong.
    pub fn count(self, results: &Results) -> Result<u64> {
        self.checked(reduction(results, "solutions"))
    }

    fn checked(self, found: u64) -> Result<u64> {
        match PUBLISHED.get(self.0 as usize - 1) {
            Some(&expected) if expected != found => {
                Err(Error::WrongAnswer(format!("{self} is {expected}, not {found}")))
            }
            _ => Ok(found),
        }
    }
}

fn safe([down, left, right]: Attacked) -> u32 {
    !(down | left | right)
}

/// What is attacked in the next row, after a queen on the lowest of `squares`.
fn after([down, left, right]: Attacked, squares: u32) -> Attacked {
    let queen = squares & squares.wrapping_neg();
    [down | queen, (left | queen) << 1, (right | queen) >> 1]
}

impl Problem for Queens {
    fn source(&self) -> Source {
        include_wgsl!("nqueens.wgsl")
    }

    fn run_async<'a>(&'a self, program: &'a Program, options: &'a RunOptions) -> Solving<'a, u64> {
        Box::pin(async move {
            let (attacked, choices) = self.roots();
            let report = program
                .task::<_, ()>("place")?
                .run_range(attacked, choices)
                .named(self)
                .options(options)
                .wait_async()
                .await?;
            self.count(&report).map(|count| report.map(|_| count))
        })
    }

    fn serially(&self, options: &RunOptions) -> Result<(u64, u64)> {
        fn visit(attacked: Attacked, placed: &mut u64, watch: &Watch) -> Result<u64> {
            let (mut squares, mut count) = (safe(attacked), u64::from(attacked[0] == u32::MAX));
            while squares != 0 {
                if placed.is_multiple_of(1 << 16) {
                    watch.check(*placed)?;
                }
                *placed += 1;
                count += visit(after(attacked, squares), placed, watch)?;
                squares &= squares - 1;
            }
            Ok(count)
        }
        let mut placed = 0;
        Ok((self.checked(visit(self.roots().0, &mut placed, &options.watch())?)?, placed))
    }

    fn unit(&self) -> &'static str {
        "queens"
    }
}

impl fmt::Display for Queens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "nqueens({})", self.0)
    }
}
