// c = a b, c += a b or c -= a b, on column-major tiles of any size. `Real` is declared before this.
//
// A work-group makes 64 × 64 elements, and each invocation 4 × 4 of them in registers. Panels 16 deep pass through
// work-group memory, where a vector is what one invocation needs: two reads there feed 16 multiplications.
// The next panel is loaded while this one is used.

struct Product {
    // Between neighbours in a column of `b`, and in a row.
    b_strides: vec2u,
    rows: u32,
    columns: u32,
    depth: u32,
    sign: f32,
    // Whether `c` has a value to add to, and whether only its lower triangle is wanted.
    adds: u32,
    is_lower: u32,
}

@group(0) @binding(0) var<storage> a: array<Real>;
@group(0) @binding(1) var<storage> b: array<Real>;
@group(0) @binding(2) var<storage, read_write> c: array<Real>;
@group(0) @binding(3) var<uniform> product: Product;

alias Four = vec4<Real>;

const SIDE = 16u;
// An invocation's rows, and its columns, are this far apart. So neighbours touch neighbouring elements.
const SPREAD = vec4u(0, 1, 2, 3) * SIDE;

var<workgroup> a_panel: array<Four, SIDE * SIDE>;
var<workgroup> b_panel: array<Four, SIDE * SIDE>;

// A row or column past the end stands in for the last one, and its results are not stored.
fn from_a(first_row: u32, k: u32) -> Four {
    if k >= product.depth { return Four(); }
    let at = min(first_row + SPREAD, vec4u(product.rows - 1)) + k * product.rows;
    return Four(a[at.x], a[at.y], a[at.z], a[at.w]);
}

fn from_b(first_column: u32, k: u32) -> Four {
    if k >= product.depth { return Four(); }
    let at = min(first_column + SPREAD, vec4u(product.columns - 1)) * product.b_strides.y + k * product.b_strides.x;
    return Four(b[at.x], b[at.y], b[at.z], b[at.w]);
}

fn store(row: u32, column: u32, sum: Real) {
    if row >= product.rows || column >= product.columns { return; }
    var value = Real(product.sign) * sum;
    if product.adds != 0 { value += c[row + column * product.rows]; }
    c[row + column * product.rows] = value;
}

fn store_four(row: u32, column: u32, sums: Four) {
    store(row, column, sums.x);
    store(row + SPREAD.y, column, sums.y);
    store(row + SPREAD.z, column, sums.z);
    store(row + SPREAD.w, column, sums.w);
}

@compute @workgroup_size(SIDE, SIDE)
fn multiply(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) invocation: vec3u) {
    if product.is_lower != 0 && group.x < group.y { return; }
    let corner = 4 * SIDE * group.xy;
    // Neighbours load along whichever way `b` is contiguous: this is (column, k).
    let in_b = select(invocation.xy, invocation.yx, product.b_strides.x == 1);

    var next_a = from_a(corner.x + invocation.x, invocation.y);
    var next_b = from_b(corner.y + in_b.x, in_b.y);
    var sums = mat4x4<Real>();
    for (var first = 0u; first < product.depth; first += SIDE) {
        a_panel[invocation.y * SIDE + invocation.x] = next_a;
        b_panel[in_b.y * SIDE + in_b.x] = next_b;
        workgroupBarrier();
        next_a = from_a(corner.x + invocation.x, first + SIDE + invocation.y);
        next_b = from_b(corner.y + in_b.x, first + SIDE + in_b.y);
        for (var k = 0u; k < SIDE; k++) {
            let left = a_panel[k * SIDE + invocation.x];
            let right = b_panel[k * SIDE + invocation.y];
            sums[0] += left * right.x;
            sums[1] += left * right.y;
            sums[2] += left * right.z;
            sums[3] += left * right.w;
        }
        workgroupBarrier();
    }

    let place = corner + invocation.xy;
    store_four(place.x, place.y, sums[0]);
    store_four(place.x, place.y + SPREAD.y, sums[1]);
    store_four(place.x, place.y + SPREAD.z, sums[2]);
    store_four(place.x, place.y + SPREAD.w, sums[3]);
}
