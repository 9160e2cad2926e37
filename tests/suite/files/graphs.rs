//! Graph files as people save them, and what is said of those that are wrong.

use std::io::Write;

use taskfront_files::graph::{Ids, Reader, Weights};
use taskfront_kernels::graphs::{Graph, Metric};

pub const MATRIX: &str = "%%MatrixMarket matrix coordinate integer general\n% four vertices\n4 4 6\n1 2 7\n2 3 0\n1 2 5\n3 3 1\n4 1 12\n3 1 9\n";
pub const DIMACS: &str =
    "c four vertices\np sp 4 6\na 1 2 7\nc between\na 2 3 0\na 1 2 5\na 3 3 1\na 4 1 12\na 3 1 9\n";
pub const LIST: &str = "# four vertices\n1 2 7\n2 3 0\n1 2 5\n3 3 1\n4 1 12\n3 1 9\n";
const ARCS: [(u64, u64, u32); 4] = [(1, 2, 5), (2, 3, 0), (3, 1, 9), (4, 1, 12)];

pub fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn read(bytes: impl AsRef<[u8]>, metric: Metric) -> Result<Vec<(u64, u64, u32)>, String> {
    let graph = &Graph::read("g", bytes.as_ref(), metric).map_err(|error| error.to_string())?;
    let id = |vertex| graph.id(vertex).to_string().parse().unwrap();
    let arcs = |source| graph.arcs_from(source).map(move |(target, weight)| (id(source), id(target), weight));
    Ok((0..graph.vertices()).flat_map(arcs).collect())
}

/// The ways in which the same numbers get saved. Padding brings the reader's quick way into use.
pub fn as_people_save(text: &str) -> Vec<Vec<u8>> {
    let rows = |change: &dyn Fn(&str) -> String| {
        let row = |line: &str| if line.starts_with(['%', '#', 'c']) { line.into() } else { change(line) };
        text.lines().map(|line| row(line) + "\n").collect::<String>()
    };
    let mut forms = vec![
        text.to_owned(),
        text.trim_end().into(),
        text.to_uppercase(),
        text.to_lowercase(),
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        format!("\n  \n{}", text.replace('\n', "\n\n")),
        rows(&|row| format!("  {}\t ", row.replace(' ', "   "))),
        rows(&|row| format!("{row} # why\n% and so\n#")),
        rows(&|row| format!("\"{}\"\n,,", row.replace(' ', "\",\""))),
    ];
    forms.extend(["\t", ",", ";", ", ", " ; "].map(|separator| rows(&|row| row.replace(' ', separator))));
    let padded: Vec<_> = forms.iter().map(|form| format!("{form}\n#{}\n", "-".repeat(70))).collect();
    let (start, end) = text.split_at(text.len() / 2);
    forms
        .into_iter()
        .chain(padded)
        .map(String::into_bytes)
        .chain([gzip(text), [gzip(start), gzip(end)].concat()])
        .collect()
}

#[test]
fn a_file_as_people_save_it_is_the_same_graph() {
    for saved in [MATRIX, DIMACS, LIST].into_iter().flat_map(as_people_save) {
        let shown = String::from_utf8_lossy(&saved);
        assert_eq!(read(&saved, Metric::Weights), Ok(ARCS.into()), "{shown}");
        assert_eq!(
            read(&saved, Metric::Hops),
            Ok(ARCS.map(|(source, target, _)| (source, target, 1)).into()),
            "{shown}"
        );
    }
    assert_eq!(
        read(MATRIX.replace(" 12\n", " 1.2e1\n").replace(" 5\n", " +5.0\n"), Metric::Weights),
        Ok(ARCS.into())
    );
}

#[test]
fn a_header_row_names_an_edge_lists_columns() {
    for (header, row) in [
        ("source,target,weight", "S,T,W"),
        ("From Node\tTo Node\tMiles", "S\tT\tW"),
        ("u v w", "S T W"),
        ("c,d,total", "S,T,W"),
        ("\"weight\";\"to\";\"from\"", "W;T;S"),
        (",src,dst,cost", "8,S,T,W"),
        ("Source,Target,Type,Id,Label,Weight", "S,T,Directed,3,,W.0"),
        ("to_id,from_id,length_m", "T,S,W"),
        ("id,source,target,w", "9,S,T,W"),
        ("edge_id,node1,node2,km", "9,S,T,W"),
        ("Unnamed: 0,u,v,key,edge_weight", "9,S,T,0,W"),
        ("source_type,source_id,target_id,district,cost", "9,S,T,9,W"),
        ("\"target id\" \"source id\" \"year\" \"weight (km)\"", "\"9\" T S 1999 W"),
        ("\tsource\ttarget\tweight", "0\tS\tT\tW"),
        (",0,1,2", "9,S,T,W"),
        ("sep=;\nfrom;to;cost", "S;T;W"),
        ("#,source,target,weight", "9,S,T,W"),
        ("# weight source target", "W S T"),
        ("# from a table", "S T W"),
        ("", "S T {'colour': 'red', 'weight': W}"),
        ("", "S T {'name': 'a, b: #1', 'length': np.float64(W.0), 'lanes': 2}"),
        ("", "S,T,{\"km\": W}"),
        ("source,target,data", "S,T,\"{'weight': W, 'x': 1}\""),
        ("name,source,target,weight", "\"Ashby, \"\"North\"\"\n5,6,7\",S,T,W"),
        ("source, name, target, weight", "S, \"a, b\", T, W"),
        ("name,source,target,weight", "12 O'Neil #4,S,T,W"),
        ("source;colour;target;weight", "S;#ff0000;T;W"),
        ("source\tname\ttarget\tweight", "S\tHigh St, north\tT\tW"),
        ("source\tname\ttarget\tweight", "S\t\tT\tW"),
        ("source name target weight", "S \"High St\" T W"),
        ("", "S\t\tT\t\tW"),
        ("", "S T\tW"),
    ] {
        let row = |(s, t, w): (u64, u64, u32)| {
            row.replace('S', &s.to_string()).replace('T', &t.to_string()).replace('W', &w.to_string())
        };
        let text = format!("{header}\n{}\n#{}", ARCS.map(row).join("\n"), "-".repeat(70));
        assert_eq!(read(&text, Metric::Weights), Ok(ARCS.into()), "{text}");
    }
}

#[test]
fn an_edge_list_keeps_its_own_ids() {
    for ids in [[0, 1, 2, 3], [5, 64, 1000, 67_108_863], [0, 67_108_864, 1 << 40, u64::MAX]] {
        let expected =
            ARCS.map(|(source, target, weight)| (ids[source as usize - 1], ids[target as usize - 1], weight));
        let text: String = expected
            .iter()
            .rev()
            .map(|(source, target, weight)| format!("{source} {target} {weight}\n"))
            .collect();
        assert_eq!(read(&text, Metric::Weights), Ok(expected.into()));
        assert_eq!(Graph::read("g", text.as_bytes(), Metric::Hops).unwrap().vertices(), 4);
    }
}

#[test]
fn a_symmetric_matrix_is_mirrored_and_only_distances_need_sound_weights() {
    for (field, symmetry, value) in [
        ("pattern", "symmetric", ""),
        ("real", "skew-symmetric", " -0.5"),
        ("complex", "hermitian", " 1e-3 2"),
    ] {
        let text =
            format!("%MatrixMarket matrix coordinate {field} {symmetry}\n5 5 2\n3 1{value}\n2 2{value}\n");
        assert_eq!(read(&text, Metric::Hops), Ok(vec![(1, 3, 1), (3, 1, 1)]));
        assert_eq!(read(&text, Metric::Weights).is_ok(), value.is_empty());
    }
}

#[test]
fn a_bad_file_is_refused_with_its_cause_and_line() {
    let padding = "\n".repeat(70);
    for (text, old, new, expected) in [
        (MATRIX, "3 1 9\n", "", "the file is truncated: it has 5 of the 6 entries that line 3 promises"),
        (MATRIX, "3 1 9\n", "3 1", "g:9: the weight is missing"),
        (MATRIX, "4 4 6", "4 4 5", "g:9: there are more entries than the 5"),
        (MATRIX, "4 1 12", "5 1 12", "g:8: the id 5 is out of range: line 3 allows 1 to 4"),
        (MATRIX, "4 1 12", "4 0 12", "g:8: the id 0 is out of range"),
        (MATRIX, " 12", " -12", "g:8: the weight `-12` is negative"),
        (MATRIX, " 12", " nan", "g:8: the weight `nan` is not a number"),
        (MATRIX, " 12", " 4294967295", "g:8: the weight `4294967295` is past the limit of 4294967294"),
        (MATRIX, " 12", " 1 2", "g:8: `2` is one cell more"),
        (MATRIX, "4 4 6", "4 5 6", "g:3: the matrix is 4 by 5"),
        (MATRIX, "4 4 6", "0 0 0", "g:3: the graph has no vertices"),
        (
            MATRIX,
            "4 4 6",
            "999999999999 999999999999 6",
            "g:3: the count of vertices `999999999999` is past the limit of 268435456",
        ),
        (MATRIX, "4 4 6", "4 4 1e30", "g:3: the count of entries `1e30` is past the limit"),
        (MATRIX, "%%MatrixMarket ", "%%Matrix Market ", "g:3: a Matrix Market file starts with"),
        (MATRIX, "coordinate", "array", "g:1: the banner's format is `array`"),
        (MATRIX, "general", "skew-symmetric", "g:4: the matrix is skew-symmetric"),
        (DIMACS, "p sp 4 6\n", "", "g:2: after its `c` lines"),
        (DIMACS, "a 4 1", "e 4 1", "g:8: an arc's line starts with `a`, not `e`"),
        (DIMACS, "a 4 1", "4 1", "g:8: an arc's line starts with `a`, not `4`"),
        (DIMACS, "4 6", "4 2000000000", "it has 6 of the 2000000000 entries"),
        (LIST, "3 1 9\n", "3 1", "g:7: this row has 2 cells, but line 2 has 3"),
        (LIST, "4 1 12", "4;1;1,5,5", "g:6: the weight `1,5,5` is not a number"),
        (LIST, "4 1 12", "4 1 99999999999", "g:6: the weight `99999999999` is past the limit"),
        (LIST, "4 1 12", "-4 1 12", "g:6: the source's id `-4` is negative"),
        (LIST, "4 1 12", "4 1e17 12", "g:6: the target's id `1e17` is too large to be exact"),
        (LIST, "4 1 12", "4 \u{1b}[2J 12", "g:6: the target's id `\\u{1b}[2J` is not a number"),
        (LIST, "4 1 12", "#N/A,1,12", "g:6: the source's id `#N/A` is not a number"),
        (LIST, "4 1 12", "4 1 12%", "g:6: the weight `12%` is not a number"),
        (&LIST.replace(' ', ";"), "4;1;12", "4;1;1.000", "g:6: the weight `1.000` could be in thousands"),
        (LIST, "4 1 12", "1.23457E+11 1 1", "g:6: the source's id `1.23457E+11` has lost digits"),
        (LIST, "1 2 7", "1,2,", "g:2: the weight is missing"),
        (LIST, "four vertices", "Nodes: 4 Edges: 7", "it has 6 of the 7 edges that line 1 promises"),
        (LIST, "# four vertices", "% bip posweighted", "line 1 says that the graph is bipartite"),
        ("from,to,year,km\n1,2,3,4\n", "", "", "g:1: several columns could be the weight"),
        ("from,to,cost,length\n1,2,3,4\n", "", "", "g:1: both `cost` and `length` could be the weight"),
        (LIST, "\n", "\r", "g:1: lines end with CR alone"),
        (LIST, " ", "\0 ", "g:1: this is UTF-16 or binary"),
        ("from,to,name,weight\n1,2,\"a\nb\",1\n3,x,c,1", "", "", "g:4: the target's id `x`"),
        ("from,to,name,weight\n1,2,\"a,1\n3,4,b,1", "", "", "g:2: a quote that opens here is never closed"),
        ("from\tto\tweight\tyear\n1\t2\t\t1999", "", "", "g:2: the weight is missing"),
        ("0,5,6,7\n1,6,7,8", "", "", "g:1: the first column counts the rows"),
        ("1 2 {'km': 5, 'lanes': 2}", "", "", "g:1: both `km` and `lanes` could be the weight"),
        ("1 2 {'km': 5}\n2 3 {'weight': 2}", "", "", "g:2: both `km` and `weight` could be the weight"),
        ("1 2\n2 3 {'weight': 2}", "", "", "g:2: this row has 3 cells"),
        ("from,to\n", "", "", "a header row, but no arcs"),
        ("# nothing\n", "", "", "only comments"),
    ] {
        for text in [text.replace(old, new), text.replace(old, new) + &padding] {
            let message = read(&text, Metric::Weights).expect_err(&text);
            assert!(message.contains(expected), "{text}\n{message}");
        }
    }
    let (whole, failure) = (gzip(MATRIX), |bytes: &[u8]| read(bytes, Metric::Hops).unwrap_err());
    assert!(failure(&whole[..whole.len() - 3]).contains("the file is truncated or damaged"));
    assert_eq!(failure(b""), "g is empty");
    let endless = Graph::read("g", std::io::repeat(b'1'), Metric::Hops).unwrap_err();
    assert_eq!(endless.to_string(), "g:1: the line is past the limit of 32 MiB");
    let no_banner = Graph::read("g.MTX.gz", &b"4 4 1\n1 2 3\n"[..], Metric::Hops).unwrap_err();
    assert!(no_banner.to_string().contains("starts with `%%MatrixMarket"));
}

#[test]
fn a_guess_or_a_likely_mistake_is_noted() {
    let notes = |text: &str| Graph::read("g", text.as_bytes(), Metric::Weights).unwrap().notes().concat();
    for (text, expected) in [
        (
            "source,target,timestamp\n1,2,3",
            "g:1: no column is named `weight`, so `timestamp` is taken for it",
        ),
        ("% sym unweighted\n1 2", "g:1: the file says that it is undirected"),
        ("4 3\n1 2\n2 3\n3 4", "g:1: this row is read as an arc, though it looks like counts"),
        (MATRIX.trim_end(), "g:9: the last line has no ending"),
        ("0,1,2\n5,6,7", "the numbers of the columns"),
        ("0,1\n5,6", "the numbers of the columns"),
        ("\"1\" 5 6\n\"2\" 6 7", "starts with its own number"),
        ("0,5,6\n1,6,7\n2,9,5", "a row index"),
        ("5 6 7 8", "g:1: of the 4 columns, the first are taken"),
        ("# weight u v\n5 6 7", "the comment above may name the columns"),
        ("from,to,value,km\n1,2,3,4", "column 4, `km`, is not taken for the weight"),
        ("from,to,id\n1,2,3", "column 3, `id`, is not taken for the weight"),
        ("1 2 {'km': 5}", "g:1: no key is named `weight`, so `km` is taken for it"),
        ("1 2 {'weight': 5, 'cost': 2}", "the key `cost` is not taken"),
        ("1 2 {'weight': 5}\n2 3 {}", "g:2: an arc with no `weight` counts as 1"),
        ("0 1 0 0\n0 0 1 0\n0 0 0 1\n1 0 0 0", "an adjacency matrix"),
    ] {
        assert!(notes(text).contains(expected), "{text}\n{}", notes(text));
    }
    assert_eq!([MATRIX, DIMACS, LIST, "source,target\n0,1"].map(notes), [""; 4]);
}

#[test]
fn the_user_can_say_which_column_is_which() {
    let read = |text: &str, columns: &str| {
        let columns = &Vec::from_iter(columns.split(',').map(String::from));
        let arcs =
            Reader { name: "g", metric: Metric::Weights, columns, is_named: false }.read(text.as_bytes());
        arcs.map(|arcs| (arcs.ids, arcs.ends, arcs.weights, arcs.notes)).map_err(|error| error.to_string())
    };
    for (text, columns) in [
        ("0,7,2,1", "index,weight,target,source"),
        ("a b c d\n1 9 2 7", "from,_,to,weight"),
        ("from,to,year,km\n1,2,1999,7", "weight=km"),
        ("Ziel;Start;Zeit\n2;1;7", "source=Start,target=ziel,weight=Zeit"),
        ("1 2 {'weight': 1, 'km': 7}", "weight=km"),
    ] {
        assert_eq!(
            read(text, columns),
            Ok((Ids::Listed(vec![1, 2]), vec![[0, 1]], Some(Weights::Whole(vec![7])), vec![])),
            "{text}"
        );
    }
    for (text, columns, expected) in [
        ("1 2 3", "source,target", "--columns names 2 columns, but the rows have 3"),
        ("1 2 3", "source,target,wieght", "\"wieght\" is not source, target or weight"),
        ("1 2 3", "source,_,weight", "with a source and a target"),
        ("1 2 3", "weight=km", "the file has no header row"),
        ("a b c\n1 2 3", "weight=km", "no column is named \"km\""),
        (MATRIX, "source,target,weight", "is for edge lists"),
    ] {
        let message = read(text, columns).unwrap_err();
        assert!(message.contains(expected), "{columns}: {message}");
    }
}
