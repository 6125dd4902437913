//! Symmetric matrices that are stored in full: their inverses and low-rank updates.

use fearless_simd::prelude::*;

use super::cholesky::Cholesky;
use super::lanes::{Block, LANES, blocks, blocks_mut, load};
use super::matrix::Matrix;
use super::product::{ROWS, subtract_product};
use super::vector::dot_with;

impl Matrix {
    /// A += aaᵀ − bbᵀ for a = `added` and b = `removed`, which are as long as a padded row.
    /// A symmetric matrix stays symmetric to the bit.
    pub fn exchange_outer_products(&mut self, added: &[f64], removed: &[f64]) {
        let (order, width) = (self.rows(), self.columns().div_ceil(LANES));
        let (_, all, _) = self.split_round(0..order);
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

/// Does `N` rows from row `first` on, which share each load of the two vectors.
#[inline(always)]
fn exchange_rows<S: Simd, const N: usize>(simd: S, rows: &mut [Block], first: usize, added: &[f64], removed: &[f64]) {
    let shares: [_; N] = std::array::from_fn(|k| (added[first + k], -removed[first + k]));
    let width = blocks(added).len();
    let rows = &mut rows[..N * width];
    for (column, (a, b)) in blocks(added).iter().zip(blocks(removed)).enumerate() {
        let (a, b) = (load(simd, a), load(simd, b));
        for k in 0..N {
            let entries = &mut rows[k * width + column];
            a.mul_add(shares[k].0, b.mul_add(shares[k].1, load(simd, entries))).store_array(entries);
        }
    }
}

impl Cholesky {
    /// Writes A⁻¹ to `inverse`. Zeros in the factor cost nothing.
    ///
    /// U A⁻¹ = U⁻ᵀ is lower triangular, so right of the diagonal each row of A⁻¹ is a combination
    /// of the rows below it (Takahashi's recurrence). `terms` is working memory.
    pub fn invert_into(&self, inverse: &mut Matrix, terms: &mut Vec<(usize, f64)>) {
        let size = self.size();
        inverse.reset(size, size);
        terms.resize(size, (0, 0.0));
        vectorised!(simd => self.invert(simd, inverse, terms));
    }

    #[inline(always)]
    fn invert<S: Simd>(&self, simd: S, inverse: &mut Matrix, terms: &mut [(usize, f64)]) {
        // The rows from `end` on have been taken from a group of rows at once, right of that group.
        let (size, mut shared) = (self.size(), Vec::new());
        let mut end = size;
        for i in (0..size).rev() {
            let (factor, reciprocal, from) = (self.strict.row(i), self.reciprocals[i], i - i % LANES);
            if size >= 80 && (i + 1) % ROWS == 0 {
                end = i + 1;
                let share = |j: usize, k| self.reciprocals[j] * self.strict[(j, k)];
                let term = |k| (k - end, std::array::from_fn(|r| share(end - ROWS + r, k)));
                shared.clear();
                shared.extend((end..size).map(term).filter(|term| term.1 != [0.0; ROWS]));
                let (_, rows, below) = inverse.split_round(end - ROWS..end);
                let width = size.div_ceil(LANES);
                let terms = shared.iter().map(|&(k, shares)| (&blocks(below)[k * width..], shares));
                subtract_product(simd, blocks_mut(rows), terms, from / LANES);
            }
            let mut count = 0;
            for k in i + 1..end {
                terms[count] = (k - i - 1, -reciprocal * factor[k]);
                count += usize::from(factor[k] != 0.0);
            }
            let (row, below) = inverse.split_after_row(i);
            below.combine::<_, true>(simd, terms[..count].iter().copied(), from / LANES, blocks_mut(row));
            for k in (i + 1..end).filter(|_| end < size) {
                inverse[(i, k)] = -reciprocal * dot_with(simd, &factor[from..], &inverse.row(k)[from..]);
            }
            let explained = dot_with(simd, &factor[from..], &inverse.row(i)[from..]);
            inverse[(i, i)] = reciprocal * (reciprocal - explained);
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
            for size in [1, 2, 7, 8, 9, 31, 42, 80, 103] {
                let (matrix, mut inverse) = (positive_definite(3, size), Matrix::default());
                Cholesky::of(&matrix, size).unwrap().invert_into(&mut inverse, &mut Vec::new());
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
