//! Low-rank updates of a symmetric matrix, deferred until a row is read or many have accumulated.
//!
//! One update of a large matrix takes as long as reading and writing it. Many together are a matrix
//! product, which runs at the speed of the arithmetic.

use super::matrix::Matrix;
use super::with_best_instructions;

/// The largest number of pending vectors.
const DEPTH: usize = 32;

/// A signed sum of outer products that has yet to be added to a matrix.
#[derive(Clone, Debug, Default)]
pub struct Deferred {
    count: usize,
    vectors: Matrix,
    /// Entry (m, i) is the multiple of vector m that has yet to be added to row i.
    coefficients: Matrix,
    /// For each row, how many of the vectors have been applied to it, and the pending change of its
    /// diagonal entry.
    applied: Vec<usize>,
    diagonals: Vec<f64>,
}

impl Deferred {
    /// Below this order, updating at once is as fast.
    pub const LEAST_ORDER: usize = 80;

    /// Drops the pending updates, for a matrix that is computed afresh.
    pub fn clear(&mut self) {
        self.count = 0;
        self.applied.fill(0);
        self.diagonals.fill(0.0);
    }

    /// Queues `matrix` += `added`·`added`ᵀ − `removed`·`removed`ᵀ.
    pub fn exchange(&mut self, matrix: &mut Matrix, added: &[f64], removed: &[f64]) {
        let order = matrix.rows();
        if self.applied.len() != order {
            let (vectors, coefficients) =
                (Matrix::zeros(DEPTH, order), Matrix::zeros(DEPTH, order));
            let (applied, diagonals) = (vec![0; order], vec![0.0; order]);
            *self = Self { count: 0, vectors, coefficients, applied, diagonals };
        } else if self.count == DEPTH {
            self.flush(matrix);
        }
        for (vector, sign) in [(removed, -1.0), (added, 1.0)] {
            self.vectors.row_mut(self.count).copy_from_slice(vector);
            let sums = self.coefficients.row_mut(self.count).iter_mut().zip(&mut self.diagonals);
            with_best_instructions(
                #[inline(always)]
                || {
                    for ((coefficient, diagonal), x) in sums.zip(vector) {
                        (*coefficient, *diagonal) = (sign * x, *diagonal + sign * x * x);
                    }
                },
            );
            self.count += 1;
        }
    }

    /// Entry (i, i), whether or not its row is up to date.
    #[inline]
    pub fn diagonal(&self, matrix: &Matrix, i: usize) -> f64 {
        matrix[(i, i)] + self.diagonals.get(i).unwrap_or(&0.0)
    }

    /// Brings row i up to date.
    #[inline]
    pub fn update_row(&mut self, matrix: &mut Matrix, i: usize) {
        if self.count > 0 && self.applied[i] < self.count {
            let waiting = self.applied[i]..self.count;
            let terms = waiting.clone().map(|m| (m, self.coefficients[(m, i)]));
            self.vectors.add_rows(terms, matrix.row_mut(i));
            waiting.for_each(|m| self.coefficients[(m, i)] = 0.0);
            (self.applied[i], self.diagonals[i]) = (self.count, 0.0);
        }
    }

    /// Brings every row up to date.
    pub fn flush(&mut self, matrix: &mut Matrix) {
        if self.count > 0 {
            matrix.add_product(&self.coefficients, &self.vectors, self.count);
            self.clear();
        }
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
            let (order, mut deferred) = (103, Deferred::default());
            let (mut now, mut later) = (positive_definite(1, order), positive_definite(1, order));
            for turn in 0..40 {
                let values = normals(turn as u64, 2 * order);
                let vectors = Matrix::from_fn(2, order, |k, i| values[k * order + i]);
                now.exchange_outer_products(vectors.row(0), vectors.row(1));
                deferred.exchange(&mut later, vectors.row(0), vectors.row(1));
                let (i, k) = (turn * 7 % order, turn * 5 % order);
                deferred.update_row(&mut later, i);
                // They agree to the bit until the first flush, in which faer sums in another order.
                if 2 * turn < DEPTH {
                    assert_eq!(later.row(i), now.row(i));
                }
                (0..order).for_each(|j| assert_close(later[(i, j)], now[(i, j)], 1e-12));
                assert_close(deferred.diagonal(&later, k), now[(k, k)], 1e-12);
            }
            deferred.flush(&mut later);
            now.all().iter().zip(later.all()).for_each(|(&a, &b)| assert_close(a, b, 1e-12));
        });
    }
}
