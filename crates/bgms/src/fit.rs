//! From a table and settings to a summarised posterior.

use std::sync::Arc;

use crate::data::{Kind, Table, Units};
use crate::error::{Error, Result};
use crate::mcmc::{Chain, Run};
use crate::model::Layout;
use crate::network::{Network, Parameter};
use crate::pairs::{pair_index, pairs};
use crate::posterior::{
    Clusters, HyperDraws, Posterior, PrecisionDraws, Quantity, Summary, Warning,
};
use crate::prior::{EdgePrior, GraphPrior, Hyperprior, PrecisionGraphPrior, PrecisionPrior};
use crate::progress::Progress;
use crate::settings::{ModelSettings, SamplerSettings};
use crate::zratio::{self, Cell, Engine, Hierarchy, Recipe};

/// A table with settings that are known to suit it, and the constants that sampling needs.
#[derive(Clone, Debug)]
pub struct Plan {
    table: Arc<Table>,
    settings: ModelSettings,
    network: Network,
    run: Run,
    /// The marginal prior log odds of each edge; empty without selection.
    prior_log_odds: Vec<f64>,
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
    /// does. They come from [`engine`](Self::engine), or from stored constants.
    pub fn with_engines(
        table: Table,
        model: ModelSettings,
        sampler: &SamplerSettings,
        known: &[Engine],
        progress: &Progress,
    ) -> Result<Self> {
        progress.check()?;
        let table = Arc::new(table);
        let mut network = Network::new(&table, &model, progress)?;
        let edges = network.model().layout().indicators();
        let graph_prior = if model.edge_selection {
            GraphPrior::Sampled(model.edge_prior.clone())
        } else {
            GraphPrior::Fixed(vec![true; edges])
        };
        let mut run = Run::new(network.model_mut(), graph_prior, sampler)?;
        let prior_log_odds = match (run.hyperprior(), normalised_block(&table, &model)?) {
            (Some(edge_prior), Some((recipe, indicators))) => {
                let log_odds = edge_prior.marginal_log_odds(progress)?;
                let engine = Engine::reuse_or_build(recipe, known, progress)?;
                run.normalise(Hierarchy::new(engine, indicators, sampler.zratio_gauge_sweeps)?)?;
                log_odds
            }
            _ => network.complete_prior(&table, &mut run, progress)?,
        };
        Ok(Self { table, settings: model, network, run, prior_log_odds })
    }

    /// The same plan with `graph` fixed, which has an indicator for each pair.
    pub fn on_graph(mut self, graph: Vec<bool>) -> Result<Self> {
        let sampler = self.run.settings().clone();
        self.run = Run::new(self.network.model_mut(), GraphPrior::Fixed(graph), &sampler)?;
        (self.settings.edge_selection, self.prior_log_odds) = (false, Vec::new());
        Ok(self)
    }

    /// The same plan without the correction that keeps hyperparameters at their stated prior under
    /// the joint precision prior. Its prior odds are unknown, so its Bayes factors are NaN.
    pub fn without_correction(mut self) -> Self {
        if self.run.hyperprior_mut().and_then(Hyperprior::take_correction).is_some() {
            self.prior_log_odds.fill(f64::NAN);
        }
        self
    }

    /// The data.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// The settings that define the posterior.
    pub fn model_settings(&self) -> &ModelSettings {
        &self.settings
    }

    /// The sampler's settings, with the method resolved.
    pub fn sampler_settings(&self) -> &SamplerSettings {
        self.run.settings()
    }

    /// For each column, the map from the user's units to those of the parameters.
    pub fn units(&self) -> Vec<Units> {
        self.network.units(&self.table)
    }

    /// The Z-ratio engine, under the hierarchical prior.
    pub fn engine(&self) -> Option<&Engine> {
        self.run.hierarchy().map(Hierarchy::engine)
    }

    /// The slots of the model.
    pub fn layout(&self) -> &Layout {
        self.network.model().layout()
    }

    /// What each slot holds.
    pub fn parameters(&self) -> Vec<Parameter> {
        Parameter::all(&self.table)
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

/// What the hierarchical prior needs, if it applies: the recipe of its constants, and the indicator
/// of each pair of continuous variables.
fn normalised_block(table: &Table, model: &ModelSettings) -> Result<Option<(Recipe, Vec<usize>)>> {
    let columns = table.columns();
    let continuous: Vec<usize> =
        (0..columns.len()).filter(|&j| columns[j].kind == Kind::Continuous).collect();
    let nodes = continuous.len();
    if nodes < 2
        || !model.edge_selection
        || model.precision_graph_prior == PrecisionGraphPrior::Joint
    {
        return Ok(None);
    }
    let cell = Cell::of(&PrecisionPrior::new(model, nodes)?)?;
    let indicators =
        pairs(nodes).map(|(a, b)| pair_index(columns.len(), continuous[a], continuous[b]));
    Ok(Some((Recipe { cell, nodes, method: model.zratio_method }, indicators.collect())))
}

/// The draws of a [`Plan`], with their summary.
#[derive(Clone, Debug)]
pub struct Fit {
    plan: Plan,
    chains: Vec<Chain>,
    summary: Summary,
}

impl Fit {
    /// Summarises chains that were sampled elsewhere, or stored, after checking that they belong
    /// to `plan`.
    pub fn from_chains(plan: Plan, chains: Vec<Chain>, progress: &Progress) -> Result<Self> {
        let &SamplerSettings { chains: wanted, iter, .. } = plan.sampler_settings();
        if chains.len() != wanted || chains.iter().any(|chain| chain.draws().len() != iter) {
            return Err(Error::Damaged(format!("it should have {wanted} chains of {iter} draws")));
        }
        chains.iter().try_for_each(|chain| chain.check_against(plan.network.model(), &plan.run))?;
        let posterior = Posterior::new(plan.layout(), chains.iter().map(Chain::draws));
        let mut summary = posterior.summarise(&plan.prior_log_odds, progress)?;
        let hyper_draws: Vec<_> = chains.iter().map(Chain::hyper_draws).collect();
        summary.hyperparameters = HyperDraws::summarise(&hyper_draws, iter);
        Ok(Self { plan, chains, summary })
    }

    /// The data and settings.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The chains.
    pub fn chains(&self) -> &[Chain] {
        &self.chains
    }

    /// The draws of all chains.
    pub fn posterior(&self) -> Posterior<'_> {
        Posterior::new(self.plan.layout(), self.chains.iter().map(Chain::draws))
    }

    /// The draws of the continuous variables' precision matrix.
    pub fn precision(&self) -> PrecisionDraws<'_> {
        PrecisionDraws::new(self.posterior(), &self.plan.parameters())
    }

    /// The summary of every parameter and edge.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// Summarises the partitions that were drawn under a block prior, on the current rayon pool.
    pub fn clusters(&self, progress: &Progress) -> Result<Clusters> {
        let Some(&EdgePrior::Sbm(prior)) = self.plan.run.hyperprior().map(Hyperprior::prior) else {
            let problem = "must be sbm_prior(), with edge selection on, for a fit to have clusters";
            return Err(Error::argument("edge_prior", problem));
        };
        let iter = self.plan.sampler_settings().iter;
        let partitions = self.chains.iter().flat_map(|chain| chain.hyper_draws().partitions(iter));
        Clusters::new(prior, partitions, progress)
    }

    /// Reasons to doubt the results; empty for a healthy fit.
    pub fn warnings(&self) -> Vec<Warning> {
        let (plan, parameters) = (&self.plan, self.plan.parameters());
        let name = |quantity| match quantity {
            Quantity::Slot(slot) => parameters[slot].describe(&plan.table),
            Quantity::Indicator(edge) => {
                let weight = parameters[plan.layout().slots_of(edge).start].describe(&plan.table);
                format!("the inclusion of {weight}")
            }
            Quantity::Hyperparameter(which) => format!("the edge prior's {}", which.name()),
        };
        let mut warnings = self.posterior().warnings(&self.summary, plan.sampler_settings(), &name);
        if let Some(engine) = plan.engine() {
            let chains = self.chains.iter().filter_map(Chain::zratio);
            warnings.extend(zratio::warnings(engine.constants(), chains));
        }
        warnings
    }
}
