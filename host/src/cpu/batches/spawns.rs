//! A job's spawned tasks of one kind, which nothing waits for.

use std::ops::Range;

use taskfront_cpu::{Executable, MOST_TASKS, PADDING, Rows};
use taskfront_shaders::batch::Kind;

use super::copy;
use crate::core::pending::TaskRange;

/// From one column of a batch to the next.
const STRIDE: usize = MOST_TASKS + 2 * PADDING;

/// The entries, column by column: the arguments, and for a range its first index and its count, which is not 0.
pub struct Spawns {
    kind: Kind,
    columns: usize,
    words: Vec<u32>,
    /// From one column to the next. Each has [`PADDING`] after its entries.
    stride: usize,
    /// The entries before `oldest` have been taken, by a kind that runs oldest first.
    oldest: usize,
    end: usize,
}

impl Spawns {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            columns: kind.arguments + 2 * usize::from(kind.is_range),
            words: Vec::new(),
            stride: 0,
            oldest: 0,
            end: 0,
        }
    }

    #[inline]
    pub fn entries(&self) -> usize {
        self.end - self.oldest
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        4 * self.columns * self.entries()
    }

    /// Adds this many `entries`, whose words are yet to be written. Returns the first.
    #[inline]
    fn extend(&mut self, entries: usize) -> usize {
        if self.end + entries + PADDING > self.stride {
            self.make_room(entries);
        }
        self.end += entries;
        self.end - entries
    }

    /// Moves the entries to the start of new columns, in which they and `more` take two thirds of the room.
    #[cold]
    fn make_room(&mut self, more: usize) {
        // Columns that are an odd number of cache lines apart do not compete for the cache's sets.
        let (entries, stride) =
            (self.entries(), (3 * (self.entries() + more) / 2 + PADDING).next_multiple_of(32) + 16);
        let mut words = vec![0; self.columns * stride];
        for (number, column) in words.chunks_exact_mut(stride).enumerate() {
            column[..entries].copy_from_slice(&self.words[number * self.stride + self.oldest..][..entries]);
        }
        (self.words, self.stride, self.oldest, self.end) = (words, stride, 0, entries);
    }

    /// Adds the rows of a `table` of spawns.
    #[inline]
    pub fn push_table(&mut self, table: Rows) {
        let (first, arguments) = (self.extend(table.count), self.kind.arguments);
        (0..arguments)
            .for_each(|column| copy(table.column(column), &mut self.words[column * self.stride + first..]));
        if self.kind.is_range {
            self.words[arguments * self.stride + first..][..table.count].fill(0);
            copy(table.column(arguments), &mut self.words[(arguments + 1) * self.stride + first..]);
        }
    }

    /// Adds the tasks that have these `arguments` and `indices`.
    pub fn push(&mut self, arguments: impl IntoIterator<Item = u32>, indices: Range<u32>) {
        if !indices.is_empty() {
            let (entry, words) = (
                self.extend(1),
                arguments.into_iter().take(self.kind.arguments).chain([indices.start, indices.len() as u32]),
            );
            (0..self.columns)
                .zip(words)
                .for_each(|(column, word)| self.words[column * self.stride + entry] = word);
        }
    }

    /// Adds the `tasks` of a batch that have not run after all.
    pub fn put_back(&mut self, tasks: Rows) {
        for row in 0..tasks.count {
            let index = if self.kind.is_range { tasks.column(self.kind.arguments)[row] } else { 0 };
            self.push(tasks.row(row, self.kind.arguments), index..index + 1);
        }
    }

    fn rows(&self, entries: Range<usize>) -> Rows<'_> {
        Rows {
            words: self.words.get(entries.start..).unwrap_or_default(),
            stride: self.stride,
            count: entries.len(),
        }
    }

    /// The indices of an `entry`'s tasks.
    fn indices(&self, entry: usize) -> Range<u32> {
        let word = |column: usize| self.words[(self.kind.arguments + column) * self.stride + entry];
        if self.kind.is_range { word(0)..word(0) + word(1) } else { 0..1 }
    }

    /// Moves up to the `most` tasks that a batch may have into `batch`. The task that should run first is its last row, so
    /// that its children are the newest.
    #[inline]
    pub fn take<'b>(&mut self, most: usize, executable: &Executable, batch: &'b mut Vec<u32>) -> Rows<'b> {
        if batch.len() < PADDING + STRIDE * self.columns.max(1) {
            batch.resize(PADDING + STRIDE * self.columns.max(1), 0);
        }
        // No vector of the batch lies across two cache lines.
        let start = batch.as_ptr().addr().wrapping_neg() / 4 % PADDING;
        let batch = &mut batch[start..];
        let count = if self.kind.is_range {
            self.take_ranges(most, executable, batch)
        } else {
            let count = most.min(self.entries());
            let first = self.remove(count).start;
            (0..self.columns).for_each(|column| {
                copy(&self.words[column * self.stride + first..][..count], &mut batch[column * STRIDE..])
            });
            count
        };
        Rows { words: batch, stride: STRIDE, count }
    }

    /// Returns how many tasks it has taken. Of the last range that it reaches, it may take only the first indices.
    fn take_ranges(&mut self, most: usize, executable: &Executable, batch: &mut [u32]) -> usize {
        let (Kind { arguments, is_oldest_first, .. }, stride) = (self.kind, self.stride);
        let counts = &self.words[(arguments + 1) * stride..][self.oldest..self.end];
        let (entries, tasks) = match is_oldest_first {
            true => reach(counts.as_chunks().0.iter(), |skipped| counts[skipped..].iter(), most),
            false => reach(
                counts.as_rchunks().1.iter().rev(),
                |skipped| counts[..counts.len() - skipped].iter().rev(),
                most,
            ),
        };
        let (taken, left) = (self.remove(entries), tasks.saturating_sub(most as u64) as u32);
        let first = arguments * stride + if is_oldest_first { taken.end - 1 } else { taken.start };
        self.words[first + stride] -= left;
        if tasks == 1 {
            (0..=arguments)
                .for_each(|column| batch[column * STRIDE] = self.words[column * stride + taken.start]);
        } else {
            executable.expand(self.rows(taken), arguments, batch, STRIDE);
        }
        if left > 0 {
            (self.words[first], self.words[first + stride]) =
                (self.words[first] + self.words[first + stride], left);
            (self.oldest, self.end) =
                if is_oldest_first { (self.oldest - 1, self.end) } else { (self.oldest, self.end + 1) };
        }
        tasks.min(most as u64) as usize
    }

    /// Removes the next so many `entries` to run, and returns where their words still are.
    #[inline]
    fn remove(&mut self, entries: usize) -> Range<usize> {
        if self.kind.is_oldest_first {
            self.oldest += entries;
            return self.oldest - entries..self.oldest;
        }
        self.end -= entries;
        self.end..self.end + entries
    }

    /// Whether it has more than one task.
    pub fn can_halve(&self) -> bool {
        self.entries() > 1 || (self.entries() == 1 && self.indices(self.oldest).len() > 1)
    }

    /// Gives up every other entry, so that both halves have tasks of every age. A long range is halved itself.
    pub fn halve(&mut self) -> Self {
        let (mut halves, mut turn) = ([(); 2].map(|()| Self::new(self.kind)), 0);
        halves.iter_mut().for_each(|half| half.make_room(self.entries() / 2));
        for entry in self.oldest..self.end {
            let (arguments, Range { start, end }) =
                (|| self.rows(entry..entry + 1).row(0, self.kind.arguments), self.indices(entry));
            if (end - start) as usize > self.entries().min(8) {
                halves[0].push(arguments(), start..start.midpoint(end));
                halves[1].push(arguments(), start.midpoint(end)..end);
            } else {
                halves[turn].push(arguments(), start..end);
                turn ^= 1;
            }
        }
        let [kept, given] = halves;
        *self = kept;
        given
    }

    /// Its tasks, oldest first. `task` is its kind's number.
    pub fn ranges(&self, task: usize) -> impl Iterator<Item = TaskRange> {
        (self.oldest..self.end).map(move |entry| TaskRange {
            arguments: self.rows(entry..entry + 1).row(0, self.kind.arguments).collect(),
            ..TaskRange::new(task as u32, &[], self.indices(entry))
        })
    }
}

/// How many ranges it takes to reach the `most` tasks, and how many tasks those have. Their counts come in `chunks`, and
/// then one by one from `rest`, which is told how many to skip.
#[inline]
fn reach<'a, I: Iterator<Item = &'a u32>>(
    chunks: impl Iterator<Item = &'a [u32; 16]>,
    rest: impl Fn(usize) -> I,
    most: usize,
) -> (usize, u64) {
    let (mut ranges, mut tasks) = (0, 0);
    for chunk in chunks {
        let (sum, bits) =
            chunk.iter().fold((0_u32, 0), |(sum, bits), &count| (sum.wrapping_add(count), bits | count));
        // The sum has not wrapped if no count has a high bit.
        if tasks + u64::from(sum.max(bits)) >= most as u64 {
            break;
        }
        (ranges, tasks) = (ranges + chunk.len(), tasks + u64::from(sum));
    }
    for &count in rest(ranges) {
        (ranges, tasks) = (ranges + 1, tasks + u64::from(count));
        if tasks >= most as u64 {
            break;
        }
    }
    (ranges, tasks)
}
