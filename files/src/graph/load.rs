//! A graph's file as the buffers of a user's program.

use std::io::Read;
use std::path::Path;

use taskfront_shaders::{Interface, Number, Shape, Value, VariableInfo};

use super::{AnyGraph, Graph, Id, Ids, Metric, Reader, Weight};
use crate::{Error, Result};

/// The names of the buffers. A program may do without the last.
const BUFFERS: [&str; 3] = ["offsets", "targets", "weights"];

/// How to fill a program's buffers `offsets`, `targets` and `weights` from Matrix Market, DIMACS or an edge list.
///
/// Vertices are numbered from 0 in the order of their ids. The arcs of vertex `v` are those from `offsets[v]` up to `offsets[v + 1]`,
/// by rising target. Self-loops are dropped, and of parallel arcs the lightest counts.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct LoadGraph<'a> {
    columns: &'a [String],
    is_undirected: bool,
    is_named: bool,
}

/// What a graph's file gives a program.
#[derive(Debug)]
pub struct GraphBuffers {
    /// The name and the bytes of each buffer.
    pub buffers: Vec<(&'static str, Vec<u8>)>,
    /// What was guessed, and what may not be as the file's author meant.
    pub notes: Vec<String>,
    ids: Ids,
}

impl<'a> LoadGraph<'a> {
    /// Says which column of an edge list is which: the role of each in order, or some as in `weight=km`.
    pub fn columns(self, columns: &'a [String]) -> Self {
        Self { columns, ..self }
    }

    /// Whether each arc has its mirror too.
    pub fn undirected(self, is_undirected: bool) -> Self {
        Self { is_undirected, ..self }
    }

    /// Whether an edge list's vertices have names, even if its first arc is between two numbers.
    pub fn named(self, is_named: bool) -> Self {
        Self { is_named, ..self }
    }

    /// Reads the file for the buffers that `program` declares.
    pub fn read(self, path: impl AsRef<Path>, program: &Interface) -> Result<GraphBuffers> {
        let name = &path.as_ref().display().to_string();
        let open =
            || std::fs::File::open(&path).map_err(|error| Error(format!("cannot read {name}: {error}")));
        self.read_from(name, open, program)
    }

    /// The same, for a file of this `name` whose `contents` are in memory.
    pub fn parse(self, name: &str, contents: &[u8], program: &Interface) -> Result<GraphBuffers> {
        self.read_from(name, || Ok(contents), program)
    }

    fn read_from<R: Read>(
        self,
        name: &str,
        open: impl FnOnce() -> Result<R>,
        program: &Interface,
    ) -> Result<GraphBuffers> {
        let variables = BUFFERS.map(|name| program.variables.iter().find(|variable| variable.name == name));
        if let Some((missing, _)) =
            BUFFERS.iter().zip(&variables[..2]).find(|(_, variable)| variable.is_none())
        {
            return Err(Error(format!(
                "a graph goes into `offsets`, `targets` and any `weights`, but the program has no buffer `{missing}`"
            )));
        }
        let Self { columns, is_named, .. } = self;
        let metric = if variables[2].is_some() { Metric::Weights } else { Metric::Hops };
        let mut arcs = Reader { name, metric, columns, is_named }.read(open()?)?;
        let loops = arcs.ends.iter().filter(|[source, target]| source == target).count();
        arcs.notes
            .extend((loops > 0).then(|| format!("{name}: self-loops are left out, and it has {loops}")));
        match AnyGraph::of_file(arcs)? {
            AnyGraph::Whole(graph) => self.buffers(graph, name, variables),
            AnyGraph::Fractional(graph) => self.buffers(graph, name, variables),
        }
    }

    fn buffers<W: Weight>(
        self,
        graph: Graph<W>,
        file: &str,
        variables: [Option<&VariableInfo>; 3],
    ) -> Result<GraphBuffers> {
        let graph = if self.is_undirected { graph.undirected()? } else { graph };
        let (mut buffers, mut notes) = (Vec::new(), graph.notes().to_vec());
        for (name, variable) in BUFFERS.into_iter().zip(variables) {
            let Some(variable) = variable else { continue };
            let Some(Shape::List(element, _, None)) = &variable.shape else { return Err(unfit(name)) };
            let mut bytes = match (name, &**element) {
                ("offsets", Shape::Number(Number::Unsigned)) => {
                    bytemuck::cast_slice(graph.offsets()).to_vec()
                }
                ("targets", Shape::Number(Number::Unsigned)) => {
                    bytemuck::cast_slice(graph.targets()).to_vec()
                }
                ("weights", &Shape::Number(number)) => {
                    notes.extend(
                        (!graph.is_weighted())
                            .then(|| format!("{file} has no weights, so each arc counts as 1")),
                    );
                    weights(&graph, number).map_err(|problem| Error(format!("{file}: {problem}")))?
                }
                _ => return Err(unfit(name)),
            };
            // A graph may have no arcs, but a buffer has at least one element, and whole words.
            bytes.resize(bytes.len().max(variable.min_bytes as usize).next_multiple_of(4), 0);
            buffers.push((name, bytes));
        }
        Ok(GraphBuffers { buffers, notes, ids: graph.ids })
    }
}

fn unfit(name: &str) -> Error {
    let wanted = if name == "weights" { "an array of numbers" } else { "an `array<u32>`" };
    Error(format!("a graph needs `{name}` to be {wanted} with no fixed length"))
}

fn weights<W: Weight>(graph: &Graph<W>, number: Number) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::with_capacity(graph.targets().len() * number.bytes());
    for source in 0..graph.vertices() {
        for (target, weight) in graph.arcs_from(source) {
            let misfit = |problem| {
                format!(
                    "{problem}, which is the weight of the arc from {} to {}",
                    graph.id(source),
                    graph.id(target)
                )
            };
            bytes.extend(
                &number.bits_of(&Value::Float(weight.into())).map_err(misfit)?.to_le_bytes()
                    [..number.bytes()],
            );
        }
    }
    Ok(bytes)
}

impl GraphBuffers {
    /// How many vertices the graph has.
    pub fn vertices(&self) -> u32 {
        self.ids.count()
    }

    /// The file's id or name of a `vertex`, which is below [`Self::vertices`].
    pub fn id(&self, vertex: u32) -> String {
        match self.ids.of(vertex) {
            Id::Number(number) => number.to_string(),
            Id::Name(name) => name.into(),
        }
    }

    #[doc(hidden)]
    pub fn ids(&self) -> &Ids {
        &self.ids
    }
}
