//! The tags that say where data lies when devices share a run, and where tasks run: `@partition`, `@cache`, `@affinity` and `@prefer`.

use super::tags::Tagged;
use super::{Binding, BindingKind, Program, Task};
use crate::tokens::Declaration;
use crate::{CompileError, Number, Shape, Source};

/// The most partitioned buffers in a program.
const MOST_PARTITIONS: usize = 32;
/// The most elements in one block of a cyclic partition.
const LONGEST_CYCLIC_BLOCK: u32 = 1 << 20;

/// How the devices that share a run hold a buffer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Sharing {
    /// Each has a copy, and acquires what the others have written to theirs.
    #[default]
    Replicated,
    /// Each has a copy, which no other device and no checkpoint sees.
    Cache,
    /// Each has a part.
    Partitioned(Scheme),
}

/// Which of a buffer's elements each owner has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scheme {
    /// One run of consecutive elements.
    Blocks,
    /// Blocks of so many elements, dealt out in turn.
    Cyclic(u32),
    /// Consecutive rows of a sparse matrix, which has its offsets in the buffer of this name. An element is a row.
    Rows(String),
    /// The entries of those rows.
    Entries(String),
}

/// Where a task is to run: with the owner of an element of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Affinity {
    /// The buffer's place among the program's bindings.
    pub binding: usize,
    /// The word of the task's arguments that has the element's index. It is `None` if that is the task's own index in its range.
    pub word: Option<usize>,
    /// Whether the task may run nowhere else.
    pub is_hard: bool,
}

/// What `@affinity` or `@prefer` says.
#[derive(Clone, Copy)]
pub(super) struct AffinityTag<'a> {
    pub at: usize,
    pub buffer: &'a str,
    pub parameter: &'a str,
    pub is_hard: bool,
}

impl<'a> AffinityTag<'a> {
    /// Reads the `tag` that starts at `at`, and has this `verb` as its first word.
    pub fn read(at: usize, verb: &str, tag: &'a str) -> Result<Self, (usize, String)> {
        let element =
            tag.trim_start_matches(verb).trim().strip_suffix(']').and_then(|rest| rest.split_once('['));
        let (buffer, parameter) =
            element.ok_or((at, format!("`@{verb}` takes an element, as in `@{verb} buffer[parameter]`")))?;
        Ok(Self { at, buffer: buffer.trim(), parameter: parameter.trim(), is_hard: verb == "affinity" })
    }
}

/// Whether `tag` is one of those that belong on a buffer.
pub(super) fn is_for_a_buffer(tag: &str) -> bool {
    matches!(tag.split_whitespace().next(), Some("partition" | "cache"))
}

/// What the tags of a `variable` say.
pub(super) fn sharing_of(source: &Source, variable: &Declaration) -> Result<Sharing, CompileError> {
    let refuse = |problem: &str| Err(source.error_at(variable.tags[0].start, problem));
    let words = match &variable.tags[..] {
        [] => return Ok(Sharing::Replicated),
        [tag] => Vec::from_iter(tag.tag().unwrap_or_default().split_whitespace()),
        _ => return refuse("a buffer has one tag at most"),
    };
    Ok(Sharing::Partitioned(match words[..] {
        ["cache"] => return Ok(Sharing::Cache),
        ["partition", "blocks"] => Scheme::Blocks,
        ["partition", "cyclic"] => Scheme::Cyclic(1),
        ["partition", "cyclic", length] => match length.parse() {
            Ok(length @ 1..=LONGEST_CYCLIC_BLOCK) => Scheme::Cyclic(length),
            _ => {
                return refuse(&format!(
                    "a block of `@partition cyclic` has 1 to {LONGEST_CYCLIC_BLOCK} elements"
                ));
            }
        },
        ["partition", "rows", offsets] => Scheme::Rows(offsets.into()),
        ["partition", "entries", offsets] => Scheme::Entries(offsets.into()),
        ["cache", ..] => return refuse("write `@cache`, on a line by itself"),
        _ => {
            return refuse(
                "`@partition` takes `blocks`, `cyclic`, `cyclic N`, `rows OFFSETS` or `entries OFFSETS`",
            );
        }
    }))
}

impl Binding {
    /// The bytes from one element to the next, if it is an array with no count.
    pub fn stride(&self) -> Option<u32> {
        if let Some(Shape::List(_, stride, None)) = self.shape { Some(stride) } else { None }
    }

    /// Whether it is tagged `@partition`.
    pub fn is_partitioned(&self) -> bool {
        matches!(self.sharing, Sharing::Partitioned(_))
    }
}

/// Gives the `bindings` what their tags say.
pub(super) fn tag_bindings(
    source: &Source,
    declarations: &[Declaration],
    bindings: &mut [Binding],
) -> Result<(), CompileError> {
    for variable in
        declarations.iter().filter(|declared| declared.body.is_empty() && !declared.tags.is_empty())
    {
        let (name, sharing) = (variable.name.text, sharing_of(source, variable)?);
        let refuse = |problem: String| Err(source.error_at(variable.tags[0].start, problem));
        let Some(binding) = bindings.iter_mut().find(|binding| binding.name == name) else {
            return refuse(format!("`{name}` is not a buffer, so it cannot have this tag"));
        };
        if sharing == Sharing::Cache && binding.kind != BindingKind::Writable {
            return refuse(format!("`{name}` is a cache, so it must be `var<storage, read_write>`"));
        } else if sharing != Sharing::Cache
            && !binding.stride().is_some_and(|stride| stride.is_multiple_of(4))
        {
            return refuse(format!(
                "`{name}` is partitioned, so it must be an array with no count, of elements that are whole words"
            ));
        }
        binding.sharing = sharing;
    }
    for (number, binding) in bindings.iter().filter(|binding| binding.is_partitioned()).enumerate() {
        let at = declarations
            .iter()
            .find(|declared| declared.name.text == binding.name)
            .map_or(0, |own| own.tags[0].start);
        let numbers = Some(Shape::List(Box::new(Shape::Number(Number::Unsigned)), 4, None));
        let has_offsets = |other: &Binding| {
            (other.kind, &other.sharing, &other.shape)
                == (BindingKind::ReadOnly, &Sharing::Replicated, &numbers)
        };
        if number >= MOST_PARTITIONS {
            return Err(
                source.error_at(at, format!("a program has at most {MOST_PARTITIONS} partitioned buffers"))
            );
        } else if let Sharing::Partitioned(Scheme::Rows(name) | Scheme::Entries(name)) = &binding.sharing
            && !bindings.iter().any(|other| other.name == *name && has_offsets(other))
        {
            let problem = format!("`{name}` must be a read-only `array<u32>` that is not partitioned");
            return Err(source.error_at(at, problem));
        }
    }
    Ok(())
}

/// The affinity of a `task`, if it is tagged with one. A hard one is checked, and then dropped unless the program is partitioned.
pub(super) fn affinity_of(
    source: &Source,
    (tagged, task): (&Tagged, &Task),
    bindings: &[Binding],
) -> Result<Option<Affinity>, CompileError> {
    let Some(AffinityTag { at, buffer, parameter, is_hard }) = tagged.affinity else { return Ok(None) };
    let refuse = |problem: String| Err(source.error_at(at, problem));
    let is_meant = |binding: &Binding| binding.name == buffer && binding.stride().is_some();
    let Some(binding) = bindings.iter().position(is_meant) else {
        return refuse(format!("`{buffer}` is not a buffer that is an array with no count"));
    };
    if is_hard && !bindings[binding].is_partitioned() {
        return refuse(format!(
            "`{buffer}` has no owners: put `/// @partition blocks` on the line before it"
        ));
    }
    let signature =
        crate::tokens::tokenize(&source.text[tagged.function.name.end()..tagged.function.body[0].start]);
    let last = signature.windows(2).rfind(|pair| pair[1].text == ":").map(|pair| pair[0].text);
    let word = match task.arguments.fields.iter().find(|(name, ..)| name == parameter) {
        Some((_, offset, Shape::Number(Number::Unsigned))) => {
            let place = task.arguments.offsets.partition_point(|word| word.start < *offset as usize);
            Some(task.arguments.scope_words + place)
        }
        None if task.is_range && last == Some(parameter) => None,
        _ => return refuse(format!("`{parameter}` must be a `u32` parameter of `{}`", task.name)),
    };
    Ok((source.is_partitioned || !is_hard).then_some(Affinity { binding, word, is_hard }))
}

impl Affinity {
    /// That of a part of a `task` that has this affinity. The part has the task's arguments, and then any index, from the word `at` on.
    pub(super) fn of_part(self, task: &Task, at: usize) -> Self {
        Self { word: Some(at + self.word.unwrap_or(task.arguments.words())), ..self }
    }
}

impl Task {
    /// Its affinity, if that is hard.
    pub fn pinned(&self) -> Option<Affinity> {
        self.affinity.filter(|affinity| affinity.is_hard)
    }
}

impl Program {
    /// The buffers that are tagged `@partition`, each with its place among the bindings.
    pub fn partitions(&self) -> impl Iterator<Item = (usize, &Binding)> {
        self.bindings.iter().enumerate().filter(|(_, binding)| binding.is_partitioned())
    }

    /// The form of the program in which each device holds only its part of those buffers. It is `None` if there are none.
    pub fn partitioned(&self) -> Option<Result<Self, CompileError>> {
        let source =
            Source { text: self.source.written.clone(), is_partitioned: true, ..self.source.clone() };
        self.partitions().next().map(|_| Self::parse(source))
    }

    /// Whether it is that form.
    pub fn is_partitioned(&self) -> bool {
        self.source.is_partitioned
    }

    /// Whether any of its tasks may run only on one device.
    pub fn has_pinned_tasks(&self) -> bool {
        self.tasks.iter().any(|task| task.pinned().is_some())
    }

    /// The affinity of this `kind` of task. A splitter has that of its range.
    pub fn affinity(&self, kind: u32) -> Option<Affinity> {
        self.tasks[self.split_by(kind).map_or(kind, |(task, _)| task) as usize].affinity
    }
}
