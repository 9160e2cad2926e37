//! Plain calls of tasks, forks, cut-offs, large state, and finding mistakes in them.

mod cut_offs;
mod forms;
mod generator;
mod in_order;
mod indexed;
mod large;
mod mistakes;
mod oracle;
mod random;
mod text;
