// The pieces of SHA-1. `sha1_wgsl.rs` unrolls its 80 rounds from them.

// A node's state: the five words of a digest.
alias State = array<u32, 5>;

fn rotate(x: u32, bits: u32) -> u32 { return (x << bits) | (x >> (32u - bits)); }

fn choose(b: u32, c: u32, d: u32) -> u32 { return d ^ (b & (c ^ d)); }

fn parity(b: u32, c: u32, d: u32) -> u32 { return b ^ c ^ d; }

fn majority(b: u32, c: u32, d: u32) -> u32 { return (b & c) | (d & (b | c)); }
