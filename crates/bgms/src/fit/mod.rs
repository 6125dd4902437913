//! From a table and settings to a summarised posterior.

mod builder;
mod comparison;
mod constants;
mod extend;
pub mod limits;
mod pilot;
mod plan;
mod sizes;
mod stored;

use serde::{Deserialize, Serialize, Serializer};

pub use builder::Bgm;
pub use extend::Settling;
pub use plan::Plan;

use crate::error::{Error, Result};
use crate::mcmc::Chain;
use crate::model::compare::Design;
use crate::pairs::pairs;
use crate::posterior::{
    Clusters, Estimate, HyperDraws, Inclusion, Posterior, Quantity, Standardized, Summary, Warning,
};
use crate::prior::{EdgePrior, Hyperprior};
use crate::progress::Progress;
use crate::settings::SamplerSettings;
use crate::zratio;

/// The draws of a [`Plan`], with their summary. It is serialised as its plan and its chains.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "(Plan, Vec<Chain>)")]
pub struct Fit {
    plan: Plan,
    chains: Vec<Chain>,
    summary: Summary,
    /// The s of each discrete column, by which its weights are standardised.
    spreads: Vec<f64>,
}

/// The results for one pair of variables.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Edge<'a> {
    /// The name of the earlier column.
    pub a: &'a str,
    /// The name of the later one.
    pub b: &'a str,
    /// The weight ω, zeros included. In a comparison it is the first contrast: the second group
    /// less the first, over √2 if there are more groups.
    pub weight: Estimate,
    /// The evidence for the edge; `None` without edge selection.
    pub inclusion: Option<Inclusion>,
}

impl Serialize for Fit {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        (&self.plan, &self.chains).serialize(serializer)
    }
}

impl TryFrom<(Plan, Vec<Chain>)> for Fit {
    type Error = Error;

    fn try_from((plan, chains): (Plan, Vec<Chain>)) -> Result<Self> {
        Self::from_chains(plan, chains, &Progress::default())
    }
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
        limits::check_summary(plan.sampler_settings())?;
        let posterior = Posterior::new(plan.layout(), chains.iter().map(Chain::draws));
        let mut summary =
            posterior.summarise(&plan.specification.constants.prior_log_odds, progress)?;
        let hyper_draws: Vec<_> = chains.iter().map(Chain::hyper_draws).collect();
        summary.hyperparameters = HyperDraws::summarise(&hyper_draws, iter);
        let mut fit = Self { plan, chains, summary, spreads: Vec::new() };
        fit.spreads = fit.measure_spreads(progress)?;
        if !fit.summary.inclusions.is_empty() {
            let sizes = fit.sizes(progress)?;
            fit.summary
                .inclusions
                .iter_mut()
                .zip(sizes)
                .for_each(|(edge, size)| edge.size = Some(size));
        }
        Ok(fit)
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

    /// The draws of the standardised weights, which for continuous pairs are partial correlations.
    pub fn standardized(&self) -> Standardized<'_> {
        Standardized::new(self.posterior(), self.plan.parameters(), &self.spreads)
    }

    /// What turns the quantity that a pair's slab is stated on into its weight, `standardized` or
    /// not. Between continuous variables there is none: the slab is only one factor of their prior.
    pub fn slab_stretch(&self, pair: usize, standardized: bool) -> Result<Option<f64>> {
        let (plan, settings) = (&self.plan, self.plan.model_settings());
        let ends = pairs(plan.table().columns().len()).nth(pair);
        let (a, b) = ends.ok_or_else(|| Error::argument("pair", "must be one of the fit's"))?;
        if [a, b].iter().all(|&end| plan.table().columns()[end].scale().is_none()) {
            return Ok(None);
        }
        let prior =
            settings.comparison.as_ref().map_or(settings.interaction_prior, |c| c.difference_slab);
        let slot = plan.layout().slots_of(pair).start;
        let own = plan.priors()?.slab(prior, "interaction_prior")?.of(pair).scale();
        let to_weight = own
            .zip(prior.scale())
            .map_or(1.0, |(own, stated)| own / stated * plan.layout().unit(slot));
        Ok(Some(to_weight * if standardized { self.standardized().mean_factor(slot) } else { 1.0 }))
    }

    /// Summarises the variance of each continuous variable given the others, in the units of the
    /// fit, on the current rayon pool.
    pub fn residual_variances(&self, progress: &Progress) -> Result<Vec<Estimate>> {
        self.posterior().residual_variances(&self.plan.parameters(), progress)
    }

    /// The summary of every parameter and edge.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The weight and the evidence of every pair, in the order of [`pairs`].
    pub fn edges(&self) -> Vec<Edge<'_>> {
        let columns = self.plan.table().columns();
        let edge = |(indicator, (a, b)): (usize, (usize, usize))| Edge {
            a: &columns[a].name,
            b: &columns[b].name,
            weight: self.summary.estimates[self.plan.layout().slots_of(indicator).start],
            inclusion: self.summary.inclusions.get(indicator).copied(),
        };
        pairs(columns.len()).enumerate().map(edge).collect()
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
        let contents = plan.design().map(Design::contents);
        let name = |quantity| match quantity {
            Quantity::Slot(slot) => {
                let role = match contents.as_ref().map(|contents| contents[slot]) {
                    None => "",
                    Some((_, 0)) => "the baseline of ",
                    Some(_) => "a difference in ",
                };
                format!("{role}{}", parameters[slot].describe(plan.table()))
            }
            Quantity::Indicator(term) if contents.is_some() => {
                parameters[plan.layout().slots_of(term).start].describe_difference(plan.table())
            }
            Quantity::Indicator(edge) => {
                parameters[plan.layout().slots_of(edge).start].describe_inclusion(plan.table())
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
