//! A timeline of what each device did.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, io};

use serde::{Deserialize, Serialize};
use serde_json::json;
use web_time::{Instant, SystemTime};

use super::panics::lock;

/// Collects the events of the runs that are [given](crate::RunOptions::trace) it. Clones share them.
///
/// On a cluster, the trace of rank 0 gets the events of every rank, which are lined up by their machines' clocks.
#[derive(Clone)]
pub struct Trace(Arc<Log>);

struct Log {
    started: Instant,
    /// The same moment, by the machine's clock.
    date: SystemTime,
    /// And how many more there was no room for.
    events: Mutex<(Vec<Event>, u64)>,
}

/// A row of a timeline. Threads and GPUs count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Track {
    /// One of an executor's threads.
    Cpu(u32),
    /// A GPU.
    Gpu(u32),
    /// What moves between the host and that GPU.
    Transfers(u32),
    /// What arrives from other ranks.
    Network,
}

/// A stretch of work, or a reading of a counter.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// The rank on which it happened. Without a cluster that is 0.
    pub rank: u32,
    /// Where it happened.
    pub track: Track,
    /// The work's name, or the counter's.
    pub name: Cow<'static, str>,
    /// Since the trace was made.
    pub start: Duration,
    /// `None` for a reading.
    pub duration: Option<Duration>,
    /// The reading, or how much work it was: tasks or bytes. 0 if there is nothing to count.
    pub amount: u64,
    /// For a steal: the rank that gave the tasks, and when it did.
    pub victim: Option<(u32, Duration)>,
}

/// The events of another rank, on their way to rank 0's trace.
#[derive(Serialize, Deserialize)]
pub(crate) struct Recording {
    date: SystemTime,
    events: Vec<Event>,
    dropped: u64,
}

impl Trace {
    /// The most events that it keeps.
    pub const MOST_EVENTS: usize = 1 << 20;

    /// An empty trace, whose clock starts now.
    pub fn new() -> Self {
        Self(Arc::new(Log { started: Instant::now(), date: SystemTime::now(), events: Mutex::default() }))
    }

    /// Adds work that has run from `start` until now.
    pub fn span(&self, track: Track, name: impl Into<Cow<'static, str>>, start: Instant, amount: u64) {
        self.add(track, name.into(), start, Some(start.elapsed()), amount);
    }

    pub(crate) fn reading(&self, track: Track, name: &'static str, amount: u64) {
        self.add(track, name.into(), Instant::now(), None, amount);
    }

    pub(crate) fn add(
        &self,
        track: Track,
        name: Cow<'static, str>,
        start: Instant,
        duration: Option<Duration>,
        amount: u64,
    ) {
        self.push(Event {
            rank: 0,
            track,
            name,
            start: start - self.0.started,
            duration,
            amount,
            victim: None,
        });
    }

    /// Adds that so much has just come from another rank, unless that is nothing. A steal has its `victim`, and when that sent it.
    pub(crate) fn arrival(&self, name: &'static str, amount: u64, victim: Option<(u32, SystemTime)>) {
        let start = self.0.started.elapsed();
        let victim = victim
            .map(|(rank, sent)| (rank, sent.duration_since(self.0.date).unwrap_or_default().min(start)));
        if amount > 0 {
            self.push(Event {
                rank: 0,
                track: Track::Network,
                name: name.into(),
                start,
                duration: Some(Duration::ZERO),
                amount,
                victim,
            });
        }
    }

    fn push(&self, event: Event) {
        let (events, dropped) = &mut *lock(&self.0.events);
        match events.len() < Self::MOST_EVENTS {
            true => events.push(event),
            false => *dropped += 1,
        }
    }

    /// Removes the events so far.
    pub(crate) fn take(&self) -> Recording {
        let (events, dropped) = std::mem::take(&mut *lock(&self.0.events));
        Recording { date: self.0.date, events, dropped }
    }

    /// Adds those that a `rank` has recorded.
    pub(crate) fn add_rank(&self, rank: u32, Recording { date, events, dropped }: Recording) {
        let own = |time: Duration| (date + time).duration_since(self.0.date).unwrap_or_default();
        lock(&self.0.events).1 += dropped;
        for event in events {
            self.push(Event {
                rank,
                start: own(event.start),
                victim: event.victim.map(|(victim, sent)| (victim, own(sent))),
                ..event
            });
        }
    }

    /// The events so far, by their starts. Of two that start together, the one that holds the other is first.
    pub fn events(&self) -> Vec<Event> {
        let mut events = lock(&self.0.events).0.clone();
        events.sort_by_key(|event| (event.start, std::cmp::Reverse(event.duration)));
        events
    }

    /// How many events came after the [most](Self::MOST_EVENTS) that it keeps.
    pub fn dropped_events(&self) -> u64 {
        lock(&self.0.events).1
    }

    /// Writes it in Chrome's Trace Event Format, which Perfetto opens. Each rank is a process, and each steal a flow.
    pub fn write_json(&self, mut to: impl io::Write) -> io::Result<()> {
        let events = self.events();
        let victims = events.iter().filter_map(|event| Some((event.victim?.0, Track::Network)));
        let tracks = Vec::from_iter(BTreeSet::from_iter(
            events.iter().map(|event| (event.rank, event.track)).chain(victims),
        ));
        let ranks = BTreeSet::from_iter(tracks.iter().map(|&(rank, _)| rank).chain([0]));
        let micros = |time: Duration| time.as_nanos() as f64 / 1e3;
        let fields = |phase: &str, place: (u32, Track), name: &str, at: Duration| {
            let thread = 1 + tracks.partition_point(|other| *other < place);
            json!({ "ph": phase, "pid": 1 + place.0, "tid": thread, "name": name, "ts": micros(at) })
        };
        write!(to, "{{\"displayTimeUnit\":\"ms\",\"traceEvents\":[")?;
        for &rank in &ranks {
            let name = if ranks.len() > 1 { format!("rank {rank}") } else { "taskfront".into() };
            let process =
                json!({ "ph": "M", "pid": 1 + rank, "name": "process_name", "args": { "name": name } });
            write!(to, "{}\n{process}", if rank > 0 { "," } else { "" })?;
        }
        for (thread, (rank, track)) in (1..).zip(&tracks) {
            let args = json!({ "name": track.to_string() });
            write!(
                to,
                ",\n{}",
                json!({ "ph": "M", "pid": 1 + rank, "tid": thread, "name": "thread_name", "args": args })
            )?;
        }
        for (number, event @ Event { rank, track, start, duration, amount, .. }) in events.iter().enumerate()
        {
            let mut own = fields("C", (*rank, *track), &event.title(), *start);
            if let Some(duration) = duration {
                (own["ph"], own["dur"]) = ("X".into(), micros(*duration).into());
            }
            if duration.is_none() || *amount > 0 {
                own["args"] = json!({ "amount": amount });
            }
            write!(to, ",\n{own}")?;
            // Each end of a flow must lie in a slice.
            let Some((victim, sent)) = event.victim else { continue };
            let mut given = fields("X", (victim, Track::Network), "tasks given", sent);
            given["dur"] = 0.into();
            write!(to, ",\n{given}")?;
            for (phase, rank, at) in [("s", victim, sent), ("f", *rank, *start)] {
                let mut end = fields(phase, (rank, Track::Network), "steal", at);
                (end["cat"], end["id"], end["bp"]) = ("steal".into(), number.into(), "e".into());
                write!(to, ",\n{end}")?;
            }
        }
        writeln!(to, "\n]}}")?;
        to.flush()
    }
}

impl Event {
    /// The event's name. A counter's says which device it is of, since a viewer gives each counter a row of its own.
    pub fn title(&self) -> Cow<'_, str> {
        match (self.duration, self.track) {
            (Some(_), _) => Cow::Borrowed(&self.name),
            (None, Track::Cpu(_)) => format!("CPU {}", self.name).into(),
            (None, track) => format!("{track} {}", self.name).into(),
        }
    }
}

impl Default for Trace {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Trace({} events)", lock(&self.0.events).0.len())
    }
}

impl fmt::Display for Track {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu(thread) => write!(f, "CPU worker {thread}"),
            Self::Gpu(gpu) => write!(f, "GPU {gpu}"),
            Self::Transfers(gpu) => write!(f, "GPU {gpu} transfers"),
            Self::Network => write!(f, "network"),
        }
    }
}
