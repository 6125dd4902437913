//! The move that redraws the columns of a clique J of Θ together.
//!
//! Among collinear variables Θ is nearly of rank one, so a single column can hardly move given the
//! others. Write B for the entries between J and the rest, C for the inverse of Θ without J, and
//! Θ_JJ = A + BᵀCB. Ignore for now the slab within J, and the shape of the diagonal's prior. Then,
//! with Ψ = S_JJ + rI, A and B are independent given C:
//!
//! A ~ Wishart(2·power + |J| + 1, Ψ⁻¹), and B is normal with the precision Ψ ⊗ C + diag(1/τ).
//!
//! As for [one column](super::gibbs), B integrates out, so several edges can pass at once from one
//! collinear variable to another. One Metropolis-Hastings step corrects for what was ignored.

use rand::RngExt;
use rand_distr::{ChiSquared, Exp1};

use super::conditionals::Target;
use super::outward::{Outward, OutwardEdge, OutwardNormal};
use super::precision::{Precision, ill_conditioned};
use crate::error::Result;
use crate::graph::Adjacency;
use crate::kernel::{Cholesky, Matrix, add_scaled};
use crate::model::EdgeMoves;
use crate::random::{self, Stream};

/// The largest clique whose B is redrawn, which costs the cube of its size.
const LARGEST_WITH_EDGES: usize = 3;
/// The largest clique whose A is redrawn. Beyond this size, the slab would reject most draws.
const LARGEST: usize = 7;

/// The working memory of the move.
#[derive(Clone, Debug)]
pub(super) struct CliqueSampler {
    clique: Vec<usize>,
    /// Rows g such that C = U − Σ ggᵀ.
    removed: Matrix,
    entries: Vec<OutwardEdge>,
    outward: Outward,
}

impl CliqueSampler {
    /// For matrices of this order.
    pub fn new(order: usize) -> Self {
        let (clique, removed, entries) = Default::default();
        Self { clique, removed, entries, outward: Outward::new(LARGEST_WITH_EDGES, order) }
    }

    /// Usually redraws a random clique that contains variable j, whose `affinity` to each
    /// variable guides the choice.
    pub fn step(
        &mut self,
        (j, affinity): (usize, &[f64]),
        target: &Target,
        precision: &mut Precision,
        moves: Option<&mut EdgeMoves>,
        rng: &mut Stream,
    ) -> Result<()> {
        // For their cost, three variables and their edges mix best. Five steps in seven are enough.
        let most = match rng.random_range(0..7) {
            0 => 2,
            1..=3 => LARGEST_WITH_EDGES,
            4 => rng.random_range(LARGEST_WITH_EDGES + 1..=LARGEST),
            _ => return Ok(()),
        };
        self.choose(precision.graph(), j, affinity, most, rng);
        let (clique, size) = (self.clique.clone(), self.clique.len());
        // For reversibility, the choice of the clique must not depend on the edges that move.
        let frees_edges = most <= LARGEST_WITH_EDGES;
        if frees_edges && size < most {
            return Ok(());
        }
        let among = |matrix: &Matrix, ridge: f64| {
            Matrix::from_fn(size, size, |a, b| {
                matrix[(clique[a], clique[b])] + ridge * f64::from(a == b)
            })
        };
        let factor = |matrix: &Matrix| Cholesky::of(matrix, size).map_err(|_| ill_conditioned());
        let rate = among(&target.scatter, target.prior.rate());
        self.removed =
            whitened(precision.inverse(), &clique, &factor(&among(precision.inverse(), 0.0))?);
        self.entries.clear();
        self.outward.toggled.clear();
        for (a, &member) in clique.iter().enumerate() {
            let outside = precision.graph().neighbours(member).filter(|k| !clique.contains(k));
            self.entries.extend(outside.map(|k| (a, k, precision.theta()[(member, k)])));
        }
        if frees_edges {
            let system =
                OutwardNormal { clique: &clique, rate: &rate, removed: &self.removed, target };
            self.outward.propose(&system, &mut self.entries, precision, moves, rng)?;
        }

        let slopes = self.slopes(precision);
        let residual = wishart(2.0 * target.power() + (size + 1) as f64, &factor(&rate)?, rng)?;
        let mut within = residual.clone();
        for &(a, k, entry) in &self.entries {
            (0..size).for_each(|b| within[(a, b)] -= entry * slopes[(b, k)]);
        }
        let log_ratio = |(a, b): (usize, usize)| match precision.theta()[(clique[a], clique[b])] {
            old if a == b => target.prior.log_shape_ratio(old, within[(a, b)]),
            old => target.prior.log_edge(within[(a, b)]) - target.prior.log_edge(old),
        };
        let upper = (0..size).flat_map(|a| (a..size).map(move |b| (a, b)));
        if !random::accept(upper.clone().map(log_ratio).sum(), rng) {
            self.outward.toggled.iter().for_each(|&(member, k)| precision.toggle(member, k));
            return Ok(());
        }
        let entries = (self.outward.toggled.iter().map(|&(member, k)| (member, k, 0.0)))
            .chain(self.entries.iter().map(|&(a, k, entry)| (clique[a], k, entry)))
            .chain(upper.map(|(a, b)| (clique[a], clique[b], within[(a, b)])));
        let places: Vec<usize> = (0..size).collect();
        let added = whitened(&slopes, &places, &factor(&residual)?);
        precision.set_entries(entries, &added, &self.removed);
        Ok(())
    }

    /// Builds a clique of j and up to `most` − 1 others, in a random order that favours high
    /// `affinity`.
    fn choose(
        &mut self,
        graph: &Adjacency,
        j: usize,
        affinity: &[f64],
        most: usize,
        rng: &mut Stream,
    ) {
        let keyed = |k: usize| (affinity[k] * affinity[k] * rng.sample::<f64, _>(Exp1), k);
        // If the outward edges are to move, the members are drawn from all variables, and the step
        // is skipped unless they form a clique.
        let mut others: Vec<(f64, usize)> = match most <= LARGEST_WITH_EDGES {
            true => (0..graph.nodes()).filter(|&k| k != j).map(keyed).collect(),
            false => graph.neighbours(j).map(keyed).collect(),
        };
        let by_key = |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0);
        if most <= LARGEST_WITH_EDGES && others.len() >= most {
            others.select_nth_unstable_by(most - 1, by_key);
            others.truncate(most - 1);
        }
        others.sort_unstable_by(by_key);
        self.clique = vec![j];
        for (_, k) in others {
            if self.clique.len() < most
                && self.clique.iter().all(|&member| graph.contains(member, k))
            {
                self.clique.push(k);
            }
        }
    }

    /// W: the regression of every variable on the clique, a row for each member. It is −CB outside
    /// the clique, and U = C + WᵀA⁻¹W.
    fn slopes(&self, precision: &Precision) -> Matrix {
        let mut slopes = Matrix::zeros(self.clique.len(), precision.order());
        for a in 0..self.clique.len() {
            let edges = self.entries.iter().filter(|entry| entry.0 == a).map(|&(_, k, b)| (k, -b));
            precision.inverse().combine_rows(edges.clone(), slopes.row_mut(a));
            for m in 0..self.clique.len() {
                let overlap: f64 = edges.clone().map(|(k, b)| b * self.removed[(m, k)]).sum();
                add_scaled(slopes.row_mut(a), -overlap, self.removed.row(m));
            }
            self.clique.iter().enumerate().for_each(|(b, &k)| slopes[(a, k)] = f64::from(a == b));
        }
        slopes
    }
}

/// R⁻ᵀ times these `rows` of a matrix, where `factor` is RᵀR.
fn whitened(matrix: &Matrix, rows: &[usize], factor: &Cholesky) -> Matrix {
    let mut result = Matrix::zeros(rows.len(), matrix.columns());
    for m in 0..rows.len() {
        let mut weights: Vec<f64> = (0..rows.len()).map(|a| f64::from(a == m)).collect();
        factor.solve_upper_in_place(&mut weights);
        matrix.combine_rows(rows.iter().copied().zip(weights.iter().copied()), result.row_mut(m));
    }
    result
}

/// A Wishart draw by Bartlett's decomposition. `rate` is the factor of the inverse of its scale
/// matrix.
fn wishart(freedom: f64, rate: &Cholesky, rng: &mut Stream) -> Result<Matrix> {
    let size = rate.size();
    let mut columns = Matrix::zeros(size, size);
    for m in 0..size {
        let (column, square) = (columns.row_mut(m), ChiSquared::new(freedom - m as f64));
        column[m] = rng.sample::<f64, _>(square.map_err(|_| ill_conditioned())?).sqrt();
        column[m + 1..size].fill_with(|| random::normal(rng));
        rate.solve_upper_in_place(column);
    }
    Ok(Matrix::from_fn(size, size, |a, b| {
        (0..size).map(|m| columns[(m, a)] * columns[(m, b)]).sum()
    }))
}
