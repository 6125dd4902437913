//! Updates of a symmetric matrix that wait until a row is read, or until there are many.
//!
//! One update of a large matrix takes as long as reading and writing it. Many together are a matrix
//! product, which runs at the speed of the arithmetic.

use super::lanes::{blocks, blocks_mut};
use super::matrix::Matrix;
use super::product::{ROWS, subtract_product};

/// The most vectors that wait.
const DEPTH: usize = 32;

/// A sum of outer products, with the signs −, +, −, …, that a matrix has yet to gain.
#[derive(Clone, Debug, Default)]
pub struct Deferred {
    vectors: Matrix,
    count: usize,
    /// How many of them each row has gained already.
    gained: Vec<usize>,
}

impl Deferred {
    /// Below this order, updating at once is as fast.
    pub const LEAST_ORDER: usize = 80;

    /// Drops what waits, because the matrix is computed afresh.
    pub fn clear(&mut self) {
        self.count = 0;
        self.gained.fill(0);
    }

    /// What [`Matrix::exchange_outer_products`] does at once.
    pub fn exchange(&mut self, matrix: &mut Matrix, added: &[f64], removed: &[f64]) {
        if self.gained.len() != matrix.rows() {
            (self.vectors, self.gained) =
                (Matrix::zeros(DEPTH, matrix.rows()), vec![0; matrix.rows()]);
        } else if self.count == DEPTH {
            self.flush(matrix);
        }
        for vector in [removed, added] {
            self.vectors.row_mut(self.count).copy_from_slice(vector);
            self.count += 1;
        }
    }

    /// The multiple of vector m that row i has yet to gain.
    #[inline(always)]
    fn share(&self, m: usize, i: usize) -> f64 {
        if m < self.gained[i] { 0.0 } else { [-1.0, 1.0][m % 2] * self.vectors[(m, i)] }
    }

    /// Entry (i, i), whether or not its row is up to date.
    #[inline]
    pub fn diagonal(&self, matrix: &Matrix, i: usize) -> f64 {
        (0..self.count).fold(matrix[(i, i)], |sum, m| sum + self.share(m, i) * self.vectors[(m, i)])
    }

    /// Brings row i up to date.
    #[inline]
    pub fn update_row(&mut self, matrix: &mut Matrix, i: usize) {
        if self.count > 0 && self.gained[i] < self.count {
            let terms = (self.gained[i]..self.count).map(|m| (m, self.share(m, i)));
            self.vectors.add_rows(terms, matrix.row_mut(i));
            self.gained[i] = self.count;
        }
    }

    /// Brings every row up to date.
    pub fn flush(&mut self, matrix: &mut Matrix) {
        if self.count == 0 {
            return;
        }
        let (whole, mut shares) = (matrix.rows() / ROWS * ROWS, [[0.0; ROWS]; DEPTH]);
        vectorised!(simd => {
            for first in (0..whole).step_by(ROWS) {
                for m in 0..self.count {
                    shares[m] = std::array::from_fn(|k| -self.share(m, first + k));
                }
                let rows = blocks_mut(matrix.split_round(first..first + ROWS).1);
                let sources = blocks(self.vectors.all()).chunks_exact(rows.len() / ROWS);
                subtract_product(simd, rows, sources.zip(shares[..self.count].iter().copied()), 0);
            }
        });
        (whole..matrix.rows()).for_each(|i| self.update_row(matrix, i));
        self.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::at_every_level;
    use crate::testing::{assert_close, normals, positive_definite};

    #[test]
    fn deferred_updates_equal_immediate_ones() {
        at_every_level(|| {
            let (order, mut deferred) = (23, Deferred::default());
            let (mut now, mut later) = (positive_definite(1, order), positive_definite(1, order));
            for turn in 0..40 {
                let values = normals(turn as u64, 2 * order);
                let vectors = Matrix::from_fn(2, order, |k, i| values[k * order + i]);
                now.exchange_outer_products(vectors.row(0), vectors.row(1));
                deferred.exchange(&mut later, vectors.row(0), vectors.row(1));
                let (i, k) = (turn * 7 % order, turn * 5 % order);
                deferred.update_row(&mut later, i);
                assert_eq!(later.row(i), now.row(i));
                assert_close(deferred.diagonal(&later, k), now[(k, k)], 1e-12);
            }
            deferred.flush(&mut later);
            assert_eq!(later, now);
        });
    }
}
