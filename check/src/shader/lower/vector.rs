//! WGSL's built-in functions that mix components.

use naga::BinaryOperator::{Add, InclusiveOr, Multiply, Subtract};
use naga::ScalarKind::{Float, Sint, Uint};
use naga::{MathFunction as M, ScalarKind, TypeInner};
use taskfront::Result;

use super::scalar::{binary, field, function};
use super::{Lowering, scalar};
use crate::shader::code::{Function, Register};

impl Lowering<'_> {
    /// `ty` is that of the first operand. `None` if the function is not known.
    pub(super) fn math(
        &mut self,
        function: M,
        ty: &TypeInner,
        operands: &[Vec<Register>],
    ) -> Result<Option<Vec<Register>>> {
        let kind = ty.scalar_kind().unwrap_or(Float);
        if let Some(function) = scalar::math(function, kind) {
            return self.each(function, operands).map(Some);
        }
        let [a, b, c, d] = [0, 1, 2, 3].map(|place| operands.get(place).map_or(&[][..], Vec::as_slice));
        let rows = if let TypeInner::Matrix { rows, .. } = ty { *rows as usize } else { 1 };
        Ok(Some(match function {
            M::Dot => vec![self.dot(kind, a, b)?],
            M::Length => vec![self.norm(a)?],
            M::Distance => vec![self.each(binary(Subtract, Float), &[a, b]).and_then(|gap| self.norm(&gap))?],
            M::Normalize => self
                .norm(a)
                .and_then(|norm| self.each(function!(|a: f32, norm: f32| a / norm), &[a, &[norm]]))?,
            M::Cross => {
                let minor = |(i, j): (usize, usize)| self.determinant(&[a[i], a[j], b[i], b[j]], 2);
                [(1, 2), (2, 0), (0, 1)].into_iter().map(minor).collect::<Result<_>>()?
            }
            M::Reflect => {
                let along = self.dot(Float, a, b)?;
                self.each(
                    function!(|a: f32, normal: f32, along: f32| a - 2.0 * along * normal),
                    &[a, b, &[along]],
                )?
            }
            M::FaceForward => {
                let along = self.dot(Float, b, c)?;
                self.each(function!(|a: f32, along: f32| if along < 0.0 { a } else { -a }), &[a, &[along]])?
            }
            M::Transpose => (0..rows).flat_map(|row| a.iter().copied().skip(row).step_by(rows)).collect(),
            M::Determinant => vec![self.determinant(a, rows)?],
            M::Modf => [
                self.each(function!(|a: f32| a.fract()), &[a])?,
                self.each(function!(|a: f32| a.trunc()), &[a])?,
            ]
            .concat(),
            M::InsertBits => {
                let bits = self.each(function!(|offset: u32, count: u32| field(offset, count)), &[c, d])?;
                let moved =
                    self.each(function!(|new: u32, offset: u32| new.unbounded_shl(offset)), &[b, c])?;
                self.each(
                    function!(|old: u32, new: u32, bits: u32| old & !bits | new & bits),
                    &[a, &moved, &bits],
                )?
            }
            M::Pack4xI8 | M::Pack4xU8 => self.pack(function!(|a: u32| a), a)?,
            M::Pack4xI8Clamp => self.pack(function!(|a: i32| a.clamp(-128, 127)), a)?,
            M::Pack4xU8Clamp => self.pack(function!(|a: u32| a.min(255)), a)?,
            M::Pack4x8unorm | M::Pack2x16unorm => self.pack(
                function!(|a: f32, bits: u32| (0.5 + field(0, bits) as f32 * a.clamp(0.0, 1.0)) as u32),
                a,
            )?,
            M::Pack4x8snorm | M::Pack2x16snorm => self.pack(
                function!(
                    |a: f32, bits: u32| (0.5 + field(0, bits - 1) as f32 * a.clamp(-1.0, 1.0)).floor() as i32
                ),
                a,
            )?,
            M::Unpack4xU8 => self.unpack(Uint, 8, a)?,
            M::Unpack4xI8 => self.unpack(Sint, 8, a)?,
            M::Unpack4x8unorm => self.unpack_fraction(Uint, 8, a)?,
            M::Unpack4x8snorm => self.unpack_fraction(Sint, 8, a)?,
            M::Unpack2x16unorm => self.unpack_fraction(Uint, 16, a)?,
            M::Unpack2x16snorm => self.unpack_fraction(Sint, 16, a)?,
            _ => return Ok(None),
        }))
    }

    /// Of two matrices by columns. The left one has this many `rows`, and a vector is a row or a column.
    pub(super) fn product(
        &mut self,
        left: &[Register],
        rows: usize,
        right: &[Register],
    ) -> Result<Vec<Register>> {
        let cells =
            right.chunks(left.len() / rows).flat_map(|column| (0..rows).map(move |row| (row, column)));
        cells
            .map(|(row, column)| {
                self.dot(Float, &left.iter().copied().skip(row).step_by(rows).collect::<Vec<_>>(), column)
            })
            .collect()
    }

    fn dot(&mut self, kind: ScalarKind, a: &[Register], b: &[Register]) -> Result<Register> {
        self.each(binary(Multiply, kind), &[a, b])
            .and_then(|products| self.fold(binary(Add, kind), &products))
    }

    fn norm(&mut self, a: &[Register]) -> Result<Register> {
        self.dot(Float, a, a).and_then(|square| self.compute(function!(|a: f32| a.sqrt()), &[square]))
    }

    fn determinant(&mut self, matrix: &[Register], rows: usize) -> Result<Register> {
        if rows == 1 {
            return Ok(matrix[0]);
        }
        let mut sum = self.constant(0);
        for row in 0..rows {
            let minor: Vec<_> =
                (rows..matrix.len()).filter(|cell| cell % rows != row).map(|cell| matrix[cell]).collect();
            let minor = self.determinant(&minor, rows - 1)?;
            let term = self.compute(binary(Multiply, Float), &[matrix[row], minor])?;
            sum = self.compute(binary(if row % 2 == 0 { Add } else { Subtract }, Float), &[sum, term])?;
        }
        Ok(sum)
    }

    /// `to_field` is given a component and the bits that it gets.
    fn pack(&mut self, to_field: Function, components: &[Register]) -> Result<Vec<Register>> {
        let (bits, offsets) = self.fields(32 / components.len() as u32);
        let fields = self.each(to_field, &[components, &bits])?;
        let placed = self.each(
            function!(|a: u32, at: u32, bits: u32| a << at & field(at, bits)),
            &[&fields[..], &offsets, &bits],
        )?;
        Ok(vec![self.fold(binary(InclusiveOr, Uint), &placed)?])
    }

    fn unpack(&mut self, kind: ScalarKind, bits: u32, word: &[Register]) -> Result<Vec<Register>> {
        let ((bits, offsets), extract) = (self.fields(bits), scalar::math(M::ExtractBits, kind));
        self.each(extract.expect("it works by component"), &[word, &offsets, &bits])
    }

    fn unpack_fraction(&mut self, kind: ScalarKind, bits: u32, word: &[Register]) -> Result<Vec<Register>> {
        let (fields, one) =
            (self.unpack(kind, bits, word)?, self.constant(field(0, bits - u32::from(kind == Sint))));
        self.each(function!(|a: i32, one: i32| (a as f32 / one as f32).max(-1.0)), &[&fields[..], &[one]])
    }

    /// The width and the offsets of a word's fields.
    fn fields(&mut self, bits: u32) -> ([Register; 1], Vec<Register>) {
        ([self.constant(bits)], (0..32).step_by(bits as usize).map(|offset| self.constant(offset)).collect())
    }
}
