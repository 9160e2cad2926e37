//! Task trees and taskfronts.

use taskfront::cpu::{Reduction, Spawner, TaskTree};
use taskfront::{Error, RunOptions};
use taskfront_kernels::uts::{CpuSearch, HashPath};

use crate::support::{cases, executor, on_small_stacks, published, sized};

#[test]
fn uts_is_exact_on_every_case_path_and_number_of_threads() {
    let (executors, options) = ([1, 2, 16].map(executor), RunOptions::default());
    for path in HashPath::ALL.into_iter().filter(|path| path.is_available()) {
        for (number, case) in cases().into_iter().chain(published().into_iter().take(1)).enumerate() {
            let search = CpuSearch::new(&case.tree(), path).unwrap();
            for executor in executors.iter().cycle().skip(number + path as usize).take(sized(1, 3)) {
                let (counts, _) = search.run(executor, &options).unwrap();
                assert_eq!(counts, case.counts, "{} on {path}, {executor:?}", case.flags);
            }
        }
    }
}

/// A tree whose task is a closure.
struct Closure<F> {
    width: usize,
    task: F,
}

/// What a `Closure`'s task does: the arguments and size of the range that it spawns, and a value to reduce.
type Step = Result<(u32, u32, u64), u32>;

impl<F: Fn(u32, u32) -> Step + Sync> TaskTree for Closure<F> {
    type Arguments = u32;
    type Value = ();
    const REDUCTIONS: &[Reduction] = &[Reduction::Sum("sum"), Reduction::Min("min"), Reduction::Max("max")];

    fn task(&self, arguments: u32, index: u32, spawner: &mut Spawner<Self>) {
        match (self.task)(arguments, index) {
            Ok((arguments, count, value)) => {
                spawner.spawn_range(arguments, count);
                ["sum", "min", "max"].iter().for_each(|name| spawner.reduce(name, value));
            }
            Err(code) => spawner.fail(code),
        }
    }

    fn width(&self) -> usize {
        self.width
    }
}

#[test]
fn each_index_of_each_range_runs_once_at_any_width() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..100 {
        let (width, roots, widest) = (random.usize(1..=256), random.u32(1..300), random.u32(1..300));
        let task = |parent: u32, index: u32| match parent {
            0 => Ok((index + 1, index * 7919 % widest, 5)),
            _ => Ok((0, 0, u64::from(parent * 1000 + index).pow(2))),
        };
        let mut values = Vec::new();
        for root in 0..roots {
            let (parent, count, value) = task(0, root).unwrap();
            values.extend((0..count).map(|index| task(parent, index).unwrap().2).chain([value]));
        }
        let report =
            executor(random.u32(1..6)).tree(&Closure { width, task }).run_range(0, roots).wait().unwrap();
        assert_eq!(
            (report.tasks, ["sum", "min", "max"].map(|name| report.reduction(name))),
            (values.len() as u64, [Some(values.iter().sum()), Some(5), values.iter().copied().max()])
        );
    }
}

#[test]
fn a_comb_a_million_deep_runs_on_small_stacks() {
    let task = |depth: u32, index| Ok((depth + 1, if index == 1 && depth < 1_000_000 { 3 } else { 0 }, 0));
    on_small_stacks(|executor| {
        assert_eq!(
            executor.tree(&Closure { width: 1, task }).run_range(1, 3).wait().unwrap().tasks,
            3_000_000
        );
    });
}

#[test]
fn each_way_that_a_tree_goes_wrong_is_its_own_error() {
    let (executor, options) = (executor(2), RunOptions::default().memory_limit(1 << 20));
    let error = |width, task: fn(u32, u32) -> Step| {
        executor.tree(&Closure { width, task }).run_range(0, 100).options(&options).wait().unwrap_err()
    };
    assert!(matches!(error(8, |_, _| Ok((0, 2, 0))), Error::MemoryLimit { .. }));
    assert!(matches!(error(8, |_, _| Ok((0, 0, u64::MAX / 99))), Error::Overflow));
    assert!(matches!(error(8, |_, i| if i == 50 { Err(9) } else { Ok((0, 0, 0)) }), Error::Task { code: 9 }));
    assert_eq!(error(1, |_, _| panic!("lost")).to_string(), "a codelet panicked: lost");
    assert_eq!(error(257, |_, _| Err(1)).to_string(), "a taskfront has 1 to 256 tasks, not 257");
}
