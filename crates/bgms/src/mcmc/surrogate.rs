//! Surrogate transitions (Liu 2001): many sweeps on a [`Quadratic`], whose end point is accepted or
//! rejected by one reading of the data.
//!
//! The sweeps are reversible under the quadratic. So if the end point is accepted with the
//! probability min(1, exp(Δ log density − ΔQ)), the transition is reversible under the true posterior.
//!
//! A Taylor expansion would seldom be accepted. Its error is a cubic in hundreds of parameters, and
//! most of that acts as a line would: it moves the posterior's mean away from its mode. So the
//! quadratic takes the *mean* of the true gradient over some draws, which by Stein's lemma leaves the
//! error with no linear part.
//!
//! The quadratic also guesses the evidence for each edge, which [audits](super::audits) then correct.

use std::f64::consts::FRAC_PI_2;

use rand::RngExt;
use rand_distr::ChiSquared;
use serde::{Deserialize, Serialize};

use super::quadratic::{Extent, GraphOdds, Quadratic};
use super::{Statistics, Trajectory};
use crate::error::Result;
use crate::kernel::add_scaled;
use crate::model::{DensityParts, EdgeMoves, Layout, Model, NewtonProposal, State};
use crate::progress::Progress;
use crate::random::{self, Stream};

/// The sweeps of an iteration, as a multiple of the [collinearity](Quadratic::collinearity), and the most.
const SWEEPS_PER_INFLATION: f64 = 1.0;
const MOST_SWEEPS: usize = 200;

/// If a gradient takes fewer multiply-adds than this, the time that a surrogate saves does not make up for
/// the draws that its rejections repeat. The unit tests have it in their small models too.
const LEAST_GRADIENT_COST: f64 = if cfg!(test) { 0.0 } else { 4e5 };

/// The most transitions in an iteration.
const MOST_TRANSITIONS: usize = 3;

/// The acceptance rate below which HMC and moves on the data do better.
const LEAST_RATE: f64 = 0.4;

/// What warm-up has seen of a surrogate.
#[derive(Clone, Copy, Debug)]
struct Probation {
    /// Whether it is the one that the chain is to keep.
    is_final: bool,
    transitions: f64,
    /// The sum of their chances of rejection.
    rejections: f64,
}

/// The tuning of the transition.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Surrogate {
    /// The mean of the pilot draws, by slot.
    centre: Vec<f64>,
    /// Their mean gradient, less the gradient at the centre. Imputation changes only the latter.
    correction: Vec<f64>,
    /// An iteration makes so many transitions, which share its sweeps.
    transitions: usize,
    sweeps: usize,
    /// `None` once warm-up is over.
    #[serde(skip)]
    probation: Option<Probation>,
    /// The quadratic, with the imputed cells that it is for. It follows from the rest.
    #[serde(skip)]
    quadratic: Option<(Quadratic, Vec<f64>)>,
    /// Where its last transition ended, and the density there.
    #[serde(skip)]
    reached: Option<(State, DensityParts)>,
}

impl Surrogate {
    /// The transition for a `model` that was expanded at the parameters `anchor`. `None` if the model
    /// has no such transition, or has so few rows that it would not pay.
    ///
    /// The noise of n pilot draws adds about 3/n to the variance of the error, so the surrogate that
    /// `is_final` in warm-up gets more of them.
    pub(super) fn tuned(
        model: &mut dyn Model,
        (anchor, mut prior): (&[f64], GraphOdds),
        is_final: bool,
        rng: &mut Stream,
        progress: &Progress,
    ) -> Result<Option<Self>> {
        let gradient_cost = model.curvature().gradient_cost();
        let affordable = gradient_cost / Quadratic::sweep_cost(model.curvature());
        let may_pay = gradient_cost >= LEAST_GRADIENT_COST && affordable >= SWEEPS_PER_INFLATION;
        if !(may_pay && has_surrogate(model)) {
            return Ok(None);
        }
        let mut quadratic = Quadratic::new(model, anchor);
        let sweeps = (SWEEPS_PER_INFLATION * quadratic.collinearity(model.curvature())).ceil();
        if sweeps > affordable.min(MOST_SWEEPS as f64) {
            return Ok(None);
        }
        let (start, sweeps) = (model.state().clone(), sweeps as usize);
        let gradient = smooth_gradient(model, anchor)?;
        quadratic.set_gradient(model.curvature(), &gradient);

        let pilot_draws = if is_final { 24 } else { 8 };
        let (mut draw, share) = (start.clone(), f64::from(pilot_draws).recip());
        let [mut centre, mut correction] = [(); 2].map(|()| vec![0.0; anchor.len()]);
        let extent = Extent { sweeps, keeps_residuals: false };
        for _ in 0..pilot_draws {
            progress.check()?;
            quadratic.redraw(model.curvature(), &mut draw, &mut prior, extent, rng);
            add_scaled(&mut centre, share, &draw.parameters);
            add_scaled(&mut correction, share, &smooth_gradient(model, &draw.parameters)?);
        }
        add_scaled(&mut correction, -1.0, &smooth_gradient(model, &centre)?);
        model.restore(&start)?;
        let probation = Some(Probation { is_final, transitions: 0.0, rejections: 0.0 });
        let (transitions, quadratic, reached) = (1, None, None);
        Ok(Some(Self { centre, correction, transitions, sweeps, probation, quadratic, reached }))
    }

    /// Whether this tuning, which may have been read from a file, can belong to an expanded `model`.
    pub fn fits(&self, model: &mut dyn Model) -> bool {
        [self.centre.len(), self.correction.len()] == [model.layout().slots(); 2]
            && self.centre.iter().chain(&self.correction).all(|x| x.is_finite())
            && (1..=MOST_TRANSITIONS).contains(&self.transitions)
            && (1..=MOST_SWEEPS).contains(&self.sweeps)
            && has_surrogate(model)
    }

    /// Whether it makes the next transition. Edge moves and HMC make some, because those reach any tail in
    /// which these proposals would stick. At the end of warm-up they make more, to tune the step size.
    pub fn has_turn(&self, rng: &mut Stream) -> bool {
        let is_tuning = self.probation.is_some_and(|probation| probation.is_final);
        !rng.random_ratio(1, if is_tuning { 4 } else { 32 })
    }

    /// Whether this iteration redraws the missing cells. A new quadratic for them costs several transitions,
    /// and if cells with a share F of the information are redrawn with probability q, the variance of a mean
    /// grows by only about 2F/q of itself.
    pub fn is_time_to_impute(model: &dyn Model, rng: &mut Stream) -> bool {
        const SHARE_FOR_EVERY_ITERATION: f64 = 0.05;
        rng.random_bool((model.imputed_share() / SHARE_FOR_EVERY_ITERATION).clamp(0.125, 1.0))
    }

    /// Whether warm-up has seen it rejected too often, for the rate that is `wanted`. An allowance
    /// keeps one streak of rejections from deciding.
    pub fn fails(&self, wanted: Option<f64>) -> bool {
        const ALLOWANCE: f64 = 16.0;
        let most = 1.0 - wanted.unwrap_or(LEAST_RATE);
        self.probation.is_some_and(|seen| seen.rejections > (seen.transitions + ALLOWANCE) * most)
    }

    /// Ends warm-up. `None` unless that has shown it to have the `wanted` rate, to within a margin for
    /// the noise of so short a record.
    ///
    /// If most slots of the `layout` are always active, an accepted transition gives a
    /// nearly independent draw, and rejections alone make draws alike. An iteration then makes up to three
    /// transitions, so as to move three times in four.
    pub fn frozen(self, wanted: Option<f64>, layout: &Layout) -> Option<Self> {
        const MARGIN: f64 = 0.08;
        let seen = self.probation?;
        let rejected = seen.rejections / seen.transitions;
        let is_proven =
            seen.transitions >= 30.0 && 1.0 - rejected >= wanted.unwrap_or(LEAST_RATE) - MARGIN;
        let most = if layout.fixed() > layout.indicators() { MOST_TRANSITIONS } else { 1 };
        let transitions = (1..most).find(|&n| rejected.powi(n as i32) <= 0.25).unwrap_or(most);
        is_proven.then_some(Self { transitions, probation: None, ..self })
    }

    /// The quadratic for the cells that `model` has now imputed.
    fn quadratic(&mut self, model: &mut dyn Model) -> Result<&mut Quadratic> {
        let is_stale =
            self.quadratic.as_ref().is_none_or(|(_, cells)| *cells != model.state().latent);
        let (quadratic, cells) =
            self.quadratic.get_or_insert_with(|| (Quadratic::new(model, &self.centre), Vec::new()));
        if is_stale {
            let state = model.state().clone();
            let mut gradient = smooth_gradient(model, &self.centre)?;
            add_scaled(&mut gradient, 1.0, &self.correction);
            quadratic.set_gradient(model.curvature(), &gradient);
            model.restore(&state)?;
            *cells = state.latent;
        }
        Ok(quadratic)
    }

    /// Makes the transitions of an iteration. Like one step of HMC through a quarter turn, they propose an
    /// independent draw for an evaluation, and they are recorded as such a step.
    pub(super) fn step(
        &mut self,
        model: &mut dyn Model,
        mut prior: GraphOdds,
        rng: &mut Stream,
    ) -> Result<Statistics> {
        let before = model.state().graph.clone();
        let mut density = match self.reached.take() {
            Some((state, density)) if state == *model.state() => density,
            _ => density_parts(model),
        };
        let (mut rate, sweeps) = (0.0, self.sweeps.div_ceil(self.transitions));
        for number in 0..self.transitions {
            if number > 0 {
                prior.learn(&model.state().graph, rng);
            }
            // Rare categories cause most rejections, so every second transition spares the thresholds.
            let extent = Extent { sweeps, keeps_residuals: number % 2 == 1 };
            rate += self.transition((model, &mut density), &mut prior, extent, rng)?;
        }
        self.reached = Some((model.state().clone(), density));
        let flips = before.iter().zip(&model.state().graph).filter(|(a, b)| a != b).count();

        let log_density = density.smooth + density.slabs;
        // The kinetic energy of a fresh momentum.
        let dimension = model.layout().active(&model.state().graph).count();
        let squares = ChiSquared::new(dimension as f64).map_or(0.0, |squares| rng.sample(squares));
        let trajectory = Trajectory {
            log_density,
            energy: 0.5 * squares - log_density,
            step_size: FRAC_PI_2,
            steps: 1,
            depth: 1,
            diverged: false,
            cut_short: false,
        };
        Ok(Statistics {
            acceptance_rate: Some(rate / self.transitions as f64),
            edge_acceptance_rate: (!prior.priors.is_empty())
                .then(|| flips as f64 / prior.log_odds.len() as f64),
            trajectory: Some(trajectory),
        })
    }

    /// Moves `model`, and the `density` at which it stands, by one transition. Returns the chance of acceptance.
    fn transition(
        &mut self,
        (model, density): (&mut dyn Model, &mut DensityParts),
        prior: &mut GraphOdds,
        extent: Extent,
        rng: &mut Stream,
    ) -> Result<f64> {
        let start = model.state().clone();
        let mut proposal = start.clone();
        let quadratic_rise =
            self.quadratic(model)?.redraw(model.curvature(), &mut proposal, prior, extent, rng);
        model.restore(&proposal)?;
        let proposed = density_parts(model);
        let log_ratio = proposed.smooth - density.smooth - quadratic_rise;
        if log_ratio.is_finite() && random::accept(log_ratio, rng) {
            *density = proposed;
        } else {
            model.restore(&start)?;
        }
        let rate = if log_ratio.is_finite() { log_ratio.exp().min(1.0) } else { 0.0 };
        if let Some(Probation { transitions, rejections, .. }) = &mut self.probation {
            (*transitions, *rejections) = (*transitions + 1.0, *rejections + 1.0 - rate);
        }
        Ok(rate)
    }

    /// Notes for each edge the evidence that its move would give, if the log density without its slabs were
    /// the quadratic.
    pub fn guess_evidence(
        &mut self,
        model: &mut dyn Model,
        moves: &mut EdgeMoves,
        rng: &mut Stream,
    ) -> Result<()> {
        let quadratic = self.quadratic(model)?;
        let (State { graph, parameters, .. }, curvature) = (model.state(), model.curvature());
        let gradient = quadratic.gradient(curvature, parameters);
        for (indicator, &is_present) in graph.iter().enumerate() {
            let Some((line, slab)) =
                model.edge_line(indicator, gradient).zip(model.slab(indicator))
            else {
                continue;
            };
            // Along the line, the quadratic rises from a weight of zero by slope · x − ½ bend · x².
            let slot = model.layout().slots_of(indicator).start;
            let bend = line.precision - (curvature.precision(slot) - curvature.without_slab(slot));
            let slope = line.slope + bend * parameters[slot];
            let proposal = NewtonProposal { slope, ..line };
            let weight = if is_present { parameters[slot] } else { proposal.draw(rng) };
            let gain = weight * (slope - 0.5 * bend * weight);
            moves.note(indicator, gain + slab.log(weight) - proposal.log_density(weight));
        }
        Ok(())
    }
}

/// Whether a model is of a kind that a quadratic can stand in for.
fn has_surrogate(model: &mut dyn Model) -> bool {
    let is_simple = !model.curvature().is_empty() && !model.layout().has_blocks();
    // Any vector will do for a gradient here.
    let has_lines = |model: &dyn Model| {
        (0..model.layout().indicators())
            .all(|k| model.slab(k).and(model.edge_line(k, &model.state().parameters)).is_some())
    };
    is_simple
        && !model.depends_on_moves()
        && has_lines(model)
        && model.log_density_in_parts().is_some()
}

fn density_parts(model: &mut dyn Model) -> DensityParts {
    model.log_density_in_parts().unwrap_or(DensityParts { smooth: f64::NAN, slabs: f64::NAN })
}

/// The gradient of the log density without its slabs at some `parameters`, by every slot. It leaves
/// the model there, in the complete graph.
fn smooth_gradient(model: &mut dyn Model, parameters: &[f64]) -> Result<Vec<f64>> {
    let (graph, latent) = (vec![true; model.layout().indicators()], model.state().latent.clone());
    model.restore(&State { graph, parameters: parameters.to_vec(), latent })?;
    let mut gradient = vec![0.0; parameters.len()];
    model.log_density(&mut gradient);
    for indicator in 0..model.layout().indicators() {
        let (slot, mut slope) = (model.layout().slots_of(indicator).start, [0.0]);
        if let Some(slab) = model.slab(indicator) {
            slab.log_sum(&parameters[slot..=slot], &mut slope);
            gradient[slot] -= slope[0];
        }
    }
    Ok(gradient)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Scale;
    use crate::mcmc::convergence::effective_size;
    use crate::mcmc::{Chain, Run, newton};
    use crate::model::omrf::{Omrf, tests::table};
    use crate::posterior::Summary;
    use crate::prior::{Beta, EdgePrior, GraphPrior};
    use crate::random::stream;
    use crate::settings::ModelSettings;
    use crate::settings::UpdateMethod::{AdaptiveMetropolis, Nuts};
    use crate::testing::{assert_chains_continue, assert_within, bernoulli, sample, settings};

    /// Five items whose pseudolikelihood is so tempered that their edges are undecided.
    fn model(missing: f64) -> Omrf {
        let scales = [2, 3, 4, 4].map(Scale::ordinal).into_iter().chain([Scale::blume_capel(5, 2)]);
        let settings = ModelSettings { pseudolikelihood_weight: 0.04, ..ModelSettings::default() };
        Omrf::new(table(&Vec::from_iter(scales), 2000, missing), &settings).unwrap()
    }

    /// The posterior by a sampler that shares no transition with this one.
    fn by_metropolis(model: &Omrf, prior: GraphPrior) -> Summary {
        sample(model, prior, &settings(AdaptiveMetropolis, 8000)).1
    }

    #[test]
    fn alone_it_samples_the_posterior_even_if_its_quadratic_is_wrong() {
        let (mut model, mut rng, progress) = (model(0.0), stream(1, 0), Progress::default());
        let learned = GraphPrior::Sampled(EdgePrior::BetaBernoulli(Beta::UNIFORM));
        let wanted = by_metropolis(&model, learned.clone()).estimates;
        let run = Run::new(&mut model, learned, &settings(Nuts, 1)).unwrap();
        model.start(&[true; 10], &mut rng).unwrap();
        model.expand(&progress).unwrap();
        newton::initialise(&mut model, &progress).unwrap();
        let anchor = model.state().parameters.clone();
        let mut odds = GraphOdds { log_odds: vec![0.0; 10], priors: &run.priors };
        let tuned =
            Surrogate::tuned(&mut model, (&anchor, odds.clone()), true, &mut rng, &progress);
        let mut surrogate = Surrogate { transitions: 2, sweeps: 4, ..tuned.unwrap().unwrap() };
        // Uncorrected, this would shift the first weight by about half of its sd.
        let first = model.layout().fixed();
        surrogate.correction[first] += 0.5 / wanted[first].sd;

        let draw = |_| {
            odds.learn(&model.state().graph, &mut rng);
            surrogate.step(&mut model, odds.clone(), &mut rng).unwrap();
            model.state().parameters.clone()
        };
        let draws = Vec::from_iter((0..40_000).map(draw));
        for (slot, wanted) in wanted.iter().enumerate() {
            let values = Vec::from_iter(draws.iter().map(|draw| draw[slot]));
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            let error = wanted.sd / effective_size(&values, 1).sqrt();
            assert_within(mean, wanted.mean, error.hypot(wanted.mcse));
        }
    }

    #[test]
    fn chains_that_use_it_have_the_evidence_and_the_means_of_metropolis() {
        let fixed = GraphPrior::Fixed(Vec::from_iter((0..10).map(|edge| edge % 3 != 0)));
        let learned = GraphPrior::Sampled(EdgePrior::BetaBernoulli(Beta::UNIFORM));
        for (missing, prior) in [(0.0, learned), (0.002, bernoulli(0.3)), (0.0, fixed)] {
            let model = model(missing);
            let (chains, found) = sample(&model, prior.clone(), &settings(Nuts, 4000));
            assert!(chains.iter().all(|chain: &Chain| chain.surrogate.is_some()));
            let wanted = by_metropolis(&model, prior.clone());
            for (found, wanted) in found.inclusions.iter().zip(&wanted.inclusions) {
                assert_within(found.probability, wanted.probability, found.mcse.hypot(wanted.mcse));
            }
            for (found, wanted) in found.estimates.iter().zip(&wanted.estimates) {
                if wanted.sd > 0.0 {
                    assert_within(found.mean, wanted.mean, found.mcse.hypot(wanted.mcse));
                }
            }
            assert_chains_continue(&model, prior, Nuts);
        }
    }

    #[test]
    fn warm_up_drops_it_where_the_posterior_is_far_from_normal() {
        let table = table(&[Scale::ordinal(9); 6], 2000, 0.0);
        let settings_of_model =
            ModelSettings { pseudolikelihood_weight: 0.001, ..ModelSettings::default() };
        let model = Omrf::new(table, &settings_of_model).unwrap();
        let chains = sample(&model, bernoulli(0.5), &settings(Nuts, 10)).0;
        assert!(chains.iter().all(|chain| chain.surrogate.is_none()));
    }
}
