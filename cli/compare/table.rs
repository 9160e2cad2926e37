//! One tree's comparison, as text and as JSON.

use std::fmt;

use serde_json::{Value, json};
use taskfront_kernels::measure::{Sample, Turns};

pub struct Table {
    pub name: String,
    nodes: u64,
    /// Each row's nodes a second.
    rows: Vec<(&'static str, Sample)>,
    ceiling: Sample,
    /// What timed the GPU's rows.
    clock: &'static str,
    pub indirect_over_direct: Sample,
}

impl Table {
    /// `gpu` is the turns of HRF-direct, HRF-indirect and the ceiling.
    pub fn new(name: String, nodes: u64, serial: &Turns, gpu: [&Turns; 3]) -> Self {
        let (clock, [direct, indirect, ceiling]) = match gpu.map(Turns::device_rates) {
            [Some(direct), Some(indirect), Some(ceiling)] => ("timestamps", [direct, indirect, ceiling]),
            _ => ("host", gpu.map(Turns::wall_rates)),
        };
        let indirect_over_direct = indirect.over(&direct);
        let mut rows = vec![
            ("serial", serial.wall_rates()),
            ("gpu-direct", direct),
            ("gpu-indirect", indirect),
            ("gpu-ceiling", ceiling.clone()),
        ];
        rows.retain(|(_, rates)| !rates.median().is_nan());
        Self { name, nodes, rows, ceiling, clock, indirect_over_direct }
    }

    pub fn json(&self) -> Value {
        let row = |(name, rates): &(_, Sample)| json!({ "name": name, "per_second": rates.median(), "min": rates.min(), "max": rates.max() });
        let (low, high) = self.indirect_over_direct.interval().unzip();
        json!({
            "name": self.name,
            "nodes": self.nodes,
            "clock": self.clock,
            "rows": self.rows.iter().map(row).collect::<Vec<_>>(),
            "indirect_over_direct": { "ratio": self.indirect_over_direct.geometric_mean(), "low": low, "high": high },
        })
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {} nodes; GPU rows timed by {}", self.name, self.nodes, self.clock)?;
        writeln!(
            f,
            "  {:12} {:>10} {:>10} {:>10} {:>11}",
            "M nodes/s", "median", "min", "max", "of ceiling"
        )?;
        for (name, rates) in &self.rows {
            let [median, min, max] = [rates.median(), rates.min(), rates.max()].map(|rate| rate / 1e6);
            write!(f, "  {name:12} {median:10.2} {min:10.2} {max:10.2}")?;
            if name.starts_with("gpu") {
                write!(f, " {:11.2}", rates.over(&self.ceiling).median())?;
            }
            writeln!(f)?;
        }
        write!(f, "  indirect over direct: {:.3}", self.indirect_over_direct.geometric_mean())?;
        match self.indirect_over_direct.interval() {
            Some((low, high)) => write!(f, " (95% interval {low:.3} to {high:.3})"),
            None => Ok(()),
        }
    }
}
