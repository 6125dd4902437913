//! Trials of one effect, which change the rest scores and the main effects of one or two nodes.

use super::super::terms::Effect;
use super::VaryingConditionals;
use crate::kernel::add_scaled;
use crate::model::discrete::Detail;

impl VaryingConditionals {
    /// Evaluates a node's current conditional, unless that is known in this `detail` already.
    fn prepare(&mut self, node: usize, coefficients: &[f64], detail: Detail) {
        let known = self.current[node].detail;
        if known.is_none_or(|known| known == Detail::Value && detail != Detail::Value) {
            self.evaluate(node, None, coefficients, detail);
        }
    }

    /// The log likelihood without its derivatives.
    pub fn log_likelihood_alone(&mut self, coefficients: &[f64]) -> f64 {
        (0..self.index.nodes()).for_each(|node| self.prepare(node, coefficients, Detail::Value));
        self.current.iter().map(|at| at.log_likelihood).sum()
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
            self.prepare(node, coefficients, Detail::Value);
            let (at, scores) = (&mut self.trials[place], self.data.rows.scores[node].clone());
            let (now, (sources, own)) =
                (&self.current[node].rests, self.data.rows.weights_in(effect, scores));
            if at.rests.rows() != now.rows() {
                at.rests.reset(now.rows(), now.columns());
                at.pulls.reset(now.rows(), now.columns());
            }
            let steps = Vec::from_iter(own.iter().map(|&k| trial[k] - coefficients[k]));
            self.predictors.combine_many(&sources, &steps, now.rows(), &mut at.rests);
            (0..now.rows()).for_each(|k| add_scaled(at.rests.row_mut(k), 1.0, now.row(k)));
            self.evaluate(node, Some(place), trial, detail);
            gain += self.trials[place].log_likelihood - self.current[node].log_likelihood;
        }
        gain
    }

    /// Takes the trial that [`try_effect`](Self::try_effect) made.
    pub fn keep_effect(&mut self, effect: &Effect, coefficients: &mut [f64], trial: &[f64]) {
        let mut keep = |range: std::ops::Range<usize>| {
            coefficients[range.clone()].copy_from_slice(&trial[range]);
        };
        keep(effect.coefficients.clone());
        for (place, (node, _)) in effect.entries.iter().enumerate() {
            std::mem::swap(&mut self.current[node], &mut self.trials[place]);
            if self.index.is_discrete(node) {
                keep(self.index.of_node[node].clone());
            }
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
            if !at_trial {
                self.prepare(node, coefficients, Detail::Gradient);
            }
            let at = if at_trial { &self.trials[place] } else { &self.current[node] };
            if let Some(discrete) = &self.data.discrete[node] {
                let by_main = &mut gradient[self.index.of_node[node].clone()];
                by_main.fill(0.0);
                self.data.mains.add_gradient(discrete.number, &at.by_potential, by_main);
            }
            let (sources, own) =
                self.data.rows.weights_in(effect, self.data.rows.scores[node].clone());
            let mut sums = vec![0.0; own.len()];
            self.predictors.dot_many(&sources, &at.pulls, at.pulls.rows(), &mut sums);
            own.into_iter().zip(sums).for_each(|(k, sum)| gradient[k] += sum);
        }
    }
}
