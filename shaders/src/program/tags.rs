//! The `/// @tag` comments that give a program's functions their roles.

use super::Operation;
use crate::{CompileError, Source, tokens::Declaration};

/// The most spawns of one task. Each is a queue entry that every lane must have room to stage.
pub(super) const MAX_SPAWNS: u32 = 64;
/// The most reductions of one program. Each takes two registers in every lane.
const MAX_REDUCTIONS: usize = 32;

/// The role of a function whose body the runtime supplies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Reduce(Operation),
    Fail,
}

pub(super) struct TaggedTask<'a> {
    pub function: &'a Declaration<'a>,
    pub is_range: bool,
    pub declared_spawns: Option<u32>,
}

pub(super) struct Tagged<'a> {
    pub task: TaggedTask<'a>,
    pub supplied: Vec<(&'a Declaration<'a>, Role)>,
}

pub(super) fn read<'a>(
    source: &Source,
    declarations: &'a [Declaration<'a>],
) -> Result<Tagged<'a>, CompileError> {
    let (mut task, mut supplied) = (None, Vec::new());
    for function in declarations {
        let Some(first) = function.tags.first() else { continue };
        let refuse = |message: &str| Err(source.error_at(first.start, message));
        if function.body.is_empty() {
            return refuse("only a function can be tagged");
        }
        let mut tags: Vec<Vec<&str>> = function
            .tags
            .iter()
            .filter_map(|token| Some(token.tag()?.split_whitespace().collect()))
            .collect();
        let spawns = tags.iter().position(|words| words.first() == Some(&"spawns")).map(|at| tags.remove(at));
        let declared_spawns = match spawns.map(|words| words[1..].join(" ").parse()) {
            None => None,
            Some(Ok(count @ 1..=MAX_SPAWNS)) => Some(count),
            Some(_) => return refuse(&format!("`@spawns` takes a number from 1 to {MAX_SPAWNS}")),
        };
        let [words] = tags.as_slice() else {
            return refuse("a function has exactly one role, such as `@task`");
        };
        match (words.as_slice(), declared_spawns) {
            (["task" | "range"], _) if task.is_some() => return refuse("a program has only one task"),
            ([tag @ ("task" | "range")], _) => {
                task = Some(TaggedTask { function, is_range: *tag == "range", declared_spawns });
            }
            (["sum" | "min" | "max" | "fail"], Some(_)) => return refuse("`@spawns` belongs on the task"),
            (["sum"], _) => supplied.push((function, Role::Reduce(Operation::Sum))),
            (["min"], _) => supplied.push((function, Role::Reduce(Operation::Min))),
            (["max"], _) => supplied.push((function, Role::Reduce(Operation::Max))),
            (["fail"], _) => supplied.push((function, Role::Fail)),
            _ => {
                let known = "@task, @range, @spawns N, @sum, @min, @max and @fail";
                return refuse(&format!("unknown tag `@{}`; the tags are {known}", words.join(" ")));
            }
        }
    }
    if supplied.iter().filter(|(_, role)| *role != Role::Fail).count() > MAX_REDUCTIONS {
        return Err(source.error(format!("a program has at most {MAX_REDUCTIONS} reductions")));
    }
    let task = task.ok_or_else(|| source.error("no function is tagged `/// @task` or `/// @range`"))?;
    Ok(Tagged { task, supplied })
}
