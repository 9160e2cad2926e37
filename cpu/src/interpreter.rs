//! The portable path. Each variable is a row of lanes, and each instruction is a loop over rows that rustc vectorises.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use smallvec::SmallVec;
use taskfront_shaders::batch::Table;
use taskfront_shaders::lower::{RowFunction, Wide, halves, joined};

use crate::frame::{self, COLUMN_STRIDE, MOST_TASKS, Places, TablePlace};
use crate::ir::{Memory, Op, Operand, Update};
use crate::passes::Listing;
use crate::passes::allocate::{Place, allocate};
use crate::{Buffer, Rows, Sink};

/// A kernel has fewer lanes where its variables would otherwise take more words than this.
const MOST_WORDS: usize = 1 << 20;

/// A kernel for the interpreter.
pub struct Script {
    steps: Vec<Step>,
    /// By label, the position that it names.
    positions: Vec<usize>,
    /// What each row starts as. Those of the constants never change.
    rows: Vec<u32>,
    lanes: usize,
    tables: Vec<TablePlace>,
    /// Where [`Memory::Locals`] is in the frame. Each of its words is a row.
    locals: Range<usize>,
}

struct Step {
    op: Op,
    /// The function of [`Op::Compute`].
    function: Option<RowFunction>,
    to: Option<usize>,
    operands: SmallVec<[usize; 4]>,
}

/// One thread's rows for a kernel. Each result is computed in the last, which then changes places with its variable's.
/// The one before that has [high words](Op::High).
#[derive(Default)]
pub struct Registers(Vec<Vec<u32>>);

impl Script {
    pub fn new(listing: &Listing, places: &Places, most_lanes: u32) -> Self {
        let allocation = allocate(listing, &[0], |_| 0);
        let (mut rows, mut constants) = (vec![0; allocation.slots as usize], HashMap::new());
        let mut row = |operand| match operand {
            Operand::Constant(value) => *constants.entry(value).or_insert_with(|| {
                rows.push(value);
                rows.len() - 1
            }),
            Operand::Variable(variable) => match allocation.places[variable as usize] {
                Some(Place::Slot(slot)) => slot as usize,
                _ => unreachable!("there are no registers"),
            },
        };
        let (mut steps, mut positions) = (Vec::new(), vec![0; listing.names.labels as usize]);
        for instruction in &listing.code {
            match instruction.op {
                Op::Label(label) => positions[label as usize] = steps.len(),
                op => steps.push(Step {
                    op,
                    function: if let Op::Compute(primitive) = op { Some(primitive.on_rows()) } else { None },
                    to: instruction.to.map(|to| row(to.into())),
                    operands: instruction.operands.iter().map(|&operand| row(operand)).collect(),
                }),
            }
        }
        let (start, local_words) = (places.end as usize, listing.local_words as usize);
        let lanes = (MOST_WORDS / (rows.len() + local_words + 1)).clamp(1, most_lanes as usize);
        Self {
            steps,
            positions,
            rows,
            lanes,
            tables: places.tables.clone(),
            locals: start..start + local_words * lanes,
        }
    }

    pub fn frame_words(&self) -> usize {
        self.locals.end
    }

    /// Runs the rows `part` of `tasks`. Returns the code of a trap, or 0.
    pub fn run(
        &self,
        Registers(rows): &mut Registers,
        frame: &mut [u32],
        buffers: &[Buffer],
        tasks: Rows,
        part: Range<usize>,
        overflow: &mut Sink,
    ) -> u32 {
        if rows.is_empty() {
            rows.extend(self.rows.iter().chain(&[0, 0]).map(|&value| vec![value; self.lanes]));
        }
        let (mut position, mut first, mut lanes) = (0, part.start, part.len().min(self.lanes));
        while let Some(Step { op, function, to, operands }) = self.steps.get(position) {
            position += 1;
            let (rows, [high, spare]) = rows.split_last_chunk_mut().expect("there are two spare rows");
            let (result, row) =
                (&mut spare[..lanes], |place: usize| &rows[operands[place.min(operands.len() - 1)]][..lanes]);
            let mask = || row(usize::MAX);
            let active =
                || (0..).zip(mask()).filter_map(|(lane, &is_active)| (is_active != 0).then_some(lane));
            let local = |lane: usize, offset: u32| {
                self.locals.start + (row(0)[lane] + offset) as usize * self.lanes + lane
            };
            let word = |lane: usize, offset: u32| (row(0)[lane] + offset) as usize;
            match *op {
                Op::Compute(_) => function.expect("it computes")(result, [row(0), row(1), row(2)]),
                Op::Copy => result.copy_from_slice(row(0)),
                Op::Input(column) => result.copy_from_slice(&tasks.column(column as usize)[first..][..lanes]),
                Op::Parameter(offset) => result.fill(frame[offset as usize]),
                Op::Lanes => result.fill(u32::MAX),
                Op::Load(Memory::Locals, offset) => {
                    active().for_each(|lane| result[lane] = frame[local(lane, offset)])
                }
                Op::Store(Memory::Locals, offset) => {
                    active().for_each(|lane| frame[local(lane, offset)] = row(1)[lane])
                }
                Op::Load(Memory::Buffer(buffer), offset) => match buffers[buffer as usize] {
                    Buffer::ReadOnly(words) => {
                        active().for_each(|lane| result[lane] = words[word(lane, offset)])
                    }
                    Buffer::Writable(cells) => {
                        active().for_each(|lane| result[lane] = cells[word(lane, offset)].load(Relaxed))
                    }
                },
                Op::Store(Memory::Buffer(buffer), offset) => {
                    let cells = cells(buffers[buffer as usize]);
                    active().for_each(|lane| cells[word(lane, offset)].store(row(1)[lane], Relaxed));
                }
                Op::Atomic(buffer, offset, change) => active().for_each(|lane| {
                    let cell = &cells(buffers[buffer as usize])[word(lane, offset)];
                    result[lane] = update(cell, change, row(1)[lane], row(2)[lane]);
                }),
                Op::Wide(operation) => operation.on_rows([result, high], [0, 1, 2, 3].map(row)),
                Op::High => result.copy_from_slice(&high[..lanes]),
                Op::WideAtomic(buffer, offset, change) => active().for_each(|lane| {
                    let pair = &cells(buffers[buffer as usize])[word(lane, offset)..][..2];
                    let [value, expected] = [1, 2].map(|low| joined([row(low)[lane], row(low + 2)[lane]]));
                    [result[lane], high[lane]] = halves(update_wide(pair, change, value, expected));
                }),
                Op::Push(table) => push(frame, &self.tables[table as usize], row, (first, mask()), overflow),
                Op::Trap(code) => {
                    if row(0).iter().zip(mask()).fold(0, |any, (value, mask)| any | value & mask) >> 31 == 1 {
                        let lane = active().find(|&lane| row(0)[lane] >> 31 == 1).expect("one is at fault");
                        frame[frame::ROW as usize] = (first + lane) as u32;
                        return code;
                    }
                }
                Op::JumpIfAny(label, answer) => {
                    if (mask().iter().fold(0, |any, mask| any | mask) != 0) == answer {
                        position = self.positions[label as usize];
                    }
                }
                Op::Next(label) if first + lanes < part.end => {
                    first += lanes;
                    (position, lanes) = (self.positions[label as usize], lanes.min(part.end - first));
                }
                Op::Next(_) => {}
                _ => unreachable!("the interpreter's code has no {op:?}"),
            }
            if let Some(to) = *to {
                std::mem::swap(&mut rows[to], spare);
            }
        }
        0
    }
}

fn cells(buffer: Buffer<'_>) -> &[AtomicU32] {
    let Buffer::Writable(cells) = buffer else { unreachable!("a runner has checked its buffers") };
    cells
}

/// Returns the old value.
fn update(cell: &AtomicU32, update: Update, value: u32, expected: u32) -> u32 {
    let new = |old: u32| match update {
        Update::Apply(primitive) => Some(primitive.apply(&[old, value])).filter(|&new| new != old),
        Update::CompareExchange => (old == expected).then_some(value),
        _ => Some(value),
    };
    cell.fetch_update(Relaxed, Relaxed, new).unwrap_or_else(|old| old)
}

/// The same, on a `pair` of words that are an atomic of 64 bits.
fn update_wide(pair: &[AtomicU32], update: Update, value: u64, expected: u64) -> u64 {
    let address = pair.as_ptr().cast::<AtomicU64>();
    assert!(address.is_aligned(), "a runner has checked its buffers");
    // SAFETY: it is aligned, and has the size of the pair. WGSL reaches an atomic only as its own type, so no access of
    // another size races with this one.
    let cell = unsafe { &*address };
    let new = |old: u64| match update {
        Update::Load => None,
        Update::Apply(primitive) => Some(Wide::Of(primitive).apply(old, value)).filter(|&new| new != old),
        Update::CompareExchange => (old == expected).then_some(value),
        Update::Exchange | Update::Store => Some(value),
    };
    cell.fetch_update(Relaxed, Relaxed, new).unwrap_or_else(|old| old)
}

/// Appends a row to a table for each lane of `mask`, whose `first` has that row of the batch. `field` gives each column's lanes.
fn push<'a>(
    frame: &mut [u32],
    place: &TablePlace,
    field: impl Fn(usize) -> &'a [u32],
    (first, mask): (usize, &[u32]),
    overflow: &mut Sink,
) {
    let (start, stride, mut count) =
        (place.start as usize, COLUMN_STRIDE as usize, frame[place.count as usize] as usize);
    if place.table == Table::Results {
        for column in 0..place.columns as usize {
            let words = frame[start + column * stride + first..].iter_mut().zip(field(column));
            words.zip(mask).for_each(|((word, new), mask)| *word = *word & !mask | new & mask);
        }
        return;
    } else if let Some(bits) = place.mask {
        (first..).zip(mask).for_each(|(row, mask)| frame[bits as usize + row / 32] |= mask & 1 << (row % 32));
    }
    let added = mask.iter().filter(|&&is_active| is_active != 0).count();
    if count + added > MOST_TASKS {
        overflow(place.table, Rows { words: &frame[start..], stride, count: std::mem::take(&mut count) });
    }
    for column in (0..place.columns as usize).filter(|_| added > 0) {
        let (words, mut next) = (&mut frame[start + column * stride + count..], 0);
        for (&word, &is_active) in field(column).iter().zip(mask) {
            words[next] = word;
            next += is_active as usize & 1;
        }
    }
    frame[place.count as usize] = (count + added) as u32;
}
