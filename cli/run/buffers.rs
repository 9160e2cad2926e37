//! What a user's buffers start with: numbers on the command line, files, zeros or a graph.

use std::path::PathBuf;

use bytesize::ByteSize;
use taskfront::dynamic::{Interface, TaskInfo, VariableInfo};
use taskfront::files::{GraphBuffers, Load, LoadGraph};
use taskfront_files::{Format, numbers};

use crate::failure::Failure;
use crate::files::Use;
use crate::options;
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Buffers {
    /// Fill a buffer from a file: a numpy array if the name ends in .npy, its bytes if in .bin, and else its numbers as text
    #[arg(long, value_name = "NAME=FILE", value_parser = pair::<PathBuf>)]
    load: Vec<(String, PathBuf)>,

    /// The member that each column of a buffer's file fills, as in points=y,x; `_` skips one. Or the columns of --graph, as `sssp` takes them
    #[arg(long, value_name = "NAME=MEMBERS")]
    columns: Vec<String>,

    /// Give a buffer this many zero bytes, as in cells=4MiB
    #[arg(long, value_name = "NAME=SIZE", value_parser = pair::<String>)]
    zero: Vec<(String, String)>,

    /// Fill the buffers `offsets`, `targets` and any `weights` from Matrix Market, DIMACS .gr or an edge list
    #[arg(long, value_name = "FILE")]
    pub graph: Option<PathBuf>,

    /// Give each arc of --graph its mirror too
    #[arg(long, requires = "graph")]
    undirected: bool,

    /// The vertices of --graph have names, even if its first arc is between two numbers
    #[arg(long, requires = "graph")]
    named: bool,
}

/// The bytes of each buffer, in the program's order, and the graph that some are from.
pub struct Contents {
    pub bytes: Vec<Vec<u8>>,
    pub graph: Option<GraphBuffers>,
}

/// Whose limit on a size it is, and its bytes.
pub type Limit<'a> = (&'a str, u64);

pub fn past(what: impl std::fmt::Display, (owner, most): Limit) -> String {
    format!("{what} is past the limit of {} for {owner}", ByteSize(most))
}

pub fn pair<T: std::str::FromStr<Err: ToString>>(text: &str) -> Result<(String, T), String> {
    let (name, value) = text.split_once('=').ok_or("expected a name, `=` and a value, with no spaces")?;
    Ok((name.into(), value.parse().map_err(|error: T::Err| error.to_string())?))
}

/// The last of this name.
pub fn named<'a, T>(pairs: &'a [(String, T)], name: &str) -> Option<&'a T> {
    pairs.iter().rfind(|(given, _)| given == name).map(|(_, value)| value)
}

impl Buffers {
    pub fn is_given(&self) -> bool {
        self.load.len() + self.columns.len() + self.zero.len() > 0 || self.graph.is_some()
    }

    pub fn files(&self) -> impl Iterator<Item = Use> {
        let loaded = |(name, path): &(String, PathBuf)| {
            Use::input(format!("--load {name}"), path).holding(format!("buffer {name}"))
        };
        self.load.iter().map(loaded).chain(self.graph.iter().map(|path| Use::input("--graph", path)))
    }

    /// The buffer that one use of `--columns` is for, if it is for one that is loaded from text, and the list of its columns.
    fn columns_of<'a>(&self, columns: &'a str) -> (Option<&'a str>, &'a str) {
        let is_text = |name| named(&self.load, name).is_some_and(|path| Format::of(path) == Format::Text);
        columns
            .split_once('=')
            .filter(|(name, _)| is_text(name))
            .map_or((None, columns), |(name, list)| (Some(name), list))
    }

    /// What `--columns` says of a `buffer`, or else of the graph.
    fn columns(&self, buffer: Option<&str>) -> Vec<String> {
        let lists =
            self.columns.iter().map(|columns| self.columns_of(columns)).filter(|&(name, _)| name == buffer);
        let lists = Vec::from_iter(lists.map(|(_, list)| list));
        // A later list for a buffer replaces an earlier one.
        let first = if buffer.is_some() { lists.len().saturating_sub(1) } else { 0 };
        lists[first..].iter().flat_map(|list| list.split(',')).map(String::from).collect()
    }

    /// Fails if any name that is given is not one of the `program`'s buffers.
    pub fn check_names(&self, program: &Interface) -> Result<(), Failure> {
        let is_buffer = |name: &str| program.variables.iter().any(|variable| variable.name == name);
        let mut sources = self
            .load
            .iter()
            .map(|(name, _)| ("--load", name))
            .chain(self.zero.iter().map(|(name, _)| ("--zero", name)));
        if let Some((flag, name)) = sources.find(|(_, name)| !is_buffer(name)) {
            return Err(Failure::bad_input(format!("{flag}: the program has no buffer `{name}`")));
        }
        let stray =
            self.columns.iter().find(|columns| self.graph.is_none() && self.columns_of(columns).0.is_none());
        stray.map_or(Ok(()), |columns| {
            let problem =
                pair::<String>(columns).map(|(name, _)| format!("`{name}` is not loaded from a text file"));
            Err(Failure::bad_input(format!("--columns: {}", problem.unwrap_or_else(|problem| problem))))
        })
    }

    /// Some of the `values` on the command line may be for buffers, unless the `root` has arguments of their names. A buffer past the
    /// `limit` is refused before it is allocated.
    pub fn contents(
        &self,
        (program, root): (&Interface, &TaskInfo),
        values: &[(String, String)],
        limit: Limit,
        terminal: &Terminal,
    ) -> Result<Contents, Failure> {
        let columns = self.columns(None);
        let load = LoadGraph::default().columns(&columns).undirected(self.undirected).named(self.named);
        let graph = self.graph.as_ref().map(|path| load.read(path, program)).transpose();
        let mut graph = graph.map_err(|error| Failure::bad_input(format!("--graph: {error}")))?;
        graph.iter().flat_map(|graph| &graph.notes).for_each(|note| terminal.notice(note));
        let buffer = |variable @ VariableInfo { name, min_bytes, .. }: &VariableInfo| {
            let numbers =
                named(values, name).filter(|_| root.parameters.iter().all(|(other, _)| other != name));
            let of_graph =
                graph.iter_mut().flat_map(|graph| &mut graph.buffers).find(|(other, _)| other == name);
            let bytes = self.bytes(
                variable,
                numbers,
                of_graph.map(|(_, bytes)| std::mem::take(bytes)),
                limit,
                terminal,
            );
            match bytes.map_err(|problem| Failure::bad_input(format!("`{name}`: {problem}")))? {
                bytes if bytes.len() < *min_bytes as usize => Err(Failure::bad_input(format!(
                    "the buffer bound to `{name}` has {} bytes, but its type takes {min_bytes}",
                    bytes.len()
                ))),
                bytes => Ok(bytes),
            }
        };
        Ok(Contents { bytes: program.variables.iter().map(buffer).collect::<Result<_, _>>()?, graph })
    }

    fn bytes(
        &self,
        variable: &VariableInfo,
        numbers: Option<&String>,
        of_graph: Option<Vec<u8>>,
        limit: Limit,
        terminal: &Terminal,
    ) -> Result<Vec<u8>, String> {
        let VariableInfo { name, min_bytes, shape, .. } = variable;
        let Some(shape) = shape else {
            return Err("a texture or sampler can be bound only from Rust".into());
        };
        if u64::from(*min_bytes) > limit.1 {
            return Err(past(format_args!("its type, of {},", ByteSize((*min_bytes).into())), limit));
        }
        let bytes = match (numbers, named(&self.load, name), named(&self.zero, name), of_graph) {
            (Some(text), None, None, None) => {
                let mut bytes = numbers::parse(text, shape)?;
                bytes.resize(bytes.len().max(*min_bytes as usize), 0);
                bytes
            }
            (None, Some(path), None, None) => {
                let loaded = Load::new(variable).columns(&self.columns(Some(name))).limit(limit.1).read(path);
                let loaded = loaded.map_err(|error| error.to_string())?;
                loaded.notes.iter().for_each(|note| terminal.notice(note));
                loaded.bytes
            }
            (None, None, Some(size), None) => match options::size(size)? {
                bytes if bytes <= limit.1 => bytemuck::try_zeroed_vec(bytes as usize)
                    .map_err(|()| format!("there is no memory for {size}"))?,
                _ => return Err(past(size, limit)),
            },
            (None, None, None, Some(bytes)) if bytes.len() as u64 > limit.1 => {
                return Err(past("the graph", limit));
            }
            (None, None, None, Some(bytes)) => bytes,
            (.., Some(_)) => return Err("--graph fills this buffer, and nothing else may".into()),
            _ => {
                let graph = if matches!(&**name, "offsets" | "targets" | "weights") {
                    ", or else --graph FILE"
                } else {
                    ""
                };
                return Err(format!(
                    "this buffer needs exactly one of {name}=NUMBERS, --load {name}=FILE and --zero {name}=SIZE{graph}"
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
