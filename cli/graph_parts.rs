//! When a graph's command splits the graph among ranks and devices, and reading this rank's part of it.

use taskfront::internals::has_format_1;
use taskfront_files::graph::{AnyPart, Part};
use taskfront_kernels::graphs::Length;
use taskfront_kernels::graphs::partitioned::{PartitionedComponents, PartitionedGraph, PartitionedPaths};

use crate::failure::Failure;
use crate::from_file::{GraphRequest, open};
use crate::long_runs::Turn;
use crate::options::{Device, WorkloadOptions};
use crate::terminal::Terminal;

/// The problem of which this rank has read its part.
pub enum LoadedPart {
    Paths(PartitionedPaths),
    FractionalPaths(PartitionedPaths<f64>),
    Components(PartitionedComponents),
}

/// Whether the command runs the partitioned program. A checkpoint resumes only with the program that wrote it.
pub fn is_partitioned(
    request: &GraphRequest,
    options: &WorkloadOptions,
    terminal: &Terminal,
) -> Result<bool, Failure> {
    let is_shared = terminal.cluster().is_some_and(|cluster| cluster.ranks() > 1)
        || options.device == Device::Hybrid
        || (matches!(options.device, Device::Auto | Device::Gpu)
            && options.launch.adapter.names_several(terminal));
    match options.long.resumed(Turn::First).filter(|path| path.is_file()) {
        Some(path) if !has_format_1(&path) => Ok(true),
        Some(path) if is_shared => Err(Failure::bad_input(format!(
            "--resume: {path:?} is not of a partitioned run, so it resumes only in one process, on one device"
        ))),
        Some(_) => Ok(false),
        // A job of one rank may go on with more.
        None => Ok(is_shared
            || (terminal.cluster().is_some() && options.long.file().is_some() && request.path.is_file())),
    }
}

pub fn load(request: &GraphRequest, terminal: &Terminal) -> Result<LoadedPart, Failure> {
    let rows = |offsets: &[u32]| {
        terminal.cluster().map_or(0..offsets.len() as u32 - 1, |cluster| cluster.rows(offsets))
    };
    let part = request.reader().read_part(&mut open(request.path)?, request.is_undirected, &rows)?;
    request.tell(&part.survey().notes, part.survey().is_weighted(), terminal);
    Ok(match (request.source(&part.survey().ids)?, part) {
        (None, AnyPart::Whole(part)) => LoadedPart::Components(PartitionedComponents::new(
            PartitionedGraph::new(part, terminal.cluster())?,
        )),
        (Some(source), AnyPart::Whole(part)) => LoadedPart::Paths(paths(part, source, terminal)?),
        (source, AnyPart::Fractional(part)) => {
            LoadedPart::FractionalPaths(paths(part, source.expect("only `sssp` reads weights"), terminal)?)
        }
    })
}

fn paths<W: Length>(part: Part<W>, source: u32, terminal: &Terminal) -> Result<PartitionedPaths<W>, Failure> {
    Ok(PartitionedPaths::new(PartitionedGraph::new(part, terminal.cluster())?, source))
}
