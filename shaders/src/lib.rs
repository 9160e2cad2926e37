//! Taskfront's GPU scheduler: its WGSL, its composition with a user's tasks, and the SPIR-V pass that gives
//! its atomics their order and scope. It also parses programs, and [wraps](batch) and [lowers](lower) them for the CPU.
//!
//! This crate is an implementation detail of `taskfront`, which re-exports what users need. The rest may change in any
//! release. A [`Program`] is parsed once, composed with the scheduler for a [`Target`] into a [`Shader`],
//! and in the scoped layer lowered by [`Shader::to_spirv`].

#![forbid(unsafe_code)]

pub mod batch;
mod compose;
mod diagnostics;
mod entry;
mod feed_drain;
mod glue;
mod goal;
mod interface;
mod ir;
mod kernel;
pub mod layout;
mod limits;
pub mod lower;
mod number;
mod policy;
mod program;
mod quirks;
mod reach;
mod rings;
mod scheduler;
mod shape;
mod source;
mod spirv;
mod split;
mod target;
mod tokens;
mod unroll;
mod value;

pub use compose::{EntryPoint, LONE_TASK_ENTRY_POINT, Line, Mark, Shader};
pub use feed_drain::{Copying, Transfer};
pub use goal::{Goal, float_of};
pub use interface::{CallInfo, Interface, OutputInfo, TaskInfo, VariableInfo};
pub use kernel::Kernel;
pub use number::Number;
pub use policy::{Layer, Order, Policy, Queue, Scope};
pub use program::{
    Affinity, Binding, BindingKind, CutOffRole, IndexedOutput, Operation, Output, Print, Program, Reduction,
    Scheme, Sharing, Task, Values, WideType, Width,
};
pub use quirks::Quirks;
pub use reach::Reach;
pub use rings::Ring;
pub use shape::Shape;
pub use source::{CompileError, Source};
pub use spirv::{Reconvergence, SpirvOptions};
pub use split::SPLIT_VERSION;
pub use target::{Target, Worker};
pub use value::{Array, Value};
