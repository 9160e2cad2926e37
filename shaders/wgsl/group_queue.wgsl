// The work-group queue: trays in work-group memory, each of one chunk and a full/empty word.
//
// The census pairs its nth donor with its nth idle worker at tray n. The donor fills the tray before an
// exchange's second barrier and its partner empties it after, so no tray is contended or outlives a step.

var<workgroup> trays: array<Entry, TRAYS * LANES>;
var<workgroup> tray_words: array<atomic<u32>, TRAYS>;

fn fill_tray(tray: u32, chunk: Entry) {
    trays[tray * LANES + lane] = chunk;
    if lane == 0u { tray_release(tray); }
    sync_ops += GROUP_QUEUE_OP;
}

fn empty_tray(tray: u32) -> Entry {
    if lane == 0u && tray_acquire(tray) != FULL { faults |= FAULT_PROTOCOL; }
    sync_ops += GROUP_QUEUE_OP;
    lanes_meet();
    return trays[tray * LANES + lane];
}
