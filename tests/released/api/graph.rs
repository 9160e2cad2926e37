//! The documented items of `taskfront::graph`.

use taskfront::graph::Accesses as _;
use taskfront::graph::Input as _;
use taskfront::graph::Inputs as _;
fn graph_builder_new<'env, I: Send + 'env>() -> (taskfront::graph::Builder<'env, I>, taskfront::graph::Wire<I>)
{
    <taskfront::graph::Builder<'env, I>>::new()
}
fn graph_builder_codelet<'env, I: Send + 'env, In: taskfront::graph::Inputs<Reader: 'env>, T: Send + 'env>(
    this: &mut taskfront::graph::Builder<'env, I>,
    name: impl Into<std::borrow::Cow<'static, str>>,
    inputs: In,
    function: impl FnMut(In::Tokens) -> T + Send + 'env,
) -> taskfront::graph::Wire<T> {
    this.codelet::<In, T>(name, inputs, function)
}
fn graph_builder_try_codelet<
    'env,
    I: Send + 'env,
    In: taskfront::graph::Inputs<Reader: 'env>,
    T: Send + 'env,
    E,
>(
    this: &mut taskfront::graph::Builder<'env, I>,
    name: impl Into<std::borrow::Cow<'static, str>>,
    inputs: In,
    function: impl FnMut(In::Tokens) -> taskfront::Result<T, E> + Send + 'env,
) -> taskfront::graph::Wire<T>
where
    E: Into<Box<dyn std::error::Error + Send + Sync>>,
{
    this.try_codelet::<In, T, E>(name, inputs, function)
}
fn graph_builder_procedure<
    'env,
    I: Send + 'env,
    In: taskfront::graph::Inputs<Reader: 'env>,
    T: Send + 'env,
>(
    this: &mut taskfront::graph::Builder<'env, I>,
    name: impl Into<std::borrow::Cow<'static, str>>,
    inputs: In,
    procedure: impl Fn(taskfront::cpu::Frame<'_, 'env, T>, In::Tokens) -> taskfront::cpu::End + Send + Sync + 'env,
) -> taskfront::graph::Wire<T> {
    this.procedure::<In, T>(name, inputs, procedure)
}
fn graph_builder_unzip<'env, I: Send + 'env, A: Send + 'env, B: Send + 'env>(
    this: &mut taskfront::graph::Builder<'env, I>,
    name: impl Into<std::borrow::Cow<'static, str>>,
    pairs: impl taskfront::graph::Input<Tokens = (A, B)>,
) -> (taskfront::graph::Wire<A>, taskfront::graph::Wire<B>) {
    this.unzip::<A, B>(name, pairs)
}
fn graph_builder_split<'env, I: Send + 'env, T: Send + 'env>(
    this: &mut taskfront::graph::Builder<'env, I>,
    name: impl Into<std::borrow::Cow<'static, str>>,
    control: impl taskfront::graph::Input<Tokens = bool>,
    data: impl taskfront::graph::Input<Tokens = T>,
) -> (taskfront::graph::Wire<T>, taskfront::graph::Wire<T>) {
    this.split::<T>(name, control, data)
}
fn graph_builder_t_gate<'env, I: Send + 'env, T: Send + 'env>(
    this: &mut taskfront::graph::Builder<'env, I>,
    name: impl Into<std::borrow::Cow<'static, str>>,
    control: impl taskfront::graph::Input<Tokens = bool>,
    data: impl taskfront::graph::Input<Tokens = T>,
) -> taskfront::graph::Wire<T> {
    this.t_gate::<T>(name, control, data)
}
fn graph_builder_f_gate<'env, I: Send + 'env, T: Send + 'env>(
    this: &mut taskfront::graph::Builder<'env, I>,
    name: impl Into<std::borrow::Cow<'static, str>>,
    control: impl taskfront::graph::Input<Tokens = bool>,
    data: impl taskfront::graph::Input<Tokens = T>,
) -> taskfront::graph::Wire<T> {
    this.f_gate::<T>(name, control, data)
}
fn graph_builder_merge<'env, I: Send + 'env, T: Send + 'env>(
    this: &mut taskfront::graph::Builder<'env, I>,
    name: impl Into<std::borrow::Cow<'static, str>>,
    control: impl taskfront::graph::Input<Tokens = bool>,
    if_true: impl taskfront::graph::Input<Tokens = T>,
    if_false: impl taskfront::graph::Input<Tokens = T>,
) -> taskfront::graph::Wire<T> {
    this.merge::<T>(name, control, if_true, if_false)
}
fn graph_builder_loop_merge<'env, I: Send + 'env, T: Send + 'env>(
    this: &mut taskfront::graph::Builder<'env, I>,
    name: impl Into<std::borrow::Cow<'static, str>>,
    control: impl taskfront::graph::Input<Tokens = bool>,
    next: impl taskfront::graph::Input<Tokens = T>,
    first: impl taskfront::graph::Input<Tokens = T>,
) -> taskfront::graph::Wire<T> {
    this.loop_merge::<T>(name, control, next, first)
}
fn graph_builder_repeat_while<'env, I: Send + 'env, T: Send + 'env>(
    this: &mut taskfront::graph::Builder<'env, I>,
    name: impl Into<std::borrow::Cow<'static, str>>,
    first: impl taskfront::graph::Input<Tokens = T>,
    condition: impl FnMut(&T) -> bool + Send + 'env,
    body: impl FnOnce(
        &mut taskfront::graph::Builder<'env, I>,
        taskfront::graph::Wire<T>,
    ) -> taskfront::graph::Wire<T>,
) -> taskfront::graph::Wire<T> {
    this.repeat_while::<T>(name, first, condition, body)
}
fn graph_builder_forward<'env, I: Send + 'env, T: Send + 'env>(
    this: &mut taskfront::graph::Builder<'env, I>,
) -> (taskfront::graph::Wire<T>, taskfront::graph::Forward<T>) {
    this.forward::<T>()
}
fn graph_builder_connect<'env, I: Send + 'env, T: Send + 'env>(
    this: &mut taskfront::graph::Builder<'env, I>,
    from: impl taskfront::graph::Input<Tokens = T>,
    to: taskfront::graph::Forward<T>,
) {
    this.connect::<T>(from, to)
}
fn graph_builder_resource<'env, I: Send + 'env>(
    this: &mut taskfront::graph::Builder<'env, I>,
    name: impl Into<String>,
    units: u32,
) -> taskfront::graph::Resource {
    this.resource(name, units)
}
fn graph_builder_require<'env, I: Send + 'env, T>(
    this: &mut taskfront::graph::Builder<'env, I>,
    codelet: &taskfront::graph::Wire<T>,
    resource: taskfront::graph::Resource,
    units: u32,
) {
    this.require::<T>(codelet, resource, units)
}
fn graph_builder_set_priority<'env, I: Send + 'env, T>(
    this: &mut taskfront::graph::Builder<'env, I>,
    codelet: &taskfront::graph::Wire<T>,
    priority: i32,
) {
    this.set_priority::<T>(codelet, priority)
}
fn graph_builder_build<'env, I: Send + 'env, O: Send + 'env>(
    this: taskfront::graph::Builder<'env, I>,
    output: impl taskfront::graph::Input<Tokens = O>,
) -> taskfront::Result<taskfront::graph::Graph<'env, I, O>> {
    this.build::<O>(output)
}
fn graph_builder_on<'env, I: Send + 'env>(
    machine: &taskfront::graph::Machine,
) -> (taskfront::graph::Builder<'env, I>, taskfront::graph::Wire<I>) {
    <taskfront::graph::Builder<'env, I>>::on(machine)
}
fn graph_builder_on_tiles<
    'this,
    'env,
    I: Send + 'env,
    In: taskfront::graph::Inputs,
    A: taskfront::graph::Accesses,
    T,
>(
    this: &'this mut taskfront::graph::Builder<'env, I>,
    name: impl Into<std::borrow::Cow<'static, str>>,
    inputs: In,
    tiles: A,
) -> taskfront::graph::TileCodelet<'this, 'env, I, In, A, T> {
    this.on_tiles::<In, A, T>(name, inputs, tiles)
}
fn graph_builder_order_by_arcs<'env, I: Send + 'env>(this: &mut taskfront::graph::Builder<'env, I>) {
    this.order_by_arcs()
}
fn graph_builder_traits<'env, I>(this: taskfront::graph::Builder<'env, I>) -> impl Send + Sync {
    this
}
fn graph_builder_traits1<I>(this: taskfront::graph::Builder<'_, I>) -> impl std::fmt::Debug {
    this
}
fn graph_forward_traits<T>(this: taskfront::graph::Forward<T>) -> impl Send + Sync {
    this
}
fn graph_forward_traits1<T: std::fmt::Debug>(this: taskfront::graph::Forward<T>) -> impl std::fmt::Debug {
    this
}
fn graph_resource_traits(
    this: taskfront::graph::Resource,
) -> impl Send + Sync + std::marker::Unpin + Clone + Copy + std::fmt::Debug {
    this
}
fn graph_buffer_read<T: bytemuck::Pod>(this: &taskfront::graph::Buffer<T>) -> taskfront::graph::Read<T> {
    this.read()
}
fn graph_buffer_write<T: bytemuck::Pod>(this: &taskfront::graph::Buffer<T>) -> taskfront::graph::Write<T> {
    this.write()
}
fn graph_buffer_update<T: bytemuck::Pod>(this: &taskfront::graph::Buffer<T>) -> taskfront::graph::Write<T> {
    this.update()
}
fn graph_buffer_len<T: bytemuck::Pod>(this: &taskfront::graph::Buffer<T>) -> usize {
    this.len()
}
fn graph_buffer_is_empty<T: bytemuck::Pod>(this: &taskfront::graph::Buffer<T>) -> bool {
    this.is_empty()
}
fn graph_buffer_tile<T: bytemuck::Pod>(
    this: &taskfront::graph::Buffer<T>,
    elements: impl std::ops::RangeBounds<usize>,
) -> taskfront::graph::Buffer<T> {
    this.tile(elements)
}
fn graph_buffer_to_vec<T: bytemuck::Pod>(this: &taskfront::graph::Buffer<T>) -> taskfront::Result<Vec<T>> {
    this.to_vec()
}
fn graph_buffer_copy_from_slice<T: bytemuck::Pod>(
    this: &taskfront::graph::Buffer<T>,
    contents: &[T],
) -> taskfront::Result<()> {
    this.copy_from_slice(contents)
}
fn graph_buffer_traits<T>(this: taskfront::graph::Buffer<T>) -> impl Send + Sync + Clone + std::fmt::Debug {
    this
}
fn graph_coherence_variants(this: taskfront::graph::Coherence) {
    match this {
        taskfront::graph::Coherence::Lazy => {}
        taskfront::graph::Coherence::Eager => {}
        _ => {}
    }
}
fn graph_coherence_traits(
    this: taskfront::graph::Coherence,
) -> impl Send + Sync + std::marker::Unpin + Clone + Copy + std::fmt::Debug + Default + PartialEq + Eq {
    this
}
fn graph_machine_buffer<T: bytemuck::Pod>(
    this: &taskfront::graph::Machine,
    name: impl Into<String>,
    contents: &[T],
) -> taskfront::Result<taskfront::graph::Buffer<T>> {
    this.buffer::<T>(name, contents)
}
fn graph_machine_zeroed_buffer<T: bytemuck::Pod>(
    this: &taskfront::graph::Machine,
    name: impl Into<String>,
    len: usize,
) -> taskfront::Result<taskfront::graph::Buffer<T>> {
    this.zeroed_buffer::<T>(name, len)
}
const _: u64 = <taskfront::graph::Machine>::DEFAULT_GPU_MEMORY;
fn graph_machine_builder() -> taskfront::graph::MachineBuilder {
    taskfront::graph::Machine::builder()
}
fn graph_machine_gpu<'this>(this: &'this taskfront::graph::Machine) -> Option<&'this taskfront::Gpu> {
    this.gpu()
}
fn graph_machine_traffic(this: &taskfront::graph::Machine) -> taskfront::Result<taskfront::graph::Traffic> {
    this.traffic()
}
fn graph_machine_traits(
    this: taskfront::graph::Machine,
) -> impl Send + Sync + std::marker::Unpin + Clone + std::fmt::Debug {
    this
}
fn graph_machine_builder_gpu<'a>(
    this: taskfront::graph::MachineBuilder,
    gpu: impl Into<Option<&'a taskfront::Gpu>>,
) -> taskfront::graph::MachineBuilder {
    this.gpu(gpu)
}
fn graph_machine_builder_gpu_memory(
    this: taskfront::graph::MachineBuilder,
    bytes: u64,
) -> taskfront::graph::MachineBuilder {
    this.gpu_memory(bytes)
}
fn graph_machine_builder_coherence(
    this: taskfront::graph::MachineBuilder,
    coherence: taskfront::graph::Coherence,
) -> taskfront::graph::MachineBuilder {
    this.coherence(coherence)
}
fn graph_machine_builder_build(this: taskfront::graph::MachineBuilder) -> taskfront::graph::Machine {
    this.build()
}
fn graph_machine_builder_traits(
    this: taskfront::graph::MachineBuilder,
) -> impl Send + Sync + std::marker::Unpin + Clone + std::fmt::Debug {
    this
}
fn graph_place_variants(this: taskfront::graph::Place) {
    match this {
        taskfront::graph::Place::Cpu => {}
        taskfront::graph::Place::Gpu => {}
        _ => {}
    }
}
fn graph_place_traits(
    this: taskfront::graph::Place,
) -> impl Send + Sync + std::marker::Unpin + Clone + Copy + std::fmt::Debug + PartialEq + Eq {
    this
}
fn graph_read_traits<T>(this: taskfront::graph::Read<T>) -> impl Send + Sync {
    this
}
fn graph_read_traits1<T: std::fmt::Debug>(this: taskfront::graph::Read<T>) -> impl std::fmt::Debug {
    this
}
fn graph_read_traits2<T: bytemuck::Pod>(this: taskfront::graph::Read<T>) -> impl taskfront::graph::Accesses {
    this
}
fn graph_tile_codelet_cpu<
    'b,
    'env,
    I: Send + 'env,
    In: taskfront::graph::Inputs<Reader: 'env>,
    A: taskfront::graph::Accesses,
    T: Send + 'env,
>(
    this: taskfront::graph::TileCodelet<'b, 'env, I, In, A, T>,
    form: impl FnMut(In::Tokens, A::Slices<'_>) -> T + Send + 'env,
) -> taskfront::graph::TileCodelet<'b, 'env, I, In, A, T> {
    this.cpu(form)
}
fn graph_tile_codelet_try_cpu<
    'b,
    'env,
    I: Send + 'env,
    In: taskfront::graph::Inputs<Reader: 'env>,
    A: taskfront::graph::Accesses,
    T: Send + 'env,
    E: Into<Box<dyn std::error::Error + Send + Sync>>,
>(
    this: taskfront::graph::TileCodelet<'b, 'env, I, In, A, T>,
    form: impl FnMut(In::Tokens, A::Slices<'_>) -> std::result::Result<T, E> + Send + 'env,
) -> taskfront::graph::TileCodelet<'b, 'env, I, In, A, T> {
    this.try_cpu::<E>(form)
}
fn graph_tile_codelet_task_tree<
    'b,
    'env,
    I: Send + 'env,
    In: taskfront::graph::Inputs<Reader: 'env>,
    A: taskfront::graph::Accesses,
    T: Send + 'env,
    R,
>(
    this: taskfront::graph::TileCodelet<'b, 'env, I, In, A, T>,
    start: impl FnMut(In::Tokens, &[taskfront::wgpu::Buffer]) -> taskfront::Run<R> + Send + 'env,
    finish: impl FnMut(taskfront::Report<R>) -> T + Send + 'env,
) -> taskfront::graph::TileCodelet<'b, 'env, I, In, A, T> {
    this.task_tree::<R>(start, finish)
}
fn graph_tile_codelet_pin<
    'b,
    'env,
    I: Send + 'env,
    In: taskfront::graph::Inputs<Reader: 'env>,
    A: taskfront::graph::Accesses,
    T: Send + 'env,
>(
    this: taskfront::graph::TileCodelet<'b, 'env, I, In, A, T>,
    place: impl Into<Option<taskfront::graph::Place>>,
) -> taskfront::graph::TileCodelet<'b, 'env, I, In, A, T> {
    this.pin(place)
}
fn graph_tile_codelet_add<
    'b,
    'env,
    I: Send + 'env,
    In: taskfront::graph::Inputs<Reader: 'env>,
    A: taskfront::graph::Accesses,
    T: Send + 'env,
>(
    this: taskfront::graph::TileCodelet<'b, 'env, I, In, A, T>,
) -> taskfront::graph::Wire<T> {
    this.add()
}
fn graph_tile_codelet_dispatch<'b, 'env, I, In: taskfront::graph::Inputs, A: taskfront::graph::Accesses>(
    this: taskfront::graph::TileCodelet<'b, 'env, I, In, A, ()>,
    kernel: &taskfront::Kernel,
    form: impl FnMut(In::Tokens) -> taskfront::Dispatch + Send + 'env,
) -> taskfront::graph::TileCodelet<'b, 'env, I, In, A, ()> {
    this.dispatch(kernel, form)
}
fn graph_tile_codelet_traits<'a, 'env, I, In: taskfront::graph::Inputs, A: taskfront::graph::Accesses, T>(
    this: taskfront::graph::TileCodelet<'a, 'env, I, In, A, T>,
) -> impl Send
where
    In: Send,
{
    this
}
fn graph_tile_codelet_traits1<I, In: taskfront::graph::Inputs, A: taskfront::graph::Accesses, T>(
    this: taskfront::graph::TileCodelet<'_, '_, I, In, A, T>,
) -> impl std::fmt::Debug {
    this
}
fn graph_traffic_fields(this: taskfront::graph::Traffic) {
    let _: u64 = this.bytes_to_gpu;
    let _: u64 = this.bytes_to_host;
    let _: u64 = this.bytes_prefetched;
    let _: u64 = this.peak_gpu_bytes;
    let _: u64 = this.evictions;
    let _: u64 = this.gpu_codelets;
    let _: u64 = this.submissions;
}
fn graph_traffic_traits(
    this: taskfront::graph::Traffic,
) -> impl Send + Sync + std::marker::Unpin + Clone + Copy + std::fmt::Debug + Default + PartialEq + Eq {
    this
}
fn graph_write_traits<T>(this: taskfront::graph::Write<T>) -> impl Send + Sync {
    this
}
fn graph_write_traits1<T: std::fmt::Debug>(this: taskfront::graph::Write<T>) -> impl std::fmt::Debug {
    this
}
fn graph_write_traits2<T: bytemuck::Pod>(
    this: taskfront::graph::Write<T>,
) -> impl taskfront::graph::Accesses {
    this
}
fn graph_wire_buffered<T>(this: taskfront::graph::Wire<T>, tokens: u16) -> taskfront::graph::Wire<T> {
    this.buffered(tokens)
}
fn graph_wire_traits<T>(this: taskfront::graph::Wire<T>) -> impl Send + Sync + std::fmt::Debug {
    this
}
fn graph_wire_traits1<T: Send>(
    this: taskfront::graph::Wire<T>,
) -> impl taskfront::graph::Input + taskfront::graph::Inputs {
    this
}
fn graph_wire_traits2<T: Clone + Send>(
    this: &taskfront::graph::Wire<T>,
) -> impl taskfront::graph::Input + taskfront::graph::Inputs {
    this
}
fn graph_graph_run<'a, I: Send, O: Send>(
    this: &'a mut taskfront::graph::Graph<'_, I, O>,
    executor: &'a taskfront::cpu::Executor,
    input: I,
) -> taskfront::cpu::Run<'a, O> {
    this.run(executor, input)
}
fn graph_graph_stream<'a, I: Send, O: Send>(
    this: &'a mut taskfront::graph::Graph<'_, I, O>,
    executor: &'a taskfront::cpu::Executor,
    inputs: impl IntoIterator<Item = I, IntoIter: Send> + 'a,
    receive: impl FnMut(O) + Send + 'a,
) -> taskfront::cpu::Run<'a> {
    this.stream(executor, inputs, receive)
}
fn graph_graph_to_dot<I: Send, O: Send>(this: &taskfront::graph::Graph<'_, I, O>) -> String {
    this.to_dot()
}
fn graph_graph_traits<'env, I, O>(this: taskfront::graph::Graph<'env, I, O>) -> impl Send + Sync {
    this
}
fn graph_graph_traits1<I, O>(this: taskfront::graph::Graph<'_, I, O>) -> impl std::fmt::Debug {
    this
}
