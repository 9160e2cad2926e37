//! One shader from a program, the glue and the scheduler.

use std::collections::HashSet;
use std::fmt;

use naga::back::wgsl;
use naga::valid::{Capabilities, ModuleInfo};

use crate::diagnostics::line_of;
use crate::layout::RUNTIME_BINDINGS;
use crate::program::supplied::PREFIX;
use crate::program::{SHARE_START, wide_types};
use crate::scheduler::{
    CUT_OFFS, DOUBLES, JOINS, LONE_TASK, NO_JOINS, PROFILE, SCHEDULER, SUBGROUP_LANES, WORKGROUP_LANES,
};
use crate::unroll::Unrolling;
use crate::{
    CompileError, Layer, Order, Policy, Program, Queue, Quirks, Reach, Scope, Source, Target, WideType,
    Worker, glue, ir, reach, tokens,
};

/// The entry points of a composed shader. All have the same bindings and work-group size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryPoint {
    /// Runs one epoch.
    Epoch,
    /// Moves entries from the workers' queues to the outflows.
    Pack,
    /// Counts what is queued.
    Audit,
    /// Reduces the workers' totals, and ends a submission.
    Summarise,
}

impl EntryPoint {
    /// Each of them, in order.
    pub const ALL: [Self; 4] = [Self::Epoch, Self::Pack, Self::Audit, Self::Summarise];

    /// Its function's name.
    pub fn name(self) -> &'static str {
        ["tf_epoch", "tf_pack", "tf_audit", "tf_summarise"][self as usize]
    }
}

/// What WGSL asks of a shader that has sub-group operations, and naga does not take. The rule on their uniformity cannot
/// see that all lanes of a worker hold the same value in a private variable.
const SUBGROUP_DIRECTIVES: &str = "enable subgroups; diagnostic(off, subgroup_uniformity); ";

/// Every lane of a round pays for the attempts of any, so a GPU's are shallower than the CPU's.
const UNROLLED_LEVELS: u32 = 3;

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
    /// The whole of it, as naga reads it. The program comes first and keeps its line numbers.
    pub text: String,
    /// The parsed text, with every buffer renumbered into group 0: the scheduler's, then the program's.
    pub module: naga::Module,
    /// What naga's validation found out about the module.
    pub info: ModuleInfo,
    /// The shader's orderings. The portable layer has none.
    pub marks: Vec<Mark>,
    /// The functions whose plain accesses do not reach the whole device. The portable layer has none.
    pub(crate) reaches: Vec<(String, Reach)>,
    /// Whether invocations hand anything over in storage, but for the entries in device slots.
    pub(crate) writes_storage: bool,
    has_subgroups: bool,
    /// Whether `text` has only stand-ins where `module` waits.
    is_split: bool,
    /// The user's source, and where in `text` its part ends.
    program: (Source, usize),
}

/// A line of a program, or of one of the scheduler's files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    file: String,
    pub(crate) number: usize,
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
        let (program, reaches) = ((source, text.len()), Vec::new());
        Ok(Self {
            program,
            text,
            module,
            info,
            marks,
            reaches,
            writes_storage: true,
            has_subgroups: true,
            is_split: false,
        })
    }

    /// The whole of it as standard WGSL, such as a browser takes. It has the same line numbers, unless its tasks have been split.
    pub fn standard_text(&self) -> Result<String, CompileError> {
        if self.is_split { self.module_text() } else { Ok(self.with_directives(&self.text)) }
    }

    /// [`Self::module`] as standard WGSL. It has the values of the overrides, and whatever the compiler has rewritten.
    pub fn module_text(&self) -> Result<String, CompileError> {
        let text = wgsl::write_string(&self.module, &self.info, wgsl::WriterFlags::empty())
            .map_err(|error| self.program.0.error(format!("cannot write WGSL: {error}")))?;
        Ok(self.with_directives(&text))
    }

    fn with_directives(&self, text: &str) -> String {
        [if self.has_subgroups { SUBGROUP_DIRECTIVES } else { "" }, text].concat()
    }

    pub(crate) fn is_checked(&self) -> bool {
        self.program.0.is_checked
    }

    /// The reach of the plain accesses in the function of this `name`.
    pub(crate) fn reach_of(&self, name: Option<&str>) -> Reach {
        let marked = self.reaches.iter().find(|(function, _)| Some(&**function) == name);
        marked.map_or(Reach::Device, |&(_, reach)| reach)
    }

    /// Shapes [`Self::module`] so that a driver with these `quirks` gets it right.
    pub fn fit_driver(&mut self, quirks: Quirks) -> Result<(), CompileError> {
        if quirks.has_slow_ballots() && self.has_subgroups {
            self.avoid_ballots()?;
        }
        let (source, users_end) = &self.program;
        source.fit_driver((&mut self.module, &mut self.info), (&self.text, *users_end), quirks)
    }

    /// Only for a driver whose lanes run in lockstep, so that they cannot fail to meet again.
    fn avoid_ballots(&mut self) -> Result<(), CompileError> {
        for names in
            [["tf_ballot", "tf_ballot_by_shuffles"], ["tf_check_reconverged", "tf_assume_reconverged"]]
        {
            if let [Some(function), Some(original)] = names.map(|name| ir::calls::find(&self.module, name)) {
                ir::calls::replace(&mut self.module, function, original);
            }
        }
        self.info = self.program.0.validate(&self.text, &self.module, Capabilities::all())?;
        Ok(())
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

    fn has(&self, wanted: WideType) -> bool {
        self.wide_types.iter().any(|(ty, _)| *ty == wanted)
    }

    fn compose_with(&self, target: &Target, more: &str) -> Result<Shader, CompileError> {
        let (lanes, capabilities) = match target.worker {
            Worker::Subgroup { .. } => (SUBGROUP_LANES, Capabilities::SUBGROUP),
            Worker::Workgroup => (WORKGROUP_LANES, Capabilities::empty()),
        };
        let unrolling = Unrolling::new(self, UNROLLED_LEVELS);
        let glue = glue::generate(self, target, &unrolling);
        let optional = [
            (self.has_frames(), JOINS),
            (!self.has_frames(), NO_JOINS),
            (self.has_cut_offs(), CUT_OFFS),
            (self.is_profiled(), PROFILE),
            (self.has(WideType::Float64), DOUBLES),
        ];
        let files = [SCHEDULER, lanes]
            .into_iter()
            .chain(optional.into_iter().filter_map(|(is_used, files)| is_used.then_some(files)));
        let scheduler = prefixed(&files.chain([more]).collect::<String>(), &glue);
        let runtime = format!("{glue}\n{scheduler}");
        let shader = self.with_runtime(&runtime, &unrolling, capabilities)?;
        Ok(match target.layer {
            Layer::Scoped => Shader {
                marks: marks(&scheduler, target.policy),
                reaches: reach::marked_in(&runtime, self, target),
                ..shader
            },
            _ => shader,
        })
    }

    /// The shader of this program and the `runtime`'s WGSL, with no marks.
    pub(crate) fn with_runtime(
        &self,
        runtime: &str,
        unrolling: &Unrolling,
        capabilities: Capabilities,
    ) -> Result<Shader, CompileError> {
        let stand_ins = if self.has_waits() { self.stand_ins_of_calls() } else { String::new() };
        let helpers = [
            (self.has(WideType::Integer64), ir::wide_calls::BIT_FUNCTIONS),
            (self.has_cut_offs(), SHARE_START),
        ];
        let helpers: String =
            helpers.into_iter().filter_map(|(is_used, text)| is_used.then_some(text)).collect();
        let text =
            format!("{}\n\n// ---- generated ----\n\n{stand_ins}{helpers}{runtime}", self.instrumented);
        let mut module = ir::legalised(self.source.parse_as_written(&text)?);
        self.split_module(&mut module);
        unrolling.apply(&mut module);
        if !self.wide_types.is_empty() {
            ir::wide_calls::replace(&mut module);
        }
        self.renumber_bindings(&mut module);
        let users_lines = self.instrumented.split_inclusive('\n').take(line_of(&self.source.written));
        let info = self.source.validate(&text, &module, capabilities | wide_types::capabilities())?;
        let (module, info) = self.source.apply_overrides(module, info, |name| self.hidden.renamed(name))?;
        Ok(Shader {
            text,
            module,
            info,
            marks: Vec::new(),
            reaches: Vec::new(),
            writes_storage: self.writes_storage(),
            has_subgroups: capabilities.contains(Capabilities::SUBGROUP),
            is_split: self.has_waits(),
            program: (self.source.clone(), users_lines.map(str::len).sum()),
        })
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
