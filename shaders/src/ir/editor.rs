//! Adding expressions, variables and statements to a function that has been taken out of its module.
//!
//! The expressions that are made here are emitted by no statement, so each is computed where it is used. [`Editor::repair`] then
//! makes the function valid.

use naga::proc::{ResolveContext, TypeResolution};
use naga::{
    BinaryOperator, Block, Expression, Function, Handle, Literal, LocalVariable, Module, Range, Scalar, Span,
    Statement, Type, TypeInner, UnaryOperator,
};

use super::{operands, repair};

pub(crate) type Value = Handle<Expression>;
pub(crate) type Variable = Handle<LocalVariable>;

pub(crate) struct Editor<'a> {
    pub module: &'a mut Module,
    pub function: Function,
    /// By expression, as far as they have been asked for.
    types: Vec<Option<TypeResolution>>,
}

/// A block of generated statements.
pub(crate) fn block(statements: impl IntoIterator<Item = Statement>) -> Block {
    Block::from_vec(statements.into_iter().collect())
}

pub(crate) fn when(condition: Value, accept: Block) -> Statement {
    Statement::If { condition, accept, reject: Block::new() }
}

pub(crate) fn emit(value: Value) -> Statement {
    Statement::Emit(Range::new_from_bounds(value, value))
}

impl<'a> Editor<'a> {
    pub fn new(module: &'a mut Module, function: Function) -> Self {
        Self { module, function, types: Vec::new() }
    }

    pub fn add(&mut self, expression: Expression) -> Value {
        self.function.expressions.append(expression, Span::UNDEFINED)
    }

    pub fn word(&mut self, value: u32) -> Value {
        self.add(Expression::Literal(Literal::U32(value)))
    }

    pub fn truth(&mut self, value: bool) -> Value {
        self.add(Expression::Literal(Literal::Bool(value)))
    }

    pub fn binary(&mut self, left: Value, op: BinaryOperator, right: Value) -> Value {
        self.add(Expression::Binary { op, left, right })
    }

    pub fn with_word(&mut self, left: Value, op: BinaryOperator, right: u32) -> Value {
        let right = self.word(right);
        self.binary(left, op, right)
    }

    pub fn not(&mut self, expr: Value) -> Value {
        self.add(Expression::Unary { op: UnaryOperator::LogicalNot, expr })
    }

    /// A new variable, which starts as zeros.
    pub fn variable(&mut self, ty: Handle<Type>) -> Variable {
        self.function.local_variables.append(LocalVariable { name: None, ty, init: None }, Span::UNDEFINED)
    }

    pub fn flag(&mut self) -> Variable {
        let ty = self.scalar(Scalar::BOOL);
        self.variable(ty)
    }

    pub fn pointer(&mut self, variable: Variable) -> Value {
        self.add(Expression::LocalVariable(variable))
    }

    pub fn load(&mut self, variable: Variable) -> Value {
        let pointer = self.pointer(variable);
        self.add(Expression::Load { pointer })
    }

    pub fn store(&mut self, variable: Variable, value: Value) -> Statement {
        Statement::Store { pointer: self.pointer(variable), value }
    }

    pub fn set(&mut self, flag: Variable, value: bool) -> Statement {
        let value = self.truth(value);
        self.store(flag, value)
    }

    /// A call, and its result if `function` has one.
    pub fn call(&mut self, function: Handle<Function>, arguments: Vec<Value>) -> (Statement, Option<Value>) {
        let has_result = self.module.functions[function].result.is_some();
        let result = has_result.then(|| self.add(Expression::CallResult(function)));
        (Statement::Call { function, arguments, result }, result)
    }

    /// Makes each use of `value` load `variable` instead.
    pub fn replace_by_load(&mut self, value: Value, variable: Variable) {
        self.function.expressions[value] = Expression::Load { pointer: self.pointer(variable) };
    }

    pub fn declare_type(&mut self, inner: TypeInner) -> Handle<Type> {
        self.module.types.insert(Type { name: None, inner }, Span::UNDEFINED)
    }

    pub fn scalar(&mut self, scalar: Scalar) -> Handle<Type> {
        self.declare_type(TypeInner::Scalar(scalar))
    }

    pub fn type_of(&mut self, value: Value) -> Handle<Type> {
        match self.resolve(value).clone() {
            TypeResolution::Handle(ty) => ty,
            TypeResolution::Value(inner) => self.declare_type(inner),
        }
    }

    pub fn inner_type_of(&mut self, value: Value) -> TypeInner {
        self.resolve(value).clone().inner_with(&self.module.types).clone()
    }

    /// naga's own typifier needs each expression to come after its operands.
    fn resolve(&mut self, value: Value) -> &TypeResolution {
        self.types.resize(self.function.expressions.len(), None);
        if self.types[value.index()].is_none() {
            self.operands(value).into_iter().for_each(|operand| _ = self.resolve(operand));
            let Function { local_variables, arguments, expressions, .. } = &self.function;
            let resolved = ResolveContext::with_locals(self.module, local_variables, arguments)
                .resolve(&expressions[value], |operand| {
                    Ok(self.types[operand.index()].as_ref().expect("it is resolved"))
                });
            self.types[value.index()] = Some(resolved.expect("the function was valid"));
        }
        self.types[value.index()].as_ref().expect("it is resolved")
    }

    pub fn operands(&self, value: Value) -> Vec<Value> {
        operands::of_expression(&mut self.function.expressions[value].clone())
            .into_iter()
            .map(|operand| *operand)
            .collect()
    }

    /// Makes the function valid, with one `Emit` for each expression. Every [`Value`] that was known is then void.
    pub fn repair(&mut self) {
        let mut repaired = self.function.clone();
        repair::repair(&mut repaired, |value| self.type_of(value));
        (self.function, self.types) = (repaired, Vec::new());
    }
}
