/// @task
fn partitions(n: u32, largest: u32) -> u32 {
    if n == 0 { return 1; }
    var total = 0u;
    for (var k = 1u; k <= min(n, largest); k++) { total += partitions(n - k, k); }
    return total;
}
