//! chili, which shares work only on a heartbeat and otherwise makes plain calls.

use std::num::NonZero;

use chili::{Config, Scope, ThreadPool};

pub fn pool(threads: u32) -> ThreadPool {
    ThreadPool::with_config(Config { thread_count: NonZero::new(threads as usize), ..Config::default() })
}

pub fn fib(scope: &mut Scope, n: u32) -> u64 {
    if n < 2 {
        return n.into();
    }
    let (a, b) = scope.join(|scope| fib(scope, n - 1), |scope| fib(scope, n - 2));
    a + b
}
