//! Runs that do not finish.

use std::time::Duration;

use taskfront::run::Cancel;
use taskfront::{Error, RunOptions};

use crate::support::{compile, run, taskfront};

const ENDLESS: &str = "uts -t 0 -b 100 -q 0.9 -m 8 --device gpu";

#[test]
fn an_endless_tree_ends_at_the_memory_limit_or_the_timeout() {
    for layer in ["scoped", "portable --policy direct"] {
        run(&mut taskfront(&format!("{ENDLESS} --sync {layer} --memory-limit 16MiB")))
            .assert_failed(1, "memory limit of 16.0 MiB");
        run(&mut taskfront(&format!("{ENDLESS} --sync {layer} --timeout 50ms --json")))
            .assert_failed(3, "--timeout of 50ms");
    }
}

#[test]
fn a_launch_that_cannot_fit_is_refused() {
    run(&mut taskfront("uts --workgroups 1000 --queue-memory 64KiB"))
        .assert_failed(2, "the queue memory is 64.0 KiB");
    run(&mut taskfront("uts --device gpu --memory-limit 100")).assert_failed(2, "half of the memory limit");
}

#[test]
#[cfg(unix)]
fn a_signal_stops_a_run_with_no_answer() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    use crate::support::Ran;

    for signal in ["-INT", "-TERM"] {
        let mut command = taskfront("uts T1WL --device gpu");
        let mut child = command
            .env("RUST_LOG", "taskfront=debug")
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        lines.find(|line| line.contains("epochs worked")).expect("the run starts");
        assert!(
            Command::new("sh")
                .arg("-c")
                .arg(format!("kill {signal} {}", child.id()))
                .status()
                .unwrap()
                .success()
        );
        let stderr = lines.filter(|line| !line.contains("DEBUG")).collect::<Vec<_>>().join("\n");
        Ran { stderr, ..child.wait_with_output().unwrap().into() }.assert_failed(3, "stopped by a signal");
    }
}

#[test]
fn a_program_runs_exactly_after_a_run_that_was_stopped() {
    let program = compile("/// @range\nfn t(depth: u32, i: u32) { if depth > 0 { spawn_t(depth - 1, 2); } }");
    let task = program.task::<u32, ()>("t").unwrap();
    let cancel = Cancel::default();
    let handle = cancel.clone();
    let cancelling = RunOptions::default().cancel(&cancel).progress(move |tasks| {
        if tasks > 100_000 {
            handle.cancel();
        }
    });
    assert!(matches!(task.run(60).options(&cancelling).wait(), Err(Error::Cancelled)));
    assert_eq!(task.run(12).wait().unwrap().tasks, (1 << 13) - 1);

    let brief = RunOptions::default().timeout(Duration::from_millis(30));
    assert!(matches!(task.run(60).options(&brief).wait(), Err(Error::TimedOut(_))));
    assert_eq!(task.run(13).wait().unwrap().tasks, (1 << 14) - 1);

    // A run's options, and so this sender, are dropped when its thread ends.
    let (sender, receiver) = std::sync::mpsc::channel();
    let future = task
        .run(60)
        .options(&RunOptions::default().progress(move |tasks| _ = sender.send(tasks)))
        .into_future();
    assert!(receiver.iter().any(|tasks| tasks > 0));
    drop(future);
    assert!(receiver.iter().count() < 1000);
}

#[test]
fn a_timeout_reaches_a_gpu_run_inside_a_codelet() {
    let endless = compile("/// @task\nfn t() { spawn_t(); }").task::<(), ()>("t").unwrap();
    let (executor, options) =
        (crate::support::executor(1), RunOptions::default().timeout(Duration::from_millis(50)));
    for is_awaited in [false, true] {
        let inner = || {
            if is_awaited {
                pollster::block_on(endless.run(()).into_future())
            } else {
                endless.run(()).wait()
            }
        };
        let error = executor.invoke(|frame| frame.finish(inner())).options(&options).wait().unwrap_err();
        assert!(matches!(error, Error::TimedOut(_)), "{error}");
    }
}
