//! A run's first tasks, and the checks of the host's types against their WGSL.

use std::any::type_name;

use bytemuck::Pod;
use taskfront_shaders::{Number, Program, Values};

use crate::{Error, Result};

/// Some roots of one task, as queue entries.
#[derive(Clone, Debug)]
pub struct Roots {
    /// Its number in the program.
    pub task: usize,
    /// One after another.
    pub entries: Vec<u32>,
    /// The roots in all, and in each entry.
    pub(crate) count: u64,
    pub(super) each: u32,
}

impl Roots {
    /// One root of the task of this number for each of `arguments`, or a `range` of them for each.
    pub fn new<'a>(
        program: &Program,
        task: usize,
        arguments: impl Iterator<Item = &'a [u8]> + Clone,
        range: Option<u32>,
    ) -> Result<Self> {
        let own = &program.tasks[task];
        if range.is_some() && !own.is_range {
            return Err(Error::Invalid(format!("`{}` is not a `@range` task", own.name)));
        }
        // Two layouts can differ and have the same size. Then the host's has data where WGSL's has none.
        if let Some(offset) = arguments.clone().find_map(|bytes| own.arguments.stray_byte(bytes)) {
            let (name, layout) = (&own.name, own.arguments.describe());
            return Err(Error::Invalid(format!(
                "the arguments of `{name}` have data at byte {offset}, where their layout has padding ({layout})"
            )));
        }
        let each = range.unwrap_or(1);
        let count = arguments.clone().count() as u64 * u64::from(each);
        Ok(Self {
            task,
            count,
            each,
            entries: program.root_entries(task, arguments.map(|bytes| (bytes, each))),
        })
    }

    /// The words of all their results.
    pub(crate) fn result_words(&self, program: &Program) -> u64 {
        self.count * program.tasks[self.task].result.words() as u64
    }
}

/// The number of the task of this name.
pub fn find_task(program: &Program, name: &str) -> Result<usize> {
    program.tasks.iter().position(|task| task.name == name).ok_or_else(|| {
        let names: Vec<_> = program.tasks.iter().map(|task| format!("`{}`", task.name)).collect();
        Error::Invalid(format!("the program has no task `{name}`; it has {}", names.join(", ")))
    })
}

/// The same, if it takes an `A` and returns an `R`.
pub fn find_typed_task<A, R>(program: &Program, name: &str) -> Result<usize> {
    let number = find_task(program, name)?;
    check_layout::<A>(&program.tasks[number].arguments, &format!("the arguments of `{name}`"))?;
    check_layout::<R>(&program.tasks[number].result, &format!("the result of `{name}`"))?;
    Ok(number)
}

/// The result of one root.
pub fn only_result<R: Pod>(bytes: Vec<u8>, _: usize) -> R {
    bytemuck::pod_read_unaligned(&bytes)
}

/// The results of `count` roots.
pub fn each_result<R: Pod>(bytes: Vec<u8>, count: usize) -> Vec<R> {
    let mut results = bytemuck::zeroed_vec(count);
    if size_of::<R>() > 0 {
        bytemuck::cast_slice_mut(&mut results).copy_from_slice(&bytes);
    }
    results
}

/// Fails unless a `T` can stand for `values`, which are `what`.
pub fn check_layout<T>(values: &Values, what: &str) -> Result<()> {
    let (host, size) = (type_name::<T>(), size_of::<T>());
    let mut numbers = values
        .fields
        .iter()
        .flat_map(|(.., shape)| shape.numbers())
        .map(|(_, number)| number == Number::Float);
    // Only a primitive, or an array of one, shows what it holds.
    let is_other_number = match host.trim_start_matches('[').split(';').next() {
        Some("f32") => !numbers.any(|is_float| is_float),
        Some("u32" | "i32" | "u64" | "i64") => numbers.all(|is_float| is_float),
        other => other == Some("f64"),
    };
    let problem = if size != values.bytes as usize {
        format!("has {size}")
    } else if size > 0 && is_other_number {
        "holds another type of number".into()
    } else {
        return Ok(());
    };
    let layout = if values.bytes == 0 { String::new() } else { format!(" ({})", values.describe()) };
    Err(Error::Invalid(format!("WGSL has {} bytes for {what}{layout}, but `{host}` {problem}", values.bytes)))
}
