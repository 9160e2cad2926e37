//! How fast graph files are read, up to a graph that is ready to search.

use std::fmt::Write;
use std::time::{Duration, Instant};

use taskfront_kernels::graphs::{Graph, Metric};
use taskfront_kernels::{Error, Result};
use taskfront_measure::Timing;

use super::generate::Edges;
use crate::contest;
use crate::contest::Entrant;

const FORMATS: [(&str, Metric); 4] = [
    ("Matrix Market", Metric::Weights),
    ("DIMACS", Metric::Weights),
    ("edge list", Metric::Weights),
    ("edge list of pairs", Metric::Hops),
];

/// The first `count` arcs, in the format of this number.
fn text(edges: &Edges, format: usize, count: usize) -> String {
    let n = edges.vertices();
    let (mut text, start) = match format {
        0 => (format!("%%MatrixMarket matrix coordinate integer general\n{n} {n} {count}\n"), ""),
        1 => (format!("p sp {n} {count}\n"), "a "),
        _ => (String::new(), ""),
    };
    for ([source, target], weight) in edges.arcs().take(count) {
        _ = write!(text, "{start}{} {}", source + 1, target + 1);
        _ = if FORMATS[format].1 == Metric::Weights { writeln!(text, " {weight}") } else { writeln!(text) };
    }
    text
}

/// The whole graph, with its weights.
pub fn matrix_market(edges: &Edges) -> String {
    text(edges, 0, edges.arcs().count())
}

/// Prints a table, spending about `allowed` on it. The files are in memory.
pub fn report(edges: &Edges, allowed: Duration) -> Result<()> {
    println!("\nReading the {} on one thread, in MB/s", edges.name);
    println!("  {:20} {:>9} {:>9} {:>14}", "", "MB", "whole", "first quarter");
    let arcs = edges.arcs().count();
    for (format, (name, metric)) in FORMATS.into_iter().enumerate() {
        let files = [arcs, arcs / 4].map(|count| (text(edges, format, count), count));
        let mut entrants = files.each_ref().map(|(text, count)| {
            Entrant::new(name, move || {
                let (started, graph) = (Instant::now(), Graph::read(name, text.as_bytes(), metric)?);
                let timing =
                    Timing { work: text.len() as u64, elapsed: started.elapsed(), device_time: None };
                (graph.edges() as usize == *count)
                    .then_some(timing)
                    .ok_or(Error::WrongAnswer("arcs were lost".into()))
            })
        });
        contest::hold(&mut entrants, allowed / 4)?;
        let [whole, quarter] = entrants.each_ref().map(|entrant| entrant.rates().median() / 1e6);
        println!("  {name:20} {:9.0} {whole:9.0} {quarter:14.0}", files[0].0.len() as f64 / 1e6);
        contest::report_failures(&entrants)?;
    }
    Ok(())
}
