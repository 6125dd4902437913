//! Changes in the weights of ordinal variables that their spreads alone could explain.
//!
//! A pair's partial correlation is about 2ω s_a s_b, where s is a variable's sd given all others. If a
//! moderator widens s, then at most one of ω and the correlation is constant. In a Markov random field that
//! is ω. But if the answers are bands of continuous variables whose correlations stay, it is the
//! correlation, and ω changes by δ₀ = −ω (g_a + g_b), where g is the slope of ln s on the moderator.
//!
//! Either is a fair meaning of "no change", and so is a mixture of them. So a change δ is called present
//! only for its distance from the nearest tδ₀, with t from 0 to 1. A log Bayes factor grows with the square of
//! a change, so it is multiplied by the share of δᵀδ that is left, and must still reach the threshold.
//!
//! The weights of a continuous variable are per s already. The s of a binary or an unordered one follows
//! from its means alone, so it tells nothing of a spread.

use super::Inference;
use crate::error::Result;
use crate::kernel::{Cholesky, Matrix, dot};
use crate::pairs::{pair_count, pairs};

impl Inference {
    /// By node and moderator column, g at the posterior means. It is empty without moderators.
    pub(super) fn spread_slopes(&self) -> Result<Vec<Vec<f64>>> {
        let Some(model) = self.plan.varying() else { return Ok(Vec::new()) };
        let means = Vec::from_iter(self.summary.estimates.iter().map(|row| row.mean));
        let (table, rows) = model.on_fitted_rows(&means, &self.chains[0].state().latent)?.remove(0);
        let moderators = self.plan.model_settings().moderators().iter();
        let columns = Vec::from_iter(moderators.flat_map(|one| one.coding().columns_of(table)));
        let weighted_sum = |of_row: &dyn Fn(usize) -> f64| -> f64 {
            (0..table.rows()).map(|row| table.weight(row) * of_row(row)).sum()
        };
        let count = columns.len();
        let products =
            Matrix::from_fn(count, count, |a, b| weighted_sum(&|k| columns[a][k] * columns[b][k]));
        let Ok(factor) = Cholesky::of(&products, count) else { return Ok(Vec::new()) };

        // The columns are centred. The slope of ln s is half that of the variance, over its mean.
        let slopes = |node: usize| {
            let scale = table.columns()[node].scale();
            let Some(scale) = scale.filter(|scale| scale.categories > 2 && !scale.is_unordered)
            else {
                return vec![0.0; count];
            };
            let given = rows.distribution(node);
            let moment = |row: usize, power: i32| -> f64 {
                (0..scale.categories).map(|c| given[(c, row)] * (c as f64).powi(power)).sum()
            };
            let variances =
                Vec::from_iter((0..table.rows()).map(|k| moment(k, 2) - moment(k, 1).powi(2)));
            let mean = (weighted_sum(&|k| variances[k]) / weighted_sum(&|_| 1.0)).max(1e-12);
            let with_column = |m: &Vec<f64>| 0.5 * weighted_sum(&|k| m[k] * variances[k]) / mean;
            let mut found = Vec::from_iter(columns.iter().map(with_column));
            factor.solve_in_place(&mut found);
            found
        };
        Ok((0..table.columns().len()).map(slopes).collect())
    }

    /// Holds each change with a moderator to the evidence that the spreads leave it.
    pub(super) fn allowing_for_spreads(mut self) -> Self {
        let (slopes, layout) = (&self.at_means.spread_slopes, self.plan.layout());
        let (estimates, count) = (&self.summary.estimates, pair_count(slopes.len().max(1)));
        let mut first = 0;
        for (moderator, family) in self.plan.model_settings().moderators().iter().zip(1..) {
            let columns = first..first + moderator.coding().width();
            first = columns.end;
            for (pair, (a, b)) in pairs(slopes.len()).enumerate() {
                let indicator = family * count + pair;
                let of_column = |t: usize| {
                    let slope = slopes[a][t] + slopes[b][t];
                    layout.slots_of(pair).map(move |slot| -estimates[slot].mean * slope)
                };
                let by_spreads = Vec::from_iter(columns.clone().flat_map(of_column));
                let change = layout.slots_of(indicator).map(|slot| estimates[slot].mean_included);
                let share = share_left(&Vec::from_iter(change), &by_spreads);
                let Some(inclusion) = self.summary.inclusions.get_mut(indicator) else { continue };
                if share < 1.0 && inclusion.log_bf > 0.0 {
                    inclusion.size = inclusion.size.map(|size| size.held_to(share, inclusion));
                }
            }
        }
        self
    }
}

/// The least of ‖δ − tδ₀‖²/‖δ‖² for t from 0 to 1. It is NaN if either is zero.
fn share_left(change: &[f64], by_spreads: &[f64]) -> f64 {
    let t = (dot(change, by_spreads) / dot(by_spreads, by_spreads)).clamp(0.0, 1.0);
    let left: f64 = change.iter().zip(by_spreads).map(|(x, y)| (x - t * y).powi(2)).sum();
    left / dot(change, change)
}
