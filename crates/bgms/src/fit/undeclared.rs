//! Finds the column that says which rows come from one person or unit, when nobody declared it.
//!
//! A column's name is no guide, but its design effect is. Measuring that takes a jackknife of the
//! whole table, so every candidate is first screened on a part of it. With u_v the influence of row
//! v on a partial correlation, in its standard deviations, and ρ the mean of u_v·u_w over the pairs
//! of rows that share a value, the design effect is about 1 + ρ Σ_c m_c (m_c − 1)/n for clusters of
//! m_c rows.
//!
//! Rows that share the value of a measurement, such as an age or a total score, can be alike too.
//! But they are then also like the rows with the next value, whereas one person says nothing
//! about the next. A few values have too few neighbours to show that. There, the mean answers of
//! people differ in several directions, and those of the points of a scale in one.

use rayon::prelude::*;

use super::jackknife::Jackknife;
use super::{DesignEffect, Plan};
use crate::data::{Design, RawColumn, Strata, Table};
use crate::error::{Error, Result, require};
use crate::kernel::{Matrix, add_scaled, dot};
use crate::pairs::pairs;
use crate::progress::Progress;

/// The least design effect that counts: 2, less the error of measuring rows that all occur twice.
const LEAST_EFFECT: f64 = 1.95;
/// The screen's estimate is rough, and too low if the clusters are few.
const LEAST_SCREENED_EFFECT: f64 = 1.5;
/// The standard errors by which ρ must exceed zero. A table may have a thousand candidates.
const LEAST_EVIDENCE: f64 = 5.0;
/// A value with a larger share of the rows is a category or a floor, and no person.
const LARGEST_SHARE: f64 = 0.2;
/// The fewest values that are tried as people.
const FEWEST_VALUES: usize = 5;
/// The least share of the variance that a few people explain beyond their main direction. The
/// regions or religions of a survey explain less.
const LEAST_SCATTER: f64 = 0.05;

/// The screen reads so many variables, so many rows of a cluster, and about so many rows in all.
const SCREENED_COLUMNS: usize = 16;
const SCREENED_MEMBERS: usize = 64;
const SCREENED_ROWS: usize = 4096;
/// The most candidates whose design effect is measured.
const MOST_MEASURED: usize = 3;

/// A column whose values tie the rows together.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UndeclaredCluster {
    /// Its place among the candidates.
    pub candidate: usize,
    /// The number of its distinct values. Under [`Design::MIN_CLUSTERS`], make it a covariate.
    pub clusters: usize,
    /// What declaring it would multiply the variances of the tested parameters by.
    pub design_effect: f64,
}

impl Plan {
    /// The `candidates` that would at least double the design effect if they were the clusters,
    /// with the likeliest first. A plan that has any overstates its evidence.
    ///
    /// Each has a number for every row, which is NaN if it is missing. A candidate may be a variable
    /// of the network, and must then have that variable's name. It works on the current rayon pool.
    ///
    /// ```
    /// use bgms::data::RawColumn;
    /// use bgms::{Column, ModelSettings, Plan, Progress, SamplerSettings, Table};
    ///
    /// // Each of 200 people gives one pair of answers five times.
    /// let column = |value: fn(usize) -> usize| Vec::from_iter((0..1000).map(|v| value(v / 5) as f64));
    /// let (a, b) = (column(|person| person * person % 7), column(|person| person.pow(3) % 11));
    /// let table = Table::new(vec![Column::ordinal("a", &a), Column::ordinal("b", &b)])?;
    /// let (sampler, progress) = (SamplerSettings::default(), Progress::default());
    /// let plan = Plan::new(table, ModelSettings::default(), &sampler, &progress)?;
    ///
    /// let people = RawColumn::new("person", column(|person| person));
    /// let found = plan.undeclared_clusters(&[people], &progress)?;
    /// assert!((found[0].design_effect - 5.0).abs() < 0.1);
    /// # Ok::<(), bgms::Error>(())
    /// ```
    pub fn undeclared_clusters(
        &self,
        candidates: &[RawColumn],
        progress: &Progress,
    ) -> Result<Vec<UndeclaredCluster>> {
        let (table, model) = (&*self.fitted, self.model_settings());
        let requirement = format!("must have {} rows", table.rows());
        for length in candidates.iter().map(|candidate| candidate.values.len()) {
            require(length == table.rows(), "candidates", &requirement, length)?;
        }
        let eligible: Vec<Grouping> = (candidates.par_iter().enumerate())
            .filter_map(|(candidate, column)| Grouping::of(candidate, &column.values))
            .collect();
        if eligible.is_empty() {
            return Ok(Vec::new());
        }
        let numeric = table.dummy_coded()?.table;
        let influences = Influences::new(&numeric, &model.strata(), progress)?;
        let screen = |clusters: Grouping| {
            progress.check().ok()?;
            Some((influences.screen(&clusters, &candidates[clusters.place].name)?, clusters))
        };
        let mut suspects: Vec<_> = eligible.into_par_iter().filter_map(screen).collect();
        progress.check()?;
        suspects.sort_by(|a, b| b.0.evidence.total_cmp(&a.0.evidence));

        let of_network =
            |effect: Option<&DesignEffect>| effect.map_or(1.0, DesignEffect::of_network);
        let mut found = Vec::new();
        for (screened, clusters) in suspects.into_iter().take(MOST_MEASURED) {
            let Grouping { place: candidate, distinct, .. } = clusters;
            let others = table.columns().iter().filter(|c| c.name != candidates[candidate].name);
            let declared = table.with_columns(others.cloned().collect())?;
            let declared = declared.with_clusters(clusters.numbers(table.rows()));
            let design_effect = match DesignEffect::measure(&declared, model, progress) {
                Ok(effect) => of_network(effect.as_ref()) / of_network(self.design_effect()),
                // The clusters are too few for some stratum, or for the covariates.
                Err(Error::Argument { .. }) => screened.design_effect,
                Err(error) => return Err(error),
            };
            if design_effect >= LEAST_EFFECT {
                found.push(UndeclaredCluster { candidate, clusters: distinct, design_effect });
            }
        }
        Ok(found)
    }
}

/// The rows that have each value of a candidate, from its lowest value up.
struct Grouping {
    /// Its place among the candidates.
    place: usize,
    distinct: usize,
    members: Vec<Vec<usize>>,
}

impl Grouping {
    /// `None` unless there are several values, of which none dominates. One may, as "anonymous"
    /// does among names, and then counts as missing.
    fn of(place: usize, values: &[f64]) -> Option<Self> {
        let mut rows = Vec::from_iter((0..values.len()).filter(|&row| !values[row].is_nan()));
        rows.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        let mut members: Vec<Vec<usize>> =
            rows.chunk_by(|&a, &b| values[a] == values[b]).map(Vec::from).collect();
        let dominant = |members: &[Vec<usize>]| {
            let share = LARGEST_SHARE.max(2.0 / members.len() as f64);
            let most = share * members.iter().map(Vec::len).sum::<usize>() as f64;
            let largest = (0..members.len()).max_by_key(|&k| members[k].len());
            largest.filter(|&k| members[k].len() as f64 > most)
        };
        let distinct = members.len();
        if let Some(value) = dominant(&members) {
            members.remove(value);
        }
        (members.len() >= FEWEST_VALUES && dominant(&members).is_none()).then_some(Self {
            place,
            distinct,
            members,
        })
    }

    /// The number of each row's cluster. A row without a value is a cluster by itself.
    fn numbers(&self, rows: usize) -> Vec<usize> {
        let mut numbers = Vec::from_iter(0..rows);
        for members in &self.members {
            members.iter().for_each(|&row| numbers[row] = members[0]);
        }
        numbers
    }
}

/// The screen's estimates for a candidate that may be the clusters.
struct Screened {
    design_effect: f64,
    /// ρ in its standard errors.
    evidence: f64,
}

/// The influence of each row on the partial correlations of a few variables, within its stratum.
struct Influences<'a> {
    names: Vec<&'a str>,
    /// Row × variable: the standardised residual given the other variables and the covariates.
    residuals: Matrix,
    /// Row × variable: the standardised residual given only the covariates.
    deviations: Matrix,
    /// The partial correlations in each stratum.
    correlations: Vec<Vec<f64>>,
    /// The stratum of each row, and its weight there.
    rows: Vec<(usize, f64)>,
}

impl<'a> Influences<'a> {
    fn new(table: &'a Table, strata: &Strata, progress: &Progress) -> Result<Self> {
        let columns = Vec::from_iter(evenly(table.columns(), SCREENED_COLUMNS));
        let narrow = table.with_columns(columns.iter().map(|&column| column.clone()).collect())?;
        let parts = strata.split(&narrow)?;
        let fits: Vec<Jackknife> =
            parts.iter().map(|part| Jackknife::new(part, progress)).collect::<Result<_>>()?;
        let mut residuals = Matrix::zeros(table.rows(), columns.len());
        let mut deviations = residuals.clone();
        let mut rows = Vec::new();
        for (row, (stratum, place)) in strata.locate(table.rows())?.into_iter().enumerate() {
            fits[stratum].write_residuals(place, residuals.row_mut(row));
            fits[stratum].write_deviations(place, deviations.row_mut(row));
            rows.push((stratum, fits[stratum].weights[place]));
        }
        Ok(Self {
            names: columns.iter().map(|column| column.name.as_str()).collect(),
            residuals,
            deviations,
            correlations: fits.iter().map(|s| s.partial_correlations().to_vec()).collect(),
            rows,
        })
    }

    /// `None` if the candidate shows no sign of being the clusters. If a variable has its `name`, the
    /// pairs of that variable are left out.
    fn screen(&self, clusters: &Grouping, name: &str) -> Option<Screened> {
        let pairs: Vec<(usize, (usize, usize))> = (pairs(self.names.len()).enumerate())
            .filter(|&(_, (a, b))| self.names[a] != name && self.names[b] != name)
            .collect();
        let repeated = Vec::from_iter(clusters.members.iter().filter(|rows| rows.len() > 1));
        let readable: usize = repeated.iter().map(|rows| rows.len().min(SCREENED_MEMBERS)).sum();

        // For each pair of variables: Σ u², and Σ u_v·u_w within clusters and between neighbours.
        let [mut squares, mut within, mut between, mut sum, mut previous] =
            [(); 5].map(|()| vec![0.0; pairs.len()]);
        let [mut count, mut count_within, mut count_between, mut previous_size] = [0.0; 4];
        for rows in evenly(&repeated, repeated.len() * SCREENED_ROWS / readable.max(1)) {
            sum.fill(0.0);
            for &row in evenly(rows, SCREENED_MEMBERS) {
                let ((stratum, weight), z) = (self.rows[row], self.residuals.row(row));
                for (k, &(pair, (a, b))) in pairs.iter().enumerate() {
                    let r = self.correlations[stratum][pair];
                    let u = weight * (z[a] * z[b] + 0.5 * r * (z[a] * z[a] + z[b] * z[b]));
                    sum[k] += u;
                    squares[k] += u * u;
                }
            }
            for k in 0..pairs.len() {
                within[k] += sum[k] * sum[k];
                between[k] += sum[k] * previous[k];
            }
            let size = rows.len().min(SCREENED_MEMBERS) as f64;
            count += size;
            count_within += size * (size - 1.0);
            count_between += size * std::mem::replace(&mut previous_size, size);
            std::mem::swap(&mut sum, &mut previous);
        }
        add_scaled(&mut within, -1.0, &squares);

        let scale = |&squares: &f64| if squares > 0.0 { count / squares } else { 0.0 };
        let (scales, width) = (Vec::from_iter(squares.iter().map(scale)), pairs.len() as f64);
        let rho = dot(&within, &scales) / (width * count_within);
        let rho_of_neighbours = dot(&between, &scales) / (width * count_between);
        let ties = repeated.iter().map(|rows| rows.len() as f64 * (rows.len() - 1) as f64);
        let rows = self.rows.len() as f64;
        let partners = ties.sum::<f64>() / rows;
        // Among independent rows, each pair of variables gives ρ a variance of 2 / count_within.
        let evidence = rho * (0.5 * width * count_within).sqrt();
        // Among G people, the ratio of the two ρ is zero, with a variance of 1/G for each pair.
        let most_for_people = (2.5 / (width * repeated.len() as f64).sqrt()).clamp(0.25, 0.5);
        if clusters.members.len() < Design::MIN_CLUSTERS {
            // By chance, the scatter is at most χ² on `count·width` degrees, over `rows·width`.
            let (count, width) = (clusters.members.len() as f64, self.names.len() as f64);
            let by_chance = count / rows * (1.0 + LEAST_EVIDENCE * (2.0 / (count * width)).sqrt());
            let scatter = self.scatter(clusters, name);
            // Partial correlations absorb the means of a few people, so their ρ is too low.
            let design_effect = 1.0 + rho.max(scatter * scatter) * partners;
            return (scatter >= LEAST_SCATTER.max(by_chance))
                .then_some(Screened { design_effect, evidence });
        }
        let design_effect = 1.0 + rho * partners;
        (design_effect >= LEAST_SCREENED_EFFECT
            && evidence >= LEAST_EVIDENCE
            && rho_of_neighbours < most_for_people * rho)
            .then_some(Screened { design_effect, evidence })
    }

    /// The share of the variance that lies between the clusters, less that along the
    /// direction in which they differ most, which power iteration finds.
    fn scatter(&self, clusters: &Grouping, name: &str) -> f64 {
        const ITERATIONS: usize = 30;
        let width = self.names.len();
        let scaled_mean = |rows: &Vec<usize>| {
            let mut mean = vec![0.0; width];
            let scale = ((rows.len() * self.rows.len() * width) as f64).sqrt().recip();
            rows.iter().for_each(|&row| add_scaled(&mut mean, scale, self.deviations.row(row)));
            (0..width).filter(|&k| self.names[k] == name).for_each(|k| mean[k] = 0.0);
            mean
        };
        let means = Vec::from_iter(clusters.members.iter().map(scaled_mean));
        let (mut direction, mut largest) = (means[0].clone(), 1.0);
        for _ in 0..ITERATIONS {
            let mut next = vec![0.0; width];
            means.iter().for_each(|m| add_scaled(&mut next, dot(m, &direction) / largest, m));
            largest = dot(&next, &next).sqrt();
            direction = next;
        }
        means.iter().map(|mean| dot(mean, mean)).sum::<f64>() - largest
    }
}

/// At `most` so many of `all`, evenly spaced.
fn evenly<T>(all: &[T], most: usize) -> impl Iterator<Item = &T> {
    let count = all.len().min(most);
    (0..count).map(move |k| &all[k * all.len() / count])
}
