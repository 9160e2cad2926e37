//! The operations on `f64` that x86 has instructions for.

use iced_x86::Code::{self, *};
use taskfront_shaders::lower::Number::Float;
use taskfront_shaders::lower::Primitive::*;
use taskfront_shaders::lower::{Relation, Wide};

/// The number by which a comparison of floats or of integers asks for `relation`.
pub fn predicate(relation: Relation) -> u32 {
    match relation {
        Relation::Equal => 0,
        Relation::Less => 1,
        Relation::LessEqual => 2,
        Relation::NotEqual => 4,
    }
}

/// An instruction on doubles.
pub struct Native {
    /// Its scalar form, and those of AVX2 and AVX-512.
    pub forms: [Code; 3],
    pub is_unary: bool,
    pub immediate: Option<u32>,
}

/// `None` if `operation` takes a call of the library.
pub fn native(operation: Wide) -> Option<Native> {
    let Wide::Of(primitive) = operation else { return None };
    let forms = match primitive {
        FloatAdd => {
            [VEX_Vaddsd_xmm_xmm_xmmm64, VEX_Vaddpd_ymm_ymm_ymmm256, EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er]
        }
        FloatSubtract => {
            [VEX_Vsubsd_xmm_xmm_xmmm64, VEX_Vsubpd_ymm_ymm_ymmm256, EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er]
        }
        FloatMultiply => {
            [VEX_Vmulsd_xmm_xmm_xmmm64, VEX_Vmulpd_ymm_ymm_ymmm256, EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er]
        }
        FloatDivide => {
            [VEX_Vdivsd_xmm_xmm_xmmm64, VEX_Vdivpd_ymm_ymm_ymmm256, EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er]
        }
        Min(Float) => {
            [VEX_Vminsd_xmm_xmm_xmmm64, VEX_Vminpd_ymm_ymm_ymmm256, EVEX_Vminpd_zmm_k1z_zmm_zmmm512b64_sae]
        }
        Max(Float) => {
            [VEX_Vmaxsd_xmm_xmm_xmmm64, VEX_Vmaxpd_ymm_ymm_ymmm256, EVEX_Vmaxpd_zmm_k1z_zmm_zmmm512b64_sae]
        }
        SquareRoot => {
            [VEX_Vsqrtsd_xmm_xmm_xmmm64, VEX_Vsqrtpd_ymm_ymmm256, EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er]
        }
        Round(_) => [
            VEX_Vroundsd_xmm_xmm_xmmm64_imm8,
            VEX_Vroundpd_ymm_ymmm256_imm8,
            EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae,
        ],
        Compare(..) => [
            VEX_Vcmpsd_xmm_xmm_xmmm64_imm8,
            VEX_Vcmppd_ymm_ymm_ymmm256_imm8,
            EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae,
        ],
        _ => return None,
    };
    let immediate = match primitive {
        Round(rounding) => Some(8 + rounding as u32),
        Compare(relation, _) => Some(predicate(relation)),
        _ => None,
    };
    Some(Native { forms, is_unary: primitive.arity() == 1, immediate })
}
