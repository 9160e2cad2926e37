//! Puts the forms that are only shorthand into plain tasks and functions. The user's lines keep their numbers, and what is added comes after them.
//!
//! | Form | Becomes |
//! |---|---|
//! | [`@until`](cut_offs) | Four tasks that split the range, test its results and combine them |
//! | [An output that returns an index](indexed) | A buffer, and the functions that add to it and read it |
//! | [`print`](prints) | A `let` for each value, from which its type is known |
//! | [An index into a partitioned buffer](partitions) | Its place in the device's part, where devices share the run |

pub(super) mod cut_offs;
pub(super) mod indexed;
pub(super) mod partitions;
pub(super) mod prints;

use std::ops::Range;

use super::signature::Signatures;
use super::tags::Tagged;
use crate::tokens::Declaration;
use crate::{CompileError, Source, tokens};

/// What a text is to be given.
#[derive(Default)]
pub(super) struct Rewrite {
    edits: Vec<(Range<usize>, String)>,
    added: String,
}

/// `source` with the directives for the floats that it uses, which naga asks for.
pub(super) fn with_extensions(source: Source) -> Source {
    let (used, text) = (super::wide_types::floats_named_in(&source.text), &source.text);
    let directives: String = used.map(|extension| format!("enable {extension}; ")).collect();
    Source { text: format!("{directives}{text}").into(), ..source.clone() }
}

/// `None` if `source` has no shorthand.
pub(super) fn without_shorthand(
    source: &Source,
    declarations: &[Declaration],
    tagged: &[Tagged],
    signatures: &Signatures,
) -> Result<Option<Source>, CompileError> {
    let mut rewrite = Rewrite::default();
    cut_offs::rewrite(&mut rewrite, declarations, tagged, signatures)?;
    indexed::rewrite(&mut rewrite, source, declarations, tagged, signatures)?;
    prints::rewrite(&mut rewrite, source, declarations)?;
    let text = (!rewrite.edits.is_empty())
        .then(|| tokens::edit(&source.text, rewrite.edits) + "\n" + &rewrite.added);
    Ok(text.map(|text| Source { text: text.into(), ..source.clone() }))
}
