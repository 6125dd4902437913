//! The levels of an unordered covariate that one group of a comparison has.

use serde::{Deserialize, Serialize};

use super::{Table, rows_by_group};
use crate::error::Result;

/// How the weight of a group is spread over a covariate's levels, where the group lacks some.
///
/// Such a group says nothing of the effects of those levels, and so nothing of the average row of all
/// groups. The effects of its other levels are reported against its own average row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LevelShares {
    pub group: usize,
    pub covariate: usize,
    pub shares: Vec<f64>,
}

impl LevelShares {
    /// Those of every group that lacks a level of some covariate.
    pub fn of_incomplete_groups(table: &Table, membership: Option<&[usize]>) -> Result<Vec<Self>> {
        let covariates = table.design().covariates.iter().enumerate();
        let unordered = covariates.filter(|(_, covariate)| !covariate.levels.is_empty());
        let Some(membership) = membership else { return Ok(Vec::new()) };
        let mut found = Vec::new();
        for rows in rows_by_group(table.rows(), Some(membership))? {
            let total: f64 = rows.iter().map(|&row| table.weight(row)).sum();
            for (place, covariate) in unordered.clone() {
                let mut shares = vec![0.0; covariate.levels.len()];
                for &row in &rows {
                    shares[covariate.values[row] as usize] += table.weight(row) / total;
                }
                if shares.contains(&0.0) {
                    found.push(Self { group: membership[rows[0]], covariate: place, shares });
                }
            }
        }
        Ok(found)
    }

    /// Each level that the group has, with its row of `terms` less the group's average row.
    pub fn against_average(&self, terms: &[Vec<f64>]) -> Vec<(usize, Vec<f64>)> {
        let levels = || terms.iter().zip(&self.shares);
        let mean = |k: usize| levels().map(|(row, share)| share * row[k]).sum::<f64>();
        let centred =
            |row: &[f64]| row.iter().enumerate().map(|(k, term)| term - mean(k)).collect();
        let used = levels().enumerate().filter(|(_, (_, share))| **share > 0.0);
        used.map(|(level, (row, _))| (level, centred(row))).collect()
    }
}
