//! A knapsack's file: the count of items, the capacity, and then a profit and a weight for each item.

use std::io::Read;

use crate::text::{Cell, LONGEST_LINE, Lines, Name, Row};
use crate::{Error, Result};

/// The most items.
pub const MOST_ITEMS: u32 = 1_000_000;
/// The greatest profit or weight of one item. Their sums, and the capacity, have 64 bits.
pub const LARGEST: u32 = 1_000_000_000;

const PROFITS: &[&str] = &["profit", "value", "val", "price", "benefit", "worth", "gain", "p", "v"];
const WEIGHTS: &[&str] = &["weight", "wt", "size", "mass", "volume", "w"];
/// A row with one of these is about the count or the capacity.
const TOTALS: &[&str] = &["n", "count", "number", "capacity", "limit", "max", "maximum"];

/// What a knapsack's file says.
#[derive(Debug)]
pub struct Instance {
    /// The most weight.
    pub capacity: u64,
    /// Each item's profit and weight.
    pub items: Vec<[u32; 2]>,
    /// What may not be as the file's author meant.
    pub notes: Vec<String>,
}

/// Where an item's row has its profit and its weight.
#[derive(Clone, Copy)]
struct Columns {
    places: [usize; 2],
    count: usize,
}

impl Columns {
    const USUAL: Self = Self { places: [0, 1], count: 2 };

    /// Of two `names`, one that is understood says what the other is.
    fn named(names: &[Name]) -> Option<Self> {
        let find = |words, others| {
            Vec::from_iter(
                (0..names.len()).filter(|&place| names[place].has(words) && !names[place].has(others)),
            )
        };
        let places = match (&find(PROFITS, WEIGHTS)[..], &find(WEIGHTS, PROFITS)[..], names.len()) {
            (&[profit], &[weight], _) => [profit, weight],
            (&[profit], [], 2) => [profit, 1 - profit],
            ([], &[weight], 2) => [1 - weight, weight],
            _ => return None,
        };
        Some(Self { places, count: names.len() })
    }

    fn given(columns: &[String]) -> Result<Option<Self>> {
        let names = Vec::from_iter(columns.iter().map(|column| Name::new(column.as_bytes())));
        let is_sound = |found: &Self| {
            (0..found.count).all(|place| found.places.contains(&place) != names[place].is_skipped())
        };
        let problem =
            "--columns takes an item's columns in order: profit, weight, and `_` for each one to skip";
        (!columns.is_empty())
            .then(|| Self::named(&names).filter(is_sound).ok_or(Error(problem.into())))
            .transpose()
    }

    fn is_weight_first(self) -> bool {
        self.places[1] < self.places[0]
    }
}

struct Reader {
    /// The count, the capacity, and the items' numbers so far, in the file's order.
    numbers: Vec<u64>,
    columns: Columns,
    /// Whether the user has said what the columns are.
    is_given: bool,
    /// A header row that is not understood, and no later one has overruled.
    doubt: Option<Error>,
    /// A comment or a title that is not understood, and need not be a header at all.
    note: Option<String>,
    has_solution: bool,
}

/// Reads the numbers, with any whole number of items in a line. `input` may be gzipped, and messages call it `name`.
///
/// A header row before the first item can put the weight first, unless `columns` gives their order. A last line with a
/// 0 or a 1 for each item is skipped: Pisinger's instances have a solution there.
pub fn read(name: &str, input: impl Read, columns: &[String]) -> Result<Instance> {
    let (given, mut lines) = (Columns::given(columns)?, Lines::new(name, input, LONGEST_LINE)?);
    let mut reader = Reader {
        numbers: Vec::new(),
        columns: given.unwrap_or(Columns::USUAL),
        is_given: given.is_some(),
        doubt: None,
        note: None,
        has_solution: false,
    };
    reader.add(&lines)?;
    while lines.advance()? {
        reader.add(&lines)?;
    }
    let [count, capacity, ref pairs @ ..] = reader.numbers[..] else {
        return Err(
            lines.error("the file is truncated: it must start with the count of items and the capacity")
        );
    };
    let first = usize::from(reader.columns.is_weight_first());
    let items = Vec::from_iter(
        pairs.as_chunks::<2>().0.iter().map(|pair| [pair[first] as u32, pair[1 - first] as u32]),
    );
    if (items.len() as u64) < count {
        return Err(
            lines.error(format!("the file is truncated: it has {} of its {count} items", items.len()))
        );
    }
    Ok(Instance { capacity, items, notes: reader.note.into_iter().collect() })
}

impl Reader {
    fn add(&mut self, lines: &Lines) -> Result<()> {
        let cells: Vec<_> = lines.row.words().filter(|cell| !cell.is_empty()).collect();
        let (count, has_items) =
            (self.numbers.first().map_or(0, |&count| count as usize), self.numbers.len() > 2);
        if !has_items && !cells.iter().any(|cell| cell.is_number()) {
            self.read_names(lines);
            return Ok(());
        }
        // Two cells could as well be one item too many.
        let is_bit = |cell: &Cell| cell.is("0") || cell.is("1");
        if self.numbers.len() == 2 + 2 * count
            && cells.len() == count
            && count != 2
            && cells.iter().all(is_bit)
            && !self.has_solution
        {
            self.has_solution = true;
            return Ok(());
        }
        let (is_past_totals, Columns { places, count: width }) = (self.numbers.len() >= 2, self.columns);
        if is_past_totals && width > 2 && lines.row.cells().len() == width {
            let row: Vec<_> = lines.row.cells().collect();
            let [a, b] = [places[0].min(places[1]), places[0].max(places[1])];
            return [row[a], row[b]].into_iter().try_for_each(|cell| self.add_cell(lines, cell));
        }
        let is_of_items = is_past_totals && lines.row.words().nth(1).is_some();
        if is_of_items && (cells.len() % 2 == 1 || (!has_items && count > 2 && cells.len() == count)) {
            return Err(lines.error(format!(
                "this row has {} numbers, but an item's is its profit and its weight (see --columns)",
                cells.len()
            )));
        }
        cells.into_iter().try_for_each(|cell| self.add_cell(lines, cell))
    }

    /// Takes in a row or a comment that has no numbers, and comes before the first item.
    fn read_names(&mut self, lines: &Lines) {
        let is_comment = !lines.has_cells();
        let mut names =
            if is_comment { Name::all(&Row::of_comment(lines.text())) } else { Name::all(&lines.row) };
        while names.pop_if(|name| name.is_empty()).is_some() {}
        if self.is_given || names.len() < 2 || (names.len() == 2 && names.iter().any(|name| name.has(TOTALS)))
        {
            return;
        }
        let heads_items = self.numbers.len() == 2;
        let is_header = names.len() == 2 || (heads_items && !is_comment);
        let is_clear = |found: &Columns| {
            heads_items || found.places.iter().all(|&at| names[at].has(PROFITS) || names[at].has(WEIGHTS))
        };
        let remedy = "give their order, as in --columns weight,profit";
        match Columns::named(&names) {
            Some(columns) if is_header && is_clear(&columns) => {
                (self.columns, self.doubt, self.note) = (columns, None, None)
            }
            _ if is_header && !is_comment => {
                let problem = format!(
                    "this header does not say which column is the profit and which the weight; {remedy}"
                );
                self.doubt = Some(lines.error(problem));
            }
            columns
                if columns.map_or(is_header && heads_items, |found| {
                    found.is_weight_first() != self.columns.is_weight_first()
                }) =>
            {
                self.note = Some(lines.at(
                    lines.number,
                    format!("this line is not read as a header; if it names the columns, {remedy}"),
                ));
            }
            _ => {}
        }
    }

    fn add_cell(&mut self, lines: &Lines, cell: Cell) -> Result<()> {
        let (what, most) = match self.numbers[..] {
            [] => ("the count of items", MOST_ITEMS.into()),
            [_] => ("the capacity", u64::MAX),
            [count, ..] if self.numbers.len() as u64 == 2 + 2 * count => {
                return Err(lines.error(format!("{cell} is past the {count} items that the file promises")));
            }
            _ => {
                self.doubt.take().map_or(Ok(()), Err)?;
                let turn = self.numbers.len() + usize::from(self.columns.is_weight_first());
                (["the profit", "the weight"][turn % 2], LARGEST.into())
            }
        };
        self.numbers.push(lines.whole(cell, what, most)?);
        Ok(())
    }
}
