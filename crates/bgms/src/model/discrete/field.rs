//! The discrete variables of a network: their likelihood and priors, by the slots of a model.

use std::ops::Range;

use rand::seq::IndexedRandom;

use super::{Detail, Exact, MainEffects, Pseudolikelihood, Scores};
use crate::data::Table;
use crate::error::{Error, Result};
use crate::kernel::{MAX_CATEGORIES, Matrix};
use crate::model::{Curvature, Section, State, ThresholdPrior};
use crate::pairs::pair_index;
use crate::prior::{Density, ReferenceScale, Slab};
use crate::progress::Progress;
use crate::random::Stream;

/// The Markov random field of a table's discrete columns, which it numbers 0, 1, … in order.
///
/// It reads and writes a model's [`State`], in which it expects:
///
/// - the main effects in the first slots, and any covariate effects in the next;
/// - the weights of all pairs of columns in the last slots;
/// - the codes of the missing cells as the first latent values.
///
/// Its blocks come first in the model's curvature.
#[derive(Clone, Debug)]
pub struct Field {
    pub(crate) likelihood: Pseudolikelihood,
    /// The exact likelihood, if it is used. It then holds the rows, and `likelihood` only the
    /// prior's pseudo-rows.
    pub(super) exact: Option<Box<Exact>>,
    pub(crate) main_effects: MainEffects,
    pub(crate) slab: Slab,
    pub(crate) threshold_prior: Density,
    /// The prior of each variable's covariate effects.
    pub(crate) effect_priors: Vec<Density>,
    pub(crate) induced: Induced,
    /// Whether the result [`depends_on_moves`]. The published method moves a weight alone, so that move is
    /// then used.
    pub(crate) depends_on_moves: bool,
    /// The column of each variable.
    pub(crate) columns: Vec<usize>,
    /// The row and variable of each missing cell, variable by variable.
    pub(crate) missing: Vec<(usize, usize)>,
    /// The largest share of a column's cells that are unknown.
    pub(crate) imputed_share: f64,
    /// The number of each pair of variables among all pairs of columns, row by row.
    edges: Vec<usize>,
    /// The slot of the first pair's weight.
    pub(super) first_weight: usize,
    /// The main effects' prior at the current state, and at the last trial.
    pub(super) prior: MainPrior,
    pub(super) trial_prior: MainPrior,
    pub(super) trial_main: Vec<f64>,
    /// The log prior of all covariate effects at the last refresh, and its gradient.
    effects_prior: (f64, Vec<f64>),
    /// Scratch space for one variable's predictors with their weights.
    pub(super) neighbours: Vec<(usize, f64)>,
}

/// Whether the kind of move affects the result. It does if any `cells` are imputed under a pseudolikelihood
/// with a `power` above ½, because the two share no joint density.
pub(crate) fn depends_on_moves(cells: usize, power: f64) -> bool {
    cells > 0 && power > 0.5
}

/// What integrating out the continuous variables adds to the discrete variables' parameters; zero
/// if there are none.
#[derive(Clone, Debug)]
pub struct Induced {
    /// By slot.
    pub main: Vec<f64>,
    /// By pair of variables.
    pub weights: Matrix,
}

/// The log prior of each variable's main effects, and its gradient by slot.
#[derive(Clone, Debug)]
pub(super) struct MainPrior {
    pub logs: Vec<f64>,
    pub slopes: Vec<f64>,
}

impl Field {
    /// The field of a model that has `other_slots` slots before its weights.
    /// Its pseudolikelihood is raised to a `power`.
    pub(crate) fn new(
        table: &Table,
        reference_scales: &[ReferenceScale],
        (slab, thresholds): (Slab, ThresholdPrior),
        power: f64,
        other_slots: usize,
    ) -> Self {
        let all = table.columns();
        let columns: Vec<usize> = (0..all.len()).filter(|&k| all[k].scale().is_some()).collect();
        let scores = Scores::new(table, reference_scales);
        let main_effects = MainEffects::new(scores.scales());
        let (p, mains) = (columns.len(), main_effects.count());
        let prior = MainPrior { logs: vec![0.0; p], slopes: vec![0.0; mains] };
        let missing: Vec<_> =
            (0..p).flat_map(|i| all[columns[i]].missing_rows().map(move |row| (row, i))).collect();
        // The pseudo-rows' weight is divided by the power, so that must not be zero. At the floor
        // the data have no effect anyway.
        let (effects, tempered) =
            (p * table.terms().len(), (power / table.design_effect).max(1e-100));
        Self {
            neighbours: vec![(0, 0.0); scores.predictors()],
            likelihood: Pseudolikelihood::new(scores, tempered, thresholds.pseudo_rows),
            exact: None,
            slab,
            threshold_prior: thresholds.density,
            effect_priors: columns.iter().map(|&k| reference_scales[k].effect_prior()).collect(),
            effects_prior: (0.0, vec![0.0; effects]),
            induced: Induced { main: vec![0.0; mains], weights: Matrix::zeros(p, p) },
            depends_on_moves: depends_on_moves(missing.len(), power),
            imputed_share: table.largest_unknown_share(),
            missing,
            edges: (columns.iter().flat_map(|a| columns.iter().map(move |b| (*a, *b))))
                .map(|(a, b)| if a == b { usize::MAX } else { pair_index(all.len(), a, b) })
                .collect(),
            first_weight: mains + effects + other_slots,
            trial_prior: prior.clone(),
            trial_main: vec![0.0; mains],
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

    /// The number of terms of the covariates.
    #[inline]
    pub fn terms(&self) -> usize {
        self.neighbours.len() - self.variables()
    }

    /// The slots of a variable's covariate effects.
    #[inline]
    pub fn effects(&self, i: usize) -> Range<usize> {
        let first = self.main_effects.count() + i * self.terms();
        first..first + self.terms()
    }

    /// The number of slots of all main effects and covariate effects.
    pub fn fixed_slots(&self) -> usize {
        self.effects(self.variables()).start
    }

    /// The slot of the weight that predictor j has in the conditional of variable i.
    #[inline]
    pub fn slot(&self, i: usize, j: usize) -> usize {
        match j.checked_sub(self.variables()) {
            None => self.first_weight + self.edge(i, j),
            Some(term) => self.effects(i).start + term,
        }
    }

    /// Appends a variable's covariate effects to the first `count` entries of `neighbours`, and
    /// returns the new count.
    #[inline]
    pub(super) fn list_effects(&mut self, i: usize, state: &State, count: usize) -> usize {
        let (first, effects) = (self.variables(), &state.parameters[self.effects(i)]);
        for (term, &effect) in effects.iter().enumerate() {
            self.neighbours[count + term] = (first + term, effect);
        }
        count + effects.len()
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
            self.main_effects.fit_alone(i, self.scores().counts(i), main);
        }
        Ok(())
    }

    /// Copies the latent values into the data.
    pub fn fill_missing(&mut self, state: &State) -> Result<()> {
        for (cell, &code) in state.latent.iter().enumerate().take(self.missing.len()) {
            let ((row, i), scores) = (self.missing[cell], self.scores_mut());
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
        for cell in 0..self.missing.len() {
            let ((row, i), scores) = (self.missing[cell], self.scores());
            let others = (0..scores.predictors()).filter(|&j| j != i);
            let weight = |j: usize| state.parameters[self.slot(i, j)];
            let rest = 2.0 * others.map(|j| weight(j) * scores.score(row, j)).sum::<f64>()
                + other_rest(cell, i);
            let log_weights = &mut log_weights[..scores.scales()[i].categories];
            let main = &state.parameters[self.main_effects.slots(i)];
            self.main_effects.potentials(i, main, log_weights);
            state.latent[cell] = self.scores_mut().redraw(row, i, log_weights, rest, rng) as f64;
        }
    }

    /// Rebuilds every cache from the state and the induced parameters.
    pub fn refresh(&mut self, state: &State) {
        self.refresh_likelihood(state);
        self.refresh_exact(state);
        self.effects_prior.0 = 0.0;
        for i in 0..self.variables() {
            if let terms @ 1.. = self.terms() {
                let effects = &state.parameters[self.effects(i)];
                let (log, slopes) = &mut self.effects_prior;
                *log += self.effect_priors[i].log_sum(effects, &mut slopes[i * terms..][..terms]);
            }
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
            let count = self.list_effects(i, state, count);
            let slots = self.main_effects.slots(i);
            let (main, induced) = (&state.parameters[slots.clone()], &self.induced.main[slots]);
            let potentials =
                |h: &mut [f64]| self.main_effects.potentials_of_sum(i, main, induced, h);
            self.likelihood.set(i, potentials, self.neighbours[..count].iter().copied());
        }
    }

    /// The log likelihood plus the log priors of the main effects and covariate effects. Writes its
    /// derivatives with respect to those, and adds the derivatives for the weights of all pairs
    /// that are present or induced.
    pub fn log_density(&mut self, detail: Detail, gradient: &mut [f64]) -> f64 {
        self.likelihood.differentiate(detail);
        let (mains, effects) =
            gradient[..self.fixed_slots()].split_at_mut(self.main_effects.count());
        mains.copy_from_slice(&self.prior.slopes);
        effects.copy_from_slice(&self.effects_prior.1);
        self.log_likelihood(gradient) + self.log_prior()
    }

    /// The [log density](Self::log_density) without its derivatives.
    pub fn log_density_alone(&mut self) -> f64 {
        self.likelihood.catch_up(Detail::Value);
        let exact = self.exact.as_deref().map_or(0.0, Exact::value);
        self.likelihood.log_likelihood() + exact + self.log_prior()
    }

    fn log_prior(&self) -> f64 {
        self.prior.logs.iter().sum::<f64>() + self.effects_prior.0
    }

    /// The log likelihood alone. Adds its derivatives to `gradient`.
    pub fn log_likelihood(&self, gradient: &mut [f64]) -> f64 {
        for i in 0..self.variables() {
            let conditional = self.likelihood.current(i);
            let by_main = &mut gradient[self.main_effects.slots(i)];
            self.main_effects.add_gradient(i, conditional.potential_gradient(), by_main);
            conditional.weight_gradients(self.likelihood.scores(), |j, derivative| {
                gradient[self.slot(i, j)] += derivative;
            });
        }
        let slot = |i, j| self.slot(i, j);
        let exact = |exact: &Exact| exact.log_likelihood(&self.main_effects, slot, gradient);
        self.likelihood.log_likelihood() + self.exact.as_deref().map_or(0.0, exact)
    }

    /// The gradient of the main effects' log prior, by slot.
    pub fn prior_slopes(&self) -> &[f64] {
        &self.prior.slopes
    }

    /// The precision of a normal approximation to the slab near each weight of `state`, by slot.
    pub fn slab_precisions(&self, state: &State) -> Vec<f64> {
        let weights = state.parameters[self.first_weight..].iter().enumerate();
        let precisions = weights.map(|(edge, &weight)| self.slab.of(edge).precision_near(weight));
        std::iter::repeat_n(0.0, self.first_weight).chain(precisions).collect()
    }

    /// Takes the curvature at `state`, from which the conditionals must have been set. Returns
    /// a block for each variable, in which its main effects and covariate effects are local, and
    /// its weights are shared.
    ///
    /// Moving a covariate effect takes an exponential for every row, so those do not follow an edge
    /// move. If there are any, edge moves get a second curvature, in which they count as shared.
    pub fn expand(
        &mut self,
        state: &State,
        progress: &Progress,
    ) -> Result<(Vec<Section>, Option<Curvature>)> {
        self.likelihood.catch_up(Detail::Value);
        if let Some(exact) = &self.exact {
            return self.exact_blocks(exact, state, progress);
        }
        let (mut blocks, mut for_moves) = (Vec::new(), Vec::new());
        for i in 0..self.variables() {
            progress.check()?;
            let mut hessian = self.likelihood.expand(i, &self.main_effects);
            let (mains, effects) = (self.main_effects.slots(i), self.effects(i));
            let weights = (0..self.variables()).filter(|&j| j != i).map(|j| self.slot(i, j));
            let first_effect = hessian.rows() - effects.len();
            for (k, slot) in mains.clone().enumerate() {
                hessian[(k, k)] += self.threshold_prior.precision_near(state.parameters[slot]);
            }
            for k in first_effect..hessian.rows() {
                hessian[(k, k)] += self.effect_priors[i].precision_near(0.0);
            }
            if !effects.is_empty() {
                let shared = weights.clone().chain(effects.clone()).collect();
                let mut rows: Vec<usize> = (0..hessian.rows()).collect();
                rows[mains.len()..].rotate_right(effects.len());
                let turned = hessian.submatrix(&rows);
                let plain = std::mem::replace(&mut hessian, turned);
                for_moves.push(Section::new(mains.clone().collect(), shared, plain)?);
            }
            blocks.push(Section::new(mains.chain(effects).collect(), weights.collect(), hessian)?);
        }
        let curvature = || Curvature::new(for_moves, self.slab_precisions(state), 0.0);
        Ok((blocks, (self.terms() > 0 && self.variables() > 0).then(curvature)))
    }
}
