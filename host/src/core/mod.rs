//! The part of the runtime that knows no device: it imports neither wgpu nor the executor.
//!
//! | To find | Read |
//! |---|---|
//! | What a device must implement | `device.rs` |
//! | A run from its start to its report | `run_loop.rs`, and then `interval.rs` |
//! | Which device gets which tasks | `pool.rs` |
//! | How tasks and results cross devices | `sharing/` |
//! | How buffers do | `memory/` |
//! | Where a run blocks, and its threads | `driver.rs` |
//! | Stealing between processes | `cluster/` |

pub mod agreement;
pub mod bindings;
pub mod blocking;
pub mod bounds;
pub mod checkpoint;
pub mod cluster;
pub(crate) mod depth_first;
pub mod device;
pub mod driver;
pub mod error;
pub(crate) mod failure;
pub mod governor;
pub(crate) mod indexed;
mod interval;
pub mod memory;
pub mod options;
pub mod pages;
pub mod panics;
pub mod pending;
mod pool;
pub(crate) mod prints;
pub mod report;
pub mod results;
pub mod roots;
pub mod run_loop;
mod shared_run;
pub mod sharing;
pub mod signals;
pub mod snapshot;
pub mod trace;
pub mod watch;
