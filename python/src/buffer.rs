//! A buffer that stays on its device between runs.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::prelude::*;
use taskfront::dynamic::Shape;
use taskfront::gpu::{Gpu, wgpu};

use crate::devices::{Devices, FORKED};
use crate::forking::Local;
use crate::{arrays, background, errors};

/// Data that stays on a program's device between runs. `Program.buffer` makes one.
///
/// Pass it in place of an array, to any program that has the same device and gives the buffer the same type.
#[pyclass(frozen, module = "taskfront")]
pub struct Buffer {
    pub shape: Shape,
    pub storage: Storage,
}

pub enum Storage {
    Host(Vec<AtomicU32>),
    Gpu(Local<(Gpu, wgpu::Buffer)>),
}

impl Buffer {
    /// A buffer of type `shape` that starts with these `bytes`. It is on the host unless the `devices` are only a GPU.
    pub fn new(bytes: &[u8], shape: Shape, devices: &Devices) -> taskfront::Result<Self> {
        let storage = match (&devices.gpu, &devices.executor) {
            (Some(gpu), None) => Storage::Gpu(Local::new((gpu.clone(), gpu.buffer(bytes)?))),
            _ => Storage::Host(
                bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word).into()).collect(),
            ),
        };
        Ok(Self { shape, storage })
    }

    pub fn bytes(&self, py: Python) -> PyResult<Vec<u8>> {
        match &self.storage {
            Storage::Host(cells) => {
                Ok(cells.iter().flat_map(|cell| cell.load(Relaxed).to_ne_bytes()).collect())
            }
            Storage::Gpu(local) => {
                let (gpu, buffer) = on_gpu(local)?.clone();
                background::compute(py, move || gpu.read(&buffer))?.map_err(errors::of_runtime)
            }
        }
    }
}

pub fn on_gpu(local: &Local<(Gpu, wgpu::Buffer)>) -> PyResult<&(Gpu, wgpu::Buffer)> {
    local.get().ok_or_else(|| errors::no_device(FORKED))
}

#[pymethods]
impl Buffer {
    /// A new array with what the buffer holds now.
    fn numpy<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        arrays::to_numpy(py, &self.bytes(py)?, &self.shape)
    }
}
