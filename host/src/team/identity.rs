//! What tells one run from another: a checkpoint resumes only its own, and a cluster's ranks must have the same.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::{run::Job, snapshot::Snapshot};

/// Checkpoints store it as it is, so a change in what it covers is a new version of their format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Identity {
    /// For messages.
    title: String,
    /// Of the run's name or else the program's text, and of the overrides.
    program: u128,
    /// Of the roots, the buffers and the seeds of the bounds.
    inputs: u128,
}

fn digest<'a>(parts: impl Iterator<Item = &'a [u8]>) -> u128 {
    let mut hasher = Xxh3::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.digest128()
}

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("every sequence has a length")
}

impl Identity {
    pub fn new(job: &Job, first: &Snapshot) -> Self {
        let (name, text, overrides) = job.team.parsed.definition();
        let (title, program) = match &job.name {
            Some(name) => {
                let overrides = (!overrides.is_empty()).then(|| encode(overrides));
                (name.clone(), digest([name.as_bytes()].into_iter().chain(overrides.as_deref())))
            }
            // An editor may change a file's line endings.
            None => (name.into(), digest(text.lines().map(str::as_bytes).chain([&*encode(overrides)]))),
        };
        let mut seeds = job.options.bounds.clone();
        seeds.sort_by(|a, b| a.0.cmp(&b.0));
        let rest = encode(&(first, seeds));
        Self { title, program, inputs: digest(job.constant_bytes().chain([&*rest])) }
    }

    /// How `other` differs, as what it is *of*.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let (own, title) = (self.title.escape_debug(), other.title.escape_debug());
        match (self.program == other.program, self.inputs == other.inputs) {
            (true, true) => None,
            (true, false) => Some(format!("{title} with other arguments, data or bounds")),
            _ if self.title == other.title => Some(format!("another text of {title}, or other overrides")),
            _ => Some(format!("{title}, not of {own}")),
        }
    }
}
