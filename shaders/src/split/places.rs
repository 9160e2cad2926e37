//! The parts of local variables that statements read and write.

use std::collections::BTreeSet;

use naga::{Expression, Function, Statement};

use crate::ir::editor::{Editor, Value, Variable};
use crate::ir::{blocks_of, operands};

/// A local variable, or a field or an element of one at constant indices. A place sorts just before those inside it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub variable: Variable,
    pub path: Vec<u32>,
}

impl Place {
    pub fn whole(variable: Variable) -> Self {
        Self { variable, path: Vec::new() }
    }

    /// The smallest place that holds all that `pointer` may point to, and whether it points to the whole of that. `None` if it
    /// is no pointer into a local variable.
    pub fn of(function: &Function, pointer: Value) -> Option<(Self, bool)> {
        match function.expressions[pointer] {
            Expression::LocalVariable(variable) => Some((Self::whole(variable), true)),
            Expression::Access { base, .. } => Self::of(function, base).map(|(place, _)| (place, false)),
            Expression::AccessIndex { base, index } => Self::of(function, base)
                .map(|(place, is_exact)| (if is_exact { place.within(&[index]) } else { place }, is_exact)),
            _ => None,
        }
    }

    pub fn within(&self, path: &[u32]) -> Self {
        Self { variable: self.variable, path: [&self.path, path].concat() }
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.variable == other.variable && other.path.starts_with(&self.path)
    }

    pub fn pointer(&self, editor: &mut Editor) -> Value {
        let root = editor.pointer(self.variable);
        self.path.iter().fold(root, |base, &index| editor.add(Expression::AccessIndex { base, index }))
    }
}

/// A set of places, of which none is inside another.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Places(BTreeSet<Place>);

impl Places {
    pub fn iter(&self) -> impl Iterator<Item = &Place> {
        self.0.iter()
    }

    pub fn contains(&self, place: &Place) -> bool {
        self.0.range(..=place).next_back().is_some_and(|before| before.contains(place))
    }

    fn inside(&self, place: &Place) -> impl Iterator<Item = &Place> {
        self.0.range(place..).take_while(|after| place.contains(after))
    }

    pub fn insert(&mut self, place: Place) {
        if !self.contains(&place) {
            self.remove(&place);
            self.0.insert(place);
        }
    }

    /// Removes those inside `place`. One that is larger stays whole.
    pub fn remove(&mut self, place: &Place) {
        Vec::from_iter(self.inside(place).cloned()).iter().for_each(|inner| _ = self.0.remove(inner));
    }

    pub fn overlaps(&self, place: &Place) -> bool {
        self.contains(place) || self.inside(place).next().is_some()
    }

    pub fn meets(&self, other: &Self) -> bool {
        other.iter().any(|place| self.overlaps(place))
    }

    /// What is in both.
    pub fn common(&self, other: &Self) -> Self {
        let (mine, others) = (
            self.iter().filter(|place| other.contains(place)),
            other.iter().filter(|place| self.contains(place)),
        );
        mine.chain(others).cloned().collect()
    }
}

impl Extend<Place> for Places {
    fn extend<I: IntoIterator<Item = Place>>(&mut self, places: I) {
        places.into_iter().for_each(|place| self.insert(place));
    }
}

impl FromIterator<Place> for Places {
    fn from_iter<I: IntoIterator<Item = Place>>(places: I) -> Self {
        let mut all = Self::default();
        all.extend(places);
        all
    }
}

/// The values and the places that some statements use.
#[derive(Clone, Debug, Default)]
pub(super) struct Uses {
    pub operands: BTreeSet<Value>,
    pub defined: BTreeSet<Value>,
    pub read: Places,
    pub written: Places,
}

impl Uses {
    /// Those of `statement` and its blocks.
    pub fn of(editor: &Editor, statement: &Statement) -> Self {
        let mut uses = Self::own(editor, statement);
        blocks_of(statement).into_iter().flatten().for_each(|inner| uses.add(Self::of(editor, inner)));
        uses
    }

    /// Those of `statement` itself.
    pub fn own(editor: &Editor, statement: &Statement) -> Self {
        let (operands, result) = operands::read_by(statement);
        let (mut uses, place) =
            (Self::default(), |pointer: &Value| Some(Place::of(&editor.function, *pointer)?.0));
        match statement {
            Statement::Emit(range) => {
                for value in range.clone() {
                    uses.operands.extend(editor.operands(value));
                    uses.defined.insert(value);
                    if let Expression::Load { pointer } = &editor.function.expressions[value] {
                        uses.read.extend(place(pointer));
                    }
                }
            }
            Statement::Store { pointer, .. } => uses.written.extend(place(pointer)),
            Statement::Call { arguments, .. } => {
                uses.read.extend(arguments.iter().filter_map(place));
                uses.written.extend(arguments.iter().filter_map(place));
            }
            _ => {}
        }
        uses.operands.extend(operands);
        uses.defined.extend(result);
        uses
    }

    pub fn add(&mut self, other: Self) {
        self.operands.extend(other.operands);
        self.defined.extend(other.defined);
        self.read.extend(other.read.0);
        self.written.extend(other.written.0);
    }

    /// Whether these statements must stay after the `earlier` ones.
    pub fn depend_on(&self, earlier: &Self) -> bool {
        !self.operands.is_disjoint(&earlier.defined)
            || earlier.written.meets(&self.read)
            || earlier.written.meets(&self.written)
            || earlier.read.meets(&self.written)
    }
}
