//! The steps for all that shifts the mean: the terms, people's means μ_i, and their precision Ψ.

use super::entries::{EntryLikelihood, IntegratedOut};
use super::people::Paths;
use super::tracks::Tracks;
use super::variates::{draw_normal, draw_normal_lanes};
use super::{Iteration, Population, TemporalPriors};
use crate::error::Result;
use crate::kernel::{BANDS, BandedForm, LaneMatrix, Lanes, Matrix};
use crate::model::ggm::Target;

/// With fewer steps a person than this, the data say so little of each μ_i that Ψ mixes slowly given them.
const FEW_STEPS: f64 = 20.0;

/// The sums on which the likelihood of a shift x_t δ of the means depends, for a term x. Each band
/// has its weighted sums of x times u, and of x times x.
struct ShiftSums {
    with_deviations: LaneMatrix,
    with_itself: [Lanes; BANDS],
}

impl ShiftSums {
    fn new(order: usize) -> Self {
        Self { with_deviations: LaneMatrix::zeros(BANDS, order), with_itself: [Lanes::ZERO; BANDS] }
    }

    fn add(&mut self, tracks: &Tracks, paths: &Paths, term: &[Lanes]) {
        let mut factors = vec![[Lanes::ZERO; BANDS]; tracks.rows()];
        for t in 1..tracks.rows() - 1 {
            for (m, offset) in BandedForm::OFFSETS.into_iter().enumerate() {
                let (other, factor) =
                    (t.wrapping_add_signed(offset), tracks.weights[t][m] * term[t]);
                factors[other][m] = factor;
                self.with_itself[m] += factor * term[other];
            }
        }
        self.with_deviations.add_products(factors.as_flattened(), &paths.deviations.entries);
    }

    /// The slope of the log likelihood at δ = 0.
    fn score(&self, couplings: &[LaneMatrix; BANDS], spreads: &[Lanes]) -> Vec<Lanes> {
        let mut score = vec![Lanes::ZERO; spreads.len()];
        (0..BANDS).for_each(|m| couplings[m].add_applied(self.with_deviations.row(m), &mut score));
        score.iter().zip(spreads).map(|(&score, &spread)| score / spread).collect()
    }

    /// Its negative Hessian.
    fn information(&self, couplings: &[LaneMatrix; BANDS], spreads: &[Lanes]) -> LaneMatrix {
        let mut information = LaneMatrix::zeros(spreads.len(), spreads.len());
        (0..BANDS).for_each(|m| information.add_scaled(self.with_itself[m], &couplings[m]));
        information.scale_both_sides(&Vec::from_iter(spreads.iter().map(|&x| Lanes::ONE / x)));
        information
    }
}

impl Paths {
    /// Keeps the deviations in step with a shift x_t δ of the means.
    fn follow_shift(&mut self, term: &[Lanes], shift: &[Lanes], spreads: &[Lanes]) {
        let change: Vec<Lanes> =
            shift.iter().zip(spreads).map(|(&x, &spread)| -x / spread).collect();
        self.deviations.add_outer_product(term, &change);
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

/// What the rows of one cohort say of each μ_i: the log likelihood hᵀr − rᵀPr/2 of its residual r.
struct MeanLikelihood {
    /// P, which all tracks share.
    information: LaneMatrix,
    /// h, track × variable.
    linear: LaneMatrix,
}

impl Iteration<'_, '_> {
    /// Draws the coefficients of each term of the prompt in turn, for all variables at once.
    pub(super) fn draw_prompt_effects(&mut self) -> Result<()> {
        let (order, cohorts) = (self.study.slots.order, &self.study.cohorts);
        let spreads: Vec<_> = self.people.iter().map(|people| people.spreads()).collect();
        for term in 0..self.population.prompt_effects.rows() {
            let (mut information, mut score) = (LaneMatrix::zeros(order, order), vec![0.0; order]);
            for (k, cohort) in cohorts.iter().enumerate() {
                let mut sums = ShiftSums::new(order);
                for (tracks, paths) in cohort.tracks.iter().zip(&self.people[k].paths) {
                    sums.add(tracks, paths, tracks.prompt_terms.row(term));
                }
                information
                    .add_scaled(Lanes::ONE, &sums.information(&self.couplings[k], &spreads[k]));
                let parts = sums.score(&self.couplings[k], &spreads[k]);
                score.iter_mut().zip(parts).for_each(|(sum, part)| *sum += part.total());
            }
            let effects = self.population.prompt_effects.row_mut(term);
            let step =
                step_effects(effects, (information.total(), score), &self.study.priors, self.rng)?;
            for (k, cohort) in cohorts.iter().enumerate() {
                for (tracks, paths) in cohort.tracks.iter().zip(&mut self.people[k].paths) {
                    paths.follow_shift(tracks.prompt_terms.row(term), &step, &spreads[k]);
                }
            }
        }
        Ok(())
    }

    /// Draws the effects of the person's terms, Ψ with its graph, and every μ_i.
    pub(super) fn draw_between(&mut self) -> Result<()> {
        self.draw_person_effects()?;
        let (order, priors, counts) =
            (self.study.slots.order, &self.study.priors, &self.study.counts);
        let mut scatter = LaneMatrix::zeros(order, order);
        for (tracks, paths) in self.study.with_paths(self.people) {
            let residuals = residual_means(tracks, paths, &self.population, priors);
            scatter.add_upper_square(Lanes::ONE, &residuals);
        }
        scatter.mirror();
        let people = counts.people as f64;
        let target = Target { prior: priors.precision, scatter: scatter.total(), freedom: people };
        let between = &mut self.population.between;
        target.gibbs_sweep(between, self.moves.as_deref_mut(), self.rng, self.progress)?;

        let likelihoods: Vec<_> = (0..self.people.len()).map(|k| self.mean_likelihood(k)).collect();
        if (counts.rows as f64) < FEW_STEPS * people {
            self.draw_between_without_means(&likelihoods)?;
        }
        likelihoods
            .into_iter()
            .enumerate()
            .for_each(|(k, likelihood)| self.draw_means(k, likelihood));
        Ok(())
    }

    /// The terms are orthogonal with a mean square of 1, so their effects are independent given Ψ.
    fn draw_person_effects(&mut self) -> Result<()> {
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
            step_effects(person_effects.row_mut(term), likelihood, priors, self.rng)?;
        }
        Ok(())
    }

    fn mean_likelihood(&self, cohort: usize) -> MeanLikelihood {
        let (people, couplings) = (&self.people[cohort], &self.couplings[cohort]);
        let (order, priors) = (self.study.slots.order, &self.study.priors);
        let in_units = |(j, spread): (usize, Lanes)| spread / priors.between_unit(j);
        let spreads: Vec<Lanes> = people.spreads().into_iter().enumerate().map(in_units).collect();
        let all = &self.study.cohorts[cohort].tracks;
        let (mut information, mut linear) =
            (LaneMatrix::default(), LaneMatrix::zeros(all.len(), order));
        for (k, (tracks, paths)) in all.iter().zip(&people.paths).enumerate() {
            let mut sums = ShiftSums::new(order);
            sums.add(tracks, paths, &vec![Lanes::ONE; tracks.rows()]);
            if k == 0 {
                information = sums.information(couplings, &spreads);
            }
            linear.row_mut(k).copy_from_slice(&sums.score(couplings, &spreads));
            let residuals = residual_means(tracks, paths, &self.population, priors);
            information.add_applied(&residuals, linear.row_mut(k));
        }
        MeanLikelihood { information, linear }
    }

    /// With μ_i integrated out, a person gives Ψ the factor |Ψ|^½ |Ψ + P|^−½ exp(hᵀ(Ψ + P)⁻¹h/2).
    fn draw_between_without_means(&mut self, likelihoods: &[MeanLikelihood]) -> Result<()> {
        let (study, people) = (self.study, self.study.counts.people as f64);
        let between = LaneMatrix::splat(self.population.between.theta());
        let integrated = |(likelihood, cohort): (&MeanLikelihood, &super::Cohort)| {
            let mut sum = likelihood.information.clone();
            sum.add_scaled(Lanes::ONE, &between);
            IntegratedOut {
                power: cohort.tracks.iter().map(|tracks| tracks.in_use * 0.5).sum(),
                inverse: sum.factored().inverse(),
                squares: Some(likelihood.linear.transposed_times(&likelihood.linear)),
            }
        };
        let mut likelihood = EntryLikelihood {
            target: Target {
                freedom: people,
                ..Target::without_data(study.priors.precision, study.slots.order)
            },
            parts: likelihoods.iter().zip(&study.cohorts).map(integrated).collect(),
            information: 0.1 * people,
            of_diagonal: &|_, _| 0.0,
        };
        let edges = self.moves.as_deref_mut().map(|moves| (moves, 0, 0));
        likelihood.sweep(&mut self.population.between, edges, self.rng, self.progress)
    }

    fn draw_means(
        &mut self,
        cohort: usize,
        MeanLikelihood { mut information, mut linear }: MeanLikelihood,
    ) {
        information.add_scaled(Lanes::ONE, &LaneMatrix::splat(self.population.between.theta()));
        let (factor, priors) = (information.factored(), &self.study.priors);
        let (spreads, all) = (self.people[cohort].spreads(), &self.study.cohorts[cohort].tracks);
        for (k, (tracks, paths)) in all.iter().zip(&mut self.people[cohort].paths).enumerate() {
            let (old, step) =
                (residual_means(tracks, paths, &self.population, priors), linear.row_mut(k));
            draw_normal_lanes(&factor, step, self.rng);
            for (j, step) in step.iter_mut().enumerate() {
                *step = (*step - old[j]) * tracks.in_use * priors.between_unit(j);
                paths.means[j] += *step;
            }
            paths.follow_shift(&vec![Lanes::ONE; tracks.rows()], step, &spreads);
        }
    }
}

/// Redraws one term's `effects`, given the information and the score of a step from them, and
/// returns that step.
fn step_effects(
    effects: &mut [f64],
    (mut information, mut score): (Matrix, Vec<f64>),
    priors: &TemporalPriors,
    rng: &mut crate::random::Stream,
) -> Result<Vec<Lanes>> {
    for (j, score) in score.iter_mut().enumerate() {
        information[(j, j)] += priors.effect_precision(j);
        *score -= priors.effect_precision(j) * effects[j];
    }
    let step = draw_normal(&information, score, rng)?;
    effects.iter_mut().zip(&step).for_each(|(effect, step)| *effect += step);
    Ok(step.into_iter().map(Lanes::splat).collect())
}
