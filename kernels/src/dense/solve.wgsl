// x = x L⁻ᵀ by substitution, on column-major tiles, where L is lower triangular. `Real` is declared before this.
//
// Rows are independent, so a work-group takes 16 of them, and goes along them 16 columns at a time with an invocation
// for each element. Each block is a product with the columns before it, and then a small solve in work-group memory.

@group(0) @binding(0) var<storage> lower: array<Real>;
@group(0) @binding(1) var<storage, read_write> x: array<Real>;
// The rows and columns of `x`.
@group(0) @binding(2) var<uniform> size: vec2u;

const SIDE = 16u;

var<workgroup> block: array<Real, SIDE * SIDE>;

fn term(row: u32, column: u32, k: u32) -> Real {
    return x[row + k * size.x] * lower[column + k * size.y];
}

@compute @workgroup_size(SIDE, SIDE)
fn solve(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) invocation: vec3u) {
    let row = group.x * SIDE + invocation.x;
    for (var first = 0u; first < size.y; first += SIDE) {
        let column = first + invocation.y;
        let is_inside = row < size.x && column < size.y;
        var rest = Real();
        if is_inside {
            rest = x[row + column * size.x];
            for (var k = 0u; k < first; k += 4) {
                rest -= (term(row, column, k) + term(row, column, k + 1)) + (term(row, column, k + 2) + term(row, column, k + 3));
            }
        }
        for (var k = 0u; k < SIDE; k++) {
            if is_inside && invocation.y == k {
                rest /= lower[column + column * size.y];
                block[k * SIDE + invocation.x] = rest;
                x[row + column * size.x] = rest;
            }
            workgroupBarrier();
            if is_inside && invocation.y > k { rest -= block[k * SIDE + invocation.x] * lower[column + (first + k) * size.y]; }
        }
        // Publishes this block of `x` to the next one's product.
        storageBarrier();
    }
}
