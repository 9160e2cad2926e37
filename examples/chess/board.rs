//! Positions and moves as `chess.wgsl` has them, and their usual notations.

use std::fmt;
use std::str::FromStr;

use bytemuck::{Pod, Zeroable};

pub const START: &str = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1";
/// A position that is full of castlings, pins, promotions and captures en passant.
pub const KIWIPETE: &str = "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq - 0 1";
pub const BACK_RANKS: u64 = 0xff00_0000_0000_00ff;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Board {
    pub own: u64,
    pub pawns: u64,
    pub knights: u64,
    pub diagonal: u64,
    pub straight: u64,
    pub kings: u64,
    pub rights: u64,
    pub is_white: u32,
    pub padding: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Move {
    pub start: u32,
    pub end: u32,
    pub promotion: u32,
}

impl Board {
    pub fn occupied(&self) -> u64 {
        self.pawns | self.knights | self.diagonal | self.straight | self.kings
    }

    /// The move in the notation of UCI, such as `e2e4` or `a7a8q`.
    pub fn name(&self, chosen: Move) -> String {
        let promotes = self.pawns >> chosen.start & BACK_RANKS >> chosen.end & 1 == 1;
        let piece = if promotes { ["q", "r", "b", "n"][chosen.promotion as usize] } else { "" };
        format!("{}{}{piece}", Square(chosen.start), Square(chosen.end))
    }

    /// Places the pieces of a FEN's first field, with White's as `own`.
    fn place(&mut self, field: &str) -> Result<(), String> {
        if field.split('/').count() != 8 {
            return Err("a FEN has 8 ranks".into());
        }
        for (rank, row) in (0..).zip(field.rsplit('/')) {
            let mut file = 0;
            for letter in row.chars() {
                let square = 1_u64.unbounded_shl(8 * rank + file);
                file += letter.to_digit(10).unwrap_or(1);
                self.own |= if letter.is_ascii_uppercase() { square } else { 0 };
                match letter.to_ascii_lowercase() {
                    'p' => self.pawns |= square,
                    'n' => self.knights |= square,
                    'b' => self.diagonal |= square,
                    'r' => self.straight |= square,
                    'q' => (self.diagonal, self.straight) = (self.diagonal | square, self.straight | square),
                    'k' => self.kings |= square,
                    '1'..='8' => {}
                    _ => return Err(format!("`{letter}` is not a piece")),
                }
            }
            if file != 8 {
                return Err(format!("rank {} has {file} squares", rank + 1));
            }
        }
        if [self.own, !self.own].iter().any(|side| (self.kings & side).count_ones() != 1) {
            return Err("each side needs one king".into());
        }
        if self.pawns & BACK_RANKS != 0 { Err("a pawn is on a back rank".into()) } else { Ok(()) }
    }

    /// Grants one of a FEN's rights to castle, while White's pieces are `own`.
    fn allow_castling(&mut self, letter: char) -> Result<(), String> {
        let (side, king, rook) = match letter {
            'K' => (self.own, 4, 7),
            'Q' => (self.own, 4, 0),
            'k' => (!self.own, 60, 63),
            'q' => (!self.own, 60, 56),
            _ => return Err(format!("`{letter}` is not a right to castle")),
        };
        self.rights |= 1 << rook;
        let is_home = (self.kings & side) >> king & (self.straight & !self.diagonal & side) >> rook & 1 == 1;
        is_home.then_some(()).ok_or(format!("the king or the rook for `{letter}` has moved"))
    }

    fn allow_en_passant(&mut self, name: &str) -> Result<(), String> {
        let (rank, ahead) = if self.is_white == 1 { (40..48, -8) } else { (16..24, 8) };
        let is_passed = |&square: &u32| {
            let pawn = (self.pawns & !self.own) >> square.wrapping_add_signed(ahead);
            Square(square).to_string() == name && pawn & !self.occupied() >> square & 1 == 1
        };
        self.rights |=
            1 << rank.into_iter().find(is_passed).ok_or(format!("no pawn has just passed {name}"))?;
        Ok(())
    }
}

/// Reads Forsyth-Edwards Notation. The clocks may be left out, and are not used.
impl FromStr for Board {
    type Err = String;

    fn from_str(fen: &str) -> Result<Self, String> {
        let [pieces, side @ ("w" | "b"), castling, passed, ..] = Vec::from_iter(fen.split_whitespace())[..]
        else {
            return Err(
                "a FEN has the pieces, `w` or `b`, the rights to castle, and a square for en passant".into(),
            );
        };
        let mut board = Self { is_white: (side == "w").into(), ..Self::default() };
        board.place(pieces)?;
        castling
            .chars()
            .filter(|&letter| letter != '-')
            .try_for_each(|letter| board.allow_castling(letter))?;
        board.own ^= if side == "w" { 0 } else { board.occupied() };
        if passed != "-" {
            board.allow_en_passant(passed)?;
        }
        Ok(board)
    }
}

struct Square(u32);

impl fmt::Display for Square {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", char::from(b'a' + self.0 as u8 % 8), self.0 / 8 + 1)
    }
}
