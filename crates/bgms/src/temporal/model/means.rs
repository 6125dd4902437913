//! The steps for all that shifts the mean: the terms, people's means μ_i, and their precision Ψ.

use super::people::Paths;
use super::priors::Pin;
use super::tracks::Tracks;
use super::variates::{draw_normal, draw_normal_lanes};
use super::{Iteration, Population, TemporalPriors};
use crate::error::Result;
use crate::kernel::{BAND_OFFSETS, BANDS, LaneMatrix, Lanes, Matrix, with_best_instructions};
use crate::model::ggm::Target;
use crate::random::Stream;
use crate::temporal::terms::Unseen;

/// The sums on which the likelihood of a shift x_t δ of the means depends, for a term x. Each band
/// has its weighted sums of x times u, and of x times x.
#[derive(Default)]
pub(super) struct ShiftSums {
    pub with_deviations: LaneMatrix,
    pub with_itself: [Lanes; BANDS],
    /// Row × band: what the deviations of that row are multiplied by.
    factors: LaneMatrix,
}

impl ShiftSums {
    pub fn clear(&mut self, order: usize) {
        self.with_deviations.reset(BANDS, order);
        self.with_itself = [Lanes::ZERO; BANDS];
    }

    pub fn add(&mut self, tracks: &Tracks, paths: &Paths, term: &[Lanes]) {
        let Self { with_deviations, with_itself, factors } = self;
        factors.reset(tracks.rows(), BANDS);
        with_best_instructions(
            #[inline(always)]
            || {
                let mut sums = *with_itself;
                for t in 1..tracks.rows() - 1 {
                    for m in 0..BANDS {
                        let other = t.wrapping_add_signed(BAND_OFFSETS[m]);
                        factors[(other, m)] = tracks.weights[t][m] * term[t];
                        sums[m] += factors[(other, m)] * term[other];
                    }
                }
                *with_itself = sums;
            },
        );
        with_deviations.add_products(&factors.entries, &paths.deviations.entries);
    }

    /// Writes the slope of the log likelihood at δ = 0, and its negative Hessian, if a unit of δ
    /// takes `factors` from the deviations.
    pub fn likelihood(
        &self,
        couplings: &[LaneMatrix; BANDS],
        factors: &[Lanes],
        (score, information): (&mut [Lanes], &mut LaneMatrix),
    ) {
        score.fill(Lanes::ZERO);
        information.reset(score.len(), score.len());
        for (m, coupling) in couplings.iter().enumerate() {
            coupling.add_applied(self.with_deviations.row(m), score);
            information.add_scaled(self.with_itself[m], coupling);
        }
        score.iter_mut().zip(factors).for_each(|(score, &factor)| *score *= factor);
        information.scale_both_sides(factors);
    }
}

/// Each person's means less what the person's terms predict, in the units of Ψ.
pub(super) fn residual_means(
    tracks: &Tracks,
    paths: &Paths,
    population: &Population,
    priors: &TemporalPriors,
) -> Vec<Lanes> {
    let residual = |(j, &mean): (usize, &Lanes)| {
        let terms = tracks.person_terms.iter().enumerate();
        let predicted: Lanes = terms.map(|(k, &x)| x * population.person_effects[(k, j)]).sum();
        (mean * tracks.in_use - predicted) * priors.between_unit(j).recip()
    };
    paths.means.iter().enumerate().map(residual).collect()
}

impl Iteration<'_, '_> {
    /// Draws the coefficients of each term of the prompt in turn, for all variables at once.
    pub(super) fn draw_prompt_effects(&mut self) -> Result<()> {
        let (order, cohorts) = (self.study.slots.order, &self.study.cohorts);
        let reciprocals =
            |spreads: Vec<Lanes>| Vec::from_iter(spreads.iter().map(|&x| Lanes::ONE / x));
        let factors: Vec<_> =
            self.people.iter().map(|people| reciprocals(people.spreads())).collect();
        let (mut sums, mut part, mut vector) =
            (ShiftSums::default(), LaneMatrix::default(), vec![Lanes::ZERO; order]);
        for term in 0..self.population.prompt_effects.rows() {
            let (mut information, mut score) =
                (LaneMatrix::zeros(order, order), vec![Lanes::ZERO; order]);
            for (k, cohort) in cohorts.iter().enumerate() {
                sums.clear(order);
                for (tracks, paths) in cohort.tracks.iter().zip(&self.people[k].paths) {
                    sums.add(tracks, paths, tracks.prompt_terms.row(term));
                }
                sums.likelihood(&self.couplings[k], &factors[k], (&mut vector, &mut part));
                information.add_scaled(Lanes::ONE, &part);
                Lanes::add_scaled(Lanes::ONE, &vector, &mut score);
            }
            let likelihood = (information.total(), score.into_iter().map(Lanes::total).collect());
            let (effects, priors) = (&mut self.population.prompt_effects, &self.study.priors);
            let step =
                step_effects((effects, term), likelihood, (priors, &priors.pins[0]), self.rng)?;
            for (k, cohort) in cohorts.iter().enumerate() {
                (0..order).for_each(|j| vector[j] = factors[k][j] * -step[j]);
                for (tracks, paths) in cohort.tracks.iter().zip(&mut self.people[k].paths) {
                    paths.deviations.add_outer_product(tracks.prompt_terms.row(term), &vector);
                }
            }
        }
        Ok(())
    }

    /// Draws Ψ with its graph, given the cross-products of the residual means.
    pub(super) fn draw_between(&mut self, scatter: Matrix) -> Result<()> {
        let (prior, freedom) = (self.study.priors.precision, self.study.counts.people as f64);
        let (between, moves) = (&mut self.population.between, self.moves.as_deref_mut());
        Target { prior, scatter, freedom }.gibbs_sweep(between, moves, self.rng, self.progress)
    }

    /// Draws every μ_i of a diary, and returns the cross-products of their residuals.
    pub(super) fn draw_means(&mut self) -> Matrix {
        let (order, priors) = (self.study.slots.order, &self.study.priors);
        let between = LaneMatrix::splat(self.population.between.theta());
        let (mut sums, mut scatter) = (ShiftSums::default(), LaneMatrix::zeros(order, order));
        let (mut information, mut drawn) = (LaneMatrix::default(), vec![Lanes::ZERO; order]);
        for ((cohort, people), couplings) in
            self.study.cohorts.iter().zip(self.people.iter_mut()).zip(self.couplings)
        {
            let (tracks, mut factors, paths) =
                (&cohort.tracks[0], people.spreads(), &mut people.paths[0]);
            (0..order).for_each(|j| factors[j] = Lanes::splat(priors.between_unit(j)) / factors[j]);
            let mut residuals = residual_means(tracks, paths, &self.population, priors);
            sums.clear(order);
            sums.add(tracks, paths, &tracks.has_step);
            sums.likelihood(couplings, &factors, (&mut drawn, &mut information));
            information.add_applied(&residuals, &mut drawn);
            information.add_scaled(Lanes::ONE, &between);
            let factor = information.factored();
            draw_normal_lanes(&factor, &mut drawn, self.rng);
            information = factor.0;
            for j in 0..order {
                let step = (drawn[j] - residuals[j]) * tracks.in_use;
                (residuals[j], drawn[j]) = (residuals[j] + step, -step * factors[j]);
                paths.means[j] += step * priors.between_unit(j);
            }
            paths.deviations.add_outer_product(&tracks.has_step, &drawn);
            scatter.add_upper_square(Lanes::ONE, &residuals);
        }
        scatter.mirror();
        scatter.total()
    }

    /// The terms are orthogonal with a mean square of 1, so their effects are independent given Ψ.
    pub(super) fn draw_person_effects(&mut self) -> Result<()> {
        let (order, priors) = (self.study.slots.order, &self.study.priors);
        let mut products = LaneMatrix::zeros(self.population.person_effects.rows(), order);
        for (tracks, paths) in self.study.with_paths(self.people) {
            let residuals = residual_means(tracks, paths, &self.population, priors);
            products.add_outer_product(&tracks.person_terms, &residuals);
        }
        let Population { between, person_effects, .. } = &mut self.population;
        let (people, products) = (self.study.counts.people as f64, products.total());
        let per_unit = |i: usize, j: usize| between.theta()[(i, j)] / priors.between_unit(i);
        for term in 0..person_effects.rows() {
            let information = Matrix::from_fn(order, order, |i, j| {
                people * per_unit(i, j) / priors.between_unit(j)
            });
            let score = |i| (0..order).map(|j| per_unit(i, j) * products[(term, j)]).sum();
            let likelihood = (information, (0..order).map(score).collect());
            step_effects((person_effects, term), likelihood, (priors, &priors.pins[1]), self.rng)?;
        }
        Ok(())
    }
}

/// Redraws the `effects` of one `term`, given the information and the score of a step from them, and
/// returns that step.
fn step_effects(
    (effects, term): (&mut Matrix, usize),
    (mut information, mut score): (Matrix, Vec<f64>),
    (priors, pins): (&TemporalPriors, &[Pin]),
    rng: &mut Stream,
) -> Result<Vec<f64>> {
    for Pin { unseen: Unseen { variable: j, projection }, precision } in pins {
        let projected = projection[term].iter().enumerate().map(|(k, p)| p * effects[(k, *j)]);
        score[*j] -= precision * projected.sum::<f64>();
        information[(*j, *j)] += precision * projection[term][term];
    }
    let effects = effects.row_mut(term);
    for (j, score) in score.iter_mut().enumerate() {
        information[(j, j)] += priors.effect_precision(j);
        *score -= priors.effect_precision(j) * effects[j];
    }
    let step = draw_normal(&information, score, rng)?;
    effects.iter_mut().zip(&step).for_each(|(effect, step)| *effect += step);
    Ok(step)
}
