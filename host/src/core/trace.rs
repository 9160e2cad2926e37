//! A timeline of what each device did.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fmt, io};

use serde_json::json;

use super::panics::lock;

/// Collects the events of the runs that are [given](crate::RunOptions::trace) it. Clones share them.
#[derive(Clone)]
pub struct Trace(Arc<Log>);

struct Log {
    started: Instant,
    /// And how many more there was no room for.
    events: Mutex<(Vec<Event>, u64)>,
}

/// A row of a timeline. Threads and GPUs count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Track {
    /// One of an executor's threads.
    Cpu(u32),
    /// A GPU.
    Gpu(u32),
    /// What moves between the host and that GPU.
    Transfers(u32),
}

/// A stretch of work, or a reading of a counter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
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
}

impl Trace {
    /// The most events that it keeps.
    pub const MOST_EVENTS: usize = 1 << 20;

    /// An empty trace, whose clock starts now.
    pub fn new() -> Self {
        Self(Arc::new(Log { started: Instant::now(), events: Mutex::default() }))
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
        let (events, dropped) = &mut *lock(&self.0.events);
        match events.len() < Self::MOST_EVENTS {
            true => events.push(Event { track, name, start: start - self.0.started, duration, amount }),
            false => *dropped += 1,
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

    /// Writes it in Chrome's Trace Event Format, which Perfetto opens.
    pub fn write_json(&self, mut to: impl io::Write) -> io::Result<()> {
        let events = self.events();
        let tracks = Vec::from_iter(events.iter().map(|event| event.track).collect::<BTreeSet<_>>());
        let micros = |time: Duration| time.as_nanos() as f64 / 1e3;
        let process = json!({ "ph": "M", "pid": 1, "name": "process_name", "args": { "name": "taskfront" } });
        write!(to, "{{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n{process}")?;
        for (thread, track) in (1..).zip(&tracks) {
            let args = json!({ "name": track.to_string() });
            write!(
                to,
                ",\n{}",
                json!({ "ph": "M", "pid": 1, "tid": thread, "name": "thread_name", "args": args })
            )?;
        }
        for event @ Event { track, start, duration, amount, .. } in &events {
            let (name, thread) = (event.title(), 1 + tracks.partition_point(|other| other < track));
            let mut fields =
                json!({ "ph": "C", "pid": 1, "tid": thread, "name": name, "ts": micros(*start) });
            if let Some(duration) = duration {
                (fields["ph"], fields["dur"]) = ("X".into(), micros(*duration).into());
            }
            if duration.is_none() || *amount > 0 {
                fields["args"] = json!({ "amount": amount });
            }
            write!(to, ",\n{fields}")?;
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
        }
    }
}
