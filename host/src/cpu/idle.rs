//! Where an executor's helpers sleep until a run asks for them.

use std::collections::VecDeque;
use std::sync::PoisonError;

use super::sync::{Condvar, Mutex, lock};

pub(crate) struct IdleWorkers<Run> {
    /// One entry for each helper that a run wants. `None` once the executor is dropped.
    requests: Mutex<Option<VecDeque<Run>>>,
    changed: Condvar,
}

impl<Run> IdleWorkers<Run> {
    pub fn new() -> Self {
        Self { requests: Mutex::new(Some(VecDeque::new())), changed: Condvar::new() }
    }

    pub fn request_helper(&self, run: Run) {
        if let Some(requests) = &mut *lock(&self.requests) {
            requests.push_back(run);
        }
        self.changed.notify_one();
    }

    /// Takes back the requests that nobody has been free to answer.
    pub fn withdraw(&self, is_over: impl Fn(&Run) -> bool) {
        if let Some(requests) = &mut *lock(&self.requests) {
            requests.retain(|run| !is_over(run));
        }
    }

    /// Sleeps until there is a run to help, or the executor is dropped.
    pub fn wait_for_request(&self) -> Option<Run> {
        let mut requests = lock(&self.requests);
        loop {
            if let Some(run) = requests.as_mut()?.pop_front() {
                return Some(run);
            }
            requests = self.changed.wait(requests).unwrap_or_else(PoisonError::into_inner);
        }
    }

    pub fn close(&self) {
        *lock(&self.requests) = None;
        self.changed.notify_all();
    }
}
