//! Moving a program's tasks between [`Pending`] and a job's stacks.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::Batches;
use super::forks::{Forks, NOWHERE, Owner, Plans, RESULTS, Segment};
use super::spawns::Spawns;
use crate::core::pending::{Destination, Pending, TaskRange};
use crate::{Error, Result};

/// The most roots that have results and are in a segment at once.
const MOST_ROOTS: u32 = 1 << 16;

/// Moves all the ready tasks, the joins and the values of `tasks` into the stacks of one job.
pub fn import(batches: &Batches, tasks: &mut Pending) -> Result<(Forks, Vec<Spawns>)> {
    let (program, plans) = (batches.program, &batches.plans);
    let mut spawns = Vec::from_iter(plans.kinds.iter().map(|&kind| Spawns::new(kind)));
    let mut forks = Forks::new(Owner::Run, tasks.values.len());
    forks.words[RESULTS as usize..][..tasks.values.len()].copy_from_slice(&tasks.values);

    // Continuations that are equally far above the tasks that they wait for are independent, so they share a segment.
    let joins = std::mem::take(&mut tasks.joins);
    let (heights, mut starts) = (heights(&joins)?, vec![0; joins.len()]);
    let mut order = Vec::from_iter((0..joins.len()).filter(|&join| joins[join].count > 0));
    order.sort_unstable_by_key(|&join| (Reverse(heights[join]), joins[join].task));
    let address = |starts: &[u32], destination| match destination {
        Destination::Nowhere => NOWHERE,
        Destination::Root(word) => RESULTS + word,
        Destination::Join { number, word } => starts[number as usize] + word,
    };
    for level in order.chunk_by(|&a, &b| (heights[a], joins[a].task) == (heights[b], joins[b].task)) {
        let number = joins[level[0]].task as usize;
        let (kind, segment) =
            (plans.kinds[number], forks.push(plans, number, level.len(), Some(plans.awaiting_any(number))));
        for (row, &join) in level.iter().enumerate() {
            starts[join] = segment.start + (row * kind.arguments) as u32;
            forks.words[starts[join] as usize..][..kind.arguments].copy_from_slice(joins[join].arguments());
            if kind.result > 0 {
                forks.words[segment.column(kind.arguments) + row] = address(&starts, joins[join].destination);
            }
        }
    }

    let mut forked = vec![Vec::new(); plans.kinds.len()];
    for range in std::mem::take(&mut tasks.ready) {
        let mut row = range.arguments().to_vec();
        match (range.destination, program.splitter_of(range.task)) {
            (Destination::Nowhere, _) => {
                spawns[range.task as usize].push(row, range.first..range.first + range.count)
            }
            (Destination::Root(_), _) => forks.roots.push(range),
            (destination, Some((splitter, first))) => {
                row.resize(first, 0);
                forked[splitter as usize].extend(row.into_iter().chain([
                    range.first,
                    range.count,
                    address(&starts, destination),
                ]));
            }
            (destination, None) => {
                row.extend(plans.kinds[range.task as usize].is_range.then_some(range.first));
                forked[range.task as usize].extend(row.into_iter().chain([address(&starts, destination)]));
            }
        }
    }
    forked.iter().enumerate().for_each(|(kind, rows)| push_rows(&mut forks, plans, kind, rows));
    forks.roots.reverse();
    Ok((forks, spawns))
}

/// For each join, the longest chain of others that it waits for.
fn heights(joins: &[TaskRange]) -> Result<Vec<u32>> {
    let parent = |join: usize| joins[join].destination.join().filter(|_| joins[join].count > 0);
    let (mut heights, mut children) = (vec![0; joins.len()], vec![0_u32; joins.len()]);
    (0..joins.len()).filter_map(parent).for_each(|parent| children[parent] += 1);
    let mut settled = Vec::from_iter((0..joins.len()).filter(|&join| children[join] == 0));
    while let Some(join) = settled.pop() {
        let Some(parent) = parent(join) else { continue };
        (heights[parent], children[parent]) = (heights[parent].max(heights[join] + 1), children[parent] - 1);
        settled.extend((children[parent] == 0).then_some(parent));
    }
    let is_tree = children.iter().all(|&left| left == 0);
    is_tree.then_some(heights).ok_or_else(|| Error::Invalid("the saved joins wait for each other".into()))
}

/// Adds a segment of ready tasks that have results, if there are any. Their `words` are row by row.
fn push_rows(forks: &mut Forks, plans: &Plans, kind: usize, words: &[u32]) {
    let columns = plans.kinds[kind].columns();
    if !words.is_empty() {
        let segment = forks.push(plans, kind, words.len() / columns, None);
        words
            .iter()
            .enumerate()
            .for_each(|(place, &word)| forks.words[segment.column(place % columns) + place / columns] = word);
    }
}

/// Puts the next of the roots in a segment.
pub fn push_roots(batches: &Batches, forks: &mut Forks) {
    let (task, mut room, mut words) =
        (forks.roots.last().map_or(0, |range| range.task), MOST_ROOTS, Vec::new());
    let kind = batches.plans.kinds[task as usize];
    while let Some(range) = forks.roots.pop_if(|range| range.task == task && room > 0) {
        let (count, Destination::Root(first)) = (range.count.min(room), range.destination) else {
            unreachable!("it is a root")
        };
        for number in 0..count {
            let rest = kind
                .is_range
                .then_some(range.first + number)
                .into_iter()
                .chain([RESULTS + first + number * kind.result as u32]);
            words.extend(range.arguments().iter().copied().chain(rest));
        }
        forks
            .roots
            .extend((count < range.count).then(|| range.part(batches.program, count, range.count - count)));
        room -= count;
    }
    push_rows(forks, &batches.plans, task as usize, &words);
}

/// Once every job has ended, gives `tasks` the roots' values, and whatever is left in the stacks of forks.
pub fn export(batches: &Batches, tasks: &mut Pending) {
    let (mut borrowers, mut stacks) = (HashMap::new(), Vec::new());
    for mut forks in batches.loans.take_all() {
        if let Owner::Lender(loan) = forks.owner {
            borrowers.insert(loan, forks);
            continue;
        } else if forks.owner == Owner::Run {
            let values = RESULTS as usize..RESULTS as usize + tasks.values.len();
            tasks.values.copy_from_slice(&forks.words[values]);
            tasks.ready.extend(forks.roots.drain(..).rev());
        }
        stacks.push((forks, Vec::new(), 0));
    }
    while let Some((forks, borrowed, words)) = stacks.pop() {
        let mut exporter =
            Exporter { batches, forks: &forks, borrowed: &borrowed, words, first_joins: Vec::new() };
        // A result that is not there yet will be written again.
        for (&destination, result) in
            borrowed.iter().zip(forks.words[RESULTS as usize..].chunks(words.max(1)))
        {
            tasks.fill(destination, result);
        }
        forks.segments.iter().for_each(|segment| exporter.segment(segment, tasks));
        for loan in &forks.loans {
            let words = batches.plans.kinds[forks.segments[loan.segment].kind as usize].result;
            let destinations =
                Vec::from_iter(loan.destinations.iter().map(|&address| exporter.destination(address)));
            stacks.extend(borrowers.remove(&loan.number).map(|borrower| (borrower, destinations, words)));
        }
    }
    *tasks = std::mem::take(tasks).compacted();
}

/// Makes pending work of one stack.
struct Exporter<'a> {
    batches: &'a Batches<'a>,
    forks: &'a Forks,
    /// If the stack's first tasks are borrowed, where each one's result goes, and how many words that has.
    borrowed: &'a [Destination],
    words: usize,
    /// For each segment so far, the number of its first join.
    first_joins: Vec<u32>,
}

impl Exporter<'_> {
    fn awaited(&self, segment: &Segment) -> &[std::ops::Range<usize>] {
        segment.awaits.map_or(&[], |awaited| &self.batches.plans.awaited[awaited as usize])
    }

    fn destination(&self, address: u32) -> Destination {
        let place = self.forks.segments.partition_point(|segment| segment.start <= address);
        let Some(place) = place.checked_sub(1) else {
            return match (address.checked_sub(RESULTS), self.forks.owner) {
                (None, _) => Destination::Nowhere,
                (Some(word), Owner::Run) => Destination::Root(word),
                (Some(word), _) => self.borrowed[word as usize / self.words],
            };
        };
        let (segment, address) = (&self.forks.segments[place], address as usize);
        let columns = self
            .awaited(segment)
            .iter()
            .find(|columns| (segment.column(columns.start)..segment.column(columns.end)).contains(&address));
        let columns = columns.expect("a result goes to a column that is awaited");
        let offset = address - segment.column(columns.start);
        Destination::Join {
            number: self.first_joins[place] + (offset / columns.len()) as u32,
            word: (columns.start + offset % columns.len()) as u32,
        }
    }

    fn segment(&mut self, segment: &Segment, tasks: &mut Pending) {
        let (program, kind) = (self.batches.program, self.batches.plans.kinds[segment.kind as usize]);
        self.first_joins.push(tasks.joins.len() as u32);
        for row in segment.next as usize..segment.end as usize {
            let word = |column: usize| match self
                .awaited(segment)
                .iter()
                .find(|columns| columns.contains(&column))
            {
                Some(columns) => {
                    self.forks.words
                        [segment.column(columns.start) + row * columns.len() + column - columns.start]
                }
                None => self.forks.words[segment.column(column) + row],
            };
            let words = smallvec::SmallVec::<[u32; 8]>::from_iter((0..kind.columns()).map(word));
            let destination = words
                .last()
                .filter(|_| kind.result > 0)
                .map_or(Destination::Nowhere, |&address| self.destination(address));
            let (task, first, count) = match program.split_by(segment.kind) {
                Some((task, at)) => (task, words[at], words[at + 1]),
                None => (segment.kind, if kind.is_range { words[kind.arguments] } else { 0 }, 1),
            };
            let range = TaskRange { first, count, ..TaskRange::single(program, task, &words, destination) };
            match segment.awaits {
                Some(_) => tasks.joins.push(range),
                None if count == 0 => tasks.fill(destination, &words[..kind.result]),
                None => tasks.ready.push(range),
            }
        }
    }
}
