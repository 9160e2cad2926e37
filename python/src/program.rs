//! A compiled program, and its runs and checks.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyDict;
use taskfront::dynamic::{Interface, TaskInfo, Value, VariableInfo};
use taskfront::gpu::Policy;
use taskfront::run::BorrowingRun;
use taskfront::{Report, RunOptions, Source};
use taskfront_check::{Check, Model};

use crate::bindings::{self, Binding};
use crate::buffer::Buffer;
use crate::devices::{self, Devices, Wanted};
use crate::forking::Local;
use crate::options::{self, Options};
use crate::{errors, results, values};

type Compiled = Arc<(Devices, taskfront::Program)>;

#[pyclass(frozen, module = "taskfront._native")]
pub struct Program {
    source: Source,
    interface: Interface,
    wanted: Wanted,
    /// It is locked only by a thread that holds the GIL throughout.
    compiled: Mutex<Option<Local<Compiled>>>,
}

/// A run's keywords, sorted by what they are for.
struct Call<'a, 'py> {
    task: &'a TaskInfo,
    arguments: Vec<(String, Value)>,
    buffers: Vec<(&'a VariableInfo, Bound<'py, PyAny>)>,
    options: Options,
}

fn quoted<'a>(names: impl Iterator<Item = &'a String>) -> String {
    Some(Vec::from_iter(names.map(|name| format!("`{name}`"))).join(", "))
        .filter(|list| !list.is_empty())
        .unwrap_or("none".into())
}

fn by_name(arguments: &[(String, Value)]) -> Vec<(&str, Value)> {
    arguments.iter().map(|(name, value)| (&**name, value.clone())).collect()
}

impl Program {
    /// The devices and the code of this process. A child of `fork` compiles the program again.
    fn compiled(&self, py: Python) -> PyResult<Compiled> {
        let slot = || self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(compiled) = slot().as_ref().and_then(Local::get) {
            return Ok(compiled.clone());
        }
        let devices = self.wanted.open(py, &self.interface)?;
        let compiled = Arc::new((devices.clone(), devices.compile(py, self.source.clone(), true)?));
        *slot() = Some(Local::new(compiled.clone()));
        Ok(compiled)
    }

    /// The program's own names are in `values`, or else among the `keywords`. What is left of those are options.
    fn call<'py>(
        &self,
        task: &str,
        count: Option<u32>,
        values: &Bound<'py, PyDict>,
        keywords: &Bound<'py, PyDict>,
    ) -> PyResult<Call<'_, 'py>> {
        let Interface { tasks, variables, .. } = &self.interface;
        let unknown = || {
            errors::bad_argument(format!(
                "the program has no task `{task}`; it has {}",
                quoted(tasks.iter().map(|task| &task.name))
            ))
        };
        let task = tasks.iter().find(|known| known.name == task).ok_or_else(unknown)?;
        if task.is_range != count.is_some() {
            let problem = if task.is_range {
                "is a `@range` task, so it needs a count, as `run_range` takes"
            } else {
                "is not a `@range` task"
            };
            return Err(errors::bad_argument(format!("`{}` {problem}", task.name)));
        }
        let names = || {
            task.parameters
                .iter()
                .map(|(name, _)| name)
                .chain(variables.iter().map(|variable| &variable.name))
        };
        let is_own = |key: &str| names().any(|name| name == key);
        for (key, is_keyword) in
            values.iter().map(|(key, _)| (key, false)).chain(keywords.iter().map(|(key, _)| (key, true)))
        {
            let key = key.str()?;
            let key = key.to_str()?;
            if !(is_own(key) || (is_keyword && options::NAMES.contains(&key))) {
                let (task, names) = (&task.name, quoted(names()));
                let is_for_compiling = matches!(
                    key,
                    "device" | "policy" | "threads" | "adapter" | "overrides" | "checked" | "profile"
                );
                let advice = if is_for_compiling { ". Give it to `compile`" } else { "" };
                return Err(errors::bad_argument(format!(
                    "`{key}` is not an argument, a buffer or an option; `{task}` takes {names}{advice}"
                )));
            }
        }
        // An argument that has a buffer's name is the keyword, and the buffer is then in `values`.
        let take = |name: &str, sources: [&Bound<'py, PyDict>; 2]| {
            for source in sources {
                if let Some(object) = source.get_item(name)? {
                    return source.del_item(name).map(|()| object);
                }
            }
            Err(errors::bad_argument(format!(
                "`{name}` is missing; `{}` takes {}",
                task.name,
                quoted(names())
            )))
        };
        let argument = |(name, shape): &(String, _)| {
            let is_hiding = variables.iter().any(|variable| variable.name == *name);
            let object = take(name, if is_hiding { [keywords, values] } else { [values, keywords] })?;
            values::from_python(&object, shape)
                .map(|value| (name.clone(), value))
                .map_err(|problem| errors::about(name, problem))
        };
        let arguments = task.parameters.iter().map(argument).collect::<PyResult<_>>()?;
        let buffers =
            variables.iter().map(|variable| Ok((variable, take(&variable.name, [values, keywords])?)));
        Ok(Call {
            task,
            arguments,
            buffers: buffers.collect::<PyResult<_>>()?,
            options: Options::new(keywords)?,
        })
    }
}

fn wait<'a, T>(
    run: BorrowingRun<'a, T>,
    bindings: &'a [Binding],
    (options, is_saved): (&RunOptions, bool),
) -> taskfront::Result<Report<T>> {
    let mut report = bindings.iter().fold(run, |run, binding| binding.add_to(run)).options(options).wait()?;
    // A run that is to be resumed needs the arrays that it started with.
    if !(is_saved && report.interruption().is_some()) {
        bindings.iter().for_each(|binding| binding.write_back(&mut report));
    }
    Ok(report)
}

#[pymethods]
impl Program {
    #[new]
    fn new(
        py: Python,
        name: String,
        text: String,
        overrides: HashMap<String, f64>,
        modes: (bool, bool),
        wanted: Wanted,
    ) -> PyResult<Self> {
        let source = overrides
            .into_iter()
            .fold(Source::new(name, text), |source, (name, value)| source.with_override(name, value));
        let (is_checked, is_profiled) = modes;
        let source = if is_checked { source.checked() } else { source };
        let source = if is_profiled { source.profiled() } else { source };
        let program = Self {
            interface: devices::parse(py, source.clone())?,
            source,
            wanted,
            compiled: Mutex::default(),
        };
        program.compiled(py).map(|_| program)
    }

    /// What `device` has come to, and the name of any GPU.
    fn devices(&self, py: Python) -> PyResult<(&'static str, Option<String>)> {
        let (devices, _) = &*self.compiled(py)?;
        Ok((devices.name(), devices.gpu.as_ref().map(|gpu| gpu.adapter().name().into())))
    }

    /// Each task with the names of its arguments, and the names of the buffers.
    fn names(&self) -> (Vec<(&str, Vec<&str>)>, Vec<&str>) {
        let tasks = self
            .interface
            .tasks
            .iter()
            .map(|task| (&*task.name, task.parameters.iter().map(|(name, _)| &**name).collect()));
        (tasks.collect(), self.interface.variables.iter().map(|variable| &*variable.name).collect())
    }

    fn run<'py>(
        &self,
        task: &str,
        count: Option<u32>,
        values: &Bound<'py, PyDict>,
        keywords: &Bound<'py, PyDict>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let py = values.py();
        let (Call { task, arguments, buffers, options }, compiled) =
            (self.call(task, count, values, keywords)?, self.compiled(py)?);
        // A checkpoint is resumed with the buffers that its run started with.
        let bindings = Arc::new(bindings::bind(py, &buffers, &compiled.0, !options.is_saved)?);
        let (name, result, bound) = (task.name.clone(), task.result.clone(), bindings.clone());
        let is_saved = options.is_saved;
        let ended = options.run(py, move |options| {
            let (program, arguments) = (&compiled.1, by_name(&arguments));
            Ok(match count {
                Some(count) => {
                    wait(program.call_range(&name, &arguments, count), &bound, (options, is_saved))?
                        .map(|values| result.map(|_| (values.bytes().to_vec(), values.shape())))
                }
                None => wait(program.call(&name, &arguments), &bound, (options, is_saved))?.map(|value| {
                    result.map(|shape| (shape.encode(&value).expect("it has this type"), shape))
                }),
            })
        })?;
        let report = ended.map_err(errors::of_runtime)?;
        let value =
            report.value.as_ref().map(|(bytes, shape)| values::to_python(py, bytes, shape)).transpose()?;
        results::of_run(value.into_pyobject(py)?, &report, Some(&self.interface))
    }

    /// The `settings` are the count of schedules, the first seed, and any model.
    fn check<'py>(
        &self,
        task: &str,
        count: Option<u32>,
        values: &Bound<'py, PyDict>,
        keywords: &Bound<'py, PyDict>,
        settings: (u32, u64, Option<String>),
    ) -> PyResult<Bound<'py, PyDict>> {
        let (py, (schedules, seed, model)) = (values.py(), settings);
        let Call { task, arguments, buffers, options } = self.call(task, count, values, keywords)?;
        if let Some(name) = ["partial", "checkpoint", "checkpoint_every", "resume", "trace"]
            .into_iter()
            .find(|name| keywords.contains(name).unwrap_or(false))
        {
            return Err(errors::about(name, "a check does not take this option"));
        }
        let copy = |(variable, object): &(&VariableInfo, _)| {
            Ok((variable.name.clone(), bindings::copy(object, variable)?))
        };
        let (buffers, source, name) =
            (buffers.iter().map(copy).collect::<PyResult<Vec<_>>>()?, self.source.clone(), task.name.clone());
        let policy = self.compiled(py)?.0.policy;
        let model = Policy::ALL.into_iter().find(|policy| Some(policy.to_string()) == model).map(Model::from);
        let findings = options.run(py, move |options| {
            let check = Check::new(source)?
                .policy(policy)
                .model(model)
                .schedules(schedules)
                .seed(seed)
                .options(options);
            buffers.iter().fold(check, |check, (name, bytes)| check.bind(name, bytes)).call(
                &name,
                &by_name(&arguments),
                count,
            )
        })?;
        results::of_check(py, &findings.map_err(errors::of_runtime)?)
    }

    fn buffer(&self, name: &str, contents: &Bound<PyAny>) -> PyResult<Buffer> {
        let variables = &self.interface.variables;
        let unknown = || {
            errors::bad_argument(format!(
                "the program has no buffer `{name}`; it has {}",
                quoted(variables.iter().map(|variable| &variable.name))
            ))
        };
        let variable = variables.iter().find(|variable| variable.name == name).ok_or_else(unknown)?;
        let (bytes, compiled) = (bindings::copy(contents, variable)?, self.compiled(contents.py())?);
        Buffer::new(&bytes, variable.shape.clone().expect("it has been filled"), &compiled.0)
            .map_err(errors::of_runtime)
    }
}
