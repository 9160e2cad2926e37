//! A task runtime for work whose shape is found only as it runs.
//!
//! You write tasks in WGSL. Taskfront runs them, and everything that they spawn or fork, exactly once each, on
//! workers that balance the load among themselves.
//!
//! ```
//! use taskfront::{Runtime, Source};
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
//! let program = Runtime::new().compile(Source::new("fib.wgsl", wgsl))?;
//! assert_eq!(program.task::<u32, u32>("fib")?.run(20).wait()?.value, 6765);
//! # Ok::<(), taskfront::Error>(())
//! ```
//!
//! A [`Runtime`] has the devices, and compiles a [`Program`]. One of its [`Task`]s starts a [`Run`], which gives a
//! [`Report`]. Timeouts, checkpoints and traces are among the [`RunOptions`].

mod core;
pub mod cpu;
pub mod gpu;
pub mod graph;
#[doc(hidden)]
pub mod internals;
mod recording;
pub mod released;
mod runtime;

pub use taskfront_shaders::Source;

pub use self::core::error::{Error, Result};
pub use self::core::options::RunOptions;
pub use self::core::report::Report;
#[doc(hidden)]
pub use self::released::*;
pub use self::runtime::{Program, Run, Runtime, Task};

/// What a run can be given and gives back, beyond the items of the first page: ways to stop, trace, govern, distribute
/// and record it, and the parts of its report.
pub mod run {
    pub use taskfront_shaders::CompileError;

    pub use crate::core::agreement::{AnyReport, agree};
    pub use crate::core::cluster::Cluster;
    pub use crate::core::error::{Stall, TaskFailure};
    pub use crate::core::governor::Governor;
    pub use crate::core::report::{Rank, SyncOps, TaskProfile};
    pub use crate::core::results::{Best, Results};
    pub use crate::core::trace::{Event, Trace, Track};
    pub use crate::core::watch::{Cancel, Watch};
    pub use crate::recording::{Receipt, Recorder};
    pub use crate::runtime::{BorrowingRun, Running};
}

/// Programs whose tasks and types are known only at run time, as in a command or another language's bindings.
///
/// ```
/// use taskfront::{Runtime, Source, dynamic::Value};
///
/// let wgsl = "
///     /// @task
///     fn scale(place: vec2f, by: f32) -> vec2f { return place * by; }";
/// let program = Runtime::new().compile(Source::new("scale.wgsl", wgsl))?;
/// assert_eq!(program.interface().tasks[0].parameters[1].0, "by");
/// let report = program.call("scale", &[("place", [1.5, 2.0].into()), ("by", 2.into())]).wait()?;
/// assert_eq!(report.value, Value::from([3.0, 4.0]));
/// # Ok::<(), taskfront::Error>(())
/// ```
pub mod dynamic {
    pub use taskfront_shaders::{
        Array, CallInfo, Interface, Number, OutputInfo, Shape, TaskInfo, Value, VariableInfo,
    };
}

/// Users' files, as the command reads and writes them. It needs the feature `files`.
///
/// ```
/// use taskfront::{Runtime, Source, files::{Load, Save}};
///
/// let wgsl = "
///     @group(0) @binding(0) var<storage, read_write> points: array<vec3f>;
///     /// @range
///     fn flip(i: u32) { points[i] = points[i].zyx; }";
/// # let folder = tempfile::tempdir()?;
/// # let (csv, npy) = (folder.path().join("points.csv"), folder.path().join("flipped.npy"));
/// # std::fs::write(&csv, "x,y,z\n1,2,3\n4,5,6\n")?;
/// let program = Runtime::new().compile(Source::new("flip.wgsl", wgsl))?;
/// let points = &program.interface().variables[0];
/// let loaded = Load::new(points).read(&csv)?;
/// let report = program.call_range("flip", &[], 2).bind_data("points", loaded.bytes).wait()?;
/// Save::new("points", points.shape.as_ref().unwrap()).write(&npy, &report.buffer::<u8>("points")?)?;
/// # assert_eq!(Load::new(points).read(&npy)?.bytes[..4], 3_f32.to_le_bytes());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[cfg(feature = "files")]
pub mod files {
    pub use taskfront_files::Error;
    pub use taskfront_files::buffer::{Load, Save};
    pub use taskfront_files::graph::{GraphBuffers, LoadGraph};
    pub use taskfront_files::numbers::Numbers;
}

/// Adding a device of your own to a run: implement [`Device`](device::Device), and pass it to [`Run::device`].
pub mod device {
    pub use crate::core::device::{Device, DeviceInfo, Progress, Setup};
    pub use crate::core::pending::{Destination, Pending, TaskRange};
    pub use crate::core::signals::Signals;
}

/// A [`Source`] from a file beside the calling one, read at compile time.
#[macro_export]
macro_rules! include_wgsl {
    ($path:literal) => {
        $crate::Source::new($path, include_str!($path))
    };
}
