//! What the larger examples share: the choice of a device, and saving a picture.

#![allow(dead_code, reason = "each example uses a part")]

use std::path::Path;

use taskfront::Runtime;
use taskfront::cpu::Executor;
use taskfront::dynamic::{Number, Shape};
use taskfront::files::Save;
use taskfront::gpu::{Adapter, Gpu};
use taskfront::graph::{Machine, Place};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Device {
    Cpu,
    Gpu,
}

/// One device, in the forms that programs and graphs take.
pub struct Devices {
    pub runtime: Runtime,
    pub executor: Executor,
    pub machine: Machine,
    pub place: Place,
}

impl Devices {
    /// Opens the `device`. With none, it takes a hardware GPU if there is one, and otherwise the CPU.
    pub fn open(device: Option<Device>) -> Result<Self> {
        let gpu = match device {
            Some(Device::Cpu) => None,
            Some(Device::Gpu) => Some(Gpu::new()?),
            None => Adapter::hardware().ok().map(Gpu::open).transpose()?,
        };
        let executor = Executor::new()?;
        let (runtime, place, name) = match &gpu {
            Some(gpu) => (Runtime::new().gpu(gpu), Place::Gpu, gpu.adapter().name()),
            None => (Runtime::new().cpu(&executor), Place::Cpu, "the CPU"),
        };
        println!("Running on {name}");
        Ok(Self { runtime, executor, machine: Machine::builder().gpu(gpu.as_ref()).build(), place })
    }
}

/// Fails with this `problem` unless a check `holds`.
pub fn check(holds: bool, problem: &str) -> Result {
    if holds { Ok(()) } else { Err(problem.into()) }
}

/// Saves a square PNG picture, row by row from the top. The least of the `greys` is black, and the greatest white.
pub fn save_picture(path: &Path, greys: &[f32]) -> Result {
    let shape = Shape::List(Box::new(Shape::Number(Number::Float)), 4, None);
    Save::new("picture", &shape)
        .width(greys.len().isqrt() as u32)
        .write(path, bytemuck::cast_slice(greys))?;
    println!("Saved {}", path.display());
    Ok(())
}
