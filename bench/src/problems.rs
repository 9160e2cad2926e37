//! Fork-join and search workloads on a GPU, under each policy and layer.

use std::time::Duration;

use taskfront::gpu::Gpu;
use taskfront::{Report, RunOptions};
use taskfront_kernels::fib::Fib;
use taskfront_kernels::nqueens::Queens;
use taskfront_kernels::sort::{Keys, Sort};
use taskfront_kernels::{Problem, Result};

use crate::contest;
use crate::contest::Entrant;
use crate::targets::Target;

/// Prints a table for each workload, spending about `allowed` on each.
pub fn report(gpu: &Gpu, allowed: Duration) -> Result<()> {
    let (fib, queens, keys) =
        if gpu.adapter().is_software() { (30, 12, 1_000_000) } else { (40, 16, 10_000_000) };
    let problems: [(&dyn Problem, _); 3] = [
        (&Fib::new(fib)?, Some(Target::Fib)),
        (&Queens::new(queens)?, Some(Target::Queens)),
        (&Sort::new(keys, Keys::Random)?, None),
    ];
    let mut result = Ok(());
    for (problem, target) in problems {
        let entrant = |(name, options): (String, _)| {
            let (program, limits) = (
                taskfront_kernels::compile_for(gpu, problem.source(), options),
                RunOptions::default().timeout(allowed),
            );
            Entrant::on_gpu(name, move || Ok(problem.run(&program.clone()?, &limits)?.map(drop)))
        };
        let mut entrants: Vec<_> = contest::variants(gpu).map(entrant).collect();
        let turns = contest::hold(&mut entrants, allowed)?;
        println!("\n{problem}: medians of {turns} turns by the host's clock; every answer checked");
        println!("  {:17}        ms  M tasks/s  epochs  lanes   spilled  device ops", "");
        for entrant in entrants.iter().filter(|entrant| entrant.error.is_none()) {
            let Some(Report { tasks, epochs, lane_utilization, spilled_tasks, sync_ops, .. }) =
                &entrant.report
            else {
                continue;
            };
            let rate = entrant.rates().median();
            print!("  {:17} {:9.1} {:10.1}", entrant.name, 1e3 * *tasks as f64 / rate, rate / 1e6);
            println!(" {epochs:7} {lane_utilization:6.3} {spilled_tasks:9} {:11}", sync_ops.device);
        }
        if let (Some(target), Entrant { report: Some(report), error: None, .. }) = (target, &entrants[0]) {
            target.settle(gpu, 1e3 * report.tasks as f64 / entrants[0].rates().median());
        }
        result = result.and(contest::report_failures(&entrants));
    }
    result
}
