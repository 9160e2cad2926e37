//! WGSL's built-in functions that mix components.

use naga::{BinaryOperator, MathFunction as M, ScalarKind, TypeInner, UnaryOperator};

use super::Number::{self, Float, Signed, Unsigned};
use super::Primitive::*;
use super::component::Component;
use super::{Lowering, Primitive, Relation, Rounding, scalar};

impl Lowering<'_> {
    /// `ty` is that of the first operand. `None` if WGSL has no such function.
    pub(super) fn math(
        &mut self,
        function: M,
        ty: &TypeInner,
        operands: &[Vec<Component>],
    ) -> Option<Vec<Component>> {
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
                let twice = self.on(FloatAdd, [along, along]);
                let change = self.each(FloatMultiply, [b, &[twice]]);
                self.each(FloatSubtract, [a, &change])
            }
            M::Refract => self.refract(a, b, c[0]),
            M::FaceForward => {
                let along = self.dot(Float, b, c);
                let faces = self.on_float(Compare(Relation::Less, Float), along, 0.0);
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
                let (zero, exponent) = (self.constant(0).into(), self.each(Library(M::Frexp), [a]));
                let back = self.each(Subtract, [&[zero], &exponent]);
                [self.each(Library(M::Ldexp), [a, &back]), exponent].concat()
            }
            M::Pack4xI8 | M::Pack4xU8 => self.pack(a, |_, a| a),
            M::Pack4xI8Clamp => self.pack(a, |lowering, a| {
                let raised = lowering.on_integer(Max(Signed), a, (-128_i64).cast_unsigned());
                lowering.on_integer(Min(Signed), raised, 127)
            }),
            M::Pack4xU8Clamp => self.pack(a, |lowering, a| lowering.on_integer(Min(Unsigned), a, 255)),
            M::Pack4x8unorm => self.pack_fractions(a, 0.0, 255.0),
            M::Pack4x8snorm => self.pack_fractions(a, -1.0, 127.0),
            M::Pack2x16unorm => self.pack_fractions(a, 0.0, 65535.0),
            M::Pack2x16snorm => self.pack_fractions(a, -1.0, 32767.0),
            M::Pack2x16float => vec![self.on(Library(function), [a[0], a[1]])],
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
        operands: [&[Component]; N],
        mut step: impl FnMut(&mut Self, [Component; N]) -> T,
    ) -> Vec<T> {
        let components = operands.iter().map(|all| all.len()).max().unwrap_or(0);
        (0..components).map(|number| step(self, operands.map(|all| all[number % all.len()]))).collect()
    }

    pub(super) fn each<const N: usize>(
        &mut self,
        primitive: Primitive,
        operands: [&[Component]; N],
    ) -> Vec<Component> {
        self.map(operands, |lowering, parts| lowering.on(primitive, parts))
    }

    /// Multiplies two matrices by columns. The left one has this many `rows`, and a vector is a row or a column.
    pub(super) fn product(&mut self, left: &[Component], rows: usize, right: &[Component]) -> Vec<Component> {
        let row = |number| Vec::from_iter(left.iter().copied().skip(number).step_by(rows));
        let cells =
            right.chunks(left.len() / rows).flat_map(|column| (0..rows).map(move |number| (number, column)));
        cells.map(|(number, column)| self.dot(Float, &row(number), column)).collect()
    }

    pub(super) fn dot(&mut self, number: Number, a: &[Component], b: &[Component]) -> Component {
        let products =
            self.map([a, b], |lowering, pair| lowering.binary(BinaryOperator::Multiply, number, pair));
        let add = if number == Float { FloatAdd } else { Add };
        products[1..].iter().fold(products[0], |so_far, &next| self.on(add, [so_far, next]))
    }

    fn norm(&mut self, a: &[Component]) -> Component {
        if let &[only] = a {
            return self.on_integer(And, only, !only.sign_bit());
        }
        let square = self.dot(Float, a, a);
        self.on(SquareRoot, [square])
    }

    fn refract(&mut self, incident: &[Component], normal: &[Component], ratio: Component) -> Vec<Component> {
        let (one, cosine) = (self.float(ratio, 1.0), self.dot(Float, normal, incident));
        let [cosine_squared, ratio_squared] = [cosine, ratio].map(|a| self.on(FloatMultiply, [a, a]));
        let sine_squared = self.on(FloatSubtract, [one, cosine_squared]);
        let bent = self.on(FloatMultiply, [ratio_squared, sine_squared]);
        let k = self.on(FloatSubtract, [one, bent]);
        let parts = [self.on(FloatMultiply, [ratio, cosine]), self.on(SquareRoot, [k])];
        let along = self.on(FloatAdd, parts);
        let parts =
            [self.each(FloatMultiply, [incident, &[ratio]]), self.each(FloatMultiply, [normal, &[along]])];
        let refracted = self.each(FloatSubtract, [&parts[0], &parts[1]]);
        let is_reflected = self.on_float(Compare(Relation::Less, Float), k, 0.0);
        self.each(AndNot, [&refracted, &[is_reflected]])
    }

    fn determinant(&mut self, matrix: &[Component], rows: usize) -> Component {
        if rows == 1 {
            return matrix[0];
        }
        let mut sum = None;
        for row in 0..rows {
            let minor = Vec::from_iter(
                (rows..matrix.len()).filter(|cell| cell % rows != row).map(|cell| matrix[cell]),
            );
            let minor = self.determinant(&minor, rows - 1);
            let term = self.on(FloatMultiply, [matrix[row], minor]);
            let add = if row % 2 == 0 { FloatAdd } else { FloatSubtract };
            sum = Some(sum.map_or(term, |sum| self.on(add, [sum, term])));
        }
        sum.expect("a matrix has rows")
    }

    /// One word with the low bits of each component's `field`.
    fn pack(
        &mut self,
        components: &[Component],
        field: impl Fn(&mut Self, Component) -> Component,
    ) -> Vec<Component> {
        let (bits, mut word) = (32 / components.len() as u32, self.constant(0).into());
        for (&component, offset) in components.iter().zip((0..).step_by(bits as usize)) {
            let operands =
                [word, field(self, component), self.constant(offset).into(), self.constant(bits).into()];
            word = self.insert_bits(operands);
        }
        vec![word]
    }

    /// Packs fractions from `least` to 1, of which the last becomes the integer `one`.
    fn pack_fractions(&mut self, components: &[Component], least: f64, one: f64) -> Vec<Component> {
        self.pack(components, |lowering, a| {
            let clamped = lowering.clamp_float(a, least, 1.0);
            let scaled = lowering.on_float(FloatMultiply, clamped, one);
            let raised = lowering.on_float(FloatAdd, scaled, 0.5);
            let whole = lowering.on(Round(Rounding::Down), [raised]);
            lowering.on(ToInteger, [whole])
        })
    }

    fn unpack(&mut self, number: Number, bits: u32, word: Component) -> Vec<Component> {
        let field = |offset| {
            let operands = [word, self.constant(offset).into(), self.constant(bits).into()];
            self.extract_bits(number, operands)
        };
        (0..32).step_by(bits as usize).map(field).collect()
    }

    fn unpack_fractions(&mut self, number: Number, bits: u32, word: Component) -> Vec<Component> {
        let (fields, one) =
            (self.unpack(number, bits, word), (1 << (bits - u32::from(number == Signed))) - 1);
        self.map([&fields], |lowering, field| {
            let float = lowering.on(ToFloat, field);
            let fraction = lowering.on_float(FloatDivide, float, f64::from(one));
            lowering.on_float(Max(Float), fraction, -1.0)
        })
    }
}
