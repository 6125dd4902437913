//! Linear combinations and dot products of columns of scores. Where memory is slower than
//! arithmetic, columns of whole numbers are read as bytes.

use std::f64::consts::LOG2_E;

use fearless_simd::{f64x8, prelude::*};

use super::lanes::{self, LANES, LaneBlock, Padded, blocks, blocks_mut, load, splat};
use super::matrix::Matrix;
use super::vector::dot;

/// A padded column of codes 0, 1, …, which stands for those codes less their centre.
#[derive(Clone, Debug)]
pub struct CodedColumn {
    /// The number of different codes.
    pub categories: usize,
    /// The codes.
    pub codes: Vec<u8>,
    /// A number between the least and the greatest code.
    pub centre: f64,
}

/// Columns of centred scores.
#[derive(Clone, Copy, Debug)]
pub struct Columns<'a> {
    /// The columns, each stored as a row of this matrix.
    pub centred: &'a Matrix,
    /// Byte copies of the first columns. A column that has a copy is read from it.
    pub coded: &'a [CodedColumn],
}

/// The terms (j, scale) of a sum of columns, and where it is written.
type ColumnSum<'a> = (&'a [(usize, f64)], &'a mut [f64]);

/// How many independent sums are kept in registers at a time.
const GROUP: usize = 4;

impl Columns<'_> {
    /// out = Σ scale · column j over the `terms` (j, scale).
    pub fn combine(self, terms: &[(usize, f64)], out: &mut [f64]) {
        vectorised!(simd => self.combine_all::<_, false>(simd, terms, blocks_mut(out)));
    }

    /// Like [`Self::combine`], but writes the exponential of each sum, which must lie within ±700.
    pub fn exp_combine(self, terms: &[(usize, f64)], out: &mut [f64]) {
        vectorised!(simd => self.combine_all::<_, true>(simd, terms, blocks_mut(out)));
    }

    /// [`Self::exp_combine`] for each of several `sums`. Many rows are taken a tile at a time,
    /// so that each column is read from memory once for all sums.
    pub fn exp_combine_all(self, sums: &mut [ColumnSum]) {
        /// So many values fit in the first and in the second level of the CPU's cache.
        const FIRST_CACHE: usize = 4000;
        const SECOND_CACHE: usize = 30_000;
        let (columns, rows) = (self.centred.rows(), self.centred.stride());
        let reads: usize = sums.iter().map(|(terms, _)| terms.len()).sum();
        if columns * rows <= SECOND_CACHE || reads <= 3 * columns {
            return sums.iter_mut().for_each(|(terms, out)| self.exp_combine(terms, out));
        }
        let width = (FIRST_CACHE / columns / (GROUP * LANES)).max(1) * GROUP * LANES;
        let (mut tile, mut exponents) = (Matrix::zeros(columns, width), Padded::zeros(width));
        vectorised!(simd => {
            for first in (0..rows).step_by(width) {
                let part = first / LANES..rows.min(first + width) / LANES;
                for j in 0..columns {
                    let copy = &mut blocks_mut(tile.row_mut(j))[..part.len()];
                    if let Some(column) = self.coded.get(j) {
                        for (copy, codes) in copy.iter_mut().zip(&column.codes.as_chunks().0[part.clone()]) {
                            (widen(simd, codes) - column.centre).store_array(copy);
                        }
                    } else {
                        copy.copy_from_slice(&blocks(self.centred.row(j))[part.clone()]);
                    }
                }
                // The outputs are far from the cache, and to read one back would be to wait for it.
                let exponents = &mut blocks_mut(&mut exponents)[..part.len()];
                for (terms, out) in &mut *sums {
                    tile.as_rows().combine::<_, false>(simd, terms.iter().copied(), 0, exponents);
                    for (sum, out) in exponents.iter().zip(&mut blocks_mut(out)[part.clone()]) {
                        lanes::exp2(load(simd, sum) * LOG2_E).store_array(out);
                    }
                }
            }
        });
    }

    #[inline(always)]
    fn combine_all<S: Simd, const EXP: bool>(
        self,
        simd: S,
        terms: &[(usize, f64)],
        out: &mut [LaneBlock],
    ) {
        if let Some(last) = out.len().checked_sub(GROUP) {
            // The last group may overlap the one before.
            for group in 0..out.len().div_ceil(GROUP) {
                self.combine_group::<S, EXP, GROUP>(simd, terms, last.min(group * GROUP), out);
            }
        } else {
            for first in 0..out.len() {
                self.combine_group::<S, EXP, 1>(simd, terms, first, out);
            }
        }
    }

    #[inline(always)]
    fn combine_group<S: Simd, const EXP: bool, const N: usize>(
        self,
        simd: S,
        terms: &[(usize, f64)],
        first: usize,
        out: &mut [LaneBlock],
    ) {
        let mut sums = [splat(simd, 0.0); N];
        for &(j, scale) in terms {
            if let Some(column) = self.coded.get(j) {
                let codes = &column.codes.as_chunks().0[first..first + N];
                for b in 0..N {
                    sums[b] = (widen(simd, &codes[b]) - column.centre).mul_add(scale, sums[b]);
                }
            } else {
                let scores = &blocks(self.centred.row(j))[first..first + N];
                for b in 0..N {
                    sums[b] = load(simd, &scores[b]).mul_add(scale, sums[b]);
                }
            }
        }
        for (sum, out) in sums.into_iter().zip(&mut out[first..first + N]) {
            (if EXP { lanes::exp2(sum * LOG2_E) } else { sum }).store_array(out);
        }
    }

    /// Calls `emit(j, x · column j)` for each j of `columns`, in any order. x must be zero in the padding.
    pub fn dots(
        self,
        columns: impl Iterator<Item = usize>,
        x: &[f64],
        mut emit: impl FnMut(usize, f64),
    ) {
        if self.coded.is_empty() {
            return self.centred.dot_rows(columns, x, emit);
        }
        let (coded, others): (Vec<usize>, Vec<usize>) =
            columns.partition(|&j| j < self.coded.len());
        let (groups, rest) = coded.as_chunks::<GROUP>();
        for group in groups {
            let products = CodedColumn::dots(group.map(|j| &self.coded[j]), x);
            group.iter().zip(products).for_each(|(&j, product)| emit(j, product));
        }
        rest.iter().chain(&others).for_each(|&j| emit(j, self.dot(j, x)));
    }

    /// x · column j.
    #[inline]
    pub fn dot(self, j: usize, x: &[f64]) -> f64 {
        self.coded
            .get(j)
            .map_or_else(|| dot(x, self.centred.row(j)), |column| CodedColumn::dots([column], x)[0])
    }
}

impl CodedColumn {
    /// x · each of several `columns`, which share each load of x.
    fn dots<const N: usize>(columns: [&Self; N], x: &[f64]) -> [f64; N] {
        let x = blocks(x);
        let codes = columns.map(|column| &column.codes.as_chunks::<LANES>().0[..x.len()]);
        vectorised!(simd => {
            // Two sums take turns, which hides the latency of the multiply-add.
            let (mut sums, mut totals) = ([[splat(simd, 0.0); 2]; N], [splat(simd, 0.0); 2]);
            for b in 0..x.len() {
                let x = load(simd, &x[b]);
                totals = [totals[1], totals[0] + x];
                for k in 0..N {
                    sums[k] = [sums[k][1], widen(simd, &codes[k][b]).mul_add(x, sums[k][0])];
                }
            }
            let (total, mut products) = ((totals[0] + totals[1]).reduce_sum(), [0.0; N]);
            for k in 0..N {
                products[k] = (sums[k][0] + sums[k][1]).reduce_sum() - columns[k].centre * total;
            }
            products
        })
    }
}

#[inline(always)]
fn widen<S: Simd>(simd: S, codes: &[u8; LANES]) -> f64x8<S> {
    let mut wide = [0.0; LANES];
    for lane in 0..LANES {
        wide[lane] = f64::from(codes[lane]);
    }
    load(simd, &wide)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::at_every_level;
    use crate::testing::{assert_close, normals};

    #[test]
    fn sums_match_plain_loops_whichever_columns_are_bytes() {
        at_every_level(|| {
            for (rows, bytes) in [(8, 2), (24, 0), (32, 1), (72, 0), (1040, 2)] {
                let coded = [5, 64].map(|categories| CodedColumn {
                    categories,
                    codes: (0..rows).map(|v| (v * 7 % categories) as u8).collect(),
                    centre: 1.7,
                });
                let centred = Matrix::from_fn(2, rows, |j, v| f64::from(coded[j].codes[v]) - 1.7);
                let columns = Columns { centred: &centred, coded: &coded[..bytes] };
                let (x, mut seen) = (normals(1, rows), 0);
                columns.dots([1, 0, 0, 1, 0].into_iter(), &x, |j, dot| {
                    assert_close(dot, (0..rows).map(|v| x[v] * centred[(j, v)]).sum(), 1e-10);
                    seen += 1;
                });
                assert_eq!(seen, 5);
                let (terms, mut sums, mut powers) = ([(0, 0.3), (1, -2.0)], x.clone(), x);
                columns.combine(&terms, &mut sums);
                columns.exp_combine(&terms, &mut powers);
                for v in 0..rows {
                    assert_close(sums[v], 0.3 * centred[(0, v)] - 2.0 * centred[(1, v)], 1e-13);
                    assert_close(powers[v] / sums[v].exp(), 1.0, 1e-13);
                }
            }
        });
    }
}
