//! The products of all pairs of a matrix's rows. Several pairs share each load.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::lanes::{blocks, fills_one_register, load, splat};
use super::matrix::Matrix;

impl Matrix {
    /// Adds row a · row b to `sums[(a, b)]`, for all a ≤ b among these `rows`.
    pub fn add_gram(&self, rows: Range<usize>, sums: &mut Self) {
        vectorised!(simd => self.add_gram_with(simd, rows, sums));
    }

    #[inline(always)]
    fn add_gram_with<S: Simd>(&self, simd: S, rows: Range<usize>, sums: &mut Self) {
        if fills_one_register::<S>() {
            self.add_squares::<S, 4>(simd, rows, sums);
        } else {
            self.add_squares::<S, 2>(simd, rows, sums);
        }
    }

    /// Takes the products in squares of `SIDE` × `SIDE`, whose sums stay in registers. A square that
    /// passes the last row repeats it.
    #[inline(always)]
    fn add_squares<S: Simd, const SIDE: usize>(
        &self,
        simd: S,
        rows: Range<usize>,
        sums: &mut Self,
    ) {
        let width = blocks(self.row(0)).len();
        let side = |first: usize| -> [_; SIDE] {
            std::array::from_fn(|k| &blocks(self.row((first + k).min(rows.end - 1)))[..width])
        };
        for top in rows.clone().step_by(SIDE) {
            for left in (top..rows.end).step_by(SIDE) {
                let (down, across) = (side(top), side(left));
                let mut square = [[splat(simd, 0.0); SIDE]; SIDE];
                for block in 0..width {
                    for a in 0..SIDE {
                        let x = load(simd, &down[a][block]);
                        for b in 0..SIDE {
                            square[a][b] = load(simd, &across[b][block]).mul_add(x, square[a][b]);
                        }
                    }
                }
                for a in 0..SIDE {
                    for b in 0..SIDE {
                        if top + a <= left + b && left + b < rows.end {
                            sums[(top + a, left + b)] += square[a][b].reduce_sum();
                        }
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::at_every_level;
    use crate::testing::{assert_close, normals};

    #[test]
    fn it_adds_to_the_upper_triangle_of_its_rows_and_to_nothing_else() {
        at_every_level(|| {
            for (rows, width) in [(0..1, 3), (0..4, 8), (2..9, 21), (3..3, 8)] {
                let values = normals(1, 10 * width);
                let matrix = Matrix::from_fn(10, width, |a, v| values[a * width + v]);
                let mut sums = Matrix::from_fn(10, 10, |_, _| 1.0);
                matrix.add_gram(rows.clone(), &mut sums);
                for (a, b) in (0..100).map(|k| (k / 10, k % 10)) {
                    let product: f64 = (0..width).map(|v| matrix[(a, v)] * matrix[(b, v)]).sum();
                    let is_added = rows.start <= a && a <= b && b < rows.end;
                    assert_close(sums[(a, b)], 1.0 + f64::from(is_added) * product, 1e-12);
                }
            }
        });
    }
}
