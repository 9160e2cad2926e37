//! One task tree on several devices.

use std::time::Duration;

use taskfront::gpu::Gpu;
use taskfront::{Error, RunOptions, Runtime, Source, include_wgsl};
use taskfront_kernels::Problem;
use taskfront_kernels::knapsack::{Item, Knapsack};
use taskfront_kernels::nqueens::Queens;
use taskfront_kernels::uts::{GpuSearch, Published, Search};

use crate::ladder::{Ladder, assert_ladder};
use crate::support::{GPU, cases, executor, on_devices, run, taskfront, variants};

#[test]
fn every_reference_tree_is_exact_on_both_devices_together() {
    let executor = executor(2);
    for (number, options) in variants(GPU.adapter()).into_iter().enumerate() {
        let program = Runtime::new()
            .cpu(&executor)
            .gpu(&GPU)
            .compile_options(options)
            .compile(GpuSearch::source())
            .unwrap();
        let (mut on_gpu, limits) = (0, RunOptions::default());
        for case in cases().iter().step_by(if number == 1 { 1 } else { 4 }) {
            let report = Search::from(case.tree()).run(&program, &limits).unwrap();
            assert_eq!(report.value, case.counts, "{} with {options:?}", case.flags);
            assert_eq!(report.tasks, report.tasks_by_thread.iter().sum::<u64>() + report.devices[0].tasks);
            on_gpu += report.devices[0].tasks;
        }
        assert!(on_gpu > 0, "{options:?}");
    }
}

#[test]
fn on_t1l_each_kind_of_worker_runs_a_twentieth_of_the_tasks() {
    let json = run(&mut taskfront("uts T1L --device hybrid --json")).json();
    let nodes = Published::named("T1L").unwrap().counts.nodes;
    assert!(json["nodes"] == nodes && json["device"] == "hybrid" && json["migrated_tasks"] != 0, "{json}");
    for kind in ["cpu", "gpu"] {
        let workers = json["workers"].as_array().unwrap().iter().filter(|worker| worker["kind"] == kind);
        assert!(20 * workers.map(|worker| worker["tasks"].as_u64().unwrap()).sum::<u64>() >= nodes, "{json}");
    }
}

#[test]
fn thin_phases_go_to_the_cpu_and_kinds_buckets_and_outputs_survive_the_moves() {
    let executor = executor(2);
    let program = on_devices(include_wgsl!("../ladder.wgsl"), &[&GPU], Some(&executor));
    let climb = program.task::<[u32; 3], ()>("climb").unwrap();
    for options in [RunOptions::default(), RunOptions::default().queue_memory(256 << 10)] {
        let report = climb.run([2_000_000, 2_000_000, 0]).options(&options).wait().unwrap();
        assert_ladder(&report, 2_000_000);
        assert!(report.tasks_by_thread.iter().sum::<u64>() > 5_900_000, "{report:?}");
    }

    let options = RunOptions::default().timeout(Duration::from_millis(20));
    let endless = climb.run([u32::MAX, 0, 0]).cpu_form(&Ladder).options(&options).wait();
    assert!(matches!(endless, Err(Error::TimedOut(_))), "{endless:?}");
}

#[test]
fn two_devices_on_one_adapter_share_a_search() {
    let program = on_devices(GpuSearch::source(), &[&GPU, &Gpu::new().unwrap()], None);
    for Published { tree, counts, .. } in ["T1", "T3"].map(|name| Published::named(name).unwrap()) {
        let report = Search::from(*tree).run(&program, &RunOptions::default()).unwrap();
        assert!(report.value == *counts && report.devices.iter().all(|gpu| gpu.tasks > 0), "{report:?}");
    }
}

#[test]
fn queens_and_a_knapsack_have_their_serial_answers() {
    let (executor, options, mut random) = (executor(2), RunOptions::default(), fastrand::Rng::with_seed(3));
    let program = |source| on_devices(source, &[&GPU], Some(&executor));
    let queens = Queens::new(13).unwrap();
    let report = queens.run(&program(queens.source()), &options).unwrap();
    assert!(report.value == 73_712 && report.devices[0].tasks > 0, "{report:?}");

    let items = (0..55).map(|_| random.u32(1..10_000)).map(|weight| Item { profit: weight + 1000, weight });
    let knapsack = Knapsack::new(items.collect(), 140_000).unwrap();
    let report = knapsack.run(&program(knapsack.source()), &options).unwrap();
    assert!(
        report.value.doubt.is_none() && report.value.value == knapsack.serially(&options).unwrap().0.value
    );
}

#[test]
fn a_cpu_form_that_does_not_match_is_refused_with_the_reason() {
    let bare = "/// @task\nfn climb(a: array<u32, 3>) {}\n/// @range\nfn fan(a: array<u32, 2>, i: u32) {}";
    let program = on_devices(Source::new("t", bare), &[&GPU], Some(&executor(1)));
    let error =
        program.task::<[u32; 3], ()>("climb").unwrap().run([0; 3]).cpu_form(&Ladder).wait().unwrap_err();
    assert!(error.to_string().contains("its reductions must be []"), "{error}");
}
