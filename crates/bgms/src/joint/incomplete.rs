//! Rows with missing cells.

use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;

use super::{CHUNK, Joint, Own};
use crate::data::Table;
use crate::error::{Result, require};
use crate::kernel::Padded;
use crate::progress::Progress;
use crate::random;

/// The observed cells of a row hold its chain in place, so it mixes far faster than a free one.
const SWEEPS: usize = 200;

/// Streams from this number on complete rows. Those below are left to the caller.
const FIRST_STREAM: u64 = 1 << 62;

impl Joint {
    /// `values`, with the missing cells of each row drawn given its other cells.
    ///
    /// If the model holds and cells are missing at random, the completed rows follow the model
    /// too, which neither the complete rows nor the observed cells alone need do.
    pub(crate) fn complete(
        &self,
        values: ArrayView2<'_, f64>,
        seed: u64,
        progress: &Progress,
    ) -> Result<Array2<f64>> {
        self.check(values)?;
        self.require_covariates(values)?;
        require(values.nrows() >= 2, "newdata", "must have at least 2 rows", values.nrows())?;
        let incomplete: Vec<usize> =
            (0..values.nrows()).filter(|&row| values.row(row).iter().any(|x| x.is_nan())).collect();
        let complete_chunk = |(number, rows): (usize, &[usize])| {
            let given = values.select(Axis(0), rows);
            let (mut scores, holes) = (self.scores(given.view()), holes(given.view()));
            let (mut rest, mut drawn) = (Padded::zeros(rows.len()), Padded::zeros(rows.len()));
            let mut rng = random::stream(seed, FIRST_STREAM + number as u64);
            for _ in 0..SWEEPS {
                progress.check()?;
                for (i, holes) in holes.iter().enumerate().filter(|(_, holes)| !holes.is_empty()) {
                    self.condition(i, &scores, &mut rest);
                    self.draw(i, &rest, &mut rng, &mut drawn);
                    holes.iter().for_each(|&row| scores[(i, row)] = drawn[row]);
                }
            }
            Ok((scores, holes))
        };
        let chunks: Vec<_> =
            incomplete.par_chunks(CHUNK).enumerate().map(complete_chunk).collect::<Result<_>>()?;
        let mut completed = values.to_owned();
        for (rows, (scores, holes)) in incomplete.chunks(CHUNK).zip(chunks) {
            for (i, holes) in holes.into_iter().enumerate() {
                for row in holes {
                    completed[(rows[row], i)] = self.variables[i].value(scores[(i, row)]);
                }
            }
        }
        Ok(completed)
    }

    /// Sets the means of a Gaussian distribution to those under which `table` is likeliest.
    ///
    /// They are the column means when every missing cell is at its conditional mean. The means of
    /// the observed cells would be biased, unless those are missing completely at random.
    pub(crate) fn estimate_means(&mut self, table: &Table, progress: &Progress) -> Result<()> {
        const MOST_ROUNDS: usize = 1000;
        let (values, order) = (table.values(), self.variables.len());
        let (mut scores, holes) = (self.scores(values.view()), holes(values.view()));
        let (mut expected, rows) = (Padded::zeros(values.nrows()), values.nrows().max(1) as f64);
        for _ in 0..MOST_ROUNDS {
            progress.check()?;
            let mut settled = true;
            for (i, holes) in holes[..order].iter().enumerate() {
                if !holes.is_empty() {
                    self.condition(i, &scores, &mut expected);
                    holes.iter().for_each(|&row| scores[(i, row)] = expected[row]);
                }
                if let Own::Continuous { mean, precision } = &mut self.own[i] {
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
}

/// The rows in which each variable is missing.
fn holes(values: ArrayView2<'_, f64>) -> Vec<Vec<usize>> {
    let rows = |i| (0..values.nrows()).filter(|&row| values[(row, i)].is_nan()).collect();
    (0..values.ncols()).map(rows).collect()
}
