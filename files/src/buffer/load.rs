//! Filling a buffer from a file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use bytesize::ByteSize;
use taskfront_shaders::{Shape, VariableInfo};

use crate::array::{Element, Mapping};
use crate::numbers::{Numbers, Reader};
use crate::{Error, Format, Result, npy};

/// How to fill one of a program's buffers from a file.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Load<'a> {
    variable: &'a VariableInfo,
    columns: &'a [String],
    most_bytes: u64,
}

impl<'a> Load<'a> {
    /// For this `variable` of the program's interface.
    pub fn new(variable: &'a VariableInfo) -> Self {
        Self { variable, columns: &[], most_bytes: u32::MAX.into() }
    }

    /// Names the member that each column of a text file fills, in place of its header. `_` skips a column.
    pub fn columns(self, columns: &'a [String]) -> Self {
        Self { columns, ..self }
    }

    /// Refuses a buffer of more than so many `bytes`, before it is allocated. The default is just under 4 GiB.
    pub fn limit(self, bytes: u64) -> Self {
        Self { most_bytes: bytes, ..self }
    }

    /// Reads a numpy array if the name of the file ends in `.npy`, the buffer's own bytes if it ends in `.bin`, and otherwise text.
    pub fn read(self, path: impl AsRef<Path>) -> Result<Numbers> {
        let (path, name) = (path.as_ref(), path.as_ref().display());
        let file = File::open(path).map_err(|error| Error(format!("cannot read {name}: {error}")))?;
        let length =
            file.metadata().ok().filter(|metadata| metadata.is_file()).map(|metadata| metadata.len());
        self.read_from(path, file, length)
    }

    /// The same, for a file of this `name` whose `contents` are in memory.
    pub fn parse(self, name: &str, contents: &[u8]) -> Result<Numbers> {
        self.read_from(name.as_ref(), contents, Some(contents.len() as u64))
    }

    fn read_from(self, path: &Path, file: impl Read, length: Option<u64>) -> Result<Numbers> {
        let (name, Self { variable, columns, most_bytes }) = (&path.display().to_string(), self);
        let shape =
            variable.shape.as_ref().ok_or_else(|| Error(format!("`{}` is not a buffer", variable.name)))?;
        let unreadable = |error| Error(format!("cannot read {name}: {error}"));
        let mut numbers = Numbers { bytes: Vec::new(), notes: Vec::new() };
        match Format::of(path) {
            Format::Raw => {
                self.check_size(name, length.unwrap_or(0))?;
                file.take(most_bytes.saturating_add(1))
                    .read_to_end(&mut numbers.bytes)
                    .map_err(unreadable)?;
                return self.check_size(name, numbers.bytes.len() as u64).map(|()| numbers);
            }
            Format::Npy => numbers.bytes = self.array(name, shape, file, length)?,
            Format::Png => {
                return Err(Error(format!("cannot read the picture {name}; save its pixels as a .npy file")));
            }
            Format::Text => {
                let read = Reader { name, buffer: &variable.name, shape, columns, most_bytes }.read(file);
                let others = "UTF-8 text, or as bytes under a name that ends in .bin, or as a .npy file";
                numbers = read.map_err(|Error(message)| Error(message.replace("UTF-8 text", others)))?;
            }
        }
        // The type may end with padding.
        numbers.bytes.resize(numbers.bytes.len().max(variable.min_bytes as usize), 0);
        Ok(numbers)
    }

    fn check_size(&self, name: &str, bytes: u64) -> Result<()> {
        match bytes > self.most_bytes {
            true => Err(Error(format!("{name} is past the limit of {}", ByteSize(self.most_bytes)))),
            false => Ok(()),
        }
    }

    fn array(&self, name: &str, shape: &Shape, mut file: impl Read, length: Option<u64>) -> Result<Vec<u8>> {
        let (faulty, misfit) =
            (|problem| Error(format!("{name} {problem}")), |problem| Error(format!("{name}: {problem}")));
        let header = npy::Header::read(&mut file).map_err(faulty)?;
        let data_bytes = header.data_bytes(length).map_err(faulty)?;
        let mapping = Mapping::new(&header.layout, &self.variable.name, shape).map_err(misfit)?;
        mapping.check_length(self.variable).map_err(misfit)?;
        self.check_size(name, mapping.bytes)?;
        let data = header.read_data(file).map_err(faulty)?;
        if mapping.is_identity()
            && mapping.bytes == data_bytes
            && matches!(header.layout.element, Element::Scalar(_))
        {
            return Ok(data);
        }
        mapping.fill(&data).map_err(misfit)
    }
}
