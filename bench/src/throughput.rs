//! Each policy and layer on each tree, beside the hash-only ceiling and the per-level baseline.

use std::time::Duration;

use taskfront::gpu::Gpu;
use taskfront::{Report, RunOptions};
use taskfront_kernels::uts::{GpuCeiling, GpuSearch, Published, Tree};
use taskfront_kernels::{Error, Result};

use crate::contest;
use crate::contest::Entrant;
use crate::per_level::PerLevel;
use crate::targets;
use crate::targets::Target;

/// Prints a table for each of `trees`, spending about `allowed` on each.
pub fn report(gpu: &Gpu, trees: &[&Published], allowed: Duration) -> Result<()> {
    let searches: Vec<_> =
        contest::variants(gpu).map(|(name, options)| (name, GpuSearch::new(gpu, options))).collect();
    let ceiling = GpuCeiling::new(gpu)?;
    let options = RunOptions::default().timeout(allowed);
    // The baseline's work-groups are half the size of the scheduler's on hardware, and each is a thread's in software.
    let launch = searches
        .iter()
        .find_map(|(_, search)| Some(search.as_ref().ok()?.run(&Tree::default(), &options).ok()?.1));
    let resident =
        launch.map_or(1024, |report| report.workgroups * if gpu.adapter().is_software() { 1 } else { 2 });

    let mut result = Ok(());
    for tree in trees {
        let hashed = ceiling.run()?;
        let at_best = hashed.elapsed.mul_f64(tree.counts.nodes as f64 / hashed.work as f64);
        if at_best * 2 * searches.len() as u32 > allowed {
            println!("\n{}: not measured: one run would take {at_best:.0?} even at the ceiling", tree.name);
            continue;
        }
        let baseline = PerLevel::new(gpu, tree, resident);
        let mut entrants = vec![Entrant::new("ceiling", || ceiling.run())];
        entrants.extend(
            searches.iter().map(|(name, search)| Entrant::search(name, search, tree, options.clone())),
        );
        entrants.push(Entrant::new("per-level", || baseline.as_ref().map_err(Error::clone)?.run(&options)));
        let turns = contest::hold(&mut entrants, allowed)?;
        println!(
            "\n{}: {} nodes; medians of {turns} turns by the host's clock; every answer checked",
            tree.name, tree.counts.nodes
        );
        print_table(gpu, tree.name, &entrants);
        result = result.and(contest::report_failures(&entrants));
    }
    result
}

/// The ceiling is first, the default variant second, its direct twin third and the baseline last.
fn print_table(gpu: &Gpu, tree: &str, entrants: &[Entrant]) {
    let [ceiling, indirect, direct, .., baseline] = entrants else { return };
    let cell = |ratio: f64| if ratio.is_nan() { "-".into() } else { format!("{ratio:.2}") };
    println!("  {:17} M nodes/s  /ceiling  /per-level  on host  epochs  lanes   spilled  device ops", "");
    for entrant in entrants.iter().filter(|entrant| entrant.error.is_none()) {
        let rates = entrant.rates();
        let [of_ceiling, of_baseline] =
            [ceiling, baseline].map(|other| cell(rates.over(&other.rates()).median()));
        print!("  {:17} {:9.1} {of_ceiling:>9} {of_baseline:>11}", entrant.name, rates.median() / 1e6);
        print!(" {:>8}", cell(host_share(entrant).unwrap_or(f64::NAN)));
        if let Some(Report { epochs, lane_utilization, spilled_tasks, sync_ops, .. }) = &entrant.report {
            print!(" {epochs:7} {lane_utilization:6.3} {spilled_tasks:9} {:11}", sync_ops.device);
        }
        println!();
    }
    let ratio = indirect.rates().over(&direct.rates());
    if let Some((low, high)) = ratio.interval() {
        let ratio = format!("{:.3} ({low:.3} to {high:.3})", ratio.geometric_mean());
        println!("  {} over {}: {ratio}", indirect.name, direct.name);
        targets::compare_policies(gpu, tree, &ratio);
    }
    match tree {
        "T1XXL" => Target::WideTree.settle(gpu, indirect.rates().over(&ceiling.rates()).median()),
        "T3L" => Target::DeepTree.settle(gpu, indirect.rates().over(&baseline.rates()).median()),
        _ => {}
    }
    for advice in advise(indirect, indirect.rates().over(&ceiling.rates()).median()) {
        println!("  -> {advice}");
    }
}

/// The share of the time in which the device was not in a dispatch.
fn host_share(entrant: &Entrant) -> Option<f64> {
    Some(1.0 - entrant.rates().over(&entrant.turns.device_rates()?).median())
}

/// Where the time seems to go, for a variant that is well short of the ceiling.
fn advise(entrant: &Entrant, of_ceiling: f64) -> Vec<&'static str> {
    let Some(report) = entrant.report.as_ref().filter(|_| of_ceiling < 0.5) else { return Vec::new() };
    let is_short = report.elapsed < Duration::from_millis(5);
    let symptoms = [
        (is_short, "the run is too short to fill the device: judge by a larger tree"),
        (
            report.spilled_tasks > 0,
            "tasks spilled to the host: give the queues more memory, or lower popped_fronts",
        ),
        (
            !is_short && host_share(entrant).is_some_and(|share| share > 0.1),
            "much of the time is between dispatches: raise epoch, or, if epochs are far shorter than that, patience in pacing.rs",
        ),
        (
            report.lane_utilization < 0.8,
            "taskfronts run part empty: raise kept_fronts, or launch fewer work-groups",
        ),
    ];
    let found: Vec<_> =
        symptoms.into_iter().filter_map(|(is_present, advice)| is_present.then_some(advice)).collect();
    let otherwise = "lanes are full and the device is busy, so the rest is idle workers or a round's own cost: see the sweep";
    if found.is_empty() { vec![otherwise] } else { found }
}
