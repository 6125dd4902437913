//! Rows with missing or censored cells.

use ndarray::{Array2, ArrayView1, ArrayView2, Axis};
use rayon::prelude::*;

use super::{CHUNK, Joint, NodePotential, Variable};
use crate::data::{ScoreRange, Table};
use crate::error::{Result, require};
use crate::kernel::{Matrix, Padded, dot};
use crate::progress::Progress;
use crate::random::{self, Stream};

/// The Gibbs sweeps that complete a row. Its observed cells anchor the chain, which therefore mixes
/// far faster than one on all variables.
const SWEEPS: usize = 200;

/// The sweeps if cells are only censored. Those start near their distribution, and need fewer.
const CENSORED_SWEEPS: usize = 30;

/// Completing rows uses the random streams from this number on. Those below are left to the caller.
const FIRST_STREAM: u64 = 1 << 62;

impl Joint {
    /// `values`, with the missing cells of each row drawn given its other cells.
    ///
    /// If the model holds and cells are missing at random, the completed rows follow the model too.
    /// That need not hold for the complete cases, or for the observed cells alone.
    pub(crate) fn complete(
        &self,
        values: ArrayView2<'_, f64>,
        seed: u64,
        progress: &Progress,
    ) -> Result<Array2<f64>> {
        let (scores, mut completed) =
            (self.complete_scores(values, seed, progress)?, values.to_owned());
        for ((row, i), value) in completed.indexed_iter_mut().filter(|(_, value)| value.is_nan()) {
            *value = self.variables[i].value(scores[(i, row)]);
        }
        Ok(completed)
    }

    /// The [`scores`](Self::scores) of `values`, with those of the missing and the censored cells of
    /// each row drawn given its other cells.
    pub(crate) fn complete_scores(
        &self,
        values: ArrayView2<'_, f64>,
        seed: u64,
        progress: &Progress,
    ) -> Result<Matrix> {
        self.check(values)?;
        self.require_covariates(values)?;
        require(values.nrows() >= 2, "newdata", "must have at least 2 rows", values.nrows())?;
        let is_incomplete = |row: &usize| {
            let mut cells = self.variables.iter().zip(values.row(*row));
            cells.any(|(variable, &x)| x.is_nan() || variable.score_range(x).is_some())
        };
        let incomplete: Vec<usize> = (0..values.nrows()).filter(is_incomplete).collect();
        let complete_chunk = |(number, rows): (usize, &[usize])| {
            let mut rng = random::stream(seed, FIRST_STREAM + number as u64);
            let mut unknown = IncompleteRows::new(self, values.select(Axis(0), rows).view());
            for _ in 0..if unknown.has_missing() { SWEEPS } else { CENSORED_SWEEPS } {
                progress.check()?;
                unknown.redraw(self, &mut rng);
            }
            Ok(unknown.scores)
        };
        let chunks: Vec<Matrix> =
            incomplete.par_chunks(CHUNK).enumerate().map(complete_chunk).collect::<Result<_>>()?;
        let mut scores = self.scores(values);
        for (rows, drawn) in incomplete.chunks(CHUNK).zip(chunks) {
            for i in 0..self.variables.len() {
                rows.iter().zip(drawn.row(i)).for_each(|(&row, &score)| scores[(i, row)] = score);
            }
        }
        Ok(scores)
    }

    /// A function from a row of values to the extra variance of continuous variable i that comes
    /// from not knowing the scores of its censored predictors. Those scores are taken to be
    /// independent.
    pub(crate) fn variance_from_censoring(&self, i: usize) -> impl Fn(ArrayView1<'_, f64>) -> f64 {
        let slope = |&(j, coupling): &(usize, f64)| match self.potentials[i] {
            NodePotential::Continuous { precision, .. } if self.variables.get(j)?.is_censored() => {
                Some((j, coupling / precision))
            }
            _ => None,
        };
        let slopes: Vec<(usize, f64)> = self.neighbours[i].iter().filter_map(slope).collect();
        move |row| {
            slopes.iter().map(|&(j, b)| b * b * self.variables[j].score_variance(row[j])).sum()
        }
    }

    /// Sets the means of a Gaussian distribution to their maximum likelihood estimates, by EM.
    ///
    /// They are the column means when every missing cell is at its conditional mean. The means of
    /// the observed cells would be biased, unless those are missing completely at random.
    pub(crate) fn estimate_means(&mut self, table: &Table, progress: &Progress) -> Result<()> {
        const MOST_ROUNDS: usize = 1000;
        if self.variables.iter().any(Variable::is_censored) {
            return self.estimate_censored_means(table, progress);
        }
        let (values, order) = (table.values(), self.variables.len());
        let (mut scores, missing) = (self.scores(values.view()), missing_rows(values.view()));
        let (mut expected, rows) = (Padded::zeros(values.nrows()), values.nrows().max(1) as f64);
        for _ in 0..MOST_ROUNDS {
            progress.check()?;
            let mut settled = true;
            for (i, missing) in missing[..order].iter().enumerate() {
                if !missing.is_empty() {
                    self.condition(i, &scores, &mut expected);
                    missing.iter().for_each(|&row| scores[(i, row)] = expected[row]);
                }
                if let NodePotential::Continuous { mean, precision } = &mut self.potentials[i] {
                    let weighted =
                        (0..values.nrows()).map(|row| table.weight(row) * scores[(i, row)]);
                    let new = weighted.sum::<f64>() / rows;
                    settled &= (new - std::mem::replace(mean, new)).abs() * precision.sqrt() < 1e-7;
                }
            }
            if settled {
                break;
            }
        }
        Ok(())
    }

    /// The conditional means of a row's censored cells have no closed form. So this is stochastic
    /// EM: it alternates between drawing the cells and taking the column means, and averages those
    /// after a burn-in.
    fn estimate_censored_means(&mut self, table: &Table, progress: &Progress) -> Result<()> {
        const BURN_IN: usize = 50;
        let mut unknown = IncompleteRows::new(self, table.values().view());
        let weights: Vec<f64> = (0..table.rows()).map(|row| table.weight(row)).collect();
        let (mut rng, mut sums) =
            (random::stream(0, FIRST_STREAM), vec![0.0; self.variables.len()]);
        for round in 0..SWEEPS {
            progress.check()?;
            unknown.redraw(self, &mut rng);
            for (i, sum) in sums.iter_mut().enumerate() {
                let mean = dot(&weights, unknown.scores.row(i)) / weights.len() as f64;
                self.set_mean(i, mean);
                *sum += if round < BURN_IN { 0.0 } else { mean };
            }
        }
        let kept = (SWEEPS - BURN_IN) as f64;
        sums.iter().enumerate().for_each(|(i, sum)| self.set_mean(i, sum / kept));
        Ok(())
    }

    pub(super) fn set_mean(&mut self, i: usize, value: f64) {
        if let NodePotential::Continuous { mean, .. } = &mut self.potentials[i] {
            *mean = value;
        }
    }
}

/// The scores of some rows, of which a Gibbs sampler draws those that are not known.
struct IncompleteRows {
    /// Variable or term × row.
    scores: Matrix,
    /// By variable: the rows in which it is missing, and those in which it is censored.
    missing: Vec<Vec<usize>>,
    censored: Vec<Vec<(usize, ScoreRange)>>,
}

impl IncompleteRows {
    fn new(joint: &Joint, values: ArrayView2<'_, f64>) -> Self {
        let censored = |(i, variable): (usize, &Variable)| {
            let range = |row: usize| Some((row, variable.score_range(values[(row, i)])?));
            (0..values.nrows()).filter_map(range).collect()
        };
        let censored = joint.variables.iter().enumerate().map(censored).collect();
        Self { scores: joint.scores(values), missing: missing_rows(values), censored }
    }

    fn has_missing(&self) -> bool {
        self.missing.iter().any(|rows| !rows.is_empty())
    }

    /// One Gibbs sweep over the unknown cells.
    fn redraw(&mut self, joint: &Joint, rng: &mut Stream) {
        let Self { scores, missing, censored } = self;
        let (mut rest, mut drawn) =
            (Padded::zeros(scores.columns()), Padded::zeros(scores.columns()));
        for (i, (missing, censored)) in missing.iter().zip(&*censored).enumerate() {
            if missing.is_empty() && censored.is_empty() {
                continue;
            }
            joint.condition(i, scores, &mut rest);
            if !missing.is_empty() {
                joint.draw(i, &rest, rng, &mut drawn);
                missing.iter().for_each(|&row| scores[(i, row)] = drawn[row]);
            }
            let NodePotential::Continuous { precision, .. } = joint.potentials[i] else { continue };
            let sd = precision.sqrt().recip();
            for &(row, range) in censored {
                scores[(i, row)] = range.redraw(scores[(i, row)], rest[row], sd, rng);
            }
        }
    }
}

/// The rows in which each variable is missing.
fn missing_rows(values: ArrayView2<'_, f64>) -> Vec<Vec<usize>> {
    let rows = |i| (0..values.nrows()).filter(|&row| values[(row, i)].is_nan()).collect();
    (0..values.ncols()).map(rows).collect()
}
