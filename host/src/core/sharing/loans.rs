//! The joins of one rank that wait, directly or not, for a task that has been lent.
//!
//! A result comes with the flags of its task's scope, which are added to the scope here before the result counts. A continuation leaves
//! with the flags that its scope has by then. So whatever would compute with the zeros of a cancelled task is cancelled too, as on one device.
//! Telling a borrower of a cut-off is only a matter of speed.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use slab::Slab;
use taskfront_shaders::Program;
use taskfront_shaders::layout::{INSIDE_SCOPE, SCOPE_DEAD, SCOPE_FLAGS};

use super::trees::{known_flags, top_down};
use crate::core::pending::{Destination, Hole, Lender, Loan, Pending, Returned, TaskRange};

/// In one turn of this many, another of the trees that a rank has been lent goes first.
const TURNS_OVER_FAIR_ONES: usize = 4;

struct Waiting {
    /// The continuation. If a join waits for it, that is one of these too.
    task: TaskRange,
    awaited: u32,
    /// The join that has the flags of the scope that its forks are in: the nearest closer, or else the top of its tree.
    holder: usize,
}

/// What is known of one of this rank's loans.
#[derive(Default)]
struct Account {
    /// It is `None` while the device that has lent the task still has its join.
    hole: Option<Hole>,
    /// The result, if it has come before the hole.
    early: Option<Returned>,
    /// The rank that the task has gone to, if it has left this one, and the flags that the borrower has been told of.
    borrower: Option<u32>,
    told: u32,
}

pub(super) struct Loans<'a> {
    program: &'a Program,
    lender: Arc<Lender>,
    joins: Slab<Waiting>,
    accounts: HashMap<u32, Account>,
    /// The flags that the scopes of borrowed tasks have gained since those were lent.
    heard: HashMap<Loan, u32>,
    /// Whether a borrower may have flags to be told of.
    has_news: bool,
    /// How often work has been put in order.
    turns: usize,
}

/// What has become of a result.
pub(super) enum Delivery {
    Kept,
    /// It has completed this continuation. Any joins are those above it that wait for nothing else.
    Completed(TaskRange, Vec<TaskRange>),
    /// It is for a root, or for another rank.
    Elsewhere(Returned),
}

impl<'a> Loans<'a> {
    pub fn new(program: &'a Program, lender: Arc<Lender>) -> Self {
        Self {
            program,
            lender,
            joins: Slab::new(),
            accounts: HashMap::new(),
            heard: HashMap::new(),
            has_news: false,
            turns: 0,
        }
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> u64 {
        let spilled = self.joins.iter().next().map_or(0, |(_, join)| join.task.bytes());
        self.joins.len() as u64 * (spilled + 16) + (self.accounts.len() * size_of::<(u32, Account)>()) as u64
    }

    /// Keeps the joins of `work` that are above a hole, or all of them if it `takes_apart` its trees. What is left of it is whole trees, with
    /// any results that had come early.
    pub fn keep_blocked(&mut self, work: &mut Pending, takes_apart: bool) {
        let mut is_blocked = Vec::from_iter(work.joins.iter().map(|join| takes_apart && join.count > 0));
        for destination in work.holes.iter().map(|hole| hole.destination) {
            let mut next = destination.join();
            while let Some(join) = next.filter(|&join| !std::mem::replace(&mut is_blocked[join], true)) {
                next = work.joins[join].destination.join();
            }
        }
        let awaited = work.awaited();
        let keys = top_down(&work.joins, |number, above: Option<Option<usize>>| {
            let (mut task, above) =
                (is_blocked[number].then(|| work.joins[number].clone())?, above.flatten());
            task.destination.renumber(|_| above.expect("a join above a blocked one is blocked") as u32);
            let holder = above
                .filter(|_| !task.closes_scope(self.program))
                .map_or(self.joins.vacant_key(), |above| self.joins[above].holder);
            Some(self.joins.insert(Waiting { task, awaited: awaited[number], holder }))
        });
        let is_kept = |destination: &mut Destination| {
            let key = destination.join().and_then(|join| keys[join]);
            key.inspect(|&key| destination.renumber(|_| key as u32)).is_some()
        };
        for (join, _) in work.joins.iter_mut().zip(&is_blocked).filter(|(_, is_blocked)| **is_blocked) {
            (join.count, join.destination) = (0, Destination::Nowhere);
        }
        for tasks in work.ready.iter_mut().chain(&mut work.joins) {
            if is_kept(&mut tasks.destination) {
                self.lend(tasks);
            }
        }
        for mut hole in std::mem::take(&mut work.holes) {
            is_kept(&mut hole.destination);
            let account = self.accounts.entry(hole.loan.number).or_default();
            account.hole = Some(hole);
            work.results.extend(account.early.take());
            self.has_news = true;
        }
        *work = std::mem::take(work).compacted();
    }

    /// Lends `tasks`, whose destination is one of the joins here, or another rank's loan.
    fn lend(&mut self, tasks: &mut TaskRange) {
        let (loan, told) = (self.lender.lend(), self.flags_at(tasks.destination));
        tasks.learn(self.program, told);
        self.accounts.insert(
            loan.number,
            Account { hole: Some(tasks.lend(self.program, loan)), told, ..Account::default() },
        );
        self.has_news = true;
    }

    /// Notes that the trees of `work` go to another `rank`. Only a task's lender can tell it of a cut-off, so a borrowed one is lent anew.
    pub fn send(&mut self, work: &mut Pending, rank: u32) {
        for top in work.tops().filter(|top| top.link(self.program) != 0) {
            top.learn(self.program, self.flags_at(top.destination));
            if matches!(top.destination, Destination::Loan(loan) if loan.rank != self.lender.rank) {
                self.lend(top);
            }
            if let Destination::Loan(loan) = top.destination {
                self.accounts.entry(loan.number).or_default().borrower = Some(rank);
            }
        }
    }

    /// Takes a `result` towards its join. A continuation that it completes takes a join above with it only if that `may_follow` it.
    pub fn deliver(
        &mut self,
        mut result: Returned,
        may_follow: impl Fn(&TaskRange, &TaskRange) -> bool,
    ) -> Delivery {
        while let Destination::Loan(loan) = result.destination {
            if !self.heard.is_empty() {
                self.heard.remove(&loan);
            }
            if loan.rank != self.lender.rank {
                break;
            }
            let Some(Account { hole: Some(hole), .. }) = self.accounts.remove(&loan.number) else {
                self.accounts.insert(loan.number, Account { early: Some(result), ..Account::default() });
                return Delivery::Kept;
            };
            (result.destination, result.flags) = (hole.destination, result.flags | known_flags(hole.link));
        }
        let (key, word) = match result.destination {
            Destination::Nowhere => return Delivery::Kept,
            Destination::Join { number, word } => (number as usize, word as usize),
            _ => return Delivery::Elsewhere(result),
        };
        if result.flags != 0 {
            let holder = self.joins[key].holder;
            match &mut self.joins[holder].task {
                closer if closer.closes_scope(self.program) => {
                    closer.arguments[SCOPE_FLAGS as usize] |= result.flags
                }
                top => top.learn(self.program, result.flags),
            }
            self.has_news = true;
        }
        let join = &mut self.joins[key];
        join.task.arguments[word..][..result.words.len()].copy_from_slice(&result.words);
        join.awaited -= 1;
        if join.awaited > 0 { Delivery::Kept } else { self.complete(key, may_follow) }
    }

    fn complete(&mut self, key: usize, may_follow: impl Fn(&TaskRange, &TaskRange) -> bool) -> Delivery {
        let (mut ready, mut joins) = (self.joins.remove(key).task, Vec::<TaskRange>::new());
        loop {
            let number = joins.len() as u32;
            let above = joins.last().unwrap_or(&ready).destination.join();
            let follows = above.is_some_and(|above| {
                self.joins[above].awaited == 1 && may_follow(&self.joins[above].task, &ready)
            });
            let top = joins.last_mut().unwrap_or(&mut ready);
            match above {
                Some(above) if follows => {
                    top.destination.renumber(|_| number);
                    joins.push(self.joins.remove(above).task);
                }
                Some(_) => break self.lend(top),
                None => break,
            }
        }
        Delivery::Completed(ready, joins)
    }

    /// The flags of the scope that a task with this `destination` is in, besides those that the task itself knows of.
    pub fn flags_at(&self, destination: Destination) -> u32 {
        match destination {
            _ if !self.program.has_cut_offs() => 0,
            Destination::Loan(loan) => self.heard.get(&loan).copied().unwrap_or(0),
            Destination::Join { number, .. } => match &self.joins[self.joins[number as usize].holder].task {
                closer if closer.closes_scope(self.program) => closer.arguments[SCOPE_FLAGS as usize],
                top => known_flags(top.link(self.program)) | self.flags_at(top.destination),
            },
            _ => 0,
        }
    }

    /// Sorts the `tops` of some trees so that the last is the one that serial code would run first. Its cut-off may be all that ends the others.
    ///
    /// That order is known among the parts of one tree, and not among the trees that other ranks have lent. So those take turns at being first.
    pub fn put_in_order(&mut self, tops: &mut Vec<&mut TaskRange>) {
        let mut placed =
            Vec::from_iter(tops.drain(..).map(|top| (self.place_in_order(top.destination), top)));
        let trees = BTreeSet::from_iter(placed.iter().map(|((tree, _), _)| *tree));
        self.turns += 1;
        let is_fair = self.turns.is_multiple_of(TURNS_OVER_FAIR_ONES) && !trees.is_empty();
        let first =
            is_fair.then(|| trees.iter().nth(self.turns / TURNS_OVER_FAIR_ONES % trees.len())).flatten();
        placed.sort_by(|(a, _), (b, _)| (Some(&b.0) != first, b).cmp(&(Some(&a.0) != first, a)));
        tops.extend(placed.into_iter().map(|(_, top)| top));
    }

    /// The tree that a task with this `destination` is a part of, and the word that leads to it in each join from the top. A later loan is of an
    /// earlier task, since a device lends what it would run last.
    fn place_in_order(&self, mut destination: Destination) -> ((u32, Reverse<u32>), Vec<u32>) {
        let (mut words, mut top) = (Vec::new(), 0);
        let tree = loop {
            destination = match destination {
                Destination::Join { number, word } => {
                    words.push(word);
                    top = number;
                    self.joins[number as usize].task.destination
                }
                Destination::Loan(loan) => {
                    match self.accounts.get(&loan.number).and_then(|account| account.hole) {
                        Some(hole) if hole.loan == loan => hole.destination,
                        _ => break (2 + loan.rank, Reverse(loan.number)),
                    }
                }
                Destination::Root(word) | Destination::Slot(word) => break (0, Reverse(!word)),
                Destination::Nowhere => break (1, Reverse(top)),
            };
        };
        words.reverse();
        (tree, words)
    }

    /// Takes in that the scope of a borrowed task has these `flags`.
    pub fn hear(&mut self, loan: Loan, flags: u32) {
        *self.heard.entry(loan).or_default() |= flags;
        self.has_news = true;
    }

    /// The flags that other ranks have yet to be told of, each with the rank and its loan.
    pub fn news(&mut self) -> Vec<(u32, Loan, u32)> {
        let mut news = Vec::new();
        while std::mem::take(&mut self.has_news) && self.program.has_cut_offs() {
            self.mark_dead_scopes();
            let fresh = self.accounts.values().filter_map(|account| {
                let hole = account.hole.filter(|hole| hole.link != 0)?;
                let flags = known_flags(hole.link) | self.flags_at(hole.destination);
                (flags & !account.told != 0).then_some((hole.loan, flags, account.borrower))
            });
            let mut fresh = Vec::from_iter(fresh);
            fresh.sort_unstable_by_key(|(loan, ..)| loan.number);
            for (loan, flags, borrower) in fresh {
                self.accounts.entry(loan.number).or_default().told |= flags;
                match borrower {
                    Some(rank) => news.push((rank, loan, flags)),
                    None => self.hear(loan, flags),
                }
            }
        }
        news
    }

    /// Flags each scope whose closer has been cancelled from further out.
    fn mark_dead_scopes(&mut self) {
        let is_live = |task: &TaskRange| {
            task.closes_scope(self.program) && task.arguments[SCOPE_FLAGS as usize] & SCOPE_DEAD == 0
        };
        loop {
            let is_cancelled = |task: &TaskRange| {
                let link = task.link(self.program);
                (known_flags(link) | self.flags_at(task.destination)) & link & INSIDE_SCOPE != 0
            };
            let dead = Vec::from_iter(
                self.joins
                    .iter()
                    .filter(|(_, join)| is_live(&join.task) && is_cancelled(&join.task))
                    .map(|(key, _)| key),
            );
            if dead.is_empty() {
                return;
            }
            dead.into_iter()
                .for_each(|key| self.joins[key].task.arguments[SCOPE_FLAGS as usize] |= SCOPE_DEAD);
        }
    }

    /// All that it has, once no device holds anything.
    pub fn into_pending(self) -> Pending {
        let (mut work, mut numbers) = (Pending::default(), vec![0; self.joins.capacity()]);
        for (key, join) in self.joins {
            numbers[key] = work.joins.len() as u32;
            work.joins.push(join.task);
        }
        for account in self.accounts.into_values() {
            work.holes.extend(account.hole);
            work.results.extend(account.early);
        }
        work.destinations().for_each(|destination| destination.renumber(|key| numbers[key]));
        work
    }
}
