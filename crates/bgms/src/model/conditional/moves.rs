//! Moves of one effect. They touch the conditionals of its nodes, in every stratum.

use super::guide::{ConjugateDirection, Guides};
use super::terms::Effect;
use super::{ConditionalModel, TermTable};
use crate::error::Result;
use crate::model::discrete::Detail;
use crate::model::{EdgeMoves, Model, NewtonProposal, Walk};
use crate::random::Stream;

/// The log prior of each effect, and its derivative by each slot.
#[derive(Clone, Debug)]
pub(super) struct LogPrior {
    pub effects: Vec<f64>,
    pub slopes: Vec<f64>,
}

impl LogPrior {
    pub fn zeros(terms: &TermTable) -> Self {
        Self { effects: vec![0.0; terms.effects.len()], slopes: vec![0.0; terms.layout.slots()] }
    }
}

/// The state that a move tries. Only the slots and effects that it moves are up to date.
#[derive(Clone, Debug)]
pub(super) struct ProposedState {
    pub values: Vec<f64>,
    log_prior: LogPrior,
    pub gradient: Vec<f64>,
    /// How far it lies along the direction of each slot of a term, from where they are all zero.
    distances: Vec<f64>,
}

impl ProposedState {
    pub fn zeros(terms: &TermTable) -> Self {
        let [values, gradient, distances] = [(); 3].map(|()| vec![0.0; terms.layout.slots()]);
        Self { values, log_prior: LogPrior::zeros(terms), gradient, distances }
    }
}

impl ConditionalModel {
    /// Proposes to delete the term of `effect` that has this `indicator`, or to add it by one
    /// Newton step along the direction of each of its slots.
    pub(super) fn toggle(
        &mut self,
        indicator: usize,
        effect: &Effect,
        guides: &Guides,
        moves: &mut EdgeMoves,
        rng: &mut Stream,
    ) {
        let directions = (guides.alone.get(indicator))
            .map_or_else(|| &self.directions(effect, guides)[effect.fixed..], Vec::as_slice);
        let (is_present, mut log_ratio) = (self.state.graph[indicator], 0.0);
        self.begin_trial(effect);
        if is_present {
            for direction in directions.iter().rev() {
                self.trial.distances[direction.slot] = self.trial.values[direction.slot];
                direction.advance(-self.trial.distances[direction.slot], &mut self.trial.values);
            }
            log_ratio -= self.try_effect(effect, false, Detail::Guide);
        }
        self.differentiate(effect, is_present);
        for direction in directions {
            let (slope, distance) =
                (direction.slope(&self.trial.gradient), &mut self.trial.distances[direction.slot]);
            let proposal = NewtonProposal { slope, precision: direction.precision };
            if !is_present {
                *distance = proposal.draw(rng);
                direction.advance(*distance, &mut self.trial.values);
            }
            log_ratio -= proposal.log_density(*distance);
        }
        if !is_present {
            log_ratio += self.try_effect(effect, true, Detail::Value);
        }
        if moves.decide(indicator, is_present, log_ratio, rng) {
            self.state.graph[indicator] = !is_present;
            self.keep_trial(effect, Detail::Guide);
        }
    }

    /// Takes a random-walk step along the direction of each active slot of an effect. The
    /// derivatives are left stale.
    pub(super) fn step(
        &mut self,
        effect: &Effect,
        guides: &Guides,
        walk: &mut dyn Walk,
    ) -> Result<()> {
        let is_whole = effect.is_whole(&self.state.graph);
        let active = &self.directions(effect, guides)[..effect.active_slots(is_whole).len()];
        if !self.terms.index.has_trials(effect.entries) {
            return active.iter().try_for_each(|direction| self.step_whole(direction, walk));
        }
        for direction in active {
            self.begin_trial(effect);
            direction.walk(walk, &mut self.trial.values)?;
            if walk.accept(direction.slot, self.try_effect(effect, is_whole, Detail::Value)) {
                self.keep_trial(effect, Detail::Value);
            }
        }
        Ok(())
    }

    /// A step that takes the whole density, as one in an s must, which is in every conditional.
    fn step_whole(&mut self, direction: &ConjugateDirection, walk: &mut dyn Walk) -> Result<()> {
        let (before, mut gradient) = (self.state.parameters.clone(), self.trial.gradient.clone());
        let mut density_at = |model: &mut Self, point: &[f64]| {
            model.move_to(point);
            model.log_density(&mut gradient)
        };
        let mut after = before.clone();
        direction.walk(walk, &mut after)?;
        let from = density_at(self, &before);
        if !walk.accept(direction.slot, density_at(self, &after) - from) {
            self.move_to(&before);
        }
        Ok(())
    }

    pub(super) fn directions<'a>(
        &self,
        effect: &Effect,
        guides: &'a Guides,
    ) -> &'a [ConjugateDirection] {
        let bit = |(k, &follower): (usize, &usize)| {
            usize::from(!self.terms.effects[follower].is_whole(&self.state.graph)) << k
        };
        &guides.followed[effect.number][effect.followers.iter().enumerate().map(bit).sum::<usize>()]
    }

    pub(super) fn begin_trial(&mut self, effect: &Effect) {
        let slots = self.terms.moved_with(effect).flat_map(|moved| &moved.slots);
        slots.for_each(|&slot| self.trial.values[slot] = self.state.parameters[slot]);
    }

    /// The change in the log density at the trial, in which `effect` has all its terms or not.
    pub(super) fn try_effect(&mut self, effect: &Effect, is_whole: bool, detail: Detail) -> f64 {
        let (ProposedState { values, log_prior, .. }, terms) = (&mut self.trial, &*self.terms);
        let mut gain = 0.0;
        terms.moved_with(effect).for_each(|moved @ &Effect { number, .. }| {
            let is_whole =
                if number == effect.number { is_whole } else { moved.is_whole(&self.state.graph) };
            log_prior.effects[number] = moved.log_prior(is_whole, values, &mut log_prior.slopes);
            gain += log_prior.effects[number] - self.log_prior.effects[number];
            for (stratum, factors) in self.strata.iter_mut().zip(&terms.factors) {
                for k in moved.coefficients.clone() {
                    stratum.trial[k] = terms.combine(factors, k, values);
                }
            }
        });
        gain + self.strata.iter_mut().map(|stratum| stratum.try_effect(effect, detail)).sum::<f64>()
    }

    pub(super) fn keep_trial(&mut self, effect: &Effect, detail: Detail) {
        self.strata.iter_mut().for_each(|stratum| stratum.keep_effect(effect, detail));
        self.terms.moved_with(effect).for_each(|moved| {
            self.log_prior.effects[moved.number] = self.trial.log_prior.effects[moved.number];
            for &slot in &moved.slots {
                self.state.parameters[slot] = self.trial.values[slot];
                self.log_prior.slopes[slot] = self.trial.log_prior.slopes[slot];
            }
        });
    }

    /// Writes the derivatives of the log density by the slots that move: here, or at the trial.
    pub(super) fn differentiate(&mut self, effect: &Effect, at_trial: bool) {
        let (terms, gradient) = (&*self.terms, &mut self.trial.gradient);
        let log_prior = if at_trial { &self.trial.log_prior } else { &self.log_prior };
        self.strata.iter_mut().for_each(|stratum| stratum.differentiate(effect, at_trial));
        terms.moved_with(effect).for_each(|moved| {
            moved.slots.iter().for_each(|&slot| gradient[slot] = log_prior.slopes[slot]);
            for (stratum, factors) in self.strata.iter().zip(&terms.factors) {
                for k in moved.coefficients.clone() {
                    terms.spread(factors, k, stratum.gradient[k], gradient);
                }
            }
        });
    }
}
