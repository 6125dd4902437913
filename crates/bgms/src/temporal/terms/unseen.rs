//! Coefficients that a variable's answers leave open, as when it was not asked at one wave.
//!
//! The mean at that wave could be anything, and the usual levels would make up for it at the others.
//! Chains would wander along that ridge for ever. So a narrow prior holds the coefficients still in
//! those directions, which gives the unseen rows the average of the seen ones. The likelihood is flat
//! there, so nothing that the answers can tell is changed.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::kernel::{Matrix, dot};

/// Less than the share of one row in the largest study, and far more than rounding.
const RIDGE: f64 = 1e-10;

/// The directions of one variable's coefficients that change none of its observed rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::temporal) struct Unseen {
    pub variable: usize,
    /// The projection P on those directions, term × term.
    pub projection: Vec<Vec<f64>>,
}

impl Unseen {
    /// Those of a `variable` that is `missing` at some of so many `places` of orthogonal `terms`, if
    /// there are any. Without an intercept among the terms, people's means absorb a constant.
    ///
    /// With G the mean cross-products of the terms where it is observed, ε(G + εI)⁻¹ tends to the
    /// projection on the null space of G.
    pub(super) fn of(
        variable: usize,
        (missing, places): (&[usize], usize),
        terms: &[Vec<f64>],
        has_intercept: bool,
    ) -> Result<Option<Self>> {
        if missing.is_empty() || missing.len() == places {
            return Ok(None);
        }
        let where_missing = |term: &Vec<f64>| Vec::from_iter(missing.iter().map(|&k| term[k]));
        let lost: Vec<Vec<f64>> = terms.iter().map(where_missing).collect();
        let sums: Vec<f64> = lost.iter().map(|values| values.iter().sum()).collect();
        let centring = f64::from(!has_intercept) / (places - missing.len()) as f64;
        let seen = |i: usize, j: usize| {
            let lost = dot(&lost[i], &lost[j]) + centring * sums[i] * sums[j];
            f64::from(i == j) * (1.0 + RIDGE) - lost / places as f64
        };
        let inverse = Matrix::from_fn(terms.len(), terms.len(), seen).inverse()?;
        let row = |i| Vec::from_iter((0..terms.len()).map(|j| RIDGE * inverse[(i, j)]));
        let projection: Vec<Vec<f64>> = (0..terms.len()).map(row).collect();
        let rank: f64 = (0..terms.len()).map(|k| projection[k][k]).sum();
        Ok((rank > 0.5).then_some(Self { variable, projection }))
    }

    /// γᵀPγ, for `coefficients` γ.
    pub fn squared_length(&self, coefficients: &[f64]) -> f64 {
        self.projection.iter().zip(coefficients).map(|(row, x)| x * dot(row, coefficients)).sum()
    }

    /// Whether the combination of the coefficients with these `factors` depends on what is unseen.
    pub(super) fn hides(&self, factors: &[f64]) -> bool {
        self.squared_length(factors) > 1e-3 * dot(factors, factors)
    }
}
