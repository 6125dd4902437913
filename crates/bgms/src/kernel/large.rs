//! The operations on large matrices that faer does faster than the kernels here.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor;
use faer::linalg::matmul::triangular::BlockStructure::{TriangularLower, TriangularUpper};
use faer::linalg::matmul::{matmul, triangular};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Accum, MatMut, MatRef, Par};

use super::cholesky::{Cholesky, NotPositiveDefinite};
use super::matrix::Matrix;
use super::tilted::zip_into;

/// The smallest orders at which faer factors and inverts faster, as measured by
/// `benches/algebra.rs`.
pub(super) const LEAST_FACTORED: usize = 800;
pub(super) const LEAST_INVERTED: usize = 128;

impl Matrix {
    /// The transpose as faer's view, because faer stores by columns and `Matrix` by rows.
    fn transposed(&self) -> MatRef<'_, f64> {
        let (rows, columns, stride) = (self.rows(), self.columns(), self.stride());
        MatRef::from_column_major_slice_with_stride(self.all(), columns, rows, stride)
    }

    fn transposed_mut(&mut self) -> MatMut<'_, f64> {
        let (rows, columns, stride) = (self.rows(), self.columns(), self.stride());
        let (_, all) = self.split_before(0..rows);
        MatMut::from_column_major_slice_with_stride_mut(all, columns, rows, stride)
    }

    /// The matrix of Σ_v self[a, v] · `weights[v]` · other[b, v].
    pub fn weighted_products(&self, weights: &[f64], other: &Self) -> Self {
        let mut weighted = Self::zeros(self.rows(), self.columns());
        (0..self.rows())
            .for_each(|a| zip_into(weighted.row_mut(a), self.row(a), weights, |_, x, w| x * w));
        let mut products = Self::zeros(self.rows(), other.rows());
        let (left, right) = (other.transposed().transpose(), weighted.transposed());
        matmul(products.transposed_mut(), Accum::Replace, left, right, 1.0, Par::Seq);
        products
    }

    /// Adds `coefficients`ᵀ · `sources`, of which the first `count` rows are used.
    pub(super) fn add_product(&mut self, coefficients: &Self, sources: &Self, count: usize) {
        /// This many rows at a time stay in the CPU's cache.
        const PANEL: usize = 96;
        let (sources, coefficients) =
            (sources.transposed().subcols(0, count), coefficients.transposed().subcols(0, count));
        for first in (0..self.rows()).step_by(PANEL) {
            let rows = PANEL.min(self.rows() - first);
            let (panel, coefficients) =
                (self.transposed_mut().subcols_mut(first, rows), coefficients.subrows(first, rows));
            matmul(panel, Accum::Add, sources, coefficients.transpose(), 1.0, Par::Seq);
        }
    }
}

impl Cholesky {
    pub(super) fn factor_large(&mut self) -> Result<(), NotPositiveDefinite> {
        let needs =
            factor::cholesky_in_place_scratch::<f64>(self.size(), Par::Seq, Default::default());
        let (matrix, mut memory) = (self.strict.transposed_mut(), MemBuffer::new(needs));
        let stack = MemStack::new(&mut memory);
        factor::cholesky_in_place(matrix, Default::default(), Par::Seq, stack, Default::default())
            .map_err(|_| NotPositiveDefinite)?;
        for (j, reciprocal) in self.reciprocals.iter_mut().enumerate() {
            *reciprocal = self.strict[(j, j)].recip();
            self.strict.row_mut(j)[..=j].fill(0.0);
        }
        Ok(())
    }

    /// With L = Uᵀ, A⁻¹ = L⁻ᵀL⁻¹.
    pub(super) fn invert_large(&mut self, out: &mut Matrix) {
        let size = self.size();
        if self.scratch.rows() != size {
            self.scratch.reset(size, size);
        }
        (0..size).for_each(|j| self.strict[(j, j)] = self.reciprocals[j].recip());
        invert_lower_triangular(self.scratch.transposed_mut(), self.strict.transposed(), Par::Seq);
        (0..size).for_each(|j| self.strict[(j, j)] = 0.0);
        let (root, lower, upper) = (self.scratch.transposed(), TriangularLower, TriangularUpper);
        let (product, left) = (out.transposed_mut(), root.transpose());
        triangular::matmul(product, lower, Accum::Replace, left, upper, root, lower, 1.0, Par::Seq);
        for i in 0..size {
            (0..i).for_each(|j| out[(i, j)] = out[(j, i)]);
        }
    }
}
