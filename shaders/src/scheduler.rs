//! The scheduler's WGSL files.

use std::collections::HashSet;
use std::sync::LazyLock;

use crate::tokens;

macro_rules! wgsl_files {
    ($($name:literal),+) => {
        concat!($("// ---- ", $name, ".wgsl ----\n\n", include_str!(concat!("../wgsl/", $name, ".wgsl")), "\n"),+)
    };
}

pub(crate) const SUBGROUP_LANES: &str = wgsl_files!("lanes_subgroup");
pub(crate) const WORKGROUP_LANES: &str = wgsl_files!("lanes_workgroup");
pub(crate) const JOINS: &str = wgsl_files!("joins", "frame_pool", "blocks", "messages");
pub(crate) const CUT_OFFS: &str = wgsl_files!("cut_offs");
pub(crate) const PROFILE: &str = wgsl_files!("profile");
pub(crate) const DOUBLES: &str = wgsl_files!("doubles");
pub(crate) const NO_JOINS: &str = wgsl_files!("no_joins");
pub(crate) const SCHEDULER: &str = wgsl_files!(
    "state",
    "epoch",
    "exchange",
    "round",
    "task",
    "failures",
    "totals",
    "worker_queue",
    "kinds",
    "flows",
    "buckets",
    "bounds",
    "group_queue",
    "device_queue",
    "ordering",
    "scan",
    "record",
    "audit",
    "pack"
);
pub(crate) const LONE_TASK: &str = wgsl_files!("lone_task");

/// Whether the runtime's WGSL has this word in it. The glue has none that the scheduler lacks.
pub(crate) fn runtime_uses(name: &str) -> bool {
    static USED: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        [
            SCHEDULER,
            SUBGROUP_LANES,
            WORKGROUP_LANES,
            JOINS,
            CUT_OFFS,
            PROFILE,
            DOUBLES,
            crate::ir::wide_calls::BIT_FUNCTIONS,
        ]
        .into_iter()
        .flat_map(tokens::tokenize)
        .map(|token| token.text)
        .collect()
    });
    USED.contains(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_file_lists_the_functions_that_it_calls_in_the_others() {
        let text = [SCHEDULER, SUBGROUP_LANES, JOINS, CUT_OFFS, PROFILE].concat();
        let titles = text.match_indices(".wgsl ----").map(|(end, _)| text[..end].rfind("// ---- ").unwrap());
        let starts = Vec::from_iter(titles.chain([text.len()]));
        let files = Vec::from_iter(starts.windows(2).map(|pair| &text[pair[0]..pair[1]]));
        let functions =
            |file| tokens::declarations(file).into_iter().filter(|declared| !declared.body.is_empty());
        let mut wrong = Vec::new();
        for file in &files {
            let (_, header) = file.split("\n\n").nth(1).unwrap().split_once("Uses of").unwrap_or_default();
            let listed: HashSet<_> = header.split([' ', ',', '\n']).collect();
            let code = tokens::tokenize(file);
            for name in files.iter().filter(|other| *other != file).flat_map(|other| functions(other)) {
                let (name, title) = (name.name.text, file.lines().next().unwrap());
                let is_called = code.windows(2).any(|pair| (pair[0].text, pair[1].text) == (name, "("));
                wrong.extend((listed.contains(name) != is_called).then(|| format!("`{name}` in {title}")));
            }
        }
        assert!(wrong.is_empty(), "{wrong:#?}");
    }
}
