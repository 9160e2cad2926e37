//! `taskfront run`

mod buffers;
mod inputs;
mod profile;
mod results;
mod saving;
pub mod verify;

use std::time::Instant;

pub use inputs::Inputs;
use serde_json::json;
use taskfront::dynamic::{Interface, Shape, TaskInfo};
use taskfront::run::BorrowingRun;
use taskfront::{Error, Program, Report, RunOptions, Runtime};

use self::buffers::Contents;
use self::results::Results;
use self::saving::Saving;

use crate::failure::Failure;
use crate::files::Use;
use crate::json::Both;
use crate::options::WorkloadOptions;
use crate::solve::Attempt;
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    saving: Saving,

    /// Run on the CPU, and fail at an index that is out of range or a division of integers by zero
    #[arg(long, conflicts_with = "print_shader")]
    checked: bool,

    /// Show each task's count, share of the work and lane utilization, and which calls run at once
    #[arg(long)]
    profile: bool,

    /// Print the program composed with the scheduler, and run nothing
    #[arg(long)]
    print_shader: bool,

    #[command(flatten)]
    pub options: WorkloadOptions,
}

impl Args {
    pub fn files(&self) -> Result<Vec<Use>, Failure> {
        Ok(self.inputs.files().chain(self.saving.files()?).collect())
    }
}

pub fn run(args: &Args, terminal: &Terminal) -> Result<(), Failure> {
    let (started, (source, parsed)) = (Instant::now(), args.inputs.program()?);
    let source = if args.checked { source.checked() } else { source };
    let source = if args.profile { source.profiled() } else { source };
    if args.print_shader {
        let place = args.options.choose_gpu("--print-shader", terminal)?;
        let gpu = &place.gpus()[0];
        let runtime = Runtime::new().gpu(gpu).compile_options(args.options.compile_options());
        let program = terminal.compiling(gpu.adapter(), || runtime.compile(source))?;
        let program = program.first_gpu()?;
        terminal.json(json!({ "shader": program.shader_text() }));
        return terminal.text(program.shader_text());
    }
    let (task, arguments) = args.inputs.root(&parsed)?;
    args.saving.check(&parsed, None)?;
    let suits_cpu =
        || Runtime::without_devices().compile(source.clone()).is_ok_and(|program| program.cpu_path().is_ok());
    let place = match args.checked {
        true => args.options.choose_cpu("--checked", terminal)?,
        false => args.options.choose_for_program(&parsed, suits_cpu, terminal)?,
    };
    let attempt = Attempt::new(place, &args.options, started, terminal);
    let contents = args.inputs.contents(&parsed, attempt.largest_buffer(), terminal)?;
    args.saving.check(&parsed, Some(&contents))?;
    let call = Call { inputs: &args.inputs, program: &parsed, task, arguments, contents: &contents };

    let show_records = |error: &Error| {
        if let Error::InTask(failure) = error {
            results::records_so_far(&parsed, &failure.results).for_each(|line| terminal.notice(line));
        }
    };
    let run = |attempt: &Attempt| {
        attempt.run_program(source.clone(), |program, options| {
            Ok(call.run(program, options).inspect_err(show_records)?)
        })
    };
    let difference =
        |first: &_, other: &_, may_round| verify::difference(&parsed, [first, other], may_round, terminal);
    let (report, outcome) = attempt.verified(run, difference)?;
    let interruption = report.interruption().cloned();

    if interruption.is_none() && terminal.is_lead() {
        args.saving.write(&parsed, &contents, &report)?;
    }
    let results = Results {
        has_range: task.is_range,
        program: parsed,
        report,
        saved: args.saving.save.iter().map(|(name, _)| name.clone()).collect(),
    };
    let (tasks, seconds) = (outcome.tasks, outcome.elapsed.as_secs_f64());
    terminal.text(format!("{}\n\n{}{tasks} tasks in {seconds:.3} s", outcome.text(), results.text()))?;
    terminal.json(Both { first: results, second: outcome.json() });
    interruption.map_or(Ok(()), |error| Err(error.into()))
}

/// The type and the bytes of the roots' results, if they have any.
pub type Returned = Option<(Shape, Vec<u8>)>;

/// The run of a program that the command line asks for.
pub struct Call<'a> {
    pub inputs: &'a Inputs,
    pub program: &'a Interface,
    pub task: &'a TaskInfo,
    pub arguments: inputs::Arguments<'a>,
    pub contents: &'a Contents,
}

impl Call<'_> {
    pub fn run(&self, program: &Program, options: &RunOptions) -> taskfront::Result<Report<Returned>> {
        let (TaskInfo { name, result, .. }, arguments) = (self.task, &self.arguments);
        Ok(match self.inputs.count(self.task, self.contents) {
            Some(count) => self
                .wait(program.call_range(name, arguments, count), options)?
                .map(|values| result.as_ref().map(|_| (values.shape(), values.bytes().into()))),
            None => self.wait(program.call(name, arguments), options)?.map(|value| {
                result.clone().and_then(|shape| Some((shape.clone(), shape.encode(&value).ok()?)))
            }),
        })
    }

    fn wait<'a, T>(&'a self, run: BorrowingRun<'a, T>, options: &RunOptions) -> taskfront::Result<Report<T>> {
        let (options, has_best) = (
            self.inputs.options(options.clone()),
            self.program.outputs.iter().any(|output| output.keeps_best),
        );
        let buffers = self.program.variables.iter().zip(&self.contents.bytes);
        let run = buffers.fold(run, |run, (variable, bytes)| run.bind_data(&variable.name, bytes));
        run.options(&if has_best { options.keep_partial_results() } else { options }).wait()
    }
}
