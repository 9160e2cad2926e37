//! A buffer from a file, and a buffer or an output to one, in the format that the file's name says.

mod load;
mod picture;
mod save;

pub use load::Load;
pub use save::Save;
