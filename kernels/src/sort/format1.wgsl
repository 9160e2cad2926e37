// The first release's sort, which resumes its checkpoints. Its tasks, their order and their arguments must stay as they are.

// Two halves, between which the levels alternate. The keys start and end in the first.
@group(0) @binding(0) var<storage, read_write> keys: array<u32>;

const LEAF = 8u;
const PIECE = 128u;

fn other_half(half: u32) -> u32 {
    return arrayLength(&keys) / 2 - half;
}

// Sorts `count` keys from `first` into the half that starts at `half`.
/// @task
fn sort(first: u32, count: u32, half: u32) -> u32 {
    if count > LEAF {
        let left = count / 2;
        let source = other_half(half);
        return join_merge(first, half, fork_sort(first, left, source), fork_sort(first + left, count - left, source));
    }
    let run = half + first;
    for (var done = 0u; done < count; done++) {
        let key = keys[first + done];
        var hole = run + done;
        for (; hole > run && keys[hole - 1] > key; hole--) { keys[hole] = keys[hole - 1]; }
        keys[hole] = key;
    }
    return count;
}

/// @task
fn merge(first: u32, half: u32, left: u32, right: u32) -> u32 {
    if left + right <= PIECE { return piece(first, half, left, right, 0); }
    return join_add(0, fork_piece(first, half, left, right, (left + right + PIECE - 1) / PIECE, 0));
}

// Writes one piece of a merge, after a search for how many keys each run gives to earlier pieces.
/// @range
/// @combine add
fn piece(first: u32, half: u32, left: u32, right: u32, number: u32) -> u32 {
    let a = other_half(half) + first;
    let b = a + left;
    let start = number * PIECE;
    var low = start - min(start, right);
    var high = min(start, left);
    while low < high {
        let middle = (low + high) / 2;
        if keys[a + middle] <= keys[b + start - middle - 1] { low = middle + 1; } else { high = middle; }
    }

    let end = min(start + PIECE, left + right);
    for (var place = start; place < end; place++) {
        let from_a = keys[a + min(low, left - 1)];
        let from_b = keys[b + min(place - low, right - 1)];
        let takes_a = (low < left) & ((place - low == right) | (from_a <= from_b));
        keys[half + first + place] = select(from_b, from_a, takes_a);
        low += u32(takes_a);
    }
    return end - start;
}

/// @task
fn add(a: u32, b: u32) -> u32 { return a + b; }
