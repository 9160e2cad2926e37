// UTS as it is written without a task runtime: one dispatch for each level of the tree. Each dispatch sizes
// the next, so that many share a submission with no read-back between them.

// The arguments of an indirect dispatch, then the size of its level.
struct Level { workgroups: u32, y: u32, z: u32, nodes: u32, parents: u32 }
struct GrowingLevel { workgroups: atomic<u32>, y: u32, z: u32, nodes: atomic<u32>, parents: atomic<u32> }
// A node of the level above that has children, and where the first of them is in this level.
struct Parent { head: vec4u, last_word: u32, depth: u32, first_child: u32 }
struct Totals { nodes: u32, parents: u32, levels: u32, is_done: u32, has_overflowed: atomic<u32>, resident: u32 }

@group(1) @binding(0) var<storage, read> level: Level;
@group(1) @binding(1) var<storage, read_write> next_level: GrowingLevel;
@group(1) @binding(2) var<storage, read_write> level_after: Level;
// For each node, its parent's index.
@group(1) @binding(3) var<storage, read> nodes: array<u32>;
@group(1) @binding(4) var<storage, read> parents: array<Parent>;
@group(1) @binding(5) var<storage, read_write> next_nodes: array<u32>;
@group(1) @binding(6) var<storage, read_write> next_parents: array<Parent>;
@group(0) @binding(2) var<storage, read_write> totals: Totals;

const WIDTH = 64u;

// No more work-groups than run at once, unless each invocation would then have very many nodes.
fn workgroups_for(count: u32) -> u32 {
    let full = (count + WIDTH - 1u) / WIDTH;
    return min(max(min(full, totals.resident), full / 256u), 65535u);
}

@compute @workgroup_size(WIDTH)
fn search_level(
    @builtin(global_invocation_id) id: vec3u,
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(subgroup_invocation_id) lane: u32,
) {
    let count = min(level.nodes, arrayLength(&nodes));
    if id.x == 0u {
        totals.nodes += count;
        totals.parents += level.parents;
        totals.levels += u32(count != 0u);
        totals.is_done = u32(count == 0u);
        level_after = Level(1u, 1u, 1u, 0u, 0u);
    }
    var next_count = 0u;
    for (var first = workgroup.x * WIDTH; first < count; first += level.workgroups * WIDTH) {
        let node = first + id.x % WIDTH;
        let parent = parents[nodes[min(node, count - 1u)]];
        let head = parent.head;
        let family = Family(State(head.x, head.y, head.z, head.w, parent.last_word), parent.depth);
        let state = state_of(family, node - parent.first_child);
        let children = select(0u, children_of(state, parent.depth), node < count);

        // One scan, and one pair of atomics, for a whole sub-group.
        let own = (children << 8u) | u32(children != 0u);
        let before = subgroupExclusiveAdd(own);
        let sum = subgroupAdd(own);
        if sum == 0u { continue; }
        var bases = vec2u();
        if lane == 0u { bases = vec2u(atomicAdd(&next_level.parents, sum & 0xffu), atomicAdd(&next_level.nodes, sum >> 8u)); }
        bases = subgroupBroadcastFirst(bases);
        next_count = bases.y + (sum >> 8u);
        let slot = bases.x + (before & 0xffu);
        let first_child = bases.y + (before >> 8u);
        if slot >= arrayLength(&next_parents) || next_count > arrayLength(&next_nodes) {
            atomicStore(&totals.has_overflowed, 1u);
        } else if children != 0u {
            next_parents[slot] = Parent(vec4u(state[0], state[1], state[2], state[3]), state[4], parent.depth + 1u, first_child);
            for (var child = 0u; child < children; child++) { next_nodes[first_child + child] = slot; }
        }
    }
    if lane == 0u && next_count != 0u { atomicMax(&next_level.workgroups, workgroups_for(next_count)); }
}
