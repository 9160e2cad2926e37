//! The programs of the guides.

use std::time::Duration;

use taskfront::{
    Gpu, Result, RunOptions,
    cpu::{Executor, Spawner, TaskTree},
    graph::Builder,
    include_wgsl,
};
use taskfront_check::{Check, Verdict};

struct Fib;

impl TaskTree for Fib {
    type Arguments = u32;
    type Value = u32;

    fn task(&self, n: u32, _: u32, spawner: &mut Spawner<Self>) {
        if n < 2 { spawner.finish(n) } else { spawner.join(n, &[n - 1, n - 2]) }
    }

    fn resume(&self, _: u32, values: &[u32], spawner: &mut Spawner<Self>) {
        spawner.finish(values[0] + values[1]);
    }
}

#[test]
fn fork_and_join() -> Result<()> {
    let (gpu, source) = (Gpu::new()?, include_wgsl!("data/fib.wgsl"));
    let fib = gpu.compile(source)?.task::<u32, u32>("fib")?;
    assert_eq!(fib.run(20).wait()?.value, 6765);
    assert_eq!(fib.run_many(&[10, 1, 12]).wait()?.value, [55, 1, 144]);

    pollster::block_on(async {
        assert_eq!(fib.run(20).await?.value, 6765);
        Ok::<_, taskfront::Error>(())
    })?;

    let on_cpu = Executor::new()?.tree(&Fib).run(20).wait()?;
    taskfront::agree(&fib.run(20).wait()?, &on_cpu, 0.0)?;
    Ok(())
}

#[test]
fn outputs_and_early_stop() -> Result<()> {
    let gpu = Gpu::new()?;
    let program = gpu.compile(include_wgsl!("data/queens.wgsl").with_override("N", 6))?;
    let report = program.task::<[u32; 3], ()>("place")?.run_range([0, 0, 1], 6).wait()?;
    let mut solutions = report.output::<u32>("solution")?;
    solutions.sort();
    assert_eq!(solutions, [0x135024, 0x251403, 0x304152, 0x420531]);
    assert_eq!(report.reduction("tried"), Some(894));

    let first = program.task::<[u32; 3], ()>("place")?.run_range([0, 0, 0], 6).wait()?;
    assert!(
        first.was_stopped() && !report.was_stopped() && solutions.contains(&first.output("solution")?[0])
    );
    Ok(())
}

#[test]
fn a_forked_range_over_a_buffer() -> Result<()> {
    let gpu = Gpu::new()?;
    #[repr(C)]
    #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
    struct Peak {
        height: f32,
        place: u32,
    }

    let heights = [1.5_f32, 4.0, 2.0, 4.0];
    let highest = gpu.compile(include_wgsl!("data/peak.wgsl"))?.task::<(), Peak>("highest")?;
    let peak = highest.run(()).bind("heights", &gpu.buffer(&heights)?).wait()?.value;
    assert_eq!((peak.height, peak.place), (4.0, 1));

    let findings =
        Check::new(include_wgsl!("data/peak.wgsl"))?.bind("heights", &heights).run("highest", ())?;
    assert_eq!(findings.verdict(), Verdict::RaceFree, "{findings}");
    Ok(())
}

#[test]
fn a_seeded_bound_and_a_timeout() -> Result<()> {
    let gpu = Gpu::new()?;
    let roads = gpu.buffer(&[0_u32, 9, 2, 8, 9, 0, 7, 1, 2, 7, 0, 4, 8, 1, 4, 0])?;
    let drive = gpu.compile(include_wgsl!("data/tour.wgsl"))?.task::<[u32; 3], ()>("drive")?;
    let options =
        RunOptions::default().bound("shortest", 20).timeout(Duration::from_secs(60)).keep_partial_results();
    let report = drive.run_range([0, 0, 1], 4).bind("roads", &roads).options(&options).wait()?;
    let best = report.best::<[u32; 2]>("shortest")?;
    assert_eq!((best.record, best.is_proven), (Some([7, 0x231]), true));
    Ok(())
}

#[test]
fn a_pipeline_of_codelets() -> Result<()> {
    let (executor, mut squares) = (Executor::new()?, Vec::new());
    let (mut graph, text) = Builder::<&str>::new();
    let number = graph.try_codelet("parse", text.buffered(16), str::parse::<u32>);
    let square = graph.codelet("square", (&number, &number), |(a, b)| a * b);
    let mut graph = graph.build(square)?;
    graph.stream(&executor, ["1", "2", "3"], |square| squares.push(square)).wait()?;
    assert!(graph.to_dot().contains("parse"));
    assert_eq!(squares, [1, 4, 9]);
    Ok(())
}
