//! Plain calls of tasks, forks, cut-offs, large state, and finding mistakes in them.

pub mod cut_offs;
mod forms;
mod generator;
mod in_order;
pub mod indexed;
pub mod large;
mod mistakes;
mod oracle;
pub mod random;
mod text;
