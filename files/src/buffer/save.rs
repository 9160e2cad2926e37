//! Writing a buffer, or an output's records, to a file.

use std::io;
use std::path::Path;

use taskfront_shaders::Shape;

use super::picture::Picture;
use crate::numbers::Typed;
use crate::{Error, Format, Result, array, npy, output};

/// How to write a value of a WGSL type to a file.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Save<'a> {
    name: &'a str,
    shape: &'a Shape,
    has_header: bool,
    width: Option<u32>,
}

impl<'a> Save<'a> {
    /// For the buffer or the output of this `name`, whose whole value has the type `shape`.
    pub fn new(name: &'a str, shape: &'a Shape) -> Self {
        Self { name, shape, has_header: false, width: None }
    }

    /// Whether text starts with a row that names its columns.
    pub fn header(self, has_header: bool) -> Self {
        Self { has_header, ..self }
    }

    /// How many elements each row of a picture has.
    pub fn width(self, width: impl Into<Option<u32>>) -> Self {
        Self { width: width.into(), ..self }
    }

    /// Fails if a value that has so many `bytes` cannot be written in the format of `path`.
    pub fn check(&self, path: impl AsRef<Path>, bytes: usize) -> Result<()> {
        match Format::of(path.as_ref()) {
            Format::Png => Picture::new(self.shape, bytes, self.width).map(drop),
            Format::Text if self.has_header => crate::numbers::header(self.name, self.shape).map(drop),
            _ => Ok(()),
        }
        .map_err(|problem| Error(format!("`{}` {problem}", self.name)))
    }

    /// Writes the value that has these `bytes`: as a numpy array if the name of the file ends in `.npy`, as a picture if it ends in
    /// `.png`, as they are if it ends in `.bin`, and otherwise as text. A failure leaves an old file as it was.
    pub fn write(&self, path: impl AsRef<Path>, bytes: &[u8]) -> io::Result<()> {
        output::write(path.as_ref(), |file| self.write_to(path.as_ref(), file, bytes))
    }

    /// What [`Self::write`] would put in a file of this `name`.
    pub fn contents(&self, name: &str, bytes: &[u8]) -> io::Result<Vec<u8>> {
        let mut contents = Vec::new();
        self.write_to(name.as_ref(), &mut contents, bytes).map(|()| contents)
    }

    fn write_to(&self, path: &Path, file: &mut dyn io::Write, bytes: &[u8]) -> io::Result<()> {
        let Self { name, shape, .. } = *self;
        let misfit = |problem| io::Error::new(io::ErrorKind::InvalidInput, format!("`{name}` {problem}"));
        match Format::of(path) {
            Format::Raw => file.write_all(bytes),
            Format::Npy => npy::write(array::packed(bytes, shape), file),
            Format::Png => Picture::new(shape, bytes.len(), self.width).map_err(misfit)?.write(bytes, file),
            Format::Text if self.has_header => {
                // These are made of WGSL's identifiers, so none needs quotes, or could start a formula.
                writeln!(file, "{}", crate::numbers::header(name, shape).map_err(misfit)?.join(","))?;
                Typed { bytes, shape }.write_rows(file)
            }
            Format::Text => Typed { bytes, shape }.write_text(file),
        }
    }
}
