use taskfront::{Gpu, include_wgsl};

fn main() -> taskfront::Result<()> {
    let program = Gpu::new()?.compile(include_wgsl!("fib.wgsl"))?;
    let report = program.task::<u32, u32>("fib")?.run(30).wait()?;
    println!("{}, in {} tasks", report.value, report.tasks);
    Ok(())
}
