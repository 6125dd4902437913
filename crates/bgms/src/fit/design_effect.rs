//! How much less the rows of a weighted or clustered sample tell than independent ones would.
//!
//! With G clusters among n rows, the jackknife variance of an estimate r is
//!
//! V = (1 − 1/G) Σ_c (r₋c − r)².
//!
//! A likelihood that is divided by d takes the sample for n/d independent rows, each given d times.
//! If it were, the same jackknife would give d·U, where
//!
//! U = (1 − d/n) Σ_v w_v (r₋v − r)²/d²
//!
//! and r₋v lacks d units of the weight of row v. The design effect is the d that equals the mean of
//! V/U over the pairs. Both sums overstate a variance alike in small samples, so their ratio does
//! not. It is exactly k if each cluster is one row, k times over.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::change_effects;
use super::jackknife::{Jackknife, Offsets, Omission};
use crate::data::{Estimand, ScoreRange, Table};
use crate::error::{Error, Result, require};
use crate::kernel::add_scaled;
use crate::model::Parameter;
use crate::pairs::pairs;
use crate::progress::Progress;
use crate::settings::ModelSettings;

/// A parameter whose ratio V/U is up to this multiple of d keeps its draws. Its 95% interval then
/// still covers 92%, and smaller differences are mostly noise.
const TOLERATED: f64 = 1.25;

/// The least d of the deviations between strata. Clusters that span strata can take it below 1.
const LEAST_IF_PAIRED: f64 = 0.1;

/// What the weights and clusters of a table cost.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DesignEffect {
    /// d, by which the log likelihood is divided. It is that of the parameters that are tested or,
    /// with moderators, of the family of them that the data tell most about.
    pub value: f64,
    /// The lowest and the highest of the pairs' ratios V/U.
    pub range: [f64; 2],
    /// The number of pairs whose ratio is so far above d that the variance of their draws is inflated.
    pub widened: usize,
    /// The design effects of the estimand that is tested.
    pub(crate) tested: Ratios,
    /// The model's other estimands, each with its design effects.
    pub(super) others: Vec<(Estimand, Ratios)>,
    /// For each moderator and pair, what the variance of its change is multiplied by beyond d.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) of_changes: Vec<f64>,
}

/// The design effects of one estimand.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ratios {
    /// For each parameter of a network, what its variance is multiplied by beyond d.
    pub inflation: Vec<f64>,
    /// The mean over the pairs.
    pub pairs: f64,
    /// The largest among the means of the columns.
    pub means: f64,
    /// For each column, the design effect of its mean given the other columns.
    pub residuals: Vec<f64>,
}

impl DesignEffect {
    /// `None` if the rows are independent and of equal weight.
    pub(super) fn measure(
        table: &Table,
        model: &ModelSettings,
        progress: &Progress,
    ) -> Result<Option<Self>> {
        let is_clustered = table.design().cluster_count().is_some_and(|count| count < table.rows());
        if table.weights().is_none() && !is_clustered {
            return Ok(None);
        }
        let numeric = table.dummy_coded()?;
        let jackknife = StrataJackknife::new(&numeric.table, model, progress)?;
        let may_be_paired = is_clustered && jackknife.estimands[0] == Estimand::Deviations;
        let least = if may_be_paired { LEAST_IF_PAIRED } else { 1.0 };
        let offsets = Offsets::new(table);
        let pooled = |squares: Squares| {
            Vec::from_iter(squares.into_iter().map(|sums| offsets.pooled(sums, &numeric.owners)))
        };
        let found = pooled(jackknife.by_cluster(progress)?);
        let (mut value, mut ratios) = (1.0, Vec::new());
        for _ in 0..12 {
            let assumed = pooled(jackknife.by_row(value, progress)?);
            let divided =
                |(v, u): (&Vec<f64>, Vec<f64>)| v.iter().zip(u).map(|(v, u)| v / u).collect();
            ratios = found.iter().zip(assumed).map(divided).collect::<Vec<Vec<f64>>>();
            let next = mean_of_pairs(&ratios[0], offsets).clamp(least, 0.5 * table.rows() as f64);
            if (std::mem::replace(&mut value, next) / next - 1.0).abs() < 2e-3 {
                break;
            }
        }
        // Each family gets its own design effect: the least is d, and the others are inflated.
        let changes =
            change_effects::ratios(&numeric, model.moderators(), &jackknife.fits[0], progress)?;
        let least = if is_clustered { LEAST_IF_PAIRED } else { 1.0 };
        let means = changes.iter().map(|ratios| mean_of_pairs(ratios, offsets).max(least));
        value = means.filter(|&mean| TOLERATED * mean < value).fold(value, f64::min);
        // An edge with many weights would take any excess variance in them for evidence, and its
        // size cannot be inflated afterwards. So d must suffice for all that is estimated of it.
        let is_block = |&(_, (a, b)): &(_, (usize, usize))| {
            table.columns()[a].is_unordered() || table.columns()[b].is_unordered()
        };
        let by_pair =
            ratios.iter().chain(&changes).flat_map(|set| set.iter().zip(pairs(offsets.columns)));
        let needed = by_pair.filter(is_block).map(|(ratio, _)| (ratio / TOLERATED).next_up());
        let needed = needed.filter(|d| d.is_finite());
        value = needed.fold(value, f64::max).min(value.max(0.5 * table.rows() as f64));
        let (rows, terms) = (table.rows() as f64 / value, table.terms().len());
        let requirement =
            format!("must have at most half as many terms as the {rows:.0} effective rows");
        require(2.0 * terms as f64 <= rows, "covariates", &requirement, terms)?;

        let changes = changes.concat();
        let pairs = [&ratios[0][..offsets.pairs()], &changes].concat();
        let drawn = DrawnCells::new(table, value);
        let mut all = ratios.iter().map(|set| Ratios::new(set, value, table, &drawn));
        Ok(all.next().map(|tested| Self {
            value,
            range: [f64::min, f64::max]
                .map(|extreme| pairs.iter().copied().fold(f64::NAN, extreme)),
            widened: pairs.iter().filter(|&&ratio| excess(ratio, value) > 1.0).count(),
            tested,
            others: jackknife.estimands[1..].iter().copied().zip(all).collect(),
            of_changes: changes.iter().map(|&ratio| excess(ratio, value)).collect(),
        }))
    }

    /// The design effect of the first family of indicators, which is d unless there are moderators.
    pub(super) fn of_network(&self) -> f64 {
        if self.of_changes.is_empty() { self.value } else { self.tested.pairs }
    }

    fn ratios(&self, estimand: Estimand) -> &Ratios {
        self.others.iter().find(|other| other.0 == estimand).map_or(&self.tested, |other| &other.1)
    }

    /// What the variance of an `estimand` of a network's `parameter` is multiplied by.
    pub(super) fn inflation(&self, parameter: usize, estimand: Estimand) -> f64 {
        self.ratios(estimand).inflation.get(parameter).copied().unwrap_or(1.0)
    }

    /// This design effect with d raised until a parameter that has this `inflation` needs none.
    pub(super) fn tolerating(&self, inflation: f64) -> Self {
        let multiple = (inflation / TOLERATED).max(1.0);
        let mut larger = Self { value: multiple * self.value, ..self.clone() };
        for ratios in larger.others.iter_mut().map(|other| &mut other.1).chain([&mut larger.tested])
        {
            ratios.inflation.iter_mut().for_each(|ratio| *ratio = (*ratio / multiple).max(1.0));
        }
        larger.of_changes.iter_mut().for_each(|ratio| *ratio = (*ratio / multiple).max(1.0));
        larger
    }

    /// The design effect of one stratum alone, as a network.
    pub(super) fn of_stratum(&self, stratum: usize) -> Self {
        Self {
            tested: self.ratios(Estimand::Stratum(stratum)).clone(),
            others: Vec::new(),
            of_changes: Vec::new(),
            ..*self
        }
    }
}

impl Ratios {
    fn new(ratios: &[f64], value: f64, table: &Table, drawn: &DrawnCells) -> Self {
        let offsets = Offsets::new(table);
        let inflation = |parameter| {
            let by_design = offsets.of(parameter, table).map_or(1.0, |k| excess(ratios[k], value));
            by_design * drawn.inflation(parameter)
        };
        let columns = 0..offsets.columns;
        Self {
            inflation: Parameter::all(table).into_iter().map(inflation).collect(),
            pairs: mean_of_pairs(ratios, offsets).max(1.0),
            means: columns.clone().map(|k| ratios[offsets.marginal(k, 0)]).fold(1.0, f64::max),
            residuals: columns.map(|k| ratios[offsets.conditional(k, 0)].max(1.0)).collect(),
        }
    }
}

/// What clusters do to the cells that the chains draw, because they are missing or censored.
///
/// Each is drawn by itself, as if its row were independent, so their noise lacks the clusters' part
/// d of the design effect. If such cells hide a share F of the information on a weight, the variance
/// of its draws is then (1 + F/d)/(1 + F) of what it should be.
struct DrawnCells {
    /// By column, the share of its variance that is not observed.
    hidden: Vec<f64>,
    cluster_effect: f64,
}

impl DrawnCells {
    fn new(table: &Table, design_effect: f64) -> Self {
        let rows = table.rows() as f64;
        let hidden = |column: usize| {
            let variance = |(row, range): (usize, Option<ScoreRange>)| {
                table.weight(row) * range.map_or(1.0, ScoreRange::variance)
            };
            table.unknown_cells(column).map(variance).sum::<f64>() / rows
        };
        let hidden = (0..table.columns().len()).map(hidden).collect();
        // A drawn cell does enter with its row's weight, so Kish's part of the effect is in its noise.
        Self { hidden, cluster_effect: design_effect / table.kish_factor() }
    }

    /// The variance inflation that makes up for the missing noise, if it widens an interval by 5%.
    fn inflation(&self, parameter: Parameter) -> f64 {
        let Parameter::Weight { a, b } = parameter else { return 1.0 };
        let hidden = 1.0 - (1.0 - self.hidden[a]) * (1.0 - self.hidden[b]);
        let ratio = (1.0 + hidden) / (1.0 + hidden / self.cluster_effect);
        if ratio > 1.1 { ratio } else { 1.0 }
    }
}

/// The mean of the pairs' finite ratios. A ratio is not finite where no row has any influence.
fn mean_of_pairs(ratios: &[f64], offsets: Offsets) -> f64 {
    let known = ratios[..offsets.pairs()].iter().filter(|ratio| ratio.is_finite());
    match known.clone().count() {
        0 => 1.0,
        count => known.sum::<f64>() / count as f64,
    }
}

fn excess(ratio: f64, value: f64) -> f64 {
    Some(ratio / value).filter(|excess| excess.is_finite() && *excess > TOLERATED).unwrap_or(1.0)
}

/// Sums of squared changes, for each estimand and each statistic.
type Squares = Vec<Vec<f64>>;

/// The jackknives of all strata, which lose a cluster together.
struct StrataJackknife {
    fits: Vec<Jackknife>,
    estimands: Vec<Estimand>,
    /// For each member of each cluster, its stratum and its row there.
    clusters: Vec<Vec<(usize, usize)>>,
}

impl StrataJackknife {
    fn new(table: &Table, model: &ModelSettings, progress: &Progress) -> Result<Self> {
        let strata = model.strata();
        let parts = strata.split(table)?;
        for (name, part) in strata.names.iter().zip(&parts) {
            if let Some(count @ ..3) = part.design().cluster_count() {
                let problem = format!("must give each group 3 clusters, but {name:?} has {count}");
                return Err(Error::argument("cluster", problem));
            }
        }
        let mut clusters = BTreeMap::<_, Vec<_>>::new();
        for (row, member) in strata.locate(table.rows())?.into_iter().enumerate() {
            let cluster = table.design().clusters.as_ref().map_or(row, |numbers| numbers[row]);
            clusters.entry(cluster).or_default().push(member);
        }
        let fits =
            parts.iter().map(|part| Jackknife::new(part, progress)).collect::<Result<_>>()?;
        Ok(Self { fits, estimands: model.estimands(), clusters: clusters.into_values().collect() })
    }

    /// The variances V, from leaving out each cluster.
    fn by_cluster(&self, progress: &Progress) -> Result<Squares> {
        let share = 1.0 - (self.clusters.len() as f64).recip();
        self.sum(&self.clusters, progress, |members, work| {
            for (stratum, (fit, work)) in self.fits.iter().zip(work).enumerate() {
                let rows = members.iter().filter(|member| member.0 == stratum);
                fit.omit(rows.map(|&(_, row)| (row, fit.weights[row])), 1.0 - 1e-9, work);
            }
            share
        })
    }

    /// The variances U at a design effect of `value`. That many units can exceed all the weight of a
    /// rare level, so leverages are capped.
    fn by_row(&self, value: f64, progress: &Progress) -> Result<Squares> {
        let rows: Vec<(usize, usize)> = self.clusters.concat();
        let share = (1.0 - value / rows.len() as f64) / (value * value);
        self.sum(&rows, progress, |&(stratum, row), work| {
            let others = work.iter_mut().enumerate().filter(|(other, _)| *other != stratum);
            others.for_each(|(_, other)| other.changes.fill(0.0));
            self.fits[stratum].omit([(row, value)].into_iter(), 0.5, &mut work[stratum]);
            share * self.fits[stratum].weights[row]
        })
    }

    /// Sums over `units`. `omit` leaves one out of every stratum, and returns its weight in the sum.
    fn sum<T: Sync>(
        &self,
        units: &[T],
        progress: &Progress,
        omit: impl Fn(&T, &mut [Omission]) -> f64 + Sync,
    ) -> Result<Squares> {
        /// A fixed number keeps the rounding the same on any number of threads.
        const PARTS: usize = 16;
        let zeros = vec![vec![0.0; self.fits[0].offsets.count()]; self.estimands.len()];
        let part = |units: &[T]| {
            let mut work: Vec<Omission> = self.fits.iter().map(Jackknife::omission).collect();
            let mut squares = zeros.clone();
            for unit in units {
                progress.check()?;
                self.add_squares(omit(unit, &mut work), &work, &mut squares);
            }
            Ok(squares)
        };
        let parts: Vec<Squares> =
            units.par_chunks(units.len().div_ceil(PARTS)).map(part).collect::<Result<_>>()?;
        let mut total = zeros;
        for part in parts {
            total.iter_mut().zip(part).for_each(|(sum, more)| add_scaled(sum, 1.0, &more));
        }
        Ok(total)
    }

    /// Adds `weight` times the squared change in each estimand of each statistic to its sum.
    fn add_squares(&self, weight: f64, strata: &[Omission], squares: &mut Squares) {
        let means = LazyCell::new(|| {
            let mut sums = strata[0].changes.clone();
            strata[1..].iter().for_each(|stratum| add_scaled(&mut sums, 1.0, &stratum.changes));
            Vec::from_iter(sums.into_iter().map(|sum| sum / strata.len() as f64))
        });
        let add = |(sum, change): (&mut f64, &f64)| *sum += weight * change * change;
        for (estimand, sums) in self.estimands.iter().zip(squares) {
            match *estimand {
                Estimand::Stratum(k) => sums.iter_mut().zip(&strata[k].changes).for_each(add),
                Estimand::Mean => sums.iter_mut().zip(&*means).for_each(add),
                Estimand::Deviations => {
                    for (k, (sum, mean)) in sums.iter_mut().zip(&*means).enumerate() {
                        let square = |stratum: &Omission| (stratum.changes[k] - mean).powi(2);
                        *sum += weight * strata.iter().map(square).sum::<f64>();
                    }
                }
            }
        }
    }
}
