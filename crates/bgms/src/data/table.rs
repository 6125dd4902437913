//! Columns of equal length, checked once so that the models can trust them.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::{Column, NormalScores};
use crate::error::{Error, Result, require};

/// The data of a fit. Missing cells are imputed; a table without rows gives the prior.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Vec<Column>", into = "Vec<Column>")]
pub struct Table {
    columns: Vec<Column>,
}

impl Table {
    /// Checks that there are at least two columns, of one length, with values that suit their types.
    pub fn new(columns: Vec<Column>) -> Result<Self> {
        require(columns.len() >= 2, "data", "must have at least 2 columns", columns.len())?;
        let rows = columns[0].values.len();
        for column in &columns {
            if column.values.len() != rows {
                let found = column.values.len();
                return Err(
                    column.error(format!("has {found} rows, but the first column has {rows}"))
                );
            }
            column.validate()?;
        }
        Ok(Self { columns })
    }

    /// The columns, in the order that every result follows.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The rows that `keep` accepts, on the scales of the whole table.
    pub(crate) fn select(&self, keep: impl Fn(usize) -> bool) -> Result<Self> {
        let part = |column: &Column| {
            let values = (0..self.rows()).filter(|&row| keep(row)).map(|row| column.values[row]);
            Column { name: column.name.clone(), kind: column.kind, values: values.collect() }
        };
        Self::new(self.columns.iter().map(part).collect())
    }

    /// This table with the continuous columns `ranked` as their normal scores.
    pub(crate) fn with_normal_scores(&self, ranked: &[usize]) -> Result<Self> {
        let mut columns = self.columns.clone();
        for &k in ranked {
            let column = columns.get_mut(k).filter(|column| column.scale().is_none());
            let Some(column) = column.filter(|column| !column.values.is_empty()) else {
                return Err(Error::Damaged("a ranked column is not a continuous one".into()));
            };
            let scores = NormalScores::of(column);
            column.values.iter_mut().for_each(|value| *value = scores.score(*value));
        }
        Self::new(columns)
    }

    /// The numbers of the continuous columns.
    pub fn continuous(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.columns.len()).filter(|&k| self.columns[k].scale().is_none())
    }

    /// The cells, as rows × columns.
    pub fn values(&self) -> Array2<f64> {
        Array2::from_shape_fn((self.rows(), self.columns.len()), |(row, k)| {
            self.columns[k].values[row]
        })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.columns[0].values.len()
    }
}

impl TryFrom<Vec<Column>> for Table {
    type Error = Error;

    fn try_from(columns: Vec<Column>) -> Result<Self> {
        Self::new(columns)
    }
}

impl From<Table> for Vec<Column> {
    fn from(table: Table) -> Self {
        table.columns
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
