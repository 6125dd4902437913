//! Eight small matrices side by side, one in each lane, so that one instruction serves them all.

use std::ops::{Add, AddAssign, Div, Index, IndexMut, Mul, MulAssign, Neg, Sub, SubAssign};

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f64x8, prelude::*};

use super::Matrix;
use super::lanes::{LANES, ln, load, splat};

/// One number for each of eight independent problems.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f64; LANES]);

impl Lanes {
    pub const ZERO: Self = Self::splat(0.0);
    pub const ONE: Self = Self::splat(1.0);

    #[inline(always)]
    pub const fn splat(value: f64) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub fn from_fn(of_lane: impl FnMut(usize) -> f64) -> Self {
        Self(std::array::from_fn(of_lane))
    }

    #[inline(always)]
    pub fn map(self, function: impl Fn(f64) -> f64) -> Self {
        Self::from_fn(|lane| function(self.0[lane]))
    }

    #[inline(always)]
    pub fn zip(self, other: Self, function: impl Fn(f64, f64) -> f64) -> Self {
        Self::from_fn(|lane| function(self.0[lane], other.0[lane]))
    }

    /// The sum over the lanes.
    #[inline(always)]
    pub fn total(self) -> f64 {
        self.0.iter().sum()
    }

    /// Σ a[k] b[k] in each lane.
    pub fn dot(a: &[Self], b: &[Self]) -> Self {
        vectorised!(simd => Self(dot(simd, a, b).into()))
    }

    /// Adds `factor` times `x` to `out`.
    pub fn add_scaled(factor: Self, x: &[Self], out: &mut [Self]) {
        vectorised!(simd => add_scaled(out, load(simd, &factor.0), x));
    }

    /// Σ (δ b/q − ln q) with q = 1 + δ a, over all lanes of all `terms` [a, b]. Each q must be positive.
    pub fn rank_one_gain(terms: &[[Self; 2]], delta: f64) -> f64 {
        vectorised!(simd => {
            let mut sum = splat(simd, 0.0);
            // One logarithm serves the product of several q.
            for terms in terms.chunks(16) {
                let mut product = splat(simd, 1.0);
                for [a, b] in terms {
                    let q = load(simd, &a.0).mul_add(delta, 1.0).max(1e-15);
                    (product, sum) = (product * q, (load(simd, &b.0) / q).mul_add(delta, sum));
                }
                sum -= ln(product);
            }
            Self(sum.into()).total()
        })
    }

    /// Replaces positive numbers by their logarithms.
    pub fn ln_in_place(values: &mut [Self]) {
        vectorised!(simd => for value in values {
            ln(load(simd, &value.0)).store_array(&mut value.0);
        });
    }
}

macro_rules! lane_by_lane {
    ($operator:ident::$method:ident $(, $assign:ident::$assign_method:ident)?) => {
        impl $operator for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, $operator::$method)
            }
        }

        impl $operator<f64> for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(Self::splat(other))
            }
        }

        $(impl $assign for Lanes {
            #[inline(always)]
            fn $assign_method(&mut self, other: Self) {
                *self = self.$method(other);
            }
        })?
    };
}

lane_by_lane!(Add::add, AddAssign::add_assign);
lane_by_lane!(Sub::sub, SubAssign::sub_assign);
lane_by_lane!(Mul::mul, MulAssign::mul_assign);
lane_by_lane!(Div::div);

impl Neg for Lanes {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self.map(Neg::neg)
    }
}

impl std::iter::Sum for Lanes {
    #[inline(always)]
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::ZERO, Add::add)
    }
}

#[inline(always)]
pub(super) fn dot<S: Simd>(simd: S, a: &[Lanes], b: &[Lanes]) -> f64x8<S> {
    let mut sum = splat(simd, 0.0);
    for (a, b) in a.iter().zip(b) {
        sum = load(simd, &a.0).mul_add(load(simd, &b.0), sum);
    }
    sum
}

#[inline(always)]
fn add_scaled<S: Simd>(out: &mut [Lanes], scale: f64x8<S>, x: &[Lanes]) {
    for (out, x) in out.iter_mut().zip(x) {
        load(scale.simd, &x.0).mul_add(scale, load(scale.simd, &out.0)).store_array(&mut out.0);
    }
}

#[inline(always)]
fn scale<S: Simd>(out: &mut [Lanes], factor: f64x8<S>) {
    for out in out {
        (load(factor.simd, &out.0) * factor).store_array(&mut out.0);
    }
}

/// A matrix of [`Lanes`], stored row by row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LaneMatrix {
    rows: usize,
    columns: usize,
    /// The entries, with the column running fastest.
    pub entries: Vec<Lanes>,
}

impl LaneMatrix {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { rows, columns, entries: vec![Lanes::ZERO; rows * columns] }
    }

    /// Becomes zeros of this shape, and keeps its allocation.
    pub fn reset(&mut self, rows: usize, columns: usize) {
        (self.rows, self.columns) = (rows, columns);
        self.entries.clear();
        self.entries.resize(rows * columns, Lanes::ZERO);
    }

    #[inline(always)]
    pub fn from_fn(
        rows: usize,
        columns: usize,
        mut entry: impl FnMut(usize, usize) -> Lanes,
    ) -> Self {
        let mut entries = Vec::with_capacity(rows * columns);
        (0..rows).for_each(|i| entries.extend((0..columns).map(|j| entry(i, j))));
        Self { rows, columns, entries }
    }

    pub fn identity(order: usize) -> Self {
        Self::from_fn(order, order, |i, j| Lanes::splat(f64::from(i == j)))
    }

    /// `matrix` in every lane.
    pub fn splat(matrix: &Matrix) -> Self {
        Self::from_fn(matrix.rows(), matrix.columns(), |i, j| Lanes::splat(matrix[(i, j)]))
    }

    /// The matrix in one lane.
    pub fn lane(&self, lane: usize) -> Matrix {
        Matrix::from_fn(self.rows, self.columns, |i, j| self[(i, j)].0[lane])
    }

    /// The sum over the lanes.
    pub fn total(&self) -> Matrix {
        Matrix::from_fn(self.rows, self.columns, |i, j| self[(i, j)].total())
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    #[inline(always)]
    pub fn row(&self, i: usize) -> &[Lanes] {
        &self.entries[i * self.columns..][..self.columns]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, i: usize) -> &mut [Lanes] {
        &mut self.entries[i * self.columns..][..self.columns]
    }

    pub fn transposed(&self) -> Self {
        Self::from_fn(self.columns, self.rows, |i, j| self[(j, i)])
    }

    /// Adds `factor` times `other`.
    pub fn add_scaled(&mut self, factor: Lanes, other: &Self) {
        Lanes::add_scaled(factor, &other.entries, &mut self.entries);
    }

    /// Multiplies each entry (i, j) by `factors[i]` and by `factors[j]`.
    pub fn scale_both_sides(&mut self, factors: &[Lanes]) {
        vectorised!(simd => for (i, of_row) in factors.iter().enumerate() {
            for (entry, of_column) in self.row_mut(i).iter_mut().zip(factors) {
                let factor = load(simd, &of_row.0) * load(simd, &of_column.0);
                (load(simd, &entry.0) * factor).store_array(&mut entry.0);
            }
        });
    }

    /// Becomes `source` with each row multiplied by its entry of `factors`.
    pub fn assign_scaled_rows(&mut self, source: &Self, factors: impl Iterator<Item = Lanes>) {
        (self.rows, self.columns) = (source.rows, source.columns);
        self.entries.resize(source.entries.len(), Lanes::ZERO);
        vectorised!(simd => for (i, factor) in factors.enumerate() {
            for (entry, x) in self.row_mut(i).iter_mut().zip(source.row(i)) {
                (load(simd, &x.0) * load(simd, &factor.0)).store_array(&mut entry.0);
            }
        });
    }

    /// Adds `factors[i]` times `row` to each row i.
    pub fn add_outer_product(&mut self, factors: &[Lanes], row: &[Lanes]) {
        vectorised!(simd => for (i, factor) in factors.iter().enumerate() {
            add_scaled(self.row_mut(i), load(simd, &factor.0), row);
        });
    }

    /// Adds `other` with each of its columns multiplied by its entry of `factors`.
    pub fn add_scaled_columns(&mut self, factors: &[Lanes], other: &Self) {
        vectorised!(simd => for i in 0..self.rows {
            for ((entry, x), factor) in self.row_mut(i).iter_mut().zip(other.row(i)).zip(factors) {
                let sum = load(simd, &x.0).mul_add(load(simd, &factor.0), load(simd, &entry.0));
                sum.store_array(&mut entry.0);
            }
        });
    }

    /// Adds `factor` · xxᵀ to the upper triangle alone.
    pub fn add_upper_square(&mut self, factor: Lanes, x: &[Lanes]) {
        vectorised!(simd => for i in 0..x.len() {
            let factor = load(simd, &factor.0) * load(simd, &x[i].0);
            add_scaled(&mut self.row_mut(i)[i..], factor, &x[i..]);
        });
    }

    /// For the symmetric V whose upper triangle this is, with v its column k and c = `change`/(1 +
    /// `change` · V_kk): takes c vvᵀ from V, and c x_k v from `x`. `column` is scratch space.
    pub fn eliminate_in_part(
        &mut self,
        (k, change): (usize, f64),
        x: &mut [Lanes],
        column: &mut [Lanes],
    ) {
        vectorised!(simd => {
            for (i, entry) in column.iter_mut().enumerate() {
                load(simd, &self[(i.min(k), i.max(k))].0).store_array(&mut entry.0);
            }
            let factor = splat(simd, -change) / load(simd, &column[k].0).mul_add(change, 1.0);
            for i in 0..column.len() {
                add_scaled(&mut self.row_mut(i)[i..], factor * load(simd, &column[i].0), &column[i..]);
            }
            add_scaled(x, factor * load(simd, &x[k].0), column);
        });
    }

    /// With a and b its rows i and j, adds the form `aa` · aᵀa + `ab` · (aᵀb + bᵀa) + `bb` · bᵀb.
    pub fn add_form_of_two_rows(
        &mut self,
        (i, j): (usize, usize),
        [aa, ab, bb]: [Lanes; 3],
        scratch: &mut [Vec<Lanes>; 2],
    ) {
        let [a, b] = scratch;
        a.copy_from_slice(self.row(i));
        b.copy_from_slice(self.row(j));
        vectorised!(simd => for k in 0..self.rows {
            let (a_k, b_k) = (load(simd, &a[k].0), load(simd, &b[k].0));
            let of_a = a_k.mul_add(load(simd, &aa.0), b_k * load(simd, &ab.0));
            let of_b = a_k.mul_add(load(simd, &ab.0), b_k * load(simd, &bb.0));
            for (entry, (a, b)) in self.row_mut(k).iter_mut().zip(a.iter().zip(&*b)) {
                let half = of_a.mul_add(load(simd, &a.0), load(simd, &entry.0));
                of_b.mul_add(load(simd, &b.0), half).store_array(&mut entry.0);
            }
        });
    }

    /// Copies the upper triangle to the lower one.
    pub fn mirror(&mut self) {
        for i in 0..self.rows {
            (0..i).for_each(|j| self[(i, j)] = self[(j, i)]);
        }
    }

    /// Adds this matrix times `x` to `out`.
    pub fn add_applied(&self, x: &[Lanes], out: &mut [Lanes]) {
        vectorised!(simd => for (i, out) in out.iter_mut().enumerate() {
            (load(simd, &out.0) + dot(simd, self.row(i), x)).store_array(&mut out.0);
        });
    }

    /// Adds AᵀB. Each row of `a` has an entry for each row here, and each of `b` one for each column.
    pub fn add_products(&mut self, a: &[Lanes], b: &[Lanes]) {
        vectorised!(simd => self.add_tiles(simd, a, b, false));
    }

    /// Like [`add_products`](Self::add_products), where the sum is known to be symmetric. Only its
    /// upper triangle is right until it is [mirrored](Self::mirror).
    pub fn add_upper_products(&mut self, a: &[Lanes], b: &[Lanes]) {
        vectorised!(simd => self.add_tiles(simd, a, b, true));
    }

    /// Tiles of 2 × 4 sums stay in registers, over stretches of rows that stay in the first cache.
    #[inline(always)]
    fn add_tiles<S: Simd>(&mut self, simd: S, a: &[Lanes], b: &[Lanes], upper: bool) {
        let (rows, columns) = (self.rows, self.columns);
        let stretch = (512 / (rows + columns).max(1)).max(8);
        for (a, b) in a.chunks(stretch * rows.max(1)).zip(b.chunks(stretch * columns.max(1))) {
            for top in (0..rows).step_by(2) {
                for left in (if upper { top } else { 0 }..columns).step_by(4) {
                    // A tile that overhangs repeats the last row or column, and drops those sums.
                    let is = [top, (top + 1).min(rows - 1)];
                    let js = [0, 1, 2, 3].map(|j| (left + j).min(columns - 1));
                    let mut sums = [[splat(simd, 0.0); 4]; 2];
                    for (a, b) in a.chunks_exact(rows).zip(b.chunks_exact(columns)) {
                        for (sums, i) in sums.iter_mut().zip(is) {
                            for (sum, j) in sums.iter_mut().zip(js) {
                                *sum = load(simd, &a[i].0).mul_add(load(simd, &b[j].0), *sum);
                            }
                        }
                    }
                    for (i, sums) in (top..rows).zip(sums) {
                        for (entry, sum) in self.row_mut(i)[left..].iter_mut().zip(sums) {
                            (load(simd, &entry.0) + sum).store_array(&mut entry.0);
                        }
                    }
                }
            }
        }
    }

    /// The transpose of this matrix times `other`.
    pub fn transposed_times(&self, other: &Self) -> Self {
        let mut product = Self::zeros(self.columns, other.columns);
        product.add_products(&self.entries, &other.entries);
        product
    }

    /// The Cholesky factor of the symmetric matrix whose upper triangle this is. A lane that is not
    /// positive definite gives NaN.
    pub fn factored(mut self) -> LaneCholesky {
        let order = self.rows;
        vectorised!(simd => for k in 0..order {
            let (done, rest) = self.entries.split_at_mut((k + 1) * order);
            let row = &mut done[k * order..];
            row[..k].fill(Lanes::ZERO);
            let reciprocal = splat(simd, 1.0) / load(simd, &row[k].0).sqrt();
            scale(&mut row[k..], reciprocal);
            for (i, below) in (k + 1..).zip(rest.chunks_exact_mut(order)) {
                add_scaled(&mut below[i..], -load(simd, &row[i].0), &row[i..]);
            }
        });
        LaneCholesky(self)
    }
}

impl Index<(usize, usize)> for LaneMatrix {
    type Output = Lanes;

    #[inline(always)]
    fn index(&self, (i, j): (usize, usize)) -> &Lanes {
        &self.entries[i * self.columns + j]
    }
}

impl IndexMut<(usize, usize)> for LaneMatrix {
    #[inline(always)]
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut Lanes {
        &mut self.entries[i * self.columns + j]
    }
}

/// The upper triangular U of A = UᵀU. Its solvers take a vector, or the entries of a matrix.
#[derive(Clone, Debug)]
pub struct LaneCholesky(pub LaneMatrix);

impl LaneCholesky {
    /// x ← U⁻ᵀx.
    pub fn solve_lower_in_place(&self, x: &mut [Lanes]) {
        let width = x.len() / self.0.rows.max(1);
        vectorised!(simd => for k in 0..self.0.rows {
            let (row, (done, rest)) = (self.0.row(k), x.split_at_mut((k + 1) * width));
            let solved = &mut done[k * width..];
            scale(solved, splat(simd, 1.0) / load(simd, &row[k].0));
            if let [solved] = solved {
                add_scaled(rest, -load(simd, &solved.0), &row[k + 1..]);
                continue;
            }
            for (entry, below) in row[k + 1..].iter().zip(rest.chunks_exact_mut(width)) {
                add_scaled(below, -load(simd, &entry.0), solved);
            }
        });
    }

    /// x ← U⁻¹x.
    pub fn solve_upper_in_place(&self, x: &mut [Lanes]) {
        let width = x.len() / self.0.rows.max(1);
        vectorised!(simd => for k in (0..self.0.rows).rev() {
            let (row, (rest, done)) = (self.0.row(k), x.split_at_mut((k + 1) * width));
            let solving = &mut rest[k * width..];
            if let [solving] = solving {
                (load(simd, &solving.0) - dot(simd, &row[k + 1..], done)).store_array(&mut solving.0);
            } else {
                for (entry, solved) in row[k + 1..].iter().zip(done.chunks_exact(width)) {
                    add_scaled(solving, -load(simd, &entry.0), solved);
                }
            }
            scale(solving, splat(simd, 1.0) / load(simd, &row[k].0));
        });
    }

    /// XᵀA⁻¹X.
    pub fn inverse_form(&self, mut x: LaneMatrix) -> LaneMatrix {
        self.solve_lower_in_place(&mut x.entries);
        x.transposed_times(&x)
    }

    /// A⁻¹.
    pub fn inverse(&self) -> LaneMatrix {
        self.inverse_form(LaneMatrix::identity(self.0.rows))
    }

    /// ln |A|.
    pub fn log_determinant(&self) -> Lanes {
        let mut diagonal: Vec<Lanes> = (0..self.0.rows).map(|k| self.0[(k, k)]).collect();
        Lanes::ln_in_place(&mut diagonal);
        diagonal.into_iter().sum::<Lanes>() * 2.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::{Cholesky, at_every_level};
    use crate::testing::{assert_close, normals, positive_definite};

    #[test]
    fn each_lane_has_the_products_and_the_inverse_of_its_matrix() {
        at_every_level(|| {
            for (order, length) in [(1, 1), (3, 2), (7, 90)] {
                let by_lane = [0, 1, 2, 3, 4, 5, 6, 7].map(|seed| positive_definite(seed, order));
                let a = LaneMatrix::from_fn(order, order, |i, j| {
                    Lanes::from_fn(|l| by_lane[l][(i, j)])
                });
                let mut noise = normals(9, 8 * length * order).into_iter();
                let x = LaneMatrix::from_fn(length, order, |_, _| {
                    Lanes::from_fn(|_| noise.next().unwrap())
                });
                let (factor, mut squares) = (a.clone().factored(), LaneMatrix::zeros(order, order));
                squares.add_upper_products(&x.entries, &x.entries);
                squares.mirror();
                assert_eq!(squares, x.transposed_times(&x));
                let (mut solved, mut solved_all) = (vec![Lanes::ZERO; order], a.clone());
                a.add_applied(x.row(0), &mut solved);
                for x in [&mut solved, &mut solved_all.entries] {
                    factor.solve_lower_in_place(x);
                    factor.solve_upper_in_place(x);
                }
                for (lane, matrix) in by_lane.iter().enumerate() {
                    let (inverse, x) = (matrix.inverse().unwrap(), x.lane(lane));
                    let log_determinant = Cholesky::of(matrix, order).unwrap().log_determinant();
                    assert_close(factor.log_determinant().0[lane], log_determinant, 1e-12);
                    for (i, j) in (0..order * order).map(|k| (k / order, k % order)) {
                        let square: f64 = (0..length).map(|t| x[(t, i)] * x[(t, j)]).sum();
                        assert_close(squares[(i, j)].0[lane], square, 1e-12);
                        assert_close(factor.inverse()[(i, j)].0[lane], inverse[(i, j)], 1e-10);
                        assert_close(solved[i].0[lane], x[(0, i)], 1e-10);
                        assert_close(solved_all[(i, j)].0[lane], f64::from(i == j), 1e-10);
                    }
                }
            }
        });
    }
}
