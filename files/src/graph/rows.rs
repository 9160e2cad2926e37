//! Sorting arcs into rows.
//!
//! Placing each arc straight in its row would miss the cache, and the page table, every time. So arcs are first dealt
//! into a few bins of neighbouring sources, and each bin is then sorted by itself.

use super::Weight;

const MOST_BINS: u32 = 256;

/// An arc's target, and the bits of its weight if it has one.
type Cell<B> = (u32, B);

/// The offsets, targets and weights of a [`Graph`](super::Graph).
pub(super) fn sort<W: Weight>(
    vertices: u32,
    arcs: &[[u32; 2]],
    weights: Option<&[W]>,
) -> (Vec<u32>, Vec<u32>, Option<Vec<W>>) {
    let mut targets = Vec::with_capacity(arcs.len());
    let Some(weights) = weights else {
        let offsets = by_bins(vertices, arcs, std::iter::repeat(()), |cells| {
            targets.extend(cells.iter().map(|cell| cell.0))
        });
        return (offsets, targets, None);
    };
    let (bits, mut weights) = (bytemuck::cast_slice::<W, W::Bits>(weights), Vec::with_capacity(arcs.len()));
    let offsets = by_bins(vertices, arcs, bits.iter().copied(), |cells| {
        targets.extend(cells.iter().map(|cell| cell.0));
        weights.extend(cells.iter().map(|cell| bytemuck::cast::<_, W>(cell.1)));
    });
    (offsets, targets, Some(weights))
}

/// Sorts and thins out the rows of the vertices from `first` on, each where it is, and fills what is left of it with zeros.
/// `ends` has where each row ends, and then how many arcs it has.
pub(super) fn sort_in_place<W: Weight>(
    first: u32,
    ends: &mut [u32],
    targets: &mut [u32],
    weights: Option<&mut [W]>,
) {
    match weights {
        None => each_in_place(first, ends, targets, &mut vec![(); targets.len()]),
        Some(weights) => each_in_place(first, ends, targets, bytemuck::cast_slice_mut::<W, W::Bits>(weights)),
    }
}

fn each_in_place<B: Copy + Ord + Default>(
    first: u32,
    ends: &mut [u32],
    targets: &mut [u32],
    weights: &mut [B],
) {
    let (mut start, mut cells) = (0, Vec::new());
    for (vertex, end) in (first..).zip(ends) {
        let row = std::mem::replace(&mut start, *end as usize)..*end as usize;
        cells.clear();
        cells.extend(row.clone().map(|arc| (targets[arc], weights[arc])));
        *end = row.len() as u32;
        let kept = thin_out(vertex, std::slice::from_mut(end), &mut cells);
        cells[kept..].fill(Cell::default());
        row.zip(&cells).for_each(|(arc, &cell)| (targets[arc], weights[arc]) = cell);
    }
}

/// Gives `keep` the cells of all the rows, in order, and returns their offsets.
fn by_bins<B: Copy + Ord + Default>(
    vertices: u32,
    arcs: &[[u32; 2]],
    weights: impl Iterator<Item = B>,
    mut keep: impl FnMut(&[Cell<B>]),
) -> Vec<u32> {
    let bits = vertices.div_ceil(MOST_BINS).next_power_of_two().ilog2();
    let mut sizes = vec![0; vertices.div_ceil(1 << bits) as usize];
    arcs.iter().for_each(|&[source, _]| sizes[(source >> bits) as usize] += 1);
    let mut bins: Vec<_> = sizes.into_iter().map(Vec::with_capacity).collect();
    arcs.iter().zip(weights).for_each(|(&arc, weight)| bins[(arc[0] >> bits) as usize].push((arc, weight)));

    let (mut offsets, mut cells, mut total) = (vec![0_u32; vertices as usize + 1], Vec::new(), 0);
    for ((first, bin), ends) in (0..).step_by(1 << bits).zip(bins).zip(offsets[1..].chunks_mut(1 << bits)) {
        bin.iter().for_each(|(arc, _)| ends[(arc[0] - first) as usize] += 1);
        ends.iter_mut().fold(0, |start, end| start + std::mem::replace(end, start));
        cells.resize(bin.len(), Cell::default());
        for (arc, weight) in bin {
            let end = &mut ends[(arc[0] - first) as usize];
            cells[*end as usize] = (arc[1], weight);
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
fn thin_out<B: Copy + Ord>(first: u32, ends: &mut [u32], cells: &mut [Cell<B>]) -> usize {
    let (mut start, mut kept) = (0, 0);
    for (vertex, end) in (first..).zip(ends) {
        let (row, mut last) = (start..*end as usize, vertex);
        cells[row.clone()].sort_unstable();
        for arc in row.clone() {
            let target = cells[arc].0;
            cells[kept] = cells[arc];
            kept += usize::from(target != vertex && target != last);
            last = target;
        }
        (start, *end) = (row.end, kept as u32);
    }
    kept
}
