@group(0) @binding(0) var<storage> values: array<u32>;

/// @argmin
fn least(value: u32, place: u32) {}

/// @argmax
fn greatest_signed(value: i32, place: u32) {}

/// @argmin
fn least_float(value: f32, place: u32) {}

/// @fail
fn bound_is_behind(place: u32) {}

/// @range
fn scan(place: u32) {
    let bits = values[place];
    least(bits, place);
    greatest_signed(bitcast<i32>(bits), place);
    least_float(bitcast<f32>(bits), place);
    let is_nan = (bits << 1) > 0xff000000;
    if bound_least() > bits || bound_greatest_signed() < bitcast<i32>(bits) || (!is_nan && bound_least_float() > bitcast<f32>(bits)) {
        bound_is_behind(place);
    }
}
