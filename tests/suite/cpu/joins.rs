//! Task trees with values, outputs and early stop.

use taskfront::cpu::{Output, Spawner, TaskTree};
use taskfront::{Error, RunOptions};
use taskfront_kernels::Problem;
use taskfront_kernels::sort::{Keys, Sort};

use crate::support::{executor, on_small_stacks};

/// A tree whose task is a function, and whose continuation adds.
struct Adding(fn(u32, &mut Spawner<Adding>));

impl TaskTree for Adding {
    type Arguments = u32;
    type Value = u64;
    const OUTPUTS: &[Output] = &[Output::of::<u32>("out")];

    fn task(&self, arguments: u32, _: u32, spawner: &mut Spawner<Self>) {
        self.0(arguments, spawner);
    }

    fn resume(&self, _: u32, values: &[u64], spawner: &mut Spawner<Self>) {
        spawner.finish(values.iter().sum());
    }
}

#[test]
fn combs_of_joins_run_and_fail_on_small_stacks() {
    let left = Adding(|n, s| if n == 0 { s.finish(1) } else { s.join(0, &[n - 1, 0]) });
    let right = Adding(|n, s| if n == 0 { s.finish(1) } else { s.join(0, &[0, n - 1]) });
    on_small_stacks(|executor| {
        for comb in [&left, &right] {
            assert_eq!(executor.tree(comb).run_many(&[300_000, 0, 5]).wait().unwrap().value, [300_001, 1, 6]);
            let endless =
                executor.tree(comb).run(u32::MAX).options(&RunOptions::default().memory_limit(16 << 20));
            assert!(matches!(endless.wait(), Err(Error::MemoryLimit { .. })));
        }
        assert_eq!(executor.tree(&left).run_many(&[]).wait().unwrap().value, [0_u64; 0]);
    });
}

#[test]
fn a_task_that_misuses_its_verbs_fails_the_run() {
    let error = |task| executor(2).tree(&Adding(task)).run(1).wait().unwrap_err().to_string();
    assert_eq!(error(|_, _| {}), "a task ended with neither `finish` nor a join");
    assert!(error(|_, s| (0..2).for_each(|_| s.finish(1))).contains("more than once"));
    assert!(
        error(|n, s| if n == 0 { s.finish(1) } else { s.join_range(0, 0, 2) }).contains("has no `combine`")
    );
    assert!(error(|_, s| s.emit("out", 1_u64)).contains("with records of 8 bytes"));
    assert!(error(|_, s| s.stop()).contains("stopped the run before"));
    assert!(error(|_, s| s.fail(3)).contains("code 3"));
}

/// Numbers the nodes of an endless binary tree, and stops at one of them if it can.
struct Endless(Option<u32>);

impl TaskTree for Endless {
    type Arguments = u32;
    type Value = ();
    const OUTPUTS: &[Output] = &[Output::of::<u32>("depths")];

    fn task(&self, depth: u32, _: u32, spawner: &mut Spawner<Self>) {
        spawner.emit("depths", depth);
        spawner.spawn_range(depth + 1, if depth < 60 { 2 } else { 0 });
        if Some(depth) == self.0 {
            spawner.stop();
        }
    }
}

#[test]
fn a_stopped_run_keeps_its_records_and_an_endless_output_meets_the_limit() {
    let (executor, options) = (executor(3), RunOptions::default().memory_limit(1 << 20));
    let report = executor.tree(&Endless(Some(50))).run(0).wait().unwrap();
    let depths = report.output::<u32>("depths").unwrap();
    assert!(report.was_stopped() && depths.contains(&50) && depths.len() as u64 == report.tasks);
    assert!(report.output::<u64>("depths").is_err() && report.output::<u32>("widths").is_err());
    assert!(matches!(
        executor.tree(&Endless(None)).run(0).options(&options).wait(),
        Err(Error::MemoryLimit { .. })
    ));
}

#[test]
fn sort_is_exact_at_any_size_and_notices_a_wrong_key() {
    for count in [1, 65_537, 300_001] {
        for keys in [Keys::Random, Keys::Equal, Keys::Sorted, Keys::Reversed] {
            let sort = Sort::new(count, keys).unwrap();
            assert_eq!(
                sort.in_rust(&executor(3), &RunOptions::default()).unwrap().unwrap().value,
                u64::from(count)
            );
            let is_in_order = count == 1 || matches!(keys, Keys::Equal | Keys::Sorted);
            assert_eq!(sort.checked(&sort.halves()).is_ok(), is_in_order);
        }
    }
}
