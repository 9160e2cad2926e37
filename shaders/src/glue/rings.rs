//! What the scheduler does for each ring or kind, unrolled: a variable that is indexed as the shader runs would leave the
//! registers.

use super::chosen;
use crate::{Program, Target};

pub(super) fn generate(program: &Program, target: &Target) -> String {
    let each = |count: u32, line: &dyn Fn(u32) -> String| {
        (0..count).map(|ring| format!("    {}\n", line(ring))).collect::<String>()
    };
    let (rings, needs) = (program.rings(), program.ring_needs());
    let ends = &["bottom", "top", "gap", "held"][..if target.runs_one_generation() { 4 } else { 2 }];
    let for_each_end = |statement: &dyn Fn(usize, &str) -> String| {
        Vec::from_iter(ends.iter().enumerate().map(|(place, end)| statement(place, end))).join(" ")
    };
    let is_current = |n| if rings == 1 { "true".into() } else { format!("tf_ring == {n}u") };
    let layout = |n: u32| format!("tf_params.ring_layouts[{}][{}]", n / 4, n % 4);
    let fitting =
        |n| format!("tf_fronts_fitting(tf_parked[{n}], {}, {}u)", layout(n), needs[n as usize].spawns);

    let park = each(rings, &|n| {
        for_each_end(&|at, end| {
            format!("tf_parked[{n}][{at}] = select(tf_parked[{n}][{at}], tf_{end}, {});", is_current(n))
        })
    });
    let unpark = each(rings, &|n| {
        for_each_end(&|at, end| match n {
            0 => format!("tf_{end} = tf_parked[0][{at}];"),
            _ => format!("tf_{end} = select(tf_{end}, tf_parked[{n}][{at}], {});", is_current(n)),
        })
    });
    let layouts = chosen("tf_ring", (0..rings).map(layout));
    let fewest = each(rings, &|n| format!("fewest = min(fewest, {});", fitting(n)));
    let full = each(rings, &|n| format!("full |= select(0u, 1u << {n}u, {} == 0u);", fitting(n)));
    let urgent = each(program.kinds(), &|n| format!("most = max(most, tf_urgency({n}u, tf_parked[{n}]));"));
    let bits = program.costs.iter().map(|cost| {
        let counts = [cost.operations.outside_loops, cost.operations.heaviest_trip];
        format!("vec2u({}u, {}u)", counts[0].max(1).ilog2(), counts[1].max(1).ilog2())
    });
    let bits = chosen("kind", bits.chain(program.forked_ranges.iter().map(|_| "vec2u()".into())));
    format!(
        "fn tf_park_ring() {{\n{park}}}\n\n\
         fn tf_unpark_ring() {{\n{unpark}    tf_locate_ring(tf_layout_of_ring());\n}}\n\n\
         fn tf_layout_of_ring() -> u32 {{\n{layouts}}}\n\n\
         fn tf_fewest_fronts_fitting() -> u32 {{\n    var fewest = ~0u;\n{fewest}    return fewest;\n}}\n\n\
         // A bit for each ring that has no room for another round.\n\
         fn tf_full_rings() -> u32 {{\n    tf_park_ring();\n    var full: u32;\n{full}    return full;\n}}\n\n\
         fn tf_most_urgency() -> u32 {{\n    var most: u32;\n{urgent}    return most;\n}}\n\n\
         // The logarithms of a task's operations outside its loops, and of those in one trip of its heaviest loop.\n\
         fn tf_operation_bits(kind: u32) -> vec2u {{\n{bits}}}\n"
    )
}
