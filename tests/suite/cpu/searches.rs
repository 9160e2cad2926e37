//! Order, buckets and bounds in task trees, and the workloads that are built on them.

use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use taskfront::cpu::{Order, Output, Spawner, TaskTree};
use taskfront::{Error, RunOptions};
use taskfront_kernels::Problem;
use taskfront_kernels::graphs::{Components, Paths};
use taskfront_kernels::knapsack::{Item, Knapsack, MOST_UNDECIDED};

use crate::samples::{Arcs, Items};
use crate::support::{executor, sized};

/// A binary tree that notes the depth of each task as it runs.
struct Levels(Mutex<Vec<u32>>);

impl TaskTree for Levels {
    type Arguments = u32;
    type Value = ();
    const ORDER: Order = Order::OldestFirst;

    fn task(&self, depth: u32, _: u32, spawner: &mut Spawner<Self>) {
        self.0.lock().unwrap().push(depth);
        spawner.spawn_range(depth + 1, if depth < 10 { 2 } else { 0 });
    }
}

#[test]
fn one_thread_runs_oldest_first_level_by_level() {
    for threads in [1, 5] {
        let levels = Levels(Mutex::default());
        assert_eq!(executor(threads).tree(&levels).run_range(0, 3).wait().unwrap().tasks, 3 * 2047);
        assert!(threads > 1 || levels.0.into_inner().unwrap().is_sorted());
    }
}

/// Root i defers 8 tasks to the bucket of stage i % STAGES, and each of those a child to a bucket that has passed.
struct Stages([AtomicU32; STAGES.len()]);

const STAGES: [u32; 6] = [0, 1, 2, 300, 1 << 20, u32::MAX];

impl TaskTree for Stages {
    type Arguments = Option<(usize, bool)>;
    type Value = ();

    fn task(&self, arguments: Self::Arguments, index: u32, spawner: &mut Spawner<Self>) {
        let next = index as usize % STAGES.len();
        let Some((stage, is_parent)) = arguments else {
            return spawner.defer_range(STAGES[next], Some((next, true)), 8);
        };
        let counts = self.0.each_ref().map(|count| count.load(Relaxed));
        assert!(
            counts[..stage].iter().all(|&count| count == 1600)
                && counts[stage + 1..].iter().all(|&count| count == 0)
        );
        self.0[stage].fetch_add(1, Relaxed);
        if is_parent {
            spawner.defer(0, Some((stage, false)));
        }
    }
}

#[test]
fn a_bucket_starts_when_the_earlier_ones_have_ended() {
    for threads in [1, 2, 7] {
        let stages = Stages(Default::default());
        assert_eq!(
            executor(threads).tree(&stages).run_range(None, 600).wait().unwrap().tasks,
            600 + 6 * 1600
        );
    }
}

/// Each task defers two to the next bucket, for ever.
struct Flood;

impl TaskTree for Flood {
    type Arguments = u32;
    type Value = ();
    const OUTPUTS: &[Output] = &[Output::argmax::<u32, u32>("deepest")];

    fn task(&self, depth: u32, _: u32, spawner: &mut Spawner<Self>) {
        spawner.emit("deepest", depth);
        assert!(spawner.bound::<u32>("deepest") >= depth);
        spawner.defer_range(depth + 1, depth + 1, if depth < 100 { 1 } else { 2 });
    }
}

#[test]
fn deferred_tasks_keep_to_the_limits_and_a_partial_result_is_asked_for() {
    let run = |options: RunOptions| executor(2).tree(&Flood).run(0).options(&options).wait();
    let (small, brief) = (
        RunOptions::default().memory_limit(1 << 20),
        RunOptions::default().timeout(Duration::from_millis(30)),
    );
    assert!(matches!(run(small.keep_partial_results()), Err(Error::MemoryLimit { .. })));
    assert!(matches!(run(brief.clone()), Err(Error::TimedOut(_))));

    let report = run(brief.clone().keep_partial_results()).unwrap();
    let best = report.best::<u32>("deepest").unwrap();
    assert!(matches!(report.interruption(), Some(Error::TimedOut(_))) && !best.is_proven);
    assert_eq!(best.record.is_some(), report.tasks > 0);
    let seeded = run(brief.clone().bound("deepest", 1000).keep_partial_results()).unwrap();
    assert_eq!(seeded.best::<u32>("deepest").unwrap().record, None);
    for (name, value, problem) in
        [("deep", 1.0, "no argmin or argmax `deep`"), ("deepest", 0.5, "cannot be 0.5")]
    {
        assert!(run(brief.clone().bound(name, value)).unwrap_err().to_string().contains(problem));
    }
}

#[test]
fn seeded_graphs_agree_with_plain_methods() {
    let options = RunOptions::default();
    for seed in 0..30 {
        let (arcs, executor) =
            (Arcs::random(seed, if seed < 6 { 2 } else { 6000 }), executor(1 + seed as u32 % 4));
        for is_weighted in [false, true] {
            let (paths, expected) = (Paths::new(arcs.graph(is_weighted), 0), arcs.distances(is_weighted));
            assert!(paths.in_rust(&executor, &options).unwrap().unwrap().value.of == expected, "{seed}");
            assert!(paths.serially(&options).unwrap().0.of == expected, "{seed}");
        }
        let (components, expected) = (Components::new(arcs.graph(false)), arcs.labels());
        assert!(components.in_rust(&executor, &options).unwrap().unwrap().value.0 == expected, "{seed}");
        assert!(components.serially(&options).unwrap().0.0 == expected, "{seed}");
    }
}

#[test]
fn seeded_knapsacks_agree_with_dynamic_programming() {
    let (options, executor) = (RunOptions::default(), executor(3));
    for seed in (0..400).skip(sized(7, 0)) {
        // Strongly correlated items make a search exponential.
        let items = Items::random(seed, if seed < 10 && seed % 5 != 2 { 1500 } else { seed as usize % 31 });
        let optimum = items.optimum();
        for (items, optimum) in [(items.scaled(3_000_000, 3_333_333), optimum * 3_000_000), (items, optimum)]
        {
            items
                .assert_best(&items.knapsack().in_rust(&executor, &options).unwrap().unwrap().value, optimum);
            items.assert_best(&items.knapsack().serially(&options).unwrap().0, optimum);
        }
    }
}

#[test]
fn a_knapsack_with_too_many_undecided_items_is_not_called_proven() {
    let items =
        [vec![Item { profit: 4, weight: 4 }; 3 * MOST_UNDECIDED], vec![Item { profit: 3, weight: 3 }]]
            .concat();
    let knapsack = Knapsack::new(items, 4 * MOST_UNDECIDED as u64 + 2).unwrap();
    let (packing, _) = knapsack.serially(&RunOptions::default()).unwrap();
    assert!(packing.doubt.unwrap().to_string().contains("undecided"));
}
