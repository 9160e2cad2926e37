//! Checkpoints, ranks and the governor, on the CPU. `gpu::moves` has those that need an adapter.

mod checkpoints;
mod governor;
#[cfg(feature = "mpi")]
mod mpirun;
#[cfg(feature = "mpi")]
mod mpirun_graphs;
mod ranks;

use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use taskfront::RunOptions;
use taskfront::run::Cancel;

/// `options` that also cancel a run once it has run more than this many `tasks`, counted from its roots.
fn cancelled_after(tasks: u64, options: RunOptions) -> RunOptions {
    let cancel = Cancel::default();
    options.cancel(&cancel).progress(move |run| {
        if run > tasks {
            cancel.cancel();
        }
    })
}

/// Starts `command`, and returns once it has replaced `file` with a checkpoint that has some progress in it.
pub fn start_until_checkpoint(command: &mut Command, file: &Path) -> Child {
    let (started, mut seen) = (Instant::now(), fs::read(file).ok());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    loop {
        match (fs::read(file).ok(), &seen) {
            (Some(now), Some(before)) if now != *before => return child,
            (now, _) => seen = now,
        }
        assert!(
            child.try_wait().unwrap().is_none() && started.elapsed().as_secs() < 120,
            "{:?}",
            child.wait_with_output()
        );
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Kills `command` this many `times`, each at a random moment after a checkpoint. It gets the flags for those.
pub fn kill_repeatedly(command: impl Fn() -> Command, file: &Path, times: u32) {
    let mut random = fastrand::Rng::with_seed(times.into());
    for _ in 0..times {
        let mut command = command();
        command.args(["--checkpoint-every", "2ms", "--share", "20%"]);
        command.arg(if file.exists() { "--resume" } else { "--checkpoint" }).arg(file);
        let mut child = start_until_checkpoint(&mut command, file);
        std::thread::sleep(Duration::from_micros(random.u64(..20_000)));
        child.kill().unwrap();
        assert_eq!(child.wait().unwrap().code(), None, "it ended before it was killed");
    }
}
