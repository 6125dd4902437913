//! One row of B as a regression with a spike and a slab on each weight.

use super::Iteration;
use crate::error::{Error, Result};
use crate::kernel::{Cholesky, Matrix, Subset, dot};
use crate::random;

/// The correlation between the whitened weights before and after an over-relaxed step (Adler 1981).
/// Latent cells or means adapt to the current weights, and so hold each draw near the last. Landing
/// on the other side of the conditional mean then nearly doubles the distance that a chain covers.
const OVER_RELAXATION: f64 = -0.9;

/// The log likelihood bᵀ`linear` − bᵀ`information` b/2 of the weights b.
pub(super) struct LagRegression {
    pub information: Matrix,
    pub linear: Vec<f64>,
}

impl LagRegression {
    /// The factor U of the weights' conditional precision P, and U⁻ᵀ times the linear term, given
    /// the slab precision of each present edge. An absent one gets a row of the identity.
    pub fn conditional(&self, slabs: &[Option<f64>]) -> Result<(Cholesky, Vec<f64>)> {
        let (order, mut factor) = (slabs.len(), Cholesky::default());
        let fill = |upper: &mut Matrix| {
            for a in 0..order {
                upper[(a, a)] = slabs[a].unwrap_or(1.0);
                let present = (a..order).filter(|&b| slabs[a].is_some() && slabs[b].is_some());
                present.for_each(|b| upper[(a, b)] += self.information[(a, b)]);
            }
        };
        factor
            .refactor(order, fill)
            .map_err(|_| Error::Numerical("the lagged variables are collinear".into()))?;
        let mut whitened: Vec<f64> =
            (0..order).map(|k| slabs[k].map_or(0.0, |_| self.linear[k])).collect();
        factor.solve_lower_in_place(&mut whitened);
        Ok((factor, whitened))
    }
}

impl Iteration<'_, '_> {
    /// Draws the edges into j with their weights integrated out, and then the weights.
    ///
    /// The whitened weights ε = U(b − mean) are standard normal whatever the graph is, so they can be
    /// carried across its moves.
    pub(super) fn draw_mean_row(&mut self, j: usize, regression: &LagRegression) -> Result<()> {
        let (order, weights) = (self.study.slots.order, self.population.lags.row(j));
        let draw_slab = |k: usize| {
            let is_present = self.population.lag_graph[k * order + j];
            is_present
                .then(|| self.study.priors.draw_lag_precision(j, k, Some(weights[k]), self.rng))
        };
        let mut slabs: Vec<Option<f64>> = (0..order).map(draw_slab).collect();
        // ε = U⁻ᵀ(Pb − linear).
        let (factor, _) = regression.conditional(&slabs)?;
        let excess = |k: usize| match slabs[k] {
            Some(slab) => {
                dot(regression.information.row(k), weights) + slab * weights[k]
                    - regression.linear[k]
            }
            None => random::normal(self.rng),
        };
        let mut noise: Vec<f64> = (0..order).map(excess).collect();
        factor.solve_lower_in_place(&mut noise);

        self.move_lag_edges(j, regression, &mut slabs);
        let (factor, mut drawn) = regression.conditional(&slabs)?;
        self.add_relaxed_noise(&mut drawn, &noise);
        factor.solve_upper_in_place(&mut drawn);
        for (k, slab) in slabs.into_iter().enumerate() {
            self.population.lags[(j, k)] = slab.map_or(0.0, |_| drawn[k]);
            self.population.lag_graph[k * order + j] = slab.is_some();
        }
        Ok(())
    }

    /// Adds standard normal values to the `whitened` mean. They may lean away from the `last` ones.
    pub(super) fn add_relaxed_noise(&mut self, whitened: &mut [f64], last: &[f64]) {
        let kept = if self.study.is_held_back { OVER_RELAXATION } else { 0.0 };
        for (x, last) in whitened.iter_mut().zip(last) {
            *x += kept * last + (1.0 - kept * kept).sqrt() * random::normal(self.rng);
        }
    }

    fn move_lag_edges(&mut self, j: usize, regression: &LagRegression, slabs: &mut [Option<f64>]) {
        let Some(moves) = &mut self.moves else { return };
        let (LagRegression { information, linear }, mut subset) =
            (regression, Subset::new(slabs.len()));
        let entering = |subset: &Subset, k: usize, slab: f64| {
            subset.entering(k, information[(k, k)] + slab, linear[k])
        };
        for (k, slab) in slabs.iter().enumerate() {
            if let Some(slab) = *slab {
                subset.insert(k, entering(&subset, k, slab), information, [(k, 1.0), (k, 0.0)]);
            }
        }
        for k in 0..slabs.len() {
            let slab = slabs[k]
                .unwrap_or_else(|| self.study.priors.draw_lag_precision(j, k, None, self.rng));
            let is_present = slabs[k].is_some();
            let pivot = if is_present { subset.leaving(k) } else { entering(&subset, k, slab) };
            let indicator = self.study.slots.lag_indicators.start + k * slabs.len() + j;
            if moves.decide(indicator, is_present, pivot.log_gain(slab), self.rng) {
                match is_present {
                    true => subset.remove(k),
                    false => subset.insert(k, pivot, information, [(k, 1.0), (k, 0.0)]),
                }
                slabs[k] = (!is_present).then_some(slab);
            }
        }
    }
}
