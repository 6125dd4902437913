//! The prior of the weight of each edge that is present.

use std::sync::Arc;

use super::parameter::DensityKind;
use super::{Density, Prior};
use crate::error::Result;
use crate::pairs::pairs;

/// A slab for every pair of columns. A standardised one is a density of r = 2ω s_i s_j, so its
/// scale on ω differs from pair to pair.
#[derive(Clone, Debug)]
pub struct Slab {
    density: Density,
    /// 2 s_i s_j of each pair; empty if the slab is stated on ω.
    factors: Arc<[f64]>,
}

impl Slab {
    /// `spreads` has the conditional standard deviation s of each column, in the units of the
    /// weights.
    pub fn new(prior: Prior, argument: &'static str, spreads: &[f64]) -> Result<Self> {
        let variables = if prior.is_standardized() { spreads.len() } else { 0 };
        let factors = pairs(variables).map(|(i, j)| 2.0 * spreads[i] * spreads[j]).collect();
        Ok(Self { density: prior.density(argument)?, factors })
    }

    /// No prior, for weights that have theirs elsewhere.
    pub(crate) fn flat() -> Self {
        Self { density: Density::FLAT, factors: Arc::default() }
    }

    /// The density of one pair's ω.
    #[inline]
    pub fn of(&self, edge: usize) -> Density {
        self.factors.get(edge).map_or(self.density, |&factor| self.density.divided(factor))
    }

    /// The log density of the `weights` of all pairs, of which those that are not `present` are
    /// zero, up to a constant that depends on the graph. Writes the derivative at each to `slopes`.
    pub fn log_kernel(&self, weights: &[f64], present: &[bool], slopes: &mut [f64]) -> f64 {
        /// This many factors of a Cauchy density are multiplied before one logarithm is taken.
        const CHUNK: usize = 8;
        let (false, Some(scale)) = (self.factors.is_empty(), self.density.scale()) else {
            return self.density.log_sum_present(weights, present, slopes);
        };
        let (is_cauchy, mut sum) =
            (matches!(self.density.family(), DensityKind::Cauchy { .. }), 0.0);
        let chunks = weights.chunks(CHUNK).zip(self.factors.chunks(CHUNK));
        for ((weights, factors), slopes) in chunks.zip(slopes.chunks_mut(CHUNK)) {
            let (mut product, mut squares) = (1.0, 0.0);
            for ((weight, factor), slope) in weights.iter().zip(factors).zip(slopes) {
                let (steepness, z) = (factor / scale, weight * factor / scale);
                *slope = -z * steepness * if is_cauchy { 2.0 / (1.0 + z * z) } else { 1.0 };
                (product, squares) = (product * (1.0 + z * z), squares + z * z);
            }
            sum -= if is_cauchy { product.ln() } else { 0.5 * squares };
        }
        sum
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, normals};

    #[test]
    fn a_standardised_slab_is_a_plain_one_with_a_scale_for_each_pair() {
        let (spreads, weights) = ([0.5, 1.0, 1.3, 2.0, 0.2], normals(1, 10));
        type Maker = fn(f64) -> Prior;
        let families: [[Maker; 2]; 2] = [
            [|scale| Prior::StandardizedCauchy { scale }, |scale| Prior::Cauchy { scale }],
            [|scale| Prior::StandardizedNormal { scale }, |scale| Prior::Normal { scale }],
        ];
        for [standardised, plain] in families {
            let (slab, mut slopes) =
                (Slab::new(standardised(0.3), "", &spreads).unwrap(), [0.0; 10]);
            let mut left = slab.log_kernel(&weights, &[true; 10], &mut slopes);
            for (edge, (i, j)) in pairs(5).enumerate() {
                let wanted = plain(0.3 / (2.0 * spreads[i] * spreads[j])).density("").unwrap();
                let mut slope = [0.0];
                let log = wanted.log_sum(&weights[edge..=edge], &mut slope);
                assert_close(slab.of(edge).log(weights[edge]), log, 1e-12);
                assert_close(slopes[edge], slope[0], 1e-12);
                left -= log - wanted.log(0.0);
            }
            assert_close(left, 0.0, 1e-10);
        }
    }
}
