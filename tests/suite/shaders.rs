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

use crate::support::{run, tint, tools};

const SUBGROUPS: Worker = Worker::Subgroup { per_group: 4 };
const STORAGE: Semantics = Semantics::UNIFORM_MEMORY;

/// The semantics of an acquire, of a release and of a barrier on one `class` of memory. If they `publish`, they also make
/// plain accesses available and visible.
fn semantics(class: Semantics, publish: bool) -> [Semantics; 3] {
    let [visible, available] =
        if publish { [Semantics::MAKE_VISIBLE, Semantics::MAKE_AVAILABLE] } else { [Semantics::empty(); 2] };
    [
        Semantics::ACQUIRE | visible,
        Semantics::RELEASE | available,
        Semantics::ACQUIRE_RELEASE | visible | available,
    ]
    .map(|order| order | class)
}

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

    /// The memory operands of each `opcode` in `function` that has some, with their scope.
    fn accesses(&self, function: &str, opcode: Op) -> Vec<(MemoryAccess, Option<Scope>)> {
        let found = self
            .instructions()
            .filter(|(name, instruction)| *name == function && instruction.class.opcode == opcode);
        let describe = |(_, instruction): (_, &Instruction)| match instruction.operands[..] {
            [.., Operand::MemoryAccess(access)] => Some((access, None)),
            [.., Operand::MemoryAccess(access), Operand::IdScope(id)] => {
                Some((access, Scope::from_u32(self.constant(id))))
            }
            _ => None,
        };
        found.filter_map(describe).collect()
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
        for (source, chains, writes) in [
            (GpuSearch::source(), true, false),
            (Relay::source(), true, true),
            (Relay::source(), false, true),
        ] {
            let spirv = Spirv::new(source, policy, SpirvOptions { chains, ..hardware() });
            assert_eq!(
                spirv.module.memory_model.as_ref().unwrap().operands[1],
                Operand::MemoryModel(MemoryModel::Vulkan)
            );
            let ([acquire, release, both], [.., meeting]) =
                (semantics(STORAGE, chains && writes), semantics(Semantics::WORKGROUP_MEMORY, true));
            let (mut ordered, relaxed): (Vec<_>, Vec<_>) =
                spirv.synchronisation().into_iter().partition(|(.., semantics)| !semantics.is_empty());
            ordered.retain(|&(_, op, scope, order)| {
                (op, scope, order) != (Op::ControlBarrier, Scope::Workgroup, meeting)
            });
            ordered.sort_by_key(|&(name, ..)| name);
            let expected = [
                ("device_slot_acquire", Op::MemoryBarrier, device, acquire),
                ("device_slot_claim", Op::AtomicCompareExchange, device, acquire),
                ("device_slot_release", Op::AtomicStore, device, release),
                ("group_slot_acquire", Op::AtomicExchange, group, acquire),
                ("group_slot_release", Op::AtomicStore, group, release),
                ("lanes_meet", Op::ControlBarrier, Scope::Subgroup, both),
                ("worker_queue_acquire", Op::MemoryBarrier, worker, acquire),
                ("worker_queue_release", Op::MemoryBarrier, worker, release),
            ];
            assert_eq!(ordered, expected, "{policy}");
            // A peek at a device slot's word must have the scope of that word's acquires and releases.
            assert!(relaxed.iter().any(|&(name, ..)| name == "peek"));
            assert!(relaxed.iter().all(|&(_, _, scope, _)| scope == device), "{relaxed:?}");
        }
    }
}

#[test]
fn completion_messages_have_the_scope_and_semantics_of_their_policy() {
    let device = Scope::QueueFamily;
    for (policy, group) in [(Policy::Direct, device), (Policy::Indirect, Scope::Workgroup)] {
        let spirv = Spirv::new(forest(), policy, hardware());
        let [acquire, release, _] = semantics(STORAGE, true);
        let mut messages = spirv.synchronisation();
        messages.retain(|(name, ..)| name.starts_with("near_") || name.starts_with("far_"));
        messages.sort_by_key(|&(name, ..)| name);
        let expected = [
            ("far_post", Op::AtomicCompareExchange, device, release),
            ("far_take", Op::AtomicExchange, device, acquire),
            ("near_peek", Op::AtomicLoad, group, Semantics::empty()),
            ("near_post", Op::AtomicCompareExchange, group, release),
            ("near_take", Op::AtomicExchange, group, acquire),
        ];
        assert_eq!(messages, expected, "{policy}");
    }
}

#[test]
fn each_queue_makes_its_orderings_around_its_accesses() {
    let spirv = Spirv::new(Relay::source(), Policy::Indirect, hardware());
    for (function, expected) in [
        ("pop", "worker_queue_acquire load_queued"),
        ("run_batch", "pop share_rings run_lane push share_rings worker_queue_release"),
        ("fill_group_slot", "group_slot_release"),
        ("receive", "empty_group_slot steal share_rings admit"),
        ("fill_device_slot", "device_slot_acquire lanes_meet store_chunk lanes_meet device_slot_release"),
        ("steal", "device_slot_claim lanes_meet load_donated lanes_meet device_slot_release"),
    ] {
        let expected: Vec<_> = expected.split(' ').collect();
        let calls: Vec<_> =
            spirv.calls(function).into_iter().filter(|call| expected.contains(call)).collect();
        assert_eq!(calls, expected, "{function}");
    }
}

#[test]
fn a_plain_access_pays_only_for_its_reach() {
    let shared = MemoryAccess::NON_PRIVATE_POINTER;
    let (available, visible) = (MemoryAccess::MAKE_POINTER_AVAILABLE, MemoryAccess::MAKE_POINTER_VISIBLE);
    for (chains, store, load) in [(true, shared, shared), (false, shared | available, shared | visible)] {
        let spirv = Spirv::new(Relay::source(), Policy::Indirect, SpirvOptions { chains, ..hardware() });
        let at = |scope| (!chains).then_some(scope);
        assert_eq!(spirv.accesses("relay", Op::Store), [(store, at(Scope::QueueFamily))]);
        assert_eq!(spirv.accesses("relay", Op::Load), [(load, at(Scope::QueueFamily))]);
        assert_eq!(spirv.accesses("store_donated", Op::Store), [(store, at(Scope::QueueFamily)); 4]);
        assert_eq!(spirv.accesses("store_queued", Op::Store), [(store, at(Scope::Subgroup))]);
        assert_eq!(spirv.accesses("load_queued", Op::Load), [(load, at(Scope::Subgroup))]);
        assert_eq!(spirv.accesses("store_entry", Op::Store), []);
        assert_eq!(spirv.accesses("fill_group_slot", Op::Store), [(shared, None)]);
    }

    let uts = Spirv::new(GpuSearch::source(), Policy::Indirect, SpirvOptions { chains: false, ..hardware() });
    assert_eq!(uts.accesses("passed", Op::Load), [], "a read-only table stays cacheable");
    assert_eq!(uts.accesses("load_queued", Op::Load), [], "each position of a ring has one lane");
    let relaxed = ("load_donated", Op::AtomicLoad, Scope::QueueFamily, Semantics::empty());
    assert!(uts.synchronisation().contains(&relaxed));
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

/// Chrome's compiler, unlike naga, checks that every barrier is in uniform control flow.
#[test]
#[ignore = "needs the tools of scripts/test"]
fn tint_takes_every_built_in_program_in_each_portable_form() {
    let (folder, mut files) = (tempfile::tempdir().unwrap(), Vec::new());
    for (name, source) in taskfront_kernels::programs()
        .into_iter()
        .chain([("forest", forest()), ("walk", taskfront::include_wgsl!("recursion/walk.wgsl"))])
    {
        let program = Program::parse(source).unwrap();
        let workers =
            [Worker::Workgroup, SUBGROUPS].into_iter().take(if program.writes_storage() { 1 } else { 2 });
        for (worker, policy) in workers.flat_map(|worker| Policy::ALL.map(|policy| (worker, policy))) {
            let shader =
                program.compose(&Target { policy, layer: Layer::Portable, worker, lanes: 32 }).unwrap();
            files.push(folder.path().join(format!("{name}-{policy}-{}.wgsl", worker == SUBGROUPS)));
            std::fs::write(files.last().unwrap(), shader.standard_text().unwrap()).unwrap();
        }
    }
    assert_eq!(tint(&files), "");

    let text = std::fs::read_to_string(&files[0]).unwrap();
    std::fs::write(&files[0], text.replace("workgroupUniformLoad(&tf_leaders_value)", "value")).unwrap();
    assert!(tint(&files[..1]).contains("must only be called from uniform control flow"));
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
