//! Whether an edge list's first row is a header. Where vertices have names, an arc has only words too.

use super::columns::ROLES;
use crate::Result;
use crate::text::{Cell, Lines, Name};

pub(super) fn is_numeric(cell: Cell) -> bool {
    cell.words().all(|word| word.decimal().is_some())
}

/// It is if the user `has_named` the columns of the ends, or that of the weight and the row has no number. Otherwise a row with no number is a header if it
/// names roles, or if the next row has numbers under its words. If the user has said that the vertices `are_named`, two numbers may be names.
pub(super) fn is_header(lines: &mut Lines, has_named: [bool; 2], are_named: bool) -> Result<bool> {
    let (row, names, [has_named_an_end, has_named_a_column]) = (&lines.row, Name::all(&lines.row), has_named);
    let is_data = |(place, cell): (usize, Cell)| {
        is_numeric(cell) || cell.text.starts_with(b"{") || (place > 1 && cell.is_missing_value())
    };
    if has_named_an_end || row.words().next().is_some_and(Cell::is_empty) {
        return Ok(true);
    } else if row.is_column_numbers() {
        return lines
            .peek(|_| true)
            .map(|next| next.cells().take(2).filter(|&cell| !is_numeric(cell)).count() == 2);
    } else if row.cells().enumerate().any(is_data) {
        return Ok(false);
    }
    let has = |role: usize, names: &[Name]| names.iter().any(|name| name.has(ROLES[role].1));
    if has_named_a_column || names.len() < 2 || (has(0, &names) && has(1, &names)) || has(2, &names[2..]) {
        return Ok(true);
    }
    let next = lines.peek(|_| true)?;
    let numbers = Vec::from_iter(next.columns(names.len()).map(is_numeric));
    let has_numbered_column =
        names.iter().zip(&numbers).skip(2).any(|(name, &is_number)| is_number && !name.is_empty());
    Ok(has_numbered_column
        || (!are_named && numbers.starts_with(&[true, true]))
        || (names[0].is_index() && names.len() > 2))
}
