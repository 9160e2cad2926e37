//! Several processes that share each run.

mod link;
mod messages;
#[cfg(feature = "mpi")]
mod mpi;
pub mod thief;

use std::ops::Range;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;
use std::{fmt, thread};

pub(super) use link::Link;
pub(super) use messages::{Arrival, Command, Fault, RankResult, Summary, Terms, Trouble};

use self::messages::Message;
use super::checkpoint::encode;
use super::memory::rows_of;

/// Carries whole messages, in order between each pair of ranks.
trait Network: Send {
    /// Sends a message, without waiting for the receiver.
    fn send(&mut self, to: u32, message: Vec<u8>);
    fn receive(&mut self) -> Option<(u32, Vec<u8>)>;
    /// Whether all that has been sent will arrive with no more calls.
    fn is_flushed(&mut self) -> bool {
        true
    }
    /// Whether every message must be received before it closes.
    fn is_strict(&self) -> bool {
        false
    }
}

struct Endpoint {
    network: Box<dyn Network>,
    /// The ranks that it knows to have left.
    gone: Vec<u32>,
    rank: u32,
    ranks: u32,
}

/// A run that the other ranks start after this fails, where it would have waited for ever.
impl Drop for Endpoint {
    fn drop(&mut self) {
        let others = if self.rank == 0 { 1..self.ranks } else { 0..1 };
        others.clone().for_each(|rank| self.network.send(rank, encode(&Message::Gone)));
        while self.network.is_strict()
            && !thread::panicking()
            && !(self.gone.len() >= others.len() && self.network.is_flushed())
        {
            if self.receive().is_none() {
                thread::sleep(Duration::from_micros(200));
            }
        }
    }
}

impl Endpoint {
    fn receive(&mut self) -> Option<(u32, Message)> {
        let (from, bytes) = self.network.receive()?;
        let message = postcard::from_bytes(&bytes).expect("every rank is the same build");
        self.gone.extend(matches!(message, Message::Gone).then_some(from));
        Some((from, message))
    }
}

/// The processes of a job, each of which is a *rank*. With the cargo feature `mpi`, `Cluster::world` gives those that
/// `mpirun` has started.
///
/// Each rank puts it in [its options](crate::RunOptions::cluster), and all make the same runs in the same order, one at
/// a time. Only rank 0 reads and writes checkpoints. Clones are the same cluster, which a rank leaves with its last one.
#[derive(Clone)]
pub struct Cluster {
    endpoint: Arc<Mutex<Endpoint>>,
    /// Each is this process's number and their count.
    in_job: [u32; 2],
    on_machine: [u32; 2],
}

impl Cluster {
    fn new(network: impl Network + 'static, in_job: [u32; 2], on_machine: [u32; 2]) -> Self {
        Self {
            endpoint: Arc::new(Mutex::new(Endpoint {
                network: Box::new(network),
                gone: Vec::new(),
                rank: in_job[0],
                ranks: in_job[1],
            })),
            in_job,
            on_machine,
        }
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> u32 {
        self.in_job[0]
    }

    /// How many processes the job has.
    pub fn ranks(&self) -> u32 {
        self.in_job[1]
    }

    /// This process's number among those on its machine, by which it can choose a GPU.
    pub fn local_rank(&self) -> u32 {
        self.on_machine[0]
    }

    /// How many of the job's processes are on this machine.
    pub fn local_ranks(&self) -> u32 {
        self.on_machine[1]
    }

    /// The elements that this rank owns of a buffer with `@partition blocks`, which has this `length`.
    pub fn block(&self, length: u32) -> Range<u32> {
        rows_of(&[], length, self.rank(), self.ranks())
    }

    /// The rows that this rank owns of the buffers with `@partition rows` or `@partition entries`, which have these `offsets`.
    ///
    /// # Panics
    ///
    /// It may if the offsets fall.
    pub fn rows(&self, offsets: &[u32]) -> Range<u32> {
        rows_of(offsets, offsets.len().saturating_sub(1) as u32, self.rank(), self.ranks())
    }

    /// This many `ranks` that are threads of one process, to test a program's distributed form without MPI.
    pub fn of_threads(ranks: u32) -> Vec<Self> {
        let (outboxes, inboxes): (Vec<_>, Vec<_>) = (0..ranks).map(|_| mpsc::channel()).unzip();
        let cluster = |(rank, inbox)| {
            Self::new(Channels { rank, outboxes: outboxes.clone(), inbox }, [rank, ranks], [rank, ranks])
        };
        (0..).zip(inboxes).map(cluster).collect()
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cluster(rank {} of {})", self.rank(), self.ranks())
    }
}

struct Channels {
    rank: u32,
    outboxes: Vec<mpsc::Sender<(u32, Vec<u8>)>>,
    inbox: mpsc::Receiver<(u32, Vec<u8>)>,
}

impl Network for Channels {
    fn send(&mut self, to: u32, message: Vec<u8>) {
        _ = self.outboxes[to as usize].send((self.rank, message));
    }

    fn receive(&mut self) -> Option<(u32, Vec<u8>)> {
        self.inbox.try_recv().ok()
    }
}
