//! The atoms as `molecules.wgsl` has them, their first state, and their forces by brute force.

use std::array::from_fn;
use std::f32::consts::TAU;

use bytemuck::{Pod, Zeroable};

// As in `molecules.wgsl`.
pub const CUT_OFF: f32 = 2.5;
pub const WALL_STIFFNESS: f32 = 100.0;
pub const MOST_NEIGHBOURS: usize = 128;

/// The densities at which the liquid and its vapour coexist, at a temperature of about 0.8.
const LIQUID: f32 = 0.73;
const VAPOUR: f32 = 0.02;
/// The liquid starts as a lattice, whose melting takes almost half of this temperature.
const FIRST_TEMPERATURES: [f32; 2] = [1.35, 0.8];

/// A `vec3f`, with its padding.
pub type Position = [f32; 4];

#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Atom {
    pub velocity: [f32; 3],
    pub neighbours: u32,
    pub force: [f32; 4],
    pub anchor: Position,
}

/// The atoms are in no fixed order.
#[derive(Clone)]
pub struct System {
    pub wall: f32,
    pub positions: Vec<Position>,
    pub atoms: Vec<Atom>,
}

/// The sites of a face-centred cubic lattice of some `density`, within a distance `wall` of the origin on each axis.
fn lattice(density: f32, wall: f32) -> impl Iterator<Item = Position> {
    let spacing = (0.5 / density).cbrt();
    let places = move || -(wall / spacing) as i32..=(wall / spacing) as i32;
    let sites = places().flat_map(move |x| places().flat_map(move |y| places().map(move |z| [x, y, z, 0])));
    sites
        .filter(|site| site.iter().sum::<i32>() % 2 == 0)
        .map(move |site| site.map(|place| spacing * place as f32))
}

pub fn distance_from_origin(&[x, y, z, _]: &Position) -> f32 {
    x.hypot(y).hypot(z)
}

impl System {
    /// A droplet of this `radius` in its vapour, with velocities from the Maxwell-Boltzmann distribution.
    pub fn droplet(radius: f32) -> Self {
        let (wall, mut random) = (2.0 * radius, fastrand::Rng::with_seed(1));
        let liquid = lattice(LIQUID, radius).filter(|site| distance_from_origin(site) < radius);
        let vapour = lattice(VAPOUR, wall).filter(|site| distance_from_origin(site) > radius + 1.0);
        let positions = Vec::from_iter(liquid.chain(vapour));
        let atoms = positions.iter().map(|position| {
            let temperature = FIRST_TEMPERATURES[usize::from(distance_from_origin(position) > radius)];
            let normal =
                |_| (-2.0 * temperature * (1.0 - random.f32()).ln()).sqrt() * (TAU * random.f32()).cos();
            Atom { velocity: from_fn(normal), ..Atom::default() }
        });
        Self { wall, atoms: atoms.collect(), positions }
    }

    /// The force on an atom from every other and from the walls, in double precision. Beside it is the most that pairs
    /// may add or take, because rounding decides on which side of the cut-off they lie.
    fn force_from_all_pairs(&self, atom: usize) -> ([f64; 3], f64) {
        let (own, cut_off) = (self.positions[atom], f64::from(CUT_OFF).powi(2));
        let mut force =
            from_fn(|axis| f64::from(WALL_STIFFNESS * (own[axis].clamp(-self.wall, self.wall) - own[axis])));
        let mut doubt = 0.0;
        for (other, position) in self.positions.iter().enumerate() {
            let [x, y, z] = [
                f64::from(own[0] - position[0]),
                f64::from(own[1] - position[1]),
                f64::from(own[2] - position[2]),
            ];
            let square = x * x + y * y + z * z;
            if square < cut_off + 1e-5 && other != atom {
                let scale = 48.0 * square.powi(-7) - 24.0 * square.powi(-4);
                force = [force[0] + scale * x, force[1] + scale * y, force[2] + scale * z];
                doubt += if square > cut_off - 1e-5 { scale.abs() * square.sqrt() } else { 0.0 };
            }
        }
        (force, doubt)
    }

    /// The greatest error in any component of any atom's force.
    pub fn force_error(&self) -> f64 {
        let errors = self.atoms.iter().enumerate().flat_map(|(number, atom)| {
            let (force, doubt) = self.force_from_all_pairs(number);
            [0, 1, 2]
                .map(|axis| ((f64::from(atom.force[axis]) - force[axis]).abs() - doubt).clamp(0.0, f64::MAX))
        });
        errors.map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0)
    }
}
