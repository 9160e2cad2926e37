//! `taskfront._native`: the part of the Python package that calls the library's dynamic API.
//!
//! The package's own modules give it signatures, docstrings and the classes of results and errors.

#![cfg(feature = "extension")]

mod arrays;
mod background;
mod bindings;
mod buffer;
mod devices;
mod errors;
mod forking;
mod options;
mod program;
mod results;
mod values;
mod workloads;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::buffer::Buffer;
    #[pymodule_export]
    use crate::devices::adapters;
    #[pymodule_export]
    use crate::program::Program;
    #[pymodule_export]
    use crate::workloads::{components, paths, uts};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
