//! Second derivatives of a conditional likelihood with respect to the parameters of a model.

use super::expansion::StatisticMoments;
use super::{Detail, MainEffects, Pseudolikelihood};
use crate::kernel::Matrix;

impl Pseudolikelihood {
    /// The negative Hessian of one conditional. Its rows are the variable's main-effect
    /// parameters, then the weights of all other predictors in order.
    pub fn negative_hessian(&self, variable: usize, main_effects: &MainEffects) -> Matrix {
        self.by_parameters(&self.current(variable).moments(self.scores()), variable, main_effects)
    }

    /// Returns the [negative Hessian](Self::negative_hessian) and, if there are many rows, builds
    /// the quadratic approximation that will give this conditional's guiding derivatives.
    pub fn expand(&mut self, variable: usize, main_effects: &MainEffects) -> Matrix {
        /// With fewer rows than this, after multiplying by the power, the approximation is too
        /// often inaccurate.
        const LEAST_ROWS: f64 = 400.0;
        self.catch_up(Detail::Value);
        let moments = self.current(variable).moments(self.scores());
        let hessian = self.by_parameters(&moments, variable, main_effects);
        let rows = self.power * self.scores().counts(variable).iter().sum::<f64>();
        if rows >= LEAST_ROWS && self.scores().is_complete {
            self.approximate_here(variable, moments);
        }
        hessian
    }

    /// The covariance of the statistics, transformed by the linear map from the parameters to η.
    fn by_parameters(
        &self,
        moments: &StatisticMoments,
        variable: usize,
        main_effects: &MainEffects,
    ) -> Matrix {
        let (scores, mains) = (self.scores(), main_effects.slots(variable).len());
        let categories = scores.scales()[variable].categories;
        let of_main_effect = |k: usize| {
            let potentials = main_effects.unit_potentials(variable, k);
            potentials.into_iter().enumerate().filter(|term| term.1 != 0.0).collect()
        };
        // What centring takes from a rest score goes into the potentials.
        let of_weight = |j: usize| {
            let shifts = (1..categories).map(|c| (c, 2.0 * c as f64 * scores.centrings[j].offset));
            shifts.chain([(categories + j, 2.0)]).collect()
        };
        let weights = (0..scores.predictors()).filter(|&j| j != variable).map(of_weight);
        let directions: Vec<Vec<(usize, f64)>> =
            (0..mains).map(of_main_effect).chain(weights).collect();

        let mut images = Matrix::zeros(directions.len(), moments.means.len());
        for (k, direction) in directions.iter().enumerate() {
            moments.covariance.combine_rows(direction.iter().copied(), images.row_mut(k));
        }
        Matrix::from_fn(directions.len(), directions.len(), |k, m| {
            let (image, direction) = (images.row(k.min(m)), &directions[k.max(m)]);
            self.power * direction.iter().map(|&(place, x)| x * image[place]).sum::<f64>()
        })
    }
}
