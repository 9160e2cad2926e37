// Valid WGSL that naga does not take as it is. Each case of `t` has its right value in `ordinary.rs`.

requires unrestricted_pointer_parameters;

struct Walker { seed: u32, place: vec2u, trail: array<u32, 4> }
struct Table { count: atomic<u32>, rows: array<vec2u> }

@group(0) @binding(0) var<storage, read_write> table: Table;
@group(0) @binding(1) var<uniform> setting: vec4u;

fn advance(seed: ptr<function, u32>) { *seed = *seed * 5 + 1; }
fn advance_both(walker: ptr<function, Walker>, i: i32) { advance(&walker.seed); advance(&(*walker).trail[i]); }
fn add_to(total: ptr<function, u32>, part: ptr<function, u32>) -> u32 { *total += *part; return *part; }
fn turn(place: ptr<function, vec2u>) { *place = place.yx; place.x += 1; }
fn halve(column: ptr<function, vec2f>) { *column /= 2; }
fn fill(trail: ptr<function, array<u32, 4>>) { for (var i = 0; i < 4; i++) { trail[i] = u32(i); advance(&trail[i]); } }
fn count_up(count: ptr<storage, atomic<u32>, read_write>) -> u32 { return atomicAdd(count, 1); }
fn last(rows: ptr<storage, array<vec2u>, read_write>) -> u32 { return rows[arrayLength(rows) - 1].y; }
fn swap_row(row: ptr<storage, vec2u, read_write>) { *row = row.yx; }
fn third(numbers: ptr<uniform, vec4u>) -> u32 { return numbers.z; }
fn never_called(row: ptr<storage, vec2u, read_write>) -> u32 { return row.x; }

fn gcd(x: u32, y: u32) -> u32 {
    var a = x;
    var b = y;
    loop {
        if b == 0 { return a; }
        let rest = a % b;
        a = b;
        b = rest;
    }
}

fn in_an_arm(n: u32) -> vec2u {
    var i = n;
    if n > 100 { return vec2u(); } else { for (;; i++) { if i % 7 == 0 { return vec2u(i); } } }
}

fn in_a_case(n: u32) -> u32 {
    var i = n;
    switch n % 2 {
        case 0, 5: { return 0; }
        default: { loop { loop { i += 2; break; } if i > 20 { return i; } continuing { i++; } } }
    }
}

fn while_true(n: u32) -> u32 {
    var i = n;
    while true { if i > 9 { return i; } i *= 2; }
}

fn after_a_return(n: u32) -> u32 {
    { return n + 1; }
    _ = n;
}

/// @range
fn t(three: u32, number: u32) -> u32 {
    var walker = Walker(2, vec2u(3, 4), array(1, 2, 3, 4));
    var walkers = array(walker, walker);
    var matrix = mat2x2f(2, 4, 6, 8);
    switch number {
        case 0: { advance(&walker.seed); advance(&walker.seed); return walker.seed; }
        case 1: { advance(&walker.trail[three]); return walker.trail[3]; }
        case 2: { advance_both(&walkers[three - 2], 2); return walkers[1].seed + walkers[1].trail[2] + walkers[0].seed; }
        case 3: { return add_to(&walker.trail[three], &walker.trail[3]) + walker.trail[3]; }
        case 4: { let place = &walker.place; turn(place); return 10 * place.x + walker.place.y; }
        case 5: { halve(&matrix[three - 2]); return u32(matrix[1].y + matrix[0].y); }
        case 6: { fill(&walkers[0].trail); return walkers[0].trail[3]; }
        case 7: { return count_up(&table.count) + count_up(&table.count); }
        case 8: { swap_row(&table.rows[three - 2]); return last(&table.rows); }
        case 9: { return third(&setting); }
        case 10: { return gcd(28 * three, 36); }
        case 11: { return in_an_arm(three).y; }
        case 12: { return in_a_case(three); }
        case 13: { return while_true(three); }
        default: { return after_a_return(three); }
    }
}
