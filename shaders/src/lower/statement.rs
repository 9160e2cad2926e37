//! Statements: control flow as masks, and everything that has an effect.

use naga::{
    AtomicFunction, Barrier, Block, CollectiveOperation, Expression, GatherMode, Handle, Statement,
    SubgroupOperation, SwitchValue,
};

use super::Number;
use super::{
    Change, Frame, Intrinsic, Lowering, Op, Primitive, Register, Relation, Result, Site, Value, scalar,
};
use crate::{Mark, Order, Scope};

fn has_return(statement: &Statement) -> bool {
    let within = |block: &Block| block.iter().any(has_return);
    match statement {
        Statement::Return { .. } => true,
        Statement::Block(block) | Statement::Loop { body: block, .. } => within(block),
        Statement::If { accept, reject, .. } => within(accept) || within(reject),
        Statement::Switch { cases, .. } => cases.iter().any(|case| within(&case.body)),
        _ => false,
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn body(&mut self, frame: &mut Frame<'a>) -> Result<()> {
        let body = &frame.function.body;
        if !body
            .iter()
            .any(|statement| !matches!(statement, Statement::Return { .. }) && has_return(statement))
        {
            return self.block(frame, body).map(drop);
        }
        frame.returns_to = Some(self.depth);
        let open = self.open();
        self.block(frame, body)?;
        self.close(open);
        Ok(())
    }

    /// Returns whether its end can be reached.
    fn block(&mut self, frame: &mut Frame<'a>, block: &'a Block) -> Result<bool> {
        for (statement, &span) in block.span_iter() {
            self.locate(frame, span);
            let (depth, unless) = (frame.breaks_to, self.constant(0));
            let exit = match statement {
                Statement::Break => Some(Op::Leave { depth, unless }),
                Statement::Continue => Some(Op::Skip { depth: frame.continues_to, unless }),
                Statement::Return { value } => {
                    let value = value.map(|value| self.data(frame, value)).transpose()?.unwrap_or_default();
                    self.code
                        .ops
                        .extend(frame.result.iter().zip(value).map(|(&to, from)| Op::Copy { to, from }));
                    frame.returns_to.map(|depth| Op::Leave { depth, unless })
                }
                _ if self.statement(frame, statement)? => continue,
                _ => None,
            };
            self.code.ops.extend(exit);
            return Ok(false);
        }
        Ok(true)
    }

    /// Returns whether what follows it can be reached.
    fn statement(&mut self, frame: &mut Frame<'a>, statement: &'a Statement) -> Result<bool> {
        let site = frame.site;
        match *statement {
            Statement::Emit(ref range) => {
                for handle in range.clone() {
                    frame.values[handle.index()] = Some(self.evaluate(frame, handle)?);
                }
            }
            Statement::Block(ref block) => return self.block(frame, block),
            Statement::If { condition, ref accept, ref reject } => {
                let condition = self.data(frame, condition)?[0];
                return self.branch(frame, condition, accept, Some(reject));
            }
            Statement::Switch { selector, ref cases } => self.switch(frame, selector, cases)?,
            Statement::Loop { ref body, ref continuing, break_if } => {
                self.repeat(frame, body, continuing, break_if)?
            }
            Statement::Store { pointer, value } => {
                let (ty, value) = (self.pointee(self.type_of(frame, pointer)), self.data(frame, value)?);
                let pointer = self.pointer(frame, pointer)?;
                self.store(frame, pointer, &ty, &value)?;
            }
            Statement::Call { function, ref arguments, result } => {
                let arguments = arguments
                    .iter()
                    .map(|&argument| self.value(frame, argument))
                    .collect::<Result<Vec<_>>>()?;
                let (callee, info) = (&self.shader.module.functions[function], &self.shader.info[function]);
                let registers = match self.intrinsic(callee.name.as_deref().unwrap_or_default(), &arguments) {
                    Some(result) => vec![result],
                    None => self.inline(callee, info, arguments, site)?,
                };
                frame.give(result, registers);
            }
            Statement::Atomic { pointer, fun, value, result } => {
                let (change, pointer) = (self.change(frame, fun, value)?, self.pointer(frame, pointer)?);
                let registers =
                    self.atomic(frame, pointer, self.words_in(self.type_of(frame, value)), change)?;
                frame.give(result, registers);
            }
            Statement::ControlBarrier(flags) => {
                let classes = [Barrier::STORAGE, Barrier::WORK_GROUP].map(|class| flags.contains(class));
                self.code.ops.push(Op::Barrier { scope: Scope::Workgroup, classes, site });
            }
            Statement::WorkGroupUniformLoad { pointer, result } => {
                let barrier = Op::Barrier { scope: Scope::Workgroup, classes: [false, true], site };
                let (ty, pointer) =
                    (self.pointee(self.type_of(frame, pointer)), self.pointer(frame, pointer)?);
                self.code.ops.push(barrier);
                let registers = self.load(frame, pointer, &ty)?;
                self.code.ops.push(barrier);
                frame.give(Some(result), registers);
            }
            _ => self.subgroup_operation(frame, statement)?,
        }
        Ok(true)
    }

    /// Lowers a call of the function of this `name`, if it is one of those that the CPU's glue leaves empty.
    fn intrinsic(&mut self, name: &str, arguments: &[Value]) -> Option<Register> {
        let call = match name.strip_prefix("tf_cpu_")? {
            "input" => Intrinsic::Input,
            "parameter" => Intrinsic::Parameter,
            "field" => Intrinsic::Field,
            "push" => Intrinsic::Push,
            "trap" => Intrinsic::Trap,
            _ => {
                let unless = self.constant(0);
                self.code.ops.push(Op::Leave { depth: 0, unless });
                return Some(unless);
            }
        };
        let [number, value] = [0, 1].map(|place| match arguments.get(place) {
            Some(Value::Data(word)) => word[0],
            _ => self.constant(0),
        });
        let (to, number) = (self.allocate(1), self.known(number).expect("the glue passes a constant"));
        self.code.ops.push(Op::Intrinsic { to, call, number, value });
        Some(to)
    }

    /// A task can have none, so these are only the scheduler's.
    fn subgroup_operation(&mut self, frame: &mut Frame<'a>, statement: &Statement) -> Result<()> {
        let to = self.allocate(4);
        let (op, result) = match *statement {
            Statement::SubgroupBallot { result, predicate: Some(from) } => {
                (Op::Ballot { to, from: self.data(frame, from)?[0] }, result)
            }
            Statement::SubgroupGather { mode: GatherMode::Shuffle(lane), argument, result } => (
                Op::Shuffle { to, from: self.data(frame, argument)?[0], lane: self.data(frame, lane)?[0] },
                result,
            ),
            Statement::SubgroupCollectiveOperation {
                op: op @ (SubgroupOperation::Add | SubgroupOperation::Max | SubgroupOperation::Or),
                collective_op: CollectiveOperation::Reduce,
                argument,
                result,
            } => {
                let primitive = match op {
                    SubgroupOperation::Add => Primitive::Add,
                    SubgroupOperation::Or => Primitive::Or,
                    _ => Primitive::Max(Number::Unsigned),
                };
                (Op::Reduce { to, from: self.data(frame, argument)?[0], primitive }, result)
            }
            _ => return self.unsupported(frame, statement),
        };
        self.code.ops.push(op);
        frame.give(Some(result), (to..to + self.words_in(self.type_of(frame, result)) as Register).collect());
        Ok(())
    }

    fn change(
        &mut self,
        frame: &mut Frame<'a>,
        function: AtomicFunction,
        value: Handle<Expression>,
    ) -> Result<Change> {
        let number = self.type_of(frame, value).scalar_kind().map_or(Number::Unsigned, scalar::number);
        let value = self.data(frame, value).and_then(|words| self.consecutive(&words))?;
        let primitive = match function {
            AtomicFunction::Exchange { compare: Some(expected) } => {
                let expected = self.data(frame, expected).and_then(|words| self.consecutive(&words))?;
                return Ok(Change::CompareExchange { expected, new: value });
            }
            AtomicFunction::Exchange { compare: None } => return Ok(Change::Exchange(value)),
            AtomicFunction::Add if number == Number::Float => Primitive::FloatAdd,
            AtomicFunction::Subtract if number == Number::Float => {
                return Ok(Change::Update(
                    Primitive::FloatAdd,
                    self.with_constant(Primitive::Xor, value, 1 << 31),
                ));
            }
            AtomicFunction::Add => Primitive::Add,
            AtomicFunction::Subtract => Primitive::Subtract,
            AtomicFunction::And => Primitive::And,
            AtomicFunction::ExclusiveOr => Primitive::Xor,
            AtomicFunction::InclusiveOr => Primitive::Or,
            AtomicFunction::Min => Primitive::Min(number),
            AtomicFunction::Max => Primitive::Max(number),
        };
        Ok(Change::Update(primitive, value))
    }

    /// What a marked function with no atomic stands for.
    pub(super) fn fence(&mut self, &Mark { order, scope, .. }: &Mark, site: Site) {
        self.code.ops.push(match order {
            Order::Barrier => Op::Barrier { scope, classes: [true, false], site },
            _ => Op::Fence { order, scope, site },
        });
    }

    /// Returns whether what follows it can be reached.
    fn branch(
        &mut self,
        frame: &mut Frame<'a>,
        condition: Register,
        accept: &'a Block,
        reject: Option<&'a Block>,
    ) -> Result<bool> {
        if let Some(known) = self.known(condition) {
            return if known != 0 { Some(accept) } else { reject }
                .map_or(Ok(true), |block| self.block(frame, block));
        }
        let (depth, mut open) = (self.depth, self.open());
        self.code.ops.push(Op::Skip { depth, unless: condition });
        self.block(frame, accept)?;
        if let Some(reject) = reject.filter(|reject| !reject.is_empty()) {
            open = self.resume(open, true);
            self.block(frame, reject)?;
        }
        self.close(open);
        Ok(true)
    }

    /// In WGSL only an empty case falls through, so each body is a branch of its own.
    fn switch(
        &mut self,
        frame: &mut Frame<'a>,
        selector: Handle<Expression>,
        cases: &'a [naga::SwitchCase],
    ) -> Result<()> {
        let selector = self.data(frame, selector)?[0];
        let matches = |lowering: &mut Self, so_far: Register, case: &naga::SwitchCase| {
            let value = match case.value {
                SwitchValue::I32(value) => value as u32,
                SwitchValue::U32(value) => value,
                SwitchValue::Default => return so_far,
            };
            let is_equal = lowering.with_constant(
                Primitive::Compare(Relation::Equal, Number::Unsigned),
                selector,
                value,
            );
            lowering.compute(Primitive::Or, [so_far, is_equal])
        };
        let never = self.constant(0);
        let any = cases.iter().fold(never, |so_far, case| matches(self, so_far, case));
        let (outer, open) = (std::mem::replace(&mut frame.breaks_to, self.depth), self.open());
        for group in cases.split_inclusive(|case| !case.fall_through) {
            let has_default = group.iter().any(|case| case.value == SwitchValue::Default);
            let start = if has_default { self.not(any) } else { never };
            let condition = group.iter().fold(start, |so_far, case| matches(self, so_far, case));
            self.branch(frame, condition, &group[group.len() - 1].body, None)?;
        }
        frame.breaks_to = outer;
        self.close(open);
        Ok(())
    }

    fn repeat(
        &mut self,
        frame: &mut Frame<'a>,
        body: &'a Block,
        continuing: &'a Block,
        break_if: Option<Handle<Expression>>,
    ) -> Result<()> {
        let (outer, site, depth, start) =
            ((frame.breaks_to, frame.continues_to), frame.site, self.depth, self.open());
        (frame.breaks_to, frame.continues_to) = (depth, depth);
        let has_end = self.block(frame, body)?;
        let open = self.resume(start, false);
        // `continuing` may use values of a body that was cut short, but then it can be reached only by `continue`.
        if has_end
            || self.code.ops[start..]
                .iter()
                .any(|op| matches!(op, Op::Skip { depth: target, .. } if *target == depth))
        {
            self.block(frame, continuing)?;
            if let Some(condition) = break_if {
                let condition = self.data(frame, condition)?[0];
                let unless = self.not(condition);
                self.code.ops.push(Op::Leave { depth, unless });
            }
        }
        let is_the_schedulers = !self.is_checked(site);
        self.code.ops.push(Op::Repeat { start: start as u32, site, is_the_schedulers });
        (frame.breaks_to, frame.continues_to) = outer;
        self.close(open);
        Ok(())
    }

    /// Returns the operation to pass to `resume` or `close`.
    pub(super) fn open(&mut self) -> usize {
        self.depth += 1;
        self.code.ops.push(Op::Open { next: 0 });
        self.code.ops.len() - 1
    }

    fn resume(&mut self, last: usize, swaps: bool) -> usize {
        self.follow(last, Op::Resume { next: 0, swaps });
        self.code.ops.len() - 1
    }

    pub(super) fn close(&mut self, last: usize) {
        self.depth -= 1;
        self.follow(last, Op::Close);
    }

    fn follow(&mut self, last: usize, op: Op) {
        let here = self.code.ops.len() as u32;
        if let Op::Open { next } | Op::Resume { next, .. } = &mut self.code.ops[last] {
            *next = here;
        }
        self.code.ops.push(op);
    }
}

impl Frame<'_> {
    fn give(&mut self, result: Option<Handle<Expression>>, registers: Vec<Register>) {
        if let Some(result) = result {
            self.values[result.index()] = Some(Value::Data(registers));
        }
    }
}
