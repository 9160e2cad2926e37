//! The real schedule on simulated devices: each codelet sleeps for as long as it is to take at its place.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use taskfront::cpu::Executor;
use taskfront::gpu::Gpu;
use taskfront::graph::{Builder, Machine};
use taskfront_kernels::Result;

/// A unit of work on one CPU thread.
const UNIT: Duration = Duration::from_millis(2);
const OUTLIER: u32 = 500;

/// A codelet's name, its units of work, the tiles that it reads and the one that it updates.
type Job = (&'static str, u32, Vec<usize>, usize);

/// 100 chains of 8, as in a product.
fn chains() -> Vec<Job> {
    (0..800).map(|number| ("gemm", 4, Vec::new(), number / 8)).collect()
}

fn cholesky() -> Vec<Job> {
    const TILES: usize = 14;
    let (mut jobs, at) = (Vec::new(), |row: usize, column: usize| column * TILES + row);
    for k in 0..TILES {
        jobs.push(("potrf", 1, Vec::new(), at(k, k)));
        jobs.extend((k + 1..TILES).map(|row| ("trsm", 3, vec![at(k, k)], at(row, k))));
        for (row, column) in (k + 1..TILES).flat_map(|column| (column..TILES).map(move |row| (row, column))) {
            let (name, units) = if row == column { ("syrk", 3) } else { ("gemm", 6) };
            jobs.push((name, units, vec![at(row, k), at(column, k)], at(row, column)));
        }
    }
    jobs
}

/// What a place has done.
#[derive(Default)]
struct Tally {
    jobs: u32,
    units: u32,
    seconds: f64,
}

/// Returns the time over a bound that no schedule can beat, which has every device busy throughout, and the GPU's share.
fn simulate(
    gpu: &Gpu,
    executor: &Executor,
    jobs: &[Job],
    speed: f64,
    outlier: Option<u32>,
) -> Result<(f64, f64)> {
    let machine = Machine::builder().gpu(gpu).as_if_hardware().build();
    let (cells, tallies) = (machine.zeroed_buffer::<u32>("cells", 256)?, <[Mutex<Tally>; 2]>::default());
    let lost = Mutex::new(0.0);
    let sleep = |place: usize, units: u32| {
        let is_outlier = place == 1 && outlier == Some(tallies[1].lock().unwrap().jobs);
        let (started, usual) = (Instant::now(), (UNIT * units).div_f64([1.0, speed][place]));
        std::thread::sleep(if is_outlier { usual * OUTLIER } else { usual });
        let (mut tally, extra) =
            (tallies[place].lock().unwrap(), if is_outlier { usual * (OUTLIER - 1) } else { Duration::ZERO });
        *tally = Tally {
            jobs: tally.jobs + 1,
            units: tally.units + units,
            seconds: tally.seconds + (started.elapsed() - extra).as_secs_f64(),
        };
        *lost.lock().unwrap() += extra.as_secs_f64();
    };
    let (mut graph, start) = Builder::<()>::on(&machine);
    for &(name, units, ref read, updated) in jobs {
        let tiles = (
            Vec::from_iter(read.iter().map(|&tile| cells.tile(tile..=tile).read())),
            cells.tile(updated..=updated).update(),
        );
        let done = graph
            .on_tiles(name, &start, tiles)
            .cpu(move |(), _| sleep(0, units))
            .simulated(move |()| sleep(1, units))
            .add();
        if !read.is_empty() || name == "potrf" {
            graph.set_priority(&done, -(updated as i32));
        }
    }
    let elapsed = graph.build(start)?.run(executor, ()).wait()?.elapsed.as_secs_f64();

    // The rates are those that the sleeps really had.
    let [on_cpu, on_gpu] = tallies
        .each_ref()
        .map(|tally| tally.lock().map(|tally| (f64::from(tally.units), tally.seconds)).unwrap());
    let (cpu_rate, gpu_rate) = (f64::from(executor.threads()) * on_cpu.0 / on_cpu.1, on_gpu.0 / on_gpu.1);
    let bound = (on_cpu.0 + on_gpu.0 + *lost.lock().unwrap() * gpu_rate) / (cpu_rate + gpu_rate);
    Ok((elapsed / bound, on_gpu.0 / (on_cpu.0 + on_gpu.0)))
}

/// Prints a table. The adapter only holds the tiles, which have one word each.
pub fn report(gpu: &Gpu, threads: u32) -> Result<()> {
    let executor = Executor::builder().threads(threads).build()?;
    println!(
        "\nSIMULATED: {threads} threads and a GPU of known speed. One run each, over a bound on the best schedule"
    );
    println!("  graph      GPU's speed in threads  {OUTLIER}-fold outlier   time  GPU's share");
    for (name, jobs) in [("chains", chains()), ("cholesky", cholesky())] {
        let outliers = [0, 20].map(|nth| (8.0, Some(nth))).into_iter().filter(|_| name == "chains");
        for (speed, outlier) in [0.5, 2.0, 8.0].map(|speed| (speed, None)).into_iter().chain(outliers) {
            let (time, share) = simulate(gpu, &executor, &jobs, speed, outlier)?;
            let outlier = outlier.map_or("none".into(), |nth| format!("its job {}", nth + 1));
            println!("  {name:10} {speed:22} {outlier:>17} {time:6.3} {share:12.2}");
        }
    }
    Ok(())
}
