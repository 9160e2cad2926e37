//! Runs inside an application's frame loop: recorded into its encoder, with no host between their epochs.

mod commands;
mod feed_drain;
mod receipt;

use std::sync::Arc;

pub use receipt::Receipt;
use taskfront_shaders::Values;
use taskfront_shaders::layout::MAX_DISPATCHES;
use wgpu::BufferUsages;

use self::commands::Commands;
use self::feed_drain::FeedDrain;
use self::receipt::Expected;
use crate::gpu::frames::Frames;
use crate::gpu::queues::Queues;
use crate::gpu::{GpuProgram, Start, Word};
use crate::{Error, Program, Result, Run, RunOptions};

/// The size of an `Account` of `feed_drain.wgsl`.
const ACCOUNT_WORDS: usize = 3;

/// Records runs of one program into command encoders. It owns their queues, so keep it from frame to frame.
///
/// A recorded run has no host to spill to or to grow its buffers. What does not fit, or does not finish, is an error
/// in its [`Receipt`]. Any number of runs may be in flight.
///
/// ```
/// # use taskfront::{Runtime, Source, gpu::Gpu};
/// let wgsl = "
///     /// @emit
///     fn square(value: u32) {}
///
///     /// @range
///     fn visit(i: u32) { square(i * i); }";
/// let gpu = Gpu::new()?;
/// let program = Runtime::new().gpu(&gpu).compile(Source::new("squares.wgsl", wgsl))?;
/// let (squares, count) = (gpu.zeroed_buffer(400)?, gpu.zeroed_buffer(4)?);
/// let mut recorder = program.recorder()?;
/// recorder.emit_to("square", &squares, count.slice(..))?;
///
/// let mut encoder = gpu.device().create_command_encoder(&Default::default());
/// let receipt = recorder.record(&mut encoder, program.task::<(), ()>("visit")?.run_range((), 90), 2)?;
/// gpu.queue().submit([encoder.finish()]);
///
/// assert_eq!(receipt.wait()?.tasks, 90);
/// assert_eq!(gpu.read::<u32>(&count)?, [90]);
/// # Ok::<(), taskfront::Error>(())
/// ```
#[derive(Debug)]
pub struct Recorder {
    program: GpuProgram,
    feed_drain: FeedDrain,
    /// By output: the buffer for its records, and the place for their count.
    outputs: Vec<Option<(wgpu::Buffer, Word)>>,
    /// The device memory of the last run.
    room: Option<Arc<Room>>,
}

/// The runtime's own buffers. A queue runs its submissions in order, so each recording can use them afresh.
#[derive(Debug)]
struct Room {
    queues: Queues,
    /// What `entries` starts each run with.
    flow_table: wgpu::Buffer,
    pool: Frames,
    /// The accounts of the roots, and then of each output.
    counts: wgpu::Buffer,
}

impl Program {
    /// A recorder for runs of this program on [its first GPU](Self::first_gpu). It refuses a program by name if that has an `@argmin`, an `@argmax`,
    /// `print`, an output that returns an index, more than 128 bytes of arguments or of a wait, or an `f16` among arguments or in a record.
    pub fn recorder(&self) -> Result<Recorder> {
        if let Some((name, _)) = self.parsed().goals().next() {
            return Err(Error::Invalid(format!(
                "a run with an argmin or argmax, such as `{name}`, cannot be recorded"
            )));
        }
        let (parsed, has_halves) = (self.parsed(), |values: &Values| !values.has_whole_words());
        let large =
            (0..parsed.kinds()).find(|&kind| parsed.is_large(kind)).map(|kind| &parsed.shown_task(kind).name);
        let mut halves = parsed
            .declared_tasks()
            .iter()
            .map(|task| &task.arguments)
            .chain(parsed.outputs.iter().map(|output| &output.record));
        let refused = [
            parsed.prints.first().map(|print| format!("`print`, as on line {}", print.line)),
            parsed
                .indexed
                .first()
                .map(|output| format!("an output that returns an index, such as `{}`", output.name)),
            large.map(|name| format!("more than 128 bytes of arguments or of a wait, as `{name}` has")),
            halves.any(has_halves).then(|| "an `f16` among arguments or in a record".into()),
            parsed.is_profiled().then(|| "a profile".into()),
        ];
        if let Some(form) = refused.into_iter().flatten().next() {
            return Err(Error::Invalid(format!("a run with {form} cannot be recorded")));
        }
        let outputs = vec![None; self.parsed().outputs.len()];
        let program = self.first_gpu()?.clone();
        Ok(Recorder { feed_drain: FeedDrain::new(&program)?, program, outputs, room: None })
    }
}

impl Recorder {
    /// The most dispatches in a budget.
    pub const MOST_DISPATCHES: u32 = MAX_DISPATCHES;

    /// Sends the output of this name to `records` in the runs that are recorded from now on. It is a storage buffer with
    /// no other use in them.
    ///
    /// The number of records is copied to the four bytes of `count`, such as the instance count of an indirect draw. It is
    /// never more than `records` holds.
    pub fn emit_to(&mut self, name: &str, records: &wgpu::Buffer, count: wgpu::BufferSlice) -> Result<()> {
        let place = self.program.parsed().outputs.iter().position(|output| output.name == name);
        let place = place.ok_or_else(|| Error::Invalid(format!("the program has no output `{name}`")))?;
        let least = self.program.parsed().outputs[place].record.bytes;
        self.program.gpu().check_buffer(
            records,
            &format!("the buffer for `{name}`"),
            BufferUsages::STORAGE,
            least,
        )?;
        let count = Word::new(count, &format!("the count of `{name}`"), BufferUsages::COPY_DST)?;
        self.outputs[place] = Some((records.clone(), count));
        Ok(())
    }

    /// Records `run`, as a budget of this many `dispatches`. It neither submits nor waits, and an error leaves
    /// the encoder as it was.
    ///
    /// The roots must return nothing. Of the run's options, the timeout, cancel handle and progress callback have no
    /// part here, and [`RunOptions::queue_memory`] makes the queues as long as it allows.
    pub fn record<T>(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        run: Run<T>,
        dispatches: u32,
    ) -> Result<Receipt> {
        let (program, start, resources) =
            (self.program.clone(), self.check(&run, dispatches)?, run.resources(self.program.gpu())?);
        let (room, roots) = (self.make_room(&run.options)?, start.on_device(&program)?);
        self.check_apart(resources.iter().filter_map(|resource| resource.buffer()).chain([&roots.0]))?;
        let epochs = program.pacer(&room.queues.geometry, &run.options).recording(dispatches);
        let commands = Commands::new(self, &room, epochs, &resources, start.task(), roots)?;
        commands.encode(encoder);

        let (Commands { rooms, staging, .. }, tasks_in_each) = (commands, start.tasks_in_each());
        let expected = Expected { program, room, rooms, tasks_in_each, fuel: run.options.fuel };
        Ok(Receipt::new(encoder, staging, expected))
    }

    fn check<'a, T>(&self, run: &'a Run<T>, dispatches: u32) -> Result<&'a Start> {
        let (parsed, start) = (self.program.parsed(), run.start.as_ref().map_err(Error::clone)?);
        let problem = if !std::ptr::eq(parsed, &**run.program.parsed()) {
            "the run is of another program than the recorder".into()
        } else if !(1..=MAX_DISPATCHES).contains(&dispatches) {
            format!("a budget is 1 to {MAX_DISPATCHES} dispatches, not {dispatches}")
        } else if parsed.tasks[start.task()].result.words() > 0 {
            format!(
                "`{}` has a result, which a recorded run has no place for",
                parsed.tasks[start.task()].name
            )
        } else if let Some(place) = self.outputs.iter().position(Option::is_none) {
            format!("the output `{}` has no buffer: see `Recorder::emit_to`", parsed.outputs[place].name)
        } else {
            run.options.refuse_long_run("a recorded run")?;
            return run.options.seed_keys(parsed.goals()).map(|_| start);
        };
        Err(Error::Invalid(problem))
    }

    /// Outputs are drained between epochs, so one that shared a buffer with the run's `inputs` would overwrite them.
    fn check_apart<'a>(&'a self, inputs: impl Iterator<Item = &'a wgpu::Buffer> + Clone) -> Result<()> {
        let outputs = || self.outputs.iter().flatten();
        for ((records, count), output) in outputs().zip(&self.program.parsed().outputs) {
            let uses = inputs.clone().chain(outputs().flat_map(|(records, count)| [records, &count.buffer]));
            if uses.filter(|&other| other == records).count() > 1
                || outputs().filter(|(_, other)| other == count).count() > 1
            {
                return Err(Error::Invalid(format!(
                    "the buffer for `{}`, or the place for its count, has another use in the run",
                    output.name
                )));
            }
        }
        Ok(())
    }

    /// The last run's buffers, unless `options` call for others.
    fn make_room(&mut self, options: &RunOptions) -> Result<Arc<Room>> {
        let (gpu, parsed, (geometry, shrunk)) =
            (self.program.gpu(), self.program.parsed(), self.program.plan(options, false)?);
        let pool = Frames::fixed(parsed, &geometry, self.program.pacer(&geometry, options).popped_fronts());
        if let Some(room) =
            self.room.clone().filter(|room| room.queues.geometry == geometry && room.pool == pool)
        {
            return Ok(room);
        }
        options.on_warning.iter().zip(&shrunk).for_each(|(listener, warning)| listener(warning));
        // Only the outputs' outflows have room, since there is no host to spill to.
        let end = |flow| if parsed.output_rings().contains(&flow) { geometry.flow_capacity(flow) } else { 0 };
        let room = Room {
            flow_table: gpu.buffer(&geometry.flow_table(end, 0))?,
            queues: Queues { frames: gpu.zeroed_buffer(pool.bytes())?, ..Queues::new(gpu, geometry)? },
            pool,
            counts: gpu.zeroed_buffer((4 * ACCOUNT_WORDS * (1 + parsed.outputs.len())) as u64)?,
        };
        Ok(self.room.insert(Arc::new(room)).clone())
    }
}
