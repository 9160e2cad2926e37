// Breadth-first search as it is written without a task runtime: a frontier, and one dispatch for each level. Each
// dispatch sizes the next, so that many share a submission. `SHARES_LONG_ROWS` and `RESIDENT` are appended.

// The arguments of an indirect dispatch, then the size and depth of its level.
struct Level { workgroups: u32, y: u32, z: u32, vertices: u32, depth: u32 }
struct GrowingLevel { workgroups: atomic<u32>, y: u32, z: u32, vertices: atomic<u32>, depth: u32 }

@group(0) @binding(0) var<storage> offsets: array<u32>;
@group(0) @binding(1) var<storage> targets: array<u32>;
@group(0) @binding(2) var<storage, read_write> depths: array<atomic<u32>>;
@group(0) @binding(3) var<storage, read_write> last_size: u32;
@group(1) @binding(0) var<storage> level: Level;
@group(1) @binding(1) var<storage, read_write> next_level: GrowingLevel;
@group(1) @binding(2) var<storage, read_write> level_after: Level;
@group(1) @binding(3) var<storage> frontier: array<u32>;
@group(1) @binding(4) var<storage, read_write> next_frontier: array<u32>;

const WIDTH = 64u;

var<private> next_size: u32;

fn visit(arc: u32, depth: u32) {
    let next = targets[arc];
    if depth < atomicLoad(&depths[next]) && depth < atomicMin(&depths[next], depth) {
        next_size = atomicAdd(&next_level.vertices, 1u) + 1u;
        next_frontier[next_size - 1u] = next;
    }
}

@compute @workgroup_size(WIDTH)
fn search_level(
    @builtin(global_invocation_id) id: vec3u,
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(subgroup_size) lanes: u32,
) {
    let size = level.vertices;
    let depth = level.depth + 1u;
    if id.x == 0u {
        last_size = size;
        next_level.depth = depth;
        level_after = Level(1u, 1u, 1u, 0u, 0u);
    }
    for (var first = workgroup.x * WIDTH; first < size; first += level.workgroups * WIDTH) {
        let place = first + id.x % WIDTH;
        let vertex = frontier[min(place, size - 1u)];
        let start = offsets[vertex];
        var end = select(start, offsets[vertex + 1u], place < size);
        // The whole sub-group takes each long row in turn, as in Merrill, Garland and Grimshaw's search.
        while SHARES_LONG_ROWS {
            let owner = subgroupMax(select(0u, lane + 1u, end - start >= lanes));
            if owner == 0u { break; }
            let shared_end = subgroupShuffle(end, owner - 1u);
            for (var arc = subgroupShuffle(start, owner - 1u) + lane; arc < shared_end; arc += lanes) { visit(arc, depth); }
            end = select(end, start, lane + 1u == owner);
        }
        for (var arc = start; arc < end; arc++) { visit(arc, depth); }
    }
    // No more work-groups than run at once, unless each invocation would then have very many vertices.
    let full = (subgroupMax(next_size) + WIDTH - 1u) / WIDTH;
    if lane == 0u && full != 0u { atomicMax(&next_level.workgroups, min(max(min(full, RESIDENT), full / 64u), 65535u)); }
}
