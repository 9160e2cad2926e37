// The integral of a peak from 0 to `limit`, by adaptive Simpson quadrature.

@group(0) @binding(0) var<storage> limit: f32;

/// @sum
fn integral(part: f32) {}

fn simpson(a: f32, b: f32) -> f32 {
    let x = vec3f(a, (a + b) / 2, b);
    return (b - a) / 6 * dot(vec3f(1, 4, 1), 1 / (1 + x * x));
}

/// @task
fn start() {
    spawn_halve(0, limit);
}

/// @task
fn halve(a: f32, b: f32) {
    let middle = (a + b) / 2;
    let halves = simpson(a, middle) + simpson(middle, b);
    if abs(halves - simpson(a, b)) <= 1e-6 * halves {
        integral(halves);
    } else {
        spawn_halve(a, middle);
        spawn_halve(middle, b);
    }
}
