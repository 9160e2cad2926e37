//! rayon: UTS and Fibonacci with `join`.

use rayon::{ThreadPool, ThreadPoolBuilder};
use taskfront_kernels::uts::{Counts, CpuSearch};

use super::serial::{Node, child, children};

/// A pool with large stacks: rayon recurses on the stack, and T3L is 17,844 deep.
pub fn pool(threads: u32) -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(threads as usize).stack_size(1 << 30).build().expect("rayon starts")
}

/// UTS with the hash and the tables of Taskfront's `single` path. Halving with `join` is faster than a parallel iterator.
pub fn uts(rules: &CpuSearch, node: Node) -> Counts {
    match children(rules, node) {
        0 => Counts { nodes: 1, depth: node.1.into(), leaves: 1 },
        count => {
            let below = siblings(rules, node, 0, count);
            Counts { nodes: below.nodes + 1, ..below }
        }
    }
}

/// The trees of `count` children of `parent`, from the `first` on.
fn siblings(rules: &CpuSearch, parent: Node, first: u32, count: u32) -> Counts {
    if count == 1 {
        return uts(rules, child(parent, first));
    }
    let half = count / 2;
    let (a, b) = rayon::join(
        || siblings(rules, parent, first, half),
        || siblings(rules, parent, first + half, count - half),
    );
    Counts { nodes: a.nodes + b.nodes, depth: a.depth.max(b.depth), leaves: a.leaves + b.leaves }
}

pub fn fib(n: u32) -> u64 {
    if n < 2 {
        return n.into();
    }
    let (a, b) = rayon::join(|| fib(n - 1), || fib(n - 2));
    a + b
}
