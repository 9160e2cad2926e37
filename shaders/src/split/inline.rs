//! Readies a task for the other steps. Afterwards its parameters are variables, every wait is in its own body, and none is in a
//! `continuing` block.

use std::collections::HashMap;

use naga::{Arena, Block, Expression, Function, Handle, Span, Statement, SwitchCase, SwitchValue};

use super::effects::Functions;
use super::{Verb, guards};
use crate::ir::editor::{Editor, Value, Variable, block, emit, when};
use crate::ir::{Exits, blocks_of_mut, for_each_statement, operands};

/// For a task whose callers may take its base case: its function, and whether it is a range.
type Guarded<'a> = dyn Fn(usize) -> Option<(Handle<Function>, bool)> + 'a;

/// Returns the variables that have the parameters.
pub(super) fn prepare(editor: &mut Editor, functions: &Functions, guarded: &Guarded) -> Vec<Variable> {
    let (variables, mut body) = parameters_to_variables(editor);
    body.extend_block(std::mem::take(&mut editor.function.body));
    inline_helpers(editor, functions, &mut body);
    inline_guards(editor, functions, guarded, &mut body);

    // What a `continuing` block uses of its loop's body must be in a variable before it can come first.
    let is_rotated =
        |editor: &Editor, continuing: &Block| functions.of_block(&editor.function, continuing).waits();
    for_each_statement_last(&mut body, &mut |statement, _| match statement {
        Statement::Loop { body, continuing, .. } if is_rotated(editor, continuing) => {
            *body = block([Statement::Block(std::mem::take(body))]);
        }
        _ => {}
    });
    editor.function.body = body;
    editor.repair();

    let mut body = std::mem::take(&mut editor.function.body);
    for_each_statement_last(&mut body, &mut |statement, _| match statement {
        Statement::Loop { continuing, .. } if is_rotated(editor, continuing) => rotate(editor, statement),
        _ => {}
    });
    editor.function.body = body;
    editor.repair();
    variables
}

/// Calls `change` on every statement in `block`, after those inside it.
fn for_each_statement_last(block: &mut Block, change: &mut impl FnMut(&mut Statement, Span)) {
    for (statement, span) in block.span_iter_mut() {
        blocks_of_mut(statement).into_iter().for_each(|inner| for_each_statement_last(inner, change));
        change(statement, span.copied().unwrap_or_default());
    }
}

/// A continuation has other parameters. Returns the variables, and the statements that set them.
fn parameters_to_variables(editor: &mut Editor) -> (Vec<Variable>, Block) {
    let types = Vec::from_iter(editor.function.arguments.iter().map(|argument| argument.ty));
    let variables = Vec::from_iter(types.into_iter().map(|ty| editor.variable(ty)));
    for value in editor.function.expressions.range_from(0) {
        if let Expression::FunctionArgument(number) = editor.function.expressions[value] {
            editor.replace_by_load(value, variables[number as usize]);
        }
    }
    let stores = block((0..).zip(&variables).map(|(number, &variable)| {
        let argument = editor.add(Expression::FunctionArgument(number));
        editor.store(variable, argument)
    }));
    (variables, stores)
}

/// Moves a loop's `continuing` block to the start of every trip but the first.
fn rotate(editor: &mut Editor, statement: &mut Statement) {
    let Statement::Loop { body, mut continuing, break_if } = std::mem::replace(statement, Statement::Break)
    else {
        unreachable!("it is a loop")
    };
    let has_started = editor.flag();
    continuing
        .extend(break_if.map(|condition| (when(condition, block([Statement::Break])), Span::UNDEFINED)));
    let mut rotated = block([when(editor.load(has_started), continuing), editor.set(has_started, true)]);
    rotated.extend_block(body);
    let rotated = Statement::Loop { body: rotated, continuing: Block::new(), break_if: None };
    *statement = Statement::Block(block([editor.set(has_started, false), rotated]));
}

fn inline_helpers(editor: &mut Editor, functions: &Functions, body: &mut Block) {
    // This goes on into what it has put in.
    for_each_statement(body, &mut |statement, _| match statement {
        Statement::Call { function, arguments, result }
            if functions.verb(*function).is_none() && functions.waits(*function) =>
        {
            let helper = editor.module.functions[*function].clone();
            let mut inlined = inlined(editor, &helper, arguments, *result);
            // A helper's forks end before it returns. Only by way of a buffer could its caller tell.
            let effects = functions.of(*function);
            if effects.forks && effects.uses_buffers() {
                inlined.push(editor.call(functions.marker(Verb::WaitForks), Vec::new()).0, Span::UNDEFINED);
            }
            *statement = Statement::Block(inlined);
        }
        _ => {}
    });
}

fn inline_guards(editor: &mut Editor, functions: &Functions, guarded: &Guarded, body: &mut Block) {
    // A guard uses its call's result at once. That would make a task wait for any fork that writes.
    let all = functions.of_block(&editor.function, body);
    for_each_statement_last(body, &mut |statement, span| {
        if let Statement::Call { function, arguments, result } = statement
            && let Some(verb @ (Verb::Call(task) | Verb::Fork(task))) = functions.verb(*function)
            && let Some((callee, is_range)) = guarded(task)
            && !(is_range && verb == Verb::Fork(task))
            && !(result.is_some() && all.forks && all.writes)
            && let Some(helper) = guards::helper(&editor.module.functions[callee], functions, *function, span)
        {
            *statement = Statement::Block(inlined(editor, &helper, arguments, *result));
        }
    });
}

fn inlined(editor: &mut Editor, helper: &Function, arguments: &[Value], result: Option<Value>) -> Block {
    let variables = Vec::from_iter(helper.local_variables.iter().map(|(_, local)| editor.variable(local.ty)));
    let (mut copier, mut start) = (Copier::new(&helper.expressions), Block::new());
    // WGSL refuses a constant index or divisor that is out of range, even in a branch that is never taken.
    let passed = |&argument: &Value| {
        if !is_constant(editor, argument) {
            return argument;
        }
        let ty = editor.type_of(argument);
        let variable = editor.variable(ty);
        start.push(editor.store(variable, argument), Span::UNDEFINED);
        editor.load(variable)
    };
    let arguments = Vec::from_iter(arguments.iter().map(passed));
    for (value, expression) in helper.expressions.iter() {
        match *expression {
            Expression::FunctionArgument(number) => copier.bind(value, arguments[number as usize]),
            Expression::LocalVariable(local) => copier.bind(value, editor.pointer(variables[local.index()])),
            _ => _ = copier.copy(editor, value),
        }
    }
    start.extend_block(block(helper.local_variables.iter().zip(&variables).map(
        |((_, local), &variable)| {
            let value = local
                .init
                .map_or_else(|| editor.add(Expression::ZeroValue(local.ty)), |init| copier.copies[&init]);
            editor.store(variable, value)
        },
    )));

    let returns = Returns {
        result: helper.result.as_ref().map(|result| editor.variable(result.ty)),
        has_returned: editor.flag(),
    };
    let mut body = copier.block(helper.body.clone());
    returns.replace(editor, &mut body, false);
    let only_case = SwitchCase { value: SwitchValue::Default, body, fall_through: false };
    start.extend_block(block([
        editor.set(returns.has_returned, false),
        Statement::Switch { selector: editor.word(0), cases: vec![only_case] },
    ]));
    if let Some((value, variable)) = result.zip(returns.result) {
        editor.replace_by_load(value, variable);
        start.push(emit(value), Span::UNDEFINED);
    }
    start
}

fn is_constant(editor: &Editor, value: Value) -> bool {
    match (&editor.function.expressions[value], editor.operands(value)) {
        (
            Expression::Literal(_)
            | Expression::Constant(_)
            | Expression::Override(_)
            | Expression::ZeroValue(_),
            _,
        ) => true,
        (_, operands) => {
            !operands.is_empty() && operands.into_iter().all(|operand| is_constant(editor, operand))
        }
    }
}

/// Turns an inlined helper's `return`s into `break`s of a `switch` around it.
struct Returns {
    result: Option<Variable>,
    /// Set by one that is inside a loop or a `switch` of the helper's own.
    has_returned: Variable,
}

impl Returns {
    fn replace(&self, editor: &mut Editor, body: &mut Block, is_nested: bool) {
        for (mut statement, span) in std::mem::take(body).span_into_iter() {
            if let Statement::Return { value } = statement {
                body.extend(
                    self.result.zip(value).map(|(variable, value)| (editor.store(variable, value), span)),
                );
                body.extend(is_nested.then(|| (editor.set(self.has_returned, true), span)));
                return body.push(Statement::Break, span);
            }
            let catches = matches!(statement, Statement::Loop { .. } | Statement::Switch { .. })
                && Exits::of(&statement).returns > 0;
            if Exits::of(&statement).returns > 0 {
                blocks_of_mut(&mut statement)
                    .into_iter()
                    .for_each(|inner| self.replace(editor, inner, is_nested || catches));
            }
            body.push(statement, span);
            body.extend(
                catches.then(|| (when(editor.load(self.has_returned), block([Statement::Break])), span)),
            );
        }
    }
}

/// Copies statements into the editor's function, with expressions of their own.
pub(super) struct Copier<'a> {
    from: &'a Arena<Expression>,
    copies: HashMap<Value, Value>,
}

impl<'a> Copier<'a> {
    pub fn new(from: &'a Arena<Expression>) -> Self {
        Self { from, copies: HashMap::new() }
    }

    /// Gives `value` a copy. Those of its operands that have none stay as they are.
    pub fn copy(&mut self, editor: &mut Editor, value: Value) -> Value {
        let mut expression = self.from[value].clone();
        operands::of_expression(&mut expression).into_iter().for_each(|operand| self.redirect(operand));
        let copy = editor.function.expressions.append(expression, self.from.get_span(value));
        *self.copies.entry(value).or_insert(copy)
    }

    /// Makes `copy` stand for `value`.
    pub fn bind(&mut self, value: Value, copy: Value) {
        self.copies.insert(value, copy);
    }

    fn redirect(&self, value: &mut Value) {
        *value = self.copies.get(value).copied().unwrap_or(*value);
    }

    /// `body`, with the copies in place of their originals.
    pub fn block(&self, body: Block) -> Block {
        let mut copy = Block::new();
        for (mut statement, span) in body.span_into_iter() {
            if let Statement::Emit(range) = statement {
                range.for_each(|value| copy.push(emit(self.copies[&value]), span));
                continue;
            }
            let (operands, result) = operands::of_statement(&mut statement);
            operands.into_iter().chain(result).for_each(|value| self.redirect(value));
            if let Statement::Loop { break_if: Some(condition), .. } = &mut statement {
                self.redirect(condition);
            }
            blocks_of_mut(&mut statement)
                .into_iter()
                .for_each(|inner| *inner = self.block(std::mem::take(inner)));
            copy.push(statement, span);
        }
        copy
    }
}
