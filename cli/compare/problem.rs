//! `taskfront compare` of any [`Problem`]

use std::cell::Cell;
use std::time::Instant;

use serde_json::json;
use taskfront::gpu::{Gpu, Policy};
use taskfront::{RunOptions, Runtime};
use taskfront_kernels::{Problem, Result};
use taskfront_measure::{Contestant, Timing};

use super::table::Table;
use super::{caveat, rationed, setting, throughput_chart};
use crate::failure::Failure;
use crate::options::LaunchOptions;
use crate::outcome::merged;
use crate::svg::SvgFlag;
use crate::terminal::Terminal;

const ROWS: [&str; 5] = ["serial", "cpu", "gpu-direct", "gpu-indirect", "hybrid"];

#[derive(clap::Args)]
pub struct Options {
    /// The turns that each row takes
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,

    #[command(flatten)]
    pub svg: SvgFlag,

    #[command(flatten)]
    launch: LaunchOptions,
}

pub fn run(
    problem: impl FnOnce(&RunOptions) -> Result<Box<dyn Problem>, Failure>,
    Options { runs, svg, launch }: &Options,
    terminal: &Terminal,
) -> Result<(), Failure> {
    let options = launch.run_options(terminal);
    let (problem, gpu, executor) =
        (problem(&options)?, launch.gpu_if_any(terminal)?, launch.executor(terminal)?);
    let source = problem.source();
    let compile = |gpu: &Gpu| {
        [Policy::Direct, Policy::Indirect].map(|policy| launch.compile_options().policy(policy)).map(
            |options| {
                terminal
                    .compiling(gpu.adapter(), || taskfront_kernels::compile_for(gpu, source.clone(), options))
            },
        )
    };
    let mut programs = gpu.iter().flat_map(compile).collect::<Result<Vec<_>, _>>()?;
    let hybrid = |gpu: &Gpu| Runtime::new().cpu(&executor).gpu(gpu).compile_options(launch.compile_options());
    let can_share = programs.first().is_some_and(|program| program.can_share().is_ok());
    programs.extend(gpu.as_ref().filter(|_| can_share).map(|gpu| hybrid(gpu).compile(source)).transpose()?);
    let layer = programs.first().map(|program| program.gpus()[0].variant().layer);
    let (mut notes, about) = setting(&executor, gpu.as_ref(), *runs);
    terminal.text(notes.join("\n"))?;

    let work = Cell::new(0);
    let in_units = |timing: Timing| {
        work.set(problem.work(timing.work));
        Ok(Some(Timing { work: work.get(), ..timing }))
    };
    let serial = || {
        let (started, (_, work)) = (Instant::now(), problem.serially(&options)?);
        Ok(Some(Timing { work, elapsed: started.elapsed(), device_time: None }))
    };
    let mut contestants =
        vec![rationed(serial), rationed(|| in_units(Timing::from(&problem.on_cpu(&executor, &options)?)))];
    for program in &programs {
        let on_gpu: Contestant<taskfront_kernels::Error> =
            Box::new(|| in_units(Timing::from(&problem.run(program, &options)?)));
        contestants.push(on_gpu);
    }
    let turns = taskfront_measure::alternate(&mut contestants, *runs)?;
    let tables = [Table::new(problem.to_string(), (work.get(), problem.unit()), &ROWS, &turns)];

    let caveat = caveat(gpu.as_ref(), layer, terminal);
    terminal.text(format!(
        "\n{}{}",
        tables[0],
        caveat.map(|caveat| format!("\n\n{caveat}")).unwrap_or_default()
    ))?;
    terminal.json(merged(
        merged(tables[0].json(), about),
        json!({ "sync": layer.map(|layer| layer.to_string()) }),
    ));
    notes.extend(caveat.map(String::from));
    let title = format!("{problem}: millions of {} a second", problem.unit());
    svg.write(&title, &notes, throughput_chart::height(&tables), |area| throughput_chart::draw(area, &tables))
}
