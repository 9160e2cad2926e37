//! The ways to place N queens on an N × N board so that none attacks another, with a task for each queen placed.

use taskfront::{
    RunOptions,
    cpu::{Executor, Reduction, Report, Spawner, TaskTree},
};

use crate::{Error, Result};

/// The largest board. Its count would take an executor years.
pub const LARGEST: u32 = 27;

/// The squares of the next row that earlier queens attack: down, and along each diagonal.
type Attacked = [u32; 3];

#[derive(Clone, Copy)]
struct Board {
    /// A bit for each column.
    columns: u32,
}

impl Board {
    fn new(n: u32) -> Result<Self> {
        if !(1..=LARGEST).contains(&n) {
            return Err(Error::Parameter(format!("N must be from 1 to {LARGEST}, not {n}")));
        }
        Ok(Self { columns: (1 << n) - 1 })
    }

    fn is_full(self, [down, ..]: Attacked) -> bool {
        down == self.columns
    }

    /// What is attacked after each safe move in the next row.
    fn moves(self, [down, left, right]: Attacked) -> impl Iterator<Item = Attacked> {
        let mut safe = self.columns & !(down | left | right);
        std::iter::from_fn(move || {
            let queen = safe & safe.wrapping_neg();
            safe ^= queen;
            (queen != 0).then_some([down | queen, (left | queen) << 1, (right | queen) >> 1])
        })
    }
}

impl TaskTree for Board {
    type Arguments = Attacked;
    const REDUCTIONS: &[Reduction] = &[Reduction::Sum("solutions")];

    #[inline]
    fn task(&self, attacked: Attacked, _: u32, spawner: &mut Spawner<Self>) {
        if self.is_full(attacked) {
            spawner.reduce("solutions", 1);
        }
        self.moves(attacked).for_each(|next| spawner.spawn(next));
    }

    fn width(&self) -> usize {
        16
    }
}

/// The count for an `n` × `n` board, by a task tree.
pub fn on_cpu(n: u32, executor: &Executor, options: &RunOptions) -> Result<(u64, Report)> {
    let report = executor.tree(&Board::new(n)?).run([0; 3]).options(options).wait()?;
    Ok((report.reduction("solutions").expect("it is declared"), report))
}

/// The count by backtracking on this thread, and the boards visited.
pub fn serially(n: u32, options: &RunOptions) -> Result<(u64, u64)> {
    fn visit(board: Board, attacked: Attacked, visited: &mut u64, watch: &taskfront::Watch) -> Result<u64> {
        if visited.is_multiple_of(1 << 16) {
            watch.check(*visited)?;
        }
        *visited += 1;
        let own = u64::from(board.is_full(attacked));
        board.moves(attacked).try_fold(own, |sum, next| Ok(sum + visit(board, next, visited, watch)?))
    }
    let mut visited = 0;
    Ok((visit(Board::new(n)?, [0; 3], &mut visited, &options.watch())?, visited))
}
