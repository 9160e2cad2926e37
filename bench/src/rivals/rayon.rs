//! rayon: UTS with the `sha1` crate, and Fibonacci with `join`.

use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};
use sha1::{Digest, Sha1};
use taskfront_kernels::uts::{Counts, CpuSearch};

/// Its recursion is on the stack, and T3L is 17,844 deep.
pub fn pool(threads: u32) -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(threads as usize).stack_size(1 << 30).build().expect("rayon starts")
}

/// It counts children with Taskfront's own tables, which are faster than the reference's logarithms.
pub fn uts(rules: &CpuSearch, state: [u8; 20], depth: u32) -> Counts {
    let random = u32::from_be_bytes([state[16] & 0x7f, state[17], state[18], state[19]]);
    let children = rules.children_of(depth, random);
    let own = Counts { nodes: 1, depth: depth.into(), leaves: u64::from(children == 0) };
    if children == 0 {
        return own;
    }
    let add = |a: Counts, b: Counts| Counts {
        nodes: a.nodes + b.nodes,
        depth: a.depth.max(b.depth),
        leaves: a.leaves + b.leaves,
    };
    let child =
        |index: u32| Sha1::new().chain_update(state).chain_update(index.to_be_bytes()).finalize().into();
    add(
        own,
        (0..children).into_par_iter().map(|i| uts(rules, child(i), depth + 1)).reduce(Counts::default, add),
    )
}

pub fn fib(n: u32) -> u64 {
    if n < 2 {
        return n.into();
    }
    let (a, b) = rayon::join(|| fib(n - 1), || fib(n - 2));
    a + b
}
