//! Users' files: reading them as people save them, and writing them so that nothing is lost.
//!
//! The readers of [graphs](graph), [knapsacks](knapsack) and [a buffer's numbers](numbers) share one reader of cells.
//! Each gives the result that a clean file would, or an [`Error`] that names the line. What it has had to guess, it
//! says in its notes.
//!
//! This crate serves the `taskfront` library and command. Its own items may change in any release.

#![forbid(unsafe_code)]

pub mod graph;
pub mod knapsack;
pub mod numbers;
pub mod output;
mod text;

/// Why a file cannot be read. The message names the file, and the line if there is one.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// The result of reading a file.
pub type Result<T, E = Error> = std::result::Result<T, E>;
