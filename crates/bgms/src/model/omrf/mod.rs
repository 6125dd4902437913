//! The ordinal Markov random field: P(x) ∝ exp(Σ_i μ_i(x_i) + xᵀΩx), fitted by pseudolikelihood.

mod moves;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use rand::seq::IndexedRandom;

use super::discrete::{MainEffects, Pseudolikelihood, Scores};
use super::{Block, Curvature, EdgeMoves, Layout, Model, State, Walk};
use crate::data::Table;
use crate::error::{Error, Result};
use crate::pairs::{pair_count, pair_index, pairs};
use crate::prior::Density;
use crate::progress::Progress;
use crate::random::Stream;
use crate::settings::ModelSettings;

/// The model for binary, ordinal and Blume-Capel variables.
///
/// Its slots are the main effects, variable by variable, and then ω for each pair. Its latent
/// values are the codes of the missing cells, column by column.
#[derive(Clone, Debug)]
pub struct Omrf {
    table: Arc<Table>,
    layout: Layout,
    main_effects: MainEffects,
    pairs: Vec<(usize, usize)>,
    /// The row and variable of each missing cell.
    missing: Vec<(usize, usize)>,
    slab: Density,
    threshold_prior: Density,
    state: State,
    likelihood: Pseudolikelihood,
    /// The main effects' prior at the current state, and at the last trial.
    prior: MainPrior,
    trial_prior: MainPrior,
    /// The main effects of the last trial.
    trial_main: Vec<f64>,
    curvature: Curvature,
}

/// The log prior of each variable's main effects, and its derivative by each slot.
#[derive(Clone, Debug)]
struct MainPrior {
    logs: Vec<f64>,
    slopes: Vec<f64>,
}

impl Omrf {
    /// The model of a table whose columns are all discrete.
    pub fn new(table: Arc<Table>, settings: &ModelSettings) -> Result<Self> {
        let columns = table.columns();
        if let Some(column) = columns.iter().find(|column| column.scale().is_none()) {
            return Err(column.error("is continuous, but this model takes discrete variables only"));
        }
        let scores = Scores::new(columns);
        let main_effects = MainEffects::new(scores.scales());
        let (p, mains) = (columns.len(), main_effects.count());
        let missing: Vec<(usize, usize)> =
            (0..p).flat_map(|i| columns[i].missing_rows().map(move |row| (row, i))).collect();
        let layout = Layout::with_edges(mains, pair_count(p));
        let prior = MainPrior { logs: vec![0.0; p], slopes: vec![0.0; mains] };
        Ok(Self {
            state: State {
                graph: vec![false; layout.indicators()],
                parameters: vec![0.0; layout.slots()],
                latent: vec![0.0; missing.len()],
            },
            slab: settings.interaction_prior.density("interaction_prior")?,
            threshold_prior: settings.threshold_prior.density("threshold_prior")?,
            likelihood: Pseudolikelihood::new(scores, settings.checked_pseudolikelihood_weight()?),
            pairs: pairs(p).collect(),
            trial_prior: prior.clone(),
            trial_main: vec![0.0; mains],
            curvature: Curvature::default(),
            table,
            layout,
            main_effects,
            missing,
            prior,
        })
    }

    fn variables(&self) -> usize {
        self.table.columns().len()
    }

    /// Rebuilds every cache from the state.
    fn refresh(&mut self) {
        let (p, State { graph, parameters, .. }) = (self.variables(), &self.state);
        let weights = &parameters[self.layout.fixed()..];
        for i in 0..p {
            let slots = self.main_effects.slots(i);
            let main = &parameters[slots.clone()];
            let edges = (0..p).filter(|&j| j != i).map(|j| (j, pair_index(p, i, j)));
            let present =
                edges.filter(|&(_, edge)| graph[edge]).map(|(j, edge)| (j, weights[edge]));
            self.likelihood.set(i, |h| self.main_effects.potentials(i, main, h), present);
            self.prior.logs[i] = self.threshold_prior.log_sum(main, &mut self.prior.slopes[slots]);
        }
    }

    /// Copies the latent values into the data.
    fn fill_missing(&mut self) -> Result<()> {
        for (&(row, i), &code) in self.missing.iter().zip(&self.state.latent) {
            let scores = self.likelihood.scores_mut();
            if code as usize >= scores.scales()[i].categories {
                return Err(Error::Damaged(format!("{code} is not a category")));
            }
            scores.set_code(row, i, code as usize);
        }
        Ok(())
    }
}

impl Model for Omrf {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn state(&self) -> &State {
        &self.state
    }

    fn start(&mut self, graph: &[bool], rng: &mut Stream) -> Result<()> {
        self.state.latent.clear();
        for column in self.table.columns() {
            let observed: Vec<f64> = column.observed().collect();
            self.state.latent.extend(column.missing_rows().filter_map(|_| observed.choose(rng)));
        }
        self.fill_missing()?;
        self.state.graph.copy_from_slice(graph);
        self.state.parameters.fill(0.0);
        for i in 0..self.variables() {
            let main = &mut self.state.parameters[self.main_effects.slots(i)];
            self.main_effects.fit_alone(i, self.likelihood.scores().counts(i), main);
        }
        self.refresh();
        Ok(())
    }

    fn restore(&mut self, state: &State) -> Result<()> {
        self.state.clone_from(state);
        self.fill_missing()?;
        self.refresh();
        Ok(())
    }

    fn move_to(&mut self, coordinates: &[f64]) {
        self.state.parameters.copy_from_slice(coordinates);
        self.refresh();
    }

    fn log_density(&mut self, gradient: &mut [f64]) -> f64 {
        let (p, fixed) = (self.variables(), self.layout.fixed());
        let mut log_density =
            self.likelihood.log_likelihood() + self.prior.logs.iter().sum::<f64>();
        gradient[..fixed].copy_from_slice(&self.prior.slopes);
        for slot in self.layout.active(&self.state.graph).skip(fixed) {
            log_density += self.slab.log_sum(&[self.state.parameters[slot]], &mut gradient[slot..]);
        }
        for i in 0..p {
            let conditional = self.likelihood.current(i);
            let own = &mut gradient[self.main_effects.slots(i)];
            self.main_effects.add_gradient(i, conditional.potential_gradient(), own);
            conditional.weight_gradients(self.likelihood.scores(), |j, derivative| {
                gradient[fixed + pair_index(p, i, j)] += derivative;
            });
        }
        log_density
    }

    fn move_edges(&mut self, moves: &mut EdgeMoves, rng: &mut Stream) -> Result<()> {
        moves.sweep(rng, |edge, moves, rng| self.toggle(edge, moves, rng))
    }

    fn random_walk(&mut self, walk: &mut dyn Walk) -> Result<()> {
        self.walk_weights(walk)?;
        self.walk_main_effects(walk)?;
        self.refresh();
        Ok(())
    }

    fn impute(&mut self, rng: &mut Stream) -> Result<()> {
        for (&(row, i), code) in self.missing.iter().zip(&mut self.state.latent) {
            *code = self.likelihood.impute(row, i, rng) as f64;
        }
        if !self.missing.is_empty() {
            self.refresh();
        }
        Ok(())
    }

    fn expand(&mut self, progress: &Progress) -> Result<()> {
        let (p, fixed, parameters) =
            (self.variables(), self.layout.fixed(), &self.state.parameters);
        let block = |i: usize| {
            progress.check()?;
            let mut hessian = self.likelihood.negative_hessian(i, &self.main_effects);
            let own: Vec<usize> = self.main_effects.slots(i).collect();
            for (k, &slot) in own.iter().enumerate() {
                hessian[(k, k)] += self.threshold_prior.precision_near(parameters[slot]);
            }
            let shared = (0..p).filter(|&j| j != i).map(|j| fixed + pair_index(p, i, j));
            Block::new(own, shared.collect(), hessian)
        };
        let blocks = (0..p).map(block).collect::<Result<_>>()?;
        let slab = parameters.iter().map(|&weight| self.slab.precision_near(weight)).collect();
        self.curvature = Curvature::new(blocks, slab, self.likelihood.gradient_cost());
        Ok(())
    }

    fn curvature(&self) -> &Curvature {
        &self.curvature
    }
}
