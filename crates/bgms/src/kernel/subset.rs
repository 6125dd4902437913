//! Gaussian elimination on a subset of a symmetric system, updated as indices enter and leave it.

use fearless_simd::prelude::*;

use super::lanes::{LANES, Padded, blocks, blocks_mut, load, set_lane, splat};
use super::matrix::Matrix;

/// The Schur complement of one index k in a system Px = s, given the other members of a subset.
///
/// With that index in the subset N, det P_NN is `diagonal` times as large as without it, and
/// s_Nᵀ P_NN⁻¹ s_N is larger by `target`²/`diagonal`.
#[derive(Clone, Copy, Debug)]
pub struct Pivot {
    /// P_kk after the other members are eliminated.
    pub diagonal: f64,
    /// s_k after the other members are eliminated.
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
    /// The matrix R whose column k is column k of G if k is a member, and G P_Nk otherwise.
    rows: Matrix,
    /// z = G s_N.
    whitened: Vec<f64>,
    /// For each column of R, its squared length and its product with z.
    squares: Padded,
    products: Padded,
    /// 0 for members and 1 for the others.
    outside: Padded,
    /// Scratch space for one column of R, and for a combination of its rows.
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
            column: vec![0.0; size],
            combination: Padded::zeros(size),
        };
        subset.clear();
        subset
    }

    /// Becomes empty, for any system of the same size.
    pub fn clear(&mut self) {
        self.members.clear();
        self.whitened.clear();
        vectorised!(simd => {
            let sums = blocks_mut(&mut self.squares).iter_mut().zip(blocks_mut(&mut self.products));
            for ((squares, products), outside) in sums.zip(blocks_mut(&mut self.outside)) {
                (*squares, *products) = ([0.0; LANES], [0.0; LANES]);
                splat(simd, 1.0).store_array(outside);
            }
        });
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
    #[inline]
    pub fn insert(&mut self, k: usize, pivot: Pivot, source: &Matrix, terms: [(usize, f64); 2]) {
        vectorised!(simd => self.insert_with(simd, k, pivot, source, terms));
    }

    #[inline(always)]
    fn insert_with<S: Simd>(
        &mut self,
        simd: S,
        k: usize,
        pivot: Pivot,
        source: &Matrix,
        terms: [(usize, f64); 2],
    ) {
        // The root and the reciprocal are independent, so the CPU overlaps them. The next pivot
        // waits for both.
        let (count, scale) = (self.members.len(), pivot.diagonal.sqrt() * pivot.diagonal.recip());
        let whitened = pivot.target * scale;
        self.members.push(k);
        self.whitened.push(whitened);
        let (above, row) = self.rows.split_at_row(count);
        let width = blocks(row).len();
        let row = &mut blocks_mut(row)[..width];
        above.combine::<_, false>(simd, (0..count).map(|a| (a, -above.get(a, k))), 0, row);
        let [(first, first_scale), (second, second_scale)] = terms;
        let (first, second) =
            (&blocks(source.row(first))[..width], &blocks(source.row(second))[..width]);
        let outside = &mut blocks_mut(&mut self.outside)[..width];
        let squares = &mut blocks_mut(&mut self.squares)[..width];
        let products = &mut blocks_mut(&mut self.products)[..width];
        // Column k turns into that of G, which is zero above the new row.
        let block_of_k = k / LANES;
        set_lane(simd, &mut row[block_of_k], k, 1.0);
        set_lane(simd, &mut outside[block_of_k], k, 0.0);
        set_lane(simd, &mut squares[block_of_k], k, 0.0);
        set_lane(simd, &mut products[block_of_k], k, 0.0);
        for b in 0..width {
            let entries =
                load(simd, &first[b]).mul_add(first_scale, load(simd, &second[b]) * second_scale);
            let new = entries.mul_add(load(simd, &outside[b]), load(simd, &row[b])) * scale;
            new.store_array(&mut row[b]);
            new.mul_add(new, load(simd, &squares[b])).store_array(&mut squares[b]);
            new.mul_add(whitened, load(simd, &products[b])).store_array(&mut products[b]);
        }
        let above = blocks_mut(self.rows.split_before(0..count).1);
        for a in 0..count {
            set_lane(simd, &mut above[a * width + block_of_k], k, 0.0);
        }
    }

    /// Takes the member k out: a Householder reflection of the rows gathers its column in the
    /// last one, which is dropped.
    #[inline]
    pub fn remove(&mut self, k: usize) {
        let last = self.members.len() - 1;
        let place = (0..last).fold(last, |place, a| if self.members[a] == k { a } else { place });
        self.members.swap_remove(place);
        vectorised!(simd => self.reflect(simd, k, last));
        self.whitened.pop();
    }

    #[inline(always)]
    fn reflect<S: Simd>(&mut self, simd: S, k: usize, last: usize) {
        let (column, whitened) = (&mut self.column[..=last], &mut self.whitened[..=last]);
        let (rows, (mut square, mut product)) = (self.rows.as_rows(), (0.0, 0.0));
        for a in 0..=last {
            column[a] = rows.get(a, k);
            (square, product) = (square + column[a] * column[a], product + column[a] * whitened[a]);
        }
        let combination = blocks_mut(&mut self.combination);
        rows.combine::<_, false>(simd, column.iter().copied().enumerate(), 0, combination);
        // The reflection is along the unit column plus the last axis, and this sign keeps that sum
        // from cancelling. The sign does not switch at zero, where rounding alone would choose
        // between two square roots.
        let length = f64::sqrt(square);
        let scale = (length * square.recip()).copysign(column[last] + 0.5 * length);
        let (gain, dropped) = (-scale / (1.0 + scale * column[last]), scale * product);

        let width = combination.len();
        let (above, last_row) =
            blocks_mut(self.rows.split_before(0..last + 1).1).split_at_mut(last * width);
        let sums = blocks_mut(&mut self.squares).iter_mut().zip(blocks_mut(&mut self.products));
        for ((squares, products), (combination, last_row)) in
            sums.zip(combination.iter_mut().zip(last_row))
        {
            let old = load(simd, combination) * scale;
            (-old).mul_add(old, load(simd, squares)).store_array(squares);
            old.mul_add(-dropped, load(simd, products)).store_array(products);
            ((old + load(simd, last_row)) * gain).store_array(combination);
        }
        let reflected = gain * (dropped + whitened[last]);
        for a in 0..last {
            let (share, row) = (column[a], &mut above[a * width..][..width]);
            whitened[a] += share * reflected;
            for (entries, step) in row.iter_mut().zip(&*combination) {
                load(simd, step).mul_add(share, load(simd, entries)).store_array(entries);
            }
        }
    }

    /// Returns each member with its entry of Gᵀ(ε − z) = Gᵀε − P_NN⁻¹s_N, where ε comes from
    /// `noise`. For standard normal noise this is a draw from N(−P_NN⁻¹s_N, P_NN⁻¹).
    pub fn solve_perturbed(
        &mut self,
        mut noise: impl FnMut() -> f64,
    ) -> impl Iterator<Item = (usize, f64)> {
        let column = &mut self.column[..self.whitened.len()];
        column.iter_mut().zip(&self.whitened).for_each(|(x, z)| *x = noise() - z);
        self.rows.combine_rows(column.iter().copied().enumerate(), &mut self.combination);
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
            let factor = Cholesky::of(&matrix.submatrix(members), members.len()).unwrap();
            let part: Vec<f64> = members.iter().map(|&k| target[k]).collect();
            let mut solution = part.clone();
            factor.solve_in_place(&mut solution);
            (factor.log_determinant(), dot(&part, &solution), solution)
        };
        at_every_level(|| {
            let mut subset = Subset::new(SIZE);
            for k in [5, 5, 3, 36, 8, 0, 36, 17, 20, 3, 9, 20, 8, 31] {
                let (before, leaves) = (fresh(&subset.members), subset.members.contains(&k));
                let pivot = if leaves {
                    let pivot = subset.leaving(k);
                    subset.remove(k);
                    pivot
                } else {
                    let pivot = subset.entering(k, matrix[(k, k)], target[k]);
                    subset.insert(k, pivot, &matrix, [(k, 3.0), (k, -2.0)]);
                    pivot
                };
                let (after, sign) = (fresh(&subset.members), if leaves { -1.0 } else { 1.0 });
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
