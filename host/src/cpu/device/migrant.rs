//! How a task's arguments in Rust stand for a task of a WGSL program.

use bytemuck::Pod;

/// The [arguments](crate::cpu::TaskTree::Arguments) of a program's CPU form.
///
/// For a program with one task they are that task's, as any `Pod`. For a program with several, implement this for an
/// enum that has a variant for each.
pub trait Migrant: Sized {
    /// The task's name, unless there is only one, and its arguments as [`Program::task`](crate::Program::task) has them.
    fn to_task(&self) -> (Option<&str>, &[u8]);

    /// The reverse. It is `None` if there is no such `task`, or its `arguments` have another size.
    fn from_task(task: &str, arguments: &[u8]) -> Option<Self>;
}

impl<A: Pod> Migrant for A {
    fn to_task(&self) -> (Option<&str>, &[u8]) {
        (None, bytemuck::bytes_of(self))
    }

    fn from_task(_: &str, arguments: &[u8]) -> Option<Self> {
        bytemuck::try_pod_read_unaligned(arguments).ok()
    }
}
