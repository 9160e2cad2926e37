//! Fork and join, outputs and several kinds, under each policy and layer.
//!
//! `TASKFRONT_FULL_SIZE=1` gives sizes of up to 2²⁴, which take lavapipe an hour or more.

use taskfront::cpu::{Output, Reduction, Spawner, TaskTree};
use taskfront::{Error, Program, RunOptions, include_wgsl};
use taskfront_kernels::Problem;
use taskfront_kernels::fib::Fib;
use taskfront_kernels::nqueens::Queens;
use taskfront_kernels::sort::{Keys, Sort};

use crate::support::{GPU, executor, is_full_size, run, taskfront, variants_that_write};

fn size(quick: u32, full: u32) -> u32 {
    if is_full_size() { full } else { quick }
}

fn limits() -> [RunOptions; 2] {
    [RunOptions::default(), RunOptions::default().queue_memory(256 << 10)]
}

type Map = [u32; 2];

fn compose([a, b]: Map, [c, d]: Map) -> Map {
    [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
}

/// The CPU's form of `grow` in `forest.wgsl`.
struct Forest;

#[derive(Clone, Copy)]
enum Kind {
    Chain(u32),
    Grow(u32, u32),
    /// A range of those, and its value if it is empty.
    Family(u32, u32, u32, Map),
    /// Composes its values, between two maps.
    Between(Map, Map),
}

impl TaskTree for Forest {
    type Arguments = Kind;
    type Value = Map;
    const REDUCTIONS: &[Reduction] = &[Reduction::FloatSum("weight"), Reduction::FloatMax("heaviest")];
    const OUTPUTS: &[Output] = &[Output::of::<[u32; 2]>("seen")];

    fn task(&self, kind: Kind, index: u32, spawner: &mut Spawner<Self>) {
        use Kind::{Between, Chain, Family, Grow};
        let same = [1, 0];
        let (family, depth) = match kind {
            Chain(0) => return spawner.finish(same),
            Chain(depth) => return spawner.join(Between([1, depth], same), &[Chain(depth - 1)]),
            Family(seed, depth, count, empty) => {
                return spawner.join_range(
                    Between(if count == 0 { empty } else { same }, same),
                    Grow(seed, depth),
                    count,
                );
            }
            Grow(family, depth) => (family.wrapping_add(index), depth),
            Between(..) => unreachable!(),
        };
        let mixed = (family ^ (family >> 15)).wrapping_mul(0x2c1b_3c6d).wrapping_add(1);
        let seed = mixed ^ (mixed >> 13);
        let map = [seed | 1, seed >> 8];
        if depth == 0 {
            spawner.emit("seen", [seed, depth]);
            spawner.reduce_float("weight", f64::from(seed % 1000) - 0.25);
            spawner.reduce_float("heaviest", -f64::from(seed % 1_000_000));
            return spawner.finish(map);
        }
        spawner.spawn_range(Grow(!seed, depth - 1), if seed % 8 == 0 { 2 } else { 0 });
        if seed % 3 == 0 {
            let forks =
                [Chain(seed % 4), Grow(seed, depth - 1), Family(seed.wrapping_add(9), depth - 1, 2, map)];
            spawner.join(Between(same, same), &forks);
        } else {
            spawner.join(Between(same, map), &[Family(seed, depth - 1, seed % 7, map)]);
        }
    }

    fn resume(&self, kind: Kind, values: &[Map], spawner: &mut Spawner<Self>) {
        let Kind::Between(first, last) = kind else { unreachable!() };
        spawner.finish(compose(values.iter().copied().fold(first, compose), last));
    }

    fn combine(&self, left: Map, right: Map) -> Map {
        compose(left, right)
    }
}

fn random_forests_agree_with_the_cpu(program: &Program) {
    let (grow, mut random) = (program.task::<[u32; 2], Map>("grow").unwrap(), fastrand::Rng::with_seed(5));
    for _ in 0..6 {
        let (seed, depth, count, workgroups) =
            (random.u32(..), random.u32(3..6), random.u32(1..40), random.u32(1..6));
        let mut tuning = program.gpus()[0].tuning();
        (tuning.shortest_step, tuning.kept_fronts, tuning.popped_fronts) =
            (random.u32(1..9), 1, random.u32(1..9));
        let options = RunOptions::default()
            .tuning(tuning)
            .workgroups(workgroups)
            .queue_memory(u64::from(workgroups) << random.u32(18..21));
        let on_gpu = grow.run_range([seed, depth], count).options(&options).wait().unwrap();
        let on_cpu = executor(random.u32(1..5))
            .tree(&Forest)
            .run_range(Kind::Grow(seed, depth), count)
            .wait()
            .unwrap();
        taskfront::run::agree(&on_gpu, &on_cpu, 1e-12).unwrap_or_else(|error| panic!("{error}: {options:?}"));
    }
    // A chain leaves a task behind at each link, so these fill their rings.
    let chains = program.task::<u32, Map>("chain").unwrap().run_many(&[400; 64]);
    let chains = chains.options(&RunOptions::default().workgroups(2).queue_memory(512 << 10)).wait().unwrap();
    assert!(chains.value == [[1, 80_200]; 64] && chains.spilled_tasks > 0, "{chains:?}");

    let (on_gpu, on_cpu) =
        (grow.run([1, 4]).wait().unwrap(), executor(1).tree(&Forest).run(Kind::Grow(2, 4)).wait().unwrap());
    let difference = |error: Option<Error>| error.unwrap().to_string();
    assert!(difference(taskfront::run::agree(&on_gpu, &on_cpu, 0.0).err()).contains("differ in the value"));
    let (on_gpu, on_cpu) = (on_gpu.map(drop), on_cpu.map(drop));
    assert!(
        difference(taskfront::run::agree(&on_gpu, &on_cpu, 0.0).err()).contains("the reduction `weight`")
    );
    assert!(difference(taskfront::run::agree(&on_gpu, &on_cpu, 9.0).err()).contains("`seen`"));
}

fn depth_width_and_outputs_have_no_capacity(program: &Program, options: &RunOptions) {
    let task = |name| program.task::<u32, Map>(name).unwrap();
    let sum_below = |n: u32| (u64::from(n) * u64::from(n - 1) / 2) as u32;
    let (depth, leaves) = (size(500, 100_000), size(1 << 12, 1 << 24));
    assert_eq!(task("chain").run(depth).options(options).wait().unwrap().value, [1, sum_below(depth + 1)]);
    // Frames are recycled: one for each leaf would pass this limit at full size.
    let frugal = options.clone().memory_limit(64 << 20);
    assert_eq!(
        task("leaves").run_many(&[leaves, 0, 1]).options(&frugal).wait().unwrap().value,
        [[1, sum_below(leaves)], [1, 7], [1, 0]]
    );

    // In 256 KiB an output's rings hold under 600 records.
    let records = size(60_000, 1_000_000);
    let on_gpu = program
        .task::<[u32; 2], Map>("grow")
        .unwrap()
        .run_range([3, 0], records)
        .options(options)
        .wait()
        .unwrap();
    assert_eq!(on_gpu.output::<[u32; 2]>("seen").unwrap().len(), records as usize);
    taskfront::run::agree(
        &on_gpu,
        &executor(2).tree(&Forest).run_range(Kind::Grow(3, 0), records).wait().unwrap(),
        1e-12,
    )
    .unwrap();
}

#[test]
fn a_program_with_every_verb_is_exact() {
    for variant in variants_that_write() {
        let program = GPU.compile_with(include_wgsl!("forest.wgsl"), variant).unwrap();
        random_forests_agree_with_the_cpu(&program);
        limits().iter().for_each(|options| depth_width_and_outputs_have_no_capacity(&program, options));

        let small = RunOptions::default().memory_limit(600 << 10);
        let endless =
            program.task::<u32, Map>("chain").unwrap().run_many(&[u32::MAX; 500]).options(&small).wait();
        assert_eq!(endless.unwrap_err().to_string(), "pending work outgrew the memory limit of 600.0 KiB");
        let flood = program.task::<[u32; 2], Map>("grow").unwrap().run([1, 30]).options(&small).wait();
        assert!(matches!(flood, Err(Error::MemoryLimit { .. })), "{flood:?}");
    }
}

/// Each checks its own answer.
#[test]
fn the_workloads_are_exact() {
    let sorts = [Keys::Random, Keys::Equal, Keys::Sorted, Keys::Reversed]
        .map(|keys| Sort::new(size(3001, 10_000_000), keys).unwrap());
    let (fib, queens) = (Fib::new(size(17, 30)).unwrap(), Queens::new(size(9, 12)).unwrap());
    let groups: [Vec<&dyn Problem>; 3] =
        [vec![&fib], vec![&queens], sorts.iter().map(|sort| sort as _).collect()];
    let answers = [size(1597, 832_040), size(352, 14_200), size(3001, 10_000_000)];
    for (number, (problems, expected)) in groups.iter().zip(answers).enumerate() {
        // A portable form takes ten seconds to compile, so the workloads take the two in turn.
        let is_left_out = |place| place == 2 + number % 2 && !is_full_size();
        for (_, variant) in
            variants_that_write().into_iter().enumerate().filter(|&(place, _)| !is_left_out(place))
        {
            let program = GPU.compile_with(problems[0].source(), variant).unwrap();
            for (problem, options) in
                problems.iter().flat_map(|problem| limits().map(|options| (problem, options)))
            {
                assert_eq!(problem.run(&program, &options).unwrap().value, u64::from(expected), "{problem}");
            }
        }
    }
}

#[test]
fn on_fib_the_indirect_policy_makes_a_hundredth_of_the_device_operations() {
    let [direct, indirect] = ["direct", "indirect"]
        .map(|policy| run(&mut taskfront(&format!("fib 30 --workgroups 2 --policy {policy} --json"))).json());
    let operations = |json: &serde_json::Value| json["sync_ops"]["device"].as_u64().unwrap();
    assert!(direct["result"] == 832_040 && indirect["result"] == 832_040);
    assert!(operations(&direct) >= 100 * operations(&indirect), "{direct}\n{indirect}");
}
