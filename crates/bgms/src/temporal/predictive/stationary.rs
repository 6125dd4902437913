//! Whether an autoregression u′ = Bu + e is stationary, and its covariance if it is.

use crate::kernel::{Matrix, dot};

/// B is taken to be stationary if a power up to 2 to this one shrinks every vector.
const SQUARINGS: usize = 12;

/// The product of two square matrices.
pub(super) fn product(left: &Matrix, right: &Matrix) -> Matrix {
    let order = left.rows();
    let mut product = Matrix::zeros(order, order);
    for i in 0..order {
        right.combine_rows((0..order).map(|k| (k, left[(i, k)])), product.row_mut(i));
    }
    product
}

/// B, B², B⁴ and so on, each with the sum of its squared entries.
fn squarings(lags: &Matrix) -> impl Iterator<Item = (Matrix, f64)> {
    let with_size = |power: Matrix| {
        let size = (0..power.rows()).map(|i| dot(power.row(i), power.row(i))).sum();
        (power, size)
    };
    std::iter::successors(Some(lags.clone()), |power| Some(product(power, power))).map(with_size)
}

/// Whether every eigenvalue of B lies inside the unit circle.
pub(super) fn is_stationary(lags: &Matrix) -> bool {
    squarings(lags).take(SQUARINGS + 1).any(|(_, size)| size < 1.0)
}

/// B, shrunk in steps of 1% until it is stationary. Its entries must be finite.
pub(super) fn made_stationary(mut lags: Matrix) -> Matrix {
    while !is_stationary(&lags) {
        lags = Matrix::from_fn(lags.rows(), lags.rows(), |j, k| 0.99 * lags[(j, k)]);
    }
    lags
}

/// Σ_k Bᵏ Σ Bᵏᵀ for a stationary B and the `innovations`' covariance Σ. Each round doubles the terms.
pub(super) fn stationary_covariance(lags: &Matrix, innovations: Matrix) -> Matrix {
    let order = lags.rows();
    let powers = squarings(lags).take(2 * SQUARINGS).take_while(|&(_, size)| size > 1e-16);
    powers.fold(innovations, |sum, (power, _)| {
        let half = product(&power, &sum);
        Matrix::from_fn(order, order, |i, j| sum[(i, j)] + dot(half.row(i), power.row(j)))
    })
}
