//! Running an executable's kernels on one thread.

use std::ops::Range;
use std::sync::PoisonError;

use taskfront_shaders::batch::{FUEL_PARAMETER, Table};
use web_time::Instant;

use crate::executable::Scratch;
use crate::frame::{self, COLUMN_STRIDE, MASK_WORDS, MOST_LANES, MOST_TASKS};
use crate::kernel::Form;
use crate::{Buffer, Calls, Executable, Rows, Sink};

/// Vector code reads up to this many words past the end of a batch's last column, so those must be there.
pub const PADDING: usize = MOST_LANES as usize;

/// How a task has ended its batch at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trap {
    /// Its line, above the number of its fault's bit.
    pub failure: u32,
    /// Its row in the batch.
    pub row: usize,
}

/// One thread's use of an [`Executable`], with the buffers of one run.
pub struct Runner<'a> {
    executable: &'a Executable,
    /// The program's buffers, and then its constant arrays. The frame has the address and the length of each.
    buffers: Vec<Buffer<'a>>,
    scratch: Scratch,
    /// Where the aligned frame starts in the scratch memory.
    start: usize,
    /// The kernel that has run last.
    last: usize,
    /// The lanes of all the vectors that it has run, whether they had a task or not.
    pub lanes: u64,
}

impl Executable {
    /// A runner whose tasks have these `buffers`, and this much `fuel` each.
    ///
    /// # Panics
    ///
    /// Unless there is a buffer for each of the program's variables, which has at least its type's size and less than
    /// 8 GiB, and is writable if the variable is. Native code relies on all that.
    pub fn runner<'a>(&'a self, buffers: &[Buffer<'a>], fuel: u32) -> Runner<'a> {
        assert_eq!(buffers.len(), self.buffers.len(), "there is a buffer for each variable");
        for (buffer, &(least, is_written)) in buffers.iter().zip(&self.buffers) {
            assert!(
                (least..1 << 31).contains(&buffer.words())
                    && is_written == matches!(buffer, Buffer::Writable(_))
            );
        }
        let spare = self.spare.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let scratch = spare.unwrap_or_else(|| Scratch {
            frame: vec![0; self.frame_words()],
            timings: self.kernels.iter().map(|kernel| kernel.timing.clone()).collect(),
            registers: self.kernels.iter().map(|_| Default::default()).collect(),
        });
        let start = scratch.frame.as_ptr().addr().wrapping_neg() / 4 % MOST_LANES as usize;
        let buffers = buffers.iter().copied().chain([Buffer::ReadOnly(&self.constants)]).collect();
        let mut runner = Runner { executable: self, buffers, scratch, start, last: 0, lanes: 0 };

        let frame = &mut runner.scratch.frame[start..];
        for (number, buffer) in (0..).zip(&runner.buffers) {
            let address = match buffer {
                Buffer::ReadOnly(words) => words.as_ptr().expose_provenance(),
                Buffer::Writable(cells) => cells.as_ptr().expose_provenance(),
            } as u64;
            let words = [address as u32, (address >> 32) as u32, buffer.words() as u32];
            frame[frame::buffer(number) as usize..][..3].copy_from_slice(&words);
        }
        frame[(frame::PARAMETERS + FUEL_PARAMETER) as usize] = fuel.min(i32::MAX as u32);
        // An earlier runner may have left rows in its tables.
        for table in self.kernels.iter().flat_map(|kernel| &kernel.places.tables) {
            frame[table.count as usize] = 0;
            table.mask.into_iter().for_each(|mask| frame[mask as usize..][..MASK_WORDS].fill(0));
        }
        runner
    }
}

impl Runner<'_> {
    /// Gives tasks the `bits` of the best value so far of an `output` that has a goal.
    pub fn set_bound(&mut self, output: usize, bits: u32) {
        self.scratch.frame[self.start..][..frame::CURSOR as usize]
            [(frame::PARAMETERS + FUEL_PARAMETER) as usize + 1 + output] = bits;
    }

    /// About how long a task of this `kind` takes.
    #[inline]
    pub fn nanoseconds(&self, kind: usize) -> f32 {
        self.scratch.timings[kind].nanoseconds
    }

    /// How many tasks of this `kind` take about [`BATCH_NANOSECONDS`](crate::BATCH_NANOSECONDS).
    #[inline]
    pub fn batch(&self, kind: usize) -> usize {
        self.scratch.timings[kind].batch
    }

    /// Runs a `part` of a batch of `tasks` of a `kind`. The rows that they make wait for [`Self::drain`], which must come
    /// before another batch. Only a table that passes [`MOST_TASKS`] rows goes to `overflow` at once.
    ///
    /// # Panics
    ///
    /// Unless `tasks` has each of the kind's columns, and [`PADDING`] after the last, and `part` starts at a multiple of that.
    #[inline(always)]
    pub fn run(
        &mut self,
        kind: usize,
        tasks: Rows,
        part: Range<usize>,
        overflow: &mut Sink,
    ) -> Result<(), Trap> {
        let end = self.executable.kernels[kind].last_column * tasks.stride.min(tasks.words.len())
            + part.end
            + PADDING;
        assert!(
            part.start.is_multiple_of(PADDING)
                && part.start < part.end
                && part.end <= MOST_TASKS
                && end <= tasks.words.len()
        );
        let timing = &mut self.scratch.timings[kind];
        if timing.is_due(part.len()) {
            return self.run_timed(kind, tasks, part, overflow);
        }
        let in_vectors = timing.prefers_vectors(part.len());
        self.run_form(kind, in_vectors, tasks, part, overflow)
    }

    #[inline(never)]
    fn run_timed(
        &mut self,
        kind: usize,
        tasks: Rows,
        part: Range<usize>,
        overflow: &mut Sink,
    ) -> Result<(), Trap> {
        let (timing, mut done, count) = (&self.scratch.timings[kind], part.start, part.len());
        let vectors = if timing.wants_trial(count) { timing.vectors_in_trial(count) } else { 0 };
        let in_trial = vectors * timing.lanes;
        let mut time = |runner: &mut Self, in_vectors: bool, count: usize| {
            let (started, part) = (Instant::now(), done..done + count);
            done += count;
            runner
                .run_form(kind, in_vectors, tasks, part, overflow)
                .map(|()| started.elapsed().as_nanos() as f32)
        };
        if vectors > 0 {
            let times = [time(self, false, in_trial)?, time(self, true, in_trial)?];
            self.scratch.timings[kind].record_trial(times, vectors);
        }
        let rest = count - 2 * in_trial;
        if rest > 0 {
            let nanoseconds = time(self, self.scratch.timings[kind].prefers_vectors(rest), rest)?;
            self.scratch.timings[kind].record(nanoseconds, rest);
        }
        Ok(())
    }

    #[inline(always)]
    fn run_form(
        &mut self,
        kind: usize,
        in_vectors: bool,
        tasks: Rows,
        part: Range<usize>,
        overflow: &mut Sink,
    ) -> Result<(), Trap> {
        let (kernel, frame) = (&self.executable.kernels[kind], &mut self.scratch.frame[self.start..]);
        let width = if in_vectors { self.executable.path().lanes() as usize } else { 1 };
        self.last = kind;
        self.lanes += ((part.len() + width - 1) & !(width - 1)) as u64;
        let code = match &kernel.form {
            Form::Interpreted(script) => {
                script.run(&mut self.scratch.registers[kind], frame, &self.buffers, tasks, part, overflow)
            }
            // SAFETY: `runner` has sized and aligned the frame, and given it the address and length of each buffer, which
            // suits its variable and is borrowed by `self`. Only kernels of this executable have written to it since. `run`
            // has checked the batch.
            #[cfg(target_arch = "x86_64")]
            Form::Native(scalar, vector) => unsafe {
                vector.as_ref().filter(|_| in_vectors).unwrap_or(scalar).run(frame, tasks, part, overflow)
            },
        };
        match code {
            0 => Ok(()),
            failure => Err(Trap { failure, row: frame[frame::ROW as usize] as usize }),
        }
    }

    /// Whether to [`call`](Self::call) a lone task of this `kind`. One that is due to be timed is run as a batch.
    #[inline]
    pub fn prefers_call(&mut self, kind: usize) -> bool {
        self.executable.kernels[kind].calls_in_order && !self.scratch.timings[kind].is_due(1)
    }

    /// Runs the first of `tasks`, of this `kind`, with the calls that it makes in order, and theirs. It stops once it has taken about as
    /// long as the `most` short tasks do, or at a join of another sort. [`Self::calls`] then has what is left, and the tables wait as after
    /// [`Self::run`].
    ///
    /// # Panics
    ///
    /// Unless the kind makes calls in order, as [`Self::prefers_call`] tells.
    #[inline]
    pub fn call(&mut self, kind: usize, tasks: Rows, most: usize, overflow: &mut Sink) -> Result<(), Trap> {
        let Executable { kernels, call_stack, .. } = self.executable;
        let (stack, start) =
            call_stack.as_ref().filter(|_| kernels[kind].calls_in_order).expect("it makes calls");
        stack.start(&mut self.scratch.frame[self.start + start..], kind, tasks, most.min(MOST_TASKS));
        self.run_form(kernels.len() - 1, false, tasks, 0..1, overflow)
    }

    /// What the last [`call`](Self::call) has left.
    #[inline]
    pub fn calls(&self) -> Calls<'_> {
        let (layout, start) = self.executable.call_stack.as_ref().expect("there has been a call");
        Calls { layout, words: &self.scratch.frame[self.start + start..] }
    }

    /// The results of the first so many `tasks` of a batch of this `kind`, unless it has none or they have all joined. The
    /// row of a task that has joined has any words.
    #[inline]
    pub fn results(&self, kind: usize, tasks: usize) -> Option<Rows<'_>> {
        let (frame, tables) =
            (&self.scratch.frame[self.start..], &self.executable.kernels[kind].places.tables);
        let (mut start, mut joined) = (None, 0);
        for place in tables {
            match place.table {
                Table::Results => start = Some(place.start as usize),
                Table::Joins(_) => joined += frame[place.count as usize] as usize,
                _ => {}
            }
        }
        start.filter(|_| joined < tasks).map(|start| Rows {
            words: &frame[start..],
            stride: COLUMN_STRIDE as usize,
            count: tasks,
        })
    }

    /// Gives `sink` each table to which the so many `tasks` of the last batch have appended, and empties it. A table of joins comes
    /// with a bit for each task, which is set if the task has a row in it.
    #[inline]
    pub fn drain(&mut self, tasks: usize, mut sink: impl FnMut(Table, Rows, &[u32])) {
        let frame = &mut self.scratch.frame[self.start..];
        for place in &self.executable.kernels[self.last].places.tables {
            let count = std::mem::take(&mut frame[place.count as usize]) as usize;
            if count > 0 {
                let mask = place.mask.map_or(0..0, |mask| mask as usize..mask as usize + tasks.div_ceil(32));
                sink(
                    place.table,
                    Rows { words: &frame[place.start as usize..], stride: COLUMN_STRIDE as usize, count },
                    &frame[mask.clone()],
                );
                match &mut frame[mask] {
                    [] => {}
                    [word] => *word = 0,
                    words => words.fill(0),
                }
            }
        }
    }
}

impl Drop for Runner<'_> {
    fn drop(&mut self) {
        self.executable
            .spare
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(std::mem::take(&mut self.scratch));
    }
}
