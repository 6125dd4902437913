//! The directions in which the slots of a term move.

use crate::error::{Error, Result};
use crate::kernel::{Cholesky, Matrix};

/// A direction in which one slot takes a unit step, and others follow their regression on it.
#[derive(Clone, Debug)]
pub(super) struct Line {
    pub slot: usize,
    /// Each slot that moves, with its step.
    steps: Vec<(usize, f64)>,
    /// The curvature along the line.
    pub precision: f64,
}

impl Line {
    /// A line for each of `slots` from the place `first` on, in which all earlier ones follow.
    ///
    /// If UᵀU is the negative `hessian` of the slots, these are the columns of U⁻¹, scaled to a
    /// unit diagonal. So steps along them are nearly independent, and have a unit Jacobian.
    pub fn all(slots: &[usize], first: usize, mut hessian: Matrix) -> Result<Vec<Self>> {
        (0..slots.len()).for_each(|k| hessian[(k, k)] *= 1.0 + 1e-10);
        let factor = Cholesky::of(&hessian, slots.len()).map_err(|_| {
            Error::Numerical("the curvature of the differences is not finite".into())
        })?;
        let line = |place: usize| {
            let mut column = vec![0.0; slots.len()];
            column[place] = 1.0;
            factor.solve_upper_in_place(&mut column);
            let steps = (0..=place).map(|k| (slots[k], column[k] / column[place])).collect();
            Self { slot: slots[place], steps, precision: column[place].powi(-2) }
        };
        Ok((first..slots.len()).map(line).collect())
    }

    #[inline]
    pub fn advance(&self, distance: f64, values: &mut [f64]) {
        self.steps.iter().for_each(|&(slot, step)| values[slot] += distance * step);
    }

    /// The derivative along the line.
    #[inline]
    pub fn slope(&self, gradient: &[f64]) -> f64 {
        self.steps.iter().map(|&(slot, step)| gradient[slot] * step).sum()
    }
}

/// The lines of a term's baseline, and then those of its contrasts.
pub(super) type Guide = Vec<Line>;

/// The guides of all terms.
#[derive(Clone, Debug, Default)]
pub(super) struct Guides {
    /// By term, and then by which ends of a pair have equal main effects, a bit for each: the
    /// contrasts of those are zero, and cannot follow.
    pub following: Vec<Vec<Guide>>,
    /// By term, lines of the contrasts that nothing else follows; empty unless they are needed.
    pub bare: Vec<Guide>,
}
