//! Operations on 64 bits that a device lacks or gets wrong. Each becomes a call of a function in `wide_bits.wgsl` or `doubles.wgsl`,
//! component by component, if the module has that function.

use std::collections::BTreeMap;

use naga::{
    BinaryOperator, Block, Expression, Function, Handle, MathFunction as M, Module, Scalar, ScalarKind,
    Statement,
};

use super::editor::{Editor, Value, emit};
use super::{calls, for_each_statement};

pub(crate) const BIT_FUNCTIONS: &str = include_str!("../../wgsl/wide_bits.wgsl");

/// The function that stands for `value`, if any does.
fn helper_for(editor: &mut Editor, value: Value) -> Option<Handle<Function>> {
    let expression = editor.function.expressions[value].clone();
    let (Expression::Math { arg: first, .. }
    | Expression::Binary { left: first, .. }
    | Expression::As { expr: first, .. }) = expression
    else {
        return None;
    };
    let name = match (expression, editor.inner_type_of(first).scalar()?) {
        (Expression::Math { fun, .. }, Scalar::U64 | Scalar::I64) => match fun {
            M::CountOneBits => "tf_count_ones",
            M::CountLeadingZeros => "tf_count_leading_zeros",
            M::CountTrailingZeros => "tf_count_trailing_zeros",
            M::FirstLeadingBit => "tf_first_leading_bit",
            M::FirstTrailingBit => "tf_first_trailing_bit",
            M::ReverseBits => "tf_reverse_bits",
            M::ExtractBits => "tf_extract_bits",
            M::InsertBits => "tf_insert_bits",
            _ => return None,
        },
        (Expression::Math { fun, .. }, Scalar::F64) => match fun {
            M::Trunc => "tf_trunc_double",
            M::Floor => "tf_floor_double",
            M::Ceil => "tf_ceil_double",
            M::Fract => "tf_fract_double",
            M::Round => "tf_round_double",
            _ => return None,
        },
        (Expression::Binary { op: BinaryOperator::Modulo, .. }, Scalar::F64) => "tf_remainder_double",
        (
            Expression::As { target: Scalar { kind: ScalarKind::Sint | ScalarKind::Uint, .. }, .. },
            Scalar::F64,
        ) => "tf_trunc_double",
        (Expression::As { target: Scalar::I64, .. }, Scalar::U32) => "tf_widen_unsigned",
        (Expression::As { target: Scalar::U64, .. }, Scalar::I32) => "tf_widen_signed",
        _ => return None,
    };
    calls::find(editor.module, name)
}

pub(crate) fn replace(module: &mut Module) {
    for handle in Vec::from_iter(module.functions.iter().map(|(handle, _)| handle)) {
        let function = module.functions[handle].clone();
        let mut editor = Editor::new(module, function);
        let all = |editor: &Editor| editor.function.expressions.range_from(0);
        if all(&editor).all(|value| helper_for(&mut editor, value).is_none()) {
            continue;
        }
        editor.repair();
        let mut helpers = BTreeMap::from_iter(
            all(&editor).filter_map(|value| Some((value, helper_for(&mut editor, value)?))),
        );
        let mut body = std::mem::take(&mut editor.function.body);
        for_each_statement(&mut body, &mut |statement, _| {
            if let Statement::Emit(range) = statement
                && let Some((value, helper)) = range.clone().find_map(|value| helpers.remove_entry(&value))
            {
                *statement = Statement::Block(calls_for(&mut editor, value, helper));
            }
        });
        editor.function.body = body;
        editor.repair();
        module.functions[handle] = editor.function;
    }
    calls::sort(module);
}

/// A `helper` takes each operand, with an `i64` as its bits. It may then also take whether the operation is signed.
fn calls_for(editor: &mut Editor, value: Value, helper: Handle<Function>) -> Block {
    let (ty, inner) = (editor.type_of(value), editor.inner_type_of(value));
    let (size, scalar) = inner.vector_size_and_scalar().expect("it is made of numbers");
    let (mut block, mut components) = (Block::new(), Vec::new());
    for index in 0..size.map_or(1, u32::from) {
        let operands = editor.operands(value);
        let component = |base| {
            let (size, scalar) = editor.inner_type_of(base).vector_size_and_scalar().expect("so is this");
            let expr = size.map_or(base, |_| editor.add(Expression::AccessIndex { base, index }));
            if scalar == Scalar::I64 {
                editor.add(Expression::As { expr, target: Scalar::U64 })
            } else {
                expr
            }
        };
        let mut arguments = Vec::from_iter(operands.into_iter().map(component));
        if arguments.len() < editor.module.functions[helper].arguments.len() {
            arguments.push(editor.truth(scalar.kind == ScalarKind::Sint));
        }
        let (call, result) = editor.call(helper, arguments);
        block.push(call, Default::default());
        components.extend(result.map(|expr| editor.add(Expression::As { expr, target: scalar })));
    }
    editor.function.expressions[value] = match size {
        Some(_) => Expression::Compose { ty, components },
        None => editor.function.expressions[components[0]].clone(),
    };
    block.push(emit(value), Default::default());
    block
}
