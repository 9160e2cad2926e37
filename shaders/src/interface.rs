//! What a program declares, as a caller sees it.

use std::collections::BTreeSet;

use crate::diagnostics::line_of;
use crate::split::CallSite;
use crate::{Binding, BindingKind, CompileError, Program, Shape, Sharing, Source, WideType};

/// A program's tasks, variables, outputs and reductions, each in the order of its text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Interface {
    /// The functions that are tagged `@task` or `@range`.
    pub tasks: Vec<TaskInfo>,
    /// The buffers, textures and samplers that each run must bind.
    pub variables: Vec<VariableInfo>,
    /// The functions that are tagged `@emit`, `@argmin` or `@argmax`.
    pub outputs: Vec<OutputInfo>,
    /// The names of the functions that are tagged `@sum`, `@min` or `@max`.
    pub reductions: Vec<String>,
    /// Whether any task reads a bound. If so, which tasks run can differ from run to run.
    pub reads_bounds: bool,
    /// Whether any task does arithmetic on floats. If so, devices may round differently, and then branch differently too.
    pub rounds: bool,
    /// Whether it forks a range that has `@until`. If so, which tasks run can differ from run to run.
    pub has_cut_offs: bool,
    /// Its calls and forks that are waited for.
    pub calls: Vec<CallInfo>,
    /// Why several devices or ranks cannot share a run of the program, if they cannot.
    pub sharing_obstacle: Option<String>,
    #[doc(hidden)]
    pub wide_types: Vec<(WideType, CompileError)>,
}

/// One of a program's tasks.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TaskInfo {
    /// The function's name.
    pub name: String,
    /// The name and the type of each parameter, but for the index of a range.
    pub parameters: Vec<(String, Shape)>,
    /// The type that it returns, if any.
    pub result: Option<Shape>,
    /// Whether it is tagged `@range`.
    pub is_range: bool,
}

/// A call or a fork of a task that cannot be inlined.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct CallInfo {
    /// The line that it is on.
    pub line: u32,
    /// The task that it calls.
    pub task: String,
    /// What runs at once with it, and what runs in order, in words.
    pub schedule: String,
}

/// One of a program's buffers, textures or samplers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VariableInfo {
    /// The variable's name.
    pub name: String,
    /// The type of a buffer. It is `None` for a texture or a sampler.
    pub shape: Option<Shape>,
    /// The size of the smallest buffer that can be bound to it.
    pub min_bytes: u32,
    /// Whether tasks can write to it.
    pub is_writable: bool,
}

/// One of a program's outputs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OutputInfo {
    /// The function's name.
    pub name: String,
    /// The type of a record: that of the function's parameter, or a struct of them if there are several.
    pub record: Shape,
    /// Whether only the best record is kept, as for `@argmin` and `@argmax`.
    pub keeps_best: bool,
    /// Whether it returns its records' indices. They are in that order, which differs from run to run.
    pub is_indexed: bool,
}

impl Interface {
    /// Checks a program and reads its declarations, without compiling it for any device.
    pub fn parse(source: Source) -> Result<Self, CompileError> {
        Program::parse(source).map(|program| program.interface())
    }
}

impl Program {
    /// What it declares.
    pub fn interface(&self) -> Interface {
        let tasks = self.declared_tasks().iter().map(|task| TaskInfo {
            name: task.name.clone(),
            parameters: task
                .arguments
                .fields
                .iter()
                .map(|(name, _, shape)| (name.clone(), shape.clone()))
                .collect(),
            result: (task.result.bytes > 0).then(|| task.result.shape()),
            is_range: task.is_range,
        });
        let variables = self.declared_bindings().map(|binding| VariableInfo {
            name: binding.name.clone(),
            shape: binding.shape.clone().filter(|_| binding.kind.is_buffer()),
            min_bytes: binding.min_bytes,
            is_writable: binding.kind.is_written(),
        });
        let outputs = self.outputs.iter().map(|output| OutputInfo {
            name: output.name.clone(),
            record: output.record.shape(),
            keeps_best: output.goal.is_some(),
            is_indexed: false,
        });
        let indexed = self.indexed.iter().map(|output| OutputInfo {
            name: output.name.clone(),
            record: output.record.shape(),
            keeps_best: false,
            is_indexed: true,
        });
        Interface {
            tasks: tasks.collect(),
            variables: variables.collect(),
            outputs: outputs.chain(indexed).collect(),
            reductions: self.reductions.iter().map(|reduction| reduction.name.clone()).collect(),
            reads_bounds: self.reads_bounds,
            rounds: self.rounds,
            has_cut_offs: self.has_cut_offs(),
            calls: self.calls_in_words(),
            sharing_obstacle: self.sharing_obstacle(),
            wide_types: self.wide_types.clone(),
        }
    }

    fn calls_in_words(&self) -> Vec<CallInfo> {
        let describe = |(line, site): &(u32, CallSite)| {
            let task = &self.tasks[site.task];
            let alone = match (site.companions, site.has_parallel_trips) {
                _ if site.writes => "runs in order, since it writes to a buffer".into(),
                (_, Some(true)) => "runs at once in all the trips of its loop".into(),
                (0, _) => "is waited for by itself".into(),
                (1, _) => "runs at once with one other call".into(),
                (others, _) => format!("runs at once with up to {others} other calls"),
            };
            let parts = [
                (site.is_range || task.cut_off.is_some()).then_some("; its own tasks run at once"),
                (site.has_parallel_trips == Some(false)).then_some("; the trips of its loop run in order"),
            ];
            CallInfo {
                line: *line,
                task: self.tasks[task.shown_as].name.clone(),
                schedule: parts.into_iter().flatten().fold(alone, |all: String, more| all + more),
            }
        };
        let written =
            self.call_sites.iter().filter(|(line, _)| *line as usize <= line_of(&self.source.written));
        Vec::from_iter(BTreeSet::from_iter(written.map(describe)))
    }

    /// Why several devices cannot share a run of it, if they cannot.
    pub fn sharing_obstacle(&self) -> Option<String> {
        let reason = |binding: &Binding| match binding.kind {
            BindingKind::Writable if binding.has_atomics && binding.sharing == Sharing::Replicated => {
                Some(format!(
                    "`{}` has atomics, which cannot be merged: tag it `/// @partition blocks`, or `/// @cache` if each device may have its own",
                    binding.name
                ))
            }
            BindingKind::Texture { .. } if binding.kind.is_written() => Some(format!(
                "its tasks write to the texture `{}`, which no other device would see",
                binding.name
            )),
            _ => None,
        };
        self.declared_bindings()
            .find_map(reason)
            .map(|reason| format!("devices cannot share this program: {reason}"))
    }
}
