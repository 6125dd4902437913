//! Second derivatives of a conditional likelihood.

use super::{MainEffects, Pseudolikelihood, pseudo_row};
use crate::kernel::{Matrix, Padded};

impl Pseudolikelihood {
    /// The negative Hessian of one conditional. Its rows are the variable's main-effect
    /// parameters, then the weights of all other predictors in order.
    ///
    /// The conditional is an exponential family, so this is the covariance of its statistics,
    /// summed over the rows: f(c) for a main-effect parameter, and 2 c x_j for a weight.
    pub fn negative_hessian(&self, variable: usize, main_effects: &MainEffects) -> Matrix {
        let scores = self.scores();
        let (p, rows) = (scores.predictors(), scores.distinct_rows());
        let categories = scores.scales()[variable].categories;
        let own = main_effects.slots(variable).len();

        // Row k holds main-effect statistic k by category, and the last row holds 2c.
        let mut statistics = Matrix::from_fn(own + 1, categories, |_, c| 2.0 * c as f64);
        for k in 0..own {
            let unit: Vec<f64> = (0..own).map(|m| f64::from(m == k)).collect();
            main_effects.potentials(variable, &unit, &mut statistics.row_mut(k)[..categories]);
        }
        let probabilities = self.current(variable).probabilities(scores);
        let mut means = Matrix::zeros(own + 1, rows);
        for k in 0..=own {
            let terms = (0..categories).map(|c| (c, statistics[(k, c)]));
            probabilities.combine_rows(terms, means.row_mut(k));
        }
        let multiplicities = scores.multiplicities.values();
        let covariance = |k: usize, m: usize| {
            let mut by_row = Padded::zeros(rows);
            for c in 0..categories {
                let (first, second) = (statistics[(k, c)], statistics[(m, c)]);
                let terms = probabilities.row(c).iter().zip(means.row(k)).zip(means.row(m));
                for (sum, ((probability, first_mean), second_mean)) in by_row.iter_mut().zip(terms)
                {
                    *sum += probability * (first - first_mean) * (second - second_mean);
                }
            }
            by_row.iter_mut().zip(multiplicities).for_each(|(x, count)| *x *= self.power * count);
            by_row
        };

        let mut hessian = Matrix::zeros(own + p - 1, own + p - 1);
        let place = |j: usize| own + j - usize::from(j > variable);
        let mut set =
            |k: usize, m: usize, value: f64| (hessian[(k, m)], hessian[(m, k)]) = (value, value);
        for k in 0..own {
            (k..own).for_each(|m| set(k, m, covariance(k, m).iter().sum()));
        }
        // Writes Σ by_row · x_j to row k, for the other variables j from `first` on.
        let mut set_weights = |k: usize, first: usize, by_row: &[f64]| {
            let total: f64 = by_row.iter().sum();
            scores.centred.dot_rows((first..p).filter(|&j| j != variable), by_row, |j, centred| {
                set(k, place(j), centred + scores.centrings[j].offset * total);
            });
        };
        (0..own).for_each(|k| set_weights(k, 0, &covariance(k, own)));
        let (variance, mut scaled) = (covariance(own, own), Padded::zeros(rows));
        for j in (0..p).filter(|&j| j != variable) {
            let offset = scores.centrings[j].offset;
            for (scaled, (variance, centred)) in
                scaled.iter_mut().zip(variance.iter().zip(scores.centred.row(j)))
            {
                *scaled = variance * (centred + offset);
            }
            set_weights(place(j), j, &scaled);
        }
        if self.pseudo_rows > 0.0 {
            self.add_pseudo_rows(variable, &statistics, &mut hessian);
        }
        hessian
    }

    fn add_pseudo_rows(&self, variable: usize, statistics: &Matrix, hessian: &mut Matrix) {
        let (own, categories) = (statistics.rows() - 1, statistics.columns());
        let statistic = |k: usize| &statistics.row(k)[..categories];
        let curvatures = Matrix::from_fn(own + 1, own + 1, |k, m| {
            pseudo_row::curvature(self.pseudo_rows, statistic(k), statistic(m))
        });
        // The statistic of each parameter, and what it is multiplied by.
        let others = self.scores().centrings.iter().enumerate().filter(|&(j, _)| j != variable);
        let terms: Vec<(usize, f64)> = (0..own)
            .map(|k| (k, 1.0))
            .chain(others.map(|(_, other)| (own, other.offset)))
            .collect();
        for (row, &(k, first)) in terms.iter().enumerate() {
            for (entry, &(m, second)) in hessian.row_mut(row).iter_mut().zip(&terms) {
                *entry += first * second * curvatures[(k, m)];
            }
        }
    }
}
