//! The standardised sizes of the edges of unordered variables.

use rayon::prelude::*;

use super::{Inference, Plan};
use crate::data::{LevelScores, Table};
use crate::error::Result;
use crate::joint::{PairEnd, discrete_size, mixed_size};
use crate::kernel::{Matrix, dot};
use crate::model::Parameter;
use crate::model::conditional::RowConditionals;
use crate::pairs::pairs;
use crate::progress::Progress;

/// About the most rows that a size is measured on.
const MOST_ROWS: usize = 20_000;

impl Plan {
    /// Category × score, the centred scores of a column. A continuous one has the one score 1.
    pub(crate) fn scores_of(&self, column: usize) -> Result<Vec<Vec<f64>>> {
        Ok(match self.table().columns()[column].scale() {
            None => vec![vec![1.0]],
            Some(scale) if scale.is_unordered => {
                LevelScores::new(&self.model_settings().reference_shares[column]).by_level
            }
            Some(scale) => {
                let centre = self.reference_scales()?[column].centre;
                (0..scale.categories).map(|code| vec![code as f64 - centre]).collect()
            }
        })
    }
}

/// 2 u_aᵀ Ω u_b for each two categories, given the scores u of both ends and the `block` Ω by rows.
pub(crate) fn couplings([a, b]: [&[Vec<f64>]; 2], block: &[f64]) -> Matrix {
    let rows = block.chunks(b[0].len());
    let halves =
        Vec::from_iter(b.iter().map(|v| Vec::from_iter(rows.clone().map(|row| dot(row, v)))));
    Matrix::from_fn(a.len(), b.len(), |i, j| 2.0 * dot(&a[i], &halves[j]))
}

impl Inference {
    /// For each pair that has a block of weights, what turns its raw size into the standardised one.
    /// As for any other pair, one factor serves all draws and all strata. It is exact at the posterior
    /// means of a single network.
    pub(super) fn size_factors(&self, progress: &Progress) -> Result<Vec<((usize, usize), f64)>> {
        let Some(model) = self.plan.conditional().filter(|model| model.terms.has_blocks()) else {
            return Ok(Vec::new());
        };
        let (columns, latent) = (self.plan.table().columns(), &self.chains[0].state().latent);
        let is_block =
            |&(a, b): &(usize, usize)| columns[a].is_unordered() || columns[b].is_unordered();
        let ends = Vec::from_iter(pairs(columns.len()).filter(is_block));
        let scores =
            (0..columns.len()).map(|k| self.plan.scores_of(k)).collect::<Result<Vec<_>>>()?;
        let means = Vec::from_iter(self.summary.estimates.iter().map(|row| row.mean));
        let mut sums = vec![[0.0; 2]; ends.len()];
        for (table, rows) in model.on_fitted_rows(&means, latent)? {
            let measured = MeasuredRows::new(table, &rows, &scores);
            ends.par_iter().zip(&mut sums).try_for_each(|(&(a, b), [size, raw])| {
                let mut block = rows.coefficients(Parameter::Weight { a, b }).to_vec();
                // An edge that is in no draw gets the factor of a faint one, as its changes need it.
                if block.iter().all(|&weight| weight == 0.0) {
                    block.fill(1e-6);
                }
                *size += table.rows() as f64 * measured.size([a, b], &block);
                *raw += table.rows() as f64 * model.terms.raw_size([a, b], &block);
                progress.check()
            })?;
        }
        Ok(ends.into_iter().zip(sums.into_iter().map(|[size, raw]| size / raw)).collect())
    }
}

/// The rows of one stratum, with all that the sizes need of their conditionals.
struct MeasuredRows<'a> {
    table: &'a Table,
    /// By node: the scores of its categories, its [distribution](RowConditionals::distribution) in each
    /// row, and its values, also as codes.
    scores: &'a [Vec<Vec<f64>>],
    given: Vec<Matrix>,
    values: Vec<Vec<f64>>,
    codes: Vec<Vec<usize>>,
}

impl<'a> MeasuredRows<'a> {
    fn new(table: &'a Table, rows: &RowConditionals, scores: &'a [Vec<Vec<f64>>]) -> Self {
        let given = (0..scores.len()).map(|node| rows.distribution(node)).collect();
        let values = |node| Vec::from_iter((0..table.rows()).map(|row| rows.value(node, row)));
        let values = Vec::from_iter((0..scores.len()).map(values));
        let codes = values.iter().map(|all| all.iter().map(|&x| x as usize).collect()).collect();
        Self { table, scores, given, values, codes }
    }

    /// The standardised size of the `block` of the nodes a < b.
    fn size(&self, [a, b]: [usize; 2], block: &[f64]) -> f64 {
        let Self { table, scores, given, values, codes } = self;
        let end =
            |k: usize| PairEnd { scores: &scores[k], probabilities: &given[k], codes: &codes[k] };
        // Multiples of the golden ratio fall in step with no cycle in the order of the rows.
        let share = MOST_ROWS as f64 / table.rows() as f64;
        let sample =
            (0..table.rows()).filter(|&row| (row as f64 * 0.618_033_988_749_895).fract() < share);
        let sample = sample.map(|row| (row, table.weight(row)));
        let coupling = couplings([&scores[a], &scores[b]], block);
        let Some(y) = table.continuous().find(|k| [a, b].contains(k)) else {
            return discrete_size([&end(a), &end(b)], &coupling, sample);
        };
        let shift = |c| if y == b { coupling[(c, 0)] } else { coupling[(0, c)] };
        let shifts = Vec::from_iter((0..scores[a + b - y].len()).map(shift));
        let residual = |row: usize| (values[y][row] - given[y][(0, row)]) / given[y][(1, row)];
        mixed_size(&end(a + b - y), &shifts, residual, sample)
    }
}
