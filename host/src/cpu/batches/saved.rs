//! Moving a program's tasks between [`Pending`] and a job's stacks.

use std::collections::HashMap;
use std::ops::Range;

use taskfront_cpu::Rows;
use taskfront_shaders::layout::{INSIDE_SCOPE, SCOPE_FLAGS};

use super::Batches;
use super::destinations::{Destinations, Places};
use super::forks::{Forks, Owner, RESULTS, SAVED, Segment};
use super::plans::JoinPlan;
use super::spawns::Spawns;
use crate::Result;
use crate::core::depth_first::Scope;
use crate::core::panics::lock;
use crate::core::pending::{Destination, Hole, Pending, TaskRange};

/// The most roots that have results and are in a segment at once.
const MOST_ROOTS: u32 = 1 << 16;

/// The address of each scope that stands in for one on another device, by its first word among the values.
pub type OuterScopes = HashMap<u32, u32>;

/// Moves all the ready tasks, the joins and the values of `tasks` into the stacks of one job.
pub fn import(batches: &Batches, tasks: &mut Pending) -> Result<(Forks, Vec<Spawns>, OuterScopes)> {
    let (program, plans) = (batches.program, &batches.plans);
    let mut spawns = Vec::from_iter(plans.kinds.iter().map(|&kind| Spawns::new(kind)));
    let mut forks = Forks::new(Owner::Run, tasks.values.len());
    forks.words[RESULTS as usize..][..tasks.values.len()].copy_from_slice(&tasks.values);

    // A program with no frames may have millions of tasks here, which need no order.
    if !program.has_frames() {
        for range in std::mem::take(&mut tasks.ready) {
            spawns[range.task as usize].push(range.arguments, range.first..range.first + range.count);
        }
    }

    // Each continuation and each fork is a segment by itself, above the continuation that waits for it.
    let (mut starts, mut scopes) = (vec![0; tasks.joins.len()], batches.scopes.local());
    let outer = tasks.ready.iter().chain(&tasks.joins).filter_map(|top| top.outer_scope(program));
    let outer = OuterScopes::from_iter(
        outer.map(|word| (word, scopes.open(0, tasks.values[(word + SCOPE_FLAGS) as usize]))),
    );
    for stacked in tasks.depth_first(program)? {
        let mut row = stacked.arguments(program, |scope| match scope {
            Scope::Join(join) => forks.words[(starts[join] + SCOPE_FLAGS) as usize],
            Scope::Outer(word) => outer[&word],
        });
        let &TaskRange { task: mut kind, first, count, destination, .. } = stacked.tasks;
        let place = match destination {
            Destination::Nowhere if stacked.join.is_none() => {
                spawns[kind as usize].push(row, first..first + count);
                continue;
            }
            Destination::Root(_) if stacked.join.is_none() => {
                forks.roots.push(TaskRange { arguments: row, ..stacked.tasks.clone() });
                continue;
            }
            Destination::Nowhere => 0,
            Destination::Root(word) | Destination::Slot(word) => RESULTS + word,
            Destination::Loan(_) => unreachable!("no device is given one"),
            Destination::Join { number, word } => starts[number as usize] + word,
        };
        if let Some((splitter, at)) = program.splitter_of(kind) {
            row.resize(at, 0);
            row.extend([first, count]);
            kind = splitter;
        } else if stacked.join.is_some() && stacked.tasks.closes_scope(program) {
            row[SCOPE_FLAGS as usize] = scopes.open(row[0], row[SCOPE_FLAGS as usize]);
        }
        row.extend(plans.kinds[kind as usize].is_range.then_some(first));
        let segment = forks.push(
            plans,
            kind as usize,
            1,
            stacked.join.map(|_| SAVED),
            (Places { first: place, step: 1, stride: 1 }, &[]),
        );
        forks.words[segment.column(0)..segment.column(row.len())].copy_from_slice(&row);
        stacked.join.into_iter().for_each(|join| starts[join] = segment.start);
    }
    (tasks.joins, tasks.ready) = Default::default();
    forks.roots.reverse();
    Ok((forks, spawns, outer))
}

/// Puts the next of the roots in a segment, for as long as they are of one kind and their results follow each other.
pub fn push_roots(batches: &Batches, forks: &mut Forks) {
    let Some(&TaskRange { task, destination: Destination::Root(first), .. }) = forks.roots.last() else {
        unreachable!("there is a root")
    };
    let (kind, mut rows, mut words) = (batches.plans.kinds[task as usize], 0, Vec::new());
    let follows = |range: &TaskRange, rows: u32| {
        rows < MOST_ROOTS
            && (range.task, range.destination) == (task, Destination::Root(first + rows * kind.result as u32))
    };
    while let Some(range) = forks.roots.pop_if(|range| follows(range, rows)) {
        let count = range.count.min(MOST_ROOTS - rows);
        for index in range.first..range.first + count {
            words.extend(range.arguments().iter().copied().chain(kind.is_range.then_some(index)));
        }
        forks
            .roots
            .extend((count < range.count).then(|| range.part(batches.program, count, range.count - count)));
        rows += count;
    }
    let places = Places { first: RESULTS + first, step: kind.result as u32, stride: 1 };
    let segment = forks.push(&batches.plans, task as usize, rows as usize, None, (places, &[]));
    for (place, word) in words.into_iter().enumerate() {
        forks.words[segment.column(place % kind.columns()) + place / kind.columns()] = word;
    }
}

/// Once every job has ended, gives `tasks` the roots' values, and whatever is left in the stacks of forks. A forked
/// range of no tasks has no pending form, so it is settled here. Returns how many were.
pub fn export(batches: &Batches, tasks: &mut Pending, outer: &OuterScopes) -> u64 {
    let (mut borrowers, mut stacks, mut settled) = (HashMap::new(), Vec::new(), 0);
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
        let mut exporter = Exporter { batches, forks: &forks, borrowed: &borrowed, first_joins: Vec::new() };
        // A result that is not there yet will be written again.
        let results = Rows {
            words: forks.words.get(RESULTS as usize..).unwrap_or_default(),
            stride: borrowed.len(),
            count: borrowed.len(),
        };
        for (row, &destination) in borrowed.iter().enumerate() {
            tasks.fill(destination, &Vec::from_iter(results.row(row, words)));
        }
        settled += forks.segments.iter().map(|segment| exporter.segment(segment, tasks)).sum::<u64>();
        for loan in &forks.loans {
            let segment = &forks.segments[loan.segment];
            let (words, destinations) = (
                batches.plans.kinds[segment.kind as usize].result,
                exporter.destinations(segment, loan.rows.clone()),
            );
            if let Some(first) = lock(&batches.loans.abroad).remove(&loan.number) {
                let link = |row: u32| {
                    if batches.program.has_cut_offs() {
                        forks.words[segment.column(0) + row as usize] & INSIDE_SCOPE
                    } else {
                        0
                    }
                };
                let holes = loan.rows.clone().zip(&destinations).enumerate();
                tasks.holes.extend(holes.map(|(place, (row, &destination))| Hole {
                    loan: first.after(place),
                    destination,
                    link: link(row),
                }));
            }
            stacks.extend(borrowers.remove(&loan.number).map(|borrower| (borrower, destinations, words)));
        }
    }
    for (word, &address) in outer {
        tasks.values[(word + SCOPE_FLAGS) as usize] = batches.scopes.flags(address);
    }
    *tasks = std::mem::take(tasks).compacted();
    settled
}

/// The tasks of a row of this `kind`, which has these `words`. If that is a range of none, the words start with its result.
pub fn tasks_of(batches: &Batches, kind: u32, words: &[u32], destination: Destination) -> TaskRange {
    let (program, own) = (batches.program, batches.plans.kinds[kind as usize]);
    let (task, first, count) = match program.split_by(kind) {
        Some((task, at)) => (task, words[at], words[at + 1]),
        None => (kind, if own.is_range { words[own.arguments] } else { 0 }, 1),
    };
    TaskRange { first, count, ..TaskRange::single(program, task, words, destination) }
        .without_addresses(program)
}

/// Makes pending work of one stack.
struct Exporter<'a> {
    batches: &'a Batches<'a>,
    forks: &'a Forks,
    /// If the stack's first tasks are borrowed, where each one's result goes.
    borrowed: &'a [Destination],
    /// For each segment so far, the number of its first join.
    first_joins: Vec<u32>,
}

impl Exporter<'_> {
    /// The plan of the join that `segment` waits at, unless its columns are in their own order.
    fn plan(&self, segment: &Segment) -> Option<&JoinPlan> {
        self.batches.plans.joins.get(segment.awaits? as usize)
    }

    fn destinations(&self, segment: &Segment, rows: Range<u32>) -> Vec<Destination> {
        let (mut destinations, count) = (Destinations::default(), rows.len());
        segment.locate(rows, &self.forks.words, &mut destinations);
        let has_result = self.batches.plans.kinds[segment.kind as usize].result > 0;
        destinations
            .addresses(count)
            .map(|address| if has_result { self.destination(address) } else { Destination::Nowhere })
            .collect()
    }

    fn destination(&self, address: u32) -> Destination {
        let place = self.forks.segments.partition_point(|segment| segment.start <= address);
        let Some(place) = place.checked_sub(1) else {
            return match (address.checked_sub(RESULTS), self.forks.owner) {
                (None, _) => Destination::Nowhere,
                (Some(word), Owner::Run) => Destination::Root(word),
                (Some(row), _) => self.borrowed[row as usize],
            };
        };
        let segment = &self.forks.segments[place];
        let (offset, rows) = ((address - segment.start) as usize, segment.rows as usize);
        let (word, row) = self.plan(segment).map_or((offset / rows, offset % rows), |plan| {
            let (column, row) = plan.column_and_row(offset, rows);
            (plan.order[column], row)
        });
        Destination::Join { number: self.first_joins[place] + row as u32, word: word as u32 }
    }

    /// Returns how many empty ranges it has settled.
    fn segment(&mut self, segment: &Segment, tasks: &mut Pending) -> u64 {
        let kind = self.batches.plans.kinds[segment.kind as usize];
        self.first_joins.push(tasks.joins.len() as u32);
        let (mut words, mut settled) = (vec![0; kind.columns()], 0);
        for (row, destination) in
            (segment.next as usize..).zip(self.destinations(segment, segment.next..segment.end))
        {
            for place in 0..words.len() {
                let (word, address) =
                    self.plan(segment).map_or((place, segment.column(place) + row), |plan| {
                        (
                            plan.order[place],
                            segment.column(0) + plan.offset(place, row, segment.rows as usize),
                        )
                    });
                words[word] = self.forks.words[address];
            }
            if kind.closes_scope && segment.awaits.is_some() {
                words[SCOPE_FLAGS as usize] = self.batches.scopes.flags(words[SCOPE_FLAGS as usize]);
            }
            let range = tasks_of(self.batches, segment.kind, &words, destination);
            match segment.awaits {
                Some(_) => tasks.joins.push(range),
                None if range.count == 0 => {
                    tasks.fill(destination, &words[..kind.result]);
                    settled += 1;
                }
                None => tasks.ready.push(range),
            }
        }
        settled
    }
}
