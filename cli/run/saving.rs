//! What `run` writes to files once it has finished.

use std::path::PathBuf;

use taskfront::dynamic::{Array, Interface};
use taskfront::files::Save;
use taskfront::run::Results;
use taskfront_files::Format;
use taskfront_files::graph::table::{self, Column};

use super::buffers::{Contents, pair};
use crate::failure::Failure;
use crate::files::{self, Use};

#[derive(clap::Args)]
pub struct Saving {
    /// After the run, write a buffer or an output to a file, in any form of --load, or as a picture if the name ends in .png
    #[arg(long, value_name = "NAME=FILE", value_parser = pair::<PathBuf>)]
    pub save: Vec<(String, PathBuf)>,

    /// Start each text file of --save with a row that names its columns
    #[arg(long)]
    header: bool,

    /// The elements in each row of a picture
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = clap::value_parser!(u32).range(1..))]
    width: Option<u32>,

    /// Write the id or the name of each vertex of --graph, in the order of their numbers
    #[arg(long, value_name = "FILE", requires = "graph")]
    vertices: Option<PathBuf>,
}

impl Saving {
    pub fn files(&self) -> Result<Vec<Use>, Failure> {
        let has = |format| self.save.iter().any(|(_, path)| Format::of(path) == format);
        if self.header && !has(Format::Text) {
            return Err(Failure::bad_input("--header is for a text file of --save"));
        } else if self.width.is_some() != has(Format::Png) {
            return Err(Failure::bad_input("--width and a .png file of --save each need the other"));
        }
        let saved = self.save.iter().map(|(name, path)| {
            files::check_format("--save", path, "text, .npy, .png, or bytes if the name ends in .bin")?;
            Ok(Use::output(format!("--save {name}"), path).holding(format!("buffer {name}")))
        });
        let vertices = self.vertices.iter().map(|path| {
            files::check_format("--vertices", path, "text or .npy").map(|()| Use::output("--vertices", path))
        });
        saved.chain(vertices).collect()
    }

    /// Fails now, and not after the run. The buffers' sizes are checked too, once their `contents` are known.
    pub fn check(&self, program: &Interface, contents: Option<&Contents>) -> Result<(), Failure> {
        let refuse = |problem: String| Failure::bad_input(format!("--save: {problem}"));
        for (name, path) in &self.save {
            let variable = program.variables.iter().position(|variable| variable.name == *name);
            let (shape, bytes) = match (variable, program.outputs.iter().find(|output| output.name == *name))
            {
                (Some(number), _) => {
                    (program.variables[number].shape.clone(), contents.map(|all| all.bytes[number].len()))
                }
                (None, None) => return Err(refuse(format!("the program has no buffer or output `{name}`"))),
                _ if Format::of(path) == Format::Png => {
                    return Err(refuse(format!("`{name}` is an output, and only a buffer can be a picture")));
                }
                (None, Some(output)) => (Some(Array::new(output.record.clone(), 0, &[]).shape()), Some(0)),
            };
            if let Some((shape, bytes)) = shape.zip(bytes) {
                self.of(name, &shape).check(path, bytes).map_err(|error| refuse(error.to_string()))?;
            }
        }
        Ok(())
    }

    fn of<'a>(&self, name: &'a str, shape: &'a taskfront::dynamic::Shape) -> Save<'a> {
        Save::new(name, shape).header(self.header).width(self.width)
    }

    /// For a run whose buffers started with these `contents`.
    pub fn write(&self, program: &Interface, contents: &Contents, results: &Results) -> Result<(), Failure> {
        for (name, path) in &self.save {
            let written = match program
                .variables
                .iter()
                .zip(&contents.bytes)
                .find(|(variable, _)| variable.name == *name)
            {
                Some((variable, given)) => {
                    let (shape, changed) =
                        (variable.shape.as_ref().expect("it was filled"), results.buffer::<u8>(name));
                    self.of(name, shape).write(path, changed.as_ref().unwrap_or(given))
                }
                None => results
                    .records(name)
                    .map(|records| self.of(name, &records.shape()).write(path, records.bytes()))?,
            };
            written.map_err(|error| Failure::cannot_write(path, error))?;
        }
        self.vertices.iter().zip(&contents.graph).try_for_each(|(path, graph)| {
            table::write(path, graph.ids(), &[("vertex", Column::Id)])
                .map_err(|error| Failure::cannot_write(path, error))
        })
    }
}
