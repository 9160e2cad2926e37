//! The graph commands under `mpirun`, beside one process: each rank's peak memory, and the speed of `bfs`.

use std::cell::RefCell;
use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use taskfront::RunOptions;
use taskfront_kernels::Problem;
use taskfront_measure::Sample;

use super::{Edges, Search, reading};
use crate::contest;
use crate::contest::Entrant;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// The ranks talk through shared memory.
const MPIRUN: &str =
    "mpirun --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo";
/// GNU `time` adds each process's peak resident memory to the file `peaks`, in KiB.
const PEAK: &str = "time --append --output peaks --format %M";

/// Prints both tables for `edges`, spending about `allowed` on that of speed.
pub fn report(edges: &Edges, allowed: Duration) -> Outcome {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("graph.mtx"), reading::matrix_market(edges))?;
    let source = format!("--source {}", edges.source + 1);
    println!("\nPeak resident memory on the {}, in MiB; the ranks' results are one process's", edges.name);
    println!("  {:12} {:>12} {:>22} {:>8}", "", "one process", "the most of four ranks", "ratio");
    for (name, flags) in [("bfs", &*source), ("sssp", &source), ("components", "")] {
        let [alone, ranked] =
            [None, Some(4)].map(|ranks| peak(folder.path(), ranks, &format!("{name} {flags}")));
        let ((alone, expected), (ranked, found)) = (alone?, ranked?);
        if found != expected {
            return Err(format!("`{name}` has written another result with four ranks").into());
        }
        println!("  {name:12} {alone:12.1} {ranked:22.1} {:8.2}", ranked / alone);
    }
    report_speed(folder.path(), &Search::new(edges, false)?, &format!("bfs {source}"), allowed)
}

/// What a `workload` prints, with one thread on each of this many `ranks`, or with no `mpirun`. Each process is started by `wrapper`.
fn run(folder: &Path, ranks: Option<u32>, wrapper: &str, workload: &str) -> Outcome<Value> {
    let launcher = ranks.map(|ranks| format!("{MPIRUN} -n {ranks}")).unwrap_or_default();
    let line = format!("{launcher} {wrapper} taskfront {workload} graph.mtx --device cpu --threads 1 --json");
    let words = Vec::from_iter(line.split_whitespace());
    let output = Command::new(words[0]).args(&words[1..]).current_dir(folder).output();
    let output = output.map_err(|error| format!("`{}`: {error}", words[0]))?;
    match output.status.success() {
        true => Ok(serde_json::from_slice(&output.stdout)?),
        false => Err(format!("`{}`: {}", words.join(" "), String::from_utf8_lossy(&output.stderr)).into()),
    }
}

/// The most memory of any of the processes, in MiB, and the result for each vertex.
fn peak(folder: &Path, ranks: Option<u32>, workload: &str) -> Outcome<(f64, Vec<u8>)> {
    ["peaks", "result.npy"].into_iter().try_for_each(|name| fs::write(folder.join(name), ""))?;
    run(folder, ranks, PEAK, &format!("{workload} --output result.npy"))?;
    let peaks: Sample =
        fs::read_to_string(folder.join("peaks"))?.lines().map(str::parse::<f64>).collect::<Result<_, _>>()?;
    Ok((peaks.max() / 1024.0, fs::read(folder.join("result.npy"))?))
}

fn report_speed(folder: &Path, search: &Search, workload: &str, allowed: Duration) -> Outcome {
    let reached = || search.expected.reached().map(u64::from);
    let expected = json!([reached().count(), reached().max(), reached().sum::<u64>()]);
    let time = |ranks, whole_times: &RefCell<Vec<f64>>| {
        let (started, wrong) = (Instant::now(), taskfront_kernels::Error::WrongAnswer);
        let json = run(folder, ranks, "", workload).map_err(|error| wrong(error.to_string()))?;
        whole_times.borrow_mut().push(started.elapsed().as_secs_f64());
        let is_right = json!([json["reached"], json["max"], json["sum"]]) == expected;
        let seconds = json["seconds"].as_f64().filter(|_| is_right).ok_or_else(|| wrong(json.to_string()))?;
        Ok(search.timing_of(Duration::from_secs_f64(seconds)))
    };
    let commands = [("two ranks", Some(2)), ("one rank", Some(1)), ("one process, with no MPI", None)]
        .map(|(name, ranks)| (name, ranks, RefCell::default()));
    let mut entrants = Vec::from_iter(
        commands.iter().map(|(name, ranks, whole_times)| Entrant::new(*name, || time(*ranks, whole_times))),
    );
    entrants.push(Entrant::new("serial, on plain arrays", || {
        let (started, (found, _)) = (Instant::now(), search.paths.serially(&RunOptions::default())?);
        search.timing(&found.of, started.elapsed())
    }));
    let turns = contest::hold(&mut entrants, allowed)?;
    contest::report_failures(&entrants)?;

    println!(
        "\n{}: medians of {turns} turns, with one thread in each process; every answer checked",
        search.title
    );
    println!(
        "  {:26} {:>10} {:>26} {:>17}",
        "", "search, ms", "two ranks' speed over it", "whole command, s"
    );
    for (number, entrant) in entrants.iter().enumerate() {
        let ratio = entrants[0].rates().over(&entrant.rates());
        let ratio = format!("{:.2} ({:.2} to {:.2})", ratio.median(), ratio.min(), ratio.max());
        let whole = commands
            .get(number)
            .map(|(.., times)| format!("{:.2}", Sample::from_iter(times.take()).median()));
        let milliseconds = 1e3 * search.expected.relaxed as f64 / entrant.rates().median();
        println!("  {:26} {milliseconds:10.1} {ratio:>26} {:>17}", entrant.name, whole.unwrap_or_default());
    }
    Ok(())
}
