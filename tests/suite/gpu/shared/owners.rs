//! Partitioned buffers, and tasks that go to their data.

use taskfront::run::Cluster;
use taskfront::{Error, Program, Report, Result, RunOptions, Runtime, Source};

use super::{ALL, Machine, ON_CPUS, relay};
use crate::support::{on_cpu, sized};

const HOPS: &str = include_str!("hops.wgsl");

pub fn hops(scheme: &str) -> Source {
    Source::new("hops.wgsl", HOPS.replace("blocks", scheme))
}

pub fn links(count: u32) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(count.into());
    (0..count).map(|_| random.u32(..count)).collect()
}

fn walk(program: &Program, options: &RunOptions, links: &[u32], steps: u32) -> Result<Report<u32>> {
    let (run, zeros) =
        (program.task::<u32, u32>("all")?.run(steps).options(options), vec![0_u32; links.len()]);
    run.bind_data("links", links).bind_data("visits", &zeros).bind_data("ends", &zeros).wait()
}

/// The value of `hops.wgsl`, its visits and its ends.
pub fn walk_serially(links: &[u32], steps: u32) -> (u32, Vec<u32>, Vec<u32>) {
    fn combined(ends: &[u32]) -> u32 {
        let (first, second) = ends.split_at(ends.len() / 2);
        if first.is_empty() {
            second[0]
        } else {
            combined(first).wrapping_mul(3).wrapping_add(combined(second))
        }
    }
    let mut visits = vec![0; links.len()];
    let mut step = |cell: u32, _| {
        visits[cell as usize] += 1;
        links[cell as usize]
    };
    let ends = Vec::from_iter(links.iter().map(|&first| (0..steps).fold(first, &mut step)));
    (combined(&ends), visits, ends.iter().rev().map(|end| end + links.len() as u32).collect())
}

fn outcome(report: &Report<u32>) -> (u32, Vec<u32>, Vec<u32>) {
    (report.value, report.buffer("visits").unwrap(), report.buffer("ends").unwrap())
}

#[test]
fn calls_and_spawns_go_to_their_owners_and_results_come_back() {
    for (number, machine) in ALL.into_iter().enumerate() {
        let schemes = ["blocks", "cyclic", "cyclic 7"].into_iter().cycle().skip(number);
        for scheme in schemes.take(if number < ON_CPUS.len() { 3 } else { sized(1, 3) }) {
            let job = machine.compile(&hops(scheme));
            for (count, steps) in [(1, 2), (5, 3), (3000, 4)] {
                let (links, context) = (links(count), format!("{machine:?}, {scheme}, {count} cells"));
                for report in job.run(|program, options| walk(program, options, &links, steps)) {
                    assert!(outcome(&report) == walk_serially(&links, steps), "{context}");
                    assert!(count < 100 || report.devices.iter().all(|device| device.tasks > 0), "{context}");
                }
            }
        }
    }
}

#[test]
fn a_partitioned_run_resumes_on_other_ranks_which_bind_only_their_parts() {
    let (links, machines) = (
        links(30_000),
        [Machine::Ranks(3), Machine::Ranks(1), Machine::Hybrid, Machine::Ranks(8), Machine::Ranks(2)],
    );
    let run = |program: &Program, cluster: &Cluster, options: &RunOptions| {
        let (own, run) = (cluster.block(30_000), program.task::<u32, u32>("all")?.run(6).options(options));
        let (part, zeros) = (&links[own.start as usize..own.end as usize], vec![0_u32; own.len()]);
        run.bind_part("links", 30_000, part)
            .bind_part("visits", 30_000, &zeros)
            .bind_part("ends", 30_000, &zeros)
            .wait()
    };
    let reports = relay(&machines.map(|machine| machine.compile(&hops("blocks"))), 20, run);
    let whole = |name| Vec::from_iter(reports.iter().flat_map(|report| report.buffer::<u32>(name).unwrap()));
    assert!((reports[0].value, whole("visits"), whole("ends")) == walk_serially(&links, 6));
}

/// A snapshot makes one chain of the joins of every owner, which must not then move whole at each step.
#[test]
fn a_long_chain_of_remote_calls_unwinds_after_snapshots() {
    let wgsl = "
        /// @partition cyclic 3
        @group(0) @binding(0) var<storage> cells: array<u32>;
        /// @task\n/// @affinity cells[cell]
        fn sum(cell: u32) -> u32 { if cell == 0 { return 0; } let rest = sum(cell - 1); return rest + cells[cell]; }";
    let sum = |program: &Program, options: &RunOptions| {
        let options = options.clone().checkpoint_every(std::time::Duration::from_millis(100));
        program
            .task::<u32, u32>("sum")?
            .run(9999)
            .bind_data("cells", Vec::from_iter(0..10_000_u32))
            .options(&options)
            .wait()
    };
    for report in Machine::Ranks(2).compile(&Source::new("chain.wgsl", wgsl)).run(sum) {
        assert!(report.value == 49_995_000 && report.migrated_tasks < 100_000, "{report:?}");
    }
}

#[test]
fn a_checkpoint_knows_the_partitioned_data_and_a_part_must_have_its_size() {
    let (folder, mut links) = (tempfile::tempdir().unwrap(), links(50));
    let (file, job) = (&folder.path().join("run"), Machine::Ranks(3).compile(&hops("cyclic")));
    job.run(|program, options| walk(program, &options.clone().checkpoint(file), &links, 2));
    links[49] = (links[49] + 1) % 50;
    for error in
        job.on_each_rank(|program, _, options| walk(program, &options.resume(file), &links, 2).unwrap_err())
    {
        assert!(error.to_string().contains("with other arguments, data or bounds"), "{error}");
    }
    let short = job.on_each_rank(|program, _, options| {
        let run = program
            .task::<u32, u32>("all")
            .unwrap()
            .run(1)
            .bind_data("visits", [0; 50])
            .bind_data("ends", [0; 50]);
        run.bind_part("links", 50, [0; 17]).options(&options).wait().unwrap_err().to_string()
    });
    assert!(
        short.iter().all(|error| error.contains("rank 2: this rank owns 16 elements of `links`")),
        "{short:?}"
    );
}

#[test]
fn rows_and_their_entries_have_one_owner_and_buckets_keep_their_order() {
    let wgsl = "
        @group(0) @binding(0) var<storage> offsets: array<u32>;
        /// @partition entries offsets
        @group(0) @binding(1) var<storage> targets: array<u32>;
        /// @partition rows offsets
        @group(0) @binding(2) var<storage, read_write> depths: array<atomic<u32>>;
        /// @sum\nfn lowered(count: u32) {}
        /// @range\n/// @affinity depths[vertex]
        fn follow(vertex: u32, depth: u32, arc: u32) { defer_reach(depth + 1, targets[offsets[vertex] + arc], depth + 1); }
        /// @task\n/// @affinity depths[vertex]
        fn reach(vertex: u32, depth: u32) {
            if depth < atomicMin(&depths[vertex], depth) { lowered(1); spawn_follow(vertex, depth, offsets[vertex + 1] - offsets[vertex]); }
        }";
    let (mut random, count) = (fastrand::Rng::with_seed(2), 5000);
    let degrees = (0..count).map(|vertex| if vertex < 10 { 300 } else { random.u32(..4) });
    let offsets = Vec::from_iter(
        [0].into_iter()
            .chain(degrees.scan(0, |sum, degree| Some(std::mem::replace(sum, *sum + degree) + degree))),
    );
    let targets = Vec::from_iter((0..offsets[count]).map(|_| random.u32(..count as u32)));
    let (mut depths, mut queue, mut done) = (vec![u32::MAX; count], vec![0], 0);
    depths[0] = 0;
    while let Some(&vertex) = queue.get(done) {
        for &next in &targets[offsets[vertex] as usize..offsets[vertex + 1] as usize] {
            queue.extend((depths[next as usize] == u32::MAX).then_some(next as usize));
            depths[next as usize] = depths[next as usize].min(depths[vertex] + 1);
        }
        done += 1;
    }
    for machine in ALL {
        machine.compile(&Source::new("levels.wgsl", wgsl)).on_each_rank(|program, cluster, options| {
            let (rows, run) = (
                cluster.rows(&offsets),
                program.task::<[u32; 2], ()>("reach").unwrap().run([0, 0]).options(&options),
            );
            let own = &targets[offsets[rows.start as usize] as usize..offsets[rows.end as usize] as usize];
            let run = run
                .bind_data("offsets", &offsets)
                .bind_part("targets", offsets[count], own)
                .bind_data("depths", vec![u32::MAX; count]);
            let report = run.wait().unwrap();
            // A depth is lowered once only if no bucket starts before the last has ended everywhere.
            assert!(
                report.buffer::<u32>("depths").unwrap() == depths
                    && report.reduction("lowered") == Some(done as u64),
                "{machine:?}"
            );
        });
    }
}

#[test]
fn a_task_on_one_rank_wakes_one_on_a_second_through_data_on_a_third() {
    let wgsl = "
        /// @partition blocks
        @group(0) @binding(0) var<storage, read_write> boxes: array<u32>;
        @group(0) @binding(1) var<storage, read_write> note: u32;
        /// @task\n/// @affinity boxes[at]\nfn read(at: u32) -> u32 { return boxes[at]; }
        /// @task\n/// @affinity boxes[at]\nfn wake(at: u32) { boxes[at] = note; }
        /// @task\n/// @affinity boxes[at]\nfn post(at: u32) { spawn_wake(boxes[at]); }
        /// @task\n/// @affinity boxes[at]\nfn root(at: u32) { note = read(2) + 40; spawn_post(2); }";
    let job = Machine::Ranks(3).compile(&Source::new("wake.wgsl", wgsl));
    for report in job.run(|program, options| {
        program
            .task::<u32, ()>("root")?
            .run(0)
            .bind_data("boxes", [0, 0, 1])
            .bind_data("note", [0])
            .options(options)
            .wait()
    }) {
        assert_eq!(report.buffer::<u32>("boxes").unwrap(), [0, 41, 1]);
        assert_eq!(Vec::from_iter(report.ranks.iter().map(|rank| rank.tasks())), [2, 1, 2]);
    }
}

#[test]
fn touching_another_owners_part_is_an_error_with_the_line() {
    let wgsl = "/// @partition blocks
        @group(0) @binding(0) var<storage, read_write> cells: array<u32>;
        /// @range\n/// @affinity cells[i]
        fn shift(i: u32) {
            cells[i] = cells[min(i + 1, 7)];
        }";
    let shift = |program: &Program, options: &RunOptions| {
        program.task::<(), ()>("shift")?.run_range((), 8).bind_data("cells", [0; 8]).options(options).wait()
    };
    let source = Source::new("shift.wgsl", wgsl);
    shift(&on_cpu(source.clone(), 1), &RunOptions::default()).unwrap();
    for machine in [Machine::Ranks(2), Machine::TwoGpus] {
        for error in
            machine.compile(&source).on_each_rank(|program, _, options| shift(program, &options).unwrap_err())
        {
            assert!(
                matches!(error.cause(), Error::NotOwned { index: 4 })
                    && error.to_string().contains("shift.wgsl:6"),
                "{error}"
            );
        }
    }
}

#[test]
fn on_one_device_the_tags_change_nothing() {
    let bare = Vec::from_iter(
        HOPS.lines()
            .map(|line| if line.contains("@partition") || line.contains("@affinity") { "" } else { line }),
    )
    .join("\n");
    let parts = |text: &str| {
        let program = taskfront_shaders::Program::parse(Source::new("hops.wgsl", text.to_owned())).unwrap();
        Vec::from_iter(program.tasks.iter().map(|task| (task.arguments.words(), task.affinity)))
    };
    assert_eq!(parts(HOPS), parts(&bare));
    let [tagged, bare] = [HOPS, &bare].map(|text| {
        walk(&on_cpu(Source::new("hops.wgsl", text.to_owned()), 1), &RunOptions::default(), &links(99), 3)
            .unwrap()
    });
    assert_eq!((outcome(&tagged), tagged.tasks), (outcome(&bare), bare.tasks));
}

#[test]
fn a_hint_sends_tasks_to_the_owner_and_lets_others_steal() {
    let source = |hint: &str| {
        let text = "@group(0) @binding(0) var<storage> cells: array<u32>;
            /// @task\nHINT\nfn chain(cell: u32, left: u32) { if left > 0 { spawn_chain(cell, left - 1); } }
            /// @range\nHINT\nfn tree(cell: u32, left: u32, i: u32) { if left > 0 { spawn_tree(cell, left - 1, 2); } }";
        Source::new("hints.wgsl", text.replace("HINT", hint))
    };
    let tasks = |hint: &str, task: &str, left: u32| {
        let run = |program: &Program, options: &RunOptions| {
            program
                .task::<[u32; 2], ()>(task)?
                .run([5, left])
                .bind_data("cells", [0; 6])
                .options(options)
                .wait()
        };
        let job = Machine::Ranks(3).compile(&source(hint));
        let reports = if task == "tree" { job.run_everywhere(run) } else { job.run(run) };
        Vec::from_iter(reports[0].ranks.iter().map(|rank| rank.tasks()))
    };
    // A chain has nothing to steal.
    assert_eq!(
        [tasks("", "chain", 99), tasks("/// @prefer cells[cell]", "chain", 99)],
        [[100, 0, 0], [0, 0, 100]]
    );
    assert_eq!(tasks("/// @prefer cells[cell]", "tree", 23).iter().sum::<u64>(), (1 << 24) - 1);
}

#[test]
fn a_tag_that_is_wrong_is_refused_with_its_line() {
    let cases = [
        ("/// @partition rings", "array<u32>", "", "_ = cells[i];", 1, "takes `blocks`"),
        ("/// @partition cyclic 0", "array<u32>", "", "_ = cells[i];", 1, "has 1 to"),
        ("/// @partition blocks", "array<u32, 4>", "", "_ = cells[i];", 1, "an array with no count"),
        (
            "/// @partition rows nothing",
            "array<u32>",
            "",
            "_ = cells[i];",
            1,
            "`nothing` must be a read-only",
        ),
        ("/// @cache", "array<u32>", "", "", 1, "must be `var<storage, read_write>`"),
        ("", "array<u32>", "/// @cache", "", 4, "belongs on a buffer"),
        ("", "array<u32>", "/// @affinity cells[i]", "", 4, "`cells` has no owners"),
        ("", "array<u32>", "/// @prefer cells", "", 4, "takes an element"),
        ("", "array<u32>", "/// @prefer others[i]", "", 4, "`others` is not a buffer"),
        ("", "array<u32>", "/// @prefer cells[x]", "", 4, "`x` must be a `u32` parameter"),
        ("/// @partition blocks", "array<u32>", "", "let all = &cells;", 5, "can only index it"),
        (
            "/// @partition blocks",
            "array<u32>",
            "",
            "let cells = vec2(1, 2); _ = cells[i];",
            5,
            "can have its name",
        ),
    ];
    for (on_buffer, ty, on_task, body, line, problem) in cases {
        let text = format!(
            "{on_buffer}\n@group(0) @binding(0) var<storage> cells: {ty};\n/// @task\n{on_task}\nfn t(x: f32, i: u32) {{ {body} }}"
        );
        let Err(Error::Compile(error)) = Runtime::new().compile(Source::new("tags.wgsl", text)) else {
            panic!("{problem}")
        };
        assert!(error.line() == Some(line) && error.to_string().contains(problem), "{error}");
    }
}
