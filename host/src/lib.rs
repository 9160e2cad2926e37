//! A GPU task runtime for work whose shape is found only as it runs.
//!
//! You write tasks in WGSL. Taskfront runs them, and everything that they spawn or fork, exactly once each, on
//! persistent threads that balance the load among themselves.
//!
//! ```
//! use taskfront::{Gpu, Source};
//!
//! let wgsl = "
//!     /// @task
//!     fn fib(n: u32) -> u32 {
//!         if n < 2 { return n; }
//!         return join_add(fork_fib(n - 1), fork_fib(n - 2));
//!     }
//!
//!     /// @task
//!     fn add(a: u32, b: u32) -> u32 { return a + b; }";
//! let program = Gpu::new()?.compile(Source::new("fib.wgsl", wgsl))?;
//! assert_eq!(program.task::<u32, u32>("fib")?.run(20).wait()?.value, 6765);
//! # Ok::<(), taskfront::Error>(())
//! ```
//!
//! Beside it, [`cpu`] runs task trees and threaded procedures on the CPU, a [`team`] shares one tree between
//! devices, and [`graph`] runs dataflow graphs across them.

mod agreement;
pub mod cpu;
mod error;
mod forest;
mod gpu;
pub mod graph;
mod options;
mod report;
mod results;
mod store;
pub mod team;
mod trace;
mod watch;

pub use agreement::{AnyReport, agree};
pub use error::{Error, Result, Stall};
#[doc(hidden)]
pub use gpu::internals;
pub use gpu::{
    Adapter, Bindable, Capability, CompileOptions, Computed, Dispatch, Gpu, Kernel, Program, Receipt,
    Recorder, Run, Running, Task, Tuning, Variant, WorkerKind,
};
pub use options::RunOptions;
pub use report::{Report, SyncOps};
pub use results::{Best, Results};
pub use taskfront_shaders::{CompileError, Layer, Policy, Source};
pub use trace::{Event, Trace, Track};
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
