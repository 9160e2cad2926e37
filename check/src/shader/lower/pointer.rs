//! Layouts, indexing, loads and stores. A buffer has WGSL's layout; everything else is packed, a word to a scalar.

use naga::{ArraySize, TypeInner};
use taskfront::Result;
use taskfront_shaders::{Order, Scope};

use super::scalar::function;
use super::{Frame, Lowering, Value, fitting};
use crate::shader::code::{Address, Change, Op, Register, Space};

/// A variable, and its first register or word.
#[derive(Clone, Copy)]
pub(super) enum Root {
    Registers(Register),
    Memory(Space, u32),
}

/// So many words into a variable: `offset`, and each lane's own `base`.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    root: Root,
    offset: u32,
    base: Register,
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

    /// Of each scalar.
    fn offsets(&self, ty: &TypeInner, is_packed: bool) -> Vec<u32> {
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
        Pointer { root, offset: 0, base: self.constant(0), is_outside: self.constant(0), last_index: None }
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
            (Value::Pointer(pointer), None) => Ok(Value::Pointer(self.element(frame, pointer, ty, index)?.0)),
            (Value::Data(data), None) => {
                let root = Root::Registers(self.copy(&data)?[0]);
                let pointer = self.pointer_to(root);
                let (pointer, element) = self.element(frame, pointer, ty, index)?;
                self.load(frame, pointer, &element).map(Value::Data)
            }
        }
    }

    fn element(
        &mut self,
        frame: &Frame,
        pointer: Pointer,
        ty: &TypeInner,
        index: Register,
    ) -> Result<(Pointer, TypeInner)> {
        let (element, stride, _) =
            self.elements(ty, pointer.is_packed()).expect("only these have a variable index");
        let (count, stride) = (self.length(pointer, ty)?, self.constant(stride));
        let clamped = self
            .compute(function!(|index: u32, count: u32| index.min(count.wrapping_sub(1))), &[index, count])?;
        let advance =
            function!(|base: u32, index: u32, stride: u32| base.wrapping_add(index.wrapping_mul(stride)));
        let base = self.compute(advance, &[pointer.base, clamped, stride])?;
        let strays = function!(|before: bool, index: u32, clamped: u32| before || index != clamped);
        let is_outside = match pointer.root {
            Root::Registers(_) => pointer.is_outside,
            Root::Memory(..) => self.compute(strays, &[pointer.is_outside, index, clamped])?,
        };
        let mut last_index = pointer.last_index;
        if !self.code.sites[frame.site as usize].is_the_schedulers {
            self.indices.push(Index { index, length: count, before: last_index });
            last_index = Some(self.indices.len() - 1);
        }
        Ok((Pointer { base, is_outside, last_index, ..pointer }, element))
    }

    fn check_indices(&mut self, frame: &Frame, pointer: Pointer) {
        let mut next = pointer.last_index;
        while let Some(Index { index, length, before }) = next.map(|place| self.indices[place]) {
            self.code.ops.push(Op::CheckIndex { index, length, site: frame.site });
            next = before;
        }
    }

    pub(super) fn length(&mut self, pointer: Pointer, ty: &TypeInner) -> Result<Register> {
        match (self.elements(ty, false), pointer.root) {
            (Some((_, stride, None)), Root::Memory(Space::Buffer(binding), _)) => {
                let from = [self.allocate(1)?, self.constant(pointer.offset), self.constant(stride)];
                self.code.ops.push(Op::Words { to: from[0], binding });
                self.compute(
                    function!(|words: u32, start: u32, stride: u32| words.wrapping_sub(start) / stride),
                    &from,
                )
            }
            (elements, _) => Ok(self.constant(elements.and_then(|(.., count)| count).unwrap_or(1))),
        }
    }

    pub(super) fn load(&mut self, frame: &Frame, pointer: Pointer, ty: &TypeInner) -> Result<Vec<Register>> {
        if let TypeInner::Atomic(_) = ty {
            return self.atomic(frame, pointer, Change::None).map(|to| vec![to]);
        }
        self.check_indices(frame, pointer);
        let registers = self.fresh(self.scalars(ty))?;
        for (&to, offset) in registers.iter().zip(self.offsets(ty, pointer.is_packed())) {
            self.code.ops.push(match self.place(frame, pointer, offset) {
                Ok(address) => Op::Load { to, address },
                Err((from, None)) => Op::Copy { to, from },
                Err((from, Some(index))) => Op::CopyFrom { to, from, index },
            });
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
            return self.atomic(frame, pointer, Change::Store(value[0])).map(drop);
        }
        fitting(self.scalars(ty))?;
        self.check_indices(frame, pointer);
        for (&from, offset) in value.iter().zip(self.offsets(ty, pointer.is_packed())) {
            self.code.ops.push(match self.place(frame, pointer, offset) {
                Ok(address) => Op::Store { address, from },
                Err((to, None)) => Op::Copy { to, from },
                Err((to, Some(index))) => Op::CopyTo { to, index, from },
            });
        }
        Ok(())
    }

    /// Returns the first of the two registers of its result. As in the SPIR-V, one with no mark is relaxed, and
    /// has device scope.
    pub(super) fn atomic(&mut self, frame: &Frame, pointer: Pointer, change: Change) -> Result<Register> {
        self.check_indices(frame, pointer);
        let (order, scope) =
            frame.mark.map_or((Order::Relaxed, Scope::Device), |mark| (mark.order, mark.scope));
        let (to, address) =
            (self.allocate(2)?, self.place(frame, pointer, 0).expect("atomics are in memory"));
        self.code.ops.push(Op::Atomic { to, address, change, order, scope });
        Ok(to)
    }

    /// An address, or else a register and what indexes from it.
    fn place(
        &self,
        frame: &Frame,
        pointer: Pointer,
        offset: u32,
    ) -> Result<Address, (Register, Option<Register>)> {
        let Pointer { base, is_outside, .. } = pointer;
        match (pointer.root, pointer.offset + offset) {
            (Root::Memory(space, first), offset) => {
                Ok(Address { space, base, offset: first + offset, is_outside, site: frame.site })
            }
            (Root::Registers(first), offset) => match self.known(base) {
                Some(base) => Err((first + (offset + base) as Register, None)),
                None => Err((first + offset as Register, Some(base))),
            },
        }
    }
}
