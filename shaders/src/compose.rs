//! One shader from a program, the glue and the scheduler.

use std::collections::HashSet;
use std::fmt;

use naga::valid::{Capabilities, ModuleInfo};

use crate::layout::RUNTIME_BINDINGS;
use crate::program::supplied::PREFIX;
use crate::scheduler::{JOINS, LONE_TASK, NO_JOINS, SCHEDULER, SUBGROUP_LANES, WORKGROUP_LANES};
use crate::{
    CompileError, Layer, Order, Policy, Program, Queue, Quirks, Scope, Source, Target, Worker, glue, ir,
    tokens,
};

/// The entry point that runs one epoch.
pub const EPOCH_ENTRY_POINT: &str = "tf_epoch";
/// The entry point that counts the queued tasks.
pub const AUDIT_ENTRY_POINT: &str = "tf_audit";

/// The entry point that [`Program::compose_lone_task`] adds.
pub const LONE_TASK_ENTRY_POINT: &str = "tf_lone_task";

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

    /// Joins this program to the scheduler, and adds an entry point that runs one task by itself.
    pub fn compose_lone_task(&self) -> Result<Shader, CompileError> {
        let target =
            Target { policy: Policy::Indirect, layer: Layer::Portable, worker: Worker::Workgroup, lanes: 4 };
        self.compose_with(&target, LONE_TASK)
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
        let marks = if target.layer == Layer::Scoped { marks(&scheduler, target.policy) } else { Vec::new() };
        self.with_runtime(&format!("{glue}\n{scheduler}"), capabilities, marks)
    }

    /// The shader of this program and the `runtime`'s WGSL, which has these `marks`.
    pub(crate) fn with_runtime(
        &self,
        runtime: &str,
        capabilities: Capabilities,
        marks: Vec<Mark>,
    ) -> Result<Shader, CompileError> {
        let text = format!("{}\n\n// ---- generated ----\n\n{runtime}", self.instrumented);
        let mut module = ir::legalised(self.source.parse_as_written(&text)?);
        self.renumber_bindings(&mut module);
        let info = self.source.validate(&text, &module, capabilities | Capabilities::default())?;
        let (module, info) = self.source.apply_overrides(module, info, |name| self.hidden.renamed(name))?;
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
