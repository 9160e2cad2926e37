//! The host store that a team's members share, and who has work.
//!
//! A task is always in the depot or with a *busy* member, and moves between the two under the depot's lock. A member
//! stops being busy only when it holds no task. So with no member busy, the depot has every pending task.

use std::{
    sync::{
        Arc, Condvar, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use taskfront_shaders::Program;

use crate::{
    Error, Results,
    cpu::{
        crew::Crew,
        sync::lock,
        tree::{Bounds, orders},
    },
    store::Store,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Status {
    #[default]
    Starting,
    Hungry,
    Busy,
    /// It wants no work for a while.
    Resting,
}

#[derive(Default)]
pub(super) struct Member {
    pub status: Status,
    pub is_cpu: bool,
    /// Those that it has run, but for the ones of its `crew`.
    pub tasks: u64,
    pub crew: Option<Arc<Crew>>,
    /// Of a software adapter that has work enough: the tasks of its last submission.
    pub stride: Option<u64>,
}

pub(super) struct Depot<'a> {
    pub program: &'a Program,
    pub bounds: Bounds,
    /// What the CPU's workers are to do.
    pub orders: AtomicU32,
    state: Mutex<State<'a>>,
    changed: Condvar,
}

pub(super) struct State<'a> {
    pub store: Store<'a>,
    /// The bucket that is due.
    pub horizon: u32,
    pub members: Vec<Member>,
    /// Of the work that members have finished.
    pub results: Results,
    pub migrated_tasks: u64,
    /// Members take work only once all are ready, and hand all of it back once they are recalled.
    pub is_open: bool,
    pub is_recalled: bool,
    pub error: Option<Error>,
}

impl Member {
    pub fn tasks_so_far(&self) -> u64 {
        self.tasks + self.crew.iter().flat_map(|crew| crew.tasks_by_thread()).sum::<u64>()
    }
}

impl State<'_> {
    pub fn count(&self, status: Status) -> usize {
        self.members.iter().filter(|member| member.status == status).count()
    }

    pub fn cpu(&self) -> Option<&Member> {
        self.members.iter().find(|member| member.is_cpu)
    }

    pub fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
        self.is_recalled = true;
    }
}

impl<'a> Depot<'a> {
    pub fn new(program: &'a Program, bounds: Bounds, state: State<'a>) -> Self {
        Self { program, bounds, orders: 0.into(), state: state.into(), changed: Condvar::new() }
    }

    pub fn lock(&self) -> MutexGuard<'_, State<'a>> {
        lock(&self.state)
    }

    /// Until the next change, or for at most `time`.
    pub fn wait<'b>(&self, state: MutexGuard<'b, State<'a>>, time: Duration) -> MutexGuard<'b, State<'a>> {
        self.changed.wait_timeout(state, time).unwrap_or_else(PoisonError::into_inner).0
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut State<'a>) -> T) -> T {
        let mut state = self.lock();
        let result = change(&mut state);
        self.announce(&state);
        result
    }

    pub fn announce(&self, state: &State) {
        self.order(orders::SHARE, !state.store.has_due() && state.count(Status::Hungry) > 0);
        self.order(orders::RECALL, state.is_recalled);
        self.changed.notify_all();
    }

    pub fn order(&self, order: u32, holds: bool) {
        // Every worker reads the word for every task.
        if (self.orders.load(Relaxed) & order != 0) != holds {
            self.orders.fetch_xor(order, Relaxed);
        }
    }

    /// For a `member` that has no task. Waits for its part of those that are due, and gives that with their bucket. A
    /// member that is alone may have `all` the buckets. `None` once it is recalled.
    pub fn take(&self, member: usize, all: bool) -> Option<(Store<'a>, u32)> {
        let mut state = self.lock();
        state.members[member].status = Status::Hungry;
        self.announce(&state);
        while !state.is_recalled {
            // The CPU is first, since it starts soonest and is quickest on a narrow tree.
            let has_turn =
                state.members[member].is_cpu || state.cpu().is_none_or(|cpu| cpu.status != Status::Hungry);
            if state.is_open && has_turn && state.store.has_due() {
                let parts = state.count(Status::Hungry);
                let share = match all {
                    true => std::mem::replace(&mut state.store, Store::new(self.program)),
                    false => state.store.take_part(parts),
                };
                state.members[member].status = Status::Busy;
                self.announce(&state);
                return Some((share, state.horizon));
            }
            state = self.wait(state, Duration::from_secs(3600));
        }
        None
    }

    pub fn give(&self, tasks: Store<'a>) {
        if tasks.tasks() > 0 {
            self.change(|state| {
                state.migrated_tasks += if state.is_recalled { 0 } else { tasks.tasks() };
                state.store.append(tasks);
            });
        }
    }

    /// For a `member` that has no task.
    pub fn rest(&self, member: usize, time: Duration) {
        self.change(|state| state.members[member].status = Status::Resting);
        drop(self.changed.wait_timeout_while(self.lock(), time, |state| !state.is_recalled));
    }

    pub fn add_results(&self, results: Results) {
        self.change(|state| {
            state.is_recalled |= results.was_stopped;
            if let Err(error) = state.results.merge(results, self.program) {
                state.fail(error);
            }
        });
    }
}
