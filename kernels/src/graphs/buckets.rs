//! How wide a search's buckets are. That changes its speed, and never its answer.

use std::collections::HashSet;

use foldhash::fast::RandomState;
use taskfront_files::graph::Survey;

use super::{Graph, Length};

/// The arcs that are followed from the source to see how fast the frontier grows, and those that are sampled.
const PROBED_ARCS: usize = 1 << 16;
const SAMPLED_ARCS: usize = 1 << 12;
/// A long tail says nothing about what it leads to.
const MOST_LEVELS: u32 = 1 << 10;
/// What is assumed of a graph that cannot be probed: between a skewed graph's few levels and a mesh's hundreds.
const ASSUMED_LEVELS: u32 = 16;

/// The first buckets span 2 to this power of distances.
///
/// A bucket must hold enough work to be worth a dispatch, so it is wider the more levels that takes. But within it tasks
/// go on from distances that will shrink. How often goes with the degree of the vertex that an arc leads to, which in a
/// skewed graph is far above the mean, and is much less often if every arc weighs 1. A few huge weights do not move a median.
pub(super) fn bits<W: Length>(graph: &Graph<W>, source: u32) -> i32 {
    let sample = (0..graph.targets().len()).step_by(graph.targets().len() / SAMPLED_ARCS + 1);
    let degrees: usize = sample.clone().map(|arc| graph.row(graph.targets()[arc]).len()).sum();
    let degree = (degrees as f64 / sample.len() as f64).max(1.0);
    let scale = graph.weights().map_or(2.0, |weights| {
        let mut weights: Vec<_> = sample.map(|arc| weights[arc].into()).collect();
        weights.sort_unstable_by(f64::total_cmp);
        scale_of(&weights)
    });
    bits_of_width::<W>(scale * f64::from(probed_levels(graph, source)) / degree)
}

/// The same for a graph with weights whose arcs are not at hand, so that every rank comes to the same width. Each vertex is
/// taken to have as many arcs in as out.
pub(super) fn bits_by_survey<W: Length>(survey: &Survey) -> i32 {
    let degrees = survey.offsets.windows(2).map(|ends| f64::from(ends[1] - ends[0]));
    let degree = (degrees.clone().map(|degree| degree * degree).sum::<f64>() / degrees.sum::<f64>()).max(1.0);
    bits_of_width::<W>(scale_of(&survey.sampled_weights) * f64::from(ASSUMED_LEVELS) / degree)
}

/// The scale of some sorted `weights`. Where most arcs weigh nothing, the lightest of the others sets it.
fn scale_of(weights: &[f64]) -> f64 {
    weights[weights.len() / 2..].iter().find(|&&weight| weight > 0.0).map_or(0.0, |median| median / 4.0)
}

fn bits_of_width<W: Length>(width: f64) -> i32 {
    (width.log2().floor() as i32).clamp(*W::BUCKET_BITS.start(), *W::BUCKET_BITS.end())
}

fn probed_levels<W: Length>(graph: &Graph<W>, source: u32) -> u32 {
    let (mut seen, mut frontier, mut arcs) =
        (HashSet::<_, RandomState>::from_iter([source]), vec![source], 0);
    for level in 1..MOST_LEVELS {
        arcs += frontier.iter().map(|&vertex| graph.row(vertex).len()).sum::<usize>();
        if arcs > PROBED_ARCS || frontier.is_empty() {
            return level;
        }
        let neighbours = frontier.iter().flat_map(|&vertex| &graph.targets()[graph.row(vertex)]);
        frontier = neighbours.copied().filter(|&vertex| seen.insert(vertex)).collect();
    }
    MOST_LEVELS
}
