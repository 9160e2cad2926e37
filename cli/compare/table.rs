//! One problem's comparison, as text and as JSON.

use std::fmt;

use serde_json::{Value, json};
use taskfront_measure::{Sample, Turns};

pub struct Table {
    pub name: String,
    work: u64,
    unit: &'static str,
    /// Each row's work a second.
    pub rows: Vec<(&'static str, Sample)>,
    /// What timed the GPU's rows.
    clock: &'static str,
}

impl Table {
    /// `turns` may stop short of the last `rows`.
    pub fn new(
        name: String,
        (work, unit): (u64, &'static str),
        rows: &[&'static str],
        turns: &[Turns],
    ) -> Self {
        let (rows, is_gpus) = (rows.iter().copied().zip(turns), |row: &str| row.starts_with("gpu"));
        let timestamps =
            rows.clone().filter(|(row, _)| is_gpus(row)).map(|(_, turns)| turns.device_rates().is_some());
        let is_stamped = timestamps.min() == Some(true);
        let rates = |row, turns: &Turns| turns.device_rates().filter(|_| is_stamped && is_gpus(row));
        let rows = rows.map(|(row, turns)| (row, rates(row, turns).unwrap_or_else(|| turns.wall_rates())));
        let clock = if is_stamped { "timestamps" } else { "host" };
        Self { name, work, unit, rows: rows.filter(|(_, rates)| !rates.median().is_nan()).collect(), clock }
    }

    fn row(&self, name: &str) -> Option<&Sample> {
        self.rows.iter().find(|(row, _)| *row == name).map(|(_, rates)| rates)
    }

    /// The ceiling of the device of the row of this name.
    pub fn ceiling_of(&self, row: &str) -> Option<&Sample> {
        self.row(&format!("{}-ceiling", row.split('-').next()?))
    }

    pub fn indirect_over_direct(&self) -> Option<Sample> {
        Some(self.row("gpu-indirect")?.over(self.row("gpu-direct")?))
    }

    pub fn json(&self) -> Value {
        let row = |(name, rates): &(_, Sample)| json!({ "name": name, "per_second": rates.median(), "min": rates.min(), "max": rates.max() });
        let ratio = |ratio: Sample| {
            let (low, high) = ratio.interval().unzip();
            json!({ "ratio": ratio.geometric_mean(), "low": low, "high": high })
        };
        json!({
            "name": self.name,
            self.unit: self.work,
            "clock": self.clock,
            "rows": self.rows.iter().map(row).collect::<Vec<_>>(),
            "indirect_over_direct": self.indirect_over_direct().map(ratio),
        })
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let timed = if self.clock == "host" { "" } else { "; GPU rows timed by timestamps" };
        writeln!(f, "{}: {} {}{timed}", self.name, self.work, self.unit)?;
        write!(f, "  {:12} {:>10} {:>10} {:>10}", format!("M {}/s", self.unit), "median", "min", "max")?;
        if self.ceiling_of("cpu").is_some() {
            write!(f, " {:>11}", "of ceiling")?;
        }
        for (name, rates) in &self.rows {
            let [median, min, max] = [rates.median(), rates.min(), rates.max()].map(|rate| rate / 1e6);
            write!(f, "\n  {name:12} {median:10.2} {min:10.2} {max:10.2}")?;
            if let Some(ceiling) = self.ceiling_of(name) {
                write!(f, " {:11.2}", rates.over(ceiling).median())?;
            }
        }
        let Some(ratio) = self.indirect_over_direct() else { return Ok(()) };
        write!(f, "\n  indirect over direct: {:.3}", ratio.geometric_mean())?;
        ratio.interval().map_or(Ok(()), |(low, high)| write!(f, " (95% interval {low:.3} to {high:.3})"))
    }
}
