//! What a region needs of Linux: a sealed memory file, and a Unix socket that passes it, wakes a daemon, and closes when a process ends.

use std::io::{ErrorKind, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use memmap2::{MmapOptions, MmapRaw};
use rustix::event::{self, PollFd, PollFlags};
use rustix::fs::{self, MemfdFlags, SealFlags};
use rustix::io::Errno;
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketAddrUnix, SocketFlags, SocketType, sockopt,
};

use crate::threads::start;
use crate::waiters::deadline;
use crate::{Error, Layout, Result};

/// The type that `fstatfs` gives an ordinary memory file. One of huge pages can fault whatever its seals.
const TMPFS_MAGIC: u32 = 0x0102_1994;
const NEVER_WAIT: SendFlags = SendFlags::DONTWAIT.union(SendFlags::NOSIGNAL);

pub struct Mapping(MmapRaw);

impl Mapping {
    /// Fails unless `file` has the `layout`'s size, and can never have less.
    fn new(file: &OwnedFd, layout: Layout) -> Result<Self> {
        let is_sealed = fs::fcntl_get_seals(file).is_ok_and(|seals| seals.contains(SealFlags::SHRINK));
        if !(is_sealed && fs::fstatfs(file).is_ok_and(|system| system.f_type as u32 == TMPFS_MAGIC)) {
            return Err(Error::BadRegion("it is not a memory file whose size is sealed".into()));
        } else if !fs::fstat(file).is_ok_and(|status| status.st_size as u64 == layout.bytes() as u64) {
            return Err(Error::BadRegion("its size is not that of its layout".into()));
        }
        MmapOptions::new()
            .len(layout.bytes())
            .map_raw(file)
            .map(Self)
            .map_err(Error::system("map the region"))
    }

    #[expect(unsafe_code)]
    pub fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping starts a page, lasts as long as `self`, and is of a file that cannot shrink. Any bits are a valid
        // atomic, and this process makes no other kind of access, so nothing that the other process writes can break it.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len() / 8) }
    }
}

/// Waits until a `file` can be read or has been closed, or until some time. Says whether it is so.
fn poll(file: &impl AsFd, until: Option<Instant>) -> bool {
    let mut polled = [PollFd::new(file, PollFlags::IN)];
    let time = until.and_then(|until| until.saturating_duration_since(Instant::now()).try_into().ok());
    // A signal makes it return early, which each caller allows for.
    _ = event::poll(&mut polled, time.as_ref());
    !polled[0].revents().is_empty()
}

/// The socket through which each process wakes the other's daemon.
pub struct Link(UnixStream);

impl Link {
    /// If the socket is full, that daemon has bytes to wake it already.
    pub fn wake_other_daemon(&self) {
        _ = net::send(&self.0, &[0], NEVER_WAIT);
    }

    /// Sleeps until it is woken, if it `may_block`. Returns false once either side has closed the socket, and it is empty.
    pub fn sleep(&self, may_block: bool) -> bool {
        // The other process has no copy of this end, so it cannot make it non-blocking.
        let flags = if may_block { RecvFlags::empty() } else { RecvFlags::DONTWAIT };
        matches!(net::recv(&self.0, &mut [0; 4096], flags), Ok((1.., _)) | Err(Errno::AGAIN | Errno::INTR))
    }

    pub fn shut_down(&self) {
        _ = self.0.shutdown(Shutdown::Both);
    }
}

#[derive(Debug)]
pub struct Listener(UnixListener, PathBuf);

impl Listener {
    pub fn bind(path: &Path) -> Result<Self> {
        let bind = || {
            let listener = Self(UnixListener::bind(path)?, std::path::absolute(path)?);
            listener.0.set_nonblocking(true).map(|()| listener)
        };
        bind().map_err(Error::system(format!("listen at {}", path.display())))
    }

    pub fn accept(&self, layout: Layout, limit: Duration) -> Result<(Mapping, Link)> {
        let until = deadline(Instant::now(), limit);
        loop {
            poll(&self.0, Some(until));
            match self.0.accept() {
                Ok((socket, _)) => {
                    let file = sealed_file(layout.bytes()).map_err(Error::system("make a region"))?;
                    let mapping = Mapping::new(&file, layout)?;
                    if offer(&socket, &layout.to_message(), &file).is_ok() {
                        return Ok((mapping, Link(socket)));
                    }
                    // The client has gone already. Closing its socket closes any files that it has passed, which can block.
                    start("taskfront-close", move || drop(socket))?;
                }
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::ConnectionAborted) => {}
                Err(error) => return Err(Error::system("accept a client")(error)),
            }
            if Instant::now() >= until {
                return Err(Error::TimedOut(limit));
            }
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        _ = std::fs::remove_file(&self.1);
    }
}

pub fn sealed_file(bytes: usize) -> Result<OwnedFd, Errno> {
    let file = fs::memfd_create("taskfront-region", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
    fs::ftruncate(&file, bytes as u64)?;
    fs::fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL).map(|()| file)
}

/// Sends a `message` and a `file`.
pub fn offer(socket: &UnixStream, message: &[u8], file: &OwnedFd) -> Result<usize, Errno> {
    let (mut space, files) = ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], [file.as_fd()]);
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&files));
    net::sendmsg(socket, &[IoSlice::new(message)], &mut control, NEVER_WAIT)
}

/// The socket, the message and the file that the service at `path` offers.
pub fn receive(path: &Path, limit: Duration) -> Result<(UnixStream, Vec<u8>, Option<OwnedFd>)> {
    let until = deadline(Instant::now(), limit);
    let failed = |errno| match errno {
        Errno::AGAIN => Error::TimedOut(limit),
        Errno::CONNRESET => Error::PeerGone,
        other => Error::system(format!("connect to {}", path.display()))(other),
    };
    let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)
        .map_err(failed)?;
    // Connecting waits while the service's backlog is full. A time of 0 would mean no limit.
    let time = until.saturating_duration_since(Instant::now()).max(Duration::from_micros(1));
    sockopt::set_socket_timeout(&socket, sockopt::Timeout::Send, Some(time)).map_err(failed)?;
    net::connect(&socket, &SocketAddrUnix::new(path).map_err(failed)?).map_err(failed)?;
    while !poll(&socket, Some(until)) && Instant::now() < until {}

    let (mut message, mut space) =
        (vec![0; Layout::MESSAGE_BYTES], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let (mut control, flags) =
        (RecvAncillaryBuffer::new(&mut space), RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC);
    let length = net::recvmsg(&socket, &mut [IoSliceMut::new(&mut message)], &mut control, flags)
        .map_err(failed)?
        .bytes;
    let file = control.drain().find_map(|part| {
        if let RecvAncillaryMessage::ScmRights(mut files) = part { files.next() } else { None }
    });
    message.truncate(length);
    if length == 0 { Err(Error::PeerGone) } else { Ok((socket.into(), message, file)) }
}

pub fn connect(path: &Path, limit: Duration) -> Result<(Mapping, Link, Layout)> {
    let (socket, message, file) = receive(path, limit)?;
    let (layout, missing) =
        (Layout::from_message(&message)?, || Error::BadRegion("no file came with it".into()));
    Ok((Mapping::new(&file.ok_or_else(missing)?, layout)?, Link(socket), layout))
}
