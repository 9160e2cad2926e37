//! The CPU and a GPU together, beside each alone.

mod halo;
pub mod hints;
pub mod placement;

use std::time::Duration;

use taskfront::cpu::Executor;
use taskfront::gpu::{Capability, CompileOptions, Gpu};
use taskfront::graph::{Coherence, Machine, Place};
use taskfront::run::Trace;
use taskfront::{RunOptions, Runtime};
use taskfront_kernels::dense::{Dense, Devices, Precision, TileKernels};
use taskfront_kernels::uts::{CpuSearch, GpuSearch, HashPath, Published, Search};
use taskfront_kernels::{Error, Problem, Result};
use taskfront_measure::{Sample, Timing};

use crate::contest::Entrant;
use crate::{contest, rivals};

/// The size that the CPU's target is stated for.
const ROWS: u32 = 4096;

/// Each run has a trace of its own.
fn options(is_traced: bool) -> RunOptions {
    RunOptions::default().trace(is_traced.then(Trace::new).as_ref())
}

fn factorise(dense: &Dense, devices: &Devices, is_traced: bool) -> Result<Timing> {
    let elapsed = dense.run(devices, &options(is_traced))?.elapsed;
    Ok(Timing { work: dense.operations() as u64, elapsed, device_time: None })
}

fn print_ratio(what: &str, ratio: &Sample) {
    println!("  {what}: {:.3} ({:.2} to {:.2})", ratio.median(), ratio.min(), ratio.max());
}

/// Prints each entrant's rate, in billions of `unit` a second.
fn hold(title: &str, unit: &str, entrants: &mut [Entrant], allowed: Duration) -> Result<()> {
    let turns = contest::hold(entrants, allowed)?;
    println!("\n{title}: medians of {turns} turns by the host's clock; every answer checked");
    entrants.iter().for_each(|entrant| {
        println!("  {:15} {:9.3} G{unit}/s", entrant.name, entrant.rates().median() / 1e9)
    });
    contest::report_failures(entrants)
}

/// The entrants are the CPU, the GPU and both, and then some of those again with a trace.
fn compare(title: &str, unit: &str, entrants: &mut [Entrant], allowed: Duration) -> Result<()> {
    hold(title, unit, entrants, allowed)?;
    let [cpu, gpu, both] = [0, 1, 2].map(|number| entrants[number].rates());
    print_ratio(
        "hybrid over the better alone",
        &both.over(if cpu.median() > gpu.median() { &cpu } else { &gpu }),
    );
    println!("  hybrid over the two added: {:.3}", both.median() / (cpu.median() + gpu.median()));
    for traced in &entrants[3..] {
        let plain = entrants
            .iter()
            .find(|plain| traced.name.starts_with(&plain.name))
            .expect("it starts with itself");
        print_ratio(&format!("{} over {}", traced.name, plain.name), &traced.rates().over(&plain.rates()));
    }
    Ok(())
}

/// Prints a table for each of `trees`, spending about `allowed` on each.
pub fn report_uts(gpu: &Gpu, threads: u32, trees: &[&Published], allowed: Duration) -> Result<()> {
    let (executor, path) = (&Executor::builder().threads(threads).build()?, HashPath::best());
    let hybrid = &Runtime::new().cpu(executor).gpu(gpu).compile(GpuSearch::source())?;
    let on_gpu = &GpuSearch::new(gpu, CompileOptions::default())?;
    for Published { name, tree, .. } in trees {
        let (on_cpu, mut entrants) = (&CpuSearch::new(tree, path)?, Vec::new());
        for (suffix, is_traced) in [("", false), (", traced", true)] {
            entrants.extend([
                Entrant::new(format!("cpu{suffix}"), move || {
                    Ok(Timing::from(&on_cpu.run(executor, &options(is_traced))?.1))
                }),
                Entrant::new(format!("gpu{suffix}"), move || {
                    Ok(Timing::from(&on_gpu.run(tree, &options(is_traced))?.1))
                }),
                Entrant::new(format!("hybrid{suffix}"), move || {
                    Ok(Timing::from(&Search::from(*tree).run(hybrid, &options(is_traced))?))
                }),
            ]);
        }
        compare(&format!("{name}, {threads} threads"), " nodes", &mut entrants, allowed)?;
        let report = Search::from(*tree).run(hybrid, &options(false))?;
        println!(
            "  the GPU's share of a hybrid run: {:.1}%",
            100.0 * report.devices[0].tasks as f64 / report.tasks as f64
        );
    }
    Ok(())
}

/// Cholesky's rates, and the bytes that it and a stencil move under each protocol.
pub fn report_dense(gpu: &Gpu, threads: u32, allowed: Duration) -> Result<()> {
    let (executor, is_hardware) =
        (&Executor::builder().threads(threads).build()?, !gpu.adapter().is_software());
    let precision = if gpu.adapter().has(Capability::F64) { Precision::F64 } else { Precision::F32 };
    let problem = |rows, is_hardware| Dense::cholesky(rows, Dense::usual_tile(rows, is_hardware), precision);
    let rows = if is_hardware { 4 * ROWS } else { ROWS };
    let (dense, for_cpu, kernels) =
        (&problem(rows, is_hardware)?, &problem(rows, false)?, Some(&TileKernels::new(gpu, precision)?));
    // Each run has a new machine, and so pays for its own trials.
    let run = |dense: &Dense, gpu: Option<&Gpu>, pin, is_traced| {
        factorise(
            dense,
            &Devices { executor, machine: &Machine::builder().gpu(gpu).build(), kernels, pin },
            is_traced,
        )
    };
    // A software adapter alone is a hundred times slower, so it takes a smaller matrix.
    let for_gpu = &if is_hardware { *dense } else { problem(ROWS / 4, false)? };
    let mut entrants = [
        Entrant::new("cpu", || run(for_cpu, None, None, false)),
        Entrant::new("gpu", || run(for_gpu, Some(gpu), Some(Place::Gpu), false)),
        Entrant::new("hybrid", || run(dense, Some(gpu), None, false)),
        Entrant::new("hybrid, traced", || run(dense, Some(gpu), None, true)),
    ];
    compare(
        &format!("{dense}, {threads} threads; the GPU alone has {for_gpu}"),
        "FLOP",
        &mut entrants,
        allowed,
    )?;

    println!("\nBytes moved in one run{:22} lazy        eager   ratio", "");
    let row = |name: &str, bytes: &dyn Fn(&Machine) -> Result<u64>| {
        let [lazy, eager] = [Coherence::Lazy, Coherence::Eager]
            .map(|coherence| bytes(&Machine::builder().gpu(gpu).coherence(coherence).build()));
        let (lazy, eager) = (lazy?, eager?);
        println!("  {name:34} {lazy:12} {eager:12} {:7.3}", lazy as f64 / eager as f64);
        Ok::<_, Error>(())
    };
    let moved = |dense: &Dense, machine: &Machine, pin| {
        Ok(dense.run(&Devices { executor, machine, kernels, pin }, &options(false))?.bytes_moved)
    };
    row("cholesky, the GPU alone", &|machine| moved(for_gpu, machine, Some(Place::Gpu)))?;
    row("cholesky, hybrid", &|machine| moved(dense, machine, None))?;
    row("stencil, 2^20 cells, 50 steps", &|machine| halo::bytes_moved(machine, executor, 1 << 20, 50))
}

/// Cholesky on the CPU, beside faer's own.
pub fn report_cpu(threads: u32, allowed: Duration) -> Result<()> {
    let (executor, machine) = (&Executor::builder().threads(threads).build()?, &Machine::builder().build());
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads as usize).build();
    let pool = pool.map_err(|error| Error::Limit(format!("rayon: {error}")))?;
    let dense = Dense::cholesky(ROWS, Dense::usual_tile(ROWS, false), Precision::F64)?;
    let devices = Devices { executor, machine, kernels: None, pin: None };
    let mut entrants = [
        Entrant::new("faer", || rivals::faer::cholesky(&dense, ROWS as usize, &pool)),
        Entrant::new("tiles", || factorise(&dense, &devices, false)),
        Entrant::new("tiles, traced", || factorise(&dense, &devices, true)),
    ];
    hold(&format!("{dense}, {threads} threads"), "FLOP", &mut entrants, allowed)?;
    print_ratio("tiles over faer", &entrants[1].rates().over(&entrants[0].rates()));
    print_ratio("traced over not", &entrants[2].rates().over(&entrants[1].rates()));
    Ok(())
}
