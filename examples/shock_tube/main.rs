//! Sod's shock tube, by Lagrangian hydrodynamics. A graph of three codelets goes round once for each time step, whose length
//! is a reduction over the zones. The result is checked against the exact solution.

mod chart;
#[path = "../common/mod.rs"]
mod common;
mod exact;

use std::path::PathBuf;

use bytemuck::{Pod, Zeroable};
use clap::Parser;
use taskfront::graph::{Builder, Wire};
use taskfront::include_wgsl;

use crate::common::{Device, Devices, Result, check};
use crate::exact::{GAMMA, Gas, LEFT, MEMBRANE, RIGHT};

const END: f64 = 0.2;

#[derive(Parser)]
struct Arguments {
    /// Where to save a chart of the gas
    #[arg(default_value = "shock_tube.svg")]
    picture: PathBuf,

    /// [default: a hardware GPU, or else the CPU]
    #[arg(long)]
    device: Option<Device>,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Node {
    place: f32,
    velocity: f32,
    mean_velocity: f32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Zone {
    mass: f32,
    width: f32,
    energy: f32,
    stress: f32,
}

struct Mesh {
    nodes: Vec<Node>,
    zones: Vec<Zone>,
}

/// The token that goes round the loop.
#[derive(Clone, Copy, Default)]
struct Clock {
    time: f64,
    /// The length of the next step. The first is 0, and only finds a stable one.
    step: f64,
    steps: u32,
}

impl Clock {
    fn tick(self, stable_step: f64) -> Self {
        let time = self.time + self.step;
        Self { time, step: stable_step.min(END - time), steps: self.steps + 1 }
    }
}

impl Mesh {
    /// Sod's problem, on an even number of zones.
    fn sod(count: u32) -> Self {
        let (width, place) = (1.0 / f64::from(count), |node: u32| f64::from(node) / f64::from(count));
        let zones =
            (0..count).map(|zone| if place(zone) < MEMBRANE { LEFT } else { RIGHT }).map(|gas| Zone {
                mass: (gas.density * width) as f32,
                width: width as f32,
                energy: gas.energy() as f32,
                stress: 0.0,
            });
        Self {
            nodes: (0..=count).map(|node| Node { place: place(node) as f32, ..Node::zeroed() }).collect(),
            zones: zones.collect(),
        }
    }

    /// The middle of each zone, and its gas.
    fn profile(&self) -> Vec<(f64, Gas)> {
        Vec::from_iter(self.zones.iter().zip(self.nodes.array_windows()).map(|(zone, [left, right])| {
            let (density, velocity) =
                (f64::from(zone.mass / zone.width), left.velocity.midpoint(right.velocity).into());
            (
                left.place.midpoint(right.place).into(),
                Gas { density, velocity, pressure: (GAMMA - 1.0) * density * f64::from(zone.energy) },
            )
        }))
    }

    fn total_energy(&self) -> f64 {
        let kinetic = |[left, right]: &[Node; 2]| (left.velocity.powi(2) + right.velocity.powi(2)) / 4.0;
        self.zones
            .iter()
            .zip(self.nodes.array_windows())
            .map(|(zone, ends)| f64::from(zone.mass * (zone.energy + kinetic(ends))))
            .sum()
    }

    /// The L1 norms of the errors in density, velocity and pressure.
    fn errors(&self) -> [f64; 3] {
        let values = |gas: Gas| [gas.density, gas.velocity, gas.pressure];
        self.profile().into_iter().zip(&self.zones).fold([0.0; 3], |sums, ((place, gas), zone)| {
            let (found, expected) = (values(gas), values(exact::solution(place, END)));
            [0, 1, 2].map(|i| sums[i] + f64::from(zone.width) * (found[i] - expected[i]).abs())
        })
    }
}

/// Takes a `mesh` to the time `END`, and gives the steps that it took too.
fn advance(devices: &Devices, mesh: &Mesh) -> Result<(Mesh, u32)> {
    let program = devices.runtime.compile(include_wgsl!("shock_tube.wgsl").with_override("GAMMA", GAMMA))?;
    let [predict, accelerate, correct] =
        ["predict", "accelerate", "correct"].map(|name| program.task::<f32, ()>(name));
    let (predict, accelerate, correct, count) = (predict?, accelerate?, correct?, mesh.zones.len() as u32);
    let (nodes, zones) =
        (devices.machine.buffer("nodes", &mesh.nodes)?, devices.machine.buffer("zones", &mesh.zones)?);

    let (mut graph, start) = Builder::<Clock>::on(&devices.machine);
    let is_early = |clock: &Clock| clock.time < END;
    let end = graph.repeat_while("time steps", start, is_early, |graph, clock| {
        // Tile codelets take effect in the order in which they are added.
        let mut phase = |name, task: taskfront::Task<f32>, count| -> Wire<Option<f64>> {
            let codelet = graph.on_tiles(name, &clock, (nodes.update(), zones.update()));
            let start = move |clock: Clock| task.run_range(clock.step as f32, count);
            codelet
                .program(&["nodes", "zones"], start, |report| report.float_reduction("stable_step"))
                .pin(devices.place)
                .add()
        };
        let earlier = (phase("predict", predict, count), phase("accelerate", accelerate, count - 1));
        let stable_step = phase("correct", correct, count);
        graph.codelet("tick", (clock, earlier, stable_step), |(clock, _, step)| {
            clock.tick(step.expect("the program has it"))
        })
    });
    let clock = graph.build(end)?.run(&devices.executor, Clock::default()).wait()?.value;
    Ok((Mesh { nodes: nodes.to_vec()?, zones: zones.to_vec()? }, clock.steps))
}

fn solve(devices: &Devices, zones: u32) -> Result<Mesh> {
    let start = Mesh::sod(zones);
    let (mesh, steps) = advance(devices, &start)?;
    let (errors @ [density, velocity, pressure], change) =
        (mesh.errors(), mesh.total_energy() / start.total_energy() - 1.0);
    println!(
        "{zones} zones, {steps} steps: L1 errors of {density:.1e} in density, {velocity:.1e} in velocity and {pressure:.1e} in pressure"
    );
    check(change.abs() < 1e-5, &format!("total energy has changed by {change:e}"))?;
    // Past a shock, no scheme converges faster than to first order.
    check(
        errors.iter().all(|error| error * f64::from(zones) < 2.0),
        "the errors are too large for so many zones",
    )?;
    Ok(mesh)
}

fn main() -> Result {
    let Arguments { picture, device } = Arguments::parse();
    let devices = Devices::open(device)?;
    let coarse = solve(&devices, 250)?;
    solve(&devices, 1000)?;
    solve(&devices, 4000)?;
    chart::save(&picture, &coarse.profile(), END)
}

#[test]
fn on_the_cpu() -> Result {
    let (mesh, folder) = (solve(&Devices::open(Some(Device::Cpu))?, 400)?, tempfile::tempdir()?);
    chart::save(&folder.path().join("tube.svg"), &mesh.profile(), END)?;
    assert_eq!(std::fs::read_to_string(folder.path().join("tube.svg"))?.matches("<circle").count(), 4 * 400);
    Ok(())
}

#[test]
fn on_a_gpu() -> Result {
    solve(&Devices::open(Some(Device::Gpu))?, 100).map(drop)
}
