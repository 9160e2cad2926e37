//! The library's errors as the exceptions of `taskfront._errors`.

use std::fmt::Display;

use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use taskfront::Error;

const MODULE: &str = "taskfront._errors";

fn exception(class: &str, arguments: impl for<'py> PyCallArgs<'py>) -> PyErr {
    let make = |py: Python| py.import(MODULE)?.call_method1(class, arguments).map(PyErr::from_value);
    Python::attach(make).unwrap_or_else(|error| error)
}

/// Gives a `line` to the module's function of this `name`.
pub fn show(py: Python, name: &str, line: &str) -> PyResult<()> {
    py.import(MODULE)?.call_method1(name, (line,)).map(drop)
}

pub fn bad_argument(problem: impl Display) -> PyErr {
    exception("ArgumentError", (problem.to_string(),))
}

/// For what is wrong with the argument or the buffer of this `name`.
pub fn about(name: &str, problem: impl Display) -> PyErr {
    bad_argument(format!("`{name}`: {problem}"))
}

pub fn no_device(problem: impl Display) -> PyErr {
    exception("DeviceError", (problem.to_string(),))
}

pub fn of_runtime(error: Error) -> PyErr {
    let message = match error.cause() {
        Error::MemoryLimit { .. } => format!("{error} (see `memory_limit`)"),
        Error::OutOfFuel { .. } => format!("{error} (see `fuel`)"),
        _ => error.to_string(),
    };
    let class = match error {
        Error::Compile(error) => return exception("CompileError", (message, error.line())),
        Error::InTask(failure) => {
            return exception("TaskError", (message, failure.line, failure.task, failure.arguments));
        }
        Error::Invalid(_) | Error::Launch(_) => "ArgumentError",
        Error::TimedOut(_) => "TimedOut",
        Error::BadCheckpoint { .. } | Error::CheckpointNotWritten { .. } => "CheckpointError",
        Error::NoAdapter(_) | Error::Unsupported(_) | Error::SelfCheck(_) | Error::Device(_) => "DeviceError",
        _ => "Error",
    };
    exception(class, (message,))
}

pub fn of_workload(error: taskfront_kernels::Error) -> PyErr {
    match error {
        taskfront_kernels::Error::Runtime(error) => of_runtime(error),
        taskfront_kernels::Error::Parameter(_) | taskfront_kernels::Error::Input(_) => bad_argument(error),
        _ => exception("Error", (error.to_string(),)),
    }
}
