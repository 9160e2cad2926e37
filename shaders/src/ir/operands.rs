//! The expressions that an expression or a statement refers to. naga keeps its own list private.
//!
//! Ray queries and cooperative matrices are left out, since no shader is validated with those capabilities.

use naga::{AtomicFunction, Expression, GatherMode, Handle, ImageQuery, SampleLevel, Statement};

type Operands<'a> = Vec<&'a mut Handle<Expression>>;

fn with<'a, const N: usize, const M: usize>(
    required: [&'a mut Handle<Expression>; N],
    optional: [&'a mut Option<Handle<Expression>>; M],
) -> Operands<'a> {
    required.into_iter().chain(optional.into_iter().flatten()).collect()
}

pub(crate) fn of_expression(expression: &mut Expression) -> Operands<'_> {
    match expression {
        Expression::Compose { components, .. } => components.iter_mut().collect(),
        Expression::AccessIndex { base: only, .. }
        | Expression::Splat { value: only, .. }
        | Expression::Swizzle { vector: only, .. }
        | Expression::Load { pointer: only }
        | Expression::Unary { expr: only, .. }
        | Expression::Derivative { expr: only, .. }
        | Expression::Relational { argument: only, .. }
        | Expression::As { expr: only, .. }
        | Expression::Bitcast { expr: only, .. }
        | Expression::ArrayLength(only) => vec![only],
        Expression::Access { base, index } => vec![base, index],
        Expression::Binary { left, right, .. } => vec![left, right],
        Expression::Select { condition, accept, reject } => vec![condition, accept, reject],
        Expression::Math { arg, arg1, arg2, arg3, .. } => with([arg], [arg1, arg2, arg3]),
        Expression::ImageQuery { image, query: ImageQuery::Size { level } } => with([image], [level]),
        Expression::ImageQuery { image, .. } => vec![image],
        Expression::ImageLoad { image, coordinate, array_index, sample, level } => {
            with([image, coordinate], [array_index, sample, level])
        }
        Expression::ImageSample {
            image, sampler, coordinate, array_index, offset, level, depth_ref, ..
        } => {
            let mut operands = with([image, sampler, coordinate], [array_index, offset, depth_ref]);
            match level {
                SampleLevel::Auto | SampleLevel::Zero => {}
                SampleLevel::Exact(level) | SampleLevel::Bias(level) => operands.push(level),
                SampleLevel::Gradient { x, y } => operands.extend([x, y]),
            }
            operands
        }
        _ => Vec::new(),
    }
}

/// What `statement` reads before its blocks run, and the expression that stands for its result.
pub(crate) fn of_statement(statement: &mut Statement) -> (Operands<'_>, Option<&mut Handle<Expression>>) {
    match statement {
        Statement::If { condition: only, .. } | Statement::Switch { selector: only, .. } => {
            (vec![only], None)
        }
        Statement::Return { value } => (with([], [value]), None),
        Statement::Store { pointer, value } => (vec![pointer, value], None),
        Statement::ImageStore { image, coordinate, array_index, value }
        | Statement::ImageAtomic { image, coordinate, array_index, value, .. } => {
            (with([image, coordinate, value], [array_index]), None)
        }
        Statement::Atomic { pointer, fun: AtomicFunction::Exchange { compare }, value, result } => {
            (with([pointer, value], [compare]), result.as_mut())
        }
        Statement::Atomic { pointer, value, result, .. } => (vec![pointer, value], result.as_mut()),
        Statement::Call { arguments, result, .. } => (arguments.iter_mut().collect(), result.as_mut()),
        Statement::SubgroupBallot { predicate, result } => (with([], [predicate]), Some(result)),
        Statement::SubgroupGather {
            mode:
                GatherMode::Broadcast(lane)
                | GatherMode::Shuffle(lane)
                | GatherMode::ShuffleDown(lane)
                | GatherMode::ShuffleUp(lane)
                | GatherMode::ShuffleXor(lane)
                | GatherMode::QuadBroadcast(lane),
            argument,
            result,
        } => (vec![argument, lane], Some(result)),
        Statement::WorkGroupUniformLoad { pointer: argument, result }
        | Statement::SubgroupGather { argument, result, .. }
        | Statement::SubgroupCollectiveOperation { argument, result, .. }
        | Statement::SubgroupBallotFindBit { argument, result, .. } => (vec![argument], Some(result)),
        _ => (Vec::new(), None),
    }
}

/// The same as [`of_statement`], only to read them, and with the condition that ends a loop.
pub(crate) fn read_by(statement: &Statement) -> (Vec<Handle<Expression>>, Option<Handle<Expression>>) {
    match *statement {
        Statement::If { condition: only, .. } | Statement::Switch { selector: only, .. } => {
            (vec![only], None)
        }
        Statement::Loop { break_if, .. } => (break_if.into_iter().collect(), None),
        Statement::Block(_) => (Vec::new(), None),
        _ => {
            let mut copy = statement.clone();
            let (operands, result) = of_statement(&mut copy);
            (operands.into_iter().map(|operand| *operand).collect(), result.copied())
        }
    }
}
