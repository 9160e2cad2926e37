@group(0) @binding(0) var<storage> coins: array<u32>;

/// @task
fn ways(amount: u32, first: u32) -> u64 {
    if amount == 0 { return 1; }
    var total = 0lu;
    for (var i = first; i < arrayLength(&coins); i++) {
        if coins[i] <= amount { total += ways(amount - coins[i], i); }
    }
    return total;
}

/// @argmin
fn fewest(count: u32, used: array<u32, 8>) {}

/// @task
fn pay(amount: u32) { extend(amount, 0, 0, array<u32, 8>()); }

/// @task
fn extend(amount: u32, first: u32, count: u32, used: array<u32, 8>) {
    if amount == 0 { fewest(count, used); }
    if count + 1 >= bound_fewest() { return; }
    for (var i = first; i < arrayLength(&coins); i++) {
        var next = used;
        next[i]++;
        if coins[i] <= amount { fork_extend(amount - coins[i], i, count + 1, next); }
    }
}
