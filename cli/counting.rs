//! `taskfront fib` and `taskfront nqueens`: the workloads that make one number from another.

use std::time::Instant;

use serde_json::json;
use taskfront_kernels::{fib, nqueens};

use crate::{
    failure::Failure,
    options::WorkloadOptions,
    outcome::{Outcome, merged},
    terminal::Terminal,
};

#[derive(clap::Args)]
pub struct Args {
    /// The size of the problem
    #[arg(value_name = "N", allow_negative_numbers = true)]
    n: u32,

    #[command(flatten)]
    options: WorkloadOptions,
}

pub fn fib(Args { n, options }: &Args, terminal: &Terminal) -> Result<(), Failure> {
    let (started, limits) = (Instant::now(), options.launch.run_options(terminal));
    let (result, outcome) = match options.open_cpu("fib", terminal)? {
        Some(executor) => {
            fib::on_cpu(*n, &executor, &limits).map(|report| (report.value, Outcome::on_cpu(report, started)))
        }
        None => Outcome::serial(started, || fib::serially(*n, &limits)),
    }?;
    print(&format!("fib({n})"), result, &outcome, terminal)
}

pub fn nqueens(Args { n, options }: &Args, terminal: &Terminal) -> Result<(), Failure> {
    let (started, limits) = (Instant::now(), options.launch.run_options(terminal));
    let (result, outcome) = match options.open_cpu("nqueens", terminal)? {
        Some(executor) => nqueens::on_cpu(*n, &executor, &limits)
            .map(|(count, report)| (count, Outcome::on_cpu(report, started))),
        None => Outcome::serial(started, || nqueens::serially(*n, &limits)),
    }?;
    print(&format!("nqueens({n})"), result, &outcome, terminal)
}

fn print(problem: &str, result: u64, outcome: &Outcome, terminal: &Terminal) -> Result<(), Failure> {
    let (tasks, seconds) = (outcome.tasks, outcome.elapsed.as_secs_f64());
    terminal.text(format!("{}\n\n{problem} = {result}: {tasks} tasks in {seconds:.3} s", outcome.text()))?;
    terminal.json(&merged(json!({ "result": result }), outcome.json()))
}
