//! What a child process has after `fork`: its parent's memory, but none of its other threads.

use std::mem::ManuallyDrop;

/// A value that depends on threads or on a driver, and so is of use only in the process that made it.
///
/// A child neither uses it nor drops it, since either could wait for a thread that is not there.
pub struct Local<T> {
    process: u32,
    value: ManuallyDrop<T>,
}

impl<T> Local<T> {
    pub fn new(value: T) -> Self {
        Self { process: std::process::id(), value: ManuallyDrop::new(value) }
    }

    /// `None` in a child.
    pub fn get(&self) -> Option<&T> {
        (self.process == std::process::id()).then_some(&self.value)
    }

    pub fn get_mut(&mut self) -> Option<&mut T> {
        (self.process == std::process::id()).then_some(&mut self.value)
    }
}

impl<T> Drop for Local<T> {
    fn drop(&mut self) {
        if self.get().is_some() {
            // SAFETY: this is the only place that drops the value, and nothing uses it afterwards.
            unsafe { ManuallyDrop::drop(&mut self.value) }
        }
    }
}
