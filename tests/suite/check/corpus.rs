//! Dartagnan's OpenCL tests, against its published verdicts. They have their own licence, so they are not here.

use std::path::PathBuf;

use crate::support::{run, taskfront};

#[test]
#[ignore = "needs TASKFRONT_CORPUS"]
fn dartagnans_tests_are_all_read_and_the_comparable_ones_agree() {
    let folder = PathBuf::from(std::env::var_os("TASKFRONT_CORPUS").unwrap()).join("hrf/litmus/dat3m");
    let table = std::fs::read_to_string(folder.join("expected.tsv")).unwrap();
    let rows: Vec<Vec<_>> = table.lines().skip(1).map(|row| row.split('\t').collect()).collect();
    let json = run(taskfront("litmus --json").args(rows.iter().map(|row| row[0])).current_dir(folder)).json();
    assert_eq!((rows.len(), json["tests"].as_array().unwrap().len()), (178, 178));

    for (row, test) in rows.iter().zip(json["tests"].as_array().unwrap()) {
        let [file, subset, race, condition, drf, direct, indirect, _] = row[..] else { panic!("{row:?}") };
        // Its race needs a value out of thin air, which no sequentially consistent execution has.
        let race = if file == "overhauling/example7b.litmus" { "race-free" } else { race };
        for (model, expected) in
            [("drf", drf), ("direct", direct), ("indirect", indirect), ("indirect", race)]
        {
            assert!(expected == "-" || test["models"][model] == expected, "{file} under {model}");
        }
        let is_decided = subset.starts_with("in-") && indirect == "race-free";
        if is_decided || condition == "unreachable" {
            assert_eq!(test["condition_reachable"], condition == "reachable", "{file}");
        }
        let is_beyond_sc = condition == "reachable" && test["condition_reachable"] == false;
        assert!(
            !is_beyond_sc || test["models"]["indirect"] == "race" || test["outside_sc_for_hrf"] == true,
            "{file}"
        );
    }
}
