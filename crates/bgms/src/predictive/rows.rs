//! The rows that a fit is checked against, and that supply the covariates for simulating.

use ndarray::{Array2, ArrayView2, Axis};
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;

use crate::error::{Error, Result};
use crate::fit::Inference;
use crate::random::{self, Stream};

/// Values with the weight of each row.
#[derive(Clone)]
pub(super) struct Rows {
    pub values: Array2<f64>,
    pub weights: Vec<f64>,
}

impl Rows {
    /// The fitted rows with their weights, unless there are `new` ones, which count equally.
    pub fn of(fit: &Inference, new: Option<ArrayView2<'_, f64>>) -> Result<Self> {
        if let Some(values) = new {
            return Ok(Self { values: values.to_owned(), weights: vec![1.0; values.nrows()] });
        }
        fit.require_rows("without new rows, this")?;
        let table = fit.plan().table();
        let weights = (0..table.rows()).map(|row| table.weight(row)).collect();
        Ok(Self { values: table.values(), weights })
    }

    /// `count` rows, each drawn in proportion to its weight.
    pub fn draw(&self, count: usize, rng: &mut Stream) -> Result<Array2<f64>> {
        let chances = WeightedIndex::new(&self.weights)
            .map_err(|_| Error::argument("data", "must have rows to take covariates from"))?;
        let rows: Vec<usize> = (0..count).map(|_| rng.sample(&chances)).collect();
        Ok(self.values.select(Axis(0), &rows))
    }

    /// Rows of equal weight that have the same distribution: each row many times, by systematic
    /// sampling.
    pub fn unweighted(self) -> Array2<f64> {
        if self.weights.iter().all(|&weight| weight == 1.0) {
            return self.values;
        }
        let copies = (200_000.0 / self.weights.len() as f64).clamp(4.0, 50.0);
        let (mut rows, mut total) = (Vec::new(), 0.0);
        for (row, weight) in self.weights.iter().enumerate() {
            total += copies * weight;
            rows.resize(total.round() as usize, row);
        }
        self.values.select(Axis(0), &rows)
    }
}

impl Inference {
    /// The covariates of `count` fitted rows, each drawn in proportion to its weight.
    pub fn draw_covariates(&self, count: usize, seed: u64) -> Result<Array2<f64>> {
        let table = self.plan().table();
        if table.coding().is_empty() {
            return Ok(Array2::zeros((count, 0)));
        }
        let Rows { values, weights } = Rows::of(self, None)?;
        let values = values.view().split_at(Axis(1), table.columns().len()).1.to_owned();
        Rows { values, weights }.draw(count, &mut random::stream(seed, u64::MAX))
    }
}
