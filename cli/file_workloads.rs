//! `taskfront bfs`, `sssp`, `components` and `knapsack`

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::{Value, json};
use taskfront_files::graph::Ids;
use taskfront_files::graph::table::{self, Column};
use taskfront_kernels::graphs::partitioned::{Partitioned, PartitionedGraph};
use taskfront_kernels::graphs::{Distances, Graph, Labels, Length};
use taskfront_kernels::knapsack::Knapsack;
use taskfront_kernels::{Comparable, Problem};

use crate::failure::Failure;
use crate::files;
use crate::files::Use;
use crate::from_file::{FromFile, Loaded, Rooted};
use crate::graph_parts::{self, LoadedPart};
use crate::options::WorkloadOptions;
use crate::outcome::{Outcome, merged};
use crate::solve::{solve, solve_partitioned};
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
    if let Some(request) = args.graph_request()
        && graph_parts::is_partitioned(&request, options, terminal)?
    {
        return match &graph_parts::load(&request, terminal)? {
            LoadedPart::Paths(paths) => job.paths(job.solve_part(paths, paths.graph())?, whole_summary),
            LoadedPart::FractionalPaths(paths) => {
                job.paths(job.solve_part(paths, paths.graph())?, fractional_summary)
            }
            LoadedPart::Components(components) => {
                job.components(job.solve_part(components, components.graph())?)
            }
        };
    }
    match &args.load(terminal)? {
        Loaded::Paths(paths) => job.paths(job.solve(paths, paths.graph())?, whole_summary),
        Loaded::FractionalPaths(paths) => job.paths(job.solve(paths, paths.graph())?, fractional_summary),
        Loaded::Components(components) => job.components(job.solve(components, components.graph())?),
        Loaded::Knapsack(knapsack) => job.knapsack(knapsack),
    }
}

/// The greatest of the distances, and their sum.
fn whole_summary(found: &Distances) -> [Value; 2] {
    [json!(found.reached().max()), json!(found.reached().map(u64::from).sum::<u64>())]
}

fn fractional_summary(found: &Distances<f64>) -> [Value; 2] {
    [json!(found.reached().fold(0.0, f64::max)), json!(found.reached().sum::<f64>())]
}

/// The answer to a problem on a graph, with what is printed beside it.
struct Solved<'a, Answer> {
    title: String,
    ids: &'a Ids,
    edges: u32,
    answer: Answer,
    outcome: Outcome,
}

impl Job<'_> {
    fn solve<'a, Answer: Comparable, W: Length>(
        &self,
        problem: &dyn Problem<Answer>,
        graph: &'a Graph<W>,
    ) -> Result<Solved<'a, Answer>, Failure> {
        let (answer, outcome) =
            solve(problem, self.options, self.started, self.terminal, |error| self.args.blame(error))?;
        Ok(Solved { title: problem.to_string(), ids: graph.ids(), edges: graph.edges(), answer, outcome })
    }

    fn solve_part<'a, Answer: Comparable, W: Length>(
        &self,
        problem: &impl Partitioned<Answer = Answer>,
        graph: &'a PartitionedGraph<W>,
    ) -> Result<Solved<'a, Answer>, Failure> {
        let (answer, outcome) =
            solve_partitioned(problem, self.options, self.started, self.terminal, |error| {
                self.args.blame(error)
            })?;
        Ok(Solved { title: problem.to_string(), ids: graph.ids(), edges: graph.edges(), answer, outcome })
    }

    /// `summarise` gives the greatest of the distances, and their sum.
    fn paths<W: Length>(
        &self,
        solved: Solved<Distances<W>>,
        summarise: fn(&Distances<W>) -> [Value; 2],
    ) -> Result<(), Failure> {
        let Solved { title, ids, answer: distances, .. } = &solved;
        let distance = |vertex: u32| distances.of[vertex as usize].to_f64();
        self.write(ids, ("distance", Column::Number(&distance)))?;
        let (reached, [max, sum]) = (distances.reached().count(), summarise(distances));
        let text = format!("{title}: {reached} reached, the furthest at {max}, distances sum to {sum}");
        let fields = json!({ "reached": reached, "max": max, "sum": sum, "relaxed": distances.relaxed });
        self.print_graph(&solved, &text, fields)
    }

    fn components(&self, solved: Solved<Labels>) -> Result<(), Failure> {
        let (labels, sizes) = (&solved.answer, solved.answer.sizes());
        self.write(solved.ids, ("component", Column::Vertex(&|vertex| labels.0[vertex as usize])))?;
        let (count, largest) = (sizes.len(), sizes.iter().max().unwrap_or(&0));
        let text = format!("components: {count}, the largest of {largest} vertices");
        self.print_graph(&solved, &text, json!({ "components": count, "largest": largest }))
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

    fn print_graph<Answer>(&self, solved: &Solved<Answer>, text: &str, fields: Value) -> Result<(), Failure> {
        let (vertices, edges) = (solved.ids.count(), solved.edges);
        let sizes = json!({ "vertices": vertices, "edges": edges });
        self.print(
            &format!("{vertices} vertices, {edges} edges\n{text}"),
            merged(sizes, fields),
            &solved.outcome,
        )
    }

    fn print(&self, text: &str, fields: Value, outcome: &Outcome) -> Result<(), Failure> {
        let (tasks, seconds) = (outcome.tasks, outcome.elapsed.as_secs_f64());
        self.terminal.text(format!("{}\n\n{text}\n{tasks} tasks in {seconds:.3} s", outcome.text()))?;
        self.terminal.json(merged(fields, outcome.json()));
        Ok(())
    }

    fn write(&self, ids: &Ids, result: (&str, Column)) -> Result<(), Failure> {
        let Some(path) = self.output.filter(|_| self.terminal.is_lead()) else { return Ok(()) };
        table::write(path, ids, &[("vertex", Column::Id), result])
            .map_err(|error| Failure::cannot_write(path, error))
    }
}
