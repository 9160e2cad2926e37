//! `taskfront run`

mod inputs;
mod results;

use std::{
    path::{Path, PathBuf},
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    time::Instant,
};

pub use inputs::Inputs;
use serde_json::json;
use taskfront::{internals, team::Report};
use taskfront_files::numbers::Typed;
use taskfront_shaders::{Binding, Program, Shape};

use self::results::{Results, list_of};

use crate::{
    failure::{Exit, Failure},
    files::{self, Use},
    json::Both,
    options::WorkloadOptions,
    solve::Attempt,
    terminal::Terminal,
};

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
        let program =
            terminal.compiling(gpu.adapter(), || gpu.compile_with(source, args.options.compile_options()))?;
        terminal.json(json!({ "shader": program.shader_text() }));
        return terminal.text(program.shader_text());
    }
    let roots = args.inputs.roots(&parsed)?;
    args.save.iter().try_for_each(|(name, _)| check_saving(&parsed, name))?;
    let attempt = Attempt::new(args.options.choose_gpu("run", terminal)?, &args.options, started, terminal);
    let contents = args.inputs.buffers(&parsed, ("this adapter", attempt.largest_buffer()), terminal)?;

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
    let (report, outcome) =
        attempt.verified(false, run, |own, other| difference(&parsed, own, other, terminal))?;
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
    let results = Results {
        task: roots.task,
        program: parsed,
        report: report.map(|ran| ran.value),
        has_range: args.inputs.count.is_some(),
        saved: args.save.iter().map(|(name, _)| name.clone()).collect(),
    };
    let (tasks, seconds) = (outcome.tasks, outcome.elapsed.as_secs_f64());
    terminal.text(format!("{}\n\n{}{tasks} tasks in {seconds:.3} s", outcome.text(), results.text()))?;
    terminal.json(Both { first: results, second: outcome.json() });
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

/// Where two runs differ, if they do. It fails if they have nothing to compare.
fn difference(
    program: &Program,
    own: &Report<Ran>,
    other: &Report<Ran>,
    terminal: &Terminal,
) -> Result<Option<String>, Failure> {
    if let Some(interruption) = own.interruption() {
        return Err(interruption.clone().into());
    }
    let compared = match program.reads_bounds {
        true => internals::compare(&internals::best_values(own), &internals::best_values(other), 0.0),
        false if own.value.value != other.value.value => return Ok(Some("the roots' values".into())),
        false => internals::compare(own, other, TOLERANCE),
    };
    match compared {
        Err(taskfront::Error::Disagreement(place)) => return Ok(Some(place)),
        other => other?,
    }

    // A buffer may rightly depend on the order of tasks, so a difference in one is no failure.
    let cells = program.bindings.iter().zip(own.value.cells.iter().zip(&other.value.cells));
    let buffers = cells.filter_map(|(binding, (own, other))| {
        let is_same =
            own.as_ref()?.iter().zip(other.as_ref()?).all(|(a, b)| a.load(Relaxed) == b.load(Relaxed));
        Some((&binding.name, is_same))
    });
    let (same, different): (Vec<_>, Vec<_>) = buffers.partition(|(_, is_same)| *is_same);
    for (name, _) in &different {
        terminal.notice(format!(
            "--verify: `{name}` differs between the runs, as it may if tasks' order matters to it"
        ));
    }
    let has_results =
        !(own.value.value.is_empty() && program.reductions.is_empty() && program.outputs.is_empty());
    let problem = match (has_results, same.is_empty(), different.is_empty()) {
        _ if own.tasks == 0 => "no task ran",
        (true, ..) | (_, false, true) => return Ok(None),
        (_, _, false) => "the program has only its buffers to compare, and they differ",
        (_, true, true) => "the program has no result, reduction, output or writable buffer to compare",
    };
    Err(Failure::new(Exit::Failed, problem))
}

/// Fails now, and not after the run.
fn check_saving(program: &Program, name: &str) -> Result<(), Failure> {
    let mut names =
        program.bindings.iter().map(|own| &own.name).chain(program.outputs.iter().map(|own| &own.name));
    let unknown = || Failure::bad_input(format!("--save: the program has no buffer or output `{name}`"));
    names.find(|own| *own == name).map(drop).ok_or_else(unknown)
}

fn save(path: &Path, bytes: &[u8], shape: &Shape) -> Result<(), Failure> {
    files::write(path, |file| {
        if inputs::is_raw(path) { file.write_all(bytes) } else { Typed { bytes, shape }.write_text(file) }
    })
}
