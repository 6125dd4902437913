//! The eigenvalues and eigenvectors of a small symmetric matrix.

use super::Matrix;

impl Matrix {
    /// The eigenvalues, and a matrix whose rows are orthonormal eigenvectors, by Jacobi's rotations.
    pub fn eigen(mut self) -> (Vec<f64>, Self) {
        /// The sweeps converge quadratically, and need about eight.
        const MOST_SWEEPS: usize = 30;
        let size = self.rows();
        let mut vectors = Self::from_fn(size, size, |i, j| f64::from(i == j));
        for _ in 0..MOST_SWEEPS {
            let mut is_diagonal = true;
            for (i, j) in crate::pairs::pairs(size) {
                let (first, second, between) = (self[(i, i)], self[(j, j)], self[(i, j)]);
                if between.abs() <= 1e-10 * (first * second).abs().sqrt() {
                    continue;
                }
                is_diagonal = false;
                let ratio = 0.5 * (second - first) / between;
                let tangent = ratio.signum() / (ratio.abs() + (1.0 + ratio * ratio).sqrt());
                self.rotate_rows(i, j, tangent);
                vectors.rotate_rows(i, j, tangent);
                for k in 0..size {
                    (self[(k, i)], self[(k, j)]) = (self[(i, k)], self[(j, k)]);
                }
                (self[(i, i)], self[(j, j)]) =
                    (first - tangent * between, second + tangent * between);
                (self[(i, j)], self[(j, i)]) = (0.0, 0.0);
            }
            if is_diagonal {
                break;
            }
        }
        ((0..size).map(|k| self[(k, k)]).collect(), vectors)
    }

    /// Rotates the rows i < j by the angle that has this `tangent`.
    fn rotate_rows(&mut self, i: usize, j: usize, tangent: f64) {
        let (cosine, stride) = ((1.0 + tangent * tangent).sqrt().recip(), self.stride());
        let (first, rest) = self.split_before(i..j + 1).1.split_at_mut(stride);
        for (x, y) in first.iter_mut().zip(&mut rest[(j - i - 1) * stride..]) {
            (*x, *y) = (cosine * (*x - tangent * *y), cosine * (*y + tangent * *x));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::kernel::dot;
    use crate::testing::{assert_close, positive_definite};

    #[test]
    fn the_vectors_are_orthonormal_and_give_the_matrix_back() {
        for size in [1, 2, 9, 30] {
            let matrix = positive_definite(1, size);
            let (values, vectors) = matrix.clone().eigen();
            for (i, j) in (0..size * size).map(|k| (k / size, k % size)) {
                let entry = (0..size).map(|k| values[k] * vectors[(k, i)] * vectors[(k, j)]);
                assert_close(entry.sum(), matrix[(i, j)], 1e-8);
                assert_close(dot(vectors.row(i), vectors.row(j)), f64::from(i == j), 1e-12);
            }
        }
    }
}
