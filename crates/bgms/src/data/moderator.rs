//! The columns by which a moderator multiplies the changes in the weights.
//!
//! They are centred, so that the weights themselves are those of the average row. They are scaled
//! so that a change is that between two labels, or from one sd below the mean to one above.

use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::SQRT_2;

use serde::{Deserialize, Serialize};

use super::exposure::is_rare;
use super::{Basis, Column, Covariate, Design, Table, Units};
use crate::error::{Error, Result};
use crate::math::{helmert, sorted};

/// How one covariate enters a moderator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ModeratorFactor {
    /// Its place among the covariates.
    pub covariate: usize,
    /// The number of its labels if it has two values or is unordered, and otherwise 0.
    pub labels: usize,
    /// Its mean, and the step that a change is stated for: two sds, or that between its two values.
    pub units: Units,
    /// With more than two labels, the weighted mean of each of its contrasts.
    means: Vec<f64>,
    /// Its range without the most extreme few people, whose values a shared fit must not give away.
    pub inner_range: [f64; 2],
}

impl ModeratorFactor {
    fn new(table: &Table, covariate: usize) -> Result<Self> {
        let Covariate { name, levels, values } = &table.design().covariates[covariate];
        let mut units =
            Units::standard(&Column::continuous(name.clone(), values.clone()), table.weights())?;
        let ordered = sorted(values.iter().copied());
        let (lowest, highest) = (ordered[0], ordered[ordered.len() - 1]);
        let has_two = ordered.iter().all(|&value| value == lowest || value == highest);
        units.scale = if has_two { highest - lowest } else { 2.0 * units.scale };
        let labels = if has_two { 2 } else { levels.len() };
        let inner_range = if labels > 0 { [lowest, highest] } else { inner_range(table, values) };
        let mut factor = Self { covariate, labels, units, means: Vec::new(), inner_range };
        if labels > 2 {
            factor.means = means(table, |row| contrasts(values[row] as usize, labels));
        }
        Ok(factor)
    }

    /// Its lowest and its highest value in a `table`, or its inner range if that has no rows.
    pub(crate) fn range(&self, table: &Table) -> [f64; 2] {
        let widened = |[low, high]: [f64; 2], &value: &f64| [low.min(value), high.max(value)];
        table.design().covariates[self.covariate].values.iter().fold(self.inner_range, widened)
    }

    fn width(&self) -> usize {
        self.labels.max(2) - 1
    }

    /// Its columns at a `value`. NaN stands for their means, which are zero.
    fn at(&self, value: f64) -> Vec<f64> {
        match self.labels {
            _ if value.is_nan() => vec![0.0; self.width()],
            ..=2 => vec![self.units.apply(value)],
            labels => less(contrasts(value as usize, labels), &self.means),
        }
    }
}

/// The person or the cluster of a `row`.
fn person(table: &Table, row: usize) -> usize {
    table.design().clusters.as_ref().map_or(row, |clusters| clusters[row])
}

/// From each end of the `values` to the middle, the first at which enough people have been passed to
/// hide each other.
fn inner_range(table: &Table, values: &[f64]) -> [f64; 2] {
    let mut rows = Vec::from_iter(0..values.len());
    rows.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    let mut end = || {
        let (half, mut people) = (&rows[..rows.len() / 2], BTreeSet::new());
        let hides = half.iter().find(|&&row| {
            people.insert(person(table, row));
            people.len() >= Design::MIN_PEOPLE
        });
        let value = hides.or(half.last()).map_or(f64::NAN, |&row| values[row]);
        rows.reverse();
        value
    };
    [end(), end()]
}

/// The contrasts of one `label` among `count`. Any two labels are a unit distance apart.
fn contrasts(label: usize, count: usize) -> Vec<f64> {
    (1..count).map(|k| helmert(label, k) / SQRT_2).collect()
}

fn less(values: Vec<f64>, means: &[f64]) -> Vec<f64> {
    values.into_iter().zip(means).map(|(value, mean)| value - mean).collect()
}

/// The weighted mean over the rows of each of the values that `of_row` gives.
fn means(table: &Table, of_row: impl Fn(usize) -> Vec<f64>) -> Vec<f64> {
    let total: f64 = (0..table.rows()).map(|row| table.weight(row)).sum();
    let mut sums = vec![0.0; of_row(0).len()];
    for row in 0..table.rows() {
        sums.iter_mut().zip(of_row(row)).for_each(|(sum, x)| *sum += table.weight(row) * x / total);
    }
    sums
}

/// The map from a row's covariates to the columns of one moderator: a covariate, or a product of two.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModeratorCoding {
    factors: Vec<ModeratorFactor>,
    /// The mean of each product. It is not zero if the two covariates are correlated.
    means: Vec<f64>,
}

impl ModeratorCoding {
    /// The coding of the product of these `covariates` of a table that has rows.
    pub(crate) fn new(table: &Table, covariates: &[usize]) -> Result<Self> {
        let factors = covariates.iter().map(|&k| ModeratorFactor::new(table, k));
        let mut coding = Self { factors: factors.collect::<Result<_>>()?, means: Vec::new() };
        let given = &table.design().covariates;
        coding.means = means(table, |row| coding.products(|k| given[k].values[row]));
        Ok(coding)
    }

    /// Its one or two covariates.
    pub fn factors(&self) -> &[ModeratorFactor] {
        &self.factors
    }

    /// The number of its columns.
    pub(crate) fn width(&self) -> usize {
        self.means.len()
    }

    fn products(&self, value: impl Fn(usize) -> f64) -> Vec<f64> {
        self.factors.iter().fold(vec![1.0], |products, factor| {
            let columns = factor.at(value(factor.covariate));
            products.iter().flat_map(|a| columns.iter().map(move |b| a * b)).collect()
        })
    }

    /// Its columns where each covariate has this `value`. They are averaged over one that is NaN.
    pub(crate) fn at(&self, value: impl Fn(usize) -> f64) -> Vec<f64> {
        if self.factors.iter().all(|factor| value(factor.covariate).is_nan()) {
            return vec![0.0; self.width()];
        }
        less(self.products(value), &self.means)
    }

    /// Each of its columns in so many `rows`, given the `value` of a covariate in a row.
    pub(crate) fn columns(
        &self,
        rows: usize,
        value: impl Fn(usize, usize) -> f64,
    ) -> Vec<Vec<f64>> {
        let mut columns = vec![Vec::with_capacity(rows); self.width()];
        for row in 0..rows {
            let values = self.at(|covariate| value(covariate, row));
            columns.iter_mut().zip(values).for_each(|(column, x)| column.push(x));
        }
        columns
    }

    /// Each of its columns in the rows of `table`.
    pub(crate) fn columns_of(&self, table: &Table) -> Vec<Vec<f64>> {
        self.columns(table.rows(), |k, row| table.design().covariates[k].values[row])
    }

    /// The contrasts of each label of a moderator with so many columns, if they are several.
    pub(crate) fn contrasts(width: usize) -> Vec<Vec<f64>> {
        let labels = if width > 1 { width + 1 } else { 0 };
        (0..labels).map(|label| contrasts(label, labels)).collect()
    }

    /// Fails unless a stored coding suits `table`.
    pub(crate) fn check(&self, table: &Table) -> Result<()> {
        let suits = |factor: &ModeratorFactor| {
            factor.covariate < table.design().covariates.len()
                && (factor.labels <= 2 || factor.means.len() == factor.width())
        };
        let width: usize = self.factors.iter().map(ModeratorFactor::width).product();
        (!self.factors.is_empty() && self.factors.iter().all(suits) && width == self.width())
            .then_some(())
            .ok_or_else(|| Error::Damaged("its moderators do not match its covariates".into()))
    }

    /// Whether this is a product of labels, some two of which go together in too few people.
    pub(crate) fn has_rare_cell(&self, table: &Table) -> bool {
        let [first, second] = &self.factors[..] else { return false };
        if first.labels == 0 || second.labels == 0 {
            return false;
        }
        let mut cells: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for row in 0..table.rows() {
            let label = |x: &ModeratorFactor| table.design().covariates[x.covariate].values[row];
            let cell = [first, second].map(|factor| (label(factor) + 0.0).to_bits());
            cells.entry(cell).or_default().push(person(table, row));
        }
        cells.values().any(|people| is_rare(people))
    }

    /// The place of the first of some `codings` whose columns the earlier ones determine.
    pub(crate) fn first_redundant(codings: &[Self], table: &Table) -> Option<usize> {
        let mut basis = Basis::default();
        codings.iter().position(|coding| {
            coding.columns_of(table).into_iter().any(|column| {
                basis.residual(column).map(|direction| basis.0.push(direction)).is_none()
            })
        })
    }
}
