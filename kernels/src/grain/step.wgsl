struct Work {
    multiplier: u32,
    increment: u32,
    grain: u32,
    tasks: u32,
}

@group(0) @binding(0) var<uniform> work: Work;

fn steps_from(start: u32) -> u32 {
    var x = start;
    for (var done = 0u; done < work.grain; done++) {
        x = x * work.multiplier + work.increment;
    }
    return x;
}
