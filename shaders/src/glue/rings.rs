//! What the scheduler does for each ring or kind, unrolled: a variable that is indexed as the shader runs would leave the
//! registers.

use super::chosen;
use crate::program::Operations;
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
    let urgent =
        each(program.task_rings(), &|n| format!("most = max(most, tf_urgency({n}u, tf_parked[{n}]));"));
    // Moving a word of a large kind counts as an operation.
    let operations = |kind: usize| {
        let moved =
            if program.is_large(kind as u32) { program.block_frames() * program.frame_words() } else { 0 };
        let Operations { outside_loops, heaviest_trip } =
            program.costs.get(kind).map(|cost| cost.operations).unwrap_or_default();
        [outside_loops.saturating_add(moved), heaviest_trip].map(|count| count.max(1))
    };
    let bits = (0..program.task_rings()).map(|ring| {
        // Lanes of several kinds take turns.
        let [round, trip] = program
            .kinds_in(ring)
            .map(operations)
            .fold([0_u32, 1], |all, one| [all[0].saturating_add(one[0]), all[1].max(one[1])]);
        format!("vec2u({}u, {}u)", round.max(1).ilog2(), trip.ilog2())
    });
    let blocks = (0..program.task_rings()).map(|ring| {
        format!("{}u", program.kinds_in(ring).map(|kind| program.blocks_needed(kind)).max().unwrap_or(0))
    });
    let facts = (0..program.kinds()).map(|kind| {
        let [round, trip] = operations(kind as usize);
        format!("vec3u({}u, {round}u, {trip}u)", program.shown_task(kind).shown_as)
    });
    let profile = match program.is_profiled() {
        true => format!(
            "// The user's task that a kind is a part of, and those two counts.\nfn tf_profile_facts(kind: u32) -> vec3u {{\n{}}}",
            chosen("kind", facts)
        ),
        false => "fn tf_profile_round(task: tf_Task, ring: u32) {}".into(),
    };
    let (bits, blocks) = (chosen("kind", bits), chosen("kind", blocks));
    format!(
        "fn tf_park_ring() {{\n{park}}}\n\n\
         fn tf_unpark_ring() {{\n{unpark}    tf_locate_ring(tf_layout_of_ring());\n}}\n\n\
         fn tf_layout_of_ring() -> u32 {{\n{layouts}}}\n\n\
         fn tf_fewest_fronts_fitting() -> u32 {{\n    var fewest = ~0u;\n{fewest}    return fewest;\n}}\n\n\
         // A bit for each ring that has no room for another round.\n\
         fn tf_full_rings() -> u32 {{\n    tf_park_ring();\n    var full: u32;\n{full}    return full;\n}}\n\n\
         fn tf_most_urgency() -> u32 {{\n    var most: u32;\n{urgent}    return most;\n}}\n\n\
         // The logarithms of a task's operations outside its loops, and of those in one trip of its heaviest loop.\n\
         fn tf_operation_bits(kind: u32) -> vec2u {{\n{bits}}}\n\n\
         {profile}\n\n\
         fn tf_blocks_needed(kind: u32) -> u32 {{\n{blocks}}}\n"
    )
}
