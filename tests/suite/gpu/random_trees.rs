//! Seeded random trees, launches and tunings, against a plain CPU twin.

use std::time::Duration;

use taskfront::{RunOptions, Source};

use crate::support::{GPU, variants};

/// Thin near the roots and bushy below, with a long range now and then. `sum` tells a task run twice from one lost.
const WGSL: &str = "
    /// @sum\nfn sum(n: u32) {}
    /// @range
    fn grow(seed: u32, depth: u32, i: u32) {
        var x = (seed + i) * 0x9e3779b1u;
        x = (x ^ (x >> 15)) * 0x85ebca6bu;
        x ^= x >> 13;
        sum(x);
        if depth == 0 { return; }
        spawn_grow(x, depth - 1, x % (3 + u32(depth < 13)));
        if x % 512 == 0 { spawn_grow(~x, depth / 4, (x >> 9) % 200); }
    }";

/// The number of tasks, and their sum.
fn grow(seed: u32, depth: u32, count: u32) -> (u64, u64) {
    let (mut pending, mut tasks, mut sum) = (vec![(seed, depth, count)], 0, 0);
    while let Some((seed, depth, count)) = pending.pop() {
        for i in 0..count {
            let mut x = seed.wrapping_add(i).wrapping_mul(0x9e37_79b1);
            x = (x ^ (x >> 15)).wrapping_mul(0x85eb_ca6b);
            x ^= x >> 13;
            (tasks, sum) = (tasks + 1, sum + u64::from(x));
            if depth > 0 {
                pending.push((x, depth - 1, x % (3 + u32::from(depth < 13))));
                pending.extend(x.is_multiple_of(512).then_some((!x, depth / 4, (x >> 9) % 200)));
            }
        }
    }
    (tasks, sum)
}

#[test]
fn every_task_runs_exactly_once() {
    let mut random = fastrand::Rng::with_seed(2014);
    let mut spilled = 0;
    // The third is portable direct, which pays a dispatch for each generation.
    for (variant, (subgroups, runs)) in
        variants(GPU.adapter()).into_iter().zip([(3, 40), (8, 40), (1, 10), (2, 40)])
    {
        let program = GPU
            .compile_with(Source::new("grow.wgsl", WGSL), variant.subgroups_per_workgroup(subgroups))
            .unwrap();
        for _ in 0..runs {
            let (seed, depth, count) = (random.u32(..), random.u32(..50), random.u32(..300));
            let mut tuning = program.gpus()[0].tuning();
            (tuning.shortest_step, tuning.longest_step) = (random.u32(..4), random.u32(..100));
            (tuning.popped_fronts, tuning.kept_fronts) = (random.u32(..10), random.u32(..4));
            tuning.epoch = Duration::from_micros(random.u64(..5000));
            let workgroups = random.u32(1..6);
            let least = u64::from(workgroups * subgroups * program.variant().lanes) * 180 + 2048;
            let options = RunOptions::default()
                .tuning(tuning)
                .workgroups(workgroups)
                .queue_memory(least << (2 * random.u32(..4)));

            let report = program
                .task::<_, ()>("grow")
                .unwrap()
                .run_range([seed, depth], count)
                .options(&options)
                .wait()
                .unwrap();
            let found = (report.tasks, report.reduction("sum").unwrap());
            assert_eq!(found, grow(seed, depth, count), "{} {options:?}", program.variant());
            spilled += report.spilled_tasks;
        }
    }
    assert!(spilled > 0);
}
