//! The steps for the innovations: Θ with its graph, the degrees of freedom ν, and people's own K_i.
//!
//! K_i is integrated out while Θ and ν move. With S the cross-products of a person's n innovations and
//! Σ = Θ⁻¹, that leaves Γ_p((ν + n)/2)/Γ_p(ν/2) · |νΣ|^(ν/2) · |νΣ + S|^(−(ν + n)/2). As a function
//! of Θ it is |Θ|^(n/2) |Θ + νS⁻¹|^(−(ν + n)/2).

use super::Iteration;
use super::entries::{EntryLikelihood, IntegratedOut};
use super::priors::EXCESS_FREEDOM;
use super::variates::draw_wishart;
use crate::error::Result;
use crate::kernel::{LaneCholesky, LaneMatrix, Lanes};
use crate::model::ggm::Target;
use crate::slice::slice_step;

/// The factor of Σ + S/ν.
fn pooled(covariance: &LaneMatrix, scatter: &LaneMatrix, freedom: f64) -> LaneCholesky {
    let mut sum = covariance.clone();
    sum.add_scaled(Lanes::splat(freedom.recip()), scatter);
    sum.factored()
}

impl Iteration<'_, '_> {
    /// Draws Θ and, in a diary, ν and each K_i, given each cohort's S.
    pub(super) fn draw_innovations(&mut self, scatters: &[LaneMatrix]) -> Result<()> {
        let (study, order, freedom) = (self.study, self.study.slots.order, self.population.freedom);
        let lags: f64 = study.cohorts.iter().map(|cohort| cohort.lags.total()).sum();
        let mut likelihood = EntryLikelihood {
            target: Target { freedom: lags, ..Target::without_data(study.priors.precision, order) },
            parts: Vec::new(),
            information: study
                .lag_tally
                .iter()
                .map(|(n, lanes)| lanes * n / (1.0 + n / freedom))
                .sum(),
            of_diagonal: &|j, diagonal| study.priors.log_binary_unit(j, diagonal),
        };
        if study.slots.people_differ() {
            // (Θ + νS⁻¹)⁻¹ = Σ − Σ(Σ + S/ν)⁻¹Σ, which holds where S is singular too.
            let covariance = LaneMatrix::splat(self.population.contemporaneous.inverse());
            for (cohort, scatter) in study.cohorts.iter().zip(scatters) {
                let mut inverse = covariance.clone();
                let shared = pooled(&covariance, scatter, freedom).inverse_form(covariance.clone());
                inverse.add_scaled(-Lanes::ONE, &shared);
                let power = (cohort.lags + freedom) * cohort.tracks[0].in_use * 0.5;
                likelihood.parts.push(IntegratedOut { power, inverse, squares: None });
            }
        } else {
            let mut sum = LaneMatrix::zeros(order, order);
            scatters.iter().for_each(|scatter| sum.add_scaled(Lanes::ONE, scatter));
            likelihood.target.scatter = sum.total();
        }
        let (first, matrix) =
            (study.slots.contemporaneous.indicators.start, study.slots.contemporaneous_matrix());
        let edges = self.moves.as_deref_mut().map(|moves| (moves, first, matrix));
        likelihood.sweep(&mut self.population.contemporaneous, edges, self.rng, self.progress)?;
        if !study.slots.people_differ() {
            return Ok(());
        }

        let covariance = LaneMatrix::splat(self.population.contemporaneous.inverse());
        let freedom = self.draw_freedom(&covariance, scatters);
        for ((people, cohort), scatter) in self.people.iter_mut().zip(&study.cohorts).zip(scatters)
        {
            let mut inverse_scale = scatter.clone();
            inverse_scale.add_scaled(Lanes::splat(freedom), &covariance);
            people.precision =
                draw_wishart(&inverse_scale.factored(), cohort.lags + freedom, self.rng)?;
        }
        Ok(())
    }

    fn draw_freedom(&mut self, covariance: &LaneMatrix, scatters: &[LaneMatrix]) -> f64 {
        let (study, order, (median, sd)) = (self.study, self.study.slots.order, EXCESS_FREEDOM);
        let log_determinant = -self.population.contemporaneous.factor().log_determinant();
        // ln Γ_p(x/2), up to a constant.
        let log_gamma =
            |x: f64| (0..order).map(|k| libm::lgamma(0.5 * (x - k as f64))).sum::<f64>();
        let log_density = |log_excess: f64| {
            let freedom = log_excess.exp() + (order + 1) as f64;
            let (alone, per_lag) = (log_gamma(freedom), 0.5 * order as f64 * freedom.ln());
            let of_count =
                |&(n, lanes): &(f64, f64)| lanes * (log_gamma(freedom + n) - alone - n * per_lag);
            let of_cohort = |(cohort, scatter): (&super::Cohort, &LaneMatrix)| {
                let growth =
                    pooled(covariance, scatter, freedom).log_determinant() - log_determinant;
                0.5 * ((cohort.lags + freedom) * growth).total()
            };
            study.lag_tally.iter().map(of_count).sum::<f64>()
                - study.cohorts.iter().zip(scatters).map(of_cohort).sum::<f64>()
                - 0.5 * ((log_excess - median.ln()) / sd).powi(2)
        };
        let current = (self.population.freedom - (order + 1) as f64).ln();
        let log_excess = slice_step(current, 0.3, self.rng, log_density);
        self.population.freedom = log_excess.exp() + (order + 1) as f64;
        self.population.freedom
    }
}
