//! `taskfront compare` of any [`Problem`]

use std::{cell::Cell, time::Instant};

use serde_json::json;
use taskfront::{Gpu, Policy, RunOptions, team::Team};
use taskfront_kernels::{
    Problem, Result,
    measure::{self, Contestant, Timing},
};

use super::{caveat, rationed, setting, table::Table, throughput_chart};
use crate::{failure::Failure, options::LaunchOptions, outcome::merged, svg::SvgFlag, terminal::Terminal};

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
        [Policy::Direct, Policy::Indirect]
            .map(|policy| launch.compile_options().policy(policy))
            .map(|options| terminal.compiling(gpu.adapter(), || gpu.compile_with(source.clone(), options)))
    };
    let programs = gpu.iter().flat_map(compile).collect::<Result<Vec<_>, _>>()?;
    let team = Some(Team::new(problem.source())?.cpu(&executor)).filter(|team| team.can_share().is_ok());
    let team =
        team.zip(gpu.as_ref()).map(|(team, gpu)| team.gpu(gpu, launch.compile_options())).transpose()?;
    let layer = programs.first().map(|program| program.variant().layer);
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
        let on_gpu: Contestant = Box::new(|| in_units(Timing::from(&problem.on_gpu(program, &options)?)));
        contestants.push(on_gpu);
    }
    if let Some(team) = &team {
        contestants.push(Box::new(|| in_units(Timing::from(&problem.on_team(team, &options)?))));
    }
    let turns = measure::alternate(&mut contestants, *runs)?;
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
