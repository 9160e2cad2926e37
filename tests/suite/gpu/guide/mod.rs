//! The code of the guides and the README, run.

mod tutorial;

use std::time::Duration;

use taskfront::cpu::{Executor, Spawner, TaskTree};
use taskfront::dynamic::Value;
use taskfront::{Result, RunOptions, Runtime, Source, include_wgsl};
use taskfront_check::{Check, Verdict};

use crate::support::{run, taskfront, without_adapter};

const FIB: &str = include_str!("../../../../examples/fib.wgsl");
const PAGES: [&str; 6] = [
    include_str!("../../../../docs/tutorial.md"),
    include_str!("../../../../docs/writing-tasks.md"),
    include_str!("../../../../docs/searches.md"),
    include_str!("../../../../docs/embedding.md"),
    include_str!("../../../../docs/sharing.md"),
    include_str!("../../../../README.md"),
];

fn blocks(language: &str) -> impl Iterator<Item = &'static str> {
    PAGES
        .iter()
        .flat_map(|page| page.split("```"))
        .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

#[test]
fn every_block_is_code_that_runs_here() {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let files = [
        FIB,
        include_str!("partitions.wgsl"),
        include_str!("phases.wgsl"),
        include_str!("joined.wgsl"),
        include_str!("factor.wgsl"),
        include_str!("follow.wgsl"),
        include_str!("tree.wgsl"),
        include_str!("queens.wgsl"),
        include_str!("peak.wgsl"),
        include_str!("tour.wgsl"),
        include_str!("shares.wgsl"),
        include_str!("change.wgsl"),
        include_str!("tutorial.rs"),
        include_str!("mod.rs"),
        include_str!("../../../../examples/quadtree/main.rs"),
        include_str!("../../../../examples/fib.rs"),
    ];
    let blocks: Vec<_> = blocks("wgsl").chain(blocks("rust")).collect();
    assert!(blocks.len() > 8);
    for block in blocks {
        assert!(files.iter().any(|file| squeezed(file).contains(&squeezed(block))), "{block}");
    }
}

#[test]
fn every_command_prints_what_is_shown() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("fib.wgsl", FIB),
        ("partitions.wgsl", include_str!("partitions.wgsl")),
        ("phases.wgsl", include_str!("phases.wgsl")),
        ("joined.wgsl", include_str!("joined.wgsl")),
        ("factor.wgsl", include_str!("factor.wgsl")),
        ("tree.wgsl", include_str!("tree.wgsl")),
        ("queens.wgsl", include_str!("queens.wgsl")),
        ("peak.wgsl", include_str!("peak.wgsl")),
        ("tour.wgsl", include_str!("tour.wgsl")),
        ("shares.wgsl", include_str!("shares.wgsl")),
        ("follow.wgsl", include_str!("follow.wgsl")),
        ("roads.txt", "0 9 2 8\n9 0 7 1\n2 7 0 4\n8 1 4 0\n"),
        ("change.wgsl", include_str!("change.wgsl")),
        ("coins.csv", blocks("text").find(|block| block.starts_with("coins")).unwrap()),
        ("heights.csv", "1.5\n4\n2\n"),
    ];
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    let commands: Vec<_> = blocks("console").flat_map(|block| block.split("$ taskfront ").skip(1)).collect();
    assert!(commands.len() > 3);
    for (arguments, shown) in commands.iter().map(|command| command.split_once('\n').unwrap()) {
        let arguments = arguments.replace("examples/", "");
        let on_gpu = arguments.starts_with("run ").then(|| taskfront(&format!("{arguments} --device gpu")));
        for mut command in on_gpu.into_iter().chain([without_adapter(&arguments)]) {
            let ran = run(command.current_dir(&folder));
            assert!(
                ran.code == Some(0) && ran.stdout.contains(shown),
                "{command:?}\n{}{}",
                ran.stdout,
                ran.stderr
            );
        }
    }
}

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
    let source = Source::new("fib.wgsl", FIB);
    let runtime = Runtime::new();
    let fib = runtime.compile(source)?.task::<u32, u32>("fib")?;
    assert_eq!(fib.run(20).wait()?.value, 6765);
    assert_eq!(fib.run_many(&[10, 1, 12]).wait()?.value, [55, 1, 144]);

    pollster::block_on(async {
        assert_eq!(fib.run(20).await?.value, 6765);
        Ok::<_, taskfront::Error>(())
    })?;

    let program = runtime.compile(Source::new("fib.wgsl", FIB))?;
    assert_eq!(program.interface().tasks[0].parameters[0].0, "n");
    assert_eq!(program.call("fib", &[("n", 20.into())]).wait()?.value, Value::Integer(6765));

    let on_cpu = Executor::new()?.tree(&Fib).run(20).wait()?;
    taskfront::run::agree(&fib.run(20).wait()?, &on_cpu, 0.0)?;
    Ok(())
}

#[test]
fn outputs_and_early_stop() -> Result<()> {
    let runtime = Runtime::new();
    let program = runtime.compile(include_wgsl!("queens.wgsl").with_override("N", 6))?;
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
    let runtime = Runtime::new();
    #[repr(C)]
    #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
    struct Peak {
        height: f32,
        place: u32,
    }

    let heights = [1.5_f32, 4.0, 2.0, 4.0];
    let highest = runtime.compile(include_wgsl!("peak.wgsl"))?.task::<(), Peak>("highest")?;
    let peak = highest.run(()).bind_data("heights", heights).wait()?.value;
    assert_eq!((peak.height, peak.place), (4.0, 1));

    let findings = Check::new(include_wgsl!("peak.wgsl"))?.bind("heights", &heights).run("highest", ())?;
    assert_eq!(findings.verdict(), Verdict::RaceFree, "{findings}");
    Ok(())
}

#[test]
fn a_seeded_bound_and_a_timeout() -> Result<()> {
    let roads = [0_u32, 9, 2, 8, 9, 0, 7, 1, 2, 7, 0, 4, 8, 1, 4, 0];
    let drive = Runtime::new().compile(include_wgsl!("tour.wgsl"))?.task::<[u32; 3], ()>("drive")?;
    let options =
        RunOptions::default().bound("shortest", 20).timeout(Duration::from_secs(60)).keep_partial_results();
    let report = drive.run_range([0, 0, 1], 4).bind_data("roads", roads).options(&options).wait()?;
    let best = report.best::<[u32; 2]>("shortest")?;
    assert_eq!((best.record, best.is_proven), (Some([7, 0x231]), true));
    Ok(())
}
