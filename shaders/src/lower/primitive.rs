//! The operations on 32-bit words into which WGSL's arithmetic is lowered, and what each one means.
//!
//! Every one is defined for all operands. A boolean is a word of zeros or a word of ones.

use half::f16;
use naga::MathFunction;

/// What an operation takes the bits of a word for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    /// A `u32`, or a `bool`.
    Unsigned,
    /// An `i32`.
    Signed,
    /// An `f32`.
    Float,
}

/// Computes a row of lanes from up to three others.
pub type RowFunction = fn(&mut [u32], [&[u32]; 3]);

/// An operation on one to three words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "`Primitive::on_rows` defines each one")]
pub enum Primitive {
    Add,
    Subtract,
    Multiply,
    /// The upper half of an unsigned product.
    MultiplyHigh,
    /// An unsigned quotient. A divisor of 0 counts as 1.
    Divide,
    And,
    /// The bits of the first operand that the second lacks.
    AndNot,
    Or,
    Xor,
    /// The shifts and the rotation take their count modulo 32.
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    RotateLeft,
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    /// Of two floats that are equal or unordered, these two give the second.
    Min(Number),
    Max(Number),
    /// An unsigned minimum that is nearly always its first operand, since that is an index and the second is the last one.
    ClampIndex,
    Compare(Relation, Number),
    /// The second operand where the first is true, and otherwise the third.
    Select,
    FloatAdd,
    FloatSubtract,
    FloatMultiply,
    FloatDivide,
    SquareRoot,
    FusedMultiplyAdd,
    Round(Rounding),
    /// The float that is nearest to a signed integer.
    ToFloat,
    /// The signed integer part of a float, or the least integer if that is out of range.
    ToInteger,
    /// A function that no processor has an instruction for. `Frexp` gives the exponent alone, and `Unpack2x16float`
    /// the first component alone.
    Library(MathFunction),
}

/// What a comparison tests. Only `NotEqual` is true of a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    LessEqual,
}

/// Which whole number a float is rounded to. They are numbered as x86 numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Rounding {
    NearestEven,
    Down,
    Up,
    TowardZero,
}

/// A scalar as a register holds it.
trait Word {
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
    bool: |word| word != 0, |truth| u32::from(truth).wrapping_neg();
}

/// A [`RowFunction`] from a closure on one lane's scalars.
macro_rules! rows {
    (|$($name:ident: $ty:ty),+| $body:expr) => {
        |to: &mut [u32], rows: [&[u32]; 3]| {
            for (((to, &a), &b), &c) in to.iter_mut().zip(rows[0]).zip(rows[1]).zip(rows[2]) {
                let [$($name,)+ ..] = [a, b, c];
                $(let $name = <$ty>::from_word($name);)+
                *to = Word::to_word($body);
            }
        }
    };
}

/// The same closure for each type of number.
macro_rules! numeric {
    ($number:expr, |$($name:ident),+| $body:expr) => {
        match $number {
            Number::Float => rows!(|$($name: f32),+| $body),
            Number::Signed => rows!(|$($name: i32),+| $body),
            Number::Unsigned => rows!(|$($name: u32),+| $body),
        }
    };
}

impl Primitive {
    /// The operation on each lane of some rows. It ignores the rows that it has no operands for.
    #[inline] // So that the loops are optimised as the interpreter's crate is.
    pub fn on_rows(self) -> RowFunction {
        match self {
            Self::Add => rows!(|a: u32, b: u32| a.wrapping_add(b)),
            Self::Subtract => rows!(|a: u32, b: u32| a.wrapping_sub(b)),
            Self::Multiply => rows!(|a: u32, b: u32| a.wrapping_mul(b)),
            Self::MultiplyHigh => rows!(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
            Self::Divide => rows!(|a: u32, b: u32| a / b.max(1)),
            Self::And => rows!(|a: u32, b: u32| a & b),
            Self::AndNot => rows!(|a: u32, b: u32| a & !b),
            Self::Or => rows!(|a: u32, b: u32| a | b),
            Self::Xor => rows!(|a: u32, b: u32| a ^ b),
            Self::ShiftLeft => rows!(|a: u32, b: u32| a.wrapping_shl(b)),
            Self::ShiftRight => rows!(|a: u32, b: u32| a.wrapping_shr(b)),
            Self::ShiftRightSigned => rows!(|a: i32, b: u32| a.wrapping_shr(b)),
            Self::RotateLeft => rows!(|a: u32, b: u32| a.rotate_left(b)),
            Self::CountOnes => rows!(|a: u32| a.count_ones()),
            Self::LeadingZeros => rows!(|a: u32| a.leading_zeros()),
            Self::TrailingZeros => rows!(|a: u32| a.trailing_zeros()),
            Self::Min(number) => numeric!(number, |a, b| if a < b { a } else { b }),
            Self::ClampIndex => rows!(|a: u32, b: u32| a.min(b)),
            Self::Max(number) => numeric!(number, |a, b| if a > b { a } else { b }),
            Self::Compare(Relation::Equal, number) => numeric!(number, |a, b| a == b),
            Self::Compare(Relation::NotEqual, number) => numeric!(number, |a, b| a != b),
            Self::Compare(Relation::Less, number) => numeric!(number, |a, b| a < b),
            Self::Compare(Relation::LessEqual, number) => numeric!(number, |a, b| a <= b),
            Self::Select => rows!(|condition: u32, a: u32, b: u32| a & condition | b & !condition),
            Self::FloatAdd => rows!(|a: f32, b: f32| a + b),
            Self::FloatSubtract => rows!(|a: f32, b: f32| a - b),
            Self::FloatMultiply => rows!(|a: f32, b: f32| a * b),
            Self::FloatDivide => rows!(|a: f32, b: f32| a / b),
            Self::SquareRoot => rows!(|a: f32| a.sqrt()),
            Self::FusedMultiplyAdd => rows!(|a: f32, b: f32, c: f32| a.mul_add(b, c)),
            Self::Round(Rounding::NearestEven) => rows!(|a: f32| a.round_ties_even()),
            Self::Round(Rounding::Down) => rows!(|a: f32| a.floor()),
            Self::Round(Rounding::Up) => rows!(|a: f32| a.ceil()),
            Self::Round(Rounding::TowardZero) => rows!(|a: f32| a.trunc()),
            Self::ToFloat => rows!(|a: i32| a as f32),
            Self::ToInteger => rows!(|a: f32| if a.abs() < 2_147_483_648.0 { a as i32 } else { i32::MIN }),
            Self::Library(function) => library(function).expect("the lowering has checked it"),
        }
    }

    /// The result for one to three `operands`.
    pub fn apply(self, operands: &[u32]) -> u32 {
        let (mut result, row) = ([0], |place: usize| &operands[place.min(operands.len() - 1)..]);
        self.on_rows()(&mut result, [0, 1, 2].map(row));
        result[0]
    }

    /// How many operands it takes.
    pub fn arity(self) -> usize {
        use MathFunction as M;
        match self {
            Self::Select | Self::FusedMultiplyAdd => 3,
            Self::Library(M::Atan2 | M::Pow | M::Ldexp | M::Pack2x16float) => 2,
            Self::CountOnes | Self::LeadingZeros | Self::TrailingZeros | Self::Library(_) => 1,
            Self::SquareRoot | Self::Round(_) | Self::ToFloat | Self::ToInteger => 1,
            _ => 2,
        }
    }

    /// The second operand with which it gives its first.
    pub fn identity(self) -> Option<u32> {
        match self {
            Self::Add | Self::Subtract | Self::AndNot | Self::Or | Self::Xor => Some(0),
            Self::ShiftLeft | Self::ShiftRight | Self::ShiftRightSigned | Self::Max(Number::Unsigned) => {
                Some(0)
            }
            Self::Multiply | Self::Divide => Some(1),
            Self::And | Self::Min(Number::Unsigned) => Some(u32::MAX),
            _ => None,
        }
    }

    /// Whether it is one of the three shifts.
    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight | Self::ShiftRightSigned)
    }

    /// Whether a processor with 64-bit registers has an instruction that does it to such integers.
    pub fn is_on_long_integers(self) -> bool {
        match self {
            Self::Add | Self::Subtract | Self::Multiply | Self::Divide | Self::And | Self::Or | Self::Xor => {
                true
            }
            Self::Compare(_, number) => number != Number::Float,
            _ => self.is_shift(),
        }
    }

    /// Whether its two operands can change places.
    pub fn commutes(self) -> bool {
        match self {
            Self::Add | Self::Multiply | Self::MultiplyHigh | Self::And | Self::Or | Self::Xor => true,
            Self::FloatAdd | Self::FloatMultiply | Self::Compare(Relation::Equal | Relation::NotEqual, _) => {
                true
            }
            Self::Min(number) | Self::Max(number) => number != Number::Float,
            _ => false,
        }
    }
}

/// `None` if `function` is made of other primitives.
pub(super) fn library(function: MathFunction) -> Option<RowFunction> {
    use MathFunction as M;
    macro_rules! or_float_methods {
        ($($name:ident $method:ident),+; $($arms:tt)+) => {
            match function {
                $(M::$name => rows!(|a: f32| a.$method()),)+
                $($arms)+
            }
        };
    }
    Some(or_float_methods! {
        Cos cos, Cosh cosh, Sin sin, Sinh sinh, Tan tan, Tanh tanh, Acos acos, Asin asin, Atan atan, Asinh asinh,
        Acosh acosh, Atanh atanh, Exp exp, Exp2 exp2, Log ln, Log2 log2;
        M::Atan2 => rows!(|y: f32, x: f32| y.atan2(x)),
        M::Pow => rows!(|a: f32, b: f32| a.powf(b)),
        M::Ldexp => rows!(|a: f32, power: i32| (f64::from(a) * 2_f64.powi(power.clamp(-400, 400))) as f32),
        M::Frexp => rows!(|a: f32| match (f64::from(a).to_bits() >> 52 & 0x7ff) as i32 {
            0 | 0x7ff => 0,
            biased => biased - 1022,
        }),
        M::ReverseBits => rows!(|a: u32| a.reverse_bits()),
        M::Pack2x16float => rows!(|low: f32, high: f32| {
            u32::from(f16::from_f32(low).to_bits()) | u32::from(f16::from_f32(high).to_bits()) << 16
        }),
        M::Unpack2x16float => rows!(|a: u32| f16::from_bits(a as u16).to_f32()),
        _ => return None,
    })
}
