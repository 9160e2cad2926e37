//! The targets for a hardware GPU. A measurement prints a line for each that it has settled, and [`summary`] gathers those.

use taskfront::gpu::Gpu;

const PREFIX: &str = "Target: ";

/// A figure that a hardware GPU is held to. The limits are for an H100.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Target {
    Relay,
    WideTree,
    DeepTree,
    Fib,
    Queens,
    FurtherRun,
}

impl Target {
    const ALL: [Self; 6] =
        [Self::Relay, Self::WideTree, Self::DeepTree, Self::Fib, Self::Queens, Self::FurtherRun];

    /// What it asks, and whether a `figure` meets it.
    fn goal(self, figure: f64) -> (&'static str, bool) {
        match self {
            Self::Relay => ("no stale tasks in 10¹⁰ relayed payloads", figure == 0.0),
            Self::WideTree => ("T1XXL at 0.60 of the ceiling", figure >= 0.6),
            Self::DeepTree => ("T3L at 3 times per-level", figure >= 3.0),
            Self::Fib => ("fib(40) in under 38 ms", figure < 38.0),
            Self::Queens => ("16 queens in under 100 ms", figure < 100.0),
            Self::FurtherRun => ("a further run of one task in under 0.3 ms", figure < 0.3),
        }
    }

    fn line(self, figure: f64) -> String {
        let (goal, holds) = self.goal(figure);
        format!("{PREFIX}{goal}: {} ({figure:.2})", if holds { "holds" } else { "MISSED" })
    }

    /// Prints whether the `figure` meets it, unless that is from a software adapter or is of a contestant that failed.
    pub(crate) fn settle(self, gpu: &Gpu, figure: f64) {
        if !gpu.adapter().is_software() && !figure.is_nan() {
            println!("{}", self.line(figure));
        }
    }
}

/// The trees on which the policies are compared.
const COMPARED: [&str; 5] = ["T1", "T2", "T4", "T5", "T1XXL"];

fn comparison(tree: &str) -> String {
    format!("{PREFIX}indirect over direct on {tree}, where the HRF paper has up to 1.10: ")
}

/// Prints this `ratio` of the policies, if it is one that is asked for.
pub(crate) fn compare_policies(gpu: &Gpu, tree: &str, ratio: &str) {
    if !gpu.adapter().is_software() && COMPARED.contains(&tree) {
        println!("{}{ratio}", comparison(tree));
    }
}

/// A line for every target, from the `output` of the measurements.
pub fn summary(output: &str) -> String {
    let starts = Target::ALL.map(|target| format!("{PREFIX}{}: ", target.goal(0.0).0));
    let line = |start: String| {
        let verdict = output.lines().rev().find_map(|line| line.strip_prefix(&start));
        format!("{start}{}\n", verdict.unwrap_or("not measured"))
    };
    starts.into_iter().chain(COMPARED.map(comparison)).map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_summary_says_which_targets_hold() {
        let output =
            [Target::Fib.line(38.0), "a table".into(), Target::DeepTree.line(3.1), comparison("T1") + "1.04"];
        let summary = summary(&output.join("\n"));
        let verdicts = Vec::from_iter(summary.lines().filter_map(|line| Some(line.rsplit_once(": ")?.1)));
        let none = "not measured";
        assert_eq!(
            verdicts,
            [none, none, "holds (3.10)", "MISSED (38.00)", none, none, "1.04", none, none, none, none]
        );
    }
}
