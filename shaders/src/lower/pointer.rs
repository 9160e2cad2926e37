//! Layouts, indexing, loads and stores. A buffer has WGSL's layout; everything else is packed into words.
//!
//! Memory is made of words. So a pointer into a buffer that has any `f16` counts half-words, and a store of one is two atomic updates of its word.

use naga::{ArraySize, TypeInner};

use super::Number::Unsigned;
use super::Primitive::{
    Add, And, ClampIndex, Compare, Divide, Multiply, Or, ShiftLeft, ShiftRight, Subtract,
};
use super::{Address, Change, Consumer, Frame, Lowering, Op, Register, Relation, Result, Space, Value};
use crate::{Order, Scope};

/// A variable, and its first register or word.
#[derive(Clone, Copy)]
pub(super) enum Root {
    Registers(Register),
    /// A constant array, in [`Code::tables`](super::Code::tables).
    Table(u32),
    /// In work-group memory.
    Shared(u32),
    /// By binding.
    Buffer(u32, Unit),
}

/// What a pointer's offsets count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    /// Words, with no padding.
    Packed,
    /// So many bytes of WGSL's layout: 4 or 2.
    Bytes(u32),
}

/// So many units into a variable: `offset`, and each lane's own `base`.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    root: Root,
    offset: u32,
    base: Register,
    /// The most that `base` can be, unless the variable is a buffer.
    most: u32,
    is_outside: Register,
    /// The last of the program's own indices on the way here, as a place in [`Lowering::indices`].
    last_index: Option<usize>,
}

/// An index of the program's own. It is checked when its pointer is used, since only that is a fault.
#[derive(Clone, Copy)]
pub(super) struct Index {
    index: Register,
    length: Register,
    before: Option<usize>,
}

impl Pointer {
    fn unit(&self) -> Unit {
        if let Root::Buffer(_, unit) = self.root { unit } else { Unit::Packed }
    }
}

impl<'a> Lowering<'a> {
    /// The registers that a value takes.
    pub(super) fn words_in(&self, ty: &TypeInner) -> u32 {
        match (ty, self.elements(ty, Unit::Packed)) {
            (TypeInner::Struct { members, .. }, _) => {
                members.iter().map(|member| self.words_in(self.inner(member.ty))).fold(0, u32::saturating_add)
            }
            (_, Some((_, stride, count))) => stride.saturating_mul(count.unwrap_or(1)),
            (TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar), _) => scalar.width.div_ceil(4).into(),
            _ => 1,
        }
    }

    /// The unit of pointers into a buffer of this type.
    pub(super) fn unit_of(&self, ty: &TypeInner) -> Unit {
        let has_halves = |ty| self.unit_of(self.inner(ty)) == Unit::Bytes(2);
        let has_halves = match ty {
            TypeInner::Struct { members, .. } => members.iter().any(|member| has_halves(member.ty)),
            TypeInner::Array { base, .. } => has_halves(*base),
            other => other.scalar_width() == Some(2),
        };
        Unit::Bytes(if has_halves { 2 } else { 4 })
    }

    /// The type, stride and count of a vector's, matrix's or array's elements.
    fn elements(&self, ty: &TypeInner, unit: Unit) -> Option<(TypeInner, u32, Option<u32>)> {
        let (element, bytes, count) = match *ty {
            TypeInner::Vector { size, scalar } => {
                (TypeInner::Scalar(scalar), scalar.width.into(), Some(size.into()))
            }
            TypeInner::Matrix { columns, rows, scalar } => {
                let stride = u32::from(rows).next_power_of_two() * u32::from(scalar.width);
                (TypeInner::Vector { size: rows, scalar }, stride, Some(columns.into()))
            }
            TypeInner::Array { base, size, stride } => {
                let count = if let ArraySize::Constant(count) = size { Some(count.get()) } else { None };
                (self.inner(base).clone(), stride, count)
            }
            _ => return None,
        };
        let stride = if let Unit::Bytes(unit) = unit { bytes / unit } else { self.words_in(&element) };
        Some((element, stride, count))
    }

    /// The type and offset of a member or element.
    fn part(&self, ty: &TypeInner, index: u32, unit: Unit) -> Option<(TypeInner, u32)> {
        let TypeInner::Struct { members, .. } = ty else {
            let (element, stride, count) = self.elements(ty, unit)?;
            return count.is_some_and(|count| index < count).then(|| (element, index * stride));
        };
        let member = members.get(index as usize)?;
        let before = members[..index as usize].iter().map(|earlier| self.words_in(self.inner(earlier.ty)));
        Some((
            self.inner(member.ty).clone(),
            if let Unit::Bytes(unit) = unit { member.offset / unit } else { before.sum() },
        ))
    }

    /// The offset of each register of a value, and whether that has an `f16` of a buffer.
    fn offsets(&self, ty: &TypeInner, unit: Unit) -> Vec<(u32, bool)> {
        let moved = |start: u32| move |(offset, is_half)| (start + offset, is_half);
        match (unit, ty, self.elements(ty, unit)) {
            (Unit::Packed, ..) => (0..self.words_in(ty)).map(|word| (word, false)).collect(),
            (_, _, Some((element, stride, count))) => {
                let first = self.offsets(&element, unit);
                (0..count.unwrap_or(0))
                    .flat_map(|index| first.iter().copied().map(moved(index * stride)))
                    .collect()
            }
            (_, TypeInner::Struct { .. }, _) => {
                let parts = (0..).map_while(|index| self.part(ty, index, unit));
                parts
                    .flat_map(|(part, start)| self.offsets(&part, unit).into_iter().map(moved(start)))
                    .collect()
            }
            (Unit::Bytes(unit), ..) => {
                (0..self.words_in(ty)).map(|word| (word * 4 / unit, ty.scalar_width() == Some(2))).collect()
            }
        }
    }

    /// The word that has the unit at `offset` from `pointer`, which is into memory, and the bit at which that starts.
    fn address(&mut self, frame: &Frame, pointer: Pointer, offset: u32) -> (Address, Register) {
        let (offset, zero) = (pointer.offset + offset, self.constant(0));
        let (space, base, offset, bit) = match pointer.root {
            Root::Shared(first) => (Space::Workgroup, pointer.base, first + offset, zero),
            Root::Buffer(binding, Unit::Bytes(2)) => {
                let half = self.with_constant(Add, pointer.base, offset);
                let is_high = self.with_constant(And, half, 1);
                (
                    Space::Buffer(binding),
                    self.with_constant(ShiftRight, half, 1),
                    0,
                    self.with_constant(ShiftLeft, is_high, 4),
                )
            }
            Root::Buffer(binding, _) => (Space::Buffer(binding), pointer.base, offset, zero),
            _ => unreachable!("the variable is in memory"),
        };
        (
            Address {
                space,
                base,
                offset,
                is_outside: pointer.is_outside,
                reach: frame.reach,
                site: frame.site,
            },
            bit,
        )
    }

    /// What `ty` points to, or else itself.
    pub(super) fn pointee(&self, ty: &TypeInner) -> TypeInner {
        ty.pointer_base_type().map_or(ty.clone(), |base| base.inner_with(&self.shader.module.types).clone())
    }

    pub(super) fn pointer_to(&mut self, root: Root) -> Pointer {
        let zero = self.constant(0);
        Pointer { root, offset: 0, base: zero, most: 0, is_outside: zero, last_index: None }
    }

    /// A part of `whole`, which is or points to a `ty`. As in the SPIR-V, an index is clamped.
    pub(super) fn index(
        &mut self,
        frame: &Frame,
        whole: Value,
        ty: &TypeInner,
        index: Register,
    ) -> Result<Value> {
        let unit = if let Value::Pointer(pointer) = &whole { pointer.unit() } else { Unit::Packed };
        let fixed = self.known(index).and_then(|index| self.part(ty, index, unit));
        match (whole, fixed) {
            (Value::Data(data), Some((part, start))) => {
                Ok(Value::Data(data[start as usize..][..self.words_in(&part) as usize].to_vec()))
            }
            (Value::Pointer(pointer), Some((_, start))) => {
                Ok(Value::Pointer(Pointer { offset: pointer.offset + start, ..pointer }))
            }
            (Value::Pointer(pointer), None) => Ok(Value::Pointer(self.element(frame, pointer, ty, index).0)),
            (Value::Data(data), None) => {
                let root = self.indexable(&data)?;
                let pointer = self.pointer_to(root);
                let (pointer, element) = self.element(frame, pointer, ty, index);
                self.load(frame, pointer, &element).map(Value::Data)
            }
        }
    }

    /// Somewhere that holds the scalars of a value one after another.
    fn indexable(&mut self, data: &[Register]) -> Result<Root> {
        if let Some(words) = data.iter().map(|&register| self.known(register)).collect::<Option<Vec<_>>>() {
            let first = self.tables.entry(words).or_insert_with_key(|words| {
                self.code.tables.extend(words);
                (self.code.tables.len() - words.len()) as u32
            });
            return Ok(Root::Table(*first));
        }
        let is_in_order = data[0] >= 0 && data.is_sorted_by(|&before, &after| before + 1 == after);
        Ok(Root::Registers(if is_in_order { data[0] } else { self.copy(data)?[0] }))
    }

    fn element(
        &mut self,
        frame: &Frame,
        mut pointer: Pointer,
        ty: &TypeInner,
        index: Register,
    ) -> (Pointer, TypeInner) {
        let (element, stride, fixed_count) =
            self.elements(ty, pointer.unit()).expect("only these have a variable index");
        let count = self.length(pointer, ty);
        let last = self.with_constant(Subtract, count, 1);
        let clamped = self.compute(ClampIndex, [index, last]);
        let words = self.with_constant(Multiply, clamped, stride);
        pointer.base = self.compute(Add, [pointer.base, words]);
        pointer.most += fixed_count.map_or(0, |count| (count - 1) * stride);
        if matches!((pointer.root, self.consumer), (Root::Shared(_) | Root::Buffer(..), Consumer::Checker)) {
            let strays = self.compute(Compare(Relation::NotEqual, Unsigned), [index, clamped]);
            pointer.is_outside = self.compute(Or, [pointer.is_outside, strays]);
        }
        if self.is_checked(frame.site) {
            self.indices.push(Index { index, length: count, before: pointer.last_index });
            pointer.last_index = Some(self.indices.len() - 1);
        }
        (pointer, element)
    }

    fn check_indices(&mut self, frame: &Frame, pointer: Pointer) -> Result<()> {
        let mut next = pointer.last_index;
        while let Some(Index { index, length, before }) = next.map(|place| self.indices[place]) {
            match self.consumer {
                Consumer::Checker => self.code.ops.push(Op::CheckIndex { index, length, site: frame.site }),
                Consumer::Cpu { .. } => self.check("tf_check_index", frame.site, &[index, length])?,
            }
            next = before;
        }
        Ok(())
    }

    pub(super) fn length(&mut self, pointer: Pointer, ty: &TypeInner) -> Register {
        match (self.elements(ty, pointer.unit()), pointer.root) {
            (Some((_, stride, None)), Root::Buffer(binding, Unit::Bytes(unit))) => {
                let to = self.allocate(1);
                self.code.ops.push(Op::Words { to, binding });
                let all = self.with_constant(Multiply, to, 4 / unit);
                let units = self.with_constant(Subtract, all, pointer.offset);
                self.with_constant(Divide, units, stride)
            }
            (elements, _) => self.constant(elements.and_then(|(.., count)| count).unwrap_or(1)),
        }
    }

    pub(super) fn load(&mut self, frame: &Frame, pointer: Pointer, ty: &TypeInner) -> Result<Vec<Register>> {
        if let TypeInner::Atomic(_) = ty {
            return self.atomic(frame, pointer, self.words_in(ty), Change::None);
        }
        self.check_indices(frame, pointer)?;
        let (mut registers, Pointer { base: index, most, .. }) = (self.fresh(self.words_in(ty))?, pointer);
        for (register, (within, is_half)) in registers.iter_mut().zip(self.offsets(ty, pointer.unit())) {
            let (to, offset) = (*register, pointer.offset + within);
            let op = match (pointer.root, self.known(index)) {
                (Root::Table(first), _) => Op::LookUp { to, first: first + offset, index },
                (Root::Registers(first), Some(base)) => {
                    Op::Copy { to, from: first + (offset + base) as Register }
                }
                (Root::Registers(first), None) => {
                    Op::CopyFrom { to, from: first + offset as Register, index, most }
                }
                _ if is_half => {
                    let (address, bit) = self.address(frame, pointer, within);
                    let word = self.atomic_at(frame, address, 1, Change::None)[0];
                    let moved = self.compute(ShiftRight, [word, bit]);
                    *register = self.with_constant(And, moved, 0xffff);
                    continue;
                }
                _ => Op::Load { to, address: self.address(frame, pointer, within).0 },
            };
            self.code.ops.push(op);
        }
        Ok(registers)
    }

    pub(super) fn store(
        &mut self,
        frame: &Frame,
        pointer: Pointer,
        ty: &TypeInner,
        value: &[Register],
    ) -> Result<()> {
        if let TypeInner::Atomic(_) = ty {
            let first = self.consecutive(value)?;
            return self.atomic(frame, pointer, value.len() as u32, Change::Store(first)).map(drop);
        }
        self.check_indices(frame, pointer)?;
        let Pointer { base: index, most, .. } = pointer;
        for (&from, (within, is_half)) in value.iter().zip(self.offsets(ty, pointer.unit())) {
            let offset = pointer.offset + within;
            let op = match (pointer.root, self.known(index)) {
                (Root::Registers(first), Some(base)) => {
                    Op::Copy { to: first + (offset + base) as Register, from }
                }
                (Root::Registers(first), None) => {
                    Op::CopyTo { to: first + offset as Register, index, most, from }
                }
                _ if is_half => {
                    let ((address, bit), high) =
                        (self.address(frame, pointer, within), self.constant(0xffff << 16));
                    for (primitive, shift, bits) in [(And, ShiftRight, high), (Or, ShiftLeft, from)] {
                        let moved = self.compute(shift, [bits, bit]);
                        self.atomic_at(frame, address, 1, Change::Update(primitive, moved));
                    }
                    continue;
                }
                _ => Op::Store { address: self.address(frame, pointer, within).0, from },
            };
            self.code.ops.push(op);
        }
        Ok(())
    }

    /// The first of some consecutive registers that have `value`.
    pub(super) fn consecutive(&mut self, value: &[Register]) -> Result<Register> {
        Ok(if let &[only] = value { only } else { self.copy(value)?[0] })
    }

    /// Returns the registers of its result, on so many `words`.
    pub(super) fn atomic(
        &mut self,
        frame: &Frame,
        pointer: Pointer,
        words: u32,
        change: Change,
    ) -> Result<Vec<Register>> {
        self.check_indices(frame, pointer)?;
        let (address, _) = self.address(frame, pointer, 0);
        Ok(self.atomic_at(frame, address, words, change))
    }

    /// As in the SPIR-V, one with no mark is relaxed, and has device scope.
    fn atomic_at(&mut self, frame: &Frame, address: Address, words: u32, change: Change) -> Vec<Register> {
        let (order, scope) =
            frame.mark.map_or((Order::Relaxed, Scope::Device), |mark| (mark.order, mark.scope));
        let to = self.allocate(words + 1);
        self.code.ops.push(Op::Atomic { to, address, change, words: words as u8, order, scope });
        (to..).take(words as usize + usize::from(matches!(change, Change::CompareExchange { .. }))).collect()
    }
}
