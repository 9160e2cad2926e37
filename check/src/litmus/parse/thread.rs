//! A thread: a small subset of OpenCL C, turned into instructions as it is read.

use super::tokens::Tokens;
use super::{Parser, TYPE_WORDS};
use crate::litmus::Result;
use crate::litmus::program::{Action, Instruction, Op, Operand, Operator, Register, Thread};
use crate::litmus::scopes::Place;

/// From the loosest to the tightest. `&&` and `||` come before them.
const OPERATORS: [&[(&str, Operator)]; 7] = [
    &[("|", Operator::Or)],
    &[("^", Operator::Xor)],
    &[("&", Operator::And)],
    &[("==", Operator::Equal), ("!=", Operator::Unequal)],
    &[("<", Operator::Less), ("<=", Operator::AtMost), (">", Operator::Greater), (">=", Operator::AtLeast)],
    &[("+", Operator::Add), ("-", Operator::Subtract)],
    &[("*", Operator::Multiply)],
];

/// A variable, and an index into it.
pub(super) type Pointer = (usize, Operand);

pub(super) struct ThreadParser<'p, 'a> {
    pub file: &'p mut Parser<'a>,
    pub number: usize,
    pub place: Place,
    pub code: Vec<Instruction>,
    /// The names that may be used here.
    visible: Vec<(&'a str, Register)>,
    pub temporaries: Vec<Register>,
    /// How many of them the present statement holds.
    pub temporaries_in_use: usize,
}

impl<'p, 'a> ThreadParser<'p, 'a> {
    /// `P0@sg 0, wg 0, dev 0 (global int* x) { … }`
    pub fn parse(file: &'p mut Parser<'a>) -> Result<()> {
        let (number, tokens) = (file.program.threads.len(), &mut file.tokens);
        tokens.expect(&format!("P{number}"))?;
        tokens.expect("@")?;
        let has_subgroup = tokens.peek() == "sg";
        let mut part =
            |word, after| tokens.expect(word).and_then(|()| Ok((tokens.number()?, tokens.expect(after)?).0));
        let subgroup = has_subgroup.then(|| part("sg", ",")).transpose()?;
        let place = Place { subgroup, workgroup: part("wg", ",")?, device: part("dev", "(")? };

        let (code, visible, temporaries) = Default::default();
        let mut parser = Self { file, number, place, code, visible, temporaries, temporaries_in_use: 0 };
        parser.parameters()?;
        if parser.tokens().peek() != "{" {
            return parser.tokens().expected("`{`");
        }
        parser.statement()?;
        parser.file.program.threads.push(Thread { place, code: parser.code });
        Ok(())
    }

    pub fn tokens(&mut self) -> &mut Tokens<'a> {
        &mut self.file.tokens
    }

    fn parameters(&mut self) -> Result<()> {
        let mut names = Vec::new();
        while !self.tokens().accept(")") {
            if !names.is_empty() {
                self.tokens().expect(",")?;
            }
            let words: Vec<_> = std::iter::from_fn(|| self.tokens().accept_any(&TYPE_WORDS)).collect();
            if !self.tokens().accept("*") {
                return self.tokens().expected("a pointer to `int` or `atomic_int`");
            }
            let name = self.tokens().name("the pointer's name")?;
            let variable =
                self.file.variable_named(name).map_or_else(|| self.file.add_variable(name, 1), Ok)?;
            self.file.program.variables[variable].declare(&words);
            names.push(name);
        }
        self.file.pointers.push(names);
        Ok(())
    }

    fn statement(&mut self) -> Result<()> {
        self.tokens().nest(1)?;
        self.temporaries_in_use = 0;
        let label = (self.tokens().ahead(1) == ":").then(|| (self.tokens().take(), self.tokens().take()).0);
        match self.tokens().accept_any(&["{", "if", "while", ";"]) {
            Some("{") => {
                let outer = self.visible.len();
                while !self.tokens().accept("}") {
                    self.statement()?;
                }
                self.visible.truncate(outer);
            }
            Some(";") => {}
            Some(keyword) => self.branch(keyword == "while")?,
            None => {
                self.simple_statement(label)?;
                self.tokens().expect(";")?;
            }
        }
        self.tokens().nest(-1)
    }

    fn branch(&mut self, repeats: bool) -> Result<()> {
        let start = self.code.len();
        self.tokens().expect("(")?;
        let condition = self.expression()?;
        self.tokens().expect(")")?;
        let mut skip = self.jump_unless(condition)?;
        self.statement()?;
        if repeats {
            self.emit(Op::Jump { to: start, unless: Operand::Number(0) })?;
        } else if self.tokens().accept("else") {
            let past_else = self.jump_unless(Operand::Number(0))?;
            self.land(std::mem::replace(&mut skip, past_else));
            self.statement()?;
        }
        self.land(skip);
        Ok(())
    }

    fn simple_statement(&mut self, label: Option<&str>) -> Result<()> {
        if self.tokens().accept("int") {
            return self.declaration();
        }
        if self.tokens().ahead(1) == "(" && self.tokens().peek() != "*" {
            return self.call(label).map(drop);
        }
        if let Some(pointer) = self.dereference()? {
            self.tokens().expect("=")?;
            let value = self.expression()?;
            return self.access(pointer, Action::Store(value), None).map(drop);
        }
        let to = self.register("a statement")?;
        let (operator, right) = match self.tokens().accept_any(&["=", "+=", "-=", "++", "--"]) {
            None => return self.tokens().expected("`=`"),
            Some("=") => (Operator::Replace, self.expression()?),
            Some("+=") => (Operator::Add, self.expression()?),
            Some("-=") => (Operator::Subtract, self.expression()?),
            Some(step) => (Operator::Add, Operand::Number(if step == "++" { 1 } else { -1 })),
        };
        self.emit(Op::Compute { to, operator, left: Operand::Register(to), right })
    }

    fn declaration(&mut self) -> Result<()> {
        let name = self.tokens().name("the register's name")?;
        if self.visible.iter().any(|&(known, _)| known == name)
            || self.file.pointers[self.number].contains(&name)
        {
            return self.tokens().refuse(format!("`{name}` is already declared"));
        }
        let key = (self.number, Some(name.to_owned()));
        let earlier = self.file.program.registers.iter().position(|known| *known == key);
        let to = earlier.map_or_else(|| self.add_register(key.1), Ok)?;
        self.visible.push((name, to));
        let value = if self.tokens().accept("=") { self.expression()? } else { Operand::Number(0) };
        self.assign(to, value)?;
        if self.tokens().accept(",") { self.declaration() } else { Ok(()) }
    }

    pub fn expression(&mut self) -> Result<Operand> {
        self.short_circuit("||")
    }

    fn short_circuit(&mut self, symbol: &str) -> Result<Operand> {
        let part =
            |parser: &mut Self| if symbol == "||" { parser.short_circuit("&&") } else { parser.binary(0) };
        let mut value = part(self)?;
        while self.tokens().accept(symbol) {
            let to = self.temporary()?;
            let truth =
                |left| Op::Compute { to, operator: Operator::Unequal, left, right: Operand::Number(0) };
            self.emit(truth(value))?;
            value = Operand::Register(to);
            let goes_on = self.compute(Operator::Equal, value, Operand::Number((symbol == "&&").into()))?;
            let skip = self.jump_unless(goes_on)?;
            part(self).and_then(|right| self.emit(truth(right)))?;
            self.land(skip);
        }
        Ok(value)
    }

    fn binary(&mut self, level: usize) -> Result<Operand> {
        let Some(operators) = OPERATORS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while let Some(&(_, operator)) = operators.iter().find(|(symbol, _)| self.tokens().accept(symbol)) {
            let right = self.binary(level + 1)?;
            left = self.compute(operator, left, right)?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Operand> {
        self.tokens().nest(1)?;
        let starts_number = |token: &str| token.starts_with(|c: char| c.is_ascii_digit());
        let (first, second) = (self.tokens().peek(), self.tokens().ahead(1));
        let value = if starts_number(first) || (first == "-" && starts_number(second)) {
            Operand::Number(self.tokens().number()?)
        } else if let Some(symbol) = self.tokens().accept_any(&["-", "!"]) {
            let (operator, inner) =
                (if symbol == "-" { Operator::Subtract } else { Operator::Equal }, self.unary()?);
            self.compute(operator, Operand::Number(0), inner)?
        } else if self.tokens().accept("~") {
            self.unary().and_then(|inner| self.compute(Operator::Xor, Operand::Number(-1), inner))?
        } else if self.tokens().accept("(") {
            (self.expression()?, self.tokens().expect(")")?).0
        } else if let Some(pointer) = self.dereference()? {
            self.access(pointer, Action::Load, None)?
        } else if second == "(" {
            self.call(None)?.map_or_else(|| self.tokens().refuse(format!("`{first}` gives no value")), Ok)?
        } else {
            Operand::Register(self.register("a value")?)
        };
        self.tokens().nest(-1).map(|()| value)
    }

    /// `*x`, `*(x + i)` or `x[i]`, if that is what comes next.
    fn dereference(&mut self) -> Result<Option<Pointer>> {
        if self.tokens().accept("*") {
            return match self.tokens().accept("(") {
                true => Ok(Some((self.pointer()?, self.tokens().expect(")")?).0)),
                false => Ok(Some((self.variable()?, Operand::Number(0)))),
            };
        }
        (self.tokens().ahead(1) == "[").then(|| self.element()).transpose()
    }

    /// `x`, `x + i` or `&x[i]`
    pub fn pointer(&mut self) -> Result<Pointer> {
        if self.tokens().accept("&") {
            return self.element();
        }
        Ok((self.variable()?, if self.tokens().accept("+") { self.binary(5)? } else { Operand::Number(0) }))
    }

    fn element(&mut self) -> Result<Pointer> {
        let (variable, (), index) = (self.variable()?, self.tokens().expect("[")?, self.expression()?);
        self.tokens().expect("]").map(|()| (variable, index))
    }

    fn variable(&mut self) -> Result<usize> {
        let (name, thread) = (self.tokens().name("a pointer")?, self.number);
        let variable = self.file.variable_named(name).filter(|_| self.file.pointers[thread].contains(&name));
        variable.map_or_else(|| self.tokens().refuse(format!("`{name}` is not a parameter of P{thread}")), Ok)
    }

    pub fn register(&mut self, what: &str) -> Result<Register> {
        let name = self.tokens().name(what)?;
        let found = self.visible.iter().find(|&&(known, _)| known == name).map(|&(_, register)| register);
        found.map_or_else(
            || self.tokens().refuse(format!("`{name}` is not a register that is declared here")),
            Ok,
        )
    }
}
