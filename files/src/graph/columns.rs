//! Which of an edge list's columns is which.

use super::attributes::Attributes;
use super::first_row::{is_header, is_numeric};
use super::weights::WeightReader;
use super::{Metric, Reader, Sink};
use crate::text::{Cell, Lines, Name, Row, Separator};
use crate::{Error, Result};

pub(super) const WEIGHT_WORDS: &[&str] = &["weight", "length", "cost", "dist", "distance", "value"];

/// Each with the words that name it.
pub(super) const ROLES: [(&str, &[&str]); 3] = [
    ("source", &["source", "src", "from", "tail"]),
    ("target", &["target", "dst", "dest", "destination", "to", "head"]),
    ("weight", WEIGHT_WORDS),
];

/// By role: its column, if it has one.
type Places = [Option<usize>; 3];

/// Where a row has each cell that is wanted.
pub(super) struct Columns {
    pub ends: [usize; 2],
    pub weight: Option<usize>,
    /// Whether neither a header nor the user has said, so that they are the first three.
    pub are_in_order: bool,
    /// Every row has this many cells, as the one on this line has.
    pub count: usize,
    line: u64,
    /// If the vertices have names, the separator that every row has.
    pub named: Option<Separator>,
    /// The last comment before the first arc, unless it is before the header or is the header, and its line.
    pub comment: (Vec<u8>, u64),
    attributes: Attributes,
    pub weights: WeightReader,
}

/// What `--columns` has said.
#[derive(Default)]
struct Given<'a> {
    /// The roles' places, and the count of columns.
    order: Option<(Places, usize)>,
    /// By role: the name of its column, or of its attribute.
    names: [Option<&'a str>; 3],
}

impl<'a> Given<'a> {
    fn parse(columns: &'a [String]) -> Result<Self> {
        let (mut given, mut places) = (Self::default(), [None; 3]);
        for (place, column) in columns.iter().enumerate() {
            let (role, name) =
                column.split_once('=').map_or((&**column, None), |(role, name)| (role, Some(name)));
            let role = Name::new(role.as_bytes());
            match ROLES.iter().position(|(_, words)| role.has(words)) {
                Some(number) if places[number].replace(place).is_none() => given.names[number] = name,
                None if name.is_none() && role.is_skipped() => {}
                _ => {
                    return Err(Error(format!(
                        "--columns: {column:?} is not source, target or weight, each once, or `_` for a column to skip"
                    )));
                }
            }
        }
        match columns.iter().filter(|column| column.contains('=')).count() {
            named if named == columns.len() => Ok(given),
            0 if places[0].is_some() && places[1].is_some() => {
                Ok(Self { order: Some((places, columns.len())), ..given })
            }
            _ => Err(Error(
                "--columns takes every column's role in order, with a source and a target, or some ROLE=NAME"
                    .into(),
            )),
        }
    }
}

impl Columns {
    /// From the first row, or from the `comment` before it. Goes on to the first arc if that row is a header.
    pub fn read(lines: &mut Lines, comment: &[u8], reader: Reader, sink: &mut impl Sink) -> Result<Self> {
        let (line, given) = (lines.number, Given::parse(reader.columns)?);
        let wanted = if reader.metric == Metric::Weights { 3 } else { 2 };
        let is_header = is_header(
            lines,
            [&given.names[..2], &given.names[2..]].map(|names| names.iter().any(Option::is_some)),
            reader.is_named,
        )?;
        let mut names = if is_header { Name::all(&lines.row) } else { Name::all(&Row::of_comment(comment)) };
        let mut comment = (if is_header { Vec::new() } else { comment.to_vec() }, line - 1);
        while is_header && (lines.number == line || !lines.has_cells()) {
            if !lines.has_cells() && !lines.text().is_empty() {
                comment = (lines.text().to_vec(), lines.number);
            }
            if !lines.advance()? {
                return Err(lines.error("the file has a header row, but no arcs"));
            }
        }
        let expected = given.order.map_or(is_header.then_some(names.len()), |(_, count)| Some(count));
        let first = match lines.row.texts(0).take(2).all(is_numeric) {
            true => Vec::from_iter(lines.row.columns(expected.unwrap_or(0))),
            false => Vec::from_iter(lines.row.texts(expected.unwrap_or(0))),
        };
        let has_attributes = first.last().is_some_and(|cell| cell.text.starts_with(b"{"));
        let is_known = |name: &Name| name.is_index() || ROLES.iter().any(|(_, words)| name.has(words));
        let has_names = is_header
            || (names.len() == first.len()
                && names.iter().all(is_known)
                && !names.iter().all(Name::is_index));
        if has_names && names.len() + 1 == first.len() {
            if has_attributes {
                names.push(Name::new(b"weight"));
            } else if names.len() > 2 || lines.text().starts_with(b"\"") || lines.text().starts_with(b"0\t") {
                // R and pandas may leave out the name of the rows' own numbers.
                names.insert(0, Name::new(b"index"));
            }
        }

        let mut note = |note: String| sink.note(lines.at(line, note));
        let found = match given.order {
            Some((_, count)) if count != first.len() => {
                Err(format!("--columns names {count} columns, but the rows have {}", first.len()))
            }
            Some((places, _)) => Ok(places),
            None if has_names => by_name(&names, &first, &given, wanted, &mut note),
            None if given.names[..2 + usize::from(!has_attributes)].iter().any(Option::is_some) => {
                Err("--columns gives a column's name, but the file has no header row".into())
            }
            None => Ok(in_order(&names, &first, wanted, &mut note)),
        };
        let [source, target, weight] = found.map_err(|problem| Error(lines.at(line, problem)))?;
        let no_ends =
            "this header row has no columns for a source and a target; if it is a title, start it with `#`";
        let ends: [usize; 2] = source.zip(target).ok_or_else(|| Error(lines.at(line, no_ends)))?.into();
        // `Nan` and `Infinity` are names.
        let is_name = |cell: &Cell| {
            !(cell.is_empty() || (is_numeric(*cell) && cell.text.iter().any(u8::is_ascii_digit)))
        };
        let of_ends = || ends.iter().filter_map(|&end| first.get(end));
        let has_gap = of_ends().any(|cell| cell.is_missing_value()) && !of_ends().all(is_name);
        let is_named = reader.is_named || (!has_gap && of_ends().any(is_name));
        Ok(Self {
            ends,
            named: is_named.then_some(lines.row.separator),
            comment: if has_names && !is_header { Default::default() } else { comment },
            weights: WeightReader::default(),
            weight: weight.filter(|_| wanted == 3),
            are_in_order: !has_names && given.order.is_none(),
            count: if has_names && given.order.is_none() { names.len() } else { first.len() },
            line,
            attributes: Attributes::new(given.names[2].filter(|_| has_attributes)),
        })
    }

    /// The ids and the weight in the present row.
    pub fn arc(&mut self, lines: &Lines, sink: &mut impl Sink) -> Result<([u64; 2], Option<f64>)> {
        let ([mut source, mut target, mut length], mut count) = ([Cell::default(); 3], 0);
        let take = |cell| {
            match count {
                place if place == self.ends[0] => source = cell,
                place if place == self.ends[1] => target = cell,
                place if Some(place) == self.weight => length = cell,
                _ => {}
            }
            count += 1;
        };
        let ends = match self.named {
            Some(separator) if separator != lines.row.separator => {
                return Err(lines.error("this row's cells are not parted as the first arc's are; put names that have a separator in quotes"));
            }
            Some(_) => {
                lines.row.texts(self.count).for_each(take);
                [lines.name(source, "the source's name")?, lines.name(target, "the target's name")?]
                    .map(|name| sink.name(name))
            }
            None => {
                lines.row.columns(self.count).for_each(take);
                let hinted = |Error(problem)| Error(problem + "; if the vertices have names, say --named");
                [
                    lines.id(source, "the source's id").map_err(hinted)?,
                    lines.id(target, "the target's id").map_err(hinted)?,
                ]
            }
        };
        if count != self.count {
            return Err(
                lines.error(format!("this row has {count} cells, but line {} has {}", self.line, self.count))
            );
        }
        if length.text.starts_with(b"{") {
            length = self.attributes.weight(length, lines, sink)?;
        }
        Ok((ends, self.weight.map(|_| self.weights.read(lines, length)).transpose()?))
    }
}

/// The places in a file with no header row, whose last comment has these `names`.
fn in_order(names: &[Name], first: &[Cell], wanted: usize, note: &mut impl FnMut(String)) -> Places {
    let is_word = |&cell: &Cell| {
        !(cell.is_empty() || is_numeric(cell) || cell.is_missing_value() || cell.text.starts_with(b"{"))
    };
    let is_elsewhere = |(place, name): (usize, &Name)| {
        ROLES.iter().enumerate().any(|(usual, (_, words))| name.has(words) && usual != place)
    };
    if names.len() == first.len() && names.iter().enumerate().any(is_elsewhere) {
        note("the comment above may name the columns, but they are taken in order (see --columns)".into());
    } else if first.iter().skip(3).any(|cell| !cell.is_empty()) || first.get(2).is_some_and(is_word) {
        let roles = ["the source and the target", "the source, the target and the weight"][wanted - 2];
        note(format!("of the {} columns, the first are taken for {roles} (see --columns)", first.len()));
    }
    [Some(0), Some(1), (first.len() > 2).then_some(2)]
}

/// The places of the first `wanted` roles. One that no column is named for takes the next that has no other use.
fn by_name(
    names: &[Name],
    first: &[Cell],
    given: &Given,
    wanted: usize,
    note: &mut impl FnMut(String),
) -> Result<Places, String> {
    let mut places = [None; 3];
    let attributes = first.iter().position(|cell| cell.text.starts_with(b"{"));
    for (number, name) in given.names.iter().enumerate().filter_map(|(number, name)| Some((number, (*name)?)))
    {
        let place = names.iter().position(|header| *header == Name::new(name.as_bytes()));
        let place = place.or(attributes.filter(|_| number == 2));
        places[number] = Some(place.ok_or_else(|| format!("--columns: no column is named {name:?}"))?);
    }
    let named = |words| (0..names.len()).filter(move |&place| names[place].has(words));
    let is_spare = |&place: &usize| {
        !names[place].is_index()
            && !places.contains(&Some(place))
            && ROLES.iter().all(|(_, words)| !names[place].has(words))
    };
    let mut spare: Vec<_> = (0..names.len()).filter(is_spare).collect();
    for (number, (role, words)) in ROLES.into_iter().enumerate().take(wanted) {
        let mut found: Vec<_> = named(words).filter(|place| !places.contains(&Some(*place))).collect();
        if found.iter().any(|&place| names[place].has(&["id"])) && role != "weight" {
            found.retain(|&place| names[place].has(&["id"]));
        }
        // More spare columns than roles leave it open which is which.
        let is_open =
            spare.len() > ROLES[number..].iter().filter(|(_, words)| named(words).next().is_none()).count();
        places[number] = match found[..] {
            _ if places[number].is_some() => continue,
            [place] => Some(place),
            [a, b, ..] => {
                return Err(format!(
                    "both {} and {} could be the {role}; say which with --columns {role}=NAME",
                    names[a], names[b]
                ));
            }
            [] if spare.is_empty() => None,
            [] if is_open && role == "weight" => {
                return Err(
                    "several columns could be the weight; say which with --columns weight=NAME".into()
                );
            }
            [] => {
                note(format!("no column is named `{role}`, so {} is taken for it", names[spare[0]]));
                Some(spare.remove(0))
            }
        };
    }
    let is_settled = given.names[2].is_some() || places[2].is_some_and(|place| names[place].has(&["weight"]));
    let could_be_weight = |&place: &usize| {
        let is_rows_own = names[place].is_index() && (place == 0 || places[2].is_some());
        !places.contains(&Some(place))
            && !is_rows_own
            && first.get(place).is_some_and(|cell| cell.is_number())
    };
    for place in (0..names.len()).filter(could_be_weight).filter(|_| wanted == 3 && !is_settled) {
        note(format!("column {}, {}, is not taken for the weight (see --columns)", place + 1, names[place]));
    }
    Ok(places)
}
