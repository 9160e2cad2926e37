//! One rank's side of a run's conversation.
//!
//! Rank 0 orders each leg and recalls it, and every other rank then hands in all that it has. Loot may be on its way at
//! that moment. So each rank counts the `Peer` messages that it sends and hears in a leg, and passes any that come later
//! to rank 0. When the counts balance, rank 0 has every task and no message is left in the network.

use std::{
    sync::MutexGuard,
    time::{Duration, Instant},
};

use super::{
    Cluster, Endpoint, Fault, Order,
    messages::{Message, Peer},
    thief::{self, Thief},
};
use crate::{
    Error, Result,
    cpu::sync::lock,
    store::Packed,
    team::{
        course::Record,
        depot::Depot,
        identity::{Identity, encode},
        leg::Haul,
    },
};

const PROGRESS_PERIOD: Duration = Duration::from_secs(1);

pub(in crate::team) struct Link<'a> {
    wire: Wire<'a>,
    rank: u32,
    ranks: u32,
    thief: Thief,
    /// Messages of the next leg that came before its order.
    early: Vec<(u32, Peer)>,
    /// The bounds that its lifelines have been told.
    told: Vec<Option<u32>>,
    reported: Instant,
    // Rank 0 has these by rank, and the tasks that came late.
    progress: Vec<u64>,
    hauls: Vec<Option<Haul>>,
    late: Packed,
}

struct Wire<'a> {
    endpoint: MutexGuard<'a, Endpoint>,
    leg: u64,
    /// This leg's `Peer` messages that were sent, less those that were heard.
    balance: i64,
    last_used: Instant,
}

impl Wire<'_> {
    fn send(&mut self, to: impl IntoIterator<Item = u32>, message: &Message) {
        let bytes = encode(message);
        to.into_iter().for_each(|to| self.endpoint.network.send(to, bytes.clone()));
        self.last_used = Instant::now();
    }

    fn tell(&mut self, to: u32, peer: Peer) {
        self.balance += 1;
        self.send([to], &Message::Peer(self.leg, peer));
    }

    fn receive(&mut self) -> Option<(u32, Message)> {
        let (from, bytes) = self.endpoint.network.receive()?;
        self.last_used = Instant::now();
        let message = postcard::from_bytes(&bytes).expect("every rank is the same build");
        self.endpoint.gone.extend(matches!(message, Message::Gone).then_some(from));
        Some((from, message))
    }

    /// Polling takes a core from the workers, so it slows down with the silence.
    fn patience(&self) -> Duration {
        (self.last_used.elapsed() / 16).clamp(Duration::from_micros(50), Duration::from_millis(2))
    }

    fn wait(&mut self) -> (u32, Message) {
        loop {
            match self.receive() {
                Some(received) => return received,
                None => std::thread::sleep(self.patience()),
            }
        }
    }
}

impl<'a> Link<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        let (rank, ranks, now) = (cluster.rank(), cluster.ranks(), Instant::now());
        Self {
            wire: Wire { endpoint: lock(&cluster.endpoint), leg: 0, balance: 0, last_used: now },
            rank,
            ranks,
            thief: Thief::new(rank, ranks, 0),
            early: Vec::new(),
            told: Vec::new(),
            reported: now,
            progress: Vec::new(),
            hauls: Vec::new(),
            late: Packed::default(),
        }
    }

    pub fn leave(mut self) {
        let others = if self.rank == 0 { 1..self.ranks } else { 0..1 };
        self.wire.send(others.clone(), &Message::Gone);
        if self.wire.endpoint.network.is_strict() && !std::thread::panicking() {
            while self.wire.endpoint.gone.len() < others.len() {
                self.wire.wait();
            }
            self.wire.endpoint.network.flush();
        }
    }

    fn open_leg(&mut self) {
        (self.wire.leg, self.wire.balance) = (self.wire.leg + 1, 0);
        self.thief = Thief::new(self.rank, self.ranks, self.wire.leg);
        self.told.clear();
    }

    /// How long it may wait before the next visit.
    pub fn patience(&self) -> Duration {
        self.wire.patience()
    }

    /// Given this rank's `tasks` of the leg, returns all that it knows of.
    pub fn progress(&mut self, tasks: u64) -> u64 {
        if self.rank > 0 && self.reported.elapsed() >= PROGRESS_PERIOD {
            self.reported = Instant::now();
            self.wire.tell(0, Peer::Progress(tasks));
        }
        tasks + self.progress.iter().sum::<u64>()
    }

    /// Hears and answers the other ranks. Returns whether the leg is over.
    pub fn visit(&mut self, mut depot: &Depot) -> bool {
        while let Some((from, peer)) = self.early.pop() {
            self.hear(from, peer, depot);
        }
        while let Some((from, message)) = self.wire.receive() {
            match message {
                Message::Peer(_, peer) => self.hear(from, peer, depot),
                ending => {
                    self.file(from, ending);
                    return true;
                }
            }
        }
        let keys = depot.exchange_bounds(&[]);
        if keys != self.told && keys.iter().any(Option::is_some) {
            thief::lifelines(self.rank, self.ranks)
                .for_each(|to| self.wire.tell(to, Peer::Bounds(keys.clone())));
            self.told = keys;
        }
        self.thief.act(&mut depot, |to, note| self.wire.tell(to, Peer::Stealing(note)))
    }

    fn hear(&mut self, from: u32, peer: Peer, mut depot: &Depot) {
        self.wire.balance -= 1;
        match peer {
            Peer::Stealing(note) => {
                self.thief.hear(from, note, &mut depot, |to, note| self.wire.tell(to, Peer::Stealing(note)));
            }
            Peer::Bounds(keys) => _ = depot.exchange_bounds(&keys),
            Peer::Progress(tasks) => self.progress[from as usize] = tasks,
        }
    }
}

fn departure(rank: u32) -> Error {
    Error::Rank { rank, message: "it left before this run".into() }
}

/// Rank 0's side.
impl Link<'_> {
    /// Waits for every rank to come to the run. Fails unless theirs is this one.
    pub fn muster(&mut self, own: Option<&Identity>) -> Result<()> {
        let mut result = Ok(());
        for _ in 1 + self.wire.endpoint.gone.len() as u32..self.ranks {
            let (rank, Message::Ready(theirs)) = self.wire.wait() else { continue };
            let difference =
                theirs.map(|theirs| own?.difference(&theirs)).map_err(|fault| fault.of_rank(rank).0);
            let stranger = |other| Err(Error::Rank { rank, message: format!("its run is of {other}") });
            result = result.and(difference.and_then(|difference| difference.map_or(Ok(()), stranger)));
        }
        self.wire.endpoint.gone.first().map_or(result, |&rank| Err(departure(rank)))
    }

    pub fn start(&mut self, horizon: u32, is_retry: bool) {
        self.open_leg();
        (self.progress, self.hauls) = (0..self.ranks).map(|_| (0, None)).unzip();
        self.wire.send(1..self.ranks, &Message::Order(Order::Leg { horizon, is_retry }));
    }

    /// Adds the other ranks' `hauls` to its own.
    pub fn gather(&mut self, hauls: &mut Vec<Haul>) {
        self.wire.send(1..self.ranks, &Message::Recall);
        while self.wire.balance != 0 || self.hauls[1..].iter().any(Option::is_none) {
            let (from, message) = self.wire.wait();
            self.file(from, message);
        }
        hauls[0].part.pending.0.append(&mut self.late.0);
        hauls.extend(self.hauls.drain(..).flatten());
    }

    fn file(&mut self, from: u32, message: Message) {
        let Packed(late) = match message {
            Message::Haul(haul, balance) => {
                self.wire.balance += balance;
                return self.hauls[from as usize] = Some(*haul);
            }
            Message::Peer(_, peer) => peer.into_tasks(),
            Message::Late(tasks) => tasks,
            _ => return,
        };
        self.wire.balance -= 1;
        self.late.0.extend(late);
    }

    pub fn end(&mut self, record: &Result<Record>) {
        self.wire
            .send(1..self.ranks, &Message::Order(Order::End(record.clone().map(Box::new).map_err(Fault))));
        self.wire.endpoint.network.flush();
    }
}

/// The other ranks' side. Each call returns the next order.
impl Link<'_> {
    pub fn enlist(&mut self, identity: Result<Identity>) -> Order {
        self.wire.send([0], &Message::Ready(identity.map_err(Fault)));
        self.await_order()
    }

    pub fn hand_in(&mut self, haul: Haul) -> Order {
        self.wire.send([0], &Message::Haul(Box::new(haul), self.wire.balance));
        // A leg that was interrupted as it started has not heard these.
        for (_, peer) in std::mem::take(&mut self.early) {
            self.wire.send([0], &Message::Late(peer.into_tasks()));
        }
        self.await_order()
    }

    fn await_order(&mut self) -> Order {
        while self.wire.endpoint.gone.is_empty() {
            match self.wire.wait() {
                (from, Message::Peer(leg, peer)) if leg > self.wire.leg => self.early.push((from, peer)),
                (_, Message::Peer(_, peer)) => self.wire.send([0], &Message::Late(peer.into_tasks())),
                (_, Message::Order(order)) => {
                    match order {
                        Order::Leg { .. } => self.open_leg(),
                        Order::End(_) => self.wire.endpoint.network.flush(),
                    }
                    return order;
                }
                // A rank that ended the leg by itself is recalled all the same.
                _ => {}
            }
        }
        Order::End(Err(Fault(departure(0))))
    }
}
