//! Sorting arcs into rows.
//!
//! Placing each arc straight in its row would miss the cache, and the page table, every time. So arcs are first dealt
//! into a few bins of neighbouring sources, and each bin is then sorted by itself.

const MOST_BINS: u32 = 256;

/// An arc's target, and under that its weight if it has one.
trait Cell: Copy + Ord + Default {
    fn target(self) -> u32;
}

impl Cell for u32 {
    fn target(self) -> u32 {
        self
    }
}

impl Cell for u64 {
    fn target(self) -> u32 {
        (self >> 32) as u32
    }
}

/// The offsets, targets and weights of a [`Graph`](super::Graph).
pub(super) fn sort(
    vertices: u32,
    arcs: &[[u32; 2]],
    weights: Option<&[u32]>,
) -> (Vec<u32>, Vec<u32>, Option<Vec<u32>>) {
    let mut targets = Vec::with_capacity(arcs.len());
    let Some(weights) = weights else {
        let offsets = by_bins(
            vertices,
            arcs,
            arcs.iter().copied(),
            |[_, target]| target,
            |cells| targets.extend(cells),
        );
        return (offsets, targets, None);
    };
    let weighted = arcs.iter().zip(weights).map(|(&[source, target], &weight)| [source, target, weight]);
    let mut weights = Vec::with_capacity(arcs.len());
    let offsets = by_bins(
        vertices,
        arcs,
        weighted,
        |[_, target, weight]| u64::from(target) << 32 | u64::from(weight),
        |cells| {
            targets.extend(cells.iter().map(|cell| cell.target()));
            weights.extend(cells.iter().map(|&cell| cell as u32));
        },
    );
    (offsets, targets, Some(weights))
}

/// Gives `keep` the cells of all the rows, in order, and returns their offsets. `whole` is `arcs`, with any weights.
fn by_bins<const N: usize, C: Cell>(
    vertices: u32,
    arcs: &[[u32; 2]],
    whole: impl Iterator<Item = [u32; N]>,
    cell_of: impl Fn([u32; N]) -> C,
    mut keep: impl FnMut(&[C]),
) -> Vec<u32> {
    let bits = vertices.div_ceil(MOST_BINS).next_power_of_two().ilog2();
    let mut sizes = vec![0; vertices.div_ceil(1 << bits) as usize];
    arcs.iter().for_each(|&[source, _]| sizes[(source >> bits) as usize] += 1);
    let mut bins: Vec<_> = sizes.into_iter().map(Vec::with_capacity).collect();
    whole.for_each(|arc| bins[(arc[0] >> bits) as usize].push(arc));

    let (mut offsets, mut cells, mut total) = (vec![0_u32; vertices as usize + 1], Vec::new(), 0);
    for ((first, bin), ends) in (0..).step_by(1 << bits).zip(bins).zip(offsets[1..].chunks_mut(1 << bits)) {
        bin.iter().for_each(|arc| ends[(arc[0] - first) as usize] += 1);
        ends.iter_mut().fold(0, |start, end| start + std::mem::replace(end, start));
        cells.resize(bin.len(), C::default());
        for arc in bin {
            let end = &mut ends[(arc[0] - first) as usize];
            cells[*end as usize] = cell_of(arc);
            *end += 1;
        }
        let kept = thin_out(first, ends, &mut cells);
        ends.iter_mut().for_each(|end| *end += total);
        keep(&cells[..kept]);
        total += kept as u32;
    }
    offsets
}

/// Sorts the rows of the vertices from `first` on, and closes them up over self-loops and all but the least cell for
/// each target. Returns how many cells are left.
fn thin_out<C: Cell>(first: u32, ends: &mut [u32], cells: &mut [C]) -> usize {
    let (mut start, mut kept) = (0, 0);
    for (vertex, end) in (first..).zip(ends) {
        let (row, mut last) = (start..*end as usize, vertex);
        cells[row.clone()].sort_unstable();
        for arc in row.clone() {
            let target = cells[arc].target();
            cells[kept] = cells[arc];
            kept += usize::from(target != vertex && target != last);
            last = target;
        }
        (start, *end) = (row.end, kept as u32);
    }
    kept
}
