//! The search on several devices.

use taskfront::{
    RunOptions,
    team::{Report, Team},
};

use super::{Counts, CpuSearch, HashPath, Tables, Tree, gpu::with_deepening_rules, published};
use crate::Result;

/// Searches `tree` with a `team` whose program is [`GpuSearch::source`](super::GpuSearch::source). A published tree is
/// checked against its published counts.
pub fn search_together(
    team: &Team,
    tree: &Tree,
    path: HashPath,
    options: &RunOptions,
) -> Result<(Counts, Report)> {
    let (visit, on_cpu) = (team.task::<[u32; 6], ()>("visit")?, CpuSearch::new(tree, path)?);
    let report = with_deepening_rules(options, |rows, options| {
        let Tables { rules, thresholds, root } = Tables::new(tree, rows)?;
        let run = visit.run(root).bind("rules", &rules).bind("thresholds", &thresholds);
        Ok(run.cpu_form(&on_cpu).options(options).wait()?)
    })?;
    Ok((published::checked(tree, Counts::of(report.tasks, &report))?, report))
}
