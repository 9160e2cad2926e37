//! The CPU's part in a team's run: a run of the CPU form for each share that it takes.

use std::sync::Arc;

use taskfront_shaders::{Program, Task, Width};

use super::{Migrant, depot::Depot};
use crate::{
    Error, Result, RunOptions,
    cpu::{
        Executor, Report, TaskTree,
        crew::{Crew, guarded},
        tree::{self, Outlet, Range},
    },
    store::Store,
};

pub(super) trait CpuForm: Sync {
    /// Fails unless it declares what `program` does.
    fn check(&self, program: &Program) -> Result<()>;

    fn run<'a>(&self, share: (Store<'a>, u32), at: &Post<'_, 'a>) -> Result<Report>;
}

pub(super) struct Post<'d, 'a> {
    pub depot: &'d Depot<'a>,
    pub member: usize,
    pub executor: &'d Executor,
    pub options: RunOptions,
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

fn mismatch(problem: String) -> Error {
    Error::Invalid(format!("the CPU form does not match the program: {problem}"))
}

fn from_task<A: Migrant>(task: &Task, bytes: &[u8]) -> Result<A> {
    let Task { name, arguments, .. } = task;
    A::from_task(name, bytes).ok_or_else(|| {
        let (host, size, layout) = (std::any::type_name::<A>(), arguments.bytes, arguments.describe());
        mismatch(format!("`{host}` cannot stand for `{name}`, whose arguments take {size} bytes ({layout})"))
    })
}

/// The task's number, and its arguments.
fn to_task<'a, A: Migrant>(program: &Program, arguments: &'a A) -> Result<(usize, &'a [u8])> {
    let (name, bytes) = arguments.to_task();
    let is_meant = |task: &Task| name.map_or(program.tasks.len() == 1, |name| name == task.name);
    let number = program.tasks.iter().position(is_meant).ok_or_else(|| match name {
        Some(name) => mismatch(format!("there is no task `{name}`")),
        None => {
            mismatch("that has several tasks, so its arguments must implement `Migrant` to say which".into())
        }
    })?;
    let own = &program.tasks[number];
    match bytes.len() == own.arguments.bytes as usize && own.arguments.stray_byte(bytes).is_none() {
        true => Ok((number, bytes)),
        false => Err(mismatch(format!(
            "the arguments of `{}` are laid out as {}",
            own.name,
            own.arguments.describe()
        ))),
    }
}

impl<T: TaskTree<Arguments: Migrant>> CpuForm for T {
    fn check(&self, program: &Program) -> Result<()> {
        if size_of::<T::Value>() > 0 {
            return Err(mismatch("its tasks have values".into()));
        }
        for (number, task) in program.tasks.iter().enumerate() {
            let zeroes = vec![0; task.arguments.bytes as usize];
            if to_task(program, &from_task::<T::Arguments>(task, &zeroes)?)?.0 != number {
                return Err(mismatch(format!("`to_task` does not undo `from_task` for `{}`", task.name)));
            }
        }
        let mut own: Vec<_> = T::REDUCTIONS.iter().map(|own| own.describe()).collect();
        let mut wanted: Vec<_> = program
            .reductions
            .iter()
            .map(|own| (&*own.name, own.operation, own.width == Width::Float))
            .collect();
        [&mut own, &mut wanted].into_iter().for_each(|all| all.sort_by_key(|&(name, ..)| name));
        if own != wanted {
            let list: Vec<_> = wanted
                .iter()
                .map(|(name, operation, is_float)| {
                    format!("{}{operation:?}({name:?})", if *is_float { "Float" } else { "" })
                })
                .collect();
            return Err(mismatch(format!("its reductions must be [{}]", list.join(", "))));
        }
        let wanted = program.outputs.iter().map(|own| (&*own.name, own.record.bytes as usize, own.goal));
        if !wanted.clone().eq(T::OUTPUTS.iter().map(|own| own.describe())) {
            let list: Vec<_> = wanted.map(|(name, bytes, _)| format!("{name:?} of {bytes} bytes")).collect();
            return Err(mismatch(format!(
                "its outputs must be [{}], ranked as they are there",
                list.join(", ")
            )));
        }
        Ok(())
    }

    fn run<'a>(&self, (share, horizon): (Store<'a>, u32), post: &Post<'_, 'a>) -> Result<Report> {
        let (Post { depot, member, executor, options }, program) = (post, post.depot.program);
        let (mut ranges, mut bytes, next) = (Vec::new(), Vec::new(), program.next_word());
        for entry in share.into_due().chunks_exact(program.entry_words() as usize) {
            let task = &program.tasks[program.kind_of(entry) as usize];
            bytes.clear();
            task.arguments.unpack(entry, &mut bytes);
            ranges.push(Range {
                arguments: from_task(task, &bytes)?,
                first: entry[next],
                count: entry[next + 1] - entry[next],
            });
        }
        let give = |bucket: u32, ranges: Vec<Range<T::Arguments>>| {
            let mut store = Store::new(program);
            for Range { arguments, first, count } in &ranges {
                let (task, bytes) = to_task(program, arguments)?;
                let mut entry = program.root_entries(task, [(bytes, *count)].into_iter());
                (entry[next], entry[next + 1]) = (*first, first + count);
                store.insert((bucket > horizon).then_some(bucket), &entry);
            }
            depot.give(store);
            Ok(())
        };
        let started = |crew: &Arc<Crew>| depot.lock().members[*member].crew = Some(crew.clone());
        let outlet =
            Outlet { orders: &depot.orders, bounds: depot.bounds.clone(), give: &give, started: &started };
        tree::run_share(executor, self, (horizon, ranges), &outlet, options)
    }
}
