//! Columns of equal length, checked once so that the models can trust them.

use std::sync::Arc;

use ndarray::Array2;
use serde::{Deserialize, Serialize, Serializer};

use super::ranking::CensoredCells;
use super::{Coding, Column, Curves, Design, ScoreRange, part};
use crate::error::{Error, Result, require};

/// The data of a fit. Missing cells are imputed; a table without rows gives the prior.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "(Vec<Column>, Design)")]
pub struct Table {
    columns: Vec<Column>,
    design: Design,
    /// The coding of each covariate. A part of a table keeps the coding of the whole.
    coding: Arc<[Coding]>,
    terms: Vec<Vec<f64>>,
    weights: Option<Vec<f64>>,
    /// The censored cells of each column. It is empty until a plan has ranked the table.
    censored: Vec<CensoredCells>,
    /// What the log likelihood is divided by. A plan measures it.
    pub(crate) design_effect: f64,
}

impl Table {
    /// Checks that there are at least two columns, of one length, with values that suit their types.
    pub fn new(columns: Vec<Column>) -> Result<Self> {
        require(columns.len() >= 2, "data", "must have at least 2 columns", columns.len())?;
        let rows = columns[0].values.len();
        for column in &columns {
            check_length(&column.name, &column.values, rows)?;
            column.validate()?;
        }
        let (design, coding, terms, weights, censored) = Default::default();
        Ok(Self { columns, design, coding, terms, weights, censored, design_effect: 1.0 })
    }

    /// This table with covariates, weights or clusters.
    pub fn with_design(self, design: Design) -> Result<Self> {
        design.validate(self.rows())?;
        let weights = design.scaled_weights();
        let coding = design.covariates.iter().map(|given| Coding::of(given, weights.as_deref()));
        let coding: Arc<[Coding]> = coding.collect::<Result<_>>()?;
        if self.rows() > 0 {
            design.check_rank(&coding, &self.columns)?;
        }
        Ok(Self { terms: design.terms(&coding), design, coding, weights, ..self })
    }

    /// The columns, in the order that every result follows.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The covariates, weights and clusters, as they were given.
    pub fn design(&self) -> &Design {
        &self.design
    }

    /// How each covariate gives its terms.
    pub(crate) fn coding(&self) -> &Arc<[Coding]> {
        &self.coding
    }

    /// The value of each term of the covariates in every row.
    pub(crate) fn terms(&self) -> &[Vec<f64>] {
        &self.terms
    }

    pub(crate) fn term_names(&self) -> Vec<String> {
        let coded = self.design.covariates.iter().zip(self.coding.iter());
        let mut names: Vec<String> =
            coded.flat_map(|(covariate, coding)| covariate.term_names(coding)).collect();
        let interactions = Coding::terms(&self.coding).count() - names.len();
        names.extend((1..=interactions).map(|k| format!("interaction {k}")));
        names
    }

    /// The weights with a mean of 1, unless they are all equal.
    pub(crate) fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    pub(crate) fn weight(&self, row: usize) -> f64 {
        self.weights().map_or(1.0, |weights| weights[row])
    }

    /// Kish's design effect of the weights alone, which is their mean square.
    pub(crate) fn kish_factor(&self) -> f64 {
        (0..self.rows()).map(|row| self.weight(row).powi(2)).sum::<f64>() / self.rows() as f64
    }

    /// The number of independent rows of equal weight that would tell as much.
    pub(crate) fn effective_rows(&self) -> f64 {
        self.rows() as f64 / self.design_effect
    }

    /// A table of other `columns` for these rows, with this design.
    pub(crate) fn with_columns(&self, columns: Vec<Column>) -> Result<Self> {
        Ok(Self {
            design: self.design.clone(),
            coding: self.coding.clone(),
            terms: self.terms.clone(),
            weights: self.weights.clone(),
            design_effect: self.design_effect,
            ..Self::new(columns)?
        })
    }

    /// This table with other `clusters`, one for each row.
    pub(crate) fn with_clusters(mut self, clusters: Vec<usize>) -> Self {
        self.design.clusters = Some(clusters);
        self
    }

    /// The columns with the numbers in `order`, with their censored cells.
    pub(crate) fn reordered(&self, order: &[usize]) -> Result<Self> {
        let table = self.with_columns(order.iter().map(|&k| self.columns[k].clone()).collect())?;
        Ok(table
            .with_censored(order.iter().filter_map(|&k| self.censored.get(k)).cloned().collect()))
    }

    pub(super) fn with_censored(self, censored: Vec<CensoredCells>) -> Self {
        Self { censored, ..self }
    }

    /// The rows in which a model has to draw a column: those where it is missing, and then those
    /// where it is censored, with the range that it lies in.
    pub(crate) fn unknown_cells(
        &self,
        column: usize,
    ) -> impl Iterator<Item = (usize, Option<ScoreRange>)> {
        let censored = self.censored.get(column).into_iter().flatten();
        let missing = self.columns[column].missing_rows().map(|row| (row, None));
        missing.chain(censored.map(|&(row, range)| (row, Some(range))))
    }

    /// The largest share of a column's cells that are [unknown](Self::unknown_cells).
    pub(crate) fn largest_unknown_share(&self) -> f64 {
        let counts = (0..self.columns.len()).map(|column| self.unknown_cells(column).count());
        counts.max().unwrap_or(0) as f64 / self.rows().max(1) as f64
    }

    pub(crate) fn censored_count(&self) -> usize {
        self.censored.iter().map(Vec::len).sum()
    }

    /// This table with each term as `change` leaves it.
    pub(crate) fn with_terms(mut self, change: impl FnMut(&mut Vec<f64>)) -> Self {
        self.terms.iter_mut().for_each(change);
        self
    }

    /// This table with some terms after those of its covariates.
    pub(crate) fn with_more_terms(mut self, terms: impl Iterator<Item = Vec<f64>>) -> Self {
        self.terms.extend(terms);
        self
    }

    /// This table with these `curves`, and with a line for every other numeric covariate.
    pub(crate) fn with_curves(self: &Arc<Self>, curves: &Curves) -> Result<Arc<Self>> {
        let coding: Arc<[Coding]> = curves.applied_to(&self.coding)?.into();
        if coding == self.coding {
            return Ok(self.clone());
        }
        Ok(Self { terms: self.design.terms(&coding), coding, ..Self::clone(self) }.into())
    }

    /// A table without rows, with the `coding` that its rows gave.
    pub(crate) fn with_coding(&self, coding: &[Coding]) -> Result<Self> {
        let shape = |coding: &Coding| match coding {
            Coding::Levels(rows) => rows.len(),
            _ => 0,
        };
        let shapes = |all| Coding::of_columns(all).iter().map(shape);
        if self.rows() > 0 || !shapes(coding).eq(shapes(&self.coding)) {
            return Err(Error::Damaged("its covariates do not match their coding".into()));
        }
        Ok(Self { coding: coding.into(), terms: self.design.terms(coding), ..self.clone() })
    }

    /// The rows that `keep` accepts, on the scales of the whole table. Their weights are scaled anew.
    pub(crate) fn select(&self, keep: impl Fn(usize) -> bool) -> Result<Self> {
        let rows: Vec<usize> = (0..self.rows()).filter(|&row| keep(row)).collect();
        let selected = |Column { name, kind, values }: &Column| Column {
            name: name.clone(),
            kind: *kind,
            values: part(values, &rows),
        };
        let design = self.design.select(&rows);
        let renumbered = |&(row, range): &(usize, _)| Some((rows.binary_search(&row).ok()?, range));
        let censored =
            self.censored.iter().map(|cells| cells.iter().filter_map(renumbered).collect());
        Ok(Self {
            censored: censored.collect(),
            coding: self.coding.clone(),
            terms: design.terms(&self.coding),
            weights: design.scaled_weights(),
            design_effect: self.design_effect,
            design,
            ..Self::new(self.columns.iter().map(selected).collect())?
        })
    }

    /// The numbers of the continuous columns.
    pub fn continuous(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.columns.len()).filter(|&k| self.columns[k].scale().is_none())
    }

    /// The cells, with a row for each row: the columns, and then any covariates.
    pub fn values(&self) -> Array2<f64> {
        let covariates = self.design.covariates.iter().map(|covariate| &covariate.values);
        let all: Vec<_> = self.columns.iter().map(|c| &c.values).chain(covariates).collect();
        Array2::from_shape_fn((self.rows(), all.len()), |(row, k)| all[k][row])
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.columns[0].values.len()
    }
}

/// Refuses the column with this `name` unless it has as many `values` as the first one has `rows`.
pub(super) fn check_length(name: &str, values: &[f64], rows: usize) -> Result<()> {
    let problem = || format!("has {} rows, but the first column has {rows}", values.len());
    let error = || Error::Column { column: name.into(), problem: problem() };
    (values.len() == rows).then_some(()).ok_or_else(error)
}

impl TryFrom<(Vec<Column>, Design)> for Table {
    type Error = Error;

    fn try_from((columns, design): (Vec<Column>, Design)) -> Result<Self> {
        Self::new(columns)?.with_design(design)
    }
}

impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        (&self.columns, &self.design).serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Scale;

    #[test]
    fn ordinal_values_become_consecutive_codes() {
        let column = Column::ordinal("a", &[5.0, 1.0, f64::NAN, 2.0, 5.0]);
        assert_eq!(column.scale(), Some(Scale::ordinal(3)));
        assert_eq!(column.observed().collect::<Vec<_>>(), [2.0, 0.0, 1.0, 2.0]);
        assert_eq!(column.missing_rows().collect::<Vec<_>>(), [2]);
    }

    #[test]
    fn a_bad_column_is_refused_by_name() {
        for bad in [
            Column::ordinal("bad", &[3.0, 3.0]),
            Column::ordinal("bad", &[1.0, 2.0, 3.0]),
            Column::continuous("bad", vec![1.0, f64::INFINITY]),
            Column::continuous("bad", vec![f64::NAN; 2]),
            Column::coded("bad", Scale::ordinal(2), vec![0.0, 2.0]),
            Column::coded("bad", Scale::ordinal(2), vec![0.0, 0.5]),
            Column::coded("bad", Scale::blume_capel(3, 3), vec![0.0, 2.0]),
        ] {
            let error = Table::new(vec![Column::ordinal("good", &[0.0, 1.0]), bad]).unwrap_err();
            assert!(matches!(error, Error::Column { column, .. } if column == "bad"));
        }
    }
}
