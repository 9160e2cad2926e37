//! Synchronisation variables, after Burton Smith's "Fine-Grain Communication".

mod parking;
mod producer_consumer;
mod single_assignment;
mod wait_queue;

pub(super) use parking::Parking;
pub use producer_consumer::{Port, ProducerConsumer};
pub use single_assignment::{SingleAssignment, Writer};

use self::parking::AnyVariable;
use super::sync::Arc;

/// A reference to a variable that counts as one of its ports.
struct Open<V: AnyVariable>(Arc<V>);

impl<V: AnyVariable> Open<V> {
    fn new(variable: &Arc<V>) -> Self {
        variable.open_port();
        Self(variable.clone())
    }
}

impl<V: AnyVariable> Drop for Open<V> {
    fn drop(&mut self) {
        self.0.close_port();
    }
}
