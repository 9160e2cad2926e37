//! `taskfront run`

mod inputs;
mod results;

use std::path::{Path, PathBuf};
use std::time::Instant;

pub use inputs::Inputs;
use serde_json::json;
use taskfront::dynamic::{Interface, Shape, VariableInfo};
use taskfront::run::BorrowingRun;
use taskfront::{Report, RunOptions, Runtime};
use taskfront_files::numbers::Typed;

use self::results::Results;

use crate::failure::{Exit, Failure};
use crate::files;
use crate::files::Use;
use crate::json::Both;
use crate::options::WorkloadOptions;
use crate::solve::Attempt;
use crate::terminal::Terminal;

/// How far `--verify` lets float reductions differ, over the larger. They are summed in `f32`, in no fixed order.
const TOLERANCE: f64 = 1e-3;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,

    /// After the run, write a buffer or an output to a file, in either form of --load
    #[arg(long, value_name = "NAME=FILE", value_parser = inputs::pair::<PathBuf>)]
    save: Vec<(String, PathBuf)>,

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
    if args.print_shader {
        let place = args.options.choose_gpu("run", terminal)?;
        let gpu = &place.gpus()[0];
        let runtime = Runtime::new().gpu(gpu).compile_options(args.options.compile_options());
        let program = terminal.compiling(gpu.adapter(), || runtime.compile(source))?;
        let program = program.first_gpu()?;
        terminal.json(json!({ "shader": program.shader_text() }));
        return terminal.text(program.shader_text());
    }
    let (task, arguments) = args.inputs.root(&parsed)?;
    args.save.iter().try_for_each(|(name, _)| check_saving(&parsed, name))?;
    let attempt = Attempt::new(args.options.choose_gpu("run", terminal)?, &args.options, started, terminal);
    let contents = args.inputs.buffers(&parsed, ("this adapter", attempt.largest_buffer()), terminal)?;

    let run = |attempt: &Attempt| {
        attempt.run_program(source.clone(), |program, options| {
            let options = args.inputs.options(options.clone());
            let has_best = parsed.outputs.iter().any(|output| output.keeps_best);
            let options = if has_best { options.keep_partial_results() } else { options };
            let inputs = Vec::from_iter(parsed.variables.iter().zip(&contents));
            Ok(match (args.inputs.count, &task.result) {
                (Some(count), _) => {
                    wait(program.call_range(&task.name, &arguments, count), &inputs, &options)?.map(
                        |values| {
                            Some((values.shape(), values.bytes().into())).filter(|_| task.result.is_some())
                        },
                    )
                }
                (None, result) => {
                    wait(program.call(&task.name, &arguments), &inputs, &options)?.map(|value| {
                        result.clone().and_then(|shape| Some((shape.clone(), shape.encode(&value).ok()?)))
                    })
                }
            })
        })
    };
    let (report, outcome) =
        attempt.verified(false, run, |first, other| difference(&parsed, first, other, terminal))?;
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
type Returned = Option<(Shape, Vec<u8>)>;

fn wait<'a, T>(
    run: BorrowingRun<'a, T>,
    inputs: &[(&VariableInfo, &'a Vec<u8>)],
    options: &RunOptions,
) -> taskfront::Result<Report<T>> {
    inputs
        .iter()
        .fold(run, |run, &(variable, bytes)| run.bind_data(&variable.name, bytes))
        .options(options)
        .wait()
}

/// Where two runs differ, if they do. It fails if they have nothing to compare.
fn difference(
    program: &Interface,
    first: &Report<Returned>,
    other: &Report<Returned>,
    terminal: &Terminal,
) -> Result<Option<String>, Failure> {
    if let Some(interruption) = first.interruption() {
        return Err(interruption.clone().into());
    }
    let compared = match program.reads_bounds {
        true => first.best_records().agrees_with(&other.best_records(), 0.0),
        false if first.value != other.value => return Ok(Some("the roots' values".into())),
        false => first.agrees_with(other, TOLERANCE),
    };
    match compared {
        Err(taskfront::Error::Disagreement(place)) => return Ok(Some(place)),
        other => other?,
    }

    // A buffer may rightly depend on the order of tasks, so a difference in one is no failure.
    let buffers = program.variables.iter().filter_map(|VariableInfo { name, .. }| {
        Some((name, first.buffer::<u32>(name).ok()? == other.buffer::<u32>(name).ok()?))
    });
    let (same, different): (Vec<_>, Vec<_>) = buffers.partition(|(_, is_same)| *is_same);
    for (name, _) in &different {
        terminal.notice(format!(
            "--verify: `{name}` differs between the runs, as it may if tasks' order matters to it"
        ));
    }
    let has_results = !(first.value.is_none() && program.reductions.is_empty() && program.outputs.is_empty());
    let problem = match (has_results, same.is_empty(), different.is_empty()) {
        _ if first.tasks == 0 => "no task ran",
        (true, ..) | (_, false, true) => return Ok(None),
        (_, _, false) => "the program has only its buffers to compare, and they differ",
        (_, true, true) => "the program has no result, reduction, output or writable buffer to compare",
    };
    Err(Failure::new(Exit::Failed, problem))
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
