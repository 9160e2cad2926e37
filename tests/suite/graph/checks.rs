//! What building refuses, and how a graph is drawn.

use taskfront::graph::{Builder, Wire};

use crate::support::executor;

type Draft = Builder<'static, u32>;

#[track_caller]
fn refused(expected: &str, draft: impl FnOnce(&mut Draft, Wire<u32>, Wire<bool>) -> Wire<u32>) {
    let (mut graph, input) = Builder::new();
    let is_even = graph.codelet("even", &input, |n| n % 2 == 0);
    let output = draft(&mut graph, input, is_even);
    let error = graph.build(output).unwrap_err().to_string();
    assert!(error.starts_with(expected), "{error}");
}

#[test]
fn an_unconnected_input_names_its_codelet() {
    refused("codelet \"add\" (#3) has an unconnected input", |graph, input, _| {
        let (later, _) = graph.forward::<u32>();
        graph.codelet("add", (input, later), |(a, b)| a + b)
    });
    refused("codelet \"source\" (#2) has no input", |graph, _, _| {
        graph.codelet("source", Vec::<Wire<u32>>::new(), |_| 1)
    });
}

#[test]
fn a_cycle_outside_a_loop_names_a_codelet_on_it() {
    refused("codelet \"add\" (#3) is on a cycle outside a loop", |graph, input, _| {
        let (later, end) = graph.forward::<u32>();
        let sum = graph.codelet("add", (input, later), |(a, b)| a + b);
        graph.connect(&sum, end);
        sum
    });
}

#[test]
fn a_merge_must_match_its_split() {
    refused("codelet \"swapped\" (#3) is an unmatched merge", |graph, input, is_even| {
        let (even, odd) = graph.split("parity", &is_even, input);
        graph.merge("swapped", is_even, odd, even)
    });
    refused("codelet \"foreign\" (#4) is an unmatched merge", |graph, input, is_even| {
        let is_small = graph.codelet("small", &input, |n| n < 9);
        let (even, odd) = graph.split("parity", is_even, input);
        graph.merge("foreign", is_small, even, odd)
    });
    refused("the graph's output follows a split or gate with no merge", |graph, input, is_even| {
        graph.t_gate("only even", is_even, input)
    });
    refused("codelet \"add\" (#3) has unmatched inputs", |graph, input, is_even| {
        let odd = graph.f_gate("only odd", is_even, &input);
        graph.codelet("add", (input, odd), |(a, b)| a + b)
    });
}

#[test]
fn a_loops_body_cannot_use_a_value_from_outside() {
    refused("codelet \"step\" (#8) has unmatched inputs", |graph, input, _| {
        graph.repeat_while(
            "loop",
            &input,
            |&n| n < 99,
            |graph, n| graph.codelet("step", (n, &input), |(a, b)| a + b),
        )
    });
}

#[test]
fn foreign_wires_and_impossible_claims_are_refused() {
    refused("codelet \"copy\" (#2) or a call just after it was given a wire", |graph, _, _| {
        graph.codelet("copy", Draft::new().1, |n| n)
    });
    refused("codelet \"even\" (#1) requires 3 units of \"disk\", which has 2", |graph, input, is_even| {
        let disk = graph.resource("disk", 2);
        graph.require(&is_even, disk, 3);
        input
    });
}

#[test]
fn a_loop_can_be_made_by_hand_from_merges_and_gates() {
    let (mut graph, pair) = Builder::<(u32, u32)>::new();
    let (first_a, first_b) = graph.unzip("pair", pair);
    let ((control, control_end), (next_a, a_end), (next_b, b_end)) =
        (graph.forward(), graph.forward(), graph.forward());
    let (a, b) =
        (graph.loop_merge("a", &control, next_a, first_a), graph.loop_merge("b", control, next_b, first_b));
    let goes_on = graph.codelet("b > 0", &b, |b| b > 0);
    let (kept_a, kept_b) = (graph.t_gate("a", &goes_on, &a), graph.t_gate("b", &goes_on, b));
    let remainder = graph.codelet("a % b", (kept_a, &kept_b), |(a, b)| a % b);
    let divisor = graph.f_gate("result", &goes_on, a);
    graph.connect(goes_on, control_end);
    graph.connect(kept_b, a_end);
    graph.connect(remainder, b_end);

    let (mut graph, mut divisors) = (graph.build(divisor).unwrap(), Vec::new());
    graph.stream(&executor(2), [(1071, 462), (7, 0), (17, 5)], |d| divisors.push(d)).wait().unwrap();
    assert_eq!(divisors, [21, 7, 1]);
}

#[test]
fn graphviz_gets_every_arc_and_names_stay_text() {
    let (mut graph, input) = Draft::new();
    let is_even = graph.codelet("\"]; x [label=\"\\N&lt;\n", &input, |n| n % 2 == 0);
    let (even, odd) = graph.split("parity", &is_even, input.buffered(4));
    let output = graph.merge("parity", is_even, even, odd);
    let expected = r#"digraph {
  n0 [label="input", shape=plaintext];
  n1 [label="\"]; x [label=\"\\N&amp;lt;\n", shape=ellipse];
  n2 [label="parity\nsplit", shape=trapezium];
  n3 [label="parity\nmerge", shape=invtrapezium];
  n4 [label="output", shape=plaintext];
  n0 -> n1 [];
  n1 -> n2 [style=dashed];
  n0 -> n2 [label=4];
  n1 -> n3 [style=dashed];
  n2 -> n3 [taillabel=T, headlabel=T];
  n2 -> n3 [taillabel=F, headlabel=F];
  n3 -> n4 [];
}
"#;
    assert_eq!(graph.build(output).unwrap().to_dot(), expected);
}
