//! Calls the tasks of `chess.wgsl`.

use bytemuck::{Pod, Zeroable};
use taskfront::{Error, Result, Runtime, Task, include_wgsl};

use super::board::{BACK_RANKS, Board, Move};

/// As in `chess.wgsl`.
const MATE: i32 = 100_000;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Search {
    board: Board,
    depth: i32,
    beta: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Perft {
    board: Board,
    plies: u32,
    padding: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Choice {
    score: i32,
    chosen: Move,
}

/// The result of a search, for the side to move.
#[derive(Debug, PartialEq, Eq)]
pub struct Verdict {
    /// The best move. There is none if the game is over.
    pub best: Option<String>,
    pub centipawns: i32,
    /// The moves until a forced mate, which are negative or 0 for the side that is mated.
    pub mate_in: Option<i32>,
}

pub struct Engine {
    perft: Task<Perft>,
    search: Task<Search, Choice>,
    is_in_check: Task<Board, u32>,
}

impl Engine {
    pub fn new(runtime: &Runtime) -> Result<Self> {
        let program = runtime.compile(include_wgsl!("chess.wgsl"))?;
        Ok(Self {
            perft: program.task("perft")?,
            search: program.task("search")?,
            is_in_check: program.task("is_in_check")?,
        })
    }

    /// Fails if the side to move could take the king.
    pub fn check_legal(&self, board: Board) -> Result<()> {
        let (own, rights) = (board.occupied() ^ board.own, board.rights & BACK_RANKS);
        match self.is_in_check.run(Board { own, rights, is_white: 1 - board.is_white, ..board }).wait()?.value
        {
            0 => Ok(()),
            _ => Err(Error::Invalid("the side that has just moved is in check".into())),
        }
    }

    /// The number of games of so many `plies`, which is at least 1.
    pub fn perft(&self, board: Board, plies: u32) -> Result<u64> {
        let report = self.perft.run(Perft { board, plies, padding: 0 }).wait()?;
        Ok(report.reduction("games").expect("the program sums it"))
    }

    /// Finds the minimax score by MTD(f): searches with null windows, each of which moves one bound, until the two meet.
    pub fn search(&self, board: Board, depth: i32) -> Result<Verdict> {
        let (mut lower, mut upper, mut beta, mut best) = (-2 * MATE, 2 * MATE, 0, None);
        while lower < upper {
            let Choice { score, chosen } = self.search.run(Search { board, depth, beta }).wait()?.value;
            if score >= beta {
                (lower, beta, best) =
                    (score, score + 1, (chosen.start != chosen.end).then(|| board.name(chosen)));
            } else {
                (upper, beta) = (score, score);
            }
        }
        let plies = (lower.abs() > MATE / 2).then(|| depth - (lower.abs() - MATE));
        Ok(Verdict {
            best,
            centipawns: lower,
            mate_in: plies.map(|plies| lower.signum() * ((plies + 1) / 2)),
        })
    }
}
