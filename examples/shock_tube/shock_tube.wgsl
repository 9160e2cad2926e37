// Lagrangian hydrodynamics of an ideal gas in one dimension, on a staggered mesh that moves with the gas.
//
// It is the compatible predictor-corrector scheme of Caramana, Burton, Shashkov and Whalen (1998). One stress both accelerates
// the nodes and does work on the zones, so total energy is conserved to rounding. Artificial viscosity spreads a shock over a few zones.

override GAMMA: f32;

const COURANT = 0.5;
const LINEAR_VISCOSITY = 0.5;
const QUADRATIC_VISCOSITY = 1.0;

// Zone i lies between the nodes i and i + 1. The first node and the last are walls.
struct Node { place: f32, velocity: f32, mean_velocity: f32 }
// It keeps its own width, which would lose digits as a difference of places. `energy` is internal, for a unit of mass.
struct Zone { mass: f32, width: f32, energy: f32, stress: f32 }

@group(0) @binding(0) var<storage, read_write> nodes: array<Node>;
@group(0) @binding(1) var<storage, read_write> zones: array<Zone>;

/// @min
fn stable_step(time: f32) {}

fn pressure(zone: Zone) -> f32 { return (GAMMA - 1) * zone.mass / zone.width * zone.energy; }
fn sound_speed(zone: Zone) -> f32 { return sqrt(GAMMA * (GAMMA - 1) * zone.energy); }
fn expansion(i: u32) -> f32 { return nodes[i + 1].velocity - nodes[i].velocity; }

// The speed at which viscosity spreads momentum. It acts only in compression.
fn viscous_speed(zone: Zone, rate: f32) -> f32 {
    return select(0, LINEAR_VISCOSITY * sound_speed(zone) - QUADRATIC_VISCOSITY * rate, rate < 0);
}

fn stretched(zone: Zone, by: f32, stress: f32) -> Zone {
    return Zone(zone.mass, zone.width + by, zone.energy - stress * by / zone.mass, stress);
}

// Finds each zone's stress at the middle of the step.
/// @range
fn predict(step: f32, i: u32) {
    let zone = zones[i];
    let viscosity = -zone.mass / zone.width * viscous_speed(zone, expansion(i)) * expansion(i);
    zones[i].stress = pressure(stretched(zone, step / 2 * expansion(i), pressure(zone) + viscosity)) + viscosity;
}

// Moves the node between the zones i and i + 1.
/// @range
fn accelerate(step: f32, i: u32) {
    let node = nodes[i + 1];
    let change = step * (zones[i].stress - zones[i + 1].stress) / ((zones[i].mass + zones[i + 1].mass) / 2);
    let mean = node.velocity + change / 2;
    nodes[i + 1] = Node(node.place + step * mean, node.velocity + change, mean);
}

/// @range
fn correct(step: f32, i: u32) {
    let zone = stretched(zones[i], step * (nodes[i + 1].mean_velocity - nodes[i].mean_velocity), zones[i].stress);
    assert(zone.width > 0 && zone.energy > 0);
    zones[i] = zone;
    stable_step(COURANT * zone.width / (sound_speed(zone) + 2 * viscous_speed(zone, expansion(i))));
}
