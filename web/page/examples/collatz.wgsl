// Follows each number to 1, by halving it if it is even, and otherwise tripling it and adding one.

override LONG = 320u;

/// @emit
fn long_paths(start: u32, steps: u32) {}

/// @argmax
fn highest(peak: u32, start: u32) {}

/// @sum
fn all_steps(steps: u32) {}

/// @range
fn follow(index: u32) {
    var number = index + 1;
    var peak = number;
    var steps = 0u;
    while number != 1 {
        // A greater odd number would overflow.
        assert(number % 2 == 0 || number < 0x55555555);
        number = select(3 * number + 1, number / 2, number % 2 == 0);
        peak = max(peak, number);
        steps++;
    }
    all_steps(steps);
    highest(peak, index + 1);
    if steps >= LONG { long_paths(index + 1, steps); }
}
