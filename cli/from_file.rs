//! The workloads that read a file, as every command takes them.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Args, Subcommand};
use taskfront::RunOptions;
use taskfront_files::{graph, knapsack};
use taskfront_kernels::graphs::{Components, Graph, Metric, Paths};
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

    #[command(flatten)]
    pub options: Options,
}

#[derive(Args)]
pub struct Rooted<Options: Args> {
    /// The vertex to start from, by its id in the file [default: the smallest]
    #[arg(long, value_name = "V", allow_negative_numbers = true)]
    source: Option<u64>,

    /// Follow each arc in both directions
    #[arg(long)]
    undirected: bool,

    #[command(flatten)]
    pub graph: GraphFile<Options>,
}

/// What the file holds.
pub enum Loaded {
    Paths(Paths),
    Components(Components),
    Knapsack(Knapsack),
}

fn open(path: &Path) -> Result<File, Failure> {
    File::open(path).map_err(|error| Failure::bad_input(format!("cannot read {}: {error}", path.display())))
}

impl<OfGraph: Args, Options: Args> FromFile<OfGraph, Options> {
    /// The file, and what `--columns` says of it.
    fn file(&self) -> (&Path, &[String]) {
        match self {
            Self::Bfs(Rooted { graph, .. }) | Self::Sssp(Rooted { graph, .. }) | Self::Components(graph) => {
                (&graph.file, &graph.columns)
            }
            Self::Knapsack { file, columns, .. } => (file, columns),
        }
    }

    pub fn input(&self) -> Use {
        Use::input("the input", self.file().0)
    }

    pub fn load(&self, terminal: &Terminal) -> Result<Loaded, Failure> {
        let (path, columns) = self.file();
        let (name, input) = (&path.display().to_string(), open(path)?);
        let metric = if let Self::Sssp(_) = self { Metric::Weights } else { Metric::Hops };
        let tell = |notes: &[String]| notes.iter().for_each(|note| terminal.notice(note));
        let read = |input| {
            Graph::of_file(graph::Reader { name, metric, columns }.read(input)?)
                .inspect(|graph| tell(graph.notes()))
        };
        Ok(match self {
            Self::Knapsack { .. } => {
                let instance =
                    knapsack::read(name, input, columns).inspect(|instance| tell(&instance.notes))?;
                Loaded::Knapsack(Knapsack::of_file(&instance)?)
            }
            Self::Components(_) => Loaded::Components(Components::new(Arc::new(read(input)?))),
            Self::Bfs(rooted) | Self::Sssp(rooted) => {
                let graph = if rooted.undirected { read(input)?.undirected()? } else { read(input)? };
                if metric == Metric::Weights && !graph.is_weighted() {
                    terminal.notice(format!("{name} has no weights, so each arc counts as 1"));
                }
                let paths = Paths::new(Arc::new(graph), rooted.source);
                Loaded::Paths(paths.map_err(|error| Failure::bad_input(format!("--source: {error}")))?)
            }
        })
    }

    /// Adds the file and line to an error that an arc has caused.
    pub fn blame(&self, error: Error) -> Failure {
        let Error::DistanceOverflow { arc } = &error else { return error.into() };
        let (path, columns) = self.file();
        let name = &path.display().to_string();
        // A pipe cannot be read again.
        let again = Some(path).filter(|path| path.is_file()).and_then(|path| open(path).ok());
        let line = again
            .and_then(|input| graph::Reader { name, metric: Metric::Weights, columns }.find_arc(input, *arc));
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
