//! Scalars of any width. One of 64 bits takes two registers, low word first. An `f16` takes one, and is computed with as an `f32`.

use naga::{MathFunction, Scalar};

use super::Number::{Float, Unsigned};
use super::Primitive::{self, *};
use super::Relation::{Equal, Less, NotEqual};
use super::wide::{Wide, halves, joined};
use super::{Consumer, Lowering, Op, Register};

/// One scalar that is being computed with.
#[derive(Clone, Copy)]
pub(super) struct Component {
    pub low: Register,
    pub high: Option<Register>,
}

impl Component {
    pub fn bits(self) -> u32 {
        if self.high.is_some() { 64 } else { 32 }
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    pub fn pair([low, high]: [Register; 2]) -> Self {
        Self { low, high: Some(high) }
    }

    /// A truth is all ones or all zeros, so it serves for both words.
    fn words(self) -> [Register; 2] {
        [self.low, self.high.unwrap_or(self.low)]
    }
}

impl From<Register> for Component {
    fn from(low: Register) -> Self {
        Self { low, high: None }
    }
}

impl Lowering<'_> {
    /// The components of a value that is made of this `scalar`, and is in these registers.
    pub(super) fn components(&mut self, words: &[Register], scalar: Scalar) -> Vec<Component> {
        let widened = |&word| self.compute(Library(MathFunction::Unpack2x16float), [word]).into();
        match scalar.width {
            8 => words.as_chunks().0.iter().copied().map(Component::pair).collect(),
            2 => words.iter().map(widened).collect(),
            _ => words.iter().copied().map(Component::from).collect(),
        }
    }

    /// The reverse.
    pub(super) fn words(&mut self, components: &[Component], scalar: Scalar) -> Vec<Register> {
        let zero = self.constant(0);
        let narrowed =
            |part: &Component| self.compute(Library(MathFunction::Pack2x16float), [part.low, zero]);
        match scalar.width {
            8 => components.iter().flat_map(|part| [part.low, part.high.unwrap_or(zero)]).collect(),
            2 => components.iter().map(narrowed).collect(),
            _ => components.iter().map(|part| part.low).collect(),
        }
    }

    /// A constant that is as wide as `like`.
    pub(super) fn integer(&mut self, like: Component, value: u64) -> Component {
        let [low, high] = halves(value);
        Component { low: self.constant(low), high: like.high.map(|_| self.constant(high)) }
    }

    pub(super) fn float(&mut self, like: Component, value: f64) -> Component {
        self.integer(
            like,
            if like.high.is_some() { value.to_bits() } else { (value as f32).to_bits().into() },
        )
    }

    pub(super) fn known_bits(&self, a: Component) -> Option<u64> {
        Some(joined([self.known(a.low)?, a.high.map_or(Some(0), |high| self.known(high))?]))
    }

    pub(super) fn on_integer(&mut self, primitive: Primitive, a: Component, b: u64) -> Component {
        let b = self.integer(a, b);
        self.on(primitive, [a, b])
    }

    pub(super) fn on_float(&mut self, primitive: Primitive, a: Component, b: f64) -> Component {
        let b = self.float(a, b);
        self.on(primitive, [a, b])
    }

    /// Applies `primitive` to components of any width.
    pub(super) fn on<const N: usize>(&mut self, primitive: Primitive, from: [Component; N]) -> Component {
        if from.iter().all(|operand| operand.high.is_none()) {
            return self.compute(primitive, from.map(|operand| operand.low)).into();
        }
        let [first, second] = [from[0], from[1.min(N - 1)]];
        let (a, b) = (first.words(), second.words());
        let each = |lowering: &mut Self| {
            [0, 1].map(|half| lowering.compute(primitive, from.map(|operand| operand.words()[half])))
        };
        Component::pair(match primitive {
            Divide if let Some(power) = self.known_bits(second).filter(|b| b.is_power_of_two()) => {
                return self.on_integer(ShiftRight, first, power.ilog2().into());
            }
            _ if primitive.is_on_long_integers()
                && self.consumer == (Consumer::Cpu { has_wide_registers: true }) =>
            {
                self.code.needs_wide_registers = true;
                return self.wide(Wide::Of(primitive), [first, second]);
            }
            And | AndNot | Or | Xor | Select => each(self),
            // A truth is −1, so taking it away adds the carry.
            Add | Subtract => {
                let [low, high] = each(self);
                let carries = self.compute(
                    Compare(Less, Unsigned),
                    if primitive == Add { [low, a[0]] } else { [a[0], b[0]] },
                );
                [low, self.compute(if primitive == Add { Subtract } else { Add }, [high, carries])]
            }
            Multiply => {
                let parts = [(MultiplyHigh, a[0], b[0]), (Multiply, a[0], b[1]), (Multiply, a[1], b[0])];
                let parts = parts.map(|(product, a, b)| self.compute(product, [a, b]));
                [self.compute(Multiply, [a[0], b[0]]), self.fold(Add, &parts)]
            }
            ShiftLeft | ShiftRight | ShiftRightSigned => self.shift(primitive, a, b[0]),
            Compare(relation, number) if number != Float => {
                let lows = self.compute(Compare(relation, Unsigned), [a[0], b[0]]);
                if let Equal | NotEqual = relation {
                    let highs = self.compute(primitive, [a[1], b[1]]);
                    return self.compute(if relation == Equal { And } else { Or }, [lows, highs]).into();
                }
                let [is_tied, highs] = [Compare(Equal, Unsigned), Compare(Less, number)]
                    .map(|test| self.compute(test, [a[1], b[1]]));
                return self.compute(Select, [is_tied, lows, highs]).into();
            }
            Min(number) | Max(number) if number != Float => {
                let is_less = self.on(Compare(Less, number), [first, second]);
                return self.on(
                    Select,
                    if primitive == Min(number) {
                        [is_less, first, second]
                    } else {
                        [is_less, second, first]
                    },
                );
            }
            FusedMultiplyAdd => {
                let product = self.on(FloatMultiply, [first, second]);
                return self.on(FloatAdd, [product, from[N - 1]]);
            }
            _ => return self.wide(Wide::Of(primitive), [first, second]),
        })
    }

    pub(super) fn wide(&mut self, operation: Wide, [a, b]: [Component; 2]) -> Component {
        let [low, high] = match (self.known_bits(a), self.known_bits(b)) {
            (Some(a), Some(b)) => halves(operation.apply(a, b)).map(|word| self.constant(word)),
            _ => {
                let (to, [a, b]) = (self.allocate(2), [a, b].map(Component::words));
                self.code.ops.push(Op::Wide { to, operation, from: [a[0], a[1], b[0], b[1]] });
                [to, to + 1]
            }
        };
        Component { low, high: operation.is_wide().then_some(high) }
    }

    /// Bits go `from` one word `into` the other.
    fn shift(&mut self, shift: Primitive, [low, high]: [Register; 2], count: Register) -> [Register; 2] {
        let (is_left, zero) = (shift == ShiftLeft, self.constant(0));
        let ([from, into], [forward, back]) = if is_left {
            ([low, high], [ShiftLeft, ShiftRight])
        } else {
            ([high, low], [ShiftRight, ShiftLeft])
        };
        let carried = match self.known(count).map(|count| count % 32) {
            Some(0) => zero,
            Some(count) => self.with_constant(back, from, 32 - count),
            None => {
                let parts = [self.with_constant(back, from, 1), self.not(count)];
                self.compute(back, parts)
            }
        };
        let (moved, kept) = (self.compute(shift, [from, count]), self.compute(forward, [into, count]));
        let filled = self.compute(Or, [kept, carried]);
        let vacated = if shift == ShiftRightSigned { self.with_constant(shift, from, 31) } else { zero };
        let whole_word = self.with_constant(And, count, 32);
        let is_far = self.with_constant(Compare(NotEqual, Unsigned), whole_word, 0);
        let [from, into] =
            [[vacated, moved], [moved, filled]].map(|[far, near]| self.compute(Select, [is_far, far, near]));
        if is_left { [from, into] } else { [into, from] }
    }

    /// The registers of a value of one type of scalar, as those of a value of another that has the same bits.
    pub(super) fn bitcast(&mut self, words: Vec<Register>, from: Scalar, to: Scalar) -> Vec<Register> {
        let paired = |&[low, high]: &[Register; 2]| {
            let high = self.with_constant(ShiftLeft, high, 16);
            self.compute(Or, [low, high])
        };
        match (from.width == 2, to.width == 2) {
            (true, false) => words.as_chunks().0.iter().map(paired).collect(),
            (false, true) => {
                let parted =
                    |word| [self.with_constant(And, word, 0xffff), self.with_constant(ShiftRight, word, 16)];
                words.into_iter().flat_map(parted).collect()
            }
            _ => words,
        }
    }
}
