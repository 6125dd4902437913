//! Distributions whose continuous variables were fitted by their conditionals, not jointly.

use std::sync::Arc;

use super::{Joint, NodePotential, Variable};
use crate::data::Coding;
use crate::error::Result;
use crate::kernel::{Cholesky, Matrix, dot};
use crate::model::Parameter;

impl Joint {
    /// Like [`given`](Self::given), but each weight comes multiplied by the conditional sd 1/√Θ_jj of
    /// every continuous variable in its pair. Each continuous variable's regression passes through
    /// the `means` of the variables and terms.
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
        joint.fit_intercepts(means);
        joint
    }

    /// Refits each continuous variable by weighted least squares on all others, which makes Θ
    /// positive definite. `scores` has a row for each variable or covariate term, and a column for
    /// each observation. `rows` is the effective number of observations.
    pub(super) fn regress(&mut self, scores: &Matrix, weights: &[f64], rows: f64) -> Result<()> {
        let (count, total) = (scores.rows(), weights.iter().sum::<f64>());
        let means: Vec<f64> = (0..count).map(|j| dot(weights, scores.row(j)) / total).collect();
        let deviations = Matrix::from_fn(count, weights.len(), |j, row| {
            (scores[(j, row)] - means[j]) * (weights[row] / total).sqrt()
        });
        // The high power makes the ridge vanish unless the variables are about as many as the rows.
        let ridge = (count as f64 / rows).powi(4) + 1e-9;
        let covariance = Matrix::from_fn(count, count, |i, j| {
            dot(deviations.row(i), deviations.row(j)) + ridge * f64::from(i == j)
        });
        let inverse = covariance.inverse()?;

        let (discrete, continuous) = self.by_kind();
        for &i in &discrete {
            self.neighbours[i].retain(|(k, _)| !continuous.contains(k));
            self.neighbours[i].extend(continuous.iter().map(|&k| (k, -inverse[(i, k)])));
        }
        for &k in &continuous {
            self.potentials[k] =
                NodePotential::Continuous { mean: 0.0, precision: inverse[(k, k)] };
            self.neighbours[k] =
                (0..count).filter(|&j| j != k).map(|j| (j, -inverse[(k, j)])).collect();
        }
        let (factor, order) = (self.factor()?, self.variables.len());
        for term in 0..count - order {
            let mut effects: Vec<f64> =
                continuous.iter().map(|&k| -inverse[(k, order + term)]).collect();
            factor.solve_in_place(&mut effects);
            continuous.iter().zip(effects).for_each(|(&k, x)| self.effects[(k, term)] = x);
        }
        self.fit_intercepts(&means);
        Ok(())
    }

    /// Sets m so that the regressions pass through the `means`: Θm = Θȳ − 2Bᵀx̄ − ΘAz̄. Here m has the
    /// intercepts, B the weights of the discrete scores x, and A the effects of the covariates z.
    /// Conditionals make sense even if Θ is not positive definite, so both sides are multiplied by
    /// Θ before solving.
    fn fit_intercepts(&mut self, means: &[f64]) {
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
        continuous.iter().zip(solution).for_each(|(&i, mean)| self.set_mean(i, mean));
    }
}
