//! Carrying a check out: each of its schedules, and the walk of the task graph.

use taskfront::internals::Roots;
use taskfront::{Error, Result, RunOptions, internals};
use taskfront_shaders::layout::RUNTIME_BINDINGS;
use taskfront_shaders::lower::{self, Code, Consumer};
use taskfront_shaders::{BindingKind, EntryPoint, LONE_TASK_ENTRY_POINT, Program, Sharing, Target};

use super::device::{Device, Kernels};
use super::schedule::{Fixed, Schedule};
use super::task_order::TaskOrder;
use super::{Check, Fault, Findings, Finished, Verdict, memory, task_graph};
use crate::Model;

const MOST_WORKGROUPS: u32 = 256;
const MOST_DEVICES: u32 = 8;

/// A buffer's name, whether it is writable, and what it starts with.
type Buffer<'a> = (&'a str, bool, Vec<u32>);

impl Check<'_> {
    pub(super) fn walk_task_graph(
        &self,
        roots: &Roots,
        options: &RunOptions,
        findings: &mut Findings,
    ) -> Result<()> {
        if self.program.bindings.iter().all(|binding| binding.kind != BindingKind::Writable) {
            return Ok(());
        }
        let program = &self.program;
        let code =
            program.source().compiling(|| lowered(&program.compose_lone_task()?, LONE_TASK_ENTRY_POINT))?;
        let (names, buffers): (Vec<_>, _) = self
            .buffers([0; 2])?
            .into_iter()
            .map(|(name, is_writable, words)| (name, (is_writable, words)))
            .unzip();
        let memory =
            memory::Memory::new(buffers, 0, 1, 1, Model::Indirect, fastrand::Rng::with_seed(self.seed));
        let merged = program
            .declared_bindings()
            .enumerate()
            .filter(|(_, binding)| self.devices > 1 && binding.sharing == Sharing::Replicated);
        let order = TaskOrder::new(merged.map(|(place, _)| RUNTIME_BINDINGS as usize + place).collect());
        // A search that stops early need not end in this order.
        let most_tasks = (2 * findings.tasks).max(1 << 20);
        for conflict in task_graph::walk(&self.program, &code, (memory, order), roots, most_tasks, options)? {
            Fault::between_tasks(self.seed, names[conflict.buffer], &conflict, &code)
                .add_to(&mut findings.faults);
        }
        Ok(())
    }

    /// What one device starts with, by binding.
    pub(super) fn buffers(&self, sizes: [usize; 2]) -> Result<Vec<Buffer<'_>>> {
        let no_records = std::iter::repeat(internals::NO_RECORDS.to_vec());
        Ok(with_the_schedulers(
            &self.program,
            sizes,
            internals::in_order(&self.program, &self.buffers)?.into_iter().cloned().chain(no_records),
        ))
    }

    /// `mutate` is for the test that the checker can fail.
    pub(super) fn check(&self, roots: &Roots, mutate: &dyn Fn(&mut Kernels)) -> Result<Findings> {
        self.validate()?;
        let (watch, mut findings) = (self.options.watch(), Findings::default());
        // A program that devices cannot share has its schedules on one. The task graph then shows why it cannot be.
        let is_shared = self.devices > 1 && self.program.sharing_obstacle().is_none();
        let partitioned = self.program.partitioned().filter(|_| is_shared).transpose()?;
        let form = (partitioned.as_ref().unwrap_or(&self.program), if is_shared { self.devices } else { 1 });
        let mut compiled: Vec<(Target, Kernels)> = Vec::new();
        for number in 0..self.schedules {
            let schedule = Schedule::new(self.seed.wrapping_add(number.into()), self.fixed, form.0);
            let place =
                compiled.iter().position(|(target, _)| *target == schedule.target).unwrap_or(compiled.len());
            if place == compiled.len() {
                compiled.push((schedule.target, compile(form.0, &schedule.target)?));
                mutate(&mut compiled[place].1);
            }
            match self.run_schedule(
                schedule,
                form,
                &compiled[place].1,
                roots,
                &watch.remaining(),
                &mut findings,
            ) {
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
        } else if !(1..=MOST_DEVICES).contains(&self.devices) {
            format!("a check has 1 to {MOST_DEVICES} devices, not {}", self.devices)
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
            return contents.try_for_each(|(binding, words)| {
                let buffer = format_args!("the buffer bound to `{}`", binding.name);
                internals::check_size(buffer, 4 * words.len() as u64, binding.min_bytes)
            });
        };
        Err(Error::Invalid(problem))
    }

    fn run_schedule(
        &self,
        schedule: Schedule,
        (program, devices): (&Program, u32),
        kernels: &Kernels,
        roots: &Roots,
        options: &RunOptions,
        findings: &mut Findings,
    ) -> Result<()> {
        let (Schedule { target, run, .. }, model) =
            (&schedule, self.model.unwrap_or(self.fixed.policy.into()));
        let sizes = run.buffer_words(program, target, options)?;
        let (result, mut ended) = if devices == 1 {
            let device = Device::new(kernels, schedule.clone(), self.buffers(sizes)?, model, options);
            let (result, device) = run.run(device, program, target, roots, options);
            (result, vec![device])
        } else {
            let device = |number: usize, words: Vec<_>| {
                let random = fastrand::Rng::with_seed(schedule.random.get_seed().wrapping_add(number as u64));
                let buffers = with_the_schedulers(program, sizes, words.into_iter());
                Device::new(kernels, schedule.with_random(random), buffers, model, options)
            };
            run.run_shared((devices as usize, &device), (program, target), (roots, &self.buffers), options)
        };
        ended
            .iter_mut()
            .flat_map(|device| device.faults.drain(..))
            .for_each(|fault| fault.add_to(&mut findings.faults));

        let (mut lines, names) = (Vec::new(), program.bindings.iter().map(|binding| &*binding.name));
        let problem = match result {
            Err(error @ Error::SelfCheck(_)) => Some(error.to_string()),
            Err(Error::InTask(failure)) if matches!(failure.cause, Error::NotOwned { .. }) => {
                lines.push(format!("{}:{}", failure.file, failure.line));
                Some(failure.to_string())
            }
            // No value is left to hold to the expectation.
            Err(Error::Stopped) => None,
            finished => {
                let (finished, given) = (finished?, internals::in_order(program, &self.buffers)?);
                let buffers = match &mut ended[..] {
                    [only] => names.zip(only.memory.buffers.drain(RUNTIME_BINDINGS as usize..)).collect(),
                    _ => names
                        .zip(given)
                        .map(|(name, given)| (name, finished.buffer(name).unwrap_or_else(|_| given.clone())))
                        .collect(),
                };
                let (mut values, result) = (Vec::new(), &self.program.tasks[roots.task].result);
                let finished =
                    Finished { report: finished.map(|bytes| values = bytes), result, values, buffers };
                findings.tasks = findings.tasks.max(finished.report.tasks);
                findings.epochs += finished.report.epochs;
                findings.spilled_tasks += finished.report.spilled_tasks;
                (!(self.expectation)(&finished)).then(|| "the result is not the one expected".into())
            }
        };
        if let Some(problem) = problem {
            Fault::new(Verdict::WrongResult, &schedule, problem, lines).add_to(&mut findings.faults);
        }
        Ok(())
    }
}

/// The scheduler's buffers, of these sizes, and then those of `program`, with these `contents`.
fn with_the_schedulers(
    program: &Program,
    [control, entries]: [usize; 2],
    contents: impl Iterator<Item = Vec<u32>>,
) -> Vec<Buffer<'_>> {
    let runtime = [("params", 0), ("control", control), ("entries", entries), ("frames", 4)]
        .map(|(name, words)| (name, name != "params", vec![0; words]));
    let own = program
        .bindings
        .iter()
        .zip(contents)
        .map(|(binding, words)| (&*binding.name, binding.kind == BindingKind::Writable, words));
    runtime.into_iter().chain(own).collect()
}

pub(super) fn compile(program: &Program, target: &Target) -> Result<Kernels> {
    program.source().compiling(|| {
        let shader = program.compose(target)?;
        let [epoch, pack, audit, summarise] = EntryPoint::ALL.map(|kernel| lowered(&shader, kernel.name()));
        Ok([epoch?, pack?, audit?, summarise?])
    })
}

fn lowered(shader: &taskfront_shaders::Shader, entry_point: &str) -> Result<Code> {
    lower::entry_point(shader, Consumer::Checker, entry_point)
        .map_err(|refusal| Error::Unsupported(refusal.to_string()))
}
