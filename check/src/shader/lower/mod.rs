//! From naga's IR to [`Code`]. Values are split into scalars, calls are inlined, and constants are folded, so that
//! most of the IR's structure costs nothing to run.

mod expression;
mod pointer;
mod scalar;
mod statement;
mod vector;

use std::collections::HashMap;

use naga::valid::FunctionInfo;
use naga::{AddressSpace, Binding, Handle, Span, TypeInner};
use taskfront::gpu::Layer;
use taskfront::{Error, Result};
use taskfront_shaders::{Line, Mark, Shader};

use self::pointer::{Index, Pointer, Root};
use super::code::{Code, Function, Op, Register, Site, Space};

const MOST_OPS: usize = 1 << 22;
const MOST_REGISTERS: usize = 1 << 16;

#[derive(Clone)]
enum Value {
    /// Its scalars, in order.
    Data(Vec<Register>),
    Pointer(Pointer),
}

struct Lowering<'a> {
    shader: &'a Shader,
    layer: Layer,
    code: Code,
    /// The first register that is not in use. A call gives its own back.
    free: Register,
    /// The constructs that are open.
    depth: u16,
    globals: Vec<Root>,
    constants: HashMap<u32, Register>,
    indices: Vec<Index>,
    /// By offset in the text.
    sites: HashMap<usize, Option<Site>>,
}

/// One inlined call.
struct Frame<'a> {
    function: &'a naga::Function,
    info: &'a FunctionInfo,
    mark: Option<&'a Mark>,
    arguments: Vec<Value>,
    locals: Vec<Root>,
    /// By expression.
    values: Vec<Option<Value>>,
    result: Vec<Register>,
    /// Of the statement being lowered, or of the call if that is generated or marked.
    site: Site,
    /// The depths of the constructs that these leave. A function with one `return`, at its end, needs none.
    returns_to: Option<u16>,
    breaks_to: u16,
    continues_to: u16,
}

/// `shader`'s orderings are those of its marks and, in the scoped layer, as the SPIR-V pass widens its barriers.
pub(super) fn entry_point(shader: &Shader, layer: Layer, name: &str) -> Result<Code> {
    let module = &shader.module;
    let number =
        module.entry_points.iter().position(|entry| entry.name == name).expect("the scheduler has it");
    let entry = &module.entry_points[number];
    let code = Code { invocations: entry.workgroup_size[0], ..Code::default() };
    let (globals, constants, sites) = Default::default();
    let mut lowering =
        Lowering { shader, layer, code, free: 0, depth: 0, indices: Vec::new(), globals, constants, sites };

    for (_, global) in module.global_variables.iter() {
        let root = lowering.global(global)?;
        lowering.globals.push(root);
    }
    let inputs = entry
        .function
        .arguments
        .iter()
        .map(|input| lowering.input(input.ty, &input.binding).map(Value::Data));
    let arguments = inputs.collect::<Result<_>>()?;
    lowering.inline(&entry.function, shader.info.get_entry_point(number), arguments, 0)?;
    Ok(lowering.code)
}

impl<'a> Lowering<'a> {
    fn global(&mut self, global: &naga::GlobalVariable) -> Result<Root> {
        Ok(match (global.space, &global.binding) {
            (_, Some(binding)) => Root::Memory(Space::Buffer(binding.binding), 0),
            (AddressSpace::WorkGroup, _) => {
                let (name, first) = (global.name.as_deref().unwrap_or_default(), self.code.shared_words);
                self.code.shared_variables.push((name.trim_start_matches("tf_").into(), first));
                self.code.shared_words += self.scalars(self.inner(global.ty));
                Root::Memory(Space::Workgroup, first)
            }
            _ => {
                let initial = global.init.map(|init| self.module_constant(init)).transpose()?;
                self.variable(global.ty, initial)?
            }
        })
    }

    /// Only the first component of a built-in is ever not 0.
    fn input(&mut self, ty: Handle<naga::Type>, binding: &Option<Binding>) -> Result<Vec<Register>> {
        let mut registers = Vec::new();
        if let Some(Binding::BuiltIn(built_in)) = binding {
            registers = self.zeros(self.inner(ty))?;
            registers[0] = self.allocate(1)?;
            self.code.inputs.push((registers[0], *built_in));
        } else if let TypeInner::Struct { members, .. } = self.inner(ty) {
            for member in members {
                registers.extend(self.input(member.ty, &member.binding)?);
            }
        }
        Ok(registers)
    }

    /// Returns the registers of the result.
    fn inline(
        &mut self,
        function: &'a naga::Function,
        info: &'a FunctionInfo,
        arguments: Vec<Value>,
        site: Site,
    ) -> Result<Vec<Register>> {
        let result =
            self.fresh(function.result.as_ref().map_or(0, |result| self.scalars(self.inner(result.ty))))?;
        let (free, first_op) = (self.free, self.code.ops.len());
        let mark = self.shader.marks.iter().find(|mark| Some(&mark.function) == function.name.as_ref());
        let (locals, values) = (Vec::new(), vec![None; function.expressions.len()]);
        let mut frame = Frame {
            function,
            info,
            mark,
            arguments,
            locals,
            values,
            result,
            site,
            returns_to: None,
            breaks_to: 0,
            continues_to: 0,
        };
        for (_, local) in function.local_variables.iter() {
            let initial = local.init.map(|init| self.data(&mut frame, init)).transpose()?;
            frame.locals.push(self.variable(local.ty, initial)?);
        }
        self.body(&mut frame)?;
        if let Some(mark) =
            mark.filter(|_| !self.code.ops[first_op..].iter().any(|op| matches!(op, Op::Atomic { .. })))
        {
            self.fence(mark, site);
        }
        self.free = free;
        if self.code.ops.len() > MOST_OPS {
            return Err(too_large(&format!("has more than {MOST_OPS} operations")));
        }
        Ok(frame.result)
    }

    fn variable(&mut self, ty: Handle<naga::Type>, initial: Option<Vec<Register>>) -> Result<Root> {
        let initial = initial.map_or_else(|| self.zeros(self.inner(ty)), Ok)?;
        self.copy(&initial).map(|registers| Root::Registers(registers[0]))
    }

    /// Into consecutive registers.
    fn copy(&mut self, from: &[Register]) -> Result<Vec<Register>> {
        let registers = self.fresh(from.len() as u32)?;
        self.code.ops.extend(registers.iter().zip(from).map(|(&to, &from)| Op::Copy { to, from }));
        Ok(registers)
    }

    fn fresh(&mut self, count: u32) -> Result<Vec<Register>> {
        self.allocate(count).map(|first| (first..self.free).collect())
    }

    fn allocate(&mut self, count: u32) -> Result<Register> {
        let first = self.free;
        self.free = fitting(count.saturating_add(first as u32))? as Register;
        self.code.registers = self.code.registers.max(self.free as usize);
        Ok(first)
    }

    fn zeros(&mut self, ty: &TypeInner) -> Result<Vec<Register>> {
        Ok(vec![self.constant(0); fitting(self.scalars(ty))?])
    }

    fn constant(&mut self, value: u32) -> Register {
        *self.constants.entry(value).or_insert_with(|| {
            self.code.constants.push(value);
            -(self.code.constants.len() as Register)
        })
    }

    fn known(&self, register: Register) -> Option<u32> {
        (register < 0).then(|| self.code.constants[(-1 - register) as usize])
    }

    /// `from` has one to three registers.
    fn compute(&mut self, function: Function, from: &[Register]) -> Result<Register> {
        let from = [0, 1, 2].map(|place| from[place.min(from.len() - 1)]);
        if let [Some(a), Some(b), Some(c)] = from.map(|register| self.known(register)) {
            let mut folded = [0];
            function(&mut folded, [&[a], &[b], &[c]]);
            return Ok(self.constant(folded[0]));
        }
        let to = self.allocate(1)?;
        self.code.ops.push(Op::Compute { to, function, from });
        Ok(to)
    }

    /// Blames what follows on `span`, if that is in a file.
    fn locate(&mut self, frame: &mut Frame, span: Span) {
        let Some(range) = span.to_range().filter(|_| frame.mark.is_none()) else { return };
        let (shader, sites) = (self.shader, &mut self.code.sites);
        let intern = |line: Line| {
            sites.iter().position(|known| *known == line).unwrap_or_else(|| {
                sites.push(line);
                sites.len() - 1
            }) as Site
        };
        let site = self.sites.entry(range.start).or_insert_with(|| shader.line_at(range.start).map(intern));
        frame.site = site.unwrap_or(frame.site);
    }

    fn inner(&self, ty: Handle<naga::Type>) -> &'a TypeInner {
        &self.shader.module.types[ty].inner
    }

    fn type_of(&self, frame: &Frame<'a>, expression: Handle<naga::Expression>) -> &'a TypeInner {
        frame.info[expression].ty.inner_with(&self.shader.module.types)
    }

    fn unsupported<T>(&self, frame: &Frame, what: impl std::fmt::Debug) -> Result<T> {
        let what = format!("{what:?}");
        let (line, name) =
            (&self.code.sites[frame.site as usize], what.split([' ', '(']).next().unwrap_or_default());
        Err(Error::Unsupported(format!("{line}: the checker cannot interpret `{name}`")))
    }
}

fn fitting(registers: u32) -> Result<usize> {
    let refusal = || too_large(&format!("has more than {MOST_REGISTERS} words of variables and values"));
    Some(registers as usize).filter(|&registers| registers <= MOST_REGISTERS).ok_or_else(refusal)
}

fn too_large(how: &str) -> Error {
    Error::Unsupported(format!("the program is too large to check: with its calls inlined, it {how}"))
}
