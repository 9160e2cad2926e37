// The 0-1 knapsack by branch and bound, outward from the greedy packing's break, after Pisinger's expanding core.
//
// Items are sorted by falling profit for their weight, and those before the break start packed. A task flips one: it
// adds a later item to a packing that fits, or takes an earlier one from a packing that does not. `WORDS` is appended.

struct Item { profit: u32, weight: u32 }

@group(0) @binding(0) var<storage> items: array<Item>;

struct Choices {
    // The capacity that is left.
    slack: i32,
    // The items below `inner` may still be taken out, and those from `outer` on added.
    inner: u32,
    outer: u32,
    flips: array<u32, WORDS>,
}

// A gain is a profit, less that of the items before the break.
/// @argmax
fn best(gain: i32, choices: Choices) {}

/// @range
fn flip(gain: i32, before: Choices, number: u32) {
    let adds = before.slack >= 0;
    let place = candidate(before.slack, before.inner, before.outer, number);
    let item = items[place];
    // Of equal items, the nearest to the break stands for the others.
    let nearer = items[select(place + 1, place - 1, adds) * u32(number > 0)];
    let is_twin = number > 0 && nearer.profit == item.profit && nearer.weight == item.weight;
    if is_twin || !is_promising(gain, before.slack, item) { return; }

    var after = before;
    after.flips[place / 32] |= 1u << (place % 32);
    after.slack -= select(-1, 1, adds) * i32(item.weight);
    if adds { after.outer = place + 1; } else { after.inner = place; }
    let new_gain = gain + select(-1, 1, adds) * i32(item.profit);
    if after.slack >= 0 { best(new_gain, after); }

    // Each candidate promises less than the one before.
    var low = 0u;
    var high = select(after.inner, arrayLength(&items) - after.outer, after.slack >= 0);
    while low < high {
        let middle = (low + high) / 2;
        let next = items[candidate(after.slack, after.inner, after.outer, middle)];
        if is_promising(new_gain, after.slack, next) { low = middle + 1; } else { high = middle; }
    }
    spawn_flip(new_gain, after, low);
}

fn candidate(slack: i32, inner: u32, outer: u32, number: u32) -> u32 {
    return select(inner - 1 - number, outer + number, slack >= 0);
}

// Whether the bound would be beaten if the slack could be closed at this item's rate.
fn is_promising(gain: i32, slack: i32, item: Item) -> bool {
    let lack = bound_best() + 1 - gain;
    let offered = product(u32(abs(slack)), item.profit);
    let wanted = product(u32(abs(lack)), item.weight);
    return select(lack < 0 && !is_less(wanted, offered), lack <= 0 || !is_less(offered, wanted), slack >= 0);
}

// All 64 bits, as (low, high), of two numbers below 2³¹.
fn product(a: u32, b: u32) -> vec2u {
    let low = (a & 0xffff) * (b & 0xffff);
    let middle = (a >> 16) * (b & 0xffff) + (a & 0xffff) * (b >> 16) + (low >> 16);
    return vec2u(a * b, (a >> 16) * (b >> 16) + (middle >> 16));
}

fn is_less(a: vec2u, b: vec2u) -> bool {
    return select(a.y < b.y, a.x < b.x, a.y == b.y);
}
