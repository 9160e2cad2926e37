//! The documented items of `taskfront::cpu`.

use taskfront::cpu::Score as _;
use taskfront::cpu::TaskTree as _;
const _: u32 = <taskfront::cpu::Executor>::MOST_THREADS;
fn cpu_executor_new() -> taskfront::Result<taskfront::cpu::Executor> {
    taskfront::cpu::Executor::new()
}
fn cpu_executor_builder() -> taskfront::cpu::ExecutorBuilder {
    taskfront::cpu::Executor::builder()
}
fn cpu_executor_threads(this: &taskfront::cpu::Executor) -> u32 {
    this.threads()
}
fn cpu_executor_invoke<'env, T: Send + 'env>(
    this: &'env taskfront::cpu::Executor,
    procedure: impl FnOnce(taskfront::cpu::Frame<'_, 'env, T>) -> taskfront::cpu::End + Send + 'env,
) -> taskfront::cpu::Run<'env, T> {
    this.invoke::<T>(procedure)
}
fn cpu_executor_tree<'a, T: taskfront::cpu::TaskTree>(
    this: &'a taskfront::cpu::Executor,
    tree: &'a T,
) -> taskfront::cpu::Task<'a, T> {
    this.tree::<T>(tree)
}
fn cpu_executor_traits(
    this: taskfront::cpu::Executor,
) -> impl Send + Sync + std::marker::Unpin + std::fmt::Debug {
    this
}
fn cpu_executor_builder_threads(
    this: taskfront::cpu::ExecutorBuilder,
    threads: impl Into<Option<u32>>,
) -> taskfront::cpu::ExecutorBuilder {
    this.threads(threads)
}
fn cpu_executor_builder_stack_size(
    this: taskfront::cpu::ExecutorBuilder,
    bytes: usize,
) -> taskfront::cpu::ExecutorBuilder {
    this.stack_size(bytes)
}
fn cpu_executor_builder_build(
    this: taskfront::cpu::ExecutorBuilder,
) -> taskfront::Result<taskfront::cpu::Executor> {
    this.build()
}
fn cpu_executor_builder_traits(
    this: taskfront::cpu::ExecutorBuilder,
) -> impl Send + Sync + std::marker::Unpin + Clone + Copy + std::fmt::Debug + Default {
    this
}
fn cpu_end_traits(this: taskfront::cpu::End) -> impl Send + Sync + std::marker::Unpin + std::fmt::Debug {
    this
}
fn cpu_frame_finish<'env, T: Send + 'env>(
    this: taskfront::cpu::Frame<'_, 'env, T>,
    result: T,
) -> taskfront::cpu::End {
    this.finish(result)
}
fn cpu_frame_fail<'env, T: Send + 'env>(
    this: taskfront::cpu::Frame<'_, 'env, T>,
    cause: impl Into<Box<dyn std::error::Error + Send + Sync>>,
) -> taskfront::cpu::End {
    this.fail(cause)
}
fn cpu_frame_invoke<'env, T: Send + 'env, A: Send + 'env>(
    this: taskfront::cpu::Frame<'_, 'env, T>,
    procedure: impl FnOnce(taskfront::cpu::Frame<'_, 'env, A>) -> taskfront::cpu::End + Send + 'env,
    then: impl FnOnce(taskfront::cpu::Frame<'_, 'env, T>, A) -> taskfront::cpu::End + Send + 'env,
) -> taskfront::cpu::End {
    this.invoke::<A>(procedure, then)
}
fn cpu_frame_join<'env, T: Send + 'env, A: Send + 'env, B: Send + 'env>(
    this: taskfront::cpu::Frame<'_, 'env, T>,
    first: impl FnOnce(taskfront::cpu::Frame<'_, 'env, A>) -> taskfront::cpu::End + Send + 'env,
    second: impl FnOnce(taskfront::cpu::Frame<'_, 'env, B>) -> taskfront::cpu::End + Send + 'env,
    then: impl FnOnce(taskfront::cpu::Frame<'_, 'env, T>, A, B) -> taskfront::cpu::End + Send + 'env,
) -> taskfront::cpu::End {
    this.join::<A, B>(first, second, then)
}
fn cpu_frame_join_all<'env, T: Send + 'env, I: Send + 'env, A: Send + 'env>(
    this: taskfront::cpu::Frame<'_, 'env, T>,
    items: impl IntoIterator<Item = I>,
    procedure: impl FnOnce(taskfront::cpu::Frame<'_, 'env, A>, I) -> taskfront::cpu::End + Clone + Send + 'env,
    then: impl FnOnce(taskfront::cpu::Frame<'_, 'env, T>, Vec<A>) -> taskfront::cpu::End + Send + 'env,
) -> taskfront::cpu::End {
    this.join_all::<I, A>(items, procedure, then)
}
fn cpu_frame_spawn<'env, T: Send + 'env>(
    this: &mut taskfront::cpu::Frame<'_, 'env, T>,
    procedure: impl FnOnce(taskfront::cpu::Frame<'_, 'env, ()>) -> taskfront::cpu::End + Send + 'env,
) {
    this.spawn(procedure)
}
fn cpu_frame_go_on<'env, T: Send + 'env>(
    this: taskfront::cpu::Frame<'_, 'env, T>,
    then: impl FnOnce(taskfront::cpu::Frame<'_, 'env, T>) -> taskfront::cpu::End + Send + 'env,
) -> taskfront::cpu::End {
    this.go_on(then)
}
fn cpu_frame_put<'env, R: Send + 'env, T: Send + 'env>(
    this: taskfront::cpu::Frame<'_, 'env, R>,
    variable: &taskfront::cpu::ProducerConsumer<T>,
    value: T,
    then: impl FnOnce(taskfront::cpu::Frame<'_, 'env, R>) -> taskfront::cpu::End + Send + 'env,
) -> taskfront::cpu::End {
    this.put::<T>(variable, value, then)
}
fn cpu_frame_take<'env, R: Send + 'env, T: Send + 'env>(
    this: taskfront::cpu::Frame<'_, 'env, R>,
    variable: &taskfront::cpu::ProducerConsumer<T>,
    then: impl FnOnce(taskfront::cpu::Frame<'_, 'env, R>, T) -> taskfront::cpu::End + Send + 'env,
) -> taskfront::cpu::End {
    this.take::<T>(variable, then)
}
fn cpu_frame_write<'env, R: Send + 'env, T: Send + Sync>(
    this: &mut taskfront::cpu::Frame<'_, 'env, R>,
    variable: &taskfront::cpu::SingleAssignment<T>,
    value: T,
) {
    this.write::<T>(variable, value)
}
fn cpu_frame_read<'env, R: Send + 'env, T: Clone + Send + Sync + 'env>(
    this: taskfront::cpu::Frame<'_, 'env, R>,
    variable: &taskfront::cpu::SingleAssignment<T>,
    then: impl FnOnce(taskfront::cpu::Frame<'_, 'env, R>, T) -> taskfront::cpu::End + Send + 'env,
) -> taskfront::cpu::End {
    this.read::<T>(variable, then)
}
fn cpu_frame_traits<T>(this: taskfront::cpu::Frame<'_, '_, T>) -> impl std::fmt::Debug {
    this
}
fn cpu_report_fields<T>(this: taskfront::cpu::Report<T>) {
    let _: T = this.value;
    let _: u64 = this.tasks;
    let _: Vec<u64> = this.tasks_by_thread;
    let _: std::time::Duration = this.elapsed;
}
fn cpu_report_map<T, U>(
    this: taskfront::cpu::Report<T>,
    change: impl FnOnce(T) -> U,
) -> taskfront::cpu::Report<U> {
    this.map::<U>(change)
}
fn cpu_report_traits<T>(this: taskfront::cpu::Report<T>) -> impl Send
where
    T: Send,
{
    this
}
fn cpu_report_traits1<T>(this: taskfront::cpu::Report<T>) -> impl Sync
where
    T: Sync,
{
    this
}
fn cpu_report_traits2<T>(
    this: taskfront::cpu::Report<T>,
) -> impl taskfront::AnyReport + std::ops::Deref<Target = taskfront::Results> {
    this
}
fn cpu_report_traits3<T: Clone>(this: taskfront::cpu::Report<T>) -> impl Clone {
    this
}
fn cpu_report_traits4<T: std::fmt::Debug>(this: taskfront::cpu::Report<T>) -> impl std::fmt::Debug {
    this
}
fn cpu_run_options<'a, T>(
    this: taskfront::cpu::Run<'a, T>,
    options: &taskfront::RunOptions,
) -> taskfront::cpu::Run<'a, T> {
    this.options(options)
}
fn cpu_run_wait<'a, T>(this: taskfront::cpu::Run<'a, T>) -> taskfront::Result<taskfront::cpu::Report<T>> {
    this.wait()
}
fn cpu_run_traits<T>(this: taskfront::cpu::Run<'_, T>) -> impl std::fmt::Debug {
    this
}
fn cpu_front_lanes<A>(this: &taskfront::cpu::Front<A>) -> usize {
    this.lanes()
}
fn cpu_front_tasks<'this, A>(this: &'this taskfront::cpu::Front<A>) -> impl Iterator<Item = (&'this A, u32)> {
    this.tasks()
}
fn cpu_front_ranges<'this, A>(
    this: &'this taskfront::cpu::Front<A>,
) -> impl std::iter::ExactSizeIterator<Item = (&'this A, std::ops::Range<u32>)> {
    this.ranges()
}
fn cpu_front_traits<A>(this: taskfront::cpu::Front<A>) -> impl Send
where
    A: Send,
{
    this
}
fn cpu_front_traits1<A>(this: taskfront::cpu::Front<A>) -> impl Sync
where
    A: Sync,
{
    this
}
fn cpu_front_traits2<A: std::fmt::Debug>(this: taskfront::cpu::Front<A>) -> impl std::fmt::Debug {
    this
}
fn cpu_order_variants(this: taskfront::cpu::Order) {
    match this {
        taskfront::cpu::Order::NewestFirst => {}
        taskfront::cpu::Order::OldestFirst => {}
        _ => {}
    }
}
fn cpu_order_traits(
    this: taskfront::cpu::Order,
) -> impl Send + Sync + std::marker::Unpin + Clone + Copy + std::fmt::Debug + PartialEq + Eq {
    this
}
const fn cpu_output_of<T: bytemuck::Pod>(name: &'static str) -> taskfront::cpu::Output {
    taskfront::cpu::Output::of::<T>(name)
}
const fn cpu_output_argmin<S: taskfront::cpu::Score, T: bytemuck::Pod>(
    name: &'static str,
) -> taskfront::cpu::Output {
    taskfront::cpu::Output::argmin::<S, T>(name)
}
const fn cpu_output_argmax<S: taskfront::cpu::Score, T: bytemuck::Pod>(
    name: &'static str,
) -> taskfront::cpu::Output {
    taskfront::cpu::Output::argmax::<S, T>(name)
}
fn cpu_output_traits(
    this: taskfront::cpu::Output,
) -> impl Send + Sync + std::marker::Unpin + Clone + Copy + std::fmt::Debug + PartialEq + Eq {
    this
}
fn cpu_reduction_variants(this: taskfront::cpu::Reduction) {
    match this {
        taskfront::cpu::Reduction::Sum(a0) => {
            let _: &'static str = a0;
        }
        taskfront::cpu::Reduction::Min(a0) => {
            let _: &'static str = a0;
        }
        taskfront::cpu::Reduction::Max(a0) => {
            let _: &'static str = a0;
        }
        taskfront::cpu::Reduction::FloatSum(a0) => {
            let _: &'static str = a0;
        }
        taskfront::cpu::Reduction::FloatMin(a0) => {
            let _: &'static str = a0;
        }
        taskfront::cpu::Reduction::FloatMax(a0) => {
            let _: &'static str = a0;
        }
        _ => {}
    }
}
fn cpu_reduction_traits(
    this: taskfront::cpu::Reduction,
) -> impl Send + Sync + std::marker::Unpin + Clone + Copy + std::fmt::Debug + PartialEq + Eq {
    this
}
fn cpu_spawner_spawn<T: taskfront::cpu::TaskTree>(
    this: &mut taskfront::cpu::Spawner<T>,
    arguments: T::Arguments,
) {
    this.spawn(arguments)
}
fn cpu_spawner_spawn_range<T: taskfront::cpu::TaskTree>(
    this: &mut taskfront::cpu::Spawner<T>,
    arguments: T::Arguments,
    count: u32,
) {
    this.spawn_range(arguments, count)
}
fn cpu_spawner_defer<T: taskfront::cpu::TaskTree>(
    this: &mut taskfront::cpu::Spawner<T>,
    bucket: u32,
    arguments: T::Arguments,
) {
    this.defer(bucket, arguments)
}
fn cpu_spawner_defer_range<T: taskfront::cpu::TaskTree>(
    this: &mut taskfront::cpu::Spawner<T>,
    bucket: u32,
    arguments: T::Arguments,
    count: u32,
) {
    this.defer_range(bucket, arguments, count)
}
fn cpu_spawner_finish<T: taskfront::cpu::TaskTree>(this: &mut taskfront::cpu::Spawner<T>, value: T::Value) {
    this.finish(value)
}
fn cpu_spawner_join<T: taskfront::cpu::TaskTree>(
    this: &mut taskfront::cpu::Spawner<T>,
    then: T::Arguments,
    forks: &[T::Arguments],
) {
    this.join(then, forks)
}
fn cpu_spawner_join_range<T: taskfront::cpu::TaskTree>(
    this: &mut taskfront::cpu::Spawner<T>,
    then: T::Arguments,
    arguments: T::Arguments,
    count: u32,
) {
    this.join_range(then, arguments, count)
}
fn cpu_spawner_reduce<T: taskfront::cpu::TaskTree>(
    this: &mut taskfront::cpu::Spawner<T>,
    name: &str,
    value: u64,
) {
    this.reduce(name, value)
}
fn cpu_spawner_reduce_float<T: taskfront::cpu::TaskTree>(
    this: &mut taskfront::cpu::Spawner<T>,
    name: &str,
    value: f64,
) {
    this.reduce_float(name, value)
}
fn cpu_spawner_emit<T: taskfront::cpu::TaskTree, R: bytemuck::Pod>(
    this: &mut taskfront::cpu::Spawner<T>,
    name: &str,
    record: R,
) {
    this.emit::<R>(name, record)
}
fn cpu_spawner_bound<T: taskfront::cpu::TaskTree, S: taskfront::cpu::Score>(
    this: &taskfront::cpu::Spawner<T>,
    name: &str,
) -> S {
    this.bound::<S>(name)
}
fn cpu_spawner_stop<T: taskfront::cpu::TaskTree>(this: &mut taskfront::cpu::Spawner<T>) {
    this.stop()
}
fn cpu_spawner_fail<T: taskfront::cpu::TaskTree>(this: &mut taskfront::cpu::Spawner<T>, code: u32) {
    this.fail(code)
}
fn cpu_spawner_traits<T: taskfront::cpu::TaskTree>(
    this: taskfront::cpu::Spawner<T>,
) -> impl Send + std::fmt::Debug {
    this
}
fn cpu_spawner_traits1<T: taskfront::cpu::TaskTree>(this: taskfront::cpu::Spawner<T>) -> impl Sync
where
    T::Value: Sync,
{
    this
}
fn cpu_task_run<'a, T: taskfront::cpu::TaskTree>(
    this: &taskfront::cpu::Task<'a, T>,
    arguments: T::Arguments,
) -> taskfront::cpu::Run<'a, T::Value> {
    this.run(arguments)
}
fn cpu_task_run_many<'a, T: taskfront::cpu::TaskTree>(
    this: &taskfront::cpu::Task<'a, T>,
    arguments: &[T::Arguments],
) -> taskfront::cpu::Run<'a, Vec<T::Value>> {
    this.run_many(arguments)
}
fn cpu_task_run_range<'a, T: taskfront::cpu::TaskTree>(
    this: &taskfront::cpu::Task<'a, T>,
    arguments: T::Arguments,
    count: u32,
) -> taskfront::cpu::Run<'a, Vec<T::Value>> {
    this.run_range(arguments, count)
}
fn cpu_task_traits<'a, T>(this: taskfront::cpu::Task<'a, T>) -> impl Send + Sync
where
    T: Sync,
{
    this
}
fn cpu_task_traits1<T>(this: taskfront::cpu::Task<'_, T>) -> impl std::fmt::Debug {
    this
}
fn cpu_task_tree_task<This: taskfront::cpu::TaskTree>(
    this: &This,
    arguments: This::Arguments,
    index: u32,
    spawner: &mut taskfront::cpu::Spawner<This>,
) {
    this.task(arguments, index, spawner)
}
fn cpu_task_tree_resume<This: taskfront::cpu::TaskTree>(
    this: &This,
    arguments: This::Arguments,
    values: &[This::Value],
    spawner: &mut taskfront::cpu::Spawner<This>,
) {
    this.resume(arguments, values, spawner)
}
fn cpu_task_tree_combine<This: taskfront::cpu::TaskTree>(
    this: &This,
    left: This::Value,
    right: This::Value,
) -> This::Value {
    this.combine(left, right)
}
fn cpu_task_tree_width<This: taskfront::cpu::TaskTree>(this: &This) -> usize {
    this.width()
}
fn cpu_task_tree_front<This: taskfront::cpu::TaskTree>(
    this: &This,
    front: &taskfront::cpu::Front<This::Arguments>,
    spawner: &mut taskfront::cpu::Spawner<This>,
) {
    this.front(front, spawner)
}
fn cpu_port_put<T: Send>(
    this: &taskfront::cpu::Port<T>,
    value: T,
    limit: std::time::Duration,
) -> taskfront::Result<(), T> {
    this.put(value, limit)
}
fn cpu_port_take<T: Send>(
    this: &taskfront::cpu::Port<T>,
    limit: std::time::Duration,
) -> taskfront::Result<T> {
    this.take(limit)
}
fn cpu_port_traits<T: Send>(this: taskfront::cpu::Port<T>) -> impl Send + Sync + Clone + std::fmt::Debug {
    this
}
fn cpu_producer_consumer_new<T: Send>(value: Option<T>) -> taskfront::cpu::ProducerConsumer<T> {
    <taskfront::cpu::ProducerConsumer<T>>::new(value)
}
fn cpu_producer_consumer_named<T: Send>(
    name: impl Into<std::borrow::Cow<'static, str>>,
    value: Option<T>,
) -> taskfront::cpu::ProducerConsumer<T> {
    <taskfront::cpu::ProducerConsumer<T>>::named(name, value)
}
fn cpu_producer_consumer_port<T: Send>(
    this: &mut taskfront::cpu::ProducerConsumer<T>,
) -> taskfront::cpu::Port<T> {
    this.port()
}
fn cpu_producer_consumer_traits<T>(this: taskfront::cpu::ProducerConsumer<T>) -> impl Send + Sync
where
    T: Send,
{
    this
}
fn cpu_producer_consumer_traits1<T>(
    this: taskfront::cpu::ProducerConsumer<T>,
) -> impl Clone + std::fmt::Debug {
    this
}
fn cpu_single_assignment_new<T: Send + Sync>() -> taskfront::cpu::SingleAssignment<T> {
    <taskfront::cpu::SingleAssignment<T>>::new()
}
fn cpu_single_assignment_named<T: Send + Sync>(
    name: impl Into<std::borrow::Cow<'static, str>>,
) -> taskfront::cpu::SingleAssignment<T> {
    <taskfront::cpu::SingleAssignment<T>>::named(name)
}
fn cpu_single_assignment_get<'this, T: Send + Sync>(
    this: &'this taskfront::cpu::SingleAssignment<T>,
) -> Option<&'this T> {
    this.get()
}
fn cpu_single_assignment_wait<'this, T: Send + Sync>(
    this: &'this taskfront::cpu::SingleAssignment<T>,
    limit: std::time::Duration,
) -> taskfront::Result<&'this T> {
    this.wait(limit)
}
fn cpu_single_assignment_writer<T: Send + Sync>(
    this: &mut taskfront::cpu::SingleAssignment<T>,
) -> taskfront::cpu::Writer<T> {
    this.writer()
}
fn cpu_single_assignment_traits<T>(this: taskfront::cpu::SingleAssignment<T>) -> impl Send + Sync
where
    T: Sync + Send,
{
    this
}
fn cpu_single_assignment_traits1<T: Send + Sync>(this: taskfront::cpu::SingleAssignment<T>) -> impl Default {
    this
}
fn cpu_single_assignment_traits2<T>(this: taskfront::cpu::SingleAssignment<T>) -> impl Clone {
    this
}
fn cpu_single_assignment_traits3<T: std::fmt::Debug>(
    this: taskfront::cpu::SingleAssignment<T>,
) -> impl std::fmt::Debug {
    this
}
fn cpu_writer_write<T: Send + Sync>(this: taskfront::cpu::Writer<T>, value: T) -> taskfront::Result<()> {
    this.write(value)
}
fn cpu_writer_traits<T: Send + Sync>(this: taskfront::cpu::Writer<T>) -> impl Send + Sync + std::fmt::Debug {
    this
}
