//! `taskfront compare` of any [`Problem`]

use std::time::Instant;

use taskfront::RunOptions;
use taskfront_kernels::Problem;
use taskfront_measure::Timing;

use super::contest::{self, Entry, Options};
use crate::failure::Failure;
use crate::terminal::Terminal;

pub fn run(
    problem: impl FnOnce(&RunOptions) -> Result<Box<dyn Problem>, Failure>,
    options: &Options,
    terminal: &Terminal,
) -> Result<(), Failure> {
    let limits = &options.launch.run_options(terminal);
    let problem = problem(limits)?;
    let in_units = |timing: Timing| Timing { work: problem.work(timing.work), ..timing };
    let entry = Entry {
        name: problem.to_string(),
        unit: problem.unit(),
        source: problem.source(),
        serial: &|| {
            let (started, (_, work)) = (Instant::now(), problem.serially(limits)?);
            Ok(Timing { work, elapsed: started.elapsed(), device_time: None })
        },
        in_rust: &|executor| {
            Some(problem.in_rust(executor, limits)?.map(|report| in_units(Timing::from(&report))))
        },
        run: &|program| Ok(in_units(Timing::from(&problem.run(program, limits)?))),
    };
    contest::hold(&entry, options.launch.gpu_if_any(terminal)?, options, terminal)
}
