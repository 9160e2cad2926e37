//! The types of number by which a best record can be ranked.

use bytemuck::Pod;
use taskfront_shaders::Number;

mod sealed {
    pub trait Sealed {
        const NUMBER: super::Number;
    }
}

/// What a best record is ranked by: `u32`, `i32` or `f32`.
pub trait Score: Pod + sealed::Sealed {}

macro_rules! scores {
    ($($ty:ty => $number:ident),+) => {$(
        impl Score for $ty {}
        impl sealed::Sealed for $ty {
            const NUMBER: Number = Number::$number;
        }
    )+};
}

scores!(u32 => Unsigned, i32 => Signed, f32 => Float);
