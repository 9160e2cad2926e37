//! `taskfront run`

mod inputs;
mod profile;
mod results;
pub mod verify;

use std::path::{Path, PathBuf};
use std::time::Instant;

pub use inputs::Inputs;
use serde_json::json;
use taskfront::dynamic::{Interface, Shape, TaskInfo};
use taskfront::run::BorrowingRun;
use taskfront::{Error, Program, Report, RunOptions, Runtime};
use taskfront_files::numbers::Typed;

use self::results::Results;

use crate::failure::Failure;
use crate::files;
use crate::files::Use;
use crate::json::Both;
use crate::options::WorkloadOptions;
use crate::solve::Attempt;
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,

    /// After the run, write a buffer or an output to a file, in either form of --load
    #[arg(long, value_name = "NAME=FILE", value_parser = inputs::pair::<PathBuf>)]
    save: Vec<(String, PathBuf)>,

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
        let saved = self.save.iter().map(|(name, path)| {
            files::check_format("--save", path, "text, or bytes if the name ends in .bin")?;
            Ok(Use::output(format!("--save {name}"), path).holding(format!("buffer {name}")))
        });
        self.inputs.files().map(Ok).chain(saved).collect()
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
    args.save.iter().try_for_each(|(name, _)| check_saving(&parsed, name))?;
    let suits_cpu =
        || Runtime::without_devices().compile(source.clone()).is_ok_and(|program| program.cpu_path().is_ok());
    let place = match args.checked {
        true => args.options.choose_cpu("--checked", terminal)?,
        false => args.options.choose_for_program(&parsed, suits_cpu, terminal)?,
    };
    let attempt = Attempt::new(place, &args.options, started, terminal);
    let contents = args.inputs.buffers(&parsed, attempt.largest_buffer(), terminal)?;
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

    for (name, path) in args.save.iter().filter(|_| interruption.is_none() && terminal.is_lead()) {
        if let Some((variable, given)) =
            parsed.variables.iter().zip(&contents).find(|(variable, _)| variable.name == *name)
        {
            let written = report.buffer::<u8>(name).ok();
            save(path, written.as_ref().unwrap_or(given), variable.shape.as_ref().expect("it was filled"))?;
        } else {
            let records = report.records(name)?;
            save(path, records.bytes(), &records.shape())?;
        }
    }
    let results = Results {
        program: parsed,
        report,
        has_range: args.inputs.count.is_some(),
        saved: args.save.iter().map(|(name, _)| name.clone()).collect(),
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
    /// The bytes of each of the program's buffers.
    pub contents: &'a [Vec<u8>],
}

impl Call<'_> {
    pub fn run(&self, program: &Program, options: &RunOptions) -> taskfront::Result<Report<Returned>> {
        let (TaskInfo { name, result, .. }, arguments) = (self.task, &self.arguments);
        Ok(match self.inputs.count {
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
        let buffers = self.program.variables.iter().zip(self.contents);
        let run = buffers.fold(run, |run, (variable, bytes)| run.bind_data(&variable.name, bytes));
        run.options(&if has_best { options.keep_partial_results() } else { options }).wait()
    }
}

/// Fails now, and not after the run.
fn check_saving(program: &Interface, name: &str) -> Result<(), Failure> {
    let mut names = program
        .variables
        .iter()
        .map(|declared| &declared.name)
        .chain(program.outputs.iter().map(|declared| &declared.name));
    let unknown = || Failure::bad_input(format!("--save: the program has no buffer or output `{name}`"));
    names.find(|declared| *declared == name).map(drop).ok_or_else(unknown)
}

fn save(path: &Path, bytes: &[u8], shape: &Shape) -> Result<(), Failure> {
    files::write(path, |file| {
        if inputs::is_raw(path) { file.write_all(bytes) } else { Typed { bytes, shape }.write_text(file) }
    })
}
