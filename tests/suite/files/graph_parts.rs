//! Reading some rows of a graph in two passes, beside reading all of it in one.

use std::io;
use std::io::{Cursor, Read, Seek, SeekFrom};

use taskfront_files::graph::{AnyGraph, AnyPart, Graph, Ids, Metric, Part, Reader, Weight};

use super::graphs::{DIMACS, LIST, MATRIX, as_people_save};
use crate::samples::Arcs;

/// What a reader has made of a file.
#[derive(Debug, PartialEq)]
struct Reading {
    ids: Ids,
    notes: Vec<String>,
    weight_type: Option<&'static str>,
    arcs: Vec<(u32, u32, f64)>,
}

fn reader(metric: Metric) -> Reader<'static> {
    Reader { name: "g", metric, columns: &[], is_named: false }
}

fn of_graph<W: Weight>(graph: Graph<W>, is_undirected: bool) -> Reading {
    let graph = &if is_undirected { graph.undirected().unwrap() } else { graph };
    let row = |source| graph.arcs_from(source).map(move |(target, weight)| (source, target, weight.into()));
    Reading {
        ids: graph.ids().clone(),
        notes: graph.notes().into(),
        weight_type: graph.is_weighted().then(std::any::type_name::<W>),
        arcs: (0..graph.vertices()).flat_map(row).collect(),
    }
}

fn of_part<W: Weight>(Part { survey, rows, degrees, targets, weights, .. }: Part<W>) -> Reading {
    let start = |row: u32| (survey.offsets[row as usize] - survey.offsets[rows.start as usize]) as usize;
    assert_eq!((degrees.len(), targets.len()), (rows.len(), start(rows.end)));
    let (mut arcs, weight) = (Vec::new(), |arc: usize| weights.as_ref().map_or(1.0, |all| all[arc].into()));
    for (source, degree) in rows.clone().zip(degrees) {
        let end = start(source) + degree as usize;
        arcs.extend((start(source)..end).map(|arc| (source, targets[arc], weight(arc))));
        assert!(targets[end..start(source + 1)].iter().all(|&spare| spare == 0));
    }
    Reading {
        ids: survey.ids,
        notes: survey.notes,
        weight_type: weights.map(|_| std::any::type_name::<W>()),
        arcs,
    }
}

/// Asserts that three parts of a file have what a whole read has, or its error. Returns whether the file is sound.
pub fn assert_parts_make_the_whole(bytes: &[u8], metric: Metric, is_undirected: bool) -> bool {
    let whole = reader(metric).read(bytes).and_then(AnyGraph::of_file).map(|graph| match graph {
        AnyGraph::Whole(graph) => of_graph(graph, is_undirected),
        AnyGraph::Fractional(graph) => of_graph(graph, is_undirected),
    });
    let part = |number: u32| {
        let third = |offsets: &[u32]| {
            let rows = offsets.len() as u32 - 1;
            rows * number / 3..rows * (number + 1) / 3
        };
        reader(metric).read_part(&mut Cursor::new(bytes), is_undirected, &third).map(|part| match part {
            AnyPart::Whole(part) => of_part(part),
            AnyPart::Fractional(part) => of_part(part),
        })
    };
    let joined = (1..3).fold(part(0), |joined, number| {
        let (joined, next) = (joined?, part(number)?);
        Ok(Reading { arcs: [joined.arcs, next.arcs].concat(), ..next })
    });
    let [whole, joined] = [whole, joined].map(|reading| reading.map_err(|error| error.to_string()));
    assert_eq!(joined, whole, "{}", bytes.escape_ascii());
    whole.is_ok()
}

fn assert_in_each_way(bytes: &[u8], is_sound: bool) {
    for is_undirected in [false, true] {
        assert_parts_make_the_whole(bytes, Metric::Hops, is_undirected);
        assert_eq!(assert_parts_make_the_whole(bytes, Metric::Weights, is_undirected), is_sound);
    }
}

#[test]
fn the_parts_of_every_format_make_the_whole() {
    [MATRIX, DIMACS, LIST]
        .into_iter()
        .flat_map(as_people_save)
        .for_each(|saved| assert_in_each_way(&saved, true));
    for text in [
        &*MATRIX.replace("general", "symmetric"),
        "p sp 1 0\n",
        "p sp 5 1\na 2 2 7",
        "7 7\n",
        "1 2 3\n3 3 0.5\n",
        "1 2 5000000000\n2 1 0.5\n",
        "from,to,km\nbob,ann,2\nAnn,cy,1.5\ncy,bob,4\nbob,ann,1\n",
        "18446744073709551615 3\n3 67108863\n67108864 18446744073709551615\n67108863 67108864\n",
        "1 2 {'weight': 3}\n2 3 {}\n",
    ] {
        assert_in_each_way(text.as_bytes(), true);
    }
    for text in ["", "# nothing\n", "p sp 3 2\na 1 2 3\n", "1 2 3\n2 3 -1\n", "1 2 5000000000\n", "1 2\n3\n"]
    {
        assert_in_each_way(text.as_bytes(), false);
    }
}

#[test]
fn the_parts_of_seeded_graphs_make_the_whole_however_far_apart_their_ids_are() {
    for (seed, spread) in (0..).zip([1, 1, 1, 5, 40, 30_000]) {
        let mut arcs = Arcs::random(seed, 5000);
        arcs.ends.as_flattened_mut().iter_mut().for_each(|end| *end *= spread);
        assert_in_each_way(arcs.edge_list().as_bytes(), true);
    }
}

/// A file that has the next of its texts each time that it is rewound, and after the last cannot be.
struct Changing<'a> {
    texts: std::slice::Iter<'a, &'a str>,
    unread: &'a [u8],
}

impl Read for Changing<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.unread.read(buffer)
    }
}

impl Seek for Changing<'_> {
    fn seek(&mut self, _: SeekFrom) -> io::Result<u64> {
        self.unread = self.texts.next().ok_or(io::ErrorKind::NotSeekable)?.as_bytes();
        Ok(0)
    }
}

#[test]
fn a_file_that_changes_or_cannot_be_read_twice_is_refused() {
    let error = |texts: &[&str]| {
        let file = &mut Changing { texts: texts.iter(), unread: &[] };
        reader(Metric::Weights).read_part(file, true, &|_| 0..2).unwrap_err().to_string()
    };
    let changed = [
        LIST.replace(" 12", " 13"),
        LIST.replace("4 1", "900 1"),
        LIST.repeat(3),
        "1 2\n".into(),
        "ann bob 1\n".into(),
        "1 2 x\n".into(),
        String::new(),
    ];
    for (first, second) in [LIST, MATRIX, "ann cy 2\n"]
        .into_iter()
        .flat_map(|first| changed.iter().map(move |second| (first, second)))
    {
        assert!(error(&[first, second]).starts_with("g has changed while it was being read"), "{second}");
    }
    assert!(error(&[]).starts_with("g cannot be read twice"));
}
