//! The built-in workloads.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use taskfront_files::graph::{HEAVIEST_FRACTIONAL, is_whole};
use taskfront_kernels::graphs::{Components, Graph, Length, Paths};
use taskfront_kernels::uts::{Counts, Kind, Published, Search, Shape, Tree};
use taskfront_kernels::{Error, Problem};

use crate::arrays::{self, Array, Memory};
use crate::devices::Wanted;
use crate::options::Options;
use crate::results::{self, dict};
use crate::{background, errors};

/// The parameters of a UTS tree that the caller has changed. A kind or a shape is its place in its list.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Changes {
    kind: Option<usize>,
    branching: Option<f64>,
    seed: Option<i32>,
    shape: Option<usize>,
    depth: Option<u32>,
    chance: Option<f64>,
    children: Option<u32>,
    shift: Option<f64>,
}

#[pyfunction]
pub fn uts<'py>(
    name: Option<&str>,
    changes: Changes,
    wanted: Wanted,
    keywords: &Bound<'py, PyDict>,
) -> PyResult<Bound<'py, PyDict>> {
    let (py, options) = (keywords.py(), Options::new(keywords)?);
    let base = name
        .map(Published::named)
        .transpose()
        .map_err(errors::of_workload)?
        .map_or_else(Tree::default, |published| published.tree);
    let tree = Tree {
        kind: changes.kind.map_or(base.kind, |place| {
            [Kind::Binomial, Kind::Geometric, Kind::Hybrid, Kind::Balanced][place]
        }),
        branching: changes.branching.unwrap_or(base.branching),
        seed: changes.seed.unwrap_or(base.seed),
        shape: changes.shape.map_or(base.shape, |place| {
            [Shape::Linear, Shape::Exponential, Shape::Cyclic, Shape::Fixed][place]
        }),
        depth: changes.depth.unwrap_or(base.depth),
        chance: changes.chance.unwrap_or(base.chance),
        children: changes.children.unwrap_or(base.children),
        shift: changes.shift.unwrap_or(base.shift),
        ..base
    };
    tree.validate().map_err(errors::of_workload)?;
    let search = Search::from(tree);
    let (_, program) = wanted.workload(py, "uts", search.source())?;
    let report =
        options.run(py, move |options| search.run(&program, options))?.map_err(errors::of_workload)?;
    let Counts { nodes, depth, leaves } = report.value;
    results::of_run(dict!(py, { "nodes": nodes, "depth": depth, "leaves": leaves }).into_any(), &report, None)
}

/// A matrix in compressed sparse rows: contiguous arrays of its offsets and its columns as `uint32`, and of any values as `float64`.
#[derive(Clone)]
struct Matrix {
    rows: [Memory; 2],
    values: Option<Memory>,
}

type Parts<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>, Option<Bound<'py, PyAny>>);

impl Matrix {
    fn new((offsets, columns, values): Parts) -> PyResult<Self> {
        let memory = |array: Bound<PyAny>| Array::of(&array).map(|array| array.memory);
        Ok(Self { rows: [memory(offsets)?, memory(columns)?], values: values.map(memory).transpose()? })
    }

    fn values(&self) -> Option<&[f64]> {
        self.values.as_ref().map(|memory| bytemuck::try_cast_slice(memory.as_ref()).unwrap_or_default())
    }

    /// Whether every value is a whole weight. An error has the row and the column of one that is no weight at all.
    fn is_whole(&self) -> Result<bool, String> {
        let (values, [offsets, columns]) =
            (self.values().unwrap_or_default(), self.rows.each_ref().map(words));
        let Some(entry) = values.iter().position(|value| !(0.0..=HEAVIEST_FRACTIONAL).contains(value)) else {
            return Ok(values.iter().all(|&value| is_whole(value)));
        };
        let (row, value) =
            (offsets.partition_point(|&offset| offset as usize <= entry).saturating_sub(1), values[entry]);
        let problem = if value < 0.0 {
            "is negative".into()
        } else {
            format!("is not a number up to {HEAVIEST_FRACTIONAL:e}")
        };
        Err(format!("the weight {value:?} at [{row}, {}] {problem}", columns[entry]))
    }

    fn graph<W: Length>(
        &self,
        py: Python,
        is_directed: bool,
        weight: fn(f64) -> W,
    ) -> PyResult<Arc<Graph<W>>> {
        let matrix = self.clone();
        let make = move || {
            let ([offsets, targets], values) = (matrix.rows.each_ref().map(words), matrix.values());
            let graph = Graph::of_rows(
                offsets,
                targets,
                values.map(|values| values.iter().copied().map(weight).collect()),
            )?;
            if is_directed { Ok(graph) } else { graph.undirected() }
        };
        background::compute(py, make)?.map(Arc::new).map_err(|error| errors::about("matrix", error))
    }
}

fn words(memory: &Memory) -> &[u32] {
    bytemuck::try_cast_slice(memory.as_ref()).unwrap_or_default()
}

/// Solves the `problem` that has this `name`. The CPU alone takes its form in Rust, unless there is a checkpoint.
fn solve<Answer: Send + 'static>(
    py: Python,
    (name, problem): (&'static str, impl Problem<Answer> + Send + 'static),
    wanted: &Wanted,
    options: &Options,
) -> PyResult<Result<Answer, Error>> {
    let (devices, program) = wanted.workload(py, name, problem.source())?;
    let executor = devices.executor.filter(|_| devices.gpu.is_none() && !options.is_saved);
    options.run(py, move |options| match executor.and_then(|executor| problem.in_rust(&executor, options)) {
        Some(report) => report.map(|report| report.value),
        None => problem.run(&program, options).map(|report| report.value),
    })
}

/// The distance from `source` to each vertex, in hops if the matrix comes with no values.
#[pyfunction]
pub fn paths<'py>(
    matrix: Parts,
    source: u32,
    is_directed: bool,
    wanted: Wanted,
    keywords: &Bound<'py, PyDict>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, matrix, options) = (keywords.py(), Matrix::new(matrix)?, Options::new(keywords)?);
    if py.detach(|| matrix.is_whole()).map_err(|problem| errors::about("matrix", problem))? {
        let (name, graph) = (
            if matrix.values.is_some() { "sssp" } else { "bfs" },
            matrix.graph(py, is_directed, |value| value as u32)?,
        );
        match solve(py, (name, Paths::new(graph, source)), &wanted, &options)? {
            Err(Error::DistanceOverflow { .. }) => {}
            // The checkpoint may be that of a run which has overflowed, and gone on as below.
            Err(Error::Runtime(taskfront::Error::BadCheckpoint { .. })) if matrix.values.is_some() => {}
            solved => return to_doubles(py, &solved.map_err(errors::of_workload)?.of),
        }
    }
    let paths = Paths::new(matrix.graph(py, is_directed, f64::abs)?, source);
    to_doubles(
        py,
        &solve(py, ("fractional sssp", paths), &wanted, &options)?.map_err(errors::of_workload)?.of,
    )
}

fn to_doubles<'py, W: Length>(py: Python<'py>, distances: &[W]) -> PyResult<Bound<'py, PyAny>> {
    arrays::from_elements(py, "f8", distances.iter().map(|distance| distance.to_f64().to_ne_bytes()))
}

/// The least vertex of each vertex's weak component.
#[pyfunction]
pub fn components<'py>(
    matrix: Parts,
    wanted: Wanted,
    keywords: &Bound<'py, PyDict>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, matrix, options) = (keywords.py(), Matrix::new(matrix)?, Options::new(keywords)?);
    let components = Components::new(matrix.graph(py, true, |value| value as u32)?);
    let labels = solve(py, ("components", components), &wanted, &options)?.map_err(errors::of_workload)?;
    arrays::from_elements(py, "u4", labels.0.iter().map(|label| label.to_ne_bytes()))
}
