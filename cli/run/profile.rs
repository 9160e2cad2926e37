//! What `--profile` shows: each task's share of a run, and which calls run at once.

use std::fmt::Write;

use serde_json::{Value, json};
use taskfront::dynamic::CallInfo;
use taskfront::run::TaskProfile;

pub struct Profile<'a> {
    pub tasks: &'a [TaskProfile],
    pub calls: &'a [CallInfo],
}

impl Profile<'_> {
    fn share(&self, task: &TaskProfile) -> f64 {
        let all: f64 = self.tasks.iter().map(|task| task.time.as_secs_f64()).sum();
        if all > 0.0 { task.time.as_secs_f64() / all } else { 0.0 }
    }

    pub fn text(&self) -> String {
        let width = self.tasks.iter().map(|task| task.task.chars().count()).fold(4, usize::max);
        let mut text = format!("{:width$} {:>14} {:>7} {:>11}\n", "Task", "Count", "Work", "Lanes used");
        for task in self.tasks {
            let (share, used) =
                (100.0 * self.share(task), format!("{:.1}%", 100.0 * task.lane_utilization()));
            let used = if task.time.is_zero() && task.count > 0 { "inlined" } else { &used };
            _ = writeln!(text, "{:width$} {:14} {share:6.1}% {used:>11}", task.task, task.count);
        }
        text += if self.calls.is_empty() { "" } else { "\n" };
        text.extend(
            self.calls
                .iter()
                .map(|CallInfo { line, task, schedule, .. }| format!("line {line}: `{task}` {schedule}\n")),
        );
        text
    }

    pub fn json(&self) -> Value {
        let task = |task: &TaskProfile| json!({ "task": task.task, "count": task.count, "share": self.share(task), "lane_utilization": task.lane_utilization() });
        let call =
            |call: &CallInfo| json!({ "line": call.line, "task": call.task, "schedule": call.schedule });
        json!({ "tasks": Vec::from_iter(self.tasks.iter().map(task)), "calls": Vec::from_iter(self.calls.iter().map(call)) })
    }
}
