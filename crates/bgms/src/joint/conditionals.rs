//! The distribution of each variable given the others, in many rows at once.

use ndarray::{ArrayView2, Axis};
use rayon::prelude::*;

use super::{CHUNK, Joint, Own, Variable};
use crate::data::Table;
use crate::error::Result;
use crate::kernel::Matrix;
use crate::math::normal_cdf;
use crate::progress::Progress;

/// The quantities that describe the conditional distribution of a continuous score.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Normal {
    /// Its mean and standard deviation.
    Moments,
    /// Its distribution function at the score that was observed.
    Rank,
}

/// Some rows, and the working memory for their conditionals.
pub(crate) struct Conditionals {
    scores: Matrix,
    normal: Normal,
    given: Vec<f64>,
    quantities: Vec<f64>,
}

impl Conditionals {
    pub fn new(joint: &Joint, values: ArrayView2<'_, f64>, normal: Normal) -> Self {
        let scores = joint.scores(values);
        Self { given: scores.row(0).to_vec(), scores, normal, quantities: Vec::new() }
    }

    /// The number of rows, with their padding.
    pub fn stride(&self) -> usize {
        self.given.len()
    }

    /// The quantities of variable i, each for all rows.
    pub fn of(&mut self, joint: &Joint, i: usize) -> &[f64] {
        let (stride, out) = (self.stride(), &mut self.quantities);
        joint.condition(i, &self.scores, &mut self.given);
        out.clear();
        match (&joint.own[i], self.normal) {
            (Own::Discrete(mains), _) => {
                out.resize(mains.logs().len() * stride, 0.0);
                mains.probabilities(&self.given, out);
            }
            (Own::Continuous { precision, .. }, Normal::Moments) => {
                out.extend(&self.given);
                out.resize(2 * stride, precision.sqrt().recip());
            }
            (Own::Continuous { precision, .. }, Normal::Rank) => {
                let residuals =
                    self.scores.row(i).iter().zip(&self.given).map(|(z, mean)| z - mean);
                out.extend(residuals.map(|residual| normal_cdf(residual * precision.sqrt())));
            }
        }
        out
    }

    /// The variance of the score of variable i in each row, from [`Normal::Moments`].
    pub fn variances(&mut self, joint: &Joint, i: usize) -> impl Iterator<Item = f64> {
        let (stride, categories) = (self.stride(), joint.variables[i].categories());
        let quantities = self.of(joint, i);
        (0..stride).map(move |row| {
            let Some(categories) = categories else { return quantities[stride + row].powi(2) };
            let terms = (0..categories).map(|code| (code as f64, quantities[code * stride + row]));
            let mean: f64 = terms.clone().map(|(code, share)| share * code).sum();
            terms.map(|(code, share)| share * (code - mean).powi(2)).sum()
        })
    }
}

impl Joint {
    /// Adds the variance of each discrete variable's conditional in every row of `table`, times its
    /// weight, to `sums`. Missing cells are drawn, with a fixed seed.
    pub(crate) fn add_variances(
        &self,
        table: &Table,
        sums: &mut [f64],
        progress: &Progress,
    ) -> Result<()> {
        let completed = self.complete(table.values().view(), 0, progress)?;
        let chunks: Vec<_> = completed.axis_chunks_iter(Axis(0), CHUNK).collect();
        let parts = chunks.into_par_iter().enumerate().map(|(number, rows)| {
            progress.check()?;
            let mut conditionals = Conditionals::new(self, rows, Normal::Moments);
            let sum = |(i, variable): (usize, &Variable)| {
                if variable.categories().is_none() {
                    return 0.0;
                }
                let variances = conditionals.variances(self, i).take(rows.nrows()).enumerate();
                variances.map(|(row, own)| table.weight(number * CHUNK + row) * own).sum()
            };
            Ok(self.variables.iter().enumerate().map(sum).collect())
        });
        for part in parts.collect::<Result<Vec<Vec<f64>>>>()? {
            sums.iter_mut().zip(part).for_each(|(sum, own)| *sum += own);
        }
        Ok(())
    }
}
