//! What the workloads that make one number have in common.

use std::fmt::Display;

use taskfront::{
    Program, Report, RunOptions, Source,
    cpu::{self, Executor},
};

use crate::Result;

/// A problem with a GPU form, a CPU form and a plain serial one. Each checks its answer where that is known.
pub trait Problem: Display {
    /// The task program, which serves every size.
    fn source(&self) -> Source;

    /// Solves it with the `program` that was compiled from [`Self::source`].
    fn on_gpu(&self, program: &Program, options: &RunOptions) -> Result<Report<u64>>;

    /// Solves it with a task tree.
    fn on_cpu(&self, executor: &Executor, options: &RunOptions) -> Result<cpu::Report<u64>>;

    /// Solves it on this thread. Returns the answer, and the work in [`Self::unit`]s.
    fn serially(&self, options: &RunOptions) -> Result<(u64, u64)>;

    /// What its work is counted in, whatever the tasks that a form has.
    fn unit(&self) -> &'static str;

    /// The work of a run that took this many `tasks`.
    fn work(&self, tasks: u64) -> u64;
}
