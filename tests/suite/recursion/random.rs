//! Seeded recursive programs against a direct evaluation, on every device and under the race checker.

use taskfront::{Program, RunOptions, Source};
use taskfront_check::{Check, Verdict};

use super::generator::{self, CELLS};
use super::oracle::{Oracle, Outcome};
use crate::support::{GPU, on_each_path, sized, variants_that_write};

pub struct Case {
    text: String,
    /// The arguments of some runs of the first task, with their outcomes.
    runs: Vec<([u32; 2], Outcome)>,
}

impl Case {
    /// Each run is as deep as it takes to make about this many `calls`.
    fn new(seed: u64, calls: u32) -> Self {
        let program = generator::Program::new(seed);
        let run = |seed: u32| {
            let depth = (1..9).find(|&depth| Oracle::run(&program, depth, seed).1 > calls).unwrap_or(9);
            ([depth, seed], Oracle::run(&program, depth, seed).0)
        };
        Self { text: program.to_string(), runs: [0, 1, 2, 7, 12].map(run).into() }
    }

    pub fn all(seeds: u64, calls: u32) -> impl Iterator<Item = (u64, Self)> {
        (0..seeds).map(move |seed| (seed, Self::new(seed, calls)))
    }

    pub fn source(&self) -> Source {
        Source::new("random.wgsl", self.text.clone())
    }

    fn assert_exact(&self, program: &Program, context: &str) {
        self.assert_exact_with(program, &RunOptions::default(), context);
    }

    /// Returns how many tasks have run on other devices than this rank's last.
    pub fn assert_exact_with(&self, program: &Program, options: &RunOptions, context: &str) -> u64 {
        let mut elsewhere = 0;
        for (arguments, expected) in &self.runs {
            let task = program.task::<[u32; 2], u32>("t0").unwrap();
            let report =
                task.run(*arguments).bind_data("cells", [0_u32; CELLS as usize]).options(options).wait();
            let report = report.unwrap_or_else(|error| panic!("{context}: {error}\n{}", self.text));
            let cells = report.buffer::<u32>("cells").unwrap().try_into().unwrap();
            let found = Outcome { value: report.value, count: report.reduction("count").unwrap(), cells };
            assert_eq!(found, *expected, "{context}, {arguments:?}\n{}", self.text);
            elsewhere += report.tasks - report.devices.last().unwrap().tasks;
        }
        elsewhere
    }
}

#[test]
fn seeded_programs_are_exact_on_the_cpu() {
    for (seed, case) in Case::all(sized(120, 2000), 200) {
        for (path, program) in on_each_path(&case.source(), 2) {
            case.assert_exact(&program, &format!("seed {seed}, {path}"));
        }
    }
}

#[test]
fn seeded_programs_are_exact_on_a_gpu() {
    for ((seed, case), variant) in
        Case::all(sized(6, 100), 200).zip(variants_that_write().into_iter().cycle())
    {
        case.assert_exact(&GPU.compile_with(case.source(), variant).unwrap(), &format!("seed {seed}"));
    }
}

#[test]
fn seeded_programs_have_no_races() {
    for (seed, case) in Case::all(sized(24, 300), 20) {
        let (arguments, expected) = &case.runs[seed as usize % case.runs.len()];
        let check = Check::new(case.source())
            .unwrap()
            .bind("cells", &[0_u32; CELLS as usize])
            .lanes(4)
            .devices(1 + seed as u32 % 3)
            .seed(seed * 5)
            .schedules(2);
        let is_exact = |run: &taskfront_check::Finished| {
            run.values::<u32>().unwrap() == [expected.value]
                && run.report.reduction("count") == Some(expected.count)
        };
        let findings = check.expect(is_exact).run("t0", *arguments).unwrap();
        assert_eq!(findings.verdict(), Verdict::RaceFree, "seed {seed}: {findings}\n{}", case.text);
    }
}
