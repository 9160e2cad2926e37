//! The CPU's codelet executor. A *codelet* is a piece of work that starts when all it needs is there, and then
//! runs to its end: it never blocks, and is never pre-empted.
//!
//! | To run | Use |
//! |---|---|
//! | Recursion that returns values | A threaded procedure: [`Executor::invoke`] and [`Frame`] |
//! | A WGSL program | [`Runtime::cpu`](crate::Runtime::cpu) |
//! | A search or recursion of many small tasks in Rust | A [`TaskTree`] |
//! | A fixed graph or pipeline | [`graph`](crate::graph) |
//! | Dependencies that show only as it runs | [`SingleAssignment`] and [`ProducerConsumer`] variables |
//!
//! ```
//! use taskfront::cpu::{End, Executor, Frame};
//!
//! fn fib(frame: Frame<u64>, n: u64) -> End {
//!     if n < 2 {
//!         return frame.finish(n);
//!     }
//!     frame.join(move |f| fib(f, n - 1), move |f| fib(f, n - 2), |f, a, b| f.finish(a + b))
//! }
//!
//! assert_eq!(Executor::new()?.invoke(|frame| fib(frame, 20)).wait()?.value, 6765);
//! # Ok::<(), taskfront::Error>(())
//! ```

mod allocator;
mod batches;
mod continuation;
pub(crate) mod counter;
mod device;
mod exchange;
mod executor;
mod idle;
pub(crate) mod job;
pub(crate) mod procedure;
mod ranked;
pub(crate) mod registry;
mod run;
mod sleep;
pub(crate) mod sync;
mod timer;
pub(crate) mod tree;
mod variable;
pub(crate) mod worker;

pub use device::Migrant;
pub(crate) use device::{CpuDevice, CpuForm, Form, HostBuffer, store_cells};
pub use executor::{Executor, ExecutorBuilder};
pub use procedure::{End, Frame};
pub use run::{Report, Run};
pub use taskfront_cpu::Path;
pub use tree::{Front, Order, Output, Reduction, Score, Spawner, Task, TaskTree};
pub use variable::{Port, ProducerConsumer, SingleAssignment, Writer};
