//! Buffers from `.npy` files and graphs, and to pictures and tables. The Python tests hold `.npy` and CSV to numpy and pandas themselves.

use std::fs;
use std::path::Path;

use png::ColorType;
use serde_json::json;
use tempfile::TempDir;

use crate::support::{Ran, run, taskfront};

/// Runs a task that does nothing, in a program that has these `declarations`. On Linux it has too little memory to believe a lie.
fn command(folder: &TempDir, declarations: &str, arguments: &str) -> Ran {
    let text = format!("{declarations}\n/// @task\nfn idle() {{}}");
    fs::write(folder.path().join("p.wgsl"), text).unwrap();
    let mut command = taskfront(&format!("run p.wgsl --device cpu --threads 1 --json {arguments}"));
    #[cfg(target_os = "linux")]
    crate::support::with_limit(&mut command, libc::RLIMIT_DATA, 512 << 20);
    run(command.current_dir(folder))
}

fn buffer(ty: &str) -> String {
    format!("struct Body {{ place: vec3f, id: u32 }}\n@group(0) @binding(0) var<storage> b: {ty};")
}

fn npy(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

/// The size, the type and the bytes of a PNG file's pixels.
pub fn picture(path: &Path) -> ([u32; 2], ColorType, Vec<u8>) {
    let mut reader = png::Decoder::new(std::io::Cursor::new(fs::read(path).unwrap())).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut pixels).unwrap();
    ([frame.width, frame.height], frame.color_type, pixels)
}

#[test]
fn an_array_gets_its_padding_and_loses_it_again() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.npy"), npy("'>i2'", "(2, 3)", &[0, 1, 0, 2, 0, 3, 1, 0, 255, 255, 0, 6]))
        .unwrap();
    command(&folder, &buffer("array<vec3f>"), "--load b=a.npy --save b=b.bin --save b=b.npy").json();
    let saved = |name: &str| fs::read(folder.path().join(name)).unwrap();
    assert_eq!(saved("b.bin"), bytemuck::cast_slice::<f32, u8>(&[1., 2., 3., 0., 256., -1., 6., 0.]));
    assert!(saved("b.npy").ends_with(bytemuck::cast_slice::<f32, u8>(&[1., 2., 3., 256., -1., 6.])));
}

#[test]
fn a_cut_or_lying_array_is_refused_with_its_cause() {
    let (folder, whole) = (tempfile::tempdir().unwrap(), npy("'<u4'", "(2,)", &[0; 8]));
    let mut files = vec![
        (npy("'<u4'", "(1000000000,)", &[0; 8]), "is truncated: it has 8 of the 4000000000 bytes"),
        (npy("'<u4'", "(1,)", &[0; 8]), "has more than the 4 bytes"),
        (npy("'<u4'", "(4294967296, 4294967296)", &[]), "promises more bytes than a file can have"),
        (npy("'<u4'", "(0, 9223372036854775807)", &[]), "promises more bytes than a file can have"),
        (npy("[('b', '<u4', (4611686018427387904, 0))]", "(1,)", &[]), "but the type needs ()"),
        (npy("'<u4'", "(-1,)", &[]), "has a header that cannot be read"),
        (npy("'<u4'", "(0,)", &[]), "the array is empty"),
        (npy("'|V0'", "(1000000000000,)", &[]), "has raw bytes"),
        (npy("'|O'", "(1,)", b"\x80\x03cos\nsystem\n."), "pickled Python objects, which are never loaded"),
        (npy("[('b', '<u4'), ('c', '|O')]", "(1,)", &[0; 12]), "pickled"),
        (npy(&"[".repeat(9000), "(1,)", &[]), "brackets are more than 12 deep"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(), "a header of 4294967295 bytes"),
        (b"1,2,3\n".to_vec(), "does not start as a .npy file does"),
        (npy("'<f4'", "(1, 2)", bytemuck::cast_slice(&[1_f32, 2.5])), "`u32` cannot hold 2.5, at [0][1]"),
    ];
    files.extend([0, 7, 9, 30, whole.len() - 1].map(|length| (whole[..length].to_vec(), "is truncated")));
    for (bytes, cause) in files {
        fs::write(folder.path().join("a.npy"), bytes).unwrap();
        command(&folder, &buffer("array<u32>"), "--load b=a.npy").assert_failed(2, cause);
    }
}

#[test]
fn a_header_names_each_column_and_is_read_back() {
    let (folder, bodies) = (tempfile::tempdir().unwrap(), buffer("array<Body>"));
    command(&folder, &bodies, "b=1,2,0.1,7 --save b=b.csv --header").json();
    assert_eq!(
        fs::read_to_string(folder.path().join("b.csv")).unwrap(),
        "place.x,place.y,place.z,id\n1.0,2.0,0.1,7\n"
    );
    fs::write(folder.path().join("a.csv"), "id,name,place_2,place_1,place_0\n7,Vega,0.1,2,1\n").unwrap();
    assert!(
        command(&folder, &bodies, "--load b=a.csv --save b=c.csv --header")
            .stderr
            .contains("no member for `name`")
    );
    assert_eq!(
        fs::read(folder.path().join("b.csv")).unwrap(),
        fs::read(folder.path().join("c.csv")).unwrap()
    );

    fs::write(folder.path().join("a.csv"), "M,m\n2,1\n").unwrap();
    command(
        &folder,
        &format!("struct Pair {{ m: u32, M: u32 }}\n{}", buffer("array<Pair>")),
        "--load b=a.csv --save b=c.csv",
    )
    .json();
    assert_eq!(fs::read_to_string(folder.path().join("c.csv")).unwrap(), "1,2\n");
    command(&folder, &bodies, "b=1,2,3,4 --save b=b.npy --header")
        .assert_failed(2, "--header is for a text file");
}

#[test]
fn a_buffer_is_a_picture_of_greys_or_of_colours() {
    let folder = tempfile::tempdir().unwrap();
    for (ty, numbers, colour, pixels) in [
        ("f32", "-1,0,nan,3", ColorType::Grayscale, &[0, 64, 0, 255][..]),
        ("i32", "5,5,5,5", ColorType::Grayscale, &[0; 4]),
        ("vec3f", "1,0,0.5,2,-1,0", ColorType::Rgb, &[255, 0, 128, 255, 0, 0]),
        ("vec4u", "1,2,3,4,300,0,0,255", ColorType::Rgba, &[1, 2, 3, 4, 255, 0, 0, 255]),
        ("u32", "0xff030201,0xff000000", ColorType::Rgba, &[1, 2, 3, 255, 0, 0, 0, 255]),
    ] {
        command(&folder, &buffer(&format!("array<{ty}>")), &format!("b={numbers} --save b=b.png --width 2"))
            .json();
        let size = [2, (pixels.len() / colour.samples() / 2) as u32];
        assert_eq!(picture(&folder.path().join("b.png")), (size, colour, pixels.into()), "{ty}");
    }
    for (ty, arguments, cause) in [
        ("u32", "b=1,2,3 --save b=c.png --width 2", "`b` has 3 elements, which are not whole rows of 2"),
        ("u32", "b=1,2,3 --save b=c.png", "--width"),
        ("Body", "b=1,2,3,4 --save b=c.png --width 1", "cannot be a picture"),
    ] {
        command(&folder, &buffer(&format!("array<{ty}>")), arguments).assert_failed(2, cause);
    }
}

#[test]
fn a_graph_fills_a_programs_buffers() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("g.csv"), "from,to,km,lanes\nb,a,0.5,1\nb,c,2,2\n").unwrap();
    let program = |weight: &str| {
        format!(
            "@group(0) @binding(0) var<storage> offsets: array<u32>;
            @group(0) @binding(1) var<storage> targets: array<u32>;
            @group(0) @binding(2) var<storage> weights: array<{weight}>;
            /// @range
            fn row(v: u32) -> vec2f {{
                var sums = vec2f();
                for (var arc = offsets[v]; arc < offsets[v + 1]; arc++) {{ sums += vec2(f32(targets[arc]), f32(weights[arc])); }}
                return sums;
            }}"
        )
    };
    for (weight, flags, expected) in [
        ("f32", "weight=km", json!([[0., 0.], [2., 2.5], [0., 0.]])),
        ("f64", "weight=km --undirected --vertices v.txt", json!([[1., 0.5], [2., 2.5], [1., 2.]])),
        ("u32", "source,target,_,weight --count 2", json!([[0., 0.], [2., 3.]])),
    ] {
        assert_eq!(
            command(&folder, &program(weight), &format!("--graph g.csv --columns {flags}")).json()["value"],
            expected
        );
    }
    assert_eq!(fs::read_to_string(folder.path().join("v.txt")).unwrap(), "vertex\n\"a\"\n\"b\"\n\"c\"\n");
    fs::write(folder.path().join("loops.csv"), "0,1\n1,1\n").unwrap();
    let ran = command(&folder, &program("u32"), "--graph loops.csv");
    assert!(ran.stderr.contains("loops.csv: self-loops are left out, and it has 1"), "{}", ran.stderr);
    for (program, flags, cause) in [
        (
            program("u32"),
            "--columns weight=km",
            "cannot hold 0.5, which is the weight of the arc from `b` to `a`",
        ),
        (program("f32"), "--columns weight=km --zero targets=8", "--graph fills this buffer"),
        (program("f32"), "--vertices g.csv", "would replace"),
        (buffer("u32"), "b=1", "the program has no buffer `offsets`"),
    ] {
        command(&folder, &program, &format!("--graph g.csv {flags}")).assert_failed(2, cause);
    }
}
