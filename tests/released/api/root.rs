//! The documented items of `taskfront`.

use taskfront::AnyReport as _;
use taskfront::Result as _;
fn any_report_value<'this, This: taskfront::AnyReport>(this: &'this This) -> &'this This::Value {
    this.value()
}
fn agree<T: PartialEq + std::fmt::Debug>(
    first: &impl taskfront::AnyReport<Value = T>,
    second: &impl taskfront::AnyReport<Value = T>,
    tolerance: f64,
) -> taskfront::Result<()> {
    taskfront::agree::<T>(first, second, tolerance)
}
fn error_variants(this: taskfront::Error) {
    match this {
        taskfront::Error::NoAdapter(a0) => {
            let _: String = a0;
        }
        taskfront::Error::Unsupported(a0) => {
            let _: String = a0;
        }
        taskfront::Error::Compile(a0) => {
            let _: taskfront::CompileError = a0;
        }
        taskfront::Error::Invalid(a0) => {
            let _: String = a0;
        }
        taskfront::Error::Launch(a0) => {
            let _: String = a0;
        }
        taskfront::Error::MemoryLimit { limit } => {
            let _: u64 = limit;
        }
        taskfront::Error::OverBudget { pending } => {
            let _: u64 = pending;
        }
        taskfront::Error::QueuesFull { pending } => {
            let _: u64 = pending;
        }
        taskfront::Error::BufferTooSmall { name, needed, room } => {
            let _: String = name;
            let _: u32 = needed;
            let _: u32 = room;
        }
        taskfront::Error::TimedOut(a0) => {
            let _: std::time::Duration = a0;
        }
        taskfront::Error::Cancelled => {}
        taskfront::Error::Interrupted { codelet, cause } => {
            let _: String = codelet;
            let _: Box<taskfront::Error> = cause;
        }
        taskfront::Error::Task { code } => {
            let _: u32 = code;
        }
        taskfront::Error::Stopped => {}
        taskfront::Error::OutOfFuel { fuel } => {
            let _: u32 = fuel;
        }
        taskfront::Error::TooManySpawns { bound } => {
            let _: u32 = bound;
        }
        taskfront::Error::Overflow => {}
        taskfront::Error::Panicked { codelet, message } => {
            let _: Option<String> = codelet;
            let _: String = message;
        }
        taskfront::Error::Failed { codelet, cause } => {
            let _: Option<String> = codelet;
            let _: std::sync::Arc<dyn std::error::Error + Send + Sync> = cause;
        }
        taskfront::Error::IllFormed { codelet, fault } => {
            let _: String = codelet;
            let _: String = fault;
        }
        taskfront::Error::Stalled(a0) => {
            let _: taskfront::Stall = a0;
        }
        taskfront::Error::SecondWrite { variable } => {
            let _: String = variable;
        }
        taskfront::Error::Disagreement(a0) => {
            let _: String = a0;
        }
        taskfront::Error::BadCheckpoint { path, problem } => {
            let _: std::path::PathBuf = path;
            let _: String = problem;
        }
        taskfront::Error::CheckpointNotWritten { path, cause } => {
            let _: std::path::PathBuf = path;
            let _: String = cause;
        }
        taskfront::Error::Rank { rank, message } => {
            let _: u32 = rank;
            let _: String = message;
        }
        taskfront::Error::SelfCheck(a0) => {
            let _: String = a0;
        }
        taskfront::Error::Device(a0) => {
            let _: String = a0;
        }
        _ => {}
    }
}
fn error_traits(
    this: taskfront::Error,
) -> impl Send
+ Sync
+ std::marker::Unpin
+ Clone
+ std::fmt::Debug
+ std::error::Error
+ std::fmt::Display
+ From<taskfront::CompileError> {
    this
}
fn stall_fields(this: taskfront::Stall) {
    let _: Vec<String> = this.waits;
    let _: u64 = this.count;
}
fn stall_traits(
    this: taskfront::Stall,
) -> impl Send + Sync + std::marker::Unpin + Clone + std::fmt::Debug + Default + std::fmt::Display {
    this
}
fn adapter_all() -> Vec<taskfront::Adapter> {
    taskfront::Adapter::all()
}
fn adapter_best() -> taskfront::Result<taskfront::Adapter> {
    taskfront::Adapter::best()
}
fn adapter_alike() -> taskfront::Result<Vec<taskfront::Adapter>> {
    taskfront::Adapter::alike()
}
fn adapter_find(wanted: &str) -> taskfront::Result<taskfront::Adapter> {
    taskfront::Adapter::find(wanted)
}
fn adapter_without(this: taskfront::Adapter, capability: taskfront::Capability) -> taskfront::Adapter {
    this.without(capability)
}
fn adapter_has(this: &taskfront::Adapter, capability: taskfront::Capability) -> bool {
    this.has(capability)
}
fn adapter_name<'this>(this: &'this taskfront::Adapter) -> &'this str {
    this.name()
}
fn adapter_driver(this: &taskfront::Adapter) -> String {
    this.driver()
}
fn adapter_is_software(this: &taskfront::Adapter) -> bool {
    this.is_software()
}
fn adapter_layer(this: &taskfront::Adapter) -> taskfront::Layer {
    this.layer()
}
fn adapter_subgroup_sizes(this: &taskfront::Adapter) -> Option<std::ops::RangeInclusive<u32>> {
    this.subgroup_sizes()
}
fn adapter_traits(
    this: taskfront::Adapter,
) -> impl Send + Sync + std::marker::Unpin + Clone + std::fmt::Debug + From<taskfront::wgpu::Adapter> {
    this
}
fn bindable_traits(
    this: taskfront::Bindable,
) -> impl Send
+ Sync
+ std::marker::Unpin
+ Clone
+ std::fmt::Debug
+ for<'a> From<&'a taskfront::wgpu::Buffer>
+ for<'a> From<&'a taskfront::wgpu::TextureView>
+ for<'a> From<&'a taskfront::wgpu::Sampler> {
    this
}
fn capability_variants(this: taskfront::Capability) {
    match this {
        taskfront::Capability::Chains => {}
        taskfront::Capability::Subgroups => {}
        taskfront::Capability::F64 => {}
        _ => {}
    }
}
fn capability_traits(
    this: taskfront::Capability,
) -> impl Send + Sync + std::marker::Unpin + Clone + Copy + std::fmt::Debug + PartialEq + Eq {
    this
}
fn compile_options_policy(
    this: taskfront::CompileOptions,
    policy: taskfront::Policy,
) -> taskfront::CompileOptions {
    this.policy(policy)
}
fn compile_options_layer(
    this: taskfront::CompileOptions,
    layer: impl Into<Option<taskfront::Layer>>,
) -> taskfront::CompileOptions {
    this.layer(layer)
}
fn compile_options_traits(
    this: taskfront::CompileOptions,
) -> impl Send + Sync + std::marker::Unpin + Clone + Copy + std::fmt::Debug + PartialEq + Eq + Default {
    this
}
fn dispatch_new(workgroups: [u32; 3]) -> taskfront::Dispatch {
    taskfront::Dispatch::new(workgroups)
}
fn dispatch_parameters<P: bytemuck::Pod>(this: taskfront::Dispatch, parameters: P) -> taskfront::Dispatch {
    this.parameters::<P>(parameters)
}
fn dispatch_traits(
    this: taskfront::Dispatch,
) -> impl Send + Sync + std::marker::Unpin + Clone + std::fmt::Debug {
    this
}
fn gpu_new() -> taskfront::Result<taskfront::Gpu> {
    taskfront::Gpu::new()
}
fn gpu_open(adapter: taskfront::Adapter) -> taskfront::Result<taskfront::Gpu> {
    taskfront::Gpu::open(adapter)
}
fn gpu_open_with(
    adapter: impl Into<taskfront::Adapter>,
    descriptor: &taskfront::wgpu::DeviceDescriptor<'_>,
) -> taskfront::Result<taskfront::Gpu> {
    taskfront::Gpu::open_with(adapter, descriptor)
}
fn gpu_from_device(
    adapter: &taskfront::wgpu::Adapter,
    device: &taskfront::wgpu::Device,
    queue: &taskfront::wgpu::Queue,
) -> taskfront::Gpu {
    taskfront::Gpu::from_device(adapter, device, queue)
}
fn gpu_adapter<'this>(this: &'this taskfront::Gpu) -> &'this taskfront::Adapter {
    this.adapter()
}
fn gpu_device<'this>(this: &'this taskfront::Gpu) -> &'this taskfront::wgpu::Device {
    this.device()
}
fn gpu_queue<'this>(this: &'this taskfront::Gpu) -> &'this taskfront::wgpu::Queue {
    this.queue()
}
fn gpu_buffer<T: bytemuck::Pod>(
    this: &taskfront::Gpu,
    contents: &[T],
) -> taskfront::Result<taskfront::wgpu::Buffer> {
    this.buffer::<T>(contents)
}
fn gpu_zeroed_buffer(this: &taskfront::Gpu, bytes: u64) -> taskfront::Result<taskfront::wgpu::Buffer> {
    this.zeroed_buffer(bytes)
}
fn gpu_read<T: bytemuck::Pod>(
    this: &taskfront::Gpu,
    buffer: &taskfront::wgpu::Buffer,
) -> taskfront::Result<Vec<T>> {
    this.read::<T>(buffer)
}
fn gpu_kernel(this: &taskfront::Gpu, source: taskfront::Source) -> taskfront::Result<taskfront::Kernel> {
    this.kernel(source)
}
fn gpu_compile(this: &taskfront::Gpu, source: taskfront::Source) -> taskfront::Result<taskfront::Program> {
    this.compile(source)
}
fn gpu_compile_with(
    this: &taskfront::Gpu,
    source: taskfront::Source,
    options: taskfront::CompileOptions,
) -> taskfront::Result<taskfront::Program> {
    this.compile_with(source, options)
}
fn gpu_traits(
    this: taskfront::Gpu,
) -> impl Send + Sync + std::marker::Unpin + Clone + std::fmt::Debug + PartialEq + Eq {
    this
}
fn kernel_traits(this: taskfront::Kernel) -> impl Send + Sync + std::marker::Unpin + Clone + std::fmt::Debug {
    this
}
fn program_gpu<'this>(this: &'this taskfront::Program) -> &'this taskfront::Gpu {
    this.gpu()
}
fn program_variant(this: &taskfront::Program) -> taskfront::Variant {
    this.variant()
}
fn program_shader_text<'this>(this: &'this taskfront::Program) -> &'this str {
    this.shader_text()
}
fn program_recorder(this: &taskfront::Program) -> taskfront::Result<taskfront::Recorder> {
    this.recorder()
}
fn program_task<A: bytemuck::Pod, R: bytemuck::Pod>(
    this: &taskfront::Program,
    name: &str,
) -> taskfront::Result<taskfront::Task<A, R>> {
    this.task::<A, R>(name)
}
fn program_traits(
    this: taskfront::Program,
) -> impl Send + Sync + std::marker::Unpin + Clone + std::fmt::Debug {
    this
}
fn receipt_outcome(this: &taskfront::Receipt) -> Option<taskfront::Result<taskfront::Report>> {
    this.outcome()
}
fn receipt_wait(this: taskfront::Receipt) -> taskfront::Result<taskfront::Report> {
    this.wait()
}
fn receipt_traits(this: taskfront::Receipt) -> impl Send + Sync + std::marker::Unpin + std::fmt::Debug {
    this
}
const _: u32 = <taskfront::Recorder>::MOST_DISPATCHES;
fn recorder_emit_to(
    this: &mut taskfront::Recorder,
    name: &str,
    records: &taskfront::wgpu::Buffer,
    count: taskfront::wgpu::BufferSlice<'_>,
) -> taskfront::Result<()> {
    this.emit_to(name, records, count)
}
fn recorder_record<T>(
    this: &mut taskfront::Recorder,
    encoder: &mut taskfront::wgpu::CommandEncoder,
    run: taskfront::Run<T>,
    dispatches: u32,
) -> taskfront::Result<taskfront::Receipt> {
    this.record::<T>(encoder, run, dispatches)
}
fn recorder_traits(this: taskfront::Recorder) -> impl Send + Sync + std::marker::Unpin + std::fmt::Debug {
    this
}
fn run_bind<T>(
    this: taskfront::Run<T>,
    name: &str,
    resource: impl Into<taskfront::Bindable>,
) -> taskfront::Run<T> {
    this.bind(name, resource)
}
fn run_options<T>(this: taskfront::Run<T>, options: &taskfront::RunOptions) -> taskfront::Run<T> {
    this.options(options)
}
fn run_wait<T>(this: taskfront::Run<T>) -> taskfront::Result<taskfront::Report<T>> {
    this.wait()
}
fn run_traits<T>(this: taskfront::Run<T>) -> impl Send + Sync {
    this
}
fn run_traits1<T: std::fmt::Debug>(this: taskfront::Run<T>) -> impl std::fmt::Debug {
    this
}
fn run_traits2<T: Send + 'static>(this: taskfront::Run<T>) -> impl IntoFuture {
    this
}
fn running_traits<T>(this: taskfront::Running<T>) -> impl Send + Sync
where
    T: Send,
{
    this
}
fn running_traits1<T: std::fmt::Debug>(this: taskfront::Running<T>) -> impl std::fmt::Debug {
    this
}
fn running_traits2<T>(this: taskfront::Running<T>) -> impl Future {
    this
}
fn task_run<A: bytemuck::Pod, R: bytemuck::Pod>(
    this: &taskfront::Task<A, R>,
    arguments: A,
) -> taskfront::Run<R> {
    this.run(arguments)
}
fn task_run_many<A: bytemuck::Pod, R: bytemuck::Pod>(
    this: &taskfront::Task<A, R>,
    arguments: &[A],
) -> taskfront::Run<Vec<R>> {
    this.run_many(arguments)
}
fn task_run_range<A: bytemuck::Pod, R: bytemuck::Pod>(
    this: &taskfront::Task<A, R>,
    arguments: A,
    count: u32,
) -> taskfront::Run<Vec<R>> {
    this.run_range(arguments, count)
}
fn task_run_from<A: bytemuck::Pod, R: bytemuck::Pod>(
    this: &taskfront::Task<A, R>,
    arguments: &taskfront::wgpu::Buffer,
    count: taskfront::wgpu::BufferSlice<'_>,
) -> taskfront::Run<Vec<R>> {
    this.run_from(arguments, count)
}
fn task_traits<A, R>(this: taskfront::Task<A, R>) -> impl Send + Sync {
    this
}
fn task_traits1<A: Clone, R: Clone>(this: taskfront::Task<A, R>) -> impl Clone {
    this
}
fn task_traits2<A: std::fmt::Debug, R: std::fmt::Debug>(this: taskfront::Task<A, R>) -> impl std::fmt::Debug {
    this
}
fn variant_fields(this: taskfront::Variant) {
    let _: taskfront::Policy = this.policy;
    let _: taskfront::Layer = this.layer;
    let _: bool = this.chains;
    let _: taskfront::WorkerKind = this.worker;
    let _: u32 = this.lanes;
}
fn variant_traits(
    this: taskfront::Variant,
) -> impl Send + Sync + std::marker::Unpin + Clone + Copy + std::fmt::Debug + PartialEq + Eq + std::fmt::Display
{
    this
}
fn worker_kind_variants(this: taskfront::WorkerKind) {
    match this {
        taskfront::WorkerKind::Subgroup => {}
        taskfront::WorkerKind::Workgroup => {}
        _ => {}
    }
}
fn worker_kind_traits(
    this: taskfront::WorkerKind,
) -> impl Send + Sync + std::marker::Unpin + Clone + Copy + std::fmt::Debug + PartialEq + Eq + std::fmt::Display
{
    this
}
const _: u64 = <taskfront::RunOptions>::DEFAULT_MEMORY_LIMIT;
fn run_options_memory_limit(this: taskfront::RunOptions, bytes: u64) -> taskfront::RunOptions {
    this.memory_limit(bytes)
}
fn run_options_timeout(
    this: taskfront::RunOptions,
    timeout: impl Into<Option<std::time::Duration>>,
) -> taskfront::RunOptions {
    this.timeout(timeout)
}
fn run_options_cancel(this: taskfront::RunOptions, cancel: &taskfront::Cancel) -> taskfront::RunOptions {
    this.cancel(cancel)
}
fn run_options_progress(
    this: taskfront::RunOptions,
    progress: impl Fn(u64) + Send + Sync + 'static,
) -> taskfront::RunOptions {
    this.progress(progress)
}
fn run_options_trace<'a>(
    this: taskfront::RunOptions,
    trace: impl Into<Option<&'a taskfront::Trace>>,
) -> taskfront::RunOptions {
    this.trace(trace)
}
fn run_options_bound(
    this: taskfront::RunOptions,
    name: &str,
    value: impl Into<f64>,
) -> taskfront::RunOptions {
    this.bound(name, value)
}
fn run_options_keep_partial_results(this: taskfront::RunOptions) -> taskfront::RunOptions {
    this.keep_partial_results()
}
fn run_options_workgroups(
    this: taskfront::RunOptions,
    workgroups: impl Into<Option<u32>>,
) -> taskfront::RunOptions {
    this.workgroups(workgroups)
}
fn run_options_queue_memory(
    this: taskfront::RunOptions,
    bytes: impl Into<Option<u64>>,
) -> taskfront::RunOptions {
    this.queue_memory(bytes)
}
fn run_options_fuel(this: taskfront::RunOptions, trips: u32) -> taskfront::RunOptions {
    this.fuel(trips)
}
fn run_options_watch<'this>(this: &'this taskfront::RunOptions) -> taskfront::Watch<'this> {
    this.watch()
}
fn run_options_traits(
    this: taskfront::RunOptions,
) -> impl Send + Sync + std::marker::Unpin + Clone + Default + std::fmt::Debug {
    this
}
fn report_fields<T>(this: taskfront::Report<T>) {
    let _: T = this.value;
    let _: u64 = this.tasks;
    let _: std::time::Duration = this.elapsed;
    let _: Option<std::time::Duration> = this.device_time;
    let _: u32 = this.workgroups;
    let _: u64 = this.epochs;
    let _: f64 = this.lane_utilization;
    let _: u64 = this.spilled_tasks;
    let _: taskfront::SyncOps = this.sync_ops;
}
fn report_map<T, U>(this: taskfront::Report<T>, change: impl FnOnce(T) -> U) -> taskfront::Report<U> {
    this.map::<U>(change)
}
fn report_traits<T>(this: taskfront::Report<T>) -> impl Send
where
    T: Send,
{
    this
}
fn report_traits1<T>(this: taskfront::Report<T>) -> impl Sync
where
    T: Sync,
{
    this
}
fn report_traits2<T>(
    this: taskfront::Report<T>,
) -> impl taskfront::AnyReport + std::ops::Deref<Target = taskfront::Results> {
    this
}
fn report_traits3<T: Clone>(this: taskfront::Report<T>) -> impl Clone {
    this
}
fn report_traits4<T: std::fmt::Debug>(this: taskfront::Report<T>) -> impl std::fmt::Debug {
    this
}
fn sync_ops_fields(this: taskfront::SyncOps) {
    let _: u64 = this.subgroup;
    let _: u64 = this.workgroup;
    let _: u64 = this.device;
}
fn sync_ops_traits(
    this: taskfront::SyncOps,
) -> impl Send + Sync + std::marker::Unpin + Clone + Copy + std::fmt::Debug + Default + PartialEq + Eq {
    this
}
fn best_fields<T>(this: taskfront::Best<T>) {
    let _: Option<T> = this.record;
    let _: bool = this.is_proven;
}
fn best_traits<T>(this: taskfront::Best<T>) -> impl Send
where
    T: Send,
{
    this
}
fn best_traits1<T>(this: taskfront::Best<T>) -> impl Sync
where
    T: Sync,
{
    this
}
fn best_traits2<T: Clone>(this: taskfront::Best<T>) -> impl Clone {
    this
}
fn best_traits3<T: Copy>(this: taskfront::Best<T>) -> impl Copy {
    this
}
fn best_traits4<T: std::fmt::Debug>(this: taskfront::Best<T>) -> impl std::fmt::Debug {
    this
}
fn best_traits5<T: PartialEq>(this: taskfront::Best<T>) -> impl PartialEq {
    this
}
fn best_traits6<T: Eq>(this: taskfront::Best<T>) -> impl Eq {
    this
}
fn results_reduction(this: &taskfront::Results, name: &str) -> Option<u64> {
    this.reduction(name)
}
fn results_float_reduction(this: &taskfront::Results, name: &str) -> Option<f64> {
    this.float_reduction(name)
}
fn results_output<T: bytemuck::Pod>(this: &taskfront::Results, name: &str) -> taskfront::Result<Vec<T>> {
    this.output::<T>(name)
}
fn results_best<T: bytemuck::Pod>(
    this: &taskfront::Results,
    name: &str,
) -> taskfront::Result<taskfront::Best<T>> {
    this.best::<T>(name)
}
fn results_was_stopped(this: &taskfront::Results) -> bool {
    this.was_stopped()
}
fn results_interruption<'this>(this: &'this taskfront::Results) -> Option<&'this taskfront::Error> {
    this.interruption()
}
fn results_traits(
    this: taskfront::Results,
) -> impl Send + Sync + std::marker::Unpin + Clone + std::fmt::Debug + Default {
    this
}
fn compile_error_traits(
    this: taskfront::CompileError,
) -> impl Send + Sync + std::marker::Unpin + Clone + std::fmt::Debug + std::error::Error + std::fmt::Display {
    this
}
fn layer_variants(this: taskfront::Layer) {
    match this {
        taskfront::Layer::Scoped => {}
        taskfront::Layer::Portable => {}
        _ => {}
    }
}
fn layer_traits(
    this: taskfront::Layer,
) -> impl Send
+ Sync
+ std::marker::Unpin
+ Clone
+ Copy
+ std::fmt::Debug
+ PartialEq
+ Eq
+ std::hash::Hash
+ std::fmt::Display {
    this
}
fn policy_variants(this: taskfront::Policy) {
    match this {
        taskfront::Policy::Direct => {}
        taskfront::Policy::Indirect => {}
    }
}
const _: [taskfront::Policy; 2] = <taskfront::Policy>::ALL;
fn policy_traits(
    this: taskfront::Policy,
) -> impl Send
+ Sync
+ std::marker::Unpin
+ Clone
+ Copy
+ std::fmt::Debug
+ Default
+ PartialEq
+ Eq
+ std::hash::Hash
+ std::fmt::Display {
    this
}
fn source_new(
    name: impl Into<std::borrow::Cow<'static, str>>,
    text: impl Into<std::borrow::Cow<'static, str>>,
) -> taskfront::Source {
    taskfront::Source::new(name, text)
}
fn source_with_override(
    this: taskfront::Source,
    name: impl Into<String>,
    value: impl Into<f64>,
) -> taskfront::Source {
    this.with_override(name, value)
}
fn source_traits(this: taskfront::Source) -> impl Send + Sync + std::marker::Unpin + Clone + std::fmt::Debug {
    this
}
fn event_fields(this: taskfront::Event) {
    let _: taskfront::Track = this.track;
    let _: std::borrow::Cow<'static, str> = this.name;
    let _: std::time::Duration = this.start;
    let _: Option<std::time::Duration> = this.duration;
    let _: u64 = this.amount;
}
fn event_title<'this>(this: &'this taskfront::Event) -> std::borrow::Cow<'this, str> {
    this.title()
}
fn event_traits(this: taskfront::Event) -> impl Send + Sync + std::marker::Unpin + Clone + std::fmt::Debug {
    this
}
const _: usize = <taskfront::Trace>::MOST_EVENTS;
fn trace_new() -> taskfront::Trace {
    taskfront::Trace::new()
}
fn trace_span(
    this: &taskfront::Trace,
    track: taskfront::Track,
    name: impl Into<std::borrow::Cow<'static, str>>,
    start: std::time::Instant,
    amount: u64,
) {
    this.span(track, name, start, amount)
}
fn trace_events(this: &taskfront::Trace) -> Vec<taskfront::Event> {
    this.events()
}
fn trace_dropped_events(this: &taskfront::Trace) -> u64 {
    this.dropped_events()
}
fn trace_write_json(this: &taskfront::Trace, to: impl std::io::Write) -> std::io::Result<()> {
    this.write_json(to)
}
fn trace_traits(
    this: taskfront::Trace,
) -> impl Send + Sync + std::marker::Unpin + Clone + Default + std::fmt::Debug {
    this
}
fn track_variants(this: taskfront::Track) {
    match this {
        taskfront::Track::Cpu(a0) => {
            let _: u32 = a0;
        }
        taskfront::Track::Gpu(a0) => {
            let _: u32 = a0;
        }
        taskfront::Track::Transfers(a0) => {
            let _: u32 = a0;
        }
        _ => {}
    }
}
fn track_traits(
    this: taskfront::Track,
) -> impl Send
+ Sync
+ std::marker::Unpin
+ Clone
+ Copy
+ std::fmt::Debug
+ PartialEq
+ Eq
+ PartialOrd
+ Ord
+ std::fmt::Display {
    this
}
fn cancel_cancel(this: &taskfront::Cancel) {
    this.cancel()
}
fn cancel_traits(
    this: taskfront::Cancel,
) -> impl Send + Sync + std::marker::Unpin + Clone + std::fmt::Debug + Default {
    this
}
fn watch_elapsed<'a>(this: &taskfront::Watch<'a>) -> std::time::Duration {
    this.elapsed()
}
fn watch_remaining<'a>(this: &taskfront::Watch<'a>) -> taskfront::RunOptions {
    this.remaining()
}
fn watch_check<'a>(this: &taskfront::Watch<'a>, tasks: u64) -> taskfront::Result<()> {
    this.check(tasks)
}
fn watch_check_time<'a>(this: &taskfront::Watch<'a>) -> taskfront::Result<()> {
    this.check_time()
}
fn watch_check_memory<'a>(this: &taskfront::Watch<'a>, bytes: u64) -> taskfront::Result<()> {
    this.check_memory(bytes)
}
fn watch_traits<'a>(this: taskfront::Watch<'a>) -> impl Send + Sync + std::marker::Unpin + std::fmt::Debug {
    this
}
