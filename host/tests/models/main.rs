//! loom models of the executor's protocols. The files under test are the library's own, compiled against `sync.rs`.
//!
//! The models leave out crossbeam's deques, for which a counter stands, and `OnceLock`, which is taken as atomic.

// No model uses every method of the files that it shares with the library.
#![allow(dead_code)]

mod firing;
mod mutants;
mod sleep;
mod sync;
mod variables;

#[path = "../../src/cpu"]
mod cpu {
    pub(crate) use crate::sync;
    pub mod bell;
    pub mod counter;
    pub mod lobby;
    pub mod roster;
    pub mod variable {
        pub mod line;
    }
}

#[path = "../../src/graph"]
mod graph {
    pub mod level;
}
