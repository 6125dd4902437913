//! The posterior predictive check, which compares the data with data sets simulated from the fit.

use ndarray::{ArrayView1, ArrayView2, Axis};

use super::rows::Rows;
use super::simulate::Simulator;
use super::{Interval, Variable, quantile, sorted};
use crate::error::{Result, require};
use crate::fit::Inference;
use crate::kernel::Matrix;
use crate::pairs::pair_count;
use crate::pool::enter;
use crate::progress::Progress;
use crate::random;

/// The quantiles of each continuous variable that are checked.
pub const QUANTILES: [f64; 7] = [0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99];

/// The most statistics that are kept over all replicates: 2 GB of them.
const MOST_STATISTICS: usize = 250_000_000;

/// Statistics of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Statistic {
    /// The share of each category, for each discrete variable in turn.
    Proportions,
    /// The [`QUANTILES`], for each continuous variable in turn.
    Quantiles,
    /// Spearman's correlation of each pair; zero if a variable is constant.
    Correlations,
    /// The share of each sum 0, 1, … of the codes, if at least two variables are discrete.
    SumScores,
}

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
/// replicate has the size and the covariates of the data. Missing cells are first drawn from the
/// model.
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
    const FAMILIES: [Statistic; 4] = [
        Statistic::Proportions,
        Statistic::Quantiles,
        Statistic::Correlations,
        Statistic::SumScores,
    ];
    let (at_means, ensemble) = (fit.at_means(progress)?, fit.ensemble(draws, progress)?);
    let (rows, variables) = (Rows::of(fit, None)?, &at_means.variables);
    let values = at_means.complete(rows.values.view(), seed, progress)?;
    let completed = Rows { values, weights: rows.weights.clone() }.unweighted();
    let observed = FAMILIES.map(|family| family.of(variables, completed.view()));
    let (count, ratios) =
        (rows.weights.len(), fit.plan().design_effect().map(|effect| &effect.tested));
    let size = |family: Statistic| match ratios {
        None => count,
        Some(ratios) if family == Statistic::Correlations => {
            (count as f64 / ratios.pairs).ceil() as usize
        }
        Some(ratios) => (count as f64 / ratios.means).ceil() as usize,
    };
    let largest = FAMILIES.into_iter().map(size).fold(2, usize::max);
    let most = MOST_STATISTICS / observed.iter().map(Vec::len).sum::<usize>();
    let requirement = format!("must be at most {most} for this many variables");
    require(ensemble.count() <= most, "ndraws", &requirement, draws)?;

    ensemble.member(0).prepare_correction(progress)?;
    let replicates = ensemble.map("simulating", progress, |k, joint| {
        let mut rng = random::stream(seed, k as u64);
        let mut replicate =
            if ratios.is_some() { rows.draw(largest, &mut rng)? } else { rows.values.clone() };
        let joint = joint.corrected(progress)?;
        let simulator = Simulator::new(&joint, replicate.view(), 0, &mut rng, progress)?;
        simulator.fill(replicate.view_mut(), &mut rng, progress, || Ok(()))?;
        Ok(FAMILIES.map(|family| {
            family.of(variables, replicate.view().split_at(Axis(0), size(family).max(2)).0)
        }))
    })?;
    Ok(PredictiveCheck::of(FAMILIES.into_iter().zip(observed), &replicates))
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

impl Statistic {
    fn of(self, variables: &[Variable], values: ArrayView2<'_, f64>) -> Vec<f64> {
        let columns = variables.iter().map(|variable| variable.categories()).zip(values.columns());
        let discrete = columns.clone().filter_map(|(count, column)| Some((count?, column)));
        match self {
            Self::Proportions => discrete.flat_map(|(count, codes)| shares(count, codes)).collect(),
            Self::Quantiles => (columns.filter(|(count, _)| count.is_none()))
                .flat_map(|(_, column)| quantiles(column.iter().copied()))
                .collect(),
            Self::Correlations => {
                let mut ranks = Matrix::zeros(variables.len(), values.nrows());
                for (i, (count, column)) in columns.enumerate() {
                    unit_ranks(count, column, &mut ranks.row_mut(i)[..values.nrows()]);
                }
                let mut correlations = Vec::with_capacity(pair_count(variables.len()));
                for i in 0..variables.len() {
                    ranks.dot_rows(i + 1..variables.len(), ranks.row(i), |_, r| {
                        correlations.push(r)
                    });
                }
                correlations
            }
            Self::SumScores if discrete.clone().count() < 2 => Vec::new(),
            Self::SumScores => {
                let (mut sums, mut top) = (ndarray::Array1::zeros(values.nrows()), 0);
                for (count, codes) in discrete {
                    sums += &codes;
                    top += count - 1;
                }
                shares(top + 1, sums.view())
            }
        }
    }
}

/// The [`QUANTILES`] of some `values`.
pub(crate) fn quantiles(values: impl IntoIterator<Item = f64>) -> [f64; QUANTILES.len()] {
    let values = sorted(values);
    QUANTILES.map(|probability| quantile(&values, probability))
}

/// The share of each of the `count` codes.
pub(crate) fn shares(count: usize, codes: ArrayView1<'_, f64>) -> Vec<f64> {
    let mut counts = vec![0usize; count];
    codes.iter().for_each(|&code| counts[code as usize] += 1);
    counts.into_iter().map(|count| count as f64 / codes.len() as f64).collect()
}

/// Writes the mid-ranks of a column, centred and scaled to length 1.
fn unit_ranks(categories: Option<usize>, column: ArrayView1<'_, f64>, out: &mut [f64]) {
    // A mid-rank less the mean rank is (rows below − rows above)/2.
    if let Some(count) = categories {
        let shares = shares(count, column);
        let rank = |c: usize| shares[..c].iter().sum::<f64>() - shares[c + 1..].iter().sum::<f64>();
        let ranks: Vec<f64> = (0..count).map(rank).collect();
        out.iter_mut().zip(column).for_each(|(out, &code)| *out = ranks[code as usize]);
    } else {
        let mut order: Vec<(f64, usize)> = column.iter().copied().zip(0..).collect();
        order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut below = 0;
        for tied in order.chunk_by(|a, b| a.0 == b.0) {
            let above = order.len() - below - tied.len();
            tied.iter().for_each(|&(_, row)| out[row] = below as f64 - above as f64);
            below += tied.len();
        }
    }
    let length = out.iter().map(|rank| rank * rank).sum::<f64>().sqrt();
    if length > 0.0 {
        out.iter_mut().for_each(|rank| *rank /= length);
    }
}
