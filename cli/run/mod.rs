//! `taskfront run`

mod inputs;
mod numbers;

use std::{
    path::{Path, PathBuf},
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    time::Instant,
};

pub use inputs::Inputs;
use serde_json::{Map, Value, json};
use taskfront::{internals, team::Report};
use taskfront_shaders::{Binding, Output, Program, Shape, Values};

use crate::{
    failure::Failure, options::WorkloadOptions, outcome::merged, solve::Attempt, terminal::Terminal,
};

/// The most records of one output, or values of a range of roots, in the text.
const SHOWN: usize = 20;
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

pub fn run(args: &Args, terminal: &Terminal) -> Result<(), Failure> {
    let (started, (source, parsed)) = (Instant::now(), args.inputs.program()?);
    if args.print_shader {
        let place = args.options.choose_gpu("run", terminal)?;
        let program = place.gpus()[0].compile_with(source, args.options.compile_options())?;
        return terminal
            .text(program.shader_text())
            .and_then(|()| terminal.json(&json!({ "shader": program.shader_text() })));
    }
    let (roots, contents) = args.inputs.read(&parsed)?;
    args.save.iter().try_for_each(|(name, path)| check_saving(&parsed, name, path))?;

    let run = |attempt: &Attempt| {
        let options = args.inputs.options(attempt.limits.clone());
        let options = if parsed.goals().next().is_some() { options.keep_partial_results() } else { options };
        attempt.on_team(source.clone(), |team| {
            let cells: Vec<_> = parsed.bindings.iter().zip(&contents).map(writable_cells).collect();
            let mut run = internals::run_untyped(team, roots.clone()).options(&options);
            for ((Binding { name, .. }, bytes), cells) in parsed.bindings.iter().zip(&contents).zip(&cells) {
                run = if let Some(cells) = cells {
                    run.bind_writable(name, cells)
                } else {
                    run.bind(name, bytes)
                };
            }
            Ok(run.wait()?.map(|value| Ran { value, cells }))
        })
    };
    let attempt = Attempt::new(args.options.choose_gpu("run", terminal)?, &args.options, started, terminal);
    let (report, outcome) = attempt.verified(false, run, |own, other| difference(&parsed, own, other))?;
    let interruption = report.interruption().cloned();

    for (name, path) in args.save.iter().filter(|_| interruption.is_none() && terminal.is_lead()) {
        if let Some(number) = parsed.bindings.iter().position(|binding| binding.name == *name) {
            let words = report.value.cells[number]
                .as_ref()
                .map(|cells| Vec::from_iter(cells.iter().map(|cell| cell.load(Relaxed))));
            let bytes = words.as_deref().map_or(&*contents[number], bytemuck::cast_slice);
            save(path, bytes, parsed.bindings[number].shape.as_ref().expect("it was filled"))?;
        } else {
            let output = parsed.outputs.iter().find(|own| own.name == *name).expect("it was checked");
            save(path, internals::output_bytes(&report, name)?, &list_of(&output.record))?;
        }
    }
    let (lines, own) = describe(args, &parsed, &report.map(|ran| ran.value))?;
    terminal.text(format!(
        "{}\n\n{lines}{} tasks in {:.3} s",
        outcome.text(),
        outcome.tasks,
        outcome.elapsed.as_secs_f64()
    ))?;
    terminal.json(&merged(own, outcome.json()))?;
    interruption.map_or(Ok(()), |error| Err(error.into()))
}

/// The bytes of the roots' results, and what each writable buffer holds.
struct Ran {
    value: Vec<u8>,
    cells: Vec<Option<Vec<AtomicU32>>>,
}

fn writable_cells((binding, bytes): (&Binding, &Vec<u8>)) -> Option<Vec<AtomicU32>> {
    let words = bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word).into());
    binding.kind.is_written().then(|| words.collect())
}

fn difference(program: &Program, own: &Report<Ran>, other: &Report<Ran>) -> Result<Option<String>, Failure> {
    if let Some(interruption) = own.interruption() {
        return Err(interruption.clone().into());
    }
    let compared = match program.reads_bounds {
        true => internals::compare(&internals::best_values(own), &internals::best_values(other), 0.0),
        false if own.value.value != other.value.value => return Ok(Some("the roots' values".into())),
        false => internals::compare(own, other, TOLERANCE),
    };
    match compared {
        Err(taskfront::Error::Disagreement(place)) => Ok(Some(place)),
        other => Ok(other.map(|()| None)?),
    }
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
