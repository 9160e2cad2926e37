//! Layouts, indexing, loads and stores. A buffer has WGSL's layout; everything else is packed, a word to a scalar.

use naga::{ArraySize, TypeInner};

use super::Number::Unsigned;
use super::Primitive::{Add, ClampIndex, Compare, Divide, Multiply, Or, Subtract};
use super::{Address, Change, Consumer, Frame, Lowering, Op, Register, Relation, Result, Space, Value};
use crate::{Order, Scope};

/// A variable, and its first register or word.
#[derive(Clone, Copy)]
pub(super) enum Root {
    Registers(Register),
    /// A constant array, in [`Code::tables`](super::Code::tables).
    Table(u32),
    Memory(Space, u32),
}

/// So many words into a variable: `offset`, and each lane's own `base`.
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
    fn is_packed(&self) -> bool {
        !matches!(self.root, Root::Memory(Space::Buffer(_), _))
    }

    /// The word at `offset` of the variable, which is in memory.
    fn address(&self, frame: &Frame, offset: u32) -> Address {
        let Root::Memory(space, first) = self.root else { unreachable!("the variable is in memory") };
        Address {
            space,
            base: self.base,
            offset: first + offset,
            is_outside: self.is_outside,
            reach: frame.reach,
            site: frame.site,
        }
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn scalars(&self, ty: &TypeInner) -> u32 {
        match (ty, self.elements(ty, true)) {
            (TypeInner::Struct { members, .. }, _) => {
                members.iter().map(|member| self.scalars(self.inner(member.ty))).fold(0, u32::saturating_add)
            }
            (_, Some((_, stride, count))) => stride.saturating_mul(count.unwrap_or(1)),
            (_, None) => 1,
        }
    }

    /// The type, stride and count of a vector's, matrix's or array's elements.
    fn elements(&self, ty: &TypeInner, is_packed: bool) -> Option<(TypeInner, u32, Option<u32>)> {
        match *ty {
            TypeInner::Vector { size, scalar } => Some((TypeInner::Scalar(scalar), 1, Some(size.into()))),
            TypeInner::Matrix { columns, rows, scalar } => {
                let stride = if is_packed { rows.into() } else { u32::from(rows).next_power_of_two() };
                Some((TypeInner::Vector { size: rows, scalar }, stride, Some(columns.into())))
            }
            TypeInner::Array { base, size, stride } => {
                let count = if let ArraySize::Constant(count) = size { Some(count.get()) } else { None };
                Some((
                    self.inner(base).clone(),
                    if is_packed { self.scalars(self.inner(base)) } else { stride / 4 },
                    count,
                ))
            }
            _ => None,
        }
    }

    /// The type and offset of a member or element.
    fn part(&self, ty: &TypeInner, index: u32, is_packed: bool) -> Option<(TypeInner, u32)> {
        let TypeInner::Struct { members, .. } = ty else {
            let (element, stride, count) = self.elements(ty, is_packed)?;
            return count.is_some_and(|count| index < count).then(|| (element, index * stride));
        };
        let member = members.get(index as usize)?;
        let before = members[..index as usize].iter().map(|earlier| self.scalars(self.inner(earlier.ty)));
        Some((self.inner(member.ty).clone(), if is_packed { before.sum() } else { member.offset / 4 }))
    }

    /// The offset of each scalar.
    fn offsets(&self, ty: &TypeInner, is_packed: bool) -> Vec<u32> {
        if let Some((element, stride, Some(count))) = self.elements(ty, is_packed) {
            let first = self.offsets(&element, is_packed);
            return (0..count)
                .flat_map(|index| first.iter().map(move |offset| index * stride + offset))
                .collect();
        }
        let parts = (0..).map_while(|index| self.part(ty, index, is_packed));
        let all = parts.flat_map(|(part, start)| {
            self.offsets(&part, is_packed).into_iter().map(move |offset| start + offset)
        });
        Some(all.collect::<Vec<_>>()).filter(|all| !all.is_empty()).unwrap_or(vec![0])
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
        let is_packed = !matches!(whole, Value::Pointer(pointer) if !pointer.is_packed());
        let fixed = self.known(index).and_then(|index| self.part(ty, index, is_packed));
        match (whole, fixed) {
            (Value::Data(data), Some((part, start))) => {
                Ok(Value::Data(data[start as usize..][..self.scalars(&part) as usize].to_vec()))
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
            self.elements(ty, pointer.is_packed()).expect("only these have a variable index");
        let count = self.length(pointer, ty);
        let last = self.with_constant(Subtract, count, 1);
        let clamped = self.compute(ClampIndex, [index, last]);
        let words = self.with_constant(Multiply, clamped, stride);
        pointer.base = self.compute(Add, [pointer.base, words]);
        pointer.most += fixed_count.map_or(0, |count| (count - 1) * stride);
        if matches!((pointer.root, self.consumer), (Root::Memory(..), Consumer::Checker)) {
            let strays = self.compute(Compare(Relation::NotEqual, Unsigned), [index, clamped]);
            pointer.is_outside = self.compute(Or, [pointer.is_outside, strays]);
        }
        if self.is_checked(frame.site) {
            self.indices.push(Index { index, length: count, before: pointer.last_index });
            pointer.last_index = Some(self.indices.len() - 1);
        }
        (pointer, element)
    }

    fn check_indices(&mut self, frame: &Frame, pointer: Pointer) {
        let mut next = pointer.last_index;
        while let Some(Index { index, length, before }) = next.map(|place| self.indices[place]) {
            self.code.ops.push(Op::CheckIndex { index, length, site: frame.site });
            next = before;
        }
    }

    pub(super) fn length(&mut self, pointer: Pointer, ty: &TypeInner) -> Register {
        match (self.elements(ty, false), pointer.root) {
            (Some((_, stride, None)), Root::Memory(Space::Buffer(binding), _)) => {
                let to = self.allocate(1);
                self.code.ops.push(Op::Words { to, binding });
                let words = self.with_constant(Subtract, to, pointer.offset);
                self.with_constant(Divide, words, stride)
            }
            (elements, _) => self.constant(elements.and_then(|(.., count)| count).unwrap_or(1)),
        }
    }

    pub(super) fn load(&mut self, frame: &Frame, pointer: Pointer, ty: &TypeInner) -> Result<Vec<Register>> {
        if let TypeInner::Atomic(_) = ty {
            return Ok(vec![self.atomic(frame, pointer, Change::None)]);
        }
        self.check_indices(frame, pointer);
        let (registers, Pointer { base: index, most, .. }) = (self.fresh(self.scalars(ty))?, pointer);
        for (&to, offset) in registers.iter().zip(self.offsets(ty, pointer.is_packed())) {
            let offset = pointer.offset + offset;
            self.code.ops.push(match (pointer.root, self.known(index)) {
                (Root::Memory(..), _) => Op::Load { to, address: pointer.address(frame, offset) },
                (Root::Table(first), _) => Op::LookUp { to, first: first + offset, index },
                (Root::Registers(first), Some(base)) => {
                    Op::Copy { to, from: first + (offset + base) as Register }
                }
                (Root::Registers(first), None) => {
                    Op::CopyFrom { to, from: first + offset as Register, index, most }
                }
            });
        }
        Ok(registers)
    }

    pub(super) fn store(&mut self, frame: &Frame, pointer: Pointer, ty: &TypeInner, value: &[Register]) {
        if let TypeInner::Atomic(_) = ty {
            self.atomic(frame, pointer, Change::Store(value[0]));
            return;
        }
        self.check_indices(frame, pointer);
        let Pointer { base: index, most, .. } = pointer;
        for (&from, offset) in value.iter().zip(self.offsets(ty, pointer.is_packed())) {
            let offset = pointer.offset + offset;
            self.code.ops.push(match (pointer.root, self.known(index)) {
                (Root::Registers(first), Some(base)) => {
                    Op::Copy { to: first + (offset + base) as Register, from }
                }
                (Root::Registers(first), None) => {
                    Op::CopyTo { to: first + offset as Register, index, most, from }
                }
                _ => Op::Store { address: pointer.address(frame, offset), from },
            });
        }
    }

    /// Returns the first of the two registers of its result. As in the SPIR-V, one with no mark is relaxed, and
    /// has device scope.
    pub(super) fn atomic(&mut self, frame: &Frame, pointer: Pointer, change: Change) -> Register {
        self.check_indices(frame, pointer);
        let (order, scope) =
            frame.mark.map_or((Order::Relaxed, Scope::Device), |mark| (mark.order, mark.scope));
        let (to, address) = (self.allocate(2), pointer.address(frame, pointer.offset));
        self.code.ops.push(Op::Atomic { to, address, change, order, scope });
        to
    }
}
