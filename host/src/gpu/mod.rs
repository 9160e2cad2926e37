//! Task trees on a GPU.

mod adapter;
mod backend;
mod control;
mod device;
pub(crate) mod epochs;
mod frames;
mod geometry;
mod handover;
#[doc(hidden)]
pub mod internals;
mod kernel;
mod overflow;
mod pacing;
mod pipelines;
mod program;
mod queues;
mod recording;
pub(crate) mod resource;
pub(crate) mod roots;
mod run;
mod start;
mod submit;
mod task;
mod transplant;
mod variant;
mod vulkan;

pub use adapter::{Adapter, Capability};
pub use device::Gpu;
pub use kernel::{Dispatch, Kernel};
pub use pacing::Tuning;
pub use program::{CompileOptions, Program};
pub use recording::{Receipt, Recorder};
pub use resource::Resource;
pub use run::{Run, Running};
pub use submit::Computed;
pub use task::Task;
pub use variant::{Variant, WorkerKind};
