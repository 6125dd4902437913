//! One answer for a whole family of indicators: is any of them on?

use std::ops::Range;

use crate::error::{Result, require};
use crate::fit::{AnyPlan, Fit, Plan, Rounds};
use crate::math::logit;
use crate::posterior::{Criteria, Estimate, Verdict, Warning};
use crate::prior::{Beta, EdgePrior};
use crate::progress::Progress;
use crate::settings::{ModelSettings, SamplerSettings};

/// The evidence that a network has any edge among its tested pairs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AnyEdge {
    /// The log Bayes factor for "some pair" against "none". Known pairs do not count.
    pub log_bf: f64,
    /// Its Monte Carlo standard error. It is `None` if the chains never left one side: the true log
    /// Bayes factor is then further from zero than `log_bf`, with about 95% confidence.
    pub mcse: Option<f64>,
    /// The posterior probability of 0, 1, 2, … pairs, up to the most that was drawn.
    pub counts: Vec<f64>,
    /// Reasons to doubt the chains that gave the Bayes factor.
    pub warnings: Vec<Warning>,
}

impl AnyEdge {
    /// [`Verdict::Present`] for some pair, [`Verdict::Absent`] for none, and else undecided.
    pub fn verdict(&self, evidence_threshold: f64) -> Verdict {
        Criteria::from(evidence_threshold).by_bayes_factor(self.log_bf)
    }

    /// The test of a `family` of `fit`. `with_prior` gives the settings of the new chains, in which the
    /// family has the [prior that is passed](Self::under_sparse_prior).
    pub(crate) fn test(
        fit: &Fit,
        family: Range<usize>,
        with_prior: impl FnOnce(EdgePrior) -> ModelSettings,
        (iter, seed): (Option<usize>, u64),
        progress: &Progress,
    ) -> Result<Self> {
        let plan = fit.plan();
        fit.require_rows("the overall test")?;
        let known = plan.model_settings().known_edges(plan.table())?;
        let sparse_plan = |prior| {
            let model = ModelSettings { edge_selection: true, ..with_prior(prior) };
            let iter = iter.unwrap_or(SamplerSettings::ITER);
            let sampler = SamplerSettings { iter, seed, ..plan.sampler_settings().clone() };
            Plan::for_refit(plan.table().clone(), model, &sampler, &[], progress)?
                .for_worst_pair(family.clone())
        };
        Self::under_sparse_prior((family.clone(), known), sparse_plan, iter, progress)
    }

    /// Runs the chains of a `sparse_plan`, for `iter` draws or until they converge. In it, the `family`
    /// has the prior that is passed: Beta-Bernoulli(1, E) for its E pairs that are not `known`. No edge
    /// then has a prior probability of ½, so the Bayes factor is the posterior odds.
    pub(crate) fn under_sparse_prior<P: AnyPlan + Clone>(
        (family, mut known): (Range<usize>, Vec<(usize, bool)>),
        sparse_plan: impl FnOnce(EdgePrior) -> Result<P>,
        iter: Option<usize>,
        progress: &Progress,
    ) -> Result<Self> {
        known.retain(|(indicator, _)| family.contains(indicator));
        let tested = family.len() - known.len();
        require(tested > 0, "fit", "must leave a pair to test", tested)?;
        let plan = sparse_plan(EdgePrior::BetaBernoulli(Beta { alpha: 1.0, beta: tested as f64 }))?;
        let sparse = Rounds::new(iter, None).run(&plan, progress)?;
        let forced = known.iter().filter(|&&(_, is_forced)| is_forced).count() as u32;
        let edges = sparse.posterior().edge_counts_among(family);
        let sizes: Vec<u32> = edges.iter().map(|all| all - forced).collect();
        let (log_bf, mcse) = log_odds_of_any(&sparse, &sizes);
        let mut counts = vec![0.0; sizes.iter().max().map_or(0, |&most| most as usize + 1)];
        sizes.iter().for_each(|&size| counts[size as usize] += (sizes.len() as f64).recip());
        Ok(Self { log_bf, mcse, counts, warnings: sparse.warnings() })
    }
}

fn log_odds_of_any(fit: &Fit<impl AnyPlan>, sizes: &[u32]) -> (f64, Option<f64>) {
    let summariser = fit.posterior().summariser();
    let estimate = |value: fn(u32) -> f64| summariser.dense(sizes.iter().copied().map(value));
    let Estimate { mean, mcse, .. } = estimate(|size| f64::from(size > 0));
    if 0.0 < mean && mean < 1.0 {
        return (logit(mean), Some(mcse / (mean * (1.0 - mean))));
    }
    // What no draw shows can still have a probability of three over their effective number.
    let draws = estimate(f64::from).ess.min(sizes.len() as f64);
    ((draws / 3.0).ln().max(0.0).copysign(mean - 0.5), None)
}
