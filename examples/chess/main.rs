//! Chess on bitboards. With no position it checks itself, on published counts of games and on mates in three.
//!
//! `cargo run --release --example chess -- "FEN" --depth 6` finds the best move, and `--perft 6` counts games instead.

mod board;
#[path = "../common/mod.rs"]
mod common;
mod engine;
#[cfg(test)]
mod serial;
#[cfg(test)]
mod tests;

use clap::{Parser, value_parser};

use crate::board::{Board, KIWIPETE, START};
use crate::common::{Device, Devices, Result, check};
use crate::engine::{Engine, Verdict};

/// Each has one first move that mates in three.
const MATES: [(&str, &str); 3] = [
    ("r5rk/5p1p/5R2/4B3/8/8/7P/7K w - -", "f6a6"),
    ("2r3k1/p4p2/3Rp2p/1p2P1pK/8/1P4P1/P3Q2P/1q6 b - -", "b1g6"),
    ("r1b1kb1r/pppp1ppp/5q2/4n3/3KP3/2N3PN/PPP4P/R1BQ1B1R b kq -", "f8c5"),
];

#[derive(Parser)]
struct Arguments {
    /// A position, in Forsyth-Edwards Notation
    fen: Option<Board>,

    /// The plies to search, before captures alone are followed. Draws by repetition and by the clock are not seen
    #[arg(long, default_value_t = 5, value_parser = value_parser!(i32).range(1..=20), requires = "fen")]
    depth: i32,

    /// Counts the games of this many plies
    #[arg(long, value_parser = value_parser!(u32).range(1..=12), requires = "fen", conflicts_with = "depth")]
    perft: Option<u32>,

    /// [default: a hardware GPU, or else the CPU]
    #[arg(long)]
    device: Option<Device>,
}

fn check_perft(engine: &Engine, fen: &str, plies: u32, published: u64) -> Result {
    let games = engine.perft(fen.parse()?, plies)?;
    println!("{fen}: perft({plies}) = {games}");
    check(games == published, &format!("the published count is {published}"))
}

fn check_mate(engine: &Engine, (fen, first): (&str, &str)) -> Result {
    let verdict = engine.search(fen.parse()?, 5)?;
    println!("{fen}: {}", describe(&verdict));
    check(
        verdict.mate_in == Some(3) && verdict.best.as_deref() == Some(first),
        &format!("{first} mates in 3"),
    )
}

fn describe(verdict: &Verdict) -> String {
    match (&verdict.best, verdict.mate_in) {
        (None, None) => "stalemate".into(),
        (None, Some(_)) => "checkmate".into(),
        (Some(best), None) => format!("{best}, with a score of {} centipawns", verdict.centipawns),
        (Some(best), Some(moves @ 1..)) => format!("{best} mates in {moves}"),
        (Some(best), Some(moves)) => format!("{best} is mated in {}", -moves),
    }
}

fn main() -> Result {
    let Arguments { fen, depth, perft, device } = Arguments::parse();
    let engine = Engine::new(&Devices::open(device)?.runtime)?;
    let Some(board) = fen else {
        check_perft(&engine, START, 5, 4_865_609)?;
        check_perft(&engine, KIWIPETE, 4, 4_085_603)?;
        return MATES.into_iter().try_for_each(|mate| check_mate(&engine, mate));
    };
    engine.check_legal(board)?;
    match perft {
        Some(plies) => println!("perft({plies}) = {}", engine.perft(board, plies)?),
        None => println!("{}", describe(&engine.search(board, depth)?)),
    }
    Ok(())
}
