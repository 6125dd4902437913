//! Elimination on a subset of a symmetric system, as indices enter and leave it.

use fearless_simd::prelude::*;

use super::lanes::{Padded, blocks, blocks_mut, load};
use super::matrix::Matrix;
use super::vector::add_scaled_with;

/// What is left of one index of a system Px = s when the other members are eliminated.
///
/// With that index in the subset N, det P_NN is `diagonal` times as large as without it, and
/// s_Nᵀ P_NN⁻¹ s_N is larger by `target`²/`diagonal`.
#[derive(Clone, Copy, Debug)]
pub struct Pivot {
    /// What is left of P_kk.
    pub diagonal: f64,
    /// What is left of s_k.
    pub target: f64,
}

impl Pivot {
    /// The log of the factor by which ∫ exp(−xᵀPx/2 − sᵀx) dx grows when the index enters with a
    /// normalised prior, whose `precision` is part of P_kk.
    #[inline]
    pub fn log_gain(self, precision: f64) -> f64 {
        let reciprocal = self.diagonal.recip();
        0.5 * ((precision * reciprocal).ln() + self.target.powi(2) * reciprocal)
    }
}

/// A square root G of P_NN⁻¹ = GᵀG for a changing subset N, from which the [`Pivot`] of any index
/// follows in constant time. To enter or leave costs |N| rows' worth of multiply-adds.
///
/// An index that has left is not tracked, and must not be used again before [`clear`](Self::clear).
#[derive(Clone, Debug)]
pub struct Subset {
    members: Vec<usize>,
    /// R. Its column k is that of G for a member, and G P_Nk for any other index.
    rows: Matrix,
    /// z = G s_N.
    whitened: Vec<f64>,
    /// For each column of R, its squared length and its product with z.
    squares: Padded,
    products: Padded,
    /// 0 for members and 1 for the others.
    outside: Padded,
    /// One column of R, and a combination of its rows.
    column: Vec<f64>,
    combination: Padded,
}

impl Subset {
    /// The empty subset of a system with `size` unknowns.
    pub fn new(size: usize) -> Self {
        let mut subset = Self {
            members: Vec::with_capacity(size),
            rows: Matrix::zeros(size, size),
            whitened: Vec::with_capacity(size),
            squares: Padded::zeros(size),
            products: Padded::zeros(size),
            outside: Padded::zeros(size),
            column: Vec::with_capacity(size),
            combination: Padded::zeros(size),
        };
        subset.clear();
        subset
    }

    /// Becomes empty, for any system of the same size.
    pub fn clear(&mut self) {
        self.members.clear();
        self.whitened.clear();
        self.squares.fill(0.0);
        self.products.fill(0.0);
        self.outside.fill(1.0);
    }

    /// The members, in no particular order.
    #[cfg(test)]
    pub fn members(&self) -> &[usize] {
        &self.members
    }

    /// The pivot of an index that is not a member, given its P_kk and s_k.
    #[inline]
    pub fn entering(&self, k: usize, diagonal: f64, target: f64) -> Pivot {
        Pivot { diagonal: diagonal - self.squares[k], target: target - self.products[k] }
    }

    /// The pivot of a member.
    #[inline]
    pub fn leaving(&self, k: usize) -> Pivot {
        let diagonal = self.squares[k].recip();
        Pivot { diagonal, target: self.products[k] * diagonal }
    }

    /// Makes k a member, given its pivot, whose diagonal must be positive. Off the diagonal,
    /// row k of P must be Σ scale · `source`.row(i) over the two `terms` (i, scale).
    pub fn insert(&mut self, k: usize, pivot: Pivot, source: &Matrix, terms: [(usize, f64); 2]) {
        let (count, scale) = (self.members.len(), pivot.diagonal.sqrt().recip());
        let whitened = pivot.target * scale;
        self.column.clear();
        self.column.extend((0..count).map(|a| -std::mem::take(&mut self.rows[(a, k)])));
        self.outside[k] = 0.0;
        vectorised!(simd => {
            let (above, row) = self.rows.split_at_row(count);
            let width = blocks(row).len();
            let row = &mut blocks_mut(row)[..width];
            above.combine::<_, false>(simd, self.column.iter().copied().enumerate(), 0, row);
            let first = &blocks(source.row(terms[0].0))[..width];
            let second = &blocks(source.row(terms[1].0))[..width];
            let outside = &blocks(&self.outside)[..width];
            let squares = &mut blocks_mut(&mut self.squares)[..width];
            let products = &mut blocks_mut(&mut self.products)[..width];
            for b in 0..width {
                let entries =
                    load(simd, &first[b]).mul_add(terms[0].1, load(simd, &second[b]) * terms[1].1);
                let new = entries.mul_add(load(simd, &outside[b]), load(simd, &row[b])) * scale;
                new.store_array(&mut row[b]);
                new.mul_add(new, load(simd, &squares[b])).store_array(&mut squares[b]);
                new.mul_add(whitened, load(simd, &products[b])).store_array(&mut products[b]);
            }
        });
        self.rows[(count, k)] = scale;
        (self.squares[k], self.products[k]) = (scale * scale, scale * whitened);
        self.members.push(k);
        self.whitened.push(whitened);
    }

    /// Takes the member k out: a Householder reflection of the rows gathers its column in the
    /// last one, which is dropped.
    pub fn remove(&mut self, k: usize) {
        let last = self.members.len() - 1;
        self.members.retain(|&member| member != k);
        self.column.clear();
        self.column.extend((0..=last).map(|a| self.rows[(a, k)]));
        // With this sign the reflection, along the unit column plus the last axis, cannot cancel.
        // It does not switch at zero, where rounding alone would choose between two square roots.
        let length = self.column.iter().map(|x| x * x).sum::<f64>().sqrt();
        let scale = length.recip().copysign(self.column[last] + 0.5 * length);
        self.column.iter_mut().for_each(|x| *x *= scale);
        let gain = -(1.0 + self.column[last]).recip();
        let dropped: f64 = self.column.iter().zip(&self.whitened).map(|(g, z)| g * z).sum();
        let reflected = gain * (dropped + self.whitened[last]);
        self.whitened.truncate(last);
        self.whitened.iter_mut().zip(&self.column).for_each(|(z, g)| *z += g * reflected);

        self.rows.combine_rows(self.column.iter().copied().enumerate(), &mut self.combination);
        vectorised!(simd => {
            let sums = blocks_mut(&mut self.squares).iter_mut().zip(blocks_mut(&mut self.products));
            let rows = blocks_mut(&mut self.combination).iter_mut().zip(blocks(self.rows.row(last)));
            for ((squares, products), (combination, last_row)) in sums.zip(rows) {
                let old = load(simd, combination);
                (-old).mul_add(old, load(simd, squares)).store_array(squares);
                old.mul_add(-dropped, load(simd, products)).store_array(products);
                ((old + load(simd, last_row)) * gain).store_array(combination);
            }
            for a in 0..last {
                add_scaled_with(simd, self.rows.row_mut(a), self.column[a], &self.combination);
            }
        });
    }

    /// Gᵀ(ε − z) = Gᵀε − P_NN⁻¹s_N, for a vector ε from `noise`, as members with their values.
    pub fn solve_perturbed(
        &mut self,
        mut noise: impl FnMut() -> f64,
    ) -> impl Iterator<Item = (usize, f64)> {
        self.column.clear();
        self.column.extend(self.whitened.iter().map(|z| noise() - z));
        self.rows.combine_rows(self.column.iter().copied().enumerate(), &mut self.combination);
        self.members.iter().map(|&k| (k, self.combination[k]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::{Cholesky, at_every_level, dot};
    use crate::testing::{assert_close, normals, positive_definite};

    #[test]
    fn pivots_and_solutions_match_fresh_factorisations() {
        const SIZE: usize = 37;
        let (matrix, target) = (positive_definite(1, SIZE), normals(2, SIZE));
        // log det P_NN, the quadratic form, and the solution.
        let fresh = |members: &[usize]| {
            let size = members.len();
            let block = Matrix::from_fn(size, size, |a, b| matrix[(members[a], members[b])]);
            let factor = Cholesky::of(&block, size).unwrap();
            let part: Vec<f64> = members.iter().map(|&k| target[k]).collect();
            let mut solution = part.clone();
            factor.solve_in_place(&mut solution);
            (factor.log_determinant(), dot(&part, &solution), solution)
        };
        at_every_level(|| {
            let mut subset = Subset::new(SIZE);
            for k in [5, 5, 3, 36, 8, 0, 36, 17, 20, 3, 9, 20, 8, 31] {
                let (before, leaves) = (fresh(subset.members()), subset.members().contains(&k));
                let pivot = if leaves {
                    let pivot = subset.leaving(k);
                    subset.remove(k);
                    pivot
                } else {
                    let pivot = subset.entering(k, matrix[(k, k)], target[k]);
                    subset.insert(k, pivot, &matrix, [(k, 3.0), (k, -2.0)]);
                    pivot
                };
                let (after, sign) = (fresh(subset.members()), if leaves { -1.0 } else { 1.0 });
                assert_close(pivot.diagonal.ln(), sign * (after.0 - before.0), 1e-12);
                assert_close(
                    pivot.target.powi(2) / pivot.diagonal,
                    sign * (after.1 - before.1),
                    1e-12,
                );
                for ((_, found), wanted) in subset.solve_perturbed(|| 0.0).zip(after.2) {
                    assert_close(-found, wanted, 1e-12);
                }
            }
        });
    }
}
