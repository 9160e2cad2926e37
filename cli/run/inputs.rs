//! A user's program and what it starts from, as `run` and `check` both take them.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use bytesize::ByteSize;
use taskfront::{
    RunOptions, Source,
    internals::{self, Roots},
};
use taskfront_shaders::{Binding, Program};

use super::numbers;
use crate::{failure::Failure, options};

const LARGEST_PROGRAM: u64 = 4 << 20;
/// No adapter binds more.
const LARGEST_BUFFER: u64 = 4 << 30;

#[derive(clap::Args)]
#[command(next_help_heading = "Program")]
pub struct Inputs {
    /// The program
    #[arg(value_name = "FILE.wgsl", required = true)]
    file: Option<PathBuf>,

    /// An argument of the root, or a buffer's contents, as in n=30 or centre=0.5,1,0
    #[arg(value_name = "NAME=NUMBERS", value_parser = pair::<String>)]
    values: Vec<(String, String)>,

    /// The root [default: the file's first task]
    #[arg(long, value_name = "NAME")]
    task: Option<String>,

    /// Start a `@range` task from this many roots
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub count: Option<u32>,

    /// Fill a buffer from a file: its bytes if the name ends in .bin, and else its numbers as text
    #[arg(long, value_name = "NAME=FILE", value_parser = pair::<PathBuf>)]
    load: Vec<(String, PathBuf)>,

    /// Give a buffer this many zero bytes, as in cells=4MiB
    #[arg(long, value_name = "NAME=SIZE", value_parser = pair::<String>)]
    zero: Vec<(String, String)>,

    /// Set an `override`; a bool takes 0 or 1
    #[arg(long = "override", value_name = "NAME=NUMBER", value_parser = pair::<f64>)]
    overrides: Vec<(String, f64)>,

    /// Seed the bound of an `@argmin` or `@argmax`
    #[arg(long = "bound", value_name = "NAME=NUMBER", value_parser = pair::<f64>)]
    bounds: Vec<(String, f64)>,

    /// The most loop trips of one task [default: 131072]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    fuel: Option<u32>,
}

pub fn pair<T: std::str::FromStr<Err: ToString>>(text: &str) -> Result<(String, T), String> {
    let (name, value) = text.split_once('=').ok_or("expected a name, `=` and a value, with no spaces")?;
    Ok((name.into(), value.parse().map_err(|error: T::Err| error.to_string())?))
}

pub fn is_raw(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("bin"))
}

fn read(path: &Path, most: u64) -> Result<Vec<u8>, String> {
    let too_large = || format!("{} is past the limit of {}", path.display(), ByteSize(most));
    if path.metadata().is_ok_and(|metadata| metadata.len() > most) {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(most + 1).read_to_end(&mut bytes));
    match read.map_err(|error| format!("cannot read {}: {error}", path.display()))? as u64 > most {
        true => Err(too_large()),
        false => Ok(bytes),
    }
}

fn read_text(path: &Path, most: u64) -> Result<String, String> {
    String::from_utf8(read(path, most)?).map_err(|_| format!("{} is not UTF-8 text", path.display()))
}

impl Inputs {
    pub fn is_given(&self) -> bool {
        let flags = self.load.len() + self.zero.len() + self.overrides.len() + self.bounds.len();
        self.file.is_some() || self.task.is_some() || self.count.or(self.fuel).is_some() || flags > 0
    }

    /// `options`, with the program's own.
    pub fn options(&self, options: RunOptions) -> RunOptions {
        let options = self.fuel.into_iter().fold(options, RunOptions::fuel);
        self.bounds.iter().fold(options, |options, (name, value)| options.bound(name, *value))
    }

    pub fn program(&self) -> Result<(Source, Program), Failure> {
        let path = self.file.as_deref().expect("it is required");
        let source = Source::new(
            path.display().to_string(),
            read_text(path, LARGEST_PROGRAM).map_err(Failure::bad_input)?,
        );
        let source =
            self.overrides.iter().fold(source, |source, (name, value)| source.with_override(name, *value));
        Ok((source.clone(), Program::parse(source).map_err(Failure::bad_input)?))
    }

    pub fn task(&self, program: &Program) -> Result<usize, Failure> {
        self.task
            .as_ref()
            .map_or(Ok(0), |name| internals::find_task(program, name))
            .map_err(|error| Failure::bad_input(format!("--task: {error}")))
    }

    /// The roots, and the contents of each buffer in the program's order.
    pub fn read(&self, program: &Program) -> Result<(Roots, Vec<Vec<u8>>), Failure> {
        let task = self.task(program)?;
        let (task_name, parameters) = (&program.tasks[task].name, &program.tasks[task].arguments);
        let is_parameter = |name: &str| parameters.fields.iter().any(|(own, ..)| own == name);
        let is_buffer = |name: &str| program.bindings.iter().any(|binding| binding.name == name);
        if let Some((name, _)) = self.values.iter().find(|(name, _)| !is_parameter(name) && !is_buffer(name))
        {
            return Err(Failure::bad_input(format!(
                "`{name}` is neither a buffer nor an argument of `{task_name}`; an `override` takes --override"
            )));
        }
        let mut sources = self
            .load
            .iter()
            .map(|(name, _)| ("--load", name))
            .chain(self.zero.iter().map(|(name, _)| ("--zero", name)));
        if let Some((flag, name)) = sources.find(|(_, name)| !is_buffer(name)) {
            return Err(Failure::bad_input(format!("{flag}: the program has no buffer `{name}`")));
        }

        let mut arguments = vec![0; parameters.bytes as usize];
        for (name, offset, shape) in &parameters.fields {
            let missing = || {
                format!(
                    "`{task_name}` needs it, as in {name}={}",
                    vec!["0"; shape.numbers().count()].join(",")
                )
            };
            let bytes = named(&self.values, name)
                .ok_or_else(missing)
                .and_then(|text| numbers::from_text(text, shape));
            let bytes =
                bytes.map_err(|problem| Failure::bad_input(format!("the argument `{name}`: {problem}")))?;
            arguments[*offset as usize..][..bytes.len()].copy_from_slice(&bytes);
        }
        if program.tasks[task].is_range && self.count.is_none() {
            return Err(Failure::bad_input(format!(
                "--count: `{task_name}` is a `@range` task, so it needs one"
            )));
        }
        let roots = Roots::new(program, task, [&*arguments].into_iter(), self.count);
        let roots = roots.map_err(|error| Failure::bad_input(format!("--count: {error}")))?;
        let buffer = |binding: &Binding| {
            let bytes = self.contents(binding, is_parameter(&binding.name));
            let bytes =
                bytes.map_err(|problem| Failure::bad_input(format!("`{}`: {problem}", binding.name)))?;
            internals::check_size(binding, bytes.len() as u64).map(|()| bytes).map_err(Failure::bad_input)
        };
        Ok((roots, program.bindings.iter().map(buffer).collect::<Result<_, _>>()?))
    }

    fn contents(
        &self,
        Binding { name, kind, min_bytes, shape }: &Binding,
        is_hidden: bool,
    ) -> Result<Vec<u8>, String> {
        let (Some(shape), true) = (shape, kind.is_buffer()) else {
            return Err("a texture or sampler can be bound only from Rust".into());
        };
        let from_text = |text: &str| {
            let mut bytes = numbers::from_text(text, shape)?;
            bytes.resize(bytes.len().max(*min_bytes as usize), 0);
            Ok::<_, String>(bytes)
        };
        let bytes = match (
            named(&self.values, name).filter(|_| !is_hidden),
            named(&self.load, name),
            named(&self.zero, name),
        ) {
            (Some(text), None, None) => from_text(text)?,
            (None, Some(path), None) if is_raw(path) => read(path, LARGEST_BUFFER)?,
            (None, Some(path), None) => {
                let text = read_text(path, LARGEST_BUFFER).map_err(|problem| {
                    problem.replace("UTF-8 text", "UTF-8 text, and its name does not end in .bin")
                })?;
                from_text(&text).map_err(|problem| format!("{}: {problem}", path.display()))?
            }
            (None, None, Some(size)) => match options::size(size)? {
                bytes @ ..=LARGEST_BUFFER => vec![0; bytes as usize],
                _ => return Err(format!("{size} is past the limit of {}", ByteSize(LARGEST_BUFFER))),
            },
            _ => {
                return Err(format!(
                    "this buffer needs exactly one of {name}=NUMBERS, --load {name}=FILE and --zero {name}=SIZE"
                ));
            }
        };
        if bytes.len() % 4 == 0 {
            Ok(bytes)
        } else {
            Err(format!("{} bytes are not a whole number of words", bytes.len()))
        }
    }
}

/// The last of this name.
fn named<'a, T>(pairs: &'a [(String, T)], name: &str) -> Option<&'a T> {
    pairs.iter().rfind(|(own, _)| own == name).map(|(_, value)| value)
}
