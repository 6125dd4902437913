//! Regressions with several outcomes on some rows of a matrix, and the softmax of those outcomes.
//!
//! Every matrix is quantity × observation. Regressions are fastest on a multiple of [`PANEL`] columns.

use fearless_simd::prelude::*;

use super::lanes::{self, LANES, LaneBlock, blocks, blocks_mut, load, splat};
use super::{MAX_CATEGORIES, Matrix};

/// The columns that are handled at a time.
pub const PANEL: usize = 8 * LANES;

/// A log odds is clamped to this size, so that a sum of exponentials stays a normal number.
const MOST_LOG_ODDS: f64 = 600.0;

impl Matrix {
    /// Writes Σ_j `weights[j·count + k]` · row(`sources[j]`) to row k of `out`, for each k < `count`.
    pub fn combine_many(&self, sources: &[usize], weights: &[f64], count: usize, out: &mut Self) {
        let (all, stride) = (blocks(self.all()), self.stride() / LANES);
        vectorised!(simd => {
            let mut first = 0;
            while first < count {
                let (from, terms) = ((all, stride), (sources, &weights[first.min(weights.len())..], count));
                let to = blocks_mut(out.split_before(first..count).1);
                // Eight to twelve running sums hide the latency of the multiply-add.
                first += match count - first {
                    _ if stride < PANEL / LANES => combine::<_, 1, 1>(simd, from, terms, to),
                    1 => combine::<_, 1, 8>(simd, from, terms, to),
                    2 => combine::<_, 2, 4>(simd, from, terms, to),
                    3 | 5 | 6 => combine::<_, 3, 4>(simd, from, terms, to),
                    _ => combine::<_, 4, 2>(simd, from, terms, to),
                };
            }
        });
    }

    /// The transpose of [`combine_many`](Self::combine_many): adds the product of row(`sources[j]`) and
    /// row k of `other` to `sums[j·count + k]`.
    pub fn dot_many(&self, sources: &[usize], other: &Self, count: usize, sums: &mut [f64]) {
        vectorised!(simd => {
            let mut first = 0;
            while first < count && !sources.is_empty() {
                let (rows, sums) = ((self, sources), (&mut sums[first..], count));
                first += match count - first {
                    1 => dots::<_, 1, 4>(simd, rows, (other, first), sums),
                    2 | 4 => dots::<_, 2, 4>(simd, rows, (other, first), sums),
                    _ => dots::<_, 3, 3>(simd, rows, (other, first), sums),
                };
            }
        });
    }
}

/// Writes `N` outcomes, `B` blocks at a time. Returns `N`.
#[inline(always)]
fn combine<S: Simd, const N: usize, const B: usize>(
    simd: S,
    (all, stride): (&[LaneBlock], usize),
    (sources, weights, count): (&[usize], &[f64], usize),
    out: &mut [LaneBlock],
) -> usize {
    // The last group may overlap the one before.
    for first in (0..stride).step_by(B).map(|first| first.min(stride - B)) {
        let mut sums = [[splat(simd, 0.0); B]; N];
        for (j, &source) in sources.iter().enumerate() {
            let (x, weights) = (&all[source * stride + first..][..B], &weights[j * count..][..N]);
            for b in 0..B {
                let x = load(simd, &x[b]);
                for k in 0..N {
                    sums[k][b] = x.mul_add(weights[k], sums[k][b]);
                }
            }
        }
        for k in 0..N {
            for b in 0..B {
                sums[k][b].store_array(&mut out[k * stride + first + b]);
            }
        }
    }
    N
}

/// Handles `N` rows of `other` from its `first`, with `J` sources at a time. Returns `N`.
#[inline(always)]
fn dots<S: Simd, const N: usize, const J: usize>(
    simd: S,
    (matrix, sources): (&Matrix, &[usize]),
    (other, first): (&Matrix, usize),
    (out, count): (&mut [f64], usize),
) -> usize {
    let length = matrix.stride() / LANES;
    let y: [_; N] = std::array::from_fn(|k| &blocks(other.row(first + k))[..length]);
    for (group, sources) in sources.chunks(J).enumerate() {
        // A short group repeats its last source.
        let source = |j: usize| sources[j.min(sources.len() - 1)];
        let x: [_; J] = std::array::from_fn(|j| &blocks(matrix.row(source(j)))[..length]);
        let mut sums = [[splat(simd, 0.0); N]; J];
        for b in 0..length {
            for j in 0..J {
                let x = load(simd, &x[j][b]);
                for k in 0..N {
                    sums[j][k] = x.mul_add(load(simd, &y[k][b]), sums[j][k]);
                }
            }
        }
        for j in 0..J {
            for k in 0..if j < sources.len() { N } else { 0 } {
                out[(group * J + j) * count + k] += sums[j][k].reduce_sum();
            }
        }
    }
    N
}

/// Row c − 1 of `odds` has the log odds of category c against category 0, for each c < `count`.
/// Returns Σ w ln P(x) over observations with these `codes` x and `weights` w, and replaces each log
/// odds by the derivative of that sum by it, w·(1{x = c} − P(c)).
pub fn multinomial_in_place(
    odds: &mut Matrix,
    count: usize,
    codes: &[f64],
    weights: &[f64],
) -> f64 {
    let stride = odds.stride() / LANES;
    let odds = blocks_mut(odds.split_before(0..count - 1).1);
    vectorised!(simd => {
        let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
        let (mut sum, mut terms) = (zero, [zero; MAX_CATEGORIES]);
        for (b, (code, weight)) in blocks(codes).iter().zip(blocks(weights)).enumerate() {
            let (code, weight) = (load(simd, code), load(simd, weight));
            let (mut total, mut observed) = (one, zero);
            for c in 1..count {
                let log = load(simd, &odds[(c - 1) * stride + b]).min(MOST_LOG_ODDS);
                observed = code.simd_eq(splat(simd, c as f64)).select(log, observed);
                terms[c] = lanes::exp(log.max(-MOST_LOG_ODDS));
                total += terms[c];
            }
            let share = weight / total;
            for c in 1..count {
                let count = code.simd_eq(splat(simd, c as f64)).select(weight, zero);
                (count - terms[c] * share).store_array(&mut odds[(c - 1) * stride + b]);
            }
            sum = (observed - lanes::ln(total)).mul_add(weight, sum);
        }
        sum.reduce_sum()
    })
}

/// Writes the probability of each of `count` categories, from `odds` as in [`multinomial_in_place`].
/// Those are overwritten.
pub fn multinomial_probabilities(odds: &mut Matrix, count: usize, probabilities: &mut Matrix) {
    // In rows of the first category and of the weight −1, the derivatives are the probabilities.
    multinomial_in_place(odds, count, &vec![0.0; odds.stride()], &vec![-1.0; odds.stride()]);
    odds.combine_rows((0..count - 1).map(|k| (k, -1.0)), probabilities.row_mut(0));
    probabilities.row_mut(0).iter_mut().for_each(|rest| *rest = (1.0 + *rest).max(0.0));
    (1..count).for_each(|c| probabilities.row_mut(c).copy_from_slice(odds.row(c - 1)));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::at_every_level;
    use crate::testing::{assert_close, normals};

    #[test]
    fn products_and_softmax_equal_plain_loops_for_any_number_of_outcomes() {
        const COLUMNS: usize = 2 * PANEL;
        let (entries, sources) = (normals(1, 9 * COLUMNS), [8, 0, 3, 4, 6]);
        let x = Matrix::from_fn(9, COLUMNS, |j, v| entries[j * COLUMNS + v]);
        at_every_level(|| {
            for count in 1..10 {
                let (weights, mut out) = (normals(2, 5 * count), Matrix::zeros(count, COLUMNS));
                x.combine_many(&sources, &weights, count, &mut out);
                let odds = |k: usize, v: usize| -> f64 {
                    (0..5).map(|j| weights[j * count + k] * x[(sources[j], v)]).sum()
                };
                let codes = Vec::from_iter((0..COLUMNS).map(|v| (v * 7 % (count + 1)) as f64));
                let found = multinomial_in_place(&mut out, count + 1, &codes, x.row(1));
                let mut sums = vec![0.0; 5 * count];
                x.dot_many(&sources, &out, count, &mut sums);
                let mut wanted = 0.0;
                for v in 0..COLUMNS {
                    let total = 1.0 + (0..count).map(|k| odds(k, v).exp()).sum::<f64>();
                    let own = (codes[v] as usize).checked_sub(1);
                    wanted += x[(1, v)] * (own.map_or(0.0, |k| odds(k, v)) - total.ln());
                    for (place, sum) in sums.iter_mut().enumerate() {
                        let (j, k) = (place / count, place % count);
                        let miss = f64::from(own == Some(k)) - odds(k, v).exp() / total;
                        *sum -= x[(1, v)] * miss * x[(sources[j], v)];
                    }
                }
                assert_close(found, wanted, 1e-12);
                sums.iter().for_each(|&left| assert_close(left, 0.0, 1e-11));
            }
        });
    }
}
