//! The dynamics of `molecules.wgsl` in plain Rust, with the same names.

use std::array::from_fn;

use super::system::{Atom, CUT_OFF, MOST_NEIGHBOURS, Position, System, WALL_STIFFNESS, distance_from_origin};

const TIME_STEP: f32 = 0.004;
const SKIN: f32 = 0.4;
const LEAF_ATOMS: usize = 16;

/// A box: its low corner, and its high one.
type Bounds = [Position; 2];

#[derive(Clone, Copy, Default)]
struct Cell {
    bounds: Bounds,
    first: usize,
    end: usize,
}

/// Unlike `f32::min` and `f32::max`, these are one instruction each.
fn least(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

fn greatest(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

fn enclose([low, high]: Bounds, position: &Position) -> Bounds {
    [from_fn(|i| least(low[i], position[i])), from_fn(|i| greatest(high[i], position[i]))]
}

fn minus(a: Position, b: Position) -> Position {
    from_fn(|i| a[i] - b[i])
}

fn square([x, y, z, _]: Position) -> f32 {
    x * x + y * y + z * z
}

fn split(system: &mut System, cells: &mut [Cell], cell @ Cell { bounds: [low, high], first, end }: Cell) {
    cells[0] = cell;
    if end - first <= LEAF_ATOMS {
        return;
    }
    let size = minus(high, low);
    let axis = if size[0] >= size[1].max(size[2]) { 0 } else { 2 - usize::from(size[1] >= size[2]) };
    let (cut, mut below, mut above, mut middle) =
        ((low[axis] + high[axis]) / 2.0, [high, low], [high, low], first);
    for i in first..end {
        if system.positions[i][axis] < cut {
            below = enclose(below, &system.positions[i]);
            system.positions.swap(i, middle);
            system.atoms.swap(i, middle);
            middle += 1;
        } else {
            above = enclose(above, &system.positions[i]);
        }
    }
    split(system, &mut cells[1..], Cell { bounds: below, first, end: middle });
    split(system, &mut cells[2 * (middle - first)..], Cell { bounds: above, first: middle, end });
}

fn rebuild(system: &mut System, cells: &mut [Cell], lists: &mut [[u32; MOST_NEIGHBOURS]]) {
    const REACH: f32 = CUT_OFF + SKIN;
    let bounds = system.positions.iter().fold([system.positions[0]; 2], enclose);
    split(system, cells, Cell { bounds, first: 0, end: lists.len() });
    for (i, (atom, list)) in system.atoms.iter_mut().zip(lists).enumerate() {
        let (position, mut found, mut at) = (system.positions[i], 0, 0);
        while let Some(&Cell { bounds: [low, high], first, end }) = cells.get(at) {
            let gap = from_fn(|i| position[i] - least(greatest(position[i], low[i]), high[i]));
            if square(gap) >= REACH * REACH {
                at += 2 * (end - first) - 1;
            } else if end - first > LEAF_ATOMS {
                at += 1;
            } else {
                at += 2 * (end - first) - 1;
                for (j, &other) in (first..).zip(&system.positions[first..end]) {
                    list[found.min(MOST_NEIGHBOURS - 1)] = j as u32;
                    found += usize::from((square(minus(other, position)) < REACH * REACH) & (j != i));
                }
            }
        }
        assert!(found < MOST_NEIGHBOURS);
        (atom.neighbours, atom.anchor) = (found as u32, position);
    }
}

fn kick(System { wall, positions, atoms }: &mut System, lists: &[[u32; MOST_NEIGHBOURS]], time: f32) {
    for ((atom, &position), list) in atoms.iter_mut().zip(&*positions).zip(lists) {
        let mut force = position.map(|place| WALL_STIFFNESS * (place.clamp(-*wall, *wall) - place));
        for &j in &list[..atom.neighbours as usize] {
            let apart = minus(position, positions[j as usize]);
            let inverse = f32::from(square(apart) < CUT_OFF * CUT_OFF) / square(apart);
            let sixth = inverse * inverse * inverse;
            force = from_fn(|i| force[i] + apart[i] * (inverse * sixth * (48.0 * sixth - 24.0)));
        }
        *atom = Atom { force, velocity: from_fn(|i| atom.velocity[i] + time * force[i]), ..*atom };
    }
}

pub fn advance(system: &mut System, steps: u32) {
    let count = system.atoms.len();
    let (mut cells, mut lists) = (vec![Cell::default(); 2 * count - 1], vec![[0; MOST_NEIGHBOURS]; count]);
    rebuild(system, &mut cells, &mut lists);
    kick(system, &lists, 0.0);
    for _ in 0..steps {
        let mut is_stale = false;
        for (atom, position) in system.atoms.iter_mut().zip(&mut system.positions) {
            atom.velocity = from_fn(|i| atom.velocity[i] + TIME_STEP / 2.0 * atom.force[i]);
            (0..3).for_each(|i| position[i] += TIME_STEP * atom.velocity[i]);
            is_stale |= square(minus(*position, atom.anchor)) > SKIN * SKIN / 4.0;
        }
        if is_stale {
            rebuild(system, &mut cells, &mut lists);
        }
        kick(system, &lists, TIME_STEP / 2.0);
    }
}

/// The greatest difference between two systems' distances of atoms from the origin, in rising order.
pub fn difference(a: &System, b: &System) -> f32 {
    let [a, b] = [a, b].map(|system| {
        let mut distances = Vec::from_iter(system.positions.iter().map(distance_from_origin));
        distances.sort_by(f32::total_cmp);
        distances
    });
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap_or(f32::NAN)
}
