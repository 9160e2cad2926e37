//! A snapshot in a file. `docs/long-runs.md` states the format.

mod format1;
mod identity;

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;

pub use identity::{Identity, encode};
use taskfront_shaders::Program;
use xxhash_rust::xxh3::xxh3_128;

use self::format1::Body;
use super::indexed::Gap;
use super::memory::Partition;
use super::snapshot::Snapshot;
use crate::{Error, Result};

const MAGIC: &[u8] = b"taskfront checkpoint\n";
/// Format 2 is format 1 between any version of the split and the unused indices. Only a program that waits, has an indexed output or has a
/// tagged buffer needs it.
const NEWEST_VERSION: u32 = 2;

fn refusal(path: &Path, problem: impl Display) -> Error {
    Error::BadCheckpoint { path: path.into(), problem: problem.to_string() }
}

/// The snapshot at `path`, if it is one of the run of `program` that starts from `first`.
pub(super) fn resume(
    path: &Path,
    identity: &Identity,
    (program, partitions): (&Program, &[Partition]),
    first: &Snapshot,
) -> Result<Snapshot> {
    let (found, body, gaps) = read(path)?;
    if let Some(other) = identity.saved_difference(&found) {
        return Err(refusal(path, format!("is of {other}")));
    }
    let with_gaps = |mut snapshot: Snapshot| {
        let counts = Vec::from_iter(snapshot.results.indexed(program).map(|(_, words)| words[0]));
        let fit = gaps
            .iter()
            .all(|gap| gap.step > 0 && counts.get(gap.output).is_some_and(|&count| gap.end <= count));
        snapshot.results.gaps = gaps;
        fit.then_some(snapshot)
    };
    body.into_snapshot(program, partitions, first)
        .and_then(with_gaps)
        .ok_or_else(|| refusal(path, "has tasks or results that this program cannot have"))
}

/// Whether `path` starts as a checkpoint of format 1 does.
pub fn has_format_1(path: &Path) -> bool {
    let mut start = [0; MAGIC.len() + 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start[..] == [MAGIC, &1_u32.to_le_bytes()].concat()
}

fn read(path: &Path) -> Result<(Identity, Body, Vec<Gap>)> {
    let unreadable = |error| refusal(path, format!("cannot be read: {error}"));
    let file = File::open(path).map_err(unreadable)?;
    let next = |count: u64| {
        let mut bytes = Vec::new();
        (&file).take(count).read_to_end(&mut bytes).map(|_| bytes).map_err(unreadable)
    };
    let exactly = |count: u64| {
        Some(next(count)?)
            .filter(|bytes| bytes.len() as u64 == count)
            .ok_or_else(|| refusal(path, "is truncated"))
    };
    let number = |bytes: u64| {
        Ok::<_, Error>(exactly(bytes)?.iter().rfold(0, |high, &low| high << 8 | u128::from(low)))
    };

    if !MAGIC.starts_with(&next(MAGIC.len() as u64)?) {
        return Err(refusal(path, "is some other kind of file"));
    }
    let version = number(4)?;
    if !(1..=NEWEST_VERSION.into()).contains(&version) {
        return Err(refusal(
            path,
            format!("has format version {version}, and this release reads versions 1 to {NEWEST_VERSION}"),
        ));
    }
    let (length, checksum) = (number(8)?, number(16)?);
    let body = exactly(length as u64)?;
    if xxh3_128(&body) != checksum || !next(1)?.is_empty() {
        return Err(refusal(path, "has been altered: its checksum does not match"));
    }
    let parsed = match version {
        1 => postcard::from_bytes(&body).map(|(identity, body)| (None, identity, body, Vec::new())),
        _ => postcard::from_bytes(&body),
    };
    let (split, mut identity, body, gaps): (_, Identity, _, _) =
        parsed.map_err(|error| refusal(path, format!("is malformed: {error}")))?;
    identity.split = split;
    Ok((identity, body, gaps))
}

/// Fails if writing `snapshot` at `path` would lose anything.
pub(super) fn check_replaceable(path: &Path, identity: &Identity, snapshot: &Snapshot) -> Result<()> {
    let Ok(metadata) = path.metadata() else { return Ok(()) };
    let problem = match metadata.len() {
        _ if !metadata.is_file() => "is not a regular file".into(),
        0 => return Ok(()),
        _ => match read(path) {
            Ok((_, old, _)) if old.is_finished() => return Ok(()),
            Ok((of, old, _)) => match identity.saved_difference(&of) {
                None if old.tasks <= snapshot.tasks => return Ok(()),
                None => format!(
                    "is {} tasks further on in this run: resume it, or delete it",
                    old.tasks - snapshot.tasks
                ),
                Some(other) => format!("holds an unfinished run of {other}, so it is left as it is"),
            },
            Err(Error::BadCheckpoint { problem, .. }) => format!("{problem}, so it is left as it is"),
            Err(error) => return Err(error),
        },
    };
    Err(refusal(path, problem))
}

/// Whatever happens, `path` then holds either all of this or what it held before.
pub(super) fn write(path: &Path, identity: &Identity, snapshot: &Snapshot) -> Result<()> {
    let body = Body::new(snapshot, identity.has_frames, &identity.caches);
    let (version, body) = match identity.needs_format_2 {
        false => (1, encode(&(identity, body))),
        true => (NEWEST_VERSION, encode(&(identity.split, identity, body, &snapshot.results.gaps))),
    };
    let (length, checksum) = ((body.len() as u64).to_le_bytes(), xxh3_128(&body).to_le_bytes());
    let parts: [&[u8]; 5] = [MAGIC, &version.to_le_bytes(), &length, &checksum, &body];
    taskfront_files::output::write(path, |file| parts.iter().try_for_each(|part| file.write_all(part)))
        .map_err(|error| Error::CheckpointNotWritten { path: path.into(), cause: error.to_string() })
}
