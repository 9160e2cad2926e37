//! WGSL's operators and built-in functions on one component, as primitives.

use naga::{BinaryOperator, MathFunction, Scalar, ScalarKind, UnaryOperator};

use super::Number::{self, Float, Signed, Unsigned};
use super::Primitive::*;
use super::Relation::{Equal, Less, LessEqual, NotEqual};
use super::component::Component;
use super::{Lowering, Rounding, Wide, primitive};

/// The greatest floats that are also an `i32` and a `u32`, and the least that is not an `i32`.
const MOST_SIGNED: f64 = 2_147_483_520.0;
const MOST_UNSIGNED: f64 = 4_294_967_040.0;
const PAST_SIGNED: f64 = 2_147_483_648.0;

/// A boolean counts as unsigned.
pub(super) fn number(kind: ScalarKind) -> Number {
    match kind {
        ScalarKind::Float => Float,
        ScalarKind::Sint => Signed,
        _ => Unsigned,
    }
}

impl Lowering<'_> {
    pub(super) fn unary(&mut self, operator: UnaryOperator, number: Number, a: Component) -> Component {
        match (operator, number, self.integer(a, 0)) {
            (UnaryOperator::Negate, Float, _) => self.on_integer(Xor, a, a.sign_bit()),
            (UnaryOperator::Negate, _, zero) => self.on(Subtract, [zero, a]),
            _ => self.on_integer(Xor, a, u64::MAX),
        }
    }

    pub(super) fn binary(
        &mut self,
        operator: BinaryOperator,
        number: Number,
        [a, b]: [Component; 2],
    ) -> Component {
        use BinaryOperator as B;
        let primitive = match (operator, number) {
            (B::Add, Float) => FloatAdd,
            (B::Subtract, Float) => FloatSubtract,
            (B::Multiply, Float) => FloatMultiply,
            (B::Divide, Float) => FloatDivide,
            (B::Modulo, Float) => {
                let quotient = self.on(FloatDivide, [a, b]);
                let whole = self.on(Round(Rounding::TowardZero), [quotient]);
                let multiple = self.on(FloatMultiply, [b, whole]);
                return self.on(FloatSubtract, [a, multiple]);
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
            (B::Greater, _) => return self.on(Compare(Less, number), [b, a]),
            (B::GreaterEqual, _) => return self.on(Compare(LessEqual, number), [b, a]),
            (B::And | B::LogicalAnd, _) => And,
            (B::InclusiveOr | B::LogicalOr, _) => Or,
            (B::ExclusiveOr, _) => Xor,
            (B::ShiftLeft, _) => ShiftLeft,
            (B::ShiftRight, Signed) => ShiftRightSigned,
            (B::ShiftRight, _) => ShiftRight,
        };
        self.on(primitive, [a, b])
    }

    fn remainder(&mut self, a: Component, b: Component) -> Component {
        if let Some(power) = self.known_bits(b).filter(|b| b.is_power_of_two()) {
            return self.on_integer(And, a, power - 1);
        }
        let (quotient, divisor) = (self.on(Divide, [a, b]), self.on_integer(Max(Unsigned), b, 1));
        let multiple = self.on(Multiply, [quotient, divisor]);
        self.on(Subtract, [a, multiple])
    }

    /// Divides the magnitudes, which also gives WGSL's results for a divisor of 0 and for an overflow.
    fn signed_division(&mut self, operator: BinaryOperator, a: Component, b: Component) -> Component {
        let power = self.known_bits(b).filter(|&bits| bits.is_power_of_two() && bits != b.sign_bit());
        if let Some(power) = power.filter(|_| operator == BinaryOperator::Divide) {
            // A shift rounds down, so a negative number is first raised by less than the divisor.
            let is_negative = self.on_integer(ShiftRightSigned, a, u64::from(a.bits() - 1));
            let bias = self.on_integer(And, is_negative, power - 1);
            let raised = self.on(Add, [a, bias]);
            return self.on_integer(ShiftRightSigned, raised, power.ilog2().into());
        }
        let magnitudes = [a, b].map(|operand| self.negated_like(operand, operand));
        let result = self.binary(operator, Unsigned, magnitudes);
        let sign = if operator == BinaryOperator::Divide { self.on(Xor, [a, b]) } else { a };
        self.negated_like(result, sign)
    }

    /// The integer `a`, negated where `sign` is negative.
    fn negated_like(&mut self, a: Component, sign: Component) -> Component {
        let is_negative = self.on_integer(ShiftRightSigned, sign, u64::from(sign.bits() - 1));
        let flipped = self.on(Xor, [a, is_negative]);
        self.on(Subtract, [flipped, is_negative])
    }

    /// WGSL clamps a float to the largest integer that is a float too. A NaN becomes 0.
    pub(super) fn convert(&mut self, from: Scalar, to: Scalar, a: Component) -> Component {
        use ScalarKind as K;
        let [from, to] = [from, to].map(|scalar| if scalar == Scalar::F16 { Scalar::F32 } else { scalar });
        let result = Component { low: a.low, high: (to.width == 8).then(|| self.constant(0)) };
        match (from.kind, to.kind) {
            _ if from == to => a,
            (_, K::Bool) => {
                self.on_integer(Compare(NotEqual, if from.kind == K::Float { Float } else { Unsigned }), a, 0)
            }
            (K::Bool, _) => {
                let one = if to.kind == K::Float { self.float(result, 1.0) } else { self.integer(result, 1) };
                self.on(And, [a, one])
            }
            (K::Float, _) | (_, K::Float) if from.width.max(to.width) == 8 => {
                self.wide(Wide::Convert(from, to), [a, a])
            }
            (K::Float, K::Sint) => {
                let is_number = self.on(Compare(Equal, Float), [a, a]);
                let number = self.on(And, [a, is_number]);
                let clamped = self.on_float(Min(Float), number, MOST_SIGNED);
                self.on(ToInteger, [clamped])
            }
            (K::Float, _) => {
                let clamped = self.clamp_float(a, 0.0, MOST_UNSIGNED);
                let is_small = self.on_float(Compare(Less, Float), clamped, PAST_SIGNED);
                let excess = self.on_float(FloatSubtract, clamped, PAST_SIGNED);
                let [small, excess] = [clamped, excess].map(|part| self.on(ToInteger, [part]));
                let large = self.on_integer(Xor, excess, excess.sign_bit());
                self.on(Select, [is_small, small, large])
            }
            (K::Sint, K::Float) => self.on(ToFloat, [a]),
            // Both halves convert exactly, so only their sum is rounded.
            (_, K::Float) => {
                let halves = [self.on_integer(ShiftRight, a, 16), self.on_integer(And, a, 0xffff)];
                let [high, low] = halves.map(|half| self.on(ToFloat, [half]));
                let high = self.on_float(FloatMultiply, high, 65536.0);
                self.on(FloatAdd, [high, low])
            }
            _ if from.width == to.width => a,
            (K::Sint, _) if to.width == 8 => {
                Component::pair([a.low, self.with_constant(ShiftRightSigned, a.low, 31)])
            }
            _ => result,
        }
    }

    /// A NaN becomes `low`.
    pub(super) fn clamp_float(&mut self, a: Component, low: f64, high: f64) -> Component {
        let raised = self.on_float(Max(Float), a, low);
        self.on_float(Min(Float), raised, high)
    }

    /// Of two floats of which one is a NaN, WGSL's `min` and `max` give the other.
    fn extreme(&mut self, primitive: super::Primitive, number: Number, [a, b]: [Component; 2]) -> Component {
        let result = self.on(primitive, [a, b]);
        if number != Float {
            return result;
        }
        let is_number = self.on(Compare(Equal, Float), [b, b]);
        self.on(Select, [is_number, result, a])
    }

    /// The bits below `count`, which may be 32 or more.
    fn low_bits(&mut self, count: Component) -> Component {
        let (ones, is_within) =
            (self.integer(count, u64::MAX), self.on_integer(Compare(Less, Unsigned), count, 32));
        let above = self.on(ShiftLeft, [ones, count]);
        let above = self.on(And, [above, is_within]);
        self.on(Xor, [above, ones])
    }

    /// How many bits a field has once it is cut off at the end of the word.
    fn field_width(&mut self, offset: Component, count: Component) -> Component {
        let (end, start) = (self.integer(offset, 32), self.on_integer(Min(Unsigned), offset, 32));
        let room = self.on(Subtract, [end, start]);
        self.on(Min(Unsigned), [count, room])
    }

    pub(super) fn extract_bits(&mut self, number: Number, [a, offset, count]: [Component; 3]) -> Component {
        let width = self.field_width(offset, count);
        let (moved, bits) = (self.on(ShiftRight, [a, offset]), self.low_bits(width));
        let field = self.on(And, [moved, bits]);
        if number != Signed {
            return field;
        }
        let spare = self.unary(UnaryOperator::Negate, Signed, width);
        let raised = self.on(ShiftLeft, [field, spare]);
        self.on(ShiftRightSigned, [raised, spare])
    }

    pub(super) fn insert_bits(&mut self, [old, new, offset, count]: [Component; 4]) -> Component {
        let width = self.field_width(offset, count);
        let bits = self.low_bits(width);
        let [bits, new] = [bits, new].map(|word| self.on(ShiftLeft, [word, offset]));
        let parts = [self.on(AndNot, [old, bits]), self.on(And, [new, bits])];
        self.on(Or, parts)
    }

    /// `number` is the type of the first operand. `None` if the function does not work component by component.
    pub(super) fn scalar_math(
        &mut self,
        function: MathFunction,
        number: Number,
        [a, b, c, d]: [Component; 4],
    ) -> Option<Component> {
        use MathFunction as M;
        let (zero, one) = (self.integer(a, 0), self.float(a, 1.0));
        Some(match (function, number) {
            (M::Abs, Float) => self.on_integer(And, a, !a.sign_bit()),
            (M::Abs, Signed) => self.negated_like(a, a),
            (M::Abs, Unsigned) => a,
            (M::Sign, Float) => {
                let (is_zero, sign) =
                    (self.on(Compare(Equal, Float), [a, zero]), self.on_integer(And, a, a.sign_bit()));
                let unit = self.on(Or, [sign, one]);
                self.on(AndNot, [unit, is_zero])
            }
            (M::Sign, _) => {
                let raised = self.on_integer(Max(Signed), a, u64::MAX);
                self.on_integer(Min(Signed), raised, 1)
            }
            (M::Min, _) => self.extreme(Min(number), number, [a, b]),
            (M::Max, _) => self.extreme(Max(number), number, [a, b]),
            (M::Clamp, _) => {
                let raised = self.extreme(Max(number), number, [a, b]);
                self.extreme(Min(number), number, [raised, c])
            }
            (M::Saturate, _) => self.clamp_float(a, 0.0, 1.0),
            (M::Radians, _) => self.on_float(FloatMultiply, a, 1_f64.to_radians()),
            (M::Degrees, _) => self.on_float(FloatMultiply, a, 1_f64.to_degrees()),
            (M::Round, _) => self.on(Round(Rounding::NearestEven), [a]),
            (M::Floor, _) => self.on(Round(Rounding::Down), [a]),
            (M::Ceil, _) => self.on(Round(Rounding::Up), [a]),
            (M::Trunc, _) => self.on(Round(Rounding::TowardZero), [a]),
            (M::Fract, _) => {
                let whole = self.on(Round(Rounding::Down), [a]);
                self.on(FloatSubtract, [a, whole])
            }
            (M::Sqrt, _) => self.on(SquareRoot, [a]),
            (M::InverseSqrt, _) => {
                let root = self.on(SquareRoot, [a]);
                self.on(FloatDivide, [one, root])
            }
            (M::Fma, _) => self.on(FusedMultiplyAdd, [a, b, c]),
            (M::Mix, _) => {
                let rest = self.on(FloatSubtract, [one, c]);
                self.dot(Float, &[a, b], &[rest, c])
            }
            (M::Step, _) => {
                let is_past = self.on(Compare(LessEqual, Float), [a, b]);
                self.on(And, [is_past, one])
            }
            (M::SmoothStep, _) => {
                let spans = [c, b].map(|end| self.on(FloatSubtract, [end, a]));
                let part = self.on(FloatDivide, spans);
                let t = self.clamp_float(part, 0.0, 1.0);
                let (square, less) = (self.on(FloatMultiply, [t, t]), self.on_float(FloatMultiply, t, -2.0));
                let factor = self.on_float(FloatAdd, less, 3.0);
                self.on(FloatMultiply, [square, factor])
            }
            (M::QuantizeToF16, _) => {
                let packed = self.on(Library(M::Pack2x16float), [a, zero]);
                self.on(Library(M::Unpack2x16float), [packed])
            }
            (M::CountTrailingZeros, _) => self.on(TrailingZeros, [a]),
            (M::CountLeadingZeros, _) => self.on(LeadingZeros, [a]),
            (M::CountOneBits, _) => self.on(CountOnes, [a]),
            (M::FirstTrailingBit, _) => {
                let parts = [self.on(TrailingZeros, [a]), self.on(Compare(Equal, Unsigned), [a, zero])];
                self.on(Or, parts)
            }
            (M::FirstLeadingBit, _) => {
                let sign = if number == Signed { self.on_integer(ShiftRightSigned, a, 31) } else { zero };
                let bits = self.on(Xor, [a, sign]);
                let parts = [self.integer(a, 31), self.on(LeadingZeros, [bits])];
                self.on(Subtract, parts)
            }
            (M::ExtractBits, _) => self.extract_bits(number, [a, b, c]),
            (M::InsertBits, _) => self.insert_bits([a, b, c, d]),
            _ => primitive::library(function).map(|_| self.on(Library(function), [a, b]))?,
        })
    }
}
