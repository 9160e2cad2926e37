//! Compiling kernels to native code.

use taskfront_shaders::batch::{Join, Table};
use taskfront_shaders::lower::{Code, Consumer, Primitive};

use crate::Path;
use crate::call_stack::{CallStack, is_in_order};
use crate::ir::{self, Op, Target};
use crate::kernel::{Compiler, Form, Kernel, Kernels, tables_of};
use crate::passes::calls::{self, Part};
use crate::passes::{self, Context, Listing};
use crate::timing::Timing;
use crate::x86::Routine;

/// A task with more words than this in its own arrays runs alone, since a vector of them would not stay in the cache.
const MOST_WORDS_IN_A_LANE: u32 = 1 << 13;

impl Compiler<'_> {
    pub fn native_kernels(&self) -> Result<Kernels, String> {
        let is_call = |(_, join): &(usize, &Join)| self.has_call_stack && is_in_order(join, self.layout);
        let calls = Vec::from_iter(self.layout.joins.iter().enumerate().filter(is_call));
        let (mut kernels, mut parts) = (Kernels::default(), Vec::new());
        for kind in 0..self.layout.kinds.len() {
            let code = self.lower(kind, Consumer::Cpu { has_wide_registers: true })?;
            let in_words = (code.needs_wide_registers && self.path != Path::Scalar)
                .then(|| self.lower(kind, Consumer::Cpu { has_wide_registers: false }));
            let in_words = in_words.transpose()?;
            let places = self.places(tables_of(&code).chain(in_words.iter().flat_map(tables_of)));
            let context = self.context(&code, &places, &mut kernels.constants);
            let other =
                in_words.as_ref().map(|code| (code, self.context(code, &places, &mut kernels.constants)));
            let mut kernel = self.native_kernel(kind, (&code, context), other.unwrap_or((&code, context)))?;
            let reaches = |join| places.tables.iter().any(|place| place.table == Table::Joins(join));
            let is_next =
                |join: &Join| join.continuation == kind || join.forks.iter().any(|fork| fork.0 == kind);
            kernel.calls_in_order = calls.iter().any(|&(number, _)| reaches(number));
            if kernel.calls_in_order || calls.iter().any(|(_, join)| is_next(join)) {
                let function = passes::for_call_stack(&code, &context);
                parts.push(Part { kind, function, places });
            }
            kernels.all.push(kernel);
        }
        if !parts.is_empty() {
            let stack = CallStack::new(self.layout);
            let places =
                self.places(parts.iter().flat_map(|part| &part.places.tables).map(|place| place.number));
            let function = calls::merge(parts, self.layout, &stack, &places);
            let listing = passes::optimise(function, self.buffers, Target::Scalar);
            let routine = Routine::new(&listing, &places, Target::Scalar)?;
            kernels.call_stack = Some((stack, routine.locals));
            kernels.all.push(Kernel::new(places, Form::Native(routine, None)));
        }
        Ok(kernels)
    }

    /// The kernel for this `kind`, from its lowerings for scalar code and for vector code.
    fn native_kernel(
        &self,
        kind: usize,
        (code, context): (&Code, Context),
        for_vectors: (&Code, Context),
    ) -> Result<Kernel, String> {
        let (scalar, places) = (passes::compile(code, &context, Target::Scalar), context.places);
        let routine = Routine::new(&scalar, places, Target::Scalar)?;
        if self.path == Path::Scalar || scalar.local_words > MOST_WORDS_IN_A_LANE {
            return Ok(self.kernel(kind, code, places.clone(), Form::Native(routine, None)));
        }
        let lanes = self.path.lanes();
        let target = if self.path == Path::Avx2 { Target::Avx2 } else { Target::Avx512 };
        let vector = passes::compile(for_vectors.0, &for_vectors.1, target);
        let form = Form::Native(routine, Some(Routine::new(&vector, places, target)?));
        let kernel = self.kernel(kind, code, places.clone(), form);
        // Lanes wait for each other in a loop.
        let slowdown = cost(&vector, lanes) / cost(&scalar, 1) * if kernel.has_loops { 2.5 } else { 1.5 };
        Ok(Kernel { timing: Timing::of_two_forms(lanes, slowdown), ..kernel })
    }
}

/// A guess at the time that `listing` takes for one task in each of its `lanes`.
fn cost(Listing { code, names, .. }: &Listing, lanes: u32) -> f32 {
    let is_by_lane = |op: Op| op.touches_memory() || matches!(op, Op::Compute(Primitive::Library(_)));
    let costs = code
        .iter()
        .map(|instruction| instruction.op.cost() * if is_by_lane(instruction.op) { lanes } else { 1 });
    costs.zip(ir::frequencies(code, names)).map(|(cost, frequency)| cost as f32 * frequency).sum::<f32>()
        + 1.0
}
