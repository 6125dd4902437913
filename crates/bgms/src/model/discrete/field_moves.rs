//! Moves of one weight, of one variable's main effects, or of the induced parameters.
//!
//! A weight does not move alone: the main effects of its two variables follow along their
//! regression on it. That map is linear with unit Jacobian, and changes only the two conditionals
//! that the weight does.

use super::{Detail, Field, Induced, NewWeight};
use crate::error::Result;
use crate::kernel::MAX_CATEGORIES;
use crate::model::{Curvature, EdgeMoves, NewtonProposal, State, Walk};
use crate::pairs::pairs;
use crate::random::Stream;

/// The direction in which a pair's weight moves.
#[derive(Clone, Copy)]
struct MoveLine<'a> {
    slot: usize,
    /// Each variable, the other one, and how its main effects follow a unit step.
    ends: [(usize, usize, &'a [f64]); 2],
    /// The curvature along the line.
    precision: f64,
}

impl Field {
    /// How the main effects of variable i follow a unit step in the weight of its predictor j.
    #[inline]
    pub fn following(curvature: &Curvature, i: usize, j: usize) -> &[f64] {
        curvature.for_moves().blocks()[i].slopes.row(j - usize::from(j > i))
    }

    /// Proposes to delete a present edge, or to add an absent one with a weight from a Newton step.
    pub fn toggle(
        &mut self,
        (i, j): (usize, usize),
        state: &mut State,
        curvature: &Curvature,
        moves: &mut EdgeMoves,
        rng: &mut Stream,
    ) {
        let line = if self.depends_on_moves {
            self.weight_only_line(i, j, curvature)
        } else {
            self.line(i, j, curvature)
        };
        let edge = self.edge(i, j);
        let (present, precision) = (state.graph[edge], line.precision);
        self.begin_line(line);
        let (weight, gain, proposal);
        if present {
            weight = state.parameters[line.slot];
            gain = -self.try_weight(line, 0.0, state, Detail::Guide);
            proposal = NewtonProposal { slope: self.slope(line, Some(-weight)), precision };
        } else {
            proposal = NewtonProposal { slope: self.slope(line, None), precision };
            weight = proposal.draw(rng);
            gain = self.try_weight(line, weight, state, Detail::Value);
        }
        let log_ratio = gain + self.slab.of(edge).log(weight) - proposal.log_density(weight);
        if moves.decide(edge, present, log_ratio, rng) {
            state.graph[edge] = !present;
            self.keep_weight(line, if present { 0.0 } else { weight }, state);
        }
    }

    /// The curvature along the line of a pair's moves, and the slope of a function with this `gradient`.
    pub fn along_line(
        &self,
        (i, j): (usize, usize),
        curvature: &Curvature,
        gradient: &[f64],
    ) -> NewtonProposal {
        let MoveLine { slot, ends: [first, second], precision } = self.line(i, j, curvature);
        let by_main_effects = |(end, _, following): (usize, usize, &[f64])| -> f64 {
            gradient[self.main_effects.slots(end)].iter().zip(following).map(|(a, b)| a * b).sum()
        };
        let slope = gradient[slot] + by_main_effects(first) + by_main_effects(second);
        NewtonProposal { slope, precision }
    }

    /// Takes a random-walk step in each weight that is present, and then in each main effect and
    /// covariate effect.
    pub fn random_walk(
        &mut self,
        state: &mut State,
        curvature: &Curvature,
        walk: &mut dyn Walk,
    ) -> Result<()> {
        for (i, j) in pairs(self.variables()) {
            if state.graph[self.edge(i, j)] {
                let line = self.line(i, j, curvature);
                self.begin_line(line);
                let old = state.parameters[line.slot];
                let new = old + walk.step(line.slot)? / line.precision.sqrt();
                let gain = self.try_weight(line, new, state, Detail::Value);
                let slab = self.slab.of(self.edge(i, j));
                if walk.accept(line.slot, gain + slab.log(new) - slab.log(old)) {
                    self.keep_weight(line, new, state);
                }
            }
        }
        // A variable's thresholds are strongly correlated, so the steps run along the columns of
        // U⁻¹, where UᵀU is their curvature: directions that are nearly independent.
        for i in 0..self.variables() {
            let slots = self.main_effects.slots(i);
            for slot in slots.clone() {
                self.trial_main[slots.clone()].fill(0.0);
                self.trial_main[slot] = walk.step(slot)?;
                curvature.for_moves().blocks()[i]
                    .factor
                    .solve_upper_in_place(&mut self.trial_main[slots.clone()]);
                let (mut step, other) = ([0.0; MAX_CATEGORIES], usize::from(i == 0));
                step[..slots.len()].copy_from_slice(&self.trial_main[slots.clone()]);
                self.set_exact_line([(i, &step), (other, &[0.0; MAX_CATEGORIES])], 0.0);
                slots.clone().for_each(|k| self.trial_main[k] += state.parameters[k]);
                let gain = self.try_variable(i, None, Detail::Value) + self.exact_gain(1.0);
                if walk.accept(slot, gain) {
                    self.exact.iter_mut().for_each(|exact| exact.advance(1.0));
                    self.keep_variable(i, state);
                }
            }
            (0..self.terms()).try_for_each(|t| self.walk_effect((i, t), state, curvature, walk))?;
        }
        Ok(())
    }

    /// Takes a step in one covariate effect. The prior of the effects is left stale.
    fn walk_effect(
        &mut self,
        (i, term): (usize, usize),
        state: &mut State,
        curvature: &Curvature,
        walk: &mut dyn Walk,
    ) -> Result<()> {
        let (slot, neighbour) = (self.effects(i).start + term, self.variables() + term);
        let step = walk.step(slot)? / curvature.for_moves().precision(slot).sqrt();
        let following = Self::following(curvature, i, neighbour);
        for (main, slope) in self.main_effects.slots(i).zip(following) {
            self.trial_main[main] = state.parameters[main] + step * slope;
        }
        let (from, prior) = (state.parameters[slot], self.effect_priors[i]);
        let change = NewWeight { neighbour, from, to: from + step };
        let gain = self.try_variable(i, Some(change), Detail::Value);
        if walk.accept(slot, gain + prior.log(change.to) - prior.log(from)) {
            state.parameters[slot] = change.to;
            self.keep_variable(i, state);
        }
        Ok(())
    }

    fn line<'a>(&self, i: usize, j: usize, curvature: &'a Curvature) -> MoveLine<'a> {
        let slot = self.first_weight + self.edge(i, j);
        let ends =
            [(i, j, Self::following(curvature, i, j)), (j, i, Self::following(curvature, j, i))];
        MoveLine { slot, ends, precision: curvature.for_moves().precision(slot) }
    }

    /// The direction in which the weight moves and the main effects do not.
    fn weight_only_line<'a>(&self, i: usize, j: usize, curvature: &'a Curvature) -> MoveLine<'a> {
        let mut line = self.line(i, j, curvature);
        for (end, other, following) in &mut line.ends {
            line.precision +=
                curvature.for_moves().blocks()[*end].absorbed[*other - usize::from(other > end)];
            *following = &[0.0; MAX_CATEGORIES];
        }
        line
    }

    /// The derivative along a line of the log density without the slab: at the current point, or at
    /// the last trial if that took this `step`.
    fn slope(&self, line: MoveLine, step: Option<f64>) -> f64 {
        let slope_at_end = |(i, j, following): (usize, usize, &[f64])| {
            let (conditional, prior) = if step.is_some() {
                (self.likelihood.trial(i), &self.trial_prior)
            } else {
                (self.likelihood.current(i), &self.prior)
            };
            let prior_slopes = &prior.slopes[self.main_effects.slots(i)];
            prior_slopes.iter().zip(following).map(|(a, b)| a * b).sum::<f64>()
                + self.main_effects.derivative_along(i, conditional.potential_gradient(), following)
                + conditional.weight_gradient(self.likelihood.scores(), j)
        };
        let exact = self.exact.as_ref().map_or(0.0, |exact| exact.slope(step.unwrap_or(0.0)));
        slope_at_end(line.ends[0]) + slope_at_end(line.ends[1]) + exact
    }

    #[inline]
    fn begin_line(&mut self, line: MoveLine) {
        self.likelihood.begin_pair(line.ends.map(|(end, ..)| end));
        self.set_exact_line(line.ends.map(|(end, _, following)| (end, following)), 1.0);
    }

    #[inline]
    fn exact_gain(&self, step: f64) -> f64 {
        self.exact.as_ref().map_or(0.0, |exact| exact.gain(step))
    }

    /// The change in the log density without the slab, if a pair took another weight.
    fn try_weight(&mut self, line: MoveLine, weight: f64, state: &State, detail: Detail) -> f64 {
        let old = state.parameters[line.slot];
        let (step, mut gain) = (weight - old, 0.0);
        for (i, j, following) in line.ends {
            let slots = self.main_effects.slots(i);
            let mains = self.trial_main[slots.clone()].iter_mut().zip(&state.parameters[slots]);
            mains.zip(following).for_each(|((trial, main), slope)| *trial = main + step * slope);
            let induced = self.induced.weights[(i, j)];
            let change = NewWeight { neighbour: j, from: old + induced, to: weight + induced };
            gain += self.try_variable(i, Some(change), detail);
        }
        gain + self.exact_gain(step)
    }

    fn keep_weight(&mut self, line: MoveLine, weight: f64, state: &mut State) {
        let step = weight - std::mem::replace(&mut state.parameters[line.slot], weight);
        self.exact.iter_mut().for_each(|exact| exact.advance(step));
        line.ends.into_iter().for_each(|(i, ..)| self.keep_variable(i, state));
    }

    /// The change in a variable's log conditional and log prior, if its main effects were those of
    /// `trial_main` and one weight had this `change`.
    fn try_variable(&mut self, i: usize, change: Option<NewWeight>, detail: Detail) -> f64 {
        let prior_gain = self.try_prior(i);
        let slots = self.main_effects.slots(i);
        let (main, induced) = (&self.trial_main[slots.clone()], &self.induced.main[slots]);
        let potentials = |h: &mut [f64]| self.main_effects.potentials_of_sum(i, main, induced, h);
        prior_gain + self.likelihood.try_change(i, potentials, change, detail)
    }

    fn try_prior(&mut self, i: usize) -> f64 {
        let slots = self.main_effects.slots(i);
        let slopes = &mut self.trial_prior.slopes[slots.clone()];
        self.trial_prior.logs[i] = self.threshold_prior.log_sum(&self.trial_main[slots], slopes);
        self.trial_prior.logs[i] - self.prior.logs[i]
    }

    fn keep_variable(&mut self, i: usize, state: &mut State) {
        self.likelihood.keep_trial(i);
        self.keep_main(i, state);
    }

    fn keep_main(&mut self, i: usize, state: &mut State) {
        self.prior.logs[i] = self.trial_prior.logs[i];
        for slot in self.main_effects.slots(i) {
            state.parameters[slot] = self.trial_main[slot];
            self.prior.slopes[slot] = self.trial_prior.slopes[slot];
        }
    }

    /// Whether the parameters should offset a change in the induced ones. They should if there are
    /// rows or pseudo-rows, since those determine the sums of the two.
    pub fn absorbs(&self) -> bool {
        self.scores().distinct_rows() > 0 || self.likelihood.pseudo_rows > 0.0
    }

    /// The change in the log density, slab included, if the induced parameters became `new`.
    ///
    /// The main effects and the weights that are present [absorb](Self::absorbs) the change. So the
    /// likelihood changes only through the absent pairs, whose induced weights the main effects
    /// follow.
    pub fn try_induced(&mut self, new: &Induced, state: &State, curvature: &Curvature) -> f64 {
        if !self.absorbs() {
            return 0.0;
        }
        let (mut gain, mut any_changed) = (0.0, false);
        for i in 0..self.variables() {
            let slots = self.main_effects.slots(i);
            for slot in slots.clone() {
                self.trial_main[slot] =
                    state.parameters[slot] - (new.main[slot] - self.induced.main[slot]);
            }
            let (mut changes, mut last_change, mut count) = (0, None, 0);
            for j in (0..i).chain(i + 1..self.variables()) {
                let edge = self.edge(i, j);
                let (weight, from) =
                    (state.parameters[self.first_weight + edge], self.induced.weights[(i, j)]);
                let (to, present) = (new.weights[(i, j)], state.graph[edge]);
                self.neighbours[count] = (j, if present { weight + from } else { to });
                count += usize::from(present | (to != 0.0));
                if present && i < j && to != from {
                    let slab = self.slab.of(edge);
                    gain += slab.log(weight - (to - from)) - slab.log(weight);
                } else if !present && to != from {
                    (changes, last_change) =
                        (changes + 1, Some(NewWeight { neighbour: j, from, to }));
                    let following = Self::following(curvature, i, j);
                    let mains = slots.clone().zip(following);
                    mains.for_each(|(k, slope)| self.trial_main[k] += (to - from) * slope);
                }
            }
            let count = self.list_effects(i, state, count);
            gain += self.try_prior(i);
            let (main, induced) = (&self.trial_main[slots.clone()], &new.main[slots]);
            let potentials =
                |h: &mut [f64]| self.main_effects.potentials_of_sum(i, main, induced, h);
            let neighbours = self.neighbours[..count].iter().copied();
            any_changed |= changes > 0;
            gain += match changes {
                0 => 0.0,
                1 => self.likelihood.try_change(i, potentials, last_change, Detail::Value),
                _ => self.likelihood.try_set(i, potentials, neighbours, Detail::Value),
            };
        }
        if any_changed { gain + self.try_exact(new, state) } else { gain }
    }

    /// Takes the induced parameters that were last tried, and leaves the old ones in `new`.
    pub fn keep_induced(&mut self, new: &mut Induced, state: &mut State) {
        std::mem::swap(&mut self.induced, new);
        if !self.absorbs() {
            return;
        }
        let mut any_changed = false;
        for i in 0..self.variables() {
            let mut changed = false;
            for j in (0..i).chain(i + 1..self.variables()) {
                let (edge, step) =
                    (self.edge(i, j), self.induced.weights[(i, j)] - new.weights[(i, j)]);
                changed |= !state.graph[edge] && step != 0.0;
                if state.graph[edge] && i < j {
                    state.parameters[self.first_weight + edge] -= step;
                }
            }
            if changed {
                self.likelihood.keep_trial(i);
            }
            any_changed |= changed;
            self.keep_main(i, state);
        }
        self.exact.iter_mut().filter(|_| any_changed).for_each(|exact| exact.keep_trial());
    }
}
