//! The steps on a GPU. A diagonal tile's factorisation is small, serial and can fail, so it stays on the CPU.

use taskfront::cpu::Executor;
use taskfront::gpu::{Capability, Dispatch, Gpu, Kernel};
use taskfront::graph::{Machine, Place};
use taskfront::{RunOptions, Source};

use super::steps::{Product, Step};
use super::{Dense, Devices, Precision};
use crate::Result;

/// The compiled tile kernels, in one precision.
#[derive(Clone, Debug)]
pub struct TileKernels {
    pub(super) precision: Precision,
    multiply: Kernel,
    solve: Kernel,
}

impl TileKernels {
    /// Compiles them, and runs each once for the drivers that finish compiling only then.
    pub fn new(gpu: &Gpu, precision: Precision) -> Result<Self> {
        let header = match precision {
            Precision::F32 => "alias Real = f32;",
            Precision::F64 if gpu.adapter().has(Capability::F64) => "enable wgpu_f64; alias Real = f64;",
            Precision::F64 => {
                return Err(
                    taskfront::Error::Unsupported(format!("{} has no f64", gpu.adapter().name())).into()
                );
            }
        };
        let compile = |name: &'static str, wgsl| gpu.kernel(Source::new(name, format!("{header} {wgsl}")));
        let multiply = compile("multiply.wgsl", include_str!("multiply.wgsl"))?;
        let kernels = Self { precision, multiply, solve: compile("solve.wgsl", include_str!("solve.wgsl"))? };

        let (machine, executor) =
            (&Machine::builder().gpu(gpu).build(), &Executor::builder().threads(1).build()?);
        let devices = Devices { executor, machine, kernels: Some(&kernels), pin: Some(Place::Gpu) };
        Dense::cholesky(2, 1, precision)?.run(&devices, &RunOptions::default())?;
        Ok(kernels)
    }

    pub(super) fn form(&self, step: Step) -> Option<(&Kernel, Dispatch)> {
        match step {
            Step::Factor(_) => None,
            Step::Solve { x, .. } => {
                let size = [x.rows as u32, x.columns as u32];
                Some((&self.solve, Dispatch::new([size[0].div_ceil(16), 1, 1]).parameters(size)))
            }
            Step::Multiply { a, b, c, product } => {
                let [rows, columns, depth, b_rows] =
                    [c.rows, c.columns, a.columns, b.rows].map(|count| count as u32);
                let (strides, sign) = match product {
                    Product::Set | Product::Add => ([1, b_rows], 1.0_f32),
                    Product::Subtract | Product::SubtractLower => ([b_rows, 1], -1.0),
                };
                let [adds, is_lower] =
                    [product != Product::Set, product == Product::SubtractLower].map(u32::from);
                // As `Product` in `multiply.wgsl`.
                let parameters =
                    [strides[0], strides[1], rows, columns, depth, sign.to_bits(), adds, is_lower];
                Some((
                    &self.multiply,
                    Dispatch::new([rows.div_ceil(64), columns.div_ceil(64), 1]).parameters(parameters),
                ))
            }
        }
    }
}
