//! What a graph's file calls its vertices.

use std::collections::HashMap;
use std::fmt;

use foldhash::fast::RandomState;
use unicode_normalization::UnicodeNormalization;

use crate::text::Cell;
use crate::{Error, Result};

/// The id of each of a graph's vertices, in rising order. Names are in the order of their bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ids {
    /// These, with none left out.
    Counted(std::ops::Range<u64>),
    /// Numbers with gaps.
    Listed(Vec<u64>),
    /// Names.
    Named(Vec<Box<str>>),
}

/// What the file calls one vertex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Id<'a> {
    /// A number.
    Number(u64),
    /// A name.
    Name(&'a str),
}

/// For a message: a name is quoted, short, and has no control characters.
impl fmt::Display for Id<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Name(name) => Cell::new(name.as_bytes()).fmt(f),
        }
    }
}

impl Ids {
    /// How many vertices there are.
    pub fn count(&self) -> u32 {
        let count = match self {
            Self::Counted(ids) => ids.end - ids.start,
            Self::Listed(ids) => ids.len() as u64,
            Self::Named(names) => names.len() as u64,
        };
        count.try_into().unwrap_or(u32::MAX)
    }

    /// The id of `vertex`.
    pub fn of(&self, vertex: u32) -> Id<'_> {
        match self {
            Self::Counted(ids) => Id::Number(ids.start + u64::from(vertex)),
            Self::Listed(ids) => Id::Number(ids[vertex as usize]),
            Self::Named(names) => Id::Name(&names[vertex as usize]),
        }
    }

    /// Two names that may be meant for one vertex, if there are any.
    pub(super) fn look_alikes(&self) -> Option<[Id<'_>; 2]> {
        let Self::Named(names) = self else { return None };
        let mut seen = HashMap::with_capacity_and_hasher(names.len(), RandomState::default());
        names.iter().find_map(|name| Some([seen.insert(key(name), name)?, name].map(|name| Id::Name(name))))
    }

    /// The vertex whose id is spelt as `text` is.
    pub fn find(&self, text: &str) -> Result<u32> {
        let number = text.parse::<u64>().ok();
        let found = match self {
            Self::Counted(ids) => number.filter(|id| ids.contains(id)).map(|id| (id - ids.start) as usize),
            Self::Listed(ids) => number.and_then(|id| ids.binary_search(&id).ok()),
            Self::Named(names) => names.binary_search_by(|name| (**name).cmp(text)).ok(),
        };
        found.map(|vertex| vertex as u32).ok_or_else(|| {
            let (wanted, [first, last]) =
                (Id::Name(text), [0, self.count() - 1].map(|vertex| self.of(vertex)));
            let Self::Named(names) = self else {
                let wanted = number.map_or(wanted, Id::Number);
                return Error(format!(
                    "no vertex has the id {wanted}; the least is {first} and the greatest {last}"
                ));
            };
            let wanted_key = key(text);
            Error(match names.iter().find(|name| key(name) == wanted_key) {
                Some(similar) => {
                    format!("no vertex is named {wanted}, but one is named {}", Id::Name(similar))
                }
                None => format!("no vertex is named {wanted}; the names go from {first} to {last}"),
            })
        })
    }
}

/// What two names have in common if they differ only in case, blanks, a last point, or how their letters are encoded.
fn key(name: &str) -> String {
    let plain = name.nfkc().filter(|letter| !letter.is_whitespace()).flat_map(char::to_lowercase);
    String::from_iter(plain).trim_end_matches('.').into()
}
