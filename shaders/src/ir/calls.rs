//! Changing which functions a module has, and which of them call which.

use naga::{Arena, Expression, Function, Handle, Module, Statement};

use super::{for_each_statement, statements};

/// The function of this `name`.
pub(crate) fn find(module: &Module, name: &str) -> Option<Handle<Function>> {
    module.functions.fetch_if(|function| function.name.as_deref() == Some(name))
}

/// Makes `function` a copy of `original` that keeps its own name. The module may then need [`sort`].
pub(crate) fn replace(
    module: &mut Module,
    function: Handle<Function>,
    original: Handle<Function>,
) -> &mut Function {
    let name = module.functions[function].name.take();
    module.functions[function] = Function { name, ..module.functions[original].clone() };
    &mut module.functions[function]
}

/// Makes each call in `function` go to the function that `new_callee` gives for its old one.
pub(crate) fn redirect(function: &mut Function, new_callee: impl Fn(Handle<Function>) -> Handle<Function>) {
    let Function { body, expressions, .. } = function;
    for_each_statement(body, &mut |statement, _| {
        if let Statement::Call { function: callee, result, .. } = statement {
            *callee = new_callee(*callee);
            result.iter().for_each(|&result| expressions[result] = Expression::CallResult(*callee));
        }
    });
}

/// The functions that `function` calls, once for each call.
pub(crate) fn callees(function: &Function) -> impl Iterator<Item = Handle<Function>> {
    statements(&function.body).filter_map(|(statement, _)| match statement {
        Statement::Call { function, .. } => Some(*function),
        _ => None,
    })
}

/// Puts each function after those that it calls, as naga wants. None may call itself.
pub(crate) fn sort(module: &mut Module) {
    let mut old = module.functions.take();
    let mut moved = vec![None; old.len()];
    let mut open = Vec::from_iter(old.iter().rev().map(|(handle, _)| handle));
    while let Some(handle) = open.pop() {
        let waited_for =
            Vec::from_iter(callees(&old[handle]).filter(|callee| moved[callee.index()].is_none()));
        if !waited_for.is_empty() {
            open.push(handle);
            open.extend(waited_for);
        } else if moved[handle.index()].is_none() {
            moved[handle.index()] = Some(move_function(&mut old, handle, &mut module.functions));
        }
    }
    let new_callee = |callee: Handle<Function>| moved[callee.index()].expect("all have moved");
    super::functions_mut(module).for_each(|function| redirect(function, new_callee));
}

fn move_function(
    from: &mut Arena<Function>,
    function: Handle<Function>,
    to: &mut Arena<Function>,
) -> Handle<Function> {
    to.append(std::mem::take(&mut from[function]), from.get_span(function))
}
