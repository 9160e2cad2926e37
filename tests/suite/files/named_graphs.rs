//! Graphs whose vertices have names, or whose weights are fractions.

use std::fs;

use serde_json::json;
use taskfront_files::graph::{AnyGraph, Graph, Id, Metric, Reader, Weight};

use super::graphs::as_people_save;
use crate::support::{run, taskfront};

type Arcs = Vec<(String, String, f64)>;

fn arcs_of<W: Weight>(graph: &Graph<W>) -> (Arcs, String) {
    let id = |vertex| match graph.id(vertex) {
        Id::Name(name) => name.to_owned(),
        number => number.to_string(),
    };
    let from =
        |source| graph.arcs_from(source).map(move |(target, weight)| (id(source), id(target), weight.into()));
    ((0..graph.vertices()).flat_map(from).collect(), graph.notes().concat())
}

/// The arcs, and the notes. Any of the `flags` but `named` is for `--columns`.
fn read(text: impl AsRef<[u8]>, flags: &str) -> Result<(Arcs, String), String> {
    let columns =
        &Vec::from_iter(flags.split_terminator(',').filter(|&flag| flag != "named").map(String::from));
    let arcs = Reader { name: "g", metric: Metric::Weights, columns, is_named: flags == "named" }
        .read(text.as_ref());
    Ok(match arcs.and_then(AnyGraph::of_file).map_err(|error| error.to_string())? {
        AnyGraph::Whole(graph) => arcs_of(&graph),
        AnyGraph::Fractional(graph) => arcs_of(&graph),
    })
}

fn arcs<const N: usize>(all: [(&str, &str, f64); N]) -> Arcs {
    all.map(|(source, target, weight)| (source.into(), target.into(), weight)).into()
}

#[test]
fn names_and_fractions_are_read_as_people_save_them() {
    let expected = arcs([("_1", "_2", 0.5), ("_2", "_3", 1250.25), ("_3", "_1", 2.0)]);
    for saved in as_people_save("_2 _3 1250.25\n_1 _2 0.5\n_3 _1 2\n") {
        let shown = String::from_utf8_lossy(&saved);
        assert_eq!(read(&saved, ""), Ok((expected.clone(), String::new())), "{shown}");
    }
    for (text, flags, [a, b, c]) in [
        ("from,to,km\nA,B,0.5\nB,C,2", "weight=km", ["A", "B", "C"]),
        ("New York\tOslo\t0,5\nOslo\tSão Paulo\t2", "", ["New York", "Oslo", "São Paulo"]),
        ("Doe, J.;Roe, R.;0,5\nRoe, R.;Zoe;2", "", ["Doe, J.", "Roe, R.", "Zoe"]),
        ("c d 0.5\nd e 2", "", ["c", "d", "e"]),
        ("Bonn,Kiel; DE,0.5\nKiel; DE,Ulm,2", "", ["Bonn", "Kiel; DE", "Ulm"]),
        ("0,1,2\na,b,0.5\nb,c,2", "source=0,target=1,weight=2", ["a", "b", "c"]),
        ("a b 0,5\nb c 2", "", ["a", "b", "c"]),
        ("\"a, 1\",\"b \"\"2\"\"\",\"0,5\"\n\"b \"\"2\"\"\",c,2", "", ["a, 1", "b \"2\"", "c"]),
        ("Nan,inf,0.5\ninf,sink,2", "", ["Nan", "inf", "sink"]),
        ("007,07,0.5\n07,x,2", "named", ["007", "07", "x"]),
        ("7,a,0.5\na,source,2", "", ["7", "a", "source"]),
        (",source,target,weight\n0,a,b,0.5\n1,b,c,2", "", ["a", "b", "c"]),
        ("a b {'weight': 0.5}\nb c {'weight': 2}", "", ["a", "b", "c"]),
        ("%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 5e-1\n2 3 2\n", "", ["1", "2", "3"]),
    ] {
        assert_eq!(read(text, flags), Ok((arcs([(a, b, 0.5), (b, c, 2.0)]), String::new())), "{text}");
    }
    for (text, flags) in
        [("a,b\nb,c", ""), ("Source,Target\na,b\nb,c", ""), ("who,whom\na,b\nb,c", "source=who,target=whom")]
    {
        assert_eq!(
            read(text, flags),
            Ok((arcs([("a", "b", 1.0), ("b", "c", 1.0)]), String::new())),
            "{text}"
        );
    }
    assert_eq!(read("1 2 1e10\n2 3 0.5", "").unwrap().0[0].2, 1e10);
    assert_eq!(read("1\t2\t1,250\n2\t3\t0,5", "").unwrap().0[0].2, 1.25);
}

#[test]
fn what_could_be_misread_is_noted_or_refused_with_its_line() {
    for (text, expected) in [
        ("who,whom\na,b\nb,c", "g:1: this row is read as an arc, though no other has its names"),
        ("Zoë,b\nb,zoe\u{308}", "`Zoë` and `zoe"),
        ("A b,c\nc,A\u{a0}b.", "look alike, but are taken for two vertices"),
        ("a b 1\n#c #d 2\nb d 1", "g:2: this line is taken for a comment"),
        ("0,1,2\na,b,1.5\nb,c,2", "g:1: no column is named `source`, so `0` is taken for it"),
        ("a,b\n#rust,b\nb,c", "g:2: this line is taken for a comment"),
        ("from,to\n#rust,b\nb,c", "g:2: this line is taken for a comment"),
        ("1;2;1,250\n2;3;7", "g:1: the weight `1,250` is taken to have a decimal comma"),
    ] {
        let (_, notes) = read(text, "").unwrap();
        assert!(notes.contains(expected), "{text}\n{notes}");
    }
    let in_three_words = Graph::read("g", &b"0,a,b\n1,b,c"[..], Metric::Hops).unwrap();
    assert!(in_three_words.notes().concat().contains("g:1: of the 3 columns, the first are taken"));
    for (text, expected) in [
        (&b"a,b,1\nb,c,-0.5"[..], "g:2: the weight `-0.5` is negative"),
        (b"a;b;1\nb;c;-0,5", "g:2: the weight `-0,5` is negative"),
        (b"a,b,1\nb,c,inf", "g:2: the weight `inf` is past the limit"),
        (b"a,b,1\nb,c,0,5", "g:2: this row has 4 cells"),
        (b"a\tb\t7\nb\tc\t1,250", "g:2: the weight `1,250` could be in thousands"),
        (b"a\tb\t0,5\nb\tc\t1.250", "g:2: the weight `1.250` could be in thousands"),
        (b"from,to\n1,NA\n2,3", "g:2: the target's id `NA` is not a number"),
        (b"a,b,NA\nb,c,2", "g:1: the weight `NA` is not a number"),
        (br#""a \"x\"" "b" 1"#, "has a backslash before a quote"),
        (b"a,b\n,c", "g:2: the source's name is missing"),
        (b"a,b\nb,#N/A", "g:2: the target's name `#N/A` is a spreadsheet's error"),
        (b"a,b\nb,Z\xfcrich", "g:2: the target's name `Z\u{fffd}rich` is not UTF-8"),
        (b"a b\nb,c d", "g:2: this row's cells are not parted as the first arc's are"),
        (b"a b\nNew York b", "g:2: this row has 3 cells"),
        (b"a\tb\t1\nNew York\tb", "g:2: this row has 2 cells"),
        (b"1,2\n2,x", "g:2: the target's id `x` is not a number; if the vertices have names, say --named"),
    ] {
        let message = read(text, "").expect_err(expected);
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn names_are_written_back_as_text() {
    let folder = tempfile::tempdir().unwrap();
    let command = |arguments: &str| run(taskfront(arguments).current_dir(&folder));
    let written = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();
    fs::write(folder.path().join("g.csv"), "from,to,km\nann,=1+1,0.1\n=1+1,\"b,\"\"c\",0.2\n-4,@x,1\n")
        .unwrap();
    for device in ["cpu", "gpu", "serial"] {
        let ran =
            command(&format!("sssp g.csv --source ann --output d.csv --verify --json --device {device}"))
                .json();
        assert_eq!((&ran["max"], &ran["reached"]), (&json!(0.1 + 0.2), &json!(3)));
        let rows = "-4,inf\n\"'=1+1\",0.1\n\"'@x\",inf\n\"ann\",0\n\"b,\"\"c\",0.30000000000000004\n";
        assert_eq!(written("d.csv"), format!("vertex,distance\n{rows}"), "{device}");
    }
    command("components g.csv --output c.tsv --json").json();
    assert!(written("c.tsv").contains("\"ann\"\t\"'=1+1\"\n"));
    assert_eq!(command("check sssp g.csv --source ann --schedules 2 --json").json()["verdict"], "race-free");
    command("bfs g.csv --source Ann")
        .assert_failed(2, "--source: no vertex is named `Ann`, but one is named `ann`");

    fs::write(folder.path().join("far.csv"), "c,b,4000000000\nb,a,4000000000\n").unwrap();
    command("sssp far.csv --source c").assert_failed(2, "far.csv:2: the distance to `a` overflows");
}
