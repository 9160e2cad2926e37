//! The perft of `chess.wgsl` in plain Rust, with the same names.

use std::array::from_fn;

use super::board::{BACK_RANKS, Board, Move};

type Lines = [u64; 4];

const NOT_A: u64 = 0xfefe_fefe_fefe_fefe;
const NOT_H: u64 = NOT_A >> 1;
const NOT_AB: u64 = NOT_A & NOT_A << 1;
const NOT_GH: u64 = NOT_AB >> 2;
const STEPS: [u32; 4] = [1, 8, 9, 7];
const JUMPS: [u32; 4] = [10, 17, 15, 6];
const ABOVE: Lines = [NOT_A, !0, NOT_A, NOT_H];
const BELOW: Lines = [NOT_H, !0, NOT_H, NOT_A];
const PROMOTIONS: usize = 4;

fn forward(pieces: Lines, is_white: bool) -> Lines {
    from_fn(|i| if is_white { pieces[i] << STEPS[i] & ABOVE[i] } else { pieces[i] >> STEPS[i] & BELOW[i] })
}

fn jumps_up(knights: u64) -> Lines {
    from_fn(|i| knights << JUMPS[i] & [NOT_AB, NOT_A, NOT_H, NOT_GH][i])
}

fn jumps_down(knights: u64) -> Lines {
    from_fn(|i| knights >> JUMPS[i] & [NOT_GH, NOT_H, NOT_A, NOT_AB][i])
}

fn merged(lines: Lines) -> u64 {
    lines[0] | lines[1] | lines[2] | lines[3]
}

#[inline(always)]
fn rays(pieces: Lines, empty: u64, edges: Lines, shift: impl Fn(u64, u32) -> u64) -> Lines {
    from_fn(|i| {
        let (step, one) = (STEPS[i], empty & edges[i]);
        let two = one & shift(one, step);
        let mut reached = pieces[i] | one & shift(pieces[i], step);
        reached |= two & shift(reached, 2 * step);
        shift(reached | two & shift(two, 2 * step) & shift(reached, 4 * step), step) & edges[i]
    })
}

#[inline(always)]
fn rays_up(pieces: Lines, empty: u64) -> Lines {
    rays(pieces, empty, ABOVE, |squares, by| squares << by)
}

#[inline(always)]
fn rays_down(pieces: Lines, empty: u64) -> Lines {
    rays(pieces, empty, BELOW, |squares, by| squares >> by)
}

#[inline(always)]
fn legal_moves(board: &Board) -> [Lines; 5] {
    let (empty, is_white) = (!board.occupied(), board.is_white == 1);
    let (enemy, king) = (!(empty | board.own), board.kings & board.own);
    let sliders = [board.straight, board.straight, board.diagonal, board.diagonal];
    let enemy_sliders = sliders.map(|pieces| pieces & enemy);

    let (enemy_up, enemy_down) =
        (rays_up(enemy_sliders, empty | king), rays_down(enemy_sliders, empty | king));
    let enemy_pawns = forward([board.pawns & enemy; 4], !is_white);
    let [enemy_king_up, enemy_king_down] =
        [true, false].map(|is_up| forward([board.kings & enemy; 4], is_up));
    let (knights_up, knights_down) = (jumps_up(board.knights & enemy), jumps_down(board.knights & enemy));
    let attacks = |i: usize| {
        enemy_up[i] | enemy_down[i] | enemy_king_up[i] | enemy_king_down[i] | knights_up[i] | knights_down[i]
    };
    let attacked = enemy_pawns[2] | enemy_pawns[3] | merged(from_fn(attacks));

    let (king_up, king_down) = (rays_up([king; 4], empty), rays_down([king; 4], empty));
    let between: Lines = from_fn(|i| enemy_up[i] & king_down[i] | enemy_down[i] & king_up[i]);
    let ahead = forward([king; 4], is_white);
    let near_checkers = enemy
        & ((ahead[2] | ahead[3]) & board.pawns
            | (merged(jumps_up(king)) | merged(jumps_down(king))) & board.knights);
    let checkers = near_checkers | merged(from_fn(|i| (king_up[i] | king_down[i]) & enemy_sliders[i]));
    let allowed = match checkers.count_ones() {
        0 => !board.own,
        1 => checkers | merged(between) & empty,
        _ => 0,
    };
    let unpinned = board.own & !merged(between);
    let movable = between.map(|between| unpinned | between & board.own);

    let steps = forward(movable.map(|movable| movable & board.pawns), is_white);
    let third_rank = if is_white { 0xff << 16 } else { 0xff << 40 };
    let pushes = empty & (steps[1] | forward([steps[1] & empty & third_rank; 4], is_white)[1]);
    let mut pawns = [0, pushes, steps[2] & enemy, steps[3] & enemy].map(|ends| ends & allowed);
    let passed = board.rights & !BACK_RANKS;
    if (steps[2] | steps[3]) & passed != 0 {
        let behind = forward([passed; 4], !is_white);
        for line in 2..4 {
            let after = empty ^ passed ^ behind[1] ^ behind[line];
            let (up, down) = (rays_up([king; 4], after), rays_down([king; 4], after));
            if merged(from_fn(|i| (up[i] | down[i]) & enemy_sliders[i])) | near_checkers & !behind[1] == 0 {
                pawns[line] |= steps[line] & passed;
            }
        }
    }

    let safe = !(attacked | board.own);
    let [mut up, mut down] = [true, false].map(|is_up| forward([king; 4], is_up).map(|ends| ends & safe));
    let rooks = if checkers == 0 { board.rights & BACK_RANKS & board.own } else { 0 };
    up[0] |= (up[0] & empty) << 1 & empty & safe & rooks >> 1;
    down[0] |= (down[0] & empty) >> 1 & empty & safe & empty << 1 & rooks << 2;

    let sliders = from_fn(|i| sliders[i] & movable[i]);
    let (slides_up, slides_down, white) =
        (rays_up(sliders, empty), rays_down(sliders, empty), if is_white { !0 } else { 0 });
    [
        from_fn(|i| slides_up[i] & allowed | up[i] | pawns[i] & white),
        from_fn(|i| slides_down[i] & allowed | down[i] | pawns[i] & !white),
        jumps_up(board.knights & unpinned).map(|ends| ends & allowed),
        jumps_down(board.knights & unpinned).map(|ends| ends & allowed),
        pawns.map(|ends| ends & BACK_RANKS),
    ]
}

#[inline(always)]
fn play(board: &Board, chosen: Move) -> Board {
    let (start, end) = (1_u64 << chosen.start, 1_u64 << chosen.end);
    let moved = |pieces: u64| pieces & !(start | end) | (pieces >> chosen.start & 1) << chosen.end;
    let [pawns, knights, diagonal, straight, kings] =
        [board.pawns, board.knights, board.diagonal, board.straight, board.kings].map(moved);
    let rights = board.rights & BACK_RANKS & !(start | end);
    let mut next =
        Board { pawns, knights, diagonal, straight, kings, rights, is_white: 1 - board.is_white, ..*board };
    let mut own = board.own ^ start ^ end;
    let (middle, distance) = (1 << chosen.start.midpoint(chosen.end), chosen.start.abs_diff(chosen.end));
    if board.pawns & start != 0 {
        let promoted = end & BACK_RANKS;
        next.pawns &= !(promoted | forward([end & board.rights & !BACK_RANKS; 4], next.is_white == 1)[1]);
        next.straight |= if chosen.promotion < 2 { promoted } else { 0 };
        next.diagonal |= if chosen.promotion.is_multiple_of(2) { promoted } else { 0 };
        next.knights |= if chosen.promotion == 3 { promoted } else { 0 };
        next.rights |= if distance == 16 { middle } else { 0 };
    } else if board.kings & start != 0 {
        if distance == 2 {
            let rook = middle | if end > start { end << 1 } else { end >> 2 };
            (next.straight, own) = (next.straight ^ rook, own ^ rook);
        }
        next.rights &= !board.own;
    }
    Board { own: next.occupied() & !own, ..next }
}

pub fn perft(board: &Board, plies: u32) -> u64 {
    let moves = legal_moves(board);
    if plies == 1 {
        let count = |kind: usize| moves[kind].iter().map(|ends| ends.count_ones()).sum::<u32>();
        return (count(0) + count(1) + count(2) + count(3) + 3 * count(PROMOTIONS)).into();
    }
    let mut games = 0;
    for (direction, mut ends) in moves.as_flattened().iter().copied().enumerate() {
        let kind = direction / 4;
        let length = if kind / 2 == 1 { JUMPS } else { STEPS }[direction % 4];
        let is_up = if kind == PROMOTIONS { board.is_white == 1 } else { kind % 2 == 0 };
        let back = if is_up { length.wrapping_neg() } else { length };
        while ends != 0 {
            let end = ends.trailing_zeros();
            let mut start = end.wrapping_add(back);
            while board.own >> start & 1 == 0 {
                start = start.wrapping_add(back);
            }
            for promotion in if kind == PROMOTIONS { 1..4 } else { 0..1 } {
                games += perft(&play(board, Move { start, end, promotion }), plies - 1);
            }
            ends &= ends - 1;
        }
    }
    games
}
