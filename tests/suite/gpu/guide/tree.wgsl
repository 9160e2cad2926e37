/// @emit
fn node(height: u32, left: u32, right: u32) -> u32 {}

/// @task
fn build(leaves: u32) -> u32 {
    if leaves == 1 { return node(0, 0, 0); }
    let left = build(leaves / 2);
    let right = build(leaves - leaves / 2);
    return node(max(node_at(left).height, node_at(right).height) + 1, left, right);
}

/// @task
fn height(leaves: u32) -> u32 { return node_at(build(leaves)).height; }
