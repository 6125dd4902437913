//! The likelihood of a block of edges in a normal approximation, with the rest of Θ integrated out.
//!
//! The unknowns x are the entries Θ_ij of pairs, and *half* of each Θ_jj. With M = S + rI and m = 2·power,
//! the log density has the derivative m U_ij − M_ij by the unknown (i, j). It peaks where U = M/m, and has
//! there the negative Hessian
//!
//! H_(ij)(kl) = (M_ik M_jl + M_il M_jk)/m.
//!
//! The *followers* are the diagonal and the other edges that are present. As the block moves they keep their
//! residuals from their regression on it under H, which is a shear and preserves volume. So the block sees
//! the Schur complement of H.

use super::conditionals::Target;
use crate::kernel::{Cholesky, Matrix, add_scaled, dot};

/// An unknown, with the precision 1/τ of any slab that it has.
#[derive(Clone, Copy, Debug)]
pub(super) struct Unknown {
    pub ends: (usize, usize),
    pub slab: f64,
}

/// The approximation, with its working memory.
#[derive(Clone, Debug, Default)]
pub(super) struct BlockNormal {
    /// The followers, and then the block, whose slabs are left to the caller.
    unknowns: Vec<Unknown>,
    /// M, the ridged scatter.
    scatter: Matrix,
    /// The factors of H with the followers' slabs, and of its Schur complement.
    factor: Cholesky,
    block_factor: Cholesky,
    /// The approximation is exp(−½ bᵀPb − sᵀb) for the block's entries b. These are P and s.
    pub curvature: Matrix,
    pub linear: Vec<f64>,
    /// The unknowns at which the move started.
    start: Vec<f64>,
    /// Θ at the last values that were looked at, and its factor.
    theta: Matrix,
    theta_factor: Cholesky,
}

impl BlockNormal {
    /// Fits the approximation, and returns the [misfit](Self::log_misfit) of the current `theta`. It depends on
    /// that only through the followers' residuals, and so is the same for the reverse of any move. `None` if its
    /// centre is not positive definite.
    pub fn fit(
        &mut self,
        (followers, block): (impl Iterator<Item = Unknown>, &[(usize, usize)]),
        target: &Target,
        theta: &Matrix,
    ) -> Option<f64> {
        self.unknowns.clear();
        self.unknowns
            .extend(followers.chain(block.iter().map(|&ends| Unknown { ends, slab: 0.0 })));
        let value = |&Unknown { ends: (i, j), .. }: &Unknown| {
            theta[(i, j)] * if i == j { 0.5 } else { 1.0 }
        };
        self.start = self.unknowns.iter().map(value).collect();
        self.factor_hessian(target)?;
        self.block_factor = self.factor.trailing(block.len());
        self.curvature = self.block_factor.product();

        // About the peak the gradient is M − Hx, so with all of its edges the block would be near H⁻¹M.
        // The exact gradient is taken there.
        let mut mode =
            Vec::from_iter(self.unknowns.iter().map(|unknown| self.scatter[unknown.ends]));
        self.factor.solve_in_place(&mut mode);
        let centre = &mode[self.followers()..];
        let mut slopes = self.gradient(&self.follow(centre), target)?;
        // Along the shear, the gradient is the part of it that eliminating the followers leaves.
        self.factor.solve_lower_in_place(&mut slopes);
        let slopes = &mut slopes[self.followers()..];
        self.block_factor.multiply_lower_in_place(slopes);
        let linear = |k: usize| -slopes[k] - dot(centre, self.curvature.row(k));
        self.linear = (0..block.len()).map(linear).collect();
        let entries = self.start[self.followers()..].to_vec();
        self.log_misfit(&entries, target)
    }

    /// The log of the true density over the approximation, if the block has these `entries`. Leaves that
    /// Θ as the [trial](Self::trial). `None` unless it is positive definite.
    pub fn log_misfit(&mut self, entries: &[f64], target: &Target) -> Option<f64> {
        let values = self.follow(entries);
        self.set_theta(&values)?;
        let mut sum = target.power() * self.theta_factor.log_determinant();
        for (&Unknown { ends: (i, j), slab }, &x) in self.unknowns.iter().zip(&values) {
            sum -= x * (self.scatter[(i, j)] + 0.5 * slab * x);
            sum += if i == j { target.prior.log_shape_ratio(1.0, x) } else { 0.0 };
        }
        let approximation = |(k, &b): (usize, &f64)| {
            b * (self.linear[k] + 0.5 * dot(entries, self.curvature.row(k)))
        };
        Some(sum + entries.iter().enumerate().map(approximation).sum::<f64>())
    }

    /// Θ at the last [`log_misfit`](Self::log_misfit).
    pub fn trial(&self) -> &Matrix {
        &self.theta
    }

    fn followers(&self) -> usize {
        self.unknowns.len() - self.block_factor.size()
    }

    fn factor_hessian(&mut self, target: &Target) -> Option<()> {
        self.scatter = target.ridged_scatter();
        let (unknowns, scatter, scale) = (&self.unknowns, &self.scatter, 0.5 / target.power());
        let fill = |upper: &mut Matrix| {
            for (row, &Unknown { ends: (i, j), slab }) in unknowns.iter().enumerate() {
                let (of_i, of_j) = (scatter.row(i), scatter.row(j));
                for (cell, other) in upper.row_mut(row)[row..].iter_mut().zip(&unknowns[row..]) {
                    let (k, l) = other.ends;
                    *cell = scale * (of_i[k] * of_j[l] + of_i[l] * of_j[k]);
                }
                upper[(row, row)] += slab;
            }
        };
        self.factor.refactor(unknowns.len(), fill).ok()
    }

    /// All unknowns, if the block moves to these `entries`.
    fn follow(&self, entries: &[f64]) -> Vec<f64> {
        let (first, mut values) = (self.followers(), vec![0.0; self.start.len()]);
        values[first..].copy_from_slice(entries);
        add_scaled(&mut values[first..], -1.0, &self.start[first..]);
        self.block_factor.multiply_upper_in_place(&mut values[first..]);
        self.factor.solve_upper_in_place(&mut values);
        add_scaled(&mut values, 1.0, &self.start);
        // Absent edges must be exactly zero.
        values[first..].copy_from_slice(entries);
        values
    }

    fn set_theta(&mut self, values: &[f64]) -> Option<()> {
        let order = self.scatter.rows();
        self.theta.reset(order, order);
        for (&Unknown { ends: (i, j), .. }, x) in self.unknowns.iter().zip(values) {
            self.theta[(i, j)] += x;
            self.theta[(j, i)] += x;
        }
        self.theta_factor.refactor_from(&self.theta, order).ok()
    }

    /// The derivatives of the true log density at these `values`.
    fn gradient(&mut self, values: &[f64], target: &Target) -> Option<Vec<f64>> {
        self.set_theta(values)?;
        let mut inverse = Matrix::default();
        self.theta_factor.invert_into(&mut inverse);
        let derivative = |(&Unknown { ends: (i, j), slab }, &x): (&Unknown, &f64)| {
            let shape = if i == j { (target.prior.shape() - 1.0) / x } else { 0.0 };
            2.0 * target.power() * inverse[(i, j)] - self.scatter[(i, j)] - slab * x + shape
        };
        Some(self.unknowns.iter().zip(values).map(derivative).collect())
    }
}
