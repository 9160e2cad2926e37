//! The words in which places cross a wait. Each number takes one, in order, and then every 32 `bool`s share one.

use naga::{ArraySize, BinaryOperator, Block, Expression, Scalar, Span, Statement, TypeInner};

use super::places::Place;
use crate::ir::editor::{Editor, Value, Variable};

/// How some places lie in words.
#[derive(Clone, Debug, Default)]
pub(super) struct Words {
    numbers: Vec<(Place, Scalar)>,
    truths: Vec<Place>,
}

/// Each scalar in `place`, in order.
pub(super) fn scalars(editor: &mut Editor, place: &Place) -> Vec<(Place, Scalar)> {
    let value = load(editor, place);
    let parts = match editor.inner_type_of(value) {
        TypeInner::Scalar(scalar) => return vec![(place.clone(), scalar)],
        TypeInner::Vector { size, .. } | TypeInner::Matrix { columns: size, .. } => size as u32,
        TypeInner::Array { size: ArraySize::Constant(count), .. } => count.get(),
        TypeInner::Struct { members, .. } => members.len() as u32,
        other => unreachable!("a variable cannot be a {other:?}"),
    };
    (0..parts).flat_map(|index| scalars(editor, &place.within(&[index]))).collect()
}

fn to_word(editor: &mut Editor, expr: Value, scalar: Scalar) -> Value {
    let ty = editor.scalar(Scalar::U32);
    match scalar {
        Scalar::U32 => expr,
        Scalar::BOOL => editor.add(Expression::As { expr, target: Scalar::U32 }),
        _ => editor.add(Expression::Bitcast { expr, ty }),
    }
}

fn from_word(editor: &mut Editor, expr: Value, scalar: Scalar) -> Value {
    let ty = editor.scalar(scalar);
    match scalar {
        Scalar::U32 => expr,
        Scalar::BOOL => editor.with_word(expr, BinaryOperator::NotEqual, 0),
        _ => editor.add(Expression::Bitcast { expr, ty }),
    }
}

fn load(editor: &mut Editor, place: &Place) -> Value {
    let pointer = place.pointer(editor);
    editor.add(Expression::Load { pointer })
}

impl Words {
    pub fn new<'p>(editor: &mut Editor, places: impl IntoIterator<Item = &'p Place>) -> Self {
        let all = Vec::from_iter(places.into_iter().flat_map(|place| scalars(editor, place)));
        let (truths, numbers): (Vec<_>, _) = all.into_iter().partition(|(_, scalar)| *scalar == Scalar::BOOL);
        Self { numbers, truths: truths.into_iter().map(|(place, _)| place).collect() }
    }

    /// Those of a fork's `result`, as the runtime delivers it. There a `bool` has a word of its own.
    pub fn of_result(editor: &mut Editor, result: Option<Variable>) -> Self {
        let numbers = result.map(|result| scalars(editor, &Place::whole(result))).unwrap_or_default();
        Self { numbers, truths: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.numbers.len() + self.truths.len().div_ceil(32)
    }

    /// The words of what the places hold.
    pub fn pack(&self, editor: &mut Editor) -> Vec<Value> {
        let mut words = Vec::new();
        for (place, scalar) in &self.numbers {
            let value = load(editor, place);
            words.push(to_word(editor, value, *scalar));
        }
        for truths in self.truths.chunks(32) {
            let mut word = editor.word(0);
            for (bit, place) in truths.iter().enumerate() {
                let (condition, accept, reject) =
                    (load(editor, place), editor.word(1 << bit), editor.word(0));
                let bit = editor.add(Expression::Select { condition, accept, reject });
                word = editor.binary(word, BinaryOperator::InclusiveOr, bit);
            }
            words.push(word);
        }
        words
    }

    /// Each scalar's place, and the value that `words` have for it.
    pub fn values(&self, editor: &mut Editor, words: &[Value]) -> Vec<(Place, Value)> {
        let numbers = self.numbers.iter().zip(words);
        let mut values = Vec::from_iter(
            numbers.map(|((place, scalar), &word)| (place.clone(), from_word(editor, word, *scalar))),
        );
        for (number, place) in self.truths.iter().enumerate() {
            let bit = editor.with_word(
                words[self.numbers.len() + number / 32],
                BinaryOperator::And,
                1 << (number % 32),
            );
            values.push((place.clone(), editor.with_word(bit, BinaryOperator::NotEqual, 0)));
        }
        values
    }

    /// The statements that set the places from `words`.
    pub fn unpack(&self, editor: &mut Editor, words: &[Value]) -> Block {
        let mut block = Block::new();
        for (place, value) in self.values(editor, words) {
            block.push(Statement::Store { pointer: place.pointer(editor), value }, Span::UNDEFINED);
        }
        block
    }
}
