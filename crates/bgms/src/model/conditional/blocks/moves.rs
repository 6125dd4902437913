//! Trials of one effect, which change the conditionals of one or two nodes.

use super::super::terms::Effect;
use super::{BlockConditionals, ConditionalValue};
use crate::model::discrete::Detail;

impl BlockConditionals {
    /// A node's current conditional, with all its derivatives.
    fn current(&mut self, node: usize, coefficients: &[f64]) -> &ConditionalValue {
        let found = (self.current[node].take().filter(|known| !known.derivatives.is_empty()))
            .unwrap_or_else(|| self.evaluate(node, |k| coefficients[k], |_| true));
        self.current[node].insert(found)
    }

    /// The log of that conditional, for which no derivatives are computed.
    fn current_value(&mut self, node: usize, coefficients: &[f64]) -> f64 {
        let known = self.current[node].take().unwrap_or_else(|| {
            self.evaluate(node, |k| coefficients[k], |_| false).without_derivatives()
        });
        self.current[node].insert(known).log_likelihood
    }

    /// The log likelihood without its derivatives.
    pub fn log_likelihood_alone(&mut self, coefficients: &[f64]) -> f64 {
        (0..self.index.nodes()).map(|node| self.current_value(node, coefficients)).sum()
    }

    /// The change in the log likelihood if an effect and its followers took their `trial`.
    pub fn try_effect(
        &mut self,
        effect: &Effect,
        (coefficients, trial): (&[f64], &[f64]),
        detail: Detail,
    ) -> f64 {
        let mut gain = 0.0;
        for (place, (node, _)) in effect.entries.iter().enumerate() {
            let (weights, mains) = (&effect.coefficients, self.index.mains(node));
            let moves = |k: &usize| weights.contains(k) || mains.contains(k);
            let value = |k: usize| if moves(&k) { trial[k] } else { coefficients[k] };
            let is_wanted = |k: usize| detail != Detail::Value && weights.contains(&k);
            self.trials[place] = self.evaluate(node, value, is_wanted);
            gain += self.trials[place].log_likelihood - self.current_value(node, coefficients);
        }
        gain
    }

    /// Takes the trial that [`try_effect`](Self::try_effect) made.
    pub fn keep_effect(&mut self, effect: &Effect, coefficients: &mut [f64], trial: &[f64]) {
        for (place, (node, _)) in effect.entries.iter().enumerate() {
            self.current[node] = Some(self.trials[place].without_derivatives());
            (effect.coefficients.clone().chain(self.index.mains(node)))
                .for_each(|k| coefficients[k] = trial[k]);
        }
    }

    /// Writes the derivatives by an effect and its followers: here, or at the last trial.
    pub fn differentiate(
        &mut self,
        effect: &Effect,
        at_trial: bool,
        coefficients: &[f64],
        gradient: &mut [f64],
    ) {
        gradient[effect.coefficients.clone()].fill(0.0);
        for (place, (node, _)) in effect.entries.iter().enumerate() {
            let mains = self.index.mains(node);
            gradient[mains.clone()].fill(0.0);
            let at = if at_trial { &self.trials[place] } else { self.current(node, coefficients) };
            let moves =
                |(k, _): &&(usize, f64)| effect.coefficients.contains(k) || mains.contains(k);
            at.derivatives.iter().filter(moves).for_each(|&(k, slope)| gradient[k] += slope);
        }
    }
}
