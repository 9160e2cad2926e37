//! What the workloads that run on every device have in common.

use std::fmt;
use std::fmt::Display;
use std::pin::Pin;

use taskfront::cpu::Executor;
use taskfront::{Program, Report, RunOptions, Source, cpu};

use crate::{Error, Result};

/// A problem's run, as a future.
pub type Solving<'a, Answer> = Pin<Box<dyn Future<Output = Result<Report<Answer>>> + 'a>>;

/// A problem with a task program and a plain serial form. Each checks its answer where that is known.
pub trait Problem<Answer = u64>: Display {
    /// The task program.
    fn source(&self) -> Source;

    /// The program that resumes a checkpoint of format 1. One that has been rewritten to wait keeps its old text for that.
    fn format_1_source(&self) -> Source {
        self.source()
    }

    /// Solves it with the `program` that was compiled from [`Self::source`], on that program's devices.
    fn run(&self, program: &Program, options: &RunOptions) -> Result<Report<Answer>> {
        pollster::block_on(self.run_async(program, options))
    }

    /// The form of [`Self::run`] that also works in a browser.
    fn run_async<'a>(&'a self, program: &'a Program, options: &'a RunOptions) -> Solving<'a, Answer>;

    /// Solves it with a task tree in Rust, if it has one. That is kept only where it is clearly quicker than the program.
    fn in_rust(&self, _: &Executor, _: &RunOptions) -> Option<Result<cpu::Report<Answer>>> {
        None
    }

    /// Solves it on this thread. Returns the answer, and the work in [`Self::unit`]s.
    fn serially(&self, options: &RunOptions) -> Result<(Answer, u64)>;

    /// What its work is counted in, whatever the tasks that a form has.
    fn unit(&self) -> &'static str;

    /// The work of a run that took this many `tasks`.
    fn work(&self, tasks: u64) -> u64 {
        tasks
    }
}

/// An answer that may differ from another right one, as in how much work it took.
pub trait Comparable {
    /// Where it says something else than `other`, if it does. It fails if this one is not final.
    fn difference(&self, other: &Self) -> Result<Option<String>>;
}

impl Comparable for u64 {
    fn difference(&self, other: &Self) -> Result<Option<String>> {
        Ok(difference("the answer", self, other))
    }
}

pub(crate) fn difference<T: PartialEq + Display>(what: impl Display, first: &T, other: &T) -> Option<String> {
    (first != other).then(|| format!("{what}: {first} against {other}"))
}

/// The first difference between two lists by vertex.
pub(crate) fn difference_by_vertex<T: PartialEq + Display>(
    what: &str,
    first: &[T],
    other: &[T],
) -> Option<String> {
    let vertex = first.iter().zip(other).position(|(first, other)| first != other)?;
    difference(format_args!("the {what} of vertex {vertex}, counting from 0"), &first[vertex], &other[vertex])
}

/// A problem whose answer is not known beforehand, with every form held to the serial one. Its own answer, and the
/// work of every run, is the serial form's work.
pub struct Verified<Answer> {
    problem: Box<dyn Problem<Answer>>,
    expected: Answer,
    work: u64,
}

impl<Answer: Comparable> Verified<Answer> {
    /// Solves `problem` serially.
    pub fn new(problem: impl Problem<Answer> + 'static, options: &RunOptions) -> Result<Self> {
        let (expected, work) = problem.serially(options)?;
        expected.difference(&expected)?;
        Ok(Self { problem: Box::new(problem), expected, work })
    }

    fn checked(&self, answer: &Answer) -> Result<u64> {
        let wrong =
            |place| Err(Error::WrongAnswer(format!("{self} differs from the serial answer in {place}")));
        answer.difference(&self.expected)?.map_or(Ok(self.work), wrong)
    }
}

impl<Answer: Comparable> Problem for Verified<Answer> {
    fn source(&self) -> Source {
        self.problem.source()
    }

    fn format_1_source(&self) -> Source {
        self.problem.format_1_source()
    }

    fn in_rust(&self, executor: &Executor, options: &RunOptions) -> Option<Result<cpu::Report<u64>>> {
        let report = self.problem.in_rust(executor, options)?;
        Some(report.and_then(|report| self.checked(&report.value).map(|work| report.map(|_| work))))
    }

    fn run_async<'a>(&'a self, program: &'a Program, options: &'a RunOptions) -> Solving<'a, u64> {
        Box::pin(async move {
            let report = self.problem.run_async(program, options).await?;
            self.checked(&report.value).map(|work| report.map(|_| work))
        })
    }

    fn serially(&self, options: &RunOptions) -> Result<(u64, u64)> {
        self.checked(&self.problem.serially(options)?.0).map(|work| (work, work))
    }

    fn unit(&self) -> &'static str {
        self.problem.unit()
    }

    fn work(&self, _: u64) -> u64 {
        self.work
    }
}

impl<Answer> Display for Verified<Answer> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.problem.fmt(f)
    }
}
