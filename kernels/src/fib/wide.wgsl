// As `fib.wgsl`, for results past 32 bits. The low word is first.

/// @task
fn fib(n: u32) -> vec2u {
    if n < 2 { return vec2u(n, 0); }
    return join_add(fork_fib(n - 1), fork_fib(n - 2));
}

/// @task
fn add(a: vec2u, b: vec2u) -> vec2u {
    let sum = a + b;
    return vec2u(sum.x, sum.y + u32(sum.x < a.x));
}
