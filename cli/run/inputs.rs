//! A user's program and what it starts from, as `run` and `check` both take them.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use taskfront::dynamic::{Interface, TaskInfo, Value, VariableInfo};
use taskfront::{RunOptions, Source};
use taskfront_files::numbers;

use crate::failure::Failure;
use crate::files::Use;
use crate::terminal::Terminal;
use crate::{files, options};

const LARGEST_PROGRAM: u64 = 4 << 20;

/// A root's arguments, by name.
pub type Arguments<'a> = Vec<(&'a str, Value)>;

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

    /// The member that each column of a buffer's file fills, as in points=y,x; `_` skips one
    #[arg(long, value_name = "NAME=MEMBERS", value_parser = pair::<String>)]
    columns: Vec<(String, String)>,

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
    files::has_extension(path, "bin")
}

/// Whose limit on a size it is, and its bytes.
pub type Limit<'a> = (&'a str, u64);

fn past(what: impl Display, (owner, most): Limit) -> String {
    format!("{what} is past the limit of {} for {owner}", ByteSize(most))
}

fn unreadable(path: &Path, error: std::io::Error) -> String {
    format!("cannot read {}: {error}", path.display())
}

fn read(path: &Path, limit @ (_, most): Limit) -> Result<Vec<u8>, String> {
    let too_large = || past(path.display(), limit);
    if path.metadata().is_ok_and(|metadata| metadata.len() > most) {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(most.saturating_add(1)).read_to_end(&mut bytes));
    match read.map_err(|error| unreadable(path, error))? as u64 > most {
        true => Err(too_large()),
        false => Ok(bytes),
    }
}

impl Inputs {
    pub fn is_given(&self) -> bool {
        let flags =
            self.load.len() + self.columns.len() + self.zero.len() + self.overrides.len() + self.bounds.len();
        self.file.is_some() || self.task.is_some() || self.count.or(self.fuel).is_some() || flags > 0
    }

    /// `options`, with the program's own.
    pub fn options(&self, options: RunOptions) -> RunOptions {
        let options = self.fuel.into_iter().fold(options, RunOptions::fuel);
        self.bounds.iter().fold(options, |options, (name, value)| options.bound(name, *value))
    }

    pub fn program(&self) -> Result<(Source, Interface), Failure> {
        let path = self.file.as_deref().expect("it is required");
        let text = read(path, ("a program", LARGEST_PROGRAM)).and_then(|bytes| {
            String::from_utf8(bytes).map_err(|_| format!("{} is not UTF-8 text", path.display()))
        });
        let source = Source::new(path.display().to_string(), text.map_err(Failure::bad_input)?);
        let source =
            self.overrides.iter().fold(source, |source, (name, value)| source.with_override(name, *value));
        Ok((source.clone(), Interface::parse(source).map_err(Failure::bad_input)?))
    }

    fn task<'a>(&self, program: &'a Interface) -> Result<&'a TaskInfo, Failure> {
        let Some(name) = &self.task else { return Ok(&program.tasks[0]) };
        program.tasks.iter().find(|task| task.name == *name).ok_or_else(|| {
            let names = Vec::from_iter(program.tasks.iter().map(|task| format!("`{}`", task.name)));
            Failure::bad_input(format!(
                "--task: the program has no task `{name}`; it has {}",
                names.join(", ")
            ))
        })
    }

    pub fn files(&self) -> impl Iterator<Item = Use> {
        let loaded = |(name, path): &(String, PathBuf)| {
            Use::input(format!("--load {name}"), path).holding(format!("buffer {name}"))
        };
        self.file.iter().map(|path| Use::input("the program", path)).chain(self.load.iter().map(loaded))
    }

    /// The root's task and arguments. It also fails if any name that is given is not the program's.
    pub fn root<'a>(&self, program: &'a Interface) -> Result<(&'a TaskInfo, Arguments<'a>), Failure> {
        let task = self.task(program)?;
        let (task_name, parameters) = (&task.name, &task.parameters);
        let is_parameter = |name: &str| parameters.iter().any(|(given, ..)| given == name);
        let is_buffer = |name: &str| program.variables.iter().any(|binding| binding.name == name);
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
        let is_text = |name| named(&self.load, name).is_some_and(|path| !is_raw(path));
        if let Some((name, _)) = self.columns.iter().find(|(name, _)| !is_text(name)) {
            return Err(Failure::bad_input(format!("--columns: `{name}` is not loaded from a text file")));
        }

        let mut arguments = Vec::new();
        for (name, shape) in parameters {
            let missing = || {
                format!(
                    "`{task_name}` needs it, as in {name}={}",
                    vec!["0"; shape.count() as usize].join(",")
                )
            };
            let bytes =
                named(&self.values, name).ok_or_else(missing).and_then(|text| numbers::parse(text, shape));
            let bytes =
                bytes.map_err(|problem| Failure::bad_input(format!("the argument `{name}`: {problem}")))?;
            arguments.push((&**name, shape.decode(&bytes)));
        }
        match (task.is_range, self.count) {
            (true, None) => {
                Err(Failure::bad_input(format!("--count: `{task_name}` is a `@range` task, so it needs one")))
            }
            (false, Some(_)) => {
                Err(Failure::bad_input(format!("--count: `{task_name}` is not a `@range` task")))
            }
            _ => Ok((task, arguments)),
        }
    }

    /// The contents of each buffer, in the program's order. One past the `limit` is refused before it is allocated.
    pub fn buffers(
        &self,
        program: &Interface,
        limit: Limit,
        terminal: &Terminal,
    ) -> Result<Vec<Vec<u8>>, Failure> {
        let parameters = &self.task(program)?.parameters;
        let buffer = |binding: &VariableInfo| {
            let is_hidden = parameters.iter().any(|(name, ..)| *name == binding.name);
            let bytes = self.contents(binding, is_hidden, limit, terminal);
            let bytes =
                bytes.map_err(|problem| Failure::bad_input(format!("`{}`: {problem}", binding.name)))?;
            match (bytes.len(), binding.min_bytes as usize) {
                (given, least) if given < least => Err(Failure::bad_input(format!(
                    "the buffer bound to `{}` has {given} bytes, but its type takes {least}",
                    binding.name
                ))),
                _ => Ok(bytes),
            }
        };
        program.variables.iter().map(buffer).collect()
    }

    /// `is_hidden` says that an argument of the root has the buffer's name.
    fn contents(
        &self,
        binding: &VariableInfo,
        is_hidden: bool,
        limit: Limit,
        terminal: &Terminal,
    ) -> Result<Vec<u8>, String> {
        let VariableInfo { name, min_bytes, shape, .. } = binding;
        let Some(shape) = shape else {
            return Err("a texture or sampler can be bound only from Rust".into());
        };
        if u64::from(*min_bytes) > limit.1 {
            return Err(past(format_args!("its type, of {},", ByteSize((*min_bytes).into())), limit));
        }
        let padded = |mut bytes: Vec<u8>| {
            bytes.resize(bytes.len().max(*min_bytes as usize), 0);
            bytes
        };
        let bytes = match (
            named(&self.values, name).filter(|_| !is_hidden),
            named(&self.load, name),
            named(&self.zero, name),
        ) {
            (Some(text), None, None) => padded(numbers::parse(text, shape)?),
            (None, Some(path), None) if is_raw(path) => read(path, limit)?,
            (None, Some(path), None) if files::has_extension(path, "npy") => {
                return Err(
                    "cannot read a .npy file; save it with `tofile`, under a name that ends in .bin".into()
                );
            }
            (None, Some(path), None) => {
                let columns = named(&self.columns, name).into_iter().flat_map(|list| list.split(','));
                let (columns, file) =
                    (&Vec::from_iter(columns.map(String::from)), &path.display().to_string());
                let reader =
                    numbers::Reader { name: file, buffer: name, shape, columns, most_bytes: limit.1 };
                let read = reader.read(File::open(path).map_err(|error| unreadable(path, error))?);
                let numbers = read.map_err(|error| {
                    error
                        .to_string()
                        .replace("UTF-8 text", "UTF-8 text, or as bytes under a name that ends in .bin")
                })?;
                numbers.notes.iter().for_each(|note| terminal.notice(note));
                padded(numbers.bytes)
            }
            (None, None, Some(size)) => match options::size(size)? {
                bytes if bytes <= limit.1 => bytemuck::try_zeroed_vec(bytes as usize)
                    .map_err(|()| format!("there is no memory for {size}"))?,
                _ => return Err(past(size, limit)),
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
            Err(format!("{} bytes are not a whole number of words; `f16` must come in pairs", bytes.len()))
        }
    }
}

/// The last of this name.
fn named<'a, T>(pairs: &'a [(String, T)], name: &str) -> Option<&'a T> {
    pairs.iter().rfind(|(given, _)| given == name).map(|(_, value)| value)
}
