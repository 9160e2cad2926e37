//! `taskfront relay`

use std::time::Instant;

use serde_json::json;
use taskfront_kernels::Comparable;
use taskfront_kernels::relay::{MOST_TASKS, Relay};

use crate::failure::{Exit, Failure};
use crate::options::WorkloadOptions;
use crate::outcome::merged;
use crate::solve::Attempt;
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The tasks in the tree
    #[arg(value_name = "N", default_value_t = 1 << 20, allow_negative_numbers = true)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_TASKS)))]
    tasks: u32,

    #[command(flatten)]
    pub options: WorkloadOptions,
}

pub fn run(Args { tasks, options }: &Args, terminal: &Terminal) -> Result<(), Failure> {
    let started = Instant::now();
    let run = |attempt: &Attempt| {
        let ran = attempt
            .run_program(Relay::source(), |program, options| Ok(Relay::run(program, *tasks, options)?));
        ran.map(|(report, outcome)| (report.value, outcome))
    };
    // It is a test of a GPU, so only a flag sends it to the CPU.
    let attempt = Attempt::new(options.choose_any_adapter(terminal)?, options, started, terminal);
    let (stale, outcome) = attempt.verified(run, |first, other, _| Ok(first.difference(other)?))?;
    let seconds = outcome.elapsed.as_secs_f64();
    terminal.text(format!("{}\n\nRelay: {tasks} tasks, {stale} stale, in {seconds:.3} s", outcome.text()))?;
    terminal.json(merged(json!({ "stale": stale }), outcome.json()));
    if stale > 0 {
        return Err(Failure::new(
            Exit::Failed,
            format!("{stale} tasks did not see what an ancestor had stored"),
        ));
    }
    Ok(())
}
