//! The standard deviation of each discrete variable given all the others.

use ndarray::Axis;
use rayon::prelude::*;

use super::ensemble::values;
use super::predict::{Conditionals, Normal};
use super::{CHUNK, Joint, Variable};
use crate::data::Table;
use crate::error::Result;
use crate::fit::Fit;
use crate::network::Parameter;
use crate::progress::Progress;

impl Fit {
    /// The s of each column: for a discrete one, the root of the mean over rows of the variance of
    /// its conditional at the posterior means. In a comparison each row has its own group's.
    /// A continuous one, and any without rows, keeps the s of the priors.
    pub(crate) fn measure_spreads(&self, progress: &Progress) -> Result<Vec<f64>> {
        let (plan, table) = (self.plan(), self.plan().table());
        let mut spreads: Vec<f64> =
            plan.priors()?.yardsticks.iter().map(|y| y.conditional_sd).collect();
        if table.rows() < 2 || table.continuous().count() == spreads.len() {
            return Ok(spreads);
        }
        let mut sums = vec![0.0; spreads.len()];
        match plan.design().zip(plan.model_settings().comparison.as_ref()) {
            None => self.at_means(progress)?.add_variances(table, &mut sums, progress)?,
            Some((design, comparison)) => {
                let means: Vec<f64> = self.summary().estimates.iter().map(|row| row.mean).collect();
                for (group, rows) in comparison.split(table)?.iter().enumerate() {
                    let own = (0..).map(|k| design.combine(design.coefficients(group), k, &means));
                    let joint =
                        Joint::new(&Variable::of(plan), Parameter::all(table).into_iter().zip(own));
                    joint.add_variances(rows, &mut sums, progress)?;
                }
            }
        }
        for k in (0..sums.len()).filter(|&k| table.columns()[k].scale().is_some()) {
            spreads[k] = (sums[k] / table.rows() as f64).sqrt();
        }
        Ok(spreads)
    }
}

impl Joint {
    /// Adds the variance of each discrete variable's conditional in every row of `table` to `sums`.
    /// Missing cells are drawn, with a fixed seed.
    fn add_variances(&self, table: &Table, sums: &mut [f64], progress: &Progress) -> Result<()> {
        let completed = self.complete(values(table).view(), 0, progress)?;
        let chunks: Vec<_> = completed.axis_chunks_iter(Axis(0), CHUNK).collect();
        let parts = chunks.into_par_iter().map(|rows| {
            progress.check()?;
            let mut conditionals = Conditionals::new(&self.variables, rows, Normal::Moments);
            let sum = |(i, variable): (usize, &Variable)| {
                let (Some(categories), stride) = (variable.categories(), conditionals.stride())
                else {
                    return 0.0;
                };
                let probabilities = conditionals.of(self, i);
                let variance = |row: usize| {
                    let terms = (0..categories)
                        .map(|code| (code as f64, probabilities[code * stride + row]));
                    let mean: f64 = terms.clone().map(|(code, share)| share * code).sum();
                    terms.map(|(code, share)| share * (code - mean).powi(2)).sum::<f64>()
                };
                (0..rows.nrows()).map(variance).sum()
            };
            Ok(self.variables.iter().enumerate().map(sum).collect())
        });
        for part in parts.collect::<Result<Vec<Vec<f64>>>>()? {
            sums.iter_mut().zip(part).for_each(|(sum, own)| *sum += own);
        }
        Ok(())
    }
}
