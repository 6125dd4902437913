//! A proposal for the edges that leave a [clique](super::cliques), and for their entries B.
//!
//! The edges flip one at a time with B integrated out, in a scan that is reversible.

use rand::RngExt;

use super::conditionals::Target;
use super::precision::{Precision, ill_conditioned};
use crate::error::Result;
use crate::kernel::{Matrix, Pivot, Subset, add_scaled};
use crate::model::EdgeMoves;
use crate::random::{self, Stream};

/// An edge that leaves the clique: the index of its end within the clique, its end outside, and its
/// entry of B.
pub(super) type OutwardEdge = (usize, usize, f64);

/// The normal distribution of B: its precision is Ψ ⊗ C + diag(1/τ), and its linear term is −S.
pub(super) struct OutwardNormal<'a> {
    pub clique: &'a [usize],
    /// Ψ.
    pub rate: &'a Matrix,
    /// Rows g such that C = U − Σ ggᵀ.
    pub removed: &'a Matrix,
    pub target: &'a Target,
}

/// The working memory of the proposal.
#[derive(Clone, Debug)]
pub(super) struct Outward {
    /// The edges that have been flipped in the graph, in turn.
    pub toggled: Vec<(usize, usize)>,
    /// Edge (a, k) has the index a · order + k in this system.
    subset: Subset,
    slab_precisions: Vec<f64>,
    /// One row of C, and one of Ψ ⊗ C.
    covariances: Matrix,
    row: Matrix,
}

impl Outward {
    /// For cliques of up to this `size`, in matrices of this `order`.
    pub fn new(size: usize, order: usize) -> Self {
        Self {
            toggled: Vec::new(),
            subset: Subset::new(size * order),
            slab_precisions: vec![0.0; size * order],
            covariances: Matrix::zeros(1, order),
            row: Matrix::zeros(1, size * order),
        }
    }

    /// Replaces the current `entries` by those proposed. Given `moves`, it flips edges of the graph.
    pub fn propose(
        &mut self,
        system: &OutwardNormal,
        entries: &mut Vec<OutwardEdge>,
        precision: &mut Precision,
        moves: Option<&mut EdgeMoves>,
        rng: &mut Stream,
    ) -> Result<()> {
        let (order, prior) = (precision.order(), &system.target.prior);
        self.subset.clear();
        for (a, k, entry) in entries.drain(..) {
            let slab = prior.draw_slab_precision(Some(entry), rng);
            let pivot = self.entering(system, (a, k), slab, precision);
            if pivot.diagonal.is_nan() || pivot.diagonal <= 0.0 {
                return Err(ill_conditioned());
            }
            self.insert(system, (a, k), pivot, precision);
        }
        if let Some(moves) = moves {
            self.scan(system, precision, moves, rng);
        }
        let drawn = self.subset.solve_perturbed(|| random::normal(rng));
        entries.extend(drawn.map(|(unknown, entry)| (unknown / order, unknown % order, entry)));
        Ok(())
    }

    /// Proposes to flip each edge in turn, in a random direction.
    fn scan(
        &mut self,
        system: &OutwardNormal,
        precision: &mut Precision,
        moves: &mut EdgeMoves,
        rng: &mut Stream,
    ) {
        let (order, clique) = (precision.order(), system.clique);
        let outside = (0..order).filter(|k| !clique.contains(k));
        let mut candidates: Vec<_> =
            outside.flat_map(|k| (0..clique.len()).map(move |a| (a, k))).collect();
        if rng.random() {
            candidates.reverse();
        }
        for (a, k) in candidates {
            let (member, unknown) = (clique[a], a * order + k);
            let present = precision.graph().contains(member, k);
            let pivot = if present {
                self.subset.leaving(unknown)
            } else {
                let slab = system.target.prior.draw_slab_precision(None, rng);
                self.entering(system, (a, k), slab, precision)
            };
            let log_ratio = pivot.log_gain(self.slab_precisions[unknown]);
            if moves.flips_edge(precision.graph(), (member, k), log_ratio, rng) {
                match present {
                    true => self.subset.remove(unknown),
                    false => self.insert(system, (a, k), pivot, precision),
                }
                precision.toggle(member, k);
                self.toggled.push((member, k));
            }
        }
    }

    /// The pivot of an edge that is not in the subset, if its `slab` has this precision.
    fn entering(
        &mut self,
        system: &OutwardNormal,
        (a, k): (usize, usize),
        slab: f64,
        precision: &Precision,
    ) -> Pivot {
        let OutwardNormal { clique, rate, removed, target } = system;
        let unknown = a * precision.order() + k;
        self.slab_precisions[unknown] = slab;
        let through_clique: f64 = (0..clique.len()).map(|m| removed[(m, k)].powi(2)).sum();
        let diagonal = rate[(a, a)] * (precision.inverse()[(k, k)] - through_clique) + slab;
        self.subset.entering(unknown, diagonal, target.scatter[(clique[a], k)])
    }

    fn insert(
        &mut self,
        system: &OutwardNormal,
        (a, k): (usize, usize),
        pivot: Pivot,
        precision: &Precision,
    ) {
        let (order, size, covariances) =
            (precision.order(), system.clique.len(), self.covariances.row_mut(0));
        covariances.copy_from_slice(precision.inverse().row(k));
        (0..size)
            .for_each(|m| add_scaled(covariances, -system.removed[(m, k)], system.removed.row(m)));
        for (b, part) in self.row.row_mut(0).chunks_mut(order).take(size).enumerate() {
            part.iter_mut().zip(&*covariances).for_each(|(x, c)| *x = system.rate[(a, b)] * c);
        }
        self.subset.insert(a * order + k, pivot, &self.row, [(0, 1.0), (0, 0.0)]);
    }
}
