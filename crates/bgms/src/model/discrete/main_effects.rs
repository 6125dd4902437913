//! How main-effect parameters give the potentials of categories.

use std::ops::Range;

use crate::data::Scale;

/// The main effects of all discrete variables, which take the first slots of a model.
///
/// An ordinal variable has h(0) = 0 and a threshold h(c) for each later code. A Blume-Capel
/// variable has h(c) = α x + β x², where x is the score of c.
#[derive(Clone, Debug)]
pub struct MainEffects {
    scales: Vec<Scale>,
    starts: Vec<usize>,
}

impl MainEffects {
    /// Lays the parameters out variable by variable.
    pub fn new(scales: &[Scale]) -> Self {
        let mut starts = vec![0];
        for (i, scale) in scales.iter().enumerate() {
            starts
                .push(starts[i] + if scale.baseline.is_some() { 2 } else { scale.categories - 1 });
        }
        Self { scales: scales.to_vec(), starts }
    }

    /// The number of parameters of all variables together.
    #[inline]
    pub fn count(&self) -> usize {
        self.starts[self.scales.len()]
    }

    /// The slots of one variable's parameters.
    #[inline]
    pub fn slots(&self, variable: usize) -> Range<usize> {
        self.starts[variable]..self.starts[variable + 1]
    }

    /// Writes the potentials that a variable's own `parameters` give.
    #[inline]
    pub fn potentials(&self, variable: usize, parameters: &[f64], potentials: &mut [f64]) {
        let scale = self.scales[variable];
        if scale.baseline.is_some() {
            for (code, potential) in potentials.iter_mut().enumerate() {
                let x = scale.score(code as f64);
                *potential = x * (parameters[0] + x * parameters[1]);
            }
        } else {
            potentials[0] = 0.0;
            potentials[1..].copy_from_slice(parameters);
        }
    }

    /// Adds derivatives by a variable's potentials to those by its own parameters.
    #[inline]
    pub fn add_gradient(&self, variable: usize, by_potential: &[f64], gradient: &mut [f64]) {
        let scale = self.scales[variable];
        if scale.baseline.is_some() {
            for (code, derivative) in by_potential.iter().enumerate() {
                let x = scale.score(code as f64);
                gradient[0] += x * derivative;
                gradient[1] += x * x * derivative;
            }
        } else {
            gradient.iter_mut().zip(&by_potential[1..]).for_each(|(sum, term)| *sum += term);
        }
    }

    /// The derivative along a `direction` in a variable's own parameters.
    #[inline]
    pub fn derivative_along(
        &self,
        variable: usize,
        by_potential: &[f64],
        direction: &[f64],
    ) -> f64 {
        if self.scales[variable].baseline.is_some() {
            let mut gradient = [0.0; 2];
            self.add_gradient(variable, by_potential, &mut gradient);
            gradient[0] * direction[0] + gradient[1] * direction[1]
        } else {
            by_potential[1..].iter().zip(direction).map(|(a, b)| a * b).sum()
        }
    }

    /// Writes parameters of a variable that roughly give its `counts` when it has no neighbours.
    pub fn fit_alone(&self, variable: usize, counts: &[f64], parameters: &mut [f64]) {
        let scale = self.scales[variable];
        let smoothed = |code: usize| counts[code] + 0.5;
        if scale.baseline.is_some() {
            // Match the mean and variance of a normal curve.
            let moment = |power: i32| -> f64 {
                (0..counts.len()).map(|c| smoothed(c) * scale.score(c as f64).powi(power)).sum()
            };
            let mean = moment(1) / moment(0);
            let variance = (moment(2) / moment(0) - mean * mean).max(0.25);
            parameters.copy_from_slice(&[mean / variance, -0.5 / variance]);
        } else {
            for (k, threshold) in parameters.iter_mut().enumerate() {
                *threshold = (smoothed(k + 1) / smoothed(0)).ln();
            }
        }
    }
}
