// The program of `digits.v1`, which is known by this very text.

@group(0) @binding(0) var<uniform> last: u32;
@group(0) @binding(1) var<storage, read_write> counts: array<atomic<u32>>;

/// @sum
fn halves(half: f32) {}

/// @emit
fn round(number: u32) {}

/// @argmax
fn highest(score: u32, number: u32) {}

/// @range
fn extend(path: u32, digit: u32) {
    let number = 3 * path + digit;
    if number < last {
        defer_extend(number / 50000, number, 3);
    } else {
        atomicAdd(&counts[digit], 1);
        halves(0.5);
        highest(number * 2654435761u, number);
        if number % 10000 == 0 { round(number); }
    }
}
