//! The workloads that read a file under the checker, each held to its serial answer.

use std::borrow::Cow;

use taskfront::dynamic::Interface;
use taskfront::{RunOptions, Source};
use taskfront_check::{Check, Findings};
use taskfront_kernels::Problem;
use taskfront_kernels::graphs::{Distances, Labels, Length, Paths};

use super::workloads::{MOST_TASKS, NoOptions};
use crate::failure::Failure;
use crate::from_file::{FromFile, Loaded};
use crate::terminal::Terminal;

pub fn check<'a>(
    named: &FromFile<NoOptions, NoOptions>,
    start: impl Fn(Source) -> Result<Check<'a>, Failure>,
    limits: &RunOptions,
    terminal: &Terminal,
) -> Result<Findings, Failure> {
    Ok(match named.load(terminal)? {
        Loaded::Paths(paths) => check_paths(&paths, start(paths.source())?, expect(&paths, named, limits)?)?,
        Loaded::FractionalPaths(paths) => {
            check_paths(&paths, start(paths.source())?, expect(&paths, named, limits)?)?
        }
        Loaded::Components(components) => {
            let expected = expect(&components, named, limits)?;
            bound(start(components.source())?, &components.buffers())
                .expect(move |run| run.buffer("parents").map(Labels::of_forest).as_ref() == Some(&expected))
                .run_range("visit", (), components.graph().edges())?
        }
        Loaded::Knapsack(knapsack) => {
            let expected = expect(&knapsack, named, limits)?;
            expected.doubt.map_or(Ok(()), Err)?;
            // The size of its arguments depends on the file.
            let interface = Interface::parse(knapsack.source()).map_err(Failure::bad_input)?;
            let (flip, root) = (&interface.tasks[0], knapsack.root());
            let (gain, before) = root.split_at(1);
            let arguments: Vec<_> = (flip.parameters.iter().zip([gain, before]))
                .map(|((name, shape), words)| (&**name, shape.decode(bytemuck::cast_slice(words))))
                .collect();
            let count = Some(knapsack.first_flips());
            start(knapsack.source())?
                .bind("items", &knapsack.searched())
                .options(&knapsack.seeded(limits))
                .expect(move |run| {
                    knapsack.packing(&run.report).is_ok_and(|found| found.value == expected.value)
                })
                .call(&flip.name, &arguments, count)?
        }
    })
}

fn bound<'a>(check: Check<'a>, buffers: &[(&str, Cow<[u32]>)]) -> Check<'a> {
    buffers.iter().fold(check, |check, (name, words)| check.bind(name, words))
}

fn check_paths<W: Length>(
    paths: &Paths<W>,
    check: Check,
    expected: Distances<W>,
) -> taskfront::Result<Findings> {
    let (root, count) = paths.roots();
    bound(check, &paths.buffers())
        .expect(move |run| run.buffer("distances").as_ref() == Some(&expected.of))
        .run_range("relax", root, count)
}

fn expect<Answer>(
    problem: &dyn Problem<Answer>,
    named: &FromFile<NoOptions, NoOptions>,
    limits: &RunOptions,
) -> Result<Answer, Failure> {
    let (answer, work) = problem.serially(limits).map_err(|error| named.blame(error))?;
    let too_large = || {
        Failure::bad_input(format!("too large to check: it takes more than {MOST_TASKS} {}", problem.unit()))
    };
    (work <= MOST_TASKS.into()).then_some(answer).ok_or_else(too_large)
}
