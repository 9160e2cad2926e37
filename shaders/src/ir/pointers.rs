//! Pointer parameters that reach a field, an element or a buffer.
//!
//! SPIR-V lets a function take only a pointer to a whole local variable. So each call that passes any other pointer
//! gets a copy of its callee, which takes the variable and the indices, and follows the same path itself. Nothing is
//! copied in or out, so the result is right even if two such pointers turn out to be equal.

use std::collections::HashMap;

use naga::{
    AddressSpace, Arena, Expression, Function, FunctionArgument, GlobalVariable, Handle, Module, Scalar,
    Span, Statement, Type, TypeInner, UniqueArena,
};

use super::repair::repair;
use super::{for_each_statement, functions};

/// How a pointer was reached from its variable.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Path {
    root: Root,
    /// Each is a constant index, or `None` for one that the caller passes.
    steps: Vec<Option<u32>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Root {
    Global(Handle<GlobalVariable>),
    /// A local variable, which the caller passes by a pointer of this type.
    Local(Handle<Type>),
}

/// By parameter: the path that a copy of a function follows, or `None` where it takes the argument as written.
type Paths = Vec<Option<Path>>;

/// Rewrites the calls. A function whose parameters point into buffers is kept only as such copies.
pub(super) fn specialise(module: &mut Module) {
    let spaces = |function: &Function, types: &UniqueArena<Type>| -> Vec<_> {
        function.arguments.iter().filter_map(|argument| types[argument.ty].inner.pointer_space()).collect()
    };
    if functions(module).all(|function| spaces(function, &module.types).is_empty()) {
        return;
    }
    let old = module.functions.take();
    let mut pass = Pass { old: &old, new: Arena::new(), copies: HashMap::new(), types: &mut module.types };
    for (handle, function) in old.iter() {
        if spaces(function, pass.types).iter().all(|&space| space == AddressSpace::Function) {
            pass.copy_of(handle, vec![None; function.arguments.len()]);
        }
    }
    module.entry_points.iter_mut().for_each(|entry| pass.redirect_calls(&mut entry.function, false));
    module.functions = pass.new;
}

struct Pass<'a> {
    old: &'a Arena<Function>,
    new: Arena<Function>,
    copies: HashMap<(Handle<Function>, Paths), Handle<Function>>,
    types: &'a mut UniqueArena<Type>,
}

impl Pass<'_> {
    fn copy_of(&mut self, original: Handle<Function>, paths: Paths) -> Handle<Function> {
        let key = (original, paths);
        if let Some(&copy) = self.copies.get(&key) {
            return copy;
        }
        let (mut function, has_paths) = (self.old[original].clone(), key.1.iter().any(Option::is_some));
        if has_paths {
            self.follow_paths(&mut function, &key.1);
        }
        self.redirect_calls(&mut function, has_paths);
        let copy = self.new.append(function, self.old.get_span(original));
        self.copies.insert(key, copy);
        copy
    }

    /// Replaces each parameter that has a path by the path's variable and indices.
    fn follow_paths(&mut self, function: &mut Function, paths: &Paths) {
        let index_type = self.type_for(TypeInner::Scalar(Scalar::U32));
        let Function { arguments, expressions, .. } = function;
        let (written, parameters) = (expressions.range_from(0), std::mem::take(arguments));
        let mut take = |ty, name| {
            arguments.push(FunctionArgument { name, ty, binding: None });
            Expression::FunctionArgument(arguments.len() as u32 - 1)
        };
        let mut replacements = Vec::new();
        for (parameter, path) in parameters.into_iter().zip(paths) {
            let mut value = match path.as_ref().map(|path| path.root) {
                None => take(parameter.ty, parameter.name),
                Some(Root::Local(ty)) => take(ty, parameter.name),
                Some(Root::Global(global)) => Expression::GlobalVariable(global),
            };
            for step in path.iter().flat_map(|path| &path.steps) {
                let base = expressions.append(value, Span::UNDEFINED);
                value = match *step {
                    Some(index) => Expression::AccessIndex { base, index },
                    None => Expression::Access {
                        base,
                        index: expressions.append(take(index_type, None), Span::UNDEFINED),
                    },
                };
            }
            replacements.push(value);
        }
        for value in written {
            if let Expression::FunctionArgument(number) = expressions[value] {
                expressions[value] = replacements[number as usize].clone();
            }
        }
    }

    /// Makes each call in `function` go to the copy that suits its arguments.
    fn redirect_calls(&mut self, function: &mut Function, mut needs_repair: bool) {
        let mut body = std::mem::take(&mut function.body);
        for_each_statement(&mut body, &mut |statement, _| {
            let Statement::Call { function: callee, arguments, result } = statement else { return };
            let mut paths = Paths::new();
            for argument in std::mem::take(arguments) {
                let (path, parts) = self.path_of(function, argument).unzip();
                needs_repair |= path.is_some();
                paths.push(path);
                arguments.extend(parts.unwrap_or(vec![argument]));
            }
            // The validator refuses a call with the wrong count of arguments, so long as it gets to see one.
            paths.resize(self.old[*callee].arguments.len(), None);
            *callee = self.copy_of(*callee, paths);
            result.iter().for_each(|&result| function.expressions[result] = Expression::CallResult(*callee));
        });
        function.body = body;
        if needs_repair {
            repair(function, |_| unreachable!("no statement has moved, so no value is spilled"));
        }
    }

    /// The path of `argument` and what a caller passes in its place. `None` if it can be passed as it is.
    fn path_of(
        &mut self,
        function: &mut Function,
        argument: Handle<Expression>,
    ) -> Option<(Path, Vec<Handle<Expression>>)> {
        let (mut base, mut steps, mut indices) = (argument, Vec::new(), Vec::new());
        let root = loop {
            match function.expressions[base] {
                Expression::AccessIndex { base: outer, index } => {
                    steps.push(Some(index));
                    base = outer;
                }
                Expression::Access { base: outer, index } => {
                    steps.push(None);
                    indices.push(Expression::As { expr: index, target: Scalar::U32 });
                    base = outer;
                }
                Expression::GlobalVariable(global) => break Root::Global(global),
                _ if steps.is_empty() => return None,
                Expression::LocalVariable(local) => {
                    let base = function.local_variables[local].ty;
                    break Root::Local(
                        self.type_for(TypeInner::Pointer { base, space: AddressSpace::Function }),
                    );
                }
                Expression::FunctionArgument(number) => {
                    let ty = function.arguments[number as usize].ty;
                    break self.types[ty].inner.pointer_space().map(|_| Root::Local(ty))?;
                }
                _ => return None,
            }
        };
        steps.reverse();
        let variable = matches!(root, Root::Local(_)).then_some(base);
        let indices =
            indices.into_iter().rev().map(|index| function.expressions.append(index, Span::UNDEFINED));
        Some((Path { root, steps }, variable.into_iter().chain(indices).collect()))
    }

    fn type_for(&mut self, inner: TypeInner) -> Handle<Type> {
        self.types.insert(Type { name: None, inner }, Span::UNDEFINED)
    }
}
