//! WGSL's built-in functions that mix components.

use naga::{BinaryOperator, MathFunction as M, ScalarKind, TypeInner, UnaryOperator};

use super::Number::{self, Float, Signed, Unsigned};
use super::Primitive::*;
use super::{Lowering, Primitive, Register, Relation, Rounding, scalar};

impl Lowering<'_> {
    /// `ty` is that of the first operand. `None` if WGSL has no such function.
    pub(super) fn math(
        &mut self,
        function: M,
        ty: &TypeInner,
        operands: &[Vec<Register>],
    ) -> Option<Vec<Register>> {
        let number = scalar::number(ty.scalar_kind().unwrap_or(ScalarKind::Float));
        let [a, b, c, d] = [0, 1, 2, 3].map(|place| &operands[place.min(operands.len() - 1)][..]);
        let rows = if let TypeInner::Matrix { rows, .. } = ty { *rows as usize } else { 1 };
        Some(match function {
            M::Dot => vec![self.dot(number, a, b)],
            M::Dot4U8Packed | M::Dot4I8Packed => {
                let number = if function == M::Dot4I8Packed { Signed } else { Unsigned };
                let [a, b] = [a, b].map(|word| self.unpack(number, 8, word[0]));
                vec![self.dot(number, &a, &b)]
            }
            M::Length => vec![self.norm(a)],
            M::Distance => {
                let gap = self.each(FloatSubtract, [a, b]);
                vec![self.norm(&gap)]
            }
            M::Normalize => {
                let norm = self.norm(a);
                self.each(FloatDivide, [a, &[norm]])
            }
            M::Cross => {
                [(1, 2), (2, 0), (0, 1)].map(|(i, j)| self.determinant(&[a[i], a[j], b[i], b[j]], 2)).into()
            }
            M::Reflect => {
                let along = self.dot(Float, a, b);
                let twice = self.compute(FloatAdd, [along, along]);
                let change = self.each(FloatMultiply, [b, &[twice]]);
                self.each(FloatSubtract, [a, &change])
            }
            M::Refract => self.refract(a, b, c[0]),
            M::FaceForward => {
                let along = self.dot(Float, b, c);
                let faces = self.with_float(Compare(Relation::Less, Float), along, 0.0);
                let turned = self.map([a], |lowering, [a]| lowering.unary(UnaryOperator::Negate, Float, a));
                self.each(Select, [&[faces], a, &turned])
            }
            M::Transpose => (0..rows).flat_map(|row| a.iter().copied().skip(row).step_by(rows)).collect(),
            M::Determinant => vec![self.determinant(a, rows)],
            M::Modf => {
                let whole = self.each(Round(Rounding::TowardZero), [a]);
                [self.each(FloatSubtract, [a, &whole]), whole].concat()
            }
            M::Frexp => {
                let (zero, exponent) = (self.constant(0), self.each(Library(M::Frexp), [a]));
                let back = self.each(Subtract, [&[zero], &exponent]);
                [self.each(Library(M::Ldexp), [a, &back]), exponent].concat()
            }
            M::Pack4xI8 | M::Pack4xU8 => self.pack(a, |_, a| a),
            M::Pack4xI8Clamp => self.pack(a, |lowering, a| {
                let raised = lowering.with_constant(Max(Signed), a, (-128_i32).cast_unsigned());
                lowering.with_constant(Min(Signed), raised, 127)
            }),
            M::Pack4xU8Clamp => self.pack(a, |lowering, a| lowering.with_constant(Min(Unsigned), a, 255)),
            M::Pack4x8unorm => self.pack_fractions(a, 0.0, 255.0),
            M::Pack4x8snorm => self.pack_fractions(a, -1.0, 127.0),
            M::Pack2x16unorm => self.pack_fractions(a, 0.0, 65535.0),
            M::Pack2x16snorm => self.pack_fractions(a, -1.0, 32767.0),
            M::Pack2x16float => vec![self.compute(Library(function), [a[0], a[1]])],
            M::Unpack4xU8 => self.unpack(Unsigned, 8, a[0]),
            M::Unpack4xI8 => self.unpack(Signed, 8, a[0]),
            M::Unpack4x8unorm => self.unpack_fractions(Unsigned, 8, a[0]),
            M::Unpack4x8snorm => self.unpack_fractions(Signed, 8, a[0]),
            M::Unpack2x16unorm => self.unpack_fractions(Unsigned, 16, a[0]),
            M::Unpack2x16snorm => self.unpack_fractions(Signed, 16, a[0]),
            M::Unpack2x16float => {
                let halves = self.unpack(Unsigned, 16, a[0]);
                self.each(Library(function), [&halves])
            }
            _ => {
                let results =
                    self.map([a, b, c, d], |lowering, parts| lowering.scalar_math(function, number, parts));
                results.into_iter().collect::<Option<_>>()?
            }
        })
    }

    /// Applies `step` component by component. A scalar serves for all.
    pub(super) fn map<const N: usize, T>(
        &mut self,
        operands: [&[Register]; N],
        mut step: impl FnMut(&mut Self, [Register; N]) -> T,
    ) -> Vec<T> {
        let components = operands.iter().map(|all| all.len()).max().unwrap_or(0);
        (0..components).map(|number| step(self, operands.map(|all| all[number % all.len()]))).collect()
    }

    pub(super) fn each<const N: usize>(
        &mut self,
        primitive: Primitive,
        operands: [&[Register]; N],
    ) -> Vec<Register> {
        self.map(operands, |lowering, parts| lowering.compute(primitive, parts))
    }

    pub(super) fn fold(&mut self, primitive: Primitive, all: &[Register]) -> Register {
        all[1..].iter().fold(all[0], |so_far, &next| self.compute(primitive, [so_far, next]))
    }

    /// Multiplies two matrices by columns. The left one has this many `rows`, and a vector is a row or a column.
    pub(super) fn product(&mut self, left: &[Register], rows: usize, right: &[Register]) -> Vec<Register> {
        let row = |number| Vec::from_iter(left.iter().copied().skip(number).step_by(rows));
        let cells =
            right.chunks(left.len() / rows).flat_map(|column| (0..rows).map(move |number| (number, column)));
        cells.map(|(number, column)| self.dot(Float, &row(number), column)).collect()
    }

    pub(super) fn dot(&mut self, number: Number, a: &[Register], b: &[Register]) -> Register {
        let products =
            self.map([a, b], |lowering, pair| lowering.binary(BinaryOperator::Multiply, number, pair));
        self.fold(if number == Float { FloatAdd } else { Add }, &products)
    }

    fn norm(&mut self, a: &[Register]) -> Register {
        if let &[only] = a {
            return self.with_constant(And, only, u32::MAX >> 1);
        }
        let square = self.dot(Float, a, a);
        self.compute(SquareRoot, [square])
    }

    fn refract(&mut self, incident: &[Register], normal: &[Register], ratio: Register) -> Vec<Register> {
        let (one, cosine) = (self.constant(1_f32.to_bits()), self.dot(Float, normal, incident));
        let [cosine_squared, ratio_squared] = [cosine, ratio].map(|a| self.compute(FloatMultiply, [a, a]));
        let sine_squared = self.compute(FloatSubtract, [one, cosine_squared]);
        let bent = self.compute(FloatMultiply, [ratio_squared, sine_squared]);
        let k = self.compute(FloatSubtract, [one, bent]);
        let parts = [self.compute(FloatMultiply, [ratio, cosine]), self.compute(SquareRoot, [k])];
        let along = self.compute(FloatAdd, parts);
        let parts =
            [self.each(FloatMultiply, [incident, &[ratio]]), self.each(FloatMultiply, [normal, &[along]])];
        let refracted = self.each(FloatSubtract, [&parts[0], &parts[1]]);
        let is_reflected = self.with_float(Compare(Relation::Less, Float), k, 0.0);
        self.each(AndNot, [&refracted, &[is_reflected]])
    }

    fn determinant(&mut self, matrix: &[Register], rows: usize) -> Register {
        if rows == 1 {
            return matrix[0];
        }
        let mut sum = None;
        for row in 0..rows {
            let minor = Vec::from_iter(
                (rows..matrix.len()).filter(|cell| cell % rows != row).map(|cell| matrix[cell]),
            );
            let minor = self.determinant(&minor, rows - 1);
            let term = self.compute(FloatMultiply, [matrix[row], minor]);
            let add = if row % 2 == 0 { FloatAdd } else { FloatSubtract };
            sum = Some(sum.map_or(term, |sum| self.compute(add, [sum, term])));
        }
        sum.expect("a matrix has rows")
    }

    /// One word with the low bits of each component's `field`.
    fn pack(
        &mut self,
        components: &[Register],
        field: impl Fn(&mut Self, Register) -> Register,
    ) -> Vec<Register> {
        let (bits, mut word) = (32 / components.len() as u32, self.constant(0));
        for (&component, offset) in components.iter().zip((0..).step_by(bits as usize)) {
            let operands = [word, field(self, component), self.constant(offset), self.constant(bits)];
            word = self.insert_bits(operands);
        }
        vec![word]
    }

    /// Packs fractions from `least` to 1, of which the last becomes the integer `one`.
    fn pack_fractions(&mut self, components: &[Register], least: f32, one: f32) -> Vec<Register> {
        self.pack(components, |lowering, a| {
            let clamped = lowering.clamp_float(a, least, 1.0);
            let scaled = lowering.with_float(FloatMultiply, clamped, one);
            let raised = lowering.with_float(FloatAdd, scaled, 0.5);
            let whole = lowering.compute(Round(Rounding::Down), [raised]);
            lowering.compute(ToInteger, [whole])
        })
    }

    fn unpack(&mut self, number: Number, bits: u32, word: Register) -> Vec<Register> {
        let field = |offset| {
            let operands = [word, self.constant(offset), self.constant(bits)];
            self.extract_bits(number, operands)
        };
        (0..32).step_by(bits as usize).map(field).collect()
    }

    fn unpack_fractions(&mut self, number: Number, bits: u32, word: Register) -> Vec<Register> {
        let (fields, one) =
            (self.unpack(number, bits, word), (1 << (bits - u32::from(number == Signed))) - 1);
        self.map([&fields], |lowering, field| {
            let float = lowering.compute(ToFloat, field);
            let fraction = lowering.with_float(FloatDivide, float, one as f32);
            lowering.with_float(Max(Float), fraction, -1.0)
        })
    }
}
