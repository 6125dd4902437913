//! The Cholesky factorisation A = UᵀU, and solves with it.

use fearless_simd::prelude::*;

use super::lanes::{LANE_INDICES, LANES, blocks, blocks_mut, load, splat};
use super::large::LEAST_FACTORED;
use super::matrix::Matrix;
use super::product::{ROWS, subtract_product};
use super::vector::{add_scaled, add_scaled_with, dot, dot_with};
use crate::error::Error;

/// A factorisation met a pivot that was not positive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a matrix is not positive definite")]
pub struct NotPositiveDefinite;

impl From<NotPositiveDefinite> for Error {
    fn from(error: NotPositiveDefinite) -> Self {
        Self::Numerical(error.to_string())
    }
}

/// The upper triangular U with A = UᵀU. One value can be refactored without allocating.
#[derive(Clone, Debug, Default)]
pub struct Cholesky {
    /// The strict upper triangle of U, with zeros elsewhere, so that solves can run over whole
    /// blocks.
    pub(super) strict: Matrix,
    /// 1/Uᵢᵢ.
    pub(super) reciprocals: Vec<f64>,
    /// Working memory for the inverse of a large matrix.
    pub(super) scratch: Matrix,
}

impl Cholesky {
    /// Factors the leading `size` rows and columns of `matrix`, reading its upper triangle.
    pub fn of(matrix: &Matrix, size: usize) -> Result<Self, NotPositiveDefinite> {
        let mut factor = Self::default();
        factor.refactor_from(matrix, size).map(|()| factor)
    }

    /// Like [`of`](Self::of), but reuses this factor's memory.
    pub fn refactor_from(&mut self, a: &Matrix, size: usize) -> Result<(), NotPositiveDefinite> {
        self.refactor(size, |upper| {
            (0..size).for_each(|i| upper.row_mut(i)[i..size].copy_from_slice(&a.row(i)[i..size]));
        })
    }

    /// Factors the matrix whose upper triangle `fill` writes into a zero matrix.
    pub fn refactor(
        &mut self,
        size: usize,
        fill: impl FnOnce(&mut Matrix),
    ) -> Result<(), NotPositiveDefinite> {
        self.strict.reset(size, size);
        self.reciprocals.resize(size, 0.0);
        fill(&mut self.strict);
        if size >= LEAST_FACTORED {
            return self.factor_large();
        }
        vectorised!(simd => self.factor_in_place(simd))
    }

    /// Row j of U is row j of A less multiples of the finished rows above it. For speed, a group of
    /// `ROWS` rows subtracts all the rows above the group in one product.
    #[inline(always)]
    fn factor_in_place<S: Simd>(&mut self, simd: S) -> Result<(), NotPositiveDefinite> {
        let (size, mut subtracted) = (self.size(), 0);
        for j in 0..size {
            if j % ROWS == 0 && j + ROWS <= size {
                let (above, rows) = self.strict.split_before(j..j + ROWS);
                let (above, width) = (blocks(above), rows.len() / ROWS / LANES);
                let terms = above
                    .chunks_exact(width)
                    .map(|row| (row, row[j / LANES].as_chunks().0[j % LANES / ROWS]));
                subtract_product(simd, blocks_mut(rows), terms, j / LANES);
                subtracted = j;
            } else if j % ROWS == 0 {
                subtracted = 0;
            }
            let (above, row) = self.strict.split_at_row(j);
            let (terms, row) = ((subtracted..j).map(|k| (k, -above.get(k, j))), blocks_mut(row));
            above.combine::<_, true>(simd, terms, j / LANES, row);
            let (diagonal, after) = row[j / LANES..].split_at_mut(1);
            let diagonal = &mut diagonal[0];
            let pivot = diagonal[j % LANES];
            if !(pivot > 0.0 && pivot.is_finite()) {
                return Err(NotPositiveDefinite);
            }
            let reciprocal = pivot.sqrt() * pivot.recip();
            self.reciprocals[j] = reciprocal;
            let is_later = load(simd, &LANE_INDICES).simd_gt((j % LANES) as f64);
            is_later
                .select(load(simd, diagonal) * reciprocal, splat(simd, 0.0))
                .store_array(diagonal);
            for block in after {
                (load(simd, block) * reciprocal).store_array(block);
            }
        }
        Ok(())
    }

    /// The order of the matrix.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.reciprocals.len()
    }

    /// log |A|.
    pub fn log_determinant(&self) -> f64 {
        -2.0 * self.reciprocals.iter().map(|r| r.ln()).sum::<f64>()
    }

    /// The factor of the Schur complement of the last `size` rows and columns, which is U's own corner.
    pub fn trailing(&self, size: usize) -> Self {
        let first = self.size() - size;
        Self {
            strict: Matrix::from_fn(size, size, |i, j| self.strict[(first + i, first + j)]),
            reciprocals: self.reciprocals[first..].to_vec(),
            scratch: Matrix::default(),
        }
    }

    /// A itself.
    pub fn product(&self) -> Matrix {
        let mut upper = self.strict.clone();
        self.reciprocals.iter().enumerate().for_each(|(j, r)| upper[(j, j)] = r.recip());
        let mut product = Matrix::zeros(self.size(), self.size());
        for i in 0..self.size() {
            upper.combine_rows((0..=i).map(|k| (k, upper[(k, i)])), product.row_mut(i));
        }
        product
    }

    /// x ← U⁻ᵀx. Entries past the order of the matrix are left alone; padding `x` is faster.
    #[inline]
    pub fn solve_lower_in_place(&self, x: &mut [f64]) {
        if self.size() <= LANES {
            // A kernel's call costs more than it saves on so few terms.
            for j in 0..self.size() {
                x[j] = (0..j).fold(x[j], |rest, k| rest - self.strict[(k, j)] * x[k])
                    * self.reciprocals[j];
            }
            return;
        }
        let end = x.len().min(self.size().next_multiple_of(LANES));
        vectorised!(simd => self.solve_lower(simd, &mut x[..end]));
    }

    /// x ← U⁻¹x. Entries past the order of the matrix are left alone, and must be finite.
    #[inline]
    pub fn solve_upper_in_place(&self, x: &mut [f64]) {
        if self.size() <= LANES {
            return self.solve_upper_corner(0, x);
        }
        let end = x.len().min(self.size().next_multiple_of(LANES));
        vectorised!(simd => self.solve_upper(simd, &mut x[..end]));
    }

    #[inline(always)]
    fn solve_lower<S: Simd>(&self, simd: S, x: &mut [f64]) {
        for j in 0..self.size() {
            let (solved, from) = (x[j] * self.reciprocals[j], j - j % LANES);
            add_scaled_with(simd, &mut x[from..], -solved, &self.strict.row(j)[from..]);
        }
        // Scaling last keeps single stores away from the block loads above, which they would stall.
        for (x, reciprocal) in x.iter_mut().zip(&self.reciprocals) {
            *x *= reciprocal;
        }
    }

    #[inline(always)]
    fn solve_upper<S: Simd>(&self, simd: S, x: &mut [f64]) {
        for first in (0..self.size()).step_by(LANES).rev() {
            let next = first + LANES;
            for j in (first..next).filter(|_| next < self.size()) {
                x[j] -= dot_with(simd, &x[next..], &self.strict.row(j)[next..]);
            }
            self.solve_upper_corner(first, x);
        }
    }

    /// Solves within the block of the diagonal that starts at `first`.
    #[inline(always)]
    fn solve_upper_corner(&self, first: usize, x: &mut [f64]) {
        let next = self.size().min(first + LANES);
        for j in (first..next).rev() {
            let (row, mut rest) = (self.strict.row(j), x[j]);
            for k in (j + 1..next).rev() {
                rest -= row[k] * x[k];
            }
            x[j] = rest * self.reciprocals[j];
        }
    }

    /// x ← Ux.
    pub fn multiply_upper_in_place(&self, x: &mut [f64]) {
        for j in 0..self.size() {
            let later = j + 1..self.size();
            x[j] = x[j] / self.reciprocals[j] + dot(&x[later.clone()], &self.strict.row(j)[later]);
        }
    }

    /// x ← Uᵀx.
    pub fn multiply_lower_in_place(&self, x: &mut [f64]) {
        for j in (0..self.size()).rev() {
            let (entry, later) = (x[j], j + 1..self.size());
            add_scaled(&mut x[later.clone()], entry, &self.strict.row(j)[later]);
            x[j] = entry / self.reciprocals[j];
        }
    }

    /// x ← A⁻¹x.
    pub fn solve_in_place(&self, x: &mut [f64]) {
        self.solve_lower_in_place(x);
        self.solve_upper_in_place(x);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::{Padded, at_every_level, dot};
    use crate::testing::{assert_close, normals, positive_definite};

    #[test]
    fn solves_invert_the_matrix_at_every_size() {
        at_every_level(|| {
            for size in [0, 1, 2, 7, 8, 9, 31, 42, 80, 103, LEAST_FACTORED + 3] {
                let matrix = positive_definite(3, size);
                let factor = Cholesky::of(&matrix, size).unwrap();
                let target = normals(4, size);
                let mut padded = Padded::zeros(size);
                padded[..size].copy_from_slice(&target);
                for x in [&mut target.clone()[..], &mut padded] {
                    factor.solve_in_place(x);
                    for i in 0..size {
                        if size < LEAST_FACTORED {
                            assert_close(dot(&x[..size], matrix.row(i)), target[i], 1e-11);
                        }
                        // A stable solve leaves a residual that is small beside the terms that
                        // cancel in it.
                        let terms: f64 =
                            x.iter().zip(matrix.row(i)).map(|(x, a)| (x * a).abs()).sum();
                        assert_close(
                            (dot(&x[..size], matrix.row(i)) - target[i]) / terms,
                            0.0,
                            1e-14,
                        );
                    }
                }
            }
        });
    }

    #[test]
    fn the_trailing_factor_is_that_of_the_inverse_of_a_corner_of_the_inverse() {
        let (matrix, corner) = (positive_definite(5, 21), Vec::from_iter(10..21));
        let wanted = matrix.inverse().unwrap().submatrix(&corner).inverse().unwrap();
        let found = Cholesky::of(&matrix, 21).unwrap().trailing(11).product();
        for (i, j) in (0..11).flat_map(|i| (0..11).map(move |j| (i, j))) {
            assert_close(found[(i, j)], wanted[(i, j)], 1e-10);
        }
    }

    #[test]
    fn the_determinant_is_right_and_an_indefinite_matrix_is_refused() {
        let matrix = |corner| Matrix::from_fn(2, 2, |i, j| if i == j { 3.0 } else { corner });
        assert_close(Cholesky::of(&matrix(2.0), 2).unwrap().log_determinant(), 5f64.ln(), 1e-14);
        for (size, corner) in
            [2, LEAST_FACTORED].into_iter().flat_map(|n| [(n, 4.0), (n, f64::NAN)])
        {
            let mut spoiled = Matrix::from_fn(size, size, |i, j| 3.0 * f64::from(i == j));
            spoiled[(0, size - 1)] = corner;
            assert!(Cholesky::of(&spoiled, size).is_err());
        }
    }
}
