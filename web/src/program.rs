//! A compiled program, and its runs.

use std::time::Duration;

use js_sys::{Function, Uint8Array};
use taskfront::cpu::Executor;
use taskfront::dynamic::{Array, Interface, Value};
use taskfront::gpu::{Bindable, CompileOptions, Policy};
use taskfront::{Report, RunOptions, Runtime};
use wasm_bindgen::prelude::*;

use crate::declarations::Declarations;
use crate::device::{Buffer, Gpu};
use crate::errors::{self, Result};
use crate::job::Job;
use crate::types::Type;
use crate::values::{self, list};

#[wasm_bindgen]
pub struct Program(pub(crate) taskfront::Program);

/// What a run is given, which JavaScript adds piece by piece.
#[wasm_bindgen]
#[derive(Default)]
pub struct Inputs {
    /// The bytes of each of the root's arguments.
    arguments: Vec<Vec<u8>>,
    data: Vec<(String, Vec<u8>)>,
    resources: Vec<(String, Bindable)>,
    pub(crate) options: RunOptions,
}

#[wasm_bindgen]
impl Inputs {
    #[wasm_bindgen(constructor)]
    pub fn new(
        milliseconds: Option<f64>,
        fuel: Option<u32>,
        memory_limit: Option<u32>,
        on_progress: Function,
        on_print: Function,
    ) -> Self {
        let options = RunOptions::default()
            .count_by_worker()
            .timeout(milliseconds.and_then(|time| Duration::try_from_secs_f64(time / 1e3).ok()))
            .progress(move |tasks| _ = on_progress.call1(&JsValue::NULL, &(tasks as f64).into()))
            .on_print(move |line| _ = on_print.call1(&JsValue::NULL, &line.into()));
        let options = fuel.into_iter().fold(options, RunOptions::fuel);
        Self {
            options: memory_limit.map(u64::from).into_iter().fold(options, RunOptions::memory_limit),
            ..Self::default()
        }
    }

    pub fn argument(&mut self, bytes: Vec<u8>) {
        self.arguments.push(bytes);
    }

    pub fn data(&mut self, name: String, bytes: Vec<u8>) {
        self.data.push((name, bytes));
    }

    pub fn buffer(&mut self, name: String, buffer: &Buffer) {
        self.resources.push((name, (&buffer.1).into()));
    }

    pub fn bound(&mut self, name: &str, value: f64) {
        self.options = self.options.clone().bound(name, value);
    }
}

#[wasm_bindgen]
impl Program {
    /// The job gives a `Program`.
    #[wasm_bindgen(js_name = forCpu)]
    pub fn for_cpu(declarations: &Declarations) -> Result<Job> {
        Ok(Self::compile(
            Runtime::new().cpu(&Executor::new().map_err(errors::of_runtime)?),
            declarations,
            true,
        ))
    }

    /// The job gives a `Program`.
    #[wasm_bindgen(js_name = forGpu)]
    pub fn for_gpu(declarations: &Declarations, gpu: &Gpu, is_direct: bool) -> Job {
        let options =
            CompileOptions::default().policy(if is_direct { Policy::Direct } else { Policy::Indirect });
        Self::compile(taskfront_kernels::runtime_for(&gpu.0, options), declarations, false)
    }

    fn compile(runtime: Runtime, declarations: &Declarations, is_for_cpu: bool) -> Job {
        let source = declarations.source.clone();
        Job::new(async move {
            let program = runtime.compile_async(source).await.map_err(errors::of_runtime)?;
            is_for_cpu.then(|| program.cpu_path()).transpose().map_err(errors::of_runtime)?;
            Ok(Self(program))
        })
    }

    /// The form of the GPU's scheduler, in words.
    #[wasm_bindgen(getter)]
    pub fn scheduler(&self) -> Option<String> {
        self.0.gpus().first().map(|gpu| gpu.variant().to_string())
    }

    /// A run of the task of this `number`, from `count` roots if it is a range. The job gives its results.
    pub fn run(&self, number: usize, count: Option<u32>, inputs: Inputs) -> Job {
        let program = self.0.clone();
        Job::new(async move {
            let (interface, Inputs { arguments, data, resources, options }) = (program.interface(), inputs);
            let task = &interface.tasks[number];
            let arguments = task
                .parameters
                .iter()
                .zip(&arguments)
                .map(|((name, shape), bytes)| (&**name, shape.decode(bytes)));
            let (arguments, given) = (Vec::<(_, Value)>::from_iter(arguments), (data, resources));
            let report = match count {
                Some(count) => {
                    let report = bind(program.call_range(&task.name, &arguments, count), given)
                        .options(&options)
                        .await;
                    report.map(|report| {
                        report.map(|values| task.result.as_ref().map(|_| array("value", &values)))
                    })
                }
                None => {
                    let report = bind(program.call(&task.name, &arguments), given).options(&options).await;
                    let encoded = |value| {
                        let shape = task.result.clone()?;
                        Some(typed(&shape.encode(&value).ok()?, Type::new("value", shape)))
                    };
                    report.map(|report| report.map(encoded))
                }
            };
            report.map(|report| results(&report, &interface)).map_err(errors::of_runtime)
        })
    }
}

type Given = (Vec<(String, Vec<u8>)>, Vec<(String, Bindable)>);

fn bind<T>(run: taskfront::Run<T>, (data, resources): Given) -> taskfront::Run<T> {
    let run = data.into_iter().fold(run, |run, (name, bytes)| run.bind_data(&name, bytes));
    resources.into_iter().fold(run, |run, (name, resource)| run.bind(&name, resource))
}

fn typed(bytes: &[u8], ty: Type) -> JsValue {
    object! { type: ty, bytes: Uint8Array::from(bytes) }
}

fn array(name: &str, values: &Array) -> JsValue {
    typed(values.bytes(), Type::new(name, values.shape()))
}

fn results(report: &Report<Option<JsValue>>, interface: &Interface) -> JsValue {
    let reduction = |name: &str| {
        let whole =
            report.reduction(name).map(JsValue::from).or(report.signed_reduction(name).map(JsValue::from));
        whole.unwrap_or_else(|| report.float_reduction(name).into())
    };
    let outputs = interface
        .outputs
        .iter()
        .filter_map(|output| Some(array(&output.name, &report.records(&output.name).ok()?)));
    let buffers = interface
        .variables
        .iter()
        .filter_map(|variable| Some(typed(&report.buffer(&variable.name).ok()?, Type::of_buffer(variable)?)));
    object! {
        value: report.value.clone(),
        reductions: values::object(interface.reductions.iter().map(|name| (&**name, reduction(name)))),
        outputs: list(outputs),
        buffers: list(buffers),
        wasStopped: report.was_stopped(),
        warnings: list(&report.warnings),
        statistics: statistics(report),
    }
}

pub fn statistics<T>(report: &Report<T>) -> JsValue {
    let (counts, operations) =
        (report.tasks_by_worker.iter().chain(&report.tasks_by_thread), report.sync_ops);
    object! {
        tasks: report.tasks as f64,
        milliseconds: report.elapsed.as_secs_f64() * 1e3,
        tasksByWorker: list(counts.map(|&tasks| tasks as f64)),
        laneUtilization: report.lane_utilization,
        workgroups: report.workgroups,
        epochs: report.epochs as f64,
        spilledTasks: report.spilled_tasks as f64,
        syncOps: object! {
            subgroup: operations.subgroup as f64,
            workgroup: operations.workgroup as f64,
            device: operations.device as f64,
        },
    }
}
