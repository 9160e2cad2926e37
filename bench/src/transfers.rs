//! What the host pays for a GPU's number of workers: the same runs with 2 work-groups, and with those of an H100.

use std::cell::Cell;
use std::time::Duration;

use taskfront::gpu::{CompileOptions, Gpu};
use taskfront::internals::{Traffic, traffic};
use taskfront::{Report, RunOptions, include_wgsl};
use taskfront_kernels::{Error, Result};

use crate::contest;
use crate::contest::Entrant;

const LAUNCHES: [u32; 2] = [2, 1056];
const RECORDS: u32 = 4_000_000;
const DEPTH: u32 = 22;
/// A quarter of what the leaves of that tree take.
const QUEUE_MEMORY: u64 = 16 << 20;

/// Prints a table for each run, spending about `allowed` on each.
pub fn report(gpu: &Gpu, allowed: Duration) -> Result<()> {
    let program =
        taskfront_kernels::compile_for(gpu, include_wgsl!("transfers.wgsl"), CompileOptions::default())?;
    let (emitter, level) = (program.task::<(), ()>("emitter")?, program.task::<u32, ()>("level")?);
    let emit = |count: u32, options: &RunOptions| {
        let report = emitter.run_range((), count).options(options).wait()?;
        let mut records = report.output::<u32>("record")?;
        records.sort_unstable();
        checked(records.into_iter().eq(0..count), report.map(drop))
    };
    compare(gpu, "Four million records", allowed, &|options| emit(RECORDS, &options))?;
    compare(gpu, "A tree of 8 million tasks, breadth first", allowed, &|options| {
        let report = level.run(DEPTH).options(&options.queue_memory(QUEUE_MEMORY)).wait()?;
        checked(report.tasks == (2 << DEPTH) - 1, report)
    })?;
    compare(gpu, "One task that emits a record", allowed, &|options| emit(1, &options))
}

fn checked(is_right: bool, report: Report) -> Result<Report> {
    is_right.then_some(report).ok_or_else(|| Error::WrongAnswer("a record or a task is missing".into()))
}

fn compare(
    gpu: &Gpu,
    title: &str,
    allowed: Duration,
    run: &dyn Fn(RunOptions) -> Result<Report>,
) -> Result<()> {
    let moved = LAUNCHES.map(|_| Cell::new(Traffic::default()));
    let entrant = |place: usize| {
        let (workgroups, moved) = (LAUNCHES[place], &moved[place]);
        Entrant::on_gpu(format!("{workgroups} work-groups"), move || {
            let before = traffic(gpu);
            run(RunOptions::default().workgroups(workgroups))
                .inspect(|_| moved.set(traffic(gpu).since(before)))
        })
    };
    let mut entrants = [0, 1].map(entrant);
    let turns = contest::hold(&mut entrants, allowed)?;
    contest::report_failures(&entrants)?;
    println!("\n{title}: medians of {turns} turns by the host's clock; every answer checked");
    println!("  {:17}        ms  epochs   spilled  submissions  copies       bytes", "");
    for (entrant, Traffic { submissions, copies, bytes }) in
        entrants.iter().zip(moved.each_ref().map(Cell::get))
    {
        let Some(Report { tasks, epochs, spilled_tasks, .. }) = &entrant.report else { continue };
        let time = 1e3 * *tasks as f64 / entrant.rates().median();
        println!(
            "  {:17} {time:9.1} {epochs:7} {spilled_tasks:9} {submissions:12} {copies:7} {bytes:11}",
            entrant.name
        );
    }
    println!(
        "  the larger launch takes {:.2} times as long",
        entrants[0].rates().over(&entrants[1].rates()).median()
    );
    Ok(())
}
