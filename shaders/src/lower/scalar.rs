//! WGSL's operators and built-in functions on one component, as primitives.

use naga::{BinaryOperator, MathFunction, ScalarKind, UnaryOperator};

use super::Number::{self, Float, Signed, Unsigned};
use super::Primitive::*;
use super::Relation::{Equal, Less, LessEqual, NotEqual};
use super::{Lowering, Register, Rounding, primitive};

const SIGN: u32 = 1 << 31;
/// The greatest floats that are also an `i32` and a `u32`, and the least that is not an `i32`.
const MOST_SIGNED: f32 = 2_147_483_520.0;
const MOST_UNSIGNED: f32 = 4_294_967_040.0;
const PAST_SIGNED: f32 = 2_147_483_648.0;

/// A boolean counts as unsigned.
pub(super) fn number(kind: ScalarKind) -> Number {
    match kind {
        ScalarKind::Float => Float,
        ScalarKind::Sint => Signed,
        _ => Unsigned,
    }
}

impl Lowering<'_> {
    pub(super) fn not(&mut self, a: Register) -> Register {
        self.with_constant(Xor, a, u32::MAX)
    }

    pub(super) fn unary(&mut self, operator: UnaryOperator, number: Number, a: Register) -> Register {
        match (operator, number, self.constant(0)) {
            (UnaryOperator::Negate, Float, _) => self.with_constant(Xor, a, SIGN),
            (UnaryOperator::Negate, _, zero) => self.compute(Subtract, [zero, a]),
            _ => self.not(a),
        }
    }

    pub(super) fn binary(
        &mut self,
        operator: BinaryOperator,
        number: Number,
        [a, b]: [Register; 2],
    ) -> Register {
        use BinaryOperator as B;
        let primitive = match (operator, number) {
            (B::Add, Float) => FloatAdd,
            (B::Subtract, Float) => FloatSubtract,
            (B::Multiply, Float) => FloatMultiply,
            (B::Divide, Float) => FloatDivide,
            (B::Modulo, Float) => {
                let quotient = self.compute(FloatDivide, [a, b]);
                let whole = self.compute(Round(Rounding::TowardZero), [quotient]);
                let multiple = self.compute(FloatMultiply, [b, whole]);
                return self.compute(FloatSubtract, [a, multiple]);
            }
            (B::Add, _) => Add,
            (B::Subtract, _) => Subtract,
            (B::Multiply, _) => Multiply,
            (B::Divide, Unsigned) => Divide,
            (B::Modulo, Unsigned) => return self.remainder(a, b),
            (B::Divide | B::Modulo, Signed) => return self.signed_division(operator, a, b),
            (B::Equal, _) => Compare(Equal, if number == Float { Float } else { Unsigned }),
            (B::NotEqual, _) => Compare(NotEqual, if number == Float { Float } else { Unsigned }),
            (B::Less, _) => Compare(Less, number),
            (B::LessEqual, _) => Compare(LessEqual, number),
            (B::Greater, _) => return self.compute(Compare(Less, number), [b, a]),
            (B::GreaterEqual, _) => return self.compute(Compare(LessEqual, number), [b, a]),
            (B::And | B::LogicalAnd, _) => And,
            (B::InclusiveOr | B::LogicalOr, _) => Or,
            (B::ExclusiveOr, _) => Xor,
            (B::ShiftLeft, _) => ShiftLeft,
            (B::ShiftRight, Signed) => ShiftRightSigned,
            (B::ShiftRight, _) => ShiftRight,
        };
        self.compute(primitive, [a, b])
    }

    fn remainder(&mut self, a: Register, b: Register) -> Register {
        if let Some(power) = self.known(b).filter(|b| b.is_power_of_two()) {
            return self.with_constant(And, a, power - 1);
        }
        let (quotient, divisor) = (self.compute(Divide, [a, b]), self.with_constant(Max(Unsigned), b, 1));
        let multiple = self.compute(Multiply, [quotient, divisor]);
        self.compute(Subtract, [a, multiple])
    }

    /// Divides the magnitudes, which also gives WGSL's results for a divisor of 0 and for an overflow.
    fn signed_division(&mut self, operator: BinaryOperator, a: Register, b: Register) -> Register {
        let magnitudes = [a, b].map(|operand| self.negated_like(operand, operand));
        let result = self.binary(operator, Unsigned, magnitudes);
        let sign = if operator == BinaryOperator::Divide { self.compute(Xor, [a, b]) } else { a };
        self.negated_like(result, sign)
    }

    /// The integer `a`, negated where `sign` is negative.
    fn negated_like(&mut self, a: Register, sign: Register) -> Register {
        let is_negative = self.with_constant(ShiftRightSigned, sign, 31);
        let flipped = self.compute(Xor, [a, is_negative]);
        self.compute(Subtract, [flipped, is_negative])
    }

    /// WGSL clamps a float to the largest integer that is a float too. A NaN becomes 0.
    pub(super) fn convert(&mut self, from: ScalarKind, to: ScalarKind, a: Register) -> Register {
        use ScalarKind as K;
        match (from, to) {
            _ if from == to => a,
            (_, K::Bool) => {
                self.with_constant(Compare(NotEqual, if from == K::Float { Float } else { Unsigned }), a, 0)
            }
            (K::Bool, _) => self.with_constant(And, a, if to == K::Float { 1_f32.to_bits() } else { 1 }),
            (K::Float, K::Sint) => {
                let is_number = self.compute(Compare(Equal, Float), [a, a]);
                let number = self.compute(And, [a, is_number]);
                let clamped = self.with_float(Min(Float), number, MOST_SIGNED);
                self.compute(ToInteger, [clamped])
            }
            (K::Float, _) => {
                let clamped = self.clamp_float(a, 0.0, MOST_UNSIGNED);
                let is_small = self.with_float(Compare(Less, Float), clamped, PAST_SIGNED);
                let excess = self.with_float(FloatSubtract, clamped, PAST_SIGNED);
                let [small, excess] = [clamped, excess].map(|part| self.compute(ToInteger, [part]));
                let large = self.with_constant(Xor, excess, SIGN);
                self.compute(Select, [is_small, small, large])
            }
            (K::Sint, K::Float) => self.compute(ToFloat, [a]),
            // Both halves convert exactly, so only their sum is rounded.
            (_, K::Float) => {
                let halves = [self.with_constant(ShiftRight, a, 16), self.with_constant(And, a, 0xffff)];
                let [high, low] = halves.map(|half| self.compute(ToFloat, [half]));
                let high = self.with_float(FloatMultiply, high, 65536.0);
                self.compute(FloatAdd, [high, low])
            }
            _ => a,
        }
    }

    /// A NaN becomes `low`.
    pub(super) fn clamp_float(&mut self, a: Register, low: f32, high: f32) -> Register {
        let raised = self.with_float(Max(Float), a, low);
        self.with_float(Min(Float), raised, high)
    }

    /// Of two floats of which one is a NaN, WGSL's `min` and `max` give the other.
    fn extreme(&mut self, primitive: super::Primitive, number: Number, [a, b]: [Register; 2]) -> Register {
        let result = self.compute(primitive, [a, b]);
        if number != Float {
            return result;
        }
        let is_number = self.compute(Compare(Equal, Float), [b, b]);
        self.compute(Select, [is_number, result, a])
    }

    /// The bits below `count`, which may be 32 or more.
    fn low_bits(&mut self, count: Register) -> Register {
        let (ones, is_within) =
            (self.constant(u32::MAX), self.with_constant(Compare(Less, Unsigned), count, 32));
        let above = self.compute(ShiftLeft, [ones, count]);
        let above = self.compute(And, [above, is_within]);
        self.not(above)
    }

    /// How many bits a field has once it is cut off at the end of the word.
    fn field_width(&mut self, offset: Register, count: Register) -> Register {
        let (end, start) = (self.constant(32), self.with_constant(Min(Unsigned), offset, 32));
        let room = self.compute(Subtract, [end, start]);
        self.compute(Min(Unsigned), [count, room])
    }

    pub(super) fn extract_bits(&mut self, number: Number, [a, offset, count]: [Register; 3]) -> Register {
        let width = self.field_width(offset, count);
        let (moved, bits) = (self.compute(ShiftRight, [a, offset]), self.low_bits(width));
        let field = self.compute(And, [moved, bits]);
        if number != Signed {
            return field;
        }
        let spare = self.unary(UnaryOperator::Negate, Signed, width);
        let raised = self.compute(ShiftLeft, [field, spare]);
        self.compute(ShiftRightSigned, [raised, spare])
    }

    pub(super) fn insert_bits(&mut self, [old, new, offset, count]: [Register; 4]) -> Register {
        let width = self.field_width(offset, count);
        let bits = self.low_bits(width);
        let [bits, new] = [bits, new].map(|word| self.compute(ShiftLeft, [word, offset]));
        let parts = [self.compute(AndNot, [old, bits]), self.compute(And, [new, bits])];
        self.compute(Or, parts)
    }

    /// `number` is the type of the first operand. `None` if the function does not work component by component.
    pub(super) fn scalar_math(
        &mut self,
        function: MathFunction,
        number: Number,
        [a, b, c, d]: [Register; 4],
    ) -> Option<Register> {
        use MathFunction as M;
        let (zero, one) = (self.constant(0), self.constant(1_f32.to_bits()));
        Some(match (function, number) {
            (M::Abs, Float) => self.with_constant(And, a, !SIGN),
            (M::Abs, Signed) => self.negated_like(a, a),
            (M::Abs, Unsigned) => a,
            (M::Sign, Float) => {
                let (is_zero, sign) =
                    (self.compute(Compare(Equal, Float), [a, zero]), self.with_constant(And, a, SIGN));
                let unit = self.compute(Or, [sign, one]);
                self.compute(AndNot, [unit, is_zero])
            }
            (M::Sign, _) => {
                let raised = self.with_constant(Max(Signed), a, u32::MAX);
                self.with_constant(Min(Signed), raised, 1)
            }
            (M::Min, _) => self.extreme(Min(number), number, [a, b]),
            (M::Max, _) => self.extreme(Max(number), number, [a, b]),
            (M::Clamp, _) => {
                let raised = self.extreme(Max(number), number, [a, b]);
                self.extreme(Min(number), number, [raised, c])
            }
            (M::Saturate, _) => self.clamp_float(a, 0.0, 1.0),
            (M::Radians, _) => self.with_float(FloatMultiply, a, 1_f32.to_radians()),
            (M::Degrees, _) => self.with_float(FloatMultiply, a, 1_f32.to_degrees()),
            (M::Round, _) => self.compute(Round(Rounding::NearestEven), [a]),
            (M::Floor, _) => self.compute(Round(Rounding::Down), [a]),
            (M::Ceil, _) => self.compute(Round(Rounding::Up), [a]),
            (M::Trunc, _) => self.compute(Round(Rounding::TowardZero), [a]),
            (M::Fract, _) => {
                let whole = self.compute(Round(Rounding::Down), [a]);
                self.compute(FloatSubtract, [a, whole])
            }
            (M::Sqrt, _) => self.compute(SquareRoot, [a]),
            (M::InverseSqrt, _) => {
                let root = self.compute(SquareRoot, [a]);
                self.compute(FloatDivide, [one, root])
            }
            (M::Fma, _) => self.compute(FusedMultiplyAdd, [a, b, c]),
            (M::Mix, _) => {
                let rest = self.compute(FloatSubtract, [one, c]);
                self.dot(Float, &[a, b], &[rest, c])
            }
            (M::Step, _) => {
                let is_past = self.compute(Compare(LessEqual, Float), [a, b]);
                self.compute(And, [is_past, one])
            }
            (M::SmoothStep, _) => {
                let spans = [c, b].map(|end| self.compute(FloatSubtract, [end, a]));
                let part = self.compute(FloatDivide, spans);
                let t = self.clamp_float(part, 0.0, 1.0);
                let (square, less) =
                    (self.compute(FloatMultiply, [t, t]), self.with_float(FloatMultiply, t, -2.0));
                let factor = self.with_float(FloatAdd, less, 3.0);
                self.compute(FloatMultiply, [square, factor])
            }
            (M::QuantizeToF16, _) => {
                let packed = self.compute(Library(M::Pack2x16float), [a, zero]);
                self.compute(Library(M::Unpack2x16float), [packed])
            }
            (M::CountTrailingZeros, _) => self.compute(TrailingZeros, [a]),
            (M::CountLeadingZeros, _) => self.compute(LeadingZeros, [a]),
            (M::CountOneBits, _) => self.compute(CountOnes, [a]),
            (M::FirstTrailingBit, _) => {
                let parts =
                    [self.compute(TrailingZeros, [a]), self.compute(Compare(Equal, Unsigned), [a, zero])];
                self.compute(Or, parts)
            }
            (M::FirstLeadingBit, _) => {
                let sign = if number == Signed { self.with_constant(ShiftRightSigned, a, 31) } else { zero };
                let bits = self.compute(Xor, [a, sign]);
                let parts = [self.constant(31), self.compute(LeadingZeros, [bits])];
                self.compute(Subtract, parts)
            }
            (M::ExtractBits, _) => self.extract_bits(number, [a, b, c]),
            (M::InsertBits, _) => self.insert_bits([a, b, c, d]),
            _ => primitive::library(function).map(|_| self.compute(Library(function), [a, b]))?,
        })
    }
}
