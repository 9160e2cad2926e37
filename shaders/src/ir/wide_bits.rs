//! Gives 64-bit integers the built-in functions on bits, which SPIR-V and the CPU have only for 32. Each becomes a call of its
//! function in `wide_bits.wgsl`, component by component.

use naga::{Block, Expression, MathFunction, Module, Scalar, ScalarKind, Statement, TypeInner};

use super::editor::{Editor, Value, emit};
use super::{calls, for_each_statement};

pub(crate) const FUNCTIONS: &str = include_str!("../../wgsl/wide_bits.wgsl");

fn name_of(function: MathFunction) -> Option<&'static str> {
    Some(match function {
        MathFunction::CountOneBits => "tf_count_ones",
        MathFunction::CountLeadingZeros => "tf_count_leading_zeros",
        MathFunction::CountTrailingZeros => "tf_count_trailing_zeros",
        MathFunction::FirstLeadingBit => "tf_first_leading_bit",
        MathFunction::FirstTrailingBit => "tf_first_trailing_bit",
        MathFunction::ReverseBits => "tf_reverse_bits",
        MathFunction::ExtractBits => "tf_extract_bits",
        MathFunction::InsertBits => "tf_insert_bits",
        _ => return None,
    })
}

fn is_wide_call(editor: &mut Editor, value: Value) -> bool {
    matches!(editor.function.expressions[value], Expression::Math { fun, .. } if name_of(fun).is_some())
        && editor.inner_type_of(value).scalar_width() == Some(8)
}

/// `module` must have the [`FUNCTIONS`].
pub(crate) fn replace(module: &mut Module) {
    for handle in Vec::from_iter(module.functions.iter().map(|(handle, _)| handle)) {
        let function = module.functions[handle].clone();
        let mut editor = Editor::new(module, function);
        if !editor.function.expressions.range_from(0).any(|value| is_wide_call(&mut editor, value)) {
            continue;
        }
        editor.repair();
        let mut body = std::mem::take(&mut editor.function.body);
        for_each_statement(&mut body, &mut |statement, _| {
            if let Statement::Emit(range) = statement
                && let Some(value) = range.clone().find(|&value| is_wide_call(&mut editor, value))
            {
                *statement = Statement::Block(calls_for(&mut editor, value));
            }
        });
        editor.function.body = body;
        editor.repair();
        module.functions[handle] = editor.function;
    }
    calls::sort(module);
}

fn calls_for(editor: &mut Editor, value: Value) -> Block {
    let Expression::Math { fun, .. } = editor.function.expressions[value] else { unreachable!("it is one") };
    let helper = name_of(fun).and_then(|name| calls::find(editor.module, name)).expect("the module has it");
    let (ty, inner) = (editor.type_of(value), editor.inner_type_of(value));
    let (size, scalar) = inner.vector_size_and_scalar().expect("it is made of integers");
    let (mut block, mut components) = (Block::new(), Vec::new());
    for index in 0..size.map_or(1, u32::from) {
        let operands = editor.operands(value);
        let component = |base| match editor.inner_type_of(base) {
            TypeInner::Vector { .. } => {
                let expr = editor.add(Expression::AccessIndex { base, index });
                editor.add(Expression::As { expr, target: Scalar::U64 })
            }
            TypeInner::Scalar(Scalar::I64) => editor.add(Expression::As { expr: base, target: Scalar::U64 }),
            _ => base,
        };
        let mut arguments = Vec::from_iter(operands.into_iter().map(component));
        arguments.push(editor.truth(scalar.kind == ScalarKind::Sint));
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
