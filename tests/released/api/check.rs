//! The documented items of `taskfront_check`.

fn litmus_race_fields(this: taskfront_check::litmus::Race) {
    let _: [String; 2] = this.accesses;
    let _: String = this.cause;
}
fn litmus_race_traits(
    this: taskfront_check::litmus::Race,
) -> impl Send + Sync + std::marker::Unpin + Clone + std::fmt::Debug + std::fmt::Display {
    this
}
fn litmus_observations_fields(this: taskfront_check::litmus::Observations) {
    let _: std::collections::BTreeMap<taskfront_check::litmus::Outcome, u64> = this.counts;
    let _: u64 = this.unfinished;
}
fn litmus_observations_traits(
    this: taskfront_check::litmus::Observations,
) -> impl Send + Sync + std::marker::Unpin + Clone + std::fmt::Debug + Default {
    this
}
fn litmus_note_fields(this: taskfront_check::litmus::Note) {
    let _: &'static str = this.text;
    let _: bool = this.is_outside_sc_for_hrf;
}
fn litmus_note_traits(
    this: taskfront_check::litmus::Note,
) -> impl Send + Sync + std::marker::Unpin + Clone + Copy + std::fmt::Debug + PartialEq + Eq {
    this
}
fn litmus_error_variants(this: taskfront_check::litmus::Error) {
    match this {
        taskfront_check::litmus::Error::Malformed { line, problem } => {
            let _: usize = line;
            let _: String = problem;
        }
        taskfront_check::litmus::Error::TooLarge(a0) => {
            let _: String = a0;
        }
        taskfront_check::litmus::Error::Gpu(a0) => {
            let _: taskfront::Error = a0;
        }
        _ => {}
    }
}
fn litmus_error_traits(
    this: taskfront_check::litmus::Error,
) -> impl Send
+ Sync
+ std::marker::Unpin
+ Clone
+ std::fmt::Debug
+ std::error::Error
+ std::fmt::Display
+ From<taskfront::Error> {
    this
}
fn litmus_test_observe(
    this: &taskfront_check::litmus::Test,
    gpu: &taskfront::Gpu,
    runs: u64,
    options: &taskfront::RunOptions,
) -> std::result::Result<taskfront_check::litmus::Observations, taskfront_check::litmus::Error> {
    this.observe(gpu, runs, options)
}
const _: usize = <taskfront_check::litmus::Test>::MOST_BYTES;
fn litmus_test_parse(
    text: &str,
) -> std::result::Result<taskfront_check::litmus::Test, taskfront_check::litmus::Error> {
    taskfront_check::litmus::Test::parse(text)
}
fn litmus_test_scope_inclusion(
    this: taskfront_check::litmus::Test,
    scope_inclusion: bool,
) -> taskfront_check::litmus::Test {
    this.scope_inclusion(scope_inclusion)
}
fn litmus_test_name<'this>(this: &'this taskfront_check::litmus::Test) -> &'this str {
    this.name()
}
fn litmus_test_race(
    this: &taskfront_check::litmus::Test,
    model: taskfront_check::Model,
) -> std::result::Result<Option<taskfront_check::litmus::Race>, taskfront_check::litmus::Error> {
    this.race(model)
}
fn litmus_test_outcomes(
    this: &taskfront_check::litmus::Test,
    machine: taskfront_check::litmus::Machine,
) -> std::result::Result<Vec<taskfront_check::litmus::Outcome>, taskfront_check::litmus::Error> {
    this.outcomes(machine)
}
fn litmus_test_notes(
    this: &taskfront_check::litmus::Test,
) -> std::result::Result<Vec<taskfront_check::litmus::Note>, taskfront_check::litmus::Error> {
    this.notes()
}
fn litmus_test_traits(
    this: taskfront_check::litmus::Test,
) -> impl Send + Sync + std::marker::Unpin + std::fmt::Debug {
    this
}
fn litmus_machine_variants(this: taskfront_check::litmus::Machine) {
    match this {
        taskfront_check::litmus::Machine::Sequential => {}
        taskfront_check::litmus::Machine::WriteCombining => {}
        taskfront_check::litmus::Machine::Selective => {}
        taskfront_check::litmus::Machine::LocationConsistency => {}
        _ => {}
    }
}
fn litmus_machine_traits(
    this: taskfront_check::litmus::Machine,
) -> impl Send + Sync + std::marker::Unpin + Clone + Copy + std::fmt::Debug + PartialEq + Eq {
    this
}
fn litmus_outcome_fields(this: taskfront_check::litmus::Outcome) {
    let _: Vec<(String, i32)> = this.values;
    let _: bool = this.meets_condition;
}
fn litmus_outcome_traits(
    this: taskfront_check::litmus::Outcome,
) -> impl Send
+ Sync
+ std::marker::Unpin
+ Clone
+ std::fmt::Debug
+ PartialEq
+ Eq
+ PartialOrd
+ Ord
+ std::fmt::Display {
    this
}
fn model_variants(this: taskfront_check::Model) {
    match this {
        taskfront_check::Model::Drf => {}
        taskfront_check::Model::Direct => {}
        taskfront_check::Model::Indirect => {}
        _ => {}
    }
}
fn model_traits(
    this: taskfront_check::Model,
) -> impl Send
+ Sync
+ std::marker::Unpin
+ Clone
+ Copy
+ std::fmt::Debug
+ PartialEq
+ Eq
+ std::hash::Hash
+ From<taskfront::Policy>
+ std::fmt::Display {
    this
}
const _: u32 = taskfront_check::Check::DEFAULT_SCHEDULES;
fn check_new<'a>(source: taskfront::Source) -> taskfront::Result<taskfront_check::Check<'a>> {
    <taskfront_check::Check<'a>>::new(source)
}
fn check_bind<'a, T: bytemuck::Pod>(
    this: taskfront_check::Check<'a>,
    name: &str,
    contents: &[T],
) -> taskfront_check::Check<'a> {
    this.bind::<T>(name, contents)
}
fn check_expect<'a>(
    this: taskfront_check::Check<'a>,
    is_right: impl Fn(&taskfront_check::Finished<'_>) -> bool + 'a,
) -> taskfront_check::Check<'a> {
    this.expect(is_right)
}
fn check_policy<'a>(
    this: taskfront_check::Check<'a>,
    policy: taskfront::Policy,
) -> taskfront_check::Check<'a> {
    this.policy(policy)
}
fn check_model<'a>(
    this: taskfront_check::Check<'a>,
    model: impl Into<Option<taskfront_check::Model>>,
) -> taskfront_check::Check<'a> {
    this.model(model)
}
fn check_layer<'a>(
    this: taskfront_check::Check<'a>,
    layer: impl Into<Option<taskfront::Layer>>,
) -> taskfront_check::Check<'a> {
    this.layer(layer)
}
fn check_lanes<'a>(
    this: taskfront_check::Check<'a>,
    lanes: impl Into<Option<u32>>,
) -> taskfront_check::Check<'a> {
    this.lanes(lanes)
}
fn check_workgroups<'a>(
    this: taskfront_check::Check<'a>,
    workgroups: impl Into<Option<u32>>,
) -> taskfront_check::Check<'a> {
    this.workgroups(workgroups)
}
fn check_schedules<'a>(this: taskfront_check::Check<'a>, schedules: u32) -> taskfront_check::Check<'a> {
    this.schedules(schedules)
}
fn check_seed<'a>(this: taskfront_check::Check<'a>, seed: u64) -> taskfront_check::Check<'a> {
    this.seed(seed)
}
fn check_options<'a>(
    this: taskfront_check::Check<'a>,
    options: &taskfront::RunOptions,
) -> taskfront_check::Check<'a> {
    this.options(options)
}
fn check_run<'a, A: bytemuck::Pod>(
    this: &taskfront_check::Check<'a>,
    task: &str,
    arguments: A,
) -> taskfront::Result<taskfront_check::Findings> {
    this.run::<A>(task, arguments)
}
fn check_run_range<'a, A: bytemuck::Pod>(
    this: &taskfront_check::Check<'a>,
    task: &str,
    arguments: A,
    count: u32,
) -> taskfront::Result<taskfront_check::Findings> {
    this.run_range::<A>(task, arguments, count)
}
fn check_traits<'a>(this: taskfront_check::Check<'a>) -> impl std::marker::Unpin {
    this
}
fn check_traits1(this: taskfront_check::Check<'_>) -> impl std::fmt::Debug {
    this
}
fn fault_fields(this: taskfront_check::Fault) {
    let _: taskfront_check::Verdict = this.verdict;
    let _: u64 = this.seed;
    let _: Vec<String> = this.lines;
}
fn fault_traits(
    this: taskfront_check::Fault,
) -> impl Send + Sync + std::marker::Unpin + Clone + std::fmt::Debug + std::fmt::Display {
    this
}
fn findings_fields(this: taskfront_check::Findings) {
    let _: u32 = this.schedules;
    let _: u64 = this.epochs;
    let _: u64 = this.spilled_tasks;
    let _: Vec<taskfront_check::Fault> = this.faults;
}
fn findings_verdict(this: &taskfront_check::Findings) -> taskfront_check::Verdict {
    this.verdict()
}
fn findings_traits(
    this: taskfront_check::Findings,
) -> impl Send + Sync + std::marker::Unpin + Clone + std::fmt::Debug + Default + std::fmt::Display {
    this
}
fn finished_fields<'a>(this: taskfront_check::Finished<'a>) {
    let _: taskfront::Report = this.report;
}
fn finished_values<R: bytemuck::Pod>(this: &taskfront_check::Finished<'_>) -> taskfront::Result<Vec<R>> {
    this.values::<R>()
}
fn finished_buffer<T: bytemuck::Pod>(this: &taskfront_check::Finished<'_>, name: &str) -> Option<Vec<T>> {
    this.buffer::<T>(name)
}
fn finished_traits<'a>(
    this: taskfront_check::Finished<'a>,
) -> impl Send + Sync + std::marker::Unpin + std::fmt::Debug {
    this
}
fn verdict_variants(this: taskfront_check::Verdict) {
    match this {
        taskfront_check::Verdict::RaceFree => {}
        taskfront_check::Verdict::WrongResult => {}
        taskfront_check::Verdict::Stuck => {}
        taskfront_check::Verdict::Race => {}
        _ => {}
    }
}
fn verdict_traits(
    this: taskfront_check::Verdict,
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
