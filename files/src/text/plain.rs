//! The quick way through nearly every line of a large file: two or three numbers, all digits, and nothing else.

/// A line that is longer is not plain.
pub(super) const WINDOW: usize = 64;

/// The number that the digits at the start of `word` spell, and how many they are.
#[inline(always)]
fn eight_digits(word: [u8; 8]) -> (u64, usize) {
    const EACH: u64 = u64::MAX / 255;
    let digits = u64::from_le_bytes(word) ^ (0x30 * EACH);
    let count = ((digits.wrapping_add(0x76 * EACH) | digits) & (0x80 * EACH)).trailing_zeros() / 8;
    // With leading zeros shifted in, neighbours are joined into pairs, fours and the eight.
    let ones = digits.unbounded_shl(64 - 8 * count);
    let pairs = (ones.wrapping_mul(10) + (ones >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100) + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    ((fours.wrapping_mul(10_000) + (fours >> 32)) & 0xffff_ffff, count as usize)
}

/// The numbers from `at` on, and where their line ends, if it is plain and has `N`. [`Row`](super::Row) would find the same.
#[inline(always)]
pub(super) fn parse<const N: usize>(window: &[u8; WINDOW], mut at: usize) -> Option<([u64; N], usize)> {
    let digits = |at: usize| Some(eight_digits(*window.get(at..)?.first_chunk()?));
    let (mut numbers, mut afters) = ([0; N], [0; N]);
    for (number, after) in numbers.iter_mut().zip(&mut afters) {
        let (high, mut length) = digits(at).filter(|&(_, length)| length > 0)?;
        *number = high;
        if length == 8 {
            let (low, more) = digits(at + 8)?;
            (*number, length) = (high * 10_u64.pow(more as u32) + low, 8 + more);
        }
        *after = *window.get(at + length)?;
        at += length + 1;
    }
    let is_parted = matches!(afters[0], b' ' | b'\t' | b',' | b';') && afters[0] == afters[N - 2];
    match afters[N - 1] {
        b'\n' if is_parted => Some((numbers, at)),
        b'\r' if is_parted && window.get(at) == Some(&b'\n') => Some((numbers, at + 1)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::super::Row;
    use super::*;

    #[test]
    fn a_plain_line_has_the_numbers_of_its_cells() {
        let (mut random, mut plain_lines) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..50_000 {
            let (mut window, others) = ([0; WINDOW], b"   \t,,;\n\n\n\r/:\xb5");
            let chance = random.u8(3..14);
            window.fill_with(|| {
                if random.u8(..chance) > 0 {
                    random.u8(b'0'..=b'9')
                } else {
                    others[random.usize(..others.len())]
                }
            });
            let (two, three) = (parse::<2>(&window, 0), parse::<3>(&window, 0));
            let Some((numbers, end)) = two
                .map(|(numbers, end)| (numbers.to_vec(), end))
                .or(three.map(|(numbers, end)| (numbers.to_vec(), end)))
            else {
                continue;
            };
            let mut row = Row::new();
            assert!(row.split(&window[..end]));
            let cells: Vec<_> = row.cells().map(|cell| cell.whole(u64::MAX).unwrap()).collect();
            assert_eq!(numbers, cells);
            assert_eq!(window.iter().position(|&byte| byte == b'\n'), Some(end - 1));
            plain_lines += 1;
        }
        assert!(plain_lines > 2000, "{plain_lines}");
    }
}
