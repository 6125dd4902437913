//! The directions in which the slots of an effect move.

use std::collections::BTreeMap;

use super::block_moves::BlockGuide;
use crate::error::{Error, Result};
use crate::kernel::{Cholesky, Matrix};
use crate::model::Walk;

/// A direction in which one slot takes a unit step, and others follow their regression on it.
#[derive(Clone, Debug)]
pub(super) struct ConjugateDirection {
    pub slot: usize,
    /// Each slot that moves, with its step.
    steps: Vec<(usize, f64)>,
    /// The curvature in this direction.
    pub precision: f64,
}

impl ConjugateDirection {
    /// A direction for each of `slots` from the place `first` on, in which all earlier ones follow.
    ///
    /// If UᵀU is the negative `hessian` of the slots, these are the columns of U⁻¹, scaled to a
    /// unit diagonal. So steps along them are nearly independent, and have a unit Jacobian.
    pub fn all(slots: &[usize], first: usize, mut hessian: Matrix) -> Result<Vec<Self>> {
        (0..slots.len()).for_each(|k| hessian[(k, k)] *= 1.0 + 1e-10);
        let factor = Cholesky::of(&hessian, slots.len())
            .map_err(|_| Error::Numerical("the curvature of the posterior is not finite".into()))?;
        let direction = |place: usize| {
            let mut column = vec![0.0; slots.len()];
            column[place] = 1.0;
            factor.solve_upper_in_place(&mut column);
            let steps = (0..=place).map(|k| (slots[k], column[k] / column[place])).collect();
            Self { slot: slots[place], steps, precision: column[place].powi(-2) }
        };
        Ok((first..slots.len()).map(direction).collect())
    }

    #[inline]
    pub fn advance(&self, distance: f64, values: &mut [f64]) {
        self.steps.iter().for_each(|&(slot, step)| values[slot] += distance * step);
    }

    /// Takes one random-walk step.
    #[inline]
    pub fn walk(&self, walk: &mut dyn Walk, values: &mut [f64]) -> Result<()> {
        walk.step(self.slot).map(|step| self.advance(step / self.precision.sqrt(), values))
    }

    /// The derivative in this direction.
    #[inline]
    pub fn slope(&self, gradient: &[f64]) -> f64 {
        self.steps.iter().map(|&(slot, step)| gradient[slot] * step).sum()
    }
}

/// A direction for each slot of an effect, or of one of its terms.
pub(super) type Guide = Vec<ConjugateDirection>;

#[derive(Clone, Debug, Default)]
pub(super) struct Guides {
    /// By effect, and then by case. Bit k of a case says that follower k lacks its selected term,
    /// whose slots are then zero and cannot follow.
    pub followed: Vec<Vec<Guide>>,
    /// By indicator, the directions of its term with nothing following; empty unless they are needed.
    pub alone: Vec<Guide>,
    /// By indicator, for those that govern a block of weights.
    pub blocks: BTreeMap<usize, BlockGuide>,
}
