//! Chains of synchronisation, for explaining a race: the way from one access to the other that nearly orders them.

use std::collections::HashMap;

/// An actor, and a time in its own program order.
pub(crate) type Moment = (usize, u32);

/// What `from`'s actor did until then is passed to what `to`'s does from then on.
pub(crate) struct Link<T> {
    pub from: Moment,
    pub to: Moment,
    pub how: T,
}

/// The chain of least `cost` from `first` to `second`. `links` are in the order in which they arrived.
pub(crate) fn find<T>(
    links: &[Link<T>],
    first: Moment,
    second: Moment,
    cost: impl Fn(&T) -> u64,
) -> Option<Vec<&Link<T>>> {
    // By actor: each way to it that is cheaper than all earlier ones, as its cost and its links.
    let mut ways = HashMap::<usize, Vec<(u64, Vec<&Link<T>>)>>::new();
    let cheapest = |ways: &HashMap<_, Vec<(u64, Vec<_>)>>, (actor, time): Moment| {
        let is_in_time =
            |(_, chain): &&(u64, Vec<&Link<T>>)| chain.last().is_some_and(|last| last.to.1 <= time);
        ways.get(&actor)?.iter().rfind(is_in_time).cloned()
    };
    for link in links.iter().filter(|link| link.to.0 != first.0) {
        let way = if link.from.0 == first.0 {
            (first.1 <= link.from.1).then(Default::default)
        } else {
            cheapest(&ways, link.from)
        };
        let Some((before, mut chain)) = way else { continue };
        let (total, known) = (before + cost(&link.how), ways.entry(link.to.0).or_default());
        if known.last().is_none_or(|&(least, _)| total < least) {
            chain.push(link);
            known.push((total, chain));
        }
    }
    cheapest(&ways, second).map(|(_, chain)| chain)
}
