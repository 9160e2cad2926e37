// Draws each emitted tile as a square, less a pixel, shaded by its size. `MAP_SIDE` is appended.

struct Corner {
    @builtin(position) position: vec4f,
    @location(0) colour: vec3f,
}

@vertex
fn corner(@builtin(vertex_index) number: u32, @location(0) cell: vec3i) -> Corner {
    let side = f32(cell.z);
    let place = vec2f(cell.xy) + vec2f(vec2u(number % 2, number / 2)) * (side - 4.0);
    let colour = mix(vec3f(1.0, 0.8, 0.2), vec3f(0.1, 0.3, 0.8), (log2(side) - 3.0) / 5.0);
    return Corner(vec4f(vec2f(2.0, -2.0) * (place / MAP_SIDE - 0.5), 0.0, 1.0), colour);
}

@fragment
fn shade(corner: Corner) -> @location(0) vec4f {
    return vec4f(corner.colour, 1.0);
}
