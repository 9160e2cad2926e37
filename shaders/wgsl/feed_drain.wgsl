// The host's transfers between the epochs of a recorded run, done on the device: `feed` moves roots from a buffer into the
// rings, and `drain` moves an output's records from the rings into a buffer. A work-group serves one worker.
//
// This is a shader of its own, so the application's buffers take none of the scheduler's bindings.

struct Transfer {
    workers: u32,
    capacity: u32,
    ring: u32,
    // The words of one value in the application's buffer, and how many values that holds.
    stride: u32,
    room: u32,
    // Where in `counts` the transfer's two words are.
    first_count: u32,
    // For each word that is written: the word to read, or else CONSTANT and a value.
    @align(16) words: array<vec4u, MOST_TRANSFER_WORDS>,
}

@group(0) @binding(0) var<uniform> transfer: Transfer;
@group(0) @binding(1) var<storage, read_write> control: array<atomic<u32>>;
@group(0) @binding(2) var<storage, read_write> entries: array<u32>;
// For the roots, how many there are and how many have been claimed. For an output, how many were emitted and written.
@group(0) @binding(3) var<storage, read_write> counts: array<atomic<u32>>;
@group(0) @binding(4) var<storage> roots: array<u32>;
@group(0) @binding(5) var<storage, read_write> records: array<u32>;

const WIDTH = 64u;

// `count` values from number `first`, and as many entries from `position` up.
struct Load { first: u32, count: u32, position: u32 }

var<workgroup> claimed: Load;

fn record_word(worker: u32, field: u32) -> u32 {
    return DEVICE_SLOT_WORDS + transfer.workers + worker * RECORD_WORDS + field;
}

fn entry_word(worker: u32, position: u32) -> u32 {
    return ((worker * RINGS + transfer.ring) * transfer.capacity + (position & (transfer.capacity - 1u))) * ENTRY_WORDS;
}

// As the host does, it fills a ring that is under a quarter full to half full.
fn claim_roots(worker: u32) -> Load {
    let total = min(atomicLoad(&counts[transfer.first_count]), transfer.room);
    if atomicLoad(&counts[transfer.first_count + 1u]) >= total { return Load(); }
    // Roots are in bucket 0.
    atomicStore(&control[CURRENT_BUCKETS + atomicLoad(&control[record_word(worker, RECORD_EPOCHS)])], 0u);
    let ends = record_word(worker, RECORD_RINGS + 2u * transfer.ring);
    let queued = atomicLoad(&control[ends + 1u]) - atomicLoad(&control[ends]);
    if queued >= transfer.capacity / 4u { return Load(); }

    let share = min(max(total / transfer.workers + 1u, LANES), transfer.capacity / 2u - queued);
    let first = min(atomicAdd(&counts[transfer.first_count + 1u], share), total);
    let count = min(share, total - first);
    if count != 0u && atomicExchange(&control[record_word(worker - worker % GROUP_WORKERS, RECORD_IS_HOLDER)], 1u) == 0u {
        atomicAdd(&control[HOLDERS], 1u);
    }
    return Load(first, count, atomicSub(&control[ends], count) - count);
}

@compute @workgroup_size(WIDTH)
fn feed(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) invocation: u32) {
    let worker = workgroup.x * GROUP_WORKERS + workgroup.y;
    if invocation == 0u {
        // Each epoch has a whole budget, unless a task has ended the run.
        if worker == 0u && atomicLoad(&control[FAULTS]) == 0u { atomicStore(&control[CLOCK], 0u); }
        claimed = claim_roots(worker);
    }
    let load = workgroupUniformLoad(&claimed);
    for (var word = invocation; word < load.count * ENTRY_WORDS; word += WIDTH) {
        let number = word / ENTRY_WORDS;
        let source = transfer.words[word % ENTRY_WORDS];
        var value = source.y;
        if source.x != CONSTANT { value = roots[(load.first + number) * transfer.stride + source.x]; }
        entries[entry_word(worker, load.position + number) + word % ENTRY_WORDS] = value;
    }
}

// Records that do not fit are counted and dropped.
fn claim_records(worker: u32) -> Load {
    let ends = record_word(worker, RECORD_RINGS + 2u * transfer.ring);
    let top = atomicLoad(&control[ends + 1u]);
    let bottom = atomicExchange(&control[ends], top);
    if top == bottom { return Load(); }
    let first = min(atomicAdd(&counts[transfer.first_count], top - bottom), transfer.room);
    let count = min(top - bottom, transfer.room - first);
    atomicAdd(&counts[transfer.first_count + 1u], count);
    return Load(first, count, bottom);
}

@compute @workgroup_size(WIDTH)
fn drain(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) invocation: u32) {
    let worker = workgroup.x * GROUP_WORKERS + workgroup.y;
    if invocation == 0u { claimed = claim_records(worker); }
    let load = workgroupUniformLoad(&claimed);
    for (var word = invocation; word < load.count * transfer.stride; word += WIDTH) {
        let source = transfer.words[word % transfer.stride];
        var value = source.y;
        if source.x != CONSTANT { value = entries[entry_word(worker, load.position + word / transfer.stride) + source.x]; }
        records[load.first * transfer.stride + word] = value;
    }
}
