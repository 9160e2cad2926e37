//! Dense linear algebra as graphs of tile codelets: a matrix product, and Cholesky's factorisation.

mod cpu;
mod gpu;
mod graph;
mod residual;
mod steps;

use std::fmt;
use std::time::Duration;

pub use gpu::TileKernels;
use taskfront::RunOptions;
use taskfront::cpu::Executor;
use taskfront::graph::{Machine, Place};

use self::cpu::Real;
use self::residual::{Reading, times};
use self::steps::{Matrix, Step};
use crate::{Error, Result};

/// The most rows of a matrix.
pub const LARGEST: u32 = 65_536;
/// The most rows of a tile.
pub const LARGEST_TILE: u32 = 2048;
/// The most tiles along a side. A product then has two million codelets.
pub const MOST_TILES: u32 = 128;

/// The type of the elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// `f32`
    F32,
    /// `f64`
    F64,
}

impl Precision {
    /// A run whose residual is not below this fails.
    pub fn tolerance(self) -> f64 {
        if self == Self::F32 { 1e-4 } else { 1e-12 }
    }
}

/// A problem on square matrices whose elements are between -1 and 1, and are the same in every run.
#[derive(Clone, Copy, Debug)]
pub struct Dense {
    n: usize,
    tile: usize,
    precision: Precision,
    /// For a factorisation.
    diagonal: Option<f64>,
}

/// Where the codelets run.
#[derive(Clone, Copy, Debug)]
pub struct Devices<'a> {
    /// For their CPU forms.
    pub executor: &'a Executor,
    /// For the matrices.
    pub machine: &'a Machine,
    /// The steps' GPU forms, compiled for the machine's GPU.
    pub kernels: Option<&'a TileKernels>,
    /// The place of all that can run there. With `None`, each is placed by its measured times.
    pub pin: Option<Place>,
}

/// A run whose result has been checked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solved {
    /// An estimate of ‖A − LLᵀ‖ / ‖A‖ or ‖C − AB‖ / ‖AB‖, in the Frobenius norm.
    pub residual: f64,
    /// From the matrices on the host to the result there, with the building of the graph.
    pub elapsed: Duration,
    /// The codelets that each thread ran.
    pub tasks_by_thread: Vec<u64>,
    /// The tasks that the GPU ran.
    pub gpu_tasks: u64,
    /// To the GPU and back.
    pub bytes_moved: u64,
}

impl Dense {
    /// C = AB, for `n` rows in tiles of `tile` rows.
    pub fn gemm(n: u32, tile: u32, precision: Precision) -> Result<Self> {
        if !(1..=LARGEST).contains(&n) {
            return Err(Error::Parameter(format!("N must be from 1 to {LARGEST}, not {n}")));
        }
        let least = n.div_ceil(MOST_TILES);
        if !(least..=LARGEST_TILE).contains(&tile) {
            return Err(Error::Parameter(format!(
                "--tile must be from {least} to {LARGEST_TILE} for this N, not {tile}"
            )));
        }
        Ok(Self { n: n as usize, tile: tile as usize, precision, diagonal: None })
    }

    /// A = LLᵀ, for a symmetric A whose diagonal is 3√n, which makes it positive definite.
    pub fn cholesky(n: u32, tile: u32, precision: Precision) -> Result<Self> {
        Ok(Self::gemm(n, tile, precision)?.with_diagonal(3.0 * f64::from(n).sqrt()))
    }

    /// The factorisation of a matrix with this on its diagonal. Below about 1.15√n it is not positive definite.
    #[must_use]
    pub fn with_diagonal(self, diagonal: f64) -> Self {
        Self { diagonal: Some(diagonal), ..self }
    }

    /// A tile that leaves each device enough tiles, and enough work in each.
    pub fn usual_tile(n: u32, has_hardware_gpu: bool) -> u32 {
        let largest = if has_hardware_gpu { 1024 } else { 256 };
        (n / 8).min(largest).max(n.div_ceil(MOST_TILES)).next_multiple_of(64).max(64)
    }

    /// The number of floating-point operations in the problem.
    pub fn operations(&self) -> f64 {
        (self.n as f64).powi(3) * if self.diagonal.is_some() { 1.0 / 3.0 } else { 2.0 }
    }

    /// The bytes of its matrices.
    pub fn bytes(&self) -> u64 {
        self.layout().1 as u64 * if self.precision == Precision::F32 { 4 } else { 8 }
    }

    /// An element of the matrix of this `number`: A is 0, and B is 1. An `f32` holds it exactly, but for a diagonal.
    pub fn element(&self, number: usize, row: usize, column: usize) -> f64 {
        let (row, column) = match self.diagonal {
            Some(diagonal) if row == column => return diagonal,
            Some(_) => (row.max(column), row.min(column)),
            None => (row, column),
        };
        let seed = (((number * self.n + column) * self.n + row) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        f64::from(fastrand::Rng::with_seed(seed).i32(..) >> 8) / f64::from(1 << 23)
    }

    /// Solves it as a graph.
    pub fn run(&self, devices: &Devices, options: &RunOptions) -> Result<Solved> {
        if devices.kernels.is_some_and(|kernels| kernels.precision != self.precision) {
            return Err(Error::Parameter("the kernels are of another precision than the problem".into()));
        }
        match self.precision {
            Precision::F32 => self.checked::<f32>(|steps, elements, result| {
                graph::run(steps, elements, result, devices, options)
            }),
            Precision::F64 => self.checked::<f64>(|steps, elements, result| {
                graph::run(steps, elements, result, devices, options)
            }),
        }
    }

    /// Solves it by the same steps on this thread.
    pub fn serially(&self, options: &RunOptions) -> Result<Solved> {
        match self.precision {
            Precision::F32 => {
                self.checked::<f32>(|steps, elements, _| on_this_thread(steps, elements, options))
            }
            Precision::F64 => {
                self.checked::<f64>(|steps, elements, _| on_this_thread(steps, elements, options))
            }
        }
    }

    /// The matrices, with the result last, and the elements of them all.
    fn layout(&self) -> (Vec<Matrix>, usize) {
        let (is_lower, mut end) = (self.diagonal.is_some(), 0);
        let matrices =
            (0..if is_lower { 1 } else { 3 }).map(|_| Matrix::new(self.n, self.tile, is_lower, &mut end));
        (matrices.collect(), end)
    }

    fn checked<T: Real>(
        &self,
        solve: impl FnOnce(&[Step], &mut [T], &Matrix) -> Result<Solved>,
    ) -> Result<Solved> {
        let (matrices, len) = self.layout();
        let no_memory =
            |()| Error::Limit(format!("there is no memory for the {} bytes of {self}", self.bytes()));
        let mut elements = bytemuck::try_zeroed_vec::<T>(len).map_err(no_memory)?;
        for (number, matrix) in matrices.iter().enumerate().take(2) {
            for tile in matrix.tiles() {
                for (column, values) in
                    (tile.first_column..).zip(elements[tile.elements()].chunks_mut(tile.rows))
                {
                    (tile.first_row..)
                        .zip(values)
                        .for_each(|(row, value)| *value = T::rounded(self.element(number, row, column)));
                }
            }
        }
        let x = residual::probes(self.n);
        let (solved, found, expected) = match &matrices[..] {
            [a, b, c] => {
                let expected = times(a, &elements, Reading::Whole, &times(b, &elements, Reading::Whole, &x));
                (
                    solve(&steps::gemm(a, b, c), &mut elements, c)?,
                    times(c, &elements, Reading::Whole, &x),
                    expected,
                )
            }
            _ => {
                let (a, expected) = (&matrices[0], times(&matrices[0], &elements, Reading::Symmetric, &x));
                let solved = solve(&steps::cholesky(a), &mut elements, a)?;
                (
                    solved,
                    times(a, &elements, Reading::Lower, &times(a, &elements, Reading::LowerTransposed, &x)),
                    expected,
                )
            }
        };
        match residual::relative(&found, &expected) {
            residual if residual < self.precision.tolerance() => Ok(Solved { residual, ..solved }),
            residual => Err(Error::WrongAnswer(format!("the residual of {self} is {residual:e}"))),
        }
    }
}

fn on_this_thread<T: Real>(steps: &[Step], elements: &mut [T], options: &RunOptions) -> Result<Solved> {
    let watch = options.watch();
    cpu::run_serially(steps, elements, |done| watch.check(done))?;
    Ok(Solved {
        residual: f64::NAN,
        elapsed: watch.elapsed(),
        tasks_by_thread: vec![steps.len() as u64],
        gpu_tasks: 0,
        bytes_moved: 0,
    })
}

impl fmt::Display for Dense {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = if self.diagonal.is_some() { "cholesky" } else { "gemm" };
        write!(f, "{name}({}) in {}, with tiles of {}", self.n, self.precision, self.tile)
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::F32 { "f32" } else { "f64" })
    }
}
