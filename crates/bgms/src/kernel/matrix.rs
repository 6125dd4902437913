//! A dense matrix whose rows are padded to whole blocks, and its products with vectors.

use std::ops::{Index, IndexMut};

use fearless_simd::prelude::*;

use super::lanes::{LANES, LaneBlock, Padded, blocks, blocks_mut, fills_one_register, load, splat};

/// A row-major matrix. Each row starts on a cache line and is padded with zeros.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Matrix {
    rows: usize,
    columns: usize,
    stride: usize,
    values: Padded,
}

impl Matrix {
    /// The zero matrix.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let mut matrix = Self::default();
        matrix.reset(rows, columns);
        matrix
    }

    /// The matrix with `entry(i, j)` in row i and column j.
    pub fn from_fn(
        rows: usize,
        columns: usize,
        mut entry: impl FnMut(usize, usize) -> f64,
    ) -> Self {
        let mut matrix = Self::zeros(rows, columns);
        for i in 0..rows {
            for j in 0..columns {
                matrix[(i, j)] = entry(i, j);
            }
        }
        matrix
    }

    /// Becomes the zero matrix of another shape, keeping its allocation.
    pub fn reset(&mut self, rows: usize, columns: usize) {
        (self.rows, self.columns, self.stride) = (rows, columns, columns.next_multiple_of(LANES));
        self.values.reset(rows * self.stride);
    }

    /// A copy of at most `count` columns, from `first` on.
    pub fn columns_from(&self, first: usize, count: usize) -> Self {
        Self::from_fn(self.rows(), count.min(self.columns() - first), |i, j| self[(i, first + j)])
    }

    /// The principal submatrix with these rows and columns, in this order.
    pub fn submatrix(&self, indices: &[usize]) -> Self {
        Self::from_fn(indices.len(), indices.len(), |a, b| self[(indices[a], indices[b])])
    }

    /// The number of rows.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns, not counting the padding.
    #[inline(always)]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The length of a row with its padding.
    #[inline(always)]
    pub(super) fn stride(&self) -> usize {
        self.stride
    }

    /// Row i with its padding.
    #[inline(always)]
    pub fn row(&self, i: usize) -> &[f64] {
        &self.values[i * self.stride..][..self.stride]
    }

    /// Row i with its padding, which must stay zero.
    #[inline(always)]
    pub fn row_mut(&mut self, i: usize) -> &mut [f64] {
        &mut self.values[i * self.stride..][..self.stride]
    }

    /// All rows with their padding.
    #[inline(always)]
    pub(super) fn all(&self) -> &[f64] {
        &self.values
    }

    /// The rows above some `rows`, and those rows. Padding must stay zero.
    #[inline(always)]
    pub(super) fn split_before(&mut self, rows: std::ops::Range<usize>) -> (&[f64], &mut [f64]) {
        let (above, rest) = self.values.split_at_mut(rows.start * self.stride);
        (above, &mut rest[..rows.len() * self.stride])
    }

    /// The rows above row i, and row i itself.
    #[inline(always)]
    pub(super) fn split_at_row(&mut self, i: usize) -> (RowView<'_>, &mut [f64]) {
        let (above, rest) = self.values.split_at_mut(i * self.stride);
        (RowView { blocks: blocks(above), stride: self.stride / LANES }, &mut rest[..self.stride])
    }

    /// Row i, and the rows below it, which count from zero.
    #[inline(always)]
    pub(super) fn split_after_row(&mut self, i: usize) -> (&mut [f64], RowView<'_>) {
        let (row, below) = self.values[i * self.stride..].split_at_mut(self.stride);
        (row, RowView { blocks: blocks(below), stride: self.stride / LANES })
    }

    /// row(`to`) += scale · row(`from`), for two different rows.
    pub fn add_row(&mut self, to: usize, scale: f64, from: usize) {
        let (first, second) = self.values.split_at_mut(to.max(from) * self.stride);
        let first = &mut first[to.min(from) * self.stride..][..self.stride];
        let (to, from) = if to < from { (first, second) } else { (second, first) };
        super::add_scaled(&mut to[..self.stride], scale, from);
    }

    /// out = Σ scale · row(i) over the `terms` (i, scale), where `out` is as long as a padded row.
    #[inline]
    pub fn combine_rows(&self, terms: impl Iterator<Item = (usize, f64)> + Clone, out: &mut [f64]) {
        let (rows, out) = (self.as_rows(), blocks_mut(&mut out[..self.stride]));
        vectorised!(simd => rows.combine::<_, false>(simd, terms, 0, out));
    }

    /// Like [`Self::combine_rows`], but adds to `out`.
    pub(super) fn add_rows(
        &self,
        terms: impl Iterator<Item = (usize, f64)> + Clone,
        out: &mut [f64],
    ) {
        let (rows, out) = (self.as_rows(), blocks_mut(&mut out[..self.stride]));
        vectorised!(simd => rows.combine::<_, true>(simd, terms, 0, out));
    }

    /// Calls `emit(i, row(i) · x)` for each i of `rows`, where `x` is as long as a padded row.
    pub fn dot_rows(
        &self,
        rows: impl Iterator<Item = usize>,
        x: &[f64],
        mut emit: impl FnMut(usize, f64),
    ) {
        let (x, rows_of) = (blocks(&x[..self.stride]), self.as_rows());
        vectorised!(simd => {
            let mut rows = rows.fuse();
            // Four rows share each load of x.
            while let Some(i) = rows.next() {
                match [rows.next(), rows.next(), rows.next()] {
                    [Some(j), Some(k), Some(l)] => rows_of.dots::<_, 4, 2>(simd, [i, j, k, l], x, &mut emit),
                    [Some(j), Some(k), _] => rows_of.dots::<_, 3, 2>(simd, [i, j, k], x, &mut emit),
                    [Some(j), ..] => rows_of.dots::<_, 2, 4>(simd, [i, j], x, &mut emit),
                    _ => rows_of.dots::<_, 1, 4>(simd, [i], x, &mut emit),
                }
            }
        });
    }

    #[inline(always)]
    pub(super) fn as_rows(&self) -> RowView<'_> {
        RowView { blocks: blocks(&self.values), stride: self.stride / LANES }
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = f64;

    #[inline(always)]
    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        debug_assert!(j < self.columns);
        &self.values[i * self.stride + j]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    #[inline(always)]
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        debug_assert!(j < self.columns);
        &mut self.values[i * self.stride + j]
    }
}

/// Borrowed rows of a matrix, as blocks.
#[derive(Clone, Copy)]
pub(super) struct RowView<'a> {
    blocks: &'a [LaneBlock],
    stride: usize,
}

impl RowView<'_> {
    #[inline(always)]
    pub(super) fn get(self, i: usize, j: usize) -> f64 {
        self.blocks[i * self.stride + j / LANES][j % LANES]
    }

    /// Calls `emit(i, row(i) · x)` for `N` rows. Each has `SUMS` running sums, which hide the
    /// latency of the multiply-add.
    #[inline(always)]
    fn dots<S: Simd, const N: usize, const SUMS: usize>(
        self,
        simd: S,
        numbers: [usize; N],
        x: &[LaneBlock],
        emit: &mut impl FnMut(usize, f64),
    ) {
        let (mut rows, mut sums) = ([x; N], [[splat(simd, 0.0); SUMS]; N]);
        for k in 0..N {
            rows[k] = &self.blocks[numbers[k] * self.stride..][..x.len()];
        }
        let (groups, rest) = x.as_chunks::<SUMS>();
        for (g, x) in groups.iter().enumerate() {
            for k in 0..N {
                let row = &rows[k].as_chunks::<SUMS>().0[g];
                for s in 0..SUMS {
                    sums[k][s] = load(simd, &row[s]).mul_add(load(simd, &x[s]), sums[k][s]);
                }
            }
        }
        let mut products = [0.0; N];
        for k in 0..N {
            let mut sum = sums[k][0];
            for s in 1..SUMS {
                sum += sums[k][s];
            }
            for (row, x) in rows[k].as_chunks::<SUMS>().1.iter().zip(rest) {
                sum = load(simd, row).mul_add(load(simd, x), sum);
            }
            products[k] = sum.reduce_sum();
        }
        numbers.into_iter().zip(products).for_each(|(i, product)| emit(i, product));
    }

    /// Writes, or with `ADD` adds, Σ scale · row(i) to `out`, from block `first` on.
    #[inline(always)]
    pub(super) fn combine<S: Simd, const ADD: bool>(
        self,
        simd: S,
        terms: impl Iterator<Item = (usize, f64)> + Clone,
        mut first: usize,
        out: &mut [LaneBlock],
    ) {
        // It takes eight registers of sums to hide the latency of a multiply-add.
        while fills_one_register::<S>() && out.len() - first >= 8 {
            first += self.combine_tile::<S, ADD, 8>(simd, terms.clone(), first, out);
        }
        while out.len() - first >= 4 {
            first += self.combine_tile::<S, ADD, 4>(simd, terms.clone(), first, out);
        }
        match out.len() - first {
            3 => self.combine_tile::<S, ADD, 3>(simd, terms, first, out),
            2 => self.combine_tile::<S, ADD, 2>(simd, terms, first, out),
            1 => self.combine_tile::<S, ADD, 1>(simd, terms, first, out),
            _ => 0,
        };
    }

    /// Combines `N` blocks, whose sums stay in registers, and returns `N`.
    #[inline(always)]
    fn combine_tile<S: Simd, const ADD: bool, const N: usize>(
        self,
        simd: S,
        terms: impl Iterator<Item = (usize, f64)>,
        first: usize,
        out: &mut [LaneBlock],
    ) -> usize {
        let out = &mut out[first..first + N];
        let mut sums = [splat(simd, 0.0); N];
        if ADD {
            for k in 0..N {
                sums[k] = load(simd, &out[k]);
            }
        }
        for (i, scale) in terms {
            let start = i * self.stride + first;
            let tile = &self.blocks[start..start + N];
            for k in 0..N {
                sums[k] = load(simd, &tile[k]).mul_add(scale, sums[k]);
            }
        }
        for k in 0..N {
            sums[k].store_array(&mut out[k]);
        }
        N
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::at_every_level;
    use crate::testing::{assert_close, normals};

    #[test]
    fn row_products_match_plain_loops_at_every_shape() {
        at_every_level(|| {
            for (rows, columns) in [(0, 3), (1, 1), (3, 7), (4, 8), (5, 17), (9, 33), (11, 61)] {
                let entries = normals(1, rows * columns);
                let matrix = Matrix::from_fn(rows, columns, |i, j| entries[i * columns + j]);
                let scales = normals(2, rows);
                let mut sum = Padded::zeros(columns);
                sum.fill(9.0);
                matrix.combine_rows(scales.iter().copied().enumerate(), &mut sum);
                for j in 0..columns {
                    let plain = (0..rows).map(|i| scales[i] * matrix[(i, j)]).sum();
                    assert_close(sum[j], plain, 1e-13);
                }
                let mut seen = 0;
                matrix.dot_rows(0..rows, &sum, |i, product| {
                    let plain = (0..columns).map(|j| matrix[(i, j)] * sum[j]).sum();
                    assert_close(product, plain, 1e-13);
                    seen += 1;
                });
                assert_eq!(seen, rows);
            }
        });
    }
}
