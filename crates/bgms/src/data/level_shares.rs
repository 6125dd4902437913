//! The levels of an unordered covariate that one stratum has.

use serde::{Deserialize, Serialize};

use super::{Strata, Table};
use crate::error::Result;

/// How the weight of a stratum is spread over a covariate's levels, where the stratum lacks some.
///
/// Such a stratum says nothing of the effects of those levels, and so nothing of the average row of
/// the whole table. The effects of its other levels are reported against the stratum's average row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LevelShares {
    pub stratum: usize,
    pub covariate: usize,
    pub shares: Vec<f64>,
}

impl LevelShares {
    /// The shares of every stratum that has rows, but lacks a level of some covariate.
    pub fn of_incomplete_strata(table: &Table, strata: &Strata) -> Result<Vec<Self>> {
        let covariates = table.design().covariates.iter().enumerate();
        let unordered = covariates.filter(|(_, covariate)| !covariate.levels.is_empty());
        let mut found = Vec::new();
        for (stratum, rows) in strata.rows(table.rows())?.into_iter().enumerate() {
            let total: f64 = rows.iter().map(|&row| table.weight(row)).sum();
            for (place, covariate) in unordered.clone() {
                let mut shares = vec![0.0; covariate.levels.len()];
                for &row in &rows {
                    shares[covariate.values[row] as usize] += table.weight(row) / total;
                }
                if shares.contains(&0.0) && !rows.is_empty() {
                    found.push(Self { stratum, covariate: place, shares });
                }
            }
        }
        Ok(found)
    }

    /// Each level that the stratum has, with its row of `terms` less the stratum's average row.
    pub fn against_average(&self, terms: &[Vec<f64>]) -> Vec<(usize, Vec<f64>)> {
        let levels = || terms.iter().zip(&self.shares);
        let mean = |k: usize| levels().map(|(row, share)| share * row[k]).sum::<f64>();
        let centred =
            |row: &[f64]| row.iter().enumerate().map(|(k, term)| term - mean(k)).collect();
        let used = levels().enumerate().filter(|(_, (_, share))| **share > 0.0);
        used.map(|(level, (row, _))| (level, centred(row))).collect()
    }
}
