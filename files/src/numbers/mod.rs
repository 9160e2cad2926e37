//! Between text and the bytes of a WGSL value, whose type is known only as the program runs.

mod columns;
mod read;
mod write;

pub(crate) use columns::Columns;
#[cfg(feature = "formats")]
pub(crate) use columns::header;
pub use read::{Numbers, Reader, parse};
pub use write::{Typed, json_float};
