use super::*;

/// Positions from the Chess Programming Wiki's "Perft Results", with a number of plies and its count.
const COUNTS: [(&str, u32, u64); 5] = [
    (START, 5, 4_865_609),
    (KIWIPETE, 4, 4_085_603),
    ("8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - -", 5, 674_624),
    ("r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq -", 4, 422_333),
    ("rnbq1k1r/pp1Pbppp/2p5/8/2B5/8/PPP1NnPP/RNBQK2R w KQ -", 4, 2_103_487),
];

fn check_engine(device: Device, mates: usize) -> Result {
    let engine = Engine::new(&Devices::open(Some(device))?.runtime)?;
    COUNTS.into_iter().try_for_each(|(fen, plies, count)| check_perft(&engine, fen, plies, count))?;
    MATES.into_iter().take(mates).try_for_each(|mate| check_mate(&engine, mate))?;
    for (fen, depth, expected) in [
        ("7k/5Q2/6K1/8/8/8/8/8 b - -", 2, "stalemate"),
        ("7k/6Q1/6K1/8/8/8/8/8 b - -", 2, "checkmate"),
        ("7k/8/6K1/8/8/8/8/R7 b - -", 2, "h8g8 is mated in 1"),
        ("6nb/5Ppk/6pp/8/8/8/8/K7 w - -", 1, "f7f8n mates in 1"),
        ("7k/8/8/3pP3/8/8/8/K7 w - d6", 1, "e5d6, with a score of 110 centipawns"),
    ] {
        engine.check_legal(fen.parse()?)?;
        assert_eq!(describe(&engine.search(fen.parse()?, depth)?), expected);
    }
    assert!(engine.check_legal("7k/6Q1/6K1/8/8/8/8/8 w - -".parse()?).is_err());
    Ok(())
}

#[test]
fn on_the_cpu() -> Result {
    check_engine(Device::Cpu, 3)
}

#[test]
fn on_a_gpu() -> Result {
    check_engine(Device::Gpu, 1)
}

#[test]
fn the_serial_twin_has_the_same_counts() {
    for (fen, plies, count) in COUNTS {
        assert_eq!(serial::perft(&fen.parse().unwrap(), plies), count, "{fen}");
    }
}

#[test]
fn a_bad_fen_is_refused_with_its_cause() {
    for (fen, cause) in [
        ("k7/8/8/8/8/8/8/K7", "`w` or `b`"),
        ("k7/8/8/8/8/8/K7 w - -", "8 ranks"),
        ("k88888888888/8/8/8/8/8/8/K7 w - -", "rank 8 has 89 squares"),
        ("k6x/8/8/8/8/8/8/K7 w - -", "`x` is not a piece"),
        ("8/8/8/8/8/8/8/K7 w - -", "one king"),
        ("k6P/8/8/8/8/8/8/K7 w - -", "back rank"),
        ("k7/8/8/8/8/8/8/4K2Q w K -", "has moved"),
        ("k7/8/8/3P4/8/8/8/K7 w - d6", "no pawn has just passed d6"),
    ] {
        assert!(fen.parse::<Board>().unwrap_err().contains(cause), "{fen}");
    }
}
