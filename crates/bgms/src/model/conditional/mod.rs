//! The product of all nodes' conditionals, whose coefficients a table of terms gives.
//!
//! The rows come in *strata*, each with a complete set of conditionals. A continuous node has a mean
//! and a conditional standard deviation s in each stratum, and its weights are per s. No matrix has
//! to be positive definite, so the prior odds of an indicator are exactly those that are stated.
//! If the table has moderator columns, the weights and the spreads are [`varying`] with those. If a
//! node is unordered, its weights come in blocks, which have [`sizes`].

mod block_moves;
mod blocks;
mod by_row;
mod coefficients;
mod continuous;
mod discrete;
mod guide;
mod hessian;
mod moves;
mod network;
mod sizes;
mod stratum;
mod terms;
#[cfg(test)]
mod tests;
mod varying;

use std::sync::Arc;

pub(crate) use by_row::RowConditionals;
use guide::Guides;
use hessian::NegativeHessian;
use moves::{LogPrior, ProposedState};
pub(crate) use sizes::{WeightBlock, sum_of_blocks};
pub(crate) use stratum::Stratum;
pub(crate) use terms::{Entries, Term, TermTable};
pub(crate) use varying::VaryingRows;

use super::discrete::depends_on_moves;
use super::{
    Curvature, DensityParts, EdgeMoves, Layout, Model, NewtonProposal, Role, Schema, State, Walk,
};
use crate::error::Result;
use crate::prior::Density;
use crate::progress::Progress;
use crate::random::Stream;

/// The model of a table of terms. Its latent values are those of each stratum in turn.
#[derive(Clone, Debug)]
pub struct ConditionalModel {
    pub(crate) terms: Arc<TermTable>,
    pub(crate) strata: Vec<Stratum>,
    schema: Arc<Schema>,
    state: State,
    log_prior: LogPrior,
    trial: ProposedState,
    guides: Arc<Guides>,
    curvature: Curvature,
    imputed_share: f64,
    /// Whether its caches are still those of the state before the last `restore`. They wait until they are
    /// needed, since a rejected proposal restores a state only to leave it again.
    is_behind: bool,
}

impl ConditionalModel {
    /// `strata` has one for each row of the table's factors. One more may follow that has no data,
    /// and only the terms that are common to all strata. Its pseudo-rows are a prior for those.
    pub(crate) fn new(terms: TermTable, mut strata: Vec<Stratum>, schema: Schema) -> Self {
        let mut cells = 0;
        for stratum in &mut strata {
            stratum.cells = cells..cells + stratum.cells.len();
            cells = stratum.cells.end;
        }
        Self {
            state: State::zeros(&terms.layout, cells),
            log_prior: LogPrior::zeros(&terms),
            trial: ProposedState::zeros(&terms),
            guides: Arc::default(),
            curvature: Curvature::default(),
            imputed_share: (strata.iter().map(|stratum| stratum.table.largest_unknown_share()))
                .fold(0.0, f64::max),
            is_behind: false,
            terms: Arc::new(terms),
            schema: Arc::new(schema),
            strata,
        }
    }

    /// Rebuilds every cache from the state.
    fn refresh(&mut self) {
        self.is_behind = false;
        let (State { graph, parameters, .. }, terms) = (&self.state, &*self.terms);
        for (stratum, factors) in self.strata.iter_mut().zip(&terms.factors) {
            for (k, coefficient) in stratum.coefficients.iter_mut().enumerate() {
                *coefficient = terms.combine(factors, k, parameters);
            }
            stratum.refresh();
        }
        for (effect, log) in terms.effects.iter().zip(&mut self.log_prior.effects) {
            *log = effect.log_prior(effect.is_whole(graph), parameters, &mut self.log_prior.slopes);
        }
    }

    fn catch_up(&mut self) {
        if self.is_behind {
            self.refresh();
        }
    }

    /// Whether its weights differ from row to row. It then has one stratum.
    pub(crate) fn varies_by_row(&self) -> bool {
        self.terms.index.moderator_columns > 0
    }

    /// Whether it gives [`RowConditionals`], as no one set of single weights describes its rows.
    pub(crate) fn is_by_row(&self) -> bool {
        self.varies_by_row() || self.terms.has_blocks()
    }

    /// How the prior of each slot follows the scale of the slab.
    pub(crate) fn roles(&self) -> Vec<Role> {
        let mut roles = vec![Role::Unaffected; self.terms.layout.slots()];
        let terms = self.terms.effects.iter().flat_map(|effect| &effect.terms);
        for (term, slots) in terms.filter(|(term, _)| term.is_rescaled) {
            roles[slots.clone()].fill(Role::Slab(term.prior));
        }
        roles
    }
}

impl Model for ConditionalModel {
    fn layout(&self) -> &Layout {
        &self.terms.layout
    }

    fn schema(&self) -> Schema {
        Schema::clone(&self.schema)
    }

    fn nodes(&self) -> usize {
        self.terms.index.nodes()
    }

    fn state(&self) -> &State {
        &self.state
    }

    fn start(&mut self, graph: &[bool], rng: &mut Stream) -> Result<()> {
        let mut values = vec![0.0; self.state.parameters.len()];
        for (number, stratum) in self.strata[..self.terms.strata()].iter_mut().enumerate() {
            stratum.start(&mut self.state.latent, rng)?;
            let inverse = self.terms.inverse_factors(number);
            for (k, &coefficient) in stratum.coefficients.iter().enumerate() {
                self.terms.spread(&inverse, k, coefficient, &mut values);
            }
        }
        self.state.graph.copy_from_slice(graph);
        self.state.parameters.fill(0.0);
        self.terms.layout.active(graph).for_each(|k| self.state.parameters[k] = values[k]);
        self.refresh();
        Ok(())
    }

    fn restore(&mut self, state: &State) -> Result<()> {
        self.state.clone_from(state);
        self.is_behind = true;
        let mut incomplete = self.strata.iter_mut().filter(|stratum| !stratum.cells.is_empty());
        incomplete.try_for_each(|stratum| stratum.fill_missing(&state.latent))
    }

    fn move_to(&mut self, coordinates: &[f64]) {
        self.state.parameters.copy_from_slice(coordinates);
        self.refresh();
    }

    fn log_density(&mut self, gradient: &mut [f64]) -> f64 {
        self.catch_up();
        gradient.copy_from_slice(&self.log_prior.slopes);
        let (mut sum, terms) = (self.log_prior.effects.iter().sum::<f64>(), &*self.terms);
        for (stratum, factors) in self.strata.iter_mut().zip(&terms.factors) {
            stratum.varying.iter_mut().for_each(|part| part.follow(terms, &self.state.graph));
            stratum.blocks.iter_mut().for_each(|part| part.follow(terms, &self.state.graph));
            sum += stratum.log_likelihood();
            for (k, &derivative) in stratum.gradient.iter().enumerate() {
                terms.spread(factors, k, derivative, gradient);
            }
        }
        sum
    }

    fn slab(&self, indicator: usize) -> Option<Density> {
        self.terms.effects[self.terms.selected[indicator]].terms.last().map(|(term, _)| term.prior)
    }

    fn log_density_in_parts(&mut self) -> Option<DensityParts> {
        self.catch_up();
        let State { graph, parameters, .. } = &self.state;
        let mut slopes = parameters.clone();
        let log_slab = |k: usize| {
            Some(self.slab(k)?.log_sum(&parameters[self.layout().slots_of(k)], &mut slopes))
        };
        let slabs: f64 = (0..graph.len()).filter(|&k| graph[k]).filter_map(log_slab).sum();
        let data: f64 = self.strata.iter_mut().map(Stratum::log_likelihood_alone).sum();
        let smooth = data + self.log_prior.effects.iter().sum::<f64>() - slabs;
        Some(DensityParts { smooth, slabs })
    }

    fn edge_line(&self, indicator: usize, gradient: &[f64]) -> Option<NewtonProposal> {
        let effect = &self.terms.effects[self.terms.selected[indicator]];
        let [line] = &self.directions(effect, &self.guides)[effect.fixed..] else { return None };
        Some(NewtonProposal { slope: line.slope(gradient), precision: line.precision })
    }

    fn move_edges(&mut self, moves: &mut EdgeMoves, rng: &mut Stream) -> Result<()> {
        self.catch_up();
        let (terms, guides) = (self.terms.clone(), self.guides.clone());
        moves.sweep_sparingly(rng, |indicator, moves, rng| {
            let effect = &terms.effects[terms.selected[indicator]];
            match guides.blocks.get(&indicator) {
                Some(guide) => self.toggle_block(indicator, (effect, guide), moves, rng),
                None => self.toggle(indicator, effect, &guides, moves, rng),
            }
        })
    }

    fn resize_blocks(&mut self, rng: &mut Stream) {
        self.catch_up();
        let (terms, guides) = (self.terms.clone(), self.guides.clone());
        for (&indicator, guide) in &guides.blocks {
            if self.state.graph[indicator] {
                self.resize_block(&terms.effects[terms.selected[indicator]], guide, rng);
            }
        }
    }

    fn random_walk(&mut self, walk: &mut dyn Walk) -> Result<()> {
        self.catch_up();
        let (terms, guides) = (self.terms.clone(), self.guides.clone());
        terms.effects.iter().try_for_each(|effect| self.step(effect, &guides, walk))?;
        self.refresh();
        Ok(())
    }

    fn impute(&mut self, rng: &mut Stream) -> Result<()> {
        if !self.state.latent.is_empty() {
            self.catch_up();
        }
        self.strata.iter_mut().for_each(|stratum| stratum.impute(&mut self.state.latent, rng));
        Ok(())
    }

    fn imputed_share(&self) -> f64 {
        self.imputed_share
    }

    fn depends_on_moves(&self) -> bool {
        self.strata.iter().any(|stratum| depends_on_moves(stratum.cells.len(), stratum.power))
    }

    fn generate(&mut self, values: &mut [f64], rng: &mut Stream) -> Result<()> {
        values
            .iter_mut()
            .zip(self.terms.raw_sizes(&self.state.parameters))
            .for_each(|(x, size)| *x = size);
        let width = (values.len() / self.terms.strata()).max(1);
        for (effects, stratum) in values.chunks_mut(width).zip(&self.strata) {
            let latent = &self.state.latent[stratum.cells.clone()];
            stratum
                .continuous
                .iter()
                .try_for_each(|part| part.draw_effects(latent, effects, rng))?;
        }
        Ok(())
    }

    fn expand(&mut self, progress: &Progress) -> Result<()> {
        self.catch_up();
        let hessian = NegativeHessian::new(self, progress)?;
        let guides = Arc::new(hessian.guides(progress)?);
        (self.curvature, self.guides) = (hessian.into_curvature()?, guides);
        Ok(())
    }

    fn curvature(&self) -> &Curvature {
        &self.curvature
    }
}
