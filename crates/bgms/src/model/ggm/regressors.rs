//! The weighted regression of some columns X on the terms Z of the covariates.

use crate::data::Table;
use crate::error::{Error, Result};
use crate::kernel::{Cholesky, Matrix, add_scaled, dot};
use crate::progress::Progress;

/// With ZᵀWZ = RᵀR, the slopes of a column x are R⁻¹ times its *whitened* products R⁻ᵀZᵀWx. The
/// squares of those sum to the explained sum of squares.
#[derive(Debug)]
pub(super) struct Regressors {
    factor: Cholesky,
    /// XᵀWZ, with zero for every missing cell.
    products: Matrix,
    /// The terms of the rows that have a missing cell.
    incomplete: Matrix,
}

impl Regressors {
    /// `None` without covariates. `value(row, column)` gives X.
    pub fn new(
        table: &Table,
        incomplete: &[usize],
        value: impl Fn(usize, usize) -> f64,
        progress: &Progress,
    ) -> Result<Option<Self>> {
        let terms = table.terms();
        if terms.is_empty() {
            return Ok(None);
        }
        let with_terms = |values: &dyn Fn(usize) -> f64, out: &mut [f64]| {
            let weighted: Vec<f64> =
                (0..table.rows()).map(|v| table.weight(v) * values(v)).collect();
            out.iter_mut().zip(terms).for_each(|(out, term)| *out = dot(&weighted, term));
            progress.check()
        };
        let mut gram = Matrix::zeros(terms.len(), terms.len());
        for (t, term) in terms.iter().enumerate() {
            with_terms(&|row| term[row], gram.row_mut(t))?;
            // The ridge keeps the matrix regular if a term is constant, as it can be in a subset of
            // the rows.
            gram[(t, t)] += 1e-9;
        }
        let mut products = Matrix::zeros(table.columns().len(), terms.len());
        (0..products.rows())
            .try_for_each(|j| with_terms(&|row| value(row, j), products.row_mut(j)))?;
        let factor = Cholesky::of(&gram, terms.len())
            .map_err(|_| Error::argument("covariates", "are collinear; leave one of them out"))?;
        let incomplete =
            Matrix::from_fn(incomplete.len(), terms.len(), |v, t| terms[t][incomplete[v]]);
        Ok(Some(Self { factor, products, incomplete }))
    }

    /// The whitened products, column × term, given the incomplete row, the column and the weighted
    /// value of each missing cell.
    pub fn whitened(&self, cells: impl Iterator<Item = (usize, usize, f64)>) -> Matrix {
        let mut products = self.products.clone();
        cells.for_each(|(row, j, x)| add_scaled(products.row_mut(j), x, self.incomplete.row(row)));
        (0..products.rows()).for_each(|j| self.factor.solve_lower_in_place(products.row_mut(j)));
        products
    }

    /// The slopes that have these whitened products.
    pub fn unwhitened(&self, mut whitened: Matrix) -> Matrix {
        (0..whitened.rows()).for_each(|j| self.factor.solve_upper_in_place(whitened.row_mut(j)));
        whitened
    }

    /// Incomplete row × column: what `slopes` add there.
    pub fn in_incomplete_rows(&self, slopes: &Matrix) -> Matrix {
        let rows = &self.incomplete;
        Matrix::from_fn(rows.rows(), slopes.rows(), |row, j| dot(rows.row(row), slopes.row(j)))
    }
}
