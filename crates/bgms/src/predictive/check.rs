//! The posterior predictive check, which compares the data with data sets simulated from the fit.

use ndarray::{ArrayViewMut2, Axis};
use rayon::prelude::*;

use super::by_row::ByRow;
use super::rows::Rows;
use super::simulate::Simulator;
use super::statistics::CheckedStatistics;
use super::{Interval, Statistic};
use crate::error::{Result, require};
use crate::fit::Inference;
use crate::pool::enter;
use crate::progress::Progress;
use crate::random::{self, Stream};

/// The most statistics that are kept over all replicates: 2 GB of them.
const MOST_STATISTICS: usize = 250_000_000;

/// The statistics of a family in the data and in the replicates.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StatisticCheck<Family = Statistic> {
    /// The family.
    pub family: Family,
    /// The statistics of the data.
    pub observed: Vec<f64>,
    /// The distribution of each statistic over the replicates.
    pub predicted: Vec<Interval>,
    /// The share of all the data sets, the observed one included, that are at least as far from
    /// their common mean as the observed one. Distance is the sum of the squared standardised
    /// statistics.
    pub p_value: f64,
}

/// The outcome of [`check`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PredictiveCheck<Family = Statistic> {
    /// The number of simulated data sets.
    pub replicates: usize,
    /// One for each family that has any statistics.
    pub families: Vec<StatisticCheck<Family>>,
}

impl<Family> PredictiveCheck<Family> {
    /// Compares the `observed` statistics of each family with those that each of the `replicates`
    /// has at the same place.
    pub(crate) fn of(
        observed: impl IntoIterator<Item = (Family, Vec<f64>)>,
        replicates: &[impl AsRef<[Vec<f64>]>],
    ) -> Self {
        let compare = |(f, (family, observed)): (usize, (Family, Vec<f64>))| {
            let replicates =
                Vec::from_iter(replicates.iter().map(|all| all.as_ref()[f].as_slice()));
            let interval = |k: usize| Interval::of(replicates.iter().map(|replicate| replicate[k]));
            StatisticCheck {
                family,
                predicted: (0..observed.len()).map(interval).collect(),
                p_value: p_value(&observed, &replicates),
                observed,
            }
        };
        let families = observed.into_iter().enumerate().filter(|(_, (_, found))| !found.is_empty());
        Self { replicates: replicates.len(), families: families.map(compare).collect() }
    }
}

/// Compares the fitted rows with a replicate from each of at most `draws` posterior draws. A
/// replicate has the size and the covariates of the data, so each row keeps its moderators. Missing
/// cells are first drawn from the model.
///
/// Under weights or clusters, the statistics of the data are weighted, and those of a replicate
/// come from the data's effective number of rows for that family.
pub fn check(
    fit: &Inference,
    draws: usize,
    seed: u64,
    progress: &Progress,
) -> Result<PredictiveCheck> {
    enter!(fit.pool, check(fit, draws, seed, progress));
    if let Some(source) = ByRow::of(fit)? {
        let (Rows { values, weights }, parameters) =
            (Rows::of(fit, None)?, source.parameters(Some(draws))?);
        let rows = Rows { values: source.complete(values, seed, progress)?, weights };
        let redraw = |k: usize, values: ArrayViewMut2<'_, f64>, rng: &mut Stream| {
            source.replicate(values, &parameters[k], rng, progress)
        };
        return compare(fit, rows, (parameters.len(), seed), redraw, progress);
    }
    let (at_means, ensemble) = (fit.at_means(progress)?, fit.ensemble(draws, progress)?);
    let Rows { values, weights } = Rows::of(fit, None)?;
    let rows = Rows { values: at_means.complete(values.view(), seed, progress)?, weights };
    ensemble.member(0).prepare_correction(progress)?;
    let redraw = |k: usize, values: ArrayViewMut2<'_, f64>, rng: &mut Stream| {
        Simulator::new(&ensemble.member(k), values.view(), 0, rng, progress)?.fill(
            values,
            rng,
            progress,
            || Ok(()),
        )
    };
    compare(fit, rows, (ensemble.count(), seed), redraw, progress)
}

/// Compares complete `rows` with so many `replicates`. `redraw` makes the one with some number, by
/// replacing the variables of rows that it is given.
fn compare(
    fit: &Inference,
    rows: Rows,
    (replicates, seed): (usize, u64),
    redraw: impl Fn(usize, ArrayViewMut2<'_, f64>, &mut Stream) -> Result<()> + Sync,
    progress: &Progress,
) -> Result<PredictiveCheck> {
    let (statistics, effect) = (CheckedStatistics::new(fit.plan()), fit.plan().design_effect());
    let unweighted = rows.clone().unweighted();
    let observed =
        CheckedStatistics::FAMILIES.map(|family| statistics.of(family, unweighted.view()));
    let size = |family: Statistic| {
        let ratio = effect.map_or(1.0, |effect| match family {
            Statistic::Correlations => effect.tested.pairs,
            // The design effect was raised to suffice for every unordered edge.
            Statistic::Associations | Statistic::ByModerator => {
                effect.tested.pairs.max(effect.value)
            }
            _ => effect.tested.means,
        });
        ((rows.weights.len() as f64 / ratio).ceil() as usize).max(2)
    };
    let largest = CheckedStatistics::FAMILIES.into_iter().map(size).fold(2, usize::max);
    let most = MOST_STATISTICS / observed.iter().map(Vec::len).sum::<usize>();
    let requirement = format!("must be at most {most} for this many variables");
    require(replicates <= most, "ndraws", &requirement, replicates)?;

    let replicate = |k: usize| {
        let mut rng = random::stream(seed, k as u64);
        let mut values =
            if effect.is_some() { rows.draw(largest, &mut rng)? } else { rows.values.clone() };
        redraw(k, values.view_mut(), &mut rng)?;
        let of = |family| statistics.of(family, values.view().split_at(Axis(0), size(family)).0);
        progress.step().map(|()| CheckedStatistics::FAMILIES.map(of))
    };
    progress.begin("simulating", replicates);
    let found: Vec<_> = (0..replicates).into_par_iter().map(replicate).collect::<Result<_>>()?;
    Ok(PredictiveCheck::of(CheckedStatistics::FAMILIES.into_iter().zip(observed), &found))
}

/// The observed data count as one more replicate, which makes this uniform if the model is right.
fn p_value(observed: &[f64], replicates: &[&[f64]]) -> f64 {
    let sets: Vec<&[f64]> = [observed].into_iter().chain(replicates.iter().copied()).collect();
    let (count, mut distances) = (sets.len() as f64, vec![0.0; sets.len()]);
    for k in 0..observed.len() {
        let mean = sets.iter().map(|set| set[k]).sum::<f64>() / count;
        let squares = sets.iter().map(|set| (set[k] - mean).powi(2));
        let total: f64 = squares.clone().sum();
        if total > 0.0 {
            distances.iter_mut().zip(squares).for_each(|(sum, square)| *sum += square / total);
        }
    }
    distances.iter().filter(|&&distance| distance >= distances[0]).count() as f64 / count
}
