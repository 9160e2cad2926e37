//! Which of a file's columns fills which member of an array's elements.

use taskfront_shaders::Shape;

use crate::text::Name;

/// The columns of a file that has a row for each element.
pub(crate) struct Columns {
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

const AXES: [&str; 4] = ["x", "y", "z", "w"];

/// Adds the name of each number of a value of type `shape` that is called `name`. It is as in `place.x`, or `corners.0.x`.
fn add_paths(name: &str, shape: &Shape, paths: &mut Vec<String>) {
    let mut add = |part: &str, shape| {
        add_paths(&format!("{name}{}{part}", if name.is_empty() { "" } else { "." }), shape, paths)
    };
    match shape {
        Shape::Number(_) => paths.push(name.into()),
        Shape::List(inner, _, Some(count @ 2..=4)) if matches!(**inner, Shape::Number(_)) => {
            AXES[..*count as usize].iter().for_each(|axis| add(axis, inner))
        }
        Shape::List(inner, _, count) => {
            (0..count.unwrap_or(0)).for_each(|index| add(&index.to_string(), inner))
        }
        Shape::Fields(members) => members.iter().for_each(|(name, _, shape)| add(name, shape)),
    }
}

/// The name that we give to the column of each number of an `element` of `buffer`.
fn paths_of(buffer: &str, element: &Shape) -> Vec<String> {
    let mut paths = Vec::new();
    add_paths(if let Shape::Fields(_) = element { "" } else { buffer }, element, &mut paths);
    paths
}

/// The header row for a value of this `name` and type. An error is the end of a sentence about it.
#[cfg(feature = "formats")]
pub(crate) fn header(name: &str, shape: &Shape) -> Result<Vec<String>, String> {
    let element = if let Shape::List(element, ..) = shape { element } else { shape };
    if element.open_end().is_some() || element.count() > MOST_NAMED {
        return Err(format!("has no header, since it is not made of rows of up to {MOST_NAMED} numbers"));
    }
    Ok(paths_of(name, element))
}

/// For each number of an element: the names that its column may have, with ours first. A vector's may also be `place`, `placex` or `place_0`.
fn names_of(buffer: &str, element: &Shape) -> Vec<Vec<Name>> {
    let members = members_of(buffer, element);
    let of_member = |&(member, count): &(&str, usize)| {
        Vec::from_iter((0..count).map(|place| {
            let axis = AXES.get(place).filter(|_| (2..=4).contains(&count));
            let with_axis = axis.into_iter().flat_map(|axis| {
                [format!("{member} {axis}"), format!("{member}{axis}")]
                    .into_iter()
                    .chain((members.len() == 1).then(|| axis.to_string()))
            });
            Vec::from_iter(
                with_axis.chain([member.to_owned()]).chain((count > 1).then(|| format!("{member} {place}"))),
            )
        }))
    };
    let all = paths_of(buffer, element).into_iter().zip(members.iter().flat_map(of_member));
    all.map(|(path, others)| [path].iter().chain(&others).map(|name| Name::new(name.as_bytes())).collect())
        .collect()
}

impl Columns {
    /// `None` unless `names` has a column for each number of an `element` of `buffer`.
    pub fn named(names: &[Name], buffer: &str, element: &Shape) -> Option<Self> {
        if element.count() > MOST_NAMED.min(names.len() as u64) || element.open_end().is_some() {
            return None;
        }
        let wanted = names_of(buffer, element);
        // Members may differ only in case, so a name that is spelt as ours is goes first.
        let mut places = Vec::from_iter(
            wanted.iter().map(|wanted| names.iter().position(|name| name.is_spelt_as(&wanted[0]))),
        );
        let mut is_taken = Vec::from_iter((0..names.len()).map(|place| places.contains(&Some(place))));
        for (found, wanted) in places.iter_mut().zip(&wanted).filter(|(found, _)| found.is_none()) {
            let place = (0..names.len()).find(|&place| !is_taken[place] && wanted.contains(&names[place]))?;
            (*found, is_taken[place]) = (Some(place), true);
        }
        Some(Self { places: places.into_iter().flatten().collect(), count: names.len() })
    }

    /// Those of the `names` that fill no number, and are not marked as columns to skip.
    pub fn unread<'a>(&self, names: &'a [Name]) -> impl Iterator<Item = &'a Name> {
        let places = std::collections::BTreeSet::from_iter(self.places.iter().copied());
        names
            .iter()
            .enumerate()
            .filter(move |(place, name)| !places.contains(place) && !name.is_skipped())
            .map(|(_, name)| name)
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
