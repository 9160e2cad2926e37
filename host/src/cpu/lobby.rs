//! Where an executor's helpers sleep until a run summons them.

use std::{collections::VecDeque, sync::PoisonError};

use super::sync::{Condvar, Mutex, lock};

pub(crate) struct Lobby<Run> {
    /// One entry for each helper that a run wants. `None` once the executor is dropped.
    summons: Mutex<Option<VecDeque<Run>>>,
    changed: Condvar,
}

impl<Run> Lobby<Run> {
    pub fn new() -> Self {
        Self { summons: Mutex::new(Some(VecDeque::new())), changed: Condvar::new() }
    }

    pub fn summon(&self, run: Run) {
        if let Some(summons) = &mut *lock(&self.summons) {
            summons.push_back(run);
        }
        self.changed.notify_one();
    }

    /// Takes back the summonses that nobody has been free to answer.
    pub fn withdraw(&self, is_over: impl Fn(&Run) -> bool) {
        if let Some(summons) = &mut *lock(&self.summons) {
            summons.retain(|run| !is_over(run));
        }
    }

    /// Sleeps until there is a run to help, or the lobby closes.
    pub fn answer(&self) -> Option<Run> {
        let mut summons = lock(&self.summons);
        loop {
            if let Some(run) = summons.as_mut()?.pop_front() {
                return Some(run);
            }
            summons = self.changed.wait(summons).unwrap_or_else(PoisonError::into_inner);
        }
    }

    pub fn close(&self) {
        *lock(&self.summons) = None;
        self.changed.notify_all();
    }
}
