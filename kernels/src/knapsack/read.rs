//! A knapsack's file: the count of items, the capacity, and then a profit and a weight for each item.

use std::io::Read;

use super::{Item, Knapsack, LARGEST, MOST_ITEMS};
use crate::{Result, text::Lines};

impl Knapsack {
    /// Reads the numbers, however they are laid out in lines. `input` may be gzipped, and messages call it `name`.
    ///
    /// Rows of names before the first item are skipped. So is a last line with a 0 or a 1 for each item, in which
    /// Pisinger's instances have a solution.
    pub fn read(name: &str, input: impl Read) -> Result<Self> {
        let (mut lines, mut numbers) = (Lines::new(name, input)?, Vec::<u64>::new());
        let mut has_row = lines.seek_cells()?;
        // The places of the profit and the weight in each pair.
        let mut order = [0, 1];
        while has_row {
            let cells: Vec<_> = lines.cells().filter(|cell| !cell.text.is_empty()).collect();
            let wanted = |numbers: &[u64]| numbers.first().map_or(2, |&count| 2 + 2 * count as usize);
            if numbers.len() <= 2 && !cells.iter().any(|cell| cell.is_number()) {
                if cells[0].text.to_ascii_lowercase().starts_with(b"weight") {
                    order = [1, 0];
                }
            } else if numbers.len() == wanted(&numbers) && is_solution(&cells, numbers[0]) {
                numbers.push(0);
            } else {
                for cell in cells {
                    let (what, most) = match numbers.len() {
                        0 => ("the count of items", MOST_ITEMS.into()),
                        1 => ("the capacity", u64::MAX),
                        place if place >= wanted(&numbers) => {
                            return Err(lines.error(format!(
                                "{cell} is past the {} items that the file promises",
                                numbers[0]
                            )));
                        }
                        place => (["the profit", "the weight"][order[place % 2]], LARGEST.into()),
                    };
                    numbers.push(lines.whole(cell, what, most)?);
                }
            }
            has_row = lines.next_row()?;
        }
        let [count, capacity, ref pairs @ ..] = numbers[..] else {
            return Err(
                lines.error("the file is truncated: it must start with the count of items and the capacity")
            );
        };
        let item = |pair: &[u64; 2]| Item { profit: pair[order[0]] as u32, weight: pair[order[1]] as u32 };
        let items: Vec<_> = pairs.as_chunks().0.iter().map(item).collect();
        if (items.len() as u64) < count {
            return Err(
                lines.error(format!("the file is truncated: it has {} of its {count} items", items.len()))
            );
        }
        Self::new(items, capacity)
    }
}

/// Two cells could as well be one item too many.
fn is_solution(cells: &[crate::text::Cell], count: u64) -> bool {
    cells.len() as u64 == count && count != 2 && cells.iter().all(|cell| cell.is("0") || cell.is("1"))
}
