//! `taskfront run` on users' programs, with no Vulkan driver.

use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{run, without_adapter};

fn example(folder: &TempDir, name: &str, arguments: &str) -> Value {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/programs").join(name);
    run(without_adapter("run --json").arg(file).args(arguments.split_whitespace()).current_dir(folder)).json()
}

fn words<T: bytemuck::Pod>(folder: &TempDir, name: &str) -> Vec<T> {
    bytemuck::pod_collect_to_vec(&std::fs::read(folder.path().join(name)).unwrap())
}

fn folder_with<const N: usize>(files: [(&str, &[u8]); N]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

#[test]
fn sudoku_counts_its_solutions() {
    let folder = folder_with([("puzzle.bin", include_bytes!("../../../examples/programs/sudoku.bin"))]);
    assert_eq!(
        example(&folder, "sudoku.wgsl", "--task start --load puzzle=puzzle.bin")["results"]["solutions"],
        94
    );
}

#[test]
fn the_cliques_of_a_complete_graph_are_all_its_subsets() {
    let edges = String::from_iter((0..40).flat_map(|a| (0..a).map(move |b| format!("v{a},v{b}\n"))));
    let folder = folder_with([("complete.csv", edges.as_bytes())]);
    let arguments = "--graph complete.csv --undirected --override K=5";
    assert_eq!(example(&folder, "clique.wgsl", arguments)["results"]["cliques"], 658_008);
}

#[test]
fn the_picture_of_mandelbrots_set_is_nearly_that_of_every_pixel() {
    let folder = folder_with([]);
    example(
        &folder,
        "mandelbrot.wgsl",
        "parent=0,0 side=512 --count 4 --zero image=4MiB --fuel 2000000 --save image=image.bin --save image=image.png --width 1024",
    );
    let dwell = |pixel: usize| {
        let c = [(pixel % 1024) as f32 * (3.0 / 1024.0) - 2.25, (pixel / 1024) as f32 * (3.0 / 1024.0) - 1.5];
        let orbit = std::iter::successors(Some(c), |[x, y]| Some([x * x - y * y + c[0], 2.0 * x * y + c[1]]));
        orbit.take(512).take_while(|[x, y]| x * x + y * y < 4.0).count() as u32
    };
    // The method fills a square whose border is of one colour, and so misses a few specks.
    let image = words::<u32>(&folder, "image.bin");
    assert!((0..1 << 20).step_by(7).filter(|&pixel| image[pixel] != dwell(pixel)).count() < 10);
    let (size, _, greys) = crate::files::buffers::picture(&folder.path().join("image.png"));
    assert_eq!(size, [1024; 2]);
    assert!(
        greys
            .iter()
            .zip(image)
            .all(|(&grey, dwell)| f32::from(grey) == (dwell as f32 / 512.0 * 255.0).round())
    );
}

#[test]
fn barnes_and_huts_forces_are_near_a_direct_sum() {
    let mut random = fastrand::Rng::with_seed(4);
    let mut place = || (0..3).map(|_| 2.0 * random.f32() - 1.0).sum::<f32>();
    let bodies = Vec::from_iter((0..5000).map(|_| [place(), place(), place(), 2e-4]));
    let folder = folder_with([("bodies.bin", bytemuck::cast_slice(&bodies))]);
    let buffers = "--zero order=20000 --zero acc=80000 --load bodies=bodies.bin --save acc=acc.bin";
    example(&folder, "barnes_hut.wgsl", &format!("--task start extent=8 --override THETA=0.3 {buffers}"));
    let length = |v: [f32; 3]| v.iter().map(|part| part * part).sum::<f32>().sqrt();
    for (body, found) in bodies.iter().zip(words::<[f32; 4]>(&folder, "acc.bin")).step_by(50) {
        let pull = |other: &[f32; 4], k: usize| {
            let gap = [0, 1, 2].map(|k| other[k] - body[k]);
            gap[k] * other[3] / (length(gap).powi(2) + 1e-4).powf(1.5)
        };
        let direct = [0, 1, 2].map(|k| bodies.iter().map(|other| pull(other, k)).sum::<f32>());
        assert!(
            length([0, 1, 2].map(|k| found[k] - direct[k])) < 0.02 * length(direct),
            "{found:?} {direct:?}"
        );
    }
}

#[test]
fn a_default_run_has_a_gpus_fields_and_the_flags_choose_the_code() {
    let folder = folder_with([]);
    let fib = |flags| example(&folder, "../fib.wgsl", &format!("n=20 {flags}"));
    let json = fib("-T 3 --trace trace.json --checkpoint run.ck");
    assert_eq!(
        [&json["value"], &json["device"], &json["workgroups"], &json["epochs"]],
        [&json!(6765), &json!("cpu"), &json!(3), &json!(0)]
    );
    assert!(json["adapter"]["name"] == "CPU" && json["lane_utilization"].as_f64() <= Some(1.0), "{json}");
    assert!(std::fs::read_to_string(folder.path().join("trace.json")).unwrap().contains("busy"));

    let serial = fib("--device serial");
    assert!(serial["device"] == "serial" && serial["workers"].as_array().unwrap().len() == 1, "{serial}");
    let portable = fib("--cpu-path portable --verify");
    assert!(
        portable["cpu_path"] == "portable" && portable["verified"] == true && portable["same_driver"] == true,
        "{portable}"
    );
    run(without_adapter("run examples/fib.wgsl n=2 --policy direct").current_dir(env!("CARGO_MANIFEST_DIR")))
        .assert_failed(1, "no GPU adapter");
}
