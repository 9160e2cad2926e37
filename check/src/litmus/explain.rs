//! Why two accesses race: the chain that comes nearest to ordering them, and where it breaks.

use std::fmt;

use super::explore::Event;
use super::happens_before::Rules;
use super::program::{LOCAL, Op};
use super::scopes::members;
use crate::chain;
use crate::chain::Link;

/// Two conflicting accesses that an execution leaves unordered.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Race {
    /// Each one's thread, place, line, kind and scope.
    pub accesses: [String; 2],
    /// Where the chain between them breaks.
    pub cause: String,
}

/// From the least wrong.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Flaw {
    None,
    OtherMemory,
    OtherScope,
    OneEndUnordered,
    BothEndsUnordered,
}

/// The two ends of a link, and what is wrong with it.
type Pair<'a> = ([Event<'a>; 2], Flaw);

struct Execution<'a> {
    rules: &'a Rules<'a>,
    trace: &'a [Event<'a>],
}

/// The last event of `trace` races with the one at `first`.
pub(super) fn explain(rules: &Rules, trace: &[Event], first: usize) -> Race {
    let (execution, last) = (Execution { rules, trace }, trace.len() - 1);
    let (links, ends) = (execution.links(), [first, last].map(|time| (trace[time].thread, time as u32)));
    // A chain has at most 15 links, so any number of lesser flaws cost less than one greater.
    let nearest = chain::find(&links, ends[0], ends[1], |&(_, flaw)| (1 << (4 * flaw as u64)) - 1);
    let cause = match nearest {
        _ if trace[first].order.is_some() && trace[last].order.is_some() => {
            "both are atomic, but at different scopes, and nothing orders them".into()
        }
        Some(chain) => execution.break_in(&chain),
        None => format!("no release and acquire lead from P{} to P{} between them", ends[0].0, ends[1].0),
    };
    Race { accesses: [first, last].map(|time| execution.describe(&trace[time])), cause }
}

impl<'a> Execution<'a> {
    /// Every pair of an atomic write and a later atomic read, and every meeting at a barrier.
    fn links(&self) -> Vec<Link<Pair<'a>>> {
        let Self { rules, trace } = *self;
        let mut links = Vec::new();
        let mut link = |(from, release): (usize, Event<'a>),
                        (to, acquire): (usize, Event<'a>),
                        ends: [bool; 2]| {
            let channels =
                |event: Event| event.scope().map_or(0, |scope| rules.channels_of(event.thread, scope));
            let memories = rules.memories_ordered_by(&release) & rules.memories_ordered_by(&acquire);
            let flaw = match () {
                () if ends == [false; 2] => Flaw::BothEndsUnordered,
                () if ends != [true; 2] => Flaw::OneEndUnordered,
                () if channels(release) & channels(acquire) == 0 => Flaw::OtherScope,
                () if memories & rules.memory_of(trace[trace.len() - 1].location) == 0 => Flaw::OtherMemory,
                () => Flaw::None,
            };
            let (from, to) = ((release.thread, from as u32), (acquire.thread, to as u32));
            links.push(Link { from, to, how: ([release, acquire], flaw) });
        };
        // A long trace comes from a loop that counts, and its last turns are enough.
        let ordering: Vec<_> =
            trace.iter().copied().enumerate().filter(|(_, event)| event.scope().is_some()).collect();
        let events = || ordering[ordering.len().saturating_sub(300)..].iter().copied();
        for (time, event) in events() {
            if let Op::Barrier { scope, .. } = event.instruction.op {
                let threads = rules.program.threads_in(&rules.program.scopes[scope]);
                let each = || members(threads).map(|thread| (time, Event { thread, ..event }));
                each().for_each(|from| each().for_each(|to| link(from, to, [true; 2])));
            }
            for (earlier, write) in events().take_while(|&(earlier, _)| earlier < time) {
                let are_atomic = write.order.is_some() && event.order.is_some();
                if !(are_atomic
                    && write.wrote.is_some()
                    && event.read.is_some()
                    && write.location == event.location)
                {
                    continue;
                }
                let fences = |thread| {
                    events().filter(move |(_, e)| {
                        e.thread == thread && matches!(e.instruction.op, Op::Fence { .. })
                    })
                };
                let fence_before =
                    fences(write.thread).rfind(|(at, fence)| *at < earlier && fence.releases());
                let fence_after = fences(event.thread).find(|(at, fence)| *at > time && fence.acquires());
                for from in [(earlier, write)].into_iter().chain(fence_before) {
                    for to in [(time, event)].into_iter().chain(fence_after) {
                        link(from, to, [from.1.releases(), to.1.acquires()]);
                    }
                }
            }
        }
        links.sort_by_key(|link| link.to.1);
        links
    }

    fn break_in(&self, chain: &[&Link<Pair>]) -> String {
        let scope = |event: &Event| {
            event.scope().map(|scope| self.rules.program.scopes[scope].to_string()).unwrap_or_default()
        };
        let ([release, acquire], flaw) =
            &chain.iter().max_by_key(|link| link.how.1).expect("a chain has a link").how;
        let [from, to] = [release, acquire].map(|event| self.name(event));
        match flaw {
            Flaw::BothEndsUnordered => format!("{from} does not release, and {to} does not acquire"),
            Flaw::OneEndUnordered if release.releases() => format!("{to} does not acquire"),
            Flaw::OneEndUnordered => format!("{from} does not release"),
            Flaw::OtherScope => {
                format!(
                    "{from}, at the scope of {}, does not pair with {to}, at the scope of {}",
                    scope(release),
                    scope(acquire)
                )
            }
            Flaw::OtherMemory => {
                let is_local = self.rules.memory_of(self.trace[self.trace.len() - 1].location) == LOCAL;
                format!(
                    "{from} and {to} do not both order {} memory",
                    if is_local { "local" } else { "global" }
                )
            }
            Flaw::None => {
                let mut stops = chain.windows(2).map(|pair| (&pair[0].how.0[1], &pair[1].how.0[0]));
                match stops.find(|(arrival, departure)| arrival.scope() != departure.scope()) {
                    Some((arrival, departure)) => format!(
                        "the chain changes scope in P{}: it acquires at the scope of {} on line {}, and releases at that of {} on line {}",
                        arrival.thread,
                        scope(arrival),
                        arrival.instruction.line,
                        scope(departure),
                        departure.instruction.line,
                    ),
                    None => "no one scope holds a whole chain between them".into(),
                }
            }
        }
    }

    /// As in "P0's release write of F on line 4".
    fn name(&self, event: &Event) -> String {
        let order = event.order.map_or("ordinary".into(), |order| order.to_string());
        let location = || self.rules.program.location_name(event.location);
        let what = match (&event.instruction.op, event.read, event.wrote) {
            // The instruction is that of one of the threads that met there.
            (Op::Barrier { .. }, ..) => return format!("the barrier on line {}", event.instruction.line),
            (_, None, None) => format!("{order} fence"),
            (_, Some(_), None) => format!("{order} read of {}", location()),
            (_, None, Some(_)) => format!("{order} write of {}", location()),
            (_, Some(_), Some(_)) => format!("{order} update of {}", location()),
        };
        format!("P{}'s {what} on line {}", event.thread, event.instruction.line)
    }

    fn describe(&self, event: &Event) -> String {
        let (program, place) = (self.rules.program, self.rules.program.threads[event.thread].place);
        let within = if place.subgroup.is_some() { place.subgroup(event.thread) } else { place.workgroup() };
        let scope = event.scope().map(|scope| format!(", at the scope of {}", program.scopes[scope]));
        format!("{}, in {within}{}", self.name(event), scope.unwrap_or_default())
    }
}

impl fmt::Display for Race {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\nraces with {}:\n{}", self.accesses[0], self.accesses[1], self.cause)
    }
}
