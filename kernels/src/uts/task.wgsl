// UTS as a task program: one task for each node. `node.wgsl` has the rules of the tree.

/// @sum
fn leaves(count: u32) {}

/// @max
fn deepest(depth: u32) {}

/// @fail
fn too_deep(depth: u32) {}

/// @range
fn visit(family: Family, index: u32) {
    if family.depth >= rules.too_deep { too_deep(family.depth); }
    let state = state_of(family, index);
    let children = children_of(state, family.depth);
    leaves(u32(children == 0u));
    deepest(family.depth);
    // A range of no tasks is never queued.
    spawn_visit(Family(state, family.depth + 1u), children);
}
