//! The posterior predictive check of a fit over time.

use super::ensemble::FittedRows;
use super::statistics::StudyFrame;
use super::{TemporalEnsemble, TemporalStatistic};
use crate::error::Result;
use crate::fit::Inference;
use crate::predictive::PredictiveCheck;
use crate::progress::Progress;
use crate::temporal::TemporalPlan;

/// Compares the study with a [replicate](TemporalEnsemble::replicate) from each of at most `draws`
/// posterior draws.
///
/// The people of a replicate are new. So it tests what the model says of how people differ, which
/// replicates of the same people, with their fitted parameters, could hardly fail.
pub fn check(
    fit: &Inference<TemporalPlan>,
    draws: usize,
    seed: u64,
    progress: &Progress,
) -> Result<PredictiveCheck<TemporalStatistic>> {
    let plan = fit.plan();
    let (rows, frame) = (FittedRows::of(plan, "the predictive check")?, StudyFrame::of(plan)?);
    let ensemble = TemporalEnsemble::of_fit(fit, Some(draws))?;
    let replicates = ensemble.map(seed, progress, |population, rng| {
        let families = frame.statistics(&ensemble.answers_at(population, &rows, rng, progress)?);
        Ok(Vec::from_iter(families.into_iter().map(|(_, statistics)| statistics)))
    })?;
    let data = Vec::from_iter(plan.table().columns().iter().map(|column| column.values.clone()));
    Ok(PredictiveCheck::of(frame.statistics(&data), &replicates))
}
