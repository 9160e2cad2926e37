//! A job's spawned tasks of one kind, which nothing waits for.

use taskfront_cpu::{MOST_TASKS, PADDING, Rows};
use taskfront_shaders::batch::Kind;

use crate::core::pending::TaskRange;

/// A range is expanded this many tasks at a time, with no branch on how many it has.
const STEP: usize = 8;
/// From one column of a [`Batch`] to the next.
const STRIDE: usize = STEP + MOST_TASKS + PADDING;

/// The entries, column by column: the arguments, and for a range its next index and its end.
pub struct Spawns {
    kind: Kind,
    columns: Vec<Vec<u32>>,
    /// The entries before `oldest` have been taken, by a kind that runs oldest first.
    oldest: usize,
    end: usize,
}

/// The memory in which spawned tasks are made into a batch.
#[derive(Default)]
pub struct Batch {
    words: Vec<u32>,
    /// For each task of a range, its entry.
    entries: Vec<u32>,
}

impl Spawns {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            columns: vec![Vec::new(); kind.arguments + 2 * usize::from(kind.is_range)],
            oldest: 0,
            end: 0,
        }
    }

    #[inline]
    pub fn entries(&self) -> usize {
        self.end - self.oldest
    }

    pub fn bytes(&self) -> usize {
        4 * self.columns.len() * self.end
    }

    /// Adds the rows of a `table` of spawns.
    #[inline]
    pub fn push_table(&mut self, table: Rows) {
        let (arguments, range) = self.columns.split_at_mut(self.kind.arguments);
        arguments
            .iter_mut()
            .enumerate()
            .for_each(|(number, column)| column.extend_from_slice(table.column(number)));
        self.end += table.count;
        if let [next, end] = range {
            next.resize(self.end, 0);
            end.extend_from_slice(table.column(self.kind.arguments));
        }
    }

    /// Adds the tasks that have these `arguments` and `indices`.
    pub fn push(&mut self, arguments: impl IntoIterator<Item = u32>, indices: std::ops::Range<u32>) {
        let words = arguments.into_iter().take(self.kind.arguments).chain([indices.start, indices.end]);
        self.columns.iter_mut().zip(words).for_each(|(column, word)| column.push(word));
        self.end += 1;
    }

    /// Adds the `tasks` of a batch that have not run after all.
    pub fn put_back(&mut self, tasks: Rows) {
        for row in 0..tasks.count {
            let index = if self.kind.is_range { tasks.column(self.kind.arguments)[row] } else { 0 };
            self.push(tasks.row(row, self.kind.arguments), index..index + 1);
        }
    }

    /// Moves up to the `most` that a batch may have into `batch`. The task that should run first is its last row, so that
    /// its children are the newest.
    #[inline]
    pub fn take<'b>(&mut self, most: usize, batch: &'b mut Batch) -> Rows<'b> {
        let Kind { arguments, result, is_range, is_oldest_first } = self.kind;
        if batch.words.len() < STRIDE * self.kind.columns().max(1) {
            batch.words.resize(STRIDE * self.kind.columns().max(1), 0);
            batch.entries.resize(STRIDE, 0);
        }
        let (rows, entries) = match (is_range, is_oldest_first) {
            (true, true) => self.expand(self.oldest..self.end, most, batch),
            (true, false) => self.expand((self.oldest..self.end).rev(), most, batch),
            (false, _) => {
                let count = most.min(self.entries());
                let first = if is_oldest_first { self.oldest } else { self.end - count };
                for (to, from) in batch.words.chunks_exact_mut(STRIDE).zip(&self.columns) {
                    to[..count].copy_from_slice(&from[first..][..count]);
                }
                (0..count, count)
            }
        };
        if result > 0 {
            batch.words[(arguments + usize::from(is_range)) * STRIDE..][rows.clone()]
                .fill(super::forks::NOWHERE);
        }
        self.remove(entries);
        Rows { words: &batch.words[rows.start..], stride: STRIDE, count: rows.len() }
    }

    /// Fills a batch backward with the tasks of some `entries`. Returns its rows, and how many entries it has used up.
    #[inline]
    fn expand(
        &mut self,
        entries: impl Iterator<Item = usize>,
        most: usize,
        batch: &mut Batch,
    ) -> (std::ops::Range<usize>, usize) {
        let (arguments, [next, end]) =
            self.columns.split_last_chunk_mut().expect("a range has those columns");
        let (gathered, indices) = batch.words.split_at_mut(arguments.len() * STRIDE);
        let (owners, end) = (&mut batch.entries[..], &end[..next.len()]);
        let (mut row, mut used) = (STEP + most, 0);
        for entry in entries {
            let (first, tasks) = (next[entry], (end[entry] - next[entry]) as usize);
            let taken = tasks.min(row - STEP);
            let mut done = 0;
            while done < taken {
                let (place, index) =
                    (row - done - STEP..row - done, first.wrapping_add((done + STEP - 1) as u32));
                owners[place.clone()].copy_from_slice(&[entry as u32; STEP]);
                indices[place].copy_from_slice(&std::array::from_fn::<_, STEP, _>(|lane| {
                    index.wrapping_sub(lane as u32)
                }));
                done += STEP;
            }
            row -= taken;
            if taken < tasks {
                next[entry] += taken as u32;
                break;
            }
            used += 1;
        }
        let rows = row..STEP + most;
        for (to, from) in gathered.chunks_exact_mut(STRIDE).zip(arguments) {
            to[rows.clone()]
                .iter_mut()
                .zip(&owners[rows.clone()])
                .for_each(|(word, &entry)| *word = from[entry as usize]);
        }
        (rows, used)
    }

    #[inline]
    fn remove(&mut self, entries: usize) {
        if !self.kind.is_oldest_first {
            self.end -= entries;
            return self.columns.iter_mut().for_each(|column| column.truncate(self.end));
        }
        self.oldest += entries;
        if 2 * self.oldest >= self.end {
            self.columns.iter_mut().for_each(|column| drop(column.drain(..self.oldest)));
            (self.oldest, self.end) = (0, self.entries());
        }
    }

    /// Whether it has more than one task.
    pub fn can_halve(&self) -> bool {
        match (self.entries(), self.columns.last_chunk()) {
            (1, Some([next, end])) if self.kind.is_range => end[self.oldest] - next[self.oldest] > 1,
            (entries, _) => entries > 1,
        }
    }

    /// Gives up every other entry, so that both halves have tasks of every age. A long range is halved itself.
    pub fn halve(&mut self) -> Self {
        let (mut kept, mut given, mut gives) = (Vec::new(), Vec::new(), false);
        let mut middles = Vec::new();
        for entry in self.oldest..self.end {
            let range = self
                .columns
                .last_chunk()
                .filter(|_| self.kind.is_range)
                .map_or(0..1, |[next, end]| next[entry]..end[entry]);
            if range.len() > self.entries().min(STEP) {
                middles.push(([kept.len(), given.len()], range.start + range.len() as u32 / 2));
                [&mut kept, &mut given].into_iter().for_each(|half| half.push(entry));
            } else {
                (if gives { &mut given } else { &mut kept }).push(entry);
                gives = !gives;
            }
        }
        let [mut kept, mut given] = [kept, given].map(|entries| Self {
            kind: self.kind,
            columns: self
                .columns
                .iter()
                .map(|column| entries.iter().map(|&entry| column[entry]).collect())
                .collect(),
            oldest: 0,
            end: entries.len(),
        });
        for ([first, second], middle) in middles {
            (kept.columns[self.kind.arguments + 1][first], given.columns[self.kind.arguments][second]) =
                (middle, middle);
        }
        *self = kept;
        given
    }

    /// Its tasks, oldest first. `task` is its kind's number.
    pub fn ranges(&self, task: usize) -> impl Iterator<Item = TaskRange> {
        (self.oldest..self.end).map(move |entry| {
            let words =
                smallvec::SmallVec::<[u32; 8]>::from_iter(self.columns.iter().map(|column| column[entry]));
            let (arguments, range) = words.split_at(self.kind.arguments);
            TaskRange::new(task as u32, arguments, if let &[next, end] = range { next..end } else { 0..1 })
        })
    }
}
