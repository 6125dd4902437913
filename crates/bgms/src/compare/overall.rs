//! One answer for a whole comparison: does any pair differ?

use ndarray::{Array2, Axis};

use super::Difference;
use super::differences::summarise;
use crate::analyses::{AnyEdge, Measure, centrality};
use crate::error::{Error, Result};
use crate::fit::Fit;
use crate::pairs::{pair_count, pairs};
use crate::pool::enter;
use crate::posterior::{Criteria, Estimate, Verdict, Warning};
use crate::progress::Progress;
use crate::settings::ModelSettings;

/// The evidence that the networks of a comparison differ anywhere, and their global strengths.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Overall {
    /// The log Bayes factor for "some pair differs" against "none does". Known pairs do not count.
    pub log_bf: f64,
    /// Its Monte Carlo standard error. It is `None` if the chains never left one side: the true log
    /// Bayes factor is then further from zero than `log_bf`, with about 95% confidence.
    pub mcse: Option<f64>,
    /// The posterior probability that 0, 1, 2, … pairs differ, up to the most that was drawn.
    pub counts: Vec<f64>,
    /// Each group's sum of the sizes of its standardised weights, in the draws of the comparison itself.
    pub strengths: Vec<Estimate>,
    /// The strength of each group less that of each earlier one.
    pub strength_differences: Vec<([usize; 2], Difference)>,
    /// Reasons to doubt the chains that gave the Bayes factor.
    pub warnings: Vec<Warning>,
}

impl Overall {
    /// [`Verdict::Present`] if the groups differ, [`Verdict::Absent`] if they are equal, and else undecided.
    pub fn verdict(&self, evidence_threshold: f64) -> Verdict {
        Criteria::from(evidence_threshold).by_bayes_factor(self.log_bf)
    }
}

/// Runs new chains, of `iter` draws or until they converge, under Beta-Bernoulli(1, E) for
/// the E pairs that are tested. No difference then has a prior probability of ½, so the Bayes factor
/// is the posterior odds. Main effects differ freely in them. Under weights or clusters, they have
/// a design effect that suffices for the pair whose difference is least sure.
pub fn overall(fit: &Fit, iter: Option<usize>, seed: u64, progress: &Progress) -> Result<Overall> {
    enter!(fit.pool, overall(fit, iter, seed, progress));
    let (plan, mut model) = (fit.plan(), fit.plan().model_settings().clone());
    let Some(comparison) = &mut model.comparison else {
        return Err(Error::argument("fit", "must compare groups"));
    };
    let groups = comparison.groups.len();
    if std::mem::take(&mut comparison.main_difference_selection) {
        comparison.main_difference_slab = None;
    }
    let family = 0..pair_count(plan.table().columns().len());
    let with_prior = |edge_prior| ModelSettings { edge_prior, ..model };
    let AnyEdge { log_bf, mcse, counts, warnings } =
        AnyEdge::test(fit, family, with_prior, (iter, seed), progress)?;

    let strengths = global_strengths(fit, groups, progress)?;
    let ends: Vec<[usize; 2]> = pairs(groups).map(|(a, b)| [b, a]).collect();
    let differences = Array2::from_shape_fn((strengths.nrows(), ends.len()), |(draw, k)| {
        strengths[(draw, ends[k][0])] - strengths[(draw, ends[k][1])]
    });
    let differences = summarise(fit, &differences, progress)?;
    let strength_differences = ends.into_iter().zip(differences).collect();
    let strengths = fit.posterior().summarise_columns(strengths.view(), progress)?;
    Ok(Overall { log_bf, mcse, counts, strengths, strength_differences, warnings })
}

/// Draw × group.
fn global_strengths(fit: &Fit, groups: usize, progress: &Progress) -> Result<Array2<f64>> {
    let mut strengths = Array2::zeros((fit.posterior().total(), groups));
    for (group, mut strength) in strengths.axis_iter_mut(Axis(1)).enumerate() {
        let by_variable =
            centrality(&fit.group(group, progress)?, Measure::default(), progress)?.draws;
        strength.assign(&(0.5 * by_variable.sum_axis(Axis(1))));
    }
    Ok(strengths)
}
