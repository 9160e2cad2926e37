//! From naga's IR to [`Code`], which the checker interprets and the CPU back end compiles. Values are split into
//! scalars, calls are inlined, and constants are folded, so that most of the IR's structure costs nothing to run.

mod code;
mod component;
mod expression;
mod pointer;
mod primitive;
mod scalar;
mod statement;
mod vector;
mod wide;

use std::collections::HashMap;

pub use code::{Address, Change, Classes, Code, Intrinsic, Op, Register, STORAGE, Site, Space, WORKGROUP};
use naga::valid::FunctionInfo;
use naga::{AddressSpace, Binding, Handle, Span, TypeInner};
pub use primitive::{Number, Primitive, Relation, Rounding, RowFunction};
pub use wide::{Wide, halves, joined};

use self::pointer::{Index, Pointer, Root};
use crate::{Line, Mark, Reach, Shader};

const MOST_OPS: usize = 1 << 22;

/// What the code is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consumer {
    /// The checker. Its code blames operations on lines, checks indices, and reuses registers.
    Checker,
    /// The CPU back end. Its code has [intrinsics](Intrinsic), and gives each value a register of its own.
    Cpu {
        /// Whether arithmetic on 64-bit integers stays [whole](Op::Wide), and is not made of that on words.
        has_wide_registers: bool,
    },
}

/// Why a valid shader cannot be lowered.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unsupported(String);

type Result<T> = std::result::Result<T, Unsupported>;

#[derive(Clone)]
enum Value {
    /// The words of its scalars, in order.
    Data(Vec<Register>),
    Pointer(Pointer),
}

struct Lowering<'a> {
    shader: &'a Shader,
    consumer: Consumer,
    code: Code,
    /// The first register that is not in use. For the checker, a call gives its own back.
    free: Register,
    /// The constructs that are open.
    depth: u16,
    globals: Vec<Root>,
    constants: HashMap<u32, Register>,
    /// Where each of the constant arrays starts in [`Code::tables`].
    tables: HashMap<Vec<u32>, u32>,
    indices: Vec<Index>,
    /// By offset in the text.
    sites: HashMap<usize, Option<Site>>,
}

/// One inlined call.
struct Frame<'a> {
    function: &'a naga::Function,
    info: &'a FunctionInfo,
    mark: Option<&'a Mark>,
    reach: Reach,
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

/// Lowers the entry point of this `name`. Its orderings and reaches are those of the shader's marks.
pub fn entry_point(shader: &Shader, consumer: Consumer, name: &str) -> Result<Code> {
    let module = &shader.module;
    let number = module.entry_points.iter().position(|entry| entry.name == name).expect("the glue has it");
    let entry = &module.entry_points[number];
    let code = Code { invocations: entry.workgroup_size[0], ..Code::default() };
    let (globals, constants, tables, indices, sites) = Default::default();
    let mut lowering =
        Lowering { shader, consumer, code, free: 0, depth: 0, globals, constants, tables, indices, sites };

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
    // A task on the CPU ends early by leaving this construct.
    let task = (consumer != Consumer::Checker).then(|| lowering.open());
    lowering.inline(&entry.function, shader.info.get_entry_point(number), arguments, 0)?;
    task.into_iter().for_each(|task| lowering.close(task));
    Ok(lowering.code)
}

impl<'a> Lowering<'a> {
    fn global(&mut self, global: &naga::GlobalVariable) -> Result<Root> {
        Ok(match (global.space, &global.binding) {
            (_, Some(binding)) => Root::Buffer(binding.binding, self.unit_of(self.inner(global.ty))),
            (AddressSpace::WorkGroup, _) => {
                let (name, first) = (global.name.as_deref().unwrap_or_default(), self.code.shared_words);
                self.code.shared_variables.push((name.trim_start_matches("tf_").into(), first));
                self.code.shared_words += self.words_in(self.inner(global.ty));
                Root::Shared(first)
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
            registers[0] = self.allocate(1);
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
            self.fresh(function.result.as_ref().map_or(0, |result| self.words_in(self.inner(result.ty))))?;
        let (free, first_op) = (self.free, self.code.ops.len());
        let mark = self.shader.marks.iter().find(|mark| Some(&mark.function) == function.name.as_ref());
        let (locals, values) = (Vec::new(), vec![None; function.expressions.len()]);
        let mut frame = Frame {
            function,
            info,
            mark,
            reach: self.shader.reach_of(function.name.as_deref()),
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
        if self.consumer == Consumer::Checker {
            self.free = free;
        }
        if self.code.ops.len() > MOST_OPS {
            return Err(self.too_large(&format!("has more than {MOST_OPS} operations")));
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
        self.fitting(count.saturating_add(self.free as u32))?;
        Ok((self.allocate(count)..self.free).collect())
    }

    /// The first of a few registers. The limit on operations keeps their total in range.
    fn allocate(&mut self, count: u32) -> Register {
        self.free += count as Register;
        self.code.registers = self.code.registers.max(self.free as usize);
        self.free - count as Register
    }

    fn zeros(&mut self, ty: &TypeInner) -> Result<Vec<Register>> {
        Ok(vec![self.constant(0); self.fitting(self.words_in(ty))?])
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

    /// Applies `primitive` to one to three registers.
    fn compute<const N: usize>(&mut self, primitive: Primitive, from: [Register; N]) -> Register {
        let from = [0, 1, 2].map(|place| from[place.min(N - 1)]);
        match (from.map(|register| self.known(register)), primitive.identity()) {
            ([Some(a), Some(b), Some(c)], _) => self.constant(primitive.apply(&[a, b, c])),
            ([_, Some(b), _], Some(identity)) if b == identity => from[0],
            ([Some(a), ..], Some(identity)) if a == identity && primitive.commutes() => from[1],
            ([Some(condition), ..], _) if primitive == Primitive::Select => {
                from[if condition != 0 { 1 } else { 2 }]
            }
            _ => {
                let to = self.allocate(1);
                self.code.ops.push(Op::Compute { to, primitive, from });
                to
            }
        }
    }

    fn with_constant(&mut self, primitive: Primitive, a: Register, b: u32) -> Register {
        let b = self.constant(b);
        self.compute(primitive, [a, b])
    }

    fn not(&mut self, a: Register) -> Register {
        self.with_constant(Primitive::Xor, a, u32::MAX)
    }

    fn fold(&mut self, primitive: Primitive, all: &[Register]) -> Register {
        all[1..].iter().fold(all[0], |so_far, &next| self.compute(primitive, [so_far, next]))
    }

    /// In a checked program on the CPU, calls the glue's function of this `name` with the line of `site` and some `values`.
    fn check(&mut self, name: &str, site: Site, values: &[Register]) -> Result<()> {
        let (shader, line) = (self.shader, self.code.sites.get(site as usize).map(|line| line.number as u32));
        let Some((function, line)) = crate::ir::calls::find(&shader.module, name).zip(line) else {
            return Ok(());
        };
        let arguments = [&[self.constant(line)], values]
            .concat()
            .into_iter()
            .map(|word| Value::Data(vec![word]))
            .collect();
        self.inline(&shader.module.functions[function], &shader.info[function], arguments, site).map(drop)
    }

    /// Whether `site` has been traced to the program's own text, and not to the scheduler's.
    fn is_checked(&self, site: Site) -> bool {
        self.code.sites.get(site as usize).is_some_and(|line| !line.is_the_schedulers)
    }

    /// Blames what follows on `span`, if that is in a file.
    fn locate(&mut self, frame: &mut Frame, span: Span) {
        let is_blamed = self.consumer == Consumer::Checker || self.shader.is_checked();
        let Some(range) = span.to_range().filter(|_| frame.mark.is_none() && is_blamed) else {
            return;
        };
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
        let name = what.split([' ', '(']).next().unwrap_or_default();
        Err(Unsupported(match self.code.sites.get(frame.site as usize) {
            Some(line) => format!("{line}: the checker cannot interpret `{name}`"),
            None => format!("the CPU cannot run `{name}`"),
        }))
    }

    /// Fails if the code may not have this many `registers`.
    fn fitting(&self, registers: u32) -> Result<usize> {
        let most = if self.consumer != Consumer::Checker { 1 << 23 } else { 1 << 16 };
        match registers <= most {
            true => Ok(registers as usize),
            false => Err(self.too_large(&format!("has more than {most} words of variables and values"))),
        }
    }

    fn too_large(&self, how: &str) -> Unsupported {
        let purpose = if self.consumer != Consumer::Checker { "for the CPU" } else { "to check" };
        Unsupported(format!("the program is too large {purpose}: with its calls inlined, it {how}"))
    }
}
