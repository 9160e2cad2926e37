//! The names in a header row.

/// A column's name, as words in lower case.
pub(crate) struct Name(Vec<String>);

impl Name {
    /// Those of a header `row`, or of a comment that may be one. Between tabs, semicolons or commas a name may have blanks.
    pub fn all(row: &[u8]) -> Vec<Self> {
        let row = String::from_utf8_lossy(row).to_lowercase();
        let row = row.trim_start_matches(['#', '%']).trim();
        let names: Vec<_> = match ['\t', ';', ','].into_iter().find(|&separator| row.contains(separator)) {
            Some(separator) => {
                row.split(separator).filter(|name| separator != '\t' || !name.is_empty()).collect()
            }
            None if row.starts_with('"') => row.split('"').skip(1).step_by(2).collect(),
            None => row.split_whitespace().collect(),
        };
        let words = |name: &str| {
            name.split(|letter: char| !letter.is_alphanumeric())
                .filter(|word| !word.is_empty())
                .map(String::from)
                .collect()
        };
        names.into_iter().map(words).map(Self).collect()
    }

    /// Whether one of its words is one of `stems`, perhaps run together with a word for an id, as in `FromNodeId`.
    pub fn has(&self, stems: &[&str]) -> bool {
        let is_stem = |word: &String, stem| {
            matches!(word.strip_prefix(stem), Some("" | "s" | "id" | "nid" | "node" | "nodeid"))
        };
        self.0.iter().any(|word| stems.iter().any(|&stem| is_stem(word, stem)))
    }

    /// Whether it is what a spreadsheet or a data frame calls its rows' own numbers.
    pub fn is_index(&self) -> bool {
        self.has(&["unnamed"]) || self.0.iter().all(|word| ["id", "index", "edge", "row"].contains(&&**word))
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{:.40}`", self.0.join(" "))
    }
}
