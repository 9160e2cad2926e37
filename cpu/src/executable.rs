//! A program that has been compiled for the CPU.

use std::fmt;
use std::sync::Mutex;

use taskfront_shaders::batch::{Batched, Layout};
use taskfront_shaders::{BindingKind, CompileError, Program, Sharing};

use crate::call_stack::CallStack;
use crate::frame::MOST_LANES;
use crate::kernel::{Compiler, Form, Kernel, Kernels};
use crate::passes::Access;
use crate::timing::Timing;
use crate::{Path, interpreter};

/// A program's kernels. Any number of threads can [run](Self::runner) them at once.
pub struct Executable {
    path: Path,
    layout: Layout,
    /// One for each kind. If there is a call stack, one more runs tasks on it.
    pub(crate) kernels: Vec<Kernel>,
    /// The layout of that stack, and where it starts in the frame.
    pub(crate) call_stack: Option<(CallStack, usize)>,
    /// For each of the program's buffers, the fewest words that it can have, and whether tasks write to it.
    pub(crate) buffers: Vec<(usize, bool)>,
    /// The program's constant arrays.
    pub(crate) constants: Vec<u32>,
    /// The memory of runners that have been dropped, for new ones.
    pub(crate) spare: Mutex<Vec<Scratch>>,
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
        let buffers = Vec::from_iter(buffers);
        let accesses = program.bindings.iter().map(|binding| match (&binding.sharing, binding.kind) {
            (Sharing::Cache, _) => Access::Cache,
            (_, BindingKind::Writable) => Access::Writable,
            _ => Access::ReadOnly,
        });
        let accesses = Vec::from_iter(accesses.chain([Access::ReadOnly]));
        program.source().compiling(|| {
            let Batched { shader, layout } = program.compose_for_cpu()?;
            // A profile times each kind by its batches.
            let has_call_stack = !program.is_profiled();
            let compiler =
                Compiler { shader: &shader, layout: &layout, buffers: &accesses, path, has_call_stack };
            let Kernels { all: kernels, call_stack, constants } =
                compiler.kernels().map_err(Refusal::Unsupported)?;
            Ok(Self { path, layout, kernels, call_stack, buffers, constants, spare: Mutex::default() })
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
