//! A user's program: what it declares, and its text made ready to sit beside the scheduler.

mod rules;
mod signature;
mod tags;

use std::ops::Range;

use naga::valid::Capabilities;

use crate::{
    CompileError, Source, glue,
    tokens::{self, Declaration},
};
pub(crate) use signature::Word;
use tags::Role;

/// A parsed and checked program.
#[derive(Clone, Debug)]
pub struct Program {
    /// Its task.
    pub task: Task,
    /// Its reductions, in the order of their totals in a record.
    pub reductions: Vec<Reduction>,
    /// Its buffers, in the order of their bindings after the scheduler's.
    pub bindings: Vec<Binding>,
    pub(crate) source: Source,
    /// The source with the runtime's function bodies and fuel checks put in, line for line.
    pub(crate) instrumented: String,
    /// How many loops the source has.
    pub(crate) loops: u32,
    /// A bind group that the source does not use.
    pub(crate) free_group: u32,
}

/// A function tagged `@task` or `@range`.
#[derive(Clone, Debug)]
pub struct Task {
    /// The function's name.
    pub name: String,
    /// Whether its last parameter is an index into a range.
    pub is_range: bool,
    /// The size of its other parameters, laid out as the members of a WGSL struct.
    pub argument_bytes: u32,
    /// The most times that one run of it spawns; at least 1.
    pub spawns: u32,
    pub(crate) parameter_types: Vec<String>,
    pub(crate) words: Vec<Word>,
}

impl Task {
    /// The size of a queue entry.
    pub fn entry_words(&self) -> u32 {
        (self.words.len() as u32 + 2).next_multiple_of(4)
    }

    /// The queue entry for `count` tasks, from `arguments` of [`Self::argument_bytes`].
    pub fn entry(&self, arguments: &[u8], count: u32) -> Vec<u32> {
        let word = |word: &Word| bytemuck::pod_read_unaligned(&arguments[word.offset as usize..][..4]);
        let mut entry: Vec<u32> = self.words.iter().map(word).chain([0, count]).collect();
        entry.resize(self.entry_words() as usize, 0);
        entry
    }

    /// How many tasks a queue `entry` holds.
    pub fn tasks_in(&self, entry: &[u32]) -> u32 {
        entry[self.words.len() + 1].wrapping_sub(entry[self.words.len()])
    }
}

/// A function tagged `@sum`, `@min` or `@max`.
#[derive(Clone, Debug)]
pub struct Reduction {
    /// The function's name.
    pub name: String,
    /// How its values combine.
    pub operation: Operation,
    /// Whether it is given 64 bits at a time, rather than 32.
    pub(crate) is_wide: bool,
}

/// How a reduction's values combine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// `@sum`
    Sum,
    /// `@min`
    Min,
    /// `@max`
    Max,
}

impl Operation {
    /// The result of no values.
    pub fn identity(self) -> u64 {
        if self == Self::Min { u64::MAX } else { 0 }
    }

    /// `None` if a sum overflows.
    pub fn combine(self, a: u64, b: u64) -> Option<u64> {
        match self {
            Self::Sum => a.checked_add(b),
            Self::Min => Some(a.min(b)),
            Self::Max => Some(a.max(b)),
        }
    }
}

/// A buffer that the program declares.
#[derive(Clone, Debug)]
pub struct Binding {
    /// The variable's name.
    pub name: String,
    /// Its address space and access.
    pub kind: BindingKind,
    /// The smallest buffer that can be bound to it.
    pub min_bytes: u32,
}

/// A buffer's address space and access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BindingKind {
    /// `var<uniform>`
    Uniform,
    /// `var<storage, read>`
    ReadOnly,
    /// `var<storage, read_write>`
    Writable,
}

impl Program {
    /// Finds the program's task, reductions and buffers, and checks that it can run under the scheduler.
    pub fn parse(source: Source) -> Result<Self, CompileError> {
        let text = &*source.text;
        let declarations = tokens::declarations(text);
        rules::check_names(&source, &declarations)?;
        let tagged = tags::read(&source, &declarations)?;

        // The bodies call the spawn function, whose signature is not known until the rest is parsed.
        let signatures = source.parse(&without_bodies(text, &declarations))?;
        let mut task = signature::task(&source, &signatures, &tagged.task)?;
        let mut edits = fuel_checks(&declarations);
        let loops = edits.len() as u32;
        let mut reductions = Vec::new();
        for (function, role) in tagged.supplied {
            let (parameter, is_wide) = signature::supplied(&source, &signatures, function, role)?;
            let body = match role {
                Role::Fail => glue::fail_body(&parameter),
                Role::Reduce(operation) => {
                    reductions.push(Reduction { name: function.name.text.into(), operation, is_wide });
                    glue::reduction_body(reductions.len() - 1, &parameter)
                }
            };
            edits.push((after(function.body[0].span()), body));
        }

        // Errors are found in the text as the user wrote it, so that their columns are true.
        let checked = format!("{text}\n{} {{}}\n", glue::spawn_signature(&task));
        let module = source.parse(&checked)?;
        rules::check_statements(&source, &module)?;
        let bindings = rules::bindings(&source, &module)?;
        source.validate(&checked, &module, Capabilities::empty())?;
        task.spawns = rules::spawn_bound(&source, &module, &tagged.task)?;

        let groups = module.global_variables.iter().filter_map(|(_, global)| Some(global.binding?.group));
        let used_groups: Vec<u32> = groups.collect();
        let free_group = (0..).find(|group| !used_groups.contains(group)).unwrap_or_default();
        let instrumented = tokens::edit(text, edits);
        Ok(Self { task, reductions, bindings, source, instrumented, loops, free_group })
    }

    /// Whether tasks can write to storage, which their children may then read.
    pub fn writes_storage(&self) -> bool {
        self.bindings.iter().any(|binding| binding.kind == BindingKind::Writable)
    }
}

fn after(span: Range<usize>) -> Range<usize> {
    span.end..span.end
}

/// `text` with every function's body blanked, byte for byte.
fn without_bodies(text: &str, declarations: &[Declaration]) -> String {
    let edits = declarations.iter().filter_map(|function| {
        let [open, .., close] = function.body.as_slice() else { return None };
        let inside = open.end()..close.start;
        let blank = text[inside.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' });
        Some((inside, blank.collect()))
    });
    tokens::edit(text, edits.collect())
}

/// The edits that make every loop stop when its task is out of fuel.
fn fuel_checks(declarations: &[Declaration]) -> Vec<(Range<usize>, String)> {
    let mut tokens = declarations.iter().flat_map(|function| &function.body);
    let mut edits = Vec::new();
    // No expression has braces, so a loop's body starts at the first one after its keyword.
    while tokens.any(|token| matches!(token.text, "loop" | "for" | "while")) {
        edits.extend(
            tokens.find(|token| token.text == "{").map(|open| (after(open.span()), glue::fuel_check())),
        );
    }
    edits
}
