//! How the rows of each of a program's joins become segments of a [stack of forks](super::forks).

use std::ops::Range;

use taskfront_shaders::Program;
use taskfront_shaders::batch::{Join, Kind, Layout};

pub struct Plans {
    pub kinds: Vec<Kind>,
    pub joins: Vec<JoinPlan>,
}

pub struct JoinPlan {
    pub continuation: usize,
    /// The continuation's column that each column of its segment holds while it waits. The results of [`Siblings`] lie
    /// together there, with the first word of every fork's before the second of any.
    pub order: Vec<usize>,
    /// Whether that is the continuation's own order.
    pub is_in_order: bool,
    /// Where each of the columns that the table starts with lies in the segment.
    pub own_columns: Vec<usize>,
    /// The first fork is in the last.
    pub forks: Vec<Siblings>,
    /// Whether each fork's arguments are followed by a column that says if it was made.
    pub has_optional_forks: bool,
    /// If its forks are the halves of a range, the columns of their results. Each task's two halves then lie side by side, so that
    /// indices stay in order, and the lanes of a vector read neighbouring data. So each pair of these columns is interleaved while it waits.
    pub interleaved: Range<usize>,
}

/// Some forks in a row that are of one kind, and so share a segment. The tasks of a segment go down the tree together, so forks
/// that must be able to end in order each have their own.
pub struct Siblings {
    pub kind: usize,
    pub count: usize,
    /// The table's column that has the first one's first argument.
    pub arguments: usize,
    /// The column of the waiting segment at which their results start.
    pub results: usize,
}

impl Plans {
    pub fn new(program: &Program, Layout { kinds, joins, .. }: &Layout) -> Self {
        Self {
            kinds: kinds.clone(),
            joins: joins.iter().map(|join| JoinPlan::new(program, join, kinds)).collect(),
        }
    }
}

impl JoinPlan {
    fn new(program: &Program, join: &Join, kinds: &[Kind]) -> Self {
        let (columns, runs) = (0..kinds[join.continuation].columns(), || {
            join.forks.chunk_by(|a, b| a.0 == b.0 && !join.has_forks_in_order)
        });
        let (mut order, &Join { continuation, has_optional_forks, .. }) = (Vec::new(), join);
        for column in columns.clone() {
            order.extend((!join.awaits(column)).then_some(column));
            for run in runs().filter(|run| run[0].1.start == column) {
                order.extend(
                    (0..run[0].1.len())
                        .flat_map(|word| run.iter().map(move |(_, result)| result.start + word)),
                );
            }
        }
        let place = |column| order.iter().position(|&other| other == column).expect("it has every column");
        let own_columns = Vec::from_iter(columns.filter(|&column| !join.awaits(column)).map(place));
        let (mut forks, mut arguments) = (Vec::new(), own_columns.len());
        for run in runs() {
            let (kind, result) = &run[0];
            forks.insert(
                0,
                Siblings { kind: *kind, count: run.len(), arguments, results: place(result.start) },
            );
            arguments += run.len() * (kinds[*kind].arguments + usize::from(has_optional_forks));
        }
        let interleaved = match forks[..] {
            [Siblings { kind, count: 2, results, .. }]
                if !has_optional_forks && program.split_by(kind as u32).is_some() =>
            {
                results..results + 2 * kinds[kind].result
            }
            _ => 0..0,
        };
        Self {
            continuation,
            is_in_order: order.is_sorted(),
            order,
            own_columns,
            forks,
            has_optional_forks,
            interleaved,
        }
    }

    /// How far into a waiting segment of so many `rows` the word of a `column` and a `row` is.
    pub fn offset(&self, column: usize, row: usize, rows: usize) -> usize {
        match self.interleaved.contains(&column).then(|| (column - self.interleaved.start) % 2) {
            Some(half) => (column - half) * rows + 2 * row + half,
            None => column * rows + row,
        }
    }

    /// The column and the row that have this [offset](Self::offset).
    pub fn column_and_row(&self, offset: usize, rows: usize) -> (usize, usize) {
        let column = offset / rows;
        match self.interleaved.contains(&column).then(|| column - (column - self.interleaved.start) % 2) {
            Some(pair) => (pair + (offset - pair * rows) % 2, (offset - pair * rows) / 2),
            None => (column, offset % rows),
        }
    }
}
