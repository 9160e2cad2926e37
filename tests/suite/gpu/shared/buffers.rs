//! Buffers that the tasks of several devices write.

use std::sync::atomic::AtomicU32;
use std::time::Duration;

use taskfront::{Program, Report, RunOptions, Source, include_wgsl};
use taskfront_kernels::Problem;
use taskfront_kernels::sort::{Keys, Sort};

use super::{ALL, Machine, relay};
use crate::recursion::indexed;
use crate::support::{GPU, on_cpu, sized};

fn sort(count: u32) -> (Sort, impl Fn(&Program, &RunOptions) -> taskfront::Result<Report<u64>>) {
    let sort = Sort::new(count, Keys::Random).unwrap();
    let run = move |program: &Program, options: &RunOptions| {
        Sort::new(count, Keys::Random).unwrap().run(program, options).map_err(|error| match error {
            taskfront_kernels::Error::Runtime(error) => error,
            other => panic!("{other}"),
        })
    };
    (sort, run)
}

/// The workload checks its own keys on every rank.
#[test]
fn merge_sort_is_exact() {
    let (sort, run) = sort(200_000);
    let expected = sort.serially(&RunOptions::default()).unwrap().0;
    for machine in ALL {
        assert!(
            machine
                .compile(&sort.source())
                .run_everywhere(&run)
                .iter()
                .all(|report| report.value == expected)
        );
    }
}

#[test]
fn a_sort_resumes_on_other_ranks() {
    let (sort, run) = sort(400_000);
    let jobs = [Machine::Ranks(2), Machine::Ranks(3), Machine::Hybrid]
        .map(|machine| machine.compile(&sort.source()));
    assert_eq!(
        relay(&jobs, sized(6, 20), |program, _, options| run(program, options))[0].value,
        sort.serially(&RunOptions::default()).unwrap().0
    );
}

#[test]
fn the_mandelbrot_picture_is_right_to_rounding() {
    let draw = |program: &Program, options: &RunOptions| {
        let run = program.call_range("quarter", &[("parent", [0, 0].into()), ("side", 512.into())], 4);
        run.bind_data("image", vec![u32::MAX; 1 << 20]).options(&options.clone().fuel(1 << 23)).wait()
    };
    for machine in ALL {
        // Tasks take four steps along the lifelines to reach the last of 8 ranks, so that run must be long.
        let source = include_wgsl!("../../../../examples/programs/mandelbrot.wgsl")
            .with_override("MAX", if machine == Machine::Ranks(8) { 4096 } else { 64 });
        let alone =
            draw(&on_cpu(source.clone(), 2), &RunOptions::default()).unwrap().buffer::<u32>("image").unwrap();
        for report in machine.compile(&source).run_everywhere(draw) {
            let image = report.buffer::<u32>("image").unwrap();
            let differing = image.iter().zip(&alone).filter(|(a, b)| a != b).count();
            let most = if matches!(machine, Machine::Ranks(_)) { 0 } else { image.len() / 500 };
            assert!(
                differing <= most && !image.contains(&u32::MAX),
                "{machine:?}: {differing} pixels differ"
            );
        }
    }
}

/// In each round every cell is made from two of the round before. A task's cells are spread over the buffer by a seeded step, so
/// neighbours are written by different devices. Rounds follow each other by a wait, or as buckets.
fn interleaving(ty: &str, has_buckets: bool) -> Source {
    let rounds = match has_buckets {
        true => "/// @task\nfn rounds(step: u32, count: u32, round: u32) {
            if round < count { spawn_update(step, round, CELLS); defer_rounds(round + 1, step, count, round + 1); } }",
        false => "/// @task\nfn rounds(step: u32, count: u32, first: u32) {
            for (var round = first; round < count; round++) { fork_update(step, round, CELLS); wait_forks(); } }",
    };
    let text = format!(
        "const CELLS = 1u << 16;
        @group(0) @binding(0) var<storage, read_write> cells: array<{ty}>;
        /// @range
        fn update(step: u32, round: u32, i: u32) {{
            let cell = i * step % CELLS;
            let old = round % 2 * CELLS;
            var mixed = u32(cells[old + cell]) * 3 + u32(cells[old + (cell * 7 + round) % CELLS]);
            for (var turn = 0u; turn < 40; turn++) {{ mixed = (mixed * 5 + turn) % 2039; }}
            cells[CELLS - old + cell] = {ty}(mixed);
        }}
        {rounds}"
    );
    Source::new("interleaving.wgsl", text)
}

fn interleave_serially(first: &[u32], rounds: usize) -> Vec<u32> {
    let (mut cells, count) = (first.to_vec(), first.len() / 2);
    for (round, cell) in (0..rounds).flat_map(|round| (0..count).map(move |cell| (round, cell))) {
        let old = round % 2 * count;
        let mixed = cells[old + cell] * 3 + cells[old + (cell * 7 + round) % count];
        cells[count - old + cell] = (0..40).fold(mixed, |mixed, turn| (mixed * 5 + turn) % 2039);
    }
    cells
}

#[test]
fn interleaved_words_and_halves_match_the_serial_result() {
    let mut random = fastrand::Rng::with_seed(1);
    for (number, machine) in
        ALL[1..].iter().flat_map(|machine| std::iter::repeat_n(machine, sized(2, 4))).enumerate()
    {
        let can_halve =
            matches!(machine, Machine::Ranks(_)) || GPU.compile(interleaving("f16", false)).is_ok();
        let (is_half, has_buckets) = (number % 2 == 1 && can_halve, (number / 2 + number) % 2 == 1);
        let (first, step) =
            (Vec::from_iter((0..2 << 16).map(|_| random.u32(..2039))), random.u32(..1000) * 2 + 1);
        let bytes = |cells: &[u32]| match is_half {
            true => {
                Vec::from_iter(cells.iter().flat_map(|&cell| half::f16::from_f32(cell as f32).to_le_bytes()))
            }
            false => bytemuck::cast_slice(cells).to_vec(),
        };
        let (job, expected) = (
            machine.compile(&interleaving(if is_half { "f16" } else { "u32" }, has_buckets)),
            bytes(&interleave_serially(&first, 9)),
        );
        let run = |program: &Program, options: &RunOptions| {
            let options = options.clone().checkpoint_every(Duration::from_millis(if number % 3 == 0 {
                15
            } else {
                60_000
            }));
            program
                .task::<[u32; 3], ()>("rounds")?
                .run([step, 9, 0])
                .bind_data("cells", bytes(&first))
                .options(&options)
                .wait()
        };
        // On a busy machine a round ends before its tasks have taken the four steps along the lifelines to the last of 8 ranks.
        for report in job.run_on_at_least(4, run) {
            assert!(
                report.buffer::<u8>("cells").unwrap() == expected,
                "{machine:?}, halves: {is_half}, buckets: {has_buckets}"
            );
        }
    }
}

#[test]
fn a_callers_own_cells_get_what_every_device_wrote() {
    let first = Vec::from_iter((0..2 << 16).map(|cell| cell % 2039));
    for machine in [Machine::Ranks(2), Machine::Hybrid] {
        machine.compile(&interleaving("u32", false)).run_everywhere(|program, options| {
            let cells = Vec::from_iter(first.iter().copied().map(AtomicU32::new));
            let report = program
                .task::<[u32; 3], ()>("rounds")?
                .run([77, 4, 0])
                .bind_writable("cells", &cells)
                .options(options)
                .wait();
            assert!(
                cells.into_iter().map(AtomicU32::into_inner).eq(interleave_serially(&first, 4)),
                "{machine:?}"
            );
            report
        });
    }
}

#[test]
fn records_have_indices_of_their_own_and_can_be_read_anywhere() {
    let build = |program: &Program, options: &RunOptions| {
        program.task::<u32, [u32; 2]>("root")?.run(150_000).options(options).wait()
    };
    let jobs = [Machine::Ranks(3), Machine::Hybrid, Machine::Ranks(1), Machine::Mixed]
        .map(|machine| machine.compile(&indexed::source()));
    for job in &jobs {
        job.run_everywhere(build).iter().for_each(|report| indexed::assert_tree(report, 150_000));
    }
    relay(&jobs, sized(4, 20), |program, _, options| build(program, options))
        .iter()
        .for_each(|report| indexed::assert_tree(report, 150_000));
}

#[test]
fn a_failure_has_the_records_so_far() {
    let wgsl = "/// @emit\nfn cell(value: u32) -> u32 {}\n/// @task\nfn t() { _ = cell(7); _ = cell(8); spawn_u(); }\n/// @task\nfn u() { assert(false); }";
    let errors = Machine::Hybrid
        .compile(&Source::new("t.wgsl", wgsl))
        .on_each_rank(|program, _, _| program.call("t", &[]).wait().unwrap_err());
    let taskfront::Error::InTask(failure) = &errors[0] else { panic!("{errors:?}") };
    assert_eq!(
        (failure.results.output::<u32>("cell").unwrap(), failure.results.unused_indices("cell").unwrap()),
        (vec![0, 7, 0, 8], vec![0, 2])
    );
}

#[test]
fn an_atomic_buffer_with_no_tag_stays_on_one_device_and_says_why() {
    let wgsl = "@group(0) @binding(0) var<storage, read_write> hits: array<atomic<u32>>;
        /// @range\nfn hit(i: u32) { atomicAdd(&hits[i % 4], 1); }";
    let hit = |program: &Program, options: &RunOptions| {
        program
            .task::<(), ()>("hit")?
            .run_range((), 100)
            .bind_data("hits", [0_u32; 4])
            .options(options)
            .wait()
    };
    let source = Source::new("hits.wgsl", wgsl);
    assert_eq!(Machine::Ranks(1).compile(&source).run(hit)[0].buffer::<u32>("hits").unwrap(), [25; 4]);
    for error in Machine::Ranks(2)
        .compile(&source)
        .on_each_rank(|program, _, options| hit(program, &options).unwrap_err())
    {
        assert!(
            ["`hits` has atomics", "@cache"].iter().all(|words| error.to_string().contains(words)),
            "{error}"
        );
    }
}
