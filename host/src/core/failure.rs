//! Naming the task that has failed a run.

use taskfront_shaders::Program;
use taskfront_shaders::layout::{
    FAULT_ASSERTION, FAULT_BITS, FAULT_DIVISION, FAULT_FUEL, FAULT_INDEX, FAULT_OWNER, FAULT_SPAWNS,
};

use super::error::TaskFailure;
use crate::Error;

/// The most characters of a task's arguments that an error has.
const MOST_SHOWN: usize = 400;

/// A task as a device has it.
pub(crate) struct Culprit<'a> {
    pub kind: u32,
    /// They start with its arguments. `None` if those are not known.
    pub words: Option<&'a [u32]>,
    pub index: u32,
}

impl Culprit<'_> {
    /// The error for a `failure` as tasks give it: a line and a fault in one word, with some `details`.
    pub fn failed(&self, program: &Program, failure: u32, details: [u32; 2], fuel: u32) -> Error {
        let cause = match 1 << (failure % (1 << FAULT_BITS)) {
            FAULT_FUEL => Error::OutOfFuel { fuel },
            FAULT_SPAWNS => Error::TooManySpawns { bound: program.declared_spawns },
            FAULT_ASSERTION => Error::Assertion,
            FAULT_INDEX => Error::IndexOutOfRange { index: details[0], length: details[1] },
            FAULT_OWNER => Error::NotOwned { index: details[0] },
            FAULT_DIVISION => Error::DivisionByZero,
            _ => Error::Task { code: details[0] },
        };
        self.blamed(program, cause, failure >> FAULT_BITS)
    }

    /// `cause`, as an error of this task. A `line` of 0 stands for that of the task's name.
    pub fn blamed(&self, program: &Program, cause: Error, line: u32) -> Error {
        let task = program.shown_task(self.kind);
        let arguments = self.words.and_then(|words| program.shown_arguments(self.kind, words, self.index));
        let mut arguments = arguments.unwrap_or_else(|| "…".into());
        if arguments.len() > MOST_SHOWN {
            arguments.replace_range(arguments.floor_char_boundary(MOST_SHOWN).., "…");
        }
        let (file, line) = (program.definition().0.into(), if line == 0 { task.line } else { line });
        TaskFailure::new(cause, file, line, task.name.clone(), arguments).into()
    }
}
