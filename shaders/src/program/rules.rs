//! What valid WGSL a task may not contain, and the bound on its spawns.

use naga::{Block, Expression, Module, SampleLevel, Statement};

use super::tags::{MAX_SPAWNS, Tagged};
use crate::ir::{blocks_of, offset};
use crate::{CompileError, Source, ir};

/// Lanes run unrelated tasks, or none, so a task cannot work with its neighbours.
pub(super) fn check_statements(source: &Source, module: &Module) -> Result<(), CompileError> {
    if let Some(entry_point) = module.entry_points.first() {
        return Err(
            source.error(format!("`{}` is an entry point; the runtime supplies those", entry_point.name))
        );
    }
    for (statement, span) in ir::functions(module).flat_map(|function| ir::statements(&function.body)) {
        let refused = match statement {
            Statement::ControlBarrier(_) | Statement::MemoryBarrier(_) => "a barrier",
            Statement::SubgroupBallot { .. }
            | Statement::SubgroupBallotFindBit { .. }
            | Statement::SubgroupGather { .. }
            | Statement::SubgroupCollectiveOperation { .. } => "a sub-group operation",
            Statement::Kill => "`discard`",
            _ => continue,
        };
        return Err(source.error_at(offset(span), format!("a task cannot use {refused}")));
    }
    for expressions in ir::functions(module).map(|function| &function.expressions) {
        let needs_neighbours = |expression: &Expression| {
            matches!(
                expression,
                Expression::Derivative { .. }
                    | Expression::ImageSample { level: SampleLevel::Auto | SampleLevel::Bias(_), .. }
            )
        };
        if let Some(found) = expressions.fetch_if(needs_neighbours) {
            let problem = "a task cannot use derivatives; to sample a texture, use `textureSampleLevel`";
            return Err(source.error_at(offset(expressions.get_span(found)), problem));
        }
    }
    Ok(())
}

/// The most spawns on any path through `block`, given those of each function. `u32::MAX` if a loop has one.
fn spawns_in(block: &Block, per_function: &[u32]) -> u32 {
    let in_statement = |statement: &Statement| {
        let inner = blocks_of(statement).into_iter().map(|block| spawns_in(block, per_function)).max();
        match (statement, inner.unwrap_or(0)) {
            (Statement::Call { function, .. }, _) => per_function[function.index()],
            (Statement::Loop { .. }, 1..) => u32::MAX,
            (_, inner) => inner,
        }
    };
    block.iter().map(in_statement).fold(0, u32::saturating_add)
}

/// For each function: the most calls on any path through it of the functions whose names are `counted`.
pub(super) fn most_calls(module: &Module, counted: impl Fn(&str) -> bool) -> Vec<u32> {
    // naga puts each function after those that it calls.
    let mut per_function = Vec::new();
    for (_, function) in module.functions.iter() {
        let is_counted = function.name.as_deref().is_some_and(&counted);
        per_function.push(if is_counted { 1 } else { spawns_in(&function.body, &per_function) });
    }
    per_function
}

/// A task cannot be suspended, so it starts only with room for all its spawns and emits. This has each task's.
pub(super) fn spawn_bounds(
    source: &Source,
    module: &Module,
    tagged: &[Tagged],
) -> Result<Vec<u32>, CompileError> {
    let stages = |name: &str| {
        let names = |tag: &Tagged, name| Some(tag.function.name.text) == name;
        tagged.iter().any(|tag| {
            (tag.is_output() && names(tag, Some(name)))
                || (tag.is_task() && names(tag, name.strip_prefix("spawn_").or(name.strip_prefix("defer_"))))
        })
    };
    let per_function = most_calls(module, stages);
    let bound = |task: &Tagged| {
        let name = task.function.name;
        let place =
            module.functions.iter().position(|(_, function)| function.name.as_deref() == Some(name.text));
        match place.map_or(0, |place| per_function[place]).min(task.spawns.unwrap_or(u32::MAX)) {
            bound @ 0..=MAX_SPAWNS => Ok(bound),
            _ => Err(source.error_at(
                name.start,
                format!("`{}` spawns or emits in a loop, or more than {MAX_SPAWNS} times: bound it with `/// @spawns N`, or spawn a range", name.text),
            )),
        }
    };
    tagged.iter().filter(|tag| tag.is_task()).map(bound).collect()
}

/// Whether any function does arithmetic on floats, which devices may round in different ways.
pub(super) fn rounds(module: &Module, info: &naga::valid::ModuleInfo) -> bool {
    module.functions.iter().any(|(handle, function)| {
        let is_float = |value: naga::Handle<Expression>| {
            info[handle][value].ty.inner_with(&module.types).scalar_kind() == Some(naga::ScalarKind::Float)
        };
        function.expressions.iter().any(|(value, expression)| match *expression {
            Expression::Math { arg, .. } => is_float(arg) || is_float(value),
            Expression::Binary { .. } | Expression::As { .. } => is_float(value),
            _ => false,
        })
    })
}
