//! Categorical distributions whose terms have a factor of their own in every row.

use std::f64::consts::LOG2_E;

use fearless_simd::prelude::*;

use super::lanes::{self, LANES, LongProduct, blocks, blocks_mut, load, splat};
use super::{MAX_CATEGORIES, Matrix};

/// In each row, P(c) ∝ f_c exp(h_c + c·r). All vectors by row are padded.
pub struct TiltedRows<'a> {
    /// h, by category.
    pub potentials: &'a [f64],
    /// r, by row.
    pub slopes: &'a [f64],
    /// f, as category × row, with logs within ±[`Self::MOST_LOG_FACTOR`]. Without any rows it is 1.
    pub factors: &'a Matrix,
}

impl TiltedRows<'_> {
    /// With [`REACH`](Self::REACH), this keeps every term and every sum a normal number.
    pub const MOST_LOG_FACTOR: f64 = 50.0;
    /// A slope is clamped so that it adds no more than this to any log term.
    const REACH: f64 = 600.0;

    /// Returns Σ w (x·r − ln Σ_c f_c exp(h_c + c·r)) over rows with these `codes` x and `weights` w.
    /// Writes P to any `probabilities`, as category × row, which must have that shape already.
    pub fn log_sum(
        &self,
        codes: &[f64],
        weights: &[f64],
        probabilities: Option<&mut Matrix>,
    ) -> f64 {
        let (count, factors) = (self.potentials.len(), self.factors);
        let largest = self.potentials.iter().copied().fold(f64::MIN, f64::max);
        let (mut heights, limit) = ([0.0; MAX_CATEGORIES], Self::REACH / (count - 1) as f64);
        heights.iter_mut().zip(self.potentials).for_each(|(a, h)| *a = (h - largest).exp());
        let rows = blocks(self.slopes).iter().zip(blocks(codes)).zip(blocks(weights));
        let heights = &heights[..count];
        let (all, stride) = (blocks(factors.all()), factors.stride() / LANES);
        let factor =
            |c: usize, b: usize| if all.is_empty() { &[1.0; LANES] } else { &all[c * stride + b] };
        let mut probabilities = probabilities
            .map(|all| (all.stride() / LANES, blocks_mut(all.split_before(0..count).1)));
        vectorised!(simd => {
            // Successive blocks that have the same weights share a logarithm.
            let (mut sum, mut totals, mut shared) = (splat(simd, 0.0), LongProduct::one(simd), splat(simd, 0.0));
            for (b, ((slope, code), weight)) in rows.enumerate() {
                let (slope, weight) = (load(simd, slope).max(-limit).min(limit), load(simd, weight));
                if !weight.simd_eq(shared).all_true() {
                    (sum, totals, shared) = (sum - totals.ln() * shared, LongProduct::one(simd), weight);
                }
                let (step, mut total) = (lanes::exp2(slope * LOG2_E), splat(simd, 0.0));
                for c in (0..count).rev() {
                    total = total.mul_add(step, load(simd, factor(c, b)) * heights[c]);
                }
                if let Some((stride, probabilities)) = &mut probabilities {
                    let mut power = splat(simd, 1.0) / total;
                    for c in 0..count {
                        (power * (load(simd, factor(c, b)) * heights[c])).store_array(&mut probabilities[c * *stride + b]);
                        power *= step;
                    }
                }
                totals.multiply(total);
                sum = slope.mul_add(load(simd, code), -largest).mul_add(weight, sum);
            }
            (sum - totals.ln() * shared).reduce_sum()
        })
    }
}

/// out = f(out, a, b), entry by entry, with the best instructions of this CPU.
#[inline]
pub fn zip_into(out: &mut [f64], a: &[f64], b: &[f64], f: impl Fn(f64, f64, f64) -> f64) {
    super::with_best_instructions(
        #[inline(always)]
        || out.iter_mut().zip(a).zip(b).for_each(|((out, &a), &b)| *out = f(*out, a, b)),
    );
}
