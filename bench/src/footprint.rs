//! What a run costs besides its search: set-up time, latency and memory.

use std::time::{Duration, Instant};

use taskfront::RunOptions;
use taskfront::gpu::{CompileOptions, Gpu};
use taskfront::internals::traffic;
use taskfront_kernels::Result;
use taskfront_kernels::uts::{GpuSearch, Published, Tree};

use crate::targets::Target;

/// `opened` is when the process began to look for `gpu`. It must have done nothing else since.
pub fn report(gpu: &Gpu, opened: Instant, trees: &[&Published], allowed: Duration) -> Result<()> {
    let search = GpuSearch::new(gpu, CompileOptions::default())?;
    let options = RunOptions::default().timeout(allowed);
    let lone_root = Tree { branching: 0.0, ..Tree::default() };
    search.run(&lone_root, &options)?;
    println!("\nSet-up, to the end of a first run of one task: {:.2?}", opened.elapsed());

    let before = traffic(gpu);
    let latency = |_| {
        let started = Instant::now();
        search.run(&lone_root, &options).map(|_| started.elapsed())
    };
    let mut latencies = (0..101).map(latency).collect::<Result<Vec<_>>>()?;
    latencies.sort();
    let bytes = traffic(gpu).since(before).bytes / 101;
    println!(
        "A further run of one task: median {:.0?}, and {bytes} bytes to and from the device",
        latencies[50]
    );
    Target::FurtherRun.settle(gpu, 1e3 * latencies[50].as_secs_f64());

    for tree in trees {
        search.run(&tree.tree, &options)?;
        let peak =
            peak_bytes().map_or("not known on this system".into(), |peak| format!("{} MiB", peak >> 20));
        println!("Peak resident memory of the process, after an exact {}: {peak}", tree.name);
    }
    Ok(())
}

/// The process's peak resident memory, on Linux.
pub(crate) fn peak_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim_end_matches("kB").trim();
    Some(kibibytes.parse::<u64>().ok()? << 10)
}
