//! Weighted sums over rows of log Σ_c exp(h_c + c·r), and of its derivatives.
//!
//! With t = eʳ the inner sum is a polynomial in t, so [`PowerSeries`] needs no exponential per
//! category, and it takes the logarithm of a product of many rows at once. It can overflow;
//! [`softmax_rows`] cannot.

use fearless_simd::{f64x8, prelude::*};

use super::lanes::{self, LANES, LongProduct, Padded, blocks, blocks_mut, load, polynomial, splat};
use super::matrix::Matrix;
use super::scaling::Scaling;

/// The most categories that a variable can have.
pub const MAX_CATEGORIES: usize = 64;

/// The largest |c·r| that [`PowerSeries`] accepts. A coefficient that underflows (below e⁻⁷⁰⁸)
/// is then under e⁻¹⁰⁸ of the sum.
pub const POWER_LIMIT: f64 = 300.0;

/// A weight for each row, zero in the padding.
#[derive(Clone, Debug)]
pub struct RowWeights {
    values: Padded,
    /// Where each run of identical blocks ends. Sorted weights give few runs.
    run_ends: Vec<usize>,
    total: f64,
}

impl RowWeights {
    /// Pads the weights and finds their runs.
    pub fn new(weights: &[f64]) -> Self {
        let mut values = Padded::zeros(weights.len());
        values[..weights.len()].copy_from_slice(weights);
        let all = blocks(&values);
        let run_ends = (1..=all.len()).filter(|&end| all.get(end) != all.get(end - 1)).collect();
        Self { values, run_ends, total: weights.iter().sum() }
    }

    /// The weights with their padding.
    pub fn values(&self) -> &[f64] {
        &self.values
    }
}

/// The polynomial Z(t) = Σ_c exp(h_c) tᶜ, scaled so that its largest coefficient is 1.
pub struct PowerSeries<'a> {
    /// The log coefficients h_c; at least two.
    pub log_coefficients: &'a [f64],
    /// A bound on |c · ln t| over all rows and powers, at most `POWER_LIMIT`.
    pub reach: f64,
    /// The weight w of each row.
    pub weights: &'a RowWeights,
    /// The weight of one more row, in which t = 1.
    pub weight_at_one: f64,
}

/// The arrays that a sum writes: the means and the counts. Both are empty unless the moments are wanted.
type Outputs<'a> = [&'a mut [f64]; 2];

/// Up to this many terms, their number is a compile-time constant, so that all sums stay in
/// registers.
const UNROLLED: usize = 7;

impl PowerSeries<'_> {
    /// Σ w ln Z(t) over the rows. Given a `scaling`, its values stand for t, and [may be
    /// written](Scaling::is_written_by_sums) to `t`.
    pub fn log_sum(&self, scaling: Option<Scaling>, t: &mut [f64]) -> f64 {
        self.unroll::<false>(scaling, t, [&mut [], &mut []])
    }

    /// Σ w ln Z(t). With P(c) = exp(h_c) tᶜ/Z, also writes w Σ_c c P(c) for each row to `means`,
    /// and Σ w P(c) for each power to `counts`.
    pub fn log_sum_and_moments(
        &self,
        scaling: Option<Scaling>,
        t: &mut [f64],
        means: &mut [f64],
        counts: &mut [f64],
    ) -> f64 {
        self.unroll::<true>(scaling, t, [means, counts])
    }

    /// A scaling is applied on the way if its codes have no more bits than those of the terms.
    #[inline]
    fn unroll<const MOMENTS: bool>(
        &self,
        mut scaling: Option<Scaling>,
        t: &mut [f64],
        outputs: Outputs,
    ) -> f64 {
        let terms = self.log_coefficients.len();
        if let Some(unfused) = scaling.take_if(|scaling| {
            scaling.column.categories > terms.next_power_of_two() || terms > UNROLLED
        }) {
            unfused.write(t);
        }
        match terms {
            2 => self.sum_over::<MOMENTS, 2, 1>(scaling, t, outputs),
            3 => self.sum_over::<MOMENTS, 3, 2>(scaling, t, outputs),
            4 => self.sum_over::<MOMENTS, 4, 2>(scaling, t, outputs),
            5 => self.sum_over::<MOMENTS, 5, 3>(scaling, t, outputs),
            6 => self.sum_over::<MOMENTS, 6, 3>(scaling, t, outputs),
            7 => self.sum_over::<MOMENTS, 7, 3>(scaling, t, outputs),
            _ => self.sum_over::<MOMENTS, MAX_CATEGORIES, 1>(scaling, t, outputs),
        }
    }

    #[inline(always)]
    fn sum_over<const MOMENTS: bool, const CAPACITY: usize, const BITS: usize>(
        &self,
        scaling: Option<Scaling>,
        t: &mut [f64],
        outputs: Outputs,
    ) -> f64 {
        let t = blocks_mut(t);
        match scaling {
            Some(scaling) if CAPACITY <= UNROLLED => vectorised!(simd => {
                let (scaled, writes) = (scaling.by_block::<_, BITS>(simd, t.len()), scaling.is_written_by_sums());
                let computed = (t.len(), #[inline(always)] |b: usize| {
                    let block = scaled(b);
                    if writes {
                        block.store_array(&mut t[b]);
                    }
                    block
                });
                self.sum::<_, MOMENTS, CAPACITY>(simd, computed, outputs)
            }),
            _ => vectorised!(simd => {
                let stored = (t.len(), #[inline(always)] |b: usize| load(simd, &t[b]));
                self.sum::<_, MOMENTS, CAPACITY>(simd, stored, outputs)
            }),
        }
    }

    /// `block_of_t` gives each of `count` blocks.
    #[inline(always)]
    fn sum<S: Simd, const MOMENTS: bool, const CAPACITY: usize>(
        &self,
        simd: S,
        (count, mut block_of_t): (usize, impl FnMut(usize) -> f64x8<S>),
        [means, counts]: Outputs,
    ) -> f64 {
        let terms = if CAPACITY <= UNROLLED { CAPACITY } else { self.log_coefficients.len() };
        let (coefficients, log_scale) =
            scaled_exp::<S, CAPACITY>(simd, &self.log_coefficients[..terms]);
        let coefficients = &coefficients[..terms];
        // With one length for all arrays, the loop needs no bounds checks.
        let weights = blocks(&self.weights.values);
        let means = &mut blocks_mut(means)[..if MOMENTS { count } else { 0 }];

        // e^−reach ≤ Z ≤ terms · e^reach, so this many factors stay within e^±700.
        let factors = 700 / (self.reach as u32 + terms.ilog2() + 2) as usize;
        let (mut log_sum, mut power_sums) = (splat(simd, 0.0), [splat(simd, 0.0); CAPACITY]);
        if self.weight_at_one > 0.0 {
            // The extra row is spread over all lanes, since a call of a scalar function would spill
            // the sums from their registers.
            let (z, weight) =
                (splat(simd, coefficients.iter().sum()), self.weight_at_one / LANES as f64);
            (log_sum, power_sums) = (lanes::ln(z) * weight, [splat(simd, weight) / z; CAPACITY]);
        }
        let mut start = 0;
        for &run_end in &self.weights.run_ends {
            let (weight, mut whole_run) = (load(simd, &weights[start]), LongProduct::one(simd));
            while start < run_end {
                let end = run_end.min(start + factors);
                let mut product = splat(simd, 1.0);
                for b in start..end.min(count) {
                    let t = block_of_t(b);
                    let z = polynomial(coefficients, t);
                    product *= z;
                    if MOMENTS {
                        // The powers and their sum do not wait for the division.
                        let (share, mut power) = (weight / z, t);
                        let mut mean = t * coefficients[1];
                        power_sums[1] = share.mul_add(t, power_sums[1]);
                        for c in 2..terms {
                            power *= t;
                            power_sums[c] = share.mul_add(power, power_sums[c]);
                            mean = power.mul_add(c as f64 * coefficients[c], mean);
                        }
                        (share * mean).store_array(&mut means[b]);
                    }
                }
                whole_run.multiply(product);
                start = end;
            }
            log_sum = whole_run.ln().mul_add(weight, log_sum);
        }
        let total = self.weights.total + self.weight_at_one;
        if MOMENTS {
            counts[0] = total;
            for c in 1..terms {
                counts[c] = coefficients[c] * power_sums[c].reduce_sum();
                counts[0] -= counts[c];
            }
        }
        log_sum.reduce_sum() + log_scale * total
    }
}

/// exp(logs − largest), and the largest.
#[inline(always)]
fn scaled_exp<S: Simd, const CAPACITY: usize>(simd: S, logs: &[f64]) -> ([f64; CAPACITY], f64) {
    let mut largest = logs[0];
    for &log in logs {
        largest = if log > largest { log } else { largest };
    }
    let mut scaled = [0.0; CAPACITY];
    for (scaled, logs) in scaled.chunks_mut(LANES).zip(logs.chunks(LANES)) {
        let block = f64x8::from_fn(simd, |lane| logs.get(lane).map_or(0.0, |log| log - largest));
        scaled[..logs.len()].copy_from_slice(&lanes::exp(block).as_slice()[..logs.len()]);
    }
    (scaled, largest)
}

/// Returns Σ w ln Σ_c exp(h_c + c·r) over the rows, for any finite h and r, and writes the
/// probabilities of category c to row c of `probabilities`.
pub fn softmax_rows(h: &[f64], r: &[f64], weights: &RowWeights, probabilities: &mut Matrix) -> f64 {
    probabilities.reset(h.len(), r.len());
    vectorised!(simd => {
        let mut log_sum = splat(simd, 0.0);
        let mut terms = [splat(simd, 0.0); MAX_CATEGORIES];
        for (b, (r, weight)) in blocks(r).iter().zip(blocks(&weights.values)).enumerate() {
            let mut largest = splat(simd, h[0]);
            for c in 0..h.len() {
                terms[c] = load(simd, r).mul_add(c as f64, h[c]);
                largest = largest.max(terms[c]);
            }
            let mut z = splat(simd, 0.0);
            for term in &mut terms[..h.len()] {
                *term = lanes::exp(*term - largest);
                z += *term;
            }
            for c in 0..h.len() {
                (terms[c] / z).store_array(&mut blocks_mut(probabilities.row_mut(c))[b]);
            }
            log_sum = (lanes::ln(z) + largest).mul_add(load(simd, weight), log_sum);
        }
        log_sum.reduce_sum()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::at_every_level;
    use crate::testing::{assert_close, normals};

    /// The log normaliser and the probabilities of one row, in plain scalar code.
    fn softmax(h: &[f64], r: f64) -> (f64, Vec<f64>) {
        let logs: Vec<f64> = h.iter().enumerate().map(|(c, h)| h + c as f64 * r).collect();
        let largest = logs.iter().copied().fold(f64::MIN, f64::max);
        let log_z = largest + logs.iter().map(|log| (log - largest).exp()).sum::<f64>().ln();
        (log_z, logs.iter().map(|log| (log - log_z).exp()).collect())
    }

    /// Runs `check(h, r, weights)` on awkward shapes, with r scaled to reach ±`largest(terms)`.
    fn on_awkward_shapes(largest: fn(usize) -> f64, check: fn(&[f64], &[f64], &RowWeights)) {
        at_every_level(|| {
            for terms in [2, 3, 4, 5, 6, 7, 8, 9, 17, MAX_CATEGORIES] {
                for rows in [0, 1, 7, 8, 9, 63, 1001] {
                    let h: Vec<f64> = normals(1, terms).iter().map(|h| 5.0 * h).collect();
                    let weights: Vec<f64> =
                        (0..rows).map(|v| (20 / (v + 1)).max(1) as f64).collect();
                    let mut r = Padded::zeros(rows);
                    for (r, z) in r.iter_mut().zip(normals(2, rows)) {
                        *r = z.clamp(-1.0, 1.0) * largest(terms);
                    }
                    check(&h, &r, &RowWeights::new(&weights));
                }
            }
        });
    }

    fn check_power_series(h: &[f64], r: &[f64], weights: &RowWeights) {
        let reach = r.iter().fold(0.0, |top: f64, r| top.max(r.abs())) * (h.len() - 1) as f64;
        let series = PowerSeries { log_coefficients: h, reach, weights, weight_at_one: 0.7 };
        let mut t: Vec<f64> = r.iter().map(|r| r.exp()).collect();
        let (mut means, mut counts) = (vec![0.0; r.len()], vec![0.0; h.len()]);
        let log_sum = series.log_sum_and_moments(None, &mut t, &mut means, &mut counts);
        assert_eq!(log_sum, series.log_sum(None, &mut t));

        let (log_z, probabilities) = softmax(h, 0.0);
        let mut plain_sum = 0.7 * log_z;
        counts.iter_mut().zip(probabilities).for_each(|(count, p)| *count -= 0.7 * p);
        for (v, &weight) in weights.values().iter().enumerate() {
            let (log_z, probabilities) = softmax(h, r[v]);
            plain_sum += weight * log_z;
            let mean: f64 = probabilities.iter().enumerate().map(|(c, p)| c as f64 * p).sum();
            assert_close(means[v], weight * mean, 1e-12);
            counts.iter_mut().zip(probabilities).for_each(|(count, p)| *count -= weight * p);
        }
        assert_close(log_sum, plain_sum, 1e-12);
        counts.iter().for_each(|&excess| assert_close(excess, 0.0, 1e-9));
    }

    #[test]
    fn the_power_series_matches_scalar_code_up_to_its_limit() {
        on_awkward_shapes(|_| 1.0, check_power_series);
        on_awkward_shapes(|terms| POWER_LIMIT / (terms - 1) as f64, check_power_series);
    }

    #[test]
    fn the_safe_path_matches_scalar_code_at_rest_scores_of_a_thousand() {
        let check = |h: &[f64], r: &[f64], weights: &RowWeights| {
            let mut probabilities = Matrix::default();
            let log_sum = softmax_rows(h, r, weights, &mut probabilities);
            let mut plain_sum = 0.0;
            for (v, weight) in weights.values().iter().enumerate() {
                let (log_z, plain) = softmax(h, r[v]);
                plain_sum += weight * log_z;
                (0..h.len()).for_each(|c| assert_close(probabilities[(c, v)], plain[c], 1e-10));
            }
            assert_close(log_sum, plain_sum, 1e-12);
        };
        on_awkward_shapes(|_| 1.0, check);
        on_awkward_shapes(|_| 1000.0, check);
    }
}
