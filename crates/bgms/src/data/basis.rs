//! Least squares on a few terms: by an orthonormal basis of their span, or by a ridge regression.

use crate::kernel::{Cholesky, Matrix, add_scaled, dot};

/// Orthonormal vectors. Residuals and leverages take them to be orthogonal to the intercept too.
#[derive(Default)]
pub(crate) struct Basis(pub Vec<Vec<f64>>);

impl Basis {
    /// The basis of `terms` about their means. A term that the earlier ones determine adds nothing.
    pub fn spanning(terms: impl IntoIterator<Item = Vec<f64>>) -> Self {
        let mut basis = Self::default();
        for term in terms {
            let direction = basis.residual(term);
            basis.0.extend(direction);
        }
        basis
    }

    /// Subtracts from `values` their projection on this basis.
    pub fn remove_from(&self, values: &mut [f64]) {
        for direction in &self.0 {
            let overlap = dot(direction, values);
            add_scaled(values, -overlap, direction);
        }
    }

    /// The unit vector along the residual of `values` from their mean and this basis. `None` if that
    /// residual is only rounding.
    pub fn residual(&self, mut values: Vec<f64>) -> Option<Vec<f64>> {
        let largest = values.iter().fold(0.0, |most: f64, x| most.max(x.abs()));
        let mean = values.iter().map(|x| x / largest).sum::<f64>() / values.len() as f64;
        values.iter_mut().for_each(|x| *x = *x / largest - mean);
        let whole = dot(&values, &values);
        self.remove_from(&mut values);
        let left = dot(&values, &values);
        (left > 1e-8 * whole).then(|| values.iter().map(|x| x / left.sqrt()).collect())
    }

    /// The leverage of a row in a regression on this basis and an intercept.
    pub fn leverage(&self, row: usize) -> f64 {
        self.joint_leverage(&[row])
    }

    /// The share that some `members` have in the mean of their fitted values.
    pub fn joint_leverage(&self, members: &[usize]) -> f64 {
        let rows = self.0.first().map_or(f64::INFINITY, |direction| direction.len() as f64);
        let overlap = |direction: &Vec<f64>| members.iter().map(|&row| direction[row]).sum::<f64>();
        let count = members.len() as f64;
        count / rows
            + self.0.iter().map(|direction| overlap(direction).powi(2)).sum::<f64>() / count
    }
}

/// The slopes of the weighted regression of `response` on centred `predictors`, with `ridge` added
/// to their sums of squares. `None` if they are collinear even so.
pub(super) fn ridge_slopes(
    response: &[f64],
    predictors: &[Vec<f64>],
    weight: impl Fn(usize) -> f64,
    ridge: f64,
) -> Option<Vec<f64>> {
    let weigh =
        |column: &Vec<f64>| column.iter().zip(0..).map(|(x, row)| weight(row) * x).collect();
    let (weighted, count) =
        (Vec::<Vec<f64>>::from_iter(predictors.iter().map(weigh)), predictors.len());
    let product =
        |i: usize, j: usize| dot(&weighted[i], &predictors[j]) + ridge * f64::from(i == j);
    let mut slopes: Vec<f64> = weighted.iter().map(|column| dot(column, response)).collect();
    Cholesky::of(&Matrix::from_fn(count, count, product), count).ok()?.solve_in_place(&mut slopes);
    Some(slopes)
}
