//! `taskfront run`

mod inputs;
mod numbers;

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

pub use inputs::Inputs;
use serde_json::{Map, Value, json};
use taskfront::{Report, internals};
use taskfront_shaders::{Output, Program, Shape, Values};

use crate::{
    failure::Failure,
    options::WorkloadOptions,
    outcome::{Outcome, merged},
    terminal::Terminal,
};

/// The most records of one output, or values of a range of roots, in the text.
const SHOWN: usize = 20;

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

pub fn run(args: &Args, terminal: &Terminal) -> Result<(), Failure> {
    let (started, (source, parsed)) = (Instant::now(), args.inputs.program()?);
    let compile = || {
        Ok::<_, Failure>(
            args.options.open_gpu("run", terminal)?.compile_with(source, args.options.compile_options())?,
        )
    };
    if args.print_shader {
        let program = compile()?;
        return terminal
            .text(program.shader_text())
            .and_then(|()| terminal.json(&json!({ "shader": program.shader_text() })));
    }
    let (roots, contents) = args.inputs.read(&parsed)?;
    args.save.iter().try_for_each(|(name, path)| check_saving(&parsed, name, path))?;

    let program = compile()?;
    let options = args.inputs.options(args.options.launch.run_options(terminal));
    let options = if parsed.goals().next().is_some() { options.keep_partial_results() } else { options };
    let (mut run, mut buffers) = (internals::run_untyped(&program, roots).options(&options), Vec::new());
    for (binding, bytes) in parsed.bindings.iter().zip(contents) {
        let buffer = program
            .gpu()
            .buffer(&bytes)
            .map_err(|error| Failure::bad_input(format!("`{}`: {error}", binding.name)))?;
        run = run.bind(&binding.name, &buffer);
        buffers.push((binding, buffer));
    }
    let setup = started.elapsed();
    let report = run.wait()?;
    let interruption = report.interruption().cloned();

    for (name, path) in args.save.iter().filter(|_| interruption.is_none()) {
        match buffers.iter().find(|(binding, _)| binding.name == *name) {
            Some((binding, buffer)) => {
                save(path, &program.gpu().read(buffer)?, binding.shape.as_ref().expect("it was filled"))?
            }
            None => {
                let output = parsed.outputs.iter().find(|own| own.name == *name).expect("it was checked");
                save(path, internals::output_bytes(&report, name)?, &list_of(&output.record))?;
            }
        }
    }
    let (lines, own) = describe(args, &parsed, &report)?;
    let outcome = Outcome::on_gpu(&program, report, setup);
    terminal.text(format!(
        "{}\n\n{lines}{} tasks in {:.3} s",
        outcome.text(),
        outcome.tasks,
        outcome.elapsed.as_secs_f64()
    ))?;
    terminal.json(&merged(own, outcome.json()))?;
    interruption.map_or(Ok(()), |error| Err(error.into()))
}

/// Fails now, and not after the run.
fn check_saving(program: &Program, name: &str, path: &Path) -> Result<(), Failure> {
    if program.bindings.iter().all(|binding| binding.name != name)
        && program.outputs.iter().all(|own| own.name != name)
    {
        return Err(Failure::bad_input(format!("--save: the program has no buffer or output `{name}`")));
    }
    Failure::unless_writable("--save", path)
}

fn save(path: &Path, bytes: &[u8], shape: &Shape) -> Result<(), Failure> {
    let written = if inputs::is_raw(path) {
        std::fs::write(path, bytes)
    } else {
        std::fs::write(path, numbers::to_text(bytes, shape))
    };
    written.map_err(|error| Failure::cannot_write(path, error))
}

/// Any number of results or records. One that is a single value has no name.
fn list_of(values: &Values) -> Shape {
    let element = if let [(.., only)] = &values.fields[..] {
        only.clone()
    } else {
        Shape::Fields(values.fields.clone())
    };
    Shape::List(Box::new(element), values.bytes, None)
}

/// The run's own lines of text, and fields of JSON.
fn describe(args: &Args, program: &Program, report: &Report<Vec<u8>>) -> Result<(String, Value), Failure> {
    let list = |name: &str, bytes: &[u8], values: &Values, most: usize| {
        let count = bytes.len() / values.bytes as usize;
        let shown = numbers::to_json(&bytes[..count.min(most) * values.bytes as usize], &list_of(values));
        let first = Value::from_iter(shown.as_array().into_iter().flatten().take(SHOWN).cloned());
        (format!("{name} ({count}) = {first}{}\n", if count > SHOWN { " and more" } else { "" }), shown)
    };
    let result = &program.tasks[args.inputs.task(program)?].result;
    let (mut lines, value) = match (result.bytes, args.inputs.count) {
        (0, _) => (String::new(), Value::Null),
        (_, Some(_)) => list("values", &report.value, result, usize::MAX),
        (_, None) => {
            let value = numbers::to_json(&report.value, &result.fields[0].2);
            (format!("value = {value}\n"), value)
        }
    };
    let (mut results, mut outputs) = (Map::new(), Map::new());
    // Of an interrupted run only the best records so far mean anything.
    let is_whole = report.interruption().is_none();
    for name in program.reductions.iter().filter(|_| is_whole).map(|reduction| &reduction.name) {
        let total =
            report.float_reduction(name).map_or_else(|| json!(report.reduction(name)), numbers::float);
        lines += &format!("{name} = {total}\n");
        results.insert(name.clone(), total);
    }
    for Output { name, record, .. } in program.outputs.iter().filter(|own| own.goal.is_some()) {
        let best = numbers::to_json(internals::output_bytes(report, name)?, &list_of(record));
        let best = best.get(0).cloned().unwrap_or_default();
        lines += &format!("{name} = {best}{}\n", if report.was_stopped() { ", not proven" } else { "" });
        results.insert(name.clone(), best);
    }
    for Output { name, record, .. } in program.outputs.iter().filter(|own| is_whole && own.goal.is_none()) {
        let (bytes, is_saved) =
            (internals::output_bytes(report, name)?, args.save.iter().any(|(own, _)| own == name));
        let (line, records) = list(name, bytes, record, if is_saved { SHOWN } else { usize::MAX });
        lines += &line;
        outputs.insert(name.clone(), json!({ "count": bytes.len() / record.bytes as usize, "records": (!is_saved).then_some(records) }));
    }
    lines += if is_whole && report.was_stopped() { "A task stopped the run early.\n" } else { "" };
    Ok((
        lines,
        json!({ "value": value, "results": results, "outputs": outputs, "stopped": report.was_stopped() }),
    ))
}
