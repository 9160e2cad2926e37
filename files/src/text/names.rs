//! The names in a header row.

use super::{Cell, Row, Separator};

/// A column's name. Two are equal if they have the same words, in any case.
pub(crate) struct Name {
    text: String,
    /// In lower case.
    words: Vec<String>,
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.words == other.words
    }
}

impl Name {
    pub fn new(text: &[u8]) -> Self {
        let text = String::from_utf8_lossy(text).into_owned();
        let words = text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
        Self { words: words.map(str::to_lowercase).collect(), text }
    }

    pub fn is_spelt_as(&self, other: &Self) -> bool {
        self.text == other.text
    }

    /// The names in a header `row`. Tabs may only align it, so between tabs an empty cell is no name.
    pub fn all(row: &Row) -> Vec<Self> {
        let is_name = |cell: &Cell| row.separator != Separator::Tab || cell.is_quoted || !cell.is_empty();
        row.cells().filter(is_name).map(|cell| Self::new(cell.text)).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// Whether it is how `--columns` marks a column that is not to be read.
    pub fn is_skipped(&self) -> bool {
        self.is_index() || self.has(&["skip"])
    }

    /// Whether one of its words is one of `stems`, perhaps run together with a word for an id, as in `FromNodeId`.
    pub fn has(&self, stems: &[&str]) -> bool {
        let is_stem = |word: &String, stem| {
            matches!(word.strip_prefix(stem), Some("" | "s" | "id" | "nid" | "node" | "nodeid"))
        };
        self.words.iter().any(|word| stems.iter().any(|&stem| is_stem(word, stem)))
    }

    /// Whether it is what a spreadsheet or a data frame calls its rows' own numbers.
    pub fn is_index(&self) -> bool {
        self.has(&["unnamed"])
            || self.words.iter().all(|word| ["id", "index", "edge", "row"].contains(&&**word))
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{:.40}`", self.words.join(" "))
    }
}
