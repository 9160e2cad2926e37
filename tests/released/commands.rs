//! Command lines, each held to what the release printed and wrote for it.

use std::{
    fmt::Write,
    fs,
    path::Path,
    process::{Command, Output},
};

use serde_json::Value;
use tempfile::TempDir;

/// A folder with a copy of every data file and checkpoint, and a graph that is too large to keep as a file.
fn workspace() -> TempDir {
    let (folder, home) =
        (TempDir::new().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released"));
    for file in
        ["data", "checkpoints"].iter().flat_map(|name| fs::read_dir(home.join(name)).unwrap().flatten())
    {
        fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    let mut band = String::new();
    for (vertex, arc) in (0..6000).flat_map(|vertex| (0..60).map(move |arc| (vertex, arc))) {
        let is_bridge = arc == 0 && vertex % 1000 == 0 && vertex < 3000;
        let near = vertex / 1000 * 1000 + (vertex + 1 + (arc * arc + vertex) % 150) % 1000;
        writeln!(band, "{vertex} {}", if is_bridge { vertex + 1000 } else { near }).unwrap();
    }
    fs::write(folder.path().join("band.txt"), band).unwrap();
    folder
}

fn run(case: &Value, folder: &Path) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_taskfront"));
    command.args(case["command"].as_str().unwrap().split(' ')).arg("--json").current_dir(folder);
    if case["without_adapter"] == true {
        let none = "/none.json";
        command.env("WGPU_BACKEND", "vulkan").env("VK_ICD_FILENAMES", none).env("VK_DRIVER_FILES", none);
    }
    command.output().unwrap()
}

/// Fails unless `found` has every field of `types`, with the type that is named there.
fn check_types(found: &Value, types: &Value, place: &str) {
    let fits = match types {
        Value::Object(fields) => fields.iter().all(|(name, types)| {
            found.get(name).inspect(|field| check_types(field, types, &format!("{place}/{name}"))).is_some()
        }),
        Value::Array(types) => found.as_array().is_some_and(|items| {
            types.iter().for_each(|types| items.iter().for_each(|item| check_types(item, types, place)));
            types.is_empty() || !items.is_empty()
        }),
        name => match name.as_str().unwrap() {
            "bool" => found.is_boolean(),
            "integer" => found.is_u64() || found.is_i64(),
            "number" => found.is_number(),
            "string" => found.is_string(),
            name => name == "any",
        },
    };
    assert!(fits, "{place} should be {types}, but is {found}");
}

fn sorted(records: &Value) -> Vec<String> {
    let mut records: Vec<_> = records.as_array().unwrap().iter().map(Value::to_string).collect();
    records.sort();
    records
}

/// Runs each case of `table` whose command is `wanted`.
fn check_all(table: &str, wanted: impl Fn(&str) -> bool) {
    let (folder, mut count) = (workspace(), 0);
    for case in table.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let command = case["command"].as_str().unwrap();
        if !wanted(command) {
            continue;
        }
        let (output, fields) =
            (run(&case, folder.path()), |name| case[name].as_object().into_iter().flatten());
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(Value::from(output.status.code()), case["exit"], "{command}\n{stderr}");
        if case.get("answer").is_some() {
            let json: Value = serde_json::from_slice(&output.stdout).unwrap();
            for (place, answer) in fields("answer") {
                assert_eq!(json.pointer(place), Some(answer), "{command}: {place}");
            }
            for (name, records) in fields("records") {
                assert_eq!(sorted(&json["outputs"][name]["records"]), sorted(records), "{command}: {name}");
            }
            case.get("types").into_iter().for_each(|types| check_types(&json, types, command));
        }
        for (name, text) in fields("files") {
            let (path, text) = (folder.path().join(name), text.as_str());
            let written = fs::read(&path).unwrap();
            assert!(text.map_or(!written.is_empty(), |text| written == text.as_bytes()), "{command}: {name}");
            fs::remove_file(path).unwrap();
        }
        count += 1;
    }
    assert!(count > 0);
}

const COMMANDS: &str = include_str!("commands.jsonl");
const CHECKPOINTS: &str = include_str!("checkpoints.jsonl");

#[test]
fn users_programs_keep_their_flags_and_fields() {
    check_all(COMMANDS, |command| command.starts_with("run "));
}

#[test]
fn comparisons_keep_their_flags_and_fields() {
    check_all(COMMANDS, |command| command.starts_with("compare "));
}

#[test]
fn other_commands_keep_their_flags_and_fields() {
    check_all(COMMANDS, |command| !command.starts_with("run ") && !command.starts_with("compare "));
}

#[test]
fn selftest_keeps_its_flags_and_fields() {
    check_all(include_str!("selftest.jsonl"), |_| true);
}

#[test]
fn checkpoints_resume_on_the_cpu() {
    check_all(CHECKPOINTS, |command| command.ends_with("cpu"));
}

#[test]
fn checkpoints_resume_on_a_gpu() {
    check_all(CHECKPOINTS, |command| command.ends_with("gpu"));
}
