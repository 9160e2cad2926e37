//! `gemm` and `cholesky`.

use taskfront::RunOptions;
use taskfront::graph::{Coherence, Machine, Place};
use taskfront_kernels::dense::{Dense, Devices, Precision, TileKernels};

use crate::support::{GPU, executor, run, taskfront};

#[test]
fn residuals_are_small_at_any_size_and_place_and_in_a_quarter_of_the_memory() {
    let (executor, options) = (&executor(2), RunOptions::default());
    for (precision, tolerance) in [(Precision::F64, 1e-12), (Precision::F32, 1e-4)] {
        let kernels = Some(&TileKernels::new(&GPU, precision).unwrap());
        for (n, tile) in [(1, 64), (65, 64), (130, 17), (256, 32), (450, 70)] {
            for dense in [Dense::gemm, Dense::cholesky].map(|new| new(n, tile, precision).unwrap()) {
                assert!(dense.serially(&options).unwrap().residual < tolerance);
                let budget = if n > 100 { dense.bytes() / 4 } else { 1 << 20 };
                for (pin, coherence) in [
                    (Some(Place::Cpu), Coherence::Lazy),
                    (Some(Place::Gpu), Coherence::Lazy),
                    (Some(Place::Gpu), Coherence::Eager),
                    (None, Coherence::Lazy),
                ] {
                    let machine = Machine::builder().gpu(&*GPU).gpu_memory(budget).coherence(coherence);
                    let machine = &machine.as_if_hardware().build();
                    let solved = dense.run(&Devices { executor, machine, kernels, pin }, &options).unwrap();
                    let traffic = machine.traffic().unwrap();
                    assert!(solved.residual < tolerance && traffic.peak_gpu_bytes <= budget, "{dense}");
                    if n > 100 && pin.is_some() {
                        assert_eq!(traffic.evictions > 0, pin == Some(Place::Gpu), "{dense}");
                    }
                }
            }
        }
    }
}

#[test]
fn a_matrix_that_is_not_positive_definite_is_an_error_on_every_device() {
    for device in ["serial", "cpu", "gpu", "hybrid"] {
        run(&mut taskfront(&format!("cholesky 200 --tile 16 --diagonal 8 --device {device}")))
            .assert_failed(1, "not positive definite");
    }
}

#[test]
fn the_commands_report_what_moved() {
    let json = |flags: &str| run(&mut taskfront(&format!("gemm 128 --tile 32 --json {flags}"))).json();
    let [lazy, eager] = ["lazy", "eager"].map(|coherence| json(&format!("--coherence {coherence}")));
    assert!(lazy["residual"].as_f64().unwrap() < 1e-12 && lazy["gflops"].as_f64().unwrap() > 0.0, "{lazy}");
    // Two matrices go, and the third comes back once, or after each of its four updates.
    assert_eq!([&lazy["bytes_moved"], &eager["bytes_moved"]], [3 * 8 * 128 * 128, 6 * 8 * 128 * 128]);
    assert_eq!([&json("--without f64")["precision"], &json("--device cpu")["precision"]], ["f32", "f64"]);
    run(&mut taskfront("gemm 128 --precision f64 --without f64")).assert_failed(1, "has no f64");
    run(&mut taskfront("gemm 128 --gpu-memory 1KiB")).assert_failed(2, "budget");
    run(&mut taskfront("cholesky 0")).assert_failed(2, "N must be from 1");
}
