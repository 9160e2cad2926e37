//! Which of a file's columns fills which member of an array's elements.

use taskfront_shaders::Shape;

use crate::text::Name;

/// The columns of a file that has a row for each element.
pub(super) struct Columns {
    /// For each number of an element, in order: its column.
    pub places: Vec<usize>,
    pub count: usize,
}

/// The most numbers in an element whose columns are matched by name.
const MOST_NAMED: u64 = 1 << 12;

/// Each member of an element, and the count of its numbers. An element that is no struct goes by the buffer's name.
fn members_of<'a>(buffer: &'a str, element: &'a Shape) -> Vec<(&'a str, usize)> {
    match element {
        Shape::Fields(members) => {
            members.iter().map(|(name, _, shape)| (&**name, shape.count() as usize)).collect()
        }
        _ => vec![(buffer, element.count() as usize)],
    }
}

/// For each number of an element: the names that its column may have. A vector's are `place`, or `place.x` and so on.
fn names_of(buffer: &str, element: &Shape) -> Vec<Vec<Name>> {
    let members = members_of(buffer, element);
    let of_member = |&(member, count): &(&str, usize)| {
        Vec::from_iter((0..count).map(|place| {
            let axis = ["x", "y", "z", "w"].get(place).filter(|_| (2..=4).contains(&count));
            let with_axis = axis.into_iter().flat_map(|axis| {
                [format!("{member} {axis}"), format!("{member}{axis}")]
                    .into_iter()
                    .chain((members.len() == 1).then(|| axis.to_string()))
            });
            Vec::from_iter(with_axis.chain([member.to_owned()]).map(|name| Name::new(name.as_bytes())))
        }))
    };
    members.iter().flat_map(of_member).collect()
}

impl Columns {
    /// `None` unless `names` has a column for each number of an `element` of `buffer`, and otherwise only columns to skip.
    pub fn named(names: &[Name], buffer: &str, element: &Shape) -> Option<Self> {
        if element.count() > MOST_NAMED.min(names.len() as u64) {
            return None;
        }
        let (mut places, mut is_taken) = (Vec::new(), vec![false; names.len()]);
        for wanted in names_of(buffer, element) {
            let place = (0..names.len()).find(|&place| !is_taken[place] && wanted.contains(&names[place]))?;
            is_taken[place] = true;
            places.push(place);
        }
        let is_whole = names.iter().zip(is_taken).all(|(name, is_taken)| is_taken || name.is_skipped());
        is_whole.then_some(Self { places, count: names.len() })
    }

    /// Whether any of `names` is that of one of an element's numbers, but is not in its place.
    pub fn are_out_of_order(names: &[Name], buffer: &str, element: &Shape) -> bool {
        element.count() == names.len() as u64 && element.count() <= MOST_NAMED && {
            let wanted = names_of(buffer, element);
            names.iter().zip(&wanted).any(|(name, expected)| {
                !expected.contains(name) && wanted.iter().any(|any| any.contains(name))
            })
        }
    }

    /// The names of an element's columns in order, as `--columns` takes them.
    pub fn example(buffer: &str, element: &Shape) -> String {
        let names = members_of(buffer, element)
            .into_iter()
            .flat_map(|(name, count)| std::iter::repeat_n(name, count));
        format!("--columns {buffer}={}", Vec::from_iter(names.take(16)).join(","))
    }
}
