//! If-conversion: control flow as flags, so that no count of branches makes a function nest more deeply.
//!
//! A flag says whether the invocation is *active* at the present point of the original function. Plain statements run
//! in a sequence of `if active { … }`. A branch gives its arms flags of their own, and an exit only clears one:
//!
//! ```text
//! if c { return x; }        taken = false;  if active { taken = c; active = !c; }
//! rest                      if taken { result = x; }  taken = false;  active |= taken;
//!                           if active { rest }
//! ```
//!
//! A flattened function takes its flag as a last parameter, and is called outside any branch. So only loops still nest.

use naga::proc::TypeResolution;
use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{
    BinaryOperator, Block, Expression, Function, FunctionArgument, Handle, Literal, LocalVariable, Module,
    Scalar, Span, Statement, SwitchCase, SwitchValue, Type, TypeInner, UnaryOperator,
};

use super::for_each_statement;
use super::nesting::{Depths, SHALLOW};
use super::repair::repair;

type Value = Handle<Expression>;

/// A pointer to a local `bool`.
#[derive(Clone, Copy)]
struct Flag(Value);

/// Flattens each function and entry point for which `is_deep` holds.
pub(super) fn flatten(module: &mut Module, info: &ModuleInfo, depths: &Depths, is_deep: &[bool]) {
    let Module { functions, entry_points, types, .. } = module;
    let mut type_for = |inner| types.insert(Type { name: None, inner }, Span::UNDEFINED);
    let flag_type = type_for(TypeInner::Scalar(Scalar::BOOL));
    let called = functions.iter_mut().map(|(handle, function)| (function, &info[handle], true));
    let entered =
        (0..).zip(entry_points).map(|(n, entry)| (&mut entry.function, info.get_entry_point(n), false));
    for (number, (function, info, is_called)) in called.chain(entered).enumerate() {
        if !is_deep[number] {
            call_as_active(function, is_deep);
            continue;
        }
        let (out, guarded) = (Block::new(), Block::new());
        let (result, broke, continued) = (None, None, None);
        Flattener { function, depths, is_deep, flag_type, out, guarded, result, broke, continued }
            .run(is_called);
        let info: &FunctionInfo = info;
        repair(function, |value| match &info[value].ty {
            TypeResolution::Handle(ty) => *ty,
            TypeResolution::Value(inner) => type_for(inner.clone()),
        });
    }
}

/// Gives the last argument to each call of a flattened function, in a function that is not.
fn call_as_active(Function { body, expressions, .. }: &mut Function, is_deep: &[bool]) {
    for_each_statement(body, &mut |statement, span| {
        if let Statement::Call { function, arguments, .. } = statement
            && is_deep[function.index()]
        {
            arguments.push(expressions.append(Expression::Literal(Literal::Bool(true)), span));
        }
    });
}

struct Flattener<'a> {
    function: &'a mut Function,
    depths: &'a Depths,
    is_deep: &'a [bool],
    flag_type: Handle<Type>,
    /// The new body of the function, or of the loop that is being flattened.
    out: Block,
    /// The statements that are yet to go into `out`, inside a test of the active flag.
    guarded: Block,
    /// A pointer to the function's result, if it has one.
    result: Option<Value>,
    /// The flags that `break` and `continue` set.
    broke: Option<Flag>,
    continued: Option<Flag>,
}

impl Flattener<'_> {
    fn run(mut self, is_called: bool) {
        let (body, active) = (std::mem::take(&mut self.function.body), self.cleared_flag());
        let mut is_active = Expression::Literal(Literal::Bool(true));
        if is_called {
            is_active = Expression::FunctionArgument(self.function.arguments.len() as u32);
            self.function.arguments.push(FunctionArgument { name: None, ty: self.flag_type, binding: None });
        }
        self.set(active, is_active);
        self.result = self.function.result.clone().map(|result| self.variable(result.ty));
        self.block(body, active);
        let value = self.result.map(|pointer| self.value(Expression::Load { pointer }));
        self.out.push(Statement::Return { value }, Span::UNDEFINED);
        self.function.body = self.out;
    }

    /// Afterwards `active` says whether the invocation reached the end of `block`.
    fn block(&mut self, block: Block, active: Flag) {
        for (statement, span) in block.span_into_iter() {
            let depth = self.depths.of(&statement);
            if depth.branches <= SHALLOW && depth.exits.count() == 0 {
                self.guarded.push(statement, span);
            } else {
                self.statement(statement, span, active);
            }
        }
        self.guard(active);
    }

    fn statement(&mut self, statement: Statement, span: Span, active: Flag) {
        match statement {
            Statement::Block(block) => self.block(block, active),
            Statement::If { condition, accept, reject } => {
                let taken = self.split_off(active, [condition]);
                self.block(accept, taken);
                self.block(reject, active);
                self.merge(active, taken);
            }
            Statement::Switch { selector, cases } => self.switch(selector, cases, active),
            Statement::Loop { body, continuing, break_if } => self.repeat(body, continuing, break_if, active),
            Statement::Break => self.exit(active, self.broke),
            Statement::Continue => self.exit(active, self.continued),
            Statement::Return { value } => {
                let store =
                    self.result.zip(value).map(|(pointer, value)| Statement::Store { pointer, value });
                self.guarded.extend(store.map(|store| (store, span)));
                self.exit(active, None);
            }
            Statement::Call { function, mut arguments, result } if self.is_deep[function.index()] => {
                self.guard(active);
                arguments.push(self.load(active));
                self.out.push(Statement::Call { function, arguments, result }, span);
            }
            other => self.guarded.push(other, span),
        }
    }

    /// WGSL's cases exclude each other, so the default can be taken last. `case 1, 2:` is an empty case that falls through.
    fn switch(&mut self, selector: Value, cases: Vec<SwitchCase>, active: Flag) {
        let ended = self.cleared_flag();
        let outer = self.broke.replace(ended);
        let (mut labels, mut default) = (Vec::new(), Block::new());
        for case in cases {
            labels.push(match case.value {
                SwitchValue::I32(value) => Some(Literal::I32(value)),
                SwitchValue::U32(value) => Some(Literal::U32(value)),
                SwitchValue::Default => None,
            });
            if case.fall_through {
                continue;
            }
            let Some(labels) = std::mem::take(&mut labels).into_iter().collect::<Option<Vec<_>>>() else {
                default = case.body;
                continue;
            };
            let matches = Vec::from_iter(labels.into_iter().map(|label| {
                let right = self.value(Expression::Literal(label));
                self.value(Expression::Binary { op: BinaryOperator::Equal, left: selector, right })
            }));
            let taken = self.split_off(active, matches);
            self.block(case.body, taken);
            self.merge(ended, taken);
        }
        self.block(default, active);
        self.merge(active, ended);
        self.broke = outer;
    }

    /// An invocation that is not active makes one trip, in which it does nothing.
    fn repeat(&mut self, body: Block, continuing: Block, break_if: Option<Value>, active: Flag) {
        self.guard(active);
        let broke = self.cleared_flag();
        let before = std::mem::take(&mut self.out);
        let continued = self.cleared_flag();
        let outer = (self.broke.replace(broke), self.continued.replace(continued));
        self.block(body, active);
        self.merge(active, continued);
        self.block(continuing, active);
        if let Some(condition) = break_if {
            let taken = self.split_off(active, [condition]);
            self.merge(broke, taken);
        }
        (self.broke, self.continued) = outer;

        let expr = self.load(active);
        let break_if = Some(self.value(Expression::Unary { op: UnaryOperator::LogicalNot, expr }));
        let body = std::mem::replace(&mut self.out, before);
        self.out.push(Statement::Loop { body, continuing: Block::new(), break_if }, Span::UNDEFINED);
        self.merge(active, broke);
    }

    /// Moves an active invocation for which any of `conditions` holds to a new flag, and returns that flag.
    fn split_off(&mut self, active: Flag, conditions: impl IntoIterator<Item = Value>) -> Flag {
        let taken = self.cleared_flag();
        for right in conditions {
            let left = self.load(taken);
            let value = self.value(Expression::Binary { op: BinaryOperator::InclusiveOr, left, right });
            self.guarded.push(Statement::Store { pointer: taken.0, value }, Span::UNDEFINED);
        }
        self.guard(active);
        let (left, right) = (self.load(active), self.load(taken));
        self.set(active, Expression::Binary { op: BinaryOperator::NotEqual, left, right });
        taken
    }

    /// Makes the invocation inactive until the point at which `resumed` is merged, or for good.
    fn exit(&mut self, active: Flag, resumed: Option<Flag>) {
        self.guard(active);
        resumed.into_iter().for_each(|resumed| self.merge(resumed, active));
        self.set(active, Expression::Literal(Literal::Bool(false)));
    }

    fn merge(&mut self, into: Flag, from: Flag) {
        let (left, right) = (self.load(into), self.load(from));
        self.set(into, Expression::Binary { op: BinaryOperator::InclusiveOr, left, right });
    }

    /// Ends a run of guarded statements.
    fn guard(&mut self, active: Flag) {
        if !self.guarded.is_empty() {
            let (condition, accept) = (self.load(active), std::mem::take(&mut self.guarded));
            self.out.push(Statement::If { condition, accept, reject: Block::new() }, Span::UNDEFINED);
        }
    }

    /// It is cleared each time that this point is passed, which in a loop is more than once.
    fn cleared_flag(&mut self) -> Flag {
        let flag = Flag(self.variable(self.flag_type));
        self.set(flag, Expression::Literal(Literal::Bool(false)));
        flag
    }

    fn set(&mut self, flag: Flag, value: Expression) {
        let value = self.value(value);
        self.out.push(Statement::Store { pointer: flag.0, value }, Span::UNDEFINED);
    }

    fn load(&mut self, flag: Flag) -> Value {
        self.value(Expression::Load { pointer: flag.0 })
    }

    fn variable(&mut self, ty: Handle<Type>) -> Value {
        let variable = LocalVariable { name: None, ty, init: None };
        let variable = self.function.local_variables.append(variable, Span::UNDEFINED);
        self.value(Expression::LocalVariable(variable))
    }

    /// No statement emits it, so [`repair`] computes it where it is used.
    fn value(&mut self, expression: Expression) -> Value {
        self.function.expressions.append(expression, Span::UNDEFINED)
    }
}
