//! Runs that move between devices: by checkpoint, or because one is lost.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use taskfront::{
    CompileOptions, Error, Gpu, Policy, RunOptions,
    cpu::{Output, Reduction, Spawner, TaskTree},
    include_wgsl,
    team::{Migrant, Report, Team},
};
use taskfront_kernels::{
    Comparable, Problem,
    fib::Fib,
    graphs::{Components, Graph, Metric, Paths},
    sort::{Keys, Sort},
    uts::{GpuSearch, Published, Search},
};

use crate::{
    ladder::{Ladder, assert_ladder},
    long::kill_repeatedly,
    support::{GPU, executor, run, taskfront},
};

type Map = [u32; 2];

#[derive(Clone, Copy)]
enum Strand {
    Compose([Map; 2]),
    Grow([u32; 2]),
}

impl Migrant for Strand {
    fn to_task(&self) -> (Option<&str>, &[u8]) {
        match self {
            Self::Compose(maps) => (Some("compose"), bytemuck::bytes_of(maps)),
            Self::Grow(arguments) => (Some("grow"), bytemuck::bytes_of(arguments)),
        }
    }

    fn from_task(task: &str, arguments: &[u8]) -> Option<Self> {
        match task {
            "compose" => Migrant::from_task(task, arguments).map(Self::Compose),
            _ => Migrant::from_task(task, arguments).map(Self::Grow),
        }
    }
}

struct Braid;

impl TaskTree for Braid {
    type Arguments = Strand;
    type Value = Map;
    const REDUCTIONS: &[Reduction] = &[Reduction::FloatSum("weight")];
    const OUTPUTS: &[Output] = &[Output::of::<u32>("seen")];

    fn task(&self, strand: Strand, index: u32, spawner: &mut Spawner<Self>) {
        let Strand::Grow([family, depth]) = strand else { return self.resume(strand, &[], spawner) };
        let seed = (family ^ (family >> 15)).wrapping_add(index).wrapping_mul(0x2c1b_3c6d).wrapping_add(1);
        let own = [seed | 1, seed >> 8];
        if depth == 0 {
            (seed >> 26 == 0).then(|| spawner.emit("seen", seed));
            spawner.reduce_float("weight", 0.5);
            return spawner.finish(own);
        }
        spawner.spawn_range(Strand::Grow([!seed, depth - 1]), if seed >> 29 == 0 { 2 } else { 0 });
        let then = Strand::Compose([own, [own[1] | 1, own[0]]]);
        spawner.join_range(then, Strand::Grow([seed, depth - 1]), (seed >> 16) % 7);
    }

    fn resume(&self, strand: Strand, values: &[Map], spawner: &mut Spawner<Self>) {
        let Strand::Compose([first, second]) = strand else { unreachable!() };
        spawner.finish(self.combine(values.first().copied().unwrap_or(first), second));
    }

    fn combine(&self, [a, b]: Map, [c, d]: Map) -> Map {
        [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
    }
}

/// Takes `run` to its end on each of `teams` in turn, cancelling it as soon as it has made any progress. After so many
/// `moves` it is left to finish.
fn relay<T, E: ToString>(
    teams: &[Team],
    moves: usize,
    run: impl Fn(&Team, &RunOptions) -> Result<Report<T>, E>,
) -> Report<T> {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(7));
    let file = folder.path().join("run");
    for (number, team) in teams.iter().cycle().enumerate() {
        let team = if number == 0 { team.clone() } else { team.clone().resume(&file) }.checkpoint(&file);
        let (cancel, first) = (taskfront::Cancel::default(), std::sync::OnceLock::new());
        let options =
            RunOptions::default().cancel(&cancel).workgroups(random.u32(1..4)).progress(move |tasks| {
                if tasks > *first.get_or_init(|| tasks) && number < moves {
                    cancel.cancel();
                }
            });
        let short = |program: &taskfront::Program| {
            let mut tuning = program.tuning();
            tuning.epoch = Duration::from_micros(100);
            options.clone().tuning(tuning).queue_memory(1 << random.u32(20..23))
        };
        match run(&team, &team.programs().first().filter(|_| number < moves).map(short).unwrap_or(options)) {
            Ok(report) => {
                assert!(report.resumed_tasks > 0);
                return report;
            }
            Err(error) => assert_eq!(error.to_string(), "cancelled"),
        }
    }
    unreachable!()
}

/// Between a GPU and the CPU, starting with the GPU.
fn moved<Answer: Comparable>(problem: &dyn Problem<Answer>) {
    let (executor, team) = (executor(1), Team::new(problem.source()).unwrap());
    let teams = [team.clone().gpu(&GPU, CompileOptions::default()).unwrap(), team.cpu(&executor)];
    let report = relay(&teams, 5, |team, options| problem.on_team(team, options));
    let (expected, _) = problem.serially(&RunOptions::default()).unwrap();
    assert_eq!(report.value.difference(&expected).unwrap(), None, "{problem}");
}

#[test]
fn joins_keep_their_order_through_many_moves_between_devices_policies_and_launch_sizes() {
    let (executors, team) = ([executor(1), executor(3)], Team::new(include_wgsl!("braid.wgsl")).unwrap());
    let [direct, indirect] =
        Policy::ALL.map(|policy| team.clone().gpu(&GPU, CompileOptions::default().policy(policy)).unwrap());
    let [one, three] = executors.each_ref().map(|executor| team.clone().cpu(executor));
    let teams = [direct.clone(), three.clone(), one, indirect.clone(), direct, three, indirect];
    let moved = relay(&teams, 22, |team, options| {
        team.task::<[u32; 2], Map>("grow")?.run_range([1, 10], 20).cpu_form(&Braid).options(options).wait()
    });
    let straight = executors[1].tree(&Braid).run_range(Strand::Grow([1, 10]), 20).wait().unwrap();
    taskfront::agree(&moved, &straight, 0.0).unwrap();
}

#[test]
fn buckets_outputs_and_best_records_move() {
    let (executor, team) = (executor(2), Team::new(include_wgsl!("../ladder.wgsl")).unwrap());
    let on_gpu = team.clone().gpu(&GPU, CompileOptions::default()).unwrap();
    let teams = [on_gpu.clone(), team.cpu(&executor), on_gpu.cpu(&executor)];
    let moved = relay(&teams, 12, |team, options| {
        team.task::<[u32; 3], ()>("climb")?.run([9, 9, 0]).cpu_form(&Ladder).options(options).wait()
    });
    assert_ladder(&moved, 9);
}

#[test]
fn fib_and_sort_move() {
    moved(&Fib::new(28).unwrap());
    moved(&Sort::new(300_000, Keys::Random).unwrap());
}

#[test]
fn graph_searches_move_with_their_buffers() {
    let mut random = fastrand::Rng::with_seed(2);
    let line = |_| format!("{} {} {}\n", random.u32(..60_000), random.u32(..60_000), random.u32(1..99));
    let text: String = (0..200_000).map(line).collect();
    let graph = |metric| Arc::new(Graph::read("g", text.as_bytes(), metric).unwrap().undirected().unwrap());
    moved(&Paths::new(graph(Metric::Hops), None).unwrap());
    moved(&Paths::new(graph(Metric::Weights), None).unwrap());
    moved(&Components::new(graph(Metric::Hops)));
}

#[test]
fn a_killed_search_goes_from_gpu_to_cpu_to_gpu_and_is_verified() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("run");
    for flags in ["--device gpu", "--device cpu -T 1 --hash single", "--adapter 0,0 --workgroups 3"] {
        kill_repeatedly(|| taskfront(&format!("uts T3 {flags}")), &file, 1);
    }
    let json = run(taskfront("uts T3 --adapter all --verify --json --resume").arg(file)).json();
    assert!(json["nodes"] == 4_112_897 && json["resumed_tasks"] != 0 && json["verified"] == true, "{json}");
}

#[test]
fn a_version_1_file_of_a_users_program_resumes_on_its_own_inputs_only() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/data");
    let resume = |inputs: &str| {
        run(taskfront(&format!("run digits.wgsl path=1 {inputs} --resume ../checkpoints/digits.v1 --json"))
            .current_dir(&folder))
    };
    let json = resume("--count 3 last=100000 --zero counts=12 --verify").json();
    assert!(json["resumed_tasks"] != 0 && json["resumed_tasks"] != json["tasks"] && json["verified"] == true);
    assert!(json["results"]["halves"] == 70_475.5 && json["outputs"]["round"]["count"] == 14, "{json}");
    resume("--count 3 last=100001 --zero counts=12").assert_failed(2, "with other arguments, data or bounds");
}

/// Options that destroy `gpu` once a run has passed this many `tasks`.
fn destroying(gpu: &Gpu, tasks: u64) -> RunOptions {
    let gpu = gpu.clone();
    RunOptions::default().progress(move |run| {
        if run > tasks {
            gpu.device().destroy();
        }
    })
}

#[test]
fn a_destroyed_device_is_replaced_and_the_answer_is_exact() {
    let (executor, Published { tree, counts, .. }) = (executor(1), Published::named("T1").unwrap());
    let team = |source, gpu: &Gpu| {
        let team = Team::new(source).unwrap().checkpoint_every(Duration::from_millis(10));
        team.gpu(gpu, CompileOptions::default()).unwrap()
    };
    for has_cpu in [false, true] {
        let gpu = Gpu::new().unwrap();
        let team = has_cpu.then_some(&executor).into_iter().fold(team(GpuSearch::source(), &gpu), Team::cpu);
        let report = Search::from(*tree).on_team(&team, &destroying(&gpu, 300_000)).unwrap();
        assert!(report.value == *counts && report.rollbacks == 1, "{report:?}");
        assert!(report.warnings[0].ends_with("on a new device"), "{report:?}");
    }
    let (gpu, fib) = (Gpu::new().unwrap(), Fib::new(26).unwrap());
    let report = fib.on_team(&team(fib.source(), &gpu), &destroying(&gpu, 100_000)).unwrap();
    assert!(report.value == 121_393 && report.rollbacks == 1, "{report:?}");
}

#[test]
fn a_gpu_that_keeps_failing_gives_way_to_the_cpu() {
    let wgsl = [include_str!("../ladder.wgsl"), "@group(0) @binding(0) var<uniform> unused: u32;"].concat();
    let team = Team::new(taskfront::Source::new("ladder", wgsl)).unwrap();
    let (team, opened) =
        (team.gpu(&Gpu::new().unwrap(), CompileOptions::default()).unwrap(), AtomicU32::new(0));
    let climb = team.task::<[u32; 3], ()>("climb").unwrap();
    let doomed = || {
        climb.run([9, 9, 0]).bind_with("unused", |gpu| {
            opened.fetch_add(1, Relaxed);
            gpu.device().destroy();
            Ok((&gpu.zeroed_buffer(4)?).into())
        })
    };
    let report = doomed().cpu_form(&Ladder).wait().unwrap();
    assert_ladder(&report, 9);
    assert!(opened.load(Relaxed) == 3 && report.warnings[2].ends_with("on the CPU"), "{report:?}");
    assert!(matches!(doomed().wait(), Err(Error::Device(_))));
}
