//! A row for each arc: its source, its target and perhaps its weight, under a header row or none.

use super::{HEAVIEST, Metric, Sink, weight};
use crate::{
    Result,
    graphs::MOST_ENTRIES,
    text::{Cell, Cells, Lines},
};

const SOURCES: [&str; 4] = ["source", "src", "from", "tail"];
const TARGETS: [&str; 5] = ["target", "dst", "dest", "to", "head"];
const WEIGHTS: [&str; 5] = ["weight", "length", "cost", "dist", "value"];

/// Where a row has each number.
struct Columns {
    ends: [usize; 2],
    weight: Option<usize>,
    /// Every row has this many cells, as the one on this line has.
    count: usize,
    line: u64,
}

impl Columns {
    fn arc(&self, lines: &Lines) -> Result<([u64; 2], Option<u32>)> {
        let ([mut source, mut target, mut length], mut count) = ([Cell::default(); 3], 0);
        for cell in lines.cells() {
            match count {
                place if place == self.ends[0] => source = cell,
                place if place == self.ends[1] => target = cell,
                place if Some(place) == self.weight => length = cell,
                _ => {}
            }
            count += 1;
        }
        let ends = [
            lines.whole(source, "the source's id", u64::MAX)?,
            lines.whole(target, "the target's id", u64::MAX)?,
        ];
        if count != self.count {
            return Err(
                lines.error(format!("this row has {count} cells, but line {} has {}", self.line, self.count))
            );
        }
        Ok((ends, self.weight.map(|_| weight(lines, length)).transpose()?))
    }

    /// A column is found by its name if that is a usual one, and otherwise by its place. One with no name is an index.
    fn named(names: &[Cell], line: u64) -> Option<Self> {
        let find = |stems: &[&str]| {
            let is_usual = |name: &Cell| {
                let name = String::from_utf8_lossy(name.text).to_lowercase();
                // A short stem must be a whole word, so that `total` is no target.
                let first_word =
                    name.split(|letter: char| !letter.is_alphabetic()).next().unwrap_or_default();
                stems.iter().any(|stem| first_word == *stem || (stem.len() > 2 && name.starts_with(stem)))
            };
            names.iter().position(is_usual)
        };
        let found = [find(&SOURCES), find(&TARGETS), find(&WEIGHTS)];
        let mut others =
            (0..names.len()).filter(|&place| !names[place].text.is_empty() && !found.contains(&Some(place)));
        let [source, target, weight] = found.map(|place| place.or_else(|| others.next()));
        Some(Self { ends: [source?, target?], weight, count: names.len(), line })
    }

    /// From the first row. Goes on to the first arc if that row is a header.
    fn read(lines: &mut Lines) -> Result<Self> {
        let (cells, line): (Vec<_>, _) = (lines.cells().collect(), lines.number);
        if cells.iter().any(|cell| cell.is_number()) {
            let has_weight = cells.get(2).is_some_and(|cell| !cell.text.is_empty());
            return Ok(Self { ends: [0, 1], weight: has_weight.then_some(2), count: cells.len(), line });
        }
        // Between tabs, commas or semicolons a name may have spaces.
        let text = lines.text();
        let names = match [b'\t', b';', b','].into_iter().find(|separator| text.contains(separator)) {
            Some(separator) => text
                .split(|&byte| byte == separator)
                .filter(|name| separator != b'\t' || !name.is_empty())
                .map(|name| Cells::new(name).next().unwrap_or_default())
                .collect(),
            None => cells,
        };
        let columns = Self::named(&names, line);
        let columns =
            columns.ok_or_else(|| lines.error("an edge list has a column of sources and one of targets"))?;
        if lines.next_row()? {
            Ok(columns)
        } else {
            Err(lines.error("the file has a header row, but no arcs"))
        }
    }
}

pub(super) fn read(mut lines: Lines, metric: Metric, sink: &mut impl Sink) -> Result<()> {
    let mut columns = Columns::read(&mut lines)?;
    columns.weight = columns.weight.filter(|_| metric == Metric::Weights);
    let mut read = 0;
    while read < MOST_ENTRIES {
        let (ends, weight) = columns.arc(&lines)?;
        sink.add(lines.number, ends, weight);
        read += 1;
        // Whatever is wrong with a line is left for `arc` to say.
        let mut take = |ends, weight: Option<u64>, line| {
            let is_sound = read < MOST_ENTRIES && weight <= Some(HEAVIEST);
            if is_sound {
                sink.add(line, ends, weight.map(|weight| weight as u32));
                read += 1;
            }
            is_sound
        };
        match (columns.ends, columns.count) {
            ([0, 1], 2) => lines.take_plain(b"", |ends, line| take(ends, None, line)),
            ([0, 1], 3) => lines
                .take_plain(b"", |[a, b, weight], line| take([a, b], columns.weight.map(|_| weight), line)),
            _ => {}
        }
        if !lines.next_row()? {
            return Ok(());
        }
    }
    Err(lines.error(format!("the file is past the limit of {MOST_ENTRIES} arcs")))
}
