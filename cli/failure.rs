//! How a command fails: a message on standard error, and an exit code.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use taskfront::Error as RuntimeError;
use taskfront_kernels::Error as WorkloadError;

use crate::json;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Failed = 1,
    BadArguments = 2,
    Stopped = 3,
}

#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    pub message: String,
}

impl Failure {
    pub fn new(exit: Exit, message: impl Into<String>) -> Self {
        Self { exit, message: message.into() }
    }

    pub fn bad_input(problem: impl Display) -> Self {
        Self::new(Exit::BadArguments, problem.to_string())
    }

    pub fn cannot_write(path: &Path, error: impl Display) -> Self {
        Self::new(Exit::Failed, format!("cannot write {path:?}: {error}"))
    }

    /// The outcome of printing a result. A reader that has left, as `head` does, is no failure.
    pub fn unless_printed(printed: std::io::Result<()>) -> Result<(), Self> {
        match printed {
            Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
                Err(Self::new(Exit::Failed, format!("cannot write the result: {error}")))
            }
            _ => Ok(()),
        }
    }

    pub fn report(self) -> ExitCode {
        _ = json::print(Some(&self.message));
        _ = writeln!(std::io::stderr(), "error: {}", self.message);
        ExitCode::from(self.exit as u8)
    }
}

impl From<RuntimeError> for Failure {
    fn from(error: RuntimeError) -> Self {
        match error {
            RuntimeError::Cancelled => {
                Self::new(Exit::Stopped, "stopped by a signal before the run finished")
            }
            RuntimeError::TimedOut(limit) => {
                let limit = humantime::format_duration(limit);
                Self::new(
                    Exit::Stopped,
                    format!("stopped at the --timeout of {limit} before the run finished"),
                )
            }
            RuntimeError::Interrupted { codelet, cause } => {
                let failure = Self::from(*cause);
                Self { message: format!("{}, with {codelet} under way", failure.message), ..failure }
            }
            _ if matches!(error.cause(), RuntimeError::MemoryLimit { .. }) => {
                Self::new(Exit::Failed, format!("{error} (see --memory-limit)"))
            }
            _ if matches!(error.cause(), RuntimeError::OutOfFuel { .. }) => {
                Self::new(Exit::Failed, format!("{error} (see --fuel)"))
            }
            RuntimeError::Compile(_)
            | RuntimeError::Invalid(_)
            | RuntimeError::IllFormed { .. }
            | RuntimeError::BadCheckpoint { .. } => Self::bad_input(error),
            RuntimeError::Launch(_) => Self::new(
                Exit::BadArguments,
                format!("{error} (see --workgroups, --queue-memory and --memory-limit)"),
            ),
            _ => Self::new(Exit::Failed, error.to_string()),
        }
    }
}

impl From<WorkloadError> for Failure {
    fn from(error: WorkloadError) -> Self {
        match error {
            WorkloadError::Runtime(error) => error.into(),
            WorkloadError::Parameter(_) | WorkloadError::Input(_) => Self::bad_input(error),
            _ => Self::new(Exit::Failed, error.to_string()),
        }
    }
}

impl From<taskfront_files::Error> for Failure {
    fn from(error: taskfront_files::Error) -> Self {
        Self::bad_input(error)
    }
}

impl From<clap::Error> for Failure {
    /// Keeps clap's cause and its suggestion, on one line, and drops its usage text.
    fn from(error: clap::Error) -> Self {
        let text = error.to_string();
        let lines =
            text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("tip: to pass"));
        let cause: Vec<_> =
            lines.take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more")).collect();
        Self::new(Exit::BadArguments, cause.join(" ").trim_start_matches("error: ").replace(" tip:", ";"))
    }
}
