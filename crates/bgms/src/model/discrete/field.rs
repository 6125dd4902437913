//! The discrete variables of a network: their likelihood and priors, by the slots of a model.

use rand::seq::IndexedRandom;

use super::{MainEffects, Pseudolikelihood, Scores};
use crate::data::Table;
use crate::error::{Error, Result};
use crate::kernel::{MAX_CATEGORIES, Matrix};
use crate::model::{Section, State, ThresholdPrior};
use crate::pairs::pair_index;
use crate::prior::{Density, Slab, Yardstick};
use crate::progress::Progress;
use crate::random::Stream;

/// The Markov random field of a table's discrete columns, which it numbers 0, 1, … in order.
///
/// It reads and writes a model's [`State`]. There, the main effects take the first slots, the
/// weights of all pairs of columns the last, and the codes of missing cells the first latent
/// values. Its blocks come first in the model's curvature.
#[derive(Clone, Debug)]
pub struct Field {
    pub(crate) likelihood: Pseudolikelihood,
    pub(crate) main_effects: MainEffects,
    pub(crate) slab: Slab,
    pub(crate) threshold_prior: Density,
    pub(crate) induced: Induced,
    /// The column of each variable.
    pub(crate) columns: Vec<usize>,
    /// The row and variable of each missing cell, variable by variable.
    pub(crate) missing: Vec<(usize, usize)>,
    /// The number of each pair of variables among all pairs of columns, row by row.
    edges: Vec<usize>,
    /// The slot of the first pair's weight.
    pub(super) first_weight: usize,
    /// The main effects' prior at the current state, and at the last trial.
    pub(super) prior: MainPrior,
    pub(super) trial_prior: MainPrior,
    pub(super) trial_main: Vec<f64>,
    pub(super) neighbours: Vec<(usize, f64)>,
}

/// What continuous variables, once integrated out, add to the parameters; zero if there are none.
#[derive(Clone, Debug)]
pub struct Induced {
    /// By slot.
    pub main: Vec<f64>,
    /// By pair of variables.
    pub weights: Matrix,
}

/// The log prior of each variable's main effects, and its derivative by each slot.
#[derive(Clone, Debug)]
pub(super) struct MainPrior {
    pub logs: Vec<f64>,
    pub slopes: Vec<f64>,
}

impl Field {
    /// The field of a model that has `other_slots` slots between its main effects and its weights.
    /// Its pseudolikelihood has the power `weight`.
    pub(crate) fn new(
        table: &Table,
        yardsticks: &[Yardstick],
        (slab, thresholds): (Slab, ThresholdPrior),
        weight: f64,
        other_slots: usize,
    ) -> Self {
        let all = table.columns();
        let columns: Vec<usize> = (0..all.len()).filter(|&k| all[k].scale().is_some()).collect();
        let scores = Scores::new(all, yardsticks);
        let main_effects = MainEffects::new(scores.scales());
        let (p, mains) = (columns.len(), main_effects.count());
        // A single conditional is the exact likelihood.
        let power = if p == 1 { 1.0 } else { weight };
        let prior = MainPrior { logs: vec![0.0; p], slopes: vec![0.0; mains] };
        Self {
            likelihood: Pseudolikelihood::new(scores, power, thresholds.pseudo_rows),
            slab,
            threshold_prior: thresholds.density,
            induced: Induced { main: vec![0.0; mains], weights: Matrix::zeros(p, p) },
            missing: (0..p)
                .flat_map(|i| all[columns[i]].missing_rows().map(move |row| (row, i)))
                .collect(),
            edges: (columns.iter().flat_map(|a| columns.iter().map(move |b| (*a, *b))))
                .map(|(a, b)| if a == b { usize::MAX } else { pair_index(all.len(), a, b) })
                .collect(),
            first_weight: mains + other_slots,
            trial_prior: prior.clone(),
            trial_main: vec![0.0; mains],
            neighbours: vec![(0, 0.0); p],
            main_effects,
            columns,
            prior,
        }
    }

    /// The number of discrete variables.
    #[inline]
    pub fn variables(&self) -> usize {
        self.columns.len()
    }

    /// The number of the pair of two variables, among all pairs of columns.
    #[inline]
    pub fn edge(&self, i: usize, j: usize) -> usize {
        self.edges[i * self.columns.len() + j]
    }

    /// Fills each missing cell with a random observed value of its column, and sets the main
    /// effects as if there were no edges.
    pub fn start(&mut self, table: &Table, state: &mut State, rng: &mut Stream) -> Result<()> {
        let mut cells = state.latent.iter_mut();
        for column in self.columns.iter().map(|&k| &table.columns()[k]) {
            let observed: Vec<f64> = column.observed().collect();
            let draws = column.missing_rows().filter_map(|_| observed.choose(rng));
            draws.zip(&mut cells).for_each(|(draw, cell)| *cell = *draw);
        }
        self.fill_missing(state)?;
        for i in 0..self.variables() {
            let main = &mut state.parameters[self.main_effects.slots(i)];
            self.main_effects.fit_alone(i, self.likelihood.scores().counts(i), main);
        }
        Ok(())
    }

    /// Copies the latent values into the data.
    pub fn fill_missing(&mut self, state: &State) -> Result<()> {
        for (&(row, i), &code) in self.missing.iter().zip(&state.latent) {
            let scores = self.likelihood.scores_mut();
            if code as usize >= scores.scales()[i].categories {
                return Err(Error::Damaged(format!("{code} is not a category")));
            }
            scores.set_code(row, i, code as usize);
        }
        Ok(())
    }

    /// Redraws every missing cell given the rest of its row, and leaves the caches stale.
    /// `other_rest(cell, variable)` is what continuous variables add to a rest score.
    pub fn impute(
        &mut self,
        state: &mut State,
        other_rest: impl Fn(usize, usize) -> f64,
        rng: &mut Stream,
    ) {
        let mut log_weights = [0.0; MAX_CATEGORIES];
        for (cell, &(row, i)) in self.missing.iter().enumerate() {
            let scores = self.likelihood.scores();
            let others = (0..self.variables()).filter(|&j| j != i);
            let weight = |j: usize| state.parameters[self.first_weight + self.edge(i, j)];
            let rest = 2.0 * others.map(|j| weight(j) * scores.score(row, j)).sum::<f64>()
                + other_rest(cell, i);
            let log_weights = &mut log_weights[..scores.scales()[i].categories];
            self.main_effects.potentials(
                i,
                &state.parameters[self.main_effects.slots(i)],
                log_weights,
            );
            state.latent[cell] =
                self.likelihood.scores_mut().redraw(row, i, log_weights, rest, rng) as f64;
        }
    }

    /// Rebuilds every cache from the state and the induced parameters.
    pub fn refresh(&mut self, state: &State) {
        self.refresh_likelihood(state);
        for i in 0..self.variables() {
            let slots = self.main_effects.slots(i);
            let main = &state.parameters[slots.clone()];
            self.prior.logs[i] = self.threshold_prior.log_sum(main, &mut self.prior.slopes[slots]);
        }
    }

    /// Rebuilds the conditionals alone, for a model that has its priors on other parameters.
    pub fn refresh_likelihood(&mut self, state: &State) {
        for i in 0..self.variables() {
            // Which pairs are present is unpredictable, so they are gathered without a branch.
            let mut count = 0;
            for j in (0..i).chain(i + 1..self.variables()) {
                let edge = self.edge(i, j);
                let weight =
                    state.parameters[self.first_weight + edge] + self.induced.weights[(i, j)];
                self.neighbours[count] = (j, weight);
                count += usize::from(state.graph[edge] | (weight != 0.0));
            }
            let slots = self.main_effects.slots(i);
            let (main, induced) = (&state.parameters[slots.clone()], &self.induced.main[slots]);
            let potentials =
                |h: &mut [f64]| self.main_effects.potentials_of_sum(i, main, induced, h);
            self.likelihood.set(i, potentials, self.neighbours[..count].iter().copied());
        }
    }

    /// The log pseudolikelihood with the priors of the main effects. Writes its derivatives by
    /// the main effects, and adds those by the weights of all pairs that are present or induced.
    pub fn log_density(&self, gradient: &mut [f64]) -> f64 {
        gradient[..self.main_effects.count()].copy_from_slice(&self.prior.slopes);
        self.log_likelihood(gradient) + self.prior.logs.iter().sum::<f64>()
    }

    /// The log pseudolikelihood alone. Adds its derivatives to `gradient`.
    pub fn log_likelihood(&self, gradient: &mut [f64]) -> f64 {
        for i in 0..self.variables() {
            let conditional = self.likelihood.current(i);
            let own = &mut gradient[self.main_effects.slots(i)];
            self.main_effects.add_gradient(i, conditional.potential_gradient(), own);
            conditional.weight_gradients(self.likelihood.scores(), |j, derivative| {
                gradient[self.first_weight + self.edge(i, j)] += derivative;
            });
        }
        self.likelihood.log_likelihood()
    }

    /// The derivative of the main effects' log prior by each of their slots.
    pub fn prior_slopes(&self) -> &[f64] {
        &self.prior.slopes
    }

    /// The precision that stands in for the slab near each weight of `state`, by slot.
    pub fn slab_precisions(&self, state: &State) -> Vec<f64> {
        let weights = state.parameters[self.first_weight..].iter().enumerate();
        let precisions = weights.map(|(edge, &weight)| self.slab.of(edge).precision_near(weight));
        std::iter::repeat_n(0.0, self.first_weight).chain(precisions).collect()
    }

    /// A block of curvature for each variable, which owns its main effects and shares its weights.
    pub fn blocks(&self, state: &State, progress: &Progress) -> Result<Vec<Section>> {
        let block = |i: usize| {
            progress.check()?;
            let mut hessian = self.likelihood.negative_hessian(i, &self.main_effects);
            let own: Vec<usize> = self.main_effects.slots(i).collect();
            for (k, &slot) in own.iter().enumerate() {
                hessian[(k, k)] += self.threshold_prior.precision_near(state.parameters[slot]);
            }
            let others = (0..self.variables()).filter(|&j| j != i);
            Section::new(
                own,
                others.map(|j| self.first_weight + self.edge(i, j)).collect(),
                hessian,
            )
        };
        (0..self.variables()).map(block).collect()
    }
}
