//! Running an executable's kernels on one thread.

use std::sync::PoisonError;
use std::time::Instant;

use taskfront_shaders::batch::{FUEL_PARAMETER, Trap};

use crate::executable::{Form, Scratch};
use crate::frame::{self, COLUMN_STRIDE, MOST_LANES, MOST_TASKS};
use crate::{Buffer, Executable, Rows, Sink};

/// Vector code reads up to this many words past the end of a batch's last column, so those must be there.
pub const PADDING: usize = MOST_LANES as usize;

/// One thread's use of an [`Executable`], with the buffers of one run.
pub struct Runner<'a> {
    executable: &'a Executable,
    /// The program's buffers, and then its constant arrays. The frame has the address and the length of each.
    buffers: Vec<Buffer<'a>>,
    scratch: Scratch,
    /// Where the aligned frame starts in the scratch memory.
    start: usize,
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
        let mut runner = Runner { executable: self, buffers, scratch, start, lanes: 0 };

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
        self.kernels
            .iter()
            .flat_map(|kernel| &kernel.places.tables)
            .for_each(|table| frame[table.count as usize] = 0);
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

    /// Runs `tasks` of a `kind`. The rows that they make wait for [`Self::drain`], which must come before another kind
    /// runs. Only a table that passes [`MOST_TASKS`] rows goes to `overflow` at once.
    ///
    /// # Panics
    ///
    /// Unless `tasks` has each of the kind's columns, and [`PADDING`] after the last.
    #[inline]
    pub fn run(&mut self, kind: usize, tasks: Rows, overflow: &mut Sink) -> Result<(), Trap> {
        let timing = &mut self.scratch.timings[kind];
        if timing.is_due(tasks.count) {
            return self.run_timed(kind, tasks, overflow);
        }
        let in_vectors = timing.prefers_vectors(tasks.count);
        self.run_form(kind, in_vectors, tasks, overflow)
    }

    fn run_timed(&mut self, kind: usize, tasks: Rows, overflow: &mut Sink) -> Result<(), Trap> {
        let (timing, mut done) = (&self.scratch.timings[kind], 0);
        let vectors = if timing.wants_trial(tasks.count) { timing.vectors_in_trial(tasks.count) } else { 0 };
        let in_trial = vectors * timing.lanes;
        let mut time = |runner: &mut Self, in_vectors: bool, count: usize| {
            let (started, part) = (Instant::now(), tasks.part(done..done + count));
            done += count;
            runner.run_form(kind, in_vectors, part, overflow).map(|()| started.elapsed().as_nanos() as f32)
        };
        if vectors > 0 {
            let times = [time(self, false, in_trial)?, time(self, true, in_trial)?];
            self.scratch.timings[kind].record_trial(times, vectors);
        }
        let rest = tasks.count - 2 * in_trial;
        if rest > 0 {
            let nanoseconds = time(self, self.scratch.timings[kind].prefers_vectors(rest), rest)?;
            self.scratch.timings[kind].record(nanoseconds, rest);
        }
        Ok(())
    }

    #[inline]
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    fn run_form(
        &mut self,
        kind: usize,
        in_vectors: bool,
        tasks: Rows,
        overflow: &mut Sink,
    ) -> Result<(), Trap> {
        let (kernel, frame) = (&self.executable.kernels[kind], &mut self.scratch.frame[self.start..]);
        let last_column = self.executable.layout().kinds[kind].columns().saturating_sub(1);
        let end = last_column.saturating_mul(tasks.stride).saturating_add(tasks.count + PADDING);
        assert!((1..=MOST_TASKS).contains(&tasks.count) && end <= tasks.words.len());
        let width = if in_vectors { self.executable.path().lanes() as usize } else { 1 };
        self.lanes += ((tasks.count + width - 1) & !(width - 1)) as u64;
        let code = match &kernel.form {
            Form::Interpreted(script) => {
                script.run(&mut self.scratch.registers[kind], frame, &self.buffers, tasks, overflow)
            }
            // SAFETY: `runner` has sized and aligned the frame, and given it the address and length of each buffer, which
            // suits its variable and is borrowed by `self`. Only kernels of this executable have written to it since. The
            // batch has just been checked.
            #[cfg(target_arch = "x86_64")]
            Form::Native(scalar, vector) => unsafe {
                vector.as_ref().filter(|_| in_vectors).unwrap_or(scalar).run(frame, tasks, overflow)
            },
        };
        match code {
            0 => Ok(()),
            _ if code == Trap::OutOfFuel as u32 => Err(Trap::OutOfFuel),
            _ => Err(Trap::TooManySpawns),
        }
    }

    /// Gives `sink` each table to which tasks of this `kind` have appended, and empties it.
    #[inline]
    pub fn drain(&mut self, kind: usize, mut sink: impl FnMut(taskfront_shaders::batch::Table, Rows)) {
        let frame = &mut self.scratch.frame[self.start..];
        for place in &self.executable.kernels[kind].places.tables {
            let count = std::mem::take(&mut frame[place.count as usize]) as usize;
            if count > 0 {
                sink(
                    place.table,
                    Rows { words: &frame[place.start as usize..], stride: COLUMN_STRIDE as usize, count },
                );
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
