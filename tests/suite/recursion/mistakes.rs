//! Finding mistakes: failures that name their task, `print`, `--checked`, `--profile` and compile errors.

use std::sync::{Arc, Mutex};

use taskfront::dynamic::Interface;
use taskfront::{Error, RunOptions, Source};

use crate::support::{GPU, Ran, on_both, on_cpu, run, taskfront};

const FAULTY: &str = "/// @fail
fn refuse(code: u32) {}
/// @emit
fn seen(n: u32) {}
/// @task
/// @spawns 2
fn descend(n: u32, fault: u32) -> u32 {
    if n == 9 { seen(n); print(n, vec2(0.5, 2), fault == 1); }
    if n == 5 {
        assert(fault != 0);
        if fault == 1 { refuse(41); }
        while fault == 2 {}
        for (var i = 0u; i < 9 && fault == 3; i++) { seen(n); }
    }
    if n == 0 { return 0; }
    let below = descend(n - 1, fault);
    assert(fault != 4 || below != 2);
    return below + 1;
}";

/// Options that collect what is printed.
fn listening() -> (RunOptions, Arc<Mutex<Vec<String>>>) {
    let lines = Arc::new(Mutex::new(Vec::new()));
    let heard = lines.clone();
    (RunOptions::default().on_print(move |line| heard.lock().unwrap().push(line.to_owned())), lines)
}

#[test]
fn each_failure_names_its_line_task_and_arguments_and_keeps_what_came_before() {
    for program in on_both(Source::new("faulty.wgsl", FAULTY)) {
        let descend = program.task::<[u32; 2], u32>("descend").unwrap();
        for (fault, line, cause, n) in [
            (0, 10, "an assertion failed", 5),
            (1, 11, "a task failed with code 41", 5),
            (2, 12, "a task ran out of fuel: its loops made more than 99 trips", 5),
            (3, 7, "a task spawned or emitted more than the 2 times that `@spawns` allows", 5),
            (4, 17, "an assertion failed", 3),
        ] {
            let (options, printed) = listening();
            let error = descend.run([12, fault]).options(&options.fuel(99)).wait().unwrap_err();
            assert_eq!(
                error.to_string(),
                format!("faulty.wgsl:{line}: {cause}, in descend(n = {n}, fault = {fault})")
            );
            let line =
                format!("faulty.wgsl:8: n = 9, vec2(0.5, 2) = [0.5, 2.0], fault == 1 = {}", fault == 1);
            assert_eq!(*printed.lock().unwrap(), [line]);
            let Error::InTask(failure) = error else { panic!("{error}") };
            assert!(failure.results.output::<u32>("seen").unwrap().contains(&9));
        }
        assert_eq!(descend.run([8, 5]).wait().unwrap().value, 8);
    }
}

#[test]
fn a_task_prints_and_asserts_of_its_calls_in_the_order_of_its_text() {
    let text = "/// @task\nfn same(n: u32) -> u32 { if n > 99 { return same(n + 1); } return n; }
        /// @task\nfn root() -> u32 {
            for (var i = 0u; i < 9; i++) { print(same(i)); assert(same(i) < 4); }
            return same(100);
        }";
    for program in on_both(Source::new("t.wgsl", text)) {
        let (options, printed) = listening();
        let error = program.task::<(), u32>("root").unwrap().run(()).options(&options).wait().unwrap_err();
        assert_eq!(error.to_string(), "t.wgsl:5: an assertion failed, in root()");
        assert_eq!(*printed.lock().unwrap(), [0, 1, 2, 3, 4].map(|i| format!("t.wgsl:5: same(i) = {i}")));
    }
}

#[test]
fn a_checked_run_holds_a_wide_index_to_its_length_and_a_records_to_their_count() {
    let text = "/// @task\nfn t(wide: u64, record: u32) -> u32 {
        var two = array(1u, 2u);
        _ = cell(two[wide]);
        return cell_at(record);\n}\n/// @emit\nfn cell(value: u32) -> u32 {}";
    let checked = |values: &str| command(text, &format!("{values} --checked --json"));
    assert_eq!(checked("wide=1 record=0").json()["value"], 2);
    checked("wide=4294967297 record=0").assert_failed(1, "is out of range for a length of 2");
    checked("wide=0 record=1").assert_failed(1, "t.wgsl:5: the index 1 is out of range for a length of 1");
}

#[test]
fn printing_stops_at_its_limit_and_says_so() {
    for program in on_both(Source::new("loud.wgsl", "/// @range\nfn each(i: u32) { print(i); }")) {
        let (options, printed) = listening();
        let report =
            program.task::<(), ()>("each").unwrap().run_range((), 50_000).options(&options).wait().unwrap();
        let printed = printed.lock().unwrap();
        assert_eq!((report.tasks, printed.len()), (50_000, 1001));
        let count = |start| printed.iter().filter(|line| line.starts_with(start)).count();
        assert_eq!(
            [count("loud.wgsl:2: i = "), count("loud.wgsl: a run prints at most 1000 lines")],
            [1000, 1]
        );
    }
}

fn command(text: &str, arguments: &str) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("t.wgsl"), text).unwrap();
    run(taskfront(&format!("run t.wgsl {arguments}")).current_dir(&folder))
}

#[test]
fn the_command_shows_what_was_printed_and_emitted_before_a_failure() {
    for device in ["cpu", "gpu"] {
        let ran = command(FAULTY, &format!("n=10 fault=0 --device {device}"));
        assert_eq!((ran.code, &*ran.stdout), (Some(1), ""));
        let expected = [
            "t.wgsl:8: n = 9,",
            "before the failure, seen (1) = [9]",
            "error: t.wgsl:10: an assertion failed, in descend(n = 5, fault = 0)",
        ];
        assert!(expected.iter().all(|part| ran.stderr.contains(part)), "{}", ran.stderr);
    }
}

#[test]
fn a_checked_run_fails_at_a_bad_index_or_divisor() {
    let text = "@group(0) @binding(0) var<storage> cells: array<u32>;
        /// @task
        fn t(cell: u32, own: i32, by: u32) -> u32 {
            var three = array(1u, 2u, 3u);
            let a = cells[cell];
            let b = three[own];
            return (a + b) / by;
        }";
    let checked = |values: &str| command(text, &format!("cells=5,6 {values} --checked --json"));
    assert_eq!(checked("cell=1 own=2 by=3").json()["value"], 3);
    checked("cell=2 own=0 by=1").assert_failed(
        1,
        "t.wgsl:5: the index 2 is out of range for a length of 2, in t(cell = 2, own = 0, by = 1)",
    );
    checked("cell=0 own=-1 by=1")
        .assert_failed(1, "t.wgsl:6: the index -1 is out of range for a length of 3");
    checked("cell=0 own=0 by=0").assert_failed(1, "t.wgsl:7: an integer was divided by zero");
    checked("cell=0 own=0 by=1 --device gpu").assert_failed(2, "CPU");
    assert_eq!(command(text, "cells=5,6 cell=0 own=0 by=0 --device cpu --json").json()["value"], 6);
}

#[test]
fn a_profile_counts_each_task_and_says_how_each_call_runs() {
    let text = "/// @task
        fn fib(n: u32) -> u32 {
            if n < 2 { return n; }
            return fib(n - 1) + fib(n - 2);
        }
        /// @task
        fn root(n: u32) -> u32 { return fib(fib(n)); }";
    for device in ["cpu", "gpu"] {
        let json = command(text, &format!("--task root n=8 --profile --json --device {device}")).json();
        let (tasks, calls) = (&json["profile"]["tasks"], json["profile"]["calls"].as_array().unwrap());
        assert!(
            tasks[0]["task"] == "fib" && tasks[0]["count"] == 67 + 35_421 && tasks[1]["count"] == 1,
            "{tasks}"
        );
        let [first, second] = [0, 1].map(|task| tasks[task]["share"].as_f64().unwrap());
        assert!(second > 0.0 && (first + second - 1.0).abs() < 1e-9, "{tasks}");
        assert!((0.1..=1.0).contains(&tasks[0]["lane_utilization"].as_f64().unwrap()), "{tasks}");
        let is_parallel = |call: &serde_json::Value| call["schedule"].as_str().unwrap().contains("at once");
        assert!(
            calls.len() >= 2 && calls.iter().all(|call| is_parallel(call) == (call["line"] == 4)),
            "{calls:?}"
        );
    }
}

#[test]
fn a_common_mistake_is_quoted_with_what_to_do() {
    for (line, advice) in [
        ("fn t(count: u32) -> u32 { return t(cuont - 1); }", "did you mean `count`?"),
        ("fn t(n: u32) -> u32 { return t(n - 1) + countOneBit(n); }", "did you mean `countOneBits`?"),
        ("fn t(n: u32) -> u32 { return t(n - 1) + f32(n); }", "convert one side"),
        ("fn t(n: u32) -> u32 { return t(f32(n)); }", "convert"),
        ("fn t(n: u32) -> u32 { return f32(t(n)); }", "convert"),
        ("fn t(n: u32) { spawn_u(n); } fn u(n: u32) { t(n); }", "put `/// @task` on the line before `fn u`"),
        ("fn t(n: u32) { u(n); } fn u(n: u32) { u(n); }", "put `/// @task`"),
        ("fn tree(n: u32) { spawn_tere(n); }", "did you mean `spawn_tree`?"),
        ("/// @untill f", "write `@until FUNCTION`"),
        ("fn t(n: u32) -> u32 { return t(); }", "give each argument"),
        ("fn t(n: u32) { print(\"n is\", n); }", "WGSL has no strings"),
        ("fn t(n: u32) { _ = other_at(n); }", "give it `-> u32`"),
        ("fn t(n: u32, i: i32) { _ = n + i; }", "a value (of type `u32`) and a value (of type `i32`)"),
        ("fn t(n: u32) { n += 1; }", "copy it into a `var`"),
        ("fn t() -> u64 { return 0ul; }", "ends in `lu`"),
        ("fn t() -> u64 { return 0u64; }", "ends in `lu`"),
        ("fn t() -> u32 { return a; } var<storage> a: u32;", "@group(0) @binding(0)"),
        (
            "fn t() -> u32 { return arrayLength(a); } @group(0) @binding(0) var<storage> a: array<u32>;",
            "arrayLength(&name)",
        ),
        ("fn t(n: u32) { assert(n); }", "bool"),
        ("fn t(n: u32) { let x = print(n); }", "must be a statement by itself"),
    ] {
        let text = format!("/// @task\n{line}\nfn other() {{ return; }}");
        let message = Interface::parse(Source::new("t.wgsl", text)).unwrap_err().to_string();
        assert!([line, "t.wgsl:2", advice].iter().all(|part| message.contains(part)), "{message}");
        assert!(!message.contains("tf_"), "{message}");
    }
}

#[test]
fn a_recorded_run_takes_each_new_form_or_refuses_it_by_name() {
    for (text, name) in [
        ("/// @task\nfn t(n: u32) { print(n); }", "`print`"),
        ("/// @emit\nfn node(n: u32) -> u32 {}\n/// @task\nfn t(n: u32) { _ = node(n); }", "`node`"),
        ("/// @task\nfn t(row: array<u32, 40>) {}", "`t`"),
    ] {
        let refusal = GPU.compile(Source::new("t.wgsl", text)).unwrap().recorder().err().unwrap().to_string();
        assert!(refusal.contains(name) && refusal.contains("recorded"), "{refusal}");
    }
    let start = "/// @sum\nfn total(n: i32) {}\n/// @task\nfn start(depth: u32) { assert(depth < 9); total(play(depth, 720896)); }";
    let source = Source::new("game.wgsl", [include_str!("game.wgsl"), start].concat());
    let expected = on_cpu(source.clone(), 1).task::<u32, ()>("start").unwrap().run(2).wait().unwrap();
    let program = GPU.compile(source).unwrap();
    let (start, mut recorder) = (program.task::<u32, ()>("start").unwrap(), program.recorder().unwrap());
    let mut recorded = |depth| crate::gpu::recording::submit(&GPU, &mut recorder, start.run(depth), 128);
    assert_eq!(recorded(2).unwrap().signed_reduction("total"), expected.signed_reduction("total"));
    assert!(recorded(9).unwrap_err().to_string().contains("an assertion failed, in start(depth = 9)"));
}
