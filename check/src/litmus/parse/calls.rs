//! OpenCL's atomic functions, fences and barriers.

use super::thread::{Pointer, ThreadParser};
use crate::litmus::Result;
use crate::litmus::program::{Action, GLOBAL, LOCAL, Memories, Op, Operand, Operator, Order};
use crate::litmus::scopes::Scope;

pub(super) const BUILT_IN_SCOPES: [&str; 6] =
    ["work_item", "sub_group", "work_group", "device", "all_svm_devices", "all_devices"];

const UPDATES: [(&str, Operator); 8] = [
    ("atomic_exchange", Operator::Replace),
    ("atomic_fetch_add", Operator::Add),
    ("atomic_fetch_sub", Operator::Subtract),
    ("atomic_fetch_and", Operator::And),
    ("atomic_fetch_or", Operator::Or),
    ("atomic_fetch_xor", Operator::Xor),
    ("atomic_fetch_min", Operator::Min),
    ("atomic_fetch_max", Operator::Max),
];

impl ThreadParser<'_, '_> {
    /// Returns the call's value, if it has one. A `label` tells a barrier from others.
    pub(super) fn call(&mut self, label: Option<&str>) -> Result<Option<Operand>> {
        let name = self.tokens().name("a statement")?;
        self.tokens().expect("(")?;
        let value = match name {
            "atomic_work_item_fence" => {
                let (memories, order, scope) = (self.memories()?, self.order()?, self.scope()?);
                self.emit(Op::Fence { memories, order, scope }).map(|()| None)?
            }
            "barrier" | "work_group_barrier" | "sub_group_barrier" => {
                let scope = if name.starts_with("sub") {
                    self.place.subgroup(self.number)
                } else {
                    self.place.workgroup()
                };
                let (memories, scope) = (self.memories()?, self.file.intern(scope));
                self.emit(Op::Barrier { memories, scope, label: label.map(String::from) }).map(|()| None)?
            }
            _ => self.atomic(name.strip_suffix("_explicit").unwrap_or(name), name.ends_with("_explicit"))?,
        };
        self.tokens().expect(")").map(|()| value)
    }

    fn atomic(&mut self, name: &str, is_explicit: bool) -> Result<Option<Operand>> {
        let update = UPDATES.iter().find(|(known, _)| *known == name);
        if update.is_none()
            && !matches!(name, "atomic_load" | "atomic_store" | "atomic_compare_exchange_strong")
        {
            return self
                .tokens()
                .refuse(format!("`{name}` is not a function or statement that a test can use"));
        }
        let pointer = self.pointer()?;
        let action = match (update, name) {
            (Some(&(_, operator)), _) => Action::Update(operator, self.argument()?),
            (_, "atomic_store") => Action::Store(self.argument()?),
            (_, "atomic_load") => Action::Load,
            _ => return self.compare_exchange(pointer, is_explicit).map(Some),
        };
        let order = if is_explicit { self.order()? } else { Order::SeqCst };
        let scope = self.scope()?;
        let value = self.access(pointer, action, Some((order, scope)))?;
        Ok((name != "atomic_store").then_some(value))
    }

    /// The expected value is in a register or at a pointer, which gets the value found if that differs.
    fn compare_exchange(&mut self, pointer: Pointer, is_explicit: bool) -> Result<Operand> {
        self.tokens().expect(",")?;
        let is_register = self.tokens().ahead(2) != "[" && self.tokens().accept("&");
        let holder = if is_register { Ok(self.register("a register")?) } else { Err(self.pointer()?) };
        let new = self.argument()?;
        let (success, failure) =
            if is_explicit { (self.order()?, self.order()?) } else { (Order::SeqCst, Order::SeqCst) };
        let scope = self.scope()?;

        let expected = holder.map(Operand::Register).or_else(|at| self.access(at, Action::Load, None))?;
        let found =
            self.access(pointer, Action::CompareExchange { expected, new, failure }, Some((success, scope)))?;
        let differs = self.compute(Operator::Unequal, found, expected)?;
        let skip = self.jump_unless(differs)?;
        match holder {
            Ok(register) => self.assign(register, found)?,
            Err(at) => _ = self.access(at, Action::Store(found), None)?,
        }
        self.land(skip);
        self.compute(Operator::Equal, differs, Operand::Number(0))
    }

    fn argument(&mut self) -> Result<Operand> {
        self.tokens().expect(",")?;
        self.expression()
    }

    fn memories(&mut self) -> Result<Memories> {
        let mut memories = 0;
        loop {
            memories |= match self.tokens().accept_any(&["CLK_GLOBAL_MEM_FENCE", "CLK_LOCAL_MEM_FENCE", "0"])
            {
                Some("0") => 0,
                Some(flag) => {
                    if flag.contains("LOCAL") {
                        LOCAL
                    } else {
                        GLOBAL
                    }
                }
                None => return self.tokens().expected("`CLK_GLOBAL_MEM_FENCE` or `CLK_LOCAL_MEM_FENCE`"),
            };
            if !self.tokens().accept("|") {
                return Ok(memories);
            }
        }
    }

    fn order(&mut self) -> Result<Order> {
        self.tokens().expect(",")?;
        let order =
            Order::ALL.into_iter().find(|order| self.tokens().accept(&format!("memory_order_{order}")));
        order.map_or_else(|| self.tokens().expected("an order, such as `memory_order_acquire`"), Ok)
    }

    /// The last argument, which is the device if it is left out.
    fn scope(&mut self) -> Result<usize> {
        let word =
            if self.tokens().accept(",") { self.tokens().name("a scope")? } else { "memory_scope_device" };
        let (name, thread, place) =
            (word.strip_prefix("memory_scope_").unwrap_or(""), self.number, self.place);
        let scope = match (name, self.file.declared.iter().find(|(known, _)| *known == name)) {
            ("work_item", _) => Scope::WorkItem(thread),
            ("sub_group", _) => place.subgroup(thread),
            ("work_group", _) => place.workgroup(),
            ("device", _) => Scope::Device(place.device),
            ("all_svm_devices" | "all_devices", _) => Scope::System,
            (_, Some(&(_, threads))) => Scope::Declared(name.into(), threads),
            _ if let &[b'S', a @ b'1'..=b'9', b @ b'1'..=b'9'] = name.as_bytes() => {
                Scope::Stages(format!("S{}{}", char::from(a.min(b)), char::from(a.max(b))))
            }
            _ => {
                let hint = "`scope NAME = P0, P1;` before the threads declares `memory_scope_NAME`";
                return self.tokens().refuse(format!("there is no scope `{word}`; {hint}"));
            }
        };
        if !scope.holds(thread, place) {
            return self.tokens().refuse(format!("P{thread} is not in scope {scope}"));
        }
        Ok(self.file.intern(scope))
    }
}
