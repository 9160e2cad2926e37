//! The thread that cuts the stream into submissions. It keeps two under way, so that one's uploads are made while
//! the other runs.

use std::collections::VecDeque;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use web_time::Instant;

use super::Machine;
use super::batch::{Batch, Blocks, Landing, Operation};
use super::forms::GpuForm;
use super::jobs::JobId;
use super::machine::Kept;
use super::memory::{GpuCommand, Ticket, Tile, TileMemory};
use crate::core::trace::Track;
use crate::gpu::Gpu;
use crate::graph::firing::GraphRun;
use crate::{Error, Result};

/// A submission ends once it is expected to take this long, or moves this much.
const BATCH_SECONDS: f64 = 0.025;
const BATCH_BYTES: usize = 32 << 20;

pub(super) struct GpuThread<'a, 'b> {
    run: &'a GraphRun<'a>,
    gpu: &'a Gpu,
    blocks: &'b mut Blocks,
    under_way: VecDeque<Submitted>,
    /// When the last submission finished.
    finished: Instant,
}

struct Submitted {
    batch: Batch,
    ticket: Ticket,
    /// Each dispatch's job, codelet and work-groups.
    jobs: Vec<(JobId, usize, u64)>,
}

/// The next commands, and what must then be done with nothing under way.
#[derive(Default)]
struct Cut {
    commands: Vec<(GpuCommand, Option<usize>)>,
    blocking: Option<(JobId, usize)>,
    freed: Vec<Tile>,
    ticket: Ticket,
}

/// Takes commands from the stream. `describe` gives a job's codelet, its expected time and whether it blocks.
fn cut(memory: &mut TileMemory, describe: impl Fn(JobId) -> (usize, f64, bool)) -> Cut {
    let (mut cut, mut seconds, mut moved) = (Cut::default(), 0.0, 0);
    while moved < BATCH_BYTES && cut.blocking.is_none() && cut.freed.is_empty() {
        match memory.stream.pop_front() {
            None => break,
            Some(GpuCommand::Free(tiles)) => cut.freed = tiles,
            Some(GpuCommand::Move { storage, bytes, from, to }) => {
                moved += bytes.len();
                cut.commands.push((GpuCommand::Move { storage, bytes, from, to }, None));
            }
            Some(run @ GpuCommand::Run(_)) if seconds >= BATCH_SECONDS => {
                memory.stream.push_front(run);
                break;
            }
            Some(GpuCommand::Run(job)) => match describe(job) {
                (codelet, _, true) => cut.blocking = Some((job, codelet)),
                (codelet, expected, false) => {
                    seconds += expected;
                    cut.commands.push((GpuCommand::Run(job), Some(codelet)));
                }
            },
        }
    }
    Cut { ticket: memory.taken(), ..cut }
}

/// Carries out a stream that has only transfers, between runs.
pub(super) fn flush(machine: &Machine, Kept { memory, blocks, .. }: &mut Kept) -> Result<()> {
    while let Some(gpu) = machine.gpu().filter(|_| !memory.stream.is_empty()) {
        let Cut { commands, ticket, .. } = cut(memory, |_| unreachable!("no run is under way"));
        let steps = commands.into_iter().filter_map(|(command, _)| transfer(command)).collect();
        if let Err(error) = Batch::submit(gpu, blocks, steps).and_then(|batch| batch.land(gpu)) {
            memory.lose_gpu();
            blocks.clear();
            return Err(error);
        }
        (memory.landed, memory.traffic.submissions) = (ticket, memory.traffic.submissions + 1);
    }
    Ok(())
}

fn transfer(command: GpuCommand) -> Option<Operation> {
    if let GpuCommand::Move { storage, bytes, from, to } = command {
        Some(Operation::Move { storage, bytes, from, to })
    } else {
        None
    }
}

impl<'a, 'b> GpuThread<'a, 'b> {
    pub fn new(run: &'a GraphRun<'a>, gpu: &'a Gpu, blocks: &'b mut Blocks) -> Self {
        Self { run, gpu, blocks, under_way: VecDeque::new(), finished: Instant::now() }
    }

    /// Returns when the run has ended and the stream is empty. Once the run has stopped it skips jobs, but makes the
    /// transfers that the books have been told of.
    pub fn drive(mut self) {
        while let Some(cut) = self.next_cut() {
            let first = cut.commands.iter().find_map(|(_, codelet)| *codelet);
            if let Err(error) = self.carry_out(cut) {
                let codelet = self.under_way.iter().find_map(|batch| Some(batch.jobs.first()?.1)).or(first);
                let label =
                    codelet.map(|codelet| self.run.net.label(self.run.net.tiles.codelets[codelet].node));
                let named =
                    |codelet| Error::Failed { codelet: Some(codelet), cause: Arc::new(error.clone()) };
                self.run.registry().fail(label.map_or_else(|| error.clone(), named));
                self.run.state().schedule.memory.lose_gpu();
                self.under_way.clear();
                self.blocks.clear();
            }
        }
    }

    /// The jobs to submit next. They are none only if something is under way.
    fn next_cut(&self) -> Option<Cut> {
        let (session, mut state) = (self.run.session(), self.run.state());
        while state.schedule.memory.stream.is_empty() && self.under_way.is_empty() {
            if state.is_over {
                return None;
            }
            session.registry.get().inspect(|registry| registry.await_injection(false));
            state = session.wakes_gpu_thread.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        let schedule = &mut state.schedule;
        Some(cut(&mut schedule.memory, |job| {
            let job = &schedule.jobs.unfinished[&job];
            let form = &self.run.net.tiles.codelets[job.codelet].gpu_form;
            (job.codelet, job.expected, matches!(form, Some(GpuForm::Blocking)))
        }))
    }

    fn carry_out(&mut self, Cut { commands, blocking, freed, ticket }: Cut) -> Result<()> {
        let (mut jobs, had_commands) = (Vec::new(), !commands.is_empty());
        let step = |(command, codelet)| match (command, codelet) {
            (GpuCommand::Run(job), Some(codelet)) => self.dispatch(job, codelet, &mut jobs),
            (command, _) => transfer(command),
        };
        let steps: Vec<_> = commands.into_iter().filter_map(step).collect();
        if had_commands {
            let batch = Batch::submit(self.gpu, self.blocks, steps)?;
            self.under_way.push_back(Submitted { batch, ticket, jobs });
        }
        let kept = match blocking.is_some() || !freed.is_empty() {
            true => 0,
            false => usize::from(had_commands).max(self.under_way.len().saturating_sub(1)),
        };
        while self.under_way.len() > kept {
            self.land()?;
        }
        freed.iter().for_each(|tile| self.blocks.free(tile));
        blocking.map_or(Ok(()), |(job, codelet)| self.run_blocking(job, codelet))
    }

    fn dispatch(&self, job: JobId, codelet: usize, jobs: &mut Vec<(JobId, usize, u64)>) -> Option<Operation> {
        let declared = &self.run.net.tiles.codelets[codelet];
        let (Some(GpuForm::Dispatch(kernel)), false) = (&declared.gpu_form, self.run.registry().is_stopped())
        else {
            return None;
        };
        let dispatch = self.run.guard(codelet, || {
            let dispatch = declared.forms.dispatch();
            Ok(kernel.check(&dispatch).map(|()| dispatch)?)
        })?;
        jobs.push((job, codelet, dispatch.workgroups.map(u64::from).iter().product()));
        Some(Operation::Dispatch {
            kernel: kernel.clone(),
            tiles: declared.uses.iter().map(|declared| declared.tile()).collect(),
            dispatch,
        })
    }

    fn run_blocking(&mut self, job: JobId, codelet: usize) -> Result<()> {
        let Self { run, gpu, .. } = *self;
        let (declared, options, started) =
            (&run.net.tiles.codelets[codelet], &run.session().options, Instant::now());
        let blocks: Vec<_> = gpu.checked(|| {
            declared.uses.iter().map(|declared| self.blocks.get(gpu, declared.tile())).collect()
        })?;
        if !run.registry().is_stopped()
            && run.guard(codelet, || declared.forms.run_blocking(&blocks, options)).is_some()
        {
            let seconds = started.elapsed().as_secs_f64();
            options
                .trace
                .iter()
                .for_each(|trace| trace.span(Track::Gpu(0), declared.name.clone(), started, 0));
            run.change(|schedule| schedule.ran(run.net, job, Some(seconds)));
        }
        self.finished = Instant::now();
        Ok(())
    }

    /// Waits for the oldest submission, and tells the schedule.
    fn land(&mut self) -> Result<()> {
        let Landing { finished, times } = self.under_way[0].batch.land(self.gpu)?;
        let submitted = self.under_way.pop_front().expect("it has just landed");
        let Submitted { batch, ticket, jobs } = &submitted;
        let started = std::mem::replace(&mut self.finished, finished).max(batch.submitted);
        let (on_gpu, on_host) = (finished - started, (batch.submitted - batch.begun) + finished.elapsed());
        // With no timestamps, its dispatches are given equal parts of the time.
        let (is_timed, part) = (times.is_some(), on_gpu / jobs.len().max(1) as u32);
        let times = times.unwrap_or_else(|| {
            (0..jobs.len() as u32).rev().map(|later| [part * (later + 1), part * later]).collect()
        });
        self.trace(&submitted, &times, started);

        self.run.change(|schedule| {
            let mut overhead = on_gpu + on_host;
            for (&(job, ..), &[start, end]) in jobs.iter().zip(&times) {
                overhead = overhead.saturating_sub(start - end);
                schedule.ran(self.run.net, job, Some((start - end).as_secs_f64()));
            }
            if is_timed || jobs.is_empty() {
                schedule
                    .estimates
                    .observe_overhead(batch.uploaded + batch.downloaded, overhead.as_secs_f64());
            }
            schedule.memory.landed = *ticket;
            schedule.memory.traffic.submissions += 1;
        });
        Ok(())
    }

    fn trace(&self, Submitted { batch, jobs, .. }: &Submitted, times: &[[Duration; 2]], started: Instant) {
        let Some(trace) = &self.run.session().options.trace else { return };
        let (gpu, transfers, mut free) = (Track::Gpu(0), Track::Transfers(0), started);
        if batch.uploaded > 0 {
            trace.add(
                transfers,
                "to the GPU".into(),
                batch.begun,
                Some(batch.submitted - batch.begun),
                batch.uploaded,
            );
        }
        if batch.downloaded > 0 {
            trace.span(transfers, "to the host", self.finished, batch.downloaded);
        }
        for (&(_, codelet, workgroups), span) in jobs.iter().zip(times) {
            // Dispatches can overlap, and a track's spans cannot.
            let [start, end] = span.map(|before| self.finished.checked_sub(before).unwrap_or(free).max(free));
            trace.add(gpu, self.run.net.tiles.codelets[codelet].name.clone(), start, Some(end - start), 0);
            trace.add(gpu, "busy work-groups".into(), start, None, workgroups);
            free = end;
        }
        trace.add(gpu, "busy work-groups".into(), self.finished, None, 0);
        trace.reading(gpu, "queued codelets", (self.run.state().schedule.given[1] - jobs.len()) as u64);
    }
}
