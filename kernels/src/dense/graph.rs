//! A list of steps as a graph. Each declares its tiles, and that is all that orders them.

use taskfront::RunOptions;
use taskfront::graph::Builder;
use web_time::Instant;

use super::cpu::Real;
use super::steps::{Matrix, Product, Step};
use super::{Devices, Solved, cpu};
use crate::{Error, Result};

/// Leaves the `result` among the `elements`, and the residual to the caller.
pub(super) fn run<T: Real>(
    steps: &[Step],
    elements: &mut [T],
    result: &Matrix,
    devices: &Devices,
    options: &RunOptions,
) -> Result<Solved> {
    let &Devices { executor, machine, kernels, pin } = devices;
    let (all, before) = (machine.buffer("matrices", elements)?, machine.traffic()?);
    let (started, (mut graph, start)) = (Instant::now(), Builder::<()>::on(machine));
    for &step in steps {
        let (read, written) = step.tiles();
        let (read, written) = (
            Vec::from_iter(read.iter().map(|tile| all.tile(tile.elements()).read())),
            all.tile(written.elements()),
        );
        let written = if let Step::Multiply { product: Product::Set, .. } = step {
            written.write()
        } else {
            written.update()
        };
        let mut codelet = graph
            .on_tiles(step.name(), &start, (read, written))
            .try_cpu(move |(), (read, written)| cpu::run(step, &read, written));
        if let Some((kernel, dispatch)) = kernels.and_then(|kernels| kernels.form(step)) {
            codelet = codelet.dispatch(kernel, move |()| dispatch.clone()).pin(pin);
        }
        let done = codelet.add();
        graph.set_priority(&done, step.urgency());
    }
    let tiles = Vec::from_iter(result.tiles().map(|tile| all.tile(tile.elements())));
    let collected =
        graph.on_tiles("collect", start, all.tile(result.elements()).read()).cpu(|(), _| ()).add();
    let report = graph.build(collected)?.run(executor, ()).options(options).wait().map_err(own_error)?;
    let (elapsed, after) = (started.elapsed(), machine.traffic()?);

    for (tile, buffer) in result.tiles().zip(tiles) {
        elements[tile.elements()].copy_from_slice(&buffer.to_vec()?);
    }
    Ok(Solved {
        residual: f64::NAN,
        elapsed,
        tasks_by_thread: report.tasks_by_thread,
        gpu_tasks: after.gpu_codelets - before.gpu_codelets,
        bytes_moved: (after.bytes_to_gpu + after.bytes_to_host)
            - (before.bytes_to_gpu + before.bytes_to_host),
    })
}

/// A step's own error, where that is what failed.
fn own_error(error: taskfront::Error) -> Error {
    let cause = if let taskfront::Error::Failed { cause, .. } = &error {
        cause.downcast_ref().cloned()
    } else {
        None
    };
    cause.unwrap_or(Error::Runtime(error))
}
