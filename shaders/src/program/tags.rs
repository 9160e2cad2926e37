//! The `/// @tag` comments that give a program's functions their roles.

use super::Operation;
use super::locality::{self, AffinityTag};
use crate::diagnostics::nearest;
use crate::tokens::Declaration;
use crate::{CompileError, Source, tokens};

/// The most spawns and emits of one task. Each is a queue entry that every lane must have room to stage.
pub(super) const MAX_SPAWNS: u32 = 64;

const NO_TASK: &str = "no function is tagged `/// @task` or `/// @range`";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Task,
    Range,
    Reduce(Operation),
    Emit,
    /// An `@emit` that returns its record's index.
    Indexed,
    /// An output that keeps one record.
    Best {
        is_max: bool,
    },
    Stop,
    Fail,
}

const ROLES: [(&str, Role); 10] = [
    ("task", Role::Task),
    ("range", Role::Range),
    ("sum", Role::Reduce(Operation::Sum)),
    ("min", Role::Reduce(Operation::Min)),
    ("max", Role::Reduce(Operation::Max)),
    ("emit", Role::Emit),
    ("argmin", Role::Best { is_max: false }),
    ("argmax", Role::Best { is_max: true }),
    ("stop", Role::Stop),
    ("fail", Role::Fail),
];

pub(super) struct Tagged<'a> {
    pub function: &'a Declaration<'a>,
    pub role: Role,
    /// What `@spawns`, `@combine` and `@until` say.
    pub spawns: Option<u32>,
    pub combine: Option<&'a str>,
    pub until: Option<&'a str>,
    pub is_oldest_first: bool,
    pub affinity: Option<AffinityTag<'a>>,
}

impl Tagged<'_> {
    pub fn is_task(&self) -> bool {
        matches!(self.role, Role::Task | Role::Range)
    }

    pub fn is_output(&self) -> bool {
        matches!(self.role, Role::Emit | Role::Indexed | Role::Best { .. })
    }
}

pub(super) fn read<'a>(
    source: &Source,
    declarations: &'a [Declaration<'a>],
) -> Result<Vec<Tagged<'a>>, CompileError> {
    check_near_misses(source, declarations)?;
    let is_a_buffers = |declared: &Declaration| {
        declared.body.is_empty()
            && declared.tags.iter().filter_map(|tag| tag.tag()).all(locality::is_for_a_buffer)
    };
    let with_tags =
        declarations.iter().filter(|declared| !declared.tags.is_empty() && !is_a_buffers(declared));
    let all = with_tags.map(|function| {
        let mut tagged = read_one(function).map_err(|(at, problem)| source.error_at(at, problem))?;
        let signature = tokens::tokenize(&source.text[function.name.end()..function.body[0].start]);
        if tagged.role == Role::Emit
            && signature.windows(2).any(|pair| (pair[0].text, pair[1].text) == ("-", ">"))
        {
            tagged.role = Role::Indexed;
        }
        Ok(tagged)
    });
    let all = all.collect::<Result<Vec<_>, _>>()?;
    match all.iter().any(Tagged::is_task) {
        true => Ok(all),
        false => Err(
            match declarations.iter().find(|declared| !declared.body.is_empty() && declared.tags.is_empty()) {
                Some(first) => source.error_at(
                    first.name.start,
                    format!("{NO_TASK}: put one, with three slashes, on the line before the function to run"),
                ),
                None => source.error(NO_TASK),
            },
        ),
    }
}

/// An empty function whose tag is not read would silently do nothing.
fn check_near_misses(source: &Source, declarations: &[Declaration]) -> Result<(), CompileError> {
    let mut start = 0;
    for Declaration { name, tags, body } in declarations {
        let before = &source.text[start..name.start];
        let meant = ROLES.iter().find(|(role, _)| before.contains(&format!("@{role}")));
        if let (Some((role, _)), [], [_, _]) = (meant, &tags[..], &body[..]) {
            let problem =
                format!("`{}` is empty and has no tag; a tag is a line such as `/// @{role}`", name.text);
            return Err(source.error_at(name.start, problem));
        }
        start = body.last().unwrap_or(name).end();
    }
    Ok(())
}

fn read_one<'a>(function: &'a Declaration<'a>) -> Result<Tagged<'a>, (usize, String)> {
    let (mut roles, mut spawns, mut combine, mut is_oldest_first) = (Vec::new(), None, None, false);
    let (mut until, mut affinity) = (None, None);
    for tag in &function.tags {
        let words: Vec<_> = tag.tag().unwrap_or_default().split_whitespace().collect();
        match (words.as_slice(), ROLES.iter().find(|(name, _)| words == [*name])) {
            (_, Some(&(_, role))) => roles.push(role),
            (["combine", task], _) => combine = Some(*task),
            (["until", function], _) => until = Some(*function),
            (["oldest_first"], _) => is_oldest_first = true,
            (["affinity" | "prefer", ..], _) if affinity.is_some() => {
                return Err((tag.start, "a task has at most one of `@affinity` and `@prefer`".into()));
            }
            ([verb @ ("affinity" | "prefer"), ..], _) => {
                affinity = Some(AffinityTag::read(tag.start, verb, tag.tag().unwrap_or_default())?);
            }
            ([verb @ ("partition" | "cache"), ..], _) => {
                return Err((tag.start, format!("`@{verb}` belongs on a buffer, which has no other tag")));
            }
            (["spawns", count @ ..], _) => {
                spawns = count.join(" ").parse().ok().filter(|count| (1..=MAX_SPAWNS).contains(count));
                spawns.ok_or((tag.start, format!("`@spawns` takes a number from 1 to {MAX_SPAWNS}")))?;
            }
            _ => {
                let known = ROLES.iter().map(|(name, _)| *name).chain([
                    "oldest_first",
                    "spawns N",
                    "combine TASK",
                    "until FUNCTION",
                    "affinity BUFFER[PARAMETER]",
                    "prefer BUFFER[PARAMETER]",
                    "partition blocks",
                    "cache",
                ]);
                let (first, stem) = (words.first().copied().unwrap_or_default(), |tag: &'static str| {
                    tag.split(' ').next().unwrap_or(tag)
                });
                let meant = known
                    .clone()
                    .map(stem)
                    .find(|&tag| tag == first)
                    .or(nearest(first, known.clone().map(stem)));
                let advice = match known.clone().find(|&tag| Some(stem(tag)) == meant) {
                    Some(meant) => format!("write `@{meant}`, on a line by itself"),
                    None => format!("the tags are @{}", Vec::from_iter(known).join(", @")),
                };
                let problem = format!("unknown tag `@{}`; {advice}", words.join(" "));
                return Err((tag.start, problem));
            }
        }
    }
    let problem = match roles[..] {
        _ if function.body.is_empty() => "only a function can be tagged in this way",
        [role] if combine.is_some() && role != Role::Range => "`@combine` belongs on a `@range` task",
        [role] if until.is_some() && role != Role::Range => "`@until` belongs on a `@range` task",
        [role] if spawns.is_some() && !matches!(role, Role::Task | Role::Range) => {
            "`@spawns` belongs on a task"
        }
        [role] if is_oldest_first && !matches!(role, Role::Task | Role::Range) => {
            "`@oldest_first` belongs on a task"
        }
        [role] if affinity.is_some() && !matches!(role, Role::Task | Role::Range) => {
            "`@affinity` and `@prefer` belong on a task"
        }
        [role] => return Ok(Tagged { function, role, spawns, combine, until, is_oldest_first, affinity }),
        [] => "this function has no role: write one with three slashes, as in `/// @task`",
        _ => "a function can have only one role",
    };
    Err((function.tags[0].start, problem.into()))
}
