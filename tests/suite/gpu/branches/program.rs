//! Seeded programs with hundreds of branches, each of which can be printed as WGSL and evaluated here.

use std::fmt::Write;

use fastrand::Rng;

/// A function's input is `n`, and its state is `s.sum`. It may also read the `let` that is latest in its scope.
enum Statement {
    /// Mixes the latest `let` into the state.
    Mix(u32),
    Let,
    If(Condition, Vec<Statement>, Vec<Statement>),
    /// On `n`. The last case is the default.
    Switch(Vec<(Vec<u32>, Vec<Statement>)>),
    /// This many trips, or with `None` as many as `n` says.
    Loop(Option<u32>, Vec<Statement>),
    /// Of an earlier function, which also gets a pointer to a member of the state.
    Call(usize),
    Return(u32),
    Break,
    Continue,
}

#[derive(Clone, Copy)]
enum Condition {
    Is(u32),
    Above(u32),
    /// The state is a multiple of this.
    Divides(u32),
}

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    ElseIfChain,
    Guards,
    Switch,
    GuardsInALoop,
    /// Each helper has a few guards, and then calls the next.
    NestedHelpers,
    /// Each `if` is inside the one before.
    TrueNesting,
    /// Guards, and then a loop that a driver unrolls into more nesting.
    UnrolledLoops,
    Mixed,
}

pub const SHAPES: [Shape; 8] = [
    Shape::ElseIfChain,
    Shape::Guards,
    Shape::Switch,
    Shape::GuardsInALoop,
    Shape::NestedHelpers,
    Shape::TrueNesting,
    Shape::UnrolledLoops,
    Shape::Mixed,
];

/// Functions, each after those that it calls.
pub struct Program(Vec<Vec<Statement>>);

struct Generator {
    random: Rng,
    branches: u32,
    functions: Vec<Vec<Statement>>,
}

impl Generator {
    fn mix(&mut self) -> Statement {
        Statement::Mix(self.random.u32(..1000))
    }

    /// A short arm, which may end in `exit`.
    fn arm(&mut self, exit: Option<Statement>) -> Vec<Statement> {
        [self.mix()].into_iter().chain(exit).collect()
    }

    fn maybe_return(&mut self) -> Option<Statement> {
        self.random.bool().then(|| Statement::Return(self.random.u32(..1000)))
    }

    fn guards(&mut self, labels: std::ops::Range<u32>, exit: impl Fn(u32) -> Statement) -> Vec<Statement> {
        let mut body = Vec::new();
        for label in labels {
            body.extend((self.random.u8(..4) == 0).then_some(Statement::Let));
            body.push(Statement::If(Condition::Is(label), self.arm(Some(exit(label))), Vec::new()));
            body.extend(self.random.bool().then(|| self.mix()));
        }
        body
    }

    /// Any statements, with about this many `branches`.
    fn block(&mut self, branches: u32, in_loop: bool, depth: u32) -> Vec<Statement> {
        let (mut body, mut left) = (Vec::new(), branches);
        while left > 0 {
            let inner = self.random.u32(..left).min(if depth > 5 { 0 } else { branches / 2 });
            left -= inner + 1;
            let label = self.random.u32(..self.branches);
            let condition =
                [Condition::Is(label), Condition::Above(label), Condition::Divides(2 + label % 3)];
            let condition = condition[self.random.usize(..3)];
            body.push(match self.random.u8(..7) {
                0 => Statement::Loop(self.random.bool().then_some(2), self.block(inner, true, depth + 3)),
                1 => {
                    let callee = self.block(inner, false, depth + 1);
                    self.functions.push(callee);
                    Statement::Call(self.functions.len() - 1)
                }
                2 => {
                    let mut leaves = self.block(inner / 2, in_loop, depth + 1);
                    leaves.insert(0, Statement::If(condition, vec![Statement::Break], Vec::new()));
                    let default = self.block(inner / 2, in_loop, depth + 1);
                    Statement::Switch(vec![
                        ((label..label + 40).step_by(2).collect(), leaves),
                        (vec![], default),
                    ])
                }
                3 | 4 => {
                    let arms =
                        [inner / 2, inner - inner / 2].map(|size| self.block(size, in_loop, depth + 1));
                    let [accept, reject] = arms;
                    Statement::If(condition, accept, reject)
                }
                _ if in_loop && self.random.bool() => {
                    let exit = if self.random.bool() { Statement::Break } else { Statement::Continue };
                    Statement::If(
                        Condition::Divides(7),
                        self.arm(Some(exit)),
                        self.block(inner, true, depth + 1),
                    )
                }
                _ => {
                    let exit = Statement::Return(label);
                    Statement::If(
                        Condition::Is(label),
                        self.arm(Some(exit)),
                        self.block(inner, in_loop, depth + 1),
                    )
                }
            });
            body.extend([Statement::Let, self.mix()].into_iter().skip(self.random.usize(..2)));
        }
        body.push(self.mix());
        body
    }

    fn body(&mut self, shape: Shape) -> Vec<Statement> {
        let branches = self.branches;
        match shape {
            Shape::ElseIfChain => (0..branches).rev().fold(Vec::new(), |rest, label| {
                let exit = self.maybe_return();
                vec![Statement::If(Condition::Is(label), self.arm(exit), rest)]
            }),
            Shape::Guards => self.guards(0..branches, Statement::Return),
            Shape::Switch => {
                let case = |label: u32| {
                    let (labels, exit) =
                        (if label < branches { vec![label] } else { vec![] }, self.maybe_return());
                    (labels, self.arm(exit))
                };
                vec![Statement::Switch((0..=branches).map(case).collect())]
            }
            Shape::GuardsInALoop => {
                let exit = |label| {
                    [Statement::Continue, Statement::Break, Statement::Return(label)]
                        .into_iter()
                        .nth(label as usize % 3)
                        .unwrap()
                };
                vec![Statement::Loop(None, self.guards(0..branches, exit))]
            }
            Shape::NestedHelpers => {
                let each = self.random.u32(1..4);
                (0..branches / each).rev().fold(Vec::new(), |callee, number| {
                    self.functions.push(callee);
                    let mut body = self.guards(number * each..(number + 1) * each, Statement::Return);
                    body.push(Statement::Call(self.functions.len() - 1));
                    body
                })
            }
            Shape::TrueNesting => (0..branches.min(90)).rev().fold(Vec::new(), |inner, label| {
                vec![Statement::If(Condition::Above(label), inner, self.arm(None)), self.mix()]
            }),
            Shape::UnrolledLoops => {
                let mut body = self.guards(0..55 + branches % 10, Statement::Return);
                let leaves = Statement::If(Condition::Divides(97), vec![Statement::Break], Vec::new());
                body.push(Statement::Loop(Some(32), vec![leaves, Statement::Mix(1)]));
                body
            }
            Shape::Mixed => self.block(branches, false, 0),
        }
    }
}

enum Exit {
    Return(u32),
    Break,
    Continue,
}

impl Program {
    pub fn new(shape: Shape, branches: u32, seed: u64) -> Self {
        let mut generator = Generator { random: Rng::with_seed(seed), branches, functions: Vec::new() };
        let root = generator.body(shape);
        generator.functions.push(root);
        Self(generator.functions)
    }

    /// Its functions, of which `root(n: u32) -> u32` is the last.
    pub fn wgsl(&self) -> String {
        let mut text = "struct State { sum: u32, calls: u32 }\n".to_owned();
        for (number, body) in self.0.iter().enumerate() {
            _ = writeln!(text, "fn g{number}(n: u32, calls: ptr<function, u32>) -> u32 {{");
            text += "var s = State(n, 0); let v0 = n; *calls += 1;\n";
            print(body, 0, &mut text);
            text += "return s.sum + s.calls;\n}\n";
        }
        text + &format!(
            "fn root(n: u32) -> u32 {{ var calls = 0u; return g{}(n, &calls); }}\n",
            self.0.len() - 1
        )
    }

    pub fn evaluate(&self, n: u32) -> u32 {
        self.call(self.0.len() - 1, n)
    }

    fn call(&self, function: usize, n: u32) -> u32 {
        let mut state = [n, 0];
        match self.run(&self.0[function], n, n, &mut state) {
            Err(Exit::Return(value)) => value,
            _ => state[0].wrapping_add(state[1]),
        }
    }

    fn run(&self, body: &[Statement], n: u32, mut latest: u32, state: &mut [u32; 2]) -> Result<(), Exit> {
        for statement in body {
            match statement {
                Statement::Mix(salt) => state[0] = state[0].wrapping_mul(33).wrapping_add(latest ^ salt),
                Statement::Let => latest = latest.wrapping_add(state[0] >> 3),
                Statement::If(condition, accept, reject) => {
                    let holds = match *condition {
                        Condition::Is(label) => n == label,
                        Condition::Above(label) => n > label,
                        Condition::Divides(divisor) => state[0].is_multiple_of(divisor),
                    };
                    self.run(if holds { accept } else { reject }, n, latest, state)?;
                }
                Statement::Switch(cases) => {
                    let (_, case) =
                        cases.iter().find(|(labels, _)| labels.contains(&n) || labels.is_empty()).unwrap();
                    match self.run(case, n, latest, state) {
                        Err(Exit::Break) => {}
                        other => other?,
                    }
                }
                Statement::Loop(trips, body) => {
                    for _ in 0..trips.unwrap_or(1 + n % 3) {
                        match self.run(body, n, latest, state) {
                            Err(Exit::Break) => break,
                            Err(Exit::Continue) => {}
                            other => other?,
                        }
                    }
                }
                Statement::Call(callee) => *state = [state[0] ^ self.call(*callee, n), state[1] + 1],
                Statement::Return(salt) => return Err(Exit::Return(state[0].wrapping_add(latest ^ salt))),
                Statement::Break => return Err(Exit::Break),
                Statement::Continue => return Err(Exit::Continue),
            }
        }
        Ok(())
    }
}

/// `latest` is the number of the latest `let`.
fn print(body: &[Statement], mut latest: u32, text: &mut String) {
    let braced = |head: String, body, latest, text: &mut String| {
        *text += &(head + " {\n");
        print(body, latest, text);
        *text += "}\n";
    };
    for statement in body {
        match statement {
            Statement::Mix(salt) => _ = writeln!(text, "s.sum = s.sum * 33 + (v{latest} ^ {salt}u);"),
            Statement::Let => {
                _ = writeln!(text, "let v{} = v{latest} + (s.sum >> 3);", latest + 1);
                latest += 1;
            }
            Statement::If(condition, accept, reject) => {
                let head = match condition {
                    Condition::Is(label) => format!("if n == {label}"),
                    Condition::Above(label) => format!("if n > {label}"),
                    Condition::Divides(divisor) => format!("if s.sum % {divisor} == 0"),
                };
                braced(head, accept, latest, text);
                match &reject[..] {
                    [] => {}
                    [Statement::If(..)] => {
                        *text += "else ";
                        print(reject, latest, text);
                    }
                    _ => braced("else".into(), reject, latest, text),
                }
            }
            Statement::Switch(cases) => {
                *text += "switch n {\n";
                for (labels, case) in cases {
                    let labels = Vec::from_iter(labels.iter().map(u32::to_string)).join(", ");
                    braced(
                        if labels.is_empty() { "default".into() } else { format!("case {labels}") },
                        case,
                        latest,
                        text,
                    );
                }
                *text += "}\n";
            }
            Statement::Loop(trips, body) => {
                let trips = trips.map_or("1 + n % 3".into(), |trips| trips.to_string());
                braced(format!("for (var i = 0u; i < {trips}; i++)"), body, latest, text);
            }
            Statement::Call(callee) => _ = writeln!(text, "s.sum ^= g{callee}(n, &s.calls);"),
            Statement::Return(salt) => _ = writeln!(text, "return s.sum + (v{latest} ^ {salt}u);"),
            Statement::Break => *text += "break;\n",
            Statement::Continue => *text += "continue;\n",
        }
    }
}
