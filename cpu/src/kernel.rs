//! Compiling a program's kinds of task into kernels.

use std::collections::BTreeSet;

use taskfront_shaders::Shader;
use taskfront_shaders::batch::{self, Layout};
use taskfront_shaders::lower::{self, Code, Consumer, Intrinsic};

use crate::Path;
use crate::call_stack::CallStack;
use crate::frame::Places;
use crate::interpreter::Script;
use crate::ir::Target;
use crate::passes::{self, Access, Context};
use crate::timing::Timing;

/// What runs one kind of task.
pub struct Kernel {
    pub places: Places,
    pub form: Form,
    pub has_loops: bool,
    /// Whether a task may make a call in order, and can do so on the call stack.
    pub calls_in_order: bool,
    /// The number of its batches' last column, or 0 if they have none.
    pub last_column: usize,
    /// What a runner assumes of it before it has timed it.
    pub timing: Timing,
}

pub enum Form {
    Interpreted(Script),
    /// The code for one task at a time, and any for several.
    #[cfg(target_arch = "x86_64")]
    Native(crate::x86::Routine, Option<crate::x86::Routine>),
}

/// A program's kernels.
#[derive(Default)]
pub struct Kernels {
    /// One for each kind. If there is a call stack, one more runs tasks on it.
    pub all: Vec<Kernel>,
    /// The layout of that stack, and where it starts in the frame.
    pub call_stack: Option<(CallStack, usize)>,
    /// The program's constant arrays.
    pub constants: Vec<u32>,
}

/// What kernels are made from. Each of its errors says why the CPU cannot run the program.
pub struct Compiler<'a> {
    pub shader: &'a Shader,
    pub layout: &'a Layout,
    /// The program's buffers, and then one that has the constant arrays.
    pub buffers: &'a [Access],
    pub path: Path,
    /// Whether lone tasks may run their calls on a call stack.
    pub has_call_stack: bool,
}

impl Compiler<'_> {
    pub fn kernels(&self) -> Result<Kernels, String> {
        #[cfg(target_arch = "x86_64")]
        if self.path != Path::Portable {
            return self.native_kernels();
        }
        let mut kernels = Kernels::default();
        for kind in 0..self.layout.kinds.len() {
            let code = self.lower(kind, Consumer::Cpu { has_wide_registers: false })?;
            let places = self.places(tables_of(&code));
            let context = self.context(&code, &places, &mut kernels.constants);
            let listing = passes::compile(&code, &context, Target::Interpreter);
            let form = Form::Interpreted(Script::new(&listing, &places, self.path.lanes()));
            kernels.all.push(self.kernel(kind, &code, places, form));
        }
        Ok(kernels)
    }

    pub fn lower(&self, kind: usize, consumer: Consumer) -> Result<Code, String> {
        lower::entry_point(self.shader, consumer, &batch::entry_point(kind))
            .map_err(|refusal| refusal.to_string())
    }

    /// What the passes need to know of `code`, whose constant arrays this adds to the `constants`.
    pub fn context<'a>(&'a self, code: &Code, places: &'a Places, constants: &mut Vec<u32>) -> Context<'a> {
        let first_constant = constants.len() as u32;
        constants.extend(&code.tables);
        Context { buffers: self.buffers, first_constant, places }
    }

    /// The places of a kernel that appends to the `tables` of these numbers.
    pub fn places(&self, tables: impl Iterator<Item = u32>) -> Places {
        Places::new(self.buffers.len() as u32, &self.layout.tables, BTreeSet::from_iter(tables))
    }

    /// A kernel with one `form`, for the `kind` that has this `code`.
    pub fn kernel(&self, kind: usize, code: &Code, places: Places, form: Form) -> Kernel {
        Kernel {
            has_loops: code.ops.iter().any(|op| matches!(op, lower::Op::Repeat { .. })),
            last_column: self.layout.kinds[kind].columns().saturating_sub(1),
            ..Kernel::new(places, form)
        }
    }
}

impl Kernel {
    pub fn new(places: Places, form: Form) -> Self {
        Self {
            places,
            form,
            has_loops: false,
            calls_in_order: false,
            last_column: 0,
            timing: Timing::of_one_form(),
        }
    }
}

/// The number of the table of each of the pushes in `code`.
pub fn tables_of(code: &Code) -> impl Iterator<Item = u32> {
    code.ops.iter().filter_map(|op| match *op {
        lower::Op::Intrinsic { call: Intrinsic::Push, number, .. } => Some(number),
        _ => None,
    })
}
