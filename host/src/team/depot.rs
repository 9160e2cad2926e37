//! The host store that a team's members share, and who has work.
//!
//! A task is always in the depot or with a *busy* member, and moves between the two under the depot's lock. A member
//! stops being busy only when it holds no task. So with no member busy, the depot has every pending task.

use std::{
    sync::{
        Condvar, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use taskfront_shaders::{Output, Program};

use super::{
    cluster::thief::Hoard,
    devices::Devices,
    run::Job,
    snapshot::Snapshot,
    state::{Member, State, Status},
};
use crate::{
    Result, Results,
    cpu::{
        sync::lock,
        tree::{Bounds, orders},
    },
    forest::Forest,
    store::{Packed, Store},
};

/// What a member takes: some tasks of the bucket `horizon`, or the whole of a program that joins.
pub(super) struct Share<'a> {
    pub store: Store<'a>,
    pub horizon: u32,
    pub forest: Forest,
}

pub(super) struct Depot<'a> {
    pub program: &'a Program,
    pub bounds: Bounds,
    /// What the CPU's workers are to do.
    pub orders: AtomicU32,
    /// Whether it keeps tasks in stock for other ranks.
    has_peers: bool,
    state: Mutex<State<'a>>,
    changed: Condvar,
}

impl<'a> Depot<'a> {
    /// For a leg that starts `from` a snapshot.
    pub fn new(job: &Job<'a>, devices: &Devices, from: &Snapshot, has_peers: bool) -> Result<Self> {
        let program = &job.team.parsed;
        let bounds = Bounds::seeded(program.outputs.iter().map(|own| (&*own.name, own.goal)), &job.options)?;
        for (number, (output, best)) in program.outputs.iter().zip(&from.findings.records).enumerate() {
            if let Some((goal, score)) = output.goal.zip(best.first_chunk()) {
                bounds.raise(number, goal, u32::from_ne_bytes(*score));
            }
        }
        let gpus =
            devices.gpus.iter().map(|gpu| if gpu.is_some() { Status::Starting } else { Status::Resting });
        let cpu = devices.executor().map(|_| Member { is_cpu: true, ..Member::default() });
        let state = State {
            store: Store::unpack(program, &from.pending, from.horizon).expect("it has been checked"),
            horizon: from.horizon,
            forest: from.forest.clone(),
            members: gpus.map(|status| Member { status, ..Member::default() }).chain(cpu).collect(),
            results: Results::empty(program),
            buffers: Vec::new(),
            migrated_tasks: 0,
            was_robbed: false,
            is_gated: false,
            is_open: false,
            is_recalled: false,
            failure: None,
        };
        Ok(Self {
            program,
            bounds,
            orders: 0.into(),
            has_peers,
            state: state.into(),
            changed: Condvar::new(),
        })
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
        self.order(
            orders::SHARE,
            !state.store.has_due() && (self.has_peers || state.count(Status::Hungry) > 0),
        );
        self.order(orders::RECALL, state.is_recalled);
        let is_displaced = state.members.iter().any(|member| member.is_submitting && member.takes_cores);
        self.order(orders::WAIT, state.is_gated || is_displaced);
        self.changed.notify_all();
    }

    fn order(&self, order: u32, holds: bool) {
        // Every worker reads the word for every task.
        if (self.orders.load(Relaxed) & order != 0) != holds {
            self.orders.fetch_xor(order, Relaxed);
        }
    }

    /// For a `member` that has no task. Waits for its part of those that are due. A member that is alone may have
    /// `all` the buckets. `None` once it is recalled.
    pub fn take(&self, member: usize, all: bool) -> Option<Share<'a>> {
        let mut state = self.lock();
        state.members[member].status = Status::Hungry;
        self.announce(&state);
        while !state.is_recalled {
            // The CPU is first, since it starts soonest and is quickest on a narrow tree.
            let has_turn =
                state.members[member].is_cpu || state.cpu().is_none_or(|cpu| cpu.status != Status::Hungry);
            if state.is_open && has_turn && state.has_due() {
                let parts = state.count(Status::Hungry);
                let store = match all {
                    true => std::mem::replace(&mut state.store, Store::new(self.program)),
                    false => state.store.take_part(parts),
                };
                state.members[member].status = Status::Busy;
                self.announce(&state);
                return Some(Share {
                    store,
                    horizon: state.horizon,
                    forest: std::mem::take(&mut state.forest),
                });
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

    /// Waits until the governor lets a GPU go on. Returns false if it is recalled first.
    pub fn pass_gate(&self, member: usize) -> bool {
        let waited = self.changed.wait_while(self.lock(), |state| state.is_gated && !state.is_recalled);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        state.members[member].is_submitting = !state.is_recalled;
        self.announce(&state);
        !state.is_recalled
    }

    /// Raises the bounds to another rank's `keys`, and returns them. Both are by output.
    pub fn exchange_bounds(&self, keys: &[Option<u32>]) -> Vec<Option<u32>> {
        let exchange = |(number, own): (_, &Output)| {
            own.goal.and_then(|_| self.bounds.exchange(number, keys.get(number).copied().flatten()))
        };
        self.program.outputs.iter().enumerate().map(exchange).collect()
    }

    pub fn add_results(&self, results: Results) {
        self.change(|state| {
            state.is_recalled |= results.was_stopped;
            if let Err(error) = state.results.merge(results, self.program) {
                state.fail(None, error);
            }
        });
    }
}

impl Hoard for &Depot<'_> {
    type Loot = Packed;

    fn is_hungry(&self) -> bool {
        let state = self.lock();
        state.count(Status::Hungry) > 0 && !state.has_due()
    }

    fn is_idle(&self) -> bool {
        self.lock().is_idle()
    }

    /// Its own members come first, so loot is never passed on before some of it has run.
    fn spare(&mut self, thieves: usize) -> Option<Packed> {
        let mut state = self.lock();
        if state.count(Status::Busy) == 0 || state.count(Status::Hungry) > 0 || !state.store.has_due() {
            return None;
        }
        let loot = state.store.take_part(thieves);
        state.was_robbed = true;
        self.announce(&state);
        Some(loot.pack(state.horizon))
    }

    fn put(&mut self, loot: Packed) {
        let loot = Store::unpack(self.program, &loot, u32::MAX).expect("every rank has the same program");
        self.change(|state| state.store.append(loot));
    }
}
