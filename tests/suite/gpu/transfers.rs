//! What passes between the host and a device does not grow with the number of workers.

use taskfront::gpu::Gpu;
use taskfront::internals::{Traffic, traffic};
use taskfront::run::Cancel;
use taskfront::{Error, RunOptions, Source};

const PROGRAM: &str = "
    /// @emit
    fn record(index: u32) {}
    /// @range
    fn emitter(index: u32) { record(index); }
    /// @task
    /// @oldest_first
    fn level(below: u32) { if below > 0 { spawn_level(below - 1); spawn_level(below - 1); } }";
const LAUNCHES: [u32; 2] = [2, 1056];
const FIB: &str = include_str!("../../../examples/fib.wgsl");

/// What a `run` moves with 2 work-groups, and with 1,056. The `gpu` must be this test's own.
fn moved(gpu: &Gpu, run: impl Fn(RunOptions)) -> [Traffic; 2] {
    LAUNCHES.map(|workgroups| {
        let before = traffic(gpu);
        run(RunOptions::default().workgroups(workgroups));
        traffic(gpu).since(before)
    })
}

#[test]
fn spills_refills_drains_and_checkpoints_take_a_few_copies_at_any_size() {
    let gpu = Gpu::new().unwrap();
    let program = gpu.compile(Source::new("transfers.wgsl", PROGRAM)).unwrap();
    let (emitter, level) =
        (program.task::<(), ()>("emitter").unwrap(), program.task::<u32, ()>("level").unwrap());
    let emit = |count: u32, options: RunOptions| {
        let mut records =
            emitter.run_range((), count).options(&options).wait().unwrap().output::<u32>("record").unwrap();
        records.sort_unstable();
        assert!(records.into_iter().eq(0..count));
    };
    let [few, many] = moved(&gpu, |options| emit(1, options));
    assert_eq!(few, many);

    let drains = moved(&gpu, |options| emit(300_000, options));
    let spills = moved(&gpu, |options| {
        let report = level.run(20).options(&options.queue_memory(12 << 20)).wait().unwrap();
        assert!(report.tasks == (2 << 20) - 1 && report.spilled_tasks > 0, "{}", report.spilled_tasks);
    });
    let folder = tempfile::tempdir().unwrap();
    let checkpoints = moved(&gpu, |options| {
        let (cancel, file) = (Cancel::default(), folder.path().join(fastrand::u64(..).to_string()));
        let options = options.cancel(&cancel).checkpoint(&file);
        let options = options.progress(move |tasks| {
            if tasks > 50_000 {
                cancel.cancel();
            }
        });
        assert!(matches!(level.run(40).options(&options).wait(), Err(Error::Cancelled)) && file.exists());
    });
    // A submission has its uniforms, the table of flows and its summary, and up to two copies for the one flow in use.
    for Traffic { submissions, copies, .. } in [drains, spills, checkpoints].concat() {
        assert!(copies <= 5 * submissions, "{copies} copies in {submissions} submissions");
    }
}

#[test]
fn a_further_run_of_one_task_moves_under_16_kib_at_any_size() {
    let gpu = Gpu::new().unwrap();
    let fib = gpu.compile(Source::new("fib.wgsl", FIB)).unwrap().task::<u32, u32>("fib").unwrap();
    let [few, many] = LAUNCHES.map(|workgroups| {
        let options = RunOptions::default().workgroups(workgroups);
        let [first, second] = [(); 2].map(|()| {
            assert_eq!(fib.run(1).options(&options).wait().unwrap().value, 1);
            traffic(&gpu)
        });
        second.since(first)
    });
    assert!(few == many && many.submissions == 1 && many.bytes < 16 << 10, "{few:?} {many:?}");
}
