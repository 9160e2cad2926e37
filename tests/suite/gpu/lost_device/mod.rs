//! A device that is lost as a real one is: the driver answers a wait with `VK_ERROR_DEVICE_LOST`.

// It is compiled here only to be linted.
#[allow(dead_code)]
mod loader;

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::json;
use taskfront::gpu::Gpu;
use taskfront::{Error, Source};

use crate::support::{GPU, run, taskfront};

/// The folder of the stand-in, and the path of the real loader.
static LOADERS: LazyLock<(PathBuf, String)> = LazyLock::new(|| {
    LazyLock::force(&GPU);
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let real = maps.split_whitespace().find(|word| word.contains("/libvulkan.so")).unwrap();
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("losing-loader");
    fs::create_dir_all(&folder).unwrap();
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--crate-type=cdylib", "tests/suite/gpu/lost_device/loader.rs", "-o"]);
    assert!(rustc.arg(folder.join("libvulkan.so.1")).status().unwrap().success());
    (folder, real.into())
});

/// Makes the first so many devices that `command` opens fail at their wait of the number `at`.
fn losing(command: &mut Command, devices: u32, at: u32) -> &mut Command {
    command.env("LD_LIBRARY_PATH", &LOADERS.0).env("REAL_LOADER", &LOADERS.1);
    command.env("LOSSES", devices.to_string()).env("LOST_AT", at.to_string())
}

#[test]
fn a_run_rolls_back_and_goes_on_with_a_new_device_or_the_cpu() {
    for (devices, rollbacks, remedy) in [(1, 1, "on a new device"), (9, 3, "on the CPU")] {
        let ran = run(losing(&mut taskfront("uts T3 --device gpu --json"), devices, 4));
        let json = ran.json();
        assert!(json["nodes"] == 4_112_897 && json["rollbacks"] == rollbacks, "{json}");
        assert!(ran.stderr.contains(remedy) && ran.stderr.contains("lost"), "{}", ran.stderr);
        assert!(!ran.stderr.contains("panicked"), "{}", ran.stderr);
    }
}

#[test]
fn joins_and_buffers_that_the_cpu_shares_with_a_lost_gpu_stay_exact() {
    for (workload, (field, answer), devices, rollbacks) in [
        ("fib 39", ("result", json!(63_245_986)), 1, 1),
        ("fib 39", ("result", json!(63_245_986)), 9, 3),
        ("sort 500000", ("sorted", json!(true)), 1, 1),
    ] {
        // The CPU may leave a GPU so little that it never comes to the wait that fails.
        let has_been_lost = |_| {
            let ended =
                run(losing(&mut taskfront(&format!("{workload} --device hybrid --json")), devices, 12))
                    .json();
            assert_eq!(ended[field], answer, "{ended}");
            ended["rollbacks"] == rollbacks
        };
        assert!((0..20).any(has_been_lost), "{workload}");
    }
}

#[test]
fn a_graph_and_a_compile_fail_with_the_cause() {
    run(losing(&mut taskfront("gemm 256 --device gpu --precision f32"), 1, 1)).assert_failed(1, "lost");
    run(losing(&mut taskfront("uts --device gpu"), 1, 1)).assert_failed(1, "lost");
}

/// The test runs itself again, in a process that has the stand-in.
#[test]
fn the_library_gives_an_error_for_a_run_and_for_a_receipt() {
    if std::env::var_os("LOSSES").is_none() {
        let mut again = Command::new(std::env::current_exe().unwrap());
        let ran = run(losing(again.arg("for_a_run_and_for_a_receipt"), 2, 20));
        return assert!(
            ran.code == Some(0) && ran.stdout.contains("1 passed"),
            "{}{}",
            ran.stdout,
            ran.stderr
        );
    }
    // Both are opened first: once the stand-in has been unloaded, its name finds the real loader.
    for (is_recorded, gpu) in [false, true].map(|is_recorded| (is_recorded, Gpu::new().unwrap())) {
        let program = gpu.compile(Source::new("t", "/// @task\nfn t() {}")).unwrap();
        let (task, mut recorder) = (program.task::<(), ()>("t").unwrap(), program.recorder().unwrap());
        let mut once = || {
            if !is_recorded {
                return task.run(()).wait();
            }
            let mut encoder = gpu.device().create_command_encoder(&Default::default());
            let receipt = recorder.record(&mut encoder, task.run(()), 1)?;
            gpu.queue().submit([encoder.finish()]);
            receipt.wait()
        };
        let error = (0..1000).find_map(|_| once().err()).unwrap();
        assert!(matches!(&error, Error::Device(cause) if cause.contains("lost")), "{error}");
    }
}
