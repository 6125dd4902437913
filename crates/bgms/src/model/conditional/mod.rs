//! A Markov random field in each of several groups, with a spike and slab on every difference
//! between their weights.
//!
//! Each group has its own mean and conditional standard deviation s for every continuous variable,
//! and weights are per s. The likelihood is the product of all conditionals, so no matrix has to be
//! positive definite, and the prior odds of a difference are exactly those that are stated.

#[cfg(test)]
mod continuous_tests;
mod design;
mod discrete;
mod expansion;
mod group;
mod guide;
mod moves;
mod network;
mod places;
mod priors;
mod regressions;
mod schema;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use design::Contrasts;
use design::Term;
use group::Group;
use guide::Guides;
use moves::Trial;
use places::Places;
use priors::{LogPrior, TermPriors};

use super::{
    Curvature, EdgeMoves, Layout, Model, Priors, Role, Scaled, Schema, State, ThresholdPrior, Walk,
};
use crate::data::Table;
use crate::error::{Error, Result};
use crate::prior::{Density, ReferenceScale};
use crate::progress::Progress;
use crate::random::Stream;
use crate::settings::{Comparison, ModelSettings};

/// The model that compares the networks of groups.
///
/// Its `Contrasts` gives its slots. There is an indicator for the differences in each pair's weight
/// and, if they are selected, for those in each variable's main effects. Its latent values are
/// those of each group in turn.
#[derive(Clone, Debug)]
pub struct Compare {
    design: Arc<Contrasts>,
    priors: TermPriors,
    /// Whether the contrasts of main effects have the slab of the weights.
    shares_slab: bool,
    /// If the baseline has pseudo-rows, they are those of a last group without data.
    groups: Vec<Group>,
    state: State,
    log_prior: LogPrior,
    trial: Trial,
    guides: Arc<Guides>,
    curvature: Curvature,
}

impl Compare {
    /// The model of a table. One without rows gives the prior.
    pub fn new(
        table: &Table,
        settings: &ModelSettings,
        comparison: &Comparison,
        progress: &Progress,
    ) -> Result<Self> {
        let places = Arc::new(Places::new(table));
        if comparison.main_difference_selection && !places.continuous.is_empty() {
            let problem = "needs discrete variables only, since each group has its own units for a \
                           continuous one";
            return Err(Error::argument("main_difference_selection", problem));
        }
        let (priors, weight) =
            (Priors::new(table, settings)?, settings.checked_pseudolikelihood_weight()?);
        let slab = priors.slab(settings.interaction_prior, "interaction_prior")?;
        let (mut groups, mut cells) = (Vec::new(), 0);
        let mut add_group = |rows: Table, reference_scales: &[ReferenceScale], pseudo_rows: f64| {
            let own = (slab.clone(), ThresholdPrior { pseudo_rows, ..ThresholdPrior::FLAT });
            let group =
                Group::new(rows, (&places, cells), reference_scales, own, weight, progress)?;
            cells = group.cells.end;
            groups.push(group);
            Ok::<_, Error>(())
        };
        // Pseudo-rows go to each group, unless the contrasts of main effects have a slab.
        let (pseudo_rows, main_slab) =
            (priors.thresholds()?.pseudo_rows, comparison.main_slab(settings.threshold_prior));
        for rows in comparison.split(table)? {
            let reference_scales = ReferenceScale::given_or_alone(None, &rows)?;
            add_group(
                rows,
                &reference_scales,
                if main_slab.is_none() { pseudo_rows } else { 0.0 },
            )?;
        }
        if main_slab.is_some() && pseudo_rows > 0.0 {
            add_group(table.select(|_| false)?, &priors.reference_scales, pseudo_rows)?;
        }
        let main_slab = match main_slab {
            Some(prior) if prior.is_standardized() => {
                return Err(Error::argument("main_difference_scale", "cannot be standardised"));
            }
            Some(prior) => prior.density("main_difference_scale")?,
            None => Density::FLAT,
        };
        let selects_main = settings.edge_selection && comparison.main_difference_selection;
        let design = Contrasts::new(places, priors.terms(), comparison.groups.len(), selects_main);
        Ok(Self {
            priors: TermPriors::new(
                &priors,
                &design.places,
                settings.interaction_prior,
                comparison,
                main_slab,
            )?,
            shares_slab: comparison.shares_slab(),
            state: State::zeros(&design.layout, cells),
            log_prior: LogPrior::zeros(&design),
            trial: Trial::zeros(&design),
            guides: Arc::default(),
            curvature: Curvature::default(),
            design: Arc::new(design),
            groups,
        })
    }

    /// The slots, and how they give each group's parameters.
    pub fn design(&self) -> &Contrasts {
        &self.design
    }

    /// Whether a term's contrasts are active. Those without an indicator always are.
    #[inline]
    fn differs(&self, term: usize) -> bool {
        self.state.graph.get(term).copied().unwrap_or(true)
    }

    /// Rebuilds every cache from the state.
    fn refresh(&mut self) {
        let values = &self.state.parameters;
        for (number, group) in self.groups.iter_mut().enumerate() {
            let coefficients = self.design.coefficients(number);
            for (parameter, value) in group.parameters.iter_mut().enumerate() {
                *value = self.design.combine(coefficients, parameter, values);
            }
            group.refresh();
        }
        for (number, term) in self.design.terms.iter().enumerate() {
            self.log_prior.terms[number] =
                self.priors.log(term, self.differs(number), values, &mut self.log_prior.slopes);
        }
    }
}

impl Model for Compare {
    fn layout(&self) -> &Layout {
        &self.design.layout
    }

    fn schema(&self) -> Schema {
        self.design.schema(&self.groups[0].table)
    }

    fn nodes(&self) -> usize {
        self.design.variables()
    }

    fn state(&self) -> &State {
        &self.state
    }

    fn start(&mut self, graph: &[bool], rng: &mut Stream) -> Result<()> {
        let mut values = vec![0.0; self.state.parameters.len()];
        for (number, group) in self.groups[..self.design.groups()].iter_mut().enumerate() {
            group.start(&mut self.state.latent, rng)?;
            let inverse = self.design.inverse_coefficients(number);
            for (parameter, &value) in group.parameters.iter().enumerate() {
                self.design.spread(&inverse, parameter, value, &mut values);
            }
        }
        self.state.graph.copy_from_slice(graph);
        self.state.parameters.fill(0.0);
        self.design.layout.active(graph).for_each(|k| self.state.parameters[k] = values[k]);
        self.refresh();
        Ok(())
    }

    fn restore(&mut self, state: &State) -> Result<()> {
        self.state.clone_from(state);
        self.groups.iter_mut().try_for_each(|group| group.fill_missing(&state.latent))?;
        self.refresh();
        Ok(())
    }

    fn move_to(&mut self, coordinates: &[f64]) {
        self.state.parameters.copy_from_slice(coordinates);
        self.refresh();
    }

    fn log_density(&mut self, gradient: &mut [f64]) -> f64 {
        gradient.copy_from_slice(&self.log_prior.slopes);
        let mut sum: f64 = self.log_prior.terms.iter().sum();
        for (number, group) in self.groups.iter_mut().enumerate() {
            sum += group.log_likelihood();
            let coefficients = self.design.coefficients(number);
            for (parameter, &derivative) in group.gradient.iter().enumerate() {
                self.design.spread(coefficients, parameter, derivative, gradient);
            }
        }
        sum
    }

    fn move_edges(&mut self, moves: &mut EdgeMoves, rng: &mut Stream) -> Result<()> {
        let guides = self.guides.clone();
        moves.sweep_sparingly(rng, |term, moves, rng| self.toggle(term, &guides, moves, rng))
    }

    fn random_walk(&mut self, walk: &mut dyn Walk) -> Result<()> {
        let guides = self.guides.clone();
        (0..self.design.terms.len()).try_for_each(|term| self.step(term, &guides, walk))?;
        self.refresh();
        Ok(())
    }

    fn impute(&mut self, rng: &mut Stream) -> Result<()> {
        self.groups.iter_mut().for_each(|group| group.impute(&mut self.state.latent, rng));
        Ok(())
    }

    fn generate(&mut self, values: &mut [f64], rng: &mut Stream) -> Result<()> {
        let width = (values.len() / self.design.groups()).max(1);
        for (effects, group) in values.chunks_mut(width).zip(&self.groups) {
            let latent = &self.state.latent[group.cells.clone()];
            group.continuous.iter().try_for_each(|own| own.draw_effects(latent, effects, rng))?;
        }
        Ok(())
    }

    fn expand(&mut self, progress: &Progress) -> Result<()> {
        let expansion = self.expansion(progress)?;
        let guides = Arc::new(expansion.guides(progress)?);
        (self.curvature, self.guides) = (expansion.into_curvature()?, guides);
        Ok(())
    }

    fn curvature(&self) -> &Curvature {
        &self.curvature
    }
}

impl Scaled for Compare {
    fn roles(&self) -> Vec<Role> {
        let mut roles = vec![Role::Unaffected; self.design.layout.slots()];
        let follows =
            |term: &&Term| term.partner.is_some() || self.shares_slab && term.covariate.is_none();
        for term in self.design.terms.iter().filter(follows) {
            roles[term.contrasts.clone()].fill(Role::Slab(self.priors.of(term)[1]));
        }
        roles
    }
}
