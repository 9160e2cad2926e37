//! The interpreter as a device, under the host's own epoch loop.

use std::collections::VecDeque;
use std::time::Duration;

use taskfront::internals::{Backend, Completed, Words};
use taskfront::run::Watch;
use taskfront::{Error, Result, RunOptions, internals};
use taskfront_shaders::layout::Params;
use taskfront_shaders::lower::{Code, Site};
use taskfront_shaders::{EntryPoint, layout};

use super::describe::Describer;
use super::findings::{Fault, Verdict};
use super::memory::{Memory, binding_of};
use super::schedule::Schedule;
use super::wave::{Pause, Place, Wave};
use crate::Model;

/// A wave of a sound scheduler makes far fewer trips of its loops in one of a check's short epochs.
const MOST_TRIPS: u32 = 200_000;
/// Each submission must run a task, or at least move entries to make room to.
const MOST_IDLE_SUBMISSIONS: u32 = 16;

/// A composed shader's code, by entry point.
pub(super) type Kernels = [Code; EntryPoint::ALL.len()];

pub(super) struct Device<'a> {
    kernels: &'a Kernels,
    schedule: Schedule,
    /// Of the buffers, by binding.
    names: Vec<&'a str>,
    model: Model,
    pub memory: Memory,
    /// By entry point.
    waves: [Vec<Wave>; EntryPoint::ALL.len()],
    /// A submission runs at once, and what it has read waits here.
    completed: VecDeque<Completed>,
    idle_submissions: u32,
    watch: Watch<'a>,
    pub faults: Vec<Fault>,
}

impl<'a> Device<'a> {
    /// `buffers` has each one's name, whether it is writable, and its contents, by binding.
    pub fn new(
        kernels: &'a Kernels,
        mut schedule: Schedule,
        buffers: Vec<(&'a str, bool, Vec<u32>)>,
        model: Model,
        options: &'a RunOptions,
    ) -> Self {
        let (lanes, workgroups) = (schedule.target.lanes as usize, schedule.run.workgroups as usize);
        let waves_per_group = kernels[0].invocations as usize / lanes;
        let actors = workgroups * waves_per_group;
        let (names, buffers) =
            buffers.into_iter().map(|(name, is_writable, words)| (name, (is_writable, words))).unzip();
        let mut memory = Memory::new(
            buffers,
            kernels[0].shared_words,
            workgroups,
            waves_per_group,
            model,
            schedule.random.fork(),
        );
        memory.has_chains = schedule.has_chains;
        let waves =
            kernels.each_ref().map(|code| (0..actors).map(|actor| Wave::new(code, actor, lanes)).collect());
        Self {
            kernels,
            schedule,
            names,
            model,
            memory,
            waves,
            completed: VecDeque::new(),
            idle_submissions: 0,
            watch: options.watch(),
            faults: Vec::new(),
        }
    }

    fn run_dispatch(&mut self, kernel: EntryPoint) -> Result<()> {
        let code = &self.kernels[kernel as usize];
        let Memory { buffers, random, .. } = &mut self.memory;
        // The shader asks for no zeroing.
        buffers[self.names.len()..].iter_mut().flatten().for_each(|word| *word = random.u32(..));
        let stuck = self.run_waves(code, kernel);

        let describer = Describer { code, names: &self.names, schedule: &self.schedule, model: self.model };
        let races = self.memory.detector.races.drain(..).map(|race| describer.race(&race));
        let write =
            self.memory.stray_write.take().filter(|&site| code.sites[site as usize].is_the_schedulers);
        let write =
            write.map(|site| describer.at(Verdict::WrongResult, site, "this write's index is out of range"));
        let indices = std::mem::take(&mut self.memory.stray_indices).into_iter();
        let stray = indices.map(|(site, numbers)| describer.stray_index(site, numbers)).chain(write);
        let interruption = stuck.clone().err();
        let stuck =
            stuck.unwrap_or_default().map(|(site, problem)| describer.at(Verdict::Stuck, site, problem));
        for fault in races.chain(stray).chain(stuck.clone()) {
            fault.add_to(&mut self.faults);
        }
        self.memory.detector.end_dispatch();
        interruption.or(stuck.map(|_| Error::Device("stuck".into()))).map_or(Ok(()), Err)
    }

    /// Returns where and why the dispatch is stuck, if it is.
    fn run_waves(&mut self, code: &Code, kernel: EntryPoint) -> Result<Option<(Site, &'static str)>> {
        let (waves, size) = (&mut self.waves[kernel as usize], self.memory.waves_per_group);
        for (number, wave) in waves.iter_mut().enumerate() {
            let [workgroup, subgroup, subgroups] = [number / size, number % size, size].map(|n| n as u32);
            wave.start(code, Place { workgroup, subgroup, subgroups });
        }
        let mut turns = self.schedule.turns(size);
        let (mut pauses, mut trips) = (vec![Pause::Ended; waves.len()], vec![0; waves.len()]);
        let mut ready: Vec<_> = (0..waves.len()).collect();
        while !ready.is_empty() {
            self.watch.check_time()?;
            let wave = turns.pick(&ready);
            pauses[wave] = waves[wave].run(code, &mut self.memory);
            match pauses[wave] {
                Pause::Diverged(site) => return Ok(Some((site, "only some lanes reach this barrier"))),
                Pause::Trip(site) if trips[wave] == MOST_TRIPS => {
                    return Ok(Some((site, "this loop does not end")));
                }
                Pause::Trip(_) => trips[wave] += 1,
                Pause::Yield => {}
                Pause::Barrier(..) | Pause::Ended => {
                    ready.retain(|&other| other != wave);
                    let group = wave / size * size..(wave / size + 1) * size;
                    let barrier = pauses[group.clone()].iter().find(|pause| **pause != Pause::Ended);
                    let (false, Some(&barrier @ Pause::Barrier(_, classes, site))) =
                        (ready.iter().any(|other| group.contains(other)), barrier)
                    else {
                        continue;
                    };
                    if pauses[group.clone()].iter().any(|&pause| pause != barrier) {
                        return Ok(Some((site, "only some sub-groups reach this barrier")));
                    }
                    self.memory.detector.workgroup_meets(wave / size, classes, site);
                    ready.extend(group);
                    ready.sort_unstable();
                }
            }
        }
        Ok(None)
    }
}

impl Backend for Device<'_> {
    fn write(&mut self, memory: internals::Memory, offset: usize, words: &[u32]) -> Result<()> {
        self.memory.write(memory, offset, words);
        Ok(())
    }

    fn submit(&mut self, kernel: EntryPoint, dispatches: &[Params], reads: &[Words]) -> Result<()> {
        let heads = [(internals::Memory::Control, layout::FLOW_HEADS as usize..layout::PRINTED as usize)];
        let before = self.memory.read(&heads);
        for (kernel, number) in internals::passes(kernel, dispatches.len()) {
            self.memory.buffers[0] = bytemuck::pod_collect_to_vec(&dispatches[number..=number]);
            self.run_dispatch(kernel)?;
        }
        let has_worked = self.memory.buffers[1][layout::EPOCHS_WORKED as usize] > 0;
        let has_progressed = has_worked || self.memory.read(&heads) != before;
        self.idle_submissions =
            if has_progressed { 0 } else { self.idle_submissions + u32::from(!dispatches.is_empty()) };
        if self.idle_submissions > MOST_IDLE_SUBMISSIONS {
            let problem =
                format!("tasks are pending, but {MOST_IDLE_SUBMISSIONS} submissions in a row have run none");
            self.faults.push(Fault::new(Verdict::Stuck, &self.schedule, problem, Vec::new()));
            return Err(Error::Device("stuck".into()));
        }
        // The host paces by this, so it comes from the seed. Some submissions are early, and some late.
        let took = Duration::from_millis(self.schedule.random.u64(1..24));
        self.completed.push_back(Completed { words: self.memory.read(reads), took, device_time: None });
        Ok(())
    }

    async fn wait(&mut self) -> Result<Completed> {
        Ok(self.completed.pop_front().expect("one has been submitted"))
    }

    fn words(&self, memory: internals::Memory) -> usize {
        self.memory.buffers[binding_of(memory)].len()
    }

    fn grow(&mut self, memory: internals::Memory, words: usize) -> Result<()> {
        self.memory.grow(binding_of(memory), words);
        Ok(())
    }

    fn largest_buffer(&self) -> u64 {
        u32::MAX.into()
    }
}
