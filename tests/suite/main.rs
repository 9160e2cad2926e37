//! Black-box tests of the library and the binary, in one program so that they link once.
//!
//! Those under `gpu` need an adapter, and fail without one. The ignored ones need the tools that
//! `scripts/test` installs, or the corpus.

mod arguments;
mod oracle;
mod programs;
mod shaders;
mod support;

mod check {
    mod corpus;
    pub mod litmus;
    mod litmus_files;
    mod tasks;
    mod workloads;
}

mod cpu {
    mod commands;
    mod procedures;
    mod runs;
    mod trees;
    mod variables;
}

mod graph {
    mod checks;
    mod firing;
    mod random;
}

mod gpu {
    mod checker;
    mod commands;
    mod exactness;
    mod limits;
    mod random_trees;
    mod tasks;
    mod validation;
}
