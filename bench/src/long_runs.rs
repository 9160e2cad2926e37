//! What checkpoints, a governor and ranks cost.

use std::error::Error;
use std::process::Command;
use std::time::{Duration, Instant};

use taskfront::cpu::Executor;
use taskfront::gpu::Gpu;
use taskfront::run::Governor;
use taskfront::{Program, RunOptions, Runtime};
use taskfront_kernels::Problem;
use taskfront_kernels::uts::{GpuSearch, Published, Search};
use taskfront_measure::Timing;

use crate::contest;
use crate::contest::Entrant;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

fn programs(gpu: &Gpu, executor: &Executor) -> Outcome<[(&'static str, Program); 3]> {
    let (compile, on_gpu) =
        (|runtime: Runtime| runtime.compile(GpuSearch::source()), Runtime::new().gpu(gpu));
    Ok([
        ("cpu", compile(Runtime::new().cpu(executor))?),
        ("gpu", compile(on_gpu.clone())?),
        ("hybrid", compile(on_gpu.cpu(executor))?),
    ])
}

/// One search of each tree on each device, with a checkpoint five times a second.
pub fn report_pauses(gpu: &Gpu, threads: u32, trees: &[&Published]) -> Outcome {
    let (executor, folder) = (Executor::builder().threads(threads).build()?, tempfile::tempdir()?);
    println!("\nTree   device  checkpoints  longest pause  time; every answer checked");
    for (device, program) in programs(gpu, &executor)? {
        let options = RunOptions::default()
            .checkpoint(folder.path().join("run"))
            .checkpoint_every(Duration::from_millis(200));
        for Published { name, tree, .. } in trees {
            let report = Search::from(*tree).run(&program, &options)?;
            let (count, pause, time) = (report.checkpoints, report.longest_pause, report.elapsed);
            println!("{name:6} {device:7} {count:11} {pause:14.1?} {time:6.1?}");
        }
    }
    Ok(())
}

/// Of all the threads that the process has had. Linux counts it in hundredths of a second.
fn processor_seconds() -> Outcome<f64> {
    let statistics = std::fs::read_to_string("/proc/self/stat")?;
    let fields = statistics.rsplit(") ").next().unwrap_or_default().split(' ');
    Ok(fields.skip(11).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()? / 100.0)
}

/// How much of the machine a search takes under each goal.
pub fn report_governor(gpu: &Gpu, trees: &[&Published]) -> Outcome {
    let executor = Executor::new()?;
    println!("\nTree   device  goal  share of the cores' time  share of the GPU's  M nodes/s");
    for (device, program) in programs(gpu, &executor)? {
        for (Published { name, tree, .. }, goal) in
            trees.iter().flat_map(|tree| [1.0, 0.5, 0.25].map(|goal| (tree, goal)))
        {
            let options = RunOptions::default().governor(Governor::default().share(goal));
            let (started, before) = (Instant::now(), processor_seconds()?);
            let report = Search::from(*tree).run(&program, &options)?;
            let (used, seconds) = (processor_seconds()? - before, started.elapsed().as_secs_f64());
            let on_gpu = report.device_time.unwrap_or_default().as_secs_f64() / seconds;
            let (cores, rate) =
                (used / seconds / f64::from(executor.threads()), report.tasks as f64 / seconds / 1e6);
            println!("{name:6} {device:7} {goal:4.2} {cores:25.2} {on_gpu:19.2} {rate:10.1}");
        }
    }
    Ok(())
}

/// `mpirun` with this many ranks of one thread, beside one process with as many threads, and the plain serial code. `taskfront` is on the
/// path, and each of the `workloads` is one of its commands.
pub fn report_ranks(ranks: u32, workloads: &[String], allowed: Duration) -> Outcome {
    for name in workloads {
        // The command checks its own answer, and times only the search.
        let time = |command: String, device: &str| {
            let failure = |problem| taskfront_kernels::Error::WrongAnswer(format!("`{command}`: {problem}"));
            let words: Vec<_> =
                command.split(' ').chain(name.split(' ')).chain(["--device", device, "--json"]).collect();
            let threads = (device == "cpu")
                .then(|| format!("--threads={}", if words[0] == "mpirun" { 1 } else { ranks }));
            let output = Command::new(words[0]).args(&words[1..]).args(threads).output();
            let output = output.map_err(|error| failure(error.to_string()))?;
            let json = serde_json::from_slice(&output.stdout).unwrap_or(serde_json::Value::Null);
            let seconds = json["seconds"]
                .as_f64()
                .ok_or_else(|| failure(String::from_utf8_lossy(&output.stderr).into()))?;
            Ok(Timing { work: 1, elapsed: Duration::from_secs_f64(seconds), device_time: None })
        };
        let mut entrants = [
            Entrant::new("threads", || time("taskfront".into(), "cpu")),
            Entrant::new("ranks", || {
                time(format!("mpirun --oversubscribe --bind-to none -n {ranks} taskfront"), "cpu")
            }),
            Entrant::new("serial", || time("taskfront".into(), "serial")),
        ];
        let turns = contest::hold(&mut entrants, allowed)?;
        contest::report_failures(&entrants)?;
        let ratio = entrants[1].rates().over(&entrants[0].rates());
        let (median, least, most) = (ratio.median(), ratio.min(), ratio.max());
        let over_serial = entrants[1].rates().over(&entrants[2].rates()).median();
        println!(
            "{name}: {ranks} ranks over {ranks} threads, in {turns} turns: {median:.3} ({least:.2} to {most:.2}); over serial code: {over_serial:.2}"
        );
    }
    Ok(())
}
