//! Runs that move between devices: by checkpoint, or because one is lost.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use taskfront::cpu::{Migrant, Output, Reduction, Spawner, TaskTree};
use taskfront::gpu::{CompileOptions, Gpu, GpuProgram, Policy};
use taskfront::{Error, Program, Report, RunOptions, Runtime, include_wgsl};
use taskfront_kernels::fib::Fib;
use taskfront_kernels::graphs::{Components, Graph, Metric, Paths};
use taskfront_kernels::sort::{Keys, Sort};
use taskfront_kernels::uts::{GpuSearch, Published, Search};
use taskfront_kernels::{Comparable, Problem};

use crate::ladder::{Ladder, assert_ladder};
use crate::long::kill_repeatedly;
use crate::support::{GPU, compile, executor, on_cpu, on_devices, run, taskfront};

type Map = [u32; 2];

#[derive(Clone, Copy)]
pub enum Call {
    Compose([Map; 2]),
    Grow([u32; 2]),
}

impl Migrant for Call {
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

pub struct Braid;

impl TaskTree for Braid {
    type Arguments = Call;
    type Value = Map;
    const REDUCTIONS: &[Reduction] = &[Reduction::FloatSum("weight")];
    const OUTPUTS: &[Output] = &[Output::of::<u32>("seen")];

    fn task(&self, call: Call, index: u32, spawner: &mut Spawner<Self>) {
        let Call::Grow([family, depth]) = call else { return self.resume(call, &[], spawner) };
        let seed = (family ^ (family >> 15)).wrapping_add(index).wrapping_mul(0x2c1b_3c6d).wrapping_add(1);
        let map = [seed | 1, seed >> 8];
        if depth == 0 {
            (seed >> 26 == 0).then(|| spawner.emit("seen", seed));
            spawner.reduce_float("weight", 0.5);
            return spawner.finish(map);
        }
        spawner.spawn_range(Call::Grow([!seed, depth - 1]), if seed >> 29 == 0 { 2 } else { 0 });
        let then = Call::Compose([map, [map[1] | 1, map[0]]]);
        spawner.join_range(then, Call::Grow([seed, depth - 1]), (seed >> 16) % 7);
    }

    fn resume(&self, call: Call, values: &[Map], spawner: &mut Spawner<Self>) {
        let Call::Compose([first, second]) = call else { unreachable!() };
        spawner.finish(self.combine(values.first().copied().unwrap_or(first), second));
    }

    fn combine(&self, [a, b]: Map, [c, d]: Map) -> Map {
        [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
    }
}

/// Takes `run` to its end on each of `programs` in turn, cancelling it as soon as it has made any progress. After so many
/// `moves` it is left to finish.
pub fn relay<T, E: ToString>(
    programs: &[Program],
    moves: usize,
    run: impl Fn(&Program, &RunOptions) -> Result<Report<T>, E>,
) -> Report<T> {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(7));
    let file = folder.path().join("run");
    for (number, program) in programs.iter().cycle().enumerate() {
        let (cancel, first) = (taskfront::run::Cancel::default(), std::sync::OnceLock::new());
        let options =
            RunOptions::default().cancel(&cancel).workgroups(random.u32(1..4)).progress(move |tasks| {
                if tasks > *first.get_or_init(|| tasks) && number < moves {
                    cancel.cancel();
                }
            });
        let options = if number == 0 { options } else { options.resume(&file) }.checkpoint(&file);
        let short = |program: &GpuProgram| {
            let mut tuning = program.tuning();
            tuning.epoch = Duration::from_micros(100);
            options.clone().tuning(tuning).queue_memory(1 << random.u32(20..23))
        };
        match run(program, &program.gpus().first().filter(|_| number < moves).map(short).unwrap_or(options)) {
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
    let programs = [on_devices(problem.source(), &[&GPU], None), on_cpu(problem.source(), 1)];
    let report = relay(&programs, 5, |program, options| problem.run(program, options));
    let (expected, _) = problem.serially(&RunOptions::default()).unwrap();
    assert_eq!(report.value.difference(&expected).unwrap(), None, "{problem}");
}

#[test]
fn joins_keep_their_order_through_many_moves_between_devices_policies_and_launch_sizes() {
    let source = || include_wgsl!("braid.wgsl");
    let under = |policy| Runtime::new().gpu(&GPU).compile_options(CompileOptions::default().policy(policy));
    let [direct, indirect] = Policy::ALL.map(|policy| under(policy).compile(source()).unwrap());
    let [one, three] = [1, 3].map(|threads| on_cpu(source(), threads));
    let programs = [direct.clone(), three.clone(), one, indirect.clone(), direct, three, indirect];
    // The CPU takes every third of its turns by the form in Rust.
    let turns = AtomicU32::new(0);
    let moved = relay(&programs, 22, |program, options| {
        let run = program.task::<[u32; 2], Map>("grow")?.run_range([1, 10], 20).options(options);
        let in_rust = program.gpus().is_empty() && turns.fetch_add(1, Relaxed) % 3 == 2;
        if in_rust { run.cpu_form(&Braid).wait() } else { run.wait() }
    });
    let straight = executor(3).tree(&Braid).run_range(Call::Grow([1, 10]), 20).wait().unwrap();
    taskfront::run::agree(&moved, &straight, 0.0).unwrap();
}

#[test]
fn waits_move_between_devices() {
    let source = || include_wgsl!("../recursion/walk.wgsl");
    let programs = [on_devices(source(), &[&GPU], None), on_cpu(source(), 3), on_cpu(source(), 1)];
    let run = |program: &Program, options: &RunOptions| {
        program.task::<[u32; 2], u32>("walk")?.run([10, 1]).options(options).wait()
    };
    let (moved, straight) = (relay(&programs, 12, run), run(&programs[2], &RunOptions::default()).unwrap());
    taskfront::run::agree(&moved, &straight, 0.0).unwrap();
}

#[test]
fn joins_move_while_records_still_wait_in_the_rings() {
    let wgsl = "
        /// @emit\nfn seen(n: u32) {}
        /// @task\nfn add(a: u32, b: u32) -> u32 { return a + b; }
        /// @task\nfn fib(n: u32) -> u32 {
            seen(n);
            if n < 2 { return n; }
            return join_add(fork_fib(n - 1), fork_fib(n - 2));
        }";
    let (program, folder) = (compile(wgsl), tempfile::tempdir().unwrap());
    let (fib, file) = (program.task::<u32, u32>("fib").unwrap(), folder.path().join("run"));
    let cancel = taskfront::run::Cancel::default();
    let options = RunOptions::default().workgroups(1).queue_memory(24 << 10).checkpoint(&file);
    let stopping = options.clone().cancel(&cancel).progress(move |tasks| {
        if tasks > 1000 {
            cancel.cancel();
        }
    });
    assert_eq!(fib.run(22).options(&stopping).wait().unwrap_err().to_string(), "cancelled");
    let report = fib.run(22).options(&options.resume(&file)).wait().unwrap();
    assert!(report.resumed_tasks > 0);
    assert_eq!((report.value, report.output::<u32>("seen").unwrap().len()), (17_711, 57_313));
}

#[test]
fn buckets_outputs_and_best_records_move() {
    let source = || include_wgsl!("../ladder.wgsl");
    let programs = [
        on_devices(source(), &[&GPU], None),
        on_cpu(source(), 2),
        on_devices(source(), &[&GPU], Some(&executor(2))),
    ];
    let moved = relay(&programs, 12, |program, options| {
        program.task::<[u32; 3], ()>("climb")?.run([9, 9, 0]).options(options).wait()
    });
    assert_ladder(&moved, 9);
}

#[test]
fn fib_and_sort_move() {
    moved(&Fib::new(31).unwrap());
    moved(&Sort::new(300_000, Keys::Random).unwrap());
}

#[test]
fn graph_searches_move_with_their_buffers() {
    let mut random = fastrand::Rng::with_seed(2);
    let line = |_| format!("{} {} {}\n", random.u32(..60_000), random.u32(..60_000), random.u32(1..99));
    let text: String = (0..200_000).map(line).collect();
    let graph = |metric| Arc::new(Graph::read("g", text.as_bytes(), metric).unwrap().undirected().unwrap());
    moved(&Paths::new(graph(Metric::Hops), 0));
    moved(&Paths::new(graph(Metric::Weights), 0));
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
    RunOptions::default().checkpoint_every(Duration::from_millis(10)).progress(move |run| {
        if run > tasks {
            gpu.device().destroy();
        }
    })
}

#[test]
fn a_destroyed_device_is_replaced_and_the_answer_is_exact() {
    let (executor, Published { tree, counts, .. }) = (executor(1), Published::named("T1").unwrap());
    for has_cpu in [false, true] {
        let gpu = Gpu::new().unwrap();
        let program = on_devices(GpuSearch::source(), &[&gpu], has_cpu.then_some(&executor));
        let report = Search::from(*tree).run(&program, &destroying(&gpu, 300_000)).unwrap();
        assert!(report.value == *counts && report.rollbacks == 1, "{report:?}");
        assert!(report.warnings[0].ends_with("on a new device"), "{report:?}");
    }
    let (gpu, fib) = (Gpu::new().unwrap(), Fib::new(26).unwrap());
    let report = fib.run(&on_devices(fib.source(), &[&gpu], None), &destroying(&gpu, 100_000)).unwrap();
    assert!(report.value == 121_393 && report.rollbacks == 1, "{report:?}");
}

#[test]
fn a_gpu_that_keeps_failing_gives_way_to_the_cpu() {
    let wgsl = [include_str!("../ladder.wgsl"), "@group(0) @binding(0) var<uniform> unused: u32;"].concat();
    let program = on_devices(taskfront::Source::new("ladder", wgsl), &[&Gpu::new().unwrap()], None);
    let climb = program.task::<[u32; 3], ()>("climb").unwrap();
    let opened = AtomicU32::new(0);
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
    // Only a GPU can have what `bind_with` makes, so the CPU cannot run the WGSL.
    assert!(matches!(doomed().wait(), Err(Error::Device(_))));
}
