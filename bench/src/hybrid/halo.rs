//! A three-point stencil whose left half is the CPU's and whose right half is the GPU's. In each step, each place writes
//! all of its own cells and reads one of the other's.

use taskfront::cpu::Executor;
use taskfront::gpu::Dispatch;
use taskfront::graph::{Builder, Machine};
use taskfront::include_wgsl;
use taskfront_kernels::{Error, Result};

/// The first cell stays as it is. `old` has one cell more.
fn step(old: &[u32], next: &mut [u32]) {
    next[0] = old[0];
    for (cell, near) in next[1..].iter_mut().zip(old.windows(3)) {
        *cell = near[0].wrapping_add(near[1].wrapping_mul(3)).wrapping_add(near[2]);
    }
}

/// All that a new `machine` moves in an even number of `steps`, with the result's coming back.
pub fn bytes_moved(machine: &Machine, executor: &Executor, cells: usize, steps: u32) -> Result<u64> {
    let kernel = machine.gpu().expect("it has one").kernel(include_wgsl!("halo.wgsl"))?;
    let (mut expected, half) = (Vec::from_iter(0..cells as u32), cells / 2);
    let (even, odd) = (machine.buffer("even", &expected)?, machine.zeroed_buffer("odd", cells)?);
    let (mut graph, left) = Builder::<u32>::on(machine);
    let end = graph.repeat_while(
        "steps left",
        left,
        |&left| left > 0,
        |graph, left| {
            for (old, next) in [(&even, &odd), (&odd, &even)] {
                let tiles = (old.tile(..=half).read(), next.tile(..half).write());
                graph.on_tiles("left", &left, tiles).cpu(|_, (old, next)| step(old, next)).add();
                let (tiles, groups) = (
                    (old.tile(half - 1..).read(), next.tile(half..).write()),
                    (cells - half).div_ceil(256) as u32,
                );
                graph
                    .on_tiles("right", &left, tiles)
                    .dispatch(&kernel, move |_| Dispatch::new([groups, 1, 1]))
                    .add();
            }
            graph.codelet("count", left, |left| left - 2)
        },
    );
    graph.build(end)?.run(executor, steps).wait()?;

    (0..steps).for_each(|_| step(&expected.clone(), &mut expected[..cells - 1]));
    if even.to_vec()? != expected {
        return Err(Error::WrongAnswer("the stencil differs from a serial one".into()));
    }
    Ok(machine.traffic().map(|traffic| traffic.bytes_to_gpu + traffic.bytes_to_host)?)
}

#[cfg(test)]
mod tests {
    use taskfront::gpu::Gpu;
    use taskfront::graph::Coherence;

    use super::*;

    #[test]
    fn lazy_moves_each_half_once_and_a_cell_each_way_in_each_step() {
        let (gpu, executor) = (Gpu::new().unwrap(), Executor::new().unwrap());
        let [lazy, eager] = [Coherence::Lazy, Coherence::Eager].map(|coherence| {
            bytes_moved(&Machine::builder().gpu(&gpu).coherence(coherence).build(), &executor, 2000, 20)
                .unwrap()
        });
        assert_eq!(lazy, 4 * (2 * 1000 + 20 + 19));
        assert!(eager >= 4 * 1000 * 21, "{eager}");
    }
}
