//! Which of an edge list's columns is which.

use super::{Metric, Sink, weight};
use crate::{
    Error, Result,
    text::{Cell, Lines, Name},
};

/// Each with the words that name it.
const ROLES: [(&str, &[&str]); 3] = [
    ("source", &["source", "src", "from", "tail"]),
    ("target", &["target", "dst", "dest", "destination", "to", "head"]),
    ("weight", &["weight", "length", "cost", "dist", "distance", "value"]),
];

/// Where a row has each number that is wanted.
pub(super) struct Columns {
    pub ends: [usize; 2],
    pub weight: Option<usize>,
    /// Every row has this many cells, as the one on this line has.
    pub count: usize,
    line: u64,
}

impl Columns {
    /// From the first row, or from the `comment` before it. Goes on to the first arc if that row is a header.
    pub fn read(lines: &mut Lines, comment: &[u8], metric: Metric, sink: &mut impl Sink) -> Result<Self> {
        let (line, wanted) = (lines.number, if metric == Metric::Weights { 3 } else { 2 });
        let is_header = lines.cells().next().is_some_and(|cell| cell.text.is_empty())
            || !lines.cells().any(Cell::is_number);
        let mut names = Name::all(if is_header { lines.text() } else { comment });
        if is_header && !lines.next_row()? {
            return Err(lines.error("the file has a header row, but no arcs"));
        }
        let count = lines.cells().count();
        let is_known = |name: &Name| name.is_index() || ROLES.iter().any(|(_, words)| name.has(words));
        if !is_header
            && (names.len() != count || !names.iter().all(is_known) || names.iter().all(Name::is_index))
        {
            return Ok(Self { ends: [0, 1], weight: (count.min(wanted) > 2).then_some(2), count, line });
        }
        // R and pandas may leave out the name of the rows' own numbers.
        if names.len() + 1 == count
            && (names.len() > 2 || lines.text().starts_with(b"\"") || lines.text().starts_with(b"0\t"))
        {
            names.splice(..0, Name::all(b"index"));
        }
        let places = places(&names, wanted, &mut |note| sink.note(lines.at(line, note)));
        let [source, target, weight] = places.map_err(|problem| Error::Input(lines.at(line, problem)))?;
        let ends = source
            .zip(target)
            .ok_or_else(|| Error::Input(lines.at(line, "this header row has no columns for a source and a target; if it is a title, start it with `#`")))?;
        Ok(Self { ends: ends.into(), weight, count: names.len(), line })
    }

    /// The ids and the weight in the present row.
    pub fn arc(&self, lines: &Lines) -> Result<([u64; 2], Option<u32>)> {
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
        let ends = [lines.id(source, "the source's id")?, lines.id(target, "the target's id")?];
        if lines.text().ends_with(b"}") {
            length = weight_in_dictionary(lines.text());
        } else if count != self.count {
            return Err(
                lines.error(format!("this row has {count} cells, but line {} has {}", self.line, self.count))
            );
        }
        Ok((ends, self.weight.map(|_| weight(lines, length)).transpose()?))
    }
}

/// The places of the first `wanted` roles. One that no column is named for takes the next that has no other use.
fn places(
    names: &[Name],
    wanted: usize,
    note: &mut impl FnMut(String),
) -> Result<[Option<usize>; 3], String> {
    let named = |words| (0..names.len()).filter(move |&place| names[place].has(words));
    let is_spare =
        |&place: &usize| !names[place].is_index() && ROLES.iter().all(|(_, words)| !names[place].has(words));
    let (mut spare, mut places) = ((0..names.len()).filter(is_spare).collect::<Vec<_>>(), [None; 3]);
    for (number, (role, words)) in ROLES.into_iter().enumerate().take(wanted) {
        let mut found: Vec<_> = named(words).filter(|place| !places.contains(&Some(*place))).collect();
        if found.iter().any(|&place| names[place].has(&["id"])) && role != "weight" {
            found.retain(|&place| names[place].has(&["id"]));
        }
        // More spare columns than roles leave it open which is which.
        let is_open =
            spare.len() > ROLES[number..].iter().filter(|(_, words)| named(words).next().is_none()).count();
        places[number] = match found[..] {
            [place] => Some(place),
            [a, b, ..] => {
                return Err(format!("both {} and {} could be the {role}; rename one", names[a], names[b]));
            }
            [] if spare.is_empty() => None,
            [] if is_open && role == "weight" => {
                return Err("several columns could be the weight; name one `weight`".into());
            }
            [] => {
                note(format!("no column is named `{role}`, so {} is taken for it", names[spare[0]]));
                Some(spare.remove(0))
            }
        };
    }
    Ok(places)
}

/// networkx ends each row with the arc's attributes, as in `{'weight': 3}`, and counts a missing weight as 1.
fn weight_in_dictionary(row: &[u8]) -> Cell<'_> {
    const KEY: &[u8] = b"'weight':";
    let value = memchr::memmem::find(row, KEY)
        .and_then(|at| row[at + KEY.len()..].split(|byte| b",}".contains(byte)).next());
    Cell { text: value.unwrap_or(b"1").trim_ascii() }
}
