//! Writing a file so that a failure leaves the old one whole, and telling whether two paths are one file.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::{fs, io};

use same_file::Handle;

/// As many links as Linux follows.
const MOST_LINKS: usize = 40;

/// Where the bytes for a path go.
enum Destination {
    StandardOutput,
    StandardError,
    /// A device, a pipe, or a descriptor that the shell has opened. It cannot be replaced.
    Stream,
    /// A regular file, which need not exist yet, by a path that has no links.
    File(PathBuf),
}

impl Destination {
    fn of(path: &Path) -> io::Result<Self> {
        let metadata = path.metadata().ok();
        // Opening a pipe, as a handle does, would wait for its other end.
        let handle = metadata
            .as_ref()
            .filter(|metadata| metadata.is_file())
            .and_then(|_| Handle::from_path(path).ok());
        let is = |stream: io::Result<Handle>| handle.is_some() && stream.ok() == handle;
        Ok(match metadata {
            Some(metadata) if metadata.is_dir() => return Err(io::Error::other("it is a folder")),
            Some(metadata) if !metadata.is_file() => Self::Stream,
            _ if is(Handle::stdout()) => Self::StandardOutput,
            _ if is(Handle::stderr()) => Self::StandardError,
            _ => resolved(path)?.map_or(Self::Stream, Self::File),
        })
    }
}

/// `path` with every link followed, even one to a file that does not exist yet. `None` if it names an open descriptor.
fn resolved(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { break };
        let missing = |_| io::Error::other(format!("there is no folder {folder:?}"));
        let folder = folder.canonicalize().map_err(missing)?;
        if folder.starts_with("/proc") || folder.starts_with("/dev/fd") {
            return Ok(None);
        }
        match fs::read_link(folder.join(name)) {
            Ok(target) => path = folder.join(target),
            Err(_) => return Ok(Some(folder.join(name))),
        }
    }
    Err(io::Error::other("it does not lead to a file"))
}

/// The file that is being written, beside its target. It has one name, so that killed runs leave at most one behind.
struct Draft {
    file: File,
    path: PathBuf,
    is_renamed: bool,
}

impl Draft {
    fn beside(target: &Path) -> io::Result<Self> {
        // A rename would replace a file that is protected against writing.
        let permissions = match File::options().write(true).open(target) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            old => Some(old?.metadata()?.permissions()),
        };
        let path = target.with_added_extension("taskfront-draft");
        let file = File::options().write(true).create(true).truncate(false).open(&path)?;
        // Some network file systems have no locks.
        if let Err(fs::TryLockError::WouldBlock) = file.try_lock() {
            return Err(io::Error::other("another run is writing it"));
        }
        let draft = Self { file, path, is_renamed: false };
        draft.file.set_len(0)?;
        // Some file systems have no permissions either.
        _ = permissions.map(|permissions| draft.file.set_permissions(permissions));
        Ok(draft)
    }

    fn rename(mut self, target: &Path) -> io::Result<()> {
        self.file.sync_all()?;
        fs::rename(&self.path, target)?;
        self.is_renamed = true;
        // This makes the new name durable, where a folder can be opened.
        _ = target.parent().map(|folder| File::open(folder)?.sync_all());
        Ok(())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if !self.is_renamed {
            _ = fs::remove_file(&self.path);
        }
    }
}

/// Gives `path` what `contents` writes. Whatever happens, a regular file then holds all of that, or what it held before.
/// A link stays a link. A device or a pipe is written in place.
pub fn write(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let fill = |out: &mut dyn Write| {
        let mut out = BufWriter::new(out);
        contents(&mut out).and_then(|()| out.flush())
    };
    match Destination::of(path)? {
        Destination::StandardOutput => fill(&mut io::stdout()),
        Destination::StandardError => fill(&mut io::stderr()),
        Destination::Stream => fill(&mut File::options().append(true).open(path)?),
        Destination::File(target) => {
            let mut draft = Draft::beside(&target)?;
            fill(&mut draft.file)?;
            draft.rename(&target)
        }
    }
}

/// Fails if [`write()`] could not even start on `path`. It changes nothing.
pub fn check_writable(path: &Path) -> io::Result<()> {
    match Destination::of(path)? {
        Destination::File(target) => Draft::beside(&target).map(drop),
        _ => Ok(()),
    }
}

/// Whether writing `output` would replace or change the regular file that `other` names, now or once that is written.
pub fn overwrites(output: &Path, other: &Path) -> bool {
    if output.exists() && other.exists() {
        return output.is_file()
            && other.is_file()
            && same_file::is_same_file(output, other).unwrap_or(false);
    }
    let key = |path: &Path| {
        let path = resolved(path).ok()??.into_os_string();
        Some(if cfg!(any(windows, target_os = "macos")) { path.to_ascii_lowercase() } else { path })
    };
    key(output).is_some_and(|output| Some(output) == key(other))
}
