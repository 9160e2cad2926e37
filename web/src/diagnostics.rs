//! The built-in workloads that the page shows: Unbalanced Tree Search, and the self-test.

use std::time::Duration;

use js_sys::Function;
use taskfront::RunOptions;
use taskfront_kernels::selftest::{self, Step};
use taskfront_kernels::uts::{Counts, GpuSearch, Published, Search, Tree, search_serially};
use taskfront_kernels::{Error, Problem};
use wasm_bindgen::prelude::*;

use crate::declarations::Declarations;
use crate::device::Gpu;
use crate::errors::{self, Result};
use crate::job::Job;
use crate::program::{Inputs, Program, statistics};

/// The published tree of this `name`, cut off at another `depth` if there is one.
fn tree(name: &str, depth: Option<u32>) -> Result<Tree> {
    let Published { tree, .. } = Published::named(name).map_err(errors::of_workload)?;
    Ok(Tree { depth: depth.unwrap_or(tree.depth), ..*tree })
}

fn counts(Counts { nodes, depth, leaves }: Counts) -> JsValue {
    object! { nodes: nodes as f64, depth: depth as f64, leaves: leaves as f64 }
}

#[wasm_bindgen(js_name = utsDeclarations)]
pub fn uts_declarations() -> Result<Declarations> {
    Declarations::of(GpuSearch::source())
}

/// The job gives the `counts` and the `statistics`. A published tree is checked against its published counts.
#[wasm_bindgen(js_name = searchTree)]
pub fn search_tree(program: &Program, name: &str, depth: Option<u32>, inputs: Inputs) -> Result<Job> {
    let (program, search) = (program.0.clone(), Search { tree: tree(name, depth)?, path: None });
    Ok(Job::new(async move {
        let report = search.run_async(&program, &inputs.options).await.map_err(errors::of_workload)?;
        Ok(object! { counts: counts(report.value), statistics: statistics(&report) })
    }))
}

/// The counts, by a plain search in Rust with no scheduler.
#[wasm_bindgen(js_name = searchTreeSerially)]
pub fn search_tree_serially(name: &str, depth: Option<u32>, milliseconds: u32) -> Result<JsValue> {
    let options = RunOptions::default().timeout(Duration::from_millis(milliseconds.into()));
    search_serially(&tree(name, depth)?, &options).map(counts).map_err(errors::of_workload)
}

/// Calls `listener` with each line of the report, and for a check also with whether it has passed.
#[wasm_bindgen(js_name = selfTest)]
pub fn self_test(gpu: &Gpu, listener: Function) -> Job {
    let gpu = gpu.0.clone();
    let tell = move |step: Step| {
        let has_passed = if let Step::Checked { result, .. } = &step { Some(result.is_ok()) } else { None };
        _ = listener.call2(&JsValue::NULL, &step.to_string().into(), &has_passed.into());
        Ok::<_, Error>(())
    };
    Job::new(async move {
        selftest::run(&gpu, RunOptions::default(), tell)
            .await
            .map(|()| JsValue::UNDEFINED)
            .map_err(errors::of_workload)
    })
}
