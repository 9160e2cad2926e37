//! A program with five storage buffers, on an application's device that has wgpu's default limits.

use taskfront::{Gpu, Layer, Result, Source, wgpu};

const FIVE_BUFFERS: &str = "
    @group(0) @binding(0) var<storage> a: array<u32>;
    @group(0) @binding(1) var<storage> b: array<u32>;
    @group(0) @binding(2) var<storage> c: array<u32>;
    @group(1) @binding(0) var<storage> d: array<u32>;
    @group(1) @binding(1) var<storage, read_write> sums: array<u32>;

    /// @emit
    fn odd(index: u32) {}

    /// @sum
    fn total(sum: u32) {}

    /// @range
    fn add(i: u32) {
        sums[i] = a[i] + b[i] + c[i] + d[i];
        total(sums[i]);
        if sums[i] % 2 == 1 { odd(i); }
    }";

fn runs_and_records(gpu: &Gpu) -> Result<()> {
    assert_eq!(gpu.device().limits(), wgpu::Limits::default());
    let program = gpu.compile(Source::new("five.wgsl", FIVE_BUFFERS))?;
    let inputs = [[1_u32, 2, 3], [10, 20, 30], [100, 200, 300], [1000, 2000, 3000]];
    let [a, b, c, d] = inputs.map(|numbers| gpu.buffer(&numbers).unwrap());
    let add = program.task::<(), ()>("add")?;
    let run = |sums| {
        add.run_range((), 3).bind("a", &a).bind("b", &b).bind("c", &c).bind("d", &d).bind("sums", sums)
    };
    let sorted = |mut records: Vec<u32>| {
        records.sort_unstable();
        records
    };

    let sums = gpu.zeroed_buffer(12)?;
    let report = run(&sums).wait()?;
    assert_eq!(gpu.read::<u32>(&sums)?, [1111, 2222, 3333]);
    assert_eq!((report.reduction("total"), sorted(report.output("odd")?)), (Some(6666), vec![0, 2]));

    let (sums, records, count) = (gpu.zeroed_buffer(12)?, gpu.zeroed_buffer(8)?, gpu.zeroed_buffer(4)?);
    let mut recorder = program.recorder()?;
    recorder.emit_to("odd", &records, count.slice(..))?;
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    let receipt = recorder.record(&mut encoder, run(&sums), 8)?;
    gpu.queue().submit([encoder.finish()]);
    assert_eq!(receipt.wait()?.reduction("total"), Some(6666));
    assert_eq!(gpu.read::<u32>(&sums)?, [1111, 2222, 3333]);
    assert_eq!((gpu.read::<u32>(&count)?, sorted(gpu.read(&records)?)), (vec![2], vec![0, 2]));
    Ok(())
}

fn adapter() -> wgpu::Adapter {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    pollster::block_on(instance.request_adapter(&Default::default())).unwrap()
}

#[test]
fn five_buffers_fit_on_a_device_that_the_application_opened() -> Result<()> {
    let adapter = adapter();
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    let gpu = Gpu::from_device(&adapter, &device, &queue);
    assert_eq!(gpu.adapter().layer(), Layer::Portable);
    runs_and_records(&gpu)
}

#[test]
fn five_buffers_fit_on_a_device_opened_for_the_application() -> Result<()> {
    runs_and_records(&Gpu::open_with(adapter(), &wgpu::DeviceDescriptor::default())?)
}
