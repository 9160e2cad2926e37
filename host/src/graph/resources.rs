//! Counted resources, and priorities: what decides when an enabled codelet gets its turn.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashMap},
};

use crate::cpu::sync::{Mutex, lock};

#[derive(Default)]
pub(super) struct Resources {
    /// The name and the units of each.
    pub declared: Vec<(String, u32)>,
    /// By node: the resources that it requires, and how many units of each.
    pub claims: HashMap<u32, Vec<(usize, u32)>>,
    /// By node, as far as the last that has one.
    pub priorities: Vec<i32>,
    stock: Mutex<Vec<Stock>>,
}

struct Stock {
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
        let stock = |&(_, free): &(_, u32)| Stock { free, waiting: BinaryHeap::new() };
        self.stock = Mutex::new(self.declared.iter().map(stock).collect());
    }

    /// Takes all that `node` requires, or nothing. If nothing, a later `release` returns the node.
    pub fn acquire(&self, node: u32) -> bool {
        !self.claims.contains_key(&node) || self.take_or_wait(node, &mut lock(&self.stock))
    }

    /// Gives back what `node` holds. Returns the nodes that now hold all that they require.
    pub fn release(&self, node: u32) -> Vec<u32> {
        let (claims, mut stock, mut ready) = (&self.claims[&node], lock(&self.stock), Vec::new());
        claims.iter().for_each(|&(resource, units)| stock[resource].free += units);
        for &(resource, _) in claims {
            // If the first in line does not fit, someone holds units here, and will come this way again.
            while let Some(&(_, Reverse(first))) = stock[resource].waiting.peek()
                && self.claims[&first].iter().all(|&(r, units)| r != resource || units <= stock[r].free)
            {
                stock[resource].waiting.pop();
                ready.extend(self.take_or_wait(first, &mut stock).then_some(first));
            }
        }
        ready
    }

    fn take_or_wait(&self, node: u32, stock: &mut [Stock]) -> bool {
        let claims = &self.claims[&node];
        let lacking = claims.iter().find(|&&(resource, units)| stock[resource].free < units);
        match lacking {
            Some(&(resource, _)) => stock[resource].waiting.push((self.priority(node), Reverse(node))),
            None => claims.iter().for_each(|&(resource, units)| stock[resource].free -= units),
        }
        lacking.is_none()
    }

    /// Each node that waits, and the name of the resource that it waits for.
    pub fn waiting(&self) -> HashMap<u32, &str> {
        let stock = lock(&self.stock);
        let lines = stock.iter().zip(&self.declared);
        lines
            .flat_map(|(stock, (name, _))| stock.waiting.iter().map(move |(_, node)| (node.0, &**name)))
            .collect()
    }
}
