//! What the chains of any model found.

use super::joint::AtMeans;
use super::{AnyPlan, Plan};
use crate::error::{Error, Result};
use crate::mcmc::Chain;
use crate::model::Block;
use crate::pool::{Pool, enter};
use crate::posterior::{
    Check, Clusters, Inflation, Learned, Posterior, Standardized, Summary, Warning,
};
use crate::prior::EdgePrior;
use crate::progress::Progress;
use crate::zratio;

/// Draws with their summary and the plan that they came from. It can only be read.
#[derive(Clone, Debug)]
pub struct Inference<P: ?Sized = Plan> {
    pub(super) chains: Vec<Chain>,
    pub(super) inflation: Vec<Inflation>,
    pub(super) summary: Summary,
    pub(super) at_means: AtMeans,
    /// Whether continuous variables are standardised in each draw, by the diagonal of its precision matrix.
    pub(super) has_drawn_sds: bool,
    pub(crate) pool: Pool,
    pub(super) plan: P,
}

impl<P: AnyPlan> Inference<P> {
    /// Summarises `chains`. Bayes factors divide by the `prior_log_odds`, and each slot's variance is
    /// multiplied by its entry of `variance_ratios`, if there are any. The weights count as standardised
    /// until `at_means` says otherwise.
    pub(super) fn new(
        plan: P,
        chains: Vec<Chain>,
        prior_log_odds: &[f64],
        variance_ratios: &[f64],
        progress: &Progress,
    ) -> Result<Self> {
        let draws = || chains.iter().map(Chain::draws);
        let inflation = Inflation::all(variance_ratios, draws());
        let posterior = Posterior::new(plan.model().layout(), draws()).inflated(&inflation);
        let mut summary = posterior.summarise(prior_log_odds, progress)?;
        for (prior, network) in networks_of_priors(&plan).into_iter().enumerate() {
            let draws: Vec<_> = chains.iter().map(|chain| &chain.hyper_draws()[prior]).collect();
            summary.hyperparameters.extend(Learned::summarise(network, &draws, posterior.length()));
        }
        let (at_means, has_drawn_sds, pool) = Default::default();
        Ok(Self { chains, inflation, summary, at_means, has_drawn_sds, pool, plan })
    }
}

impl<P: AnyPlan + ?Sized> Inference<P> {
    /// The model and the settings and, in a [`Plan`], the data.
    pub fn plan(&self) -> &P {
        &self.plan
    }

    /// The chains.
    pub fn chains(&self) -> &[Chain] {
        &self.chains
    }

    /// The draws of all chains, with any [variance inflation](Plan::variance_inflation).
    pub fn posterior(&self) -> Posterior<'_> {
        self.as_sampled().inflated(&self.inflation)
    }

    /// The draws without variance inflation, as a record keeps them.
    pub fn as_sampled(&self) -> Posterior<'_> {
        let draws = self.chains.iter().map(Chain::draws);
        Posterior::new(self.plan.model().layout(), draws).on_pool(self.pool.clone())
    }

    /// The draws of the standardised weights, which in a plain network are partial correlations.
    pub fn standardized(&self) -> Standardized<'_> {
        let (schema, AtMeans { spreads, corrections, .. }) = (self.plan.schema(), &self.at_means);
        let diagonal = schema.block(Block::DIAGONAL).filter(|_| self.has_drawn_sds);
        Standardized::new(self.posterior(), (schema, diagonal), (spreads, corrections))
    }

    /// The summary of every parameter and indicator.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// For each edge prior, in the order of [`Chain::hyper_draws`], the network that it governs. A
    /// fit's only prior names none.
    pub fn networks_of_priors(&self) -> Vec<Option<&'static str>> {
        networks_of_priors(&self.plan)
    }

    /// Summarises the partitions that were drawn under the first block prior.
    pub fn clusters(&self, progress: &Progress) -> Result<Clusters> {
        enter!(self.pool, self.clusters(progress));
        let mut priors = self.plan.run().priors.iter().enumerate();
        let Some((place, prior)) = priors.find_map(|(place, prior)| match prior.prior() {
            &EdgePrior::Sbm(blocks) => Some((place, blocks)),
            _ => None,
        }) else {
            let problem = "must be sbm_prior(), with edge selection on, for a fit to have clusters";
            return Err(Error::argument("edge_prior", problem));
        };
        let iter = self.posterior().length();
        let partitions =
            self.chains.iter().flat_map(|chain| chain.hyper_draws()[place].partitions(iter));
        Clusters::new(prior, partitions, progress)
    }

    /// Reasons to doubt the results; empty for a healthy fit.
    pub fn warnings(&self) -> Vec<Warning> {
        let (run, schema) = (self.plan.run(), self.plan.schema());
        let mut warnings = self.posterior().warnings(&self.summary, run.settings(), schema);
        for (matrix, hierarchy) in run.hierarchies.iter().enumerate() {
            let readings = self.chains.iter().map(|chain| &chain.zratio[matrix]);
            let doubts = zratio::doubts(
                hierarchy.engine().constants(),
                readings,
                self.plan.has_other_graph_priors(),
            );
            warnings.extend(doubts.map(|(message, option)| Warning {
                check: Check::ZRatio,
                message,
                option,
            }));
        }
        warnings
    }
}

fn networks_of_priors(plan: &(impl AnyPlan + ?Sized)) -> Vec<Option<&'static str>> {
    let (priors, schema) = (&plan.run().priors, plan.schema());
    let network_at = |indicator: usize| {
        let family =
            schema.families.iter().find(|family| family.indicators.contains(&indicator))?;
        let network = schema.networks.iter().find(|network| network.family == Some(family.name));
        Some(network.map_or(family.name, |network| network.name))
    };
    priors
        .iter()
        .map(|prior| network_at(prior.range().start).filter(|_| priors.len() > 1))
        .collect()
}
