// A tour of WGSL. Each task fills a row of `words` and of `floats` from its own random numbers.

struct Padded { tag: u32, turn: mat3x3f, pairs: array<vec2i, 3>, tail: vec3u }
struct Row { words: array<u32, 128>, floats: array<f32, 128> }
struct Cursor { row: u32, is_used: bool, word: u32, float: u32 }

@group(0) @binding(0) var<storage, read_write> rows: array<Row>;
@group(0) @binding(1) var<storage, read> padded: array<Padded>;
@group(0) @binding(2) var<storage, read_write> totals: array<atomic<i32>, 8>;

const PRIMES = array(2u, 3u, 5u, 7u, 11u);

fn put(at: ptr<function, Cursor>, value: vec4u) {
    for (var c = 0; c < 4; c++) { rows[at.row].words[at.word] = value[c]; at.word++; }
}

fn put_floats(at: ptr<function, Cursor>, value: vec4f) {
    for (var c = 0; c < 4; c++) { rows[at.row].floats[at.float] = value[c]; at.float++; }
}

fn scramble(n: u32) -> u32 {
    let mixed = n * 0x9e3779b1u;
    return (mixed ^ (mixed >> 13u)) * 0x85ebca6bu;
}

fn wander(seed: u32) -> u32 {
    var sum = 0u;
    for (var i = 0u; i < seed % 9u; i++) {
        var fresh: u32;
        fresh += i;
        switch (seed >> i) & 7u {
            case 0u, 5u: { continue; }
            case 1u: { if i == 2u { break; } sum += 100u; }
            case 2u, default: { sum = sum * 3u + fresh; }
            case 3u: { if i > 3u { return sum; } }
        }
        var j = 0u;
        loop {
            if j > i { break; } else if j == 1u { continue; }
            sum += PRIMES[j % 5u];
            continuing { j++; break if (sum & 15u) == 3u; }
        }
    }
    return ~sum;
}

/// @range
fn tour(index: u32) {
    var at = Cursor(index, true, 0u, 0u);
    let u = vec4u(scramble(index), scramble(index + 999u), index % 40u, index % 3u);
    let s = bitcast<vec4i>(u) - vec4i(0, 0, 20, 1);
    let f = vec4f(u & vec4u(255u)) / 64.0 - 1.75;
    let p = abs(f) + 0.125;

    put(&at, vec4u(wander(u.x), wander(u.y), arrayLength(&rows), u32(at.is_used && u.w > 0u || u.z < 9u)));
    put(&at, u * u.yzwx + (u >> (u.wzyx & vec4u(31u))) - (u << vec4u(5u)));
    put(&at, u / u.wzyx + u % u.zwxy);
    put(&at, vec4u(s / s.wzyx + s % s.zwxy + (s >> vec4u(3u)) + sign(s) * abs(-s)));
    put(&at, vec4u(clamp(s, vec4i(-9), vec4i(9)) + min(s, s.wzyx) + max(s, s.yxwz)));
    put(&at, select(min(u, u.wzyx), max(u, u.yxwz), s < s.wzyx) + vec4u(u >= u.yzwx));
    put(&at, countOneBits(u) + 64u * countLeadingZeros(u) + 4096u * countTrailingZeros(u));
    put(&at, reverseBits(u) + firstLeadingBit(u) + 64u * firstTrailingBit(u) + 4096u * vec4u(firstLeadingBit(s)));
    put(&at, extractBits(u, u.z, u.x % 36u) + vec4u(extractBits(s, u.z, u.y % 36u)));
    put(&at, insertBits(u, u.yxwz, u.z, u.x % 36u));
    put(&at, vec4u(pack4xU8(u), pack4xI8Clamp(s), pack4xU8Clamp(u), dot(u, u.wzyx)));
    put(&at, unpack4xU8(u.x) + vec4u(unpack4xI8(u.y)));
    put(&at, vec4u(pack4x8unorm(f * 0.713), pack4x8snorm(f * 0.713), pack2x16unorm(f.xy * 0.713), pack2x16snorm(f.zw * 0.713)));
    put(&at, vec4u(vec4i(f * 3.0)) + vec4u(p * 9.0) + vec4u(u32(all(f < p)), u32(any(s > vec4i(5))), 0u, 0u));

    var whole = padded[index % 2u];
    whole.pairs[u.w].y = 7;
    put(&at, vec4u(whole.tag, vec2u(whole.pairs[u.x % 3u]), whole.tail[u.w] + bitcast<u32>(padded[1].turn[u.w].z)));

    let m = mat3x3f(f.xyz, p.wzy, f.zwx);
    put_floats(&at, vec4f(m * p.xyz, determinant(m)));
    put_floats(&at, vec4f(p.xyz * (m * transpose(m) * 0.5), (mat2x3f(f.xyz, p.xyz) * f.zw)[u.w]));
    put_floats(&at, vec4f(cross(f.xyz, p.wzy), distance(f, p) + length(f.xy)));
    put_floats(&at, reflect(f, normalize(p)) + faceForward(f, p, f.wzyx));
    put_floats(&at, floor(f) + 8.0 * ceil(f) + 64.0 * round(f * 2.0) + trunc(f) * fract(f) + modf(f).fract);
    put_floats(&at, sin(f) + 2.0 * cos(f) + atan2(f, p) + tanh(f) + radians(f) + sign(f));
    put_floats(&at, exp(f) + exp2(f) + log(p) + log2(p) * sqrt(p) + inverseSqrt(p) + pow(p, f));
    put_floats(&at, mix(f, p, f.yzwx) + step(f, f.wzyx) + smoothstep(-p, p, f.zwxy) + fma(f, p, saturate(f)));
    put_floats(&at, ldexp(f, vec4i(u & vec4u(3u))) + f % p.wzyx + vec4f(s >> vec4u(24u)));
    put_floats(&at, unpack4x8snorm(u.x) + unpack4x8unorm(u.y) + vec4f(unpack2x16snorm(u.x), unpack2x16unorm(u.y)));

    atomicAdd(&totals[0], s.x);
    atomicSub(&totals[1], s.y);
    atomicMin(&totals[2], s.x);
    atomicMax(&totals[3], s.y);
    atomicXor(&totals[4], s.x);
    atomicOr(&totals[5], s.z & 0xff);
    atomicAnd(&totals[6], ~(s.w & 6));
}
