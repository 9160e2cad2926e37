//! The workloads that read a file, as every command takes them.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Args, Subcommand};
use taskfront::RunOptions;
use taskfront_files::graph::{AnyGraph, Ids, Reader};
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

pub fn open(path: &Path) -> Result<File, Failure> {
    File::open(path).map_err(|error| Failure::bad_input(format!("cannot read {}: {error}", path.display())))
}

/// What a command asks of a graph's file.
pub struct GraphRequest<'a> {
    pub path: &'a Path,
    name: String,
    metric: Metric,
    columns: &'a [String],
    is_named: bool,
    pub is_undirected: bool,
    /// For a search, its `--source`.
    source: Option<Option<&'a str>>,
}

impl<Options: Args> GraphFile<Options> {
    fn request(&self, metric: Metric) -> GraphRequest<'_> {
        GraphRequest {
            path: &self.file,
            name: self.file.display().to_string(),
            metric,
            columns: &self.columns,
            is_named: self.named,
            is_undirected: false,
            source: None,
        }
    }
}

impl<Options: Args> Rooted<Options> {
    fn request(&self, metric: Metric) -> GraphRequest<'_> {
        GraphRequest {
            is_undirected: self.undirected,
            source: Some(self.source.as_deref()),
            ..self.graph.request(metric)
        }
    }
}

impl GraphRequest<'_> {
    pub fn reader(&self) -> Reader<'_> {
        Reader { name: &self.name, metric: self.metric, columns: self.columns, is_named: self.is_named }
    }

    /// Prints the `notes` of a file that has been read, and whether it lacks weights that were wanted.
    pub fn tell(&self, notes: &[String], is_weighted: bool, terminal: &Terminal) {
        notes.iter().for_each(|note| terminal.notice(note));
        if self.metric == Metric::Weights && !is_weighted {
            terminal.notice(format!("{} has no weights, so each arc counts as 1", self.name));
        }
    }

    /// For a search, the vertex that it starts from.
    pub fn source(&self, ids: &Ids) -> Result<Option<u32>, Failure> {
        let source = self.source.map(|id| id.map_or(Ok(0), |id| ids.find(id))).transpose();
        source.map_err(|error| Failure::bad_input(format!("--source: {error}")))
    }

    fn paths<W: Length>(&self, graph: Graph<W>) -> Result<Paths<W>, Failure> {
        let source = self.source(graph.ids())?.expect("only a search has paths");
        Ok(Paths::new(Arc::new(if self.is_undirected { graph.undirected()? } else { graph }), source))
    }

    fn load(&self, terminal: &Terminal) -> Result<Loaded, Failure> {
        let arcs = self.reader().read(open(self.path)?)?;
        self.tell(&arcs.notes, arcs.weights.is_some(), terminal);
        Ok(match AnyGraph::of_file(arcs)? {
            AnyGraph::Whole(graph) if self.source.is_none() => {
                Loaded::Components(Components::new(Arc::new(graph)))
            }
            AnyGraph::Whole(graph) => Loaded::Paths(self.paths(graph)?),
            AnyGraph::Fractional(graph) => Loaded::FractionalPaths(self.paths(graph)?),
        })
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

    /// What is asked of the file, if it is a graph's.
    pub fn graph_request(&self) -> Option<GraphRequest<'_>> {
        match self {
            Self::Bfs(rooted) => Some(rooted.request(Metric::Hops)),
            Self::Sssp(rooted) => Some(rooted.request(Metric::Weights)),
            Self::Components(file) => Some(file.request(Metric::Hops)),
            Self::Knapsack { .. } => None,
        }
    }

    pub fn load(&self, terminal: &Terminal) -> Result<Loaded, Failure> {
        let Self::Knapsack { file, columns, .. } = self else {
            return self.graph_request().expect("the others read graphs").load(terminal);
        };
        let instance = knapsack::read(&file.display().to_string(), open(file)?, columns)?;
        instance.notes.iter().for_each(|note| terminal.notice(note));
        Ok(Loaded::Knapsack(Knapsack::of_file(&instance)?))
    }

    /// Adds the file and line to an error that an arc has caused.
    pub fn blame(&self, error: Error) -> Failure {
        let (Error::DistanceOverflow { arc, .. }, Some(request)) = (&error, self.graph_request()) else {
            return error.into();
        };
        let (name, reader) = (&request.name, request.reader());
        // A pipe cannot be read again.
        let again = || Some(request.path).filter(|path| path.is_file()).and_then(|path| open(path).ok());
        let ids = again().and_then(|input| reader.read_ids(input).ok());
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
