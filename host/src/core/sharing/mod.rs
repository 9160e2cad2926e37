//! Where a rank keeps the tasks that no device holds, and how results find their joins. It has no clock and no network.
//!
//! A task that leaves its join behind is *lent*. Its destination becomes a [`Loan`](super::pending::Loan), and the join keeps a *hole* with
//! the same number. The borrower sends the result to the rank that the loan names.
//!
//! ```text
//!  device ──offers──► lent tasks ──► queues ──► a device, or another rank ──result──┐
//!     │                                ▲                                            │
//!     └──gives up──► joins with holes ─┴─ once every hole of a join is filled ◄─────┘
//! ```
//!
//! A device is given only whole trees of joins, so it never has to wait. It may make holes by lending, and hands those back with the rest
//! when it has nothing else to run. So no result is ever written into a device that is at work.
//!
//! | File | Has |
//! |---|---|
//! | [`queues`] | The ready tasks, by where they are to run |
//! | [`loans`] | The joins that wait for lent tasks, and how cut-offs reach those |
//! | [`slots`] | The results of the tasks that one device holds |
//! | [`trees`] | Taking trees of joins apart, and putting every rank's together for a snapshot |

mod loans;
pub mod queues;
mod slots;
pub(crate) mod trees;
