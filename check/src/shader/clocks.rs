//! Happens-before within one dispatch, by vector clocks.
//!
//! An *actor* is a wave. Its *time* counts the barriers at which its lanes have met, so two lanes' accesses are
//! ordered only if their times differ. A release passes on what the actor did before that last meeting, and what an
//! acquire brings is its own lane's until the next.
//!
//! Under HRF-direct each scope has clocks of its own, and what comes by one scope leaves by no other. Storage and
//! work-group memory have separate clocks too, since a barrier of plain WGSL names only one of them.

use std::collections::HashMap;

use taskfront_shaders::Scope;
use taskfront_shaders::lower::Site;

use crate::Model;
use crate::chain::{Link, Moment};

/// By actor: its accesses before this time are known.
type Clock = Vec<u32>;

/// A link's scope, and the sites of its release and acquire.
pub(super) type Pairing = (Scope, [Site; 2]);

/// What releases at one instance of a scope have left for an acquire there.
#[derive(Clone)]
struct Message {
    scope: Scope,
    /// The sender, which tells the instance.
    from: Moment,
    site: Site,
    clock: Clock,
}

#[derive(Clone)]
struct Actor {
    time: u32,
    /// By chain: what all its lanes know.
    known: Vec<Clock>,
    /// By lane and chain: what one has acquired since they last met.
    fresh: Vec<(u8, usize, Clock)>,
    /// The actor's last release fence at each scope, for its atomic writes to carry.
    fenced: Vec<Message>,
    /// What its relaxed reads have found, for its next acquire fence, and in which lane.
    found: Vec<(u8, Message)>,
}

/// Of one class of memory.
pub(super) struct Clocks {
    model: Model,
    waves_per_group: usize,
    actors: Vec<Actor>,
    /// By buffer and word: its release sequence. As in Vulkan, a store ends it and an update adds to it.
    words: HashMap<(usize, u32), Vec<Message>>,
    pub links: Vec<Link<Pairing>>,
}

fn join(clock: &mut Clock, other: &Clock) {
    clock.iter_mut().zip(other).for_each(|(time, &other)| *time = other.max(*time));
}

/// Keeps the newest of each sender's at each scope, which covers its earlier ones.
fn post(messages: &mut Vec<Message>, message: Message) {
    messages.retain(|old| (old.scope, old.from.0) != (message.scope, message.from.0));
    messages.push(message);
}

impl Clocks {
    pub fn new(model: Model, actors: usize, waves_per_group: usize) -> Self {
        let known = vec![vec![0; actors]; if model == Model::Direct { 3 } else { 1 }];
        let actor = Actor { time: 0, known, fresh: Vec::new(), fenced: Vec::new(), found: Vec::new() };
        Self { model, waves_per_group, actors: vec![actor; actors], words: HashMap::new(), links: Vec::new() }
    }

    pub fn time(&self, actor: usize) -> u32 {
        self.actors[actor].time
    }

    /// Whether an access by another actor happens before this lane's next.
    pub fn knows(&self, actor: usize, lane: u8, (other, time): Moment) -> bool {
        let Actor { known, fresh, .. } = &self.actors[actor];
        known.iter().any(|clock| time < clock[other])
            || fresh.iter().any(|(holder, _, clock)| *holder == lane && time < clock[other])
    }

    /// Whether two actors' operations name the same instance of a scope.
    pub fn pair(&self, (a, scope): (usize, Scope), (b, other): (usize, Scope)) -> bool {
        let instance = |actor: usize| match scope {
            Scope::Subgroup => actor,
            Scope::Workgroup => actor / self.waves_per_group,
            Scope::Device => 0,
        };
        self.model == Model::Drf || (scope == other && instance(a) == instance(b))
    }

    fn chain(&self, scope: Scope) -> usize {
        if self.model == Model::Direct { scope as usize } else { 0 }
    }

    pub fn lanes_meet(&mut self, actor: usize) {
        let Actor { time, known, fresh, .. } = &mut self.actors[actor];
        *time += 1;
        fresh.drain(..).for_each(|(_, chain, clock)| join(&mut known[chain], &clock));
    }

    /// A work-group barrier.
    pub fn all_meet(&mut self, actors: std::ops::Range<usize>, site: Site) {
        actors.clone().for_each(|actor| self.lanes_meet(actor));
        let messages: Vec<_> =
            actors.clone().map(|actor| self.message(actor, Scope::Workgroup, site)).collect();
        for (actor, message) in actors.flat_map(|actor| messages.iter().map(move |message| (actor, message)))
        {
            self.receive(actor, None, Scope::Workgroup, site, message);
        }
    }

    fn message(&self, actor: usize, scope: Scope, site: Site) -> Message {
        let (time, mut clock) = (self.time(actor), self.actors[actor].known[self.chain(scope)].clone());
        clock[actor] = time;
        Message { scope, from: (actor, time), site, clock }
    }

    /// For one `lane`, or for all.
    fn receive(&mut self, actor: usize, lane: Option<u8>, scope: Scope, site: Site, message: &Message) {
        let ((sender, sent), chain) = (message.from, self.chain(scope));
        if sender == actor || !self.pair((actor, scope), (sender, message.scope)) {
            return;
        }
        let Actor { time, known, fresh, .. } = &mut self.actors[actor];
        if let Some(last_covered) = sent.checked_sub(1) {
            self.links.push(Link {
                from: (sender, last_covered),
                to: (actor, *time),
                how: (scope, [message.site, site]),
            });
        }
        match (
            lane,
            fresh.iter_mut().find(|(holder, own_chain, _)| (Some(*holder), *own_chain) == (lane, chain)),
        ) {
            (None, _) => join(&mut known[chain], &message.clock),
            (_, Some((.., clock))) => join(clock, &message.clock),
            (Some(lane), None) => fresh.push((lane, chain, message.clock.clone())),
        }
    }

    /// `acquire` is the read's scope and site, unless it is relaxed.
    pub fn read(&mut self, actor: usize, lane: u8, word: (usize, u32), acquire: Option<(Scope, Site)>) {
        for message in self.words.get(&word).cloned().unwrap_or_default() {
            if let Some((scope, site)) = acquire {
                self.receive(actor, Some(lane), scope, site, &message);
            }
            let found = &mut self.actors[actor].found;
            match found.iter_mut().find(|(location, old)| {
                (*location, old.scope, old.from.0) == (lane, message.scope, message.from.0)
            }) {
                Some((_, old)) if old.from < message.from => *old = message,
                Some(_) => {}
                None => found.push((lane, message)),
            }
        }
    }

    pub fn write(
        &mut self,
        actor: usize,
        word: (usize, u32),
        is_update: bool,
        release: Option<(Scope, Site)>,
    ) {
        let mut messages = self.words.remove(&word).filter(|_| is_update).unwrap_or_default();
        let released = release.map(|(scope, site)| self.message(actor, scope, site));
        for message in self.actors[actor].fenced.iter().cloned().chain(released) {
            if !messages
                .iter()
                .any(|old| (old.scope, old.from.0) == (message.scope, actor) && old.from > message.from)
            {
                post(&mut messages, message);
            }
        }
        if !messages.is_empty() {
            self.words.insert(word, messages);
        }
    }

    pub fn release_fence(&mut self, actor: usize, scope: Scope, site: Site) {
        let message = self.message(actor, scope, site);
        post(&mut self.actors[actor].fenced, message);
    }

    pub fn acquire_fence(&mut self, actor: usize, scope: Scope, site: Site) {
        for (lane, message) in std::mem::take(&mut self.actors[actor].found) {
            self.receive(actor, Some(lane), scope, site, &message);
        }
    }
}
