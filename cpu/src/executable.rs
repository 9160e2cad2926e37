//! A program that has been compiled for the CPU.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Mutex;

use taskfront_shaders::batch::{self, Kind, Layout};
use taskfront_shaders::lower::{self, Code, Consumer, Intrinsic};
use taskfront_shaders::{BindingKind, CompileError, Program};

use crate::frame::{MOST_LANES, Places};
use crate::interpreter::Script;
use crate::ir::{self, Op, Target};
use crate::passes::{self, Context, Listing};
use crate::timing::Timing;
use crate::{Path, interpreter};

/// A task with more words than this in its own arrays runs alone, since a vector of them would not stay in the cache.
#[cfg(target_arch = "x86_64")]
const MOST_WORDS_IN_A_LANE: u32 = 1 << 13;

/// A program's kernels. Any number of threads can [run](Self::runner) them at once.
pub struct Executable {
    path: Path,
    layout: Layout,
    pub(crate) kernels: Vec<Kernel>,
    /// For each of the program's buffers, the fewest words that it can have, and whether tasks write to it.
    pub(crate) buffers: Vec<(usize, bool)>,
    /// The program's constant arrays.
    pub(crate) constants: Vec<u32>,
    /// The memory of runners that have been dropped, for new ones.
    pub(crate) spare: Mutex<Vec<Scratch>>,
}

/// What runs one kind of task.
pub(crate) struct Kernel {
    pub places: Places,
    pub form: Form,
    pub has_loops: bool,
    /// The number of its batches' last column, or 0 if they have none.
    pub last_column: usize,
    /// What a runner assumes of it before it has timed it.
    pub timing: Timing,
}

pub(crate) enum Form {
    Interpreted(Script),
    /// The code for one task at a time, and any for several.
    #[cfg(target_arch = "x86_64")]
    Native(crate::x86::Routine, Option<crate::x86::Routine>),
}

/// The memory of one runner.
#[derive(Default)]
pub(crate) struct Scratch {
    pub frame: Vec<u32>,
    /// By kind.
    pub timings: Vec<Timing>,
    pub registers: Vec<interpreter::Registers>,
}

/// Why the CPU cannot run a program.
#[derive(Clone, Debug)]
pub enum Refusal {
    /// Its WGSL is wrong.
    Wrong(CompileError),
    /// It has something that only a GPU can do, or the processor lacks the path.
    Unsupported(String),
}

impl From<CompileError> for Refusal {
    fn from(error: CompileError) -> Self {
        Self::Wrong(error)
    }
}

impl Executable {
    /// Compiles `program` for a `path`.
    pub fn new(program: &Program, path: Path) -> Result<Self, Refusal> {
        if let Some(binding) = program.bindings.iter().find(|binding| !binding.kind.is_buffer()) {
            return Err(Refusal::Unsupported(format!(
                "the CPU cannot run a program with the {} `{}`",
                binding.kind.noun(),
                binding.name
            )));
        } else if !path.is_available() {
            return Err(Refusal::Unsupported(format!("this processor cannot run {path} code")));
        }
        let buffers = program
            .bindings
            .iter()
            .map(|binding| (binding.min_bytes.div_ceil(4) as usize, binding.kind == BindingKind::Writable));
        let (buffers, mut constants) = (Vec::from_iter(buffers), Vec::new());
        let is_read_only = Vec::from_iter(buffers.iter().map(|&(_, is_written)| !is_written).chain([true]));
        program.source().compiling(|| {
            let batch::Batched { shader, layout } = program.compose_for_cpu()?;
            let kernel = |(number, kind): (usize, &Kind)| {
                let code = lower::entry_point(&shader, Consumer::Cpu, &batch::entry_point(number));
                let code = code.map_err(|refusal| Refusal::Unsupported(refusal.to_string()))?;
                let (tables, first_constant) = (tables_of(&code), constants.len() as u32);
                constants.extend(&code.tables);
                let places = Places::new(is_read_only.len() as u32, &layout.tables, &tables);
                let context =
                    Context { is_read_only: &is_read_only, first_constant, tables: &tables, places: &places };
                Kernel::new(&code, &context, kind.columns().saturating_sub(1), path)
            };
            let kernels = layout.kinds.iter().enumerate().map(kernel).collect::<Result<_, _>>()?;
            Ok(Self { path, layout, kernels, buffers, constants, spare: Mutex::default() })
        })
    }

    /// The path that it was compiled for.
    #[inline]
    pub fn path(&self) -> Path {
        self.path
    }

    /// How its tasks lie in batches and tables.
    #[inline]
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Whether a task of this `kind` has a loop, so that only its fuel bounds its time.
    #[inline]
    pub fn has_loops(&self, kind: usize) -> bool {
        self.kernels[kind].has_loops
    }

    /// The words of a frame that suits every kernel, with room to align it.
    pub(crate) fn frame_words(&self) -> usize {
        let words = self.kernels.iter().map(|kernel| match &kernel.form {
            Form::Interpreted(script) => script.frame_words(),
            #[cfg(target_arch = "x86_64")]
            Form::Native(scalar, vector) => {
                vector.iter().fold(scalar.frame_words(), |most, code| most.max(code.frame_words()))
            }
        });
        words.max().unwrap_or(0) + MOST_LANES as usize
    }
}

impl fmt::Debug for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Executable").field("path", &self.path).finish_non_exhaustive()
    }
}

/// The numbers of the tables that `code` appends to, in order.
fn tables_of(code: &Code) -> Vec<u32> {
    let table = |op: &lower::Op| match *op {
        lower::Op::Intrinsic { call: Intrinsic::Push, number, .. } => Some(number),
        _ => None,
    };
    Vec::from_iter(BTreeSet::from_iter(code.ops.iter().filter_map(table)))
}

impl Kernel {
    fn new(code: &Code, context: &Context, last_column: usize, path: Path) -> Result<Self, Refusal> {
        let places = context.places.clone();
        let has_loops = code.ops.iter().any(|op| matches!(op, lower::Op::Repeat { .. }));
        #[cfg(target_arch = "x86_64")]
        if path != Path::Portable {
            use crate::x86::Routine;
            let scalar = passes::compile(code, context, Target::Scalar);
            let target = if path == Path::Avx2 { Target::Avx2 } else { Target::Avx512 };
            let is_wide = path != Path::Scalar && scalar.local_words <= MOST_WORDS_IN_A_LANE;
            let vector = is_wide.then(|| passes::compile(code, context, target));
            let timing = vector.as_ref().map_or(Timing::of_one_form(), |vector| {
                // Lanes wait for each other in a loop.
                let slowdown =
                    cost(vector, path.lanes()) / cost(&scalar, 1) * if has_loops { 2.5 } else { 1.5 };
                Timing::of_two_forms(path.lanes(), slowdown)
            });
            let assemble = |listing: &Listing, target| {
                Routine::new(listing, &places, target).map_err(Refusal::Unsupported)
            };
            let form = Form::Native(
                assemble(&scalar, Target::Scalar)?,
                vector.map(|vector| assemble(&vector, target)).transpose()?,
            );
            return Ok(Self { places, form, has_loops, last_column, timing });
        }
        let script = Script::new(&passes::compile(code, context, Target::Interpreter), &places, path.lanes());
        Ok(Self {
            places,
            form: Form::Interpreted(script),
            has_loops,
            last_column,
            timing: Timing::of_one_form(),
        })
    }
}

/// A guess at the time that `listing` takes for one task in each of its `lanes`.
fn cost(Listing { code, names, .. }: &Listing, lanes: u32) -> f32 {
    let is_by_lane = |op: Op| op.touches_memory() || matches!(op, Op::Compute(lower::Primitive::Library(_)));
    let costs = code
        .iter()
        .map(|instruction| instruction.op.cost() * if is_by_lane(instruction.op) { lanes } else { 1 });
    costs.zip(ir::frequencies(code, names)).map(|(cost, frequency)| cost as f32 * frequency).sum::<f32>()
        + 1.0
}
