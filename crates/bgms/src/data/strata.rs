//! Rows in blocks, each with separate means, margins and covariate effects.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Table, Units, label_order, numbered};
use crate::error::{Error, Result, require};

/// A division of a table's rows into named strata, which messages call groups. The default is one
/// stratum of all rows, without a name.
#[derive(Clone, Debug, Default)]
pub struct Strata {
    /// The name of each stratum.
    pub names: Vec<String>,
    /// The stratum of each row, as a place in `names`.
    pub membership: Vec<usize>,
}

/// What a model estimates from the values that one parameter has in its strata.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Estimand {
    /// The value in the stratum with this number.
    Stratum(usize),
    /// The mean over the strata.
    Mean,
    /// The strata's deviations from that mean, all together.
    Deviations,
}

impl Strata {
    /// The fewest rows of a named stratum. Its means and covariances are part of every fit, also of
    /// one that is shared without rows, and those of fewer people would give their answers away.
    pub const MIN_ROWS: usize = 10;

    /// The strata that `labels` names, row by row, numbered in their [`label_order`].
    pub fn of(labels: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let (distinct, places) = numbered(labels);
        let (order, mut numbers) = (label_order(&distinct), vec![0; distinct.len()]);
        order.iter().enumerate().for_each(|(number, &place)| numbers[place] = number);
        Self {
            names: order.iter().map(|&place| distinct[place].clone()).collect(),
            membership: places.into_iter().map(|place| numbers[place]).collect(),
        }
    }

    /// The number of strata.
    pub(crate) fn count(&self) -> usize {
        self.names.len().max(1)
    }

    /// The rows of each stratum, in rising order, among the `total` rows of a table.
    pub(crate) fn rows(&self, total: usize) -> Result<Vec<Vec<usize>>> {
        if self.names.is_empty() {
            return Ok(vec![Vec::from_iter(0..total)]);
        }
        let (labels, count) = (self.membership.len(), self.count());
        require(labels == total, "group", &format!("must label {total} rows"), labels)?;
        let highest = self.membership.iter().copied().max().unwrap_or(0);
        require(highest < count, "group", &format!("must have numbers below {count}"), highest)?;
        let mut rows = vec![Vec::new(); count];
        self.membership.iter().enumerate().for_each(|(row, &stratum)| rows[stratum].push(row));
        Ok(rows)
    }

    /// For each of the `total` rows of a table, its stratum and its place among that stratum's rows.
    pub(crate) fn locate(&self, total: usize) -> Result<Vec<(usize, usize)>> {
        let mut found = vec![(0, 0); total];
        for (stratum, rows) in self.rows(total)?.iter().enumerate() {
            rows.iter().enumerate().for_each(|(place, &row)| found[row] = (stratum, place));
        }
        Ok(found)
    }

    /// A table for each stratum, with the whole `table`'s codes. Every continuous column must
    /// vary in each of them.
    pub(crate) fn split<'a>(&self, table: &'a Table) -> Result<Vec<Cow<'a, Table>>> {
        if self.names.is_empty() {
            return Ok(vec![Cow::Borrowed(table)]);
        }
        let part = |(stratum, rows): (usize, &Vec<usize>)| {
            let requirement = format!("{:?} must have at least 2 rows", self.names[stratum]);
            require(rows.len() >= 2 || table.rows() == 0, "group", &requirement, rows.len())?;
            let checked = table.select(|row| self.membership[row] == stratum).and_then(|part| {
                for k in part.continuous() {
                    Units::standard(&part.columns()[k], None)?;
                }
                Ok(Cow::Owned(part))
            });
            checked.map_err(|error| match error {
                Error::Column { column, problem } => {
                    let problem = format!("in group {:?} {problem}", self.names[stratum]);
                    Error::Column { column, problem }
                }
                other => other,
            })
        };
        self.rows(table.rows())?.iter().enumerate().map(part).collect()
    }
}
