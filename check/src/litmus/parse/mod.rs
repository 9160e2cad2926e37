//! Reading a litmus file: its header, initial state, declared scopes, threads and condition.

mod calls;
mod condition;
mod emit;
mod thread;
mod tokens;

use self::thread::ThreadParser;
use self::tokens::Tokens;
use super::program::{GLOBAL, Observed, Program, Variable};
use super::scopes::{Scope, Threads};
use super::{Error, Result};

pub(super) const MOST_BYTES: usize = 1 << 20;
const MOST_THREADS: usize = 16;
const MOST_LOCATIONS: usize = 256;
const TYPE_WORDS: [&str; 8] =
    ["int", "atomic_int", "volatile", "const", "global", "local", "__global", "__local"];

struct Parser<'a> {
    tokens: Tokens<'a>,
    program: Program,
    declared: Vec<(&'a str, Threads)>,
    /// Each thread's parameters.
    pointers: Vec<Vec<&'a str>>,
}

pub(super) fn parse(text: &str) -> Result<Program> {
    if text.len() > MOST_BYTES {
        return Err(Error::TooLarge("its text is over 1 MiB".into()));
    }
    let text = &text.replace("\r\n", "\n").replace('\r', "\n");
    let start = text.trim_start_matches('\u{feff}').trim_start();
    let line = 1 + text[..text.len() - start.len()].matches('\n').count();
    let (header, rest) = start.split_once('\n').unwrap_or((start, ""));
    let (dialect, name) = header.split_once(char::is_whitespace).unwrap_or((header, ""));
    if !dialect.eq_ignore_ascii_case("OPENCL") {
        return Err(Error::Malformed {
            line,
            problem: "a test is UTF-8 text that starts with `OPENCL` and its name".into(),
        });
    }
    let program = Program { name: name.trim().replace(char::is_control, " "), ..Program::default() };
    let mut parser =
        Parser { tokens: Tokens::new(rest, line + 1)?, program, declared: Vec::new(), pointers: Vec::new() };
    parser.file()?;
    Ok(parser.program)
}

impl<'a> Parser<'a> {
    fn file(&mut self) -> Result<()> {
        self.tokens.expect("{")?;
        while !self.tokens.accept("}") {
            self.initial_value()?;
        }
        let mut highest_member = (0, 0);
        while self.tokens.accept("scope") {
            highest_member =
                highest_member.max((self.scope_declaration()?.ilog2() as usize, self.tokens.line()));
        }
        while self.program.threads.is_empty() || self.tokens.ahead(1) == "@" {
            if self.program.threads.len() == MOST_THREADS {
                return Err(Error::TooLarge(format!("it has more than {MOST_THREADS} threads")));
            }
            ThreadParser::parse(self)?;
        }
        if let (thread, line) = highest_member
            && thread >= self.program.threads.len()
        {
            return Err(Error::Malformed { line, problem: format!("there is no thread P{thread}") });
        }
        let named = self.program.registers.iter().enumerate().filter(|(_, (_, name))| name.is_some());
        self.program.observed = named.map(|(register, _)| Observed::Register(register)).collect();
        self.final_condition()
    }

    /// `[x] = 1;`, `x = 1;` or `atomic_int x[2] = {1, 2};`
    fn initial_value(&mut self) -> Result<()> {
        let words: Vec<_> = std::iter::from_fn(|| self.tokens.accept_any(&TYPE_WORDS)).collect();
        let is_bracketed = self.tokens.accept("[");
        let name = self.tokens.name("a location's name, or `}`")?;
        if self.variable_named(name).is_some() {
            return self.tokens.refuse(format!("`{name}` has two initial values"));
        }
        let is_array = !is_bracketed && self.tokens.accept("[");
        let length = if is_array { self.tokens.number()? } else { 1 };
        if is_array || is_bracketed {
            self.tokens.expect("]")?;
        }
        let variable = self.add_variable(name, length)?;
        self.program.variables[variable].declare(&words);
        if self.tokens.accept("=") {
            if is_array {
                self.tokens.expect("{")?;
            }
            for location in self.program.variables[variable].locations.clone() {
                self.program.initial[location] = self.tokens.number()?;
                if !(is_array && self.tokens.accept(",")) {
                    break;
                }
            }
            if is_array {
                self.tokens.expect("}")?;
            }
        }
        if self.tokens.peek() == "}" { Ok(()) } else { self.tokens.expect(";") }
    }

    fn variable_named(&self, name: &str) -> Option<usize> {
        self.program.variables.iter().position(|variable| variable.name == name)
    }

    fn add_variable(&mut self, name: &str, length: i32) -> Result<usize> {
        let Program { variables, initial, .. } = &mut self.program;
        let locations = initial.len()..initial.len() + length.max(0) as usize;
        if locations.is_empty() || locations.end > MOST_LOCATIONS {
            return self
                .tokens
                .refuse(format!("an array has at least one location, and a test at most {MOST_LOCATIONS}"));
        }
        initial.resize(locations.end, 0);
        variables.push(Variable { name: name.into(), locations, memory: GLOBAL, declared: 0 });
        Ok(variables.len() - 1)
    }

    /// `scope stages = P0, P1;`, after its first word.
    fn scope_declaration(&mut self) -> Result<Threads> {
        let (name, mut threads) = (self.tokens.name("the scope's name")?, 0);
        if calls::BUILT_IN_SCOPES.contains(&name) || self.declared.iter().any(|&(earlier, _)| earlier == name)
        {
            return self.tokens.refuse(format!("there is already a scope `{name}`"));
        }
        self.tokens.expect("=")?;
        while threads == 0 || self.tokens.accept(",") {
            let number = self.tokens.peek().strip_prefix('P').and_then(|number| number.parse::<usize>().ok());
            let Some(thread @ 0..MOST_THREADS) = number else {
                return self.tokens.expected("a thread, such as `P0`");
            };
            self.tokens.take();
            threads |= 1 << thread;
        }
        self.tokens.expect(";")?;
        self.declared.push((name, threads));
        Ok(threads)
    }

    /// The index of `scope` in the program.
    fn intern(&mut self, scope: Scope) -> usize {
        let scopes = &mut self.program.scopes;
        scopes.iter().position(|known| *known == scope).unwrap_or_else(|| {
            scopes.push(scope);
            scopes.len() - 1
        })
    }
}
