//! A square of empty codelets, each after the one above and the one to its left. Each turn is a process of its
//! own, so that every contestant pays for its memory afresh.

use std::error::Error;
use std::process::Command;
use std::time::Instant;

use taskfront::cpu::Executor;
use taskfront::graph::{Builder, Wire};
use taskfront_measure::Sample;

use crate::footprint::peak_bytes;
use crate::rivals::tbb;

const SIDE: usize = 1024;
/// Ten times the codelets.
const LARGER_SIDE: usize = 3238;
const TURNS: usize = 9;
/// What a turn prints, a line each. The oneTBB rival leaves out the last.
const MEASURES: [&str; 4] = ["building, ms", "running, ms", "running again, ms", "peak memory, MB"];

/// One turn of Taskfront's.
pub fn turn(side: usize, threads: u32) -> Result<(), Box<dyn Error>> {
    let executor = Executor::builder().threads(threads).build()?;
    let started = Instant::now();
    let (mut graph, start) = Builder::<()>::new();
    let mut row: Vec<Wire<()>> = Vec::new();
    for cell in 0..side * side {
        let column = cell % side;
        let output = match (row.get(column), column.checked_sub(1).map(|left| &row[left])) {
            (Some(above), Some(left)) => graph.codelet("cell", (above, left), |_| ()),
            (above, left) => graph.codelet("cell", above.or(left).unwrap_or(&start), |()| ()),
        };
        if cell < side { row.push(output) } else { row[column] = output }
    }
    let mut graph = graph.build(&row[side - 1])?;
    println!("{}", started.elapsed().as_secs_f64() * 1e3);

    for _ in 0..2 {
        let started = Instant::now();
        let codelets = graph.run(&executor, ()).wait()?.tasks;
        println!("{}", started.elapsed().as_secs_f64() * 1e3);
        if codelets != (side * side) as u64 {
            return Err(format!("{codelets} codelets ran, not {}", side * side).into());
        }
    }
    println!("{}", peak_bytes().map_or(f64::NAN, |bytes| bytes as f64 / 1e6));
    Ok(())
}

/// Prints a table. `own_turn(side)` is the command that calls [`turn`].
pub fn report(threads: u32, own_turn: impl Fn(usize) -> Command) -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let mut commands = [own_turn(SIDE), tbb::wavefront(folder.path(), SIDE, threads)?, own_turn(LARGER_SIDE)];
    let mut turns = [const { Vec::new() }; 3];
    for _ in 0..TURNS {
        for (command, turns) in commands.iter_mut().zip(&mut turns) {
            let output = command.output()?;
            if !output.status.success() {
                return Err(format!("{command:?} failed: {}", String::from_utf8_lossy(&output.stderr)).into());
            }
            turns.push(
                String::from_utf8(output.stdout)?.lines().map(str::parse).collect::<Result<Vec<f64>, _>>()?,
            );
        }
    }

    println!("\n{SIDE} × {SIDE} wavefront on {threads} threads: medians of {TURNS} turns");
    println!("  {:18} Taskfront    oneTBB  oneTBB/Taskfront  10 × the codelets", "");
    for (place, measure) in MEASURES.into_iter().enumerate() {
        let [ours, tbb, larger]: [Sample; 3] =
            turns.each_ref().map(|turns| turns.iter().filter_map(|turn| turn.get(place).copied()).collect());
        let cell = |sample: Sample| {
            if sample.median().is_nan() { "-".into() } else { format!("{:.2}", sample.median()) }
        };
        let [faster, growth, ours, tbb] = [tbb.over(&ours), larger.over(&ours), ours, tbb].map(cell);
        println!("  {measure:18} {ours:>9} {tbb:>9} {faster:>17} {growth:>16} ×");
    }
    let serial: Sample = (0..TURNS).map(|_| serially(SIDE)).collect();
    println!("  A plain loop that calls each cell's function in turn takes {:.1} ms", serial.median());
    Ok(())
}

/// The milliseconds that the cells take with no graph.
fn serially(side: usize) -> f64 {
    let cells: Vec<Box<dyn Fn()>> = (0..side * side).map(|_| Box::new(|| ()) as _).collect();
    let started = Instant::now();
    std::hint::black_box(&cells).iter().for_each(|cell| cell());
    started.elapsed().as_secs_f64() * 1e3
}
