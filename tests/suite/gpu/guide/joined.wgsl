/// @task
fn fib(n: u32) -> u32 {
    if n < 2 { return n; }
    return join_add(fork_fib(n - 1), fork_fib(n - 2));
}

/// @task
fn add(a: u32, b: u32) -> u32 { return a + b; }
