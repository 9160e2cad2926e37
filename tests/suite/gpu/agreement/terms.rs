//! Seeded WGSL, of which each piece comes with a closure that does the same in Rust.
//!
//! Every float is a small whole number, so that no device has anything to round.

use std::array::from_fn;
use std::rc::Rc;

use fastrand::Rng;

pub const DECLARATIONS: &str = "
    @group(0) @binding(0) var<storage> data: array<u32>;
    const TABLE = array<u32, 5>(3, 1000, 0x80000000, 77, 0);
    struct Inner { pairs: array<vec2u, 3>, count: u32 }
    struct State { a: u32, v: vec3u, inner: Inner, words: array<u32, 8>, w: vec3f, m: mat3x3f }
    fn small(n: u32) -> f32 { return f32(n % 9) - 4; }
    fn bump(p: ptr<function, u32>, by: u32) { if by % 3 == 0 { return; } *p += by; }
    fn state(n: u32) -> State {
        var s = State();
        s.a = n; s.v = vec3u(n >> 3, n * 0x9e3779b1, n % 5); s.w.y = small(n); s.m[n % 3] = vec3f(1, -2, 3);
        return s;
    }
    fn digest(s: State) -> u32 {
        var sum = s.a ^ dot(s.v, vec3u(3, 5, 7)) ^ s.inner.count;
        for (var i = 0u; i < 8; i++) { sum = sum * 31 + s.words[i] + s.inner.pairs[i % 3][i % 2]; }
        return sum + u32(i32(dot(s.w + s.m * vec3f(1, 3, 9), vec3f(1, 17, 301))));
    }
";
const TABLE: [u32; 5] = [3, 1000, 0x8000_0000, 77, 0];

pub fn data(place: u32) -> u32 {
    place.wrapping_mul(0x85eb_ca6b).rotate_left(place) >> (place % 3 * 12)
}

/// A function's `s`, its variables `x0` and `x1`, and the counters of its loops.
#[derive(Clone, Default)]
pub struct State {
    a: u32,
    v: [u32; 3],
    pairs: [[u32; 2]; 3],
    count: u32,
    words: [u32; 8],
    w: [f32; 3],
    m: [[f32; 3]; 3],
    pub x: [u32; 2],
    counters: Vec<u32>,
}

fn small(n: u32) -> f32 {
    (n % 9) as f32 - 4.0
}

fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    (0..3).map(|k| a[k] * b[k]).sum()
}

fn times(m: [[f32; 3]; 3], v: [f32; 3]) -> [f32; 3] {
    from_fn(|row| dot(m.map(|column| column[row]), v))
}

impl State {
    pub fn new(n: u32) -> Self {
        let mut s = Self { a: n, v: [n >> 3, n.wrapping_mul(0x9e37_79b1), n % 5], ..Self::default() };
        (s.w[1], s.m[n as usize % 3]) = (small(n), [1.0, -2.0, 3.0]);
        s
    }

    pub fn digest(&self) -> u32 {
        let dotted = (0..3).fold(0_u32, |sum, k| sum.wrapping_add(self.v[k].wrapping_mul(3 + 2 * k as u32)));
        let sum = (0..8).fold(self.a ^ dotted ^ self.count, |sum, i| {
            sum.wrapping_mul(31).wrapping_add(self.words[i]).wrapping_add(self.pairs[i % 3][i % 2])
        });
        let turned = times(self.m, [1.0, 3.0, 9.0]);
        sum.wrapping_add(dot(from_fn(|k| self.w[k] + turned[k]), [1.0, 17.0, 301.0]) as i32 as u32)
    }
}

pub struct Term<T>(pub String, pub Rc<dyn Fn(&State) -> T>);

fn term<T>(text: String, value: impl Fn(&State) -> T + 'static) -> Term<T> {
    Term(text, Rc::new(value))
}

pub enum Exit {
    Break,
    Continue,
    Return(u32),
}

type Step = Rc<dyn Fn(&mut State) -> Result<(), Exit>>;
pub struct Statement(pub String, pub Step);

fn statement(text: String, step: impl Fn(&mut State) -> Result<(), Exit> + 'static) -> Statement {
    Statement(text, Rc::new(step))
}

fn assignment(text: String, step: impl Fn(&mut State) + 'static) -> Statement {
    statement(text, move |s| {
        step(s);
        Ok(())
    })
}

type Operator = (&'static str, fn(u32, u32) -> u32);

/// In each, `@` and `#` stand for the operands.
const OPERATORS: [Operator; 19] = [
    ("(@ + #)", u32::wrapping_add),
    ("(@ - #)", u32::wrapping_sub),
    ("(@ * #)", u32::wrapping_mul),
    ("(@ / #)", |a, b| a.checked_div(b).unwrap_or(a)),
    ("(@ % #)", |a, b| a.checked_rem(b).unwrap_or(0)),
    ("(@ & #)", |a, b| a & b),
    ("(@ | #)", |a, b| a | b),
    ("(@ ^ ~#)", |a, b| a ^ !b),
    ("(@ << #)", u32::wrapping_shl),
    ("(@ >> #)", u32::wrapping_shr),
    ("u32(i32(@) >> #)", |a, b| (a as i32).wrapping_shr(b) as u32),
    ("u32(i32(@) / i32(#))", |a, b| (a as i32).checked_div(b as i32).map_or(a, |q| q as u32)),
    ("u32(i32(@) % i32(#))", |a, b| (a as i32).checked_rem(b as i32).map_or(0, |r| r as u32)),
    ("min(@, #)", u32::min),
    ("u32(max(i32(@), -i32(#)))", |a, b| (a as i32).max((b as i32).wrapping_neg()) as u32),
    ("(countOneBits(@) + #)", |a, b| a.count_ones().wrapping_add(b)),
    ("(firstTrailingBit(@) ^ #)", |a, b| if a == 0 { !b } else { a.trailing_zeros() ^ b }),
    ("(countLeadingZeros(@) * #)", |a, b| a.leading_zeros().wrapping_mul(b)),
    ("(reverseBits(@) - #)", |a, b| a.reverse_bits().wrapping_sub(b)),
];

pub struct Generator {
    random: Rng,
    /// How many loops enclose what is being made.
    loops: usize,
    /// The bodies of `g0`, `g1` and so on.
    pub functions: Vec<Statement>,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), loops: 0, functions: Vec::new() }
    }

    /// An index below `length`, which is a constant about half of the time.
    fn index(&mut self, length: u32, depth: u32) -> Term<usize> {
        if depth == 0 || self.random.bool() {
            let index = self.random.usize(..length as usize);
            return term(index.to_string(), move |_| index);
        }
        let Term(text, value) = self.word(depth - 1);
        term(format!("{text} % {length}"), move |s| (value(s) % length) as usize)
    }

    /// A `u32` that can be assigned, as a number for [`cell`].
    fn place(&mut self, depth: u32) -> Term<usize> {
        let (name, first, length) = match self.random.u8(..9) {
            0 => return term("s.a".into(), |_| 0),
            1 => return term("s.inner.count".into(), |_| 1),
            2 | 3 => return term("x0".into(), |_| 2),
            4 => return term("x1".into(), |_| 3),
            5 => ("s.v", 4, 3),
            6 | 7 => ("s.words", 7, 8),
            _ => {
                let [Term(pair, outer), Term(half, inner)] = [3, 2].map(|length| self.index(length, depth));
                return term(format!("s.inner.pairs[{pair}][{half}]"), move |s| 15 + 2 * outer(s) + inner(s));
            }
        };
        let Term(text, index) = self.index(length, depth);
        term(format!("{name}[{text}]"), move |s| first + index(s))
    }

    pub fn word(&mut self, depth: u32) -> Term<u32> {
        match if depth == 0 { self.random.u8(..3) } else { self.random.u8(..14) } {
            0 if self.loops > 0 => {
                let level = self.random.usize(..self.loops);
                term(format!("i{level}"), move |s| s.counters[level])
            }
            0..=2 => {
                let Term(text, place) = self.place(depth);
                term(text, move |s| *cell(&mut s.clone(), place(s)))
            }
            3 => {
                let (Term(text, index), Term(other, word)) = (self.index(64, depth), self.word(0));
                term(format!("(data[{text}] + TABLE[{other} % 5])"), move |s| {
                    data(index(s) as u32).wrapping_add(TABLE[word(s) as usize % 5])
                })
            }
            4 => {
                let (Term(a, no), Term(b, yes), Term(c, holds)) =
                    (self.word(depth - 1), self.word(depth - 1), self.truth(depth - 1));
                term(format!("select({a}, {b}, {c})"), move |s| if holds(s) { yes(s) } else { no(s) })
            }
            5 => {
                let Term(text, value) = self.float(depth - 1);
                term(format!("u32(i32({text}))"), move |s| value(s) as i32 as u32)
            }
            6 => {
                let (Term(vector, value), Term(text, index)) = (self.vector(depth - 1), self.index(3, depth));
                term(format!("{vector}[{text}]"), move |s| value(s)[index(s)])
            }
            choice => {
                let ((pattern, operate), Term(a, left)) =
                    (OPERATORS[self.random.usize(..OPERATORS.len())], self.word(depth - 1));
                let most = if pattern.contains("<<") || pattern.contains(">>") {
                    31
                } else {
                    u32::MAX >> self.random.u32(1..31)
                };
                let constant = self.random.u32(1..=most);
                let Term(b, right) = if choice < 10 {
                    term(format!("{constant}u"), move |_| constant)
                } else {
                    self.word(depth - 1)
                };
                term(pattern.replace('@', &a).replace('#', &b), move |s| operate(left(s), right(s)))
            }
        }
    }

    pub fn truth(&mut self, depth: u32) -> Term<bool> {
        let [Term(a, left), Term(b, right)] = [(); 2].map(|()| self.word(depth.saturating_sub(1)));
        match self.random.u8(..if depth == 0 { 4 } else { 9 }) {
            0 => term(format!("({a} % 3 == 0)"), move |s| left(s) % 3 == 0),
            1 => term(format!("({a} < {b})"), move |s| left(s) < right(s)),
            2 => term(format!("(i32({a}) >= i32({b}))"), move |s| left(s) as i32 >= right(s) as i32),
            3 => term(format!("(({a} & 4) != ({b} & 4))"), move |s| left(s) & 4 != right(s) & 4),
            4 => {
                let [Term(a, left), Term(b, right)] = [(); 2].map(|()| self.float(depth - 1));
                term(format!("({a} <= {b})"), move |s| left(s) <= right(s))
            }
            5 => {
                let Term(vector, value) = self.vector(depth - 1);
                term(format!("all({vector} > vec3u({a} >> 9))"), move |s| {
                    value(s).iter().all(|&word| word > left(s) >> 9)
                })
            }
            choice => {
                let [Term(a, left), Term(b, right)] = [(); 2].map(|()| self.truth(depth - 1));
                match choice {
                    6 => term(format!("({a} && {b})"), move |s| left(s) && right(s)),
                    7 => term(format!("({a} || !{b})"), move |s| left(s) || !right(s)),
                    _ => term(format!("({a} != {b})"), move |s| left(s) != right(s)),
                }
            }
        }
    }

    fn vector(&mut self, depth: u32) -> Term<[u32; 3]> {
        if depth == 0 {
            return term("s.v.zxx".into(), |s| [s.v[2], s.v[0], s.v[0]]);
        }
        let (Term(vector, old), Term(word, new), Term(text, pair)) =
            (self.vector(depth - 1), self.word(depth - 1), self.index(3, depth));
        match self.random.u8(..3) {
            0 => term(format!("({vector} * {word})"), move |s| old(s).map(|part| part.wrapping_mul(new(s)))),
            1 => term(format!("({vector} ^ vec3u(s.inner.pairs[{text}], {word}))"), move |s| {
                let ([x, y, z], [first, second]) = (old(s), s.pairs[pair(s)]);
                [x ^ first, y ^ second, z ^ new(s)]
            }),
            _ => term(format!("select(s.v, {vector}.yzx, s.v < vec3u({word}))"), move |s| {
                from_fn(|k| if s.v[k] < new(s) { old(s)[(k + 1) % 3] } else { s.v[k] })
            }),
        }
    }

    fn float(&mut self, depth: u32) -> Term<f32> {
        let (Term(word, value), Term(text, index)) = (self.word(depth), self.index(3, depth));
        match self.random.u8(..if depth == 0 { 2 } else { 5 }) {
            0 => term(format!("small({word})"), move |s| small(value(s))),
            1 => term(format!("s.w[{text}]"), move |s| s.w[index(s)]),
            2 => term(format!("floor(dot(s.w, s.m[{text}]) * 0.25)"), move |s| {
                (dot(s.w, s.m[index(s)]) * 0.25).floor()
            }),
            3 => term("determinant(s.m)".into(), |s| dot(s.m[0], cross(s.m[1], s.m[2]))),
            _ => {
                let Term(float, other) = self.float(depth - 1);
                term(format!("(abs({float}) - small({word}))"), move |s| other(s).abs() - small(value(s)))
            }
        }
    }

    /// Each component is from -9 to 9.
    fn floats(&mut self) -> Term<[f32; 3]> {
        let (Term(float, value), Term(text, index)) = (self.float(1), self.index(3, 1));
        let Term(text, value) = match self.random.u8(..4) {
            0 => term(format!("s.m * s.w + {float}"), move |s| times(s.m, s.w).map(|part| part + value(s))),
            1 => term(format!("s.w * s.m - vec3f(1, {float}, 2)"), move |s| {
                from_fn(|k| dot(s.w, s.m[k]) - [1.0, value(s), 2.0][k])
            }),
            2 => term(format!("cross(s.w, transpose(s.m)[{text}])"), move |s| {
                cross(s.w, s.m.map(|column| column[index(s)]))
            }),
            _ => term(format!("(s.m * s.m)[{text}] + {float}"), move |s| {
                times(s.m, s.m[index(s)]).map(|part| part + value(s))
            }),
        };
        term(format!("clamp({text}, vec3f(-9), vec3f(9))"), move |s| {
            value(s).map(|part| part.clamp(-9.0, 9.0))
        })
    }

    fn assign(&mut self) -> Statement {
        let (Term(place, number), Term(word, value), Term(text, index)) =
            (self.place(2), self.word(3), self.index(3, 2));
        match self.random.u8(..10) {
            0 => {
                let Term(vector, value) = self.vector(2);
                assignment(format!("s.v = {vector};"), move |s| s.v = value(s))
            }
            1 => {
                let Term(floats, value) = self.floats();
                assignment(format!("s.w = {floats};"), move |s| s.w = value(s))
            }
            2 => {
                let Term(floats, value) = self.floats();
                assignment(format!("s.m[{text}] = {floats};"), move |s| s.m[index(s)] = value(s))
            }
            3 => assignment(
                format!(
                    "{{ var copy = s.inner; copy.pairs[{text}].y = {word}; copy.count++; s.inner = copy; }}"
                ),
                move |s| {
                    (s.pairs[index(s)][1], s.count) = (value(s), s.count.wrapping_add(1));
                },
            ),
            // WGSL has no pointer to a vector's component.
            4 | 5 if !place.starts_with("s.v") && !place.contains("pairs") => {
                assignment(format!("bump(&{place}, {word});"), move |s| {
                    let (by, cell) = (value(s), cell(s, number(s)));
                    *cell = cell.wrapping_add(if by % 3 == 0 { 0 } else { by });
                })
            }
            6 => assignment(format!("{place} = {word};"), move |s| *cell(s, number(s)) = value(s)),
            _ => assignment(format!("{place} ^= {word};"), move |s| *cell(s, number(s)) ^= value(s)),
        }
    }

    fn repeat(&mut self, depth: u32) -> Statement {
        let (level, Term(word, trips)) = (self.loops, self.word(1));
        self.loops += 1;
        let (Statement(body, run), is_for) = (self.block(depth - 1), self.random.bool());
        self.loops -= 1;
        let (i, n) = (format!("i{level}"), format!("n{level}"));
        let text = match is_for {
            true => format!("{{ let {n} = {word} % 6; for (var {i} = 0u; {i} < {n}; {i}++) {body} }}"),
            false => format!(
                "{{ let {n} = {word} % 6; var {i} = 0u; loop {{ {body} continuing {{ {i}++; break if {i} >= {n}; }} }} }}"
            ),
        };
        statement(text, move |s| {
            for trip in 0..(trips(s) % 6).max(u32::from(!is_for)) {
                s.counters.truncate(level);
                s.counters.push(trip);
                match run(s) {
                    Err(Exit::Break) => break,
                    Err(Exit::Continue) => {}
                    other => other?,
                }
            }
            Ok(())
        })
    }

    fn branch(&mut self, depth: u32) -> Statement {
        let (Term(truth, holds), Term(word, value)) = (self.truth(2), self.word(1));
        let choice = self.random.u8(..7);
        if choice < 3 {
            let (exit, text): (fn(u32) -> Exit, _) = match choice {
                0 if self.loops > 0 => (|_| Exit::Break, "break".into()),
                1 if self.loops > 0 => (|_| Exit::Continue, "continue".into()),
                _ => (Exit::Return, format!("return {word}")),
            };
            // Few tasks leave by each exit, so that most go on.
            let text = format!("if {truth} && {word} % 4 == 1 {{ {text}; }}");
            return statement(
                text,
                move |s| if holds(s) && value(s) % 4 == 1 { Err(exit(value(s))) } else { Ok(()) },
            );
        }
        let [Statement(a, first), Statement(b, second)] = [(); 2].map(|()| self.block(depth - 1));
        if choice < 6 {
            return statement(format!("if {truth} {a} else {b}"), move |s| {
                if holds(s) { first(s) } else { second(s) }
            });
        }
        let text = format!("switch {word} % 5 {{ case 0, 3 {a} case 1 {{}} default {b} }}");
        statement(text, move |s| {
            let done = match value(s) % 5 {
                0 | 3 => first(s),
                1 => Ok(()),
                _ => second(s),
            };
            if let Err(Exit::Break) = done { Ok(()) } else { done }
        })
    }

    /// A call of one of the functions so far, with a pointer to `s`.
    pub fn call(&mut self, function: usize) -> Statement {
        let (body, Term(word, value)) = (self.functions[function].1.clone(), self.word(1));
        assignment(
            format!("{{ let given = {word}; let result = g{function}(&s, given); x1 += result; }}"),
            move |s| {
                let (x, counters) = (s.x, s.counters.clone());
                s.x = [value(s), 0];
                let result = if let Err(Exit::Return(result)) = body(s) { result } else { s.x[0] ^ s.x[1] };
                (s.x, s.counters) = ([x[0], x[1].wrapping_add(result)], counters);
            },
        )
    }

    fn block(&mut self, depth: u32) -> Statement {
        let make = |_| match self.random.u8(..10) {
            0 | 1 if depth > 0 => self.repeat(depth),
            2..=4 if depth > 0 => self.branch(depth),
            5 if depth > 1 && !self.functions.is_empty() => self.call(0),
            _ => self.assign(),
        };
        let (texts, steps): (Vec<_>, Vec<_>) =
            (0..2 + depth).map(make).map(|Statement(text, step)| (text, step)).unzip();
        statement(format!("{{\n{}\n}}", texts.join("\n")), move |s| steps.iter().try_for_each(|step| step(s)))
    }

    /// Adds a function whose statements are nested to this `depth`, and returns its text.
    pub fn function(&mut self, depth: u32) -> String {
        let (number, body) = (self.functions.len(), self.block(depth));
        let text = body.0.replace("&s,", "p,").replace("s.", "(*p).");
        self.functions.push(body);
        format!(
            "fn g{number}(p: ptr<function, State>, given: u32) -> u32 {{\nvar x0 = given; var x1: u32;\n{text}\nreturn x0 ^ x1;\n}}\n"
        )
    }
}

fn cross(a: [f32; 3], b: [f32; 3]) -> [f32; 3] {
    from_fn(|k| a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3])
}

fn cell(s: &mut State, number: usize) -> &mut u32 {
    match number {
        0 => &mut s.a,
        1 => &mut s.count,
        2 | 3 => &mut s.x[number - 2],
        4..7 => &mut s.v[number - 4],
        7..15 => &mut s.words[number - 7],
        _ => &mut s.pairs.as_flattened_mut()[number - 15],
    }
}
