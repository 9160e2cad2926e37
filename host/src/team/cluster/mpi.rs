//! A cluster's messages over MPI.

use std::collections::HashMap;

use mpi::{
    Threading,
    environment::{self, Universe},
    request::{Request, StaticScope},
    topology::SimpleCommunicator,
    traits::{Communicator, Destination, MatchedReceiveVec, Source},
};

use super::{Cluster, Network};
use crate::{Error, Result};

/// MPI counts in 32 bits, so a message goes in pieces. Those from one rank arrive in order.
const PIECE: usize = 1 << 20;
const MORE: i32 = 0;
const LAST: i32 = 1;

struct Mpi {
    /// Each owns its bytes, which were leaked for it.
    sends: Vec<Request<'static, [u8]>>,
    /// By sender.
    unfinished: HashMap<u32, Vec<u8>>,
    communicator: SimpleCommunicator,
    /// Last, since dropping it finalises MPI.
    _universe: Option<Universe>,
}

// SAFETY: `Cluster::world` makes sure that any thread may call MPI, and the cluster's lock lets in one at a time.
unsafe impl Send for Mpi {}

impl Cluster {
    /// All the processes that `mpirun` has started. Each must call this.
    ///
    /// It initialises MPI, and dropping it finalises MPI, unless the application has initialised it already. That must
    /// have asked for at least `MPI_THREAD_SERIALIZED`.
    pub fn world() -> Result<Self> {
        if environment::is_finalized() {
            return Err(Error::Unsupported("MPI has been finalised, and cannot start again".into()));
        }
        let universe = mpi::initialize_with_threading(Threading::Serialized).map(|(universe, _)| universe);
        if environment::threading_support() < Threading::Serialized {
            return Err(Error::Unsupported("MPI does not have MPI_THREAD_SERIALIZED".into()));
        }
        let communicator = SimpleCommunicator::world().duplicate();
        let place = |among: &SimpleCommunicator| [among.rank() as u32, among.size() as u32];
        let (in_job, on_machine) =
            (place(&communicator), place(&communicator.split_shared(communicator.rank())));
        let network =
            Mpi { sends: Vec::new(), unfinished: HashMap::new(), communicator, _universe: universe };
        Ok(Self::new(network, in_job, on_machine))
    }
}

fn free(bytes: &'static [u8]) {
    // SAFETY: `send` leaked this box for one request, which has completed and so gives up the only reference.
    drop(unsafe { Box::from_raw(std::ptr::from_ref(bytes).cast_mut()) });
}

impl Network for Mpi {
    fn send(&mut self, to: u32, message: Vec<u8>) {
        let receiver = self.communicator.process_at_rank(to as i32);
        for (left, piece) in (0..message.len().div_ceil(PIECE)).rev().zip(message.chunks(PIECE)) {
            let bytes: &'static [u8] = Box::leak(piece.into());
            self.sends.push(receiver.immediate_send_with_tag(
                StaticScope,
                bytes,
                if left > 0 { MORE } else { LAST },
            ));
        }
    }

    fn receive(&mut self) -> Option<(u32, Vec<u8>)> {
        let unfinished =
            self.sends.drain(..).filter_map(|send| send.test_with_data().map(|(_, bytes)| free(bytes)).err());
        self.sends = unfinished.collect();
        loop {
            // Open MPI looks for new messages only after a probe has found none.
            let probe = || self.communicator.any_process().immediate_matched_probe();
            let (piece, status) = probe().or_else(probe)?.matched_receive_vec::<u8>();
            let from = status.source_rank() as u32;
            self.unfinished.entry(from).or_default().extend(piece);
            if status.tag() == LAST {
                return self.unfinished.remove_entry(&from);
            }
        }
    }

    fn flush(&mut self) {
        self.sends.drain(..).for_each(|send| free(send.wait_for_data()));
    }

    fn is_strict(&self) -> bool {
        true
    }
}

impl Drop for Mpi {
    fn drop(&mut self) {
        // Only a panic leaves any. Finalising would then wait for the other ranks, where an abort ends them.
        if !self.sends.is_empty() || std::thread::panicking() {
            self.communicator.abort(101);
        }
    }
}
