//! What the executor costs besides its work: latency, idle time and memory.

use std::error::Error;
use std::thread;
use std::time::{Duration, Instant};

use taskfront::RunOptions;
use taskfront::cpu::Executor;
use taskfront_kernels::uts::{CpuSearch, HashPath, Published, Tree};
use taskfront_measure::Sample;

use crate::footprint::peak_bytes;

/// The process must have done nothing else yet.
pub fn report(threads: u32, trees: &[&Published]) -> Result<(), Box<dyn Error>> {
    let (executor, options) = (Executor::builder().threads(threads).build()?, RunOptions::default());
    let lone_root = CpuSearch::new(&Tree { branching: 0.0, ..Tree::default() }, HashPath::best())?;
    let latency = |_| {
        let started = Instant::now();
        lone_root.run(&executor, &options).map(|_| started.elapsed().as_secs_f64() * 1e6)
    };
    println!(
        "A run of one task: median {:.1} µs",
        (0..1001).map(latency).collect::<Result<Sample, _>>()?.median()
    );

    // The task is spawned and has a timeout, so that it wakes a helper and the timer too.
    let (started, used, watched) =
        (Instant::now(), processor_time()?, options.clone().timeout(Duration::from_secs(1)));
    for _ in 0..300 {
        let run = executor.invoke(|mut frame| {
            frame.spawn(|frame| frame.finish(()));
            frame.finish(())
        });
        run.options(&watched).wait()?;
        thread::sleep(Duration::from_millis(10));
    }
    let share = (processor_time()? - used).div_duration_f64(started.elapsed());
    println!("One task every 10 ms: {:.1}% of a core", 100.0 * share);

    for tree in trees {
        CpuSearch::new(&tree.tree, HashPath::best())?.run(&executor, &options)?;
        let peak = peak_bytes().ok_or("the peak memory is not known on this system")?;
        println!("Peak resident memory of the process, after an exact {}: {} MiB", tree.name, peak >> 20);
    }
    Ok(())
}

/// Of all the process's threads, from Linux's scheduler statistics.
fn processor_time() -> Result<Duration, Box<dyn Error>> {
    let mut total = Duration::ZERO;
    for thread in std::fs::read_dir("/proc/self/task")? {
        let statistics = std::fs::read_to_string(thread?.path().join("schedstat"))?;
        total += Duration::from_nanos(statistics.split(' ').next().unwrap_or_default().parse()?);
    }
    Ok(total)
}
