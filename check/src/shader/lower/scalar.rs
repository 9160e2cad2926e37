//! WGSL's operators and built-in functions on one component, for a row of lanes.

use naga::ScalarKind::{Bool, Float, Sint};
use naga::{BinaryOperator, MathFunction, ScalarKind, UnaryOperator};

use crate::shader::code::Function;

/// A scalar as a register holds it.
pub(super) trait Word {
    fn from_word(word: u32) -> Self;
    fn to_word(self) -> u32;
}

macro_rules! words {
    ($($ty:ty: $from:expr, $to:expr;)+) => {$(
        impl Word for $ty {
            #[inline(always)]
            fn from_word(word: u32) -> Self {
                $from(word)
            }

            #[inline(always)]
            fn to_word(self) -> u32 {
                $to(self)
            }
        }
    )+};
}

words! {
    u32: u32::from, u32::from;
    i32: u32::cast_signed, i32::cast_unsigned;
    f32: f32::from_bits, f32::to_bits;
    bool: |word| word != 0, u32::from;
}

/// A [`Function`] from a closure on one lane's scalars.
macro_rules! function {
    (|$($name:ident: $ty:ty),+| $body:expr) => {
        (|to: &mut [u32], rows: [&[u32]; 3]| {
            use $crate::shader::lower::scalar::Word;
            for (((to, &a), &b), &c) in to.iter_mut().zip(rows[0]).zip(rows[1]).zip(rows[2]) {
                let [$($name,)+ ..] = [a, b, c];
                $(let $name = <$ty>::from_word($name);)+
                *to = Word::to_word($body);
            }
        }) as $crate::shader::code::Function
    };
}
pub(super) use function;

/// The same closure for each type of number.
macro_rules! numeric {
    ($kind:expr, |$($name:ident),+| $body:expr) => {
        match $kind {
            Float => function!(|$($name: f32),+| $body),
            Sint => function!(|$($name: i32),+| $body),
            _ => function!(|$($name: u32),+| $body),
        }
    };
}

pub(super) fn unary(operator: UnaryOperator, kind: ScalarKind) -> Function {
    match (operator, kind) {
        (UnaryOperator::Negate, Float) => function!(|a: f32| -a),
        (UnaryOperator::Negate, _) => function!(|a: u32| a.wrapping_neg()),
        (UnaryOperator::LogicalNot, _) => function!(|a: bool| !a),
        (UnaryOperator::BitwiseNot, _) => function!(|a: u32| !a),
    }
}

pub(super) fn binary(operator: BinaryOperator, kind: ScalarKind) -> Function {
    use BinaryOperator as B;
    match (operator, kind) {
        (B::Add, Float) => function!(|a: f32, b: f32| a + b),
        (B::Subtract, Float) => function!(|a: f32, b: f32| a - b),
        (B::Multiply, Float) => function!(|a: f32, b: f32| a * b),
        (B::Divide, Float) => function!(|a: f32, b: f32| a / b),
        (B::Modulo, Float) => function!(|a: f32, b: f32| a % b),
        (B::Add, _) => function!(|a: u32, b: u32| a.wrapping_add(b)),
        (B::Subtract, _) => function!(|a: u32, b: u32| a.wrapping_sub(b)),
        (B::Multiply, _) => function!(|a: u32, b: u32| a.wrapping_mul(b)),
        (B::Divide, Sint) => function!(|a: i32, b: i32| a.checked_div(b).unwrap_or(a)),
        (B::Modulo, Sint) => function!(|a: i32, b: i32| a.checked_rem(b).unwrap_or(0)),
        (B::Divide, _) => function!(|a: u32, b: u32| a.checked_div(b).unwrap_or(a)),
        (B::Modulo, _) => function!(|a: u32, b: u32| a.checked_rem(b).unwrap_or(0)),
        (B::Equal, _) => numeric!(kind, |a, b| a == b),
        (B::NotEqual, _) => numeric!(kind, |a, b| a != b),
        (B::Less, _) => numeric!(kind, |a, b| a < b),
        (B::LessEqual, _) => numeric!(kind, |a, b| a <= b),
        (B::Greater, _) => numeric!(kind, |a, b| a > b),
        (B::GreaterEqual, _) => numeric!(kind, |a, b| a >= b),
        (B::And | B::LogicalAnd, _) => function!(|a: u32, b: u32| a & b),
        (B::InclusiveOr | B::LogicalOr, _) => function!(|a: u32, b: u32| a | b),
        (B::ExclusiveOr, _) => function!(|a: u32, b: u32| a ^ b),
        (B::ShiftLeft, _) => function!(|a: u32, b: u32| a.wrapping_shl(b)),
        (B::ShiftRight, Sint) => function!(|a: i32, b: u32| a.wrapping_shr(b)),
        (B::ShiftRight, _) => function!(|a: u32, b: u32| a.wrapping_shr(b)),
    }
}

/// WGSL clamps a float to the largest integer that is a float too.
pub(super) fn conversion(from: ScalarKind, to: ScalarKind) -> Function {
    match (from, to) {
        (Float, Bool) => function!(|a: f32| a != 0.0),
        (_, Bool) => function!(|a: bool| a),
        (Float, Float) => function!(|a: u32| a),
        (Float, Sint) => function!(|a: f32| (a as i32).min(i32::MAX - 127)),
        (Float, _) => function!(|a: f32| (a as u32).min(u32::MAX - 255)),
        (Sint, Float) => function!(|a: i32| a as f32),
        (_, Float) => function!(|a: u32| a as f32),
        _ => function!(|a: u32| a),
    }
}

/// The bits of a field, which is cut off at the end of the word.
pub(super) fn field(offset: u32, count: u32) -> u32 {
    (!u32::MAX.unbounded_shl(count)).unbounded_shl(offset)
}

/// `None` if the function does not work component by component.
pub(super) fn math(function: MathFunction, kind: ScalarKind) -> Option<Function> {
    use MathFunction as M;
    macro_rules! or_float_methods {
        ($($name:ident $method:ident),+; $($arms:tt)+) => {
            match (function, kind) {
                $((M::$name, _) => function!(|a: f32| a.$method()),)+
                $($arms)+
            }
        };
    }
    Some(or_float_methods! {
        Cos cos, Cosh cosh, Sin sin, Sinh sinh, Tan tan, Tanh tanh, Acos acos, Asin asin, Atan atan, Asinh asinh,
        Acosh acosh, Atanh atanh, Radians to_radians, Degrees to_degrees, Ceil ceil, Floor floor, Trunc trunc,
        Round round_ties_even, Exp exp, Exp2 exp2, Log ln, Log2 log2, Sqrt sqrt;
        (M::Abs, Float) => function!(|a: f32| a.abs()),
        (M::Abs, Sint) => function!(|a: i32| a.wrapping_abs()),
        (M::Abs, _) => function!(|a: u32| a),
        (M::Sign, Float) => function!(|a: f32| if a == 0.0 { 0.0 } else { a.signum() }),
        (M::Sign, _) => function!(|a: i32| a.signum()),
        (M::Min, _) => numeric!(kind, |a, b| a.min(b)),
        (M::Max, _) => numeric!(kind, |a, b| a.max(b)),
        (M::Clamp, _) => numeric!(kind, |a, low, high| a.max(low).min(high)),
        (M::Saturate, _) => function!(|a: f32| a.clamp(0.0, 1.0)),
        (M::Atan2, _) => function!(|y: f32, x: f32| y.atan2(x)),
        (M::Fract, _) => function!(|a: f32| a - a.floor()),
        (M::Ldexp, _) => function!(|a: f32, power: i32| (f64::from(a) * f64::from(power).exp2()) as f32),
        (M::Pow, _) => function!(|a: f32, b: f32| a.powf(b)),
        (M::Fma, _) => function!(|a: f32, b: f32, c: f32| a.mul_add(b, c)),
        (M::Mix, _) => function!(|a: f32, b: f32, t: f32| a * (1.0 - t) + b * t),
        (M::Step, _) => function!(|edge: f32, a: f32| f32::from(edge <= a)),
        (M::SmoothStep, _) => function!(|low: f32, high: f32, a: f32| {
            let t = ((a - low) / (high - low)).clamp(0.0, 1.0);
            t * t * (3.0 - 2.0 * t)
        }),
        (M::InverseSqrt, _) => function!(|a: f32| a.sqrt().recip()),
        (M::CountTrailingZeros, _) => function!(|a: u32| a.trailing_zeros()),
        (M::CountLeadingZeros, _) => function!(|a: u32| a.leading_zeros()),
        (M::CountOneBits, _) => function!(|a: u32| a.count_ones()),
        (M::ReverseBits, _) => function!(|a: u32| a.reverse_bits()),
        (M::FirstTrailingBit, _) => function!(|a: u32| if a == 0 { u32::MAX } else { a.trailing_zeros() }),
        (M::FirstLeadingBit, Sint) => function!(|a: i32| 31 - (a ^ a >> 31).leading_zeros() as i32),
        (M::FirstLeadingBit, _) => function!(|a: u32| 31 - a.leading_zeros() as i32),
        (M::ExtractBits, Sint) => function!(|a: i32, offset: u32, count: u32| {
            let (bits, above) = (field(offset, count), field(offset, count).leading_zeros());
            (a & bits as i32).unbounded_shl(above).unbounded_shr(32 - bits.count_ones())
        }),
        (M::ExtractBits, _) => function!(|a: u32, offset: u32, count: u32| (a & field(offset, count)).unbounded_shr(offset)),
        _ => return None,
    })
}
