//! The files that `--load` reads.

use taskfront_files::numbers::{Numbers, Reader};
use taskfront_shaders::{Program, Source};

use super::graphs::as_people_save;

/// What a buffer `b` of type `ty` holds, given this file and `--columns`.
pub fn load(ty: &str, file: impl AsRef<[u8]>, columns: &str) -> Result<Numbers, String> {
    let wgsl = format!(
        "struct Point {{ x: i32, y: i32 }}\nstruct Body {{ place: vec2f, mass: f32 }}\n\
         @group(0) @binding(0) var<storage> b: {ty};\n/// @task\nfn t() {{}}"
    );
    let program = Program::parse(Source::new("p", wgsl)).unwrap();
    let (shape, columns) = (
        program.bindings[0].shape.as_ref().unwrap(),
        Vec::from_iter(columns.split_terminator(',').map(String::from)),
    );
    let reader = Reader { name: "f", buffer: "b", shape, columns: &columns, most_bytes: 1000 };
    reader.read(file.as_ref()).map_err(|error| error.to_string())
}

#[track_caller]
fn numbers<T: bytemuck::Pod>(ty: &str, file: impl AsRef<[u8]>, columns: &str) -> Vec<T> {
    bytemuck::pod_collect_to_vec(&load(ty, file, columns).unwrap().bytes)
}

#[test]
fn a_file_as_people_save_it_has_the_same_numbers() {
    let layouts = [
        "1 -2 30 4 5 6",
        "1 -2 30; 4 5 6",
        "1 -2 30, 4 5 6",
        "# numpy's header\n1.000000000000000000e+00 -2.0 3e1\n4 +5 6",
        "1\t-2\t30\t\n4\t5\t6\t\n",
        "1,-2,30,\n4,5,6,\n",
        "b\n1\n-2\n30\n4\n5\n6",
        ",b\n0,1\n1,-2\n2,30\n3,4\n4,5\n5,6",
    ];
    for saved in as_people_save("1 -2 30\n4 5 6\n").into_iter().chain(layouts.map(Vec::from)) {
        let shown = String::from_utf8_lossy(&saved);
        assert_eq!(numbers::<i32>("array<i32>", &saved, ""), [1, -2, 30, 4, 5, 6], "{shown}");
        assert_eq!(numbers::<f32>("array<f32>", &saved, ""), [1.0, -2.0, 30.0, 4.0, 5.0, 6.0], "{shown}");
    }
    assert_eq!(numbers::<u32>("array<u32>", "0xff 4.294967295e9", ""), [255, u32::MAX]);
}

#[test]
fn a_header_or_the_user_names_the_members() {
    for (file, columns) in [
        ("x,y\n1,2\n3,4", ""),
        ("Y;X\n2;1\n4;3", ""),
        ("# y x\n2 1\n4 3", ""),
        (",y,x\n0,2,1\n1,4,3", ""),
        ("2 1\n4 3", "y,x"),
        ("north,town,east\n2,\"Ashby,\nNorth\",1\n4,Brill,3", "y,_,x"),
    ] {
        assert_eq!(numbers::<i32>("array<Point>", file, columns), [1, 2, 3, 4], "{file}");
    }
    assert_eq!(numbers::<f32>("array<Body>", "mass,place_y,place_x\n3,2,1", ""), [1.0, 2.0, 3.0, 0.0]);
    assert_eq!(numbers::<f32>("array<vec2f>", "y x\n2 1", ""), [1.0, 2.0]);
}

#[test]
fn a_file_that_could_be_misread_is_refused_with_its_line() {
    for (ty, file, expected) in [
        ("f32", "1\t2\t3\n4\t\t6", "f:2: a cell is empty"),
        ("f32", "1\t2\t3\n4\t5\t\n", "f:2: a cell is empty"),
        ("f32", "1,2,3\n,5,6", "f:2: a cell is empty"),
        ("f32", "1\n\"\"\n3", "f:2: the cell is empty"),
        ("f32", "1,5\t2,5\n3,25\t4", "f:1: the f32 `1,5` is not a number: write a point for a decimal comma"),
        ("f32", "1,5 2,5", "decimal comma"),
        ("f32", "1,5;2", "decimal comma"),
        ("f32", "\"1,5\",\"2,5\"", "decimal comma"),
        ("f32", "1,5\n2\n3,25", "f:1: the commas could be decimal commas"),
        ("f32", "1,5\n2,05", "f:1: the commas could be decimal commas"),
        ("u32", "900\n1,200\n12,500", "f:2: the commas could be decimal commas, or part the thousands"),
        ("u32", "1 200;5", "`1 200` could be in thousands"),
        ("u32", "1.200\n5", "`1.200` could be in thousands"),
        ("u32", "1\n2.5", "f:2: the u32 `2.5` is not a whole number"),
        ("u32", "4294967296", "past the limit"),
        ("i32", "2147483648", "out of range"),
        ("f32", "1e39", "too large"),
        ("f32", "NA\n2", "f:1: the f32 `NA` is not a number"),
        ("f32", "1\n#N/A\n2", "f:2: the f32 `#N/A` is not a number"),
        ("f32", "1 2\n\"3 4\n5 6", "f:2: a quote that opens here is never closed"),
        ("f32", &"1 ".repeat(251), "past the limit of 1000 B"),
        (
            "Point",
            "lat,lon\n1,2",
            "f:1: this header does not match the members of `b`; name the columns in order, as in --columns b=x,y",
        ),
        ("Point", "# y lon\n1 2", "f:1: this header does not match"),
        ("Point", "x,y\n1,2\n3", "f:3: this row has 1 cells, but there are 2 columns"),
    ] {
        let message = load(&format!("array<{ty}>"), file, "").map(drop).expect_err(file);
        assert!(message.contains(expected), "{file}\n{message}");
    }
    assert!(load("array<Point>", "1 2", "x,z").unwrap_err().contains("--columns takes"));
    assert!(load("array<f32>", "1,5\n2,5", "").unwrap().notes.concat().contains("could be decimal commas"));
    for (ty, file, note) in [
        ("vec2f", "0,1\n2.5,3", "f:1: this row is read as numbers"),
        ("f32", "0\n2.5", "f:1: this row is read as numbers"),
        ("Point", "colour,x,y\n#ff0000,1,2\nred,3,4", "f:2: this line is taken for a comment"),
    ] {
        assert!(load(&format!("array<{ty}>"), file, "").unwrap().notes.concat().contains(note), "{file}");
    }
    assert!(load("array<vec2f>", "1,5\n2,5", "").unwrap().notes.is_empty());
}
