//! The documented items of `taskfront::team`.

use taskfront::team::Migrant as _;
#[cfg(feature = "mpi")]
fn team_cluster_world() -> taskfront::Result<taskfront::team::Cluster> {
    taskfront::team::Cluster::world()
}
fn team_cluster_rank(this: &taskfront::team::Cluster) -> u32 {
    this.rank()
}
fn team_cluster_ranks(this: &taskfront::team::Cluster) -> u32 {
    this.ranks()
}
fn team_cluster_local_rank(this: &taskfront::team::Cluster) -> u32 {
    this.local_rank()
}
fn team_cluster_local_ranks(this: &taskfront::team::Cluster) -> u32 {
    this.local_ranks()
}
fn team_cluster_of_threads(ranks: u32) -> Vec<taskfront::team::Cluster> {
    taskfront::team::Cluster::of_threads(ranks)
}
fn team_cluster_traits(
    this: taskfront::team::Cluster,
) -> impl Send + Sync + std::marker::Unpin + std::fmt::Debug {
    this
}
const _: f64 = <taskfront::team::Governor>::LEAST_SHARE;
fn team_governor_share(this: taskfront::team::Governor, share: f64) -> taskfront::team::Governor {
    this.share(share)
}
fn team_governor_ceiling(
    this: taskfront::team::Governor,
    ceiling: f64,
    probe: impl Fn() -> std::io::Result<f64> + Send + Sync + 'static,
) -> taskfront::team::Governor {
    this.ceiling(ceiling, probe)
}
fn team_governor_temperature() -> std::io::Result<f64> {
    taskfront::team::Governor::temperature()
}
fn team_governor_traits(
    this: taskfront::team::Governor,
) -> impl Send + Sync + std::marker::Unpin + Clone + Default + std::fmt::Debug {
    this
}
fn team_migrant_to_task<'this, This: taskfront::team::Migrant>(
    this: &'this This,
) -> (Option<&'this str>, &'this [u8]) {
    this.to_task()
}
fn team_migrant_from_task<This: taskfront::team::Migrant>(task: &str, arguments: &[u8]) -> Option<This> {
    This::from_task(task, arguments)
}
fn team_rank_fields(this: taskfront::team::Rank) {
    let _: Vec<u64> = this.tasks_by_thread;
    let _: Vec<u64> = this.tasks_by_gpu;
}
fn team_rank_tasks(this: &taskfront::team::Rank) -> u64 {
    this.tasks()
}
fn team_rank_traits(
    this: taskfront::team::Rank,
) -> impl Send + Sync + std::marker::Unpin + Clone + std::fmt::Debug + Default {
    this
}
fn team_report_fields<T>(this: taskfront::team::Report<T>) {
    let _: T = this.value;
    let _: u64 = this.tasks;
    let _: u64 = this.resumed_tasks;
    let _: std::time::Duration = this.elapsed;
    let _: Vec<u64> = this.tasks_by_thread;
    let _: Vec<taskfront::Report> = this.gpus;
    let _: Vec<taskfront::team::Rank> = this.ranks;
    let _: u64 = this.migrated_tasks;
    let _: u64 = this.checkpoints;
    let _: std::time::Duration = this.longest_pause;
    let _: u64 = this.rollbacks;
    let _: Vec<String> = this.warnings;
}
fn team_report_map<T, U>(
    this: taskfront::team::Report<T>,
    change: impl FnOnce(T) -> U,
) -> taskfront::team::Report<U> {
    this.map::<U>(change)
}
fn team_report_traits<T>(this: taskfront::team::Report<T>) -> impl Send
where
    T: Send,
{
    this
}
fn team_report_traits1<T>(this: taskfront::team::Report<T>) -> impl Sync
where
    T: Sync,
{
    this
}
fn team_report_traits2<T>(
    this: taskfront::team::Report<T>,
) -> impl taskfront::AnyReport + std::ops::Deref<Target = taskfront::Results> {
    this
}
fn team_report_traits3<T: Clone>(this: taskfront::team::Report<T>) -> impl Clone {
    this
}
fn team_report_traits4<T: std::fmt::Debug>(this: taskfront::team::Report<T>) -> impl std::fmt::Debug {
    this
}
fn team_run_bind<'a, T, E: bytemuck::Pod>(
    this: taskfront::team::Run<'a, T>,
    name: &str,
    contents: &'a [E],
) -> taskfront::team::Run<'a, T> {
    this.bind::<E>(name, contents)
}
fn team_run_bind_writable<'a, T>(
    this: taskfront::team::Run<'a, T>,
    name: &str,
    cells: &'a [std::sync::atomic::AtomicU32],
) -> taskfront::team::Run<'a, T> {
    this.bind_writable(name, cells)
}
fn team_run_bind_with<'a, T>(
    this: taskfront::team::Run<'a, T>,
    name: &str,
    make: impl Fn(&taskfront::Gpu) -> taskfront::Result<taskfront::Bindable> + Sync + 'a,
) -> taskfront::team::Run<'a, T> {
    this.bind_with(name, make)
}
fn team_run_cpu_form<
    'a,
    T,
    F: taskfront::cpu::TaskTree<Arguments: taskfront::team::Migrant, Value: bytemuck::Pod>,
>(
    this: taskfront::team::Run<'a, T>,
    tree: &'a F,
) -> taskfront::team::Run<'a, T> {
    this.cpu_form::<F>(tree)
}
fn team_run_named<'a, T>(
    this: taskfront::team::Run<'a, T>,
    name: impl std::fmt::Display,
) -> taskfront::team::Run<'a, T> {
    this.named(name)
}
fn team_run_options<'a, T>(
    this: taskfront::team::Run<'a, T>,
    options: &taskfront::RunOptions,
) -> taskfront::team::Run<'a, T> {
    this.options(options)
}
fn team_run_wait<'a, T>(this: taskfront::team::Run<'a, T>) -> taskfront::Result<taskfront::team::Report<T>> {
    this.wait()
}
fn team_run_traits<'a, T>(this: taskfront::team::Run<'a, T>) -> impl Sync {
    this
}
fn team_run_traits1<T>(this: taskfront::team::Run<'_, T>) -> impl std::fmt::Debug {
    this
}
fn team_team_new<'a>(source: taskfront::Source) -> taskfront::Result<taskfront::team::Team<'a>> {
    <taskfront::team::Team<'a>>::new(source)
}
fn team_team_gpu<'a>(
    this: taskfront::team::Team<'a>,
    gpu: &taskfront::Gpu,
    options: taskfront::CompileOptions,
) -> taskfront::Result<taskfront::team::Team<'a>> {
    this.gpu(gpu, options)
}
fn team_team_cpu<'a>(
    this: taskfront::team::Team<'a>,
    executor: &'a taskfront::cpu::Executor,
) -> taskfront::team::Team<'a> {
    this.cpu(executor)
}
fn team_team_cluster<'a>(
    this: taskfront::team::Team<'a>,
    cluster: &'a taskfront::team::Cluster,
) -> taskfront::team::Team<'a> {
    this.cluster(cluster)
}
fn team_team_governor<'a>(
    this: taskfront::team::Team<'a>,
    governor: taskfront::team::Governor,
) -> taskfront::team::Team<'a> {
    this.governor(governor)
}
fn team_team_checkpoint<'a>(
    this: taskfront::team::Team<'a>,
    path: impl Into<std::path::PathBuf>,
) -> taskfront::team::Team<'a> {
    this.checkpoint(path)
}
fn team_team_checkpoint_every<'a>(
    this: taskfront::team::Team<'a>,
    period: std::time::Duration,
) -> taskfront::team::Team<'a> {
    this.checkpoint_every(period)
}
fn team_team_resume<'a>(
    this: taskfront::team::Team<'a>,
    path: impl Into<std::path::PathBuf>,
) -> taskfront::team::Team<'a> {
    this.resume(path)
}
fn team_team_on_warning<'a>(
    this: taskfront::team::Team<'a>,
    listener: impl Fn(&str) + Send + Sync + 'static,
) -> taskfront::team::Team<'a> {
    this.on_warning(listener)
}
fn team_team_can_share<'a>(this: &taskfront::team::Team<'a>) -> taskfront::Result<()> {
    this.can_share()
}
fn team_team_programs<'this, 'a>(this: &'this taskfront::team::Team<'a>) -> &'this [taskfront::Program] {
    this.programs()
}
fn team_team_task<'this, 'a, A: bytemuck::Pod, R: bytemuck::Pod>(
    this: &'this taskfront::team::Team<'a>,
    name: &str,
) -> taskfront::Result<taskfront::team::Task<'this, A, R>> {
    this.task::<A, R>(name)
}
fn team_team_traits<'a>(this: taskfront::team::Team<'a>) -> impl Send + Sync + std::marker::Unpin + Clone {
    this
}
fn team_team_traits1(this: taskfront::team::Team<'_>) -> impl std::fmt::Debug {
    this
}
fn team_task_run<'a, A: bytemuck::Pod, R: bytemuck::Pod>(
    this: &taskfront::team::Task<'a, A, R>,
    arguments: A,
) -> taskfront::team::Run<'a, R> {
    this.run(arguments)
}
fn team_task_run_many<'a, A: bytemuck::Pod, R: bytemuck::Pod>(
    this: &taskfront::team::Task<'a, A, R>,
    arguments: &[A],
) -> taskfront::team::Run<'a, Vec<R>> {
    this.run_many(arguments)
}
fn team_task_run_range<'a, A: bytemuck::Pod, R: bytemuck::Pod>(
    this: &taskfront::team::Task<'a, A, R>,
    arguments: A,
    count: u32,
) -> taskfront::team::Run<'a, Vec<R>> {
    this.run_range(arguments, count)
}
fn team_task_traits<'a, A, R>(this: taskfront::team::Task<'a, A, R>) -> impl Send + Sync {
    this
}
fn team_task_traits1<'a, A: std::fmt::Debug, R: std::fmt::Debug>(
    this: taskfront::team::Task<'a, A, R>,
) -> impl std::fmt::Debug {
    this
}
