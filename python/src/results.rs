//! What a run or a check has found, as the fields of the classes in `taskfront._results`.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use taskfront::Report;
use taskfront::dynamic::Interface;
use taskfront::run::TaskProfile;
use taskfront_check::Findings;

use crate::{arrays, values};

/// A dict with these names and values.
macro_rules! dict {
    ($py:expr, { $($name:literal: $value:expr),+ $(,)? }) => {{
        let all = pyo3::types::PyDict::new($py);
        $(all.set_item(pyo3::intern!($py, $name), $value)?;)+
        all
    }};
}
pub(crate) use dict;

/// The fields of a `Result` whose roots have returned `value`. It has the reductions and the outputs that any `program` declares.
pub fn of_run<'py, T>(
    value: Bound<'py, PyAny>,
    report: &Report<T>,
    program: Option<&Interface>,
) -> PyResult<Bound<'py, PyDict>> {
    let py = value.py();
    let [reductions, outputs, unused, best, profile] = [(); 5].map(|()| PyDict::new(py));
    for name in program.iter().flat_map(|program| &program.reductions) {
        match (report.float_reduction(name), report.signed_reduction(name)) {
            (Some(total), _) => reductions.set_item(name, total)?,
            (_, Some(total)) => reductions.set_item(name, total)?,
            _ => reductions.set_item(name, report.reduction(name))?,
        }
    }
    for output in program.iter().flat_map(|program| &program.outputs) {
        let records = report.records(&output.name).expect("the program declares it");
        if output.keeps_best {
            let record =
                (!records.bytes().is_empty()).then(|| values::to_python(py, records.bytes(), &output.record));
            best.set_item(&output.name, record.transpose()?)?;
        } else {
            outputs.set_item(&output.name, arrays::to_numpy(py, records.bytes(), &records.shape())?)?;
            unused.set_item(
                &output.name,
                report.unused_indices(&output.name).expect("the program declares it"),
            )?;
        }
    }
    for task @ TaskProfile { task: name, count, time, .. } in &report.profile {
        profile.set_item(name, dict!(py, { "count": count, "seconds": time.as_secs_f64(), "lane_utilization": task.lane_utilization() }))?;
    }
    let (operations, first) = (report.sync_ops, report.devices.first());
    Ok(dict!(py, {
        "value": value,
        "reductions": reductions,
        "outputs": outputs,
        "unused_indices": unused,
        "best": best,
        "stopped": report.was_stopped(),
        "tasks": report.tasks,
        "seconds": report.elapsed.as_secs_f64(),
        "tasks_by_thread": &report.tasks_by_thread,
        "lane_utilization": first.map_or(0.0, |device| device.lane_utilization),
        "epochs": report.epochs,
        "spilled_tasks": report.spilled_tasks,
        "sync_ops": dict!(py, { "subgroup": operations.subgroup, "workgroup": operations.workgroup, "device": operations.device }),
        "resumed_tasks": report.resumed_tasks,
        "checkpoints": report.checkpoints,
        "rollbacks": report.rollbacks,
        "profile": profile,
    }))
}

/// The fields of a `Findings`, with those of each `Fault` as a tuple.
pub fn of_check<'py>(py: Python<'py>, findings: &Findings) -> PyResult<Bound<'py, PyDict>> {
    let faults = findings
        .faults
        .iter()
        .map(|fault| (fault.verdict.to_string(), fault.seed, &fault.lines, fault.to_string()));
    Ok(
        dict!(py, { "verdict": findings.verdict().to_string(), "schedules": findings.schedules, "faults": Vec::from_iter(faults) }),
    )
}
