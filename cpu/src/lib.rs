//! Taskfront's CPU back end. It compiles each kind of task into a *kernel*, which runs a batch of them across vector lanes.
//!
//! This crate is an implementation detail of `taskfront`, whose scheduler makes the batches. It may change in any
//! release. A program is compiled once into an [`Executable`], and each thread runs its kernels through a [`Runner`].

#![cfg_attr(
    not(target_arch = "x86_64"),
    allow(dead_code, reason = "native code uses more of the passes and the frame")
)]

mod call_stack;
mod executable;
mod frame;
mod interpreter;
mod ir;
mod kernel;
mod moves;
#[cfg(target_arch = "x86_64")]
mod native;
mod passes;
mod path;
mod rows;
mod runner;
mod timing;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use call_stack::{Calls, Record};
pub use executable::{Executable, Refusal};
pub use frame::MOST_TASKS;
pub use path::Path;
pub use rows::{Buffer, Rows, Sink};
pub use runner::{PADDING, Runner, Trap};
pub use timing::BATCH_NANOSECONDS;
