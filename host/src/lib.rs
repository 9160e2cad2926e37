//! A GPU task runtime for work whose shape is found only as it runs.
//!
//! You write a task in WGSL. Taskfront runs it, and everything that it spawns, exactly once each, on
//! persistent threads that balance the load among themselves.
//!
//! ```
//! use taskfront::{Gpu, Source};
//!
//! let wgsl = "
//!     /// @sum
//!     fn leaves(n: u32) {}
//!
//!     /// @range
//!     fn visit(depth: u32, i: u32) {
//!         if depth == 0 { leaves(1); } else { spawn_visit(depth - 1, i + 2); }
//!     }";
//! let program = Gpu::new()?.compile(Source::new("catalan.wgsl", wgsl))?;
//! let report = program.task::<u32>("visit")?.run_range(9, 1).wait()?;
//! assert_eq!(report.reduction("leaves"), Some(16_796));
//! # Ok::<(), taskfront::Error>(())
//! ```
//!
//! Beside it, [`cpu`] runs task trees and threaded procedures on the CPU, and [`graph`] runs dataflow graphs.

pub mod cpu;
mod error;
mod gpu;
pub mod graph;
mod options;
mod report;
mod store;
mod watch;

pub use error::{Error, Result, Stall};
#[doc(hidden)]
pub use gpu::internals;
pub use gpu::{
    Adapter, Capability, CompileOptions, Computed, Gpu, Program, Run, Task, Tuning, Variant, WorkerKind,
};
pub use options::RunOptions;
pub use report::{Report, SyncOps};
pub use taskfront_shaders::{CompileError, Layer, Policy, Source};
pub use watch::{Cancel, Watch};
/// The version of wgpu whose types appear in this API.
pub use wgpu;

/// A [`Source`] from a file beside the calling one, read at compile time.
#[macro_export]
macro_rules! include_wgsl {
    ($path:literal) => {
        $crate::Source::new($path, include_str!($path))
    };
}
