//! Joins and cut-offs that cross devices and ranks.

use std::time::Duration;

use taskfront::run::{Trace, Track};
use taskfront::{Program, RunOptions, Source, include_wgsl};
use taskfront_kernels::Problem;
use taskfront_kernels::fib::Fib;
use taskfront_kernels::nqueens::Queens;

use super::{ALL, Machine, ON_CPUS, relay};
use crate::gpu::moves::{Braid, Call};
use crate::recursion::random::Case;
use crate::recursion::{cut_offs, large};
use crate::support::{executor, on_cpu, sized};

const SOME: [Machine; 3] = [Machine::Ranks(3), Machine::Hybrid, Machine::Mixed];

#[test]
fn fib_is_exact_with_work_on_every_device_and_few_results_travel() {
    let source = Fib::new(1).unwrap().source();
    let fib = |program: &Program, options: &RunOptions| {
        program.task::<u32, u32>("fib")?.run(35).options(options).wait()
    };
    let alone = fib(&on_cpu(source.clone(), 1), &RunOptions::default()).unwrap();
    for machine in ALL {
        for report in machine.compile(&source).run_everywhere(fib) {
            assert_eq!((report.value, report.tasks), (9_227_465, alone.tasks), "{machine:?}");
            assert!(report.migrated_tasks < report.tasks / 20, "{machine:?}: {report:?}");
        }
    }
}

#[test]
fn ranges_of_roots_and_forked_ranges_keep_their_order() {
    let wgsl = "
        /// @range\n/// @combine then
        fn step(seed: u32, depth: u32, i: u32) -> vec2u {
            if depth == 0 { return vec2u(2 * (seed + i) + 1, seed ^ i); }
            return fork_step(seed * 31 + i, depth - 1, (seed + i) % 9, vec2u(1, 0));
        }
        /// @task\nfn then(a: vec2u, b: vec2u) -> vec2u { return vec2u(a.x * b.x, a.y * b.x + b.y); }";
    let source = Source::new("maps.wgsl", wgsl);
    for (depth, count) in [(8, 12), (1, 200_000)] {
        let run = |program: &Program, options: &RunOptions| {
            program.task::<[u32; 2], [u32; 2]>("step")?.run_range([5, depth], count).options(options).wait()
        };
        let alone = run(&on_cpu(source.clone(), 1), &RunOptions::default()).unwrap();
        for machine in SOME {
            for report in machine.compile(&source).run(run) {
                assert!(report.value == alone.value, "{machine:?}, depth {depth}");
            }
        }
    }
}

#[test]
fn large_arguments_and_results_cross() {
    let run = |program: &Program, options: &RunOptions| {
        program.task::<u32, [u32; 36]>("root")?.run(15).options(options).wait()
    };
    let alone = run(&on_cpu(large::source(36), 1), &RunOptions::default()).unwrap();
    for machine in [Machine::Ranks(3), Machine::Hybrid] {
        for report in machine.compile(&large::source(36)).run_everywhere(run) {
            assert_eq!(
                (report.value, report.reduction("total")),
                (alone.value, alone.reduction("total")),
                "{machine:?}"
            );
        }
    }
}

#[test]
fn a_chain_of_joins_comes_home_from_any_depth() {
    let wgsl = "
        /// @task\nfn leaves(depth: u32) -> u32 { if depth == 0 { return 1; } return leaves(depth - 1) + leaves(depth - 1); }
        /// @task\nfn down(left: u32) -> u32 { if left == 0 { return leaves(24); } return down(left - 1) + 1; }";
    let job = Machine::Ranks(3).compile(&Source::new("chain.wgsl", wgsl));
    for report in job.run_everywhere(|program, options| {
        program.task::<u32, u32>("down")?.run(300_000).options(options).wait()
    }) {
        assert_eq!(report.value, (1 << 24) + 300_000);
    }
}

#[test]
fn seeded_programs_are_exact() {
    let (mut by_others, few) = (0, sized(3, 40));
    for (seed, case) in Case::all(sized(18, 600), sized(5000, 30_000)) {
        let machine = if seed < few { ALL[4 + seed as usize % 3] } else { ON_CPUS[1 + seed as usize % 3] };
        let context = format!("seed {seed}, {machine:?}");
        let shares = machine.compile(&case.source()).on_each_rank(|program, _, options| {
            case.assert_exact_with(
                program,
                &options.checkpoint_every(Duration::from_millis(2 + 50 * (seed % 2))),
                &context,
            )
        });
        by_others += shares[0];
    }
    assert!(by_others > 0);
}

#[test]
fn nested_cut_offs_give_the_score_of_a_serial_search() {
    let roots = [[sized(8, 10), cut_offs::SEED], [7, cut_offs::SEED + 0x9_3779], [3, 7 << 16]];
    for machine in ALL {
        let job = machine.compile(&cut_offs::game());
        for report in job.run_everywhere(|program, options| {
            program.task::<_, i32>("play")?.run_many(&roots).options(options).wait()
        }) {
            assert_eq!(
                report.value,
                roots.map(|[depth, seed]| cut_offs::score(depth, seed, -999, 999)),
                "{machine:?}"
            );
        }
    }
}

/// Every other device steals a search that would take years, while the first of a round is still under way.
#[test]
fn a_cut_off_reaches_the_stolen_parts_of_its_subtree() {
    let source = Source::new(
        "find.wgsl",
        cut_offs::FIND.replace("8u, i == 0", "17u, i == 0").replace("256", "131072"),
    );
    for machine in [Machine::Ranks(2), Machine::Ranks(3), Machine::Ranks(8)] {
        let rounds = |program: &Program, options: &RunOptions| {
            program.task::<[u32; 2], u32>("rounds")?.run([2, 0]).options(options).wait()
        };
        for report in machine.compile(&source).run_everywhere(rounds) {
            assert_eq!(
                (report.value, report.reduction("bystanders")),
                (2 << 17, Some(2 * 512)),
                "{machine:?}"
            );
        }
    }
}

#[test]
fn connect_four_has_a_table_on_each_device() {
    let play = |[me, all]: [u64; 2], column: u8| [me ^ all, all | (all + (1 << (7 * (column - b'1'))))];
    let (source, position) = (
        include_wgsl!("../../../../examples/programs/connect4.wgsl"),
        b"5455174361263362".iter().copied().fold([0; 2], play),
    );
    for machine in ALL.into_iter().take(sized(5, 7)) {
        let solve = |program: &Program, options: &RunOptions| {
            program
                .task::<[u64; 2], i32>("solve")?
                .run(position)
                .bind_data("table", vec![0_u64; 1 << 18])
                .options(options)
                .wait()
        };
        for report in machine.compile(&source).run_everywhere(solve) {
            assert!(report.value == -1 && report.buffer::<u64>("table").is_err(), "{machine:?}: {report:?}");
        }
    }
}

#[test]
fn runs_with_results_in_flight_resume_on_other_ranks() {
    let machines =
        [Machine::Ranks(3), Machine::Ranks(2), Machine::Hybrid, Machine::Ranks(8), Machine::Ranks(1)];
    let jobs = machines.map(|machine| machine.compile(&Fib::new(1).unwrap().source()));
    let reports = relay(&jobs, 20, |program, _, options| {
        program.task::<u32, u32>("fib")?.run(41).options(options).wait()
    });
    assert_eq!(reports[0].value, 165_580_141);

    let jobs = machines.map(|machine| machine.compile(&cut_offs::game()));
    let reports = relay(&jobs, 20, |program, _, options| {
        program.task::<_, i32>("play")?.run([10, cut_offs::SEED]).options(options).wait()
    });
    assert_eq!(reports[0].value, cut_offs::score(10, cut_offs::SEED, -999, 999));
}

#[test]
fn a_cpu_form_lends_its_forks() {
    let straight = executor(2).tree(&Braid).run_range(Call::Grow([1, 10]), 20).wait().unwrap();
    let run = |program: &Program, options: &RunOptions| {
        let options = options.clone().checkpoint_every(Duration::from_millis(17));
        program
            .task::<[u32; 2], [u32; 2]>("grow")?
            .run_range([1, 10], 20)
            .cpu_form(&Braid)
            .options(&options)
            .wait()
    };
    for machine in [Machine::Ranks(3), Machine::Hybrid] {
        for report in machine.compile(&include_wgsl!("../braid.wgsl")).run_everywhere(run) {
            taskfront::run::agree(&report, &straight, 0.0).unwrap();
        }
    }
}

#[test]
fn rank_0s_trace_has_every_rank_and_an_arrow_for_each_steal() {
    let (queens, trace) = (Queens::new(14).unwrap(), Trace::new());
    let tasks = Machine::Ranks(3).compile(&queens.source()).on_each_rank(|program, cluster, options| {
        let options = options
            .trace((cluster.rank() == 0).then_some(&trace))
            .checkpoint_every(Duration::from_millis(30));
        queens.run(program, &options).unwrap().tasks_by_thread.iter().sum::<u64>()
    });
    let events = trace.events();
    for (rank, _) in (0..).zip(&tasks).filter(|(_, tasks)| **tasks > 0) {
        assert!(events.iter().any(|event| event.rank == rank && matches!(event.track, Track::Cpu(_))));
        assert!(rank == 0 || events.iter().any(|event| event.rank == rank && event.victim.is_some()));
    }
    let steals = Vec::from_iter(events.iter().filter_map(|event| Some((event, event.victim?))));
    assert!(
        !steals.is_empty()
            && steals.iter().all(|(event, (victim, sent))| *victim != event.rank && *sent <= event.start)
    );

    let mut json = Vec::new();
    trace.write_json(&mut json).unwrap();
    let json: serde_json::Value = serde_json::from_slice(&json).unwrap();
    let of_phase = |phase: &str| {
        Vec::from_iter(json["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == phase))
    };
    assert_eq!((of_phase("s").len(), of_phase("f").len()), (steals.len(), steals.len()));
    assert!(
        of_phase("s")
            .iter()
            .zip(of_phase("f"))
            .all(|(start, end)| start["id"] == end["id"] && start["pid"] != end["pid"])
    );
}
