//! faer's own parallel Cholesky factorisation, on one column-major matrix.

use std::time::Instant;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::{Mat, Par};
use taskfront_kernels::dense::Dense;
use taskfront_kernels::{Error, Result};
use taskfront_measure::Timing;

/// Factorises the matrix of `dense`, which has `n` rows, and checks the last row of the product.
pub fn cholesky(dense: &Dense, n: usize, pool: &rayon::ThreadPool) -> Result<Timing> {
    let (mut matrix, par) = (
        Mat::from_fn(n, n, |row, column| dense.element(0, row, column)),
        Par::rayon(pool.current_num_threads()),
    );
    let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<f64>(n, par, Default::default()));
    let started = Instant::now();
    let factorise = || {
        cholesky_in_place(
            matrix.as_mut(),
            Default::default(),
            par,
            MemStack::new(&mut scratch),
            Default::default(),
        )
    };
    let (is_done, elapsed) = (pool.install(factorise).is_ok(), started.elapsed());

    let product = |row: usize| (0..=row).map(|k| matrix[(n - 1, k)] * matrix[(row, k)]).sum::<f64>();
    match is_done && (0..n).step_by(61).all(|row| (product(row) - dense.element(0, n - 1, row)).abs() < 1e-9)
    {
        true => Ok(Timing { work: dense.operations() as u64, elapsed, device_time: None }),
        false => Err(Error::WrongAnswer("faer's factor is not the matrix's".into())),
    }
}
