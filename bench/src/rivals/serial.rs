//! Plain code on one thread, with no scheduler: what each parallel form has to beat.

use taskfront_kernels::uts;
use taskfront_kernels::uts::{Counts, CpuSearch};

pub fn fib(n: u32) -> u64 {
    if n < 2 { n.into() } else { fib(n - 1) + fib(n - 2) }
}

/// A node's state and depth.
pub type Node = ([u32; 5], u32);

/// UTS with the hash and the tables of Taskfront's `single` path.
#[inline]
pub fn child(([a, b, c, d, e], depth): Node, index: u32) -> Node {
    (uts::hash_one([a, b, c, d, e, index]), depth + 1)
}

#[inline]
pub fn children(rules: &CpuSearch, (state, depth): Node) -> u32 {
    rules.children_of(depth, state[4] & 0x7fff_ffff)
}

/// Adds the tree below `node` to `counts`.
pub fn uts(rules: &CpuSearch, node: Node, counts: &mut Counts) {
    let children = children(rules, node);
    counts.nodes += 1;
    counts.leaves += u64::from(children == 0);
    counts.depth = counts.depth.max(node.1.into());
    (0..children).for_each(|index| uts(rules, child(node, index), counts));
}

/// The ways to fill the rest of a board, whose next row is attacked on these squares.
pub fn queens(down: u32, left: u32, right: u32) -> u64 {
    let (mut safe, mut count) = (!(down | left | right), u64::from(down == u32::MAX));
    while safe != 0 {
        let queen = safe & safe.wrapping_neg();
        count += queens(down | queen, (left | queen) << 1, (right | queen) >> 1);
        safe ^= queen;
    }
    count
}
