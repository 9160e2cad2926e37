//! Which of an array's numbers is which of a WGSL type's.
//!
//! The array's last axes are the type's inner lists, and any before those are flattened into its outermost. A struct takes
//! its members from fields of their names. A struct or a vector can also take its numbers from a row of a table.

use taskfront_shaders::{Shape, VariableInfo};

use super::transfer::{Loop, Step, Transfer};
use super::{Axis, Element, Field, Layout};
use crate::numbers::Columns;
use crate::text::Name;

/// The pairs of numbers of one array and one type.
#[derive(Debug)]
pub struct Mapping {
    transfers: Vec<Transfer>,
    /// The size of the value, up to its last number or its list's last element.
    pub bytes: u64,
}

/// A part of the array and a part of the value that go together, and the loops and steps that lead there.
#[derive(Clone)]
struct Place {
    from: i64,
    to: u64,
    loops: Vec<Loop>,
    path: Vec<Step>,
}

impl Place {
    fn past(&self, from: i64, to: u64, step: Step) -> Self {
        let path = self.path.iter().cloned().chain([step]).collect();
        Self { from: self.from + from, to: self.to + to, loops: self.loops.clone(), path }
    }

    /// What a message calls it.
    fn name(&self) -> String {
        let fields = self
            .path
            .iter()
            .filter_map(|step| if let Step::Field(name) = step { Some(&**name) } else { None });
        match Vec::from_iter(fields).join(".") {
            name if name.is_empty() => "the array".into(),
            name => format!("the field {name:?}"),
        }
    }
}

/// As Python writes a tuple.
fn tuple(parts: impl IntoIterator<Item = String>) -> String {
    let parts = Vec::from_iter(parts);
    format!("({}{})", parts.join(", "), if parts.len() == 1 { "," } else { "" })
}

impl Mapping {
    /// For an array of this `layout`, and a value of this `name` and type. An error says what does not fit.
    pub fn new(layout: &Layout, name: &str, shape: &Shape) -> Result<Self, String> {
        let mut mapping = Self { transfers: Vec::new(), bytes: 0 };
        let start = Place { from: -layout.extent().start, to: 0, loops: Vec::new(), path: Vec::new() };
        mapping.pair(layout, name, shape, start).map(|()| mapping)
    }

    fn pair(&mut self, layout: &Layout, name: &str, shape: &Shape, mut place: Place) -> Result<(), String> {
        let (mut lists, mut element) = (Vec::new(), shape);
        while let Shape::List(inner, stride, count) = element {
            // The fields of a record fill the innermost lists, as those of a table with columns `x` and `y` do.
            if matches!((&layout.element, innermost(inner)), (Element::Record(..), Shape::Number(_)))
                && !lists.is_empty()
            {
                break;
            }
            lists.push((count.map(u64::from), u64::from(*stride)));
            element = inner;
        }
        let row = matches!((&layout.element, element), (Element::Scalar(_), Shape::Fields(_)))
            .then(|| element.count());
        let wanted = Vec::from_iter(lists.iter().map(|&(count, _)| count).chain(row.map(Some)));
        let (flattened, inner) = split_axes(&layout.axes, &wanted, lists.is_empty()).ok_or_else(|| {
            let given = tuple(layout.axes.iter().map(|axis| axis.length.to_string()));
            let wanted =
                tuple(wanted.iter().map(|count| count.map_or("n".into(), |count| count.to_string())));
            let or_fields = if row.is_some() { ", or a field for each member" } else { "" };
            format!("{} has the shape {given}, but the type needs {wanted}{or_fields}", place.name())
        })?;
        let (mut stride, first) = (lists.first().map_or(0, |&(_, stride)| stride), place.loops.len());
        for &axis in flattened.iter().rev() {
            place.loops.insert(first, Loop { axis, stride });
            stride = stride.saturating_mul(axis.length);
        }
        self.bytes = self.bytes.max(place.to.saturating_add(stride));
        place.loops.extend(
            inner.iter().zip(lists.iter().skip(1)).map(|(&axis, &(_, stride))| Loop { axis, stride }),
        );
        place.path.extend((first..place.loops.len()).map(Step::Loop));

        match (&layout.element, element) {
            (Element::Record(fields, _), _) => self.pair_fields(fields, name, element, place),
            (Element::Scalar(scalar), _) if !scalar.is_number() => {
                Err(format!("{} has {scalar}, which WGSL has no type for", place.name()))
            }
            (&Element::Scalar(scalar), _) => {
                if element.open_end().is_some() {
                    return Err(
                        "the type ends with an array of any length, so it needs a field for each member"
                            .into(),
                    );
                }
                for (column, (offset, number)) in (0..).zip(element.numbers()) {
                    let Place { from, to, loops, path } = match inner.last().filter(|_| row.is_some()) {
                        Some(row) => place.past(column as i64 * row.stride, offset, Step::Index(column)),
                        None => place.clone(),
                    };
                    self.bytes = self.bytes.max(to + number.bytes() as u64);
                    self.transfers.push(Transfer { from, scalar, to, number, loops, path });
                }
                Ok(())
            }
        }
    }

    fn pair_fields(
        &mut self,
        fields: &[Field],
        name: &str,
        shape: &Shape,
        place: Place,
    ) -> Result<(), String> {
        let mut pair = |field: &Field, name: &str, offset: u64, shape: &Shape| {
            self.pair(
                &field.layout,
                name,
                shape,
                place.past(field.offset, offset, Step::Field(field.name.clone())),
            )
        };
        let find = |name: &str| fields.iter().find(|field| field.name == name);
        let members = match shape {
            Shape::Fields(members) => {
                Vec::from_iter(members.iter().map(|(name, offset, shape)| (&**name, *offset, shape)))
            }
            _ => vec![(name, 0, shape)],
        };
        let Some((missing, ..)) = members.iter().find(|(name, ..)| find(name).is_none()) else {
            let mut found = members.iter().filter_map(|member| Some((find(member.0)?, member)));
            return found
                .try_for_each(|(field, &(name, offset, shape))| pair(field, name, offset.into(), shape));
        };
        let names = Vec::from_iter(fields.iter().map(|field| Name::new(field.name.as_bytes())));
        let columns = Columns::named(&names, name, shape).ok_or_else(|| {
            let names = fields.iter().filter(|field| !field.name.is_empty()).take(12);
            let names = tuple(names.map(|field| format!("{:?}", field.name)));
            format!("{} has the fields {names}, and none for `{missing}`", place.name())
        })?;
        let mut numbers = columns.places.iter().zip(shape.numbers());
        numbers.try_for_each(|(&column, (offset, number))| {
            pair(&fields[column], name, offset, &Shape::Number(number))
        })
    }

    /// Fails unless the value is long enough to be bound to this `variable`.
    pub fn check_length(&self, variable: &VariableInfo) -> Result<(), String> {
        let is_empty =
            self.transfers.iter().flat_map(|transfer| &transfer.loops).any(|each| each.axis.length == 0);
        super::check_length(variable, if is_empty { 0 } else { self.bytes })
    }

    /// Whether the array starts with the value, byte for byte.
    pub fn is_identity(&self) -> bool {
        self.transfers.iter().all(Transfer::is_identity)
    }

    /// The size of the value's largest number.
    pub fn alignment(&self) -> usize {
        self.transfers.iter().map(|transfer| transfer.number.bytes()).max().unwrap_or(1)
    }

    /// Fails unless each of the array's numbers has the type that it has in the value, so that none changes on its way there and back.
    pub fn check_types(&self) -> Result<(), String> {
        self.transfers.iter().try_for_each(Transfer::check_type)
    }

    /// The value, from the bytes of the array's [extent](Layout::extent). An error gives the index of a number that does not fit.
    pub fn fill(&self, array: &[u8]) -> Result<Vec<u8>, String> {
        let mut value = bytemuck::try_zeroed_vec(self.bytes as usize)
            .map_err(|()| format!("there is no memory for {}", bytesize::ByteSize(self.bytes)))?;
        self.transfers.iter().try_for_each(|transfer| transfer.fill(array, &mut value)).map(|()| value)
    }

    /// The reverse, for a mapping whose types [are the same](Self::check_types). It changes no other byte of the `array`.
    pub fn store(&self, value: &[u8], array: &mut [u8]) {
        self.transfers.iter().for_each(|transfer| transfer.store(value, array));
    }
}

fn innermost(shape: &Shape) -> &Shape {
    if let Shape::List(inner, ..) = shape { innermost(inner) } else { shape }
}

/// The `axes` that go to the first of the `wanted` lengths, and those that go to one of the others each. If the value `is_single`,
/// there is no such first, and those axes must have one element.
fn split_axes<'a>(
    axes: &'a [Axis],
    wanted: &[Option<u64>],
    is_single: bool,
) -> Option<(&'a [Axis], &'a [Axis])> {
    let (outer, others) = if is_single { (&Some(1), wanted) } else { wanted.split_first()? };
    let (flattened, inner) = axes.split_at(axes.len().checked_sub(others.len())?);
    let elements = flattened.iter().fold(1, |all: u64, axis| all.saturating_mul(axis.length));
    let fits = inner.iter().zip(others).all(|(axis, &count)| Some(axis.length) == count);
    (fits && outer.is_none_or(|count| count == elements)).then_some((flattened, inner))
}
