//! Running a task tree where the options say: once, or twice with `--verify`.

use std::time::Instant;

use taskfront::dynamic::Interface;
use taskfront::gpu::Gpu;
use taskfront::{Program, Report, RunOptions, Source};
use taskfront_kernels::{Comparable, Error, Problem};

use crate::failure::{Exit, Failure};
use crate::long_runs::Turn;
use crate::options::WorkloadOptions;
use crate::outcome::{ONE_DRIVER, Outcome, Verified};
use crate::place::Place;
use crate::terminal::Terminal;

/// One run of a command's tree.
pub struct Attempt<'a> {
    place: Place,
    limits: RunOptions,
    turn: Turn,
    options: &'a WorkloadOptions,
    started: Instant,
    terminal: &'a Terminal,
}

impl<'a> Attempt<'a> {
    /// For a command that `started` then.
    pub fn new(place: Place, options: &'a WorkloadOptions, started: Instant, terminal: &'a Terminal) -> Self {
        let limits = options.launch.run_options(terminal);
        Self { place, limits, turn: Turn::First, options, started, terminal }
    }

    /// Compiles `source` for the attempt's devices, and gives it to `run` with the options of the run.
    pub fn run_program<T>(
        &self,
        source: Source,
        run: impl FnOnce(&Program, &RunOptions) -> Result<Report<T>, Failure>,
    ) -> Result<(Report<T>, Outcome), Failure> {
        let (cluster, gpus) = (self.terminal.cluster(), self.place.gpus());
        let options =
            self.options.long.apply(self.limits.clone(), self.turn).on_warning(self.terminal.warner());
        let options = cluster.into_iter().fold(options, RunOptions::cluster);
        let sharing = [
            ("mpirun", cluster.is_some_and(|cluster| cluster.ranks() > 1)),
            ("--device hybrid", matches!(self.place, Place::Hybrid(..))),
            ("--adapter", gpus.len() > 1),
        ];
        if let Some((cause, _)) = sharing.iter().find(|(_, is_shared)| *is_shared)
            && let Some(obstacle) =
                Interface::parse(source.clone()).map_err(Failure::bad_input)?.sharing_obstacle
        {
            return Err(Failure::bad_input(format!("{cause}: {obstacle}")));
        }
        let compile = || self.place.runtime().compile_options(self.options.compile_options()).compile(source);
        let program = match gpus.first() {
            Some(gpu) => self.terminal.compiling(gpu.adapter(), compile)?,
            None => compile()?,
        };
        let report = run(&program, &options)?;
        let outcome = Outcome::of_program(&program, &report, self.started);
        Ok((report, outcome))
    }

    /// The most bytes of a buffer that every GPU of the attempt can bind.
    pub fn largest_buffer(&self) -> u64 {
        self.place.gpus().iter().map(Gpu::largest_binding).min().unwrap_or(u64::MAX)
    }

    /// Makes the attempt, and with `--verify` another. `difference` compares two answers, and fails if they have
    /// nothing that is fixed.
    pub fn verified<A>(
        self,
        has_cpu_form: bool,
        run: impl Fn(&Attempt) -> Result<(A, Outcome), Failure>,
        difference: impl Fn(&A, &A) -> Result<Option<String>, Failure>,
    ) -> Result<(A, Outcome), Failure> {
        let (limits, terminal) = (self.limits.clone(), self.terminal);
        let watch = limits.watch();
        let (answer, mut outcome) = run(&self)?;
        outcome.caveat().into_iter().for_each(|caveat| terminal.notice(caveat));
        if !self.options.long.verify {
            return Ok((answer, outcome));
        }
        let not_verified =
            |Failure { message, .. }| terminal.notice(format!("--verify: NOT VERIFIED: {message}"));
        if difference(&answer, &answer).map_err(not_verified).is_err() {
            return Ok((answer, outcome));
        }
        let place = self.place.other(has_cpu_form, &self.options.launch, terminal)?;
        let attempt = Self { place, limits: watch.remaining(), turn: Turn::Second { resumes: true }, ..self };
        let (again, second) = match run(&attempt) {
            // The second run may not have started, and then its file is missing, or is an earlier command's.
            Err(Failure { exit: Exit::BadArguments, .. }) => {
                run(&Self { turn: Turn::Second { resumes: false }, ..attempt })?
            }
            other => other?,
        };
        match difference(&again, &answer) {
            Err(failure @ Failure { exit: Exit::Stopped, .. }) => return Err(failure),
            Err(failure) => not_verified(failure),
            Ok(Some(place)) => {
                let (first, second) = (outcome.devices(), second.devices());
                let problem = format!("--verify: the runs on {second} and on {first} differ in {place}");
                return Err(Failure::new(Exit::Failed, problem));
            }
            Ok(None) => {
                let verified =
                    Verified { devices: second.devices(), same_driver: outcome.shares_a_driver(&second) };
                if verified.same_driver {
                    terminal.notice(format!("--verify: {ONE_DRIVER}"));
                }
                outcome.verified = Some(verified);
            }
        }
        Ok((answer, outcome))
    }
}

/// Solves `problem` for a command that `started` then. `explain` is for the run's errors.
pub fn solve<Answer: Comparable>(
    problem: &dyn Problem<Answer>,
    options: &WorkloadOptions,
    started: Instant,
    terminal: &Terminal,
    explain: impl Fn(Error) -> Failure,
) -> Result<(Answer, Outcome), Failure> {
    let needs_program = !options.long.flags().is_empty() || terminal.cluster().is_some();
    let run = |attempt: &Attempt| match (&attempt.place, &attempt.limits) {
        (Place::Serial, limits) => {
            Outcome::serial(started, || terminal.serially(|| problem.serially(limits))).map_err(&explain)
        }
        // A form that need not move has coarser tasks.
        (Place::Cpu(executor), limits) if !needs_program => {
            let report = problem.on_cpu(executor, limits).map_err(&explain)?;
            let outcome = Outcome::on_cpu(&report, started);
            Ok((report.value, outcome))
        }
        _ => {
            let solved = attempt.run_program(problem.source(), |program, options| {
                problem.run(program, options).map_err(&explain)
            });
            solved.map(|(report, outcome)| (report.value, outcome))
        }
    };
    let attempt = Attempt::new(options.choose(terminal)?, options, started, terminal);
    attempt.verified(true, run, |first, other| Ok(first.difference(other)?))
}
