// Molecular dynamics by the velocity Verlet method, with the Lennard-Jones potential truncated and shifted, in reduced units.
//
// Each atom has a list of its neighbours, which holds until some atom has moved by half of the skin. Lists are made from a tree
// of cells, which is halved until each has a few atoms. So cells are small in the droplet, and large in the vapour.

// Soft walls stand this far from the origin.
override WALL: f32;

const TIME_STEP = 0.004;
const CUT_OFF = 2.5;
const SKIN = 0.4;
const REACH = CUT_OFF + SKIN;
const WALL_STIFFNESS = 100.0;
const LEAF_ATOMS = 16u;
const MOST_NEIGHBOURS = 128u;

// `anchor` is where the atom was when its list was made.
struct Atom { velocity: vec3f, neighbours: u32, force: vec3f, anchor: vec3f }
struct Box { low: vec3f, high: vec3f }
// It has the atoms from `first` to `end`. A cell of n atoms and its descendants take the next 2n - 1 places, in preorder.
struct Cell { low: vec3f, first: u32, high: vec3f, end: u32 }

@group(0) @binding(0) var<storage, read_write> positions: array<vec3f>;
@group(0) @binding(1) var<storage, read_write> atoms: array<Atom>;
@group(0) @binding(2) var<storage, read_write> cells: array<Cell>;
@group(0) @binding(3) var<storage, read_write> lists: array<u32>;
@group(0) @binding(4) var<storage, read_write> is_stale: atomic<u32>;

/// @sum
fn kinetic(energy: f32) {}

/// @sum
fn potential(energy: f32) {}

/// @sum
fn rebuilds(count: u32) {}

/// @range
/// @combine enclose
fn bounds(i: u32) -> Box { return Box(positions[i], positions[i]); }

/// @task
fn enclose(a: Box, b: Box) -> Box { return Box(min(a.low, b.low), max(a.high, b.high)); }

// Splits a cell at the middle of its longest side, and sorts its atoms to match.
/// @task
fn split(at: u32, first: u32, end: u32, box: Box) {
    cells[at] = Cell(box.low, first, box.high, end);
    if end - first <= LEAF_ATOMS { return; }
    let size = box.high - box.low;
    let axis = select(select(2, 1, size.y >= size.z), 0, size.x >= max(size.y, size.z));
    let cut = (box.low[axis] + box.high[axis]) / 2;
    var below = Box(box.high, box.low);
    var above = below;
    var middle = first;
    for (var i = first; i < end; i++) {
        let position = positions[i];
        if position[axis] < cut {
            let velocity = atoms[i].velocity;
            positions[i] = positions[middle];
            atoms[i].velocity = atoms[middle].velocity;
            positions[middle] = position;
            atoms[middle].velocity = velocity;
            middle++;
            below = enclose(below, Box(position, position));
        } else {
            above = enclose(above, Box(position, position));
        }
    }
    assert(first < middle && middle < end);
    fork_split(at + 1, first, middle, below);
    fork_split(at + 2 * (middle - first), middle, end, above);
}

// The place after a cell and its descendants.
fn after(at: u32, cell: Cell) -> u32 { return at + 2 * (cell.end - cell.first) - 1; }

// The first leaf from `start` on that is within reach of a `position`, or else `end`.
fn next_leaf(position: vec3f, start: u32, end: u32) -> u32 {
    var at = start;
    while at < end {
        let cell = cells[at];
        let gap = position - clamp(position, cell.low, cell.high);
        if dot(gap, gap) >= REACH * REACH { at = after(at, cell); } else if cell.end - cell.first > LEAF_ATOMS { at++; } else { break; }
    }
    return at;
}

/// @range
fn list_neighbours(i: u32) {
    let position = positions[i];
    let end = after(0, cells[0]);
    var found = 0u;
    for (var at = next_leaf(position, 0, end); at < end; at = next_leaf(position, after(at, cells[at]), end)) {
        let leaf = cells[at];
        for (var j = leaf.first; j < leaf.end; j++) {
            let apart = positions[j] - position;
            // Each candidate is stored, and kept only if it is a neighbour, which saves a branch that is hard to predict.
            lists[i * MOST_NEIGHBOURS + min(found, MOST_NEIGHBOURS - 1)] = j;
            found += u32((dot(apart, apart) < REACH * REACH) & (j != i));
        }
    }
    assert(found < MOST_NEIGHBOURS);
    atoms[i].neighbours = found;
    atoms[i].anchor = position;
}

/// @task
fn rebuild() {
    let count = arrayLength(&positions);
    split(0, 0, count, fork_bounds(count, Box()));
    atomicStore(&is_stale, 0);
    rebuilds(1);
    fork_list_neighbours(count);
}

// The force on an atom, and its share of the potential energy.
fn interactions(i: u32) -> vec4f {
    const AT_CUT_OFF = pow(CUT_OFF, -12) - pow(CUT_OFF, -6);
    let position = positions[i];
    let outside = position - clamp(position, vec3f(-WALL), vec3f(WALL));
    var sum = WALL_STIFFNESS * vec4f(-outside, dot(outside, outside) / 2);
    let end = i * MOST_NEIGHBOURS + atoms[i].neighbours;
    for (var entry = i * MOST_NEIGHBOURS; entry < end; entry++) {
        let apart = position - positions[lists[entry]];
        let square = dot(apart, apart);
        let inverse = select(0, 1 / square, square < CUT_OFF * CUT_OFF);
        let sixth = inverse * inverse * inverse;
        sum += vec4f(apart * (inverse * sixth * (48 * sixth - 24)), select(0, 2 * (sixth * (sixth - 1) - AT_CUT_OFF), inverse > 0));
    }
    return sum;
}

/// @range
fn kick(time: f32, i: u32) {
    let force = interactions(i).xyz;
    atoms[i].force = force;
    atoms[i].velocity += time * force;
}

/// @range
fn kick_and_drift(i: u32) {
    let velocity = atoms[i].velocity + TIME_STEP / 2 * atoms[i].force;
    let position = positions[i] + TIME_STEP * velocity;
    atoms[i].velocity = velocity;
    positions[i] = position;
    let moved = position - atoms[i].anchor;
    if dot(moved, moved) > SKIN * SKIN / 4 { atomicStore(&is_stale, 1); }
}

/// @range
fn measure(i: u32) {
    kinetic(dot(atoms[i].velocity, atoms[i].velocity) / 2);
    potential(interactions(i).w);
}

/// @task
fn advance(steps: u32) {
    let count = arrayLength(&positions);
    rebuild();
    fork_kick(0, count);
    wait_forks();
    for (var step = 0u; step < steps; step++) {
        fork_kick_and_drift(count);
        wait_forks();
        if atomicLoad(&is_stale) != 0 { rebuild(); }
        fork_kick(TIME_STEP / 2, count);
        wait_forks();
    }
    spawn_measure(count);
}
