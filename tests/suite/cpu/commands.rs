//! The command line on the CPU.

use serde_json::{Value, json};

use crate::support::{published, run, taskfront, without_adapter};

#[test]
fn uts_reports_each_threads_share_and_its_hash() {
    let ran = run(&mut taskfront("uts T1 --device cpu -T 3 --hash portable --json"));
    let (json, counts) = (ran.json(), published()[0].counts);
    assert_eq!((ran.counts(), &json["device"], &json["hash"]), (counts, &json!("cpu"), &json!("portable")));
    let workers = json["workers"].as_array().unwrap();
    assert!(workers.len() == 3 && workers.iter().all(|worker| worker["kind"] == "cpu"));
    assert_eq!(workers.iter().map(|worker| worker["tasks"].as_u64().unwrap()).sum::<u64>(), counts.nodes);

    let ran = run(&mut without_adapter("uts T1 --hash wgsl --json"));
    assert!(ran.counts() == counts && ran.json()["hash"] == "wgsl" && ran.json()["cpu_path"].is_string());
}

#[test]
fn fib_and_nqueens_give_their_known_values() {
    let known = [
        ("fib 0", 0),
        ("fib 1", 1),
        ("fib 27", 196_418),
        ("nqueens 1", 1),
        ("nqueens 3", 0),
        ("nqueens 10", 724),
    ];
    for (problem, result) in known {
        for device in ["cpu", "serial"] {
            let json = run(&mut taskfront(&format!("{problem} --device {device} --json"))).json();
            assert_eq!((&json["result"], &json["device"]), (&json!(result), &json!(device)), "{problem}");
        }
    }
}

#[test]
fn long_runs_stop_at_their_limits() {
    let endless = "uts -t 0 -b 100 -q 0.9 -m 8";
    run(&mut taskfront(&format!("{endless} --device cpu --memory-limit 4MiB")))
        .assert_failed(1, "limit of 4.0 MiB");
    for problem in ["uts T1XXL", "fib 80", "nqueens 20"] {
        for device in ["cpu", "serial"] {
            let command = format!("{problem} --device {device} --timeout 20ms --json");
            run(&mut taskfront(&command)).assert_failed(3, "--timeout of 20ms");
        }
    }
}

#[test]
fn compare_keeps_the_cpus_rows_when_there_is_no_adapter() {
    let names = |json: &Value| {
        json["rows"].as_array().unwrap().iter().map(|row| row["name"].clone()).collect::<Vec<_>>()
    };
    let folder = tempfile::tempdir().unwrap();
    let uts = run(without_adapter("compare uts T1 -d 7 --runs 1 --json --svg").current_dir(&folder));
    assert_eq!(names(&uts.json()), ["serial", "cpu", "cpu-ceiling", "cpu-wgsl"]);
    assert!(uts.stderr.contains("no GPU adapter found"), "{}", uts.stderr);
    assert!(std::fs::read_to_string(folder.path().join("compare.svg")).unwrap().contains("cpu"));
    for problem in ["fib 15", "nqueens 7", "sort 1000"] {
        let json =
            run(without_adapter(&format!("compare {problem} --runs 1 --json --svg")).current_dir(&folder))
                .json();
        assert_eq!(
            names(&json),
            ["serial", "cpu", "cpu-wgsl"][..2 + usize::from(problem.starts_with("sort"))]
        );
    }
    assert_eq!(
        names(&run(&mut without_adapter("compare grain --runs 1 --json")).json()),
        ["cpu", "cpu-tree"]
    );
}
