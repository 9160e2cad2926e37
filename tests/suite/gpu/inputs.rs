//! The small inputs of `tests/data/inputs`, as a new user would give them to the command.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{run, taskfront, with_limit};

fn command(arguments: &str) -> Command {
    let mut command = taskfront(arguments);
    command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/inputs"));
    command
}

#[track_caller]
fn assert_gives(arguments: &str, expected: &Value) {
    let json = run(command(arguments).arg("--json")).json();
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&json[field], value, "{arguments}: {field}");
    }
}

#[test]
fn graphs_and_knapsacks_give_their_right_answers_on_each_device() {
    for (arguments, expected) in [
        ("components graphs/towns.csv", json!({ "vertices": 4, "components": 1 })),
        ("components graphs/names.csv", json!({ "vertices": 3, "components": 1 })),
        ("bfs graphs/names.csv --source bob", json!({ "reached": 2 })),
        ("sssp graphs/fractions.csv", json!({ "max": 1.75, "sum": 2.25 })),
        ("sssp graphs/pd_noidx.csv", json!({ "max": 12, "sum": 17 })),
        ("sssp graphs/nx_len.txt", json!({ "max": 12, "sum": 17 })),
        ("sssp graphs/nx_np.txt", json!({ "max": 12, "sum": 17 })),
        ("sssp graphs/pandas-default.csv", json!({ "max": 13_507 })),
        ("sssp graphs/pandas-no-header.csv --columns index,source,target,weight", json!({ "max": 13_507 })),
        ("knapsack knapsack/weight-price.csv", json!({ "value": 5050, "proven": true })),
        ("knapsack knapsack/trailing-comma.csv", json!({ "value": 5050, "proven": true })),
    ] {
        ["cpu", "gpu"]
            .iter()
            .for_each(|device| assert_gives(&format!("{arguments} --device {device}"), &expected));
    }
    assert!(!run(&mut command("sssp graphs/pandas-default.csv")).stderr.contains("adjacency"));
}

#[test]
fn programs_give_their_right_answers() {
    let values =
        |count: u32, value: fn(u32) -> u32| json!({ "value": Vec::from_iter((0..count).map(value)) });
    assert_gives("run wgsl/switch.wgsl --count 100", &values(100, |n| 2 * n));
    assert_gives("run wgsl/nested_helpers.wgsl --count 90", &values(90, |n| n * n + 1));
    assert_gives("run wgsl/ptr_field.wgsl start=2", &json!({ "value": 56 }));
    assert_gives("run wgsl/loop_return.wgsl x=84 y=36", &json!({ "value": 12 }));
    let saved =
        run(&mut command("run load/load_u32.wgsl --load x=load/savetxt-ints.txt --save x=/dev/stdout"));
    assert!(saved.stdout.starts_with("1\n4294967295\n3\n"), "{}{}", saved.stdout, saved.stderr);
}

#[test]
fn what_cannot_be_read_rightly_is_refused_with_its_cause() {
    for (arguments, cause) in [
        ("sssp graphs/pandas-no-header.csv", "row index"),
        ("run load/load_f32.wgsl --load x=load/empty-cell.tsv", "empty-cell.tsv:2: a cell is empty"),
        ("run load/load_f32.wgsl --load x=load/decimal-comma.tsv", "decimal comma"),
    ] {
        run(&mut command(arguments)).assert_failed(2, cause);
    }
}

#[test]
fn a_check_names_an_index_that_is_out_of_range() {
    for (arguments, fault) in [
        (
            "wgsl/oob_read.wgsl lo=0 hi=4 x=1,10,100,1000",
            "oob_read.wgsl:6: the index 4 is out of range: the length is 4",
        ),
        ("wgsl/oob_local.wgsl i=9", "oob_local.wgsl:2: the index 9 is out of range: the length is 4"),
    ] {
        let ran = run(&mut command(&format!("check {arguments} --schedules 1")));
        assert!(ran.code == Some(1) && ran.stdout.contains(fault), "{}{}", ran.stdout, ran.stderr);
    }
    assert_gives("check wgsl/oob_local.wgsl i=3 --schedules 1", &json!({ "verdict": "race-free" }));
}

#[test]
fn a_size_is_refused_before_it_is_allocated_and_records_cost_about_their_bytes() {
    let limited = |arguments| run(with_limit(&mut command(arguments), libc::RLIMIT_DATA, 512 << 20));
    for (arguments, code, cause) in [
        ("run load/load_f32.wgsl --zero x=8GiB", 2, "past the limit of"),
        ("check load/load_f32.wgsl --zero x=4GiB", 2, "past the limit of"),
        ("check wgsl/huge_array.wgsl b=1", 2, "200000000 numbers, not 1"),
        ("run wgsl/huge_array.wgsl b=1", 2, "`b`: its type"),
        ("run wgsl/switch.wgsl --count 4000000000", 1, "memory limit"),
        ("gemm 32769", 1, "memory"),
        ("cholesky 65536", 1, "memory"),
    ] {
        limited(arguments).assert_failed(code, cause);
    }
    let many = limited("run wgsl/many_records.wgsl --count 4000000");
    assert!(many.code == Some(0) && many.stdout.contains("o (4000000) = [{"), "{}", many.stderr);
}

#[test]
fn with_json_a_failure_is_one_object_with_its_error() {
    for (arguments, code, cause, has_result) in [
        ("fib --json", 2, "required arguments", false),
        ("--json bfs none.txt", 2, "cannot read none.txt", false),
        ("uts T1XXL --device cpu --timeout 10ms --json", 3, "--timeout", false),
        ("run wgsl/emit_fail.wgsl lo=0 hi=8 --json", 1, "failed with code 7", false),
        ("check wgsl/oob_local.wgsl i=9 --schedules 1 --json", 1, "wrong-result", true),
        ("fib 5 --device cpu --trace /dev/full --json", 1, "No space left", true),
    ] {
        let ran = run(&mut command(arguments));
        let json: Value = serde_json::from_str(&ran.stdout).expect(arguments);
        assert!(
            ran.code == Some(code) && json["error"].as_str().unwrap().contains(cause),
            "{arguments}: {json}"
        );
        assert_eq!(json.as_object().unwrap().len() > 1, has_result, "{json}");
    }
}

#[test]
fn verify_says_what_it_could_not_show() {
    let folder = tempfile::tempdir().unwrap();
    let verify = |body: &str, buffers: &str| {
        let declared = if buffers.is_empty() {
            ""
        } else {
            "@group(0) @binding(0) var<storage, read_write> x: array<u32>;"
        };
        std::fs::write(
            folder.path().join("p.wgsl"),
            format!("{declared}\n/// @range\nfn t(i: u32) {{ {body} }}"),
        )
        .unwrap();
        run(taskfront(&format!("run p.wgsl --verify --json {buffers}"))
            .current_dir(&folder)
            .args(["--count", "2"]))
    };
    let nothing = verify("", "");
    assert!(
        nothing.json()["verified"] == false && nothing.stderr.contains("NOT VERIFIED"),
        "{}",
        nothing.stderr
    );
    let buffer = verify("x[i] = i;", "x=5,5");
    assert!(buffer.json()["verified"] == true && buffer.json()["same_driver"] == true);
    assert!(buffer.stderr.contains("both runs used one driver"), "{}", buffer.stderr);
    assert_gives("fib 10 --device gpu --verify", &json!({ "verified": true, "same_driver": false }));
}
