//! What the design of a study brings beside its variables: covariates, weights and clusters.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{Basis, Coding, Column, Covariate, part};
use crate::error::{Error, Result, require};

/// An entry for each row of a [`Table`](super::Table).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Design {
    /// The columns that the network is conditioned on.
    pub covariates: Vec<Covariate>,
    /// Sampling weights: positive, on any scale.
    pub weights: Option<Vec<f64>>,
    /// The number of each row's person, school or sampling unit.
    pub clusters: Option<Vec<usize>>,
}

impl Design {
    /// The most terms of all covariates. An unordered one has one fewer than it has levels.
    pub const MAX_TERMS: usize = 200;
    /// With fewer clusters, the design effect is mostly noise.
    pub const MIN_CLUSTERS: usize = 10;

    /// The number of distinct clusters, if there are any.
    pub fn cluster_count(&self) -> Option<usize> {
        self.clusters.as_ref().map(|numbers| numbers.iter().collect::<HashSet<_>>().len())
    }

    pub(super) fn select(&self, rows: &[usize]) -> Self {
        let covariate = |Covariate { name, levels, values }: &Covariate| Covariate {
            name: name.clone(),
            levels: levels.clone(),
            values: part(values, rows),
        };
        Self {
            covariates: self.covariates.iter().map(covariate).collect(),
            weights: self.weights.as_ref().map(|weights| part(weights, rows)),
            clusters: self.clusters.as_ref().map(|clusters| part(clusters, rows)),
        }
    }

    /// Whether a row has every covariate, and a weight other than zero.
    pub(super) fn uses(&self, row: usize) -> bool {
        self.covariates.iter().all(|covariate| !covariate.values[row].is_nan())
            && self.weights.as_ref().is_none_or(|weights| weights[row] != 0.0)
    }

    pub(super) fn check_lengths(&self, rows: usize) -> Result<()> {
        let lengths = (self.covariates.iter().map(|column| ("covariates", column.values.len())))
            .chain(self.weights.iter().map(|weights| ("weights", weights.len())))
            .chain(self.clusters.iter().map(|clusters| ("cluster", clusters.len())));
        for (argument, length) in lengths {
            require(length == rows, argument, &format!("must have {rows} rows"), length)?;
        }
        Ok(())
    }

    /// The number of terms, if no covariate is a curve.
    pub(super) fn term_count(&self) -> usize {
        self.covariates.iter().map(|covariate| covariate.levels.len().max(2) - 1).sum()
    }

    /// Checks everything that can be checked before the covariates are coded.
    pub(super) fn validate(&self, rows: usize) -> Result<()> {
        self.check_lengths(rows)?;
        for &weight in self.weights.iter().flatten() {
            require(weight.is_normal() && weight > 0.0, "weights", "must be positive", weight)?;
        }
        if let Some(count) = self.cluster_count().filter(|_| rows > 0) {
            let requirement = format!("must give at least {} clusters", Self::MIN_CLUSTERS);
            require(count >= Self::MIN_CLUSTERS, "cluster", &requirement, count)?;
        }
        let terms = self.term_count();
        let most = if rows > 0 { Self::MAX_TERMS.min(rows / 2) } else { Self::MAX_TERMS };
        let requirement = format!("must have at most {most} terms, one for each number or level");
        require(terms <= most, "covariates", &requirement, terms)
    }

    /// The weights with a mean of 1, or `None` if they are all equal. They are multiples of 2⁻²⁰, so
    /// that their sums are exact in any order, and a common factor leaves no trace of rounding.
    pub(super) fn scaled_weights(&self) -> Option<Vec<f64>> {
        const STEPS: f64 = (1 << 20) as f64;
        let given = self.weights.as_ref()?;
        let largest = given.iter().copied().fold(0.0, f64::max);
        let mean = given.iter().map(|weight| weight / largest).sum::<f64>() / given.len() as f64;
        let scaled = |weight: &f64| (weight / largest / mean * STEPS).round().max(1.0) / STEPS;
        let weights: Vec<f64> = given.iter().map(scaled).collect();
        weights.iter().any(|&weight| weight != 1.0).then_some(weights)
    }

    /// The value of every term in every row.
    pub(super) fn terms(&self, coding: &[Coding]) -> Vec<Vec<f64>> {
        let rows = self.covariates.first().map_or(0, |first| first.values.len());
        let mut terms: Vec<_> = Coding::terms(coding).map(|_| Vec::with_capacity(rows)).collect();
        for row in 0..rows {
            let values = Coding::row(coding, |c| self.covariates[c].values[row]);
            terms.iter_mut().zip(values).for_each(|(term, value)| term.push(value));
        }
        terms
    }

    /// Refuses a covariate that the earlier ones determine, and a variable that they all do.
    pub(super) fn check_rank(&self, coding: &[Coding], columns: &[Column]) -> Result<()> {
        let mut basis = Basis::default();
        for ((c, _), term) in Coding::terms(coding).zip(self.terms(coding)) {
            let problem = "is collinear with the covariates before it; leave it or one of them out";
            let direction =
                basis.residual(term).ok_or_else(|| self.covariates[c].error(problem))?;
            basis.0.push(direction);
        }
        let complete = columns.iter().filter(|column| column.missing_rows().next().is_none());
        let varies = |column: &&Column| column.values.iter().any(|&x| x != column.values[0]);
        let is_determined = |column: &&Column| basis.residual(column.values.clone()).is_none();
        match complete.filter(|_| !coding.is_empty()).filter(varies).find(is_determined) {
            Some(Column { name, .. }) => Err(Error::argument(
                "covariates",
                format!("determine the variable {name:?}; leave out the one or the other"),
            )),
            None => Ok(()),
        }
    }
}
