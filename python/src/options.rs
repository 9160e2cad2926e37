//! A run's options, from keywords.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use taskfront::RunOptions;
use taskfront::run::Trace;
use taskfront_files::output;

use crate::{background, errors};

pub const NAMES: [&str; 9] = [
    "timeout",
    "memory_limit",
    "fuel",
    "bounds",
    "partial",
    "checkpoint",
    "checkpoint_every",
    "resume",
    "trace",
];

#[derive(Clone)]
pub struct Options {
    library: RunOptions,
    trace: Option<PathBuf>,
    /// Whether the run writes or resumes a checkpoint.
    pub is_saved: bool,
}

/// The option of this `name`, unless it is missing or `None`. It should be what is `expected`.
fn get<'py, T: FromPyObjectOwned<'py>>(
    given: &Bound<'py, PyDict>,
    name: &str,
    expected: &str,
) -> PyResult<Option<T>> {
    let value = given.get_item(name)?.filter(|value| !value.is_none());
    value
        .map(|value| {
            value
                .extract()
                .map_err(|_| errors::about(name, format!("expected {expected}, but got {value:?}")))
        })
        .transpose()
}

fn duration(given: &Bound<PyDict>, name: &str) -> PyResult<Option<Duration>> {
    let convert = |seconds: f64| {
        Duration::try_from_secs_f64(seconds.clamp(f64::MIN, 1e12))
            .map_err(|_| errors::about(name, format!("{seconds} is not a time")))
    };
    get(given, name, "seconds")?.map(convert).transpose()
}

impl Options {
    /// Fails if any of the `given` keywords is not an option.
    pub fn new(given: &Bound<PyDict>) -> PyResult<Self> {
        let mut library = RunOptions::default();
        if given.is_empty() {
            return Ok(Self { library, trace: None, is_saved: false });
        } else if let Some(name) =
            given.keys().iter().map(|name| name.to_string()).find(|name| !NAMES.contains(&&**name))
        {
            return Err(errors::bad_argument(format!(
                "`{name}` is not an option; they are {}",
                NAMES.join(", ")
            )));
        }
        let path = |name| get::<PathBuf>(given, name, "a path");
        let (checkpoint, resume, trace) = (path("checkpoint")?, path("resume")?, path("trace")?);
        if let Some(trace) = &trace {
            if checkpoint.iter().chain(&resume).any(|other| output::overwrites(trace, other)) {
                return Err(errors::about("trace", "it is the checkpoint's file"));
            }
            output::check_writable(trace)
                .map_err(|error| errors::about("trace", format!("cannot write {trace:?}: {error}")))?;
        }
        let is_saved = checkpoint.is_some() || resume.is_some();
        library = library.timeout(duration(given, "timeout")?);
        library = get(given, "memory_limit", "a whole number of bytes")?
            .into_iter()
            .fold(library, RunOptions::memory_limit);
        library =
            get(given, "fuel", "a whole number below 2**32")?.into_iter().fold(library, RunOptions::fuel);
        library =
            duration(given, "checkpoint_every")?.into_iter().fold(library, RunOptions::checkpoint_every);
        library = resume
            .into_iter()
            .fold(checkpoint.into_iter().fold(library, RunOptions::checkpoint), RunOptions::resume);
        let bounds: Option<HashMap<String, f64>> = get(given, "bounds", "a dict of names and numbers")?;
        library = bounds.iter().flatten().fold(library, |options, (name, &value)| options.bound(name, value));
        if get(given, "partial", "True or False")? == Some(true) {
            library = library.keep_partial_results();
        }
        Ok(Self { library, trace, is_saved })
    }

    /// Does `work` in the [background](background::run), and then writes any trace, whether the work has failed or not.
    pub fn run<T: Send + 'static>(
        &self,
        py: Python,
        work: impl FnOnce(&RunOptions) -> T + Send + 'static,
    ) -> PyResult<T> {
        let trace = self.trace.as_ref().map(|_| Trace::new());
        let ended = background::run(py, self.library.clone().trace(trace.as_ref()), work);
        if let Some((path, trace)) = self.trace.as_ref().zip(trace)
            && let Err(error) = py.detach(|| output::write(path, |file| trace.write_json(file)))
        {
            errors::show(py, "warn", &format!("cannot write the trace {path:?}: {error}"))?;
        }
        ended
    }
}
