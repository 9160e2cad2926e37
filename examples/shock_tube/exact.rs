//! Sod's problem, and its exact solution: a rarefaction that goes left, and a contact and a shock that go right.

pub const GAMMA: f64 = 1.4;
/// Where the two gases meet at first, in a tube of length 1.
pub const MEMBRANE: f64 = 0.5;
pub const LEFT: Gas = Gas { density: 1.0, velocity: 0.0, pressure: 1.0 };
pub const RIGHT: Gas = Gas { density: 0.125, velocity: 0.0, pressure: 0.1 };
const MU: f64 = (GAMMA - 1.0) / (GAMMA + 1.0);

#[derive(Clone, Copy, Debug)]
pub struct Gas {
    pub density: f64,
    pub velocity: f64,
    pub pressure: f64,
}

impl Gas {
    fn sound_speed(self) -> f64 {
        (GAMMA * self.pressure / self.density).sqrt()
    }

    /// The internal energy of a unit of mass.
    pub fn energy(self) -> f64 {
        self.pressure / ((GAMMA - 1.0) * self.density)
    }
}

/// The left gas, where the rarefaction has brought it to this `velocity`.
fn rarefied(velocity: f64) -> Gas {
    let density =
        LEFT.density * (1.0 - (GAMMA - 1.0) / 2.0 * velocity / LEFT.sound_speed()).powf(2.0 / (GAMMA - 1.0));
    Gas { density, velocity, pressure: LEFT.pressure * (density / LEFT.density).powf(GAMMA) }
}

/// The right gas behind a shock of this `pressure`, by the Rankine-Hugoniot conditions.
fn shocked(pressure: f64) -> Gas {
    let density = RIGHT.density * (pressure + MU * RIGHT.pressure) / (MU * pressure + RIGHT.pressure);
    Gas {
        density,
        velocity: ((pressure - RIGHT.pressure) * (1.0 / RIGHT.density - 1.0 / density)).sqrt(),
        pressure,
    }
}

/// The gas at a `place` and a `time`, before any wave has met a wall.
pub fn solution(place: f64, time: f64) -> Gas {
    // Velocity and pressure are the same on both sides of the contact.
    let bisect = |(slow, fast): (f64, f64), _| match slow.midpoint(fast) {
        middle if shocked(rarefied(middle).pressure).velocity > middle => (middle, fast),
        middle => (slow, middle),
    };
    let (contact, _) = (0..50).fold((0.0, LEFT.sound_speed()), bisect);
    let behind = shocked(rarefied(contact).pressure);
    match (place - MEMBRANE) / time {
        speed if speed < contact => {
            rarefied((2.0 / (GAMMA + 1.0) * (LEFT.sound_speed() + speed)).clamp(0.0, contact))
        }
        speed if speed < contact * behind.density / (behind.density - RIGHT.density) => behind,
        _ => RIGHT,
    }
}

/// The values are those of Toro's "Riemann Solvers and Numerical Methods for Fluid Dynamics", for its first test.
#[test]
fn the_gas_beside_the_contact_is_as_published() {
    let (left, right) = (solution(0.6, 0.2), solution(0.8, 0.2));
    let published = [
        (left.pressure, 0.30313),
        (right.velocity, 0.92745),
        (left.density, 0.42632),
        (right.density, 0.26557),
    ];
    assert!(published.iter().all(|(found, expected)| (found - expected).abs() < 1e-5), "{published:?}");
}
