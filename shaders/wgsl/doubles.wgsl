// Rounding an `f64` by its bits. lavapipe's own rounding leaves one past 2²⁴ as it is. `src/ir/wide_calls.rs` puts calls of these in
// the place of the built-in functions, and before each conversion to an integer.

fn trunc_double(a: f64) -> f64 {
    let bits = bitcast<u64>(a);
    let exponent = i32(u32(bits >> 52u) & 0x7ffu) - 1023;
    let fraction = select(63u, u32(52 - min(exponent, 52)), exponent >= 0);
    return bitcast<f64>((bits >> fraction) << fraction);
}

fn floor_double(a: f64) -> f64 {
    let whole = trunc_double(a);
    return select(whole, whole - 1.0, whole > a);
}

fn ceil_double(a: f64) -> f64 {
    return -floor_double(-a);
}

fn fract_double(a: f64) -> f64 {
    return a - floor_double(a);
}

// A tie goes to the even neighbour.
fn round_double(a: f64) -> f64 {
    let whole = trunc_double(a);
    let rest = abs(a - whole);
    let is_odd = trunc_double(whole * 0.5) != whole * 0.5;
    return select(whole, whole + sign(a), (rest > 0.5) | ((rest == 0.5) & is_odd));
}

fn remainder_double(a: f64, b: f64) -> f64 {
    return a - b * trunc_double(a / b);
}
