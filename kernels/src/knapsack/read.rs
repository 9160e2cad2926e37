//! A knapsack's file: the count of items, the capacity, and then a profit and a weight for each item.

use std::io::Read;

use super::{Item, Knapsack, LARGEST, MOST_ITEMS};
use crate::{
    Result,
    text::{Cell, Lines, Name},
};

const PROFITS: [&str; 4] = ["profit", "value", "p", "v"];
const WEIGHTS: [&str; 3] = ["weight", "size", "w"];

#[derive(Default)]
struct Numbers {
    all: Vec<u64>,
    is_weight_first: bool,
    has_solution: bool,
}

impl Knapsack {
    /// Reads the numbers, with any whole number of items in a line. `input` may be gzipped, and messages call it `name`.
    ///
    /// Rows of names before the first item are skipped, though they can put the weight first. So is a last line with a
    /// 0 or a 1 for each item, in which Pisinger's instances have a solution.
    pub fn read(name: &str, input: impl Read) -> Result<Self> {
        let (mut lines, mut numbers) = (Lines::new(name, input)?, Numbers::default());
        numbers.add(&lines)?;
        while lines.advance()? {
            numbers.add(&lines)?;
        }
        let [count, capacity, ref pairs @ ..] = numbers.all[..] else {
            return Err(
                lines.error("the file is truncated: it must start with the count of items and the capacity")
            );
        };
        let first = usize::from(numbers.is_weight_first);
        let item = |pair: &[u64; 2]| Item { profit: pair[first] as u32, weight: pair[1 - first] as u32 };
        let items: Vec<_> = pairs.as_chunks().0.iter().map(item).collect();
        if (items.len() as u64) < count {
            return Err(
                lines.error(format!("the file is truncated: it has {} of its {count} items", items.len()))
            );
        }
        Self::new(items, capacity)
    }
}

impl Numbers {
    fn add(&mut self, lines: &Lines) -> Result<()> {
        let cells: Vec<_> = lines.cells().filter(|cell| !cell.text.is_empty()).collect();
        let (count, has_items) = (self.all.first().map_or(0, |&count| count as usize), self.all.len() > 2);
        if !has_items && !cells.iter().any(|cell| cell.is_number()) {
            if let [first, second] = &Name::all(lines.text())[..] {
                self.is_weight_first = (first.has(&WEIGHTS) && second.has(&PROFITS))
                    || (self.is_weight_first && !first.has(&PROFITS));
            }
            return Ok(());
        }
        // Two cells could as well be one item too many.
        let is_bit = |cell: &Cell| cell.is("0") || cell.is("1");
        if self.all.len() == 2 + 2 * count
            && cells.len() == count
            && count != 2
            && cells.iter().all(is_bit)
            && !self.has_solution
        {
            self.has_solution = true;
            return Ok(());
        }
        let is_of_items = self.all.len() >= 2 && lines.cells().nth(1).is_some();
        if is_of_items && (cells.len() % 2 == 1 || (!has_items && count > 2 && cells.len() == count)) {
            return Err(lines.error(format!(
                "this row has {} numbers, but an item's is its profit and its weight",
                cells.len()
            )));
        }
        cells.into_iter().try_for_each(|cell| self.add_cell(lines, cell))
    }

    fn add_cell(&mut self, lines: &Lines, cell: Cell) -> Result<()> {
        let (what, most) = match self.all[..] {
            [] => ("the count of items", MOST_ITEMS.into()),
            [_] => ("the capacity", u64::MAX),
            [count, ..] if self.all.len() as u64 == 2 + 2 * count => {
                return Err(lines.error(format!("{cell} is past the {count} items that the file promises")));
            }
            _ => (
                ["the profit", "the weight"][(self.all.len() + usize::from(self.is_weight_first)) % 2],
                LARGEST.into(),
            ),
        };
        self.all.push(lines.whole(cell, what, most)?);
        Ok(())
    }
}
