//! Litmus tests: small programs in Dartagnan's OpenCL dialect, run in every possible way.
//!
//! ```
//! use taskfront_check::{Model, litmus::Test};
//!
//! let test = Test::parse(
//!     "OPENCL message
//!     { }
//!     P0@wg 0, dev 0 (global int* data, global atomic_int* flag) {
//!         *data = 1;
//!         atomic_store_explicit(flag, 1, memory_order_release, memory_scope_work_group);
//!     }
//!     P1@wg 1, dev 0 (global int* data, global atomic_int* flag) {
//!         while (!atomic_load_explicit(flag, memory_order_acquire, memory_scope_work_group)) {}
//!         int seen = *data;
//!     }
//!     exists (1:seen=0)",
//! )?;
//! assert!(test.race(Model::Drf)?.is_none() && test.race(Model::Indirect)?.is_some());
//! # Ok::<(), taskfront_check::litmus::Error>(())
//! ```

mod explain;
mod explore;
mod gpu;
mod happens_before;
mod machines;
mod notes;
mod parse;
mod program;
mod scopes;

use std::fmt;

pub use explain::Race;
pub use gpu::Observations;
pub use notes::Note;

use self::explore::explore;
use self::happens_before::Rules;
use self::machines::caches::Caches;
use self::machines::location_consistency::LocationConsistency;
use self::machines::sequential::{RaceFinder, Sequential};
use self::program::{Observed, Program};
use self::scopes::Channels;
use crate::Model;

type Result<T> = std::result::Result<T, Error>;

/// Why a test has no verdict.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is wrong.
    #[error("line {line}: {problem}")]
    Malformed {
        /// Counted from 1.
        line: usize,
        /// What is wrong there.
        problem: String,
    },

    /// The test is past one of the limits.
    #[error("the test is too large to explore: {0}")]
    TooLarge(String),

    /// The GPU cannot run it, or has failed.
    #[error(transparent)]
    Gpu(#[from] taskfront::Error),
}

/// A litmus test.
#[derive(Debug)]
pub struct Test {
    program: Program,
    scope_inclusion: bool,
}

/// A memory system whose outcomes can be listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Machine {
    /// Sequential consistency.
    Sequential,
    /// The HRF talk's GPU of today, which flushes and invalidates a whole L1 cache.
    WriteCombining,
    /// The HRF talk's GPU of tomorrow, on which a sub-group flushes and invalidates only its own lines.
    Selective,
    /// Location Consistency, which assumes no coherence.
    LocationConsistency,
}

/// How an execution ends.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Outcome {
    /// Each register, named as in `0:r0`, and each location in the test's condition.
    pub values: Vec<(String, i32)>,
    /// Whether the condition holds of them.
    pub meets_condition: bool,
}

impl Test {
    /// The longest text, in bytes.
    pub const MOST_BYTES: usize = parse::MOST_BYTES;

    /// Reads a test.
    pub fn parse(text: &str) -> Result<Self> {
        Ok(Self { program: parse::parse(text)?, scope_inclusion: false })
    }

    /// Lets two operations pair whenever each one's scope holds the other's thread, as in Vulkan and HSA.
    #[must_use]
    pub fn scope_inclusion(self, scope_inclusion: bool) -> Self {
        Self { scope_inclusion, ..self }
    }

    /// The name on its first line.
    pub fn name(&self) -> &str {
        &self.program.name
    }

    /// A race in one of its sequentially consistent executions, if any has one.
    pub fn race(&self, model: Model) -> Result<Option<Race>> {
        let rules = self.rules(model)?;
        let finder = RaceFinder::new(&rules)?;
        let goal = explore(&self.program, &finder)?.goal;
        Ok(goal.map(|(state, trace)| explain::explain(&rules, &trace, finder.first_access(&state, &trace))))
    }

    /// Every way in which it can end on `machine`, in order.
    pub fn outcomes(&self, machine: Machine) -> Result<Vec<Outcome>> {
        let program = &self.program;
        let outcomes = match machine {
            Machine::Sequential => explore(program, &Sequential(program))?.outcomes,
            Machine::LocationConsistency => {
                explore(program, &LocationConsistency(self.rules(Model::Drf)?))?.outcomes
            }
            _ => explore(program, &Caches { program, is_selective: machine == Machine::Selective })?.outcomes,
        };
        Ok(outcomes.iter().map(|values| self.outcome(values)).collect())
    }

    /// How each feature that it uses is treated, if the HRF paper lacks it.
    pub fn notes(&self) -> Result<Vec<Note>> {
        let explored = explore(&self.program, &Sequential(&self.program))?;
        Ok(notes::of(&self.program, explored.can_hang, explored.outcomes.is_empty()))
    }

    fn can_hang(&self) -> Result<bool> {
        let has_barrier = self.program.ops().any(|op| matches!(op, program::Op::Barrier { .. }));
        Ok(has_barrier && explore(&self.program, &Sequential(&self.program))?.can_hang)
    }

    fn rules(&self, model: Model) -> Result<Rules<'_>> {
        Ok(Rules {
            program: &self.program,
            model,
            channels: Channels::new(&self.program, self.scope_inclusion)?,
        })
    }

    fn outcome(&self, values: &[i32]) -> Outcome {
        let name = |&observed: &Observed| match observed {
            Observed::Location(location) => self.program.location_name(location),
            Observed::Register(register) => {
                let (thread, name) = &self.program.registers[register];
                format!("{thread}:{}", name.as_deref().unwrap_or_default())
            }
        };
        let named = self.program.observed.iter().map(name).zip(values.iter().copied());
        Outcome { values: named.collect(), meets_condition: self.program.condition.holds(values) }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(
            &self.values.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" "),
        )
    }
}
