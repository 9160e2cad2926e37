//! Each command's output on a GPU.

use serde_json::{Value, json};

use crate::support::{GPU, published, run, taskfront};

#[test]
fn uts_reports_its_counts_and_how_it_ran() {
    let ran = run(&mut taskfront("uts T1 --policy direct --json"));
    let (json, nodes) = (ran.json(), published()[0].counts.nodes);
    assert_eq!(ran.counts(), published()[0].counts);
    assert_eq!(
        [&json["device"], &json["policy"], &json["sync"], &json["worker"]],
        ["gpu", "direct", "scoped", "subgroup"]
    );
    assert_eq!(
        (&json["tasks"], &json["workers"]),
        (&json!(nodes), &json!([{ "kind": "gpu", "tasks": nodes, "rank": 0 }]))
    );
    assert_eq!(
        json["adapter"],
        json!({ "name": GPU.adapter().name(), "software": GPU.adapter().is_software() })
    );
    assert_eq!(ran.stderr.contains("is a software adapter"), GPU.adapter().is_software());
    for field in [
        "/seconds",
        "/setup_seconds",
        "/nodes_per_second",
        "/epochs",
        "/lane_utilization",
        "/sync_ops/device",
    ] {
        assert!(json.pointer(field).and_then(Value::as_f64).unwrap() > 0.0, "{field}");
    }
}

#[test]
fn auto_leaves_a_software_adapter_alone_and_says_so() {
    let ran = run(&mut taskfront("uts --json"));
    assert_eq!(ran.json()["device"], if GPU.adapter().is_software() { "cpu" } else { "gpu" });
    assert_eq!(ran.stderr.contains("running on the CPU"), GPU.adapter().is_software());
}

#[test]
fn portable_direct_says_that_its_cost_is_not_the_policys() {
    let ran = run(&mut taskfront("uts --sync portable --policy direct --json"));
    assert_eq!((ran.counts().nodes, &ran.json()["sync"]), (1732, &json!("portable")));
    // No task runs in the dispatch that spawned it, and the tree has seven levels.
    assert!(ran.json()["epochs"].as_u64().unwrap() >= 7);
    assert!(ran.stderr.contains("not the HRF paper's"), "{}", ran.stderr);
}

#[test]
fn adapters_are_listed_and_chosen() {
    let listed = &run(&mut taskfront("devices --json")).json()["adapters"][0];
    assert_eq!([&listed["name"], &listed["sync"]], [GPU.adapter().name(), "scoped"]);
    assert_eq!(listed["subgroup_size"], *GPU.adapter().subgroup_sizes().unwrap().end());

    let word = GPU.adapter().name().split(' ').next().unwrap().to_uppercase();
    for wanted in ["0", &word] {
        assert_eq!(
            run(&mut taskfront(&format!("uts --json --adapter {wanted}"))).json()["adapter"]["name"],
            listed["name"]
        );
    }
    run(&mut taskfront("uts --adapter abacus")).assert_failed(1, "no adapter matches \"abacus\"");
    run(&mut taskfront("uts --adapter 15")).assert_failed(1, "no adapter matches \"15\"");
    run(&mut taskfront("uts --sync scoped --without subgroups")).assert_failed(1, "the scoped layer needs");
}

#[test]
fn the_relay_finds_nothing_stale() {
    let json = run(&mut taskfront("relay 200000 --without chains --json")).json();
    assert_eq!(
        [&json["stale"], &json["tasks"], &json["chains"]],
        [&json!(0), &json!(200_000), &json!(false)]
    );
}

#[test]
fn selftest_passes_under_each_policy_and_layer() {
    let json = run(&mut taskfront("selftest --json")).json();
    let checks = json["checks"].as_array().unwrap();
    assert_eq!((&json["passed"], &json["failed"]), (&json!(checks.len()), &json!(0)));
    for name in ["fib", "nqueens", "sort"] {
        assert!(checks.iter().any(|check| check["name"].as_str().unwrap().starts_with(name)), "{name}");
    }
    for scheduler in
        ["HRF-direct, scoped", "HRF-indirect, scoped", "HRF-direct, portable", "HRF-indirect, portable"]
    {
        for name in ["uts T1", "relay", "--workgroups 7", "--queue-memory"] {
            let has = |check: &Value, field: &str, text| check[field].as_str().unwrap().contains(text);
            assert!(
                checks.iter().any(|check| has(check, "scheduler", scheduler) && has(check, "name", name)),
                "{scheduler} {name}"
            );
        }
    }
}

#[test]
fn compare_gives_rows_for_each_tree_and_draws_their_ratios() {
    let names = |table: &Value| {
        table["rows"].as_array().unwrap().iter().map(|row| row["name"].clone()).collect::<Vec<_>>()
    };
    let one = run(&mut taskfront("compare uts T1 -d 7 --runs 1 --json")).json();
    assert_eq!(
        names(&one),
        ["serial", "cpu", "cpu-ceiling", "gpu-direct", "gpu-indirect", "gpu-ceiling", "hybrid", "cpu-wgsl"]
    );

    let folder = tempfile::tempdir().unwrap();
    let two = run(taskfront("compare uts T1 T3 --runs 2 --json --svg").current_dir(&folder)).json();
    let svg = std::fs::read_to_string(folder.path().join("compare.svg")).unwrap();
    assert_eq!(svg.contains("software adapter"), GPU.adapter().is_software());
    for (table, name) in [(&two["trees"][0], "T1"), (&two["trees"][1], "T3")] {
        assert_eq!((&table["name"], names(table)), (&json!(name), names(&one)));
        for row in table["rows"].as_array().unwrap() {
            let rates = ["min", "per_second", "max"].map(|field| row[field].as_f64().unwrap());
            assert!(rates[0] > 0.0 && rates.is_sorted(), "{row}");
        }
        let ratios =
            ["low", "ratio", "high"].map(|field| table["indirect_over_direct"][field].as_f64().unwrap());
        assert!(
            ratios.is_sorted()
                && svg.contains(&format!("\n{:.2}\n", ratios[1]))
                && svg.contains(&format!("\n{name}\n"))
        );
    }
}

#[test]
fn compare_grain_finds_where_each_row_is_half_efficient() {
    let folder = tempfile::tempdir().unwrap();
    let json = run(taskfront("compare grain --runs 1 --json --svg").current_dir(&folder)).json();
    let svg = std::fs::read_to_string(folder.path().join("compare.svg")).unwrap();
    for (place, name) in ["cpu", "cpu-tree", "gpu-direct", "gpu-indirect", "gpu-dispatch"].iter().enumerate()
    {
        let row = &json["rows"][place];
        assert!(row["name"] == *name && svg.contains(name), "{row}");
        let points = row["points"].as_array().unwrap();
        assert!(points.iter().all(|point| point["per_second"].as_f64().unwrap() > 0.0), "{row}");
        let reached = points.iter().find(|point| point["efficiency"].as_f64().unwrap() >= 0.5);
        match (reached.map(|point| point["grain"].as_f64().unwrap()), row["half_efficiency_grain"].as_f64()) {
            (Some(grain), Some(half)) => assert!((grain / 4.0..=grain).contains(&half), "{row}"),
            neither => assert_eq!(neither, (None, None)),
        }
    }
}
