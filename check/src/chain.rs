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

/// A chain from `first` to `second`. `links` are in the order in which they arrived.
pub(crate) fn find<'a, T>(
    links: impl IntoIterator<Item = &'a Link<T>>,
    first: Moment,
    second: Moment,
) -> Option<Vec<&'a Link<T>>> {
    let mut reached_by = HashMap::<usize, &Link<T>>::new();
    for link in links {
        let since = if link.from.0 == first.0 {
            Some(first.1)
        } else {
            reached_by.get(&link.from.0).map(|by| by.to.1)
        };
        if link.to.0 != first.0 && since.is_some_and(|since| since <= link.from.1) {
            reached_by.entry(link.to.0).or_insert(link);
        }
    }
    let last = reached_by.get(&second.0).copied().filter(|last| last.to.1 <= second.1)?;
    let mut chain: Vec<_> =
        std::iter::successors(Some(last), |link| reached_by.get(&link.from.0).copied()).collect();
    chain.reverse();
    Some(chain)
}
