//! Known answers, under every form of the scheduler and every shape of launch.

use std::process::Command;

use taskfront::RunOptions;
use taskfront::gpu::{Adapter, Capability, CompileOptions, Gpu, Layer, Policy, Variant, WorkerKind};
use taskfront_kernels::relay::Relay;
use taskfront_kernels::uts::{GpuSearch, Kind, Published, Shape, Tree, search_serially};

use crate::support::{Case, GPU, cases, is_full_size, published, run, variants};

#[track_caller]
fn assert_exact(search: &GpuSearch, case: &Case, options: &RunOptions) -> taskfront::Report {
    let context = format!("{} on {} with {options:?}", case.flags, search.program().variant());
    let (counts, report) =
        search.run(&case.tree(), options).unwrap_or_else(|error| panic!("{context}: {error}"));
    assert_eq!(counts, case.counts, "{context}");
    report
}

/// Every third case that is neither large nor a long chain.
fn sample() -> Vec<Case> {
    cases()
        .into_iter()
        .filter(|case| case.counts.nodes < 300_000 && case.counts.depth < 200)
        .step_by(3)
        .collect()
}

fn everything_is_exact(layer: Layer, policy: Policy) {
    let search = GpuSearch::new(&GPU, CompileOptions::default().layer(layer).policy(policy)).unwrap();
    let variant = search.program().variant();
    assert_eq!((variant.layer, variant.policy, variant.worker), (layer, policy, WorkerKind::Subgroup));
    let options = RunOptions::default();
    // Each generation is then a dispatch, so a long chain or a large launch takes ten seconds or more.
    let is_slow = (layer, policy) == (Layer::Portable, Policy::Direct) && !is_full_size();
    let is_quick = |case: &Case, depth| !is_slow || case.counts.depth < depth;
    for case in cases().iter().chain(&published()[..5]).filter(|case| is_quick(case, 32_000)) {
        assert_exact(&search, case, &options);
    }
    for case in sample() {
        assert_exact(&search, &case, &options.clone().workgroups(1));
        if is_quick(&case, 12) {
            assert_exact(&search, &case, &options.clone().workgroups(1000));
        }
    }
    let small_queues = options.queue_memory(64 << 10);
    let is_default = (layer, policy) == (Layer::Scoped, Policy::Indirect);
    let trees: Vec<_> = match is_default || is_full_size() {
        true => published().into_iter().take(5).collect(),
        false => cases().into_iter().filter(|case| (100_000..300_000).contains(&case.counts.nodes)).collect(),
    };
    let spilled: u64 =
        trees.iter().map(|case| assert_exact(&search, case, &small_queues).spilled_tasks).sum();
    assert!(spilled > 0);
}

#[test]
fn scoped_direct() {
    everything_is_exact(Layer::Scoped, Policy::Direct);
}

#[test]
fn scoped_indirect() {
    everything_is_exact(Layer::Scoped, Policy::Indirect);
}

#[test]
fn portable_direct() {
    everything_is_exact(Layer::Portable, Policy::Direct);
}

#[test]
fn portable_indirect() {
    everything_is_exact(Layer::Portable, Policy::Indirect);
}

/// Runs the sample and a relay under each of `variants`, and gives the forms that UTS was compiled in.
fn sample_is_exact(gpu: &Gpu, variants: &[CompileOptions]) -> Vec<Variant> {
    let check = |&options: &CompileOptions| {
        let search = GpuSearch::new(gpu, options).unwrap();
        sample().iter().for_each(|case| _ = assert_exact(&search, case, &RunOptions::default()));
        let variant = search.program().variant();
        if variant.layer == Layer::Scoped {
            let relay = gpu.compile_with(Relay::source(), options).unwrap();
            assert_eq!(Relay::run(&relay, 100_000, &RunOptions::default()).unwrap().value, 0);
        }
        variant
    };
    variants.iter().map(check).collect()
}

#[test]
fn without_chains() {
    let gpu = Gpu::open(Adapter::best().unwrap().without(Capability::Chains)).unwrap();
    let forms = sample_is_exact(&gpu, &Policy::ALL.map(|policy| CompileOptions::default().policy(policy)));
    assert!(forms.iter().all(|form| form.layer == Layer::Scoped && !form.chains), "{forms:?}");
}

#[test]
fn without_subgroups() {
    let gpu = Gpu::open(Adapter::best().unwrap().without(Capability::Subgroups)).unwrap();
    assert!(!gpu.device().features().contains(taskfront::gpu::wgpu::Features::SUBGROUP));
    let forms = sample_is_exact(&gpu, &Policy::ALL.map(|policy| CompileOptions::default().policy(policy)));
    assert!(
        forms.iter().all(|form| (form.layer, form.worker) == (Layer::Portable, WorkerKind::Workgroup)),
        "{forms:?}"
    );
}

/// lavapipe reads its settings once, so the calling test runs again in a process that has this one.
fn with_driver_setting(name: &str, value: &str, expected_lanes: Option<u32>) {
    if std::env::var(name).as_deref() != Ok(value) {
        let test = std::thread::current().name().unwrap().to_owned();
        let ran =
            run(Command::new(std::env::current_exe().unwrap()).args(["--exact", &test]).env(name, value));
        assert!(ran.code == Some(0) && ran.stdout.contains(" 1 passed"), "{}{}", ran.stdout, ran.stderr);
        return;
    }
    let forms = sample_is_exact(&GPU, &variants(GPU.adapter()));
    if let Some(lanes) = expected_lanes.filter(|_| GPU.adapter().is_software()) {
        assert!(
            forms.iter().all(|form| (form.worker, form.lanes) == (WorkerKind::Subgroup, lanes)),
            "{forms:?}"
        );
    }
}

#[test]
fn four_lanes() {
    with_driver_setting("LP_NATIVE_VECTOR_WIDTH", "128", Some(4));
}

#[test]
fn sixteen_lanes() {
    with_driver_setting("LP_NATIVE_VECTOR_WIDTH", "512", Some(16));
}

#[test]
fn one_driver_thread() {
    with_driver_setting("LP_NUM_THREADS", "1", None);
}

#[test]
fn eight_driver_threads() {
    with_driver_setting("LP_NUM_THREADS", "8", None);
}

#[test]
fn indirect_makes_300_times_fewer_device_scope_operations_with_full_lanes() {
    let [direct, indirect] = Policy::ALL.map(|policy| {
        let search = GpuSearch::new(&GPU, CompileOptions::default().policy(policy)).unwrap();
        search.run(&Published::named("T1").unwrap().tree, &RunOptions::default().workgroups(2)).unwrap().1
    });
    let ops = (direct.sync_ops, indirect.sync_ops);
    assert!(
        indirect.sync_ops.device > 0 && direct.sync_ops.device >= 300 * indirect.sync_ops.device,
        "{ops:?}"
    );
    assert_eq!((direct.sync_ops.subgroup, direct.sync_ops.workgroup), (0, 0));
    assert!(
        indirect.sync_ops.subgroup > indirect.sync_ops.workgroup && indirect.sync_ops.workgroup > 0,
        "{ops:?}"
    );
    assert!(direct.lane_utilization >= 0.9 && indirect.lane_utilization >= 0.9);
}

#[test]
fn a_tree_deeper_than_the_first_table_of_rules_is_exact() {
    let (search, options) = (GpuSearch::new(&GPU, CompileOptions::default()).unwrap(), RunOptions::default());
    let trees = (0..).map(|seed| Tree {
        kind: Kind::Geometric,
        shape: Shape::Linear,
        branching: 1.02,
        depth: 20_000,
        seed,
        ..Tree::default()
    });
    let mut known = trees.map(|tree| (tree, search_serially(&tree, &options).unwrap()));
    let (tree, counts) = known.find(|(_, counts)| counts.depth > 300).unwrap();
    assert_eq!(search.run(&tree, &options).unwrap().0, counts);
}
