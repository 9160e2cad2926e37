//! Black-box tests of the library and the binary, in one program so that they link once.
//!
//! Those under `gpu` need an adapter, and fail without one. The ignored ones need the tools that
//! `scripts/test` installs, or the corpus.

mod arguments;
mod devices;
mod dynamic;
mod imports;
mod ladder;
mod long;
mod oracle;
mod programs;
mod recursion;
mod samples;
mod shaders;
mod support;
mod types;

mod check {
    mod corpus;
    mod devices;
    pub mod litmus;
    mod litmus_files;
    mod tasks;
    mod workloads;
}

mod cpu {
    mod commands;
    mod joins;
    mod passes;
    mod procedures;
    mod programs;
    mod runs;
    mod searches;
    mod trees;
    mod variables;
    mod wgsl;
}

mod files {
    pub mod buffers;
    mod commands;
    mod fuzz;
    mod graph_parts;
    mod graphs;
    mod knapsacks;
    mod named_graphs;
    mod numbers;
    #[cfg(target_os = "linux")]
    mod outputs;
}

mod graph {
    mod checks;
    mod firing;
    mod random;
}

mod gpu {
    mod agreement;
    mod branches;
    mod checker;
    mod commands;
    mod dense;
    mod exactness;
    mod guide;
    #[cfg(target_os = "linux")]
    mod inputs;
    mod joins;
    mod limits;
    #[cfg(target_os = "linux")]
    mod lost_device;
    pub mod moves;
    mod order;
    mod ordinary;
    mod own_programs;
    mod random_trees;
    pub mod recording;
    mod resources;
    mod searches;
    pub mod shared;
    mod sharing;
    mod tasks;
    mod tiles;
    mod traces;
    mod transfers;
    mod validation;
}
