//! Unconstrained coordinates for the positive definite matrices with the zeros of a graph.

use std::f64::consts::LN_2;

use crate::graph::Adjacency;
use crate::kernel::{Matrix, Padded, add_scaled, dot};

/// In the methods that take `slot`, ψ_j is at index `slot(j, j)` of the coordinates and f_ij at
/// `slot(i, j)`. A name `by_x` holds the derivatives of the log density with respect to x.
#[derive(Clone, Debug)]
pub struct CholeskyCoordinates {
    /// ψ on the diagonal, and f_ij in row j and column i.
    point: Matrix,
    /// Θ, in its lower triangle and on the graph only.
    theta: Matrix,
    /// x of each column, as a row.
    columns: Matrix,
    /// Φ⁻¹, and the derivatives with respect to its entries.
    pub(super) inverse: Matrix,
    by_inverse: Matrix,
    log_jacobian: f64,
    basis: NeighbourBasis,
    /// Scratch vectors with an entry for each neighbour, and for each variable.
    short: [Vec<f64>; 2],
    long: [Padded; 2],
}

/// The factorisation W_N = RQ for one column.
#[derive(Clone, Debug, Default)]
struct NeighbourBasis {
    neighbours: Vec<usize>,
    /// Whether every earlier variable is a neighbour. Then R is W, and Q is not stored.
    complete: bool,
    r: Matrix,
    q: Matrix,
}

impl NeighbourBasis {
    /// Gram-Schmidt from the last row up. Columns of `inverse` from j on are not read.
    fn factor(&mut self, graph: &Adjacency, inverse: &Matrix, j: usize) {
        self.neighbours.clear();
        self.neighbours.extend(graph.neighbours(j).take_while(|&i| i < j));
        let count = self.neighbours.len();
        self.complete = count == j;
        self.r.reset(count, count);
        if self.complete {
            (0..j).for_each(|a| self.r.row_mut(a)[a..j].copy_from_slice(&inverse.row(a)[a..j]));
            return;
        }
        self.q.reset(count, j);
        for (a, &i) in self.neighbours.iter().enumerate().rev() {
            self.q.row_mut(a)[..j].copy_from_slice(&inverse.row(i)[..j]);
            for b in a + 1..count {
                self.r[(a, b)] = dot(self.q.row(a), self.q.row(b));
                self.q.add_row(a, -self.r[(a, b)], b);
            }
            let length = dot(self.q.row(a), self.q.row(a)).sqrt();
            self.r[(a, a)] = length;
            self.q.row_mut(a).iter_mut().for_each(|x| *x /= length);
        }
    }

    /// x ← R⁻ᵀx.
    fn solve_transposed(&self, x: &mut [f64]) {
        for a in 0..x.len() {
            x[a] /= self.r[(a, a)];
            let (solved, rest) = x.split_at_mut(a + 1);
            add_scaled(rest, -solved[a], &self.r.row(a)[a + 1..]);
        }
    }

    /// x ← R⁻¹x.
    fn solve(&self, x: &mut [f64]) {
        for a in (0..x.len()).rev() {
            x[a] = (x[a] - dot(&x[a + 1..], &self.r.row(a)[a + 1..])) / self.r[(a, a)];
        }
    }

    /// Reverse-mode differentiation through R, in Θ_Nj = R⁻ᵀf and in −log det R. Adds the result to
    /// `by_inverse`, and overwrites Q. `pulled` is R⁻¹ times the derivatives with respect to Θ_Nj.
    fn pull_back(
        &mut self,
        by_inverse: &mut Matrix,
        [f, entries, pulled]: [&[f64]; 3],
        work: &mut [Padded; 2],
    ) {
        let count = self.neighbours.len();
        if self.complete {
            for a in 0..count {
                add_scaled(&mut by_inverse.row_mut(a)[a..count], -entries[a], &pulled[a..]);
                by_inverse[(a, a)] -= self.r[(a, a)].recip();
            }
            return;
        }
        // The derivative in W_N is −R⁻ᵀBQ, where B is symmetric with I + f pulledᵀ as its upper
        // triangle. A row of BQ needs only Σ f_b Q_b before it and Σ pulled_b Q_b from it on.
        let width = self.q.columns();
        let [before, after] = work.each_mut().map(|vector| &mut vector[..width]);
        before.fill(0.0);
        after.fill(0.0);
        (0..count).for_each(|b| add_scaled(after, pulled[b], self.q.row(b)));
        for a in 0..count {
            for ((q, before), after) in
                self.q.row_mut(a).iter_mut().zip(&mut *before).zip(&mut *after)
            {
                let row = *q + f[a] * *after + pulled[a] * *before;
                (*before, *after, *q) = (*before + f[a] * *q, *after - pulled[a] * *q, row);
            }
            (0..a).for_each(|b| self.q.add_row(a, -self.r[(b, a)], b));
            let reciprocal = self.r[(a, a)].recip();
            self.q.row_mut(a).iter_mut().for_each(|x| *x *= reciprocal);
            add_scaled(&mut by_inverse.row_mut(self.neighbours[a])[..width], -1.0, self.q.row(a));
        }
    }
}

impl CholeskyCoordinates {
    /// Coordinates for matrices of this order. They are undefined until [`move_to`](Self::move_to)
    /// or [`locate`](Self::locate) is called.
    pub fn new(order: usize) -> Self {
        let square = Matrix::zeros(order, order);
        Self {
            point: square.clone(),
            theta: square.clone(),
            columns: square.clone(),
            inverse: square.clone(),
            by_inverse: square,
            log_jacobian: 0.0,
            basis: NeighbourBasis::default(),
            short: Default::default(),
            long: [Padded::zeros(order), Padded::zeros(order)],
        }
    }

    /// Moves to `coordinates`.
    pub fn move_to(
        &mut self,
        graph: &Adjacency,
        coordinates: &[f64],
        slot: impl Fn(usize, usize) -> usize,
    ) {
        self.build(graph, |basis, j, f, entries| {
            f.extend(basis.neighbours.iter().map(|&i| coordinates[slot(i, j)]));
            entries.extend_from_slice(f);
            basis.solve_transposed(entries);
            coordinates[slot(j, j)]
        });
    }

    /// Moves to the matrix `theta`, which must be positive definite and zero off the graph.
    pub fn locate(&mut self, graph: &Adjacency, theta: &Matrix) {
        self.build(graph, |basis, j, f, entries| {
            entries.extend(basis.neighbours.iter().map(|&i| theta[(j, i)]));
            f.resize(entries.len(), 0.0);
            entries.iter().enumerate().for_each(|(a, &entry)| add_scaled(f, entry, basis.r.row(a)));
            // A residual that rounding has erased is set to the smallest that can be resolved.
            0.5 * (theta[(j, j)] - dot(f, f)).max(f64::EPSILON * theta[(j, j)]).ln()
        });
    }

    /// Builds the columns in turn. `column(basis, j, f, Θ_Nj)` fills the vectors and returns ψ_j.
    fn build(
        &mut self,
        graph: &Adjacency,
        mut column: impl FnMut(&NeighbourBasis, usize, &mut Vec<f64>, &mut Vec<f64>) -> f64,
    ) {
        let (order, [f, entries], [w, _]) = (graph.nodes(), &mut self.short, &mut self.long);
        self.inverse.reset(order, order);
        self.log_jacobian = order as f64 * LN_2;
        for j in 0..order {
            self.basis.factor(graph, &self.inverse, j);
            f.clear();
            entries.clear();
            let psi = column(&self.basis, j, f, entries);
            let diagonal = psi.exp();
            for (a, &i) in self.basis.neighbours.iter().enumerate() {
                (self.point[(j, i)], self.theta[(j, i)]) = (f[a], entries[a]);
                self.log_jacobian -= self.basis.r[(a, a)].ln();
            }
            (self.point[(j, j)], self.theta[(j, j)]) = (psi, diagonal * diagonal + dot(f, f));
            self.log_jacobian += 2.0 * psi;

            // Column j of Φ⁻¹ is (−Wx, 1)/Φ_jj.
            let terms = self.basis.neighbours.iter().copied().zip(entries.iter().copied());
            self.inverse.combine_rows(terms, self.columns.row_mut(j));
            if !f.is_empty() {
                self.inverse.dot_rows(0..j, self.columns.row(j), |i, product| w[i] = product);
                (0..j).for_each(|i| self.inverse[(i, j)] = -w[i] / diagonal);
            }
            self.inverse[(j, j)] = diagonal.recip();
        }
    }

    /// Writes the coordinates of this point to their slots.
    pub fn write(
        &self,
        graph: &Adjacency,
        coordinates: &mut [f64],
        slot: impl Fn(usize, usize) -> usize,
    ) {
        for (i, j) in (0..graph.nodes()).map(|j| (j, j)).chain(graph.edges()) {
            coordinates[slot(i, j)] = self.point[(j, i)];
        }
    }

    /// The free entry Θ_ij, i ≤ j.
    #[inline]
    pub fn entry(&self, i: usize, j: usize) -> f64 {
        self.theta[(j, i)]
    }

    /// log |Θ|.
    pub fn log_determinant(&self) -> f64 {
        2.0 * (0..self.point.rows()).map(|j| self.point[(j, j)]).sum::<f64>()
    }

    /// The log Jacobian from the coordinates to the free entries of Θ.
    pub fn log_jacobian(&self) -> f64 {
        self.log_jacobian
    }

    /// Writes to `gradient` the derivatives of h(Θ) + `power` · log|Θ| + the log Jacobian, with
    /// respect to the coordinates. The upper triangle of `by_entry` has the derivatives of h with
    /// respect to the free entries of Θ, where Θ_ij and Θ_ji are one entry.
    pub fn pull_back(
        &mut self,
        graph: &Adjacency,
        by_entry: &Matrix,
        power: f64,
        gradient: &mut [f64],
        slot: impl Fn(usize, usize) -> usize,
    ) {
        let order = graph.nodes();
        self.by_inverse.reset(order, order);
        let mut pulled = Vec::with_capacity(order);
        for j in (0..order).rev() {
            let ([f, entries], [by_w, by_x]) = (&mut self.short, &mut self.long);
            let (reciprocal, by_diagonal) = (self.inverse[(j, j)], by_entry[(j, j)]);
            let through_inverse: f64 =
                (0..=j).map(|i| self.by_inverse[(i, j)] * self.inverse[(i, j)]).sum();
            gradient[slot(j, j)] =
                2.0 * (by_diagonal / (reciprocal * reciprocal) + power + 1.0) - through_inverse;

            self.basis.factor(graph, &self.inverse, j);
            if self.basis.neighbours.is_empty() {
                continue;
            }
            // Back through Wx, and then through x = W_Nᵀ Θ_Nj.
            for i in 0..j {
                by_w[i] = -reciprocal * self.by_inverse[(i, j)];
                if by_w[i] != 0.0 {
                    add_scaled(self.by_inverse.row_mut(i), by_w[i], self.columns.row(j));
                }
            }
            self.inverse.combine_rows(by_w[..j].iter().copied().enumerate(), by_x);
            by_x[j..].fill(0.0);
            f.clear();
            entries.clear();
            pulled.clear();
            for &i in &self.basis.neighbours {
                f.push(self.point[(j, i)]);
                entries.push(self.theta[(j, i)]);
                pulled.push(by_entry[(i, j)] + dot(self.inverse.row(i), by_x));
                add_scaled(self.by_inverse.row_mut(i), self.theta[(j, i)], by_x);
            }
            self.basis.solve(&mut pulled);
            for (a, &i) in self.basis.neighbours.iter().enumerate() {
                gradient[slot(i, j)] = pulled[a] + 2.0 * by_diagonal * f[a];
            }
            self.basis.pull_back(&mut self.by_inverse, [f, entries, &pulled], &mut self.long);
        }
    }
}
