//! Baselines, and the measurements behind Taskfront's published figures. `examples/measure.rs` runs them.

// Only `statistics::driver` has any, to call Vulkan.
#![deny(unsafe_code)]

mod cases;
mod contest;
pub mod cpu;
pub mod footprint;
pub mod graphs;
pub mod hybrid;
pub mod long_runs;
pub mod model;
pub mod per_level;
pub mod problems;
pub mod programs;
pub mod relay;
mod rivals;
#[cfg(unix)]
pub mod round_trip;
pub mod statistics;
pub mod stealing;
pub mod sweep;
pub mod targets;
pub mod throughput;
pub mod transfers;
