// Work whose time is mostly that of transfers between the host and the device.

/// @emit
fn record(index: u32) {}

/// @range
fn emitter(index: u32) { record(index); }

// Breadth first, so that every leaf is pending at once.
/// @task
/// @oldest_first
fn level(below: u32) {
    if below > 0 {
        spawn_level(below - 1);
        spawn_level(below - 1);
    }
}
