//! Counted resources, and priorities: what decides when an enabled codelet gets its turn.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use crate::cpu::sync::{Mutex, lock};

#[derive(Default)]
pub(super) struct Resources {
    /// The name and the units of each.
    pub declared: Vec<(String, u32)>,
    /// By node: the resources that it requires, and how many units of each.
    pub claims: HashMap<u32, Vec<(usize, u32)>>,
    /// By node, as far as the last that has one.
    pub priorities: Vec<i32>,
    available: Mutex<Vec<Units>>,
}

struct Units {
    free: u32,
    /// The nodes that found too few units here, highest priority first.
    waiting: BinaryHeap<(i32, Reverse<u32>)>,
}

impl Resources {
    #[inline]
    pub fn has_priorities(&self) -> bool {
        !self.priorities.is_empty()
    }

    pub fn priority(&self, node: u32) -> i32 {
        self.priorities.get(node as usize).copied().unwrap_or(0)
    }

    pub fn reset(&mut self) {
        let available = |&(_, free): &(_, u32)| Units { free, waiting: BinaryHeap::new() };
        self.available = Mutex::new(self.declared.iter().map(available).collect());
    }

    /// Takes all that `node` requires, or nothing. If nothing, a later `release` returns the node.
    pub fn acquire(&self, node: u32) -> bool {
        !self.claims.contains_key(&node) || self.take_or_wait(node, &mut lock(&self.available))
    }

    /// Gives back what `node` holds. Returns the nodes that now hold all that they require.
    pub fn release(&self, node: u32) -> Vec<u32> {
        let (claims, mut available, mut ready) = (&self.claims[&node], lock(&self.available), Vec::new());
        claims.iter().for_each(|&(resource, units)| available[resource].free += units);
        for &(resource, _) in claims {
            // If the first in line does not fit, someone holds units here, and will come this way again.
            while let Some(&(_, Reverse(first))) = available[resource].waiting.peek()
                && self.claims[&first].iter().all(|&(r, units)| r != resource || units <= available[r].free)
            {
                available[resource].waiting.pop();
                ready.extend(self.take_or_wait(first, &mut available).then_some(first));
            }
        }
        ready
    }

    fn take_or_wait(&self, node: u32, available: &mut [Units]) -> bool {
        let claims = &self.claims[&node];
        let lacking = claims.iter().find(|&&(resource, units)| available[resource].free < units);
        match lacking {
            Some(&(resource, _)) => available[resource].waiting.push((self.priority(node), Reverse(node))),
            None => claims.iter().for_each(|&(resource, units)| available[resource].free -= units),
        }
        lacking.is_none()
    }

    /// Each node that waits, and the name of the resource that it waits for.
    pub fn waiting(&self) -> HashMap<u32, &str> {
        let available = lock(&self.available);
        let lines = available.iter().zip(&self.declared);
        lines
            .flat_map(|(available, (name, _))| {
                available.waiting.iter().map(move |(_, node)| (node.0, &**name))
            })
            .collect()
    }
}
