//! Describing a graph: as Graphviz text, and by who waits for what in a run that has stalled.

use std::fmt::Write;

use super::net::{CONTROL, IF_TRUE, Kind, Net};
use crate::core::error::Stall;

pub(super) fn dot(net: &Net) -> String {
    let mut dot = String::from("digraph {\n");
    let drawn =
        || net.numbers().filter(|&node| !matches!(net.node(node).kind, Kind::Forward | Kind::Observer));
    for node in drawn() {
        let (shape, role) = match net.node(node).kind {
            Kind::Input | Kind::Output | Kind::Forward | Kind::Observer => ("plaintext", ""),
            Kind::Codelet => ("ellipse", ""),
            Kind::Procedure => ("box3d", ""),
            Kind::Tiles => ("box", ""),
            Kind::Unzip => ("triangle", ""),
            Kind::Split => ("trapezium", "\\nsplit"),
            Kind::TGate => ("circle", "\\nT-gate"),
            Kind::FGate => ("circle", "\\nF-gate"),
            Kind::Merge => ("invtrapezium", "\\nmerge"),
            Kind::LoopMerge => ("invtrapezium", "\\nloop merge"),
        };
        let lines: Vec<_> =
            [net.name(node).to_string()].into_iter().chain(net.tiles.describe(node)).collect();
        _ = writeln!(dot, "  n{node} [label=\"{}{role}\", shape={shape}];", escaped(&lines.join("\n")));
    }
    for node in drawn() {
        let kind = net.node(node).kind;
        for (place, arc) in net.inputs(node).iter().enumerate() {
            let (origin, side) = (net.origin(arc), |is_true| if is_true { "T" } else { "F" });
            let mut style = Vec::new();
            if net.node(origin.producer).kind == Kind::Split {
                style.push(format!("taillabel={}", side(!origin.token.is_second)));
            }
            if arc.level.is_chosen() {
                style.push(format!("headlabel={}", side(place == IF_TRUE)));
            } else if place == CONTROL && kind.has_control() {
                style.push("style=dashed".into());
            }
            if origin.level.capacity() > 1 {
                style.push(format!("label={}", origin.level.capacity()));
            }
            _ = writeln!(dot, "  n{} -> n{node} [{}];", origin.producer, style.join(", "));
        }
    }
    dot + "}\n"
}

/// In a quoted label, Graphviz reads backslash escapes and HTML entities.
fn escaped(name: &str) -> String {
    let name = name.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\n");
    name.replace(char::is_control, " ")
}

/// Adds the codelets that have begun on some token, and cannot go on.
pub(super) fn add_waits(net: &Net, stall: &mut Stall) {
    let for_resources = net.resources.waiting();
    for node in net.numbers() {
        let (state, inputs) = (net.node(node), net.inputs(node));
        let mut add =
            |what: &dyn Fn() -> String| stall.add(|| format!("{} waits for {}", net.label(node), what()));
        if let Some(resource) = for_resources.get(&node) {
            add(&|| format!("resource {resource:?}"));
        } else if state.counter.unmet() <= 0 {
            if state.kind == Kind::Procedure {
                add(&|| "its procedure to finish".into());
            }
        } else if let Some(empty) = inputs.iter().find(|arc| arc.level.is_awaited()) {
            // A loop's merges always hold a control token.
            if state.kind != Kind::LoopMerge && inputs.iter().any(|arc| arc.level.tokens() > 0) {
                add(&|| format!("a token from {}", net.label(net.origin(empty).producer)));
            }
        } else if let Some(full) = net.outputs(node).find(|arc| arc.level.tokens() == arc.level.capacity()) {
            add(&|| format!("room on its arc to {}", net.label(net.user_of(full.consumer))));
        }
    }
}
