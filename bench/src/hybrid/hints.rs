//! A three-point stencil whose tiles may run at either place, with and without locality hints. The two graphs differ
//! only in `prefer`.

use std::cell::RefCell;
use std::time::Duration;

use taskfront::cpu::Executor;
use taskfront::gpu::{Dispatch, Gpu, Kernel};
use taskfront::graph::{Builder, Machine, MachineBuilder, Partition, Traffic};
use taskfront::include_wgsl;
use taskfront_kernels::{Error, Result};
use taskfront_measure::{Sample, Timing};

use crate::contest::{self, Entrant};

const STEPS: u32 = 100;
/// The counts of cells and of rounds, from a stencil that is bound by memory to one that is bound by arithmetic.
const SIZES: [(usize, u32); 3] = [(1 << 20, 0), (1 << 20, 16), (1 << 16, 256)];
const TILES: [usize; 2] = [8, 32];

/// `old` has one cell more than `next` at each end. Each cell is hashed `rounds` times, which stands for its physics.
fn step(old: &[u32], next: &mut [u32], rounds: u32) {
    for (cell, near) in next.iter_mut().zip(old.windows(3)) {
        let sum = near[0].wrapping_add(near[1].wrapping_mul(3)).wrapping_add(near[2]);
        *cell = (0..rounds).fold(sum, |value, _| (value ^ (value >> 15)).wrapping_mul(0x2c1b_3c6d));
    }
}

struct Stencil {
    /// The first and last cells stay as they are, and the tiles divide the others equally.
    start: Vec<u32>,
    expected: Vec<u32>,
    rounds: u32,
    /// An even number.
    steps: u32,
    kernel: Kernel,
}

impl Stencil {
    fn new(gpu: &Gpu, cells: usize, rounds: u32, steps: u32) -> Result<Self> {
        let start = Vec::from_iter(0..cells as u32 + 2);
        let mut expected = start.clone();
        (0..steps).for_each(|_| step(&expected.clone(), &mut expected[1..=cells], rounds));
        Ok(Self { start, expected, rounds, steps, kernel: gpu.kernel(include_wgsl!("hints.wgsl"))? })
    }

    /// Returns the run's time, and all that a new `machine` has done once the result is back on the host.
    fn run(
        &self,
        machine: &Machine,
        executor: &Executor,
        tiles: usize,
        has_hints: bool,
    ) -> Result<(Timing, Traffic)> {
        let Self { ref start, rounds, steps, .. } = *self;
        let (even, odd) = (machine.buffer("even", start)?, machine.buffer("odd", start)?);
        let owners = even.tile(1..start.len() - 1).partition(Partition::Blocks)?;
        let width = owners.len() / tiles;
        let dispatch = &Dispatch::new([width.div_ceil(256) as u32, 1, 1]).parameters(rounds);

        let (mut graph, left) = Builder::<u32>::on(machine);
        let end = graph.repeat_while(
            "steps left",
            left,
            |&left| left > 0,
            |graph, left| {
                for (old, next) in [(&even, &odd), (&odd, &even)] {
                    for at in (0..owners.len()).step_by(width) {
                        let tiles =
                            (old.tile(at..at + width + 2).read(), next.tile(at + 1..=at + width).write());
                        let codelet = graph
                            .on_tiles("step", &left, tiles)
                            .cpu(move |_, (old, next)| step(old, next, rounds))
                            .dispatch(&self.kernel, |_| dispatch.clone());
                        if has_hints { codelet.prefer(&owners.tile(at..)) } else { codelet }.add();
                    }
                }
                graph.codelet("count", left, |left| left - 2)
            },
        );
        let elapsed = graph.build(end)?.run(executor, steps).wait()?.elapsed;
        if even.to_vec()? != self.expected {
            return Err(Error::WrongAnswer("the stencil differs from a serial one".into()));
        }
        let work = owners.len() as u64 * u64::from(steps);
        Ok((Timing { work, elapsed, device_time: None }, machine.traffic()?))
    }

    /// Prints a row for each contestant, and their ratio.
    fn compare(
        &self,
        machine: &MachineBuilder,
        executor: &Executor,
        tiles: usize,
        allowed: Duration,
    ) -> Result<()> {
        let runs = <[RefCell<Vec<Traffic>>; 2]>::default();
        let mut entrants = [("no hints", false), ("hints", true)].map(|(name, has_hints)| {
            let runs = &runs[usize::from(has_hints)];
            Entrant::new(name, move || {
                let (timing, traffic) = self.run(&machine.clone().build(), executor, tiles, has_hints)?;
                runs.borrow_mut().push(traffic);
                Ok(timing)
            })
        });
        contest::hold(&mut entrants, allowed)?;
        contest::report_failures(&entrants)?;

        let (cells, rounds) = (self.start.len() - 2, self.rounds);
        let [without, with] = [0, 1].map(|number| {
            let (runs, entrant) = (runs[number].borrow(), &entrants[number]);
            let megabytes: Sample =
                runs.iter().map(|run| (run.bytes_to_gpu + run.bytes_to_host) as f64 / 1e6).collect();
            let on_gpu: Sample = runs.iter().map(|run| run.gpu_codelets as f64).collect();
            println!(
                "  {cells:7} {rounds:6} {tiles:5}  {:8} {:4} {:8.2} {:8.2} {:8.2} {:11.2} {:8.1}",
                entrant.name,
                runs.len(),
                megabytes.median(),
                megabytes.min(),
                megabytes.max(),
                on_gpu.median() / (tiles as f64 * f64::from(self.steps)),
                1e3 * cells as f64 * f64::from(self.steps) / entrant.rates().median(),
            );
            megabytes.median()
        });
        let time = entrants[0].rates().over(&entrants[1].rates()).median();
        println!(
            "{:24}with hints over without: {:.2} of the bytes, and {time:.2} of the time",
            "",
            with / without
        );
        Ok(())
    }
}

/// Prints a table, spending about `allowed` on it. A software adapter gets a second, in which it is placed as hardware.
pub fn report(gpu: &Gpu, threads: u32, allowed: Duration) -> Result<()> {
    let (executor, machine) = (Executor::builder().threads(threads).build()?, Machine::builder().gpu(gpu));
    let mut machines = vec![("the default machine", machine.clone())];
    if gpu.adapter().is_software() {
        machines.push(("the adapter placed as if it had cores of its own", machine.as_if_hardware()));
    }
    let stencils: Vec<_> = SIZES
        .into_iter()
        .map(|(cells, rounds)| Stencil::new(gpu, cells, rounds, STEPS))
        .collect::<Result<_>>()?;
    for (name, machine) in &machines {
        println!("\nA stencil for {STEPS} steps, {threads} threads, {name}");
        println!(
            "Medians of alternating runs, each on a new machine; every answer checked. Target: 0.5 of the bytes"
        );
        println!("    cells rounds tiles           runs MB moved    least     most GPU's share       ms");
        for stencil in &stencils {
            for tiles in TILES {
                stencil.compare(machine, &executor, tiles, allowed / (SIZES.len() * TILES.len()) as u32)?;
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_graphs_use_the_gpu_and_agree_with_the_serial_stencil() {
        let (gpu, executor) = (Gpu::new().unwrap(), Executor::new().unwrap());
        let mut stencil = Stencil::new(&gpu, 4000, 3, 20).unwrap();
        let machine = || Machine::builder().gpu(&gpu).as_if_hardware().build();
        for has_hints in [false, true] {
            assert!(stencil.run(&machine(), &executor, 8, has_hints).unwrap().1.gpu_codelets > 0);
        }
        stencil.expected[2000] ^= 1;
        assert!(matches!(stencil.run(&machine(), &executor, 8, true), Err(Error::WrongAnswer(_))));
    }
}
