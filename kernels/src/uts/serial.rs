//! The oracle: a plain depth-first search. It hashes bytes with the `sha1` crate and evaluates the
//! floating-point rules at each node, so it shares no hash, table or queue with the GPU's search.

use std::hint::black_box;

use sha1::{Digest, Sha1};
use taskfront::RunOptions;

use super::{Counts, Tree, published};
use crate::{Error, Result};

/// Hashes between two looks at the clock.
const HASHES_PER_CHECK: u64 = 1 << 16;

/// A node with children still to visit.
struct Parent {
    state: [u8; 20],
    depth: u32,
    unvisited: u32,
}

/// Searches `tree` on this thread, within the timeout and memory limit of `options`.
pub fn search_serially(tree: &Tree, options: &RunOptions) -> Result<Counts> {
    tree.validate()?;
    let watch = options.watch();
    let repeats = tree.granularity.max(1);
    let nodes_per_check = (HASHES_PER_CHECK / u64::from(repeats)).max(1).next_power_of_two();
    let (mut counts, mut parents) = (Counts::default(), Vec::new());
    let (mut state, mut depth) = (tree.root_state(), 0);
    loop {
        if counts.nodes & (nodes_per_check - 1) == 0 {
            watch.check(counts.nodes)?;
        }
        let random = u32::from_be_bytes([state[16] & 0x7f, state[17], state[18], state[19]]);
        counts.nodes += 1;
        counts.depth = counts.depth.max(depth.into());
        match tree.children_of(depth, random) {
            0 => counts.leaves += 1,
            unvisited => {
                parents.push(Parent { state, depth, unvisited });
                watch.check_memory(size_of_val(parents.as_slice()) as u64)?;
            }
        }

        let Some(parent) = parents.last_mut() else { return published::checked(tree, counts) };
        parent.unvisited -= 1;
        for _ in 0..repeats {
            let message = Sha1::new()
                .chain_update(black_box(&parent.state))
                .chain_update(parent.unvisited.to_be_bytes());
            state = black_box(message.finalize().into());
        }
        depth = parent
            .depth
            .checked_add(1)
            .ok_or_else(|| Error::Limit("the tree's depth passes 32 bits".into()))?;
        if parent.unvisited == 0 {
            parents.pop();
        }
    }
}
