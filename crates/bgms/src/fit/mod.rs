//! From a table and settings to a summarised posterior.

mod builder;
mod comparison;
mod constants;
mod extend;
pub mod limits;
mod plan;

use serde::{Deserialize, Serialize, Serializer};

pub use builder::Bgm;
pub use extend::Settling;
pub use plan::Plan;

use crate::error::{Error, Result};
use crate::mcmc::Chain;
use crate::model::compare::Design;
use crate::pairs::pairs;
use crate::posterior::{
    Clusters, Estimate, HyperDraws, Inclusion, Posterior, PrecisionDraws, Quantity, Summary,
    Warning,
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
        let posterior = Posterior::new(plan.layout(), chains.iter().map(Chain::draws));
        let mut summary =
            posterior.summarise(&plan.specification.constants.prior_log_odds, progress)?;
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
