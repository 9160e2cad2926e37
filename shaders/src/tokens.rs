//! Just enough of WGSL's lexical structure to find declarations and loops. naga's syntax tree is private,
//! and its parser refuses a call to a function that the runtime has yet to supply.

use std::ops::Range;

/// A word, a one-character symbol, or a whole `///` comment.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub text: &'a str,
    pub start: usize,
}

impl<'a> Token<'a> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn span(&self) -> Range<usize> {
        self.start..self.end()
    }

    /// What follows the `@` of a doc comment that starts with one.
    pub fn tag(&self) -> Option<&'a str> {
        self.text.strip_prefix("///")?.trim().strip_prefix('@')
    }
}

/// A declaration at module scope.
#[derive(Debug)]
pub(crate) struct Declaration<'a> {
    pub name: Token<'a>,
    /// The tagged doc comments before it.
    pub tags: Vec<Token<'a>>,
    /// Of a function: its body, with the braces. Empty for anything else.
    pub body: Vec<Token<'a>>,
}

fn is_line_break(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// WGSL counts the two direction marks as blank.
fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200e}' | '\u{200f}')
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || !(c.is_ascii() || is_blank(c))
}

/// The length of the block comment that `text` starts with. They nest.
fn block_comment_len(text: &[u8]) -> usize {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 && at < text.len() {
        match text[at..] {
            [b'/', b'*', ..] => (depth, at) = (depth + 1, at + 2),
            [b'*', b'/', ..] => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
    at
}

/// Leaves out white space and every comment but the tagged ones.
pub(crate) fn tokenize(text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut start = 0;
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let len = match first {
            '/' if rest.starts_with("//") => rest.find(is_line_break).unwrap_or(rest.len()),
            '/' if rest.starts_with("/*") => block_comment_len(rest.as_bytes()),
            _ if is_in_word(first) => rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        let token = Token { text: &rest[..len], start };
        let is_comment = first == '/' && len > 1;
        if token.tag().is_some() || !(is_comment || is_blank(first)) {
            tokens.push(token);
        }
        start += len;
    }
    tokens
}

/// Takes the tokens up to and including the brace that closes the first one opened.
fn take_braced<'a>(tokens: &mut impl Iterator<Item = Token<'a>>) -> Vec<Token<'a>> {
    let (mut taken, mut depth) = (Vec::new(), 0);
    for token in tokens {
        taken.push(token);
        match token.text {
            "{" => depth += 1,
            "}" if depth <= 1 => break,
            "}" => depth -= 1,
            _ => {}
        }
    }
    taken
}

/// The module-scope declarations of `text`. Malformed text gives some list; naga then says what is wrong.
pub(crate) fn declarations(text: &str) -> Vec<Declaration<'_>> {
    let mut tokens = tokenize(text).into_iter().peekable();
    let (mut found, mut tags) = (Vec::new(), Vec::new());
    while let Some(keyword) = tokens.next() {
        if keyword.tag().is_some() {
            tags.push(keyword);
        }
        if !matches!(keyword.text, "fn" | "struct" | "var" | "const" | "override" | "alias") {
            continue;
        }
        if tokens.next_if(|token| token.text == "<").is_some() {
            tokens.find(|token| token.text == ">");
        }
        let Some(name) = tokens.next() else { break };
        let mut body = Vec::new();
        if keyword.text == "fn" {
            while tokens.next_if(|token| token.text != "{").is_some() {}
            body = take_braced(&mut tokens);
        }
        found.push(Declaration { name, tags: std::mem::take(&mut tags), body });
    }
    found
}

/// `text` with each span replaced. The spans must not overlap.
pub(crate) fn edit(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(span, _)| span.start);
    let (mut edited, mut done) = (String::new(), 0);
    for (span, replacement) in edits {
        edited += &text[done..span.start];
        edited += &replacement;
        done = span.end;
    }
    edited + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_hide_code_and_only_tags_survive() {
        let text = "a/* { /* fn */ } */b // c {\r\n/// note\n/// @tag x \r\nδé\u{200e}/ d";
        let words: Vec<_> = tokenize(text).iter().map(|token| token.tag().unwrap_or(token.text)).collect();
        assert_eq!(words, ["a", "b", "tag x", "δé", "/", "d"]);
    }

    #[test]
    fn finds_module_scope_names_only() {
        let text = "var<storage, read> a: u32; struct B { c: u32 }\n/// @task\nfn d(e: u32) { if e > 0 { var f = 1; } } const g = 1;";
        let found = declarations(text);
        assert_eq!(found.iter().map(|d| d.name.text).collect::<Vec<_>>(), ["a", "B", "d", "g"]);
        assert_eq!(found[2].tags[0].tag(), Some("task"));
        assert_eq!(found[2].body.last().unwrap().end(), text.find(" const").unwrap());
    }
}
