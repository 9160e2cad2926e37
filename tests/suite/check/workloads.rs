//! `taskfront check`, on the scheduler that ships. It needs no adapter.

use serde_json::Value;

use crate::support::{run, sized, without_adapter};

fn check(arguments: &str) -> (Option<i32>, Value) {
    let ran = run(&mut without_adapter(&format!("check {arguments} --json")));
    (ran.code, serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{}", ran.stderr)))
}

#[test]
fn only_the_indirect_policy_races_and_only_under_hrf_direct() {
    for (policy, model, verdict) in [
        ("direct", "direct", "race-free"),
        ("direct", "indirect", "race-free"),
        ("indirect", "direct", "race"),
        ("indirect", "indirect", "race-free"),
    ] {
        let (code, json) = check(&format!("relay {} --policy {policy} --model {model}", sized(2048, 4096)));
        assert_eq!(
            (json["verdict"].as_str(), json["schedules"].as_u64()),
            (Some(verdict), Some(24)),
            "{json}"
        );
        assert_eq!(
            (code, json["races"] == 0),
            if verdict == "race" { (Some(1), false) } else { (Some(0), true) }
        );
    }
}

#[test]
fn the_race_is_the_papers_chain_and_its_seed_replays_it() {
    let fault = check("relay --model direct --seed 100").1["faults"][0].take();
    let text = fault["text"].as_str().unwrap();
    assert_eq!(fault["lines"], serde_json::json!(["relay.wgsl:20", "relay.wgsl:25"]));
    assert!(
        ["changes scope", "at work-group scope", "at device scope"].iter().all(|part| text.contains(part)),
        "{text}"
    );
    assert_eq!(
        check(&format!("relay --model direct --seed {} --schedules 1", fault["seed"])).1["faults"][0],
        fault
    );
}

#[test]
fn uts_is_exact_and_race_free_through_many_epochs_and_spills() {
    for policy in ["direct", "indirect"] {
        for tree in ["-t 1 -a 3 -d 5 -r 19", "-t 0 -b 50 -q 0.24 -m 4 -r 7 --seed 24"] {
            let (code, json) = check(&format!("uts {tree} --policy {policy} --schedules {}", sized(12, 24)));
            assert_eq!((code, &json["verdict"]), (Some(0), &"race-free".into()), "{json}");
            assert!(json["epochs"].as_u64() > Some(sized(12, 48)), "{json}");
        }
    }
    let (code, json) = check("uts -t 1 -a 3 -d 6 -r 19 --lanes 4 --sync scoped --workgroups 1 --schedules 8");
    assert!(code == Some(0) && json["spilled_tasks"].as_u64() > Some(0), "{json}");
}

#[test]
fn joins_and_searches_are_exact_and_race_free() {
    for policy in ["direct", "indirect"] {
        for workload in ["fib 13", "nqueens 7", "sort 1200"] {
            let (code, json) = check(&format!("{workload} --policy {policy} --schedules {}", sized(12, 24)));
            assert_eq!((code, &json["verdict"]), (Some(0), &"race-free".into()), "{json}");
        }
    }
}

#[test]
fn a_race_that_was_found_outlasts_the_timeout() {
    let (code, json) = check("relay --model direct --schedules 1000000 --timeout 3s");
    assert!(
        code == Some(1) && json["verdict"] == "race" && json["schedules"].as_u64() < Some(1_000_000),
        "{json}"
    );
}

#[test]
fn a_check_keeps_to_its_limits() {
    run(&mut without_adapter("check uts T1L")).assert_failed(2, "too large to check");
    run(&mut without_adapter("check relay --schedules 100000 --timeout 50ms"))
        .assert_failed(3, "--timeout of 50ms");
    for (arguments, flag) in
        [("--lanes 5", "--lanes"), ("--schedules 0", "--schedules"), ("--model drf", "direct, indirect")]
    {
        run(&mut without_adapter(&format!("check relay {arguments}"))).assert_failed(2, flag);
    }
}
