//! Between a program's words and the types of its CPU form.

use bytemuck::Pod;
use taskfront_shaders::{Program, Task, Values, Width};

use super::Migrant;
use crate::core::pending::{Destination, TaskRange};
use crate::cpu::TaskTree;
use crate::cpu::tree::Range;
use crate::{Error, Result};

pub(super) fn mismatch(problem: String) -> Error {
    Error::Invalid(format!("the CPU form does not match the program: {problem}"))
}

/// The arguments of the `task` of this number, from words that start with them.
pub(super) fn arguments<A: Migrant>(program: &Program, task: u32, words: &[u32]) -> Result<A> {
    let (Task { name, arguments, .. }, mut bytes) = (&program.tasks[task as usize], Vec::new());
    arguments.unpack(words, &mut bytes);
    A::from_task(name, &bytes).ok_or_else(|| {
        let (host, size, layout) = (std::any::type_name::<A>(), arguments.bytes, arguments.describe());
        mismatch(format!("`{host}` cannot stand for `{name}`, whose arguments take {size} bytes ({layout})"))
    })
}

pub(super) fn typed<A: Migrant>(program: &Program, tasks: &TaskRange) -> Result<Range<A>> {
    Ok(Range {
        arguments: arguments(program, tasks.task, tasks.arguments())?,
        first: tasks.first,
        count: tasks.count,
    })
}

pub(super) fn untyped<A: Migrant>(
    program: &Program,
    tasks: &Range<A>,
    destination: Destination,
) -> Result<TaskRange> {
    let (name, bytes) = tasks.arguments.to_task();
    let is_meant = |task: &Task| name.map_or(program.tasks.len() == 1, |name| name == task.name);
    let task = program.tasks.iter().position(is_meant).ok_or_else(|| match name {
        Some(name) => mismatch(format!("there is no task `{name}`")),
        None => {
            mismatch("that has several tasks, so its arguments must implement `Migrant` to say which".into())
        }
    })?;
    let Task { name, arguments, .. } = &program.tasks[task];
    if bytes.len() != arguments.bytes as usize || arguments.stray_byte(bytes).is_some() {
        return Err(mismatch(format!("the arguments of `{name}` are laid out as {}", arguments.describe())));
    }
    let arguments = arguments.pack(bytes).collect();
    Ok(TaskRange { task: task as u32, first: tasks.first, count: tasks.count, destination, arguments })
}

/// The results of the tasks that have one.
pub(super) fn results(program: &Program) -> impl Iterator<Item = &Values> {
    program.tasks.iter().map(|task| &task.result).filter(|result| result.bytes > 0)
}

/// Fails unless a `T` declares what `program` does.
pub(super) fn check<T: TaskTree<Arguments: Migrant, Value: Pod>>(program: &Program) -> Result<()> {
    if program.has_waits() {
        return Err(mismatch("the program waits for calls or forks, and a task tree cannot".into()));
    }
    if let Some(signed) = program.reductions.iter().find(|reduction| reduction.width == Width::Signed) {
        return Err(mismatch(format!("`{}` is signed, and a task tree has no such reduction", signed.name)));
    }
    let (size, first) = (size_of::<T::Value>(), results(program).next());
    let is_like_the_first = |result: &Values| first.is_some_and(|first| first.has_layout_of(result));
    if program.has_frames() != (size > 0)
        || !results(program).all(|result| result.bytes as usize == size && is_like_the_first(result))
    {
        return Err(mismatch(format!(
            "its value has {size} bytes, and must be laid out as each task's result is"
        )));
    }
    for (number, task) in (0..).zip(&program.tasks) {
        let arguments = arguments::<T::Arguments>(program, number, &[])?;
        if untyped(program, &Range { arguments, first: 0, count: 1 }, Destination::Nowhere)?.task != number {
            return Err(mismatch(format!("`to_task` does not undo `from_task` for `{}`", task.name)));
        }
    }
    if program.combining_tasks().min() != program.combining_tasks().max() {
        return Err(mismatch("it has one `combine`, but the forked ranges have different ones".into()));
    }
    if let Some(name) = program.ambiguous_continuation() {
        return Err(mismatch(format!("joins give `{name}` as many forks, but for different parameters")));
    }

    let mut declared: Vec<_> = T::REDUCTIONS.iter().map(|declared| declared.describe()).collect();
    let mut wanted: Vec<_> = program
        .reductions
        .iter()
        .map(|reduction| {
            (&*reduction.name, reduction.operation, matches!(reduction.width, Width::Float | Width::Double))
        })
        .collect();
    [&mut declared, &mut wanted].into_iter().for_each(|all| all.sort_by_key(|&(name, ..)| name));
    if declared != wanted {
        let describe = |(name, operation, is_float)| {
            format!("{}{operation:?}({name:?})", if is_float { "Float" } else { "" })
        };
        let list: Vec<_> = wanted.into_iter().map(describe).collect();
        return Err(mismatch(format!("its reductions must be [{}]", list.join(", "))));
    }
    let wanted =
        program.outputs.iter().map(|output| (&*output.name, output.record.bytes as usize, output.goal));
    if !wanted.clone().eq(T::OUTPUTS.iter().map(|output| output.describe())) {
        let list: Vec<_> = wanted.map(|(name, bytes, _)| format!("{name:?} of {bytes} bytes")).collect();
        return Err(mismatch(format!("its outputs must be [{}], ranked as they are there", list.join(", "))));
    }
    Ok(())
}
