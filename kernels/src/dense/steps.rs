//! Tiled matrices, and each algorithm as a list of steps on their tiles.

use std::ops::Range;

/// A column-major block of a matrix, which is contiguous among the problem's elements.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tile {
    start: usize,
    pub first_row: usize,
    pub first_column: usize,
    pub rows: usize,
    pub columns: usize,
}

impl Tile {
    pub fn elements(self) -> Range<usize> {
        self.start..self.start + self.rows * self.columns
    }
}

/// By column of tiles, and then by row. A lower triangle's columns start at the diagonal.
pub(super) struct Matrix(Vec<Vec<Tile>>);

impl Matrix {
    /// Lays one out from `end`, which it moves past itself.
    pub fn new(n: usize, side: usize, is_lower: bool, end: &mut usize) -> Self {
        let mut tile = |first_row: usize, first_column: usize| {
            let (rows, columns) = (side.min(n - first_row), side.min(n - first_column));
            let tile = Tile { start: *end, first_row, first_column, rows, columns };
            // Each starts on a cache line.
            *end = tile.elements().end.next_multiple_of(16);
            tile
        };
        let column =
            |first| (if is_lower { first } else { 0 }..n).step_by(side).map(|row| tile(row, first)).collect();
        Self((0..n).step_by(side).map(column).collect())
    }

    fn at(&self, row: usize, column: usize) -> Tile {
        self.0[column][row + self.0[column].len() - self.0.len()]
    }

    pub fn tiles(&self) -> impl Iterator<Item = Tile> {
        self.0.iter().flatten().copied()
    }

    pub fn elements(&self) -> Range<usize> {
        self.at(0, 0).start..self.at(self.0.len() - 1, self.0.len() - 1).elements().end
    }
}

/// What a product does to its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Product {
    /// c = a b
    Set,
    /// c += a b
    Add,
    /// c -= a bᵀ
    Subtract,
    /// c -= a aᵀ, in the lower triangle.
    SubtractLower,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    /// Cholesky's factorisation of a diagonal tile.
    Factor(Tile),
    /// x = x L⁻ᵀ
    Solve {
        lower: Tile,
        x: Tile,
    },
    Multiply {
        a: Tile,
        b: Tile,
        c: Tile,
        product: Product,
    },
}

impl Step {
    /// LAPACK's.
    pub fn name(self) -> &'static str {
        match self {
            Self::Factor(_) => "potrf",
            Self::Solve { .. } => "trsm",
            Self::Multiply { product: Product::SubtractLower, .. } => "syrk",
            Self::Multiply { .. } => "gemm",
        }
    }

    /// The tiles that the step reads, and the one that it writes.
    pub fn tiles(self) -> (Vec<Tile>, Tile) {
        match self {
            Self::Factor(tile) => (Vec::new(), tile),
            Self::Solve { lower, x } => (vec![lower], x),
            Self::Multiply { a, b, c, .. } => (vec![a, b], c),
        }
    }

    /// The columns on the left, and in each its diagonal, are on the critical path.
    pub fn urgency(self) -> i32 {
        let (_, tile) = self.tiles();
        -2 * tile.first_column as i32 - i32::from(tile.first_row != tile.first_column)
    }
}

pub(super) fn cholesky(matrix: &Matrix) -> Vec<Step> {
    let (mut steps, count, at) = (Vec::new(), matrix.0.len(), |row, column| matrix.at(row, column));
    for k in 0..count {
        steps.push(Step::Factor(at(k, k)));
        steps.extend((k + 1..count).map(|row| Step::Solve { lower: at(k, k), x: at(row, k) }));
        for (row, column) in (k + 1..count).flat_map(|column| (column..count).map(move |row| (row, column))) {
            let product = if row == column { Product::SubtractLower } else { Product::Subtract };
            steps.push(Step::Multiply { a: at(row, k), b: at(column, k), c: at(row, column), product });
        }
    }
    steps
}

pub(super) fn gemm(a: &Matrix, b: &Matrix, c: &Matrix) -> Vec<Step> {
    let count = c.0.len();
    let step = |number: usize| {
        let (k, row, column) = (number % count, number / count % count, number / count / count);
        let product = if k == 0 { Product::Set } else { Product::Add };
        Step::Multiply { a: a.at(row, k), b: b.at(k, column), c: c.at(row, column), product }
    };
    (0..count.pow(3)).map(step).collect()
}
