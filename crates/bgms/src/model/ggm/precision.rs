//! A precision matrix on a graph, with its inverse.

use crate::error::{Error, Result};
use crate::graph::Adjacency;
use crate::kernel::{Cholesky, Deferred, Matrix, Padded, scale_pair};

/// Θ, which is positive definite and exactly zero off its graph, and U = Θ⁻¹.
///
/// Every move changes one column j. Write b for its entries off the diagonal, and C for the
/// inverse of Θ without row and column j. Then Θ_jj = ξ + bᵀCb, where the *residual* ξ = 1/U_jj.
/// Θ is positive definite for any b and any ξ > 0, and |Θ| is proportional to ξ. With w = Cb and
/// w_j = −1, U = C + wwᵀ/ξ, so U follows a move by one update of rank 2.
#[derive(Clone, Debug)]
pub struct Precision {
    graph: Adjacency,
    theta: Matrix,
    inverse: Matrix,
    /// The updates of U that are pending from the columns that were [set](Self::set_column).
    deferred: Deferred,
    /// Whether such updates are deferred, which pays only for a large matrix.
    pub(super) defers: bool,
    factor: Cholesky,
    /// Whether `inverse` and `factor` were computed from the current Θ, and not updated since.
    fresh: bool,
    /// w/√ξ after and before a move.
    added: Padded,
    removed: Padded,
}

/// The curve along which Θ_ij moves while Θ_jj follows, so that ξ and |Θ| stay as they are.
/// It preserves volume in (Θ_ij, Θ_jj).
#[derive(Clone, Copy, Debug)]
pub struct EdgeCurve {
    /// The end whose diagonal entry stays.
    pub i: usize,
    /// The end whose diagonal entry follows.
    pub j: usize,
    /// Θ_ij now.
    pub entry: f64,
    /// Θ_jj now.
    pub diagonal: f64,
    /// w_i, which is half of the derivative of Θ_jj with respect to Θ_ij.
    pub slope: f64,
    /// C_ii, which is half of the second derivative, anywhere on the curve.
    pub curvature: f64,
}

impl EdgeCurve {
    /// Θ_jj when Θ_ij is `entry`.
    #[inline]
    pub fn diagonal_at(&self, entry: f64) -> f64 {
        let step = entry - self.entry;
        self.diagonal + step * (2.0 * self.slope + step * self.curvature)
    }
}

impl Precision {
    /// The identity matrix on the graph without edges.
    pub fn new(order: usize) -> Self {
        let identity = Matrix::from_fn(order, order, |i, j| f64::from(i == j));
        Self {
            graph: Adjacency::empty(order),
            theta: identity.clone(),
            inverse: identity,
            deferred: Deferred::default(),
            defers: order >= Deferred::LEAST_ORDER,
            factor: Cholesky::default(),
            fresh: false,
            added: Padded::zeros(order),
            removed: Padded::zeros(order),
        }
    }

    /// The number of variables.
    #[inline]
    pub fn order(&self) -> usize {
        self.graph.nodes()
    }

    /// The graph.
    #[inline]
    pub fn graph(&self) -> &Adjacency {
        &self.graph
    }

    /// Θ, in full.
    #[inline]
    pub fn theta(&self) -> &Matrix {
        &self.theta
    }

    /// U, in full. After [`assign`](Self::assign) it needs a [`refresh`](Self::refresh).
    #[inline]
    pub fn inverse(&self) -> &Matrix {
        &self.inverse
    }

    /// Applies the pending updates to the rows of U that a move of column j reads first.
    #[inline]
    pub(super) fn update_column(&mut self, j: usize) {
        for k in self.graph.neighbours(j).chain([j]) {
            self.deferred.update_row(&mut self.inverse, k);
        }
    }

    /// Brings row k of U up to date after [`set_column`](Self::set_column).
    #[inline]
    pub(super) fn update_row(&mut self, k: usize) {
        self.deferred.update_row(&mut self.inverse, k);
    }

    /// Applies the pending updates to all of U.
    pub(super) fn update_all(&mut self) {
        self.deferred.flush(&mut self.inverse);
    }

    /// U_kk, whether or not its row is up to date.
    #[inline]
    pub(super) fn variance(&self, k: usize) -> f64 {
        self.deferred.diagonal(&self.inverse, k)
    }

    /// The Cholesky factor of Θ at the last [`refresh`](Self::refresh).
    pub fn factor(&self) -> &Cholesky {
        &self.factor
    }

    /// Moves to another graph, with Θ zero until it is [`assign`](Self::assign)ed.
    pub fn reset(&mut self, graph: Adjacency) {
        self.theta.reset(graph.nodes(), graph.nodes());
        (self.graph, self.fresh) = (graph, false);
    }

    /// Sets each free entry (i, j), i ≤ j, to `value(i, j)`. U is then out of date.
    pub fn assign(&mut self, mut value: impl FnMut(usize, usize) -> f64) {
        for (i, j) in (0..self.order()).map(|j| (j, j)).chain(self.graph.edges()) {
            self.theta[(i, j)] = value(i, j);
            self.theta[(j, i)] = self.theta[(i, j)];
        }
        self.fresh = false;
    }

    /// Sets the free entries from stored `parameters`, where `slot(i, j)` holds Θ_jj if i = j, and
    /// ω = −Θ_ij/2 if i < j.
    pub fn load(&mut self, parameters: &[f64], slot: impl Fn(usize, usize) -> usize) {
        self.assign(|i, j| parameters[slot(i, j)] * if i == j { 1.0 } else { -2.0 });
    }

    /// Writes the slots that [`load`](Self::load) reads. Those of absent edges are left alone.
    pub fn store(&self, parameters: &mut [f64], mut slot: impl FnMut(usize, usize) -> usize) {
        (0..self.order()).for_each(|j| parameters[slot(j, j)] = self.theta[(j, j)]);
        self.graph.edges().for_each(|(i, j)| parameters[slot(i, j)] = -0.5 * self.theta[(i, j)]);
    }

    /// Computes U from Θ alone, which ends the drift of its updates.
    ///
    /// If rounding has left Θ just short of positive definite, its diagonal is raised by the
    /// least relative amount that mends it.
    pub fn refresh(&mut self) -> Result<()> {
        if self.fresh {
            return Ok(());
        }
        let order = self.order();
        for repair in [0.0, 1e-14, 1e-12, 1e-10, 1e-8] {
            (0..order).for_each(|j| self.theta[(j, j)] *= 1.0 + repair);
            if self.factor.refactor_from(&self.theta, order).is_ok() {
                self.factor.invert_into(&mut self.inverse);
                self.deferred.clear();
                self.fresh = true;
                return Ok(());
            }
        }
        Err(ill_conditioned())
    }

    /// Refreshes U if it [has drifted](Self::has_drifted).
    #[inline]
    pub fn refresh_if_drifted(&mut self, j: usize) -> Result<()> {
        if self.has_drifted(j) { self.refresh() } else { Ok(()) }
    }

    /// Whether (UΘ)_jj is no longer 1.
    #[inline]
    pub fn has_drifted(&self, j: usize) -> bool {
        let (theta, inverse) = (self.theta.row(j), self.inverse.row(j));
        let neighbours = self.graph.neighbours(j);
        let product = neighbours.fold(theta[j] * inverse[j], |sum, k| sum + theta[k] * inverse[k]);
        (product - 1.0).abs() >= 1e-6 || product.is_nan()
    }

    /// ξ of column j.
    #[inline]
    pub fn residual(&self, j: usize) -> f64 {
        self.inverse[(j, j)].recip()
    }

    /// Sets ξ of column j, which changes Θ_jj alone.
    pub fn set_residual(&mut self, j: usize, residual: f64) {
        let old = self.residual(j);
        self.theta[(j, j)] += residual - old;
        self.inverse.combine_rows([(j, old)].into_iter(), &mut self.added);
        self.follow(j, residual);
    }

    /// The curve of the pair (i, j), given in either order, along which Θ_jj follows.
    #[inline]
    pub fn curve(&self, i: usize, j: usize) -> EdgeCurve {
        let slope = -self.inverse[(j, i)] / self.inverse[(j, j)];
        let curvature = self.inverse[(i, i)] + slope * self.inverse[(j, i)];
        let (entry, diagonal) = (self.theta[(j, i)], self.theta[(j, j)]);
        EdgeCurve { i, j, entry, diagonal, slope, curvature }
    }

    /// Moves along a current `curve` to `entry`, adding the edge if need be. `None` deletes it.
    pub fn move_along(&mut self, curve: &EdgeCurve, entry: Option<f64>) {
        let (i, j, value) = (curve.i, curve.j, entry.unwrap_or(0.0));
        if self.graph.contains(i, j) != entry.is_some() {
            self.graph.toggle(i, j);
        }
        (self.theta[(i, j)], self.theta[(j, i)]) = (value, value);
        self.theta[(j, j)] = curve.diagonal_at(value);
        // w gains the step times column i of C, which is U_i + w_i U_j.
        let (step, residual) = (value - curve.entry, self.residual(j));
        let terms = [(i, step), (j, step * curve.slope - residual)];
        self.inverse.combine_rows(terms.into_iter(), &mut self.added);
        self.follow(j, residual);
    }

    /// Adds or deletes an edge of column j, but leaves Θ as it is. The caller must either toggle it
    /// back, or call [`set_column`](Self::set_column).
    #[inline]
    pub(super) fn toggle(&mut self, j: usize, k: usize) {
        self.graph.toggle(j, k);
    }

    /// Prepares to give column j these `entries` (k, b_k), and returns their bᵀCb.
    pub(super) fn prepare_column(&mut self, j: usize, entries: &[(usize, f64)]) -> f64 {
        let row = self.inverse.row(j);
        let overlap = entries.iter().map(|&(k, b)| b * row[k]).sum::<f64>();
        let terms = entries.iter().copied().chain([(j, -overlap / row[j])]);
        self.inverse.combine_rows(terms, &mut self.added);
        self.added[j] = -1.0;
        entries.iter().map(|&(k, b)| b * self.added[k]).sum::<f64>().max(0.0)
    }

    /// Gives column j the `entries` last prepared, whose bᵀCb is `explained`, and ξ = `residual`.
    /// `toggled` names the edges that were added or deleted since the column was last set. If
    /// updates are deferred, only row j of U is up to date afterwards.
    pub(super) fn set_column(
        &mut self,
        j: usize,
        entries: &[(usize, f64)],
        toggled: &[usize],
        [explained, residual]: [f64; 2],
    ) {
        for (k, b) in toggled.iter().map(|&k| (k, 0.0)).chain(entries.iter().copied()) {
            (self.theta[(j, k)], self.theta[(k, j)]) = (b, b);
        }
        self.theta[(j, j)] = explained + residual;
        if !self.defers {
            return self.follow(j, residual);
        }
        self.scale_update(j, residual);
        self.deferred.exchange(&mut self.inverse, &self.added, &self.removed);
        self.update_row(j);
    }

    /// Sets `entries` (i, j, Θ_ij) whose edges are as the graph has them. U gains the outer product
    /// of each row of `added`, and loses those of `removed`.
    pub(super) fn set_entries(
        &mut self,
        entries: impl Iterator<Item = (usize, usize, f64)>,
        added: &Matrix,
        removed: &Matrix,
    ) {
        entries.for_each(|(i, j, entry)| (self.theta[(i, j)], self.theta[(j, i)]) = (entry, entry));
        (0..added.rows())
            .for_each(|m| self.inverse.exchange_outer_products(added.row(m), removed.row(m)));
        self.fresh = false;
    }

    /// Updates U for a new column j, whose ±w is in `added`.
    fn follow(&mut self, j: usize, residual: f64) {
        self.scale_update(j, residual);
        self.inverse.exchange_outer_products(&self.added, &self.removed);
    }

    fn scale_update(&mut self, j: usize, residual: f64) {
        let (new, old) = (residual.sqrt().recip(), self.inverse[(j, j)].sqrt().recip());
        scale_pair((&mut self.added, new), (&mut self.removed, old), self.inverse.row(j));
        self.fresh = false;
    }
}

pub(super) fn ill_conditioned() -> Error {
    let problem = "the precision matrix is singular to working accuracy; standardize the columns and \
                   give its diagonal a prior of moderate shape and rate, or leave out columns that \
                   the others determine";
    Error::Numerical(problem.into())
}
