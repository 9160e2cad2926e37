//! The CPU form of `ladder.wgsl`, and what it must give.

use taskfront::cpu::{Migrant, Output, Reduction, Spawner, TaskTree};

#[derive(Clone, Copy)]
pub enum Step {
    Climb([u32; 3]),
    Fan([u32; 2]),
}

impl Migrant for Step {
    fn to_task(&self) -> (Option<&str>, &[u8]) {
        match self {
            Self::Climb(arguments) => (Some("climb"), bytemuck::bytes_of(arguments)),
            Self::Fan(arguments) => (Some("fan"), bytemuck::bytes_of(arguments)),
        }
    }

    fn from_task(task: &str, arguments: &[u8]) -> Option<Self> {
        match task {
            "climb" => Migrant::from_task(task, arguments).map(Self::Climb),
            _ => Migrant::from_task(task, arguments).map(Self::Fan),
        }
    }
}

pub struct Ladder;

impl TaskTree for Ladder {
    type Arguments = Step;
    type Value = ();
    const REDUCTIONS: &[Reduction] = &[Reduction::Sum("total")];
    const OUTPUTS: &[Output] = &[Output::of::<u32>("rung"), Output::argmax::<u32, [u32; 2]>("highest")];

    fn task(&self, step: Step, i: u32, spawner: &mut Spawner<Self>) {
        match step {
            Step::Climb([0, length, bucket]) => {
                spawner.emit("rung", bucket);
                spawner.spawn_range(Step::Fan([bucket, 7]), 5);
                if bucket < 2 {
                    spawner.defer(bucket + 1, Step::Climb([length, length, bucket + 1]));
                }
            }
            Step::Climb([left, length, bucket]) => spawner.spawn(Step::Climb([left - 1, length, bucket])),
            Step::Fan([path, 0]) => {
                spawner.reduce("total", (5 * path + i).into());
                spawner.emit("highest", [(5 * path + i).wrapping_mul(2_654_435_761), path]);
            }
            Step::Fan([path, depth]) => spawner.spawn_range(Step::Fan([5 * path + i, depth - 1]), 5),
        }
    }
}

/// For chains of this `length`.
#[track_caller]
pub fn assert_ladder<T>(report: &taskfront::Report<T>, length: u64) {
    let (leaves, mut rungs) = (0..3 * 5_u32.pow(8), report.output::<u32>("rung").unwrap());
    rungs.sort_unstable();
    assert_eq!((report.tasks, rungs), (3 * (length + (5_u64.pow(9) - 1) / 4), vec![0, 1, 2]));
    assert_eq!(report.reduction("total"), Some(leaves.clone().map(u64::from).sum()));
    let highest = leaves.map(|leaf| [leaf.wrapping_mul(2_654_435_761), leaf / 5]).max();
    assert_eq!(report.best("highest").unwrap().record, highest);
}
