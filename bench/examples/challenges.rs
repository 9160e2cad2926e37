//! Times the examples `chess`, `radar` and `molecules` on two CPU threads, beside their twins in plain serial Rust.
//!
//! It is a program of its own so that the twins can be compiled for this processor:
//!
//! ```sh
//! cargo rustc --release -p taskfront-bench --example challenges -- -C target-cpu=native
//! target/release/examples/challenges
//! ```

#![allow(dead_code, reason = "it uses only a part of each example")]

#[path = "../../examples/common/mod.rs"]
mod common;

#[path = "../../examples/chess"]
mod chess {
    pub mod board;
    pub mod engine;
    pub mod serial;
}

#[path = "../../examples/molecules"]
mod molecules {
    pub mod serial;
    pub mod simulation;
    pub mod system;
}

#[path = "../../examples/radar"]
mod radar {
    pub mod processor;
    pub mod scene;
    pub mod serial;
}

use std::hint::black_box;
use std::time::Instant;

use taskfront::Runtime;
use taskfront::cpu::Executor;
use taskfront::graph::{Machine, Place};
use taskfront_measure::{Contestant, Timing, alternate};

use crate::common::{Devices, Result, check};

const TURNS: u32 = 9;

/// Prints the times of `tasks` and of `serial`, whose every answer must `agree` with the latter's first.
fn compare<T>(
    name: &str,
    tasks: impl Fn() -> Result<T>,
    serial: impl Fn() -> T,
    agree: impl Fn(&T, &T) -> bool,
) -> Result {
    let expected = serial();
    let timed = |run: &dyn Fn() -> Result<T>| {
        let (started, found) = (Instant::now(), run()?);
        let timing = Timing { work: 1, elapsed: started.elapsed(), device_time: None };
        check(agree(&found, &expected), &format!("{name} differs from its serial twin"))
            .map(|()| Some(timing))
    };
    let mut contestants: [Contestant<_>; 2] =
        [Box::new(|| timed(&tasks)), Box::new(|| timed(&|| Ok(serial())))];
    let turns = alternate(&mut contestants, TURNS)?;
    let [tasks, serial] = [0, 1].map(|place| turns[place].wall_rates());
    let ratio = tasks.over(&serial);
    let (tasks, serial) = (1e3 / tasks.median(), 1e3 / serial.median());
    println!(
        "  {name:28} {tasks:9.1} {serial:9.1} {:7.2} ({:.2} to {:.2})",
        ratio.median(),
        ratio.min(),
        ratio.max()
    );
    Ok(())
}

fn chess(devices: &Devices) -> Result {
    use chess::{board, engine::Engine, serial};
    let engine = Engine::new(&devices.runtime)?;
    for (name, fen, plies) in
        [("chess, perft(6)", board::START, 6), ("chess, Kiwipete's perft(5)", board::KIWIPETE, 5)]
    {
        let board = fen.parse()?;
        compare(
            name,
            || Ok(engine.perft(board, plies)?),
            || serial::perft(black_box(&board), plies),
            u64::eq,
        )?;
    }
    Ok(())
}

/// The echoes are simulated beforehand.
fn radar(devices: &Devices) -> Result {
    use radar::{processor::Processor, scene, serial};
    let scene = black_box(scene::Scene::FULL);
    let (processor, echoes) = (
        Processor::new(devices, scene)?,
        Vec::from_iter((0..scene.blocks).map(|block| scene.receive(block))),
    );
    let receive = |block: usize| echoes[block].clone();
    compare(
        "radar",
        || processor.stream(receive, drop),
        || serial::stream(scene, receive),
        |a, b| scene::difference(a, b) < 0.005,
    )
}

/// The droplet is melted beforehand.
fn molecules(devices: &Devices) -> Result {
    use molecules::{serial, simulation::Simulation, system::System};
    let mut start = System::droplet(16.0);
    let simulation = Simulation::new(&devices.runtime, &start)?;
    simulation.advance(&mut start, 300)?;
    let as_tasks = || {
        let mut system = start.clone();
        simulation.advance(&mut system, 100)?;
        Ok(system)
    };
    let in_serial = || {
        let mut system = start.clone();
        serial::advance(&mut system, 100);
        system
    };
    compare("molecules, 100 steps", as_tasks, in_serial, |a, b| serial::difference(a, b) < 0.01)
}

fn main() -> Result {
    if cfg!(all(target_arch = "x86_64", not(target_feature = "avx2"))) {
        return Err(
            "the serial twins were not compiled with `-C target-cpu=native`, or this processor has no AVX2"
                .into(),
        );
    }
    let executor = Executor::builder().threads(2).build()?;
    let (runtime, machine) = (Runtime::new().cpu(&executor), Machine::builder().build());
    let devices = Devices { runtime, executor, machine, place: Place::Cpu };
    println!("  {:28} {:>9} {:>9} {:>7}", "In ms", "Tasks", "Serial", "Ratio");
    [chess, radar, molecules].into_iter().try_for_each(|measure| measure(&devices))
}
