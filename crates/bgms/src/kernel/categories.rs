//! The distributions P(c) ∝ exp(h_c + c·r) over c = 0, 1, …, for many slopes r at once.

use std::f64::consts::LOG2_E;

use fearless_simd::prelude::*;

use super::lanes::{
    self, LANES, LaneBlock, blocks, blocks_mut, fills_one_register, load, polynomial, splat,
};
use super::softmax::{MAX_CATEGORIES, POWER_LIMIT};

/// The log weights h_c of the categories. The slopes must fill whole blocks of lanes. With t = eʳ
/// each slope takes one exponential, unless a power of t could overflow.
#[derive(Clone, Debug)]
pub struct Categories {
    logs: Vec<f64>,
    /// exp(h_c), scaled so that the largest is 1.
    coefficients: Vec<f64>,
}

impl Categories {
    /// There must be 2 to [`MAX_CATEGORIES`] finite `logs`.
    pub fn new(logs: Vec<f64>) -> Self {
        let largest = logs.iter().copied().fold(f64::MIN, f64::max);
        Self { coefficients: logs.iter().map(|log| (log - largest).exp()).collect(), logs }
    }

    /// The log weights h_c.
    pub fn logs(&self) -> &[f64] {
        &self.logs
    }

    /// Writes P(c) of every slope to `out`, category by category.
    pub fn probabilities(&self, slopes: &[f64], out: &mut [f64]) {
        if !self.is_in_range(slopes) {
            for (row, &slope) in slopes.iter().enumerate() {
                let cells = out[row..].iter_mut().step_by(slopes.len());
                cells.zip(self.at(slope)).for_each(|(cell, probability)| *cell = probability);
            }
            return;
        }
        let (out, stride) = (blocks_mut(out), slopes.len() / LANES);
        vectorised!(simd => {
            for (b, slopes) in blocks(slopes).iter().enumerate() {
                let t = lanes::exp(load(simd, slopes));
                let mut power = splat(simd, 1.0) / polynomial(&self.coefficients, t);
                for (c, &coefficient) in self.coefficients.iter().enumerate() {
                    (power * coefficient).store_array(&mut out[c * stride + b]);
                    power *= t;
                }
            }
        });
    }

    /// Replaces each of `levels`, a probability in (0, 1), by `first` plus the quantile at that
    /// level under the matching slope.
    pub fn quantiles_in_place(&self, slopes: &[f64], first: f64, levels: &mut [f64]) {
        let top = self.logs.len() - 1;
        if !self.is_in_range(slopes) {
            for (level, &slope) in levels.iter_mut().zip(slopes) {
                let passed = self.at(slope).take(top).take_while(|probability| {
                    *level -= probability;
                    *level > 0.0
                });
                *level = first + passed.count() as f64;
            }
            return;
        }
        vectorised!(simd => self.quantiles_with(simd, blocks(slopes), first, blocks_mut(levels)));
    }

    #[inline(always)]
    fn quantiles_with<S: Simd>(
        &self,
        simd: S,
        slopes: &[LaneBlock],
        first: f64,
        levels: &mut [LaneBlock],
    ) {
        let mut done = 0;
        // As many blocks are taken together as stay in registers.
        while done < levels.len() {
            let (slopes, levels) = (&slopes[done..], &mut levels[done..]);
            done += match levels.len() {
                4.. if fills_one_register::<S>() => {
                    self.quantiles_of::<S, 4>(simd, slopes, first, levels)
                }
                2.. => self.quantiles_of::<S, 2>(simd, slopes, first, levels),
                _ => self.quantiles_of::<S, 1>(simd, slopes, first, levels),
            };
        }
    }

    /// Finds the quantiles of `N` blocks, and returns `N`. Each step waits for the last, so it is
    /// taken for all blocks before the next.
    #[inline(always)]
    fn quantiles_of<S: Simd, const N: usize>(
        &self,
        simd: S,
        slopes: &[LaneBlock],
        first: f64,
        levels: &mut [LaneBlock],
    ) -> usize {
        let (slopes, levels) = (&slopes[..N], &mut levels[..N]);
        let Some((&highest, lower)) = self.coefficients.split_last() else { return N };
        let [mut t, mut left, mut power, mut quantile] = [
            [splat(simd, 0.0); N],
            [splat(simd, highest); N],
            [splat(simd, 1.0); N],
            [splat(simd, first); N],
        ];
        for b in 0..N {
            t[b] = lanes::exp2(load(simd, &slopes[b]) * LOG2_E);
        }
        // Horner's rule gives the normaliser, of which the level takes a share.
        for &coefficient in lower.iter().rev() {
            for b in 0..N {
                left[b] = left[b].mul_add(t[b], coefficient);
            }
        }
        for b in 0..N {
            left[b] *= load(simd, &levels[b]);
        }
        for &coefficient in lower {
            for b in 0..N {
                left[b] = power[b].mul_add(-coefficient, left[b]);
                quantile[b] = left[b].simd_gt(0.0).select(quantile[b] + 1.0, quantile[b]);
                power[b] *= t[b];
            }
        }
        for b in 0..N {
            quantile[b].store_array(&mut levels[b]);
        }
        N
    }

    fn is_in_range(&self, slopes: &[f64]) -> bool {
        let steepest = vectorised!(simd => {
            let mut steepest = splat(simd, 0.0);
            for slopes in blocks(slopes) {
                steepest = steepest.max(load(simd, slopes).abs());
            }
            steepest.reduce_max()
        });
        steepest * (self.logs.len() - 1) as f64 <= POWER_LIMIT
    }

    /// The probabilities at one slope, computed so that no size of it overflows.
    fn at(&self, slope: f64) -> impl Iterator<Item = f64> {
        let logs = self.logs.iter().enumerate().map(|(c, log)| log + c as f64 * slope);
        let largest = logs.clone().fold(f64::MIN, f64::max);
        let mut weights = [0.0; MAX_CATEGORIES];
        weights.iter_mut().zip(logs).for_each(|(weight, log)| *weight = (log - largest).exp());
        let total: f64 = weights.iter().sum();
        weights.into_iter().take(self.logs.len()).map(move |weight| weight / total)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::at_every_level;
    use crate::math::normal_cdf;
    use crate::testing::{assert_close, normals};

    #[test]
    fn probabilities_and_quantiles_match_the_formula_at_mild_and_steep_slopes() {
        at_every_level(|| {
            // The shift of the slopes cancels in the logs, so both cases have the same answer.
            for shift in [0.0, 400.0] {
                let (logs, slopes) = (normals(1, 4), normals(2, 56));
                let shifted = logs.iter().enumerate().map(|(c, log)| log - c as f64 * shift);
                let categories = Categories::new(shifted.collect());
                let steep: Vec<f64> = slopes.iter().map(|slope| slope + shift).collect();
                let levels: Vec<f64> = normals(3, 56).into_iter().map(normal_cdf).collect();
                let (mut found, mut quantiles) = ([0.0; 224], levels.clone());
                categories.probabilities(&steep, &mut found);
                categories.quantiles_in_place(&steep, -1.0, &mut quantiles);
                for row in 0..56 {
                    let weight = |c: usize| (logs[c] + c as f64 * slopes[row]).exp();
                    let total: f64 = (0..4).map(weight).sum();
                    (0..4)
                        .for_each(|c| assert_close(found[56 * c + row], weight(c) / total, 1e-12));
                    let reaches =
                        |&c: &usize| (0..=c).map(weight).sum::<f64>() >= levels[row] * total;
                    assert_eq!(quantiles[row], (0..4).find(reaches).unwrap() as f64 - 1.0);
                }
            }
        });
    }
}
