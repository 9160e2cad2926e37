// A UTS node's state and number of children, in integers alone. `rules.rs` makes the two buffers.

struct Rules {
    // Above this depth every node has `fixed_children`.
    fixed_until: u32,
    fixed_children: u32,
    // From there to this depth the geometric rule holds.
    geometric_until: u32,
    // Depths below this row of `thresholds` use it too.
    last_row: u32,
    // From there on a node has `binomial_children` if its random number is below `binomial_below`.
    binomial_below: u32,
    binomial_children: u32,
    // These rules say nothing of nodes this deep.
    too_deep: u32,
    // How often to compute each hash.
    repeats: u32,
    // 0, where no compiler can see it.
    zero: u32,
}

@group(0) @binding(0) var<uniform> rules: Rules;
// For each depth, 128 sorted numbers. A node has a child for each that is at most its random number.
@group(0) @binding(1) var<storage, read> thresholds: array<u32>;

// The children of one node.
struct Family {
    // The parent's state. At depth 0 there is no parent, and this is the root's own.
    state: State,
    // The children's depth.
    depth: u32,
}

fn state_of(family: Family, index: u32) -> State {
    var s = family.state;
    var repeats = 0u;
    loop {
        // Each repeat seems to depend on the last, or a compiler would keep only one.
        s = sha1_child(family.state, index | (s[0] & rules.zero));
        continuing {
            repeats++;
            break if repeats >= rules.repeats;
        }
    }
    let root = family.state;
    let is_root = family.depth == 0u;
    return State(
        select(s[0], root[0], is_root),
        select(s[1], root[1], is_root),
        select(s[2], root[2], is_root),
        select(s[3], root[3], is_root),
        select(s[4], root[4], is_root),
    );
}

fn passed(at: u32, stride: u32, random: u32) -> u32 {
    return at + select(0u, stride, thresholds[at + stride - 1u] <= random);
}

fn geometric_children(depth: u32, random: u32) -> u32 {
    let row = 128u * min(depth, rules.last_row);
    var at = passed(row, 64u, random);
    at = passed(at, 32u, random);
    at = passed(at, 16u, random);
    at = passed(at, 8u, random);
    at = passed(at, 4u, random);
    at = passed(at, 2u, random);
    return passed(at, 1u, random) - row;
}

fn children_of(state: State, depth: u32) -> u32 {
    let random = state[4] & 0x7fffffffu;
    var children = select(0u, rules.binomial_children, random < rules.binomial_below);
    if depth < rules.geometric_until { children = geometric_children(depth, random); }
    return select(children, rules.fixed_children, depth < rules.fixed_until);
}
