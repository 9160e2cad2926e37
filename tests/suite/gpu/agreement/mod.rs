//! The CPU's paths and a GPU, against oracles that share no code with the compiler.

mod built_ins;
mod terms;

use taskfront::{Program, Source};

use self::terms::{DECLARATIONS, Generator, State, Statement, Term, data};
use crate::support::{GPU, on_each_path, sized};

/// A tree of tasks that run random statements, and then return, fork two tasks, or fork a range.
struct Tree {
    wgsl: String,
    work: [Statement; 2],
    ends: Term<bool>,
    splits: Term<bool>,
    seeds: [Term<u32>; 2],
}

/// What a run's tasks give to its reduction and its output.
#[derive(Debug, Default, PartialEq)]
struct Effects {
    total: u64,
    records: Vec<[u32; 2]>,
}

impl Tree {
    fn new(seed: u64) -> Self {
        let mut generator = Generator::new(seed);
        let functions = [1, 2 + seed as u32 % 2, 2].map(|depth| generator.function(depth)).concat();
        let (work, [ends, splits], seeds) = (
            [1, 2].map(|function| generator.call(function)),
            [(); 2].map(|()| generator.truth(2)),
            [(); 2].map(|()| generator.word(2)),
        );
        let [first, second, end, split, left, right] =
            [&work[0].0, &work[1].0, &ends.0, &splits.0, &seeds[0].0, &seeds[1].0];
        let tasks = format!(
            "/// @sum\nfn total(n: u32) {{}}\n/// @emit\nfn record(n: u32, depth: u32) {{}}
            /// @range\n/// @combine compose
            fn each(seed: u32, depth: u32, i: u32) -> vec2u {{ return join_node(seed + i * 0x2c1b3c6d, depth); }}
            /// @task
            fn compose(a: vec2u, b: vec2u) -> vec2u {{ return vec2u(a.x * b.x, a.y * b.x + b.y); }}
            /// @task
            fn node(seed: u32, depth: u32) -> vec2u {{
                var s = state(seed); var x0 = depth; var x1 = ~seed;
                {first}
                let found = digest(s) + x1;
                total(found);
                if found % 8 == 0 {{ record(found, depth); }}
                if depth == 0 || ({end} && found % 2 == 0) {{ return vec2u(found | 1, seed); }}
                // Lanes reach this join on different trips.
                for (var trip = 0u; trip < 4 && {split}; trip++) {{
                    if trip == found % 4 {{ return join_after(fork_node({left}, depth - 1), found, fork_node({right} + found, depth - 1)); }}
                }}
                return join_compose(vec2u(3, found), fork_each({left} ^ found, depth - 1, found % 5, vec2u(5, seed)));
            }}
            /// @task
            fn after(a: vec2u, seed: u32, b: vec2u) -> vec2u {{
                var s = state(seed); var x0 = a.y; var x1 = b.y;
                {second}
                let value = vec2u((a.x - 2 * b.x) | 1, digest(s) ^ x1 ^ x0);
                if value.y % 3 == 0 {{ return join_compose(fork_node(value.y, 0), value); }}
                return value;
            }}"
        );
        Self { wgsl: [DECLARATIONS, &functions, &tasks].concat(), work, ends, splits, seeds }
    }

    fn each(&self, seed: u32, depth: u32, i: u32, effects: &mut Effects) -> [u32; 2] {
        self.node(seed.wrapping_add(i.wrapping_mul(0x2c1b_3c6d)), depth, effects)
    }

    fn worked(&self, work: usize, seed: u32, x: [u32; 2]) -> State {
        let mut s = State::new(seed);
        s.x = x;
        assert!(self.work[work].1(&mut s).is_ok());
        s
    }

    fn node(&self, seed: u32, depth: u32, effects: &mut Effects) -> [u32; 2] {
        let s = self.worked(0, seed, [depth, !seed]);
        let (found, [left, right]) =
            (s.digest().wrapping_add(s.x[1]), self.seeds.each_ref().map(|seed| seed.1(&s)));
        effects.total += u64::from(found);
        effects.records.extend((found % 8 == 0).then_some([found, depth]));
        if depth == 0 || (self.ends.1(&s) && found % 2 == 0) {
            [found | 1, seed]
        } else if self.splits.1(&s) {
            let [a, b] = [left, right.wrapping_add(found)].map(|seed| self.node(seed, depth - 1, effects));
            let s = self.worked(1, found, [a[1], b[1]]);
            let value = [a[0].wrapping_sub(b[0].wrapping_mul(2)) | 1, s.digest() ^ s.x[1] ^ s.x[0]];
            if value[1].is_multiple_of(3) { compose(self.node(value[1], 0, effects), value) } else { value }
        } else {
            let children = (0..found % 5).map(|i| self.each(left ^ found, depth - 1, i, effects));
            compose([3, found], children.reduce(compose).unwrap_or([5, seed]))
        }
    }
}

fn compose([a, b]: [u32; 2], [c, d]: [u32; 2]) -> [u32; 2] {
    [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
}

const ROOTS: u32 = 70;
const DEPTH: u32 = 3;

fn outcome(program: &Program, seed: u32) -> (Vec<[u32; 2]>, Effects) {
    let run = program.task::<[u32; 2], [u32; 2]>("each").unwrap().run_range([seed, DEPTH], ROOTS);
    let report = run.bind_data("data", Vec::from_iter((0..64).map(data))).wait().unwrap();
    let mut effects =
        Effects { total: report.reduction("total").unwrap(), records: report.output("record").unwrap() };
    effects.records.sort_unstable();
    (report.value, effects)
}

#[test]
fn seeded_programs_agree_on_every_path_and_on_a_gpu() {
    for seed in 0..sized(24, 600) {
        let (tree, mut effects) = (Tree::new(seed.into()), Effects::default());
        let values = Vec::from_iter((0..ROOTS).map(|i| tree.each(seed, DEPTH, i, &mut effects)));
        effects.records.sort_unstable();
        let (source, expected) = (Source::new("random.wgsl", tree.wgsl), (values, effects));
        for (path, program) in on_each_path(&source, 1 + seed % 3) {
            assert!(outcome(&program, seed) == expected, "{path}, from seed {seed}");
        }
        // A software driver takes seconds to compile each.
        if seed % 12 == 0 {
            assert!(outcome(&GPU.compile(source).unwrap(), seed) == expected, "the GPU, from seed {seed}");
        }
    }
}
