// Gives every rank some pieces of an array from each rank.

// The first `count` of the `words` belong in the array from `place` on.
struct Piece { place: u32, count: u32, words: array<u32, 30> }

/// @partition blocks
@group(0) @binding(0) var<storage> pieces: array<Piece>;

/// @emit
fn gathered(piece: Piece) {}

/// @range
/// @affinity pieces[number]
fn share(number: u32) {
    if pieces[number].count != 0 { gathered(pieces[number]); }
}
