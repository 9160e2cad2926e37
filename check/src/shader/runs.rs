//! Carrying a check out: each of its schedules, and the walk of the task graph.

use taskfront::internals::Roots;
use taskfront::{Error, Result, RunOptions, internals};
use taskfront_shaders::layout::RUNTIME_BINDINGS;
use taskfront_shaders::lower::{self, Code, Consumer};
use taskfront_shaders::{BindingKind, EntryPoint, LONE_TASK_ENTRY_POINT, Target};

use super::device::{Device, Kernels};
use super::schedule::{Fixed, Schedule};
use super::{Check, Fault, Findings, Finished, Verdict, memory, task_graph};
use crate::Model;

const MOST_WORKGROUPS: u32 = 256;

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
        // A search that stops early need not end in this order.
        let most_tasks = (2 * findings.tasks).max(1 << 20);
        for conflict in task_graph::walk(&self.program, &code, memory, roots, most_tasks, options)? {
            Fault::between_tasks(self.seed, names[conflict.buffer], &conflict, &code)
                .add_to(&mut findings.faults);
        }
        Ok(())
    }

    /// By binding: each one's name, whether it is writable, and what it starts with.
    pub(super) fn buffers(&self, [control, entries]: [usize; 2]) -> Result<Vec<(&str, bool, Vec<u32>)>> {
        let runtime = [("params", 0), ("control", control), ("entries", entries), ("frames", 4)]
            .map(|(name, words)| (name, name != "params", vec![0; words]));
        let no_records = internals::NO_RECORDS.to_vec();
        let given = internals::in_order(&self.program, &self.buffers)?
            .into_iter()
            .chain(std::iter::repeat(&no_records));
        let contents = self.program.bindings.iter().zip(given);
        Ok(runtime
            .into_iter()
            .chain(contents.map(|(binding, words)| {
                (&*binding.name, binding.kind == BindingKind::Writable, words.clone())
            }))
            .collect())
    }

    /// `mutate` is for the test that the checker can fail.
    pub(super) fn check(&self, roots: &Roots, mutate: &dyn Fn(&mut Kernels)) -> Result<Findings> {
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
            return contents.try_for_each(|(binding, words)| {
                let buffer = format_args!("the buffer bound to `{}`", binding.name);
                internals::check_size(buffer, 4 * words.len() as u64, binding.min_bytes)
            });
        };
        Err(Error::Invalid(problem))
    }

    pub(super) fn compile(&self, target: &Target) -> Result<Kernels> {
        let program = &self.program;
        program.source().compiling(|| {
            let shader = program.compose(target)?;
            let [epoch, pack, audit, summarise] =
                EntryPoint::ALL.map(|kernel| lowered(&shader, kernel.name()));
            Ok([epoch?, pack?, audit?, summarise?])
        })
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
        let buffers = self.buffers(run.buffer_words(&self.program, &target, options)?)?;
        let model = self.model.unwrap_or(self.fixed.policy.into());
        let device = Device::new(kernels, &mut schedule, buffers, model, options);
        let (result, device) = run.run(device, &self.program, &target, roots, options);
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
                findings.tasks = findings.tasks.max(finished.report.tasks);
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

fn lowered(shader: &taskfront_shaders::Shader, entry_point: &str) -> Result<Code> {
    lower::entry_point(shader, Consumer::Checker, entry_point)
        .map_err(|refusal| Error::Unsupported(refusal.to_string()))
}
