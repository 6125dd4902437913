//! The step for Δ, the changes in the lags with people's moderators.
//!
//! With people's own rows integrated out, person i's log likelihood of row j is quadratic in their
//! mean row B_j + Σ_c Δ_cj m_ic, with the slope s_i and the negative Hessian V_i. So the changes of the lag
//! from k have the slope Σ m_i s_ik and the information Σ m_i m_iᵀ V_i[k, k].

use rand::RngExt;
use rand_distr::ChiSquared;

use super::lags::RowLikelihood;
use super::population::ChangeSlots;
use super::regression::LagRegression;
use super::{Iteration, TemporalPriors};
use crate::error::{Error, Result};
use crate::kernel::{Lanes, Matrix, dot};
use crate::prior::{Density, DensityKind, Prior};
use crate::random::{self, Stream};

/// The prior of the changes of one lag with one moderator, which is the same in every direction.
#[derive(Clone, Copy, Debug)]
pub struct ChangeSlab(Density);

impl ChangeSlab {
    pub fn new(prior: Prior) -> Result<Self> {
        let density = prior.density("moderation_scale")?;
        let problem =
            "must be that of a standardised normal or Cauchy prior for networks over time";
        matches!(prior, Prior::StandardizedNormal { .. } | Prior::StandardizedCauchy { .. })
            .then_some(Self(density))
            .ok_or_else(|| Error::argument("moderation_scale", problem))
    }

    /// This slab in the working units of the lag from k to j.
    pub fn of_lag(self, priors: &TemporalPriors, j: usize, k: usize) -> Self {
        Self(self.0.divided(priors.within_sd(k) / priors.within_sd(j)))
    }

    /// The log density of one lag's `changes` with one moderator.
    pub fn log_density(self, changes: &[f64]) -> f64 {
        self.0.spherical(changes.len()).log_sum(changes, &mut vec![0.0; changes.len()])
    }

    /// A Cauchy slab is a mixture of normals. Given n `changes` δ, their precision is χ² with n + 1
    /// degrees of freedom, divided by scale² + δᵀδ.
    fn draw_precision(self, changes: &[f64], rng: &mut Stream) -> f64 {
        let DensityKind::Cauchy { scale } = self.0.family() else {
            return self.0.precision_near(0.0);
        };
        let square = ChiSquared::new((changes.len() + 1) as f64).expect("the freedom is positive");
        rng.sample(square) / (scale * scale + dot(changes, changes))
    }
}

impl Iteration<'_, '_> {
    /// Draws the changes in row j one lag at a time. The scores of the people's `rows` follow them.
    pub(super) fn draw_changes(&mut self, j: usize, rows: &mut [RowLikelihood]) -> Result<()> {
        let (study, order) = (self.study, self.study.slots.order);
        for moderator in &study.slots.changes {
            let of_cohorts =
                || study.cohorts.iter().map(|x| &x.tracks[0].moderators[moderator.columns.clone()]);
            let width = moderator.columns.len();
            for k in 0..order {
                let (mut information, mut slope) = (Matrix::zeros(width, width), vec![0.0; width]);
                for (row, columns) in rows.iter().zip(of_cohorts()) {
                    for (c, &column) in columns.iter().enumerate() {
                        slope[c] += (column * row.score[k]).total();
                        for (d, &other) in columns.iter().enumerate() {
                            information[(c, d)] +=
                                (column * other * row.information[(k, k)]).total();
                        }
                    }
                }
                let falls = self.draw_change(moderator, (j, k), information, &slope)?;
                for (row, columns) in rows.iter_mut().zip(of_cohorts()) {
                    let fall = columns.iter().zip(&falls).map(|(&m, &fall)| m * fall).sum();
                    Lanes::add_scaled(fall, row.information.row(k), &mut row.score);
                }
            }
        }
        Ok(())
    }

    /// Draws the indicator of one lag with its changes integrated out, and then the changes. Returns
    /// by how much each fell.
    fn draw_change(
        &mut self,
        moderator: &ChangeSlots,
        (j, k): (usize, usize),
        information: Matrix,
        slope: &[f64],
    ) -> Result<Vec<f64>> {
        let (priors, width) = (&self.study.priors, slope.len());
        let indicator = moderator.indicators.start + k * self.study.slots.order + j;
        let place = indicator - self.study.slots.lag_indicators.end;
        let was_present = self.population.change_graph[place];
        let changes = &self.population.changes[moderator.columns.clone()];
        let old = Vec::from_iter(changes.iter().map(|changes| changes[(j, k)]));
        let slab = (priors.change_slab.of_lag(priors, j, k))
            .draw_precision(if was_present { &old } else { &[] }, self.rng);
        let linear = (0..width).map(|c| slope[c] + dot(&old, information.row(c))).collect();
        let (factor, mut drawn) =
            LagRegression { information, linear }.conditional(&vec![Some(slab); width])?;

        let log_gain =
            0.5 * (width as f64 * slab.ln() - factor.log_determinant() + dot(&drawn, &drawn));
        let flips = (self.moves.as_mut())
            .is_some_and(|moves| moves.decide(indicator, was_present, log_gain, self.rng));
        self.population.change_graph[place] = was_present != flips;
        if was_present == flips {
            drawn.fill(0.0);
        } else {
            // The whitened changes are U⁻ᵀ(Pδ − linear), and standard normal if they are new.
            let mut noise = Vec::from_iter((0..width).map(|c| slab * old[c] - slope[c]));
            factor.solve_lower_in_place(&mut noise);
            if flips {
                noise.fill_with(|| random::normal(self.rng));
            }
            self.add_relaxed_noise(&mut drawn, &noise);
            factor.solve_upper_in_place(&mut drawn);
        }
        let changes = &mut self.population.changes[moderator.columns.clone()];
        changes.iter_mut().zip(&drawn).for_each(|(changes, &new)| changes[(j, k)] = new);
        Ok(old.iter().zip(drawn).map(|(old, new)| old - new).collect())
    }
}
