//! Least squares, for the two fitted estimators.

use crate::error::{Error, Result};
use crate::kernel::{Cholesky, Matrix};

/// The b that minimises |Xb − y|² + `ridge`·|b − `centre`|². Each row of `terms` is a column of X,
/// and `targets` is y, padded like those rows.
pub fn ridge_regression(
    terms: &Matrix,
    targets: &[f64],
    ridge: f64,
    centre: &[f64],
) -> Result<Vec<f64>> {
    let count = terms.rows();
    let mut normal = Matrix::zeros(count, count);
    let mut solution: Vec<f64> = centre.iter().map(|centre| ridge * centre).collect();
    terms.dot_rows(0..count, targets, |a, product| solution[a] += product);
    for a in 0..count {
        terms.dot_rows(a..count, terms.row(a), |b, product| normal[(a, b)] = product);
        normal[(a, a)] += ridge;
    }
    let failure = || Error::Numerical("the Z-ratio estimator could not be fitted".into());
    Cholesky::of(&normal, count).map_err(|_| failure())?.solve_in_place(&mut solution);
    if solution.iter().all(|b| b.is_finite()) { Ok(solution) } else { Err(failure()) }
}

/// An interval that covers some numbers.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Range(pub f64, pub f64);

impl Range {
    /// The range of `values`, widened by `margin` at both ends.
    pub fn of(values: impl Iterator<Item = f64> + Clone, margin: f64) -> Self {
        let extreme = |pick| values.clone().reduce(pick).unwrap_or(0.0);
        Self(extreme(f64::min as fn(f64, f64) -> f64) - margin, extreme(f64::max) + margin)
    }

    /// The nearest number in the range. Sets `clamped` if that is not `x`.
    pub fn clamp(self, x: f64, clamped: &mut bool) -> f64 {
        *clamped |= x < self.0 || x > self.1;
        x.max(self.0).min(self.1)
    }
}
