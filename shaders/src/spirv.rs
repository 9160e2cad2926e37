//! The scoped layer: naga's SPIR-V moved to the Vulkan memory model, with each marked function given its
//! order and scope.

use std::collections::{BTreeMap, HashMap, HashSet};

use naga::back::spv;
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use rspirv::binary::Assemble;
use rspirv::dr::{Function, Instruction, Module, Operand};
use rspirv::spirv;
use rspirv::spirv::{
    Capability, Decoration, ExecutionMode, MemoryAccess, MemorySemantics, Op, StorageClass, Word,
};

use crate::{CompileError, Mark, Order, Quirks, Scope, Shader};

/// What the Vulkan device can do.
#[derive(Clone, Copy, Debug)]
pub struct SpirvOptions {
    /// `vulkanMemoryModelAvailabilityVisibilityChains`. Without it a release publishes only its own
    /// invocation's writes, so each access to writable storage is itself made available or visible.
    pub chains: bool,
    /// `robustBufferAccess2`. Without it the shader checks each index into a buffer.
    pub robust_buffers: bool,
    /// The strongest promise it makes that lanes meet again.
    pub reconvergence: Option<Reconvergence>,
    /// What its driver gets wrong.
    pub quirks: Quirks,
}

/// A promise that lanes which part meet again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reconvergence {
    /// `VK_KHR_shader_maximal_reconvergence`
    Maximal,
    /// `VK_KHR_shader_subgroup_uniform_control_flow`
    SubgroupUniform,
}

impl Shader {
    /// The shader as SPIR-V 1.3 under the Vulkan memory model.
    pub fn to_spirv(&self, options: &SpirvOptions) -> Result<Vec<u32>, CompileError> {
        let failed = |error: &dyn std::error::Error| CompileError(format!("cannot write SPIR-V: {error}"));
        let buffer =
            if options.robust_buffers { BoundsCheckPolicy::Unchecked } else { BoundsCheckPolicy::Restrict };
        let naga_options = spv::Options {
            lang_version: (1, 3),
            // The pass finds marked functions by their debug names.
            flags: spv::WriterFlags::DEBUG,
            bounds_check_policies: BoundsCheckPolicies {
                index: BoundsCheckPolicy::Restrict,
                buffer,
                image_load: BoundsCheckPolicy::Restrict,
                ..<_>::default()
            },
            // The scheduler writes work-group memory before it reads it, and fuel bounds the program's loops.
            zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
            force_loop_bounding: false,
            ..Default::default()
        };
        let words = spv::write_vec(&self.module, &self.info, &naga_options, None).map_err(|e| failed(&e))?;
        let mut module = rspirv::dr::load_words(words).map_err(|e| failed(&e))?;

        let mut pass = Pass::new(&module, &self.marks, options);
        for function in &mut module.functions {
            pass.rewrite(function);
        }
        pass.declare_constants(&mut module);
        declare_memory_model(&mut module, options.reconvergence);
        drop_needless_layouts(&mut module);
        Ok(module.assemble())
    }
}

struct Pass<'a> {
    options: &'a SpirvOptions,
    marks: HashMap<Word, &'a Mark>,
    /// The storage class of each pointer into memory that another invocation may write.
    shared_pointers: HashMap<Word, StorageClass>,
    /// The id given to each constant that the pass has used.
    constants: BTreeMap<u32, Word>,
    next_id: Word,
}

impl<'a> Pass<'a> {
    fn new(module: &Module, marks: &'a [Mark], options: &'a SpirvOptions) -> Self {
        let named = |instruction: &Instruction| match instruction.operands.as_slice() {
            [Operand::IdRef(id), Operand::LiteralString(name)] => {
                Some((*id, marks.iter().find(|mark| mark.function == *name)?))
            }
            _ => None,
        };
        Self {
            options,
            marks: module.debug_names.iter().filter_map(named).collect(),
            shared_pointers: shared_pointers(module),
            constants: BTreeMap::new(),
            next_id: module.header.as_ref().map_or(0, |header| header.bound),
        }
    }

    fn constant(&mut self, value: u32) -> Word {
        *self.constants.entry(value).or_insert_with(|| {
            self.next_id += 1;
            self.next_id - 1
        })
    }

    /// QueueFamily is the narrowest scope that reaches all of one dispatch.
    fn scope(&mut self, scope: Scope) -> Operand {
        Operand::IdScope(self.constant(match scope {
            Scope::Subgroup => spirv::Scope::Subgroup,
            Scope::Workgroup => spirv::Scope::Workgroup,
            Scope::Device => spirv::Scope::QueueFamily,
        } as u32))
    }

    /// Every ordering names both storage classes: a chain holds only for those that all its links name.
    fn semantics(&mut self, order: Option<Order>) -> Operand {
        use MemorySemantics as M;
        let classes = M::UNIFORM_MEMORY | M::WORKGROUP_MEMORY;
        let bits = match order {
            None | Some(Order::Relaxed) => M::empty(),
            Some(Order::Acquire) => classes | M::ACQUIRE | M::MAKE_VISIBLE,
            Some(Order::Release) => classes | M::RELEASE | M::MAKE_AVAILABLE,
            Some(Order::AcquireRelease | Order::Barrier) => {
                classes | M::ACQUIRE_RELEASE | M::MAKE_AVAILABLE | M::MAKE_VISIBLE
            }
        };
        Operand::IdMemorySemantics(self.constant(bits.bits()))
    }

    fn fence(&mut self, order: Order, scope: Scope, waits: bool) -> Instruction {
        let mut operands = vec![self.scope(scope), self.semantics(Some(order))];
        if waits {
            operands.insert(0, self.scope(scope));
        }
        Instruction::new(if waits { Op::ControlBarrier } else { Op::MemoryBarrier }, None, None, operands)
    }

    fn rewrite(&mut self, function: &mut Function) {
        let mark = function.def_id().and_then(|id| self.marks.get(&id).copied());
        let order = mark.map(|mark| mark.order);
        let scope = mark.map_or(Scope::Device, |mark| self.options.quirks.safe_scope(mark.scope));
        let mut has_atomic = false;
        for instruction in function.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
            match instruction.class.opcode {
                Op::Load | Op::Store => self.share_access(instruction),
                // `workgroupBarrier()`: the scheduler's text has no other.
                Op::ControlBarrier => *instruction = self.fence(Order::Barrier, Scope::Workgroup, true),
                opcode if instruction.class.opname.starts_with("Atomic") => {
                    has_atomic = true;
                    instruction.operands[1] = self.scope(scope);
                    instruction.operands[2] = self.semantics(order);
                    if opcode == Op::AtomicCompareExchange {
                        // A claim that fails goes on to read nothing.
                        instruction.operands[3] = self.semantics(None);
                    }
                }
                _ => {}
            }
        }
        if let (Some(order), false, Some(last)) = (order, has_atomic, function.blocks.last_mut()) {
            let waits = order == Order::Barrier && self.options.quirks.lanes_can_wait();
            last.instructions.insert(last.instructions.len() - 1, self.fence(order, scope, waits));
        }
    }

    /// The model orders only the ordinary accesses that say they are not private.
    fn share_access(&mut self, access: &mut Instruction) {
        let Some(&class) = self.shared_pointers.get(&access.operands[0].unwrap_id_ref()) else { return };
        if self.options.chains || class == StorageClass::Workgroup {
            access.operands.push(Operand::MemoryAccess(MemoryAccess::NON_PRIVATE_POINTER));
        } else {
            let flag = match access.class.opcode {
                Op::Load => MemoryAccess::MAKE_POINTER_VISIBLE,
                _ => MemoryAccess::MAKE_POINTER_AVAILABLE,
            };
            let flags = Operand::MemoryAccess(MemoryAccess::NON_PRIVATE_POINTER | flag);
            access.operands.extend([flags, self.scope(Scope::Device)]);
        }
    }

    fn declare_constants(self, module: &mut Module) {
        let is_u32 = |ty: &&Instruction| {
            ty.class.opcode == Op::TypeInt
                && ty.operands == [Operand::LiteralBit32(32), Operand::LiteralBit32(0)]
        };
        let u32_type = module.types_global_values.iter().find(is_u32).and_then(|ty| ty.result_id);
        for (value, id) in self.constants {
            let operands = vec![Operand::LiteralBit32(value)];
            module.types_global_values.push(Instruction::new(Op::Constant, u32_type, Some(id), operands));
        }
        if let Some(header) = &mut module.header {
            header.bound = self.next_id;
        }
    }
}

fn has_decoration(annotation: &Instruction, decorations: &[Decoration]) -> bool {
    decorations.iter().any(|&decoration| annotation.operands.contains(&Operand::Decoration(decoration)))
}

/// Every pointer into work-group memory or writable storage. WGSL passes no such pointer to a function, so
/// each is a variable or an access chain from one.
fn shared_pointers(module: &Module) -> HashMap<Word, StorageClass> {
    let read_only = module.annotations.iter().filter(|a| has_decoration(a, &[Decoration::NonWritable]));
    let read_only: HashSet<Word> =
        read_only.map(|annotation| annotation.operands[0].unwrap_id_ref()).collect();
    let mut pointers = HashMap::new();
    for instruction in module.all_inst_iter() {
        let Some(id) = instruction.result_id.filter(|id| !read_only.contains(id)) else { continue };
        let class = match (instruction.class.opcode, instruction.operands.first()) {
            (Op::Variable, Some(&Operand::StorageClass(class))) => Some(class),
            (Op::AccessChain, Some(Operand::IdRef(base))) => pointers.get(base).copied(),
            _ => None,
        };
        if let Some(class @ (StorageClass::StorageBuffer | StorageClass::Workgroup)) = class {
            pointers.insert(id, class);
        }
    }
    pointers
}

fn declare_memory_model(module: &mut Module, reconvergence: Option<Reconvergence>) {
    let instruction = |opcode, operands| Instruction::new(opcode, None, None, operands);
    let extension = |name: &str| instruction(Op::Extension, vec![Operand::LiteralString(name.into())]);
    module
        .capabilities
        .push(instruction(Op::Capability, vec![Operand::Capability(Capability::VulkanMemoryModel)]));
    module.extensions.push(extension("SPV_KHR_vulkan_memory_model"));
    if let Some(model) = &mut module.memory_model {
        model.operands[1] = Operand::MemoryModel(spirv::MemoryModel::Vulkan);
    }
    // The model forbids these, and its non-private accesses take their place.
    module
        .annotations
        .retain(|annotation| !has_decoration(annotation, &[Decoration::Coherent, Decoration::Volatile]));

    let (name, mode) = match reconvergence {
        None => return,
        Some(Reconvergence::Maximal) => {
            ("SPV_KHR_maximal_reconvergence", ExecutionMode::MaximallyReconvergesKHR)
        }
        Some(Reconvergence::SubgroupUniform) => {
            ("SPV_KHR_subgroup_uniform_control_flow", ExecutionMode::SubgroupUniformControlFlowKHR)
        }
    };
    module.extensions.push(extension(name));
    for entry_point in &module.entry_points {
        let operands = vec![entry_point.operands[1].clone(), Operand::ExecutionMode(mode)];
        module.execution_modes.push(instruction(Op::ExecutionMode, operands));
    }
}

/// naga gives every struct and array a layout, which Vulkan allows only in buffers (VUID 10684).
fn drop_needless_layouts(module: &mut Module) {
    let mut in_buffers = HashSet::new();
    for ty in module.types_global_values.iter().rev() {
        let is_buffer_pointer = ty.class.opcode == Op::TypePointer
            && matches!(
                ty.operands[0],
                Operand::StorageClass(StorageClass::StorageBuffer | StorageClass::Uniform)
            );
        if is_buffer_pointer || ty.result_id.is_some_and(|id| in_buffers.contains(&id)) {
            in_buffers.extend(ty.operands.iter().filter_map(Operand::id_ref_any));
        }
    }
    let layouts =
        [Decoration::ArrayStride, Decoration::Offset, Decoration::MatrixStride, Decoration::ColMajor];
    module
        .annotations
        .retain(|a| in_buffers.contains(&a.operands[0].unwrap_id_ref()) || !has_decoration(a, &layouts));
}
