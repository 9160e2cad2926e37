/// @sum
fn solutions(count: u32) {}

// The squares of the next row that earlier queens attack: down, and along each diagonal.
/// @range
fn place(attacked: vec3u, row: u32, column: u32) {
    let queen = 1u << column;
    if ((attacked.x | attacked.y | attacked.z) & queen) != 0 { return; }
    if row == 11 { solutions(1); return; }
    let taken = attacked | vec3u(queen);
    spawn_place(vec3u(taken.x, taken.y << 1, taken.z >> 1), row + 1, 12);
}
