//! `taskfront bfs`, `sssp`, `components` and `knapsack`

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::{Value, json};
use taskfront_files::graph::table::{self, Column};
use taskfront_kernels::graphs::{Components, Distances, Graph, Length, Paths};
use taskfront_kernels::knapsack::Knapsack;

use crate::failure::Failure;
use crate::files;
use crate::files::Use;
use crate::from_file::{FromFile, Loaded, Rooted};
use crate::options::WorkloadOptions;
use crate::outcome::{Outcome, merged};
use crate::solve::solve;
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct GraphOptions {
    /// Write each vertex's id and result to this file: parted by a tab, or by a comma if its name ends in .csv, or as a numpy array if in .npy
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    workload: WorkloadOptions,
}

pub type Args = FromFile<GraphOptions, WorkloadOptions>;

struct Job<'a> {
    args: &'a Args,
    options: &'a WorkloadOptions,
    output: Option<&'a Path>,
    started: Instant,
    terminal: &'a Terminal,
}

/// And the file for the results.
pub fn options(args: &Args) -> (&WorkloadOptions, Option<&Path>) {
    match args {
        FromFile::Bfs(Rooted { graph, .. })
        | FromFile::Sssp(Rooted { graph, .. })
        | FromFile::Components(graph) => (&graph.options.workload, graph.options.output.as_deref()),
        FromFile::Knapsack { options, .. } => (options, None),
    }
}

pub fn files(args: &Args) -> Result<Vec<Use>, Failure> {
    let checked =
        |path| files::check_format("--output", path, "text or .npy").map(|()| Use::output("--output", path));
    Ok([args.input()].into_iter().chain(options(args).1.map(checked).transpose()?).collect())
}

pub fn run(args: &Args, terminal: &Terminal) -> Result<(), Failure> {
    let (options, output) = options(args);
    let job = Job { args, options, output, started: Instant::now(), terminal };
    match args.load(terminal)? {
        Loaded::Paths(paths) => job.paths(&paths, |found| {
            [json!(found.reached().max()), json!(found.reached().map(u64::from).sum::<u64>())]
        }),
        Loaded::FractionalPaths(paths) => job.paths(&paths, |found| {
            [json!(found.reached().fold(0.0, f64::max)), json!(found.reached().sum::<f64>())]
        }),
        Loaded::Components(components) => job.components(&components),
        Loaded::Knapsack(knapsack) => job.knapsack(&knapsack),
    }
}

impl Job<'_> {
    /// `summarise` gives the greatest of the distances, and their sum.
    fn paths<W: Length>(
        &self,
        paths: &Paths<W>,
        summarise: fn(&Distances<W>) -> [Value; 2],
    ) -> Result<(), Failure> {
        let (distances, outcome) =
            solve(paths, self.options, self.started, self.terminal, |error| self.args.blame(error))?;
        let distance = |vertex: u32| distances.of[vertex as usize].to_f64();
        self.write(paths.graph(), ("distance", Column::Number(&distance)))?;
        let (reached, [max, sum]) = (distances.reached().count(), summarise(&distances));
        let text = format!("{paths}: {reached} reached, the furthest at {max}, distances sum to {sum}");
        let fields = json!({ "reached": reached, "max": max, "sum": sum, "relaxed": distances.relaxed });
        self.print_graph(paths.graph(), &text, fields, &outcome)
    }

    fn components(&self, components: &Components) -> Result<(), Failure> {
        let (labels, outcome) = solve(components, self.options, self.started, self.terminal, Failure::from)?;
        let (graph, sizes) = (components.graph(), labels.sizes());
        self.write(graph, ("component", Column::Vertex(&|vertex| labels.0[vertex as usize])))?;
        let (count, largest) = (sizes.len(), sizes.iter().max().unwrap_or(&0));
        let text = format!("components: {count}, the largest of {largest} vertices");
        self.print_graph(graph, &text, json!({ "components": count, "largest": largest }), &outcome)
    }

    /// A packing that is not proven is printed, and then the command fails with the reason.
    fn knapsack(&self, knapsack: &Knapsack) -> Result<(), Failure> {
        let (packing, outcome) = solve(knapsack, self.options, self.started, self.terminal, Failure::from)?;
        let (value, weight, items, proven) =
            (packing.value, packing.weight, packing.items, packing.doubt.is_none());
        let standing = if proven { "proven best" } else { "the best so far, NOT PROVEN" };
        let text = format!(
            "{knapsack}: value {value}, {standing}\nWeight {weight} of {}, in the items {items:?}, counted from 0",
            knapsack.capacity()
        );
        self.print(
            &text,
            json!({ "value": value, "items": items, "proven": proven, "weight": weight }),
            &outcome,
        )?;
        packing.doubt.map_or(Ok(()), |doubt| Err(doubt.into()))
    }

    fn print_graph<W: Length>(
        &self,
        graph: &Graph<W>,
        text: &str,
        fields: Value,
        outcome: &Outcome,
    ) -> Result<(), Failure> {
        let (vertices, edges) = (graph.vertices(), graph.edges());
        let sizes = json!({ "vertices": vertices, "edges": edges });
        self.print(&format!("{vertices} vertices, {edges} edges\n{text}"), merged(sizes, fields), outcome)
    }

    fn print(&self, text: &str, fields: Value, outcome: &Outcome) -> Result<(), Failure> {
        let (tasks, seconds) = (outcome.tasks, outcome.elapsed.as_secs_f64());
        self.terminal.text(format!("{}\n\n{text}\n{tasks} tasks in {seconds:.3} s", outcome.text()))?;
        self.terminal.json(merged(fields, outcome.json()));
        Ok(())
    }

    fn write<W: Length>(&self, graph: &Graph<W>, result: (&str, Column)) -> Result<(), Failure> {
        let Some(path) = self.output else { return Ok(()) };
        table::write(path, graph.ids(), &[("vertex", Column::Id), result])
            .map_err(|error| Failure::cannot_write(path, error))
    }
}
