//! Counts the ways to place 12 queens, with one GPU task for each square tried.

use taskfront::{Gpu, include_wgsl};

fn main() -> taskfront::Result<()> {
    let program = Gpu::new()?.compile(include_wgsl!("queens.wgsl"))?;
    let report = program.task::<[u32; 4]>("place")?.run_range([0; 4], 12).wait()?;
    println!("{:?} solutions, {} tasks", report.reduction("solutions"), report.tasks);
    Ok(())
}
