//! Rewrites one primitive into cheaper ones, given what is known of its operands. No rule changes a result.

use taskfront_shaders::lower::Number::{Float, Signed, Unsigned};
use taskfront_shaders::lower::Primitive::{self, *};
use taskfront_shaders::lower::Relation::{Equal, Less, LessEqual, NotEqual};

use crate::ir::Operand::{self, Constant};
use crate::ir::{TRUE, Target, ZERO};

/// The primitive that gives a temporary, and its operands. Those that it does not take are 0.
pub type Definition = (Primitive, [Operand; 3]);

/// Where the rules put their results.
pub trait Builder {
    fn target(&self) -> Target;

    fn definition(&self, operand: Operand) -> Option<Definition>;

    /// An upper bound on `operand`, as an unsigned number.
    fn most(&self, operand: Operand) -> u32;

    /// Adds a computation, whose result is at `most` this.
    fn emit(&mut self, definition: Definition, most: u32) -> Operand;

    /// The value of `primitive` on these `operands`.
    fn compute(&mut self, primitive: Primitive, operands: &[Operand]) -> Operand {
        let mut operands = [0, 1, 2].map(|place| operands.get(place).copied().unwrap_or(ZERO));
        if let [Constant(a), Constant(b), Constant(c)] = operands {
            return Constant(primitive.apply(&[a, b, c]));
        } else if primitive.commutes() {
            operands[..2].sort_unstable();
        }
        let [a, b, c] = operands;
        let rewritten = match (primitive, b) {
            (Select, _) => self.select(a, b, c),
            (_, Constant(constant)) if primitive.arity() == 2 => self.with_constant(primitive, a, constant),
            _ => None,
        };
        rewritten
            .or_else(|| self.gather_constants(primitive, a, b))
            .or_else(|| self.bitwise(primitive, a, b))
            .or_else(|| self.for_target(primitive, a, b))
            .unwrap_or_else(|| {
                let most = most_of(primitive, operands.map(|operand| self.most(operand)), b);
                self.emit((primitive, operands), most)
            })
    }

    fn not(&mut self, a: Operand) -> Operand {
        self.compute(Xor, &[a, TRUE])
    }

    /// What `a` is the complement of.
    fn negated(&self, a: Operand) -> Option<Operand> {
        if let Some((Xor, [opposite, TRUE, _])) = self.definition(a) { Some(opposite) } else { None }
    }

    fn select(&mut self, condition: Operand, accept: Operand, reject: Operand) -> Option<Operand> {
        Some(match (condition, accept, reject) {
            (Constant(truth), ..) => [reject, accept][usize::from(truth != 0)],
            _ if accept == reject => accept,
            _ if let Some(opposite) = self.negated(condition) => {
                self.compute(Select, &[opposite, reject, accept])
            }
            (_, _, ZERO) => self.compute(And, &[condition, accept]),
            (_, ZERO, _) => self.compute(AndNot, &[reject, condition]),
            (_, TRUE, _) => self.compute(Or, &[condition, reject]),
            _ => return None,
        })
    }

    fn with_constant(&mut self, primitive: Primitive, a: Operand, b: u32) -> Option<Operand> {
        let (most, bits) = (self.most(a), Constant(b.trailing_zeros()));
        Some(match (primitive, self.definition(a)) {
            _ if primitive.identity() == Some(b) => a,
            (ShiftLeft | ShiftRight | ShiftRightSigned, _) if b > 31 => {
                self.compute(primitive, &[a, Constant(b % 32)])
            }
            (And | Multiply | MultiplyHigh, _) if b == 0 => ZERO,
            (Or, _) if b == u32::MAX => TRUE,
            (Subtract, _) => self.compute(Add, &[a, Constant(b.wrapping_neg())]),
            (AndNot, _) => self.compute(And, &[a, Constant(!b)]),
            (Add | And | Or | Xor, Some((inner, [first, Constant(other), _]))) if inner == primitive => {
                self.compute(primitive, &[first, Constant(primitive.apply(&[other, b]))])
            }
            // Most clamps of indices go this way.
            (Min(Unsigned) | ClampIndex, _) if most <= b => a,
            (FloatMultiply | FloatDivide, _) if b == 1_f32.to_bits() => a,
            (And, _) if ones_up_to(most) & !b == 0 => a,
            (ShiftRight, _) if most >> b == 0 => ZERO,
            (Multiply, _) if b.is_power_of_two() => self.compute(ShiftLeft, &[a, bits]),
            (Divide, _) if b == 0 => a,
            (Divide, _) if b.is_power_of_two() => self.compute(ShiftRight, &[a, bits]),
            (Divide, _) => self.divide(a, b),
            _ => return None,
        })
    }

    /// Moves a constant out of a sum that is added to, so that it can meet the next one.
    fn gather_constants(&mut self, primitive: Primitive, a: Operand, b: Operand) -> Option<Operand> {
        if primitive != Add || b.variable().is_none() {
            return None;
        }
        [(a, b), (b, a)].into_iter().find_map(|(sum, other)| {
            let (Add, [first, constant @ Constant(_), _]) = self.definition(sum)? else { return None };
            let variables = self.compute(Add, &[first, other]);
            Some(self.compute(Add, &[variables, constant]))
        })
    }

    /// Divides by a constant above 2, by Granlund and Montgomery's multiplication.
    fn divide(&mut self, a: Operand, divisor: u32) -> Operand {
        let (bits, divisor) = (divisor.ilog2() + 1, u64::from(divisor));
        let factor = (((1 << bits) - divisor) << 32) / divisor + 1;
        let high = self.compute(MultiplyHigh, &[a, Constant(factor as u32)]);
        let rest = self.compute(Subtract, &[a, high]);
        let half = self.compute(ShiftRight, &[rest, Constant(1)]);
        let sum = self.compute(Add, &[half, high]);
        self.emit((ShiftRight, [sum, Constant(bits - 1), ZERO]), self.most(a) / divisor as u32)
    }

    fn bitwise(&mut self, primitive: Primitive, a: Operand, b: Operand) -> Option<Operand> {
        Some(match (primitive, self.negated(a), self.negated(b)) {
            (And | Or, ..) if a == b => a,
            (Xor | AndNot | Subtract, ..) if a == b => ZERO,
            (And, _, Some(opposite)) => self.compute(AndNot, &[a, opposite]),
            (And, Some(opposite), _) if b.variable().is_some() => self.compute(AndNot, &[b, opposite]),
            (AndNot, _, Some(opposite)) => self.compute(And, &[a, opposite]),
            (Or, ..) if self.target() != Target::Avx2 => {
                let ((ShiftLeft, [left, Constant(up), _]), (ShiftRight, [right, Constant(down), _])) =
                    (match (self.definition(a)?, self.definition(b)?) {
                        (first @ (ShiftLeft, _), second) | (second, first) => (first, second),
                    })
                else {
                    return None;
                };
                (left == right && up + down == 32).then(|| self.compute(RotateLeft, &[left, Constant(up)]))?
            }
            _ => return None,
        })
    }

    /// Replaces a primitive that the target has no instruction for.
    fn for_target(&mut self, primitive: Primitive, a: Operand, b: Operand) -> Option<Operand> {
        let (target, all) = (self.target(), Constant(32));
        Some(match (target, primitive) {
            (Target::Avx2 | Target::Avx512, TrailingZeros) => {
                let less = self.compute(Add, &[a, TRUE]);
                let below = self.compute(AndNot, &[less, a]);
                if target == Target::Avx2 {
                    return Some(self.compute(CountOnes, &[below]));
                }
                let above = self.compute(LeadingZeros, &[below]);
                self.emit((Subtract, [all, above, ZERO]), 32)
            }
            (Target::Avx2, LeadingZeros) => {
                let smeared = [1, 2, 4, 8, 16].into_iter().fold(a, |so_far, bits| {
                    let moved = self.compute(ShiftRight, &[so_far, Constant(bits)]);
                    self.compute(Or, &[so_far, moved])
                });
                let above = self.not(smeared);
                self.compute(CountOnes, &[above])
            }
            (Target::Avx2, Compare(relation, number)) if number != Float => {
                let opposite = match (relation, number) {
                    (Equal, _) | (Less, Signed) => return None,
                    (Less | LessEqual, Unsigned) if self.most(a).max(self.most(b)) <= i32::MAX as u32 => {
                        return Some(self.compute(Compare(relation, Signed), &[a, b]));
                    }
                    (LessEqual, Unsigned) => {
                        let least = self.compute(Min(Unsigned), &[a, b]);
                        return Some(self.compute(Compare(Equal, Unsigned), &[least, a]));
                    }
                    (NotEqual, _) => Equal,
                    (Less, _) => LessEqual,
                    (LessEqual, _) => Less,
                };
                let opposite = self.compute(Compare(opposite, number), &[b, a]);
                self.not(opposite)
            }
            _ => return None,
        })
    }
}

/// Every bit that a number up to `most` can have.
fn ones_up_to(most: u32) -> u32 {
    u32::MAX.unbounded_shr(most.leading_zeros())
}

/// An upper bound on the result of `primitive`, from those on its operands, of which `second` is one. Clamps of indices
/// are removed on the strength of this, so it must never be too low.
fn most_of(primitive: Primitive, [a, b, c]: [u32; 3], second: Operand) -> u32 {
    match (primitive, second) {
        (Add, _) => a.saturating_add(b),
        (Multiply, _) => a.saturating_mul(b),
        (And | Min(Unsigned) | ClampIndex, _) => a.min(b),
        (Max(Unsigned), _) => a.max(b),
        (Or | Xor, _) => ones_up_to(a.max(b)),
        (ShiftLeft, _) if b < 32 => a.saturating_mul(1 << b),
        (ShiftRight, Constant(bits)) => a.wrapping_shr(bits),
        (ShiftRight | Divide | AndNot, _) => a,
        (CountOnes | LeadingZeros | TrailingZeros, _) => 32,
        (Select, _) => b.max(c),
        _ => u32::MAX,
    }
}
