//! Plain calls of tasks, forks, and loops that accumulate them.

mod forms;
mod generator;
mod oracle;
mod random;
mod text;
