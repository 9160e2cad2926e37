//! How far a result is from right, by plain loops in f64 that share no code with the steps.
//!
//! The error and the matrix are each multiplied by a few random vectors of signs. The norms of those products estimate
//! the two Frobenius norms, in time that is only quadratic, and one wrong element shows in all of them.

use super::cpu::Real;
use super::steps::Matrix;

const PROBES: usize = 8;

/// By row.
pub(super) type Probes = Vec<[f64; PROBES]>;

pub(super) fn probes(n: usize) -> Probes {
    let mut random = fastrand::Rng::with_seed(1);
    (0..n).map(|_| std::array::from_fn(|_| if random.bool() { 1.0 } else { -1.0 })).collect()
}

/// The matrix that a [`Matrix`]'s elements stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    Whole,
    Lower,
    LowerTransposed,
    Symmetric,
}

pub(super) fn times<T: Real>(matrix: &Matrix, elements: &[T], reading: Reading, x: &Probes) -> Probes {
    let mut product = vec![[0.0; PROBES]; x.len()];
    let mut add = |row: usize, value: f64, column: usize| {
        product[row].iter_mut().zip(x[column]).for_each(|(sum, x)| *sum += value * x);
    };
    for tile in matrix.tiles() {
        for (column, values) in (tile.first_column..).zip(elements[tile.elements()].chunks(tile.rows)) {
            for (row, &value) in
                (tile.first_row..).zip(values).filter(|&(row, _)| reading == Reading::Whole || row >= column)
            {
                if reading != Reading::LowerTransposed {
                    add(row, value.into(), column);
                }
                if reading == Reading::LowerTransposed || (reading == Reading::Symmetric && row != column) {
                    add(column, value.into(), row);
                }
            }
        }
    }
    product
}

pub(super) fn relative(found: &Probes, expected: &Probes) -> f64 {
    let pairs = || found.as_flattened().iter().zip(expected.as_flattened());
    let norm = |of: fn((&f64, &f64)) -> f64| pairs().map(of).fold(0.0, f64::hypot);
    norm(|(found, expected)| found - expected) / norm(|(_, &expected)| expected).max(f64::MIN_POSITIVE)
}
