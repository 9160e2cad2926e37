//! One rank's side of a run's messages. No call here waits: the run loop polls.
//!
//! Rank 0 starts each interval and recalls it, and every other rank then hands in all that it has. Stolen tasks may be
//! on their way at that moment. So each rank counts the `Peer` messages that it sends and receives in an interval, and
//! passes any that come later to rank 0. When the counts balance, rank 0 has every task and the network is empty.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use web_time::{Instant, SystemTime};

use super::messages::{Message, Peer};
use super::thief::{StealMessage, Thief};
use super::{Arrival, Cluster, Command, Endpoint, Fault, RankResult, thief};
use crate::core::checkpoint::{Identity, encode};
use crate::core::memory::{Changes, Log, Update};
use crate::core::panics::lock;
use crate::core::pending::Pending;
use crate::core::pool::Pool;
use crate::core::trace::Trace;
use crate::{Error, Result};

const PROGRESS_PERIOD: Duration = Duration::from_secs(1);

pub(in crate::core) struct Link<'a> {
    channel: Channel<'a>,
    rank: u32,
    ranks: u32,
    thief: Thief,
    /// Messages of the next interval that came before the command to start it, oldest first. The log needs them in that order.
    early: Vec<(u32, Peer)>,
    /// The bounds that this rank has last sent along its lifelines.
    sent_bounds: Vec<Option<u32>>,
    reported: Instant,
    // Only rank 0 uses the rest.
    /// What each rank that has come to the run has said that it is.
    arrivals: Vec<(u32, Result<Arrival, Fault>)>,
    /// By rank: the tasks that it has run in this interval, and its result.
    progress: Vec<u64>,
    results: Vec<Option<RankResult>>,
    /// The tasks that were on their way when the interval ended.
    late: Pending,
}

struct Channel<'a> {
    endpoint: MutexGuard<'a, Endpoint>,
    interval: u64,
    /// This interval's `Peer` messages that were sent, less those that were received.
    balance: i64,
    last_used: Instant,
    /// The rank's log, if it merges buffers, and whether the end of a bucket must carry that on to the next.
    log: Option<Arc<Mutex<Log>>>,
    has_buckets: bool,
    trace: Option<Trace>,
}

impl Channel<'_> {
    fn send(&mut self, to: impl IntoIterator<Item = u32>, message: &Message) {
        let bytes = encode(message);
        to.into_iter().for_each(|to| self.endpoint.network.send(to, bytes.clone()));
        self.last_used = Instant::now();
    }

    fn tell(&mut self, to: u32, peer: Peer) {
        self.balance += 1;
        self.send([to], &Message::Peer(self.interval, peer));
    }

    /// Sends a message of the thief's. Any that can lead to a task starting is a release.
    fn tell_thief(&mut self, to: u32, message: StealMessage<Pending>) {
        let synchronises = match &message {
            StealMessage::Stolen { .. } | StealMessage::Open(_) => true,
            StealMessage::Posted(work) => !(work.is_empty() && work.results.is_empty()),
            StealMessage::Done(_) => self.has_buckets,
            StealMessage::Steal | StealMessage::Refusal | StealMessage::Lifeline => false,
        };
        let (changes, sent) =
            (self.changes_for(to, synchronises), self.trace.as_ref().map(|_| SystemTime::now()));
        self.tell(to, Peer::Stealing(message, changes, sent));
    }

    fn changes_for(&self, rank: u32, synchronises: bool) -> Option<Changes> {
        self.log.as_ref().map(|log| lock(log).changes_for(rank, synchronises))
    }

    fn absorb(&self, from: u32, changes: Option<Changes>) {
        if let Some((log, changes)) = self.log.as_ref().zip(changes) {
            self.trace.iter().for_each(|trace| trace.arrival("differences", changes.bytes(), None));
            lock(log).absorb(from, changes);
        }
    }

    fn receive(&mut self) -> Option<(u32, Message)> {
        self.endpoint.receive().inspect(|_| self.last_used = Instant::now())
    }
}

impl<'a> Link<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        let (rank, ranks, now) = (cluster.rank(), cluster.ranks(), Instant::now());
        Self {
            channel: Channel {
                endpoint: lock(&cluster.endpoint),
                interval: 0,
                balance: 0,
                last_used: now,
                log: None,
                has_buckets: false,
                trace: None,
            },
            rank,
            ranks,
            thief: Thief::new(rank, ranks, 0),
            early: Vec::new(),
            sent_bounds: Vec::new(),
            reported: now,
            arrivals: Vec::new(),
            progress: Vec::new(),
            results: Vec::new(),
            late: Pending::default(),
        }
    }

    /// From now on its messages carry any `log`, and steals are added to any `trace`.
    pub fn carry(&mut self, log: Option<Arc<Mutex<Log>>>, has_buckets: bool, trace: Option<Trace>) {
        (self.channel.log, self.channel.has_buckets, self.channel.trace) = (log, has_buckets, trace);
    }

    fn open_interval(&mut self) {
        self.channel.interval += 1;
        self.channel.balance = 0;
        self.thief = Thief::new(self.rank, self.ranks, self.channel.interval);
        self.sent_bounds.clear();
    }

    /// How long to wait before the next poll. Polling takes a core from the workers, so it slows down with the silence.
    pub fn patience(&self) -> Duration {
        (self.channel.last_used.elapsed() / 16).clamp(Duration::from_micros(50), Duration::from_millis(2))
    }

    pub fn is_flushed(&mut self) -> bool {
        self.channel.endpoint.network.is_flushed()
    }

    /// Given this rank's `tasks` of the interval, returns those of all the ranks that it knows of.
    pub fn progress(&mut self, tasks: u64) -> u64 {
        if self.rank > 0 && self.reported.elapsed() >= PROGRESS_PERIOD {
            self.reported = Instant::now();
            self.channel.tell(0, Peer::Progress(tasks));
        }
        tasks + self.progress.iter().sum::<u64>()
    }

    /// Answers the other ranks, and steals from them. Returns whether the interval is over.
    pub fn visit(&mut self, pool: &mut Pool) -> bool {
        for (from, peer) in std::mem::take(&mut self.early) {
            self.handle(from, peer, pool);
        }
        while let Some((from, message)) = self.channel.receive() {
            match message {
                Message::Peer(_, peer) => self.handle(from, peer, pool),
                ending => {
                    self.store(from, ending);
                    return true;
                }
            }
        }
        let keys = pool.signals.bounds.exchange_all(&[]);
        if keys != self.sent_bounds && keys.iter().any(Option::is_some) {
            thief::lifelines(self.rank, self.ranks)
                .for_each(|to| self.channel.tell(to, Peer::Bounds(keys.clone())));
            self.sent_bounds = keys;
        }
        self.thief.act(pool, |to, message| self.channel.tell_thief(to, message))
    }

    fn handle(&mut self, from: u32, peer: Peer, pool: &mut Pool) {
        self.channel.balance -= 1;
        match peer {
            Peer::Stealing(message, changes, sent) => {
                self.channel.absorb(from, changes);
                if let Some(trace) = &self.channel.trace {
                    match &message {
                        StealMessage::Stolen { tasks, .. } => {
                            trace.arrival("steal", tasks.tasks(), sent.map(|sent| (from, sent)))
                        }
                        StealMessage::Posted(work) => {
                            trace.arrival("tasks for their owner", work.tasks(), None);
                            trace.arrival("results", work.results.len() as u64, None);
                        }
                        _ => {}
                    }
                }
                self.thief.hear(from, message, pool, |to, reply| self.channel.tell_thief(to, reply));
            }
            Peer::Bounds(keys) => _ = pool.signals.bounds.exchange_all(&keys),
            Peer::Progress(tasks) => self.progress[from as usize] = tasks,
        }
    }
}

fn departure(rank: u32) -> Error {
    Error::Rank { rank, message: "it left before this run".into() }
}

/// Rank 0's side.
impl Link<'_> {
    /// Once every rank has come to the run, returns what the others have said in their order, if each has the same `identity`.
    pub fn poll_handshake(&mut self, identity: Option<&Identity>) -> Option<Result<Vec<Arrival>>> {
        while 1 + self.arrivals.len() + self.channel.endpoint.gone.len() < self.ranks as usize {
            if let (rank, Message::Ready(theirs)) = self.channel.receive()? {
                self.arrivals.push((rank, theirs));
            }
        }
        let check = |(rank, theirs): (u32, Result<Arrival, Fault>)| {
            let theirs = theirs.map_err(|fault| fault.of_rank(rank).0)?;
            let difference = identity.and_then(|identity| identity.difference(&theirs.identity));
            difference.map_or(Ok(theirs), |other| {
                Err(Error::Rank { rank, message: format!("its run is of {other}") })
            })
        };
        self.arrivals.sort_by_key(|&(rank, _)| rank);
        let gone = self.channel.endpoint.gone.first();
        Some(gone.map_or_else(|| self.arrivals.drain(..).map(check).collect(), |&rank| Err(departure(rank))))
    }

    /// Starts an interval with the `command` for each other rank.
    pub fn start(&mut self, command: impl Fn(u32) -> Command) {
        self.open_interval();
        (self.progress, self.results) = (0..self.ranks).map(|_| (0, None)).unzip();
        (1..self.ranks).for_each(|rank| self.channel.send([rank], &Message::Command(command(rank))));
    }

    pub fn recall(&mut self) {
        self.channel.send(1..self.ranks, &Message::Recall);
    }

    /// Once the other ranks' results have all come, adds them to `results`, which has rank 0's.
    pub fn poll_results(&mut self, results: &mut Vec<RankResult>) -> Option<()> {
        while self.channel.balance != 0 || self.results[1..].iter().any(Option::is_none) {
            let (from, message) = self.channel.receive()?;
            self.store(from, message);
        }
        results[0].part.pending.append(std::mem::take(&mut self.late));
        results.extend(self.results.drain(..).flatten());
        Some(())
    }

    fn store(&mut self, from: u32, message: Message) {
        let late = match message {
            Message::Result(result, balance, changes) => {
                self.channel.absorb(from, changes);
                self.channel.balance += balance;
                return self.results[from as usize] = Some(*result);
            }
            Message::Peer(_, mut peer) => {
                if let Peer::Stealing(_, changes, _) = &mut peer {
                    self.channel.absorb(from, changes.take());
                }
                peer.into_tasks()
            }
            Message::Late(tasks) => tasks,
            _ => return,
        };
        self.channel.balance -= 1;
        self.late.append(late);
    }

    pub fn end(&mut self, command: Command) {
        self.channel.send(1..self.ranks, &Message::Command(command));
    }
}

/// The other ranks' side.
impl Link<'_> {
    pub fn enlist(&mut self, arrival: Result<Arrival>) {
        self.channel.send([0], &Message::Ready(arrival.map_err(Fault)));
    }

    pub fn hand_in(&mut self, result: RankResult) {
        self.channel.send(
            [0],
            &Message::Result(Box::new(result), self.channel.balance, self.channel.changes_for(0, true)),
        );
        // An interval that was interrupted as it started has not handled these.
        for (_, peer) in std::mem::take(&mut self.early) {
            self.channel.send([0], &Message::Late(peer.into_tasks()));
        }
    }

    pub fn poll_command(&mut self) -> Option<Command> {
        while self.channel.endpoint.gone.is_empty() {
            match self.channel.receive()? {
                (from, Message::Peer(interval, peer)) if interval > self.channel.interval => {
                    self.early.push((from, peer))
                }
                (_, Message::Peer(_, peer)) => self.channel.send([0], &Message::Late(peer.into_tasks())),
                (_, Message::Command(command)) => {
                    if let Command::Start { .. } = command {
                        self.open_interval();
                    }
                    return Some(command);
                }
                // A rank that ended the interval by itself is recalled all the same.
                _ => {}
            }
        }
        Some(Command::End { summary: Err(Fault(departure(0))), is_lost: true, update: Update::default() })
    }
}
