// Chess on bitboards, in which bit 0 is a1, bit 1 is b1 and bit 63 is h8: legal moves, perft and alpha-beta.
//
// Moves are found by direction, for all pieces at once, with Kogge-Stone fills. That needs no table, and has few branches.
// The four parts of a `Lines` are the ranks, the files, the diagonals and the anti-diagonals.

alias Lines = vec4<u64>;

struct Board {
    own: u64,  // the pieces of the side to move
    pawns: u64,
    knights: u64,
    diagonal: u64,  // bishops and queens
    straight: u64,  // rooks and queens
    kings: u64,
    rights: u64,  // the rooks that may castle, and the square that a pawn has just passed
    is_white: bool,
}

// The squares that legal moves end on, in each direction: up and down the lines, then knights' jumps up and down, and then
// the promotions again, each of which stands for three underpromotions.
struct Moves { ends: array<Lines, 5>, is_check: bool }

// A pawn on the last rank becomes a queen, a rook, a bishop or a knight, for a `promotion` of 0 to 3.
struct Move { start: u32, end: u32, promotion: u32 }

const EMPTY = 0lu;
const FULL = ~EMPTY;
const NOT_A = 0xfefefefefefefefelu;
const NOT_H = 0x7f7f7f7f7f7f7f7flu;
const NOT_AB = 0xfcfcfcfcfcfcfcfclu;
const NOT_GH = 0x3f3f3f3f3f3f3f3flu;
const BACK_RANKS = 0xff000000000000fflu;
const RANK_3 = 0x0000000000ff0000lu;
const RANK_6 = 0x0000ff0000000000lu;
const CENTRE = 0x00003c3c3c3c0000lu;

const STEPS = vec4u(1, 8, 9, 7);
const JUMPS = vec4u(10, 17, 15, 6);
// Where a step may end without having wrapped around the board's edge.
const ABOVE = Lines(NOT_A, FULL, NOT_A, NOT_H);
const BELOW = Lines(NOT_H, FULL, NOT_H, NOT_A);
const PROMOTIONS = 4u;
const DIRECTIONS = 20u;

fn up(pieces: Lines) -> Lines { return (pieces << STEPS) & ABOVE; }
fn down(pieces: Lines) -> Lines { return (pieces >> STEPS) & BELOW; }
fn forward(pieces: Lines, is_white: bool) -> Lines { return select(down(pieces), up(pieces), is_white); }
fn jumps_up(knights: u64) -> Lines { return (Lines(knights) << JUMPS) & Lines(NOT_AB, NOT_A, NOT_H, NOT_GH); }
fn jumps_down(knights: u64) -> Lines { return (Lines(knights) >> JUMPS) & Lines(NOT_GH, NOT_H, NOT_A, NOT_AB); }
fn merged(lines: Lines) -> u64 { return lines.x | lines.y | lines.z | lines.w; }
fn count(squares: u64) -> u32 { return u32(countOneBits(squares)); }
fn occupied(board: Board) -> u64 { return board.pawns | board.knights | board.diagonal | board.straight | board.kings; }

// The squares that sliding `pieces` attack, up each line.
fn rays_up(pieces: Lines, empty: u64) -> Lines {
    let one = Lines(empty) & ABOVE;
    let two = one & (one << STEPS);
    var reached = pieces | (one & (pieces << STEPS));
    reached |= two & (reached << (2 * STEPS));
    return up(reached | (two & (two << (2 * STEPS)) & (reached << (4 * STEPS))));
}

fn rays_down(pieces: Lines, empty: u64) -> Lines {
    let one = Lines(empty) & BELOW;
    let two = one & (one >> STEPS);
    var reached = pieces | (one & (pieces >> STEPS));
    reached |= two & (reached >> (2 * STEPS));
    return down(reached | (two & (two >> (2 * STEPS)) & (reached >> (4 * STEPS))));
}

fn legal_moves(board: Board) -> Moves {
    let empty = ~occupied(board);
    let enemy = ~(empty | board.own);
    let king = board.kings & board.own;
    let sliders = Lines(board.straight, board.straight, board.diagonal, board.diagonal);
    let enemy_sliders = sliders & Lines(enemy);

    // The enemy's rays go through the king, which cannot escape along them.
    let enemy_up = rays_up(enemy_sliders, empty | king);
    let enemy_down = rays_down(enemy_sliders, empty | king);
    let enemy_pawns = forward(Lines(board.pawns & enemy), !board.is_white);
    let enemy_king = Lines(board.kings & enemy);
    let attacked = enemy_pawns.z | enemy_pawns.w | merged(enemy_up | enemy_down | up(enemy_king) | down(enemy_king)
        | jumps_up(board.knights & enemy) | jumps_down(board.knights & enemy));

    // Where an enemy's ray meets one from the king, a piece is pinned, and an empty square would block a check.
    let king_up = rays_up(Lines(king), empty);
    let king_down = rays_down(Lines(king), empty);
    let between = (enemy_up & king_down) | (enemy_down & king_up);
    let ahead = forward(Lines(king), board.is_white);
    let near_checkers = enemy & (((ahead.z | ahead.w) & board.pawns) | (merged(jumps_up(king) | jumps_down(king)) & board.knights));
    let checkers = near_checkers | merged((king_up | king_down) & enemy_sliders);
    let remedies = select(EMPTY, checkers | (merged(between) & empty), (checkers & (checkers - 1)) == 0);
    let allowed = Lines(select(remedies, ~board.own, checkers == 0));
    let unpinned = board.own & ~merged(between);
    let movable = Lines(unpinned) | (between & Lines(board.own));

    let steps = forward(Lines(board.pawns) & movable, board.is_white);
    let pushes = empty & (steps.y | forward(Lines(steps.y & empty & select(RANK_6, RANK_3, board.is_white)), board.is_white).y);
    var pawns = Lines(EMPTY, pushes, steps.z & enemy, steps.w & enemy) & allowed;
    let passed = board.rights & ~BACK_RANKS;
    if ((steps.z | steps.w) & passed) != 0 {
        // En passant empties two squares, so the king's rays are cast again.
        let behind = forward(Lines(passed), !board.is_white);
        for (var line = 2; line < 4; line++) {
            let after = empty ^ passed ^ behind.y ^ behind[line];
            let exposed = merged((rays_up(Lines(king), after) | rays_down(Lines(king), after)) & enemy_sliders);
            if (exposed | (near_checkers & ~behind.y)) == 0 { pawns[line] |= steps[line] & passed; }
        }
    }

    let safe = ~(attacked | board.own);
    var king_moves_up = up(Lines(king)) & Lines(safe);
    var king_moves_down = down(Lines(king)) & Lines(safe);
    let rooks = select(EMPTY, board.rights & BACK_RANKS & board.own, checkers == 0);
    king_moves_up.x |= ((king_moves_up.x & empty) << 1) & empty & safe & (rooks >> 1);
    king_moves_down.x |= ((king_moves_down.x & empty) >> 1) & empty & safe & (empty << 1) & (rooks << 2);

    return Moves(array(
        (rays_up(sliders & movable, empty) & allowed) | king_moves_up | select(Lines(), pawns, board.is_white),
        (rays_down(sliders & movable, empty) & allowed) | king_moves_down | select(pawns, Lines(), board.is_white),
        jumps_up(board.knights & unpinned) & allowed,
        jumps_down(board.knights & unpinned) & allowed,
        pawns & Lines(BACK_RANKS),
    ), checkers != 0);
}

fn count_all(lines: Lines) -> u32 { return count(lines.x) + count(lines.y) + count(lines.z) + count(lines.w); }

// How many of the moves end `within` some squares.
fn count_moves(moves: Moves, within: u64) -> u32 {
    let mask = Lines(within);
    return count_all(moves.ends[0] & mask) + count_all(moves.ends[1] & mask) + count_all(moves.ends[2] & mask)
        + count_all(moves.ends[3] & mask) + 3 * count_all(moves.ends[PROMOTIONS] & mask);
}

fn moves_per_end(direction: u32) -> u32 { return select(1u, 3u, direction / 4 == PROMOTIONS); }

// The move of this `index` among those that have a `direction` and these `ends`.
fn move_among(board: Board, direction: u32, ends: u64, index: u32) -> Move {
    let kind = direction / 4;
    var later = ends;
    for (var skipped = select(index, index / 3, kind == PROMOTIONS); skipped > 0; skipped--) { later &= later - 1; }
    let end = u32(firstTrailingBit(later));
    let length = select(STEPS, JUMPS, kind / 2 == 1)[direction % 4];
    let back = select(length, 0 - length, select(kind % 2 == 0, board.is_white, kind == PROMOTIONS));
    var start = end + back;
    while ((board.own >> start) & 1) == 0 { start += back; }
    return Move(start, end, select(0, 1 + index % 3, kind == PROMOTIONS));
}

fn moved(pieces: u64, start: u64, end: u64) -> u64 {
    return (pieces & ~(start | end)) | select(EMPTY, end, (pieces & start) != 0);
}

fn play(board: Board, chosen: Move) -> Board {
    let start = 1lu << chosen.start;
    let end = 1lu << chosen.end;
    var next = Board(
        EMPTY, moved(board.pawns, start, end), moved(board.knights, start, end), moved(board.diagonal, start, end),
        moved(board.straight, start, end), moved(board.kings, start, end), board.rights & BACK_RANKS & ~(start | end), !board.is_white,
    );
    var own = board.own ^ start ^ end;
    let middle = 1lu << ((chosen.start + chosen.end) / 2);
    let distance = max(chosen.start, chosen.end) - min(chosen.start, chosen.end);
    if (board.pawns & start) != 0 {
        let promoted = end & BACK_RANKS;
        next.pawns &= ~(promoted | forward(Lines(end & board.rights & ~BACK_RANKS), next.is_white).y);
        next.straight |= select(EMPTY, promoted, chosen.promotion < 2);
        next.diagonal |= select(EMPTY, promoted, chosen.promotion % 2 == 0);
        next.knights |= select(EMPTY, promoted, chosen.promotion == 3);
        next.rights |= select(EMPTY, middle, distance == 16);
    } else if (board.kings & start) != 0 {
        let rook = select(EMPTY, middle | select(end >> 2, end << 1, chosen.end > chosen.start), distance == 2);
        next.straight ^= rook;
        own ^= rook;
        next.rights &= ~board.own;
    }
    next.own = occupied(next) & ~own;
    return next;
}

/// @task
fn is_in_check(board: Board) -> bool { return legal_moves(board).is_check; }

// Perft counts the games of some number of plies. The last ply's moves are counted, and not played.

/// @sum
fn games(found: u32) {}

fn count_games(board: Board, plies: u32) {
    let moves = legal_moves(board);
    if plies == 1 {
        games(count_moves(moves, FULL));
        return;
    }
    for (var direction = 0u; direction < DIRECTIONS; direction++) {
        let ends = moves.ends[direction / 4][direction % 4];
        spawn_perft_after(board, ends, direction, plies - 1, count(ends) * moves_per_end(direction));
    }
}

/// @task
/// @spawns 20
fn perft(board: Board, plies: u32) { count_games(board, plies); }

/// @range
/// @spawns 20
fn perft_after(board: Board, ends: u64, direction: u32, plies: u32, index: u32) {
    count_games(play(board, move_among(board, direction, ends, index)), plies);
}

// Fail-soft alpha-beta, with a null window: a score of `beta` or more is a lower bound, and any other an upper bound.
// The first move is searched alone, and the others at once, until one of them cuts the rest off.

// A mate scores this, and 1 more for each ply of depth that is left.
const MATE = 100000;
// Past the last ply, captures are searched for this many more.
const QUIESCENCE = 4;

struct Choice { score: i32, chosen: Move }

// In centipawns, for one side's `pieces`.
fn worth(board: Board, pieces: u64) -> i32 {
    return i32(100 * count(board.pawns & pieces) + 320 * count(board.knights & pieces) + 330 * count(board.diagonal & pieces)
        + 500 * count(board.straight & pieces) + 70 * count(board.diagonal & board.straight & pieces)
        + 10 * count(CENTRE & pieces & ~board.kings));
}

// The legal move of this `index`. Captures come first.
fn nth_move(board: Board, index: u32) -> Move {
    let moves = legal_moves(board);
    var left = index;
    for (var turn = 0u; turn < 2 * DIRECTIONS; turn++) {
        let direction = turn % DIRECTIONS;
        let ends = moves.ends[direction / 4][direction % 4] & select(~occupied(board), occupied(board), turn < DIRECTIONS);
        let here = count(ends) * moves_per_end(direction);
        if left < here { return move_among(board, direction, ends, left); }
        left -= here;
    }
    return Move();
}

/// @task
fn search(board: Board, depth: i32, beta: i32) -> Choice {
    let moves = legal_moves(board);
    var tried = count_moves(moves, FULL);
    if tried == 0 { return Choice(select(0, -MATE - depth, moves.is_check), Move()); }
    var best = Choice(-2 * MATE, Move());
    if depth <= 0 {
        best.score = worth(board, board.own) - worth(board, occupied(board) ^ board.own);
        tried = count_moves(moves, occupied(board));
        if best.score >= beta || tried == 0 || depth == -QUIESCENCE { return best; }
    }
    best = better(best, try_move(board, depth, beta, 0));
    if best.score >= beta { return best; }
    return better(best, fork_later_move(board, depth, beta, tried - 1, best));
}

/// @task
fn try_move(board: Board, depth: i32, beta: i32, index: u32) -> Choice {
    let chosen = nth_move(board, index);
    return Choice(-search(play(board, chosen), depth - 1, 1 - beta).score, chosen);
}

/// @range
/// @combine better
/// @until refutes
fn later_move(board: Board, depth: i32, beta: i32, index: u32) -> Choice { return try_move(board, depth, beta, index + 1); }

/// @task
fn better(a: Choice, b: Choice) -> Choice {
    if b.score > a.score { return b; }
    return a;
}

fn refutes(choice: Choice, board: Board, depth: i32, beta: i32) -> bool { return choice.score >= beta; }
