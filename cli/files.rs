//! The files that a command reads and writes, checked together before it runs so that none is lost.

use std::io;
use std::io::Write;
use std::path::{Path, PathBuf};

use taskfront_files::output;

use crate::failure::Failure;

/// Formats that an option must say that it writes. Text under such a name would pass for one.
const OTHER_FORMATS: [&str; 21] = [
    "json", "png", "npy", "npz", "jpg", "jpeg", "gif", "bmp", "tif", "tiff", "webp", "pdf", "xls", "xlsx",
    "parquet", "h5", "hdf5", "mat", "pkl", "zip", "gz",
];

/// A file that a command names.
pub struct Use {
    /// The flag or the argument, for messages.
    role: String,
    path: PathBuf,
    is_written: bool,
    /// What the file holds, if the command may read it and then write its new state over it.
    state: Option<String>,
}

impl Use {
    pub fn input(role: impl Into<String>, path: &Path) -> Self {
        Self { role: role.into(), path: path.into(), is_written: false, state: None }
    }

    pub fn output(role: impl Into<String>, path: &Path) -> Self {
        Self { is_written: true, ..Self::input(role, path) }
    }

    /// Lets it be the same file as another use of this `state`.
    pub fn holding(self, state: impl Into<String>) -> Self {
        Self { state: Some(state.into()), ..self }
    }
}

pub fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// Fails if the name of `path` promises a format other than the one that `flag` `writes`.
pub fn check_format(flag: &str, path: &Path, writes: &str) -> Result<(), Failure> {
    let is_written =
        |format: &str| writes.contains(&format!(".{format}")) || writes.contains(&format.to_uppercase());
    let mut formats = OTHER_FORMATS.into_iter().filter(|format| !is_written(format));
    formats.find(|format| has_extension(path, format)).map_or(Ok(()), |format| {
        Err(Failure::bad_input(format!("{flag}: cannot write a .{format} file; it writes {writes}")))
    })
}

/// Fails if an output cannot be written, or is also an input or another output.
pub fn check(uses: &[Use]) -> Result<(), Failure> {
    for (number, Use { role, path, state, .. }) in uses.iter().enumerate().filter(|(_, file)| file.is_written)
    {
        let is_rival = |(other_number, other): &(usize, &Use)| {
            let is_update = !other.is_written && state.is_some() && other.state == *state;
            *other_number != number && !is_update && output::overwrites(path, &other.path)
        };
        if let Some((_, other)) = uses.iter().enumerate().find(is_rival) {
            let (other_role, other_path) = (&other.role, &other.path);
            return Err(Failure::bad_input(format!(
                "{role}: writing {path:?} would replace {other_path:?}, the file of {other_role}"
            )));
        }
    }
    uses.iter().filter(|file| file.is_written).try_for_each(|Use { role, path, .. }| {
        output::check_writable(path)
            .map_err(|error| Failure::bad_input(format!("{role}: cannot write {path:?}: {error}")))
    })
}

/// Replaces the file at `path` with what `contents` writes, or leaves it as it was.
pub fn write(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    output::write(path, contents).map_err(|error| Failure::cannot_write(path, error))
}
