//! The condition that ends a test, such as `exists (1:r0=1 /\ x=0)`.

use super::Parser;
use crate::litmus::Result;
use crate::litmus::program::{Condition, Observed};

impl Parser<'_> {
    /// The quantifier is the author's expectation, and changes nothing that is reported.
    pub(super) fn final_condition(&mut self) -> Result<()> {
        if self.tokens.accept("~") {
            self.tokens.expect("exists")?;
        } else if self.tokens.accept_any(&["exists", "forall"]).is_none() {
            return self.tokens.expected("another thread, or a condition that starts with `exists`");
        }
        self.program.condition = self.disjunction()?;
        self.tokens.accept(";");
        if self.tokens.peek().is_empty() { Ok(()) } else { self.tokens.expected("the end of the file") }
    }

    fn disjunction(&mut self) -> Result<Condition> {
        let conjunction = |parser: &mut Self| parser.list("/\\", Self::negation).map(Condition::All);
        self.list("\\/", conjunction).map(Condition::Any)
    }

    fn list(&mut self, separator: &str, part: fn(&mut Self) -> Result<Condition>) -> Result<Vec<Condition>> {
        let mut parts = vec![part(self)?];
        while self.tokens.accept(separator) {
            parts.push(part(self)?);
        }
        Ok(parts)
    }

    fn negation(&mut self) -> Result<Condition> {
        self.tokens.nest(1)?;
        let condition = match self.tokens.accept_any(&["~", "not", "(", "true", "false"]) {
            Some("(") => self.disjunction().and_then(|inner| self.tokens.expect(")").map(|()| inner))?,
            Some("true") => Condition::All(Vec::new()),
            Some("false") => Condition::Any(Vec::new()),
            Some(_) => Condition::Not(Box::new(self.negation()?)),
            None => self.comparison()?,
        };
        self.tokens.nest(-1).map(|()| condition)
    }

    fn comparison(&mut self) -> Result<Condition> {
        let observed = if self.tokens.ahead(1) == ":" { self.register()? } else { Some(self.location()?) };
        let Some(operator) = self.tokens.accept_any(&["=", "==", "!="]) else {
            return self.tokens.expected("`=`");
        };
        let (value, all) = (self.tokens.number()?, &mut self.program.observed);
        let equality = observed.map_or(Condition::Any(Vec::new()), |observed| {
            let place = all.iter().position(|&known| known == observed).unwrap_or(all.len());
            all.resize(all.len().max(place + 1), observed);
            Condition::Is(place, value)
        });
        Ok(if operator == "!=" { Condition::Not(Box::new(equality)) } else { equality })
    }

    /// `None` for one of the thread's pointers.
    fn register(&mut self) -> Result<Option<Observed>> {
        let thread = self.tokens.take();
        let number =
            thread.trim_start_matches('P').parse().ok().filter(|&number| number < self.pointers.len());
        let Some(number): Option<usize> = number else {
            return self.tokens.refuse(format!("there is no thread {thread:?}"));
        };
        self.tokens.expect(":")?;
        let name = self.tokens.name("a register")?;
        match self
            .program
            .registers
            .iter()
            .position(|(owner, known)| (*owner, known.as_deref()) == (number, Some(name)))
        {
            Some(register) => Ok(Some(Observed::Register(register))),
            None if self.pointers[number].contains(&name) => {
                self.program.compares_a_pointer = true;
                Ok(None)
            }
            None => self.tokens.refuse(format!("P{number} has no register `{name}`")),
        }
    }

    fn location(&mut self) -> Result<Observed> {
        let is_bracketed = self.tokens.accept("[");
        let name = self.tokens.name("a location, or a register such as `0:r0`")?;
        let Some(variable) = self.variable_named(name) else {
            return self.tokens.refuse(format!(
                "there is no location `{name}`; a register needs its thread, as in `0:{name}`"
            ));
        };
        let index = if self.tokens.accept("[") { Some(self.tokens.number()?) } else { None };
        for _ in 0..usize::from(is_bracketed) + usize::from(index.is_some()) {
            self.tokens.expect("]")?;
        }
        match self.program.variables[variable].locations.clone().nth(index.unwrap_or(0) as usize) {
            Some(location) => Ok(Observed::Location(location)),
            None => self.tokens.refuse(format!("the index is outside `{name}`")),
        }
    }
}
