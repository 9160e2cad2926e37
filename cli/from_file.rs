//! The workloads that read a file, as every command takes them.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Args, Subcommand};
use taskfront::RunOptions;
use taskfront_files::graph::{AnyGraph, Reader};
use taskfront_files::knapsack;
use taskfront_kernels::graphs::{Components, Graph, Length, Metric, Paths};
use taskfront_kernels::knapsack::Knapsack;
use taskfront_kernels::{Error, Problem, Verified};

use crate::failure::Failure;
use crate::files::Use;
use crate::terminal::Terminal;

/// One of them, with a command's options: those for a graph, or those for the knapsack.
#[derive(Subcommand)]
pub enum FromFile<OfGraph: Args, Options: Args> {
    /// The hops from one vertex of a graph to each, by breadth-first search
    Bfs(Rooted<OfGraph>),
    /// The shortest distances from one vertex of a graph to each
    Sssp(Rooted<OfGraph>),
    /// The weakly connected components of a graph
    Components(GraphFile<OfGraph>),
    /// The most valuable set of items that fits, by branch and bound
    Knapsack {
        /// The count of items, the capacity, and then a profit and a weight for each item
        file: PathBuf,

        /// An item's columns in order, as in weight,profit; `_` skips one [default: by the header, or profit,weight]
        #[arg(long, value_name = "ROLES", value_delimiter = ',', allow_hyphen_values = true)]
        columns: Vec<String>,

        #[command(flatten)]
        options: Options,
    },
}

#[derive(Args)]
pub struct GraphFile<Options: Args> {
    /// Matrix Market, DIMACS .gr or an edge list, gzipped or not
    pub file: PathBuf,

    /// An edge list's columns in order, as in _,source,target,weight, or some by their names, as in weight=km
    #[arg(long, value_name = "ROLES", value_delimiter = ',', allow_hyphen_values = true)]
    columns: Vec<String>,

    /// An edge list's vertices have names, even if its first arc is between two numbers
    #[arg(long)]
    named: bool,

    #[command(flatten)]
    pub options: Options,
}

#[derive(Args)]
pub struct Rooted<Options: Args> {
    /// The vertex to start from, by its id or its name in the file [default: the first in order]
    #[arg(long, value_name = "V", allow_negative_numbers = true)]
    source: Option<String>,

    /// Follow each arc in both directions
    #[arg(long)]
    undirected: bool,

    #[command(flatten)]
    pub graph: GraphFile<Options>,
}

/// What the file holds.
pub enum Loaded {
    Paths(Paths),
    FractionalPaths(Paths<f64>),
    Components(Components),
    Knapsack(Knapsack),
}

fn open(path: &Path) -> Result<File, Failure> {
    File::open(path).map_err(|error| Failure::bad_input(format!("cannot read {}: {error}", path.display())))
}

impl<Options: Args> GraphFile<Options> {
    fn reader<'a>(&'a self, name: &'a str, metric: Metric) -> Reader<'a> {
        Reader { name, metric, columns: &self.columns, is_named: self.named }
    }
}

impl<Options: Args> Rooted<Options> {
    fn paths<W: Length>(&self, graph: Graph<W>) -> Result<Paths<W>, Failure> {
        let source = self.source.as_ref().map_or(Ok(0), |id| graph.ids().find(id));
        let source = source.map_err(|error| Failure::bad_input(format!("--source: {error}")))?;
        Ok(Paths::new(Arc::new(if self.undirected { graph.undirected()? } else { graph }), source))
    }
}

impl<OfGraph: Args, Options: Args> FromFile<OfGraph, Options> {
    fn path(&self) -> &Path {
        match self {
            Self::Bfs(Rooted { graph, .. }) | Self::Sssp(Rooted { graph, .. }) | Self::Components(graph) => {
                &graph.file
            }
            Self::Knapsack { file, .. } => file,
        }
    }

    pub fn input(&self) -> Use {
        Use::input("the input", self.path())
    }

    pub fn load(&self, terminal: &Terminal) -> Result<Loaded, Failure> {
        let (name, input) = (&self.path().display().to_string(), open(self.path())?);
        let tell = |notes: &[String]| notes.iter().for_each(|note| terminal.notice(note));
        let (rooted, file, metric) = match self {
            Self::Knapsack { columns, .. } => {
                let instance =
                    knapsack::read(name, input, columns).inspect(|instance| tell(&instance.notes))?;
                return Ok(Loaded::Knapsack(Knapsack::of_file(&instance)?));
            }
            Self::Components(file) => (None, file, Metric::Hops),
            Self::Bfs(rooted) => (Some(rooted), &rooted.graph, Metric::Hops),
            Self::Sssp(rooted) => (Some(rooted), &rooted.graph, Metric::Weights),
        };
        let arcs = file.reader(name, metric).read(input).inspect(|arcs| tell(&arcs.notes))?;
        if metric == Metric::Weights && arcs.weights.is_none() {
            terminal.notice(format!("{name} has no weights, so each arc counts as 1"));
        }
        Ok(match (AnyGraph::of_file(arcs)?, rooted) {
            (AnyGraph::Whole(graph), None) => Loaded::Components(Components::new(Arc::new(graph))),
            (AnyGraph::Whole(graph), Some(rooted)) => Loaded::Paths(rooted.paths(graph)?),
            (AnyGraph::Fractional(graph), rooted) => {
                Loaded::FractionalPaths(rooted.expect("only `sssp` reads weights").paths(graph)?)
            }
        })
    }

    /// Adds the file and line to an error that an arc has caused.
    pub fn blame(&self, error: Error) -> Failure {
        let (Error::DistanceOverflow { arc, .. }, Self::Sssp(Rooted { graph, .. })) = (&error, self) else {
            return error.into();
        };
        let name = &graph.file.display().to_string();
        // A pipe cannot be read again.
        let again = || Some(&graph.file).filter(|path| path.is_file()).and_then(|path| open(path).ok());
        let reader = graph.reader(name, Metric::Weights);
        let ids = again().and_then(|input| reader.read(input).ok()).map(|arcs| arcs.ids);
        let line =
            ids.and_then(|ids| reader.find_arc(again()?, arc.map(|end| ids.of(end.min(ids.count() - 1)))));
        Failure::bad_input(format!(
            "{name}{}: {error}",
            line.map(|line| format!(":{line}")).unwrap_or_default()
        ))
    }

    /// The problem, with each of its forms held to the serial answer.
    pub fn verified(&self, options: &RunOptions, terminal: &Terminal) -> Result<Box<dyn Problem>, Failure> {
        fn boxed(problem: impl Problem + 'static) -> Box<dyn Problem> {
            Box::new(problem)
        }
        let problem = match self.load(terminal)? {
            Loaded::Paths(paths) => Verified::new(paths, options).map(boxed),
            Loaded::FractionalPaths(paths) => Verified::new(paths, options).map(boxed),
            Loaded::Components(components) => Verified::new(components, options).map(boxed),
            Loaded::Knapsack(knapsack) => Verified::new(knapsack, options).map(boxed),
        };
        problem.map_err(|error| self.blame(error))
    }
}

impl<Options: Args> FromFile<Options, Options> {
    pub fn options(&self) -> &Options {
        match self {
            Self::Bfs(Rooted { graph, .. }) | Self::Sssp(Rooted { graph, .. }) | Self::Components(graph) => {
                &graph.options
            }
            Self::Knapsack { options, .. } => options,
        }
    }
}
