//! How main-effect parameters give the potentials of categories.

use std::ops::Range;

use crate::data::Scale;
use crate::kernel::MAX_CATEGORIES;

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

    /// Writes the potentials that a variable's main-effect `parameters` give.
    #[inline]
    pub fn potentials(&self, variable: usize, parameters: &[f64], potentials: &mut [f64]) {
        self.potentials_of_sum(variable, parameters, &[0.0; MAX_CATEGORIES], potentials);
    }

    /// The potentials when a variable's k-th parameter is 1 and its others are 0.
    pub fn unit_potentials(&self, variable: usize, k: usize) -> Vec<f64> {
        let unit: Vec<f64> = (0..self.slots(variable).len()).map(|m| f64::from(m == k)).collect();
        let mut potentials = vec![0.0; self.scales[variable].categories];
        self.potentials(variable, &unit, &mut potentials);
        potentials
    }

    /// Writes the potentials that the sum of two sets of a variable's parameters gives.
    #[inline]
    pub fn potentials_of_sum(
        &self,
        variable: usize,
        first: &[f64],
        second: &[f64],
        potentials: &mut [f64],
    ) {
        let scale = self.scales[variable];
        if scale.baseline.is_some() {
            let (linear, quadratic) = (first[0] + second[0], first[1] + second[1]);
            for (potential, code) in potentials.iter_mut().zip(0u8..) {
                let x = scale.score(f64::from(code));
                *potential = x * (linear + x * quadratic);
            }
        } else {
            potentials[0] = 0.0;
            for (potential, (first, second)) in
                potentials[1..].iter_mut().zip(first.iter().zip(second))
            {
                *potential = first + second;
            }
        }
    }

    /// For each of a variable's parameters: its value when the potential of each score x is x, and
    /// when it is x².
    pub fn powers(&self, variable: usize) -> impl Iterator<Item = [f64; 2]> + use<> {
        let blume_capel = self.scales[variable].baseline.is_some();
        (1..=self.slots(variable).len() as u8).map(move |k| match blume_capel {
            true => [f64::from(k == 1), f64::from(k == 2)],
            false => [f64::from(k), f64::from(k).powi(2)],
        })
    }

    /// The chain rule: adds to the `gradient` of a variable's parameters what comes from the
    /// derivatives with respect to its potentials.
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

    /// The derivative along a `direction` in a variable's parameters.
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
