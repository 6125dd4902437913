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

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::jackknife::{Omission, Places, Sample};
use crate::data::{Estimand, ScoreRange, Strata, Table};
use crate::error::{Error, Result, require};
use crate::kernel::add_scaled;
use crate::model::Parameter;
use crate::progress::Progress;
use crate::settings::ModelSettings;

/// A parameter whose own ratio is up to this multiple of d keeps its draws. Its 95% interval then
/// still covers 92%, and smaller differences are mostly noise.
const TOLERATED: f64 = 1.25;

/// The least d of the deviations between strata. Clusters that span strata can take it below 1.
const LEAST_IF_PAIRED: f64 = 0.1;

/// What the weights and clusters of a table cost.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DesignEffect {
    /// d, by which the log likelihood is divided. In a comparison it is that of the differences.
    pub value: f64,
    /// The lowest and the highest of the pairs' own ratios.
    pub range: [f64; 2],
    /// The number of pairs whose own ratio is so far above d that their draws are widened.
    pub widened: usize,
    /// Those of a network, or of a comparison's differences.
    pub(crate) own: Ratios,
    /// In a comparison, those of the baselines and then of each group.
    pub(super) others: Vec<Ratios>,
}

/// The design effects of one set of parameters.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ratios {
    /// For each parameter of a network, what its variance is multiplied by beyond d.
    pub widening: Vec<f64>,
    /// The mean over the pairs.
    pub pairs: f64,
    /// The largest among the means of the columns.
    pub means: f64,
    /// For each column, that of its mean given the others.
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
        let study = Study::new(table, &model.strata(), model.estimands(), progress)?;
        let may_be_paired = is_clustered && study.estimands[0] == Estimand::Deviations;
        let least = if may_be_paired { LEAST_IF_PAIRED } else { 1.0 };
        let (found, places) = (study.by_cluster(progress)?, study.places());
        let (mut value, mut ratios) = (1.0, Vec::new());
        for _ in 0..12 {
            let assumed = study.by_row(value, progress)?;
            let divided =
                |(v, u): (&Vec<f64>, Vec<f64>)| v.iter().zip(u).map(|(v, u)| v / u).collect();
            ratios = found.iter().zip(assumed).map(divided).collect::<Vec<Vec<f64>>>();
            let next = mean_of_pairs(&ratios[0], places).clamp(least, 0.5 * table.rows() as f64);
            if (std::mem::replace(&mut value, next) / next - 1.0).abs() < 2e-3 {
                break;
            }
        }
        let (rows, terms) = (table.rows() as f64 / value, table.terms().len());
        let requirement =
            format!("must have at most half as many terms as the {rows:.0} effective rows");
        require(2.0 * terms as f64 <= rows, "covariates", &requirement, terms)?;

        let pairs = &ratios[0][..places.pairs()];
        let drawn = DrawnCells::new(table, value);
        let mut all = ratios.iter().map(|own| Ratios::new(own, value, places, table, &drawn));
        Ok(all.next().map(|own| Self {
            value,
            range: [f64::min, f64::max]
                .map(|extreme| pairs.iter().copied().fold(f64::NAN, extreme)),
            widened: pairs.iter().filter(|&&ratio| excess(ratio, value) > 1.0).count(),
            own,
            others: all.collect(),
        }))
    }

    /// What the variance of a network's `parameter` is multiplied by: in a comparison, that of its
    /// contrasts or of its `baseline`.
    pub(super) fn widening(&self, parameter: usize, baseline: bool) -> f64 {
        let ratios = self.others.first().filter(|_| baseline).unwrap_or(&self.own);
        ratios.widening.get(parameter).copied().unwrap_or(1.0)
    }

    /// This design effect with d raised until a parameter that has this `widening` needs none.
    pub(super) fn tolerating(&self, widening: f64) -> Self {
        let multiple = (widening / TOLERATED).max(1.0);
        let mut larger = Self { value: multiple * self.value, ..self.clone() };
        for ratios in std::iter::once(&mut larger.own).chain(&mut larger.others) {
            ratios.widening.iter_mut().for_each(|ratio| *ratio = (*ratio / multiple).max(1.0));
        }
        larger
    }

    /// That of one group of a comparison, as a network.
    pub(super) fn of_group(&self, group: usize) -> Self {
        let own = self.others.get(1 + group).unwrap_or(&self.own).clone();
        Self { own, others: Vec::new(), ..*self }
    }
}

impl Ratios {
    fn new(ratios: &[f64], value: f64, places: Places, table: &Table, drawn: &DrawnCells) -> Self {
        let widening = |parameter| {
            let by_design = places.of(parameter, table).map_or(1.0, |k| excess(ratios[k], value));
            by_design * drawn.widening(parameter)
        };
        let columns = 0..places.columns;
        Self {
            widening: Parameter::all(table).into_iter().map(widening).collect(),
            pairs: mean_of_pairs(ratios, places).max(1.0),
            means: columns.clone().map(|k| ratios[places.marginal(k, 0)]).fold(1.0, f64::max),
            residuals: columns.map(|k| ratios[places.conditional(k, 0)].max(1.0)).collect(),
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
        // A drawn cell does enter with its row's weight, so Kish's part of the effect is in its noise.
        let of_weights = (0..table.rows()).map(|row| table.weight(row).powi(2)).sum::<f64>() / rows;
        let hidden = (0..table.columns().len()).map(hidden).collect();
        Self { hidden, cluster_effect: design_effect / of_weights }
    }

    /// What makes up for that, unless it would change an interval by under 5%.
    fn widening(&self, parameter: Parameter) -> f64 {
        let Parameter::Weight { a, b } = parameter else { return 1.0 };
        let hidden = 1.0 - (1.0 - self.hidden[a]) * (1.0 - self.hidden[b]);
        let ratio = (1.0 + hidden) / (1.0 + hidden / self.cluster_effect);
        if ratio > 1.1 { ratio } else { 1.0 }
    }
}

/// A ratio is not finite where no row has any influence.
fn mean_of_pairs(ratios: &[f64], places: Places) -> f64 {
    let known = ratios[..places.pairs()].iter().filter(|ratio| ratio.is_finite());
    match known.clone().count() {
        0 => 1.0,
        count => known.sum::<f64>() / count as f64,
    }
}

fn excess(ratio: f64, value: f64) -> f64 {
    Some(ratio / value).filter(|excess| excess.is_finite() && *excess > TOLERATED).unwrap_or(1.0)
}

/// Sums of squared changes, for each set of parameters and each statistic.
type Squares = Vec<Vec<f64>>;

struct Study {
    strata: Vec<Sample>,
    estimands: Vec<Estimand>,
    /// For each member of each cluster, its stratum and its row there.
    clusters: Vec<Vec<(usize, usize)>>,
}

impl Study {
    fn new(
        table: &Table,
        strata: &Strata,
        estimands: Vec<Estimand>,
        progress: &Progress,
    ) -> Result<Self> {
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
        let strata = parts.iter().map(|part| Sample::new(part, progress)).collect::<Result<_>>()?;
        Ok(Self { strata, estimands, clusters: clusters.into_values().collect() })
    }

    fn places(&self) -> Places {
        self.strata[0].places
    }

    /// V.
    fn by_cluster(&self, progress: &Progress) -> Result<Squares> {
        let share = 1.0 - (self.clusters.len() as f64).recip();
        self.sum(&self.clusters, progress, |members, work| {
            for (group, (sample, work)) in self.strata.iter().zip(work).enumerate() {
                let own = members.iter().filter(|member| member.0 == group);
                sample.omit(own.map(|&(_, row)| (row, sample.weights[row])), 1.0 - 1e-9, work);
            }
            share
        })
    }

    /// U at a design effect of `value`. That many units can exceed all the weight of a rare level, so
    /// leverages are capped.
    fn by_row(&self, value: f64, progress: &Progress) -> Result<Squares> {
        let rows: Vec<(usize, usize)> = self.clusters.concat();
        let share = (1.0 - value / rows.len() as f64) / (value * value);
        self.sum(&rows, progress, |&(group, row), work| {
            let others = work.iter_mut().enumerate().filter(|own| own.0 != group);
            others.for_each(|(_, other)| other.changes.fill(0.0));
            self.strata[group].omit([(row, value)].into_iter(), 0.5, &mut work[group]);
            share * self.strata[group].weights[row]
        })
    }

    /// Sums over `units`. `omit` leaves one out of every group, and returns its weight in the sum.
    fn sum<T: Sync>(
        &self,
        units: &[T],
        progress: &Progress,
        omit: impl Fn(&T, &mut [Omission]) -> f64 + Sync,
    ) -> Result<Squares> {
        /// A fixed number keeps the rounding the same on any number of threads.
        const PARTS: usize = 16;
        let zeros = vec![vec![0.0; self.places().count()]; self.estimands.len()];
        let part = |units: &[T]| {
            let mut work: Vec<Omission> = self.strata.iter().map(Sample::omission).collect();
            let mut squares = zeros.clone();
            for unit in units {
                progress.check()?;
                let weight = omit(unit, &mut work);
                for (&estimand, sums) in self.estimands.iter().zip(&mut squares) {
                    add_squares(estimand, weight, &work, sums);
                }
            }
            Ok(squares)
        };
        let parts: Vec<Squares> =
            units.par_chunks(units.len().div_ceil(PARTS)).map(part).collect::<Result<_>>()?;
        let mut total = zeros;
        for part in parts {
            total.iter_mut().zip(part).for_each(|(sum, own)| add_scaled(sum, 1.0, &own));
        }
        Ok(total)
    }
}

/// Adds `weight` times the squared change in an `estimand` of each statistic to its sum.
fn add_squares(estimand: Estimand, weight: f64, strata: &[Omission], sums: &mut [f64]) {
    let changes = |k: usize| strata.iter().map(move |stratum| stratum.changes[k]);
    let mean = |k: usize| changes(k).sum::<f64>() / strata.len() as f64;
    match estimand {
        Estimand::Stratum(stratum) => sums
            .iter_mut()
            .zip(&strata[stratum].changes)
            .for_each(|(sum, x)| *sum += weight * x * x),
        Estimand::Mean => {
            sums.iter_mut().zip((0..).map(mean)).for_each(|(sum, x)| *sum += weight * x * x)
        }
        Estimand::Deviations => {
            for (k, sum) in sums.iter_mut().enumerate() {
                let mean = mean(k);
                *sum += weight * changes(k).map(|x| (x - mean).powi(2)).sum::<f64>();
            }
        }
    }
}
