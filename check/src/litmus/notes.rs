//! How each feature beyond the HRF paper's is treated.

use super::program::{Action, GLOBAL, LOCAL, Op, Order, Program};

/// How a feature that a test uses is treated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// One sentence.
    pub text: &'static str,
    /// Whether the feature puts the test outside what SC-for-HRF decides: even with no race, a real machine may
    /// give outcomes that are not sequentially consistent, or have its own idea of a race.
    pub is_outside_sc_for_hrf: bool,
}

pub(super) fn of(program: &Program, can_hang: bool, never_ends: bool) -> Vec<Note> {
    let has_order = |orders: &[Order]| {
        program.accesses().any(|access| {
            let failure = if let Action::CompareExchange { failure, .. } = access.action {
                Some(failure)
            } else {
                None
            };
            access
                .atomic
                .map(|(order, _)| order)
                .into_iter()
                .chain(failure)
                .any(|order| orders.contains(&order))
        })
    };
    let outside = [
        (
            has_order(&[Order::Relaxed]),
            "A relaxed atomic orders nothing, and is explored only in sequentially consistent executions.",
        ),
        (
            has_order(&[Order::Acquire, Order::Release, Order::AcqRel]),
            "Acquires and releases are explored as sequentially consistent, as in the HRF paper; OpenCL may allow more outcomes.",
        ),
        (
            program.ops().any(|op| matches!(op, Op::Fence { .. })),
            "A fence lends its order and scope to its thread's later atomic writes or earlier atomic reads, for the memories that it names.",
        ),
        (
            program.variables.iter().any(|variable| variable.memory == LOCAL),
            "Local memory has a happens-before of its own, and a local name is one location for all threads.",
        ),
        (
            program.ops().any(|op| matches!(op, Op::Barrier { .. })),
            "A barrier waits for its whole group, and is a release and an acquire at that scope for the memories that it names.",
        ),
    ];
    let within = [
        (
            program.accesses().any(|access| !matches!(access.action, Action::Load | Action::Store(_))),
            "A read-modify-write is one step that acquires and then releases; a failed compare-exchange only reads.",
        ),
        (
            never_ends,
            "No execution ends, so the verdicts cover only the code that is reached before the wait.",
        ),
        (
            program.variables.iter().any(|variable| variable.declared == GLOBAL | LOCAL),
            "A name is declared both `global` and `local`, and is taken as local.",
        ),
        (can_hang, "In some executions a thread waits at a barrier for ever. They have no outcome."),
        (
            program.compares_a_pointer,
            "The condition compares a thread's pointer with a number, and the two are never equal.",
        ),
    ];
    let notes = |is_outside_sc_for_hrf| {
        move |(applies, text): (bool, _)| applies.then_some(Note { text, is_outside_sc_for_hrf })
    };
    outside.into_iter().filter_map(notes(true)).chain(within.into_iter().filter_map(notes(false))).collect()
}
