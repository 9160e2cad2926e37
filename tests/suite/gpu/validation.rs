//! The command under other people's validators: whole runs under Vulkan's layer, and its printed shaders under Tint.

use crate::support::{run, taskfront, tint, tools};

#[test]
#[ignore = "needs the tools of scripts/test"]
fn the_validation_layer_finds_nothing() {
    let spilling = "uts T2 -d 12 --queue-memory 32KiB";
    for arguments in [
        format!("{spilling} --policy direct"),
        format!("{spilling} --policy indirect"),
        format!("{spilling} --sync portable --policy direct"),
        format!("{spilling} --sync portable --policy indirect"),
        "sort 20000 --device gpu".into(),
        "relay 20000".into(),
        "relay 20000 --without chains".into(),
        "relay 20000 --sync portable".into(),
    ] {
        let mut command = taskfront(&arguments);
        command
            .env("VK_LAYER_PATH", tools().join("share/vulkan/explicit_layer.d"))
            .env("LD_LIBRARY_PATH", tools().join("lib"));
        command.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation").env("VK_LOADER_DEBUG", "layer");
        let ran = run(&mut command);
        let output = ran.stdout + &ran.stderr;
        let is_loaded = output
            .lines()
            .any(|line| line.contains("Inserted device layer") && line.contains("KHRONOS_validation"));
        assert!(is_loaded && ran.code == Some(0), "{arguments}\n{output}");
        // wgpu's own SPIR-V breaks this rule for any array outside a buffer (gfx-rs/wgpu#7696).
        let is_wgpus =
            |line: &str| arguments.contains("portable") && line.contains("VUID-StandaloneSpirv-None-10684");
        let findings =
            output.lines().filter(|line| line.contains("Validation Error") || line.contains("VUID"));
        assert_eq!(findings.filter(|line| !is_wgpus(line)).collect::<Vec<_>>(), [""; 0], "{arguments}");
    }
}

#[test]
#[ignore = "needs the tools of scripts/test"]
fn tint_takes_a_printed_shader_as_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let print = |(number, arguments)| {
        let file = folder.path().join(format!("{number}.wgsl"));
        let printed = run(&mut taskfront(&format!("run {arguments} --print-shader"))).stdout;
        assert!(printed.contains("fn tf_epoch"), "{arguments}");
        std::fs::write(&file, printed).map(|()| file).unwrap()
    };
    let runs = ["examples/fib.wgsl", "examples/programs/clique.wgsl --sync portable --override K=4"];
    assert_eq!(tint(&Vec::from_iter(runs.into_iter().enumerate().map(print))), "");
}
