//! Codelets that work on tiles of buffers, on the CPU or on a GPU.
//!
//! Such a codelet's firing only hands its tokens over. The work is a *job*, which the run's schedule orders, places
//! and supplies with data:
//!
//! | Step | File |
//! |---|---|
//! | Jobs are issued in the order in which one thread would run the graph | `sequence.rs` |
//! | Each waits for the earlier ones whose tiles it conflicts with | `hazards.rs`, `jobs.rs` |
//! | It goes to the place at which it would finish first | `placement.rs`, `estimates.rs` |
//! | Or to the owner that it prefers, unless it is stolen | `partition.rs`, `owner_queue.rs`, `thefts.rs` |
//! | That place acquires its tiles, which adds transfers to the GPU's stream | `notices.rs`, `memory.rs` |
//! | A worker runs it, or a thread that does nothing but feed the GPU | `session.rs`, `gpu_thread.rs`, `batch.rs` |

mod access;
mod batch;
mod buffer;
mod by_arcs;
mod codelet;
mod estimates;
mod forms;
mod gpu_thread;
mod hazards;
mod jobs;
mod machine;
mod memory;
mod notices;
mod owner_queue;
mod partition;
mod placement;
mod plan;
mod schedule;
mod sequence;
mod session;
mod thefts;

pub use access::{Accesses, Read, Write};
pub use buffer::Buffer;
pub use codelet::TileCodelet;
pub use machine::{Coherence, Machine, MachineBuilder, Place, Traffic};
pub use partition::Partition;
pub(super) use plan::TilePlan;
pub(super) use session::Session;
