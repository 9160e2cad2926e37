//! Checking a program together with the scheduler, by interpreting their composed shader through whole runs.

mod clocks;
mod code;
mod describe;
mod detector;
mod device;
mod findings;
mod lower;
mod memory;
#[cfg(test)]
mod mutants;
mod schedule;
mod wave;

use std::{collections::HashMap, fmt};

use bytemuck::Pod;
pub use findings::{Fault, Findings, Verdict};
use taskfront::{
    Error, Layer, Policy, Report, Result, RunOptions, Source,
    internals::{self, Roots},
};
use taskfront_shaders::{
    AUDIT_ENTRY_POINT, BindingKind, EPOCH_ENTRY_POINT, Program, Target, Values, layout::RUNTIME_BINDINGS,
};

use self::{
    device::{Device, Kernels},
    schedule::{Fixed, Schedule},
};
use crate::Model;

const MOST_WORKGROUPS: u32 = 256;

/// A check of a program for races, and its settings.
///
/// Each *schedule* is a whole run of the program, under the real scheduler and host logic. Its seed fixes all that
/// the settings leave open: the layer, the width, the launch, the queues' sizes and the order of the sub-groups.
#[must_use]
pub struct Check<'a> {
    program: Program,
    buffers: Vec<(String, Vec<u32>)>,
    expectation: Box<dyn Fn(&Finished) -> bool + 'a>,
    fixed: Fixed,
    model: Option<Model>,
    schedules: u32,
    seed: u64,
    options: RunOptions,
}

/// A schedule's run that has finished.
#[derive(Debug)]
#[non_exhaustive]
pub struct Finished<'a> {
    /// As a GPU would give it, but for the times.
    pub report: Report,
    result: &'a Values,
    values: Vec<u8>,
    buffers: HashMap<&'a str, Vec<u32>>,
}

impl Finished<'_> {
    /// What each root returned. It fails unless `R` has the result's layout.
    pub fn values<R: Pod>(&self) -> Result<Vec<R>> {
        internals::check_layout::<R>(self.result, "the root's result")?;
        Ok(self.values.chunks(size_of::<R>().max(1)).map(bytemuck::pod_read_unaligned).collect())
    }

    /// What the buffer of this name holds, if the program has one.
    pub fn buffer<T: Pod>(&self, name: &str) -> Option<Vec<T>> {
        self.buffers.get(name).map(|words| bytemuck::pod_collect_to_vec(words))
    }
}

impl<'a> Check<'a> {
    /// The default of [`Self::schedules`]: each order, at each width, in each layer.
    pub const DEFAULT_SCHEDULES: u32 = 24;

    /// Reads a program.
    pub fn new(source: Source) -> Result<Self> {
        Ok(Self {
            program: Program::parse(source)?,
            buffers: Vec::new(),
            expectation: Box::new(|_| true),
            fixed: Fixed::default(),
            model: None,
            schedules: Self::DEFAULT_SCHEDULES,
            seed: 0,
            options: RunOptions::default(),
        })
    }

    /// What the program's buffer of this name holds at the start of each run. Every one of them needs this.
    pub fn bind<T: Pod>(mut self, name: &str, contents: &[T]) -> Self {
        self.buffers.push((name.into(), bytemuck::pod_collect_to_vec(contents)));
        self
    }

    /// A run for which `is_right` is false is a [`Verdict::WrongResult`].
    pub fn expect(self, is_right: impl Fn(&Finished) -> bool + 'a) -> Self {
        Self { expectation: Box::new(is_right), ..self }
    }

    /// The scheduler's policy. The default is [`Policy::Indirect`].
    pub fn policy(self, policy: Policy) -> Self {
        Self { fixed: Fixed { policy, ..self.fixed }, ..self }
    }

    /// The model that decides races. The default is the policy's own.
    pub fn model(self, model: impl Into<Option<Model>>) -> Self {
        Self { model: model.into(), ..self }
    }

    /// Only this layer. By default schedules use both.
    pub fn layer(self, layer: impl Into<Option<Layer>>) -> Self {
        Self { fixed: Fixed { layer: layer.into(), ..self.fixed }, ..self }
    }

    /// Only this width, a power of two from 4 to 128. By default schedules use 4, 32 and 64.
    pub fn lanes(self, lanes: impl Into<Option<u32>>) -> Self {
        Self { fixed: Fixed { lanes: lanes.into(), ..self.fixed }, ..self }
    }

    /// Only this launch size, up to 256. By default schedules use 2 to 4.
    pub fn workgroups(self, workgroups: impl Into<Option<u32>>) -> Self {
        Self { fixed: Fixed { workgroups: workgroups.into(), ..self.fixed }, ..self }
    }

    /// How many schedules to run.
    pub fn schedules(self, schedules: u32) -> Self {
        Self { schedules, ..self }
    }

    /// The first schedule's seed. The others count up from it, and the default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The fuel and memory limit of each run, and the timeout, cancel handle and progress callback of them all.
    pub fn options(self, options: &RunOptions) -> Self {
        Self { options: options.clone(), ..self }
    }

    /// Checks runs from one root, as [`Task::run`](taskfront::Task::run) starts them.
    ///
    /// An error of the program's own, such as [`Error::OutOfFuel`], or a timeout, is returned unless a fault was found first.
    pub fn run<A: Pod>(&self, task: &str, arguments: A) -> Result<Findings> {
        self.run_roots(&self.roots(task, arguments, None)?)
    }

    /// The same from `count` roots of a `@range` task.
    pub fn run_range<A: Pod>(&self, task: &str, arguments: A, count: u32) -> Result<Findings> {
        self.run_roots(&self.roots(task, arguments, Some(count))?)
    }

    /// For the command line, which has only the bytes of the arguments.
    #[doc(hidden)]
    pub fn run_roots(&self, roots: &Roots) -> Result<Findings> {
        self.check(roots, &|_| {})
    }

    fn roots<A: Pod>(&self, task: &str, arguments: A, range: Option<u32>) -> Result<Roots> {
        let number = internals::find_task(&self.program, task)?;
        internals::check_layout::<A>(
            &self.program.tasks[number].arguments,
            &format!("the arguments of `{task}`"),
        )?;
        Roots::new(&self.program, number, [bytemuck::bytes_of(&arguments)].into_iter(), range)
    }

    /// `mutate` is for the test that the checker can fail.
    fn check(&self, roots: &Roots, mutate: &dyn Fn(&mut Kernels)) -> Result<Findings> {
        self.validate()?;
        let (watch, mut findings) = (self.options.watch(), Findings::default());
        let mut compiled: Vec<(Target, Kernels)> = Vec::new();
        for number in 0..self.schedules {
            let schedule = Schedule::new(self.seed.wrapping_add(number.into()), self.fixed, &self.program);
            let place =
                compiled.iter().position(|(target, _)| *target == schedule.target).unwrap_or(compiled.len());
            if place == compiled.len() {
                compiled.push((schedule.target, self.compile(&schedule.target)?));
                mutate(&mut compiled[place].1);
            }
            match self.run_schedule(schedule, &compiled[place].1, roots, &watch.remaining(), &mut findings) {
                Err(error) if findings.faults.is_empty() => return Err(error),
                Err(Error::TimedOut(_) | Error::Cancelled) => break,
                _ => findings.schedules += 1,
            }
        }
        Ok(findings)
    }

    fn validate(&self) -> Result<()> {
        let Fixed { lanes, workgroups, .. } = self.fixed;
        let problem = if self.schedules == 0 {
            "a check needs at least one schedule".into()
        } else if let Some(lanes) =
            lanes.filter(|lanes| !(lanes.is_power_of_two() && (4..=128).contains(lanes)))
        {
            format!("a worker has a power of two of lanes from 4 to 128, not {lanes}")
        } else if let Some(workgroups) =
            workgroups.filter(|workgroups| !(1..=MOST_WORKGROUPS).contains(workgroups))
        {
            format!("a check has 1 to {MOST_WORKGROUPS} work-groups, not {workgroups}")
        } else if let Some(binding) = self.program.bindings.iter().find(|binding| !binding.kind.is_buffer()) {
            return Err(Error::Unsupported(format!(
                "the checker has no textures or samplers, and `{}` is one",
                binding.name
            )));
        } else {
            let mut contents =
                self.program.bindings.iter().zip(internals::in_order(&self.program, &self.buffers)?);
            return contents
                .try_for_each(|(binding, words)| internals::check_size(binding, 4 * words.len() as u64));
        };
        Err(Error::Invalid(problem))
    }

    fn compile(&self, target: &Target) -> Result<Kernels> {
        let shader = self.program.compose(target)?;
        let lower = |entry_point| lower::entry_point(&shader, target.layer, entry_point);
        Ok(Kernels { epoch: lower(EPOCH_ENTRY_POINT)?, audit: lower(AUDIT_ENTRY_POINT)? })
    }

    fn run_schedule(
        &self,
        mut schedule: Schedule,
        kernels: &Kernels,
        roots: &Roots,
        options: &RunOptions,
        findings: &mut Findings,
    ) -> Result<()> {
        let (Schedule { target, run, .. }, bindings) = (schedule.clone(), &self.program.bindings);
        let [control, entries] =
            run.buffer_words(&self.program, &target, options)?.map(|words| vec![0; words]);
        let mut buffers = vec![
            ("params", false, Vec::new()),
            ("control", true, control),
            ("entries", true, entries),
            ("frames", true, vec![0]),
        ];
        let contents = bindings.iter().zip(internals::in_order(&self.program, &self.buffers)?);
        buffers.extend(
            contents.map(|(own, words)| (&*own.name, own.kind == BindingKind::Writable, words.clone())),
        );

        let model = self.model.unwrap_or(self.fixed.policy.into());
        let mut device = Device::new(kernels, &mut schedule, buffers, model, options);
        let result = run.run(&mut device, &self.program, &target, roots, options);
        let (faults, contents) = (device.faults, device.memory.buffers);
        faults.into_iter().for_each(|fault| fault.add_to(&mut findings.faults));

        let problem = match result {
            Err(error @ Error::SelfCheck(_)) => Some(error.to_string()),
            // No value is left to hold to the expectation.
            Err(Error::Stopped) => None,
            finished => {
                let names = bindings.iter().map(|binding| &*binding.name);
                let buffers = names.zip(contents.into_iter().skip(RUNTIME_BINDINGS as usize));
                let (mut values, result) = (Vec::new(), &self.program.tasks[roots.task].result);
                let finished = Finished {
                    report: finished?.map(|bytes| values = bytes),
                    result,
                    values,
                    buffers: buffers.collect(),
                };
                findings.epochs += finished.report.epochs;
                findings.spilled_tasks += finished.report.spilled_tasks;
                (!(self.expectation)(&finished)).then(|| "the result is not the one expected".into())
            }
        };
        if let Some(problem) = problem {
            Fault::new(Verdict::WrongResult, &schedule, problem, Vec::new()).add_to(&mut findings.faults);
        }
        Ok(())
    }
}

impl fmt::Debug for Check<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Check")
            .field("seed", &self.seed)
            .field("schedules", &self.schedules)
            .finish_non_exhaustive()
    }
}
