//! The steps on the CPU, by faer's kernels on one thread each.

use bytemuck::Pod;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul;
use faer::linalg::matmul::triangular::BlockStructure;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::traits::RealField;
use faer::{Accum, MatMut, MatRef, Par};

use super::steps::{Product, Step, Tile};
use crate::{Error, Result};

pub(super) trait Real: RealField + Pod + Into<f64> {
    fn rounded(value: f64) -> Self;
}

impl Real for f32 {
    fn rounded(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    fn rounded(value: f64) -> Self {
        value
    }
}

fn view<T>(tile: Tile, elements: &[T]) -> MatRef<'_, T> {
    MatRef::from_column_major_slice(elements, tile.rows, tile.columns)
}

fn view_mut<T>(tile: Tile, elements: &mut [T]) -> MatMut<'_, T> {
    MatMut::from_column_major_slice_mut(elements, tile.rows, tile.columns)
}

/// `read` has the elements of the tiles that the step reads, in order.
pub(super) fn run<T: Real>(step: Step, read: &[&[T]], written: &mut [T]) -> Result<()> {
    match step {
        Step::Factor(tile) => {
            let mut scratch =
                MemBuffer::new(cholesky_in_place_scratch::<T>(tile.rows, Par::Seq, Default::default()));
            let (stack, matrix) = (MemStack::new(&mut scratch), view_mut(tile, written));
            if let Err(LltError::NonPositivePivot { index }) =
                cholesky_in_place(matrix, Default::default(), Par::Seq, stack, Default::default())
            {
                return Err(Error::NotPositiveDefinite { order: tile.first_row + index + 1 });
            }
        }
        Step::Solve { lower, x } => {
            solve_lower_triangular_in_place(
                view(lower, read[0]),
                view_mut(x, written).transpose_mut(),
                Par::Seq,
            );
        }
        Step::Multiply { a, b, c, product } => {
            let (a, b, c, [plus, minus]) =
                (view(a, read[0]), view(b, read[1]), view_mut(c, written), [1.0, -1.0].map(T::rounded));
            match product {
                Product::Set => matmul::matmul(c, Accum::Replace, a, b, plus, Par::Seq),
                Product::Add => matmul::matmul(c, Accum::Add, a, b, plus, Par::Seq),
                Product::Subtract => matmul::matmul(c, Accum::Add, a, b.transpose(), minus, Par::Seq),
                Product::SubtractLower => {
                    let (lower, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
                    matmul::triangular::matmul(
                        c,
                        lower,
                        Accum::Add,
                        a,
                        whole,
                        b.transpose(),
                        whole,
                        minus,
                        Par::Seq,
                    );
                }
            }
        }
    }
    Ok(())
}

/// All of `steps` on this thread, with a `check` before each.
pub(super) fn run_serially<T: Real>(
    steps: &[Step],
    elements: &mut [T],
    check: impl Fn(u64) -> taskfront::Result<()>,
) -> Result<()> {
    for (done, &step) in (0..).zip(steps) {
        check(done)?;
        let (read, written) = step.tiles();
        let (before, rest) = elements.split_at_mut(written.elements().start);
        // Every step reads only tiles that lie before the one that it writes.
        let read: Vec<_> = read.iter().map(|tile| &before[tile.elements()]).collect();
        run(step, &read, &mut rest[..written.elements().len()])?;
    }
    Ok(())
}
