//! One shader from a program, the glue and the scheduler.

use std::collections::HashSet;
use std::fmt;
use std::sync::LazyLock;

use naga::valid::{Capabilities, ModuleInfo};

use crate::glue::PREFIX;
use crate::layout::RUNTIME_BINDINGS;
use crate::{CompileError, Layer, Order, Policy, Program, Queue, Quirks, Scope, Source, glue, ir, tokens};

/// The entry point that runs one epoch.
pub const EPOCH_ENTRY_POINT: &str = "tf_epoch";
/// The entry point that counts the queued tasks.
pub const AUDIT_ENTRY_POINT: &str = "tf_audit";

/// The entry point that [`Program::compose_lone_task`] adds.
pub const LONE_TASK_ENTRY_POINT: &str = "tf_lone_task";

macro_rules! wgsl_files {
    ($($name:literal),+) => {
        concat!($("// ---- ", $name, ".wgsl ----\n\n", include_str!(concat!("../wgsl/", $name, ".wgsl")), "\n"),+)
    };
}

const SUBGROUP_LANES: &str = wgsl_files!("lanes_subgroup");
const WORKGROUP_LANES: &str = wgsl_files!("lanes_workgroup");
const JOINS: &str = wgsl_files!("joins", "frame_pool", "messages");
const NO_JOINS: &str = wgsl_files!("no_joins");
const SCHEDULER: &str = wgsl_files!(
    "state",
    "epoch",
    "exchange",
    "round",
    "task",
    "worker_queue",
    "kinds",
    "buckets",
    "bounds",
    "group_queue",
    "device_queue",
    "ordering",
    "scan",
    "record",
    "audit"
);

/// What a shader is composed for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// The scopes of its queues.
    pub policy: Policy,
    /// What they synchronise with. The scoped layer needs sub-groups as its workers.
    pub layer: Layer,
    /// What owns a queue and runs a taskfront.
    pub worker: Worker,
    /// A worker's width: a power of two from 4 to 128.
    pub lanes: u32,
}

/// What owns a queue and runs a taskfront.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Worker {
    /// Each sub-group.
    Subgroup {
        /// How many make a work-group: 1 to 8.
        per_group: u32,
    },
    /// Each work-group.
    Workgroup,
}

impl Target {
    /// The workers in a work-group.
    pub fn workers_per_group(&self) -> u32 {
        match self.worker {
            Worker::Subgroup { per_group } => per_group,
            Worker::Workgroup => 1,
        }
    }

    /// Whether a task never runs in the dispatch that spawned it. A dispatch boundary is the portable
    /// layer's only synchronisation of device scope, and HRF-direct needs that scope for every task.
    pub fn runs_one_generation(&self) -> bool {
        (self.layer, self.policy) == (Layer::Portable, Policy::Direct)
    }

    /// A work-group slot serves a pair of workers.
    pub(crate) fn group_slots(&self) -> u32 {
        (self.workers_per_group() / 2).max(1)
    }

    /// An upper bound on the work-group memory that the shader for `program` takes.
    pub fn workgroup_bytes(&self, program: &Program) -> u32 {
        let rows = self.group_slots() + u32::from(self.worker == Worker::Workgroup);
        (rows * program.entry_words() + 2) * self.lanes * 4 + 256
    }
}

/// A function of the scheduler that orders memory in the scoped layer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    /// The function's name in the composed shader.
    pub function: String,
    /// The order of its atomic operation, or of the fence that it stands for if it has none.
    pub order: Order,
    /// The scope that the policy gives it.
    pub scope: Scope,
}

/// A program composed with the scheduler.
#[derive(Debug)]
pub struct Shader {
    /// The whole of it as plain WGSL. The program comes first and keeps its line numbers.
    pub text: String,
    /// The parsed text, with every buffer renumbered into group 0: the scheduler's, then the program's.
    pub module: naga::Module,
    /// What naga's validation found out about the module.
    pub info: ModuleInfo,
    /// The shader's orderings. The portable layer has none.
    pub marks: Vec<Mark>,
    /// The user's source, and where in `text` its part ends.
    program: (Source, usize),
}

/// A line of a program, or of one of the scheduler's files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    file: String,
    number: usize,
    /// Which of the two.
    pub is_the_schedulers: bool,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}:{}", if self.is_the_schedulers { "scheduler/" } else { "" }, self.file, self.number)
    }
}

impl Shader {
    /// A shader with no scheduler, whose orderings are `marks`.
    pub fn marked(source: Source, marks: Vec<Mark>) -> Result<Self, CompileError> {
        let module = source.parse(&source.text)?;
        let info = source.validate(&source.text, &module, Capabilities::SUBGROUP)?;
        let text = source.text.to_string();
        Ok(Self { program: (source, text.len()), text, module, info, marks })
    }

    /// Shapes [`Self::module`] so that a driver with these `quirks` gets it right.
    pub fn fit_driver(&mut self, quirks: Quirks) -> Result<(), CompileError> {
        let (source, users_end) = &self.program;
        source.fit_driver((&mut self.module, &mut self.info), (&self.text, *users_end), quirks)
    }

    /// Where the byte at `offset` of the text was written. `None` if it was generated.
    pub fn line_at(&self, offset: usize) -> Option<Line> {
        let ((source, end), number) = (&self.program, |before: &str| 1 + before.matches('\n').count());
        if offset < *end {
            return Some(Line {
                file: source.name.to_string(),
                number: number(&self.text[..offset]),
                is_the_schedulers: false,
            });
        }
        let (file, before) = self.text[*end..offset].rsplit_once("// ---- ")?.1.split_once(" ----\n\n")?;
        file.ends_with(".wgsl").then(|| Line {
            file: file.into(),
            number: number(before),
            is_the_schedulers: true,
        })
    }
}

impl Program {
    /// Joins this program to the scheduler.
    pub fn compose(&self, target: &Target) -> Result<Shader, CompileError> {
        self.compose_with(target, "")
    }

    /// The same, with an entry point that runs one task by itself.
    pub fn compose_lone_task(&self) -> Result<Shader, CompileError> {
        let target =
            Target { policy: Policy::Indirect, layer: Layer::Portable, worker: Worker::Workgroup, lanes: 4 };
        self.compose_with(&target, wgsl_files!("lone_task"))
    }

    fn compose_with(&self, target: &Target, more: &str) -> Result<Shader, CompileError> {
        let (lanes, capabilities) = match target.worker {
            Worker::Subgroup { .. } => (SUBGROUP_LANES, Capabilities::SUBGROUP),
            Worker::Workgroup => (WORKGROUP_LANES, Capabilities::empty()),
        };
        let glue = glue::generate(self, target);
        let scheduler = prefixed(
            &[SCHEDULER, lanes, if self.has_frames() { JOINS } else { NO_JOINS }, more].concat(),
            &glue,
        );
        let text = format!("{}\n\n// ---- generated ----\n\n{glue}\n{scheduler}", self.instrumented);

        let mut module = ir::legalised(self.source.parse_as_written(&text)?);
        self.renumber_bindings(&mut module);
        let info = self.source.validate(&text, &module, capabilities | Capabilities::default())?;
        let (module, info) = self.source.apply_overrides(module, info, |name| self.hidden.renamed(name))?;
        let marks = if target.layer == Layer::Scoped { marks(&scheduler, target.policy) } else { Vec::new() };
        Ok(Shader { text, module, info, marks, program: (self.source.clone(), self.instrumented.len()) })
    }

    /// wgpu numbers the bindings of a SPIR-V module densely, whatever the module says.
    fn renumber_bindings(&self, module: &mut naga::Module) {
        for (_, global) in module.global_variables.iter_mut() {
            let Some(binding) = &mut global.binding else { continue };
            binding.group = 0;
            if let Some(number) = self
                .bindings
                .iter()
                .position(|binding| Some(self.hidden.renamed(&binding.name)) == global.name)
            {
                binding.binding = RUNTIME_BINDINGS + number as u32;
            }
        }
    }
}

/// `scheduler` with [`PREFIX`] on every name that it or the `glue` declares at module scope.
fn prefixed(scheduler: &str, glue: &str) -> String {
    let declared = tokens::declarations(scheduler).into_iter().map(|declaration| declaration.name.text);
    let glued = tokens::declarations(glue).into_iter().filter_map(|d| d.name.text.strip_prefix(PREFIX));
    let names: HashSet<&str> = declared.chain(glued).collect();
    let uses = tokens::tokenize(scheduler).into_iter().filter(|token| names.contains(token.text));
    tokens::edit(scheduler, uses.map(|token| (token.start..token.start, PREFIX.into())).collect())
}

/// Whether the runtime's WGSL has this word in it. The glue has none that the scheduler lacks.
pub(crate) fn runtime_uses(name: &str) -> bool {
    static USED: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        [SCHEDULER, SUBGROUP_LANES, WORKGROUP_LANES, JOINS]
            .into_iter()
            .flat_map(tokens::tokenize)
            .map(|token| token.text)
            .collect()
    });
    USED.contains(name)
}

fn marks(scheduler: &str, policy: Policy) -> Vec<Mark> {
    let mark = |function: tokens::Declaration| {
        let (order, place) = function.tags.first()?.tag()?.strip_prefix("order ")?.split_once(' ')?;
        let order = match order {
            "relaxed" => Order::Relaxed,
            "acquire" => Order::Acquire,
            "release" => Order::Release,
            "barrier" => Order::Barrier,
            _ => unreachable!("the scheduler names an unknown order"),
        };
        let scope = match place {
            "lanes" => Scope::Subgroup,
            "worker_queue" => policy.scope(Queue::Subgroup),
            "group_queue" => policy.scope(Queue::Workgroup),
            "device_queue" => policy.scope(Queue::Device),
            _ => unreachable!("the scheduler names an unknown queue"),
        };
        Some(Mark { function: function.name.text.into(), order, scope })
    };
    tokens::declarations(scheduler).into_iter().filter_map(mark).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_file_lists_the_functions_that_it_calls_in_the_others() {
        let text = [SCHEDULER, SUBGROUP_LANES, JOINS].concat();
        let files: Vec<_> = text.split("// ---- ").skip(1).collect();
        let functions =
            |file| tokens::declarations(file).into_iter().filter(|declared| !declared.body.is_empty());
        for file in &files {
            let (_, header) = file.split("\n\n").nth(1).unwrap().split_once("Uses of").unwrap_or_default();
            let listed: HashSet<_> = header.split([' ', ',', '\n']).collect();
            let code = tokens::tokenize(file);
            for name in files.iter().filter(|other| *other != file).flat_map(|other| functions(other)) {
                let (name, title) = (name.name.text, file.lines().next().unwrap());
                let is_called = code.windows(2).any(|pair| (pair[0].text, pair[1].text) == (name, "("));
                assert_eq!(listed.contains(name), is_called, "`{name}` in {title}");
            }
        }
    }
}
