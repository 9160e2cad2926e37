//! Programs' own WGSL on the CPU, on each path.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use taskfront::cpu::Path;
use taskfront::{Error, Program, RunOptions, Source, include_wgsl};

use crate::ladder::assert_ladder;
use crate::support::{on_cpu, on_devices, on_each_path, on_small_stacks};

pub fn on_each(wgsl: &'static str, threads: u32, test: impl Fn(Path, &Program)) {
    on_each_path(&Source::new("test.wgsl", wgsl), threads).for_each(|(path, program)| test(path, &program));
}

const CHAINS: &str = "
    /// @task
    fn deep(left: u32) -> u32 { if left == 0 { return 0; } return join_count(fork_deep(left - 1)); }
    /// @task
    fn count(below: u32) -> u32 { return below + 1; }
    /// @task
    fn bushy(depth: u32) -> u32 { if depth == 0 { return 1; } return join_add(fork_bushy(depth - 1), fork_bushy(depth - 1)); }
    /// @task
    fn add(a: u32, b: u32) -> u32 { return a + b; }
    /// @range
    fn spawns(depth: u32, i: u32) { if depth > 0 { spawn_spawns(depth - 1, 2); } }";

#[test]
fn a_chain_a_million_deep_runs_on_small_stacks() {
    on_small_stacks(|executor| {
        let deep = on_devices(Source::new("chains.wgsl", CHAINS), &[], Some(executor))
            .task::<u32, u32>("deep")
            .unwrap();
        assert_eq!(deep.run(1_000_000).wait().unwrap().value, 1_000_000);
    });
}

#[test]
fn memory_grows_with_depth_and_an_endless_run_meets_its_limits() {
    let (program, frugal) =
        (on_cpu(Source::new("chains.wgsl", CHAINS), 2), RunOptions::default().memory_limit(1 << 20));
    let run = |task, name, n: u32, options: &RunOptions| {
        program.call(task, &[(name, n.into())]).options(options).wait()
    };
    assert_eq!(run("bushy", "depth", 22, &frugal).unwrap().value, (1 << 22).into());
    assert_eq!(run("spawns", "depth", 22, &frugal).unwrap().tasks, (1 << 23) - 1);
    assert!(matches!(run("deep", "left", !0, &frugal).unwrap_err().cause(), Error::MemoryLimit { .. }));
    let brief = RunOptions::default().timeout(Duration::from_millis(20));
    assert!(matches!(run("bushy", "depth", 60, &brief), Err(Error::TimedOut(_))));
}

#[test]
fn buckets_outputs_and_best_records_are_exact() {
    for (_, program) in on_each_path(&include_wgsl!("../ladder.wgsl"), 3) {
        assert_ladder(&program.task::<[u32; 3], ()>("climb").unwrap().run([9, 9, 0]).wait().unwrap(), 9);
    }
}

#[test]
fn a_task_can_fail_and_is_held_to_its_fuel_and_its_spawns() {
    let wgsl = "
        /// @fail\nfn refuse(code: u32) {}\n/// @sum\nfn trips(n: u32) {}
        /// @range
        fn spin(most: u32, i: u32) { if i == 77 { refuse(i); } var n = 0u; while n != most * (i % 2) { n++; } trips(n); }
        /// @task\n/// @spawns 5
        fn wide(depth: u32, width: u32) { for (var i = 0u; i < width && depth > 0; i++) { spawn_wide(depth - 1, width); } }";
    on_each(wgsl, 2, |path, program| {
        let options = RunOptions::default().fuel(1000);
        let spin = |most, count| {
            program.task::<u32, ()>("spin").unwrap().run_range(most, count).options(&options).wait()
        };
        assert!(matches!(spin(1, 100).unwrap_err().cause(), Error::Task { code: 77 }), "{path}");
        assert!(matches!(spin(1001, 70).unwrap_err().cause(), Error::OutOfFuel { fuel: 1000 }), "{path}");
        assert_eq!(spin(1000, 70).unwrap().reduction("trips"), Some(35_000), "{path}");
        let wide = program.task::<[u32; 2], ()>("wide").unwrap();
        assert!(
            matches!(wide.run([3, 6]).wait().unwrap_err().cause(), Error::TooManySpawns { bound: 5 }),
            "{path}"
        );
        assert_eq!(wide.run([6, 5]).wait().unwrap().tasks, (5_u64.pow(7) - 1) / 4, "{path}");
    });
}

#[test]
fn an_index_out_of_range_never_leaves_its_buffer_or_its_variable() {
    let wgsl = "
        struct Rows { first: u32, rows: array<array<vec3u, 2>> }
        @group(0) @binding(0) var<storage, read_write> cells: Rows;
        @group(0) @binding(1) var<storage> sevens: array<u32>;
        /// @range
        fn t(i: u32) -> u32 {
            let wild = (i * 0x9e3779b1) >> (i % 32);
            var before = array(1u, 1u); var own = array(7u, 7u, 7u); var after = array(1u, 1u);
            own[wild] = sevens[wild]; before[i % 2] += 1; after[i % 2] += 1;
            cells.rows[wild][i32(wild) >> 3][wild >> 5] = 9;
            return select(0u, before[0] + before[1] + after[0] + after[1], own[~wild] == 7 || own[~wild] == 0);
        }";
    for (path, program) in on_each_path(&Source::new("wild.wgsl", wgsl), 2) {
        let (memory, sevens) =
            (Vec::from_iter((0..3000).map(|_| AtomicU32::new(5))), [[8_u32; 10], [7; 10], [8; 10]]);
        let run = program
            .task::<(), u32>("t")
            .unwrap()
            .run_range((), 5000)
            .bind_data("sevens", sevens[1].as_slice());
        assert_eq!(
            run.bind_writable("cells", &memory[1000..1046]).wait().unwrap().value,
            [6; 5000],
            "{path}"
        );
        let written = Vec::from_iter((0..3000).filter(|&place| memory[place].load(Relaxed) != 5));
        assert!(
            written.len() > 5 && written.iter().all(|place| (1004..1044).contains(place)),
            "{path}: {written:?}"
        );
    }
}

#[test]
fn variables_start_as_zeros_however_large_and_on_every_trip() {
    let wgsl = "
        /// @range
        fn t(i: u32) -> u32 {
            var sum = 0u;
            for (var trip = 0u; trip < 1 + i % 3; trip++) {
                var small: array<u32, 40>; var word: u32;
                small[(i + trip) % 40] += i; word += 1;
                for (var k = 0u; k < 40; k++) { sum += small[k] * word; }
            }
            return sum;
        }
        /// @range
        fn huge(i: u32) -> u32 {
            var large: array<u32, 100000>;
            large[i * 997] = i; large[(i + 1) * 997] += 1;
            return large[i * 997] + large[(i + 1) * 997] + large[(i + 99) % 100 * 997 + u32(i == 0)];
        }";
    on_each(wgsl, 1, |path, program| {
        let run =
            |task, count| program.task::<(), u32>(task).unwrap().run_range((), count).wait().unwrap().value;
        assert_eq!(run("t", 3000), Vec::from_iter((0..3000).map(|i| i * (1 + i % 3))), "{path}");
        assert_eq!(run("huge", 99), Vec::from_iter(1..100), "{path}");
    });
}

#[test]
fn each_atomic_is_indivisible_among_lanes_and_threads() {
    let wgsl = "
        struct Cells { u: array<atomic<u32>, 10>, i: array<atomic<i32>, 2> }
        @group(0) @binding(0) var<storage, read_write> c: Cells;
        /// @sum\nfn tickets(n: u32) {}\n/// @sum\nfn swapped(n: u32) {}
        /// @range
        fn t(n: u32) {
            tickets(atomicAdd(&c.u[0], 1)); atomicSub(&c.u[1], n); atomicMax(&c.u[2], n << 16); atomicMin(&c.u[3], ~n);
            atomicOr(&c.u[4], 1u << (n % 20)); atomicAnd(&c.u[5], ~(1u << (n % 20))); atomicXor(&c.u[6], n * n);
            swapped(atomicExchange(&c.u[7], 3)); atomicStore(&c.u[8], 11);
            loop { let old = atomicLoad(&c.u[9]); if atomicCompareExchangeWeak(&c.u[9], old, old + 2).exchanged { break; } }
            atomicMin(&c.i[0], 5 - i32(n)); atomicMax(&c.i[1], i32(n) - 5);
        }";
    on_each(wgsl, 3, |path, program| {
        let (n, first) = (50_000_u32, [0, 0, 0, !0, 0, !0, 0, 0, 0, 0, 0, 0_u32]);
        let options = RunOptions::default().fuel(!0);
        let report = program
            .task::<(), ()>("t")
            .unwrap()
            .run_range((), n)
            .bind_data("c", first)
            .options(&options)
            .wait()
            .unwrap();
        let (sum, squares) = ((0..n).sum::<u32>(), (0..n).fold(0, |all, n| all ^ (n * n)));
        let expected = [
            n,
            sum.wrapping_neg(),
            (n - 1) << 16,
            !(n - 1),
            0xf_ffff,
            !0xf_ffff,
            squares,
            3,
            11,
            2 * n,
            6_u32.wrapping_sub(n),
            n - 6,
        ];
        assert_eq!(report.buffer::<u32>("c").unwrap()[..], expected, "{path}");
        assert_eq!(
            ["tickets", "swapped"].map(|name| report.reduction(name).unwrap()),
            [sum.into(), 3 * u64::from(n - 1)],
            "{path}"
        );
    });
}

#[test]
fn a_racy_program_and_a_caller_who_races_with_it_see_only_values_that_were_stored() {
    let wgsl = "
        @group(0) @binding(0) var<storage, read_write> cells: array<u32, 16>;
        /// @max\nfn seen(n: u32) {}
        /// @range
        fn t(i: u32) { let all = cells; seen(all[i % 16]); cells[cells[i % 16]] = i % 16; }";
    on_each(wgsl, 3, |path, program| {
        let (cells, task) = ([const { AtomicU32::new(0) }; 16], program.task::<(), ()>("t").unwrap());
        std::thread::scope(|scope| {
            let run =
                scope.spawn(|| task.run_range((), 300_000).bind_writable("cells", &cells).wait().unwrap());
            while !run.is_finished() {
                cells[3].store(15, Relaxed);
                std::thread::yield_now();
            }
            assert!(run.join().unwrap().reduction("seen") <= Some(15), "{path}");
        });
    });
}

#[test]
fn a_float_sum_does_not_depend_on_the_path_or_the_threads() {
    let wgsl = "/// @sum\nfn sum(x: f32) {}\n/// @range\nfn t(i: u32) { sum(1 / f32(i + 1)); sum(select(1e30, -1e30, i % 2 == 0)); }";
    let expected: f64 = (1..=100_000).map(|n| f64::from(1.0 / n as f32)).sum();
    on_each(wgsl, 3, |path, program| {
        let report = program.task::<(), ()>("t").unwrap().run_range((), 100_000).wait().unwrap();
        assert_eq!(report.float_reduction("sum"), Some(expected), "{path}");
    });
}

#[test]
fn a_texture_is_refused_by_name() {
    let wgsl = "@group(0) @binding(0) var picture: texture_2d<u32>;\n/// @task\nfn t() -> u32 { return textureDimensions(picture).x; }";
    let error = on_cpu(Source::new("t.wgsl", wgsl), 1).cpu_path().unwrap_err();
    assert_eq!(error.to_string(), "the CPU cannot run a program with the texture `picture`");
}

#[test]
fn a_chain_of_tail_calls_takes_no_memory_and_keeps_its_place() {
    let wgsl = "
        /// @range
        fn start(i: u32) -> u32 { if i % 3 == 0 { return 7; } return join_step(i * i * 4, 0); }
        /// @task
        fn step(left: u32, so_far: u32) -> u32 { if left == 0 { return so_far; } return join_step(left - 1, so_far + 2); }";
    on_each(wgsl, 2, |path, program| {
        let run = program
            .task::<(), u32>("start")
            .unwrap()
            .run_range((), 70)
            .options(&RunOptions::default().memory_limit(100_000));
        assert_eq!(
            run.wait().unwrap().value,
            Vec::from_iter((0..70).map(|i| if i % 3 == 0 { 7 } else { 8 * i * i })),
            "{path}"
        );
    });
}

#[test]
fn kinds_with_many_tables_and_with_few_take_turns() {
    let sums = String::from_iter((0..24).map(|number| format!("/// @sum\nfn s{number}(n: u32) {{}}\n")));
    let calls = String::from_iter((0..24).map(|number| format!("s{number}({number}); ")));
    let tasks = format!(
        "@group(0) @binding(0) var<storage> quads: array<vec4u>;
        /// @range\nfn few(left: u32, i: u32) {{ spawn_many(left, dot(quads[(i * 5) % 7], vec4u(1, 10, 100, 1000))); }}
        /// @task\nfn many(left: u32, quad: u32) {{ {calls} s0(quad); if left > 0 {{ spawn_few(left - 1, 40); }} }}"
    );
    let quads = Vec::from_iter(0..28_u32);
    let each: u64 = (0..40).map(|i| 1111 * 4 * (i * 5 % 7) + 3210).sum();
    for (path, program) in on_each_path(&Source::new("tables.wgsl", sums + &tasks), 1) {
        let report = program
            .task::<u32, ()>("few")
            .unwrap()
            .run_range(1, 40)
            .bind_data("quads", &quads)
            .wait()
            .unwrap();
        assert_eq!(
            ["s0", "s23"].map(|name| report.reduction(name).unwrap()),
            [41 * each, 23 * 41 * 40],
            "{path}"
        );
    }
}

#[test]
fn tasks_with_no_arguments_are_forked_and_results_that_nothing_awaits_are_dropped() {
    let wgsl = "
        /// @sum\nfn total(n: u32) {}
        /// @task\nfn one() -> u32 { return 1; }
        /// @range\nfn pair(i: u32) -> vec4u { return join_add(fork_one(), fork_one()); }
        /// @task\nfn add(a: u32, b: u32) -> vec4u { total(a + b); return vec4u(a + b); }
        /// @range\nfn start(i: u32) { join_slow(i); }
        /// @task\nfn slow(i: u32) { var x = i; for (var k = 0; k < 300; k++) { x = x * x + 1; } join_add(x | 1, ~(x | 1) + 2); }";
    on_each(wgsl, 3, |path, program| {
        assert_eq!(
            program.task::<(), [u32; 4]>("pair").unwrap().run_range((), 3000).wait().unwrap().value,
            [[2; 4]; 3000],
            "{path}"
        );
        let report = program.task::<(), ()>("start").unwrap().run_range((), 20_000).wait().unwrap();
        assert_eq!(report.reduction("total"), Some(20_000), "{path}");
    });
}

#[test]
fn small_pure_tasks_keep_their_values_and_their_count_when_they_are_unrolled() {
    let wgsl = "
        /// @task
        fn choose(n: u32, k: u32) -> vec2u {
            if k == 0 { return vec2u(1, n); }
            if k == n { return join_swap(vec2u(k, 1)); }
            return join_mix(fork_choose(n - 1, k - 1), n, fork_choose(n - 1, k));
        }
        /// @task\nfn swap(a: vec2u) -> vec2u { return a.yx; }
        /// @task\nfn mix(a: vec2u, n: u32, b: vec2u) -> vec2u { return vec2u(a.x + b.x, a.y * n - b.y); }
        /// @task\nfn steps(n: u32) -> u32 { if n < 3 { return n; } return join_add(fork_steps(n - 1), fork_steps(n - 3)); }
        /// @task\nfn add(a: u32, b: u32) -> u32 { return 3 * a + b; }";
    fn choose(n: u32, k: u32) -> ([u32; 2], u64) {
        if k == 0 || k == n {
            return ([1, n], 1 + u64::from(k > 0));
        }
        let [(a, first), (b, second)] = [choose(n - 1, k - 1), choose(n - 1, k)];
        ([a[0] + b[0], a[1].wrapping_mul(n).wrapping_sub(b[1])], 2 + first + second)
    }
    fn steps(n: u32) -> (u32, u64) {
        let [(a, first), (b, second)] = if n < 3 { return (n, 1) } else { [n - 1, n - 3].map(steps) };
        (a.wrapping_mul(3).wrapping_add(b), 2 + first + second)
    }
    on_each(wgsl, 2, |path, program| {
        for n in 1..18 {
            let report =
                program.task::<[u32; 2], [u32; 2]>("choose").unwrap().run([n, n / 2]).wait().unwrap();
            assert_eq!((report.value, report.tasks), choose(n, n / 2), "{path}");
            let report = program.task::<u32, u32>("steps").unwrap().run(n + n / 2).wait().unwrap();
            assert_eq!((report.value, report.tasks), steps(n + n / 2), "{path}");
        }
    });
}

#[test]
fn neighbouring_words_are_loaded_together_in_any_lanes() {
    const WGSL: &str = "
        struct Three { a: u32, b: u32, c: u32 }
        @group(0) @binding(0) var<storage> twos: array<vec2u>;
        @group(0) @binding(1) var<storage> threes: array<Three>;
        @group(0) @binding(2) var<storage> fours: array<vec4u>;
        /// @range
        fn read(i: u32) -> array<u32, 9> {
            if i % 5 == 0 { return array<u32, 9>(); }
            let at = i * 7 % 100;
            let two = twos[at]; let three = threes[at]; let four = fours[at];
            return array(two.x, two.y, three.a, three.b, three.c, four.x, four.y, four.z, four.w);
        }";
    let words = |width: u32| Vec::from_iter((0..100 * width).map(|word| 1000 * width + word));
    let expected = Vec::from_iter((0..20_000).flat_map(|i| {
        let element = move |width| (0..width).map(move |word| 1000 * width + i * 7 % 100 * width + word);
        (2..=4).flat_map(element).map(move |word| if i % 5 == 0 { 0 } else { word })
    }));
    on_each(WGSL, 2, |path, program| {
        let run = program.task::<(), [u32; 9]>("read").unwrap().run_range((), 20_000);
        let run = run.bind_data("twos", words(2)).bind_data("threes", words(3)).bind_data("fours", words(4));
        assert!(run.wait().unwrap().value.as_flattened() == expected, "{path}");
    });
}

#[test]
fn a_forked_range_keeps_its_order_through_snapshots() {
    const WGSL: &str = "
        /// @task
        fn start(n: u32) -> vec2u { return fork_digit(n, vec2u()); }
        /// @range
        /// @combine append
        fn digit(i: u32) -> vec2u { return vec2u(i, 31); }
        /// @task
        fn append(a: vec2u, b: vec2u) -> vec2u { return vec2u(a.x * b.y + b.x, a.y * b.y); }";
    let (count, folder) = (3_000_001, tempfile::tempdir().unwrap());
    let expected = (0..count).fold(0_u32, |hash, digit| hash.wrapping_mul(31).wrapping_add(digit));
    let options =
        RunOptions::default().checkpoint(folder.path().join("ck")).checkpoint_every(Duration::from_millis(1));
    on_each(WGSL, 2, |path, program| {
        let report =
            program.task::<u32, [u32; 2]>("start").unwrap().run(count).options(&options).wait().unwrap();
        assert_eq!(report.value[0], expected, "{path}");
        assert!(report.checkpoints > 0 || path != Path::Portable);
    });
}

#[test]
fn data_of_another_type_of_number_is_refused() {
    let wgsl = "
        struct Body { place: vec2f, number: u32 }
        @group(0) @binding(0) var<storage> indices: array<u32>;
        @group(0) @binding(1) var<storage> bodies: array<Body>;
        /// @task
        fn t() -> u32 { return indices[1] + bodies[0].number; }";
    let task = on_cpu(Source::new("t.wgsl", wgsl), 1).task::<(), u32>("t").unwrap();
    let start = || task.run(()).bind_data("bodies", [[0_u32, 0, 5, 0]]);
    for (run, given) in [
        (start().bind_data("indices", [1_usize, 2]), "usize"),
        (start().bind_data("indices", [1_f32, 2.0]), "f32"),
        (start().bind_data("indices", [[1_u16, 2]; 2]), "[u16; 2]"),
    ] {
        let message = run.wait().unwrap_err().to_string();
        assert!(
            message.starts_with(&format!("`indices` holds `u32`, but is bound to `{given}`")),
            "{message}"
        );
    }
    assert_eq!(start().bind_data("indices", [1, 2]).wait().unwrap().value, 7);
    assert_eq!(start().bind_data("indices", [1_u8, 0, 0, 0, 2, 0, 0, 0]).wait().unwrap().value, 7);
}
