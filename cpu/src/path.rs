//! The kinds of code that the CPU can run tasks with.

use std::fmt;

/// The code with which the CPU runs a program's tasks. Every path gives the same results, bit for bit, but for which NaN
/// a float is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Path {
    /// An interpreter that runs each operation on a row of tasks, with the vector instructions that every processor of
    /// the architecture has, such as NEON. It runs anywhere.
    Portable,
    /// Native x86-64 code that runs one task at a time.
    Scalar,
    /// Native code that runs 8 tasks at a time, or one at a time where it finds that quicker.
    Avx2,
    /// Native code that runs 16 tasks at a time, or one at a time where it finds that quicker.
    Avx512,
}

impl Path {
    /// The paths that this processor has, ending with the quickest.
    pub fn available() -> impl Iterator<Item = Self> {
        [Self::Portable, Self::Scalar, Self::Avx2, Self::Avx512]
            .into_iter()
            .filter(|path| path.is_available())
    }

    /// The quickest path that this processor has.
    pub fn best() -> Self {
        Self::available().last().unwrap_or(Self::Portable)
    }

    /// The most tasks that it runs at a time.
    #[inline]
    pub fn lanes(self) -> u32 {
        match self {
            Self::Portable => 64,
            Self::Scalar => 1,
            Self::Avx2 => 8,
            Self::Avx512 => 16,
        }
    }

    pub(crate) fn is_available(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt),+) => { $(is_x86_feature_detected!($feature))&&+ };
            }
            let has_avx512 = || has!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl");
            if has!("avx2", "bmi1", "bmi2", "fma", "lzcnt", "popcnt")
                && (self != Self::Avx512 || has_avx512())
            {
                return true;
            }
        }
        self == Self::Portable
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["portable", "scalar", "avx2", "avx512"][*self as usize])
    }
}
