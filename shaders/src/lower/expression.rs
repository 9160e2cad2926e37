//! Expressions.

use naga::{BinaryOperator, Expression, Handle, Literal, RelationalFunction, ScalarKind, TypeInner};

use super::pointer::Pointer;
use super::scalar::number;
use super::{Frame, Lowering, Primitive, Register, Result, Unsupported, Value};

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
        let refusal = || Unsupported(format!("cannot interpret the constant {expression:?}"));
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
            Expression::Literal(Literal::Bool(value)) => vec![self.constant(u32::from(value).wrapping_neg())],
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
        Ok(match *expression {
            Expression::Load { pointer } => {
                self.locate(frame, frame.function.expressions.get_span(handle));
                let (ty, pointer) =
                    (self.pointee(self.type_of(frame, pointer)), self.pointer(frame, pointer)?);
                self.load(frame, pointer, &ty)?
            }
            Expression::ArrayLength(array) => {
                let (ty, pointer) = (self.pointee(self.type_of(frame, array)), self.pointer(frame, array)?);
                vec![self.length(pointer, &ty)]
            }
            Expression::Swizzle { size, vector, pattern } => {
                let all = self.data(frame, vector)?;
                pattern[..size as usize].iter().map(|&component| all[component as usize]).collect()
            }
            Expression::Bitcast { expr, .. } => self.data(frame, expr)?,
            Expression::Relational {
                fun: fun @ (RelationalFunction::All | RelationalFunction::Any),
                argument,
            } => {
                let all = self.data(frame, argument)?;
                vec![
                    self.fold(
                        if fun == RelationalFunction::All { Primitive::And } else { Primitive::Or },
                        &all,
                    ),
                ]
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
                self.product(&left, rows, &right)
            }
            Expression::Math { fun, arg, arg1, arg2, arg3 } => {
                let (ty, operands) =
                    (self.type_of(frame, arg), [Some(arg), arg1, arg2, arg3].into_iter().flatten());
                let operands =
                    operands.map(|operand| self.data(frame, operand)).collect::<Result<Vec<_>>>()?;
                self.math(fun, ty, &operands).map_or_else(|| self.unsupported(frame, fun), Ok)?
            }
            Expression::Unary { op, expr } => {
                let (number, a) = (number(kind(expr)), self.data(frame, expr)?);
                self.map([&a], |lowering, [a]| lowering.unary(op, number, a))
            }
            Expression::Binary { op, left, right } => {
                let (number, a, b) = (number(kind(left)), self.data(frame, left)?, self.data(frame, right)?);
                self.map([&a, &b], |lowering, pair| lowering.binary(op, number, pair))
            }
            Expression::As { expr, target } => {
                let (from, a) = (kind(expr), self.data(frame, expr)?);
                self.map([&a], |lowering, [a]| lowering.convert(from, target.kind, a))
            }
            Expression::Select { condition, accept, reject } => {
                let [condition, a, b] = [condition, accept, reject].map(|operand| self.data(frame, operand));
                self.each(Primitive::Select, [&condition?, &a?, &b?])
            }
            _ => return self.unsupported(frame, expression),
        })
    }
}
