//! A cluster's messages over MPI.
//!
//! MPI is asked only for `MPI_THREAD_SERIALIZED`, so every call is made under the one lock of [`SESSION`]. No call waits
//! for another rank under that lock while a cluster exists, so clusters on different threads cannot deadlock. They share
//! one communicator, and each has a tag of its own.

use std::collections::HashMap;
use std::sync::{Mutex, mpsc};
use std::thread;
use std::thread::JoinHandle;

use mpi::request::{Request, StaticScope};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, MatchedReceiveVec, Source};
use mpi::{Threading, environment};

use super::{Cluster, Network};
use crate::core::panics::lock;
use crate::{Error, Result};

/// MPI counts in 32 bits, so a message goes in pieces. Those from one rank arrive in order.
const PIECE: usize = 1 << 20;
/// The greatest tag that every MPI allows.
const LAST_TAG: i32 = 32_767;

/// The process's use of MPI, for as long as it has a cluster.
static SESSION: Mutex<Option<Session>> = Mutex::new(None);

struct Session {
    communicator: SimpleCommunicator,
    /// Each is this process's number and their count.
    in_job: [u32; 2],
    on_machine: [u32; 2],
    /// By the tag of each cluster that exists: its unfinished sends. Each owns its bytes, which were leaked for it.
    sends: HashMap<i32, Vec<Request<'static, [u8]>>>,
    next_tag: i32,
    /// Last, since dropping it finalises MPI.
    _main_thread: MainThread,
}

// SAFETY: the only `Session` is inside `SESSION`, so one thread at a time uses or drops its handles, and `Session::open`
// has checked that MPI allows that on any thread.
unsafe impl Send for Session {}

/// MPI must be finalised by the thread that initialised it, and a cluster may be dropped on any. So a thread of its own
/// does both, or neither if the application has initialised MPI.
struct MainThread {
    finalise: mpsc::Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl MainThread {
    fn start() -> Result<Self> {
        let ((finalise, told), (report, initialised)) = (mpsc::channel(), mpsc::channel());
        let thread = thread::Builder::new().name("taskfront-mpi".into()).spawn(move || {
            let _universe = mpi::initialize_with_threading(Threading::Serialized);
            _ = report.send(());
            _ = told.recv();
        });
        let started = Self { finalise, thread: Some(thread.map_err(Error::no_thread)?) };
        initialised.recv().map(|()| started).map_err(|_| Error::Unsupported("MPI could not start".into()))
    }
}

impl Drop for MainThread {
    fn drop(&mut self) {
        _ = self.finalise.send(());
        _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Session {
    fn open() -> Result<Self> {
        if environment::is_finalized() {
            return Err(Error::Unsupported("MPI has been finalised, and cannot start again".into()));
        }
        let _main_thread = MainThread::start()?;
        if environment::threading_support() < Threading::Serialized {
            return Err(Error::Unsupported("MPI does not have MPI_THREAD_SERIALIZED".into()));
        }
        let communicator = SimpleCommunicator::world().duplicate();
        let place = |among: &SimpleCommunicator| [among.rank() as u32, among.size() as u32];
        let (in_job, on_machine) =
            (place(&communicator), place(&communicator.split_shared(communicator.rank())));
        Ok(Self { communicator, in_job, on_machine, sends: HashMap::new(), next_tag: 0, _main_thread })
    }

    /// Frees the sends with this `tag` that have completed. Returns whether all have.
    fn reap(&mut self, tag: i32) -> bool {
        let free = |(_, bytes): (_, &'static [u8])| {
            // SAFETY: `send` leaked this box for one request, which has completed and so gives up the only reference.
            drop(unsafe { Box::from_raw(std::ptr::from_ref(bytes).cast_mut()) });
        };
        let sends = self.sends.entry(tag).or_default();
        *sends = sends.drain(..).filter_map(|send| send.test_with_data().map(free).err()).collect();
        sends.is_empty()
    }
}

/// One cluster's part of the session.
struct Mpi {
    tag: i32,
    /// By sender: the pieces so far of its next message.
    unfinished: HashMap<u32, Vec<u8>>,
}

fn with_session<T>(calls: impl FnOnce(&mut Session) -> T) -> T {
    calls(lock(&SESSION).as_mut().expect("it lasts as long as any cluster"))
}

impl Cluster {
    /// All the processes that `mpirun` has started. Each must call this, and if it does so several times, in the same order.
    ///
    /// The first call initialises MPI, and dropping the last cluster finalises it, unless the application has initialised
    /// it already. That must have asked for at least `MPI_THREAD_SERIALIZED`, and for `MPI_THREAD_MULTIPLE` if it is to
    /// call MPI itself while another thread uses a cluster.
    pub fn world() -> Result<Self> {
        let mut session = lock(&SESSION);
        let session = match &mut *session {
            Some(session) => session,
            none => none.insert(Session::open()?),
        };
        let tag = session.next_tag;
        if tag > LAST_TAG {
            return Err(Error::Unsupported(format!("a process makes at most {tag} clusters")));
        }
        session.next_tag += 1;
        session.sends.insert(tag, Vec::new());
        Ok(Self::new(Mpi { tag, unfinished: HashMap::new() }, session.in_job, session.on_machine))
    }
}

impl Network for Mpi {
    /// A piece's last byte says whether more follow.
    fn send(&mut self, to: u32, message: Vec<u8>) {
        for (left, piece) in (0..message.len().div_ceil(PIECE)).rev().zip(message.chunks(PIECE)) {
            let bytes: &'static [u8] = Box::leak([piece, &[u8::from(left > 0)]].concat().into());
            with_session(|Session { communicator, sends, .. }| {
                let receiver = communicator.process_at_rank(to as i32);
                sends.entry(self.tag).or_default().push(receiver.immediate_send_with_tag(
                    StaticScope,
                    bytes,
                    self.tag,
                ));
            });
        }
    }

    fn receive(&mut self) -> Option<(u32, Vec<u8>)> {
        with_session(|session| {
            session.reap(self.tag);
            loop {
                // Open MPI looks for new messages only after a probe has found none.
                let probe = || session.communicator.any_process().immediate_matched_probe_with_tag(self.tag);
                let (mut piece, status) = probe().or_else(probe)?.matched_receive_vec::<u8>();
                let (from, has_more) = (status.source_rank() as u32, piece.pop() == Some(1));
                self.unfinished.entry(from).or_default().extend(piece);
                if !has_more {
                    return self.unfinished.remove_entry(&from);
                }
            }
        })
    }

    fn is_flushed(&mut self) -> bool {
        with_session(|session| session.reap(self.tag))
    }

    fn is_strict(&self) -> bool {
        true
    }
}

impl Drop for Mpi {
    fn drop(&mut self) {
        let mut locked = lock(&SESSION);
        let ended = locked.take_if(|session| {
            // Only a panic leaves any sends. Finalising would then wait for the other ranks, where an abort ends them.
            if !session.reap(self.tag) || thread::panicking() {
                session.communicator.abort(101);
            }
            session.sends.remove(&self.tag);
            session.sends.is_empty()
        });
        // It is finalised under the lock, like any other call.
        drop(ended);
    }
}
