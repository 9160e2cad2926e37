//! Molecular dynamics of a Lennard-Jones droplet in its vapour. The forces are checked against those from all pairs of atoms,
//! and the total energy must not drift.

#[path = "../common/mod.rs"]
mod common;
#[cfg(test)]
mod serial;
mod simulation;
mod system;

use std::path::PathBuf;

use clap::Parser;

use crate::common::{Device, Devices, Result, check, save_picture};
use crate::simulation::{Simulation, Summary};
use crate::system::System;

const PIXELS: usize = 768;
/// The picture has the atoms that are within this distance of the plane z = 0.
const SLICE: f32 = 4.0;

#[derive(Parser)]
struct Arguments {
    /// Where to save a picture of a slice through the droplet
    #[arg(default_value = "molecules.png")]
    picture: PathBuf,

    /// [default: a hardware GPU, or else the CPU]
    #[arg(long)]
    device: Option<Device>,
}

/// Advances the `system` by five stages of so many `steps`.
fn simulate(device: Option<Device>, system: &mut System, steps: u32) -> Result {
    let simulation = Simulation::new(&Devices::open(device)?.runtime, system)?;
    let (first, mut drift) = (simulation.advance(system, 0)?.energy, 0.0_f64);
    println!("{} atoms, with an energy of {first:.5} each", system.atoms.len());
    for stage in 1..=5 {
        let Summary { temperature, energy, rebuilds } = simulation.advance(system, steps)?;
        println!(
            "Step {}: energy {energy:.5}, temperature {temperature:.3}, after {rebuilds} sets of lists",
            stage * steps
        );
        drift = std::cmp::max_by(drift, (energy - first).abs(), f64::total_cmp);
    }
    let error = system.force_error();
    println!(
        "The energy has drifted by at most {drift:.1e}, and forces are within {error:.1e} of those from all pairs"
    );
    check(drift < 1e-3, "energy is not conserved")?;
    check(error < 1e-3, "a force is wrong")
}

/// Shaded spheres, which are darker the farther they are.
fn draw(system: &System) -> Vec<f32> {
    let mut slice = Vec::from_iter(system.positions.iter().filter(|position| position[2].abs() < SLICE));
    slice.sort_by(|a, b| a[2].total_cmp(&b[2]));
    let (mut greys, scale) = (vec![0.0; PIXELS * PIXELS], PIXELS as f32 / (2.0 * system.wall + 2.0));
    for position in slice {
        let ([x, y], radius) =
            ([position[0], -position[1]].map(|place| scale * place + PIXELS as f32 / 2.0), scale / 2.0);
        let span = |middle: f32| (middle - radius) as usize..PIXELS.min((middle + radius) as usize + 1);
        for (row, column) in span(y).flat_map(|row| span(x).map(move |column| (row, column))) {
            let height = 1.0 - ((column as f32 - x).hypot(row as f32 - y) / radius).powi(2);
            if height > 0.0 {
                greys[row * PIXELS + column] = (0.3 + height.sqrt()) * (2.0 + position[2] / SLICE);
            }
        }
    }
    greys
}

fn main() -> Result {
    let (Arguments { picture, device }, mut system) = (Arguments::parse(), System::droplet(16.0));
    simulate(device, &mut system, 300)?;
    save_picture(&picture, &draw(&system))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check_small_droplet(device: Device) -> Result {
        let (mut system, mut twin) = (System::droplet(5.0), System::droplet(5.0));
        simulate(Some(device), &mut system, 10)?;
        serial::advance(&mut twin, 50);
        assert!(serial::difference(&system, &twin) < 1e-3);
        system.atoms[7].force[1] += 0.01;
        assert!(system.force_error() > 5e-3 && draw(&system).iter().any(|&grey| grey > 0.0));
        Ok(())
    }

    #[test]
    fn on_the_cpu() -> Result {
        check_small_droplet(Device::Cpu)
    }

    #[test]
    fn on_a_gpu() -> Result {
        check_small_droplet(Device::Gpu)
    }
}
