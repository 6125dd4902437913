//! A distribution whose weights are given per conditional standard deviation.

use std::sync::Arc;

use super::{Joint, Own, Variable};
use crate::data::Coding;
use crate::kernel::{Cholesky, Matrix, dot};
use crate::model::Parameter;

impl Joint {
    /// The same as [`given`](Self::given), but each weight is per s = 1/√Θ_jj of its continuous
    /// ends, and every conditional passes through the `means` of the variables and terms.
    pub(crate) fn per_sd(
        variables: &[Variable],
        covariates: Arc<[Coding]>,
        parameters: impl Iterator<Item = (Parameter, f64)> + Clone,
        means: &[f64],
    ) -> Self {
        let mut per_sd = vec![1.0; variables.len()];
        for (parameter, value) in parameters.clone() {
            if let Parameter::Precision { variable } = parameter {
                per_sd[variable] = value.sqrt();
            }
        }
        let per_unit = parameters.map(|(parameter, value)| match parameter {
            Parameter::Weight { a, b } => (parameter, value * per_sd[a] * per_sd[b]),
            _ => (parameter, value),
        });
        let mut joint = Self::given(variables, covariates, per_unit);
        joint.pass_through(means);
        joint
    }

    /// Solves Θm = Θȳ − 2Bᵀx̄ − ΘAz̄. Conditionals make sense even if Θ is not positive definite, so
    /// both sides are multiplied by it.
    fn pass_through(&mut self, means: &[f64]) {
        let (continuous, theta) = (self.by_kind().1, self.precision());
        let excess = |(k, &i): (usize, &usize)| {
            let rest: f64 = self.neighbours[i].iter().map(|&(j, weight)| weight * means[j]).sum();
            theta[(k, k)] * means[i] - rest
        };
        let (order, excess) =
            (theta.rows(), Vec::from_iter(continuous.iter().enumerate().map(excess)));
        let mut solution: Vec<f64> = (0..order).map(|k| dot(&excess, theta.row(k))).collect();
        let square = Matrix::from_fn(order, order, |k, l| {
            dot(theta.row(k), theta.row(l)) * if k == l { 1.0 + 1e-14 } else { 1.0 }
        });
        Cholesky::of(&square, order).iter().for_each(|factor| factor.solve_in_place(&mut solution));
        for (&i, solved) in continuous.iter().zip(solution) {
            if let Own::Continuous { mean, .. } = &mut self.own[i] {
                *mean = solved;
            }
        }
    }
}
