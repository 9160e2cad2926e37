//! Task trees on a GPU.

mod adapter;
mod backend;
mod control;
mod device;
mod epochs;
mod geometry;
#[doc(hidden)]
pub mod internals;
mod pacing;
mod pipelines;
mod program;
mod queues;
mod submit;
mod task;
mod variant;
mod vulkan;

pub use adapter::{Adapter, Capability};
pub use device::Gpu;
pub use pacing::Tuning;
pub use program::{CompileOptions, Program};
pub use submit::Computed;
pub use task::{Run, Task};
pub use variant::{Variant, WorkerKind};
