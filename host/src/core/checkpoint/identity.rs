//! What tells one run from another: a checkpoint resumes only its own, and a cluster's ranks must have the same.

use serde::{Deserialize, Serialize};
use taskfront_shaders::{Binding, Program, SPLIT_VERSION, Sharing};
use xxhash_rust::xxh3::Xxh3;

use super::format1::Body;
use crate::RunOptions;
use crate::core::snapshot::Snapshot;

/// Checkpoints store it as it is, so a change in what it covers is a new version of their format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    /// What messages call the run.
    title: String,
    /// A digest of the run's name or else the program's text, and of the overrides.
    program: u128,
    /// A digest of the roots, the buffers and the seeds of the bounds.
    inputs: u128,
    /// Whether the program has results or joins, which decides how a checkpoint lays its tasks out.
    #[serde(skip)]
    pub(super) has_frames: bool,
    /// If the program's tasks wait, the version of the split that has made their parts. A checkpoint has it before the rest.
    #[serde(skip)]
    pub(super) split: Option<u32>,
    /// Whether a checkpoint needs format 2, and the names of the caches, which it leaves out.
    #[serde(skip)]
    pub(super) needs_format_2: bool,
    #[serde(skip)]
    pub(super) caches: Vec<String>,
}

fn digest<'a>(parts: impl Iterator<Item = &'a [u8]>) -> u128 {
    let mut hasher = Xxh3::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.digest128()
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("every sequence has a length")
}

impl Identity {
    /// A `name` stands for the program's text. `constants` has the contents of the buffers that tasks only read. It leaves out
    /// those that are partitioned, which are [added](Self::add_parts).
    pub fn new(
        program: &Program,
        name: Option<&str>,
        first: &Snapshot,
        constants: &[&[u8]],
        options: &RunOptions,
    ) -> Self {
        let ((file, text, overrides), has_frames) = (program.definition(), program.has_frames());
        let split = program.has_waits().then_some(SPLIT_VERSION);
        let mode = if program.has_waits() {
            u128::from(program.is_checked()) + 2 * u128::from(program.is_profiled())
        } else {
            0
        };
        let (title, digested) = match name {
            Some(name) => {
                let overrides = (!overrides.is_empty()).then(|| encode(overrides));
                (name.into(), digest([name.as_bytes()].into_iter().chain(overrides.as_deref())))
            }
            // An editor may change a file's line endings.
            None => (file.into(), digest(text.lines().map(str::as_bytes).chain([&*encode(overrides)]))),
        };
        // A checked or profiled program keeps other variables across its waits.
        let digested = digested ^ mode;
        let mut seeds = options.bounds.clone();
        seeds.sort_by(|a, b| a.0.cmp(&b.0));
        let named = |is_meant: fn(&Binding) -> bool| {
            Vec::from_iter(
                program
                    .bindings
                    .iter()
                    .filter(|binding| is_meant(binding))
                    .map(|binding| binding.name.clone()),
            )
        };
        let (tagged, caches) = (
            named(|binding| binding.sharing != Sharing::Replicated),
            named(|binding| binding.sharing == Sharing::Cache),
        );
        let rest = encode(&(Body::new(first, has_frames, &tagged), seeds));
        let inputs = digest(constants.iter().copied().chain([&*rest]));
        let needs_format_2 = split.is_some() || !tagged.is_empty() || !program.indexed.is_empty();
        Self { title, program: digested, inputs, has_frames, split, needs_format_2, caches }
    }

    /// Adds the sum of every rank's `digests` of its parts of the partitioned buffers.
    pub fn add_parts(&mut self, digests: u64) {
        self.inputs ^= u128::from(digests);
    }

    /// If a checkpoint of `other` is not one of this run, the end of a sentence that starts "it is of".
    pub(super) fn saved_difference(&self, other: &Self) -> Option<String> {
        let title = other.title.escape_debug();
        let split = || {
            format!("{title}, with its calls split in another way: resume it with the release that wrote it")
        };
        self.difference(other).or((self.split != other.split).then(split))
    }

    /// If `other` is another run, the end of a sentence that starts "it is of".
    pub fn difference(&self, other: &Self) -> Option<String> {
        let (expected, title) = (self.title.escape_debug(), other.title.escape_debug());
        match (self.program == other.program, self.inputs == other.inputs) {
            (true, true) => None,
            (true, false) => Some(format!("{title} with other arguments, data or bounds")),
            _ if self.title == other.title => {
                Some(format!("another text of {title}, or other overrides, checks or profiling"))
            }
            _ => Some(format!("{title}, not of {expected}")),
        }
    }
}
