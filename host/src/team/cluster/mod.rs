//! Several processes that share each run.

mod link;
mod messages;
#[cfg(feature = "mpi")]
mod mpi;
pub(crate) mod thief;

use std::{
    fmt,
    sync::{Mutex, mpsc},
};

pub(super) use link::Link;
pub(super) use messages::{Fault, Order};

/// Carries whole messages, in order between each pair of ranks.
trait Network: Send {
    /// It does not wait for the receiver.
    fn send(&mut self, to: u32, message: Vec<u8>);
    fn receive(&mut self) -> Option<(u32, Vec<u8>)>;
    /// Waits until what has been sent needs no more calls to arrive.
    fn flush(&mut self) {}
    /// Whether every message must be received before it closes.
    fn is_strict(&self) -> bool {
        false
    }
}

struct Endpoint {
    network: Box<dyn Network>,
    /// The ranks that it knows to have left.
    gone: Vec<u32>,
}

/// The processes of a job, each of which is a *rank*. With the cargo feature `mpi`, `Cluster::world` gives those that
/// `mpirun` has started.
///
/// Each rank gives it to a [`Team`](super::Team::cluster) of its own devices, and all make the same runs in the same
/// order, one at a time. Only rank 0 reads and writes checkpoints.
pub struct Cluster {
    endpoint: Mutex<Endpoint>,
    /// Each is this process's number and their count.
    in_job: [u32; 2],
    on_machine: [u32; 2],
}

impl Cluster {
    fn new(network: impl Network + 'static, in_job: [u32; 2], on_machine: [u32; 2]) -> Self {
        Self {
            endpoint: Mutex::new(Endpoint { network: Box::new(network), gone: Vec::new() }),
            in_job,
            on_machine,
        }
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> u32 {
        self.in_job[0]
    }

    /// How many there are.
    pub fn ranks(&self) -> u32 {
        self.in_job[1]
    }

    /// Its number among those on its own machine, by which it can choose a GPU.
    pub fn local_rank(&self) -> u32 {
        self.on_machine[0]
    }

    /// How many those are.
    pub fn local_ranks(&self) -> u32 {
        self.on_machine[1]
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

/// A run that the other ranks start after this fails, where it would have waited for ever.
impl Drop for Cluster {
    fn drop(&mut self) {
        Link::new(self).leave();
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
