// What stands for `joins.wgsl`, `frame_pool.wgsl`, `blocks.wgsl` and `messages.wgsl` in a program whose tasks have no results.
//
// Uses of the other files:
//   worker_queue.wgsl: Task

const forks = 0u;
const continuation = Entry();

fn open_joins() {}

fn close_joins() {}

fn reserve_frames(kind: u32) -> bool {
    return true;
}

fn begin_round(kind: u32) {}

fn conclude(task: Task, kind: u32) {}

fn linked(entry: Entry) -> Entry {
    return entry;
}

fn end_round(kind: u32) {}

fn exchange_messages() {}

fn messages_for_lane() -> u32 {
    return 0u;
}
