//! Which earlier jobs a job must wait for: the last writer of what it touches, and the readers since of what it writes.

use std::ops::Range;

use super::access::Use;

/// The ends of all of a graph's tiles cut its buffers into *cells*, so that a tile is a run of whole cells.
#[derive(Default)]
pub(super) struct Cells {
    /// By cell: its buffer and its first byte.
    starts: Vec<(u64, usize)>,
}

#[derive(Clone, Default)]
struct Users {
    writer: Option<u64>,
    readers: Vec<u64>,
}

/// By cell.
pub(super) struct Hazards(Vec<Users>);

/// What [`Hazards::enter`] finds.
#[derive(Default)]
pub(super) struct Conflicts {
    /// In rising order, each once.
    pub earlier: Vec<u64>,
    /// Each part of each of the uses that reads, with the job that wrote it if one did.
    pub sources: Vec<(usize, Range<usize>, Option<u64>)>,
}

impl Cells {
    pub fn new<'a>(uses: impl Iterator<Item = &'a Use>) -> Self {
        let mut starts: Vec<_> = uses
            .flat_map(|access| [access.bytes.start, access.bytes.end].map(|at| (access.storage.id, at)))
            .collect();
        starts.sort_unstable();
        starts.dedup();
        Self { starts }
    }

    fn of(&self, access: &Use) -> Range<usize> {
        let cell = |at| self.starts.partition_point(|&start| start < (access.storage.id, at));
        cell(access.bytes.start)..cell(access.bytes.end)
    }
}

impl Hazards {
    pub fn new(cells: &Cells) -> Self {
        Self(vec![Users::default(); cells.starts.len()])
    }

    /// Enters `job` after all that have been entered. Readers that are not `unfinished` may be forgotten.
    pub fn enter(
        &mut self,
        cells: &Cells,
        job: u64,
        uses: &[Use],
        unfinished: impl Fn(u64) -> bool,
    ) -> Conflicts {
        let Conflicts { mut earlier, mut sources } = Conflicts::default();
        for (number, access) in uses.iter().enumerate() {
            for cell in cells.of(access) {
                let (Users { writer, readers }, bytes) =
                    (&mut self.0[cell], cells.starts[cell].1..cells.starts[cell + 1].1);
                match sources.last_mut() {
                    _ if !access.reads() => {}
                    Some((last, part, source)) if (*last, *source) == (number, *writer) => {
                        part.end = bytes.end
                    }
                    _ => sources.push((number, bytes, *writer)),
                }
                earlier.extend(*writer);
                if access.writes() {
                    earlier.append(readers);
                    *writer = Some(job);
                } else {
                    if readers.len() == readers.capacity() {
                        readers.retain(|&reader| unfinished(reader));
                        readers.reserve(readers.len());
                    }
                    readers.push(job);
                }
            }
        }
        earlier.sort_unstable();
        earlier.dedup();
        Conflicts { earlier, sources }
    }
}
