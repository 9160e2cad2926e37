//! Synthetic aperture radar. Simulated pulses stream through a graph of codelets into factorised back-projection, and the
//! image is checked against direct back-projection and against the places of the targets.

#[path = "../common/mod.rs"]
mod common;
mod processor;
mod scene;
#[cfg(test)]
mod serial;

use std::path::PathBuf;

use clap::Parser;

use crate::common::{Device, Devices, Result, check, save_picture};
use crate::processor::Processor;
use crate::scene::{Complex, Scene, difference};

#[derive(Parser)]
struct Arguments {
    /// Where to save the image, with the radar's track below it
    #[arg(default_value = "radar.png")]
    picture: PathBuf,

    /// [default: a hardware GPU, or else the CPU]
    #[arg(long)]
    device: Option<Device>,
}

fn decibels(pixel: Complex) -> f32 {
    20.0 * pixel[0].hypot(pixel[1]).log10()
}

/// The pixels that are within 6 dB of the brightest, and brighter than their eight neighbours.
fn peaks(image: &[Complex], side: usize) -> Vec<usize> {
    let levels = Vec::from_iter(image.iter().copied().map(decibels));
    let threshold = levels.iter().copied().fold(f32::MIN, f32::max) - 6.0;
    let is_peak = |&pixel: &usize| {
        let is_above = |step: usize| levels[pixel] > levels[pixel - step].max(levels[pixel + step]);
        levels[pixel] > threshold && [1, side - 1, side, side + 1].into_iter().all(is_above)
    };
    Vec::from_iter((side + 1..image.len() - side - 1).filter(is_peak))
}

fn form_and_check(device: Option<Device>, scene: Scene) -> Result<Vec<Complex>> {
    let (devices, mut blocks) = (Devices::open(device)?, 0);
    let image = Processor::new(&devices, scene)?.stream(
        |block| scene.receive(block),
        |power| {
            blocks += 1;
            println!(
                "After block {blocks} of {}, the brightest pixel has {:.1} dB",
                scene.blocks,
                10.0 * power.log10()
            );
        },
    )?;

    let (found, targets) = (peaks(&image, scene.side), scene.targets());
    let is_found = |target: &&usize| found.iter().any(|peak| peak.abs_diff(**target) <= 1);
    let placed = targets.iter().filter(is_found).count();
    println!(
        "{placed} of {} targets are within a pixel of their places, among {} peaks",
        targets.len(),
        found.len()
    );
    check(placed == targets.len() && found.len() == placed, "the peaks are not the targets")?;

    let error = difference(&image, &scene.project_directly());
    println!("No pixel differs from direct back-projection by more than {:.1}% of the peak", 100.0 * error);
    check(error < 0.05, "that is more than interpolation explains")?;
    Ok(image)
}

fn main() -> Result {
    let Arguments { picture, device } = Arguments::parse();
    let image = form_and_check(device, Scene::FULL)?;
    let levels = Vec::from_iter(image.chunks(Scene::FULL.side).rev().flatten().copied().map(decibels));
    let black = levels.iter().copied().fold(f32::MIN, f32::max) - 50.0;
    save_picture(&picture, &Vec::from_iter(levels.iter().map(|level| level.max(black))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check_small_scene(device: Device) -> Result {
        let scene = Scene { side: 256, blocks: 3 };
        let expected = serial::stream(scene, |block| scene.receive(block));
        assert!(difference(&form_and_check(Some(device), scene)?, &expected) < 0.005);
        Ok(())
    }

    #[test]
    fn on_the_cpu() -> Result {
        check_small_scene(Device::Cpu)
    }

    #[test]
    fn on_a_gpu() -> Result {
        check_small_scene(Device::Gpu)
    }
}
