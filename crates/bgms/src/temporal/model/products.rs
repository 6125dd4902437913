//! The cross-products of the deviations, through which the rows enter the remaining steps, and the
//! steps for people's spreads D_i and for the start of a run.

use super::Iteration;
use super::people::People;
use super::priors::LOG_SPREAD_VARIANCE;
use super::tracks::{Cohort, band};
use super::variates::draw_precision;
use crate::error::Result;
use crate::kernel::{BANDS, LaneMatrix, Lanes};
use crate::slice::slice_step;

/// For each [`band`] with the offset o, the sum of u_t u_t+oᵀ over the rows where it applies.
pub type CrossProducts = [LaneMatrix; BANDS];

pub fn cross_products(cohort: &Cohort, people: &People) -> CrossProducts {
    let order = people.log_spreads.len();
    let mut sums: CrossProducts = std::array::from_fn(|_| LaneMatrix::zeros(order, order));
    let mut masked = LaneMatrix::default();
    for (tracks, paths) in cohort.tracks.iter().zip(&people.paths) {
        let u = &paths.deviations;
        for band in [band::NOW, band::BEFORE, band::START] {
            masked.assign_scaled_rows(u, tracks.weights.iter().map(|weights| weights[band]));
            let inner = &masked.entries[order..masked.entries.len() - order];
            sums[band].add_upper_products(inner, inner);
            if band == band::NOW {
                sums[band::BACK].add_products(inner, &u.entries[..inner.len()]);
            }
        }
    }
    [band::NOW, band::BEFORE, band::START].into_iter().for_each(|band| sums[band].mirror());
    sums[band::AHEAD] = sums[band::BACK].transposed();
    sums
}

impl Iteration<'_, '_> {
    /// Draws each ln D_ij given the scores, and then Λ. The `products` follow the deviations.
    ///
    /// Dividing the spreads by factors c turns −2 ln p(u) into cᵀHc, and gives each step the Jacobian Π c_j.
    pub(super) fn draw_spreads(&mut self, products: &mut [CrossProducts]) -> Result<()> {
        let (order, nodes) = (self.study.slots.order, &self.study.slots.spread_nodes);
        let (precision, mut scatter) =
            (&self.population.spread_precision, LaneMatrix::zeros(nodes.len(), nodes.len()));
        for (k, cohort) in self.study.cohorts.iter().enumerate() {
            let entry = |i, j| {
                (0..BANDS).map(|m| self.couplings[k][m][(i, j)] * products[k][m][(i, j)]).sum()
            };
            let (form, steps) =
                (LaneMatrix::from_fn(order, order, entry), cohort.lags + cohort.runs);
            let (logs, mut factors) = (&mut self.people[k].log_spreads, vec![Lanes::ONE; order]);
            for (place, &j) in nodes.iter().enumerate() {
                let (own, curvature) = (form[(j, j)], precision[(place, place)]);
                let others = Lanes::dot(form.row(j), &factors) - own;
                let pull: Lanes =
                    nodes.iter().zip(precision.row(place)).map(|(&k, &w)| logs[k] * w).sum();
                for lane in 0..cohort.tracks[0].people.len() {
                    let [own, others, pull, steps] = [own, others, pull, steps].map(|x| x.0[lane]);
                    let log_density = |x: f64| {
                        let factor = x.exp();
                        x * (steps + pull - 0.5 * curvature * x)
                            - factor * (0.5 * own * factor + others)
                    };
                    let step = slice_step(
                        0.0,
                        3.0 / (2.0 * steps + curvature).sqrt(),
                        self.rng,
                        log_density,
                    );
                    (logs[j].0[lane], factors[j].0[lane]) = (logs[j].0[lane] - step, step.exp());
                }
            }
            products[k].iter_mut().for_each(|sums| sums.scale_both_sides(&factors));
            scatter.add_upper_square(Lanes::ONE, &Vec::from_iter(nodes.iter().map(|&j| logs[j])));
        }
        scatter.mirror();
        let observed = (scatter.total(), self.study.counts.people as f64);
        self.population.spread_precision =
            draw_precision(observed, |_| LOG_SPREAD_VARIANCE, self.rng)?;
        Ok(())
    }

    /// Draws Σ₀.
    pub(super) fn draw_start(&mut self, products: &[CrossProducts]) -> Result<()> {
        let mut scatter = LaneMatrix::zeros(self.study.slots.order, self.study.slots.order);
        products.iter().for_each(|sums| scatter.add_scaled(Lanes::ONE, &sums[band::START]));
        let observed = (scatter.total(), self.study.counts.runs as f64);
        let variance = |j: usize| self.study.priors.within_sd(j).powi(2);
        self.population.start_precision = draw_precision(observed, variance, self.rng)?;
        Ok(())
    }
}
