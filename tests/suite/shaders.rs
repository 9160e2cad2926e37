//! The shaders that ship, read back: their orderings in SPIR-V, and their translations.

use std::collections::HashMap;
use std::process::Command;

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{MemoryAccess, MemoryModel, MemorySemantics as Semantics, Op, Scope};
use taskfront_kernels::relay::Relay;
use taskfront_kernels::uts::GpuSearch;
use taskfront_shaders::{
    Layer, Policy, Program, Quirks, Reconvergence, Shader, Source, SpirvOptions, Target, Worker,
};

use crate::support::{run, tools};

const SUBGROUPS: Worker = Worker::Subgroup { per_group: 4 };
const CLASSES: Semantics = Semantics::UNIFORM_MEMORY.union(Semantics::WORKGROUP_MEMORY);
const ACQUIRE: Semantics = CLASSES.union(Semantics::ACQUIRE).union(Semantics::MAKE_VISIBLE);
const RELEASE: Semantics = CLASSES.union(Semantics::RELEASE).union(Semantics::MAKE_AVAILABLE);
const BOTH: Semantics =
    CLASSES.union(Semantics::ACQUIRE_RELEASE).union(Semantics::MAKE_AVAILABLE).union(Semantics::MAKE_VISIBLE);

fn compose(source: Source, policy: Policy, layer: Layer, worker: Worker, lanes: u32) -> Shader {
    Program::parse(source).unwrap().compose(&Target { policy, layer, worker, lanes }).unwrap()
}

fn forest() -> Source {
    taskfront::include_wgsl!("gpu/forest.wgsl")
}

fn hardware() -> SpirvOptions {
    SpirvOptions { chains: true, robust_buffers: true, reconvergence: None, quirks: Quirks::default() }
}

struct Spirv {
    module: Module,
    names: HashMap<u32, String>,
}

impl Spirv {
    fn new(source: Source, policy: Policy, options: SpirvOptions) -> Self {
        let words = compose(source, policy, Layer::Scoped, SUBGROUPS, 32).to_spirv(&options).unwrap();
        let module = rspirv::dr::load_words(words).unwrap();
        let names = module.debug_names.iter().filter(|name| name.class.opcode == Op::Name);
        let names = names
            .map(|name| (name.operands[0].unwrap_id_ref(), name.operands[1].unwrap_literal_string().into()));
        Self { names: names.collect(), module }
    }

    fn constant(&self, id: u32) -> u32 {
        let constant = self.module.types_global_values.iter().find(|value| value.result_id == Some(id));
        constant.unwrap().operands[0].unwrap_literal_bit32()
    }

    /// Every instruction, with its function's name.
    fn instructions(&self) -> impl Iterator<Item = (&str, &Instruction)> {
        self.module.functions.iter().flat_map(|function| {
            let name = self.names.get(&function.def_id().unwrap()).map_or("", String::as_str);
            function.all_inst_iter().map(move |instruction| (name.trim_start_matches("tf_"), instruction))
        })
    }

    /// Every atomic operation and barrier, with its memory scope and its semantics.
    fn synchronisation(&self) -> Vec<(&str, Op, Scope, Semantics)> {
        let describe = |(name, instruction): (_, &Instruction)| {
            let at = instruction
                .operands
                .iter()
                .position(|operand| matches!(operand, Operand::IdMemorySemantics(_)))?;
            let scope = Scope::from_u32(self.constant(instruction.operands[at - 1].unwrap_id_scope()))?;
            let semantics =
                Semantics::from_bits(self.constant(instruction.operands[at].unwrap_id_memory_semantics()))?;
            Some((name, instruction.class.opcode, scope, semantics))
        };
        self.instructions().filter_map(describe).collect()
    }

    /// The memory operands of each `opcode` in `function` that has some.
    fn accesses(&self, function: &str, opcode: Op) -> Vec<MemoryAccess> {
        let found = self
            .instructions()
            .filter(|(name, instruction)| *name == function && instruction.class.opcode == opcode);
        let operands = found.flat_map(|(_, instruction)| &instruction.operands);
        operands
            .filter_map(
                |operand| if let Operand::MemoryAccess(access) = operand { Some(*access) } else { None },
            )
            .collect()
    }

    fn calls(&self, caller: &str) -> Vec<&str> {
        let calls = self
            .instructions()
            .filter(|(name, call)| *name == caller && call.class.opcode == Op::FunctionCall);
        calls
            .map(|(_, call)| self.names[&call.operands[0].unwrap_id_ref()].trim_start_matches("tf_"))
            .collect()
    }
}

#[test]
fn each_queue_operation_has_the_scope_and_semantics_of_its_policy() {
    let device = Scope::QueueFamily;
    for (policy, worker, group) in
        [(Policy::Direct, device, device), (Policy::Indirect, Scope::Subgroup, Scope::Workgroup)]
    {
        for (source, chains) in
            [(GpuSearch::source(), true), (Relay::source(), true), (Relay::source(), false)]
        {
            let spirv = Spirv::new(source, policy, SpirvOptions { chains, ..hardware() });
            assert_eq!(
                spirv.module.memory_model.as_ref().unwrap().operands[1],
                Operand::MemoryModel(MemoryModel::Vulkan)
            );
            let (mut ordered, relaxed): (Vec<_>, Vec<_>) =
                spirv.synchronisation().into_iter().partition(|(.., semantics)| !semantics.is_empty());
            ordered.sort_by_key(|&(name, ..)| name);
            let expected = [
                ("device_slot_acquire", Op::AtomicLoad, device, ACQUIRE),
                ("device_slot_claim", Op::AtomicCompareExchange, device, ACQUIRE),
                ("device_slot_release", Op::AtomicStore, device, RELEASE),
                ("epoch", Op::ControlBarrier, Scope::Workgroup, BOTH),
                ("exchange_statuses", Op::ControlBarrier, Scope::Workgroup, BOTH),
                ("group_slot_acquire", Op::AtomicExchange, group, ACQUIRE),
                ("group_slot_release", Op::AtomicStore, group, RELEASE),
                ("lanes_meet", Op::ControlBarrier, Scope::Subgroup, BOTH),
                ("worker_queue_acquire", Op::MemoryBarrier, worker, ACQUIRE),
                ("worker_queue_release", Op::MemoryBarrier, worker, RELEASE),
            ];
            assert_eq!(ordered, expected, "{policy}");
            // A peek at a device slot's word must have the scope of that word's acquires and releases.
            assert!(relaxed.iter().any(|&(name, ..)| name == "peek_device_slot"));
            assert!(relaxed.iter().all(|&(_, _, scope, _)| scope == device), "{relaxed:?}");
        }
    }
}

#[test]
fn completion_messages_have_the_scope_and_semantics_of_their_policy() {
    let device = Scope::QueueFamily;
    for (policy, group) in [(Policy::Direct, device), (Policy::Indirect, Scope::Workgroup)] {
        let spirv = Spirv::new(forest(), policy, hardware());
        let mut messages = spirv.synchronisation();
        messages.retain(|(name, ..)| name.starts_with("near_") || name.starts_with("far_"));
        messages.sort_by_key(|&(name, ..)| name);
        let expected = [
            ("far_post", Op::AtomicCompareExchange, device, RELEASE),
            ("far_take", Op::AtomicExchange, device, ACQUIRE),
            ("near_peek", Op::AtomicLoad, group, Semantics::empty()),
            ("near_post", Op::AtomicCompareExchange, group, RELEASE),
            ("near_take", Op::AtomicExchange, group, ACQUIRE),
        ];
        assert_eq!(messages, expected, "{policy}");
    }
}

#[test]
fn each_queue_makes_its_orderings_around_its_accesses() {
    let spirv = Spirv::new(Relay::source(), Policy::Indirect, hardware());
    for (function, expected) in [
        ("pop", "worker_queue_acquire load_entry"),
        ("push", "push_staged push_staged worker_queue_release"),
        ("run_batch", "run_lane push lanes_meet"),
        ("fill_group_slot", "group_slot_release"),
        ("empty_group_slot", "group_slot_acquire lanes_meet"),
        ("fill_device_slot", "device_slot_acquire lanes_meet store_entry lanes_meet device_slot_release"),
        ("steal", "device_slot_claim lanes_meet load_entry lanes_meet device_slot_release"),
    ] {
        let expected: Vec<_> = expected.split(' ').collect();
        let calls: Vec<_> =
            spirv.calls(function).into_iter().filter(|call| expected.contains(call)).collect();
        assert_eq!(calls, expected, "{function}");
    }
}

#[test]
fn accesses_to_writable_storage_are_shared_and_without_chains_publish_themselves() {
    let shared = MemoryAccess::NON_PRIVATE_POINTER;
    let (available, visible) = (MemoryAccess::MAKE_POINTER_AVAILABLE, MemoryAccess::MAKE_POINTER_VISIBLE);
    for (chains, store, load) in [(true, shared, shared), (false, shared | available, shared | visible)] {
        let spirv = Spirv::new(Relay::source(), Policy::Indirect, SpirvOptions { chains, ..hardware() });
        assert_eq!(spirv.accesses("relay", Op::Store), [store]);
        assert_eq!(spirv.accesses("relay", Op::Load), [load]);
        assert_eq!(spirv.accesses("store_entry", Op::Store), [store; 2]);
        assert_eq!(spirv.accesses("load_entry", Op::Load), [load; 2]);
        assert_eq!(spirv.accesses("fill_group_slot", Op::Store), [shared]);
    }
    let uts = Spirv::new(GpuSearch::source(), Policy::Indirect, SpirvOptions { chains: false, ..hardware() });
    assert_eq!(uts.accesses("passed", Op::Load), [], "a read-only table stays cacheable");
}

#[test]
fn work_arounds_only_widen_scopes_and_drop_the_wait_between_lanes() {
    let plain = Spirv::new(Relay::source(), Policy::Indirect, hardware());
    let changes = |version| {
        let quirks = Quirks::of_driver("llvmpipe", version);
        let quirky = Spirv::new(Relay::source(), Policy::Indirect, SpirvOptions { quirks, ..hardware() });
        let pairs = quirky.synchronisation().into_iter().zip(plain.synchronisation());
        let mut changed: Vec<_> = pairs
            .filter(|(a, b)| a != b)
            .map(|((name, op, scope, _), _)| format!("{name} {op:?} {scope:?}"))
            .collect();
        changed.sort();
        changed
    };
    let barrier = "lanes_meet MemoryBarrier Subgroup";
    assert_eq!(changes("Mesa 26.2.3"), [barrier]);
    assert_eq!(
        changes("Mesa 22.3.6"),
        [
            "group_slot_acquire AtomicExchange QueueFamily",
            "group_slot_release AtomicStore QueueFamily",
            barrier
        ]
    );
}

#[test]
#[ignore = "needs the tools of scripts/test"]
fn every_form_passes_spirv_val() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let forms = [
        (32, SpirvOptions { reconvergence: Some(Reconvergence::Maximal), ..hardware() }),
        (
            64,
            SpirvOptions { reconvergence: Some(Reconvergence::SubgroupUniform), chains: false, ..hardware() },
        ),
        (128, SpirvOptions { robust_buffers: false, ..hardware() }),
        (8, SpirvOptions { quirks: Quirks::of_driver("llvmpipe", "Mesa 22.3.6"), ..hardware() }),
    ];
    for source in [GpuSearch::source(), Relay::source(), forest()] {
        for (policy, (lanes, options)) in
            Policy::ALL.into_iter().flat_map(|policy| forms.map(|form| (policy, form)))
        {
            let words =
                compose(source.clone(), policy, Layer::Scoped, SUBGROUPS, lanes).to_spirv(&options).unwrap();
            std::fs::write(&file, bytemuck::cast_slice(&words)).unwrap();
            let ran = run(Command::new(tools().join("bin/spirv-val"))
                .args(["--target-env", "vulkan1.2"])
                .arg(file.path()));
            assert_eq!(
                (ran.code, ran.stdout + &ran.stderr),
                (Some(0), String::new()),
                "{policy} {options:?}"
            );
        }
    }
}

#[test]
fn the_portable_shaders_are_plain_wgsl_and_translate_to_msl_and_hlsl() {
    use naga::back::{hlsl, msl};
    let forms = [
        (GpuSearch::source(), SUBGROUPS),
        (GpuSearch::source(), Worker::Workgroup),
        (Relay::source(), Worker::Workgroup),
        (forest(), Worker::Workgroup),
    ];
    for (source, worker) in forms {
        for policy in Policy::ALL {
            let Shader { text, module, info, marks, .. } =
                compose(source.clone(), policy, Layer::Portable, worker, 32);
            assert!(marks.is_empty() && !text.contains("subgroupBarrier"));

            let options =
                msl::Options { lang_version: (2, 4), fake_missing_bindings: true, ..Default::default() };
            let (metal, translation) =
                msl::write_string(&module, &info, &options, &Default::default()).unwrap();
            assert!(
                translation.entry_point_names.iter().all(Result::is_ok)
                    && metal.contains("kernel void tf_epoch")
            );

            let (mut text, pipeline) = (String::new(), Default::default());
            let options = hlsl::Options { shader_model: hlsl::ShaderModel::V6_0, ..Default::default() };
            let reflection =
                hlsl::Writer::new(&mut text, &options, &pipeline).write(&module, &info, None).unwrap();
            assert!(reflection.entry_point_names.iter().all(Result::is_ok) && text.contains("void tf_epoch"));
            assert_eq!(text.contains("WaveReadLaneAt"), worker == SUBGROUPS);
        }
    }
}
