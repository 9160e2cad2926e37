// Adaptive Simpson quadrature. An interval is halved until its halves agree with it.

override PEAK_WIDTH = 0.001;

/// @sum
fn integral(part: f32) {}

/// @min
fn narrowest(width: f32) {}

// A sharp peak at 0, so that nearly all of the work is in one place.
fn f(x: f32) -> f32 {
    return PEAK_WIDTH / (x * x + PEAK_WIDTH * PEAK_WIDTH);
}

fn simpson(a: f32, b: f32) -> f32 {
    return (b - a) / 6 * (f(a) + 4 * f((a + b) / 2) + f(b));
}

// `tolerance` is relative, and must be above the rounding of an `f32`.
/// @task
fn integrate(a: f32, b: f32, tolerance: f32) {
    let middle = (a + b) / 2;
    let halves = simpson(a, middle) + simpson(middle, b);
    let error = (halves - simpson(a, b)) / 15;
    if abs(error) <= tolerance * abs(halves) || middle <= a || middle >= b {
        integral(halves + error);
        narrowest(b - a);
    } else {
        spawn_integrate(a, middle, tolerance);
        spawn_integrate(middle, b, tolerance);
    }
}
