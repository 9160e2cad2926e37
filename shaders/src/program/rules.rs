//! What valid WGSL a task may not contain, and the bound on its spawns.

use naga::{AddressSpace, Block, Module, Statement, StorageAccess};

use super::{
    Binding, BindingKind,
    tags::{MAX_SPAWNS, TaggedTask},
};
use crate::{CompileError, Source, compose, glue, tokens::Declaration};

fn offset(span: naga::Span) -> usize {
    span.to_range().map_or(0, |range| range.start)
}

/// A module-scope name holds for the whole module, the scheduler included.
pub(super) fn check_names(source: &Source, declarations: &[Declaration]) -> Result<(), CompileError> {
    for name in declarations.iter().map(|declaration| declaration.name) {
        if compose::is_borrowed_name(name.text) {
            return Err(source.error_at(name.start, format!("`{}` would hide WGSL's own", name.text)));
        }
    }
    match crate::tokens::tokenize(&source.text).iter().find(|token| token.text.starts_with(glue::PREFIX)) {
        Some(name) => {
            Err(source.error_at(name.start, format!("names that start `{}` are the runtime's", glue::PREFIX)))
        }
        None => Ok(()),
    }
}

/// The blocks directly inside `statement`.
fn blocks_of(statement: &Statement) -> Vec<&Block> {
    match statement {
        Statement::Block(block) => vec![block],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Switch { cases, .. } => cases.iter().map(|case| &case.body).collect(),
        Statement::Loop { body, continuing, .. } => vec![body, continuing],
        _ => Vec::new(),
    }
}

/// Lanes run unrelated tasks, or none, so a task cannot work with its neighbours.
pub(super) fn check_statements(source: &Source, module: &Module) -> Result<(), CompileError> {
    if let Some(entry_point) = module.entry_points.first() {
        return Err(
            source.error(format!("`{}` is an entry point; the runtime supplies those", entry_point.name))
        );
    }
    let mut blocks: Vec<&Block> = module.functions.iter().map(|(_, function)| &function.body).collect();
    while let Some(block) = blocks.pop() {
        for (statement, &span) in block.span_iter() {
            let refused = match statement {
                Statement::ControlBarrier(_) | Statement::MemoryBarrier(_) => "a barrier",
                Statement::SubgroupBallot { .. }
                | Statement::SubgroupBallotFindBit { .. }
                | Statement::SubgroupGather { .. }
                | Statement::SubgroupCollectiveOperation { .. } => "a sub-group operation",
                _ => {
                    blocks.extend(blocks_of(statement));
                    continue;
                }
            };
            return Err(source.error_at(offset(span), format!("a task cannot use {refused}")));
        }
    }
    Ok(())
}

/// The program's buffers. Any other module-scope state is refused.
pub(super) fn bindings(source: &Source, module: &Module) -> Result<Vec<Binding>, CompileError> {
    if let Some((handle, _)) = module.overrides.iter().next() {
        let at = offset(module.overrides.get_span(handle));
        return Err(source.error_at(at, "a program cannot have an `override`; use a `const` or a uniform"));
    }
    let binding = |(handle, global): (_, &naga::GlobalVariable)| {
        let name = global.name.clone().unwrap_or_default();
        let at = offset(module.global_variables.get_span(handle));
        let refuse =
            |what| Err(source.error_at(at, format!("`{name}` is {what}; tasks can share only buffers")));
        let kind = match global.space {
            AddressSpace::Uniform => BindingKind::Uniform,
            AddressSpace::Storage { access } if access.contains(StorageAccess::STORE) => {
                BindingKind::Writable
            }
            AddressSpace::Storage { .. } => BindingKind::ReadOnly,
            AddressSpace::WorkGroup => return refuse("work-group memory"),
            AddressSpace::Private => return refuse("private memory, which would outlive the task"),
            _ => return refuse("not a buffer"),
        };
        let min_bytes = module.types[global.ty].inner.try_size(module.to_ctx()).unwrap_or(u32::MAX);
        Ok(Binding { name, kind, min_bytes })
    };
    module.global_variables.iter().map(binding).collect()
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

/// A task cannot be suspended, so it starts only with room for this many spawns.
pub(super) fn spawn_bound(source: &Source, module: &Module, task: &TaggedTask) -> Result<u32, CompileError> {
    let name = task.function.name;
    let spawn = glue::spawn_name(name.text);
    // naga puts each function after those that it calls.
    let (mut per_function, mut inferred) = (Vec::new(), 0);
    for (_, function) in module.functions.iter() {
        let is_spawn = function.name.as_deref() == Some(&spawn);
        let spawns = if is_spawn { 1 } else { spawns_in(&function.body, &per_function) };
        if function.name.as_deref() == Some(name.text) {
            inferred = spawns;
        }
        per_function.push(spawns);
    }
    match task.declared_spawns.map_or(inferred, |declared| declared.min(inferred)) {
        bound @ 0..=MAX_SPAWNS => Ok(bound.max(1)),
        _ => Err(source.error_at(
            name.start,
            format!(
                "`{}` spawns in a loop or more than {MAX_SPAWNS} times: bound it with `/// @spawns N`, or spawn a range",
                name.text
            ),
        )),
    }
}
