//! Runs that are recorded into an application's encoder, and devices that an application opens.

use taskfront::gpu::{Adapter, CompileOptions, Gpu, Layer, wgpu};
use taskfront::run::Recorder;
use taskfront::{Error, Report, Result, Run, RunOptions, Source};

use crate::support::{GPU, compile, variants};

/// Emits each number below `first + 2^depth`. The record has padding, and so have the arguments.
const SPLIT: &str = "
    /// @emit
    fn leaf(number: u32, twice: vec2u) {}
    /// @sum
    fn leaves(count: u32) {}
    /// @stop
    fn enough() {}
    /// @task
    fn split(depth: u32, first: vec2u) {
        if depth == 0 {
            leaves(1);
            leaf(first.x, vec2u(2 * first.x, 7));
            if first.y == 1 { enough(); }
        } else {
            spawn_split(depth - 1, first);
            spawn_split(depth - 1, first + vec2u(1u << ((depth - 1) % 32), 0));
        }
    }";

pub fn submit<T>(gpu: &Gpu, recorder: &mut Recorder, run: Run<T>, dispatches: u32) -> Result<Report> {
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    let receipt = recorder.record(&mut encoder, run, dispatches)?;
    assert!(receipt.outcome().is_none());
    gpu.queue().submit([encoder.finish()]);
    receipt.wait()
}

#[test]
fn roots_come_from_a_buffer_and_records_go_to_one() {
    let roots: Vec<_> = (0..5000).map(|number| [1, 0, 2 * number, 0]).collect();
    let (arguments, counts) = (GPU.buffer(&roots).unwrap(), GPU.buffer(&[0_u32, 37, 5000, 5001]).unwrap());
    let (records, emitted) = (GPU.buffer(&[[9_u32; 4]; 10_000]).unwrap(), GPU.buffer(&[5_u32; 3]).unwrap());
    for variant in variants(GPU.adapter()) {
        let program = GPU.compile_with(Source::new("split", SPLIT), variant).unwrap();
        let (split, mut recorder) =
            (program.task::<[u32; 4], ()>("split").unwrap(), program.recorder().unwrap());
        recorder.emit_to("leaf", &records, emitted.slice(4..8)).unwrap();
        let from = |place: u64| split.run_from(&arguments, counts.slice(4 * place..4 * place + 4));
        // More roots than the queues hold at once.
        let small = RunOptions::default().workgroups(2).queue_memory(600 << 10);
        for (run, leaves) in
            [(from(2).options(&small), 10_000), (from(0), 0), (from(1), 74), (split.run_many(&roots[..3]), 6)]
        {
            let report = submit(&GPU, &mut recorder, run, 128).unwrap();
            assert_eq!(
                (report.reduction("leaves"), GPU.read::<u32>(&emitted).unwrap()),
                (Some(leaves.into()), vec![5, leaves, 5])
            );
            let mut found = GPU.read::<[u32; 4]>(&records).unwrap()[..leaves as usize].to_vec();
            found.sort_unstable();
            assert!(found.into_iter().eq((0..leaves).map(|number| [number, 0, 2 * number, 7])));
        }
        assert_eq!(from(1).wait().unwrap().output::<[u32; 4]>("leaf").unwrap().len(), 74);
        for error in [submit(&GPU, &mut recorder, from(3), 128).unwrap_err(), from(3).wait().unwrap_err()] {
            assert_eq!(
                error.to_string(),
                "the buffer of `roots` has room for 5000 values, but there are 5001"
            );
        }
    }
}

#[test]
fn a_receipt_says_what_fell_short_even_frames_later() {
    let program = compile(SPLIT);
    let (split, mut recorder) = (program.task::<[u32; 4], ()>("split").unwrap(), program.recorder().unwrap());
    let (records, count) = (GPU.zeroed_buffer(16 * 100).unwrap(), GPU.zeroed_buffer(4).unwrap());
    let refusal = |recorder: &mut Recorder, run, dispatches| {
        submit(&GPU, recorder, run, dispatches).unwrap_err().to_string()
    };
    assert!(refusal(&mut recorder, split.run([0; 4]), 1).contains("`leaf` has no buffer"));
    assert!(
        recorder.emit_to("leaf", &records, records.slice(..)).unwrap_err().to_string().contains("four bytes")
    );
    assert!(
        recorder
            .emit_to("leaves", &records, count.slice(..))
            .unwrap_err()
            .to_string()
            .contains("no output `leaves`")
    );
    recorder.emit_to("leaf", &records, count.slice(..)).unwrap();
    let in_place = submit(&GPU, &mut recorder, split.run_from(&records, count.slice(..)), 1);
    assert!(in_place.unwrap_err().to_string().contains("has another use"));
    assert!(refusal(&mut recorder, split.run([0; 4]), 129).contains("1 to 128 dispatches"));

    let tiny = RunOptions::default().workgroups(1).queue_memory(24 << 10);
    let runs = [
        split.run([30, 0, 0, 1]),
        split.run([9999, 0, 0, 0]).options(&tiny),
        split.run([30, 0, 0, 0]),
        split.run([6, 0, 0, 0]),
        split.run([7, 0, 0, 0]),
    ];
    let mut encoder = GPU.device().create_command_encoder(&Default::default());
    let receipts = runs.map(|run| recorder.record(&mut encoder, run, 4).unwrap());
    GPU.queue().submit([encoder.finish()]);
    assert_eq!(GPU.read::<u32>(&count).unwrap(), [100]);
    let [stops, is_deep, is_late, fits, overflows] = receipts.map(|receipt| receipt.wait());
    assert_eq!(fits.unwrap().tasks, 127);
    assert!(matches!(overflows, Err(Error::BufferTooSmall { needed: 128, room: 100, .. })), "{overflows:?}");
    assert!(matches!(is_late, Err(Error::OverBudget { pending: 1.. })), "{is_late:?}");
    assert!(matches!(is_deep, Err(Error::QueuesFull { pending: 1.. })), "{is_deep:?}");
    assert!(matches!(stops, Ok(_) | Err(Error::BufferTooSmall { .. })), "{stops:?}");

    let abandoned =
        recorder.record(&mut GPU.device().create_command_encoder(&Default::default()), split.run([0; 4]), 1);
    assert!(abandoned.unwrap().outcome().unwrap().unwrap_err().to_string().contains("never submitted"));
}

#[test]
fn an_applications_device_can_have_the_memory_model_and_a_recorded_run_can_join() -> Result<()> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let gpu = Gpu::open_with(adapter.clone(), &wgpu::DeviceDescriptor::default())?;
    assert_eq!(gpu.device().limits(), wgpu::Limits::default());
    let start = "/// @sum\nfn total(n: u32) {}\n/// @task\nfn start(n: u32) { join_end(fork_fib(n)); }\n/// @task\nfn end(n: u32) { total(n); }";
    let program =
        gpu.compile(Source::new("fib", [include_str!("../../../examples/fib.wgsl"), start].concat()))?;
    assert_eq!(program.variant().layer, Layer::Scoped);
    let (start, mut recorder) = (program.task::<u32, ()>("start")?, program.recorder()?);
    for _ in 0..2 {
        assert_eq!(submit(&gpu, &mut recorder, start.run(15), 40)?.reduction("total"), Some(610));
    }
    let with_result = submit(&gpu, &mut recorder, program.task::<u32, u32>("fib")?.run(3), 1);
    assert!(with_result.unwrap_err().to_string().contains("has a result"));

    let greedy = wgpu::Limits { max_bind_groups: 1 << 20, ..Default::default() };
    let refused = Gpu::open_with(
        Adapter::from(adapter.clone()),
        &wgpu::DeviceDescriptor { required_limits: greedy, ..Default::default() },
    );
    assert!(refused.unwrap_err().to_string().contains("max_bind_groups"));

    // Of wgpu's default of 8 storage buffers, 5 are the program's.
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    let gpu = Gpu::from_device(&adapter, &device, &queue);
    let with_buffers = |count: u32, options| {
        let buffers: String =
            (0..count).map(|n| format!("@group(0) @binding({n}) var<storage> b{n}: u32;\n")).collect();
        gpu.compile_with(Source::new("t", buffers + "/// @task\nfn t() {}"), options)
            .map(|program| program.variant().layer)
    };
    assert_eq!(with_buffers(5, CompileOptions::default())?, Layer::Portable);
    assert!(
        with_buffers(6, CompileOptions::default()).unwrap_err().to_string().contains("the runtime takes 3")
    );
    assert!(with_buffers(0, CompileOptions::default().layer(Layer::Scoped)).is_err());
    Ok(())
}
