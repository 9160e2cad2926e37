//! Checkpoint files, as the command line writes and reads them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use taskfront::RunOptions;
use taskfront_kernels::Problem;
use taskfront_kernels::uts::{Published, Search};

use super::kill_repeatedly;
use crate::support::{executor, on_devices, run, taskfront};

/// The magic line, the version, the length and the checksum.
const HEADER: usize = 21 + 4 + 8 + 16;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/checkpoints").join(name)
}

fn on_cpu(arguments: &str, file: &Path) -> Command {
    let mut command = taskfront(arguments);
    command.arg(file).args(["--device", "cpu", "--json"]);
    command
}

#[test]
fn a_run_that_is_killed_twenty_times_ends_exact() {
    for (workload, field, answer) in [("uts T1L", "nodes", 102_181_082), ("fib 36", "result", 14_930_352)] {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("run");
        kill_repeatedly(|| taskfront(&format!("{workload} --device cpu")), &file, 20);
        let json = run(&mut on_cpu(&format!("{workload} --resume"), &file)).json();
        assert!(json[field] == answer && json["resumed_tasks"] != 0, "{json}");
        assert!(fs::read_dir(folder.path()).unwrap().count() <= 2, "drafts pile up");
    }
}

#[cfg(unix)]
#[test]
fn a_timeout_or_a_signal_leaves_a_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let file = &folder.path().join("run");
    run(&mut on_cpu("uts T1L --share 1% --timeout 50ms --checkpoint", file))
        .assert_failed(3, "goes on from here");
    for signal in [libc::SIGINT, libc::SIGTERM] {
        let mut command = on_cpu("uts T1L --share 10% --checkpoint-every 100ms --resume", file);
        let child = super::start_until_checkpoint(&mut command, file);
        let periodic = fs::metadata(file).unwrap().modified().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(20));
        // SAFETY: the child has not been waited for, so the number is still its own.
        unsafe { libc::kill(child.id() as i32, signal) };
        crate::support::Ran::from(child.wait_with_output().unwrap()).assert_failed(3, "stopped by a signal");
        assert!(fs::metadata(file).unwrap().modified().unwrap() > periodic);
    }
    let json = run(&mut on_cpu("uts T1L --checkpoint-every 1h --resume", file)).json();
    assert!(json["nodes"] == 102_181_082 && json["resumed_tasks"] != 0, "{json}");
    let again = run(&mut on_cpu("uts T1L --resume", file)).json();
    assert!(again["resumed_tasks"] == json["nodes"] && again["leaves"] == json["leaves"], "{again}");
}

#[test]
fn version_1_files_resume() {
    for (workload, file, field, answer) in [
        ("uts T1", "uts.v1", "leaves", 3_305_118),
        ("fib 30", "fib.v1", "result", 832_040),
        ("sort 3000", "sort.v1", "keys", 3000),
    ] {
        let json = run(&mut on_cpu(&format!("{workload} --resume"), &fixture(file))).json();
        assert!(
            json[field] == answer && json["resumed_tasks"] != 0 && json["resumed_tasks"] != json["tasks"],
            "{json}"
        );
    }
}

/// If this fails after a change to the split, the split needs a new version, and this file a successor.
#[test]
fn a_version_2_file_resumes_unless_its_split_is_another() {
    let (folder, tests) = (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests"));
    let (file, stored) = (folder.path().join("run"), fs::read(tests.join("data/walk.v2")).unwrap());
    let walk = |flag| {
        let arguments = format!("run suite/recursion/walk.wgsl --task walk depth=11 seed=1 {flag}");
        run(on_cpu(&arguments, &file).current_dir(&tests))
    };
    let straight = walk("--checkpoint").json();
    fs::write(&file, &stored).unwrap();
    let resumed = walk("--resume").json();
    assert!(resumed["resumed_tasks"] != 0 && resumed["resumed_tasks"] != resumed["tasks"], "{resumed}");
    assert!(
        ["value", "tasks", "reductions"].iter().all(|field| resumed[field] == straight[field]),
        "{resumed}"
    );

    let mut other = stored;
    // The first byte says that there is a version.
    other[HEADER + 1] += 1;
    let checksum = xxhash_rust::xxh3::xxh3_128(&other[HEADER..]).to_le_bytes();
    other[HEADER - 16..HEADER].copy_from_slice(&checksum);
    fs::write(&file, other).unwrap();
    walk("--resume").assert_failed(2, "with its calls split in another way");
}

#[test]
fn a_damaged_or_foreign_file_is_refused_by_name_and_left_untouched() {
    let (folder, good) = (tempfile::tempdir().unwrap(), fs::read(fixture("uts.v1")).unwrap());
    let file = &folder.path().join("kept");
    let flipped =
        |at: usize| Vec::from_iter(good.iter().enumerate().map(|(place, byte)| byte ^ u8::from(place == at)));
    for (bytes, problem) in [
        (good[..good.len() - 1].to_vec(), "is truncated"),
        (good[..10].to_vec(), "is truncated"),
        (flipped(good.len() / 2), "has been altered"),
        ([&good[..], b"\n"].concat(), "has been altered"),
        (flipped(22), "has format version 257"),
        (b"my thesis".to_vec(), "is some other kind of file"),
        (fs::read(fixture("fib.v1")).unwrap(), "of fib(30), not of uts T1"),
    ] {
        fs::write(file, &bytes).unwrap();
        for flags in ["--resume", "--checkpoint", "--checkpoint-every 1s --resume"] {
            let ran = run(&mut on_cpu(&format!("uts T1 {flags}"), file));
            ran.assert_failed(2, problem);
            assert!(ran.stderr.contains("kept") && fs::read(file).unwrap() == bytes, "{}", ran.stderr);
        }
    }
    fs::write(file, &good).unwrap();
    run(&mut on_cpu("uts T1 -r 20 --resume", file)).assert_failed(2, "is of uts T1, not of uts -t 1");
    run(&mut on_cpu("uts T1 --checkpoint", file)).assert_failed(2, "further on in this run");
    run(&mut on_cpu("uts T1 --checkpoint", Path::new("/dev/null"))).assert_failed(2, "not a regular file");
    run(&mut on_cpu("uts T1 --resume", &folder.path().join("none"))).assert_failed(2, "cannot be read");
    run(&mut taskfront("uts T1 --checkpoint-every 1s")).assert_failed(2, "needs --checkpoint");
    run(&mut taskfront("uts T1 --device serial --share 50%")).assert_failed(2, "--share needs");
    run(&mut on_cpu("gemm 8 --resume", file)).assert_failed(2, "--resume is for task trees");
}

/// A limit on the size of files fails a write part of the way through, as a full disk does.
#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_keeps_the_last_checkpoint_and_is_reported() {
    let folder = tempfile::tempdir().unwrap();
    let file = &folder.path().join("run");
    let limited = |arguments: &str, bytes: u64| {
        run(crate::support::with_limit(&mut on_cpu(arguments, file), libc::RLIMIT_FSIZE, bytes))
    };
    // There is room for the root, and for the answer, but not for the tasks in between.
    limited("uts T1L --share 5% --timeout 100ms --checkpoint", 200)
        .assert_failed(1, "cannot write the checkpoint");
    let finished = limited("uts T1 --share 20% --checkpoint-every 5ms --resume", 200);
    finished.assert_failed(2, "is of uts T1L");
    fs::remove_file(file).unwrap();
    let finished = limited("uts T1 --share 20% --checkpoint-every 5ms --checkpoint", 200);
    assert!(
        finished.json()["nodes"] == 4_130_071
            && finished.stderr.contains("warning: cannot write the checkpoint")
    );

    fs::copy(fixture("uts.v1"), file).unwrap();
    limited("uts T1 --checkpoint-every 1s --resume", 200).assert_failed(1, "File too large");
    assert_eq!(fs::read(file).unwrap(), fs::read(fixture("uts.v1")).unwrap());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

/// Changes the body of the checkpoint in `file`, and mends its checksum.
fn forge(file: &Path, change: impl FnOnce(&mut [u8])) {
    let mut bytes = fs::read(file).unwrap();
    let (header, body) = bytes.split_at_mut(HEADER);
    change(body);
    header[HEADER - 16..].copy_from_slice(&xxhash_rust::xxh3::xxh3_128(body).to_le_bytes());
    fs::write(file, bytes).unwrap();
}

#[test]
fn verify_catches_a_wrong_result() {
    let folder = tempfile::tempdir().unwrap();
    let file = &folder.path().join("run");
    assert_eq!(run(&mut on_cpu("uts --verify --checkpoint", file)).json()["verified"], true);
    // The tree's 1,050 leaves, as a varint.
    forge(file, |body| body[body.windows(2).rposition(|bytes| bytes == [0x9a, 0x08]).unwrap()] += 1);
    assert_eq!(run(&mut on_cpu("uts --resume", file)).json()["leaves"], 1051);
    run(&mut on_cpu("uts --verify --resume", file)).assert_failed(1, "1051 leaves");

    // Another command's second run has left its file.
    run(&mut on_cpu("nqueens 6 --checkpoint", file)).json();
    assert_eq!(run(&mut on_cpu("nqueens 6 --verify --resume", file)).json()["verified"], true);
}

#[test]
fn a_forged_file_is_refused_or_runs_but_never_panics() {
    let (folder, executor, mut random) =
        (tempfile::tempdir().unwrap(), executor(1), fastrand::Rng::with_seed(1));
    let file = &folder.path().join("run");
    let (search, fib) =
        (Search::from(Published::named("T1").unwrap().tree), taskfront_kernels::fib::Fib::new(30).unwrap());
    let programs = [search.source(), fib.source()].map(|source| on_devices(source, &[], Some(&executor)));
    let (options, mut refused) = (RunOptions::default().resume(file).timeout(std::time::Duration::ZERO), 0);
    for round in 0..400 {
        fs::copy(fixture(["uts.v1", "fib.v1"][round % 2]), file).unwrap();
        forge(file, |body| body[random.usize(..body.len().min(200))] = random.u8(..));
        let error = match round % 2 {
            0 => search.run(&programs[0], &options).err(),
            _ => fib.run(&programs[1], &options).err(),
        };
        let error = error.map(|error| error.to_string()).unwrap_or_default();
        assert!(!error.contains("panicked"), "{error}");
        refused += u32::from(error.contains("the checkpoint"));
    }
    assert!(refused > 100, "{refused}");
}

#[test]
fn a_name_stands_for_the_text_but_not_for_the_overrides() {
    let (folder, executor) = (tempfile::tempdir().unwrap(), executor(1));
    let (file, queens) = (folder.path().join("run"), taskfront_kernels::nqueens::Queens::new(5).unwrap());
    let program = |comment: &str, limit: f64| {
        let text = format!(
            "override LIMIT = 0u; // {comment}\n{}",
            include_str!("../../../kernels/src/nqueens/nqueens.wgsl")
        );
        on_devices(taskfront::Source::new("t", text).with_override("LIMIT", limit), &[], Some(&executor))
    };
    let resumed = RunOptions::default().resume(&file);
    queens.run(&program("first", 1.0), &RunOptions::default().checkpoint(&file)).unwrap();
    assert!(queens.run(&program("edited", 1.0), &resumed).unwrap().resumed_tasks > 0);
    assert!(
        queens.run(&program("first", 2.0), &resumed).unwrap_err().to_string().contains("other overrides")
    );
}
