//! loom models of the executor's protocols. The files under test are the library's own, compiled against `sync.rs`.
//!
//! The models leave out crossbeam's deques, for which a counter stands, and `OnceLock`, which is taken as atomic.

// No model uses every method of the files that it shares with the library.
#![allow(dead_code)]

mod firing;
mod joins;
mod mutants;
mod sleep;
mod sync;
mod variables;

#[path = "../../src/cpu"]
mod cpu {
    pub(crate) use crate::joins::{allocator, worker};
    pub(crate) use crate::sync;
    pub mod continuation;
    pub mod counter;
    pub mod idle;
    pub mod job;
    pub mod sleep;
    pub mod variable {
        pub mod wait_queue;
    }
}

mod core {
    pub mod panics {
        pub fn drop_quietly(dropping: impl FnOnce()) {
            dropping();
        }
    }
}

#[path = "../../src/graph"]
mod graph {
    pub mod level;
}
