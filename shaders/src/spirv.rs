//! The scoped layer: naga's SPIR-V moved to the Vulkan memory model, with each marked function given its
//! order and scope, and each plain access only what its reach needs.

use std::collections::{BTreeMap, HashMap, HashSet};

use naga::back::spv;
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use rspirv::binary::Assemble;
use rspirv::dr::{Function, Instruction, Module, Operand};
use rspirv::spirv;
use rspirv::spirv::{
    Capability, Decoration, ExecutionMode, MemoryAccess, MemorySemantics, Op, StorageClass, Word,
};

use crate::{CompileError, Order, Quirks, Reach, Scope, Shader};

/// What the Vulkan device can do.
#[derive(Clone, Copy, Debug)]
pub struct SpirvOptions {
    /// `vulkanMemoryModelAvailabilityVisibilityChains`. Without it a release publishes only its own
    /// invocation's writes, so each access that is not private is itself made available or visible.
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
        let failed = |error: &dyn std::error::Error| CompileError {
            message: format!("cannot write SPIR-V: {error}"),
            line: None,
        };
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

        let mut pass = Pass::new(&module, self, options);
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
    shader: &'a Shader,
    options: &'a SpirvOptions,
    names: HashMap<Word, String>,
    /// The value of each of the module's own 32-bit constants.
    values: HashMap<Word, u32>,
    /// The storage class of each pointer into memory that another invocation may write.
    shared_pointers: HashMap<Word, StorageClass>,
    /// The id given to each constant that the pass has used.
    constants: BTreeMap<u32, Word>,
    next_id: Word,
}

impl<'a> Pass<'a> {
    fn new(module: &Module, shader: &'a Shader, options: &'a SpirvOptions) -> Self {
        let named = |instruction: &Instruction| match instruction.operands.as_slice() {
            [Operand::IdRef(id), Operand::LiteralString(name)] => Some((*id, name.clone())),
            _ => None,
        };
        let valued = |instruction: &Instruction| match instruction.operands.as_slice() {
            [Operand::LiteralBit32(value)] => Some((instruction.result_id?, *value)),
            _ => None,
        };
        Self {
            shader,
            options,
            names: module.debug_names.iter().filter_map(named).collect(),
            values: module.types_global_values.iter().filter_map(valued).collect(),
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

    /// An ordering of one `class` of memory. It makes writes available and visible only if some plain access relies on that,
    /// since a driver may then bypass or empty its near cache for every access of that class.
    fn semantics(&mut self, order: Order, class: MemorySemantics) -> Operand {
        use MemorySemantics as M;
        let publishes = class == M::WORKGROUP_MEMORY || (self.options.chains && self.shader.writes_storage);
        let (available, visible) =
            if publishes { (M::MAKE_AVAILABLE, M::MAKE_VISIBLE) } else { (M::empty(), M::empty()) };
        let bits = match order {
            Order::Relaxed => M::empty(),
            Order::Acquire => class | M::ACQUIRE | visible,
            Order::Release => class | M::RELEASE | available,
            Order::AcquireRelease | Order::Barrier => class | M::ACQUIRE_RELEASE | available | visible,
        };
        Operand::IdMemorySemantics(self.constant(bits.bits()))
    }

    fn fence(&mut self, order: Order, scope: Scope, class: MemorySemantics, waits: bool) -> Instruction {
        let mut operands = vec![self.scope(scope), self.semantics(order, class)];
        if waits {
            operands.insert(0, self.scope(scope));
        }
        Instruction::new(if waits { Op::ControlBarrier } else { Op::MemoryBarrier }, None, None, operands)
    }

    /// Marks order storage. Work-group memory crosses only at `workgroupBarrier()`.
    fn rewrite(&mut self, function: &mut Function) {
        let (name, storage) =
            (function.def_id().and_then(|id| self.names.get(&id)), MemorySemantics::UNIFORM_MEMORY);
        let mark = self.shader.marks.iter().find(|mark| Some(&mark.function) == name);
        let reach = self.shader.reach_of(name.map(String::as_str));
        let order = mark.map_or(Order::Relaxed, |mark| mark.order);
        let scope = mark.map_or(Scope::Device, |mark| self.options.quirks.safe_scope(mark.scope));
        let mut has_atomic = false;
        for instruction in function.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
            match instruction.class.opcode {
                Op::Load | Op::Store => self.share_access(instruction, reach),
                Op::ControlBarrier => {
                    let named = self.values[&instruction.operands[2].unwrap_id_memory_semantics()];
                    let class = MemorySemantics::from_bits_truncate(named)
                        & (storage | MemorySemantics::WORKGROUP_MEMORY);
                    *instruction = self.fence(Order::Barrier, Scope::Workgroup, class, true);
                }
                opcode if instruction.class.opname.starts_with("Atomic") => {
                    has_atomic = true;
                    instruction.operands[1] = self.scope(scope);
                    instruction.operands[2] = self.semantics(order, storage);
                    if opcode == Op::AtomicCompareExchange {
                        // A claim that fails goes on to read nothing.
                        instruction.operands[3] = self.semantics(Order::Relaxed, storage);
                    }
                }
                _ => {}
            }
        }
        if let (Some(_), false, Some(last)) = (mark, has_atomic, function.blocks.last_mut()) {
            let waits = order == Order::Barrier && self.options.quirks.lanes_can_wait();
            last.instructions.insert(last.instructions.len() - 1, self.fence(order, scope, storage, waits));
        }
    }

    /// The model orders only the plain accesses that say they are not private.
    fn share_access(&mut self, access: &mut Instruction, reach: Reach) {
        let Some(&class) = self.shared_pointers.get(&access.operands[0].unwrap_id_ref()) else { return };
        let (is_load, shared) = (access.class.opcode == Op::Load, MemoryAccess::NON_PRIVATE_POINTER);
        match reach.scope() {
            _ if class == StorageClass::Workgroup => access.operands.push(Operand::MemoryAccess(shared)),
            None => {}
            // Only device slots are left, whose words move one at a time. An atomic is available and visible by itself,
            // and unlike the flags below it makes no driver treat the private accesses around it as shared.
            Some(scope) if !self.shader.writes_storage => {
                let mut operands = std::mem::take(&mut access.operands);
                operands.splice(
                    1..1,
                    [self.scope(scope), self.semantics(Order::Relaxed, MemorySemantics::empty())],
                );
                let opcode = if is_load { Op::AtomicLoad } else { Op::AtomicStore };
                *access = Instruction::new(opcode, access.result_type, access.result_id, operands);
            }
            Some(_) if self.options.chains => access.operands.push(Operand::MemoryAccess(shared)),
            Some(scope) => {
                let flag = if is_load {
                    MemoryAccess::MAKE_POINTER_VISIBLE
                } else {
                    MemoryAccess::MAKE_POINTER_AVAILABLE
                };
                access.operands.extend([Operand::MemoryAccess(shared | flag), self.scope(scope)]);
            }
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
