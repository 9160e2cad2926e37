//! Users' files: reading them as people save them, and writing them so that nothing is lost.
//!
//! The readers of [graphs](graph), [knapsacks](knapsack) and [a buffer's numbers](numbers) share one reader of cells.
//! Each gives the result that a clean file would, or an [`Error`] that names the line. What it has had to guess, it
//! says in its notes. [Arrays](mod@array) in numpy's layouts come from `.npy` files, or from Python.
//!
//! This crate serves the `taskfront` library and command. Its own items may change in any release.

#![forbid(unsafe_code)]

pub mod array;
#[cfg(feature = "formats")]
pub mod buffer;
pub mod graph;
pub mod knapsack;
#[cfg(feature = "formats")]
mod npy;
pub mod numbers;
pub mod output;
mod text;

use std::path::Path;

/// Why a file cannot be read. The message names the file, and the line if there is one.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// The result of reading a file.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What the name of a file of numbers says that it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// `.bin`: a value's own bytes.
    Raw,
    /// `.npy`: a numpy array.
    Npy,
    /// `.png`: a picture.
    Png,
    /// Any other name.
    Text,
}

impl Format {
    /// That of `path`, in any case of letters.
    pub fn of(path: &Path) -> Self {
        match path
            .extension()
            .map(|extension| extension.to_ascii_lowercase())
            .as_ref()
            .and_then(|lower| lower.to_str())
        {
            Some("bin") => Self::Raw,
            Some("npy") => Self::Npy,
            Some("png") => Self::Png,
            _ => Self::Text,
        }
    }
}
