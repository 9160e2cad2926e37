//! Makes a function valid again after a pass has moved its statements or replaced its expressions.
//!
//! naga wants each expression after its operands in the arena, emitted before its use, and used only inside the block
//! that emitted it. So the function is copied in the order in which it runs. An expression that no statement emits is
//! computed at each use. One that is used outside its block is *spilled*: stored in a new variable, and loaded again.

use std::collections::HashMap;

use naga::{Block, Expression, Function, Handle, LocalVariable, Range, Span, Statement, Type};

use super::{blocks_of_mut, operands};

type Value = Handle<Expression>;

/// `type_of` is asked only for the values that are spilled.
pub(super) fn repair(function: &mut Function, mut type_of: impl FnMut(Value) -> Handle<Type>) {
    let mut spills = HashMap::new();
    // A value is stored where it is made, which is before any use shows that it must be. So one copy finds the spills.
    let mut copy = Copier::copy(function, &spills);
    if !copy.escaped.is_empty() {
        for value in copy.escaped {
            let variable = LocalVariable { name: None, ty: type_of(value), init: None };
            let variables = &mut function.local_variables;
            spills.entry(value).or_insert_with(|| variables.append(variable, Span::UNDEFINED));
        }
        copy = Copier::copy(function, &spills);
    }
    *function = copy.new;
}

/// What has become of one of the old function's expressions.
#[derive(Clone, Copy)]
enum State {
    NotEmitted,
    InScope(Value),
    OutOfScope,
}

struct Copier<'a> {
    old: &'a Function,
    new: Function,
    /// By the old function's expression.
    states: Vec<State>,
    /// The expressions that are in scope, innermost last.
    scope: Vec<Value>,
    spills: &'a HashMap<Value, Handle<LocalVariable>>,
    /// The values that were used out of scope, and have no variable.
    escaped: Vec<Value>,
}

impl<'a> Copier<'a> {
    fn copy(old: &'a Function, spills: &'a HashMap<Value, Handle<LocalVariable>>) -> Self {
        let new = Function {
            name: old.name.clone(),
            arguments: old.arguments.clone(),
            result: old.result.clone(),
            local_variables: old.local_variables.clone(),
            diagnostic_filter_leaf: old.diagnostic_filter_leaf,
            ..Function::default()
        };
        let states = vec![State::NotEmitted; old.expressions.len()];
        let mut copier = Self { old, new, states, scope: Vec::new(), spills, escaped: Vec::new() };
        let mut start = Block::new();
        for (variable, LocalVariable { init, .. }) in old.local_variables.iter() {
            copier.new.local_variables[variable].init = init.map(|init| copier.operand(init, &mut start));
        }
        start.extend_block(copier.statements(old.body.clone()));
        copier.new.body = start;
        copier
    }

    fn statements(&mut self, old: Block) -> Block {
        let mut block = Block::new();
        for (mut statement, span) in old.span_into_iter() {
            if let Statement::Emit(range) = statement {
                for value in range {
                    let copy = self.compute(value, &mut block);
                    self.define(value, copy, &mut block);
                }
                continue;
            }
            let (operands, result) = operands::of_statement(&mut statement);
            operands.into_iter().for_each(|operand| *operand = self.operand(*operand, &mut block));
            let result = result.map(|result| {
                let copy = self.new.expressions.append(self.old.expressions[*result].clone(), span);
                (std::mem::replace(result, copy), copy)
            });
            self.inner_blocks(&mut statement);
            block.push(statement, span);
            result.into_iter().for_each(|(value, copy)| self.define(value, copy, &mut block));
        }
        block
    }

    fn inner_blocks(&mut self, statement: &mut Statement) {
        let outer = self.scope.len();
        // A loop's `continuing` block is inside the scope of its body.
        if let Statement::Loop { body, continuing, break_if } = statement {
            *body = self.statements(std::mem::take(body));
            *continuing = self.statements(std::mem::take(continuing));
            *break_if = break_if.map(|condition| self.operand(condition, continuing));
            return self.leave_scope(outer);
        }
        for block in blocks_of_mut(statement) {
            *block = self.statements(std::mem::take(block));
            self.leave_scope(outer);
        }
    }

    fn leave_scope(&mut self, outer: usize) {
        self.scope.drain(outer..).for_each(|value| self.states[value.index()] = State::OutOfScope);
    }

    fn define(&mut self, value: Value, copy: Value, block: &mut Block) {
        self.states[value.index()] = State::InScope(copy);
        self.scope.push(value);
        if let Some(&variable) = self.spills.get(&value) {
            let pointer = self.append(Expression::LocalVariable(variable), Span::UNDEFINED, block);
            block.push(Statement::Store { pointer, value: copy }, Span::UNDEFINED);
        }
    }

    /// The new function's expression for `value`, for use at the end of `block`.
    fn operand(&mut self, value: Value, block: &mut Block) -> Value {
        // No variable can hold a pointer, and a constant must stay one. So these are made again from their operands.
        let is_remade = matches!(
            self.old.expressions[value],
            Expression::Access { .. }
                | Expression::AccessIndex { .. }
                | Expression::Compose { .. }
                | Expression::Splat { .. }
        );
        match (self.states[value.index()], self.spills.get(&value)) {
            (State::InScope(copy), _) => copy,
            (State::OutOfScope, Some(&variable)) => {
                let pointer = self.append(Expression::LocalVariable(variable), Span::UNDEFINED, block);
                self.append(Expression::Load { pointer }, Span::UNDEFINED, block)
            }
            (State::OutOfScope, None) if !is_remade => {
                self.escaped.push(value);
                // This copy is thrown away, so any expression will do.
                self.append(Expression::FunctionArgument(0), Span::UNDEFINED, block)
            }
            _ => self.compute(value, block),
        }
    }

    fn compute(&mut self, value: Value, block: &mut Block) -> Value {
        let mut expression = self.old.expressions[value].clone();
        for operand in operands::of_expression(&mut expression) {
            *operand = self.operand(*operand, block);
        }
        self.append(expression, self.old.expressions.get_span(value), block)
    }

    fn append(&mut self, expression: Expression, span: Span, block: &mut Block) -> Value {
        let is_emitted = !expression.needs_pre_emit();
        let value = self.new.expressions.append(expression, span);
        block.extend(is_emitted.then(|| (Statement::Emit(Range::new_from_bounds(value, value)), span)));
        value
    }
}
