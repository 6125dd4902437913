//! From a table and settings to a summarised posterior.

mod builder;
mod checkpoint;
mod constants;
mod design_effect;
#[cfg(test)]
mod design_tests;
mod extend;
mod format_1;
mod jackknife;
mod joint;
pub mod limits;
mod model;
mod normaliser;
mod pilot;
mod plan;
mod preparation;
mod rounds;
mod sizes;
mod stopping;
mod stratum;
mod thin_support;
mod undeclared;

use ndarray::Axis;
use rayon::prelude::*;
use serde::{Deserialize, Serialize, Serializer};

pub use builder::Bgm;
pub use checkpoint::{Restoration, from_bytes, to_bytes};
pub use design_effect::DesignEffect;
use joint::AtMeans;
pub use normaliser::Normalisation;
pub use plan::Plan;
pub use rounds::Rounds;
pub use stopping::Settling;
pub use undeclared::UndeclaredCluster;

use crate::error::{Error, Result};
use crate::mcmc::Chain;
use crate::model::{Block, Role};
use crate::pairs::pairs;
use crate::posterior::{
    Check, Clusters, Estimate, Hyperparameter, Inclusion, Inflation, Posterior, Series,
    Standardized, Summary, Warning,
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
    inflation: Vec<Inflation>,
    summary: Summary,
    at_means: AtMeans,
}

/// The results for one pair of variables.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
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
        chains.iter().try_for_each(|chain| chain.check_against(plan.model.model(), &plan.run))?;
        limits::check_summary(plan.sampler_settings())?;
        let inflation = Inflation::all(&plan.variance_inflation(), chains.iter().map(Chain::draws));
        let posterior =
            Posterior::new(plan.layout(), chains.iter().map(Chain::draws)).inflated(&inflation);
        let mut summary =
            posterior.summarise(&plan.preparation.constants.prior_log_odds, progress)?;
        let hyper_draws: Vec<_> = chains.iter().map(Chain::hyper_draws).collect();
        summary.hyperparameters = Hyperparameter::summarise(&hyper_draws, iter);
        let kept = plan.preparation.in_place_of_rows.clone();
        let mut fit = Self { plan, chains, inflation, summary, at_means: AtMeans::default() };
        fit.at_means = kept.map_or_else(|| fit.measure(progress), Ok)?;
        fit.add_sizes(progress).map(|()| fit)
    }

    /// The data and settings.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The chains.
    pub fn chains(&self) -> &[Chain] {
        &self.chains
    }

    /// The draws of all chains, with the plan's [inflation](Plan::variance_inflation).
    pub fn posterior(&self) -> Posterior<'_> {
        self.as_sampled().inflated(&self.inflation)
    }

    /// The same without it, which is what a record keeps.
    pub fn as_sampled(&self) -> Posterior<'_> {
        Posterior::new(self.plan.layout(), self.chains.iter().map(Chain::draws))
    }

    /// The draws of the standardised weights, which are partial correlations.
    pub fn standardized(&self) -> Standardized<'_> {
        let (schema, is_per_sd) = (self.plan.schema(), self.plan.preparation.is_per_sd);
        let diagonal = schema.block(Block::DIAGONAL).filter(|_| !is_per_sd);
        let AtMeans { spreads, corrections, .. } = &self.at_means;
        Standardized::new(self.posterior(), (schema, diagonal), (spreads, corrections))
    }

    /// Whether the standardised weights of discrete variables are only 2ω s_i s_j, which can be far
    /// below their partial correlations. That is all that a fit has if version 0.1.0 saved it without rows.
    pub fn has_uncorrected_scale(&self) -> bool {
        let is_continuous = self.plan.table().continuous().count() == self.at_means.spreads.len();
        let lacks_rows = self.plan.preparation.in_place_of_rows.is_some();
        lacks_rows && !is_continuous && self.at_means.corrections.is_empty()
    }

    /// What turns the quantity that a pair's slab is stated on into its weight, `standardized` or
    /// not. Within a precision matrix there is none: the slab is only one factor of their prior.
    pub fn slab_stretch(&self, pair: usize, standardized: bool) -> Option<f64> {
        let (plan, columns) = (&self.plan, self.plan.table().columns());
        let (a, b) = pairs(columns.len()).nth(pair)?;
        if plan.schema().block(Block::DIAGONAL).is_some() {
            columns[a].scale().or(columns[b].scale())?;
        }
        let slot = plan.layout().slots_of(pair).start;
        let Role::Slab(own) = plan.roles()[slot] else { return None };
        let scales = own.scale().zip(plan.model_settings().tested_slab().scale());
        let factor = if standardized { self.standardized().mean_factor(slot) } else { 1.0 };
        Some(factor * scales.map_or(1.0, |(own, stated)| own / stated))
    }

    /// Summarises the variance of each continuous variable given the others, in the units of the
    /// fit, on the current rayon pool.
    pub fn residual_variances(&self, progress: &Progress) -> Result<Vec<Estimate>> {
        let slots = self.plan.schema().block(Block::DIAGONAL).map_or(&[][..], |block| &block.slots);
        let (diagonals, summariser) =
            (self.posterior().values(slots), self.posterior().summariser());
        let estimate = |j: usize| {
            let variances = diagonals.index_axis(Axis(2), j).iter().map(|x| x.recip()).collect();
            progress.check().map(|()| summariser.estimate(&Series::dense(variances)))
        };
        (0..slots.len()).into_par_iter().map(estimate).collect()
    }

    /// The summary of every parameter and edge.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The weight and the evidence of every pair, in the order (0, 1), (0, 2), ….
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
        let plan = &self.plan;
        let mut warnings =
            self.posterior().warnings(&self.summary, plan.sampler_settings(), plan.schema());
        if let Some(engine) = plan.engine() {
            let doubts =
                zratio::doubts(engine.constants(), self.chains.iter().filter_map(Chain::zratio));
            warnings.extend(doubts.map(|(message, option)| Warning {
                check: Check::ZRatio,
                message,
                option: Some(option),
            }));
        }
        warnings
    }
}
