//! Columns of small whole numbers, read as bytes where memory is slower than arithmetic.

use fearless_simd::{f64x8, prelude::*};

use super::lanes::{LANES, blocks, blocks_mut, load, splat};

/// A padded column of codes 0, 1, …, which stands for those codes less their centre.
#[derive(Clone, Copy, Debug)]
pub struct CodedColumn<'a> {
    /// The number of different codes.
    pub categories: usize,
    /// The codes.
    pub codes: &'a [u8],
    /// A number between the least and the greatest code.
    pub centre: f64,
    /// The codes less that number, if they are likely to be in the CPU's cache.
    pub centred: Option<&'a [f64]>,
}

impl CodedColumn<'_> {
    /// Block b of the centred codes. In the padding they are those of any code.
    #[inline(always)]
    pub(super) fn block<S: Simd>(&self, simd: S, b: usize) -> f64x8<S> {
        match self.centred {
            Some(centred) => load(simd, &blocks(centred)[b]),
            None => self.widen(simd, &self.codes.as_chunks().0[b]),
        }
    }

    #[inline(always)]
    fn widen<S: Simd>(&self, simd: S, codes: &[u8; LANES]) -> f64x8<S> {
        let mut wide = [0.0; LANES];
        for lane in 0..LANES {
            wide[lane] = f64::from(codes[lane]);
        }
        load(simd, &wide) - self.centre
    }

    /// Σ x · centred code, for an x that is zero in the padding.
    pub fn dot(&self, x: &[f64]) -> f64 {
        vectorised!(simd => {
            // Two running sums hide the latency of the multiply-add.
            let (mut sum, mut other) = (splat(simd, 0.0), splat(simd, 0.0));
            for (x, codes) in blocks(x).iter().zip(self.codes.as_chunks().0) {
                (sum, other) = (other, self.widen(simd, codes).mul_add(load(simd, x), sum));
            }
            (sum + other).reduce_sum()
        })
    }

    /// The same for four columns, which read x from memory once.
    pub fn four_dots(columns: [Self; 4], x: &[f64]) -> [f64; 4] {
        vectorised!(simd => {
            let (x, mut sums, mut totals) = (blocks(x), [splat(simd, 0.0); 4], [0.0; 4]);
            let codes = columns.map(|column| &column.codes.as_chunks().0[..x.len()]);
            for b in 0..x.len() {
                for k in 0..4 {
                    sums[k] = columns[k].widen(simd, &codes[k][b]).mul_add(load(simd, &x[b]), sums[k]);
                }
            }
            for k in 0..4 {
                totals[k] = sums[k].reduce_sum();
            }
            totals
        })
    }

    /// out = Σ scale · centred codes over the `terms`.
    pub fn combine(terms: impl Iterator<Item = (Self, f64)> + Clone, out: &mut [f64]) {
        /// So many blocks of `out` stay in the fastest cache from one term to the next.
        const TILE: usize = 128;
        vectorised!(simd => {
            for (tile, out) in blocks_mut(out).chunks_mut(TILE).enumerate() {
                out.fill([0.0; LANES]);
                for (column, scale) in terms.clone() {
                    let codes = &column.codes.as_chunks().0[tile * TILE..];
                    for (out, codes) in out.iter_mut().zip(codes) {
                        column.widen(simd, codes).mul_add(scale, load(simd, out)).store_array(out);
                    }
                }
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::at_every_level;
    use crate::testing::{assert_close, normals};

    #[test]
    fn sums_over_bytes_match_plain_loops_within_and_across_tiles() {
        at_every_level(|| {
            for rows in [8, 24, 1024, 2056] {
                let codes =
                    [5, 64].map(|top| Vec::from_iter((0..rows).map(|v| (v * 7 % top) as u8)));
                let column = |j: usize| CodedColumn {
                    categories: 64,
                    codes: &codes[j],
                    centre: 1.7,
                    centred: None,
                };
                let centred = |j: usize, v: usize| f64::from(codes[j][v]) - 1.7;
                let (x, mut sum) = (normals(1, rows), vec![9.0; rows]);
                assert_close(
                    column(1).dot(&x),
                    (0..rows).map(|v| x[v] * centred(1, v)).sum(),
                    1e-10,
                );
                for (j, dot) in [1, 0, 0, 1]
                    .into_iter()
                    .zip(CodedColumn::four_dots([1, 0, 0, 1].map(column), &x))
                {
                    assert_close(dot, column(j).dot(&x), 1e-10);
                }
                CodedColumn::combine([(column(0), 0.3), (column(1), -2.0)].into_iter(), &mut sum);
                for v in 0..rows {
                    assert_close(sum[v], 0.3 * centred(0, v) - 2.0 * centred(1, v), 1e-13);
                }
            }
        });
    }
}
