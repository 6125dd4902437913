//! The distribution of each variable given the others, in many rows at once.

use super::{Joint, NodePotential};
use crate::kernel::Matrix;
use crate::math::normal_cdf;

/// What to report of the normal conditional distribution of a continuous score.
#[derive(Clone, Copy, Debug)]
pub(crate) enum NormalSummary {
    /// Its mean and standard deviation.
    Moments,
    /// Its distribution function at the score that was observed.
    Rank,
}

/// Some rows, and the working memory for their conditionals.
pub(crate) struct Conditionals {
    scores: Matrix,
    normal: NormalSummary,
    given: Vec<f64>,
    quantities: Vec<f64>,
}

impl Conditionals {
    /// `scores` is variable or term × row.
    pub fn new(scores: Matrix, normal: NormalSummary) -> Self {
        Self { given: scores.row(0).to_vec(), scores, normal, quantities: Vec::new() }
    }

    /// The number of rows, with their padding.
    pub fn stride(&self) -> usize {
        self.given.len()
    }

    /// The conditional distribution of variable i: the probability of each category, or its
    /// [`NormalSummary`]. Each quantity is given for all rows before the next.
    pub fn of(&mut self, joint: &Joint, i: usize) -> &[f64] {
        let (stride, out) = (self.stride(), &mut self.quantities);
        joint.condition(i, &self.scores, &mut self.given);
        out.clear();
        match (&joint.potentials[i], self.normal) {
            (NodePotential::Discrete(mains), _) => {
                out.resize(mains.logs().len() * stride, 0.0);
                mains.probabilities(&self.given, out);
            }
            (NodePotential::Continuous { precision, .. }, NormalSummary::Moments) => {
                out.extend(&self.given);
                out.resize(2 * stride, precision.sqrt().recip());
            }
            (NodePotential::Continuous { precision, .. }, NormalSummary::Rank) => {
                let residuals =
                    self.scores.row(i).iter().zip(&self.given).map(|(z, mean)| z - mean);
                out.extend(residuals.map(|residual| normal_cdf(residual * precision.sqrt())));
            }
        }
        out
    }
}
