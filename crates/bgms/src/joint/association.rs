//! How strongly an unordered variable is tied to another, given the rest.
//!
//! In each row, the pair has a joint distribution given all other variables. Let C be the mean over rows
//! of the covariance between their scores in it, and S_a and S_b the means of their own covariances. The
//! *size* is the Frobenius norm of S_a^−½ C S_b^−½: the root of the sum of the squared partial canonical
//! correlations. For two levels that is the absolute partial correlation, and without other variables it
//! is Cohen's w of the pair's table.

use crate::kernel::{Cholesky, Matrix, add_scaled, dot};

/// One end of a pair, in all rows.
pub(crate) struct PairEnd<'a> {
    /// Category × score.
    pub scores: &'a [Vec<f64>],
    /// Category × row: its conditional given all other variables, the partner included.
    pub probabilities: &'a Matrix,
    /// The code in each row.
    pub codes: &'a [usize],
}

impl PairEnd<'_> {
    /// The covariance of the scores, from the weighted sum `of_indicators` of the categories.
    fn covariance(&self, other: &Self, of_indicators: &Matrix) -> Matrix {
        Matrix::from_fn(self.scores[0].len(), other.scores[0].len(), |k, l| {
            let by_category = self.scores.iter().enumerate().map(|(a, u)| {
                u[k] * other
                    .scores
                    .iter()
                    .zip(of_indicators.row(a))
                    .map(|(v, x)| v[l] * x)
                    .sum::<f64>()
            });
            by_category.sum()
        })
    }

    /// Multiplies the probabilities of a `row` by exp(`log_factor`) of each category.
    fn tilted(&self, row: usize, log_factor: impl Fn(usize) -> f64) -> Vec<f64> {
        let log = |c: usize| self.probabilities[(c, row)].max(1e-300).ln() + log_factor(c);
        let mut terms = Vec::from_iter((0..self.scores.len()).map(log));
        let largest = terms.iter().copied().fold(f64::MIN, f64::max);
        terms.iter_mut().for_each(|term| *term = (*term - largest).exp());
        let total: f64 = terms.iter().sum();
        terms.into_iter().map(|term| term / total).collect()
    }
}

/// Adds `weight` times the covariance of the indicators of categories that have these `shares`.
fn add_variance(sums: &mut Matrix, weight: f64, shares: &[f64]) {
    for (c, share) in shares.iter().enumerate() {
        add_scaled(&mut sums.row_mut(c)[..shares.len()], -weight * share, shares);
        sums[(c, c)] += weight * share;
    }
}

/// The size of a pair of discrete variables, where each two categories have a log `coupling`, over
/// `rows` with their weights.
pub(crate) fn discrete_size(
    [a, b]: [&PairEnd<'_>; 2],
    coupling: &Matrix,
    rows: impl Iterator<Item = (usize, f64)>,
) -> f64 {
    let (height, width) = (a.scores.len(), b.scores.len());
    let tilts = Matrix::from_fn(height, width, |i, j| coupling[(i, j)].clamp(-300.0, 300.0).exp());
    let [mut cross, mut table] = [(); 2].map(|()| Matrix::zeros(height, width));
    let mut variances = [height, width].map(|count| Matrix::zeros(count, count));
    for (row, weight) in rows {
        let mut down = a.tilted(row, |i| -coupling[(i, b.codes[row])]);
        let alone = b.tilted(row, |j| -coupling[(a.codes[row], j)]);
        let total: f64 = (0..height).map(|i| down[i] * dot(&alone, tilts.row(i))).sum();
        let mut across = vec![0.0; width];
        for (i, share) in down.iter_mut().enumerate() {
            let cells = &mut table.row_mut(i)[..width];
            for ((cell, other), tilt) in cells.iter_mut().zip(&alone).zip(tilts.row(i)) {
                *cell = *share * other * tilt / total;
            }
            add_scaled(&mut across, 1.0, cells);
            *share = cells.iter().sum();
        }
        for (i, share) in down.iter().enumerate() {
            add_scaled(cross.row_mut(i), weight, table.row(i));
            add_scaled(&mut cross.row_mut(i)[..width], -weight * share, &across);
        }
        add_variance(&mut variances[0], weight, &down);
        add_variance(&mut variances[1], weight, &across);
    }
    let mut cross = a.covariance(b, &cross);
    // Each turn whitens the columns by one end's covariance, and transposes.
    for (end, variance) in [(b, &variances[1]), (a, &variances[0])] {
        let mut variance = end.covariance(end, variance);
        let size = variance.rows();
        let ridge = 1e-12 * (0..size).map(|k| variance[(k, k)]).sum::<f64>();
        (0..size).for_each(|k| variance[(k, k)] += ridge);
        let Ok(factor) = Cholesky::of(&variance, size) else { return 0.0 };
        (0..cross.rows()).for_each(|k| factor.solve_lower_in_place(cross.row_mut(k)));
        cross = Matrix::from_fn(size, cross.rows(), |k, l| cross[(l, k)]);
    }
    (0..cross.rows()).map(|k| dot(cross.row(k), cross.row(k))).sum::<f64>().sqrt()
}

/// The size of a pair of a discrete variable and a continuous one, whose mean each category `shifts` by
/// so many conditional sds. In each row the continuous one has a `residual` about its mean, in those sds.
///
/// Integrating it out multiplies the probability of a category with the shift k by exp(k(m − u) + k²/2),
/// where u is its score and m its mean without any shift. If the shifts then have the mean variance V, the
/// squared size is V/(1 + V).
pub(crate) fn mixed_size(
    end: &PairEnd<'_>,
    shifts: &[f64],
    residual: impl Fn(usize) -> f64,
    rows: impl Iterator<Item = (usize, f64)>,
) -> f64 {
    let (mut variance, mut total) = (0.0, 0.0);
    for (row, weight) in rows {
        let gap = -residual(row) - shifts[end.codes[row]];
        let shares = end.tilted(row, |c| shifts[c] * (gap + 0.5 * shifts[c]));
        let mean = dot(&shares, shifts);
        variance +=
            weight * shares.iter().zip(shifts).map(|(p, k)| p * (k - mean).powi(2)).sum::<f64>();
        total += weight;
    }
    (variance / (total + variance)).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::LevelScores;
    use crate::testing::{assert_close, normals};

    #[test]
    fn a_pair_alone_has_cohens_w_of_its_table() {
        let logs = normals(1, 12);
        let coupling = Matrix::from_fn(3, 4, |i, j| logs[4 * i + j]);
        let total: f64 = logs.iter().map(|log| log.exp()).sum();
        let cell = |i: usize, j: usize| coupling[(i, j)].exp() / total;
        let (down, across) = (
            |i| (0..4).map(|j| cell(i, j)).sum::<f64>(),
            |j| (0..3).map(|i| cell(i, j)).sum::<f64>(),
        );
        let miss = |k: usize| cell(k / 4, k % 4).powi(2) / (down(k / 4) * across(k % 4));
        let wanted = ((0..12).map(miss).sum::<f64>() - 1.0).sqrt();

        // One row, in the cell (1, 2), has the whole table for its pair.
        let first = Matrix::from_fn(3, 1, |i, _| cell(i, 2) / across(2));
        let second = Matrix::from_fn(4, 1, |j, _| cell(1, j) / down(1));
        let scores =
            [3, 4].map(|count| LevelScores::new(&vec![1.0 / count as f64; count]).by_level);
        let a = PairEnd { scores: &scores[0], probabilities: &first, codes: &[1] };
        let b = PairEnd { scores: &scores[1], probabilities: &second, codes: &[2] };
        assert_close(discrete_size([&a, &b], &coupling, [(0, 2.5)].into_iter()), wanted, 1e-9);
    }

    #[test]
    fn a_mixture_of_normals_has_its_correlation_ratio() {
        let (shares, shifts, value) = ([0.2, 0.5, 0.3], [-1.0, 0.3, 2.0], 0.7);
        let density = |c: usize| shares[c] * f64::exp(-0.5 * f64::powi(value - shifts[c], 2));
        let given = Matrix::from_fn(3, 1, |c, _| density(c) / (0..3).map(density).sum::<f64>());
        let end = PairEnd {
            scores: &LevelScores::new(&shares).by_level,
            probabilities: &given,
            codes: &[2],
        };
        let found = mixed_size(&end, &shifts, |_| value - shifts[2], [(0, 1.0)].into_iter());
        let between = dot(&shares, &shifts.map(|k| k * k)) - dot(&shares, &shifts).powi(2);
        assert_close(found * found, between / (1.0 + between), 1e-12);
    }
}
