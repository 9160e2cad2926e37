//! `bfs` and `sssp` beside their rivals, on a grid and on a skewed graph.

mod generate;
mod per_level;
mod ranks;
mod reading;

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use taskfront::cpu::Executor;
use taskfront::gpu::Gpu;
use taskfront::{RunOptions, Runtime};
use taskfront_kernels::graphs::{Distances, Paths};
use taskfront_kernels::{Error, Problem, Result};
use taskfront_measure::Timing;

pub(crate) use self::generate::Edges;
use self::per_level::PerLevel;
use crate::contest;
use crate::contest::Entrant;
use crate::rivals::petgraph::Searches;

fn skewed() -> Edges {
    Edges::skewed(20, 10_000_000)
}

fn graphs() -> [Edges; 2] {
    [Edges::grid(1000), skewed()]
}

/// One search, and the serial answer to it.
struct Search {
    title: String,
    paths: Paths,
    expected: Distances,
}

impl Search {
    fn all() -> impl Iterator<Item = Result<Self>> {
        graphs().into_iter().flat_map(|edges| [false, true].map(|is_weighted| Self::new(&edges, is_weighted)))
    }

    fn new(edges: &Edges, is_weighted: bool) -> Result<Self> {
        let paths = Paths::new(Arc::new(edges.graph(is_weighted)?), edges.source);
        let title = format!("{paths} in a {} with {} edges", edges.name, paths.graph().edges());
        Ok(Self { title, expected: paths.serially(&RunOptions::default())?.0, paths })
    }

    /// Work is counted as Dijkstra's, whatever a contestant has done.
    fn timing_of(&self, elapsed: Duration) -> Timing {
        Timing { work: self.expected.relaxed, elapsed, device_time: None }
    }

    /// The same, if the distances that were `found` are right.
    fn timing(&self, found: &[u32], elapsed: Duration) -> Result<Timing> {
        let timing = self.timing_of(elapsed);
        (found == self.expected.of).then_some(timing).ok_or(Error::WrongAnswer("a distance is wrong".into()))
    }

    /// One of Taskfront's forms. `most` is the most arcs that any of its runs has relaxed.
    fn entrant<'a>(
        &'a self,
        name: String,
        most: &'a Cell<u64>,
        run: impl Fn() -> Result<(Duration, Distances)> + 'a,
    ) -> Entrant<'a> {
        Entrant::new(name, move || {
            let (elapsed, found) = run()?;
            most.set(most.get().max(found.relaxed));
            self.timing(&found.of, elapsed)
        })
    }

    /// The first `relaxed.len()` entrants are Taskfront's, and the rest its rivals.
    fn hold(&self, mut entrants: Vec<Entrant>, relaxed: &[Cell<u64>], allowed: Duration) -> Result<()> {
        let turns = contest::hold(&mut entrants, allowed)?;
        println!("\n{}: medians of {turns} turns by the host's clock; every answer checked", self.title);
        println!(
            "  {:28} {:>9} {:>10} {:>22} {:>24}",
            "", "ms", "M edges/s", "most relaxed/Dijkstra", "the first's speed over it"
        );
        for (number, entrant) in entrants.iter().enumerate().filter(|(_, entrant)| entrant.error.is_none()) {
            let (rate, work) = (entrant.rates().median(), self.expected.relaxed as f64);
            let relaxed = relaxed
                .get(number)
                .map(|most| format!("{:.2}", most.get() as f64 / work))
                .unwrap_or_default();
            let ratio = entrants[0].rates().over(&entrant.rates()).median();
            println!(
                "  {:28} {:9.1} {:10.1} {relaxed:>22} {ratio:24.2}",
                entrant.name,
                1e3 * work / rate,
                rate / 1e6
            );
        }
        contest::report_failures(&entrants)
    }
}

/// Prints a table for each search on a GPU, spending about `allowed` on each.
pub fn report_gpu(gpu: &Gpu, allowed: Duration) -> Result<()> {
    let mut result = Ok(());
    for search in Search::all() {
        let (search, limits) = (&search?, &RunOptions::default().timeout(allowed));
        let variants: Vec<_> = contest::variants(gpu).collect();
        let relaxed = vec![Cell::new(0); variants.len()];
        let (mut entrants, mut resident) = (Vec::new(), 1);
        for ((name, options), most) in variants.into_iter().zip(&relaxed) {
            let program = taskfront_kernels::compile_for(gpu, search.paths.source(), options)?;
            let empty = Paths::new(Arc::new(Edges::grid(1).graph(search.paths.graph().is_weighted())?), 0);
            resident = resident.max(empty.run(&program, limits)?.workgroups);
            let run = move || search.paths.run(&program, limits).map(|report| (report.elapsed, report.value));
            entrants.push(search.entrant(name, most, run));
        }
        for (name, shares_long_rows) in [("per-level", false), ("per-level, sharing long rows", true)] {
            if !search.paths.graph().is_weighted() {
                let baseline = PerLevel::new(gpu, &search.paths, resident, shares_long_rows);
                entrants.push(Entrant::new(name, move || {
                    baseline.as_ref().map_err(Error::clone)?.run(&search.expected)
                }));
            }
        }
        result = result.and(search.hold(entrants, &relaxed, allowed));
    }
    result
}

/// Prints the speed of the graph workloads on the CPU, beside their rivals.
pub fn report_cpu(threads: u32, allowed: Duration) -> Result<()> {
    let (executor, limits) = (Executor::builder().threads(threads).build()?, RunOptions::default());
    Search::all().try_for_each(|search| {
        let (search, relaxed) = (search?, [Cell::new(0), Cell::new(0)]);
        let program = Runtime::new().cpu(&executor).compile(search.paths.source())?;
        let in_wgsl = || search.paths.run(&program, &limits).map(|report| (report.elapsed, report.value));
        let (rival, ([source, _], _)) = (Searches::new(search.paths.graph()), search.paths.roots());
        let ours = || {
            let report = search.paths.in_rust(&executor, &limits).expect("it has a form in Rust")?;
            Ok((report.elapsed, report.value))
        };
        let petgraph = || {
            let (found, elapsed) =
                if search.paths.graph().is_weighted() { rival.sssp(source) } else { rival.bfs(source) };
            search.timing(&found, elapsed)
        };
        let entrants = vec![
            search.entrant(format!("{threads} threads"), &relaxed[0], ours),
            search.entrant(format!("{threads} threads, from WGSL"), &relaxed[1], in_wgsl),
            Entrant::new("serial, on plain arrays", || {
                let (started, (found, _)) = (Instant::now(), search.paths.serially(&limits)?);
                search.timing(&found.of, started.elapsed())
            }),
            Entrant::new("petgraph", petgraph),
        ];
        search.hold(entrants, &relaxed, allowed)
    })
}

/// Prints each rank's memory and the speed of `bfs` under `mpirun`, on the skewed graph. `taskfront` and GNU `time` are on the path.
pub fn report_ranks(allowed: Duration) -> Result<(), Box<dyn std::error::Error>> {
    ranks::report(&skewed(), allowed)
}

/// Prints how fast each graph's files are read.
pub fn report_reading(allowed: Duration) -> Result<()> {
    graphs().iter().try_for_each(|edges| reading::report(edges, allowed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn petgraph_and_the_per_level_searches_agree_with_the_serial_one() {
        let (gpu, edges) = (Gpu::new().unwrap(), Edges::skewed(10, 8000));
        let [bfs, sssp] = [false, true].map(|is_weighted| Search::new(&edges, is_weighted).unwrap());
        let rival = Searches::new(sssp.paths.graph());
        assert!(
            rival.bfs(edges.source).0 == bfs.expected.of && rival.sssp(edges.source).0 == sssp.expected.of
        );
        for shares_long_rows in [false, true] {
            let baseline = PerLevel::new(&gpu, &bfs.paths, 2, shares_long_rows).unwrap();
            assert_eq!(baseline.run(&bfs.expected).unwrap().work, bfs.expected.relaxed);
            assert!(matches!(baseline.run(&sssp.expected), Err(Error::WrongAnswer(_))));
        }
    }
}
