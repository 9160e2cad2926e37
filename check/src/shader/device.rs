//! The interpreter as a device, under the host's own epoch loop.

use std::ops::Range;
use std::time::Duration;

use taskfront::internals::{Backend, Dispatched};
use taskfront::run::Watch;
use taskfront::{Error, Result, RunOptions, internals};
use taskfront_shaders::layout;
use taskfront_shaders::layout::Params;
use taskfront_shaders::lower::{Code, Site};

use super::describe::Describer;
use super::findings::{Fault, Verdict};
use super::memory::Memory;
use super::schedule::Schedule;
use super::wave::{Pause, Place, Wave};
use crate::Model;

/// A wave of a sound scheduler makes far fewer trips of its loops in one of a check's short epochs.
const MOST_TRIPS: u32 = 200_000;
/// Each submission must run a task, or at least make room to.
const MOST_IDLE_SUBMISSIONS: u32 = 16;

/// A composed shader's two entry points.
#[derive(Clone, Debug)]
pub(super) struct Kernels {
    pub epoch: Code,
    pub audit: Code,
}

pub(super) struct Device<'a> {
    kernels: &'a Kernels,
    schedule: &'a mut Schedule,
    /// Of the buffers, by binding.
    names: Vec<&'a str>,
    model: Model,
    pub memory: Memory,
    waves: [Vec<Wave>; 2],
    idle_submissions: u32,
    watch: Watch<'a>,
    pub faults: Vec<Fault>,
}

impl<'a> Device<'a> {
    /// `buffers` has each one's name, whether it is writable, and its contents, by binding.
    pub fn new(
        kernels: &'a Kernels,
        schedule: &'a mut Schedule,
        buffers: Vec<(&'a str, bool, Vec<u32>)>,
        model: Model,
        options: &'a RunOptions,
    ) -> Self {
        let (lanes, workgroups) = (schedule.target.lanes as usize, schedule.run.workgroups as usize);
        let waves_per_group = kernels.epoch.invocations as usize / lanes;
        let actors = workgroups * waves_per_group;
        let (names, buffers) =
            buffers.into_iter().map(|(name, is_writable, words)| (name, (is_writable, words))).unzip();
        let memory = Memory::new(
            buffers,
            kernels.epoch.shared_words,
            workgroups,
            waves_per_group,
            model,
            schedule.random.fork(),
        );
        let waves = [&kernels.epoch, &kernels.audit]
            .map(|code| (0..actors).map(|actor| Wave::new(code, actor, lanes)).collect());
        Self {
            kernels,
            schedule,
            names,
            model,
            memory,
            waves,
            idle_submissions: 0,
            watch: options.watch(),
            faults: Vec::new(),
        }
    }

    fn run_dispatch(&mut self, is_audit: bool) -> Result<()> {
        let code = if is_audit { &self.kernels.audit } else { &self.kernels.epoch };
        let Memory { buffers, random, .. } = &mut self.memory;
        // The shader asks for no zeroing.
        buffers[self.names.len()..].iter_mut().flatten().for_each(|word| *word = random.u32(..));
        let stuck = self.run_waves(code, is_audit);

        let describer = Describer { code, names: &self.names, schedule: self.schedule, model: self.model };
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
    fn run_waves(&mut self, code: &Code, is_audit: bool) -> Result<Option<(Site, &'static str)>> {
        let (waves, size) = (&mut self.waves[usize::from(is_audit)], self.memory.waves_per_group);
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

    fn dispatch(&mut self, epochs: &[Params]) -> Result<Dispatched> {
        for params in epochs {
            self.memory.buffers[0] = bytemuck::pod_collect_to_vec(&[*params]);
            self.run_dispatch(false)?;
        }
        self.run_dispatch(true)?;

        let control = self.memory.buffers[1].clone();
        let has_worked =
            epochs.iter().any(|params| control[params.flags_word as usize] & layout::FLAG_WORKED != 0);
        self.idle_submissions = if has_worked { 0 } else { self.idle_submissions + 1 };
        if self.idle_submissions > MOST_IDLE_SUBMISSIONS {
            let problem =
                format!("tasks are pending, but {MOST_IDLE_SUBMISSIONS} submissions in a row have run none");
            self.faults.push(Fault::new(Verdict::Stuck, self.schedule, problem, Vec::new()));
            return Err(Error::Device("stuck".into()));
        }
        // The host paces by this, so it comes from the seed. Some submissions are early, and some late.
        Ok(Dispatched {
            control,
            took: Duration::from_millis(self.schedule.random.u64(1..32)),
            device_time: None,
        })
    }

    fn read(&mut self, memory: internals::Memory, ranges: &[Range<usize>]) -> Result<Vec<u32>> {
        Ok(self.memory.read(memory, ranges))
    }

    fn grow_frames(&mut self, words: usize) -> Result<()> {
        self.memory.grow_frames(words);
        Ok(())
    }

    fn largest_buffer(&self) -> u64 {
        u32::MAX.into()
    }
}
