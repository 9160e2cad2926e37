
// A graph whose rows are split among the owners. A row's arcs are the first of its entries.

@group(1) @binding(0) var<storage> offsets: array<u32>;
/// @partition rows offsets
@group(1) @binding(1) var<storage> degrees: array<u32>;
/// @partition entries offsets
@group(1) @binding(2) var<storage> targets: array<u32>;
