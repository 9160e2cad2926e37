//! The operations on 64 bits that are not always made of [primitives](Primitive), and what each one means.

use naga::{MathFunction as M, Scalar};

use super::{Number, Primitive, Relation, Rounding};

/// An operation on one or two values of 64 bits. A narrower operand or result is in the low word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wide {
    /// What this primitive does to 32 bits.
    Of(Primitive),
    /// From the first type to the second. One of them is a float.
    Convert(Scalar, Scalar),
}

impl Wide {
    /// The result for the bits `a` and `b`.
    pub fn apply(self, a: u64, b: u64) -> u64 {
        use Primitive::*;
        let primitive = match self {
            Self::Of(primitive) => primitive,
            Self::Convert(from, to) => return convert(from, to, a),
        };
        let ([x, y], [i, j]) = ([a, b].map(f64::from_bits), [a, b].map(u64::cast_signed));
        f64::to_bits(match primitive {
            Add => return a.wrapping_add(b),
            Subtract => return a.wrapping_sub(b),
            Multiply => return a.wrapping_mul(b),
            ShiftLeft => return a.wrapping_shl(b as u32),
            ShiftRight => return a.wrapping_shr(b as u32),
            ShiftRightSigned => return i.wrapping_shr(b as u32).cast_unsigned(),
            Divide => return a / b.max(1),
            And => return a & b,
            Or => return a | b,
            Xor => return a ^ b,
            Min(Number::Unsigned) => return a.min(b),
            Max(Number::Unsigned) => return a.max(b),
            Min(Number::Signed) => return i.min(j).cast_unsigned(),
            Max(Number::Signed) => return i.max(j).cast_unsigned(),
            Compare(relation, Number::Float) => return truth(relation, x, y),
            Compare(relation, Number::Signed) => return truth(relation, i, j),
            Compare(relation, Number::Unsigned) => return truth(relation, a, b),
            Library(M::Frexp) => return i64::from(libm::frexp(x).1).cast_unsigned(),
            Min(_) if x < y => x,
            Max(_) if x > y => x,
            Min(_) | Max(_) => y,
            FloatAdd => x + y,
            FloatSubtract => x - y,
            FloatMultiply => x * y,
            FloatDivide => x / y,
            SquareRoot => x.sqrt(),
            Round(Rounding::NearestEven) => x.round_ties_even(),
            Round(Rounding::Down) => x.floor(),
            Round(Rounding::Up) => x.ceil(),
            Round(Rounding::TowardZero) => x.trunc(),
            Library(M::Ldexp) => libm::ldexp(x, j as i32),
            Library(function) => library(function, x, y),
            _ => unreachable!("{primitive:?} on 64 bits is made of others"),
        })
    }

    /// The same on rows of lanes. Each value is a row of low words and a row of high words.
    #[inline]
    pub fn on_rows(self, [low, high]: [&mut [u32]; 2], from: [&[u32]; 4]) {
        for (lane, (low, high)) in low.iter_mut().zip(high).enumerate() {
            let [a, b] = [0, 2].map(|row| joined([from[row][lane], from[row + 1][lane]]));
            [*low, *high] = halves(self.apply(a, b));
        }
    }

    /// Whether its result has 64 bits.
    pub(super) fn is_wide(self) -> bool {
        match self {
            Self::Of(primitive) => {
                !matches!(primitive, Primitive::Compare(..) | Primitive::Library(M::Frexp))
            }
            Self::Convert(_, to) => to.width == 8,
        }
    }
}

/// All ones if `a` has this `relation` to `b`, and otherwise zeros.
fn truth<T: PartialOrd>(relation: Relation, a: T, b: T) -> u64 {
    let holds = match relation {
        Relation::Equal => a == b,
        Relation::NotEqual => a != b,
        Relation::Less => a < b,
        Relation::LessEqual => a <= b,
    };
    u64::from(holds).wrapping_neg()
}

/// The low word of `bits`, and the high one.
#[inline]
pub fn halves(bits: u64) -> [u32; 2] {
    [bits as u32, (bits >> 32) as u32]
}

/// Undoes [`halves`].
#[inline]
pub fn joined([low, high]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// WGSL clamps a float to the largest integer that is a float of its type too.
fn convert(from: Scalar, to: Scalar, a: u64) -> u64 {
    let (value, most) = match (from, to) {
        (Scalar::U64, Scalar::F32) => return (a as f32).to_bits().into(),
        (Scalar::I64, Scalar::F32) => return (a.cast_signed() as f32).to_bits().into(),
        (Scalar::U64, _) => (a as f64, 0.0),
        (Scalar::I64, _) => (a.cast_signed() as f64, 0.0),
        (Scalar::U32, _) => (f64::from(a as u32), 0.0),
        (Scalar::I32, _) => (f64::from(a as i32), 0.0),
        (Scalar::F32, _) => (f32::from_bits(a as u32).into(), (u64::MAX as f32).next_down().into()),
        _ => (f64::from_bits(a), (u64::MAX as f64).next_down()),
    };
    match to {
        Scalar::U32 => (value as u32).into(),
        Scalar::I32 => (value as i32).cast_unsigned().into(),
        Scalar::U64 => value.clamp(0.0, most) as u64,
        Scalar::I64 => (value.clamp(f64::MIN, most / 2.0) as i64).cast_unsigned(),
        Scalar::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

fn library(function: M, x: f64, y: f64) -> f64 {
    match function {
        M::Cos => x.cos(),
        M::Cosh => x.cosh(),
        M::Sin => x.sin(),
        M::Sinh => x.sinh(),
        M::Tan => x.tan(),
        M::Tanh => x.tanh(),
        M::Acos => x.acos(),
        M::Asin => x.asin(),
        M::Atan => x.atan(),
        M::Asinh => x.asinh(),
        M::Acosh => x.acosh(),
        M::Atanh => x.atanh(),
        M::Exp => x.exp(),
        M::Exp2 => x.exp2(),
        M::Log => x.ln(),
        M::Log2 => x.log2(),
        M::Atan2 => x.atan2(y),
        M::Pow => x.powf(y),
        _ => unreachable!("{function:?} takes no `f64`"),
    }
}
