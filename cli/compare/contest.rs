//! Times one program on every device and under both policies, and prints and draws the result.

use std::cell::{Cell, RefCell};

use serde_json::json;
use taskfront::cpu::Executor;
use taskfront::gpu::{Gpu, Policy};
use taskfront::{Program, Runtime, Source};
use taskfront_kernels::{Error, Result};
use taskfront_measure::{Contestant, Timing};

use super::table::Table;
use super::{caveat, rationed, setting, throughput_chart};
use crate::failure::Failure;
use crate::options::LaunchOptions;
use crate::outcome::merged;
use crate::svg::SvgFlag;
use crate::terminal::Terminal;

/// `cpu` is what `--device cpu` runs. Where that is a form in Rust, the last row has the WGSL.
const ROWS: [&str; 6] = ["serial", "cpu", "gpu-direct", "gpu-indirect", "hybrid", "cpu-wgsl"];

#[derive(clap::Args)]
pub struct Options {
    /// The turns that each row takes
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,

    #[command(flatten)]
    pub svg: SvgFlag,

    #[command(flatten)]
    pub launch: LaunchOptions,
}

/// What is to be timed. Each form checks its answer, and counts its work in the same unit.
pub struct Entry<'a> {
    pub name: String,
    pub unit: &'static str,
    pub source: Source,
    pub serial: &'a dyn Fn() -> Result<Timing>,
    /// It gives `None` if there is no form in Rust.
    pub in_rust: &'a dyn Fn(&Executor) -> Option<Result<Timing>>,
    pub run: &'a dyn Fn(&Program) -> Result<Timing>,
}

pub fn hold(
    entry: &Entry,
    gpu: Option<Gpu>,
    Options { runs, svg, launch }: &Options,
    terminal: &Terminal,
) -> Result<(), Failure> {
    let executor = launch.executor(terminal)?;
    let cpu = Runtime::new().cpu(&executor).cpu_path(launch.cpu_path());
    let with_gpu = |runtime: &Runtime, policy| {
        let gpu =
            gpu.as_ref().ok_or_else(|| taskfront::Error::NoAdapter("there is no GPU adapter".into()))?;
        let runtime = runtime
            .clone()
            .gpu(gpu)
            .compile_options(launch.compile_options().policy(policy))
            .roll_back(false);
        terminal.compiling(gpu.adapter(), || runtime.compile(entry.source.clone()))
    };
    let on_cpu = cpu.compile(entry.source.clone())?;
    let [direct, indirect] = Policy::ALL.map(|policy| with_gpu(&Runtime::new(), policy));
    let hybrid = on_cpu.can_share().and_then(|()| with_gpu(&cpu, Policy::Indirect));
    let layer = direct.as_ref().ok().map(|program| program.gpus()[0].variant().layer);
    let (mut notes, about) = setting(&executor, gpu.as_ref(), *runs);
    terminal.text(notes.join("\n"))?;

    let (work, has_rust, left_out) =
        (Cell::new(0), Cell::new(false), RefCell::new([const { None }; ROWS.len()]));
    let noted = |timing: Timing| {
        work.set(timing.work);
        Some(timing)
    };
    // A device that cannot run the program loses its row. A wrong answer ends the comparison.
    let on_gpu = |row: usize, program: &taskfront::Result<Program>| {
        use taskfront::Error::{Cancelled, Launch, TimedOut};
        let reason = &mut left_out.borrow_mut()[row];
        match reason.is_none().then(|| (entry.run)(&program.clone()?)).transpose() {
            Err(Error::Runtime(error)) if !matches!(error, Cancelled | TimedOut(_) | Launch(_)) => {
                *reason = Some(error.to_string());
                Ok(None)
            }
            other => other,
        }
    };
    let mut contestants: [Contestant<Error>; ROWS.len()] = [
        rationed(|| (entry.serial)().map(noted)),
        rationed(|| {
            let in_rust = (entry.in_rust)(&executor).inspect(|_| has_rust.set(true));
            in_rust.unwrap_or_else(|| (entry.run)(&on_cpu)).map(noted)
        }),
        Box::new(|| on_gpu(2, &direct)),
        Box::new(|| on_gpu(3, &indirect)),
        Box::new(|| on_gpu(4, &hybrid)),
        rationed(|| has_rust.get().then(|| (entry.run)(&on_cpu)).transpose()),
    ];
    let turns = taskfront_measure::alternate(&mut contestants, *runs)?;
    let tables = [Table::new(entry.name.clone(), (work.get(), entry.unit), &ROWS, &turns)];

    let left_out = Vec::from_iter(
        ROWS.into_iter().zip(left_out.take()).filter_map(|(row, reason)| Some((row, reason?))),
    );
    let reasons = left_out.iter().map(|(row, reason)| format!("Left out {row}: {reason}"));
    let remarks = Vec::from_iter(reasons.chain(caveat(gpu.as_ref(), layer, terminal).map(String::from)));
    terminal.text(format!(
        "\n{}{}",
        tables[0],
        if remarks.is_empty() { String::new() } else { format!("\n\n{}", remarks.join("\n")) }
    ))?;
    let left_out =
        Vec::from_iter(left_out.iter().map(|(row, reason)| json!({ "name": row, "reason": reason })));
    let fields = json!({ "sync": layer.map(|layer| layer.to_string()), "left_out": left_out });
    terminal.json(merged(merged(tables[0].json(), about), fields));
    notes.extend(remarks);
    let title = format!("{}: millions of {} a second", entry.name, entry.unit);
    svg.write(&title, &notes, throughput_chart::height(&tables), |area| throughput_chart::draw(area, &tables))
}
