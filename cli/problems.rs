//! `taskfront fib`, `nqueens` and `sort`: the workloads that have one [`Problem`] each.

use std::time::Instant;

use clap::{Args, Subcommand, ValueEnum};
use serde_json::json;
use taskfront_kernels::Problem;
use taskfront_kernels::fib::Fib;
use taskfront_kernels::nqueens::Queens;
use taskfront_kernels::sort::{Keys, Sort};

use crate::failure::Failure;
use crate::options::WorkloadOptions;
use crate::outcome::merged;
use crate::solve::solve;
use crate::terminal::Terminal;

/// One of them, with a command's `Options`.
#[derive(Subcommand)]
pub enum Named<Options: Args> {
    /// A Fibonacci number by fork and join, with no cut-off
    Fib(Sized<Options>),
    /// The ways to place N queens
    Nqueens(Sized<Options>),
    /// A merge sort of N keys, checked against the standard library's sort
    Sort {
        /// How the keys start
        #[arg(long, default_value = "random")]
        keys: KeysName,

        #[command(flatten)]
        sized: Sized<Options>,
    },
}

#[derive(Args)]
pub struct Sized<Options: Args> {
    /// The size of the problem
    #[arg(value_name = "N", allow_negative_numbers = true)]
    pub n: u32,

    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum KeysName {
    Random,
    Equal,
    Sorted,
    Reversed,
}

impl From<KeysName> for Keys {
    fn from(name: KeysName) -> Self {
        [Self::Random, Self::Equal, Self::Sorted, Self::Reversed][name as usize]
    }
}

impl<Options: Args> Named<Options> {
    pub fn options(&self) -> &Options {
        let (Self::Fib(sized) | Self::Nqueens(sized) | Self::Sort { sized, .. }) = self;
        &sized.options
    }

    pub fn problem(&self) -> Result<Box<dyn Problem>, Failure> {
        Ok(match self {
            Self::Fib(sized) => Box::new(Fib::new(sized.n)?),
            Self::Nqueens(sized) => Box::new(Queens::new(sized.n)?),
            Self::Sort { keys, sized } => Box::new(Sort::new(sized.n, (*keys).into())?),
        })
    }
}

pub fn run(named: &Named<WorkloadOptions>, terminal: &Terminal) -> Result<(), Failure> {
    let (started, problem) = (Instant::now(), named.problem()?);
    let (result, outcome) = solve(&*problem, named.options(), started, terminal, Failure::from)?;
    // A wrong order has failed the run by now.
    let (answer, fields) = match named {
        Named::Sort { .. } => ("is in order".into(), json!({ "sorted": true, "keys": result })),
        _ => (format!("= {result}"), json!({ "result": result })),
    };
    let (tasks, seconds) = (outcome.tasks, outcome.elapsed.as_secs_f64());
    terminal.text(format!("{}\n\n{problem} {answer}: {tasks} tasks in {seconds:.3} s", outcome.text()))?;
    terminal.json(merged(fields, outcome.json()));
    Ok(())
}
