//! Categorical distributions whose terms have a factor of their own in every row.

use fearless_simd::prelude::*;

use super::lanes::{self, blocks, blocks_mut, load, splat};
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
        mut probabilities: Option<&mut Matrix>,
    ) -> f64 {
        let (count, factors) = (self.potentials.len(), self.factors);
        let largest = self.potentials.iter().copied().fold(f64::MIN, f64::max);
        let (mut heights, limit) = ([0.0; MAX_CATEGORIES], Self::REACH / (count - 1) as f64);
        heights.iter_mut().zip(self.potentials).for_each(|(a, h)| *a = (h - largest).exp());
        let rows = blocks(self.slopes).iter().zip(blocks(codes)).zip(blocks(weights));
        vectorised!(simd => {
            let mut sum = splat(simd, 0.0);
            let mut terms = [splat(simd, 0.0); MAX_CATEGORIES];
            for (b, ((slope, code), weight)) in rows.enumerate() {
                let slope = load(simd, slope).max(-limit).min(limit);
                let (step, mut power, mut total) =
                    (lanes::exp(slope), splat(simd, 1.0), splat(simd, 0.0));
                for (c, term) in terms[..count].iter_mut().enumerate() {
                    *term = power * heights[c];
                    if factors.rows() > 0 {
                        *term *= load(simd, &blocks(factors.row(c))[b]);
                    }
                    total += *term;
                    power *= step;
                }
                if let Some(probabilities) = &mut probabilities {
                    let share = splat(simd, 1.0) / total;
                    for (c, term) in terms[..count].iter().enumerate() {
                        (*term * share).store_array(&mut blocks_mut(probabilities.row_mut(c))[b]);
                    }
                }
                let log = slope * load(simd, code) - lanes::ln(total) - largest;
                sum = log.mul_add(load(simd, weight), sum);
            }
            sum.reduce_sum()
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
