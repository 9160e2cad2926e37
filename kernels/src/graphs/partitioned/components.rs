//! The weak components of a partitioned graph.

use std::fmt;

use taskfront::{Program, Report, RunOptions, Source};

use super::{Partitioned, PartitionedGraph};
use crate::Result;
use crate::graphs::Labels;

/// What [`Components`](crate::graphs::Components) is for a whole graph.
#[derive(Debug)]
pub struct PartitionedComponents(PartitionedGraph);

pub(super) fn program() -> Source {
    let text = concat!(
        include_str!("components.wgsl"),
        include_str!("rows.wgsl"),
        include_str!("../union_find.wgsl")
    );
    Source::new("partitioned/components.wgsl", text)
}

impl PartitionedComponents {
    /// The problem of finding the components of `graph`.
    pub fn new(graph: PartitionedGraph) -> Self {
        Self(graph)
    }

    /// The graph that is searched.
    pub fn graph(&self) -> &PartitionedGraph {
        &self.0
    }
}

impl Partitioned for PartitionedComponents {
    type Answer = Labels;

    fn source(&self) -> Source {
        program()
    }

    fn run(&self, program: &Program, options: &RunOptions) -> Result<Report<Labels>> {
        let (vertices, rows) = (self.0.ids().count(), self.0.part.rows.clone());
        let run = self.0.bind(program.task::<u32, ()>("start")?.run(0));
        let run = run.bind_data("parents", Vec::from_iter(0..vertices)).bind_part(
            "links",
            vertices,
            Vec::from_iter(rows),
        );
        let mut report = run.named(format_args!("partitioned {self}")).options(options).wait()?;
        let labels = Labels::of_forest(self.0.gather(&mut report, "links")?);
        Ok(report.map(|()| labels))
    }
}

impl fmt::Display for PartitionedComponents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("components")
    }
}
