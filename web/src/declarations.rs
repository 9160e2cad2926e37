//! A program that has been checked, and not yet compiled for a device.

use js_sys::Uint8Array;
use taskfront::Source;
use taskfront::dynamic::{Interface, TaskInfo};
use taskfront::files::LoadGraph;
use wasm_bindgen::prelude::*;

use crate::errors::{self, Result};
use crate::types::Type;
use crate::values::{self, list};

#[wasm_bindgen]
pub struct Declarations {
    pub(crate) source: Source,
    pub(crate) interface: Interface,
}

/// The `name` and any `default` of each override in `text`, which need not compile.
#[wasm_bindgen(js_name = overridesOf)]
pub fn overrides_of(text: String) -> JsValue {
    let source = Source::new("", text);
    list(
        source
            .declared_overrides()
            .into_iter()
            .map(|(name, default)| object! { name: name, default: default }),
    )
}

#[wasm_bindgen]
impl Declarations {
    /// The overrides have these `names` and `values`.
    #[wasm_bindgen(constructor)]
    pub fn new(
        file: String,
        text: String,
        names: Vec<String>,
        values: &[f64],
        is_checked: bool,
    ) -> Result<Self> {
        let overrides = names.into_iter().zip(values);
        let source = overrides
            .fold(Source::new(file, text), |source, (name, &value)| source.with_override(name, value));
        Self::of(if is_checked { source.checked() } else { source })
    }

    pub(crate) fn of(source: Source) -> Result<Self> {
        Ok(Self { interface: Interface::parse(source.clone()).map_err(errors::of_runtime)?, source })
    }

    /// Its `tasks` and `buffers`.
    pub fn describe(&self) -> Result<JsValue> {
        let task = |task: &TaskInfo| {
            let parameters = task.parameters.iter().map(|(name, shape)| Type::new(name, shape.clone()));
            object! { name: &task.name, isRange: task.is_range, parameters: list(parameters) }
        };
        let buffers = self.interface.variables.iter().map(|variable| {
            let problem = || format!("`{}`: a texture or sampler can be bound only from Rust", variable.name);
            let buffer = Type::of_buffer(variable).ok_or_else(|| errors::bad_argument(problem()))?;
            Ok(object! { type: buffer, isWritable: variable.is_writable })
        });
        let buffers = list(buffers.collect::<Result<Vec<_>>>()?);
        Ok(object! { tasks: list(self.interface.tasks.iter().map(task)), buffers: buffers })
    }

    /// The `buffers`, `vertices` and `notes` of a graph's file.
    #[wasm_bindgen(js_name = loadGraph)]
    pub fn load_graph(&self, file: &str, contents: &[u8], is_undirected: bool) -> Result<JsValue> {
        let graph = LoadGraph::default().undirected(is_undirected).parse(file, contents, &self.interface);
        let graph = graph.map_err(errors::bad_argument)?;
        let buffers = graph.buffers.iter().map(|(name, bytes)| (*name, Uint8Array::from(&bytes[..]).into()));
        Ok(
            object! { buffers: values::object(buffers), vertices: graph.vertices(), notes: list(&graph.notes) },
        )
    }
}
