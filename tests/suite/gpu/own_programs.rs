//! `taskfront run` and `taskfront check`, on a user's own files.

use serde_json::json;
use tempfile::TempDir;

use crate::support::{Ran, run, taskfront};

const SCALE: &str = "\u{feff}struct Setting { shift: i32, by: vec3f }\r
@group(0) @binding(0) var<uniform> setting: Setting;\r
@group(0) @binding(1) var<storage, read_write> points: array<vec3f>;\r
/// @emit\r
fn far(index: u32, z: f32) {}\r
/// @sum\r
fn total(x: f32) {}\r
/// @fail\r
fn refuse(code: u32) {}\r
/// @range\r
fn scale(stride: u32, index: u32) -> i32 {\r
    if stride > 1 { refuse(stride); }\r
    points[index * stride] *= setting.by;\r
    if points[index].z > 5 { far(index, points[index].z); }\r
    total(points[index].x);\r
    return setting.shift + i32(index);\r
}\r\n";
const SETTING: &str = "scale.wgsl setting=-3,2,1,0.5 --count 2";

fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let files: [(_, &[u8]); 6] = [
        ("scale.wgsl", SCALE.as_bytes()),
        ("points.csv", b"\xef\xbb\xbf1; \"2\";3\r\n\r\n4\t5 12.5\n,,"),
        ("header.csv", b"x,y,height\n1,2,3\n"),
        ("short.txt", b"1 2 3 4\n"),
        ("raw.dat", b"\xff\xfe\0\0"),
        ("wrong.wgsl", b"/// @task\nfn t() {\n  let x = nothing;\n}"),
    ];
    files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

fn within(folder: &TempDir, arguments: &str) -> Ran {
    run(taskfront(arguments).current_dir(folder))
}

#[test]
fn buffers_come_from_files_and_go_to_them() {
    let folder = folder();
    let json = within(
        &folder,
        &format!("run {SETTING} stride=1 --load points=points.csv --save points=out.bin --json"),
    )
    .json();
    assert_eq!([&json["value"], &json["results"]], [&json!([-3, -2]), &json!({ "total": 10.0 })]);
    assert_eq!(json["outputs"], json!({ "far": { "count": 1, "records": [{ "index": 1, "z": 6.25 }] } }));

    within(
        &folder,
        &format!(
            "run {SETTING} stride=1 --load points=out.bin --save points=out.txt --save far=far.csv --json"
        ),
    )
    .json();
    let saved = ["out.txt", "far.csv"].map(|name| std::fs::read_to_string(folder.path().join(name)).unwrap());
    assert_eq!(saved, ["4.0,2.0,0.75\n16.0,5.0,3.125\n", ""]);

    let failing = format!("run {SETTING} stride=9 --load points=out.txt --save points=out.txt");
    within(&folder, &failing).assert_failed(1, "failed with code 9");
    assert_eq!(std::fs::read_to_string(folder.path().join("out.txt")).unwrap(), saved[0]);

    let shader = within(&folder, "run scale.wgsl --print-shader").stdout;
    // naga does not take the standard directives for sub-groups, which come first.
    let (directives, shader) = shader.split_at(shader.find("struct Setting").unwrap());
    assert!(!directives.contains('\n') && naga::front::wgsl::parse_str(shader).is_ok());
}

#[test]
fn a_race_is_found_at_the_users_own_line() {
    let folder = folder();
    let check = |stride| {
        within(&folder, &format!("check {SETTING} stride={stride} --zero points=32B --schedules 2 --json"))
    };
    assert_eq!(check(1).json()["verdict"], "race-free");
    let racy = check(0);
    assert!(racy.code == Some(1) && racy.stdout.contains("scale.wgsl:13"), "{}{}", racy.stdout, racy.stderr);
}

#[test]
fn bad_input_is_named() {
    let folder = folder();
    for (arguments, cause) in [
        ("--zero points=32B", "`stride`: `scale` needs it, as in stride=0"),
        ("stride=1", "`points`: this buffer needs exactly one of"),
        ("stride=-1", "the u32 `-1` is negative"),
        ("stride=1 points=1,,2,3", "the f32 is missing"),
        ("stride=1,2", "its type has 1 number, not 2"),
        ("strid=1", "`strid` is neither"),
        ("stride=1 --load points=header.csv", "header.csv:1: this header does not match"),
        ("stride=1 --load points=short.txt", "elements of 3, not 4 numbers"),
        ("stride=1 --load points=raw.dat", "a name that ends in .bin"),
        ("stride=1 --load points=none.txt", "cannot read none.txt"),
        ("stride=1 --zero points=8B", "`points` has 8 bytes, but its type takes 16"),
        ("stride=1 --zero points=5TiB", "past the limit"),
        ("stride=1 --zero pints=8B", "no buffer `pints`"),
        ("stride=1 --task scal", "no task `scal`; it has `scale`"),
        ("stride=1 --override K=2", "no override `K`"),
    ] {
        for command in ["run", "check"] {
            within(&folder, &format!("{command} {SETTING} {arguments}")).assert_failed(2, cause);
        }
    }
    within(&folder, &format!("run {SETTING} stride=1 --zero points=32B --save far=no/far.txt"))
        .assert_failed(2, "no folder");
    within(&folder, "run scale.wgsl stride=1").assert_failed(2, "--count");
    within(&folder, "check --count 3 fib 5").assert_failed(2, "not both");
    let wrong = within(&folder, "run wrong.wgsl");
    assert!(wrong.code == Some(2) && wrong.stderr.contains("wrong.wgsl:3:11"), "{}", wrong.stderr);
}

#[test]
fn a_search_takes_a_seed_and_fuel_and_a_timeout_leaves_its_best_so_far() {
    let folder = tempfile::tempdir().unwrap();
    let wgsl = "/// @argmax\nfn deepest(depth: u32) {}\n/// @sum\nfn trips(n: u32) {}\n/// @task\nfn dive(depth: u32, last: u32) {
        deepest(depth);
        for (var trip = 0; trip < 3; trip++) { trips(1); }
        if depth < last { spawn_dive(depth + 1, last); }
    }";
    std::fs::write(folder.path().join("dive.wgsl"), wgsl).unwrap();
    let dive = |arguments: &str| {
        run(taskfront(&format!("run dive.wgsl depth=0 --json {arguments}")).current_dir(&folder))
    };
    assert_eq!(dive("last=9").json()["results"], json!({ "trips": 30, "deepest": 9 }));
    assert_eq!(dive("last=9 --bound deepest=9").json()["results"], json!({ "trips": 30, "deepest": null }));
    dive("last=9 --bound deep=9").assert_failed(2, "no argmin or argmax `deep`");
    dive("last=9 --fuel 2").assert_failed(1, "out of fuel");

    let late = dive("last=4000000000 --timeout 300ms");
    let json: serde_json::Value = serde_json::from_str(&late.stdout).unwrap();
    assert_eq!((late.code, &json["stopped"]), (Some(3), &json!(true)));
    assert_eq!(json["results"], json!({ "deepest": json["tasks"].as_u64().unwrap().checked_sub(1) }));
}

#[test]
fn a_gpu_is_verified_against_the_cpu_and_rounding_is_no_failure() {
    let folder = folder();
    let verified = |body: &str| {
        let wgsl = format!("/// @sum\nfn total(n: u32) {{}}\n/// @range\nfn t(i: u32) {{ {body} }}");
        std::fs::write(folder.path().join("t.wgsl"), wgsl).unwrap();
        within(&folder, "run t.wgsl --count 5000 --device gpu --verify --json")
    };
    let exact = verified("total(i * i);").json();
    assert!(exact["verified"] == true && exact["same_driver"] == false, "{exact}");
    // No GPU's sine is the CPU's to the last bit, for so many angles.
    let rounded = verified("total(bitcast<u32>(sin(f32(i))));");
    assert!(
        rounded.json()["verified"] == false && rounded.stderr.contains("rounding could cause"),
        "{}",
        rounded.stderr
    );
}

#[test]
fn a_users_program_is_shared_and_compared_with_no_twin() {
    let (folder, queens) = (folder(), "queens.wgsl row=0 columns=0 wants_all=1 --count 8 --json");
    std::fs::write(folder.path().join("queens.wgsl"), include_str!("guide/queens.wgsl")).unwrap();
    let hybrid = within(&folder, &format!("run {queens} --device hybrid")).json();
    assert!(hybrid["device"] == "hybrid" && hybrid["results"]["tried"] == 15_720, "{hybrid}");

    let names = |rows: &serde_json::Value| {
        Vec::from_iter(rows.as_array().unwrap().iter().map(|row| row["name"].clone()))
    };
    let all = within(&folder, &format!("compare run {queens} --runs 1 --svg chart.svg")).json();
    assert_eq!(names(&all["rows"]), ["serial", "cpu", "gpu-direct", "gpu-indirect", "hybrid"]);
    assert!(std::fs::read_to_string(folder.path().join("chart.svg")).unwrap().contains("gpu-direct"));
    let written =
        within(&folder, &format!("compare run {SETTING} stride=1 --load points=points.csv --runs 1 --json"))
            .json();
    assert_eq!(names(&written["rows"]), names(&all["rows"]));

    let atomic = "@group(0) @binding(0) var<storage, read_write> hits: atomic<u32>;
        /// @task
        fn hit() { atomicAdd(&hits, 1u); }";
    std::fs::write(folder.path().join("atomic.wgsl"), atomic).unwrap();
    let some = within(&folder, "compare run atomic.wgsl hits=0 --runs 1 --json").json();
    assert_eq!(names(&some["left_out"]), ["hybrid"]);
    assert!(some["left_out"][0]["reason"].as_str().unwrap().contains("`hits`"), "{some}");
}
