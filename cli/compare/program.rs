//! `taskfront compare run`

use std::cell::Cell;

use taskfront::Program;
use taskfront_kernels::Error;
use taskfront_measure::Timing;

use super::contest::{self, Entry, Options};
use crate::failure::Failure;
use crate::place::Place;
use crate::run::{Call, Inputs, verify};
use crate::solve::largest_buffer;
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub inputs: Inputs,

    #[command(flatten)]
    pub options: Options,
}

/// Every row's results are held to the serial row's. Its work is the serial row's tasks too, so that a row gains nothing
/// by running more of them.
pub fn run(Args { inputs, options }: &Args, terminal: &Terminal) -> Result<(), Failure> {
    let ((source, program), limits) = (inputs.program()?, options.launch.run_options(terminal));
    let ((task, arguments), contents) =
        (inputs.root(&program)?, inputs.contents(&program, largest_buffer(&[]), terminal)?);
    let call = Call { inputs, program: &program, task, arguments, contents: &contents };
    let serial = Place::Serial.runtime(None)?.compile(source.clone())?;
    let (expected, has_doubt) = (call.run(&serial, &limits)?, Cell::new(false));

    let run = |compiled: &Program| {
        let report = call.run(compiled, &limits)?;
        report.interruption().cloned().map_or(Ok(()), Err)?;
        match verify::in_results(&program, [&report, &expected], !compiled.gpus().is_empty()) {
            Ok(Some(place)) => {
                return Err(Error::WrongAnswer(format!("a row differs from the serial one in {place}")));
            }
            Err(doubt) if !has_doubt.replace(true) => {
                terminal.notice(format!("not every answer is verified: {}", doubt.message))
            }
            _ => {}
        }
        Ok(Timing { work: expected.tasks, ..Timing::from(&report) })
    };
    let entry = Entry {
        name: task.name.clone(),
        unit: "tasks",
        source,
        serial: &|| run(&serial),
        in_rust: &|_| None,
        run: &run,
    };
    contest::hold(&entry, options.launch.gpu_if_any(terminal)?, options, terminal)
}
