//! Checking a program together with the scheduler, by interpreting their composed shader through whole runs.

mod clocks;
mod describe;
mod detector;
mod device;
mod findings;
mod memory;
#[cfg(test)]
mod mutants;
mod profile;
mod runs;
mod schedule;
mod task_graph;
mod task_order;
mod wave;

use std::collections::HashMap;
use std::fmt;

use bytemuck::Pod;
pub use findings::{Fault, Findings, Verdict};
#[doc(hidden)]
pub use profile::Profile;
use taskfront::dynamic::Value;
use taskfront::gpu::{Layer, Policy};
use taskfront::internals::Roots;
use taskfront::{Report, Result, RunOptions, Source, internals};
use taskfront_shaders::{Program, Values};

use self::schedule::Fixed;
use crate::Model;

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
    devices: u32,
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
            devices: 1,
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

    /// Checks the program as so many GPUs would share it, up to 8. The default is 1.
    ///
    /// With more, each schedule has that many, each with memory of its own. A task's atomics have device scope, so two of them on a buffer
    /// that is neither partitioned nor a cache then race, unless the task graph orders them. Touching another owner's part is a fault too.
    pub fn devices(self, devices: u32) -> Self {
        Self { devices, ..self }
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
    /// An error of the program's own, such as running out of fuel, or a timeout, is returned unless a fault was
    /// found first.
    pub fn run<A: Pod>(&self, task: &str, arguments: A) -> Result<Findings> {
        self.run_roots(&self.roots(task, arguments, None)?).map_err(taskfront::Error::into_released)
    }

    /// Checks a run from `count` roots of a `@range` task.
    pub fn run_range<A: Pod>(&self, task: &str, arguments: A, count: u32) -> Result<Findings> {
        self.run_roots(&self.roots(task, arguments, Some(count))?).map_err(taskfront::Error::into_released)
    }

    /// Checks runs whose `arguments` are given by name, as [`Program::call`](taskfront::Program::call) starts them. With a
    /// `count`, they start from that many roots of a `@range` task.
    pub fn call(&self, task: &str, arguments: &[(&str, Value)], count: Option<u32>) -> Result<Findings> {
        self.run_roots(&Roots::named(&self.program, task, arguments, count)?)
    }

    fn run_roots(&self, roots: &Roots) -> Result<Findings> {
        let (watch, mut findings) = (self.options.watch(), self.check(roots, &|_| {})?);
        match self.walk_task_graph(roots, &watch.remaining(), &mut findings) {
            Err(error) if findings.faults.is_empty() => Err(error),
            Ok(()) if findings.faults.is_empty() && self.devices > 1 => self
                .program
                .sharing_obstacle()
                .map_or(Ok(findings), |obstacle| Err(taskfront::Error::Invalid(obstacle))),
            _ => Ok(findings),
        }
    }

    fn roots<A: Pod>(&self, task: &str, arguments: A, range: Option<u32>) -> Result<Roots> {
        let number = internals::find_task(&self.program, task)?;
        internals::check_layout::<A>(
            &self.program.tasks[number].arguments,
            &format!("the arguments of `{task}`"),
        )?;
        Roots::new(&self.program, number, [bytemuck::bytes_of(&arguments)].into_iter(), range)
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
