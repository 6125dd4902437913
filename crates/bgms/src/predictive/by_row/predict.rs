//! Predictions of rows that are read through their conditionals.

use ndarray::{Array2, ArrayView2, Axis, Zip, concatenate};
use rayon::prelude::*;

use super::super::predictability::Scoring;
use super::super::{CHUNK, Predictability, Prediction};
use super::{ByRow, Drawn};
use crate::error::{Result, require};
use crate::kernel::Matrix;
use crate::math::normal_cdf;
use crate::model::conditional::RowConditionals;
use crate::progress::Progress;
use crate::random;

impl<'a> ByRow<'a> {
    /// As [`Inference::predict`](crate::Inference::predict).
    pub fn predict(
        &self,
        draws: Option<usize>,
        values: ArrayView2<'_, f64>,
        targets: &[usize],
        progress: &Progress,
    ) -> Result<Vec<Prediction>> {
        self.check(values)?;
        Prediction::check_targets(&self.coder, targets)?;
        require(values.nrows() >= 1, "newdata", "must have at least 1 row", values.nrows())?;
        let rows = |_, chunk: ArrayView2<'_, f64>| self.conditionals(chunk, Drawn::Unknown);
        let quantities = |rows: &RowConditionals, node| rows.distribution(node);
        let found = self.average(draws, (values, targets), rows, quantities, progress)?;
        Ok(Prediction::in_users_units(found, &self.coder, values, targets))
    }

    /// For each variable in rows whose unknown cells are drawn first: the probability of each category, or
    /// the distribution function at the observed value.
    pub fn probabilities(
        &self,
        draws: usize,
        values: ArrayView2<'_, f64>,
        seed: u64,
        progress: &Progress,
    ) -> Result<Vec<Prediction>> {
        self.check_scored(values)?;
        let variables = self.coder.variables();
        let rows = |number: usize, chunk: ArrayView2<'_, f64>| {
            self.completed(chunk, &mut random::stream(seed, u64::MAX / 5 + number as u64), progress)
        };
        let quantities = |rows: &RowConditionals, node: usize| {
            let found = rows.distribution(node);
            if variables[node].categories().is_some() {
                return found;
            }
            Matrix::from_fn(1, found.columns(), |_, row| {
                normal_cdf((rows.value(node, row) - found[(0, row)]) / found[(1, row)])
            })
        };
        let all = Vec::from_iter(0..variables.len());
        self.average(Some(draws), (values, &all), rows, quantities, progress)
    }

    /// The mean and the sd over some `draws` of the `quantities` (quantity × row) of each target. The
    /// values are taken in numbered chunks, which `rows_of` gives their conditionals.
    fn average(
        &self,
        draws: Option<usize>,
        (values, targets): (ArrayView2<'_, f64>, &[usize]),
        rows_of: impl Fn(usize, ArrayView2<'_, f64>) -> Result<RowConditionals<'a>> + Sync,
        quantities: impl Fn(&RowConditionals, usize) -> Matrix + Sync,
        progress: &Progress,
    ) -> Result<Vec<Prediction>> {
        let parameters = self.parameters(draws)?;
        // For each target, the running mean and sum of squares of its quantities, as in Welford's method.
        let average = |(number, chunk): (usize, ArrayView2<'_, f64>)| {
            let (mut rows, mut sums) = (rows_of(number, chunk)?, vec![None; targets.len()]);
            for (draw, count) in parameters.iter().zip(1u32..) {
                rows.set(draw);
                for (&node, sums) in targets.iter().zip(&mut sums) {
                    let found = quantities(&rows, node);
                    let zeros = || [(); 2].map(|()| Array2::zeros((chunk.nrows(), found.rows())));
                    let [means, squares]: &mut [Array2<f64>; 2] = sums.get_or_insert_with(zeros);
                    Zip::indexed(means).and(squares).for_each(|(row, k), mean, square| {
                        let step = found[(k, row)] - *mean;
                        *mean += step / f64::from(count);
                        *square += step * (found[(k, row)] - *mean);
                    });
                }
                progress.step()?;
            }
            Ok(Vec::from_iter(sums.into_iter().flatten()))
        };
        let chunks = Vec::from_iter(values.axis_chunks_iter(Axis(0), CHUNK).enumerate());
        progress.begin("predicting", chunks.len() * parameters.len());
        let parts: Vec<_> = chunks.into_par_iter().map(average).collect::<Result<_>>()?;
        let joined = |target: usize| {
            let [estimate, squares] = [0, 1].map(|k| {
                let views = Vec::from_iter(parts.iter().map(|part| part[target][k].view()));
                concatenate(Axis(0), &views).expect("every chunk has the same quantities")
            });
            let spread = squares.mapv_into(|square| (square / parameters.len() as f64).sqrt());
            Prediction { estimate, spread }
        };
        Ok((0..targets.len()).map(joined).collect())
    }

    /// As [`predictability`](fn@super::super::predictability).
    pub fn predictability(
        &self,
        newdata: Option<ArrayView2<'_, f64>>,
        draws: usize,
        seed: u64,
        progress: &Progress,
    ) -> Result<Vec<Predictability>> {
        let scoring = Scoring::new(self.fit, newdata, &self.coder, seed)?;
        let (values, parameters) = (scoring.values(), self.parameters(Some(draws))?);
        self.check_scored(values)?;
        let completed = self.completed(values, &mut random::stream(seed, 0), progress)?;
        let score = |rows: &mut RowConditionals, (number, draw): (usize, &Vec<f64>)| {
            rows.set(draw);
            let mut errors = scoring.begin(number);
            for node in 0..self.coder.variables().len() {
                let found = rows.distribution(node);
                errors.add(node, 0..values.nrows(), |k, row| found[(k, row)]);
            }
            progress.step().map(|()| errors.finish())
        };
        progress.begin("predicting", parameters.len());
        let by_draw = parameters.par_iter().enumerate().map_with(completed, score);
        Ok(scoring.summarise(&by_draw.collect::<Result<Vec<_>>>()?))
    }
}
