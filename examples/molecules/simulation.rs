//! Calls the task of `molecules.wgsl`.

use taskfront::{Result, Runtime, Task, include_wgsl};

use super::system::{MOST_NEIGHBOURS, System};

/// The state after some steps. Energies are means over the atoms.
pub struct Summary {
    pub temperature: f64,
    pub energy: f64,
    /// How often the lists of neighbours were made.
    pub rebuilds: u64,
}

pub struct Simulation(Task<u32>);

impl Simulation {
    pub fn new(runtime: &Runtime, system: &System) -> Result<Self> {
        runtime
            .compile(include_wgsl!("molecules.wgsl").with_override("WALL", system.wall))?
            .task("advance")
            .map(Self)
    }

    pub fn advance(&self, system: &mut System, steps: u32) -> Result<Summary> {
        let count = system.atoms.len();
        let run = self
            .0
            .run(steps)
            .bind_data("positions", system.positions.clone())
            .bind_data("atoms", system.atoms.clone());
        let run = run
            .bind_data("cells", vec![[0_u32; 8]; 2 * count])
            .bind_data("lists", vec![0_u32; MOST_NEIGHBOURS * count]);
        let report = run.bind_data("is_stale", [0_u32]).wait()?;
        (system.positions, system.atoms) = (report.buffer("positions")?, report.buffer("atoms")?);

        let mean = |name| report.float_reduction(name).expect("the program sums it") / count as f64;
        let rebuilds = report.reduction("rebuilds").expect("the program counts them");
        Ok(Summary {
            temperature: mean("kinetic") / 1.5,
            energy: mean("kinetic") + mean("potential"),
            rebuilds,
        })
    }
}
