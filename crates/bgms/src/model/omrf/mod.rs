//! The ordinal Markov random field: P(x) ∝ exp(Σ_i μ_i(x_i) + xᵀΩx).

#[cfg(test)]
pub(crate) mod tests;

use std::sync::Arc;

use super::discrete::{Detail, Field};
use super::{
    Curvature, DensityParts, EdgeMoves, Layout, Model, NewtonProposal, Parameter, Priors, Role,
    Schema, State, Support, Walk,
};
use crate::data::Table;
use crate::error::Result;
use crate::pairs::pairs;
use crate::prior::Density;
use crate::progress::Progress;
use crate::random::Stream;
use crate::settings::ModelSettings;

/// The model for binary, ordinal and Blume-Capel variables.
///
/// Its slots are the main effects, variable by variable, then any covariate effects likewise, and
/// then ω for each pair. Its latent values are the codes of the missing cells, column by column.
#[derive(Clone, Debug)]
pub struct Omrf {
    table: Arc<Table>,
    layout: Layout,
    pairs: Vec<(usize, usize)>,
    state: State,
    field: Field,
    curvature: Curvature,
}

impl Omrf {
    /// The model of a table whose columns are all discrete.
    pub fn new(table: Arc<Table>, settings: &ModelSettings) -> Result<Self> {
        if let Some(column) = table.columns().iter().find(|column| column.scale().is_none()) {
            return Err(column.error("is continuous, but this model takes discrete variables only"));
        }
        let (priors, weight) =
            (Priors::new(&table, settings)?, settings.checked_pseudolikelihood_weight()?);
        let slab = priors.slab(settings.interaction_prior, "interaction_prior")?;
        let field =
            Field::new(&table, &priors.reference_scales, (slab, priors.thresholds()?), weight, 0);
        let pairs: Vec<(usize, usize)> = pairs(field.variables()).collect();
        let layout = Layout::with_edges(field.fixed_slots(), pairs.len());
        let state = State::zeros(&layout, field.missing.len());
        Ok(Self { table, layout, pairs, state, field, curvature: Curvature::default() })
    }

    /// Switches to the exact likelihood, summed over `support`, if there is one.
    pub(crate) fn with_support(mut self, support: Option<Arc<Support>>) -> Self {
        if let Some(support) = support {
            self.field.make_exact(support, self.table.design_effect.recip());
        }
        self
    }

    fn differentiate(&mut self, detail: Detail, gradient: &mut [f64]) -> f64 {
        let fixed = self.layout.fixed();
        let weights = &self.state.parameters[fixed..];
        self.field.slab.log_kernel(weights, &self.state.graph, &mut gradient[fixed..])
            + self.field.log_density(detail, gradient)
    }

    /// How the prior of each slot follows the scale of the slab.
    pub(crate) fn roles(&self) -> Vec<Role> {
        let slabs = (0..self.pairs.len()).map(|edge| Role::Slab(self.field.slab.of(edge)));
        std::iter::repeat_n(Role::Unaffected, self.layout.fixed()).chain(slabs).collect()
    }
}

impl Model for Omrf {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn schema(&self) -> Schema {
        Parameter::schema(&self.table)
    }

    fn state(&self) -> &State {
        &self.state
    }

    fn start(&mut self, graph: &[bool], rng: &mut Stream) -> Result<()> {
        self.state.graph.copy_from_slice(graph);
        self.state.parameters.fill(0.0);
        self.field.start(&self.table, &mut self.state, rng)?;
        self.field.refresh(&self.state);
        Ok(())
    }

    fn restore(&mut self, state: &State) -> Result<()> {
        self.state.clone_from(state);
        self.field.fill_missing(state)?;
        self.field.refresh(state);
        Ok(())
    }

    fn move_to(&mut self, coordinates: &[f64]) {
        self.state.parameters.copy_from_slice(coordinates);
        self.field.refresh(&self.state);
    }

    fn log_density(&mut self, gradient: &mut [f64]) -> f64 {
        self.differentiate(Detail::Gradient, gradient)
    }

    fn log_density_with_rough_gradient(&mut self, gradient: &mut [f64]) -> f64 {
        self.differentiate(Detail::Guide, gradient)
    }

    fn slab(&self, edge: usize) -> Option<Density> {
        Some(self.field.slab.of(edge))
    }

    fn log_density_in_parts(&mut self) -> Option<DensityParts> {
        let weights = &self.state.parameters[self.layout.fixed()..];
        let slabs = self.field.slab.log_kernel(weights, &self.state.graph, &mut weights.to_vec());
        Some(DensityParts { smooth: self.field.log_density_alone(), slabs })
    }

    fn edge_line(&self, edge: usize, gradient: &[f64]) -> Option<NewtonProposal> {
        Some(self.field.along_line(self.pairs[edge], &self.curvature, gradient))
    }

    fn move_edges(&mut self, moves: &mut EdgeMoves, rng: &mut Stream) -> Result<()> {
        moves.sweep_sparingly(rng, |edge, moves, rng| {
            self.field.toggle(self.pairs[edge], &mut self.state, &self.curvature, moves, rng);
        })?;
        self.field.end_moves(&self.state);
        Ok(())
    }

    fn random_walk(&mut self, walk: &mut dyn Walk) -> Result<()> {
        self.field.random_walk(&mut self.state, &self.curvature, walk)?;
        self.field.refresh(&self.state);
        Ok(())
    }

    fn impute(&mut self, rng: &mut Stream) -> Result<()> {
        if !self.field.missing.is_empty() {
            self.field.impute(&mut self.state, |_, _| 0.0, rng);
            self.field.refresh(&self.state);
        }
        Ok(())
    }

    fn imputed_share(&self) -> f64 {
        self.field.imputed_share
    }

    fn depends_on_moves(&self) -> bool {
        self.field.depends_on_moves
    }

    fn expand(&mut self, progress: &Progress) -> Result<()> {
        let (blocks, for_moves) = self.field.expand(&self.state, progress)?;
        let slab = self.field.slab_precisions(&self.state);
        let cost = self.field.gradient_cost();
        self.curvature = Curvature::new(blocks, slab, cost).with_moves(for_moves);
        Ok(())
    }

    fn curvature(&self) -> &Curvature {
        &self.curvature
    }
}
