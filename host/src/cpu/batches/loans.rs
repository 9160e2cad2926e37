//! Where a stack of forks that has lent some tasks meets the stack that has borrowed them. Whichever comes first is left
//! here, and the job of the other goes on with both. So no job ever waits.

use std::sync::Mutex;

use slab::Slab;

use super::forks::{Forks, Owner};
use crate::core::panics::lock;

#[derive(Default)]
pub struct Loans {
    /// By the number of a loan, the stack that has been left.
    left: Mutex<Slab<Option<Forks>>>,
    /// The roots' stack once it has finished, and every stack that a job has stopped short of finishing.
    kept: Mutex<Vec<Forks>>,
}

impl Loans {
    /// Returns the number of a new loan.
    pub fn open(&self) -> usize {
        lock(&self.left).insert(None)
    }

    /// Brings the lender of a loan, or its borrower once that has finished. If the other is here, returns both, with the
    /// one that was brought first.
    pub fn meet(&self, loan: usize, stack: Forks) -> Option<[Forks; 2]> {
        let mut left = lock(&self.left);
        let Some(other) = left[loan].take() else {
            left[loan] = Some(stack);
            return None;
        };
        left.remove(loan);
        Some([stack, other])
    }

    /// Keeps a stack that no job goes on with, unless it has neither tasks nor results.
    pub fn keep(&self, stack: Forks) {
        if stack.owner != Owner::Nobody || !stack.segments.is_empty() {
            lock(&self.kept).push(stack);
        }
    }

    /// Every stack that is left, once every job has ended.
    pub fn take_all(&self) -> Vec<Forks> {
        let mut stacks = std::mem::take(&mut *lock(&self.kept));
        stacks.extend(lock(&self.left).drain().flatten());
        stacks
    }
}
