//! Symmetric matrices that are stored in full: their inverses and low-rank updates.

use fearless_simd::prelude::*;

use super::cholesky::{Cholesky, NotPositiveDefinite};
use super::lanes::{LANES, LaneBlock, blocks, blocks_mut, load};
use super::large::LEAST_INVERTED;
use super::matrix::Matrix;
use super::vector::dot_with;

impl Matrix {
    /// The inverse of a positive definite matrix.
    pub fn inverse(&self) -> Result<Self, NotPositiveDefinite> {
        let mut inverse = Self::default();
        Cholesky::of(self, self.rows())?.invert_into(&mut inverse);
        Ok(inverse)
    }

    /// A += aaᵀ − bbᵀ for a = `added` and b = `removed`, which are as long as a padded row.
    /// A symmetric matrix stays symmetric to the bit.
    pub fn exchange_outer_products(&mut self, added: &[f64], removed: &[f64]) {
        let (order, width) = (self.rows(), self.columns().div_ceil(LANES));
        let (_, all) = self.split_before(0..order);
        vectorised!(simd => {
            let (added, removed) = (&added[..width * LANES], &removed[..width * LANES]);
            let (pairs, last) = blocks_mut(all).split_at_mut(order / 2 * 2 * width);
            for (pair, rows) in pairs.chunks_exact_mut(2 * width.max(1)).enumerate() {
                exchange_rows::<_, 2>(simd, rows, 2 * pair, added, removed);
            }
            if !last.is_empty() {
                exchange_rows::<_, 1>(simd, last, order - 1, added, removed);
            }
        });
    }
}

/// Updates `N` rows from row `first` on, which share each load of the two vectors.
#[inline(always)]
fn exchange_rows<S: Simd, const N: usize>(
    simd: S,
    rows: &mut [LaneBlock],
    first: usize,
    added: &[f64],
    removed: &[f64],
) {
    let coefficients: [_; N] = std::array::from_fn(|k| (added[first + k], -removed[first + k]));
    let width = blocks(added).len();
    let rows = &mut rows[..N * width];
    for (column, (a, b)) in blocks(added).iter().zip(blocks(removed)).enumerate() {
        let (a, b) = (load(simd, a), load(simd, b));
        for k in 0..N {
            let entries = &mut rows[k * width + column];
            a.mul_add(coefficients[k].0, b.mul_add(coefficients[k].1, load(simd, entries)))
                .store_array(entries);
        }
    }
}

impl Cholesky {
    /// Writes A⁻¹ to `inverse`.
    pub fn invert_into(&mut self, inverse: &mut Matrix) {
        inverse.reset(self.size(), self.size());
        if self.size() >= LEAST_INVERTED {
            return self.invert_large(inverse);
        }
        vectorised!(simd => self.invert(simd, inverse));
    }

    /// U A⁻¹ = U⁻ᵀ is lower triangular, so right of the diagonal each row of A⁻¹ is a combination
    /// of the rows below it (Takahashi's recurrence). Zeros in the factor cost nothing.
    #[inline(always)]
    fn invert<S: Simd>(&self, simd: S, inverse: &mut Matrix) {
        let (size, mut terms) = (self.size(), [(0, 0.0); LEAST_INVERTED]);
        for i in (0..size).rev() {
            let (factor, reciprocal, from) =
                (self.strict.row(i), self.reciprocals[i], i - i % LANES);
            let mut count = 0;
            for k in i + 1..size {
                terms[count] = (k - i - 1, -reciprocal * factor[k]);
                count += usize::from(factor[k] != 0.0);
            }
            let (row, below) = inverse.split_after_row(i);
            let nonzero = terms[..count].iter().copied();
            below.combine::<_, false>(simd, nonzero, from / LANES, blocks_mut(row));
            row[i] = reciprocal * (reciprocal - dot_with(simd, &factor[from..], &row[from..]));
            for k in i + 1..size {
                inverse[(k, i)] = inverse[(i, k)];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::{Padded, at_every_level, dot};
    use crate::testing::{assert_close, normals, positive_definite};

    #[test]
    fn inverses_and_updates_match_plain_loops_at_every_size() {
        at_every_level(|| {
            for size in [1, 2, 7, 8, 9, 31, 42, 80, 103, LEAST_INVERTED + 3] {
                let matrix = positive_definite(3, size);
                let inverse = matrix.inverse().unwrap();
                let [a, b] = [1, 2].map(|seed| {
                    let mut vector = Padded::zeros(size);
                    vector[..size].copy_from_slice(&normals(seed, size));
                    vector
                });
                let mut updated = inverse.clone();
                updated.exchange_outer_products(&a, &b);
                for (i, j) in (0..size).flat_map(|i| (0..size).map(move |j| (i, j))) {
                    assert_close(dot(matrix.row(i), inverse.row(j)), f64::from(i == j), 1e-11);
                    let plain = inverse[(i, j)] + a[i] * a[j] - b[i] * b[j];
                    assert_close(updated[(i, j)], plain, 1e-14);
                    assert_eq!(updated[(i, j)], updated[(j, i)]);
                }
            }
        });
    }
}
