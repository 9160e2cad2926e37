//! The words in which places cross a wait. Each number takes one or two, in order, and then every 32 `bool`s share one.

use std::num::NonZeroU32;

use naga::{
    ArraySize, BinaryOperator, Block, Expression, Handle, Scalar, Span, Statement, Type, TypeInner,
    VectorSize,
};

use super::places::Place;
use crate::ir::editor::{Editor, Value, Variable};
use crate::layout::MOST_QUEUED_WORDS;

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

fn pair_of(editor: &mut Editor, scalar: Scalar) -> Handle<Type> {
    editor.declare_type(TypeInner::Vector { size: VectorSize::Bi, scalar })
}

fn to_words(editor: &mut Editor, expr: Value, scalar: Scalar) -> Vec<Value> {
    let ty = editor.scalar(Scalar::U32);
    vec![match scalar {
        Scalar::U32 => expr,
        Scalar::BOOL => editor.add(Expression::As { expr, target: Scalar::U32 }),
        Scalar::F16 => {
            let expr = editor.add(Expression::Splat { size: VectorSize::Bi, value: expr });
            editor.add(Expression::Bitcast { expr, ty })
        }
        Scalar { width: 8, .. } => {
            let ty = editor.scalar(Scalar::U64);
            let bits = editor.add(Expression::Bitcast { expr, ty });
            let halves = [bits, editor.with_word(bits, BinaryOperator::ShiftRight, 32)];
            return halves.map(|expr| editor.add(Expression::As { expr, target: Scalar::U32 })).into();
        }
        _ => editor.add(Expression::Bitcast { expr, ty }),
    }]
}

/// Takes the words that it needs.
fn from_words(editor: &mut Editor, words: &mut &[Value], scalar: Scalar) -> Value {
    let (ty, own) = (editor.scalar(scalar), words.split_off(..words_of(scalar)).expect("they are all there"));
    match scalar {
        Scalar::U32 => own[0],
        Scalar::BOOL => editor.with_word(own[0], BinaryOperator::NotEqual, 0),
        Scalar::F16 => {
            let ty = pair_of(editor, scalar);
            let base = editor.add(Expression::Bitcast { expr: own[0], ty });
            editor.add(Expression::AccessIndex { base, index: 0 })
        }
        Scalar { width: 8, .. } => {
            let [left, high] =
                [own[0], own[1]].map(|expr| editor.add(Expression::As { expr, target: Scalar::U64 }));
            let right = editor.with_word(high, BinaryOperator::ShiftLeft, 32);
            let expr = editor.add(Expression::Binary { op: BinaryOperator::InclusiveOr, left, right });
            editor.add(Expression::Bitcast { expr, ty })
        }
        _ => editor.add(Expression::Bitcast { expr: own[0], ty }),
    }
}

fn words_of(scalar: Scalar) -> usize {
    scalar.width.div_ceil(4).into()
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

    /// Those of some `variables`, as the runtime has arguments and results. There a `bool` has a word of its own.
    pub fn as_queued(editor: &mut Editor, variables: impl IntoIterator<Item = Variable>) -> Self {
        let numbers =
            variables.into_iter().flat_map(|variable| scalars(editor, &Place::whole(variable))).collect();
        Self { numbers, truths: Vec::new() }
    }

    /// These, which have no shared words, and then `more`.
    pub fn followed_by(self, more: Self) -> Self {
        Self { numbers: [self.numbers, more.numbers].concat(), ..more }
    }

    pub fn len(&self) -> usize {
        self.numbers.iter().map(|&(_, scalar)| words_of(scalar)).sum::<usize>()
            + self.truths.len().div_ceil(32)
    }

    /// The words of what the places hold.
    pub fn pack(&self, editor: &mut Editor) -> Vec<Value> {
        let mut words = Vec::new();
        for (place, scalar) in &self.numbers {
            let value = load(editor, place);
            words.extend(to_words(editor, value, *scalar));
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
    pub fn values(&self, editor: &mut Editor, mut words: &[Value]) -> Vec<(Place, Value)> {
        let mut values = Vec::from_iter(
            self.numbers
                .iter()
                .map(|(place, scalar)| (place.clone(), from_words(editor, &mut words, *scalar))),
        );
        for (number, place) in self.truths.iter().enumerate() {
            let bit = editor.with_word(words[number / 32], BinaryOperator::And, 1 << (number % 32));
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

/// The types of the parameters of a part that takes this many words. Many come as one array, since a function has at most 255 parameters.
pub(super) fn parameters(editor: &mut Editor, count: usize) -> Vec<Handle<Type>> {
    if count > MOST_QUEUED_WORDS {
        array_of(editor, count).into_iter().collect()
    } else {
        vec![editor.scalar(Scalar::U32); count]
    }
}

/// The type of an array of so many words, unless there are none.
pub(super) fn array_of(editor: &mut Editor, count: usize) -> Option<Handle<Type>> {
    let (base, size) = (editor.scalar(Scalar::U32), ArraySize::Constant(NonZeroU32::new(count as u32)?));
    Some(editor.declare_type(TypeInner::Array { base, size, stride: 4 }))
}

/// The arguments that give a part these `words`.
pub(super) fn to_arguments(editor: &mut Editor, components: Vec<Value>) -> Vec<Value> {
    match parameters(editor, components.len())[..] {
        [ty] if components.len() > 1 => vec![editor.add(Expression::Compose { ty, components })],
        _ => components,
    }
}

/// The words that the editor's function is given, if it is a part that takes this many.
pub(super) fn from_arguments(editor: &mut Editor, count: usize) -> Vec<Value> {
    let base = (count > MOST_QUEUED_WORDS).then(|| editor.add(Expression::FunctionArgument(0)));
    let word = |index| {
        editor.add(
            base.map_or(Expression::FunctionArgument(index), |base| Expression::AccessIndex { base, index }),
        )
    };
    (0..count as u32).map(word).collect()
}
