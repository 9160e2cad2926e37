//! Native code for x86-64 processors that have AVX2.
//!
//! # Why the code stays in its memory
//!
//! It reads the batch, and reads and writes the frame, at offsets that are fixed when it is compiled, or that a table's
//! count or a task's row bounds. It reaches a buffer or a local array only by an index that the lowering has clamped, or that
//! [a bound](crate::passes) shows to need no clamp, and only for a lane that is active. It reaches a [call stack](crate::call_stack) only near a record that it
//! or [`CallStack::start`](crate::call_stack::CallStack::start) has written, and runs no task whose record lacks room after it. Tasks may race on a writable
//! buffer. Each such access is of aligned words, and for each word, or each atomic of 64 bits, it is what a relaxed atomic one would be.

mod assembler;
mod atomics;
mod doubles;
mod scalar;
mod vector;

use std::ops::Range;

use memmap2::{Mmap, MmapMut};
use taskfront_shaders::lower::{RowFunction, Wide};

use crate::frame::{self, COLUMN_STRIDE, MOST_LANES, Places, TablePlace};
use crate::ir::Target;
use crate::passes::Listing;
use crate::{Rows, Sink};

/// An instruction has 31 bits for an offset in the frame.
const MOST_FRAME_WORDS: u64 = 1 << 28;

/// A kernel in native code.
pub struct Routine {
    /// The constants, and then the instructions.
    memory: Mmap,
    entry: usize,
    frame_words: usize,
    /// Where its [`Memory::Locals`](crate::ir::Memory::Locals) start in the frame.
    pub locals: usize,
    lanes: usize,
    requests: Vec<Request>,
}

/// What native code can ask of [`serve`], by its place in a list.
#[derive(Clone, Copy)]
enum Request {
    /// Empty this table.
    Overflow(TablePlace),
    /// Put this function of the first two rows of arguments in the row of low words.
    Call(RowFunction),
    /// The same, from four rows to two.
    Wide(Wide),
}

/// What an emitter has made.
struct Emitted {
    constants: Vec<u32>,
    instructions: Vec<u8>,
    requests: Vec<Request>,
}

/// What [`serve`] needs of the call of a routine that it is in.
struct Caller<'a, 'b> {
    routine: &'a Routine,
    frame: *mut u32,
    overflow: &'a mut Sink<'b>,
}

/// Where a routine has its spilled variables and its local arrays in the frame. Each word of those is a row of `lanes`.
#[derive(Clone, Copy)]
struct Variables {
    slots: u32,
    locals: u32,
    lanes: u32,
}

impl Routine {
    /// An error says why the code cannot be had.
    pub fn new(listing: &Listing, places: &Places, target: Target) -> Result<Self, String> {
        let (lanes, allocation) = match target {
            Target::Scalar => (1, scalar::allocate(listing)),
            _ => (if target == Target::Avx2 { 8 } else { 16 }, vector::allocate(listing, target)),
        };
        let rows = allocation.slots * if target == Target::Scalar { scalar::WORDS_IN_A_SLOT } else { 1 };
        let frame_words = u64::from(places.end) + u64::from(rows + listing.local_words) * u64::from(lanes);
        if frame_words > MOST_FRAME_WORDS {
            return Err("the program is too large for the CPU: its variables take more than 1 GiB".into());
        }
        let variables = Variables { slots: places.end, locals: places.end + rows * lanes, lanes };
        let emit = if target == Target::Scalar { scalar::emit } else { vector::emit };
        let Emitted { constants, instructions, requests } =
            emit(listing, &allocation, &places.tables, variables);

        let bytes = Vec::from_iter(constants.iter().flat_map(|word| word.to_ne_bytes()).chain(instructions));
        let memory = MmapMut::map_anon(bytes.len()).and_then(|mut memory| {
            memory.copy_from_slice(&bytes);
            memory.make_exec()
        });
        let memory =
            memory.map_err(|error| format!("the system gives no memory for native code: {error}"))?;
        Ok(Self {
            memory,
            entry: 4 * constants.len(),
            frame_words: frame_words as usize,
            locals: variables.locals as usize,
            lanes: lanes as usize,
            requests,
        })
    }

    pub fn frame_words(&self) -> usize {
        self.frame_words
    }

    /// Runs the `rows` of `tasks`. Returns the code of a trap, or 0.
    ///
    /// # Safety
    ///
    /// `frame` has [`Self::frame_words`], and is aligned to a vector. It has the address and the length of a live buffer
    /// for each of the program's variables, which is as large as its type, and is made of atomics if tasks write to it.
    /// No table's count is above [`MOST_TASKS`](frame::MOST_TASKS). `rows` is not empty, and ends there or sooner. `tasks`
    /// has those rows of each column of the kernel's kind, with a vector's words after the last.
    #[inline]
    pub unsafe fn run(&self, frame: &mut [u32], tasks: Rows, rows: Range<usize>, overflow: &mut Sink) -> u32 {
        let frame = frame.as_mut_ptr();
        let mut caller = Caller { routine: self, frame, overflow };
        let arguments = [
            (frame::CURSOR, tasks.words.as_ptr().expose_provenance() + 4 * rows.start),
            (frame::INPUT_STRIDE, tasks.stride.wrapping_mul(4)),
            (frame::ROW, rows.start),
            (frame::END, rows.end),
            (frame::CALLER, (&raw mut caller).expose_provenance()),
        ];
        // SAFETY: those offsets are even and in the frame. The memory holds a function of this type at `entry`, which
        // stays in its memory under the caller's conditions, as the head of this file argues.
        unsafe {
            arguments
                .into_iter()
                .for_each(|(offset, value)| frame.add(offset as usize).cast::<usize>().write(value));
            let entry: unsafe extern "sysv64" fn(*mut u32, *const u8) -> u32 =
                std::mem::transmute(self.memory.as_ptr().add(self.entry));
            entry(frame, self.memory.as_ptr())
        }
    }
}

/// Carries out the request of this `number`. A routine calls it with what [`Routine::run`] has left in the frame.
extern "sysv64" fn serve(Caller { routine, frame, overflow }: &mut Caller, number: u32) {
    // SAFETY: `Routine::run` holds the only borrow of the frame, and its routine is waiting for this call.
    let frame = unsafe { std::slice::from_raw_parts_mut(*frame, routine.frame_words) };
    let (operands, results) =
        frame[frame::ARGUMENTS as usize..].split_at_mut((frame::LOW_ROW * MOST_LANES) as usize);
    let (row, (low, high)) =
        (|row: usize| &operands[row * MOST_LANES as usize..], results.split_at_mut(MOST_LANES as usize));
    match routine.requests[number as usize] {
        Request::Call(function) => function(&mut low[..routine.lanes], [0, 1, 0].map(row)),
        Request::Wide(operation) => {
            operation.on_rows([&mut low[..routine.lanes], high], [0, 1, 2, 3].map(row))
        }
        Request::Overflow(TablePlace { table, count, start, .. }) => {
            let count = std::mem::take(&mut frame[count as usize]) as usize;
            overflow(table, Rows { words: &frame[start as usize..], stride: COLUMN_STRIDE as usize, count });
        }
    }
}
