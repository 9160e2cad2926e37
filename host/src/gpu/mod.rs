//! Task trees on a GPU.

mod adapter;
mod backend;
pub(crate) mod bindable;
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
pub(crate) mod roots;
mod run;
mod start;
mod submit;
mod task;
mod transplant;
mod variant;
#[cfg_attr(target_vendor = "apple", path = "no_vulkan.rs")]
mod vulkan;

pub use adapter::{Adapter, Capability};
pub use bindable::Bindable;
pub use device::Gpu;
pub use kernel::{Dispatch, Kernel};
pub use pacing::Tuning;
pub use program::{CompileOptions, Program};
pub use recording::{Receipt, Recorder};
pub use run::{Run, Running};
pub use submit::Computed;
pub use task::Task;
pub use variant::{Variant, WorkerKind};
