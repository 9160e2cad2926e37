//! A driver's own statistics of the composed shader: its registers, its occupancy and its instructions.

mod driver;

use std::error::Error;

use ash::vk::DescriptorType;
use taskfront::Source;
use taskfront_shaders::layout::RUNTIME_BINDINGS;
use taskfront_shaders::{BindingKind, EntryPoint, Layer, Policy, Program, SpirvOptions, Target, Worker};

use self::driver::{Compiled, Driver};

/// The invocations of a work-group, as by default on a GPU of 32 lanes.
const INVOCATIONS: u32 = 128;

/// Prints a table for each of the named `programs`, with a column for each policy. It also prints their `assembly`, if asked.
pub fn report(programs: Vec<(String, Source)>, assembly: bool) -> Result<(), Box<dyn Error>> {
    let driver = Driver::open()?;
    let chains = if driver.chains { "with" } else { "without" };
    println!("{}: {} lanes, scoped layer {chains} chains. The counts are static", driver.name, driver.lanes);
    for (name, source) in programs {
        let program = Program::parse(source)?;
        let [indirect, direct] =
            [Policy::Indirect, Policy::Direct].map(|policy| compile(&driver, &program, policy));
        let (indirect, direct) = (indirect?, direct?);
        println!("\n{name:40} {:>9} {:>9}", "indirect", "direct");
        for ((statistic, one), (_, other)) in indirect.statistics.iter().zip(&direct.statistics) {
            println!("  {statistic:38} {one:>9} {other:>9}");
        }
        if assembly {
            println!("\nUnder HRF-indirect:\n{}\nUnder HRF-direct:\n{}", indirect.assembly, direct.assembly);
        }
    }
    Ok(())
}

fn compile(driver: &Driver, program: &Program, policy: Policy) -> Result<Compiled, Box<dyn Error>> {
    let worker = Worker::Subgroup { per_group: (INVOCATIONS / driver.lanes).clamp(1, 4) };
    let target = Target { policy, layer: Layer::Scoped, worker, lanes: driver.lanes };
    let options = SpirvOptions {
        chains: driver.chains,
        robust_buffers: true,
        reconvergence: None,
        quirks: <_>::default(),
    };
    let spirv = program.source().compiling(|| program.compose(&target)?.to_spirv(&options))?;

    let runtime = (0..RUNTIME_BINDINGS)
        .map(|number| [BindingKind::Uniform, BindingKind::Writable][number.min(1) as usize]);
    let descriptor = |kind| match kind {
        BindingKind::Uniform => Ok(DescriptorType::UNIFORM_BUFFER),
        _ if kind.is_buffer() => Ok(DescriptorType::STORAGE_BUFFER),
        _ => Err("statistics are only for programs with no textures or samplers"),
    };
    let kinds = runtime.chain(program.bindings.iter().map(|binding| binding.kind));
    let mut compiled = driver.compile(
        &spirv,
        EntryPoint::Epoch.name(),
        &kinds.map(descriptor).collect::<Result<Vec<_>, _>>()?,
    )?;
    compiled.statistics.extend(counted_on_amd(&compiled.assembly));
    Ok(compiled)
}

/// Counts of some instructions, if `assembly` is AMD's. There the flag `glc` sends a load or a store past the near
/// cache. An atomic operation that returns a value has it too.
fn counted_on_amd(assembly: &str) -> Vec<(String, String)> {
    let count = |names: &[&str], flag: &str| {
        let is_meant =
            |line: &&str| names.iter().any(|name| line.trim_start().starts_with(name)) && line.contains(flag);
        assembly.lines().filter(is_meant).count()
    };
    let counts = [
        ("Shuffles", count(&["ds_bpermute"], "")),
        ("Loads and stores of buffers", count(&["buffer_load", "buffer_store"], "")),
        ("  of four words at once", count(&["buffer_load_dwordx4", "buffer_store_dwordx4"], "")),
        ("Atomic operations on buffers", count(&["buffer_atomic"], "")),
        ("Accesses that bypass the near cache", count(&["buffer_"], " glc")),
        ("Invalidations of the near cache", count(&["buffer_gl0_inv"], "")),
    ];
    let is_amds = assembly.contains("s_endpgm");
    counts.into_iter().filter(|_| is_amds).map(|(name, count)| (name.into(), count.to_string())).collect()
}
