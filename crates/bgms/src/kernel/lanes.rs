//! Eight-lane blocks: aligned storage, and the elementary functions on them.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f64x8, prelude::*, u64x8};

/// Values in a block.
pub const LANES: usize = 8;

pub(super) type LaneBlock = [f64; LANES];

pub(super) const LANE_INDICES: LaneBlock = [0., 1., 2., 3., 4., 5., 6., 7.];

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine(LaneBlock);

/// A vector that starts on a cache line and is a whole number of blocks long.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Padded(Vec<CacheLine>);

impl Padded {
    /// At least `len` zeros.
    pub fn zeros(len: usize) -> Self {
        Self(vec![CacheLine::zeroed(); len.div_ceil(LANES)])
    }

    /// Becomes at least `len` zeros, keeping its allocation.
    pub fn reset(&mut self, len: usize) {
        self.0.clear();
        self.0.resize(len.div_ceil(LANES), CacheLine::zeroed());
    }
}

impl Deref for Padded {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        bytemuck::cast_slice(&self.0)
    }
}

impl DerefMut for Padded {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

#[inline(always)]
pub(super) fn blocks(values: &[f64]) -> &[LaneBlock] {
    values.as_chunks().0
}

#[inline(always)]
pub(super) fn blocks_mut(values: &mut [f64]) -> &mut [LaneBlock] {
    values.as_chunks_mut().0
}

#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, block: &LaneBlock) -> f64x8<S> {
    f64x8::load_array_ref(simd, block)
}

#[inline(always)]
pub(super) fn splat<S: Simd>(simd: S, value: f64) -> f64x8<S> {
    f64x8::splat(simd, value)
}

/// Whether a block takes a single register, so that many sums can stay in registers.
pub(super) const fn fills_one_register<S: Simd>() -> bool {
    size_of::<S::f64s>() == size_of::<LaneBlock>()
}

/// Sets lane `index % LANES` of `block`, whose old value must be finite. It stores the whole block,
/// because a store of one entry, or a masked one, would stall the next load.
#[inline(always)]
pub(super) fn set_lane<S: Simd>(simd: S, block: &mut LaneBlock, index: usize, value: f64) {
    const UNITS: [f64; 15] = [0., 0., 0., 0., 0., 0., 0., 1., 0., 0., 0., 0., 0., 0., 0.];
    let unit = load(simd, &blocks(&UNITS[LANES - 1 - index % LANES..])[0]);
    load(simd, block).mul_add(splat(simd, 1.0) - unit, unit * value).store_array(block);
}

/// Σ coefficients[k] xᵏ, by Horner's rule.
#[inline(always)]
pub(super) fn polynomial<S: Simd>(coefficients: &[f64], x: f64x8<S>) -> f64x8<S> {
    let degree = coefficients.len() - 1;
    let mut sum = splat(x.simd, coefficients[degree]);
    for k in (0..degree).rev() {
        sum = sum.mul_add(x, coefficients[k]);
    }
    sum
}

/// Adding this to a small number rounds it to an integer, held in the low bits of the sum.
const ROUNDER: f64 = (3u64 << 51) as f64;
const MANTISSA_BITS: u32 = 52;

/// eˣ to two units in the last place, with x clamped to ±708, where the result is a normal number.
#[inline(always)]
pub(super) fn exp<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    const LN_2_REMAINDER: f64 = 2.319_046_813_846_299_6e-17;
    // With fused multiply-adds, k ln 2 is exact anyway; without them it needs a short mantissa.
    const LN_2_HIGH: f64 = f64::from_bits(LN_2.to_bits() & !0xfff);
    const LN_2_LOW: f64 = (LN_2 - LN_2_HIGH) + LN_2_REMAINDER;
    const EVEN: [f64; 7] =
        [1., 1. / 2., 1. / 24., 1. / 720., 1. / 40_320., 1. / 3_628_800., 1. / 479_001_600.];
    const ODD: [f64; 6] = [1., 1. / 6., 1. / 120., 1. / 5_040., 1. / 362_880., 1. / 39_916_800.];

    // x = k ln 2 + r with |r| ≤ ½ ln 2, so eˣ = 2ᵏ (cosh r + sinh r).
    let x = x.max(-708.0).min(708.0);
    let shifted = x.mul_add(LOG2_E, ROUNDER);
    let k = shifted - ROUNDER;
    let r = k.mul_add(-LN_2_LOW, k.mul_add(-LN_2_HIGH, x));
    let square = r * r;
    let series = polynomial(&ODD, square).mul_add(r, polynomial(&EVEN, square));
    (series.bitcast::<u64x8<S>>() + (shifted.bitcast::<u64x8<S>>() << MANTISSA_BITS)).bitcast()
}

/// 2ˣ to a few units in the last place, for |x| < 1020. It takes a third less work than [`exp`].
#[inline(always)]
pub(super) fn exp2<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    /// The Chebyshev series of 2ˣ on ±½, in powers of x.
    #[allow(clippy::approx_constant, reason = "truncating the series moves its slope off ln 2")]
    const SERIES: [f64; 11] = [
        1.0,
        0.69314718055995,
        0.24022650695910158,
        0.05550410866444768,
        0.009618129107587253,
        0.0013333558230170627,
        0.00015403530463727982,
        1.5252657257186041e-05,
        1.3215432534254118e-06,
        1.020869083593037e-07,
        7.074194562613105e-09,
    ];
    let shifted = x + ROUNDER;
    let series = polynomial(&SERIES, x - (shifted - ROUNDER));
    (series.bitcast::<u64x8<S>>() + (shifted.bitcast::<u64x8<S>>() << MANTISSA_BITS)).bitcast()
}

/// The natural logarithm of positive normal numbers.
#[inline(always)]
pub(super) fn ln<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    // The series of 2 atanh(s)/s in s², in two halves that do not wait for each other.
    const EVEN: [f64; 5] = [2., 2. / 5., 2. / 9., 2. / 13., 2. / 17.];
    const ODD: [f64; 5] = [2. / 3., 2. / 7., 2. / 11., 2. / 15., 2. / 19.];
    const ROOT_HALF: u64 = FRAC_1_SQRT_2.to_bits();
    const EXPONENT_BIAS: f64 = 1023.0;

    // x = 2ᵏ m with √½ ≤ m < √2, and ln m = 2 atanh((m − 1)/(m + 1)).
    let bits = x.bitcast::<u64x8<S>>() + (1f64.to_bits() - ROOT_HALF);
    let biased: f64x8<S> = ((bits >> MANTISSA_BITS) | ROUNDER.to_bits()).bitcast();
    let k = biased - (ROUNDER + EXPONENT_BIAS);
    let m: f64x8<S> = ((bits & ((1 << MANTISSA_BITS) - 1)) + ROOT_HALF).bitcast();
    let s = (m - 1.0) / (m + 1.0);
    let (square, fourth) = (s * s, (s * s) * (s * s));
    s.mul_add(polynomial(&ODD, fourth).mul_add(square, polynomial(&EVEN, fourth)), k * LN_2)
}

/// A product that can grow beyond the range of floats, because its power of 2 is kept apart.
pub(super) struct LongProduct<S: Simd> {
    /// Between 1 and 2.
    mantissa: f64x8<S>,
    /// The power of 2, as a wrapping integer.
    exponent: u64x8<S>,
}

impl<S: Simd> LongProduct<S> {
    #[inline(always)]
    pub fn one(simd: S) -> Self {
        Self { mantissa: splat(simd, 1.0), exponent: u64x8::splat(simd, 0) }
    }

    /// `factor` must be positive, and within 2^±1020.
    #[inline(always)]
    pub fn multiply(&mut self, factor: f64x8<S>) {
        const ONE: u64 = 1f64.to_bits();
        let bits = (self.mantissa * factor).bitcast::<u64x8<S>>();
        self.exponent = self.exponent + (bits >> MANTISSA_BITS) - (ONE >> MANTISSA_BITS);
        self.mantissa = ((bits & ((1 << MANTISSA_BITS) - 1)) | ONE).bitcast();
    }

    #[inline(always)]
    pub fn ln(self) -> f64x8<S> {
        let shifted: f64x8<S> = (self.exponent + ROUNDER.to_bits()).bitcast();
        (shifted - ROUNDER).mul_add(LN_2, ln(self.mantissa))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::at_every_level;

    #[test]
    fn exp_and_ln_match_the_standard_library() {
        at_every_level(|| {
            for step in -7000..=7000 {
                let x = f64::from(step) * 0.1 + 0.013;
                let (power, of_two, log) = vectorised!(simd => {
                    (exp(splat(simd, x))[0], exp2(splat(simd, x))[0], ln(splat(simd, x.exp()))[0])
                });
                assert!((power / x.exp() - 1.0).abs() < 4.0 * f64::EPSILON, "exp({x})");
                assert!((of_two / x.exp2() - 1.0).abs() < 4.0 * f64::EPSILON, "exp2({x})");
                assert!((log - x).abs() < 2.0 * f64::EPSILON * x.abs().max(1.0), "ln at {x}");
            }
        });
    }
}
