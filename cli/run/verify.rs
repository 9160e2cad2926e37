//! Whether two runs of a user's program agree.

use taskfront::Report;
use taskfront::dynamic::{Array, Interface, Number, Shape, Value, VariableInfo};

use super::Returned;
use crate::failure::{Exit, Failure};
use crate::terminal::Terminal;

/// How far two floats may differ, over the larger. Devices round in their own ways, and a GPU sums in no fixed order.
const TOLERANCE: f64 = 1e-3;

/// Where two runs differ, if they do. It fails if they have nothing to compare, or if rounding could be the cause. Only
/// runs that are on different devices `may_round` differently.
pub fn difference(
    program: &Interface,
    runs @ [first, other]: [&Report<Returned>; 2],
    may_round: bool,
    terminal: &Terminal,
) -> Result<Option<String>, Failure> {
    if let Some(place) = in_results(program, runs, may_round)? {
        return Ok(Some(place));
    }
    // A buffer may rightly depend on the order of tasks, so a difference in one is no failure.
    let buffers = program.variables.iter().filter_map(|VariableInfo { name, shape, .. }| {
        Some((name, are_close(shape.as_ref()?, &first.buffer(name).ok()?, &other.buffer(name).ok()?)))
    });
    let (same, different): (Vec<_>, Vec<_>) = buffers.partition(|(_, is_same)| *is_same);
    for (name, _) in &different {
        terminal.notice(format!(
            "--verify: `{name}` differs between the runs, as it may if tasks' order matters to it"
        ));
    }
    let has_results = first.value.is_some()
        || !(program.has_cut_offs || (program.reductions.is_empty() && program.outputs.is_empty()));
    let problem = match (has_results, same.is_empty(), different.is_empty()) {
        _ if first.tasks == 0 => "no task ran",
        (true, ..) | (_, false, true) => return Ok(None),
        (_, _, false) => "the program has only its buffers to compare, and they differ",
        (_, true, true) => "the program has no result, reduction, output or writable buffer to compare",
    };
    Err(Failure::new(Exit::Failed, problem))
}

/// The same as [`difference`], for the roots' values, the reductions and the outputs alone.
pub fn in_results(
    program: &Interface,
    runs: [&Report<Returned>; 2],
    may_round: bool,
) -> Result<Option<String>, Failure> {
    if let Some(interruption) = runs[0].interruption() {
        return Err(interruption.clone().into());
    } else if runs.iter().any(|run| run.was_stopped()) {
        return Err(Failure::new(Exit::Failed, "a run that was stopped early cannot be compared"));
    }
    match first_difference(program, runs)? {
        Some(place) if may_round && program.rounds => {
            Err(Failure::new(Exit::Failed, format!("the runs differ in {place}, which rounding could cause")))
        }
        Some(place)
            if program.outputs.iter().any(|output| output.is_indexed) && !place.starts_with("the count") =>
        {
            Err(Failure::new(
                Exit::Failed,
                format!("the runs differ in {place}, which the order of records' indices could cause"),
            ))
        }
        place => Ok(place),
    }
}

/// When tasks prune by a bound, only the best values are the same in every run. With cut-offs, only the roots' values are.
fn first_difference(
    program: &Interface,
    [first, other]: [&Report<Returned>; 2],
) -> Result<Option<String>, Failure> {
    let has_indices = program.outputs.iter().any(|output| output.is_indexed);
    if let (false, Some((shape, a)), Some((_, b))) = (program.reads_bounds, &first.value, &other.value)
        && !are_close(shape, a, b)
    {
        return Ok(Some("the roots' values".into()));
    }
    if program.has_cut_offs {
        return Ok(None);
    }
    for name in program.reductions.iter().filter(|_| !program.reads_bounds) {
        match (
            whole_reduction(first, name).zip(whole_reduction(other, name)),
            first.float_reduction(name).zip(other.float_reduction(name)),
        ) {
            (Some((a, b)), _) if a != b => {
                return Ok(Some(format!("the reduction `{name}`: {a} against {b}")));
            }
            (_, Some((a, b))) if !is_close(a, b) => {
                return Ok(Some(format!("the reduction `{name}`: {a} against {b}")));
            }
            _ => {}
        }
    }
    for output in program.outputs.iter().filter(|output| output.keeps_best || !program.reads_bounds) {
        // Ties for the best may fall either way.
        let (name, numbers) = (&output.name, if output.keeps_best { 1 } else { usize::MAX });
        // Any record of a program that has indices may hold one, and those differ from run to run.
        let numbers = if has_indices && !output.keeps_best { 0 } else { numbers };
        let layout = Vec::from_iter(output.record.numbers().take(numbers));
        let [a, b] = [first.records(name)?, other.records(name)?];
        let [a, b] = [&a, &b].map(|records| sorted(records, &layout));
        let counts =
            [a.len() - first.unused_indices(name)?.len(), b.len() - other.unused_indices(name)?.len()];
        if counts[0] != counts[1] {
            return Ok(Some(format!("the count of `{name}`: {} against {}", counts[0], counts[1])));
        } else if !a.iter().zip(&b).all(|(a, b)| layout.iter().all(|&place| agree_at(place, a, b))) {
            return Ok(Some(format!("a record of `{name}`")));
        }
    }
    Ok(None)
}

/// The bytes of each record, in the order of their integers and then of their floats, so that close records pair up.
fn sorted<'a>(records: &'a Array, layout: &[(u64, Number)]) -> Vec<&'a [u8]> {
    let mut keys = layout.to_vec();
    keys.sort_by_key(|&(_, number)| number.is_float());
    let mut all =
        Vec::from_iter(records.bytes().chunks((records.bytes().len() / records.iter().len().max(1)).max(1)));
    all.sort_unstable_by(|a, b| {
        keys.iter()
            .flat_map(|&place| bytes_at(place, a).iter().rev())
            .cmp(keys.iter().flat_map(|&place| bytes_at(place, b).iter().rev()))
    });
    all
}

fn are_close(shape: &Shape, a: &[u8], b: &[u8]) -> bool {
    let mut layout =
        shape.numbers().take_while(|&(offset, number)| offset + number.bytes() as u64 <= a.len() as u64);
    a == b || (a.len() == b.len() && layout.all(|place| agree_at(place, a, b)))
}

fn whole_reduction(report: &Report<Returned>, name: &str) -> Option<i128> {
    report.reduction(name).map(i128::from).or(report.signed_reduction(name).map(i128::from))
}

fn bytes_at((offset, number): (u64, Number), bytes: &[u8]) -> &[u8] {
    &bytes[offset as usize..][..number.bytes()]
}

fn agree_at(place @ (_, number): (u64, Number), a: &[u8], b: &[u8]) -> bool {
    match [a, b].map(|bytes| number.decode(bytes_at(place, bytes))) {
        [Value::Float(a), Value::Float(b)] => is_close(a, b),
        [a, b] => a == b,
    }
}

fn is_close(a: f64, b: f64) -> bool {
    a == b
        || (a.is_nan() && b.is_nan())
        || ((a - b).is_finite() && (a - b).abs() <= TOLERANCE * a.abs().max(b.abs()))
}
