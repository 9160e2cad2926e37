//! Errors that point into a program. Every text that is compiled has the user's lines where the user has them, so each error can
//! quote what the user wrote.

use std::error::Error;
use std::fmt::Display;
use std::ops::Range;

use codespan_reporting::diagnostic::{Diagnostic, Label};
use codespan_reporting::files::SimpleFile;
use naga::front::wgsl::ParseError;
use naga::{Span, WithSpan};

use crate::{CompileError, Source, tokens};

/// The most characters of a line that a short error quotes.
const MOST_QUOTED: usize = 120;

/// The number of the line that follows the text `before`.
pub(crate) fn line_of(before: &str) -> usize {
    before.matches('\n').count() + 1
}

/// The one of `names` that is most like `name`, if any is close.
pub(crate) fn nearest<'a>(name: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let distances = names
        .into_iter()
        .map(|other| (strsim::damerau_levenshtein(&name.to_lowercase(), &other.to_lowercase()), other));
    distances
        .filter(|&(distance, other)| other != name && distance <= name.len().div_ceil(4))
        .min()
        .map(|(_, other)| other)
}

impl Source {
    /// Where the user wrote the byte at `offset` of `text`. `None` if it is on no line of the user's.
    fn written_offset(&self, text: &str, offset: usize) -> Option<usize> {
        let before = text.get(..offset)?;
        let column = offset - before.rfind('\n').map_or(0, |end| end + 1);
        let mut lines = self.written.split('\n');
        let start: usize = lines.by_ref().take(line_of(before) - 1).map(|line| line.len() + 1).sum();
        let (written, compiled) = (lines.next()?, text[offset - column..].split('\n').next()?);
        // A line that has been edited is as it was up to the first edit, and after the last.
        let same_start = written.bytes().zip(compiled.bytes()).take_while(|(a, b)| a == b).count();
        let same_end = written.bytes().rev().zip(compiled.bytes().rev()).take_while(|(a, b)| a == b).count();
        let column = match compiled.len() - column {
            from_end if written.len() == compiled.len() || from_end <= same_end => written.len() - from_end,
            _ => column.min(same_start),
        };
        Some(start + written.floor_char_boundary(column))
    }

    /// An error at the byte `offset` of the text.
    pub(crate) fn error_at(&self, offset: usize, message: impl Display) -> CompileError {
        self.error_in(&self.text, offset, message)
    }

    /// An error at the byte `offset` of some `text` that has this source's lines. It has one line, which ends with the user's.
    pub(crate) fn error_in(&self, text: &str, offset: usize, message: impl Display) -> CompileError {
        let Some(offset) = self.written_offset(text, offset) else { return self.error(message) };
        let before = &self.written[..offset];
        let start = before.rfind('\n').map_or(0, |end| end + 1);
        let (line, column) =
            (self.written[start..].lines().next().unwrap_or_default(), before[start..].chars().count());
        let skipped =
            column.saturating_sub(MOST_QUOTED / 2).min(line.chars().count().saturating_sub(MOST_QUOTED));
        let quoted: String = line.chars().skip(skipped).take(MOST_QUOTED).map(printable).collect();
        let line = line_of(before) as u32;
        let message =
            format!("{}:{line}:{}: {message}. The line is: {}", self.name, column + 1, quoted.trim());
        CompileError { message, line: Some(line) }
    }

    /// An error about the program as a whole.
    pub(crate) fn error(&self, message: impl Display) -> CompileError {
        CompileError { message: format!("{}: {message}", self.name), line: None }
    }

    /// What naga has found wrong as it parsed `text`.
    pub(crate) fn parse_error(&self, text: &str, error: &ParseError) -> CompileError {
        let name = error.labels().next().and_then(|(span, _)| text.get(span.to_range()?)).unwrap_or_default();
        let advice = if error.message().starts_with("no definition in scope") {
            self.advice_on_name(name)
        } else {
            advice_on(error.message())
        };
        self.with_labels(text, error.message(), error.labels(), error.notes().map(String::from).chain(advice))
    }

    /// What naga has found wrong with the module of `text`. It names its own numbers for things, so the innermost cause comes first.
    pub(crate) fn validation_error(&self, text: &str, error: &WithSpan<impl Error>) -> CompileError {
        let causes = std::iter::successors(Some(error.as_inner() as &dyn Error), |&error| error.source());
        let mut causes = Vec::from_iter(causes.map(ToString::to_string));
        let message = causes.pop().unwrap_or_default();
        let innermost = error.spans().skip(usize::from(error.spans().len() > 1)).map(|(span, _)| (*span, ""));
        self.with_labels(
            text,
            &message,
            innermost,
            causes
                .into_iter()
                .skip(1)
                .filter(|cause| !cause.ends_with("] is invalid"))
                .chain(advice_on(&message)),
        )
    }

    fn with_labels<'a>(
        &self,
        text: &str,
        message: &str,
        labels: impl Iterator<Item = (Span, &'a str)>,
        notes: impl Iterator<Item = String>,
    ) -> CompileError {
        let label = |(span, label): (Span, &str)| {
            let Range { start, end } = span.to_range()?;
            let start = self.written_offset(text, start)?;
            Some(
                Label::primary((), start..self.written_offset(text, end).unwrap_or(start).max(start))
                    .with_message(plainly(label)),
            )
        };
        let labels = Vec::from_iter(labels.filter_map(label));
        let line = labels
            .iter()
            .map(|label| label.range.start)
            .min()
            .map(|start| line_of(&self.written[..start]) as u32);
        let message = plainly(message);
        let message = if labels.is_empty() { format!("{}: {message}", self.name) } else { message };
        let diagnostic =
            Diagnostic::error().with_message(message).with_labels(labels).with_notes(notes.collect());
        let blanked = self.written.chars().map(|c| if c.is_ascii() && c != '\n' { printable(c) } else { c });
        let file = SimpleFile::new(&*self.name, blanked.collect::<String>());
        let shown = codespan_reporting::term::emit_into_string(&Default::default(), &file, &diagnostic);
        shown.map_or_else(|_| self.error(diagnostic.message), |message| CompileError { message, line })
    }

    fn advice_on_name(&self, name: &str) -> Option<String> {
        let all = tokens::tokenize(&self.written);
        let is_declared = |pair: &&[tokens::Token]| {
            matches!(pair[0].text, "fn" | "let" | "var" | "const" | "struct" | "alias" | "override")
        };
        let typed = all.windows(2).filter(|pair| pair[1].text == ":").map(|pair| pair[0].text);
        let declared =
            Vec::from_iter(all.windows(2).filter(is_declared).map(|pair| pair[1].text).chain(typed));
        let (verb, task) = name.split_at(name.find('_').map_or(0, |end| end + 1));
        if matches!(verb, "spawn_" | "fork_" | "join_" | "defer_") {
            return Some(match nearest(task, declared.iter().copied()) {
                _ if declared.contains(&task) => {
                    format!("only a task has `{verb}`: put `/// @task` on the line before `fn {task}`")
                }
                meant => format!("did you mean `{verb}{}`?", meant?),
            });
        }
        if let Some(output) = name.strip_suffix("_at").filter(|output| declared.contains(output)) {
            return Some(format!(
                "only an output that returns an index has `_at`: tag `{output}` with `/// @emit`, and give it `-> u32`"
            ));
        }
        let built_in = naga::keywords::wgsl::BUILTIN_IDENTIFIERS.iter().copied().chain([
            "wait_forks",
            "assert",
            "print",
        ]);
        let meant = nearest(name, declared.iter().copied()).or_else(|| nearest(name, built_in));
        Some(meant.map_or_else(
            || "declare it, or correct its spelling".into(),
            |meant| format!("did you mean `{meant}`?"),
        ))
    }
}

fn printable(c: char) -> char {
    if c.is_control() { ' ' } else { c }
}

/// `message` with a plain name for each of naga's scalars and for a generated record, and without naga's numbers for things.
fn plainly(message: &str) -> String {
    let mut message = message.to_owned();
    for (kind, letter) in [("Uint", 'u'), ("Sint", 'i'), ("Float", 'f')] {
        for width in [2, 4, 8] {
            message = message.replace(
                &format!("Scalar(Scalar {{ kind: {kind}, width: {width} }})"),
                &format!("`{letter}{}`", 8 * width),
            );
        }
    }
    let word = |word: &str| match word {
        _ if word.starts_with("`tf_Record") => "a record".to_owned(),
        _ if word.trim_matches(['[', ']']).parse::<u32>().is_ok() && word.starts_with('[') => {
            "a value".into()
        }
        _ => word.into(),
    };
    Vec::from_iter(message.split(' ').map(word)).join(" ")
}

/// What to do about the commonest mistakes.
fn advice_on(message: &str) -> Option<String> {
    let advice: [(&[&str], &str); 9] = [
        (
            &["loading of"],
            "an array with no fixed length cannot be copied: index it, or point to it, as in `arrayLength(&name)`",
        ),
        (
            &["binding decoration"],
            "declare each buffer at a binding of its own, as in `@group(0) @binding(0) var<storage> …`",
        ),
        (&["left-hand side"], "a parameter or a `let` cannot be changed: copy it into a `var` first"),
        (&[r#"found "l""#, r#"found "64""#], "a literal of 64 bits ends in `lu`, `li` or `lf`"),
        (&["tf_record"], "name one of the record's fields"),
        (
            &["arguments, but"],
            "give each argument. `fork_` and `spawn_` of a range then take a count, and if the range has a result, `fork_` also takes the value for a count of 0",
        ),
        (
            &["string literal"],
            "WGSL has no strings: `print` names each value itself, and `assert` takes only a condition",
        ),
        (&["the type is not a scalar"], "an `override` is a `bool`, a float or an integer of 32 bits"),
        (
            &[
                "conver",
                "match",
                "can't work with",
                "wrong type",
                "the type of",
                "expected to be",
                "`, found `",
            ],
            "WGSL converts no types by itself: convert one side, as in `u32(x)` or `f32(x)`. In a call, see that no argument is missing",
        ),
    ];
    let message = message.to_lowercase();
    advice
        .into_iter()
        .find(|(signs, _)| signs.iter().any(|sign| message.contains(sign)))
        .map(|(_, advice)| advice.into())
}
