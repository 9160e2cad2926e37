//! Expressions.

use naga::{BinaryOperator, Expression, Handle, Literal, RelationalFunction, ScalarKind, TypeInner};
use taskfront::{Error, Result};

use super::pointer::Pointer;
use super::scalar::function;
use super::{Frame, Lowering, Value, scalar};
use crate::shader::code::{Function, Register};

impl<'a> Lowering<'a> {
    /// Those that no statement emits are constants, arguments and variables, which take no operations.
    pub(super) fn value(&mut self, frame: &mut Frame<'a>, handle: Handle<Expression>) -> Result<Value> {
        frame.values[handle.index()].clone().map_or_else(|| self.evaluate(frame, handle), Ok)
    }

    pub(super) fn data(
        &mut self,
        frame: &mut Frame<'a>,
        handle: Handle<Expression>,
    ) -> Result<Vec<Register>> {
        let Value::Data(registers) = self.value(frame, handle)? else { unreachable!("the module is valid") };
        Ok(registers)
    }

    pub(super) fn pointer(&mut self, frame: &mut Frame<'a>, handle: Handle<Expression>) -> Result<Pointer> {
        let Value::Pointer(pointer) = self.value(frame, handle)? else { unreachable!("the module is valid") };
        Ok(pointer)
    }

    pub(super) fn module_constant(&mut self, handle: Handle<Expression>) -> Result<Vec<Register>> {
        let expression = &self.shader.module.global_expressions[handle];
        let refusal =
            || Error::Unsupported(format!("the checker cannot interpret the constant {expression:?}"));
        self.construct(expression, Self::module_constant)?.ok_or_else(refusal)
    }

    /// The expressions that a constant can be made of. `part` evaluates those within.
    fn construct(
        &mut self,
        expression: &Expression,
        mut part: impl FnMut(&mut Self, Handle<Expression>) -> Result<Vec<Register>>,
    ) -> Result<Option<Vec<Register>>> {
        Ok(Some(match *expression {
            Expression::Literal(Literal::U32(value)) => vec![self.constant(value)],
            Expression::Literal(Literal::I32(value)) => vec![self.constant(value as u32)],
            Expression::Literal(Literal::F32(value)) => vec![self.constant(value.to_bits())],
            Expression::Literal(Literal::Bool(value)) => vec![self.constant(value.into())],
            Expression::Constant(constant) => {
                self.module_constant(self.shader.module.constants[constant].init)?
            }
            Expression::ZeroValue(ty) => self.zeros(self.inner(ty))?,
            Expression::Splat { size, value } => part(self, value)?.repeat(size as usize),
            Expression::Compose { ref components, .. } => components
                .iter()
                .map(|&component| part(self, component))
                .collect::<Result<Vec<_>>>()?
                .concat(),
            _ => return Ok(None),
        }))
    }

    pub(super) fn evaluate(&mut self, frame: &mut Frame<'a>, handle: Handle<Expression>) -> Result<Value> {
        let root = match frame.function.expressions[handle] {
            Expression::FunctionArgument(number) => return Ok(frame.arguments[number as usize].clone()),
            Expression::GlobalVariable(global) => self.globals[global.index()],
            Expression::LocalVariable(local) => frame.locals[local.index()],
            Expression::Access { base, index } => {
                return self.data(frame, index).and_then(|index| self.part_of(frame, base, index[0]));
            }
            Expression::AccessIndex { base, index } => {
                let index = self.constant(index);
                return self.part_of(frame, base, index);
            }
            _ => return self.calculate(frame, handle).map(Value::Data),
        };
        Ok(Value::Pointer(self.pointer_to(root)))
    }

    fn part_of(
        &mut self,
        frame: &mut Frame<'a>,
        whole: Handle<Expression>,
        index: Register,
    ) -> Result<Value> {
        let (ty, whole) = (self.pointee(self.type_of(frame, whole)), self.value(frame, whole)?);
        self.index(frame, whole, &ty, index)
    }

    fn calculate(&mut self, frame: &mut Frame<'a>, handle: Handle<Expression>) -> Result<Vec<Register>> {
        let expression = &frame.function.expressions[handle];
        if let Some(registers) = self.construct(expression, |lowering, part| lowering.data(frame, part))? {
            return Ok(registers);
        }
        let kind = |operand| self.type_of(frame, operand).scalar_kind().unwrap_or(ScalarKind::Uint);
        let is_matrix = |operand| matches!(self.type_of(frame, operand), TypeInner::Matrix { .. });
        let is_scalar = |operand| matches!(self.type_of(frame, operand), TypeInner::Scalar(_));
        let (function, operands) = match *expression {
            Expression::Load { pointer } => {
                self.locate(frame, frame.function.expressions.get_span(handle));
                let (ty, pointer) =
                    (self.pointee(self.type_of(frame, pointer)), self.pointer(frame, pointer)?);
                return self.load(frame, pointer, &ty);
            }
            Expression::ArrayLength(array) => {
                let (ty, pointer) = (self.pointee(self.type_of(frame, array)), self.pointer(frame, array)?);
                return Ok(vec![self.length(pointer, &ty)?]);
            }
            Expression::Swizzle { size, vector, pattern } => {
                return self
                    .data(frame, vector)
                    .map(|all| pattern[..size as usize].iter().map(|&c| all[c as usize]).collect());
            }
            Expression::Bitcast { expr, .. } => return self.data(frame, expr),
            Expression::Relational {
                fun: fun @ (RelationalFunction::All | RelationalFunction::Any),
                argument,
            } => {
                let operator = if fun == RelationalFunction::All {
                    BinaryOperator::And
                } else {
                    BinaryOperator::InclusiveOr
                };
                let all = self.data(frame, argument)?;
                return Ok(vec![self.fold(scalar::binary(operator, ScalarKind::Bool), &all)?]);
            }
            Expression::Binary { op: BinaryOperator::Multiply, left, right }
                if (is_matrix(left) || is_matrix(right)) && !is_scalar(left) && !is_scalar(right) =>
            {
                let rows = if let TypeInner::Matrix { rows, .. } = self.type_of(frame, left) {
                    *rows as usize
                } else {
                    1
                };
                let (left, right) = (self.data(frame, left)?, self.data(frame, right)?);
                return self.product(&left, rows, &right);
            }
            Expression::Math { fun, arg, arg1, arg2, arg3 } => {
                let (ty, operands) =
                    (self.type_of(frame, arg), [Some(arg), arg1, arg2, arg3].into_iter().flatten());
                let operands =
                    operands.map(|operand| self.data(frame, operand)).collect::<Result<Vec<_>>>()?;
                return self.math(fun, ty, &operands)?.map_or_else(|| self.unsupported(frame, fun), Ok);
            }
            Expression::Unary { op, expr } => (scalar::unary(op, kind(expr)), vec![expr]),
            Expression::Binary { op, left, right } => (scalar::binary(op, kind(left)), vec![left, right]),
            Expression::As { expr, target } => (scalar::conversion(kind(expr), target.kind), vec![expr]),
            Expression::Select { condition, accept, reject } => (
                function!(|condition: bool, a: u32, b: u32| if condition { a } else { b }),
                vec![condition, accept, reject],
            ),
            _ => return self.unsupported(frame, expression),
        };
        let operands =
            operands.into_iter().map(|operand| self.data(frame, operand)).collect::<Result<Vec<_>>>()?;
        self.each(function, &operands)
    }

    /// Component by component. A scalar serves for all.
    pub(super) fn each(
        &mut self,
        function: Function,
        operands: &[impl AsRef<[Register]>],
    ) -> Result<Vec<Register>> {
        let operands = || operands.iter().map(AsRef::as_ref);
        let component = |number: usize| operands().map(|all| all[number % all.len()]).collect::<Vec<_>>();
        (0..operands().map(<[_]>::len).max().unwrap_or(0))
            .map(|number| self.compute(function, &component(number)))
            .collect()
    }

    pub(super) fn fold(&mut self, function: Function, all: &[Register]) -> Result<Register> {
        all[1..].iter().try_fold(all[0], |so_far, &next| self.compute(function, &[so_far, next]))
    }
}
