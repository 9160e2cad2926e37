//! Running a task tree where the options say: once, or twice with `--verify`.

use std::time::Instant;

use taskfront::cpu::Path;
use taskfront::dynamic::Interface;
use taskfront::gpu::Gpu;
use taskfront::{Program, Report, RunOptions, Source};
use taskfront_kernels::graphs::partitioned::Partitioned;
use taskfront_kernels::{Comparable, Error, Problem};

use crate::failure::{Exit, Failure};
use crate::long_runs::Turn;
use crate::options::WorkloadOptions;
use crate::outcome::{ONE_DRIVER, Outcome, Verified};
use crate::place::{Place, narrowest_path};
use crate::terminal::Terminal;

/// One run of a command's tree.
pub struct Attempt<'a> {
    place: Place,
    cpu_path: Option<Path>,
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
        Self {
            place,
            cpu_path: options.launch.cpu_path(),
            limits,
            turn: Turn::First,
            options,
            started,
            terminal,
        }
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
        let compile = || {
            self.place.runtime(self.cpu_path)?.compile_options(self.options.compile_options()).compile(source)
        };
        let program = match gpus.first() {
            Some(gpu) => self.terminal.compiling(gpu.adapter(), compile)?,
            None => compile()?,
        };
        let report = run(&program, &options)?;
        let outcome =
            Outcome::of_program(&program, &report, matches!(self.place, Place::Serial), self.started);
        Ok((report, outcome))
    }

    /// The most bytes of a buffer that every device of the attempt can bind, and whose limit that is.
    pub fn largest_buffer(&self) -> (&'static str, u64) {
        largest_buffer(self.place.gpus())
    }

    /// Makes the attempt, and with `--verify` another. `difference` compares two answers, and is told whether
    /// they are from different kinds of device. It fails if they have nothing that is fixed.
    pub fn verified<A>(
        self,
        run: impl Fn(&Attempt) -> Result<(A, Outcome), Failure>,
        difference: impl Fn(&A, &A, bool) -> Result<Option<String>, Failure>,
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
        if difference(&answer, &answer, false).map_err(not_verified).is_err() {
            return Ok((answer, outcome));
        }
        let place = self.place.other(&self.options.launch, terminal)?;
        // Two runs on the CPU at least use different code.
        let other_path =
            |first| narrowest_path().filter(|&narrowest| narrowest != first).unwrap_or(Path::best());
        let cpu_path = outcome.cpu_path().map(other_path).or(self.cpu_path);
        let attempt =
            Self { place, cpu_path, limits: watch.remaining(), turn: Turn::Second { resumes: true }, ..self };
        let (again, second) = match run(&attempt) {
            // The second run may not have started, and then its file is missing, or is an earlier command's.
            Err(Failure { exit: Exit::BadArguments, .. }) => {
                run(&Self { turn: Turn::Second { resumes: false }, ..attempt })?
            }
            other => other?,
        };
        match difference(&again, &answer, outcome.gpu().or(second.gpu()).is_some()) {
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

/// The most bytes of a buffer on all of these `gpus`, or with none on the CPU, and whose limit that is.
pub fn largest_buffer(gpus: &[Gpu]) -> (&'static str, u64) {
    gpus.iter()
        .map(Gpu::largest_binding)
        .min()
        .map_or(("the CPU", u64::from(u32::MAX - 3)), |bytes| ("this adapter", bytes))
}

/// Solves `problem` for a command that `started` then. `explain` is for the run's errors.
pub fn solve<Answer: Comparable>(
    problem: &dyn Problem<Answer>,
    options: &WorkloadOptions,
    started: Instant,
    terminal: &Terminal,
    explain: impl Fn(Error) -> Failure,
) -> Result<(Answer, Outcome), Failure> {
    let needs_program = !options.long.flags().is_empty()
        || terminal.cluster().is_some()
        || options.launch.cpu_path().is_some();
    let run = |attempt: &Attempt| match (&attempt.place, &attempt.limits) {
        (Place::Serial, limits) => {
            Outcome::serial(started, || terminal.serially(|| problem.serially(limits))).map_err(&explain)
        }
        (Place::Cpu(executor), limits)
            if !needs_program && let Some(report) = problem.in_rust(executor, limits) =>
        {
            let report = report.map_err(&explain)?;
            let outcome = Outcome::on_cpu(&report, started);
            Ok((report.value, outcome))
        }
        _ => {
            let is_old = options
                .long
                .resumed(attempt.turn)
                .is_some_and(|path| taskfront::internals::has_format_1(&path));
            let source = if is_old { problem.format_1_source() } else { problem.source() };
            let solved = attempt
                .run_program(source, |program, options| problem.run(program, options).map_err(&explain));
            solved.map(|(report, outcome)| (report.value, outcome))
        }
    };
    let attempt = Attempt::new(options.choose(|| problem.source(), terminal)?, options, started, terminal);
    attempt.verified(run, |first, other, _| Ok(first.difference(other)?))
}

/// Does what [`solve`] does, for a `problem` of which this rank has only its part.
pub fn solve_partitioned<P: Partitioned<Answer: Comparable>>(
    problem: &P,
    options: &WorkloadOptions,
    started: Instant,
    terminal: &Terminal,
    explain: impl Fn(Error) -> Failure,
) -> Result<(P::Answer, Outcome), Failure> {
    let run = |attempt: &Attempt| {
        let solved = attempt.run_program(problem.source(), |program, options| {
            problem.run(program, options).map_err(&explain)
        });
        solved.map(|(report, outcome)| (report.value, outcome))
    };
    let attempt = Attempt::new(options.choose(|| problem.source(), terminal)?, options, started, terminal);
    attempt.verified(run, |first, other, _| Ok(first.difference(other)?))
}
