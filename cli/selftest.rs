//! `taskfront selftest`.

use std::time::Instant;

use serde_json::json;
use taskfront_kernels::selftest::{self, Step};

use crate::failure::{Exit, Failure};
use crate::options::AdapterOptions;
use crate::outcome::{adapter_json, adapter_label};
use crate::terminal::Terminal;

pub fn run(adapter: &AdapterOptions, terminal: &Terminal) -> Result<(), Failure> {
    let started = Instant::now();
    let gpu = adapter.open(terminal)?;
    let adapter = gpu.adapter();
    terminal.text(format!("{}\n{}", adapter_label(adapter), adapter.driver()))?;
    let (mut checks, mut failed) = (Vec::new(), 0);
    pollster::block_on(selftest::run(&gpu, terminal.run_options(), |step| {
        if let Step::Checked { name, scheduler, result } = &step {
            let (scheduler, error) = (scheduler.map(|variant| variant.to_string()), result.as_ref().err());
            checks.push(
                json!({ "name": name, "scheduler": scheduler, "error": error.map(ToString::to_string) }),
            );
            failed += usize::from(error.is_some());
        }
        terminal.text(step.to_string())
    }))?;

    let (passed, seconds) = (checks.len() - failed, started.elapsed().as_secs_f64());
    terminal.text(format!("\n{passed} passed, {failed} failed, in {seconds:.1} s"))?;
    let adapter = adapter_json(adapter);
    terminal.json(json!({ "passed": passed, "failed": failed, "seconds": seconds, "adapter": adapter, "checks": checks }));
    if failed > 0 { Err(Failure::new(Exit::Failed, format!("{failed} checks failed"))) } else { Ok(()) }
}
