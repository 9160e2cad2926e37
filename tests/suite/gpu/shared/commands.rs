//! The command, on a GPU and the CPU together.

use std::fs;

use crate::long::kill_repeatedly;
use crate::recursion::cut_offs;
use crate::support::{run, taskfront};

#[test]
fn a_users_recursion_runs_on_both_devices() {
    // A device may be kept off the cores for all of one run.
    let have_both_worked = (0..10).any(|_| {
        let json = run(&mut taskfront("run examples/fib.wgsl n=35 --device hybrid --json")).json();
        assert_eq!(json["value"], 9_227_465, "{json}");
        let workers = json["workers"].as_array().unwrap();
        let has_worked = |kind| workers.iter().any(|worker| worker["kind"] == kind && worker["tasks"] != 0);
        has_worked("cpu") && has_worked("gpu")
    });
    assert!(have_both_worked);
}

#[test]
fn a_hybrid_search_that_is_killed_resumes_exactly() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("run");
    let command = |flags: &str| {
        taskfront(&format!(
            "run tests/suite/recursion/game.wgsl --task play depth=10 seed={} {flags}",
            cut_offs::SEED
        ))
    };
    kill_repeatedly(|| command("--device hybrid"), &file, 4);
    let json = run(command("--device hybrid --json --resume").arg(&file)).json();
    assert!(
        json["value"] == cut_offs::score(10, cut_offs::SEED, -999, 999) && json["resumed_tasks"] != 0,
        "{json}"
    );
}

#[test]
fn unused_indices_are_listed_and_an_atomic_buffer_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let hybrid = |wgsl: &str, flags: &str| {
        fs::write(folder.path().join("t.wgsl"), wgsl).unwrap();
        run(taskfront(&format!("run t.wgsl --device hybrid {flags}")).current_dir(&folder))
    };
    let json = hybrid(
        "/// @emit\nfn cell(value: u32) -> u32 {}\n/// @task\nfn t() -> u32 { _ = cell(7); return cell(8); }",
        "--json",
    )
    .json();
    let cells = serde_json::json!({ "count": 2, "records": [0, 7, 0, 8], "unused_indices": [0, 2] });
    assert!(json["value"] == 3 && json["outputs"]["cell"] == cells, "{json}");

    let counting = "@group(0) @binding(0) var<storage, read_write> n: atomic<u32>;\n/// @task\nfn t() { atomicAdd(&n, 1); }";
    hybrid(counting, "--zero n=4")
        .assert_failed(2, "--device hybrid: devices cannot share this program: `n` has atomics");
}
