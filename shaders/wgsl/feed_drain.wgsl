// The host's transfers between the epochs of a recorded run, done on the device: `plan` moves a flow's end, `feed` copies
// roots from a buffer into an inflow, and `drain` copies an output's records from its outflow into a buffer.
//
// This is a shader of its own, so the application's buffers take none of the scheduler's bindings.

struct Transfer {
    flow: u32,
    // The words of one value in the application's buffer, and how many values that holds.
    stride: u32,
    room: u32,
    // Where in `counts` the transfer's `Account` is.
    account: u32,
    // For each word that is written: the word to read, or else CONSTANT and a value.
    words: array<vec4u, MOST_TRANSFER_WORDS>,
}

// A value's position in its flow is its number in the application's buffer.
struct Account {
    // How many values there are, so far.
    total: u32,
    // The values to copy next. So `end` is how many will have been copied.
    first: u32,
    end: u32,
}

@group(0) @binding(0) var<uniform> transfer: Transfer;
@group(0) @binding(1) var<storage, read_write> control: array<u32>;
@group(0) @binding(2) var<storage, read_write> entries: array<u32>;
@group(0) @binding(3) var<storage, read_write> counts: array<Account>;
@group(0) @binding(4) var<storage> roots: array<u32>;
@group(0) @binding(5) var<storage, read_write> records: array<u32>;

const WIDTH = 64u;

fn entry_word(position: u32) -> u32 {
    return 4u * entries[4u * transfer.flow] + (position & entries[4u * transfer.flow + 1u]) * ENTRY_WORDS;
}

// Records that do not fit in their buffer are counted and dropped.
@compute @workgroup_size(1)
fn plan() {
    let head = control[FLOW_HEADS + transfer.flow];
    var end = head + entries[4u * transfer.flow + 1u] + 1u;
    var account = counts[transfer.account];
    account.first = account.end;
    if transfer.flow < INFLOWS {
        account.total = head;
        account.end = min(head, transfer.room);
    } else {
        end = min(end, min(account.total, transfer.room));
        account.end = end;
        entries[4u * OPEN_INFLOWS] = u32(end != head) << (transfer.flow - INFLOWS);
        // Roots are in bucket 0.
        control[HELD_BUCKET] = select(0u, ~0u, end != head);
        // Each epoch has a whole budget, unless a task has ended the run.
        if control[FAULTS] == 0u { control[CLOCK] = 0u; }
    }
    entries[4u * transfer.flow + 2u] = end;
    counts[transfer.account] = account;
}

@compute @workgroup_size(WIDTH)
fn feed(@builtin(global_invocation_id) invocation: vec3u, @builtin(num_workgroups) workgroups: vec3u) {
    let account = counts[transfer.account];
    for (var word = invocation.x; word < (account.end - account.first) * ENTRY_WORDS; word += workgroups.x * WIDTH) {
        let number = account.first + word / ENTRY_WORDS;
        let source = transfer.words[word % ENTRY_WORDS];
        var value = source.y;
        if source.x != CONSTANT { value = roots[number * transfer.stride + source.x]; }
        entries[entry_word(number) + word % ENTRY_WORDS] = value;
    }
}

@compute @workgroup_size(WIDTH)
fn drain(@builtin(global_invocation_id) invocation: vec3u, @builtin(num_workgroups) workgroups: vec3u) {
    let account = counts[transfer.account];
    for (var word = invocation.x; word < (account.end - account.first) * transfer.stride; word += workgroups.x * WIDTH) {
        let source = transfer.words[word % transfer.stride];
        var value = source.y;
        if source.x != CONSTANT { value = entries[entry_word(account.first + word / transfer.stride) + source.x]; }
        records[account.first * transfer.stride + word] = value;
    }
}
