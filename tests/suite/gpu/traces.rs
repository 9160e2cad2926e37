//! `--trace`

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{run, taskfront};

/// Each track's and each counter's events, by its name. Spans on one track must nest.
fn rows(arguments: &str) -> (BTreeMap<String, Vec<Value>>, Value) {
    let folder = tempfile::tempdir().unwrap();
    let arguments = format!("{arguments} --trace t.json --trace t.svg --json");
    let report = run(taskfront(&arguments).current_dir(&folder)).json();
    let [json, svg] =
        ["t.json", "t.svg"].map(|name| std::fs::read_to_string(folder.path().join(name)).unwrap());
    let events = serde_json::from_str::<Value>(&json).unwrap()["traceEvents"].as_array().unwrap().clone();
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    for event in events.iter().filter(|event| event["ph"] != "M") {
        let track =
            events.iter().find(|row| row["name"] == "thread_name" && row["tid"] == event["tid"]).unwrap();
        let name = if event["ph"] == "C" { &event["name"] } else { &track["args"]["name"] };
        rows.entry(name.as_str().unwrap().to_owned()).or_default().push(event.clone());
    }
    for (name, events) in &rows {
        let mut ends = Vec::new();
        for (start, length) in
            events.iter().filter_map(|event| event["ts"].as_f64().zip(event["dur"].as_f64()))
        {
            ends.retain(|&end| end > start + 0.002);
            assert!(ends.iter().all(|&end| start + length < end + 0.002), "{name} at {start}");
            ends.push(start + length);
        }
        assert!(svg.contains(name), "{name}");
    }
    (rows, report)
}

#[test]
fn a_hybrid_search_has_a_track_for_each_worker_and_accounts_for_every_task() {
    let (rows, report) = rows("uts T1 --device hybrid --threads 2");
    for name in
        ["GPU 0 transfers", "GPU 0 pending tasks", "GPU 0 busy work-groups", "CPU tasks in the host store"]
    {
        assert!(rows.contains_key(name), "{name} is not in {:?}", rows.keys());
    }
    let workers = rows.iter().filter(|(name, _)| name.starts_with("CPU worker") || *name == "GPU 0");
    let tasks = workers.flat_map(|(_, events)| events).filter_map(|event| event["args"]["amount"].as_u64());
    assert_eq!(report["tasks"], tasks.sum::<u64>());
}

#[test]
fn a_graph_has_a_span_for_each_codelet_and_transfer() {
    let (rows, report) = rows("cholesky 256 --tile 64 --device gpu");
    let count = |track: &str, name: &str| rows[track].iter().filter(|event| event["name"] == name).count();
    assert_eq!([count("CPU worker 0", "potrf"), count("GPU 0", "trsm"), count("GPU 0", "gemm")], [4, 6, 4]);
    let moved = rows["GPU 0 transfers"].iter().map(|event| event["args"]["amount"].as_u64().unwrap());
    assert_eq!(report["bytes_moved"], moved.sum::<u64>());
}

#[test]
fn every_device_leaves_a_trace_and_a_bad_path_is_refused_first() {
    for arguments in ["fib 20 --device cpu", "nqueens 6 --device serial", "gemm 64 --device serial"] {
        assert!(rows(arguments).0.keys().any(|name| name.starts_with("CPU worker")), "{arguments}");
    }
    run(&mut taskfront("uts T1WL --trace no/such/t.json")).assert_failed(2, "there is no folder");
}
