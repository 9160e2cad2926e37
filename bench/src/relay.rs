//! The relay, over and over: a stale read on real hardware would be rare.

use std::time::{Duration, Instant};

use taskfront::RunOptions;
use taskfront::gpu::{CompileOptions, Gpu};
use taskfront_kernels::relay::{MOST_TASKS, Relay};
use taskfront_kernels::{Error, Result};

use crate::targets::Target;

/// A payload is an ancestor's cell, as one of its descendants reads it.
const PAYLOADS: u64 = 10_000_000_000;

/// Relays under the default policy, which has the narrower scopes, until there have been enough payloads or `allowed` is over.
pub fn report(gpu: &Gpu, allowed: Duration) -> Result<()> {
    let program = taskfront_kernels::compile_for(gpu, Relay::source(), CompileOptions::default())?;
    let (started, tasks) = (Instant::now(), if gpu.adapter().is_software() { 1 << 20 } else { MOST_TASKS });
    let (mut payloads, mut stale) = (0, 0);
    while payloads < PAYLOADS && started.elapsed() < allowed {
        let report = Relay::run(&program, tasks, &RunOptions::default())?;
        payloads += report.reduction("ancestors_seen").unwrap_or_default();
        stale += report.value;
    }
    println!("\n{payloads} payloads relayed in {:.0?}; {stale} tasks saw a stale one", started.elapsed());
    if payloads >= PAYLOADS || stale > 0 {
        Target::Relay.settle(gpu, stale as f64);
    }
    (stale == 0)
        .then_some(())
        .ok_or_else(|| Error::WrongAnswer("a task did not see an ancestor's store".into()))
}
