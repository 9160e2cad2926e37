//! Splits each task that waits into tasks that do not, so that no back end has to know of calls.
//!
//! ```text
//! fn fib(n) {                               fn fib(n) {
//!     if n < 2 { return n; }         ⇒          if n < 2 { return n; }
//!     return fib(n - 1) + fib(n - 2);           return join_part0(fork_fib(n - 1), fork_fib(n - 2));
//! }                                         }
//!                                           fn part0(a, b) { return a + b; }
//! ```
//!
//! | Step | Does |
//! |---|---|
//! | [`effects`] | Finds what each function may do, its calls included |
//! | [`inline`] | Puts the helpers that wait inside their task, and the [base cases](guards) of its callees |
//! | [`loops`] | Gives each loop that [only accumulates](accumulators) a task for the rest of its trips |
//! | [`schedule`] | Puts each wait as late as it can be, and moves what needs a result after it |
//! | [`liveness`] | Finds what each wait must keep |
//! | [`resume`] | Makes the function that starts the task, and those that go on from its waits |
//!
//! The tasks that are made are *parts*. The pass runs once beside stand-ins, to find the parts and their joins, and again beside
//! each device's glue, which defines those. It reads nothing of the glue, so the parts are the same on every device.

mod accumulators;
mod effects;
mod guards;
mod inline;
mod liveness;
mod loops;
mod places;
mod resume;
mod schedule;
mod words;

use std::collections::{HashMap, VecDeque};

use naga::{Expression, Function, FunctionArgument, FunctionResult, Handle, Module, Span, Statement, Type};

use self::effects::{Effects, Functions};
use self::places::Place;
use crate::ir::calls;
use crate::ir::editor::{Editor, Variable, block};

/// Checkpoints record it. It changes with any change in the parts that a program gets, or in the words that they keep.
pub const SPLIT_VERSION: u32 = 2;

/// What a function that the runtime supplies stands for. Tasks are given by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verb {
    /// A plain call of a task that cannot be inlined.
    Call(usize),
    Fork(usize),
    WaitForks,
    /// A fork that is an argument of a join in the text, and that join.
    JoinedFork(usize),
    Join(usize),
    Spawn(usize),
    Print,
    /// A call that may fail the run, and the test of a loop's fuel.
    Fail,
    Fuel,
    /// Any other, such as a reduction or an output. What it does is no concern of the pass.
    Other,
    /// The pass's own, which forks this part for the rest of a loop.
    Rest(usize),
    /// Its marks of where a loop may be left for later, and of a wait.
    Pause,
    Suspend,
}

/// What the pass needs to know of one of the program's tasks.
pub(crate) struct Declared {
    /// The name of its function in the module.
    pub function: String,
    pub is_range: bool,
    /// Whether its callers may take its base case.
    pub is_guarded: bool,
    /// Whether each of its parts keeps its arguments: for a failure to name, or to say where the part runs.
    pub keeps_arguments: bool,
    /// Whether its arguments are few enough to keep only so that a loop that runs out of fuel can name them.
    pub has_few_arguments: bool,
}

/// A task that the pass has made. The parts are numbered after the program's own tasks.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    /// The program's task whose code it has.
    pub origin: usize,
    pub shape: PartShape,
    /// The word at which it has the arguments of its origin, if it has them.
    pub arguments_at: Option<usize>,
    /// Where in the text it starts.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PartShape {
    /// It takes this many words, and has the result of the task `of`.
    Continuation { words: u32, of: usize },
    /// It takes this many words, and returns that many.
    Rest { words: u32, results: u32 },
    /// It is one task of its origin, which is a range, and takes the index as an argument.
    Single,
}

/// A join that the pass has made. These are numbered after the program's own joins.
#[derive(Clone, Debug)]
pub(crate) struct Wait {
    pub continuation: usize,
    /// For each fork, the first word of the continuation's arguments that gets its result, and its task. One with no result has a
    /// word all the same.
    pub forks: Vec<(usize, usize)>,
    /// Whether some paths reach the wait without all of those.
    pub has_optional_forks: bool,
}

/// How a call or a fork in the text has been scheduled.
#[derive(Clone, Debug)]
pub(crate) struct CallSite {
    pub span: Span,
    pub task: usize,
    /// Whether it is the fork of a whole range.
    pub is_range: bool,
    /// How many other calls may be waited for with it.
    pub companions: usize,
    /// Whether it is a plain call of a task that writes to a buffer.
    pub writes: bool,
    /// If it is in a loop, whether the trips of the innermost run at once.
    pub has_parallel_trips: Option<bool>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Plan {
    pub calls: Vec<CallSite>,
    pub parts: Vec<Part>,
    pub waits: Vec<Wait>,
}

/// The program as the pass sees it.
pub(crate) struct Input<'a> {
    pub tasks: Vec<Declared>,
    /// How many joins the text has.
    pub joins: usize,
    pub verb_of: &'a dyn Fn(&str) -> Option<Verb>,
}

/// The name of the function of the part that is this `task`.
pub(crate) fn part_name(task: usize) -> String {
    format!("tf_part{task}")
}

/// Each fork gets a function of its own, which knows its join and its slot.
pub(crate) fn fork_name(join: usize, slot: usize) -> String {
    format!("tf_fork{join}_{slot}")
}

pub(crate) fn join_name(join: usize) -> String {
    format!("tf_join{join}")
}

/// The variables that have a task's parameters. A failure names their values, so they are kept for as long as one may follow.
#[derive(Clone)]
struct Arguments {
    variables: Vec<Variable>,
    are_few: bool,
    are_always_kept: bool,
}

impl Arguments {
    fn places(&self) -> impl Iterator<Item = Place> {
        self.variables.iter().copied().map(Place::whole)
    }

    fn are_named_by(&self, effects: Effects) -> bool {
        self.are_always_kept || effects.fails || (effects.uses_fuel && self.are_few)
    }
}

/// What the steps share.
struct Pass<'a> {
    input: &'a Input<'a>,
    functions: Functions,
    plan: Plan,
    /// The functions that have yet to be split, each with the task that it is.
    queue: VecDeque<(usize, Function, Arguments)>,
    /// For each range that is called plainly, its part.
    singles: HashMap<usize, usize>,
}

/// Splits the tasks of `module`. A function that the glue has yet to define is declared, and does nothing.
pub(crate) fn split(module: &mut Module, input: &Input) -> Plan {
    let find =
        |module: &Module, task: &Declared| calls::find(module, &task.function).expect("a task is a function");
    let handles = Vec::from_iter(input.tasks.iter().map(|task| find(module, task)));
    let functions = Functions::new(module, &handles, input.verb_of);
    let mut pass =
        Pass { input, functions, plan: Plan::default(), queue: VecDeque::new(), singles: HashMap::new() };

    for (task, &handle) in handles.iter().enumerate() {
        if pass.functions.waits(handle) {
            let function = module.functions[handle].clone();
            let mut editor = Editor::new(module, function);
            let guarded = |callee: usize| {
                input.tasks[callee].is_guarded.then(|| (handles[callee], input.tasks[callee].is_range))
            };
            let variables = inline::prepare(&mut editor, &pass.functions, &guarded);
            let arguments = Arguments {
                variables,
                are_few: input.tasks[task].has_few_arguments,
                are_always_kept: input.tasks[task].keeps_arguments,
            };
            pass.outline_loops(&mut editor, task, &arguments);
            pass.queue.push_back((task, editor.function, arguments));
        }
    }
    // The originals stay as they are until now, since a task may also be inlined as a helper.
    while let Some((task, function, arguments)) = pass.queue.pop_front() {
        let mut editor = Editor::new(module, function);
        let waits = schedule::place_waits(&mut editor, &pass.functions);
        pass.note_calls(&waits);
        pass.make_resumable(editor, task, &waits, arguments);
    }
    for (&range, &part) in &pass.singles {
        install(module, &part_name(part), module.functions[handles[range]].clone());
    }
    calls::sort(module);
    pass.plan
}

impl Pass<'_> {
    /// Returns the new part's number among the tasks.
    fn add_part(
        &mut self,
        within: usize,
        shape: PartShape,
        arguments_at: Option<usize>,
        span: Span,
    ) -> usize {
        let origin =
            within.checked_sub(self.input.tasks.len()).map_or(within, |part| self.plan.parts[part].origin);
        self.plan.parts.push(Part { origin, shape, arguments_at, span });
        self.input.tasks.len() + self.plan.parts.len() - 1
    }

    fn note_calls(&mut self, waits: &[Vec<schedule::Fork>]) {
        for (forks, fork) in waits.iter().flat_map(|forks| forks.iter().map(move |fork| (forks, fork))) {
            let Some(verb @ (Verb::Call(task) | Verb::Fork(task))) = self.functions.verb(fork.stand_in)
            else {
                continue;
            };
            let effects = self.functions.of(fork.stand_in);
            self.plan.calls.push(CallSite {
                span: fork.span,
                task,
                is_range: verb == Verb::Fork(task) && self.input.tasks[task].is_range,
                companions: forks.len() - 1,
                writes: effects.calls && effects.writes,
                has_parallel_trips: fork.has_parallel_trips,
            });
        }
    }

    /// The task to fork for a call of this `verb`.
    fn task_for(&mut self, verb: Verb, span: Span) -> usize {
        match verb {
            Verb::Call(task) if self.input.tasks[task].is_range => {
                let part = self
                    .singles
                    .get(&task)
                    .copied()
                    .unwrap_or_else(|| self.add_part(task, PartShape::Single, Some(0), span));
                *self.singles.entry(task).or_insert(part)
            }
            Verb::Call(task) | Verb::Fork(task) | Verb::Rest(task) => task,
            _ => unreachable!("only those are forked"),
        }
    }

    fn function_name(&self, task: usize) -> String {
        self.input.tasks.get(task).map_or_else(|| part_name(task), |task| task.function.clone())
    }
}

/// The function of this `name`. If there is none, it is declared with these types, and does nothing.
fn declare(
    module: &mut Module,
    name: &str,
    parameters: &[Handle<Type>],
    result: Option<Handle<Type>>,
) -> Handle<Function> {
    calls::find(module, name).unwrap_or_else(|| {
        let mut function = signature(parameters, result);
        let value = result.map(|ty| function.expressions.append(Expression::ZeroValue(ty), Span::UNDEFINED));
        (function.name, function.body) = (Some(name.into()), block([Statement::Return { value }]));
        module.functions.append(function, Span::UNDEFINED)
    })
}

/// A function with these types, and nothing in it.
fn signature(parameters: &[Handle<Type>], result: Option<Handle<Type>>) -> Function {
    let arguments = parameters.iter().map(|&ty| FunctionArgument { name: None, ty, binding: None }).collect();
    Function {
        arguments,
        result: result.map(|ty| FunctionResult { ty, binding: None }),
        ..Function::default()
    }
}

/// Makes `function` the one of this `name`.
fn install(module: &mut Module, name: &str, function: Function) {
    let handle = declare(module, name, &[], None);
    module.functions[handle] = Function { name: Some(name.into()), ..function };
}
