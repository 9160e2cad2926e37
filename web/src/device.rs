//! The browser's GPU, and buffers that stay on it.

use taskfront::gpu::{self, wgpu};
use wasm_bindgen::prelude::*;

use crate::errors::{self, Result};
use crate::job::Job;

#[wasm_bindgen]
pub struct Gpu(pub(crate) gpu::Gpu);

#[wasm_bindgen]
pub struct Buffer(gpu::Gpu, pub(crate) wgpu::Buffer);

#[wasm_bindgen]
impl Gpu {
    /// The job gives a `Gpu`.
    pub fn open() -> Job {
        Job::new(async { gpu::Gpu::new_async().await.map(Self).map_err(errors::of_runtime) })
    }

    #[wasm_bindgen(getter, unchecked_return_type = "GPUDevice")]
    pub fn device(&self) -> JsValue {
        self.0.device().as_webgpu().cloned().into()
    }

    #[wasm_bindgen(getter = isSoftware)]
    pub fn is_software(&self) -> bool {
        self.0.adapter().is_software()
    }

    pub fn buffer(&self, bytes: &[u8]) -> Result<Buffer> {
        self.0.buffer(bytes).map(|buffer| Buffer(self.0.clone(), buffer)).map_err(errors::of_runtime)
    }
}

#[wasm_bindgen]
impl Buffer {
    #[wasm_bindgen(getter, unchecked_return_type = "GPUBuffer")]
    pub fn buffer(&self) -> JsValue {
        self.1.as_webgpu().cloned().into()
    }

    /// The job gives its bytes.
    pub fn read(&self) -> Job {
        let (gpu, buffer) = (self.0.clone(), self.1.clone());
        Job::new(async move { gpu.read_async::<u8>(&buffer).await.map_err(errors::of_runtime) })
    }
}
