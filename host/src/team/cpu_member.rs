//! The CPU's part in a leg: a run of the CPU form for each share that it takes.

use std::sync::Arc;

use bytemuck::Pod;
use taskfront_shaders::Program;

use super::{
    Migrant,
    cpu_forest::Plot,
    depot::{Depot, Share},
    translation,
};
use crate::{
    Result, RunOptions,
    cpu::{
        Executor, Report, TaskTree,
        crew::{Crew, guarded},
        tree::{self, Outlet, Range},
    },
    forest::{Node, Target},
    store::Store,
};

pub(super) trait CpuForm: Sync {
    /// Fails unless it declares what `program` does.
    fn check(&self, program: &Program) -> Result<()>;

    fn run<'a>(&self, share: Share<'a>, at: &Post<'_, 'a>) -> Result<Report>;
}

pub(super) struct Post<'d, 'a> {
    pub depot: &'d Depot<'a>,
    pub member: usize,
    pub executor: &'d Executor,
    pub options: &'d RunOptions,
}

/// Returns each thread's tasks.
pub(super) fn work(form: &dyn CpuForm, post: &Post) -> Result<Vec<u64>> {
    let (Post { depot, member, .. }, mut by_thread) = (post, vec![0; post.executor.threads() as usize]);
    while let Some(share) = depot.take(*member, false) {
        let report = guarded(|| form.run(share, post), || None).flatten()?;
        by_thread.iter_mut().zip(&report.tasks_by_thread).for_each(|(total, tasks)| *total += tasks);
        depot.change(|state| {
            (state.members[*member].tasks, state.members[*member].crew) = (by_thread.iter().sum(), None)
        });
        depot.add_results(report.results);
    }
    Ok(by_thread)
}

impl<T: TaskTree<Arguments: Migrant, Value: Pod>> CpuForm for T {
    fn check(&self, program: &Program) -> Result<()> {
        translation::check::<T>(program)
    }

    fn run<'a>(&self, Share { store, horizon, forest }: Share<'a>, post: &Post<'_, 'a>) -> Result<Report> {
        let (&Post { depot, member, executor, options }, program) = (post, post.depot.program);
        let give = |bucket: u32, ranges: Vec<Range<T::Arguments>>| {
            let mut store = Store::new(program);
            for range in &ranges {
                let Node { task, first, count, arguments, .. } =
                    translation::node(program, range, Target::Nowhere)?;
                store.insert(
                    (bucket > horizon).then_some(bucket),
                    &program.entry(task, &arguments, first, count),
                );
            }
            depot.give(store);
            Ok(())
        };
        let started = |crew: &Arc<Crew>| depot.lock().members[member].crew = Some(crew.clone());
        let outlet =
            Outlet { orders: &depot.orders, bounds: depot.bounds.clone(), give: &give, started: &started };
        if program.has_frames() {
            let plot = Plot::new(program, forest);
            let report = tree::run_forest(executor, self, &plot, &outlet, options)?;
            depot.lock().forest = plot.into_forest();
            return Ok(report);
        }
        let range = |entry: &[u32]| {
            let (first, end) = (entry[program.next_word()], entry[program.next_word() + 1]);
            let arguments = translation::arguments(program, program.kind_of(entry), entry)?;
            Ok(Range { arguments, first, count: end - first })
        };
        let ranges = store
            .into_due()
            .chunks_exact(program.entry_words() as usize)
            .map(range)
            .collect::<Result<_>>()?;
        tree::run_share(executor, self, (horizon, ranges), &outlet, options)
    }
}
