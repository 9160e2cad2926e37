//! Users' programs on a GPU, beside the CPU back end.

use std::time::Duration;

use taskfront::cpu::Executor;
use taskfront::gpu::Gpu;
use taskfront::{Program, Runtime};
use taskfront_kernels::{Error, Result};
use taskfront_measure::Timing;

use crate::cases::Case;
use crate::contest::Entrant;
use crate::graphs::Edges;
use crate::{cases, contest};

/// Prints a row for each program that has one of these `names`, or for all, spending about `allowed` on each.
pub fn report(gpu: &Gpu, threads: u32, names: &[String], allowed: Duration) -> Result<()> {
    let runtimes =
        [Runtime::new().gpu(gpu), Runtime::new().cpu(&Executor::builder().threads(threads).build()?)];
    let (graph, board) =
        (Edges::skewed(12, 60_000).graph(false)?, if gpu.adapter().is_software() { 12 } else { 16 });
    println!(
        "\nMedians in ms, with the buffers' transfers. The CPU has {threads} threads; the devices' answers agree"
    );
    println!("  {:12} turns       GPU       CPU  GPU's speed over the CPU's", "");
    let all = cases::all(Some(&graph), board)?.into_iter();
    let chosen = all.filter(|case| names.is_empty() || names.iter().any(|name| name == case.name));
    chosen.map(|case| row(&case, &runtimes, allowed)).fold(Ok(()), Result::and)
}

fn row(case: &Case, runtimes: &[Runtime; 2], allowed: Duration) -> Result<()> {
    let [on_gpu, on_cpu] = runtimes.each_ref().map(|runtime| runtime.compile(case.source.clone()));
    let (on_gpu, on_cpu) = (on_gpu?, on_cpu?);
    let (expected, _) = (case.run)(&on_cpu, &case.input)?;
    let checked = |program: &Program| match (case.run)(program, &case.input)? {
        (answer, elapsed) if (case.agree)(&answer, &expected) => {
            Ok(Timing { work: 1, elapsed, device_time: None })
        }
        _ => Err(Error::WrongAnswer(format!("{} differs from its first answer on the CPU", case.name))),
    };
    let mut entrants = [Entrant::new("GPU", || checked(&on_gpu)), Entrant::new("CPU", || checked(&on_cpu))];
    let turns = contest::hold(&mut entrants, allowed)?;
    let [gpu, cpu] = entrants.each_ref().map(Entrant::rates);
    let name = if let [size] = case.input[..] { format!("{} {size}", case.name) } else { case.name.into() };
    let (gpu_time, cpu_time, ratio) = (1e3 / gpu.median(), 1e3 / cpu.median(), gpu.over(&cpu).median());
    println!("  {name:12} {turns:5} {gpu_time:9.1} {cpu_time:9.1} {ratio:5.2}");
    contest::report_failures(&entrants)
}
