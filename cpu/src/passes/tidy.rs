//! Small improvements of a flat list of instructions.

use std::collections::BTreeSet;

use taskfront_shaders::lower::Primitive;

use super::allocate::Lifetimes;
use crate::ir::{Instruction, Names, Op, Operand, Variable};

/// Code that costs no more than this runs with no active lane, since a jump over it would often be mispredicted.
const MOST_UNSKIPPED: u32 = 24;

/// The values of a truth table's three inputs.
pub const LOGIC_INPUTS: [u8; 3] = [0xf0, 0xcc, 0xaa];

/// Removes the values and the jumps that are not needed.
pub fn prune(code: &mut Vec<Instruction>, names: &Names) {
    remove_unused(code, names);
    thread_jumps(code, names);
    remove_short_jumps(code, names);
    remove_unused(code, names);
}

/// Removes the copies between variables that can be one.
pub fn remove_copies(code: &mut Vec<Instruction>, names: &Names) {
    read_in_place(code, names);
    write_in_place(code, names);
}

/// Copies the test at the top of a loop to its bottom, in place of the jump back. That saves a jump in every trip.
pub fn rotate_loops(code: &mut [Instruction], names: &Names) {
    let (mut places, mut jumps) = (vec![0; names.labels as usize], vec![0; names.labels as usize]);
    for (position, Instruction { op, .. }) in code.iter().enumerate() {
        match *op {
            Op::Label(label) => places[label as usize] = position,
            op => op.target().into_iter().for_each(|label| jumps[label as usize] += 1),
        }
    }
    for position in 0..code.len() {
        if let Op::Jump(start) = code[position].op
            && let top = places[start as usize]
            && top < position
            && jumps[start as usize] == 1
            && let Op::JumpIf(end, comparison, truth) = code[top + 1].op
            && code[position + 1..]
                .iter()
                .map_while(|next| matches!(next.op, Op::Label(_)).then_some(next.op))
                .any(|op| op == Op::Label(end))
        {
            code[position] =
                Instruction { op: Op::JumpIf(start, comparison, !truth), ..code[top + 1].clone() };
            code.swap(top, top + 1);
        }
    }
}

/// Makes each jump forward to another such jump go straight to that one's target.
fn thread_jumps(code: &mut [Instruction], names: &Names) {
    // Going backward, this has where each label that has been passed leads.
    let (mut leads, mut next_jump) = (vec![None; names.labels as usize], None);
    for Instruction { op, .. } in code.iter_mut().rev() {
        if let Op::Label(label) = *op {
            leads[label as usize] = Some(next_jump.unwrap_or(label));
            continue;
        } else if let Op::Jump(label) | Op::JumpIf(label, ..) = op {
            *label = leads[*label as usize].unwrap_or(*label);
        }
        next_jump = op.target().filter(|&label| matches!(op, Op::Jump(_)) && leads[label as usize].is_some());
    }
}

/// For each variable, the positions at which it is assigned, in order.
fn assignments(code: &[Instruction], names: &Names) -> Vec<smallvec::SmallVec<[usize; 2]>> {
    let mut positions = names.for_each_variable(smallvec::SmallVec::new());
    for (position, instruction) in code.iter().enumerate() {
        instruction.to.into_iter().for_each(|to| positions[to as usize].push(position));
    }
    positions
}

/// Removes the values that no effect depends on, and the labels that nothing jumps to.
fn remove_unused(code: &mut Vec<Instruction>, names: &Names) {
    let (assignments, mut is_used) = (assignments(code, names), names.for_each_variable(false));
    let mut is_target = vec![false; names.labels as usize];
    let mut pending = Vec::from_iter(code.iter().filter(|instruction| instruction.op.has_effect()));
    while let Some(instruction) = pending.pop() {
        instruction.op.target().into_iter().for_each(|label| is_target[label as usize] = true);
        for read in instruction.reads().filter(|&read| !std::mem::replace(&mut is_used[read as usize], true))
        {
            pending.extend(assignments[read as usize].iter().map(|&position| &code[position]));
        }
    }
    code.retain(|instruction| match instruction.op {
        Op::Label(label) => is_target[label as usize],
        op => op.has_effect() || instruction.to.is_some_and(|to| is_used[to as usize]),
    });
}

/// Removes each jump to the next instruction, and each test for an empty mask that would skip little.
fn remove_short_jumps(code: &mut Vec<Instruction>, names: &Names) {
    // Going backward, this has the cost of all the code from each label that has been passed.
    let (mut cost, mut cost_from) = (0_u64, vec![None; names.labels as usize]);
    code.reverse();
    code.retain(|&Instruction { op, .. }| {
        let skipped = op.target().and_then(|label| Some(cost - cost_from[label as usize]?));
        match (op, skipped) {
            (Op::Label(label), _) => cost_from[label as usize] = Some(cost),
            (Op::JumpIfAny(..), Some(skipped)) if skipped <= u64::from(MOST_UNSKIPPED) => return false,
            (_, Some(0)) => return false,
            _ if op.touches_memory() || op.target().is_some() => cost += u64::from(MOST_UNSKIPPED) + 1,
            _ => cost += u64::from(op.cost().max(1)),
        }
        true
    });
    code.reverse();
}

/// Merges a bitwise operation into the only one that uses it, if the two have at most three operands.
pub fn fuse_logic(code: &mut Vec<Instruction>, names: &Names, is_mask: &[bool]) {
    let has_mask = |instruction: &Instruction| instruction.reads().any(|read| is_mask[read as usize]);
    let (assignments, mut uses) = (assignments(code, names), names.for_each_variable(0));
    code.iter().flat_map(Instruction::reads).for_each(|read| uses[read as usize] += 1);
    let mut block_start = 0;
    for position in 0..code.len() {
        let outer = &code[position];
        if matches!(outer.op, Op::Label(_)) {
            block_start = position;
        }
        let fuse = |read: Variable| {
            let [source] = assignments[read as usize][..] else { return None };
            let inner = code
                .get(source)
                .filter(|_| uses[read as usize] == 1 && (block_start..position).contains(&source))?;
            let is_changed = |read: Variable| {
                let later = assignments[read as usize].partition_point(|&at| at < source);
                assignments[read as usize].get(later).is_some_and(|&at| at < position)
            };
            let others = outer.operands.iter().filter(|&&operand| operand != read.into());
            let operands = Vec::from_iter(BTreeSet::from_iter(others.chain(&inner.operands).copied()));
            let input = |operand| LOGIC_INPUTS.get(operands.binary_search(&operand).ok()?).copied();
            let first = truth_table(inner, input)
                .filter(|_| !(inner.reads().any(is_changed) || has_mask(inner) || has_mask(outer)))?;
            let table =
                truth_table(
                    outer,
                    |operand| if operand == read.into() { Some(first) } else { input(operand) },
                )?;
            Some(Instruction::new(outer.to, Op::Logic(table), operands.iter().copied().cycle().take(3)))
        };
        let fused = outer.reads().find_map(fuse);
        fused.into_iter().for_each(|fused| code[position] = fused);
    }
    remove_unused(code, names);
}

/// The truth table of a bitwise `instruction`, given that of each operand.
fn truth_table(instruction: &Instruction, input: impl Fn(Operand) -> Option<u8>) -> Option<u8> {
    use Primitive::{And, AndNot, Or, Select, Xor};
    let inputs =
        || [0, 1, 2].map(|place| instruction.operands.get(place).map_or(Some(0), |&operand| input(operand)));
    match instruction.op {
        Op::Compute(primitive @ (And | AndNot | Or | Xor | Select)) => {
            let [a, b, c] = inputs();
            Some(primitive.apply(&[a?, b?, c?].map(u32::from)) as u8)
        }
        Op::Logic(table) => {
            let [a, b, c] = inputs();
            Some(apply_logic(table, [a?, b?, c?]))
        }
        _ => None,
    }
}

/// The function with this truth `table`, on each bit of three `inputs`.
pub fn apply_logic(table: u8, inputs: [u8; 3]) -> u8 {
    let row = |bit: u8| inputs.iter().fold(0, |row, input| row << 1 | input >> bit & 1);
    (0..8).map(|bit| (table >> row(bit) & 1) << bit).sum()
}

/// Renames the variables of `code`, and removes the copies that then do nothing.
fn rename(code: &mut Vec<Instruction>, renamed: &[Option<Variable>]) {
    let rename = |variable: &mut Variable| {
        while let Some(other) = renamed[*variable as usize] {
            *variable = other;
        }
    };
    code.retain_mut(|Instruction { to, op, operands, .. }| {
        to.iter_mut().for_each(rename);
        for operand in operands.iter_mut() {
            if let Operand::Variable(variable) = operand {
                rename(variable);
            }
        }
        *op != Op::Copy || operands[0].variable() != *to
    });
}

/// Each copy of one variable to another, with its position.
fn copies(code: &[Instruction]) -> impl Iterator<Item = (usize, Variable, Variable)> {
    let copies = code.iter().enumerate().filter(|(_, instruction)| instruction.op == Op::Copy);
    copies.filter_map(|(position, copy)| Some((position, copy.to?, copy.operands[0].variable()?)))
}

/// Where a temporary is a copy of a variable that does not change in its lifetime, reads the variable itself.
fn read_in_place(code: &mut Vec<Instruction>, names: &Names) {
    let (assignments, lifetimes, mut renamed) =
        (assignments(code, names), Lifetimes::of(code, names), names.for_each_variable(None));
    for (_, to, from) in copies(code).filter(|&(_, to, _)| assignments[to as usize].len() == 1) {
        let (from, lifetime) = (renamed[from as usize].unwrap_or(from), lifetimes.positions(to));
        let later = assignments[from as usize].partition_point(|&at| at < lifetime.start);
        if assignments[from as usize].get(later).is_none_or(|&at| at >= lifetime.end) {
            renamed[to as usize] = Some(from);
        }
    }
    rename(code, &renamed);
}

/// Where a temporary is computed and then copied to a variable that is idle in between, computes the variable itself.
fn write_in_place(code: &mut Vec<Instruction>, names: &Names) {
    let (assignments, lifetimes, mut renamed) =
        (assignments(code, names), Lifetimes::of(code, names), names.for_each_variable(None));
    // Each variable with each position at which it is read, or written. A variable takes over those of its temporaries.
    let (mut reads, mut writes, mut boundaries) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    let targets = BTreeSet::from_iter(copies(code).map(|(_, to, _)| to));
    for (position, instruction) in code.iter().enumerate() {
        reads.extend(instruction.reads().filter(|read| targets.contains(read)).map(|read| (read, position)));
        writes.extend(instruction.to.filter(|to| targets.contains(to)).map(|to| (to, position)));
        boundaries.extend(
            (matches!(instruction.op, Op::Label(_)) || instruction.op.target().is_some()).then_some(position),
        );
    }
    for (copy, to, from) in copies(code) {
        let (&[source], lifetime) = (&assignments[from as usize][..], lifetimes.positions(from)) else {
            continue;
        };
        let any = |set: &BTreeSet<_>, start: usize, end: usize| {
            start < end && set.range((to, start)..(to, end)).next().is_some()
        };
        let is_free = lifetime.start == source
            && source < copy
            && !code[source].reads().any(|read| read == from)
            && !targets.contains(&from)
            && renamed[from as usize].is_none()
            && boundaries.range(source..copy).next().is_none()
            && !(any(&reads, source + 1, copy)
                || any(&writes, source, copy)
                || any(&writes, copy + 1, lifetime.end));
        if is_free {
            renamed[from as usize] = Some(to);
            writes.insert((to, source));
            reads.insert((to, lifetime.end));
        }
    }
    rename(code, &renamed);
}
