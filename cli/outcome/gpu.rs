//! A GPU's part of an outcome.

use std::time::Duration;

use serde_json::{Value, json};
use taskfront::Report;
use taskfront::gpu::{Adapter, GpuProgram, Variant};

use super::{adapter_json, adapter_label};

pub struct GpuOutcome {
    pub adapter: Adapter,
    pub variant: Variant,
    pub report: Report,
}

impl GpuOutcome {
    pub fn new((program, report): (&GpuProgram, Report)) -> Self {
        Self { adapter: program.gpu().adapter().clone(), variant: program.variant(), report }
    }

    pub fn text(&self, share: &str, setup: Duration) -> String {
        let (Self { adapter, variant, report }, ops) = (self, self.report.sync_ops);
        format!(
            "Device:    {}{share}\n\
             Scheduler: {variant}\n\
             Run:       {} work-groups, {} epochs, lane utilization {:.3}, {} tasks spilled, set-up {:.2} s\n\
             Sync ops:  {} sub-group, {} work-group, {} device",
            adapter_label(adapter),
            report.workgroups,
            report.epochs,
            report.lane_utilization,
            report.spilled_tasks,
            setup.as_secs_f64(),
            ops.subgroup,
            ops.workgroup,
            ops.device,
        )
    }

    pub fn json(&self) -> Value {
        let (Self { adapter, variant, report }, ops) = (self, self.report.sync_ops);
        json!({
            "adapter": adapter_json(adapter),
            "policy": variant.policy.to_string(),
            "sync": variant.layer.to_string(),
            "chains": variant.chains,
            "worker": variant.worker.to_string(),
            "lanes": variant.lanes,
            "workgroups": report.workgroups,
            "epochs": report.epochs,
            "lane_utilization": report.lane_utilization,
            "spilled_tasks": report.spilled_tasks,
            "sync_ops": { "subgroup": ops.subgroup, "workgroup": ops.workgroup, "device": ops.device },
        })
    }
}
