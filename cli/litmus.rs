//! `taskfront litmus`

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::{ValueEnum, value_parser};
use serde_json::{Map, Value, json};
use taskfront::RunOptions;
use taskfront::gpu::Gpu;
use taskfront_check::Model;
use taskfront_check::litmus::{Error, Machine, Note, Observations, Outcome, Race, Test};

use crate::failure::{Exit, Failure};
use crate::options::AdapterOptions;
use crate::outcome::{adapter_json, adapter_label};
use crate::terminal::Terminal;

const MODELS: [(Model, &str); 3] =
    [(Model::Drf, "drf"), (Model::Direct, "direct"), (Model::Indirect, "indirect")];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
enum MachineName {
    /// The HRF talk's GPU that flushes and invalidates a whole L1 cache
    WriteCombining,
    /// The HRF talk's GPU on which a sub-group manages only its own lines
    Selective,
    /// Location Consistency
    Lc,
}

#[derive(clap::Args)]
pub struct Args {
    /// Tests in Dartagnan's OpenCL dialect
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    /// Let two operations pair when each one's scope holds the other's thread
    #[arg(long)]
    scope_inclusion: bool,

    /// Also list the outcomes that these machines can give
    #[arg(long, value_delimiter = ',')]
    machine: Vec<MachineName>,

    /// Also run each test on a GPU, and count its outcomes
    #[arg(long)]
    gpu: bool,

    /// How many times
    #[arg(long, value_name = "N", default_value_t = 100_000, requires = "gpu", value_parser = value_parser!(u64).range(1..))]
    runs: u64,

    #[command(flatten)]
    adapter: AdapterOptions,
}

/// All that is known of one test.
struct Study<'a> {
    file: &'a Path,
    test: Test,
    races: Vec<Option<Race>>,
    /// Sequential consistency's come first.
    outcomes: Vec<(&'static str, Vec<Outcome>)>,
    observed: Option<Observations>,
    notes: Vec<Note>,
}

pub fn run(args: &Args, terminal: &Terminal) -> Result<(), Failure> {
    if !args.gpu && args.adapter.is_given() {
        return Err(Failure::new(Exit::BadArguments, "--adapter and --without need --gpu"));
    }
    let tests = args.files.iter().map(|file| read(file)).collect::<Result<Vec<_>, _>>()?;
    let (gpu, options) = (args.gpu.then(|| args.adapter.open(terminal)).transpose()?, terminal.run_options());
    if let Some(gpu) = &gpu {
        terminal.text(format!("GPU: {}\n", adapter_label(gpu.adapter())))?;
    }
    let mut results = Vec::new();
    for (file, test) in args.files.iter().zip(tests) {
        let study =
            Study::new(file, test, args, gpu.as_ref(), &options).map_err(|error| failure(file, error))?;
        terminal.text(format!("{}{}", if results.is_empty() { "" } else { "\n" }, study.text()))?;
        results.push(study.json());
    }
    let adapter = gpu.map(|gpu| adapter_json(gpu.adapter()));
    terminal.json(json!({ "tests": results, "scope_inclusion": args.scope_inclusion, "adapter": adapter }));
    Ok(())
}

fn read(file: &Path) -> Result<Test, Failure> {
    let mut bytes = Vec::new();
    let opened =
        File::open(file).and_then(|opened| opened.take(Test::MOST_BYTES as u64 + 1).read_to_end(&mut bytes));
    opened.map_err(|error| Failure::new(Exit::BadArguments, format!("{}: {error}", file.display())))?;
    Test::parse(&String::from_utf8_lossy(&bytes)).map_err(|error| failure(file, error))
}

fn failure(file: &Path, error: Error) -> Failure {
    let (Failure { exit, message }, line) = match error {
        Error::Malformed { line, problem } => (Failure::new(Exit::BadArguments, problem), format!(":{line}")),
        Error::Gpu(error) => (error.into(), String::new()),
        _ => (Failure::new(Exit::BadArguments, error.to_string()), String::new()),
    };
    Failure::new(exit, format!("{}{line}: {message}", file.display()))
}

fn verdict(race: &Option<Race>) -> &'static str {
    if race.is_some() { "race" } else { "race-free" }
}

impl<'a> Study<'a> {
    fn new(
        file: &'a Path,
        test: Test,
        args: &Args,
        gpu: Option<&Gpu>,
        options: &RunOptions,
    ) -> Result<Self, Error> {
        let test = test.scope_inclusion(args.scope_inclusion);
        let others = args.machine.iter().collect::<BTreeSet<_>>().into_iter().map(|name| match name {
            MachineName::WriteCombining => ("write-combining", Machine::WriteCombining),
            MachineName::Selective => ("selective", Machine::Selective),
            MachineName::Lc => ("lc", Machine::LocationConsistency),
        });
        let machines = [("sc", Machine::Sequential)].into_iter().chain(others);
        Ok(Self {
            file,
            outcomes: machines
                .map(|(name, machine)| Ok((name, test.outcomes(machine)?)))
                .collect::<Result<_, Error>>()?,
            races: MODELS.iter().map(|&(model, _)| test.race(model)).collect::<Result<_, _>>()?,
            observed: gpu.map(|gpu| test.observe(gpu, args.runs, options)).transpose()?,
            notes: test.notes()?,
            test,
        })
    }

    fn is_reachable(&self) -> bool {
        self.outcomes[0].1.iter().any(|outcome| outcome.meets_condition)
    }

    fn text(&self) -> String {
        let mut text = format!("{}: {}\n\n", self.file.display(), self.test.name());
        for ((model, _), race) in MODELS.iter().zip(&self.races) {
            text += &format!("  {model:13} {}\n", verdict(race));
            text.extend(race.iter().flat_map(|race| {
                race.to_string().lines().map(|line| format!("    {line}\n")).collect::<Vec<_>>()
            }));
        }
        text += &self.table();
        text += &format!(
            "\n  The condition (*) is {}reachable under SC.",
            if self.is_reachable() { "" } else { "un" }
        );
        if let Some(Observations { unfinished: unfinished @ 1.., .. }) = self.observed {
            text += &format!("\n  In {unfinished} runs on the GPU, a loop gave up waiting.");
        }
        for note in &self.notes {
            text += &format!(
                "\n  {}: {}",
                if note.is_outside_sc_for_hrf { "Outside SC-for-HRF" } else { "Note" },
                note.text
            );
        }
        text
    }

    /// A row for each outcome, and a column for each machine.
    fn table(&self) -> String {
        let counts = self.observed.as_ref().map(|observed| &observed.counts);
        let possible = self.outcomes.iter().flat_map(|(_, outcomes)| outcomes);
        let all: BTreeSet<_> = possible.chain(counts.into_iter().flat_map(|counts| counts.keys())).collect();
        let width = all.iter().map(|outcome| outcome.to_string().len()).fold("outcome".len(), usize::max);
        let row = |first: String, cell: &dyn Fn(&str, &[Outcome]) -> String, on_gpu: Option<String>| {
            let cells = self
                .outcomes
                .iter()
                .map(|(name, outcomes)| format!("  {:1$}", cell(name, outcomes), name.len().max(3)));
            let line = format!(
                "  {first:0$}{1}  {2:>8}",
                width + 2,
                cells.collect::<String>(),
                on_gpu.unwrap_or_default()
            );
            format!("\n{}", line.trim_end())
        };
        let mut text = row("  outcome".into(), &|name, _| name.into(), counts.map(|_| "gpu".into()));
        for outcome in all {
            let cell = |_: &str, outcomes: &[Outcome]| {
                if outcomes.binary_search(outcome).is_ok() { "yes" } else { "no" }.into()
            };
            let on_gpu = counts.map(|counts| counts.get(outcome).unwrap_or(&0).to_string());
            text +=
                &row(format!("{} {outcome}", if outcome.meets_condition { '*' } else { ' ' }), &cell, on_gpu);
        }
        text + "\n"
    }

    fn json(&self) -> Value {
        let values = |outcome: &Outcome| Value::from_iter(outcome.values.iter().cloned());
        let by_model = |value: fn(&Option<Race>) -> Value| -> Map<_, _> {
            MODELS.iter().zip(&self.races).map(|((_, name), race)| (name.to_string(), value(race))).collect()
        };
        let outcomes = self
            .outcomes
            .iter()
            .map(|(name, outcomes)| (*name, Value::from_iter(outcomes.iter().map(values))));
        let observed = self.observed.as_ref().map(|observed| {
            let counts = observed.counts.iter().map(|(outcome, count)| {
                json!({ "outcome": values(outcome), "count": count, "sc": self.outcomes[0].1.binary_search(outcome).is_ok() })
            });
            json!({ "counts": Value::from_iter(counts), "unfinished": observed.unfinished })
        });
        json!({
            "file": self.file.display().to_string(),
            "name": self.test.name(),
            "models": by_model(|race| verdict(race).into()),
            "races": by_model(|race| json!(race.as_ref().map(|race| json!({ "accesses": race.accesses, "cause": race.cause })))),
            "condition_reachable": self.is_reachable(),
            "outcomes": Value::from_iter(outcomes),
            "observed": observed,
            "outside_sc_for_hrf": self.notes.iter().any(|note| note.is_outside_sc_for_hrf),
            "notes": Value::from_iter(self.notes.iter().map(|note| note.text)),
        })
    }
}
