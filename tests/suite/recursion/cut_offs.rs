//! Forked ranges with `@until`.

use taskfront::{Program, RunOptions, Source, include_wgsl};
use taskfront_check::{Check, Verdict};

use crate::gpu::moves::relay;
use crate::long::kill_repeatedly;
use crate::support::{
    GPU, on_both, on_cpu, on_devices, on_each_path, run, sized, taskfront, variants_that_write,
};

/// What `game.wgsl` finds, by serial alpha-beta.
pub fn score(depth: u32, seed: u32, alpha: i32, beta: i32) -> i32 {
    if depth == 0 {
        return (seed >> 22) as i32 - 512;
    }
    (0..=(seed >> 16) % 12).fold(alpha, |alpha, nth| {
        let child = (seed ^ seed >> 15).wrapping_add(nth).wrapping_mul(0x2c1b_3c6d).wrapping_add(1);
        if alpha < beta { alpha.max(-score(depth - 1, child, -beta, -alpha)) } else { alpha }
    })
}

/// A root with many moves.
pub const SEED: u32 = 11 << 16;

pub fn game() -> Source {
    include_wgsl!("game.wgsl")
}

#[test]
fn nested_cut_offs_give_the_score_of_a_serial_search() {
    let on_gpu = variants_that_write()
        .into_iter()
        .take(sized(1, 4))
        .map(|variant| GPU.compile_with(game(), variant).unwrap());
    let roots = Vec::from_iter((0..sized(24, 200)).map(|root| [root % 8, SEED + root * 0x9_3779]));
    let expected = Vec::from_iter(roots.iter().map(|&[depth, seed]| score(depth, seed, -999, 999)));
    for program in on_each_path(&game(), 3).map(|(_, program)| program).chain(on_gpu) {
        assert_eq!(program.task::<_, i32>("play").unwrap().run_many(&roots).wait().unwrap().value, expected);
    }
}

#[test]
fn cut_offs_have_no_races() {
    let is_exact =
        |run: &taskfront_check::Finished| run.values::<i32>().unwrap() == [score(4, SEED, -999, 999)];
    let check = Check::new(game()).unwrap().lanes(4).schedules(sized(3, 24)).expect(is_exact);
    let findings = check.run("play", [4, SEED]).unwrap();
    assert_eq!(findings.verdict(), Verdict::RaceFree, "{findings}");
}

/// Each search but the first of a round would take years.
pub const FIND: &str = "
    /// @sum\nfn bystanders(count: u32) {}
    /// @task
    fn leaves(depth: u32) -> u32 { if depth == 0 { return 1; } return leaves(depth - 1) + leaves(depth - 1); }
    /// @range\n/// @combine add\n/// @until is_found
    fn search(wanted: u32, i: u32) -> u32 { return leaves(select(60u, 8u, i == 0)); }
    fn is_found(count: u32, wanted: u32) -> bool { return count == wanted; }
    /// @task\nfn add(a: u32, b: u32) -> u32 { return a + b; }
    /// @task\nfn bystander() { bystanders(leaves(9)); }
    /// @task
    fn rounds(count: u32, found: u32) -> u32 {
        if count == 0 { return found; }
        spawn_bystander();
        return rounds(count - 1, found + fork_search(256, 20, 0));
    }";

#[test]
fn a_cut_off_ends_whole_subtrees_and_frees_them_and_leaves_the_rest_alone() {
    for (program, rounds) in on_both(Source::new("find.wgsl", FIND)).iter().zip([1000, sized(40, 1000)]) {
        let options = RunOptions::default().memory_limit(4 << 20).workgroups(2);
        let report = program
            .task::<[u32; 2], u32>("rounds")
            .unwrap()
            .run([rounds, 0])
            .options(&options)
            .wait()
            .unwrap();
        assert_eq!(
            (report.value, report.reduction("bystanders")),
            (256 * rounds, Some((512 * rounds).into()))
        );
    }
}

#[test]
fn results_meet_in_index_order_and_only_if_they_were_finished() {
    let wgsl = "
        /// @range\n/// @combine beside\n/// @until is_wanted
        fn span(wanted: u32, i: u32) -> vec4u { return vec4u(i, i, 1, u32(i == wanted)); }
        fn is_wanted(span: vec4u) -> bool { return span.w == 1; }
        /// @task
        fn beside(a: vec4u, b: vec4u) -> vec4u { assert(a.y < b.x); return vec4u(a.x, b.y, a.zw + b.zw); }
        /// @task
        fn root(wanted: u32, count: u32) -> vec4u { return fork_span(wanted, count, vec4u(7)); }";
    for program in on_both(Source::new("order.wgsl", wgsl)) {
        let root = program.task::<[u32; 2], [u32; 4]>("root").unwrap();
        let found = root.run_many(&[[0, 0], [5, 1], [5000, 1234], [900, !0]]).wait().unwrap().value;
        assert_eq!(found[..3], [[7; 4], [0, 0, 1, 0], [0, 1233, 1234, 0]]);
        assert!(matches!(found[3], [..=900, 900..=u32::MAX, 1..10_000_000, 1]), "{found:?}");
    }
}

#[test]
fn nested_cut_offs_move_between_devices() {
    let programs = [on_devices(game(), &[&GPU], None), on_cpu(game(), 3), on_cpu(game(), 1)];
    let run = |program: &Program, options: &RunOptions| {
        program.task::<[u32; 2], i32>("play")?.run([8, SEED]).options(options).wait()
    };
    assert_eq!(relay(&programs, 9, run).value, score(8, SEED, -999, 999));
}

#[test]
fn a_search_that_is_killed_among_nested_cut_offs_resumes_to_the_right_score() {
    let folder = tempfile::tempdir().unwrap();
    let (file, game) =
        (folder.path().join("run"), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/recursion/game.wgsl"));
    let command = |flags: &str| {
        let mut command = taskfront("run");
        command.arg(game).args(format!("--task play depth=11 seed={SEED} {flags}").split(' '));
        command
    };
    for (device, times) in [("--device cpu", 3), ("--device gpu", 1), ("--device cpu", 3)] {
        kill_repeatedly(|| command(device), &file, times);
    }
    let json = run(command("--device cpu --json --resume").arg(file)).json();
    assert!(json["value"] == score(11, SEED, -999, 999) && json["resumed_tasks"] != 0, "{json}");
}

#[test]
fn connect_four_scores_its_positions_on_each_device() {
    let source = include_wgsl!("../../../examples/programs/connect4.wgsl");
    let positions = [
        ("5554224333234511764415115", 4),
        ("1233722555341451114725221333", -1),
        ("5455174361263362225", 0),
        ("5455174361263362", -1),
    ];
    for (program, count) in on_both(source).iter().zip([4, sized(3, 4)]) {
        for (moves, score) in &positions[..count] {
            let play =
                |[me, all]: [u64; 2], column: u8| [me ^ all, all | (all + (1 << (7 * (column - b'1'))))];
            let run = program.task::<[u64; 2], i32>("solve").unwrap().run(moves.bytes().fold([0; 2], play));
            assert_eq!(run.bind_data("table", vec![0_u64; 1 << 20]).wait().unwrap().value, *score, "{moves}");
        }
    }
}
