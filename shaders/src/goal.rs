//! What an `@argmin` or an `@argmax` seeks, and the keys by which its values are ranked.

use crate::Number;

const SIGN: u32 = 1 << 31;
/// Where the worst infinity comes among floats in order, from either end.
const INFINITY_RANK: u32 = 0x007f_ffff;

/// The least or the greatest of some numbers. A better one has a greater key, and the worst of its type has key 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Goal {
    /// Whether it is the greatest.
    pub is_max: bool,
    /// Their type, which has 32 bits.
    pub number: Number,
}

/// Undoes `key_of` in `totals.wgsl`.
#[inline]
pub fn float_of(key: u32) -> f32 {
    f32::from_bits(if key < SIGN { !key } else { key ^ SIGN })
}

impl Goal {
    fn flip(self) -> u32 {
        if self.is_max { 0 } else { u32::MAX }
    }

    /// The key of the number with these `bits`. A NaN has none.
    #[inline]
    pub fn key(self, bits: u32) -> Option<u32> {
        Some(match self.number {
            Number::Signed => bits ^ SIGN ^ self.flip(),
            Number::Float if f32::from_bits(bits).is_nan() => return None,
            Number::Float => (if bits < SIGN { bits | SIGN } else { !bits } ^ self.flip()) - INFINITY_RANK,
            _ => bits ^ self.flip(),
        })
    }

    /// The bits of the number with this `key`.
    #[inline]
    pub fn bits(self, key: u32) -> u32 {
        match self.number {
            Number::Signed => key ^ SIGN ^ self.flip(),
            Number::Float => float_of((key + INFINITY_RANK) ^ self.flip()).to_bits(),
            _ => key ^ self.flip(),
        }
    }

    /// The key of `value`, if that is one of the type's numbers. A float is rounded toward the worst.
    pub fn key_of_seed(self, value: f64) -> Option<u32> {
        match self.number {
            Number::Signed => self.key(value as i32 as u32).filter(|_| f64::from(value as i32) == value),
            Number::Float => {
                let rounded = f64::from(value as f32);
                let is_better = if self.is_max { rounded > value } else { rounded < value };
                Some(self.key((value as f32).to_bits())? - u32::from(is_better))
            }
            _ => self.key(value as u32).filter(|_| f64::from(value as u32) == value),
        }
    }

    /// [`Self::key`] in WGSL: whether `value` has one, and what it is.
    pub(crate) fn key_wgsl(self, value: &str) -> (String, String) {
        match self.number {
            Number::Float => (
                format!("(bitcast<u32>({value}) << 1u) <= 0xff000000u"),
                format!("(tf_key_of({value}, 0u) ^ {}u) - {INFINITY_RANK}u", self.flip()),
            ),
            _ => ("true".into(), format!("bitcast<u32>({value}) ^ {}u", self.bits(0))),
        }
    }

    /// [`Self::bits`] in WGSL, as a number.
    pub(crate) fn value_wgsl(self, key: &str) -> String {
        match self.number {
            Number::Float => format!("tf_float_of(({key} + {INFINITY_RANK}u) ^ {}u)", self.flip()),
            number => format!("bitcast<{}>({key} ^ {}u)", number.name(), self.bits(0)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_rise_from_0_toward_the_best_value_and_give_it_back() {
        let rising = [
            (Number::Unsigned, [0, 1, 7, SIGN, u32::MAX]),
            (Number::Signed, [i32::MIN, -1, 0, 1, i32::MAX].map(|value| value as u32)),
            (Number::Float, [f32::NEG_INFINITY, -2.5, 0.0, 1e-40, f32::INFINITY].map(f32::to_bits)),
        ];
        for (number, mut values) in rising {
            for is_max in [true, false] {
                let goal = Goal { is_max, number };
                let keys = values.map(|bits| goal.key(bits).unwrap());
                assert!(keys[0] == 0 && keys.is_sorted_by(|a, b| a < b), "{goal:?}: {keys:?}");
                assert_eq!(keys.map(|key| goal.bits(key)), values);
                values.reverse();
            }
        }
    }

    #[test]
    fn a_seed_never_shuts_out_a_value_that_beats_it() {
        let goal = Goal { is_max: true, number: Number::Float };
        assert!(f64::from(0.1_f32) > 0.1 && goal.key(0.1_f32.to_bits()) > goal.key_of_seed(0.1));
        assert_eq!(goal.key_of_seed(f64::NAN), None);
        assert_eq!(Goal { number: Number::Unsigned, ..goal }.key_of_seed(-1.0), None);
    }
}
