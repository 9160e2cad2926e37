//! The layout of a *frame*: the memory that one thread's kernels work in. Offsets and sizes are in words.

use std::collections::BTreeSet;

use taskfront_shaders::batch::Table;

/// The most tasks in a batch, and so the rows that a table holds before it must be emptied.
pub const MOST_TASKS: usize = 2048;
/// The lanes of the widest native code. A frame is aligned to this many words.
pub const MOST_LANES: u32 = 16;
/// From one column of a table to the next. A push may write a whole vector past the last row.
pub const COLUMN_STRIDE: u32 = MOST_TASKS as u32 + MOST_LANES;

/// The words that have a bit for each task of a batch.
pub const MASK_WORDS: usize = MOST_TASKS / 32;

/// The fuel, and a bound for each of up to 31 outputs.
pub const PARAMETERS: u32 = 0;
/// What native code is told of its batch, each in two words: the address of the next task's first column, the bytes
/// from one column to the next, the next task's row, the row at which to stop, and what to pass when it calls back. After a trap, the row is that of the task at fault.
pub const CURSOR: u32 = 32;
pub const INPUT_STRIDE: u32 = 34;
pub const ROW: u32 = 36;
pub const END: u32 = 38;
pub const CALLER: u32 = 40;
/// Eight rows through which native code passes operands to a loop over lanes or to a library function.
pub const ARGUMENTS: u32 = 48;
/// Of those, the rows that get the low and the high words of a result.
pub const LOW_ROW: u32 = 5;
pub const HIGH_ROW: u32 = 6;
/// A row for each register that native code keeps while it calls back.
pub const SAVED_REGISTERS: u32 = ARGUMENTS + 8 * MOST_LANES;
const BUFFERS: u32 = SAVED_REGISTERS + 40 * MOST_LANES;

/// Where a buffer's address is. Its length in words comes two words later.
pub fn buffer(number: u32) -> u32 {
    BUFFERS + 4 * number
}

/// Where a kernel has one of the tables that it appends to.
#[derive(Clone, Copy, Debug)]
pub struct TablePlace {
    pub table: Table,
    /// Its number among all the program's.
    pub number: u32,
    pub columns: u32,
    /// The word that says how many rows it has.
    pub count: u32,
    /// For a table of joins, the start of the bits that say which of the batch's tasks have its rows.
    pub mask: Option<u32>,
    /// The start of its first column.
    pub start: u32,
}

/// The parts of a frame that belong to the kind of task that is running.
#[derive(Clone, Debug)]
pub struct Places {
    pub tables: Vec<TablePlace>,
    /// Where a kernel may keep its variables.
    pub end: u32,
}

impl Places {
    /// Lays out the tables that a kernel has `used`, of all a program's `tables` with their counts of columns. Counts and
    /// masks are zero between batches, so theirs are the same places for every kernel, and no kernel has anything else there.
    pub fn new(buffers: u32, tables: &[(Table, usize)], used: BTreeSet<u32>) -> Self {
        let mut end = buffer(buffers);
        let mut claim = |words: u32| {
            end += words;
            end - words
        };
        let mut head = |(number, &(table, columns)): (u32, &(Table, usize))| {
            let mask = matches!(table, Table::Joins(_)).then(|| claim(MASK_WORDS as u32 + 1));
            TablePlace { table, number, columns: columns as u32, count: claim(1), mask, start: 0 }
        };
        let all = Vec::from_iter((0..).zip(tables).map(&mut head));
        end = end.next_multiple_of(MOST_LANES);
        let place = |&number: &u32| {
            let start = end;
            end += all[number as usize].columns * COLUMN_STRIDE;
            TablePlace { start, ..all[number as usize] }
        };
        let tables = used.iter().map(place).collect();
        Self { tables, end }
    }

    /// Which of its tables is the program's of this `number`.
    pub fn position(&self, number: u32) -> u32 {
        self.tables.binary_search_by_key(&number, |place| place.number).expect("the kernel uses it") as u32
    }
}
