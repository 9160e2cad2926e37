//! A litmus file's words and symbols, and a cursor over them.

use crate::litmus::{Error, Result};

const DEEPEST: usize = 64;
const PAIRS: [&str; 12] = ["/\\", "\\/", "==", "!=", "<=", ">=", "&&", "||", "++", "--", "+=", "-="];

pub(super) struct Tokens<'a> {
    /// Each with its line. The last is empty, and stands for the end.
    all: Vec<(&'a str, usize)>,
    next: usize,
    depth: usize,
}

impl<'a> Tokens<'a> {
    /// `text` starts on line `line`.
    pub fn new(mut text: &'a str, mut line: usize) -> Result<Self> {
        let (mut all, mut braces) = (Vec::<(&str, usize)>::new(), 0);
        while let Some(first) = text.chars().next() {
            let until = |close: &str, after: usize| {
                let unclosed =
                    || Error::Malformed { line, problem: format!("no `{close}` closes this comment") };
                text[after..].find(close).map(|at| Some(after + at + close.len())).ok_or_else(unclosed)
            };
            // In a thread, `(*` may also start `(*x)`.
            let starts_statement = all.last().is_none_or(|(last, _)| matches!(*last, ";" | "{" | "}"));
            let blank = match text.as_bytes() {
                [b'/', b'/', ..] => Some(text.find('\n').unwrap_or(text.len())),
                [b'/', b'*', ..] => until("*/", 2)?,
                [b'(', b'*', next, ..] if braces == 0 || (starts_statement && next.is_ascii_whitespace()) => {
                    until("*)", 2)?
                }
                [b'"', ..] if all.is_empty() => until("\"", 1)?,
                _ => first.is_whitespace().then(|| first.len_utf8()),
            };
            let length = blank.unwrap_or_else(|| match text.find(|c| !is_in_word(c)).unwrap_or(text.len()) {
                0 if PAIRS.iter().any(|pair| text.starts_with(pair)) => 2,
                0 => first.len_utf8(),
                word => word,
            });
            let (token, rest) = text.split_at(length);
            if blank.is_none() {
                braces += i32::from(token == "{") - i32::from(token == "}");
                all.push((token, line));
            }
            (text, line) = (rest, line + token.matches('\n').count());
        }
        all.push(("", all.last().map_or(line, |&(_, last)| last)));
        Ok(Self { all, next: 0, depth: 0 })
    }

    pub fn peek(&self) -> &'a str {
        self.ahead(0)
    }

    pub fn ahead(&self, tokens: usize) -> &'a str {
        self.all.get(self.next + tokens).map_or("", |&(token, _)| token)
    }

    /// Of the last token taken.
    pub fn line(&self) -> usize {
        self.all[self.next.saturating_sub(1)].1
    }

    pub fn take(&mut self) -> &'a str {
        let token = self.peek();
        self.next += usize::from(!token.is_empty());
        token
    }

    pub fn accept(&mut self, token: &str) -> bool {
        self.accept_any(&[token]).is_some()
    }

    pub fn accept_any(&mut self, tokens: &[&str]) -> Option<&'a str> {
        tokens.contains(&self.peek()).then(|| self.take())
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        match self.accept(token) {
            true => Ok(()),
            // What is missing belongs at the end of the last line.
            false if token == ";" => self.refuse(format!("expected `;` before {}", self.found())),
            false => self.expected(&format!("`{token}`")),
        }
    }

    pub fn name(&mut self, of_what: &str) -> Result<&'a str> {
        let is_name = self.peek().starts_with(|c: char| is_in_word(c) && !c.is_ascii_digit());
        if is_name { Ok(self.take()) } else { self.expected(of_what) }
    }

    pub fn number(&mut self) -> Result<i32> {
        let sign = if self.accept("-") { "-" } else { "" };
        let (digits, radix) = match self.peek().as_bytes() {
            [b'0', b'x' | b'X', ..] => (&self.peek()[2..], 16),
            [b'0', ..] => (self.peek(), 8),
            _ => (self.peek(), 10),
        };
        let number = i32::from_str_radix(&format!("{sign}{digits}"), radix)
            .or_else(|_| self.expected("a 32-bit integer"))?;
        self.take();
        Ok(number)
    }

    /// Call this around each recursion, with 1 and then −1.
    pub fn nest(&mut self, levels: isize) -> Result<()> {
        self.depth = self.depth.saturating_add_signed(levels);
        if self.depth > DEEPEST {
            self.refuse(format!("this is nested more than {DEEPEST} deep"))
        } else {
            Ok(())
        }
    }

    /// An error at the next token.
    pub fn expected<T>(&self, what: &str) -> Result<T> {
        Err(Error::Malformed {
            line: self.all[self.next].1,
            problem: format!("expected {what}, found {}", self.found()),
        })
    }

    /// An error at the last token taken.
    pub fn refuse<T>(&self, problem: String) -> Result<T> {
        Err(Error::Malformed { line: self.line(), problem })
    }

    fn found(&self) -> String {
        match self.peek() {
            "" => "the end of the file".into(),
            token if token.chars().all(|c| c.is_ascii_graphic()) => format!("`{token:.40}`"),
            token => format!("{token:?}"),
        }
    }
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
