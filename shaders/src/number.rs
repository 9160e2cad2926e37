//! The types of scalars, and their words.

use naga::Scalar;

/// The type of a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    /// `u32`
    Unsigned,
    /// `i32`
    Signed,
    /// `f32`
    Float,
    /// `bool`, as 0 or 1 in four bytes. No buffer can hold one.
    Bool,
    /// `u64`
    Unsigned64,
    /// `i64`
    Signed64,
    /// `f64`
    Float64,
    /// `f16`
    Float16,
}

const ALL: [(Number, Scalar, &str); 8] = [
    (Number::Unsigned, Scalar::U32, "u32"),
    (Number::Signed, Scalar::I32, "i32"),
    (Number::Float, Scalar::F32, "f32"),
    (Number::Bool, Scalar::BOOL, "bool"),
    (Number::Unsigned64, Scalar::U64, "u64"),
    (Number::Signed64, Scalar::I64, "i64"),
    (Number::Float64, Scalar::F64, "f64"),
    (Number::Float16, Scalar::F16, "f16"),
];

impl Number {
    pub(crate) fn of(scalar: Scalar) -> Option<Self> {
        ALL.iter().find(|(_, known, _)| *known == scalar).map(|(number, ..)| *number)
    }

    /// Its name in WGSL.
    pub fn name(self) -> &'static str {
        ALL[self as usize].2
    }

    /// Its size.
    pub fn bytes(self) -> usize {
        if self == Self::Bool { 4 } else { ALL[self as usize].1.width.into() }
    }

    /// Whether it is one of the three types of float.
    pub fn is_float(self) -> bool {
        ALL[self as usize].1.kind == naga::ScalarKind::Float
    }

    /// The words that it takes in a queue.
    pub(crate) fn words(self) -> usize {
        self.bytes().div_ceil(4)
    }

    /// The WGSL for each word of a `value` of this type.
    pub(crate) fn words_of(self, value: &str) -> Vec<String> {
        match self.bytes() {
            _ if self == Self::Bool => vec![format!("u32({value})")],
            8 => ["", " >> 32u"].map(|shift| format!("u32(bitcast<u64>({value}){shift})")).into(),
            2 => vec![format!("bitcast<u32>(vec2({value}, 0))")],
            _ => vec![format!("bitcast<u32>({value})")],
        }
    }

    /// The WGSL for the value of this type that the next of some `words` have.
    pub(crate) fn value_of(self, words: &mut impl Iterator<Item = String>) -> String {
        let (name, words) = (self.name(), Vec::from_iter(words.take(self.words())));
        match &words[..] {
            [low, high] => format!("bitcast<{name}>(u64({low}) | (u64({high}) << 32u))"),
            _ if self == Self::Bool => format!("({} != 0u)", words[0]),
            _ if self.bytes() == 2 => format!("bitcast<vec2h>({}).x", words[0]),
            _ => format!("bitcast<{name}>({})", words[0]),
        }
    }
}
