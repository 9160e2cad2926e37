//! No command loses a file, or leaves one cut short.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::support::{Ran, run, taskfront, with_limit};

const DOUBLE: &str = "@group(0) @binding(0) var<storage, read_write> x: array<u32>;
/// @emit
fn seen(i: u32) {}
/// @range
fn t(i: u32) { x[i] *= 2; }";
const RUN: &str = "run p.wgsl --count 3";

fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let path: String = (1..300).map(|vertex| format!("{vertex} {}\n", vertex + 1)).collect();
    for (name, text) in
        [("g.txt", &*path), ("k.txt", "1 5\n3 4\n"), ("p.wgsl", DOUBLE), ("x.txt", &"7\n".repeat(300))]
    {
        fs::write(folder.path().join(name), text).unwrap();
    }
    fs::create_dir(folder.path().join("sub")).unwrap();
    fs::hard_link(folder.path().join("g.txt"), folder.path().join("hard")).unwrap();
    for (target, link) in [("g.txt", "soft"), ("new", "dangling"), (".", "here")] {
        symlink(target, folder.path().join(link)).unwrap();
    }
    folder
}

fn contents(folder: &TempDir) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    fs::read_dir(folder).unwrap().flatten().map(|entry| (entry.path(), fs::read(entry.path()).ok())).collect()
}

fn within(folder: &TempDir, arguments: &str) -> Ran {
    run(taskfront(arguments).current_dir(folder))
}

#[test]
fn an_output_that_is_an_input_or_another_output_is_refused_before_the_run() {
    let folder = folder();
    assert_eq!(within(&folder, "uts T3L --device cpu --timeout 20ms --checkpoint y").code, Some(3));
    let before = contents(&folder);
    for arguments in [
        "bfs g.txt --trace g.txt",
        "bfs g.txt --output ./sub/../g.txt",
        "sssp soft --output hard",
        "components g.txt --checkpoint here/soft",
        "knapsack k.txt --trace k.txt",
        "compare bfs g.txt --svg g.txt",
        "bfs g.txt --output new --trace dangling",
        "fib 3 --trace new --trace here/new",
        "uts T3L --timeout 200ms --checkpoint new --trace new",
        "uts T3L --resume y --trace y",
        "uts T3L --checkpoint new --verify --trace new.verify",
        &format!("{RUN} x=1,2,3 --save x=p.wgsl"),
        &format!("{RUN} --load x=x.txt --save seen=x.txt"),
        &format!("{RUN} --load x=x.txt --save x=new --save seen=new"),
        &format!("{RUN} --load x=x.txt --checkpoint x.txt"),
    ] {
        within(&folder, arguments).assert_failed(2, "would replace");
        assert!(contents(&folder) == before, "{arguments}");
    }
    assert_eq!(
        within(&folder, "uts T3L --device cpu --timeout 20ms --resume y --checkpoint ./y").code,
        Some(3)
    );
    within(&folder, &format!("{RUN} --load x=x.txt --save x=here/x.txt --json")).json();
    assert!(fs::read_to_string(folder.path().join("x.txt")).unwrap().starts_with("14\n14\n14\n7\n"));
}

#[test]
fn text_is_not_written_under_the_name_of_another_format() {
    let folder = folder();
    for (arguments, format) in [
        (&*format!("{RUN} x=1,2,3 --save x=out.jpg"), ".jpg"),
        (&format!("{RUN} x=1,2,3 --save x=out.NPZ"), ".npz"),
        ("bfs g.txt --output out.png", ".png"),
        ("bfs g.txt --output out.json", ".json"),
        ("fib 3 --trace out.png", ".png"),
        ("compare fib 3 --svg out.pdf", ".pdf"),
    ] {
        within(&folder, arguments).assert_failed(2, &format!("cannot write a {format} file"));
    }
}

/// A limit on the size of files fails a write part of the way through, as a full disk does.
#[test]
fn a_failed_write_leaves_the_old_file_whole() {
    let folder = folder();
    let before = contents(&folder);
    for arguments in [
        &format!("{RUN} --load x=x.txt --save x=x.txt"),
        "bfs g.txt --device cpu --output x.txt",
        "fib 20 --device cpu --trace x.txt",
    ] {
        let mut command = taskfront(arguments);
        command.current_dir(&folder).env("MESA_SHADER_CACHE_DISABLE", "true");
        let ran = run(with_limit(&mut command, libc::RLIMIT_FSIZE, 100));
        assert!(ran.code == Some(1) && ran.stderr.contains("File too large"), "{arguments}: {}", ran.stderr);
        assert!(contents(&folder) == before, "{arguments}");
    }
}

#[test]
fn links_permissions_devices_and_pipes_are_kept() {
    let folder = folder();
    let at = |name| folder.path().join(name);
    fs::set_permissions(at("x.txt"), fs::Permissions::from_mode(0o640)).unwrap();
    within(&folder, "bfs g.txt --output dangling --trace x.txt --json").json();
    assert!(at("dangling").is_symlink() && fs::read_to_string(at("new")).unwrap().ends_with("300\t299\n"));
    assert_eq!(at("x.txt").metadata().unwrap().permissions().mode() & 0o777, 0o640);

    let piped = within(&folder, "bfs g.txt --output /dev/stdout --trace /dev/null --trace /dev/null").stdout;
    assert!(piped.starts_with("vertex\tdistance\n1\t0\n") && piped.contains("300 reached"), "{piped}");
    run(taskfront("bfs g.txt --output /dev/stdout")
        .current_dir(&folder)
        .stdout(fs::File::create(at("log")).unwrap()));
    let logged = fs::read_to_string(at("log")).unwrap();
    assert!(logged.starts_with("vertex\tdistance\n1\t0\n") && logged.contains("300 reached"), "{logged}");

    assert!(Command::new("mkfifo").arg(at("pipe")).status().unwrap().success());
    let reader = std::thread::spawn({
        let pipe = at("pipe");
        move || fs::read_to_string(pipe).unwrap()
    });
    within(&folder, "bfs g.txt --output pipe --json").json();
    assert_eq!(reader.join().unwrap().lines().count(), 301);
}
