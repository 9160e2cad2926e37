//! A user's program and what it starts from, as `run` and `check` both take them.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use taskfront::dynamic::{Interface, TaskInfo, Value};
use taskfront::{RunOptions, Source};
use taskfront_files::numbers;

use super::buffers::{Buffers, Contents, Limit, named, pair, past};
use crate::failure::Failure;
use crate::files::Use;
use crate::terminal::Terminal;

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

    /// Start a `@range` task from this many roots [default: one for each vertex of --graph]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    count: Option<u32>,

    #[command(flatten)]
    buffers: Buffers,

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

fn read(path: &Path) -> Result<String, String> {
    let (mut bytes, name) = (Vec::new(), path.display());
    let read = File::open(path).and_then(|file| file.take(LARGEST_PROGRAM + 1).read_to_end(&mut bytes));
    match read.map_err(|error| format!("cannot read {name}: {error}"))? as u64 > LARGEST_PROGRAM {
        true => Err(past(name, ("a program", LARGEST_PROGRAM))),
        false => String::from_utf8(bytes).map_err(|_| format!("{name} is not UTF-8 text")),
    }
}

impl Inputs {
    pub fn is_given(&self) -> bool {
        let has_flags = self.buffers.is_given() || self.overrides.len() + self.bounds.len() > 0;
        self.file.is_some() || self.task.is_some() || self.count.or(self.fuel).is_some() || has_flags
    }

    /// `options`, with the program's own.
    pub fn options(&self, options: RunOptions) -> RunOptions {
        let options = self.fuel.into_iter().fold(options, RunOptions::fuel);
        self.bounds.iter().fold(options, |options, (name, value)| options.bound(name, *value))
    }

    pub fn program(&self) -> Result<(Source, Interface), Failure> {
        let path = self.file.as_deref().expect("it is required");
        let source = Source::new(path.display().to_string(), read(path).map_err(Failure::bad_input)?);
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
        self.file.iter().map(|path| Use::input("the program", path)).chain(self.buffers.files())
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
        self.buffers.check_names(program)?;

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
            (true, None) if self.buffers.graph.is_none() => {
                Err(Failure::bad_input(format!("--count: `{task_name}` is a `@range` task, so it needs one")))
            }
            (false, Some(_)) => {
                Err(Failure::bad_input(format!("--count: `{task_name}` is not a `@range` task")))
            }
            _ => Ok((task, arguments)),
        }
    }

    /// What the buffers start with. One past the `limit` is refused before it is allocated.
    pub fn contents(
        &self,
        program: &Interface,
        limit: Limit,
        terminal: &Terminal,
    ) -> Result<Contents, Failure> {
        self.buffers.contents((program, self.task(program)?), &self.values, limit, terminal)
    }

    /// How many roots the `task` has, if it is a range.
    pub fn count(&self, task: &TaskInfo, contents: &Contents) -> Option<u32> {
        self.count.or(contents.graph.as_ref().map(|graph| graph.vertices())).filter(|_| task.is_range)
    }
}
