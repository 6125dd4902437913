//! All conditionals of one set of rows, at the current parameters and at trial ones.

use std::sync::Arc;

use super::expansion::StatisticMoments;
use super::{Conditional, Detail, NewWeight, Scores};

/// The product of every variable's conditional likelihood, raised to a power, times the likelihood
/// of the prior's pseudo-rows, which is not raised.
///
/// Each variable has a current conditional and a trial one. Clones share the data until one imputes.
/// The rows are read only when a result is needed, so going back to an earlier state costs nothing.
#[derive(Clone, Debug)]
pub struct Pseudolikelihood {
    scores: Arc<Scores>,
    pub(super) power: f64,
    pub(super) pseudo_rows: f64,
    current: Vec<Conditional>,
    trials: Vec<Conditional>,
    /// The two variables whose trials hold the row buffers that were written last.
    warm: [usize; 2],
    /// Whether the current conditionals were set since they were last evaluated.
    is_behind: bool,
}

impl Pseudolikelihood {
    /// Every conditional must be [`set`](Self::set) before it is read.
    pub fn new(scores: Scores, power: f64, pseudo_rows: f64) -> Self {
        let current: Vec<Conditional> = (0..scores.scales().len())
            .map(|i| Conditional::new(&scores, i, power, pseudo_rows))
            .collect();
        let trials = current.clone();
        let scores = Arc::new(scores);
        Self { scores, power, pseudo_rows, current, trials, warm: [0; 2], is_behind: true }
    }

    /// Removes the rows and returns them. The pseudo-rows remain.
    pub(super) fn take_rows(&mut self) -> Arc<Scores> {
        std::mem::replace(self, Self::new(self.scores.without_rows(), self.power, self.pseudo_rows))
            .scores
    }

    /// The data.
    #[inline]
    pub fn scores(&self) -> &Scores {
        &self.scores
    }

    /// The data, to fill missing cells. Every conditional must be set again afterwards.
    pub fn scores_mut(&mut self) -> &mut Scores {
        Arc::make_mut(&mut self.scores)
    }

    /// The log pseudolikelihood, times its power.
    pub fn log_likelihood(&self) -> f64 {
        (0..self.current.len()).map(|variable| self.current(variable).log_likelihood()).sum()
    }

    /// A variable's current conditional. It has the derivatives that were last asked for.
    #[inline]
    pub fn current(&self, variable: usize) -> &Conditional {
        assert!(!self.is_behind);
        &self.current[variable]
    }

    /// A variable's last trial.
    #[inline]
    pub fn trial(&self, variable: usize) -> &Conditional {
        &self.trials[variable]
    }

    /// Replaces the parameters of a conditional: `potentials` writes its potentials, and `weights`
    /// lists each neighbour j with ω_ij.
    pub fn set(
        &mut self,
        variable: usize,
        potentials: impl FnOnce(&mut [f64]),
        weights: impl Iterator<Item = (usize, f64)>,
    ) {
        assign(&mut self.current[variable], potentials, weights);
        self.is_behind = true;
    }

    /// Evaluates the current conditionals in this `detail`, if they were set since they last were.
    #[inline]
    pub fn catch_up(&mut self, detail: Detail) {
        if std::mem::take(&mut self.is_behind) {
            Conditional::evaluate_all(&mut self.current, &self.scores, detail);
        }
    }

    /// Tries other parameters, as [`set`](Self::set) takes them, and returns the change in the log likelihood.
    pub fn try_set(
        &mut self,
        variable: usize,
        potentials: impl FnOnce(&mut [f64]),
        weights: impl Iterator<Item = (usize, f64)>,
        detail: Detail,
    ) -> f64 {
        self.catch_up(Detail::Guide);
        assign(&mut self.trials[variable], potentials, weights);
        self.trials[variable].evaluate(&self.scores, detail);
        self.gain(variable)
    }

    /// Tries new potentials and at most one new weight, which takes no exponential per row, and
    /// returns the change in the log likelihood.
    pub fn try_change(
        &mut self,
        variable: usize,
        potentials: impl FnOnce(&mut [f64]),
        weight: Option<NewWeight>,
        detail: Detail,
    ) -> f64 {
        self.catch_up(Detail::Guide);
        let trial = &mut self.trials[variable];
        potentials(&mut trial.potentials);
        trial.evaluate_near(&self.current[variable], weight, &self.scores, detail);
        self.gain(variable)
    }

    /// Gives every current conditional the derivatives of this `detail`.
    pub fn differentiate(&mut self, detail: Detail) {
        self.catch_up(detail);
        self.current
            .iter_mut()
            .for_each(|conditional| conditional.differentiate(&self.scores, detail));
    }

    /// Gives a variable's current conditional its guiding derivatives.
    #[inline]
    pub fn guide(&mut self, variable: usize) {
        self.catch_up(Detail::Guide);
        self.current[variable].differentiate(&self.scores, Detail::Guide);
    }

    /// Builds the quadratic approximation of a variable's conditional about the current point,
    /// which has these `moments`.
    pub(super) fn approximate_here(&mut self, variable: usize, moments: StatisticMoments) {
        self.current[variable].approximate_here(moments, &mut self.trials[variable], &self.scores);
    }

    /// Prepares a move of this pair: drops all trials, and computes the pair's guiding derivatives.
    /// Its trials take over the row buffers of the last pair's, which are still in the CPU's cache.
    pub fn begin_pair(&mut self, pair: [usize; 2]) {
        pair.into_iter().for_each(|i| self.guide(i));
        for (from, to) in std::mem::replace(&mut self.warm, pair).into_iter().zip(pair) {
            if let Ok([from, to]) = self.trials.get_disjoint_mut([from, to]) {
                from.swap_memory(to);
            }
        }
    }

    /// Makes a variable's last trial its current conditional.
    pub fn keep_trial(&mut self, variable: usize) {
        self.keep_trial_in(variable, Detail::Guide);
    }

    /// Like [`keep_trial`](Self::keep_trial), but computes only this `detail`. That serves a caller
    /// that needs no derivatives before it next [sets](Self::set) them all.
    pub fn keep_trial_in(&mut self, variable: usize, detail: Detail) {
        let (trial, current) = (&mut self.trials[variable], &self.current[variable]);
        trial.complete(current, &self.scores, detail);
        std::mem::swap(&mut self.current[variable], &mut self.trials[variable]);
    }

    /// Roughly the multiply-adds of one gradient, if a third of all pairs are edges.
    pub fn gradient_cost(&self) -> f64 {
        let p = self.current.len() as f64;
        self.scores.distinct_rows() as f64 * p * (30.0 + 2.0 * p / 3.0)
    }

    fn gain(&self, variable: usize) -> f64 {
        self.trials[variable].log_likelihood() - self.current[variable].log_likelihood()
    }
}

fn assign(
    conditional: &mut Conditional,
    potentials: impl FnOnce(&mut [f64]),
    weights: impl Iterator<Item = (usize, f64)>,
) {
    potentials(&mut conditional.potentials);
    conditional.slopes.clear();
    conditional.slopes.extend(weights.map(|(j, weight)| (j, 2.0 * weight)));
}
