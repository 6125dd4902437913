//! Moves of one weight or one variable's main effects.
//!
//! A weight never moves alone: the main effects of its two variables follow along their regression
//! on it. That map is linear with unit Jacobian, and touches the same two conditionals.

use super::Omrf;
use crate::error::Result;
use crate::model::discrete::Detail;
use crate::model::{EdgeMoves, NewtonProposal, Walk};
use crate::random::Stream;

/// Which of a variable's two conditionals to read.
#[derive(Clone, Copy)]
enum At {
    Current,
    Trial,
}

impl Omrf {
    /// Proposes to delete a present edge, or to add an absent one with a weight from a Newton step.
    pub(super) fn toggle(&mut self, edge: usize, moves: &mut EdgeMoves, rng: &mut Stream) {
        let (slot, present) = (self.layout.fixed() + edge, self.state.graph[edge]);
        let precision = self.curvature.precision(slot);
        let (weight, gain, proposal);
        if present {
            weight = self.state.parameters[slot];
            gain = -self.try_weight(edge, 0.0, Detail::Gradient);
            proposal = NewtonProposal { slope: self.slope(edge, At::Trial), precision };
        } else {
            proposal = NewtonProposal { slope: self.slope(edge, At::Current), precision };
            weight = proposal.draw(rng);
            gain = self.try_weight(edge, weight, Detail::Value);
        }
        let log_ratio = gain + self.slab.log(weight) - proposal.log_density(weight);
        if moves.decide(edge, present, log_ratio, rng) {
            self.state.graph[edge] = !present;
            self.keep_weight(edge, if present { 0.0 } else { weight });
        }
    }

    pub(super) fn walk_weights(&mut self, walk: &mut dyn Walk) -> Result<()> {
        for edge in 0..self.pairs.len() {
            if !self.state.graph[edge] {
                continue;
            }
            let slot = self.layout.fixed() + edge;
            let old = self.state.parameters[slot];
            let new = old + walk.step(slot)? / self.curvature.precision(slot).sqrt();
            let gain = self.try_weight(edge, new, Detail::Value);
            if walk.accept(slot, gain + self.slab.log(new) - self.slab.log(old)) {
                self.keep_weight(edge, new);
            }
        }
        Ok(())
    }

    /// A variable's thresholds are strongly correlated, so the steps run along the columns of U⁻¹,
    /// where UᵀU is their curvature: directions that are nearly independent.
    pub(super) fn walk_main_effects(&mut self, walk: &mut dyn Walk) -> Result<()> {
        for i in 0..self.variables() {
            let slots = self.main_effects.slots(i);
            for slot in slots.clone() {
                self.trial_main[slots.clone()].fill(0.0);
                self.trial_main[slot] = walk.step(slot)?;
                let factor = &self.curvature.blocks()[i].factor;
                factor.solve_upper_in_place(&mut self.trial_main[slots.clone()]);
                slots.clone().for_each(|k| self.trial_main[k] += self.state.parameters[k]);
                let gain = self.try_variable(i, None, Detail::Value);
                if walk.accept(slot, gain) {
                    self.keep_variable(i);
                }
            }
        }
        Ok(())
    }

    /// Each end of an edge, with the other end.
    fn ends(&self, edge: usize) -> [(usize, usize); 2] {
        let (i, j) = self.pairs[edge];
        [(i, j), (j, i)]
    }

    /// The derivative of the log density, less the slab, along an edge's direction.
    fn slope(&self, edge: usize, at: At) -> f64 {
        let slope_at_end = |(i, j): (usize, usize)| {
            let (conditional, prior) = match at {
                At::Current => (self.likelihood.current(i), &self.prior),
                At::Trial => (self.likelihood.trial(i), &self.trial_prior),
            };
            let follow = self.curvature.blocks()[i].slopes.row(j - usize::from(j > i));
            let prior_slopes = &prior.slopes[self.main_effects.slots(i)];
            let by_prior: f64 = prior_slopes.iter().zip(follow).map(|(a, b)| a * b).sum();
            by_prior
                + self.main_effects.derivative_along(i, conditional.potential_gradient(), follow)
                + conditional.weight_gradient(self.likelihood.scores(), j)
        };
        self.ends(edge).into_iter().map(slope_at_end).sum()
    }

    /// The change in the log density, less the slab, if an edge took another weight.
    fn try_weight(&mut self, edge: usize, weight: f64, detail: Detail) -> f64 {
        let step = weight - self.state.parameters[self.layout.fixed() + edge];
        let mut gain = 0.0;
        for (i, j) in self.ends(edge) {
            let follow = self.curvature.blocks()[i].slopes.row(j - usize::from(j > i));
            for (slot, slope) in self.main_effects.slots(i).zip(follow) {
                self.trial_main[slot] = self.state.parameters[slot] + step * slope;
            }
            gain += self.try_variable(i, Some((j, weight)), detail);
        }
        gain
    }

    fn keep_weight(&mut self, edge: usize, weight: f64) {
        self.state.parameters[self.layout.fixed() + edge] = weight;
        self.ends(edge).into_iter().for_each(|(i, _)| self.keep_variable(i));
    }

    /// The change in a variable's conditional and prior if it took its `trial_main`, and `weight`.
    fn try_variable(&mut self, i: usize, weight: Option<(usize, f64)>, detail: Detail) -> f64 {
        let slots = self.main_effects.slots(i);
        let main = &self.trial_main[slots.clone()];
        let log_prior = self.threshold_prior.log_sum(main, &mut self.trial_prior.slopes[slots]);
        self.trial_prior.logs[i] = log_prior;
        let potentials = |h: &mut [f64]| self.main_effects.potentials(i, main, h);
        self.likelihood.try_change(i, potentials, weight, detail) + log_prior - self.prior.logs[i]
    }

    fn keep_variable(&mut self, i: usize) {
        self.likelihood.keep_trial(i);
        self.prior.logs[i] = self.trial_prior.logs[i];
        for slot in self.main_effects.slots(i) {
            self.state.parameters[slot] = self.trial_main[slot];
            self.prior.slopes[slot] = self.trial_prior.slopes[slot];
        }
    }
}
