//! A table with settings that are known to suit it.

use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

use super::Fit;
use super::constants::Constants;
use super::pilot::Pilot;
use super::{limits, stored};
use crate::data::{Table, Units};
use crate::error::{Error, Result};
use crate::mcmc::{Chain, Run};
use crate::model::compare::Design;
use crate::model::{Layout, Priors};
use crate::network::{Network, Parameter};
use crate::prior::{GraphPrior, Hyperprior};
use crate::progress::Progress;
use crate::settings::{ModelSettings, SamplerSettings};
use crate::zratio::{Engine, Hierarchy};

/// Everything that sampling needs. A plan that is serialised gives the same chains anywhere.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Specification")]
pub struct Plan {
    pub(super) specification: Specification,
    /// The table with its ranked columns as normal scores.
    fitted: Arc<Table>,
    pub(super) network: Network,
    pub(super) run: Run,
}

/// The part of a plan that is stored. The rest follows from it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Specification {
    table: Arc<Table>,
    /// The columns that are fitted as their normal scores.
    #[serde(default)]
    ranked: Vec<usize>,
    #[serde(deserialize_with = "stored::Model::deserialize")]
    model: ModelSettings,
    #[serde(deserialize_with = "stored::Sampler::deserialize")]
    sampler: SamplerSettings,
    /// The graph without selection, if it is not the complete one.
    graph: Option<Vec<bool>>,
    pub constants: Constants,
}

impl Plan {
    /// Chooses the model by the column types, and checks every setting against it. Then builds
    /// the constants of the priors, on the current rayon pool.
    pub fn new(
        table: Table,
        model: ModelSettings,
        sampler: &SamplerSettings,
        progress: &Progress,
    ) -> Result<Self> {
        Self::with_engines(table, model, sampler, &[], progress)
    }

    /// The same, but takes the first of the `known` Z-ratio engines that suits the settings, if any
    /// does. They come from the [`engine`](Self::engine) of earlier plans.
    pub fn with_engines(
        table: Table,
        mut model: ModelSettings,
        sampler: &SamplerSettings,
        known: &[Engine],
        progress: &Progress,
    ) -> Result<Self> {
        sampler.validate()?;
        limits::check(&table, &model, sampler)?;
        let mut sampler = sampler.clone();
        if let Some(comparison) = &mut model.comparison {
            comparison.resolve_defaults(&table, model.threshold_prior, &mut sampler)?;
        }
        let diagonal = &mut model.precision_scale_prior;
        diagonal.rate = diagonal.rate.resolved(model.interaction_prior);
        let (ranked, table) = (model.margins.ranked(&table, progress)?, Arc::new(table));
        let fitted = fitted(&table, &ranked)?;
        let pilot = Pilot::fit(&fitted, model.comparison.as_ref(), progress)?;
        model.yardsticks.get_or_insert(pilot.yardsticks);
        let constants = Constants::default();
        let specification = Specification { table, ranked, model, sampler, graph: None, constants };
        let mut plan = Self::assemble(specification, fitted, progress)?;
        let Specification { model, constants, .. } = &mut plan.specification;
        // The indicators of a comparison are differences, of which the pilot knows nothing.
        let start = if model.comparison.is_none() { pilot.start } else { Vec::new() };
        *constants = Constants::build(&plan.fitted, model, start, &mut plan.run, known, progress)?;
        Ok(plan)
    }

    /// Builds the model and the run, which has yet to get the constants.
    fn assemble(
        mut specification: Specification,
        fitted: Arc<Table>,
        progress: &Progress,
    ) -> Result<Self> {
        let Specification { model, sampler, graph, .. } = &mut specification;
        let mut network = Network::new(&fitted, model, progress)?;
        let graph_prior = if model.edge_selection {
            GraphPrior::Sampled(model.edge_prior.clone())
        } else {
            let complete = || vec![true; network.model().layout().indicators()];
            GraphPrior::Fixed(graph.clone().unwrap_or_else(complete))
        };
        let run = Run::new(network.model_mut(), graph_prior, sampler)?;
        sampler.clone_from(run.settings());
        Ok(Self { specification, fitted, network, run })
    }

    /// The same plan with `graph` fixed, which has an indicator for each pair.
    pub fn on_graph(self, graph: Vec<bool>) -> Result<Self> {
        let mut specification = Specification {
            graph: Some(graph),
            constants: Constants::default(),
            ..self.specification
        };
        specification.model.edge_selection = false;
        specification.try_into()
    }

    /// The same plan without the correction that keeps hyperparameters at their stated prior under
    /// the joint precision prior. Its prior odds are unknown, so its Bayes factors are NaN.
    pub fn without_correction(mut self) -> Self {
        if self.run.hyperprior_mut().and_then(Hyperprior::take_correction).is_some() {
            self.specification.constants.shift = None;
            self.specification.constants.prior_log_odds.fill(f64::NAN);
        }
        self
    }

    /// The same plan with more draws in each chain.
    pub(super) fn lengthened(&self, more: usize) -> Result<Self> {
        let mut plan = self.clone();
        plan.run.set_iter(self.sampler_settings().iter.saturating_add(more))?;
        plan.specification.sampler.clone_from(plan.run.settings());
        limits::check(plan.table(), plan.model_settings(), plan.sampler_settings())?;
        Ok(plan)
    }

    /// The data.
    pub fn table(&self) -> &Table {
        &self.specification.table
    }

    /// The columns that are fitted as their normal scores.
    pub fn ranked(&self) -> &[usize] {
        &self.specification.ranked
    }

    /// How the settings apply to each column.
    pub(crate) fn priors(&self) -> Result<Priors<'_>> {
        Priors::new(&self.fitted, self.model_settings())
    }

    /// The settings that define the posterior.
    pub fn model_settings(&self) -> &ModelSettings {
        &self.specification.model
    }

    /// The sampler's settings, with the method resolved.
    pub fn sampler_settings(&self) -> &SamplerSettings {
        &self.specification.sampler
    }

    /// For each column, the map from the user's units, or from its normal scores if it is
    /// [ranked](Self::ranked), to the units of the parameters.
    pub fn units(&self) -> Vec<Units> {
        self.network.units(self.table())
    }

    /// The Z-ratio engine, under the hierarchical prior.
    pub fn engine(&self) -> Option<&Engine> {
        self.run.hierarchy().map(Hierarchy::engine)
    }

    /// The slots of the model.
    pub fn layout(&self) -> &Layout {
        self.network.model().layout()
    }

    /// In a comparison, how the slots give each group's parameters.
    pub fn design(&self) -> Option<&Design> {
        if let Network::Compare(model) = &self.network { Some(model.design()) } else { None }
    }

    /// What each slot holds: in a comparison, the parameter whose baseline or contrast it holds.
    pub fn parameters(&self) -> Vec<Parameter> {
        let all = Parameter::all(self.table());
        match self.design() {
            Some(design) => design.contents().into_iter().map(|(k, _)| all[k]).collect(),
            None => all,
        }
    }

    /// Samples and summarises all chains on the current rayon pool.
    pub fn fit(self, progress: &Progress) -> Result<Fit> {
        let chains =
            self.run.for_each_chain(progress, |index| self.sample_chain(index, progress))?;
        Fit::from_chains(self, chains, progress)
    }

    /// Samples one chain, which is the same wherever it runs.
    pub fn sample_chain(&self, index: usize, progress: &Progress) -> Result<Chain> {
        self.run.sample_chain(self.network.clone().model_mut(), index, progress)
    }
}

fn fitted(table: &Arc<Table>, ranked: &[usize]) -> Result<Arc<Table>> {
    if ranked.is_empty() {
        Ok(table.clone())
    } else {
        table.with_normal_scores(ranked).map(Arc::new)
    }
}

impl Serialize for Plan {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.specification.serialize(serializer)
    }
}

impl TryFrom<Specification> for Plan {
    type Error = Error;

    fn try_from(specification: Specification) -> Result<Self> {
        let fitted = fitted(&specification.table, &specification.ranked)?;
        let mut plan = Self::assemble(specification, fitted, &Progress::default())?;
        plan.specification.constants.install(&plan.specification.table, &mut plan.run)?;
        Ok(plan)
    }
}
