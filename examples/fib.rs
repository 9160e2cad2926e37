//! The 30th Fibonacci number, with one GPU task for each call.

use taskfront::{Runtime, include_wgsl};

fn main() -> taskfront::Result<()> {
    let program = Runtime::new().compile(include_wgsl!("fib.wgsl"))?;
    let report = program.task::<u32, u32>("fib")?.run(30).wait()?;
    println!("{}, in {} tasks", report.value, report.tasks);
    Ok(())
}
