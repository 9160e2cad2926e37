//! Where a stack of forks that has lent some tasks meets the stack that has borrowed them. Whichever comes first is left
//! here, and the job of the other goes on with both. So no job ever waits.
//!
//! Tasks that are lent to another device never come back here. Their stack is left until the CPU gives its work up, and they are then holes.

use std::collections::HashMap;
use std::sync::Mutex;

use slab::Slab;

use super::forks::{Forks, Owner};
use crate::core::panics::lock;
use crate::core::pending::Loan;

#[derive(Default)]
pub struct Loans {
    /// By the number of a loan, the stack that has been left.
    left: Mutex<Slab<Option<Forks>>>,
    /// The roots' stack once it has finished, and every stack that a job has stopped short of finishing.
    kept: Mutex<Vec<Forks>>,
    /// By the number of a loan to another device, what the run calls that of its first task.
    pub abroad: Mutex<HashMap<usize, Loan>>,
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
