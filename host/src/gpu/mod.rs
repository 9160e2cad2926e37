//! GPUs: finding and opening them, how programs are compiled for them, and plain kernels for [graphs](crate::graph).

mod adapter;
pub(crate) mod backend;
mod bindable;
mod context;
mod device;
pub(crate) mod epochs;
mod failures;
mod flows;
pub(crate) mod frames;
pub(crate) mod geometry;
mod indexed;
mod kernel;
pub(crate) mod pacing;
pub(crate) mod pipelines;
mod program;
pub(crate) mod queues;
mod saved_joins;
mod sharing;
mod start;
mod store;
mod submissions;
pub(crate) mod submit;
pub(crate) mod summary;
mod variant;
#[cfg_attr(any(target_vendor = "apple", target_family = "wasm"), path = "no_vulkan.rs")]
mod vulkan;
#[cfg_attr(not(target_family = "wasm"), path = "waiting/native.rs")]
#[cfg_attr(target_family = "wasm", path = "waiting/browser.rs")]
mod waiting;

pub use adapter::{Adapter, Capability};
pub use bindable::Bindable;
pub use context::Gpu;
pub(crate) use device::GpuDevice;
pub use kernel::{Dispatch, Kernel};
pub use program::{CompileOptions, GpuProgram};
pub(crate) use start::{Start, Word};
pub use submit::Computed;
pub use taskfront_shaders::{Layer, Policy};
pub use variant::{Variant, WorkerKind};
/// The version of wgpu whose types appear in this API.
pub use wgpu;
