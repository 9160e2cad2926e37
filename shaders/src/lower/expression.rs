//! Expressions.

use naga::{BinaryOperator, Expression, Handle, Literal, RelationalFunction, Scalar, TypeInner};

use super::Number::Unsigned;
use super::component::Component;
use super::pointer::Pointer;
use super::scalar::number;
use super::{Frame, Lowering, Primitive, Register, Relation, Result, Unsupported, Value, halves};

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
            Expression::Literal(Literal::F16(value)) => vec![self.constant(value.to_bits().into())],
            Expression::Literal(Literal::U64(value)) => self.wide_constant(value),
            Expression::Literal(Literal::I64(value)) => self.wide_constant(value.cast_unsigned()),
            Expression::Literal(Literal::F64(value)) => self.wide_constant(value.to_bits()),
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

    fn wide_constant(&mut self, bits: u64) -> Vec<Register> {
        halves(bits).map(|word| self.constant(word)).into()
    }

    pub(super) fn evaluate(&mut self, frame: &mut Frame<'a>, handle: Handle<Expression>) -> Result<Value> {
        let root = match frame.function.expressions[handle] {
            Expression::FunctionArgument(number) => return Ok(frame.arguments[number as usize].clone()),
            Expression::GlobalVariable(global) => self.globals[global.index()],
            Expression::LocalVariable(local) => frame.locals[local.index()],
            Expression::Access { base, index } => {
                // An index of 64 bits that needs its high word is past any length.
                let index = match self.data(frame, index)?[..] {
                    [low, high] => {
                        let is_huge =
                            self.with_constant(Primitive::Compare(Relation::NotEqual, Unsigned), high, 0);
                        self.compute(Primitive::Or, [low, is_huge])
                    }
                    ref words => words[0],
                };
                return self.part_of(frame, base, index);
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
                let each = self.words_in(&TypeInner::Scalar(self.scalar_of(frame, vector))) as usize;
                pattern[..size as usize]
                    .iter()
                    .flat_map(|&component| &all[component as usize * each..][..each])
                    .copied()
                    .collect()
            }
            Expression::Bitcast { expr, .. } => {
                let words = self.data(frame, expr)?;
                self.bitcast(words, self.scalar_of(frame, expr), self.scalar_of(frame, handle))
            }
            // Only bits are moved, so an `f16` needs no widening.
            Expression::Select { condition, accept, reject } => {
                let [condition, a, b] = [condition, accept, reject].map(|operand| self.data(frame, operand));
                let (condition, a, b) = (condition?, a?, b?);
                let choose = |word| {
                    self.compute(
                        Primitive::Select,
                        [condition[word * condition.len() / a.len()], a[word], b[word]],
                    )
                };
                (0..a.len()).map(choose).collect()
            }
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
            _ => {
                let (components, ty) = (self.arithmetic(frame, handle)?, self.type_of(frame, handle));
                // `frexp` and `modf` give a struct of two parts.
                let scalars = match ty {
                    TypeInner::Struct { members, .. } => {
                        members.iter().filter_map(|member| self.inner(member.ty).scalar()).collect()
                    }
                    _ => vec![self.scalar_of(frame, handle)],
                };
                let parts = components.chunks(components.len() / scalars.len()).zip(scalars);
                parts.flat_map(|(part, scalar)| self.words(part, scalar)).collect()
            }
        })
    }

    fn scalar_of(&self, frame: &Frame<'a>, expression: Handle<Expression>) -> Scalar {
        self.type_of(frame, expression).scalar().unwrap_or(Scalar::U32)
    }

    fn operand(&mut self, frame: &mut Frame<'a>, handle: Handle<Expression>) -> Result<Vec<Component>> {
        let words = self.data(frame, handle)?;
        Ok(self.components(&words, self.scalar_of(frame, handle)))
    }

    fn arithmetic(&mut self, frame: &mut Frame<'a>, handle: Handle<Expression>) -> Result<Vec<Component>> {
        let expression = &frame.function.expressions[handle];
        let number = |operand| number(self.scalar_of(frame, operand).kind);
        let is_matrix = |operand| matches!(self.type_of(frame, operand), TypeInner::Matrix { .. });
        let is_scalar = |operand| matches!(self.type_of(frame, operand), TypeInner::Scalar(_));
        Ok(match *expression {
            Expression::Binary { op: BinaryOperator::Multiply, left, right }
                if (is_matrix(left) || is_matrix(right)) && !is_scalar(left) && !is_scalar(right) =>
            {
                let rows = if let TypeInner::Matrix { rows, .. } = self.type_of(frame, left) {
                    *rows as usize
                } else {
                    1
                };
                let (left, right) = (self.operand(frame, left)?, self.operand(frame, right)?);
                self.product(&left, rows, &right)
            }
            Expression::Math { fun, arg, arg1, arg2, arg3 } => {
                let (ty, operands) =
                    (self.type_of(frame, arg), [Some(arg), arg1, arg2, arg3].into_iter().flatten());
                let operands =
                    operands.map(|operand| self.operand(frame, operand)).collect::<Result<Vec<_>>>()?;
                self.math(fun, ty, &operands).map_or_else(|| self.unsupported(frame, fun), Ok)?
            }
            Expression::Unary { op, expr } => {
                let (number, a) = (number(expr), self.operand(frame, expr)?);
                self.map([&a], |lowering, [a]| lowering.unary(op, number, a))
            }
            Expression::Binary { op, left, right } => {
                let (number, a, b) = (number(left), self.operand(frame, left)?, self.operand(frame, right)?);
                let divides = matches!(op, BinaryOperator::Divide | BinaryOperator::Modulo)
                    && number != super::Number::Float;
                if divides && self.shader.is_checked() {
                    self.locate(frame, frame.function.expressions.get_span(handle));
                    for divisor in &b {
                        self.check(
                            "tf_check_divisor",
                            frame.site,
                            &[divisor.low, divisor.high.unwrap_or(divisor.low)],
                        )?;
                    }
                }
                self.map([&a, &b], |lowering, pair| lowering.binary(op, number, pair))
            }
            Expression::As { expr, target } => {
                let (from, a) = (self.scalar_of(frame, expr), self.operand(frame, expr)?);
                self.map([&a], |lowering, [a]| lowering.convert(from, target, a))
            }
            _ => return self.unsupported(frame, expression),
        })
    }
}
