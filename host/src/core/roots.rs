//! A run's first tasks, and the checks of the host's types against their WGSL.

use std::any::type_name;

use taskfront_shaders::{Number, Program, Shape, Value, Values};

use super::pending::{Destination, Pending, TaskRange};
use crate::{Error, Result, RunOptions};

/// The roots of a run, which are all of one task.
#[derive(Clone, Debug)]
pub struct Roots {
    /// The task's number in the program.
    pub task: usize,
    pub(crate) ranges: Vec<TaskRange>,
}

impl Roots {
    /// One root of the task of this number for each of `arguments`, or a `range` of them for each.
    pub fn new<'a>(
        program: &Program,
        task: usize,
        arguments: impl Iterator<Item = &'a [u8]> + Clone,
        range: Option<u32>,
    ) -> Result<Self> {
        let declared = &program.tasks[task];
        if range.is_some() && !declared.is_range {
            return Err(Error::Invalid(format!("`{}` is not a `@range` task", declared.name)));
        }
        // Two layouts can differ and have the same size. Then the host's has data where WGSL's has none.
        if let Some(offset) = arguments.clone().find_map(|bytes| declared.arguments.stray_byte(bytes)) {
            let (name, layout) = (&declared.name, declared.arguments.describe());
            return Err(Error::Invalid(format!(
                "the arguments of `{name}` have data at byte {offset}, where their layout has padding ({layout})"
            )));
        }
        let (count, words) = (range.unwrap_or(1), declared.result.words() as u32);
        let ranges = arguments.zip(0_u32..).filter(|_| count > 0).map(|(bytes, number)| TaskRange {
            task: task as u32,
            first: 0,
            count,
            // A run whose results pass 32 bits of words is refused before this is used.
            destination: if words > 0 {
                Destination::Root(number.wrapping_mul(count).wrapping_mul(words))
            } else {
                Destination::Nowhere
            },
            arguments: declared.arguments.pack(bytes).collect(),
        });
        Ok(Self { task, ranges: ranges.collect() })
    }

    /// The roots of the task of this `name`, with `arguments` by their names.
    pub fn named(
        program: &Program,
        name: &str,
        arguments: &[(&str, Value)],
        range: Option<u32>,
    ) -> Result<Self> {
        let task = find_task(program, name)?;
        let bytes = program.tasks[task].arguments.encode(arguments);
        let bytes =
            bytes.map_err(|problem| Error::Invalid(format!("the arguments of `{name}`: {problem}")))?;
        Self::new(program, task, [&*bytes].into_iter(), range)
    }

    /// The arguments of each range of roots, and how many it has.
    pub fn ranges(&self) -> impl Iterator<Item = (&[u32], u32)> {
        self.ranges.iter().map(|range| (range.arguments(), range.count))
    }

    /// How many roots there are.
    pub(crate) fn count(&self) -> u64 {
        self.ranges.first().map_or(0, |range| u64::from(range.count) * self.ranges.len() as u64)
    }

    /// How many numbers all their results have.
    pub(crate) fn result_words(&self, program: &Program) -> u64 {
        self.count() * program.tasks[self.task].result.words() as u64
    }

    /// The work that a run starts with.
    pub(crate) fn into_pending(self, program: &Program, options: &RunOptions) -> Result<Pending> {
        let (words, mut pending) = (self.result_words(program), Pending::default());
        options.watch().check_memory(4 * words)?;
        if words > u64::from(u32::MAX / 4) {
            return Err(Error::Unsupported("the roots' results outgrow the largest buffer, of 4 GiB".into()));
        }
        (pending.ready, pending.values) = (self.ranges, vec![0; words as usize]);
        Ok(pending)
    }
}

/// The number of the task of this name.
pub fn find_task(program: &Program, name: &str) -> Result<usize> {
    program.declared_tasks().iter().position(|task| task.name == name).ok_or_else(|| {
        let names: Vec<_> = program.declared_tasks().iter().map(|task| format!("`{}`", task.name)).collect();
        Error::Invalid(format!("the program has no task `{name}`; it has {}", names.join(", ")))
    })
}

/// The number of the task of this name, if it takes an `A` and returns an `R`.
pub fn find_typed_task<A, R>(program: &Program, name: &str) -> Result<usize> {
    let number = find_task(program, name)?;
    check_layout::<A>(&program.tasks[number].arguments, &format!("the arguments of `{name}`"))?;
    check_layout::<R>(&program.tasks[number].result, &format!("the result of `{name}`"))?;
    Ok(number)
}

/// If the Rust type named `host` is a number, or an array of them, and no number of `shape` is like it, gives the first that `shape` has.
/// A `u8` stands for any bytes, and a `u16` for the bits of an `f16` too.
pub fn other_number(host: &str, shape: &Shape) -> Option<Number> {
    let (is_float, bytes) = match host.trim_start_matches('[').split(';').next()? {
        "u16" | "i16" | "f16" => (true, 2),
        "u32" | "i32" => (false, 4),
        "u64" | "i64" => (false, 8),
        "usize" | "isize" => (false, size_of::<usize>()),
        "f32" => (true, 4),
        "f64" => (true, 8),
        _ => return None,
    };
    match shape {
        Shape::Number(number) => {
            Some(*number).filter(|number| (number.is_float(), number.bytes()) != (is_float, bytes))
        }
        Shape::List(element, ..) => other_number(host, element),
        Shape::Fields(fields) => fields
            .iter()
            .map(|(.., field)| other_number(host, field))
            .reduce(|first, next| next.and(first))?,
    }
}

/// Fails unless a `T` can stand for `values`, which are `what`.
pub fn check_layout<T>(values: &Values, what: &str) -> Result<()> {
    let (host, size) = (type_name::<T>(), size_of::<T>());
    let mut numbers = values.fields.iter().flat_map(|(.., shape)| shape.numbers()).map(|(_, number)| number);
    // Only a primitive, or an array of one, shows what it holds.
    let is_other_number = match host.trim_start_matches('[').split(';').next() {
        Some(float @ ("f32" | "f64")) => !numbers.any(|number| number.name() == float),
        Some("u32" | "i32" | "u64" | "i64") => numbers.all(Number::is_float),
        _ => false,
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
